//! New versions of a finding's patch and regression test.

use casebook_api::{history::Change, repos::settings::Section, versions};
use casebook_model::{
    Time,
    access::{Ability, Actor},
    findings::{
        regression_test::{RegressionTest, is_diff},
        review::Fact,
    },
    ids::FindingId,
    jobs::JobKind,
    proof::{Fix, FixVersion},
    version::{Unseen, Version},
};
use casebook_store::{FindingState, NewJob, Tx};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{EditedFiles, ProofService, patched_files::patch_of};
use crate::{
    Done, Error, Result,
    findings::edit::{Edit, not_found},
    guard,
    upstream::Standing,
};

/// A whole new version: what it leaves out, it does not have.
#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixRequest {
    pub patch: Option<String>,
    /// In place of `patch`: the files as they should read.
    pub edited: Option<EditedFiles>,
    pub test: Option<RegressionTest>,
    /// The version that you edited. If there is a later one, the answer is 409.
    pub replaces: Option<u32>,
}

impl ProofService {
    /// Every version, the latest first.
    pub async fn fixes(&self, actor: &Actor, id: FindingId) -> Result<Vec<FixVersion>> {
        let mut db = self.store.read().await?;
        guard::finding(&mut db, actor, Ability::Read, id).await?;
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        Ok(db.fixes(id).await?.into_iter().chain([FixVersion::reported(&claim)]).collect())
    }

    /// Saves a new version, and queues its replay. An acceptance of the earlier one is void.
    pub async fn edit_fix(&self, actor: &Actor, id: FindingId, request: FixRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let patch = match (request.patch, request.edited) {
            (Some(_), Some(_)) => return Err(Error::Invalid("give `patch` or `edited`, but not both".into())),
            (None, Some(edited)) => patch_of(&mut edit.db, &state, edited).await?,
            (patch, None) => patch,
        };
        let mut fix = Fix { patch, test: request.test };
        fix.validate()?;
        let claim = edit.db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let current = edit.db.fix(id, state.fix_version, &claim).await?;
        let standing = Standing::of(&mut edit.db, &state).await?;
        let sending_state = standing.sending_state(&state);
        let policy = edit.db.setting(state.repo, Section::Policy).await?;
        let accepted = if sending_state.acceptance().is_ok() { sending_state.facts.decision.as_ref() } else { None };
        let sent = sending_state.pull_request().and_then(|it| it.progress.fix_version());
        // Saving what an editor shows pins it, but is no reason to ask a maintainer again.
        let replay = edit.db.current_replay(&state).await?;
        let shown = (accepted.is_some() || sent == Some(current.version))
            .then(|| current.fix.to_edit(&claim, replay.as_ref().map(|it| &it.evidence)));
        if shown.into_iter().chain([current.fix]).any(|mut it| it.validate().is_ok() && it == fix) {
            return edit.finish_for_good(format!("The fix of #{id} is unchanged")).await;
        }
        if request.replaces.is_some_and(|version| version != current.version) {
            let by = current.by.map(|name| format!(", by {name}")).unwrap_or_default();
            return Err(Error::Conflict(format!(
                "the fix is at version {} now{by}; read that before you replace it",
                current.version
            )));
        }
        guard::seen(actor, Unseen::change(versions::fix(id, current.version), "the fix"))?;
        if let Some(test) = &fix.test
            && !is_diff(&test.code)
            && edit.db.has_test_path(state.repo, &test.path).await?
        {
            edit.notices
                .push(format!("`{}` exists in the project, so replay will try to add the test to it.", test.path));
        }
        let version = current.version + 1;
        edit.log(&state, Change::FixEdited { version }, None).await?;
        // What has gone out already was accepted, and stays so.
        if let Some(Fact { stamp, .. }) = accepted
            && !sending_state.has_gone(&policy)
            && !sending_state.is_spent()
        {
            let warning = format!(
                "{} accepted version {}. An edit holds the fix back until they accept it anew",
                stamp.by, current.version
            );
            guard::seen(actor, Unseen::new(Version::of("voiding", &stamp.event), warning))?;
            edit.log(&state, Change::AcceptanceVoided, None).await?;
            edit.notices.push("The maintainer had accepted the earlier version, and must accept this one anew.".into());
        }
        edit.notices
            .extend(sent.map(|sent| format!("The open pull request keeps version {sent} until you push this one.")));
        self.add_version(&mut edit, &actor.name, &state, fix).await?;
        edit.finish_for_good(format!("Saved version {version} of the fix of #{id}; it waits for its replay")).await
    }

    /// Makes `fix` the finding's next version, and queues its replay.
    pub(crate) async fn add_version(
        &self,
        edit: &mut Edit<'_>,
        by: &str,
        state: &FindingState,
        fix: Fix,
    ) -> Result<u32> {
        let mut changed = state.clone();
        edit.notices.extend(store_version(&mut edit.db, &mut changed, fix, by, self.clock.now()).await?);
        Ok(edit.change(state, |it| *it = changed).await?.fix_version)
    }
}

/// Stores `fix` as the next version, and queues its replay. The caller stores the `state`, and passes on any notice.
pub(crate) async fn store_version(
    db: &mut Tx,
    state: &mut FindingState,
    fix: Fix,
    by: &str,
    now: Time,
) -> Result<Option<String>> {
    let id = state.id;
    state.fix_version += 1;
    state.has_patch = fix.patch.is_some();
    if let Some(replay) = &mut state.replay {
        replay.forget_fix(state.has_patch);
    }
    db.add_fix(id, &FixVersion { version: state.fix_version, fix, by: Some(by.into()), at: Some(now) }).await?;
    db.forget_cross_tests(id).await?;
    db.queue_job(NewJob::about(JobKind::Replay, state.repo, id), now).await?;

    let mut write_up = db.write_up(id).await?;
    let anothers = write_up.description.as_mut().filter(|it| it.by != by);
    let Some(signer) = anothers.and_then(|it| it.value.signed_off_by.take()) else { return Ok(None) };
    db.put_write_up(id, &write_up).await?;
    Ok(Some(format!("The sign-off of {signer} was for the earlier version, and is removed.")))
}
