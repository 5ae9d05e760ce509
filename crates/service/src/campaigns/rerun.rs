//! Running kept suites again, and what their results say of earlier findings.

use std::collections::BTreeSet;

use casebook_api::{campaigns::Assignment, history::Change, repos::settings::Section};
use casebook_model::{
    access::{Ability, Actor, Scope},
    campaigns::{
        TargetState,
        effort::Effort,
        work::{RerunOrder, RevisionPlace, Task, Watched, WorkResult, fails_in, is_same_property},
    },
    findings::{claim::Claim, property::Status, review::Facts},
    ids::RepoId,
    ingest::{
        ci::BranchKind,
        fixed::{News, Position, TestRun},
        run::Run,
    },
    jobs::JobKind,
    mistake::InField,
    proof::code_source::check_revision,
    spend::Spend,
};
use casebook_store::{Among, Db, FindingState, StoredCampaign, StoredSuite, StoredTarget, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CampaignService, Queued, campaign, job, no_target};
use crate::{
    Error, Result,
    findings::fixed::{self, Witness},
    guard,
};

/// The branch of a re-run on a commit that the default branch does not have. Git allows no space in a real one.
const UNMERGED: &str = "not merged";

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RerunRequest {
    /// Without it, each of the campaign's repos that you manage.
    pub repo: Option<String>,
    /// Without it, the latest.
    pub revision: Option<String>,
    /// Skip the suites that no change since their last run can affect.
    pub only_changed: bool,
    /// Test cases for each property. Without this or `minutes`, each runs its usual number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cases: Option<u32>,
    /// For each suite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minutes: Option<u32>,
}

impl RerunRequest {
    fn effort(&self) -> Effort {
        Effort { cases: self.cases, minutes: self.minutes }
    }
}

async fn skipped(db: &mut Db, repo: RepoId) -> Result<Vec<String>> {
    let properties = db.properties(&Scope::Repos(vec![repo]), Among::All).await?.into_iter();
    Ok(properties.filter(|it| matches!(it.status, Status::Quarantined | Status::Dropped)).map(|it| it.name).collect())
}

/// The target's findings that name their property.
async fn earlier(db: &mut Db, target: &StoredTarget) -> Result<Vec<(FindingState, Claim, Watched)>> {
    let ids = db.findings_of_target(target.row.id).await?;
    let mut found = Vec::new();
    for state in db.states(&ids).await? {
        let Some(text) = db.finding_text(state.id).await? else { continue };
        let Some((property, revision)) = text.claim.property.clone().zip(text.revision) else { continue };
        let watched = Watched { finding: state.id, property, revision };
        found.push((state, text.claim, watched));
    }
    Ok(found)
}

/// Where a fixed bug was found, and where it was seen to be fixed.
fn landmarks(found: &Watched, facts: &Facts) -> impl Iterator<Item = String> + use<> {
    [found.revision.clone()].into_iter().chain(facts.fixed_in().map(str::to_owned))
}

/// The revision to run on, and the task.
pub(super) async fn order(db: &mut Db, target: &StoredTarget) -> Result<(Option<String>, Task)> {
    let StoredSuite { suite, ran_at, next, only_if_changed, effort } =
        db.suite(target.row.id).await?.ok_or_else(|| no_target(target.row.id))?;
    let mut watched = Vec::new();
    let mut passed = BTreeSet::new();
    for (state, _, it) in earlier(db, target).await? {
        let facts = db.group(state.group).await?.facts;
        if facts.is_fixed() {
            passed.extend(landmarks(&it, &facts));
        } else {
            watched.push(it);
        }
    }
    let recipe = db.setting(target.repo, Section::Replay).await?;
    let skip = skipped(db, target.repo).await?;
    let order = RerunOrder {
        suite,
        recipe,
        unless_same_as: if only_if_changed { ran_at.clone() } else { None },
        last_revision: ran_at,
        effort,
        skip,
        watched,
        landmarks: Vec::from_iter(passed),
    };
    Ok((next, Task::Rerun(Box::new(order))))
}

impl CampaignService {
    /// Queues the suites of a campaign's finished targets.
    pub async fn rerun_campaign(&self, actor: &Actor, name: &str, request: &RerunRequest) -> Result<Queued> {
        let mut scope = guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let campaign = campaign(&mut db, actor, name).await?;
        if let Some(repo) = &request.repo {
            scope = Scope::Repos(vec![guard::repo(&mut db, actor, Ability::Manage, repo).await?.id]);
        }
        request.revision.as_deref().map(check_revision).transpose().in_field("revision")?;
        request.effort().validate()?;
        let repos: Vec<RepoId> = db.campaign_repos(campaign.id, &scope).await?.into_iter().map(|it| it.0).collect();
        if request.revision.is_some() && repos.len() > 1 {
            return Err(Error::in_field("repo", "the campaign has several repos; say which one the revision is of"));
        }
        db.lock_repos(&repos).await?;
        let done = self.queue_suites(&mut db, &actor.name, &campaign, &repos, request).await?;
        if done.queued.is_empty() {
            return Err(Error::Conflict(
                "no suite can be run again: each target has no saved suite, is running, waits for an agent, or is dismissed".into(),
            ));
        }
        db.commit().await?;
        Ok(done)
    }

    /// The repos must be locked. Targets that are running, or wait for an agent, are left as they are.
    pub(super) async fn queue_suites(
        &self,
        db: &mut Tx,
        by: &str,
        campaign: &StoredCampaign,
        repos: &[RepoId],
        request: &RerunRequest,
    ) -> Result<Queued> {
        let now = self.clock.now();
        let mut done = Queued { campaign: campaign.name.clone(), ..Queued::default() };
        for &repo in repos {
            let before = done.queued.len();
            for StoredTarget { row, .. } in db.targets(campaign.id, &Scope::Repos(vec![repo]), now).await? {
                let is_free = match row.state {
                    TargetState::Done => true,
                    TargetState::Queued => row.is_rerun,
                    TargetState::Failed => row.is_rerun || row.is_broken,
                    TargetState::Running | TargetState::Proposed | TargetState::Dismissed => false,
                };
                let suite = if is_free { db.suite(row.id).await? } else { None };
                let Some(kept) = suite else {
                    done.left.push(row.id);
                    continue;
                };
                let (next, only_if_changed) = (request.revision.clone(), request.only_changed);
                db.put_suite(row.id, &StoredSuite { next, only_if_changed, effort: request.effort(), ..kept }).await?;
                // An agent that has failed to mend it leaves its job behind.
                db.remove_job(JobKind::Agent, row.id.0).await?;
                db.queue_job(job(JobKind::Rerun, row.id, repo), now).await?;
                done.queued.push(row.id);
            }
            if let targets @ 1.. = (done.queued.len() - before) as i64 {
                let change = Change::TargetsQueued { campaign: campaign.name.clone(), targets, rerun: true };
                self.history.record(db, by, Subject::Team(Some(repo)), change);
            }
        }
        Ok(done)
    }

    /// Marks earlier findings as fixed or not, and takes from the run what is skipped or known.
    pub(super) async fn weigh_rerun(
        &self,
        db: &mut Tx,
        actor: &Actor,
        (assignment, target): (&Assignment, &StoredTarget),
        run: &mut Run,
        work: &WorkResult,
    ) -> Result<()> {
        run.spend = vec![Spend::nothing()];
        run.duration_ms = Some(0);
        run.agent = Some("re-run".into());
        leave_out(run, &skipped(db, target.repo).await?);

        let revision = run.revision.clone().ok_or(Error::Invalid("a re-run needs its `revision`".into()))?;
        let is_unmerged = work.revision_place == Some(RevisionPlace::OtherBranch);
        if is_unmerged {
            run.branch = Some(UNMERGED.into());
        }

        let failures: Vec<Claim> = run.findings.iter().map(|it| it.claim.clone()).collect();
        for (state, claim, watched) in earlier(db, target).await? {
            let is_this_bug = |new: &Claim| {
                new.property.as_deref().is_some_and(|it| is_same_property(it, &watched.property))
                    && (claim.signature.is_none() || claim.has_signature_of(new))
            };
            run.findings.retain(|it| !is_this_bug(&it.claim));
            let passed = match fails_in(run, &watched.property) {
                // A pass may be luck, unless the worker has confirmed it.
                Some(false) if work.cured.contains(&state.id) => true,
                Some(true) if failures.iter().any(is_this_bug) => false,
                _ => continue,
            };

            let facts = db.group(state.group).await?.facts;
            let position = if work.revision_place == Some(RevisionPlace::Latest) {
                Position::Latest
            } else if landmarks(&watched, &facts).any(|it| work.precedes.contains(&it)) {
                Position::BeforeFix
            } else {
                Position::Unknown
            };
            let test_run = TestRun {
                branch: if is_unmerged { BranchKind::Other } else { BranchKind::Default },
                revision: Some(revision.clone()),
                passed,
                is_confirmed: passed,
                // The worker's clock may be behind ours, by which replays are dated.
                at: run.started_at.map(|at| at.max(assignment.started_at)).or(Some(self.clock.now())),
            };
            let news = News { run: test_run, position, is_replay: false };
            let ruling = fixed::ruling(db, state.repo, state.group, &news, None).await?;
            let witness =
                Witness { by: &actor.name, at: self.clock.now(), revision: revision.clone(), is_replay: false };
            fixed::record(db, &state, ruling, witness).await?;
        }
        Ok(())
    }
}

fn leave_out(run: &mut Run, properties: &[String]) {
    let is_left_out = |name: &str| properties.iter().any(|it| is_same_property(it, name));
    run.properties.retain(|it| !is_left_out(&it.name));
    run.findings.retain(|it| !it.claim.property.as_deref().is_some_and(is_left_out));
}
