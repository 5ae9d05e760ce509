//! A fix as code: the files with its patch in them, and the patch that an edit of them comes to.

use casebook_formats::patch::{self, Applied, FileChange, Tree};
use casebook_model::{
    access::{Ability, Actor},
    ids::{FindingId, ReplayId},
    proof::{Evidence, source_file::SourceFile},
};
use casebook_store::{Db, FindingState};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ProofService;
use crate::{Error, Result, findings::edit::not_found, guard};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct PatchedFiles {
    /// The replay that fetched them.
    pub replay: ReplayId,
    pub files: Vec<PatchedFile>,
    /// The fix has a patch, but it does not apply to these files, so they are without it.
    pub lacks_patch: bool,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct PatchedFile {
    pub path: String,
    /// Each line ends with a line feed alone.
    pub text: String,
    /// The lines that the patch brings in, counted from 1. Where it only removes lines, the one after them.
    pub changed_lines: Vec<usize>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EditedFiles {
    /// As `/findings/{id}/files` named it.
    pub replay: ReplayId,
    /// A file that is left out stays as it was given out.
    pub files: Vec<SourceFile>,
}

/// Browsers change line ends, and replay puts a file's own back when it applies the patch.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn line_numbers(change: &FileChange) -> Vec<usize> {
    change.changed_lines().into_iter().flat_map(|run| run.new.start + 1..=run.new.end.max(run.new.start + 1)).collect()
}

/// The files that one replay kept.
struct Originals {
    paths: Vec<String>,
    files: Vec<SourceFile>,
}

impl Tree for Originals {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<String> {
        self.files.iter().find(|file| file.path == path).map(|file| with_line_feeds(&file.text))
    }
}

/// A finding's current patch, and what it makes of the files that a replay kept.
struct Draft {
    patch: Option<String>,
    /// One for each file, changed or not.
    changes: Vec<FileChange>,
    lacks_patch: bool,
}

impl Draft {
    async fn load(db: &mut Db, state: &FindingState, replay: ReplayId) -> Result<Option<Self>> {
        let files = db.replay_files(state.id, replay).await?;
        if files.is_empty() {
            return Ok(None);
        }
        let originals = Originals { paths: files.iter().map(|file| file.path.clone()).collect(), files };
        let claim = db.finding_text(state.id).await?.ok_or_else(|| not_found(state.id))?.claim;
        let evidence = db.current_replay(state).await?.map(|replay| replay.evidence);
        let patch = db.fix(state.id, state.fix_version, &claim).await?.fix.to_edit(&claim, evidence.as_ref()).patch;

        // The finding's page shows the patch as replay has tidied it, so the editor starts from that where it can.
        let tidied = evidence.as_ref().and_then(Evidence::outgoing_patch);
        let applied =
            tidied.into_iter().chain(patch.as_deref()).find_map(|diff| patch::apply(diff, &originals, None).ok());
        let lacks_patch = patch.is_some() && applied.is_none();
        let mut changes = applied.map(|applied| applied.changes).unwrap_or_default();
        for path in originals.paths() {
            if changes.iter().all(|change| change.path != *path) {
                let text = originals.read(path);
                changes.push(FileChange { path: path.clone(), before: text.clone(), after: text });
            }
        }
        Ok(Some(Self { patch, changes, lacks_patch }))
    }
}

/// The patch that the edited files come to. Files that were not edited at all keep the patch as it is.
pub(super) async fn patch_of(db: &mut Db, state: &FindingState, edited: EditedFiles) -> Result<Option<String>> {
    let no_files = || Error::Invalid(format!("replay {} kept no files of #{}", edited.replay, state.id));
    let Draft { patch, mut changes, .. } = Draft::load(db, state, edited.replay).await?.ok_or_else(no_files)?;

    let mut is_edited = false;
    for SourceFile { path, text } in edited.files {
        let unknown = || Error::Invalid(format!("`{path}` is not among the files of this fix; edit the fix as a diff"));
        let change = changes.iter_mut().find(|change| change.path == path).ok_or_else(unknown)?;
        let after = Some(with_line_feeds(&text));
        is_edited |= change.after != after;
        change.after = after;
    }
    if !is_edited {
        return Ok(patch);
    }
    changes.retain(|change| change.before != change.after);
    Ok(Some(Applied { changes, repairs: Vec::new() }.git_patch()))
}

impl ProofService {
    /// From `replay`, or else from the replay that stands. `None` if that kept no files.
    pub async fn patched_files(
        &self,
        actor: &Actor,
        id: FindingId,
        replay: Option<ReplayId>,
    ) -> Result<Option<PatchedFiles>> {
        let mut db = self.store.read().await?;
        let state = guard::finding(&mut db, actor, Ability::Review, id).await?;
        let Some(replay) = replay.or(state.replay.as_ref().map(|summary| summary.id)) else { return Ok(None) };
        let Some(Draft { changes, lacks_patch, .. }) = Draft::load(&mut db, &state, replay).await? else {
            return Ok(None);
        };
        let file = |change: FileChange| {
            Some(PatchedFile { changed_lines: line_numbers(&change), text: change.after?, path: change.path })
        };
        Ok(Some(PatchedFiles { replay, files: changes.into_iter().filter_map(file).collect(), lacks_patch }))
    }
}
