//! What waits for one person.

pub(crate) mod mail;

use std::collections::{BTreeMap, HashSet};

use casebook_api::{
    findings::FindingRow,
    history::Change,
    inbox::{FunnelStep, Inbox, InboxItem, InboxSection, Milestone, TaskKind},
    repos::settings::Section,
    upstream::OutboxState,
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    campaigns::{budget::BudgetState, share::BudgetWait},
    findings::review::Stage,
    ids::{FindingId, GroupId},
    jobs::JobKind,
    proof::sources::ProposalState,
    reports::figures::StageFigures,
    text::{clipped, counted},
    upstream::{
        StoredSubmission,
        follow_up::Remark,
        offer::Message,
        policy::{Channel, Policy},
    },
};
use casebook_store::{Db, Search, Searcher, Store};
use chrono::TimeDelta;

use crate::{
    COUNTED, Result, Service, campaigns::Budgets, clock::Clock, findings::browse::searcher, guard,
    proof::ReplayWorkerService, upstream::lines_of,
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

fn about(row: &FindingRow, detail: Option<String>) -> InboxItem {
    InboxItem { title: row.title.clone(), detail, finding: Some(row.id), repo: Some(row.repo.clone()), campaign: None }
}

/// The last thing that a maintainer said on the forge, if it asks something and no new version has followed it.
fn last_question(StoredSubmission { progress, .. }: &StoredSubmission) -> Option<&Remark> {
    let answered = progress.ours.as_ref()?.answered_until;
    progress.review.remarks.last().filter(|it| it.text.contains('?') && Some(it.at) > answered)
}

/// Those through links, and those on the forge.
async fn questions(db: &mut Db, scope: &Scope, live: &[StoredSubmission]) -> Result<InboxSection> {
    let pitched = db.pitched(scope).await?;
    let through_links = Message::unanswered(&db.messages(&pitched).await?);
    let mut open = Vec::from_iter(through_links.iter().map(|it| (it.finding, &it.by, &it.text)));
    let on_forge = Vec::from_iter(
        live.iter().filter(|it| !awaits_changes(it)).filter_map(|it| Some((it.finding, last_question(it)?))),
    );
    let mut replies = db.team_events(&Vec::from_iter(on_forge.iter().map(|it| it.0))).await?;
    replies.retain(|it| matches!(it.change, Change::Answered { .. }));
    let is_open =
        |(id, remark): &&(FindingId, &Remark)| replies.iter().all(|it| it.finding != Some(*id) || it.at < remark.at);
    open.extend(on_forge.iter().filter(is_open).map(|(id, remark)| (*id, &remark.by, &remark.text)));
    let rows = db.finding_rows(&Vec::from_iter(open.iter().map(|it| it.0)), scope).await?;
    let item = |(id, by, text): (FindingId, &String, &String)| {
        Some(about(rows.iter().find(|row| row.id == id)?, Some(format!("{by}: {}", clipped(text, 200)))))
    };
    Ok(section(TaskKind::Question, open.into_iter().filter_map(item).collect()))
}

/// No version that answers the last review has been pushed, or is on its way.
fn awaits_changes(StoredSubmission { progress, .. }: &StoredSubmission) -> bool {
    let is_answered = progress.review.last_request() <= progress.ours.as_ref().and_then(|it| it.answered_until);
    !progress.review.changes_requested_by.is_empty() && !is_answered && progress.pending().next().is_none()
}

async fn upstream(db: &mut Db, scope: &Scope, live: &[StoredSubmission]) -> Result<[InboxSection; 2]> {
    let reviewed = HashSet::<_>::from_iter(live.iter().filter(|it| awaits_changes(it)).map(|it| it.finding));
    let mut changes = Vec::new();
    let mut failed = Vec::new();
    for line in lines_of(db, live, scope).await? {
        let item = |detail: String| InboxItem {
            title: line.title.clone(),
            detail: Some(detail),
            finding: Some(line.finding),
            repo: Some(line.repo.clone()),
            campaign: None,
        };
        let asking = &line.review.changes_requested_by;
        changes.extend(
            (reviewed.contains(&line.finding) && !asking.is_empty()).then(|| item(format!("By {}", asking.join(", ")))),
        );
        let sending = match line.state {
            OutboxState::Held => line.holds.first().map(|hold| hold.why.clone()),
            _ => None,
        };
        let follow_up = line.follow_ups.iter().find(|it| it.failure.is_some()).map(|it| it.describe());
        failed.extend(sending.or(follow_up).map(item));
    }
    Ok([section(TaskKind::ChangesRequested, changes), section(TaskKind::FailedSend, failed)])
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
            sections.push(questions(&mut db, &review, &live).await?);
            sections.extend(upstream(&mut db, &review, &live).await?);
            for kind in [TaskKind::Regression, TaskKind::Assigned, TaskKind::Ready, TaskKind::Proved] {
                sections.push(self.searched(&mut db, actor, kind, &review, &HashSet::new()).await?);
            }
            sections.push(self.to_offer(&mut db, actor, &review).await?);
        }
        if actor.can_somewhere(Ability::Manage) {
            sections.push(sources(&mut db, &actor.scope(Ability::Manage)).await?);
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
        let items = rows.iter().filter(|row| !except.contains(&row.group)).take(SHOWN).map(|row| about(row, None));
        Ok(InboxSection { kind, count, items: items.collect() })
    }

    /// Not those that a live link holds, nor those of repos that want nothing.
    async fn to_offer(&self, db: &mut Db, actor: &Actor, scope: &Scope) -> Result<InboxSection> {
        let policies: Vec<(_, Policy)> = db.settings_of_all(Section::Policy).await?;
        let is_willing = |repo: &_| policies.iter().all(|it| it.0 != *repo || it.1.channel != Channel::Nothing);
        let scope = match policies.iter().all(|it| is_willing(&it.0)) {
            true => scope.clone(),
            false => Scope::Repos(db.repos(scope).await?.iter().map(|it| it.id).filter(is_willing).collect()),
        };
        let live = db.offers(&scope).await?.into_iter().filter(|it| !it.revoked && it.expires_at > self.clock.now());
        let offered = db.finding_rows(&Vec::from_iter(live.flat_map(|it| it.findings)), &scope).await?;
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
        if stages.iter().any(|it| Stage::OPEN.contains(&it.stage)) {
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
