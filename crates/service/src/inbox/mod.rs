//! What waits for one person.
//!
//! From upstream, that is anything that a maintainer said and nobody has dealt with (`messages.rs`), and any accepted fix
//! that waits for us (`upstream/needs.rs`).

pub(crate) mod mail;
pub(crate) mod messages;

use std::collections::{BTreeMap, HashSet};

use casebook_api::{
    inbox::{FunnelStep, Inbox, InboxItem, InboxSection, Milestone, TaskKind},
    repos::settings::Section,
};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::{TargetRow, TargetState, budget::BudgetState, share::BudgetWait},
    findings::review::Stage,
    ids::{FindingId, GroupId},
    jobs::JobKind,
    proof::sources::ProposalState,
    reports::figures::StageFigures,
    text::counted,
    upstream::policy::{Channel, Policy},
};
use casebook_store::{Db, Search, Searcher, Store};
use chrono::TimeDelta;

use crate::{
    COUNTED, Result, Service, campaigns::Budgets, clock::Clock, findings::browse::searcher, guard,
    proof::ReplayWorkerService, upstream::Needs,
};

const SHOWN: usize = 5;
/// How many of a week's bugs, and of its events, are counted.
const BUSY_WEEK: i64 = 2_000;
/// How long a target waits for a worker before anyone is told.
const PATIENCE: TimeDelta = TimeDelta::minutes(10);

fn section(kind: TaskKind, mut items: Vec<InboxItem>) -> InboxSection {
    let count = items.len() as i64;
    items.truncate(SHOWN);
    InboxSection { kind, count, items }
}

async fn sources(db: &mut Db, scope: &Scope) -> Result<InboxSection> {
    let proposed =
        db.proposals(scope).await?.into_iter().map(|it| it.1).filter(|it| it.state == ProposalState::Proposed);
    let mut proposed = Vec::from_iter(proposed);
    proposed.sort_by_key(|it| std::cmp::Reverse(it.findings));
    let items = proposed.into_iter().map(|it| InboxItem {
        title: format!("Approve where to fetch the code for {}", counted(it.findings, "report")),
        detail: Some(it.guess.why),
        repo: Some(it.repo),
        ..InboxItem::default()
    });
    Ok(section(TaskKind::Source, items.collect()))
}

/// Not those that an agent has been asked to mend.
async fn broken_suites(db: &mut Db, scope: &Scope, now: Time) -> Result<InboxSection> {
    let rows = db.broken_targets(scope, now).await?.into_iter().map(|target| target.row);
    let is_with_agent =
        |row: &TargetRow| !row.is_rerun && [TargetState::Queued, TargetState::Running].contains(&row.state);
    let items = rows.filter(|row| !is_with_agent(row)).map(|row| InboxItem {
        title: format!("The suite for {}", row.name),
        detail: row.note,
        repo: Some(row.repo),
        campaign: Some(row.campaign),
        target: Some(row.id),
        ..InboxItem::default()
    });
    Ok(section(TaskKind::BrokenSuite, items.collect()))
}

/// What waits for one person.
#[derive(Clone)]
pub struct InboxService {
    store: Store,
    clock: Clock,
    replay_workers: ReplayWorkerService,
}

impl Service {
    pub fn inbox(&self) -> InboxService {
        InboxService { store: self.store.clone(), clock: self.clock.clone(), replay_workers: self.replay_workers() }
    }
}

async fn count_at(db: &mut Db, scope: &Scope, milestone: Milestone) -> Result<i64> {
    let query = &milestone.query().parse()?;
    Ok(db.count(Search { query, scope, searcher: &Searcher::default(), grouped: true }, COUNTED).await?)
}

impl InboxService {
    pub async fn read(&self, actor: &Actor) -> Result<Inbox> {
        let scope = guard::scope(actor, Ability::Read)?;
        let mut db = self.store.read().await?;
        let stages = Vec::from_iter(db.stage_figures(&scope).await?.into_iter().map(|it| it.1));
        let review = actor.scope(Ability::Review);
        let mut sections = Vec::new();
        if !review.is_empty() {
            let live = db.submissions(&review, true, None, usize::MAX).await?;
            let mut links = db.offers(&review).await?;
            links.retain(|link| link.works_at(self.clock.now()));
            sections.extend(messages::sections(&mut db, actor, &review).await?);
            let Needs { failed, held } = Needs::of(&mut db, &review, &live, &links, self.clock.now()).await?;
            sections.extend([section(TaskKind::FailedSend, failed), section(TaskKind::Held, held)]);
            for kind in [TaskKind::Regression, TaskKind::Assigned, TaskKind::Ready, TaskKind::Proved] {
                sections.push(self.searched(&mut db, actor, kind, &review, &HashSet::new()).await?);
            }
            sections.push(self.new_failures(&mut db, actor, &review).await?);
            let mut asked = Vec::from_iter(links.into_iter().flat_map(|link| link.findings));
            asked.extend(live.iter().map(|submission| submission.finding));
            sections.push(self.to_offer(&mut db, actor, &review, &asked).await?);
        }
        if actor.can_somewhere(Ability::Manage) {
            sections.push(sources(&mut db, &actor.scope(Ability::Manage)).await?);
            sections.push(broken_suites(&mut db, &actor.scope(Ability::Manage), self.clock.now()).await?);
            sections.extend(self.stuck(&mut db, actor, &stages).await?);
        }
        sections.retain(|it| it.count > 0);
        sections.sort_by_key(|it| it.kind);
        let is_replaying = db.has_running_job(JobKind::Replay, &scope, self.clock.now()).await?;
        Ok(Inbox { sections, funnel: self.funnel(&mut db, actor, &stages).await?, is_replaying })
    }

    /// The groups that a kind's search matches. All of `except` must be among them, and are left out.
    async fn searched(
        &self,
        db: &mut Db,
        actor: &Actor,
        kind: TaskKind,
        scope: &Scope,
        except: &HashSet<GroupId>,
    ) -> Result<InboxSection> {
        let query = &kind.query().unwrap_or_default().parse()?;
        let search =
            Search { query, scope, searcher: &searcher(db, actor, query, self.clock.now()).await?, grouped: true };
        let count = db.count(search, COUNTED).await? - except.len() as i64;
        let rows = if count > 0 { db.search(search, None, SHOWN + except.len()).await?.rows } else { Vec::new() };
        let listed = rows.iter().filter(|row| !except.contains(&row.group)).take(SHOWN);
        let items = listed.map(|row| InboxItem::about(row.id, &row.repo, &row.title, None));
        Ok(InboxSection { kind, count, items: items.collect() })
    }

    async fn new_failures(&self, db: &mut Db, actor: &Actor, scope: &Scope) -> Result<InboxSection> {
        let mut section = self.searched(db, actor, TaskKind::NewFailure, scope, &HashSet::new()).await?;
        for item in &mut section.items {
            let Some(finding) = item.finding else { continue };
            let commit = db.finding_text(finding).await?.and_then(|text| text.claim.introduced_by);
            item.detail = commit.map(|commit| format!("It came with commit {commit}"));
        }
        Ok(section)
    }

    /// Not those that a maintainer is being `asked` about, nor those of repos that want nothing.
    async fn to_offer(&self, db: &mut Db, actor: &Actor, scope: &Scope, asked: &[FindingId]) -> Result<InboxSection> {
        let policies: Vec<(_, Policy)> = db.settings_of_all(Section::Policy).await?;
        let is_willing = |repo: &_| policies.iter().all(|it| it.0 != *repo || it.1.channel != Channel::Nothing);
        let scope = match policies.iter().all(|it| is_willing(&it.0)) {
            true => scope.clone(),
            false => Scope::Repos(db.repos(scope).await?.iter().map(|it| it.id).filter(is_willing).collect()),
        };
        let offered = db.finding_rows(asked, &scope).await?;
        let offered = offered.iter().filter(|it| it.stage == Stage::Confirmed).map(|it| it.group).collect();
        self.searched(db, actor, TaskKind::ToOffer, &scope, &offered).await
    }

    async fn stuck(&self, db: &mut Db, actor: &Actor, stages: &[StageFigures]) -> Result<[InboxSection; 2]> {
        let manage = actor.scope(Ability::Manage);
        let read = actor.scope(Ability::Read);
        let now = self.clock.now();
        let of_campaign = |name: &str, title: String, detail: String| InboxItem {
            title,
            detail: Some(detail),
            campaign: Some(name.into()),
            ..InboxItem::default()
        };
        let in_force = Budgets::load(db, now).await?;
        let waiting = db.stalled_campaigns(&manage, now - PATIENCE, now).await?;
        let mut budgets = Vec::new();
        for it in &in_force.0 {
            let name = &it.budget.campaign;
            let is_stalled = waiting.iter().any(|(campaign, _)| campaign == name);
            let is_ours = is_stalled || it.repos.iter().any(|repo| manage.covers(*repo));
            let title = match it.budget.wait() {
                _ if is_ours && it.budget.state == BudgetState::Spent => format!("The budget of {name} is spent"),
                Some(BudgetWait::Spent | BudgetWait::LapsedLeases) if is_stalled => {
                    format!("Too little of the budget of {name} is free to start an agent")
                }
                _ => continue,
            };
            let detail =
                if it.is_within(&read) { it.budget.describe() } else { "An admin of all repos can raise it.".into() };
            budgets.push(of_campaign(name, title, detail));
        }
        let unfunded = |name: &String| in_force.why_waiting(name).is_some();
        let mut workers = Vec::from_iter(waiting.iter().filter(|it| !unfunded(&it.0)).map(|(name, count)| {
            of_campaign(
                name,
                format!("No worker is at work on {name}"),
                format!("Queued: {}.", counted(*count, "target")),
            )
        }));
        if self.replay_workers.can_hear_workers() && stages.iter().any(|it| Stage::OPEN.contains(&it.stage)) {
            let trouble = self.replay_workers.why_no_worker(db).await?;
            workers.extend(trouble.map(|why| InboxItem {
                title: "Findings are not being replayed".into(),
                detail: Some(why),
                ..InboxItem::default()
            }));
        }
        Ok([section(TaskKind::SpentBudget, budgets), section(TaskKind::StalledWorker, workers)])
    }

    async fn funnel(&self, db: &mut Db, actor: &Actor, stages: &[StageFigures]) -> Result<Vec<FunnelStep>> {
        let scope = &actor.scope(Ability::Read);
        let since = self.clock.now() - TimeDelta::weeks(1);
        let proved = count_at(db, scope, Milestone::Proved).await?;
        let newly_proved = db.groups_proved_since(scope, since).await?;
        let ready = count_at(db, scope, Milestone::Ready).await?;
        let newly_ready = db.groups_ready_since(scope, since).await?;
        let found = db.groups_found_since(scope, since, BUSY_WEEK).await?;
        let touched = db.groups_touched_since(scope, since, BUSY_WEEK).await?;
        let was_busy = touched.len() as i64 == BUSY_WEEK;
        let touched = BTreeMap::from_iter(touched);
        let step = |&milestone: &Milestone| {
            let (bugs, this_week, is_at_least) = match milestone {
                Milestone::Found => (stages.iter().map(|it| it.groups).sum(), found, found == BUSY_WEEK),
                Milestone::Proved => (proved, newly_proved, false),
                Milestone::Ready => (ready, newly_ready, false),
                _ => (
                    stages.iter().filter(|it| milestone.stages().contains(&it.stage)).map(|it| it.groups).sum(),
                    touched.values().filter(|facts| milestone.is_reached_since(facts, since)).count() as i64,
                    was_busy,
                ),
            };
            FunnelStep { milestone, bugs, this_week, is_at_least: is_at_least && this_week < bugs }
        };
        Ok(Milestone::ALL.iter().map(step).collect())
    }
}
