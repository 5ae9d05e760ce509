//! Adding and steering targets. It is for admins, since workers fetch what they name and spend money on it.

use std::collections::HashMap;

use casebook_api::{campaigns::RepoPlan, history::Change, repos::settings::Section, versions};
use casebook_model::{
    access::{Ability, Actor, Scope},
    campaigns::{AgentRole, CampaignRepo, DEFAULT_CAMPAIGN, NewTarget, TargetState},
    ids::{CampaignId, FindingId, RepoId, TargetId},
    jobs::JobKind,
    mistake::InField,
    money::Usd,
    proof::{
        Recipe,
        code_source::{CodeSource, check_revision},
        split_package,
    },
    text::check_name,
    version::Unseen,
};
use casebook_store::{Db, StoredTarget, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CampaignService, campaign, job, target};
use crate::{Error, Result, guard, ingest::open_repo};

const MAX_TARGETS: usize = 5_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TargetsRequest {
    /// It is made if it is new. Without it, the campaign is `Default`, and `again` is implied.
    pub campaign: Option<String>,
    pub repos: Vec<RepoPlan>,
    /// Also queue those that are done already.
    #[serde(default)]
    pub again: bool,
    /// It is set before any worker can take a target. Only an admin of all repos may set it for a campaign that exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub budget_usd: Option<Usd>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Queued {
    pub campaign: String,
    pub queued: Vec<TargetId>,
    /// Those that were left as they are: under way, done, or with no suite to run again.
    pub left: Vec<TargetId>,
    /// The findings that get no check, since it is not known where their code is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without_source: Vec<FindingId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TargetAction {
    /// Approves a proposal, or gives a target to an agent again.
    Queue,
    Dismiss,
}

/// Settles where a repo's code comes from in a campaign. Once agents have had it, only `Default` may change that, and
/// not while a target waits for a revision that was asked for by name.
async fn set_code(
    db: &mut Tx,
    (campaign, repo): (CampaignId, RepoId),
    plan: &RepoPlan,
    is_default: bool,
    is_awaited: bool,
) -> Result<()> {
    let known = db.campaign_repos(campaign, &Scope::Repos(vec![repo])).await?.pop().map(|it| it.1);
    let Recipe { git, package, .. } = db.setting(repo, Section::Replay).await?;
    let package = package.as_deref().and_then(|it| split_package(it).ok()).map(|it| CodeSource::Package(it.0.into()));
    let source =
        plan.source.clone().or(known.as_ref().map(|it| it.source.clone())).or(git.map(CodeSource::Git)).or(package);
    let source = source.ok_or_else(|| {
        Error::in_field("source", format!("it is not known where the code of `{}` is; give its source", plan.repo))
    })?;
    source.validate().in_field("source")?;
    if let Some(known) = known.filter(|it| !is_default || (is_awaited && it.revision.is_some())) {
        let is_same = plan.revision.is_none() || [&known.revision, &known.pinned].contains(&&plan.revision);
        match known.pinned {
            _ if is_same && known.source == source => return Ok(()),
            Some(pinned) => {
                let held =
                    format!("this campaign has `{}` pinned at {pinned} of {}", plan.repo, known.source.describe());
                return Err(Error::Conflict(format!("{held}; for other code, start another campaign")));
            }
            None => {}
        }
    }
    let code = CampaignRepo { repo: plan.repo.clone(), source, revision: plan.revision.clone(), pinned: None };
    Ok(db.put_campaign_repo(campaign, repo, &code).await?)
}

/// The campaign's repos. Its budget and its pause are for all of them, so the actor must manage all.
pub(super) async fn steered(db: &mut Db, actor: &Actor, campaign: CampaignId) -> Result<Vec<RepoId>> {
    let repos: Vec<RepoId> = db.campaign_repos(campaign, &Scope::All).await?.into_iter().map(|it| it.0).collect();
    if repos.iter().all(|repo| actor.can(Ability::Manage, *repo)) {
        return Ok(repos);
    }
    Err(Error::Forbidden("this needs the admin role in each of the campaign's repos".into()))
}

impl CampaignService {
    /// Adding the same again skips what is done, which is how a campaign is resumed from its list.
    pub async fn add_targets(&self, actor: &Actor, request: &TargetsRequest) -> Result<Queued> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let name = request.campaign.as_deref().unwrap_or(DEFAULT_CAMPAIGN);
        check_name("the campaign's name", name).in_field("campaign")?;
        if !(1..=MAX_TARGETS).contains(&request.repos.iter().map(|it| it.targets.len() + usize::from(it.plan)).sum()) {
            return Err(Error::in_field("targets", "give 1 to 5,000 targets, or ask for a planner"));
        }
        let mut db = self.store.write().await?;
        let now = self.clock.now();
        if request.budget_usd.is_some() {
            if name == DEFAULT_CAMPAIGN || db.known_campaign(name).await?.is_some() {
                guard::require(actor, Ability::Manage, None)?;
            }
            self.put_budget(&mut db, actor, name.into(), request.budget_usd).await?;
        }
        let (campaign, mut done) = (db.campaign_id(name).await?, Queued { campaign: name.into(), ..Queued::default() });
        if name != DEFAULT_CAMPAIGN {
            steered(&mut db, actor, campaign).await?;
        }
        for plan in &request.repos {
            check_name("a repo's name", &plan.repo).in_field("repo")?;
            plan.revision.as_deref().map(check_revision).transpose().in_field("revision")?;
            plan.targets.iter().try_for_each(NewTarget::validate).in_field("targets")?;
            if scope != Scope::All {
                guard::repo(&mut db, actor, Ability::Manage, &plan.repo).await?;
            }
            let repo = open_repo(&mut db, actor, &plan.repo, false).await?.0.id;
            let known = db.targets(campaign, &Scope::Repos(vec![repo]), now).await?;
            let is_awaited = known.iter().any(|it| it.row.state == TargetState::Queued && !it.row.is_rerun);
            set_code(&mut db, (campaign, repo), plan, name == DEFAULT_CAMPAIGN, is_awaited).await?;
            let known: HashMap<_, _> = known.iter().map(|it| ((it.row.role, &it.row.name), it)).collect();
            let planner = plan.plan.then(|| NewTarget { target: "Plan".into(), check: None });
            let testers = plan.targets.iter().map(|it| (AgentRole::Tester, it));
            let before = done.queued.len();
            for (role, new) in planner.iter().map(|it| (AgentRole::Planner, it)).chain(testers) {
                let again = request.again || request.campaign.is_none();
                if let Some((it, check)) = known.get(&(role, &new.target)).zip(new.check.as_deref()) {
                    db.set_target_check(it.row.id, check).await?;
                }
                match known.get(&(role, &new.target)).map(|it| (it, it.row.state)) {
                    Some((it, TargetState::Running | TargetState::Queued)) => done.left.push(it.row.id),
                    Some((it, _))
                        if !again
                            && (it.row.is_rerun
                                || matches!(it.row.state, TargetState::Done | TargetState::Dismissed)) =>
                    {
                        done.left.push(it.row.id)
                    }
                    Some((it, _)) => done.queued.push(self.queue_agent(&mut db, it).await?),
                    None => {
                        let Some(id) = db.add_target((campaign, repo), new, role, TargetState::Queued).await? else {
                            continue;
                        };
                        db.queue_job(job(JobKind::Agent, id, repo), now).await?;
                        done.queued.push(id);
                    }
                }
            }
            if let targets @ 1.. = (done.queued.len() - before) as i64 {
                self.history.record(
                    &mut db,
                    &actor.name,
                    Subject::Team(Some(repo)),
                    Change::TargetsQueued { campaign: name.into(), targets, rerun: false },
                );
            }
        }
        db.commit().await?;
        Ok(done)
    }

    async fn queue_agent(&self, db: &mut Tx, it: &StoredTarget) -> Result<TargetId> {
        let id = it.row.id;
        db.remove_job(JobKind::Rerun, id.0).await?;
        db.set_target_state(id, TargetState::Queued, None).await?;
        db.queue_job(job(JobKind::Agent, id, it.repo), self.clock.now()).await?;
        Ok(id)
    }

    /// Dismissing a running target stops its agent. What that has done is still taken in.
    pub async fn steer_targets(&self, actor: &Actor, ids: &[TargetId], action: TargetAction) -> Result<()> {
        guard::scope(actor, Ability::Manage)?;
        if !(1..=MAX_TARGETS).contains(&ids.len()) {
            return Err(Error::Invalid("choose 1 to 5,000 targets".into()));
        }
        let mut db = self.store.write().await?;
        for id in ids {
            let repo = target(&mut db, actor, Ability::Manage, *id, self.clock.now()).await?.repo;
            db.lock_repos(&[repo]).await?;
            let it = target(&mut db, actor, Ability::Manage, *id, self.clock.now()).await?;
            let wanted =
                if matches!(action, TargetAction::Queue) { TargetState::Queued } else { TargetState::Dismissed };
            if it.row.state != wanted {
                let unseen =
                    Unseen::change(versions::target(*id, it.row.state), &format!("the target `{}`", it.row.name));
                guard::seen(actor, unseen.between(it.row.state.label(), wanted.label()))?;
            }
            let campaign = it.row.campaign.clone();
            let change = match action {
                TargetAction::Queue if it.row.state == TargetState::Running => continue,
                TargetAction::Queue => {
                    self.queue_agent(&mut db, &it).await?;
                    Change::TargetsQueued { campaign, targets: 1, rerun: false }
                }
                TargetAction::Dismiss => {
                    db.remove_job(JobKind::Agent, id.0).await?;
                    db.remove_job(JobKind::Rerun, id.0).await?;
                    db.set_target_state(*id, TargetState::Dismissed, None).await?;
                    Change::TargetDismissed { campaign, target: it.row.name }
                }
            };
            self.history.record(&mut db, &actor.name, Subject::Team(Some(it.repo)), change);
        }
        Ok(db.commit().await?)
    }

    /// A pause stops new leases. What is running goes on.
    pub async fn pause_campaign(&self, actor: &Actor, name: &str, paused: bool) -> Result<()> {
        guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let id = campaign(&mut db, actor, name).await?.id;
        let repos = steered(&mut db, actor, id).await?;
        db.pause_campaign(id, paused).await?;
        self.history.record(
            &mut db,
            &actor.name,
            crate::reports::audits::about(&repos),
            Change::CampaignPaused { campaign: name.into(), paused },
        );
        Ok(db.commit().await?)
    }
}
