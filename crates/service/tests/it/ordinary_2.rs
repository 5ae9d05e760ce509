//! The right value of each file in `tests/ordinary-2`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use casebook_formats::Options;
use casebook_model::findings::claim::Severity;
use chrono::TimeDelta;

use crate::{
    ordinary::{Imported, entries},
    world::World,
};

pub fn file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ordinary-2").join(path)
}

async fn read(world: &World, path: &str) -> Imported {
    world.imported(&[file(path)]).await
}

/// Uploads a file as a job in CI does. Gives its new, known and fixed failures.
async fn job(world: &World, repo: &str, path: PathBuf, branch: &str, revision: &str) -> [i64; 3] {
    world.wait(TimeDelta::minutes(1));
    let [repo, branch, revision] = [repo, branch, revision].map(|it| Some(it.to_owned()));
    let summary = world.import_with(&[path], Options { repo, branch, revision, ..Options::default() }).await;
    assert_eq!((summary.skipped, summary.failures.broken), (vec![], 0));
    [summary.failures.new, summary.failures.known, summary.failures.fixed]
}

fn files_in(folder: &str) -> Vec<PathBuf> {
    entries(&file(folder)).into_iter().filter(|it| it.is_file()).collect()
}

fn titles(imported: &Imported) -> Vec<&str> {
    imported.claims.iter().map(|it| it.title.as_str()).collect()
}

stories! {
    async fn each_failure_is_read_once_and_named_by_its_cause(world) {
        for (path, title, counts, input) in [
            ("nextest-status/leak.txt", "tests::boxes_fit: the shelf is overfull.", "1/1/2 cases 12/1/0", "n = 900"),
            ("rust-doctest/test.txt", "src/lib.rs - width: assertion failed: shelf::width(2) == 4", "1/1/2 cases ?/?/?", "none"),
            ("rust-old-panic-title/test.txt", "tests::boxes_fit: [quickcheck] TEST FAILED. Arguments: (900)", "1/1/1 cases ?/?/?", "(900)"),
            ("pytest-subtests/test.txt", "test_widths: AssertionError: assert 4 < 4", "1/1/1 cases ?/?/?", "none"),
            ("xdist-crash/test.txt", "test_unpack: its worker crashed", "1/1/1 cases ?/?/?", "none"),
            ("python-error-title/chained.txt", "test_load: RuntimeError: the shelf is gone", "1/1/1 cases ?/?/?", "key=11"),
            ("jqwik-gradle", "shelf.ShelfProperties::boxesFit: java.lang.AssertionError: the shelf is overfull", "1/1/2 cases 1019/1/0", "width: 900"),
            ("new-looks-known/1-main.txt", r#"TestStock: "900" is not less than "900" (the shelf is overfull)"#, "1/1/1 cases 3/1/?", "n=900"),
        ] {
            let imported = read(world, path).await;
            assert_eq!((imported.only().title.as_str(), imported.counts.as_str(), imported.inputs()[0]), (title, counts, input));
            assert_eq!(imported.summary.warnings, [], "{path}");
        }
        assert_eq!(read(world, "jqwik-gradle").await.only().seed.as_deref(), Some("4242"));
        assert_eq!(read(world, "pytest-subtests").await.only().property.as_deref(), Some("tests/test_shelf.py::test_widths"));
        let unittest = read(world, "unittest-text").await;
        assert!(matches!(unittest.inputs()[..], [first, second] if first.ends_with("n=0") && second.ends_with("n=450")));
    }

    async fn a_failure_on_a_branch_is_new_unless_the_default_branch_has_that_very_one(world) {
        for (folder, groups, on_topic) in [
            ("new-looks-known", 2, [1, 0, 0]),
            ("new-looks-known/fast-check", 2, [1, 0, 0]),
            ("known-looks-new", 1, [0, 1, 0]),
            ("traceback-style", 1, [0, 1, 0]),
        ] {
            let [main, topic] = files_in(folder).try_into().unwrap();
            job(world, folder, main, "main", "a1").await;
            assert_eq!(job(world, folder, topic, "topic", "b2").await, on_topic, "{folder}");
            assert_eq!(world.service.reports().overview(&world.admin, Some(folder)).await.unwrap().totals.groups, groups, "{folder}");
        }
    }

    async fn output_that_shows_no_cause_is_known_and_hides_no_other_failure(world) {
        let folder = tempfile::tempdir().unwrap();
        let [main, topic] = files_in("new-looks-known/fast-check").try_into().unwrap();
        let without_cause = folder.path().join("junit.xml");
        fs::write(&without_cause, fs::read_to_string(&main).unwrap().replace("Caused by", "Hint")).unwrap();
        job(world, "lib", without_cause.clone(), "main", "a1").await;
        assert_eq!(job(world, "lib", main, "main", "b2").await, [0, 1, 0]);
        assert_eq!(job(world, "lib", without_cause, "topic", "c3").await, [0, 1, 0]);
        assert_eq!(job(world, "lib", topic, "topic", "d4").await, [1, 0, 0]);
    }

    async fn only_a_pass_of_the_same_test_closes_its_failure(world) {
        for (folder, revisions, second, third) in [
            ("go-never-fixed", ["a1", "b2", "c3"], [0, 0, 1], [1, 0, 0]),
            ("namesake-closes", ["a1", "b2", "b2"], [0, 0, 0], [0, 1, 0]),
        ] {
            let mut told = Vec::new();
            for (path, revision) in files_in(folder).into_iter().zip(revisions) {
                told.push(job(world, folder, path, "main", revision).await);
            }
            assert_eq!(told, [[1, 0, 0], second, third], "{folder}");
        }
    }

    async fn a_session_costs_the_same_however_its_files_arrive(world) {
        let parent = "openhands-subagent/aaaaaaaaaaaa4aaa8aaaaaaaaaaaaaaa";
        for (folder, spend) in [("claude-resumed", "152000 $4"), (parent, "43000 $3")] {
            let mut files = entries(&file(folder));
            assert_eq!(read(world, folder).await.spend, spend, "{folder}");
            assert_eq!(world.imported(&files).await.spend, spend, "{folder}, in turn");
            files.reverse();
            assert_eq!(world.imported(&files).await.spend, spend, "{folder}, backwards");
        }
        for (folder, spend) in [("openhands-subagent", "43000 $3"), ("openhands-loose-events", "27000 $2"), ("openhands-usage-per-call", "7300 $?")] {
            let Imported { spend: read, summary, .. } = read(world, folder).await;
            assert_eq!((read.as_str(), summary.runs.new, summary.warnings), (spend, 1, vec![]), "{folder}");
        }
    }

    async fn no_bug_of_a_review_is_lost(world) {
        let all = ["Widths overflow", "Empty shelves cannot be sorted", "Labels lose their last letter"];
        assert_eq!(titles(&read(world, "markdown-bugs-lost/numbered.md").await), all);
        let plain = read(world, "markdown-bugs-lost/plain-headings.md").await;
        let targets = Vec::from_iter(plain.claims.iter().map(|it| it.target.as_deref().unwrap()));
        assert_eq!((titles(&plain), targets), (all.to_vec(), vec!["shelf.width", "shelf.sort", "shelf.label"]));
        let graded = read(world, "markdown-fields/bugs.md").await.claims;
        let fields = Vec::from_iter(graded.into_iter().map(|it| (it.severity, it.target)));
        assert_eq!(fields, [(Some(Severity::Critical), None), (Some(Severity::Low), None)]);
    }
}
