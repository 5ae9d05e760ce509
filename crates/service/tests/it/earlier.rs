//! What version 1 stored of the ordinary files, which today's readers read otherwise.
//!
//! `fixtures/ordinary.db.gz` was made with the binary of 575bf94. Each of [`paths`] was imported into a repo of its
//! own, named as there, and then every finding was rejected.

use std::{fs, path::PathBuf};

use casebook_model::findings::review::Stage;
use casebook_service::{ImportSummary, Service};
use casebook_store::{
    on_each_database,
    scratch::{Database, Scratch},
};

use crate::{
    formats::{backup_of, fixtures, unpacked},
    ordinary::{entries, ordinary},
    world::World,
};

/// Each entry of each folder, and its repo.
fn paths() -> Vec<(String, PathBuf)> {
    let folders = entries(&ordinary("")).into_iter().filter(|it| it.is_dir());
    let repo = |path: &PathBuf| path.strip_prefix(ordinary("")).unwrap().to_str().unwrap().replace(['/', '.'], "-");
    folders.flat_map(|it| entries(&it)).map(|path| (repo(&path), path)).collect()
}

on_each_database!(the_same_files_import_as_unchanged_and_keep_their_verdicts);
async fn the_same_files_import_as_unchanged_and_keep_their_verdicts(database: Database) {
    let (file, scratch) = (Scratch::sqlite(), database.scratch().await);
    fs::write(file.url.trim_start_matches("sqlite://"), unpacked(fixtures().join("ordinary.db.gz"))).unwrap();
    Service::restore(&scratch.url, &backup_of(&file.url).await[..]).await.unwrap();
    World::tell(scratch, async |world| {
        let (before, repos) = (world.totals().await, world.service.repos().list(&world.admin).await.unwrap());
        let stored = Vec::from_iter(paths().into_iter().filter(|(repo, _)| repos.iter().any(|it| it.name == *repo)));
        assert!(stored.len() == repos.len() && before.stages[&Stage::Rejected] > 20);
        // Each has a file that version 1 passed over in silence.
        let grows =
            |repo: &str| ["markdown-skipped-in-folder-reports", "runner-text-beside-a-transcript"].contains(&repo);
        let (fuller, same): (Vec<_>, Vec<_>) = stored.into_iter().partition(|it| grows(&it.0));
        for (repo, path) in same {
            let ImportSummary { runs, findings, skipped, .. } = world.import(&repo, &[path]).await;
            assert_eq!(([runs.new, runs.updated, findings.new, findings.updated], skipped), ([0; 4], vec![]), "{repo}");
        }
        assert_eq!(world.totals().await, before);
        for (repo, path) in fuller {
            let ImportSummary { runs, findings, .. } = world.import(&repo, &[path]).await;
            assert_eq!((runs.new, findings.new), (0, 1), "{repo}");
        }
        assert_eq!(world.totals().await.tokens, before.tokens);
    })
    .await;
}
