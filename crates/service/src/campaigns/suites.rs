//! Keeping a suite that was written by hand, or by an agent that a person drives.

use casebook_api::history::Change;
use casebook_model::{
    access::{Ability, Actor, Scope},
    campaigns::{AgentRole, CampaignRepo, DEFAULT_CAMPAIGN, NewTarget, TargetRow, TargetState},
    ids::CampaignId,
    mistake::InField,
    proof::{
        code_source::{CodeSource, check_revision},
        suite::SuiteUpload,
    },
    repo::Repo,
    text::check_name,
};
use casebook_store::{StoredSuite, Subject, Tx};

use super::{
    CampaignService, no_target,
    plan::{managed_repos, source_in_settings},
};
use crate::{Error, Result, guard, ingest::open_repo};

/// Only admins say where code comes from. An admin of all repos can also start a repo with its suite.
async fn repo_of(db: &mut Tx, actor: &Actor, name: &str, has_source: bool) -> Result<Repo> {
    if actor.scope(Ability::Manage) == Scope::All {
        check_name("a repo's name", name).in_field("repo")?;
        return Ok(open_repo(db, actor, name, false).await?.0);
    }
    guard::repo(db, actor, if has_source { Ability::Manage } else { Ability::Review }, name).await
}

/// Adds the repo to the campaign, unless it is there.
async fn join(db: &mut Tx, actor: &Actor, name: &str, repo: &Repo, given: Option<CodeSource>) -> Result<CampaignId> {
    let campaign = db.campaign_id(name).await?;
    if let Some((_, code)) = db.campaign_repos(campaign, &Scope::Repos(vec![repo.id])).await?.pop() {
        if given.is_some_and(|source| source != code.source) {
            let held = format!("this campaign takes `{}` from {}", repo.name, code.source.describe());
            return Err(Error::Conflict(format!("{held}; for other code, name another campaign")));
        }
        return Ok(campaign);
    }
    if name != DEFAULT_CAMPAIGN {
        guard::require(actor, Ability::Manage, Some(repo.id))?;
        managed_repos(db, actor, campaign).await?;
    }

    let known = source_in_settings(db, repo.id).await?.or(db.campaign_source(repo.id, None).await?);
    let Some(source) = given.or(known) else {
        return Err(Error::Conflict(format!(
            "the suite cannot be kept until Casebook knows where the code of `{}` is; an admin gives that with \
             `casebook import suite.json --source GIT_URL`, or in the repo's settings",
            repo.name
        )));
    };
    let code = CampaignRepo { repo: repo.name.clone(), source, revision: None, pinned: None };
    db.put_campaign_repo(campaign, repo.id, &code).await?;
    Ok(campaign)
}

impl CampaignService {
    /// Its target is made if it is new, and taken back if it was dismissed. Nothing runs until the campaign is re-run.
    pub async fn keep_suite(&self, actor: &Actor, upload: SuiteUpload, dry_run: bool) -> Result<TargetRow> {
        let SuiteUpload { repo, target, campaign, revision, source, suite } = upload;
        let source = source.map(CodeSource::Git);
        let now = self.clock.now();
        let mut db = self.store.write().await?;
        let repo = repo_of(&mut db, actor, &repo, source.is_some()).await?;
        let name = campaign.as_deref().unwrap_or(DEFAULT_CAMPAIGN);
        let new = NewTarget { target, check: None };
        check_name("the campaign's name", name).in_field("campaign")?;
        new.validate().in_field("target")?;
        revision.as_deref().map(check_revision).transpose().in_field("revision")?;
        source.as_ref().map(CodeSource::validate).transpose().in_field("source")?;
        suite.validate().in_field("suite")?;

        db.lock_repos(&[repo.id]).await?;
        let campaign = join(&mut db, actor, name, &repo, source).await?;
        db.add_target((campaign, repo.id), &new, AgentRole::Tester, TargetState::Done).await?;
        let targets = db.targets(campaign, &Scope::Repos(vec![repo.id]), now).await?;
        let ours = targets.iter().find(|it| it.row.role == AgentRole::Tester && it.row.name == new.target);
        let TargetRow { id, state, .. } =
            ours.ok_or_else(|| Error::Internal("a target is gone as soon as it was made".into()))?.row;

        if state == TargetState::Dismissed || db.suite(id).await?.is_none_or(|kept| kept.suite != suite) {
            db.put_suite(id, &StoredSuite { suite, ran_at: revision, ..StoredSuite::default() }).await?;
            db.set_suite_broken(id, false).await?;
            db.set_target_state(id, TargetState::Done, None).await?;
            let change = Change::SuiteKept { campaign: name.into(), target: new.target };
            self.history.record(&mut db, &actor.name, Subject::Team(Some(repo.id)), change);
        }
        let kept = db.target(id, now).await?.ok_or_else(|| no_target(id))?.row;
        if !dry_run {
            db.commit().await?;
        }
        Ok(kept)
    }
}
