//! Reading findings: lists, and all about one.

use std::collections::BTreeSet;

use casebook_api::{
    findings::{FindingRow, Joined},
    history::Event,
    versions,
};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::TargetRow,
    findings::{
        claim::Claim,
        grouping::{Fingerprint, Likeness, NEAR},
        query::{Fault, Flag, Query, Term, Test},
        score::Ratings,
    },
    ids::FindingId,
    ingest::source::Source,
    jobs::{Job, JobKind},
    proof::{FixVersion, Replay, checker::SecondOpinion, cross_test::Overlap},
    upstream::{
        EarlierThreads,
        offer::Message,
        waiver::{Waiver, standing},
        writing::{Description, MaintainerSummary, Written},
    },
    version::Version,
};
use casebook_store::{Db, FindingState, Search, Searcher};
use serde::Serialize;
use utoipa::ToSchema;

use super::{FindingService, edit::not_found};
use crate::{
    Error, Result,
    campaigns::open_checker_requests,
    guard,
    history::hide_repos,
    ingest::Neighbours,
    upstream::{Refused, has_forge, held_findings},
};

pub const COUNTED: i64 = 10_000;
const MOST_EXPORTED: usize = 25_000;
const MEMBERS_SHOWN: usize = 50;
const NEAR_MISSES: usize = 4;
const CHECKS_SHOWN: usize = 5;
const EVENTS_SHOWN: usize = 200;

#[derive(Debug, Clone, Default)]
pub struct PageRequest {
    pub query: String,
    /// One row per group instead of every finding.
    pub grouped: bool,
    pub after: Option<String>,
    pub limit: usize,
}

#[derive(Debug, Clone)]
pub struct FindingPage {
    pub rows: Vec<FindingRow>,
    pub next: Option<String>,
}

/// All that is known about one finding.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct FindingDetail {
    #[serde(flatten)]
    pub row: FindingRow,
    pub claim: Claim,
    pub revision: Option<String>,
    pub ratings: Ratings,
    /// The current version of the patch and the regression test.
    pub fix: FixVersion,
    /// The replay that `replay` sums up. After an edit it is of an earlier version of the fix.
    pub last_replay: Option<Replay>,
    /// Of that replay's challenges.
    pub waivers: Vec<Waiver>,
    /// Up to five of its group's checks: ours before imported ones, its own before others', the latest first.
    pub checks: Vec<SecondOpinion>,
    /// The checks of its group that wait, run or have failed.
    pub errands: Vec<TargetRow>,
    pub jobs: Vec<Job>,
    /// Why its replay waits, if no worker is at work.
    pub worker_trouble: Option<String>,
    /// Whether this server has a model judge.
    pub has_judge: bool,
    pub has_forge: bool,
    /// The version of the fix that is in the last pull request that Casebook opened for it.
    pub sent_fix_version: Option<u32>,
    /// The summary for maintainers.
    pub pitch: Option<Written<MaintainerSummary>>,
    pub description: Option<Written<Description>>,
    /// Null until the forge has been searched.
    pub earlier_threads: Option<EarlierThreads>,
    /// Findings like it, or with its target, that the maintainers turned down.
    pub refused_alike: Vec<Refused>,
    /// Maintainers' questions, and the replies.
    pub messages: Vec<Message>,
    pub imported_rationale: Option<String>,
    /// Whether `/source` has the report as it was written.
    pub has_source: bool,
    /// The best 50 of its group. Search for `group:ID` to get all.
    pub members: Vec<GroupMember>,
    pub near_misses: Vec<NearMiss>,
    /// The latest 200 events of the finding and its group, the oldest first.
    pub history: Vec<Event>,
    pub can_review: bool,
    pub can_decide: bool,
    /// The members to whom it can be assigned.
    pub reviewers: Vec<String>,
}

impl FindingDetail {
    /// Of all in it that a request can replace.
    pub fn versions(&self) -> Vec<Version> {
        let written = [
            versions::fix(self.row.id, self.fix.version),
            Version::of("pitch", &self.pitch),
            Version::of("description", &self.description),
        ];
        [self.row.versions(), written.into()].concat()
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct GroupMember {
    pub finding: FindingRow,
    pub joined: Joined,
}

/// A group that is alike, but was not joined.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct NearMiss {
    pub finding: FindingRow,
    pub likeness: Likeness,
    /// What their patches do to each other's tests, if replay has tried that.
    pub overlap: Option<Overlap>,
}

impl FindingDetail {
    /// The last replay, unless the fix has been edited since.
    pub fn current_replay(&self) -> Option<&Replay> {
        self.last_replay.as_ref().filter(|it| it.is_of(self.fix.version))
    }

    /// That replay, if it has a patch to show to a maintainer.
    pub fn replay_with_patch(&self) -> Option<&Replay> {
        self.current_replay().filter(|it| it.evidence.clean_patch().is_some())
    }
}

/// The groups that a patch ties to this one, and then those that are alike in words.
async fn near_misses(db: &mut Db, scope: &Scope, state: &FindingState, print: &Fingerprint) -> Result<Vec<NearMiss>> {
    let mut exchanges = db.exchanges(state.group).await?;
    exchanges.sort_by_key(|it| it.2);
    let mut near = Vec::new();
    for &(other, group, _) in exchanges.iter().filter(|it| it.2 != Overlap::Apart).take(NEAR_MISSES) {
        near.extend(db.finding_text(other).await?.map(|text| (other, group, print.compare(&text.fingerprint))));
    }
    let alike = Neighbours::closest(db, state.repo, print).await?.into_iter().filter(|it| it.likeness.percent >= NEAR);
    near.extend(alike.map(|it| (it.nearest, it.group, it.likeness)));
    let mut groups = BTreeSet::from([state.group]);
    near.retain(|it| groups.insert(it.1));
    near.truncate(NEAR_MISSES);
    let rows = db.finding_rows(&Vec::from_iter(near.iter().map(|it| it.0)), scope).await?;
    let near_miss = |finding: FindingRow| {
        let likeness = near.iter().find(|it| it.0 == finding.id)?.2.clone();
        let overlap = exchanges.iter().find(|it| it.1 == finding.group).map(|it| it.2);
        Some(NearMiss { finding, likeness, overlap })
    };
    Ok(rows.into_iter().filter_map(near_miss).collect())
}

pub(crate) async fn searcher(db: &mut Db, actor: &Actor, query: &Query, now: Time) -> Result<Searcher> {
    let asks_gate = query.tests().any(|it| *it == Test::Flag(Flag::Held));
    let mut held = Vec::new();
    if asks_gate {
        let repos = db.narrowed(query, &actor.scope(Ability::Read)).await?;
        held = held_findings(db, &repos, now).await?;
    }
    Ok(Searcher { me: actor.user(), today: now.date_naive(), held })
}

impl FindingService {
    pub async fn list(&self, actor: &Actor, request: &PageRequest) -> Result<FindingPage> {
        let scope = guard::scope(actor, Ability::Read)?;
        let query = request.query.parse()?;
        let after = request
            .after
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|fault: Fault| Error::Invalid(fault.to_string()))?;
        let mut db = self.store.read().await?;
        let searcher = &searcher(&mut db, actor, &query, self.clock.now()).await?;
        let listing = db
            .search(Search { query: &query, scope: &scope, searcher, grouped: request.grouped }, after, request.limit)
            .await?;
        Ok(FindingPage { rows: listing.rows, next: listing.next.map(|cursor| cursor.to_string()) })
    }

    /// Every row that a query matches, however many.
    pub async fn list_all(&self, actor: &Actor, query: &str, grouped: bool) -> Result<Vec<FindingRow>> {
        let mut request = PageRequest { query: query.into(), grouped, after: None, limit: 5_000 };
        let mut rows = Vec::new();
        loop {
            let page = self.list(actor, &request).await?;
            rows.extend(page.rows);
            request.after = page.next;
            if request.after.is_none() {
                return Ok(rows);
            }
        }
    }

    /// For a file that is made in memory.
    pub async fn findings_to_export(&self, actor: &Actor, query: &str, grouped: bool) -> Result<Vec<FindingRow>> {
        let request = PageRequest { query: query.into(), grouped, after: None, limit: MOST_EXPORTED };
        match self.list(actor, &request).await? {
            FindingPage { rows, next: None } => Ok(rows),
            _ => Err(Error::Invalid(
                "more than 25,000 findings match; narrow the search, or use `casebook findings --format`".into(),
            )),
        }
    }

    /// Exact for repos and stages. Any other search is counted up to [`COUNTED`].
    pub async fn count(&self, actor: &Actor, query: &str, grouped: bool) -> Result<i64> {
        let scope = guard::scope(actor, Ability::Read)?;
        let query = query.parse()?;
        let mut db = self.store.read().await?;
        let searcher = &searcher(&mut db, actor, &query, self.clock.now()).await?;
        Ok(db.count(Search { query: &query, scope: &scope, searcher, grouped }, COUNTED).await?)
    }

    pub async fn detail(&self, actor: &Actor, id: FindingId) -> Result<FindingDetail> {
        let mut db = self.store.read().await?;
        let state = guard::finding(&mut db, actor, Ability::Read, id).await?;
        let scope = actor.scope(Ability::Read);
        let text = db.finding_text(id).await?.ok_or_else(|| not_found(id))?;

        let near_misses = near_misses(&mut db, &scope, &state, &text.fingerprint).await?;
        let groups = Vec::from_iter([state.group].into_iter().chain(near_misses.iter().map(|it| it.finding.group)));
        let refused = db.refused_like(id, &groups, NEAR_MISSES).await?;
        let mut refused_alike = Vec::new();
        for finding in db.finding_rows(&refused, &scope).await? {
            let note = match (&finding.facts.submission, &finding.facts.decision) {
                (Some(submission), _) => submission.value.answer.clone(),
                (None, Some(decision)) => db.event_note(decision.stamp.event).await?,
                (None, None) => None,
            };
            refused_alike.push(Refused { finding, note });
        }
        let write_up = db.write_up(id).await?;
        let row = db.finding_rows(&[id], &scope).await?.pop().ok_or_else(|| not_found(id))?;

        let query = Query { terms: vec![Term { negated: false, any: vec![Test::Group(state.group.0)] }], sort: None };
        let members = db
            .search(
                Search { query: &query, scope: &scope, searcher: &Searcher::default(), grouped: false },
                None,
                MEMBERS_SHOWN,
            )
            .await?
            .rows;
        let states = db.states(&members.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
        let member = |finding: FindingRow| {
            Some(GroupMember { joined: states.iter().find(|it| it.id == finding.id)?.joined.clone(), finding })
        };

        let mut history = db.history(id, state.group, EVENTS_SHOWN).await?;
        history.reverse();
        hide_repos(&mut db, &scope, &mut history).await?;
        let can_review = actor.can(Ability::Review, state.repo);
        let users = if can_review { db.users().await? } else { Vec::new() };
        let jobs = db.jobs_of(id, self.clock.now()).await?;
        let errands = open_checker_requests(&mut db, state.group, self.clock.now()).await?;
        let sent =
            if row.facts.submission.is_some() { db.submissions_of_group(state.group).await? } else { Vec::new() };
        let last_replay = db.replay(state.replay.as_ref().map(|it| it.id)).await?;
        let is_waiting = jobs.iter().any(|job| job.kind == JobKind::Replay);
        Ok(FindingDetail {
            worker_trouble: if is_waiting { self.replay_workers.why_no_worker(&mut db).await? } else { None },
            row,
            fix: db.fix(id, state.fix_version, &text.claim).await?,
            waivers: standing(&write_up.waivers, state.fix_version, last_replay.as_ref()),
            last_replay,
            checks: db.checks_of_group(state.group, id, CHECKS_SHOWN).await?,
            errands,
            jobs,
            has_judge: self.judge.is_some(),
            has_forge: has_forge(&mut db, state.repo).await?,
            sent_fix_version: sent
                .iter()
                .rev()
                .filter(|it| it.finding == id && it.progress.filed.is_some())
                .find_map(|it| it.progress.fix_version()),
            pitch: write_up.pitch,
            description: write_up.description,
            earlier_threads: write_up.earlier,
            refused_alike,
            messages: db.messages(&[id]).await?,
            claim: text.claim,
            revision: text.revision,
            imported_rationale: text.imported_rationale,
            has_source: text.has_source,
            members: members.into_iter().filter_map(member).collect(),
            near_misses,
            history,
            can_review,
            can_decide: actor.can(Ability::Decide, state.repo),
            reviewers: users
                .into_iter()
                .filter(|user| user.can(Ability::Review, state.repo))
                .map(|user| user.name)
                .collect(),
            ratings: state.ratings,
        })
    }

    /// The report as it was written.
    pub async fn finding_source(&self, actor: &Actor, id: FindingId) -> Result<Source> {
        let mut db = self.store.read().await?;
        guard::finding(&mut db, actor, Ability::Read, id).await?;
        db.finding_source(id).await?.ok_or_else(|| Error::NotFound(format!("a source file for finding {id}")))
    }
}
