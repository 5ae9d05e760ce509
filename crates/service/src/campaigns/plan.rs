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
    /// Approves a proposal, or gives a target to an agent again. The agent mends a suite that no longer builds.
    Queue,
    /// Ends the work that is running. The target is then done, and keeps what was found.
    Stop,
    /// Also leaves the target out of re-runs.
    Dismiss,
}

pub(super) async fn source_in_settings(db: &mut Db, repo: RepoId) -> Result<Option<CodeSource>> {
    let Recipe { git, package, .. } = db.setting(repo, Section::Replay).await?;
    let package = package.as_deref().and_then(|text| split_package(text).ok());
    Ok(git.map(CodeSource::Git).or(package.map(|(name, ..)| CodeSource::Package(name.into()))))
}

/// The source that the plan names, or else the campaign's, or else the one in the repo's settings.
async fn source_for(db: &mut Db, repo: RepoId, plan: &RepoPlan, current: Option<&CampaignRepo>) -> Result<CodeSource> {
    let of_settings = source_in_settings(db, repo).await?;
    let of_campaign = current.map(|code| code.source.clone());
    let Some(source) = plan.source.clone().or(of_campaign).or(of_settings) else {
        let message = format!("it is not known where the code of `{}` is; give its source", plan.repo);
        return Err(Error::in_field("source", message));
    };
    source.validate().in_field("source")?;
    Ok(source)
}

/// Settles where a repo's code comes from in a campaign. Once an agent has had that code, it stays. Only the default
/// campaign moves on to other code, unless a queued target still waits for a revision that was asked for by name.
async fn set_code(db: &mut Tx, place: Place<'_>, plan: &RepoPlan, targets: &[StoredTarget]) -> Result<()> {
    let current = db.campaign_repos(place.campaign, &Scope::Repos(vec![place.repo])).await?.pop().map(|(_, code)| code);
    let source = source_for(db, place.repo, plan, current.as_ref()).await?;

    if let Some(current) = current {
        let has_queued = targets.iter().any(|target| target.row.state == TargetState::Queued && !target.row.is_rerun);
        let must_stay = place.campaign_name != DEFAULT_CAMPAIGN || (has_queued && current.revision.is_some());
        let is_same_revision =
            plan.revision.is_none() || [&current.revision, &current.pinned].contains(&&plan.revision);
        if must_stay && is_same_revision && current.source == source {
            return Ok(());
        }
        if must_stay && let Some(pinned) = current.pinned {
            let held = format!("this campaign has `{}` pinned at {pinned} of {}", plan.repo, current.source.describe());
            return Err(Error::Conflict(format!("{held}; for other code, start another campaign")));
        }
    }
    let code = CampaignRepo { repo: plan.repo.clone(), source, revision: plan.revision.clone(), pinned: None };
    Ok(db.put_campaign_repo(place.campaign, place.repo, &code).await?)
}

/// One repo within one campaign.
#[derive(Clone, Copy)]
struct Place<'a> {
    campaign: CampaignId,
    campaign_name: &'a str,
    repo: RepoId,
}

/// Whether a target that is asked for once more goes to an agent. `again` asks for that even where it is done.
fn needs_agent(target: &StoredTarget, again: bool) -> bool {
    match target.row.state {
        TargetState::Running | TargetState::Queued => false,
        TargetState::Done | TargetState::Dismissed => again,
        _ => again || !(target.row.is_rerun || target.row.is_broken),
    }
}

/// A worker that is at it learns that its lease has ended, stops, and hands in what it has.
async fn end_work(db: &mut Tx, id: TargetId, state: TargetState, note: Option<&str>) -> Result<()> {
    db.remove_job(JobKind::Agent, id.0).await?;
    db.remove_job(JobKind::Rerun, id.0).await?;
    Ok(db.set_target_state(id, state, note).await?)
}

/// The campaign's repos. Its budget and its pause are for all of them, so the actor must manage all.
pub(super) async fn managed_repos(db: &mut Db, actor: &Actor, campaign: CampaignId) -> Result<Vec<RepoId>> {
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
        if request.budget_usd.is_some() {
            if name == DEFAULT_CAMPAIGN || db.known_campaign(name).await?.is_some() {
                guard::require(actor, Ability::Manage, None)?;
            }
            self.put_budget(&mut db, actor, name.into(), request.budget_usd).await?;
        }
        let campaign = db.campaign_id(name).await?;
        if name != DEFAULT_CAMPAIGN {
            managed_repos(&mut db, actor, campaign).await?;
        }

        let again = request.again || request.campaign.is_none();
        let mut reply = Queued { campaign: name.into(), ..Queued::default() };
        for plan in &request.repos {
            check_name("a repo's name", &plan.repo).in_field("repo")?;
            plan.revision.as_deref().map(check_revision).transpose().in_field("revision")?;
            plan.targets.iter().try_for_each(NewTarget::validate).in_field("targets")?;
            if scope != Scope::All {
                guard::repo(&mut db, actor, Ability::Manage, &plan.repo).await?;
            }
            let (repo, _) = open_repo(&mut db, actor, &plan.repo, false).await?;
            let place = Place { campaign, campaign_name: name, repo: repo.id };

            let before = reply.queued.len();
            self.queue_plan(&mut db, place, plan, again, &mut reply).await?;
            let targets = (reply.queued.len() - before) as i64;
            if targets > 0 {
                let change = Change::TargetsQueued { campaign: name.into(), targets, rerun: false };
                self.history.record(&mut db, &actor.name, Subject::Team(Some(repo.id)), change);
            }
        }
        db.commit().await?;
        Ok(reply)
    }

    /// Queues one repo's planner and targets, and lists in `reply` which were queued and which were left as they are.
    async fn queue_plan(
        &self,
        db: &mut Tx,
        place: Place<'_>,
        plan: &RepoPlan,
        again: bool,
        reply: &mut Queued,
    ) -> Result<()> {
        let now = self.clock.now();
        let stored = db.targets(place.campaign, &Scope::Repos(vec![place.repo]), now).await?;
        set_code(db, place, plan, &stored).await?;

        let planner = NewTarget { target: "Plan".into(), check: None };
        let mut wanted = Vec::new();
        if plan.plan {
            wanted.push((AgentRole::Planner, &planner));
        }
        wanted.extend(plan.targets.iter().map(|target| (AgentRole::Tester, target)));

        let by_name: HashMap<_, _> =
            stored.iter().map(|target| ((target.row.role, &target.row.name), target)).collect();
        for (role, new) in wanted {
            if let Some(target) = by_name.get(&(role, &new.target)) {
                if let Some(check) = &new.check {
                    db.set_target_check(target.row.id, check).await?;
                }
                if needs_agent(target, again) {
                    reply.queued.push(self.queue_agent(db, target).await?);
                } else {
                    reply.left.push(target.row.id);
                }
            } else if let Some(id) = db.add_target((place.campaign, place.repo), new, role, TargetState::Queued).await?
            {
                db.queue_job(job(JobKind::Agent, id, place.repo), now).await?;
                reply.queued.push(id);
            }
        }
        Ok(())
    }

    async fn queue_agent(&self, db: &mut Tx, it: &StoredTarget) -> Result<TargetId> {
        let id = it.row.id;
        db.remove_job(JobKind::Rerun, id.0).await?;
        let fault_to_mend = if it.row.is_broken { it.row.note.as_deref() } else { None };
        db.set_target_state(id, TargetState::Queued, fault_to_mend).await?;
        db.queue_job(job(JobKind::Agent, id, it.repo), self.clock.now()).await?;
        Ok(id)
    }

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
            let wanted = match action {
                TargetAction::Queue => TargetState::Queued,
                TargetAction::Stop => TargetState::Done,
                TargetAction::Dismiss => TargetState::Dismissed,
            };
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
                TargetAction::Stop if it.row.state != TargetState::Running => {
                    return Err(Error::Conflict(format!("the target `{}` is not running", it.row.name)));
                }
                TargetAction::Stop => {
                    end_work(&mut db, *id, wanted, Some(&format!("{} stopped it", actor.name))).await?;
                    Change::TargetStopped { campaign, target: it.row.name }
                }
                TargetAction::Dismiss => {
                    end_work(&mut db, *id, wanted, None).await?;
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
        let repos = managed_repos(&mut db, actor, id).await?;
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
