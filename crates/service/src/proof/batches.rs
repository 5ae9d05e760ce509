//! Asking for many replays at once, and watching them.

use std::collections::BTreeSet;

use casebook_api::{
    findings::FindingRow,
    proof::{Batch, BatchRequest, MOST_GROUPS},
};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    findings::replay_summary::ReplayOutcome,
    ids::BatchId,
    jobs::JobKind,
};
use casebook_store::{Db, Search};
use chrono::TimeDelta;
use serde::Serialize;
use utoipa::ToSchema;

use super::{ProofService, order::sourced};
use crate::{
    Error, Result,
    findings::{browse::searcher, edit::not_found},
    guard,
};

const BATCHES_LISTED: usize = 10;
/// Groups that a reviewer has confirmed are the likeliest to be sent, so they come first.
const DEFAULT_SEARCHES: [&str; 2] = ["is:confirmed", "is:open"];
/// The same request again within this time is a double click.
const SAME_CLICK: TimeDelta = TimeDelta::seconds(10);

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ReplayStatus {
    /// Why nothing is being replayed. Null while a worker is at work.
    pub worker_trouble: Option<String>,
    /// The latest 10.
    pub batches: Vec<Batch>,
}

/// One finding of each group that the request names, in order.
async fn chosen(
    now: Time,
    db: &mut Db,
    actor: &Actor,
    scope: &Scope,
    request: &BatchRequest,
) -> Result<Vec<FindingRow>> {
    let too_many = || {
        Error::Invalid(
            "a batch holds at most 10,000 findings; narrow the search, or take only its first results".into(),
        )
    };
    let top = request.top.map(|top| top as usize);
    if request.findings.len() > MOST_GROUPS || top > Some(MOST_GROUPS) {
        return Err(too_many());
    }
    if request.findings.is_empty() {
        let queries = match &request.query {
            Some(query) => &[query.as_str()][..],
            None => &DEFAULT_SEARCHES,
        };
        let most = top.unwrap_or(MOST_GROUPS);
        let mut rows = Vec::new();
        for query in queries {
            let query = query.parse()?;
            let searcher = &searcher(db, actor, &query, now).await?;
            let listing = db.search(Search { query: &query, scope, searcher, grouped: true }, None, most).await?;
            rows.extend(listing.rows);
            if top.is_none() && (listing.next.is_some() || rows.len() > most) {
                return Err(too_many());
            }
        }
        rows.truncate(most);
        return Ok(rows);
    }
    if request.query.is_some() || top.is_some() {
        return Err(Error::Invalid("give `findings`, or `query` and `top`, but not both".into()));
    }
    let mut rows = db.finding_rows(&request.findings, scope).await?;
    let found: BTreeSet<_> = rows.iter().map(|row| row.id).collect();
    if let Some(id) = request.findings.iter().find(|id| !found.contains(id)) {
        guard::finding(db, actor, Ability::Review, *id).await?;
        return Err(not_found(*id));
    }
    let mut groups = BTreeSet::new();
    rows.retain(|row| groups.insert(row.group));
    Ok(rows)
}

impl ProofService {
    async fn batch_within(&self, db: &mut Db, scope: &Scope, id: BatchId) -> Result<Batch> {
        let repos = sourced(db).await?;
        let batch = db.batches(scope, Some(id), &repos, self.clock.now(), 1).await?.pop();
        let batch = batch.ok_or_else(|| Error::NotFound(format!("batch {id}")))?;
        Ok(Batch { next: if batch.is_stopped { Vec::new() } else { db.next_of_batch(id).await? }, ..batch })
    }

    /// The same request resumes a batch of your own that was left unfinished. For workers, it replaces the earlier one.
    pub async fn start_batch(&self, actor: &Actor, request: &BatchRequest) -> Result<Batch> {
        let scope = guard::scope(actor, Ability::Review)?;
        let now = self.clock.now();
        let rows = chosen(self.clock.now(), &mut self.store.read().await?, actor, &scope, request).await?;
        let mut db = self.store.write().await?;
        // Two clicks take turns on the first group's repo.
        let first = db.states(&Vec::from_iter(rows.first().map(|row| row.id))).await?;
        db.lock_repos(&Vec::from_iter(first.iter().map(|it| it.repo))).await?;
        if let Some(id) = db.batch_like(actor, request).await?
            && let Ok(earlier) = self.batch_within(&mut db, &scope, id).await
        {
            let is_same = if request.is_own { !earlier.is_over() } else { now - earlier.at < SAME_CLICK };
            if is_same {
                return Ok(earlier);
            } else if !earlier.is_over() {
                db.stop_batch(id).await?;
            }
        }
        if rows.is_empty() {
            return Err(Error::Invalid("no finding that you may replay matches".into()));
        }
        let mut edited_since = BTreeSet::new();
        for state in db.states(&Vec::from_iter(rows.iter().map(|row| row.id))).await? {
            if state.fix_version > 0 && db.current_replay(&state).await?.is_none() {
                edited_since.insert(state.id);
            }
        }
        let mut firsts = Vec::new();
        for row in &rows {
            let outcome = row.replay.as_ref().map(|it| it.outcome);
            let is_current = outcome.is_some_and(|it| it != ReplayOutcome::Error) && !edited_since.contains(&row.id);
            let is_known = !request.again && is_current;
            let first = if is_known { db.untried_member(row.group).await? } else { Some(row.id) };
            firsts.push((first.unwrap_or(row.id), first.is_none()));
        }
        if !request.is_own {
            // A job that has been given up, or waits to be tried again, would keep its finding from the batch.
            db.drop_troubled_jobs(JobKind::Replay, &Vec::from_iter(firsts.iter().map(|it| it.0.0))).await?;
        }
        let id = db.add_batch(actor, now, request, &firsts).await?;
        let batch = self.batch_within(&mut db, &scope, id).await?;
        db.commit().await?;
        Ok(batch)
    }

    pub async fn batch(&self, actor: &Actor, id: BatchId) -> Result<Batch> {
        let scope = guard::scope(actor, Ability::Read)?;
        self.batch_within(&mut self.store.read().await?, &scope, id).await
    }

    /// The replays that have begun still finish.
    pub async fn stop_batch(&self, actor: &Actor, id: BatchId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        if !self.batch_within(&mut db, &scope, id).await?.is_over() {
            db.stop_batch(id).await?;
        }
        Ok(db.commit().await?)
    }

    pub async fn replay_status(&self, actor: &Actor) -> Result<ReplayStatus> {
        let scope = guard::scope(actor, Ability::Read)?;
        let worker_trouble = self.replay_workers.worker_trouble().await?;
        let mut db = self.store.read().await?;
        let repos = sourced(&mut db).await?;
        Ok(ReplayStatus {
            worker_trouble,
            batches: db.batches(&scope, None, &repos, self.clock.now(), BATCHES_LISTED).await?,
        })
    }
}
