//! People's edits of a finding's patch and regression test.

use casebook_model::{
    access::{Ability, Actor},
    history::Change,
    ids::FindingId,
    job::JobKind,
    replay::{Fix, FixVersion, RegressionTest},
    review::Plan,
    version::{Unseen, Version},
};
use casebook_store::NewJob;
use serde::Deserialize;
use utoipa::ToSchema;

use crate::{
    Done, Error, Result, Service,
    edit::{Edit, not_found},
    guard,
    upstream::has_gone,
};

/// A whole new version: what it leaves out, it does not have.
#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FixRequest {
    pub patch: Option<String>,
    pub test: Option<RegressionTest>,
    /// The version that you edited. If there is a later one, the answer is 409.
    pub replaces: Option<u32>,
}

impl Service {
    /// Every version, the latest first.
    pub async fn fixes(&self, actor: &Actor, id: FindingId) -> Result<Vec<FixVersion>> {
        let mut db = self.store.read().await?;
        guard::finding(&mut db, actor, Ability::Read, id).await?;
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        Ok(db.fixes(id).await?.into_iter().chain([FixVersion::reported(&claim)]).collect())
    }

    /// Saves a new version, and queues its replay. An acceptance of the earlier one is void.
    pub async fn edit_fix(&self, actor: &Actor, id: FindingId, request: FixRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(self, actor, Ability::Review, id).await?;
        let mut fix = Fix { patch: request.patch, test: request.test };
        fix.validate()?;
        let claim = edit.db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let mut current = edit.db.fix(id, state.fix_version, &claim).await?;
        if current.fix.validate().is_ok() && current.fix == fix {
            return edit.finish_for_good(format!("The fix of #{id} is unchanged")).await;
        }
        if request.replaces.is_some_and(|version| version != current.version) {
            let by = current.by.map(|name| format!(", by {name}")).unwrap_or_default();
            return Err(Error::Conflict(format!(
                "the fix is at version {} now{by}; read that before you replace it",
                current.version
            )));
        }
        guard::seen(actor, Unseen::change(Version::fix(id, current.version), "the fix"))?;
        let (version, has_patch) = (current.version + 1, fix.patch.is_some());
        edit.db.add_fix(id, &FixVersion { version, fix, by: Some(actor.name.clone()), at: Some(self.now()) }).await?;
        edit.log(&state, Change::FixEdited { version }, None).await?;
        // What has gone out already was accepted, and stays so.
        let is_asked_for = state.facts.decision.as_ref().is_some_and(|it| it.value.gist() == Ok(Plan::SendPr));
        let voids = is_asked_for && !has_gone(&mut edit.db, &state, self.now()).await?;
        if voids {
            edit.log(&state, Change::AcceptanceVoided, None).await?;
            edit.notices.push("The maintainer had accepted the earlier version, and must accept this one anew.".into());
        }
        let mut write_up = edit.db.write_up(id).await?;
        let anothers = write_up.description.as_mut().filter(|it| it.by != actor.name);
        if let Some(signer) = anothers.and_then(|it| it.value.signed_off_by.take()) {
            edit.db.put_write_up(id, &write_up).await?;
            edit.notices.push(format!("The sign-off of {signer} was for the earlier version, and is removed."));
        }
        edit.change(&state, |it| {
            it.facts.decision.take_if(|_| voids);
            (it.fix_version, it.has_patch) = (version, has_patch);
            it.replay.iter_mut().for_each(|replay| replay.forget_fix(has_patch));
        })
        .await?;
        edit.db.queue_job(NewJob::about(JobKind::Replay, state.repo, id), self.now()).await?;
        edit.finish_for_good(format!("Saved version {version} of the fix of #{id}; it waits for its replay")).await
    }
}
