//! Batches of replays, and which finding is to be replayed next.

use casebook_api::proof::{Batch, BatchRequest, PACE_WINDOW, Progress, seconds_left};
use casebook_model::{
    Time,
    access::{Actor, Scope},
    findings::review::Stage,
    ids::{BatchId, FindingId, GroupId, RepoId},
    jobs::JobKind,
};

use super::proposals::has_source;
use crate::{
    Db, NewJob, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Sql, json, maybe, within},
    },
    findings::search::at_stages,
    jobs::without_job,
};

const ITEMS: &str = "batch_groups b JOIN findings f ON f.id = b.finding_id JOIN finding_groups g ON g.id = f.group_id";

/// Whether a report `m` of the group `g` meets the condition.
fn has_member(condition: &'static str) -> Sql {
    sql!("EXISTS (SELECT 1 FROM findings m WHERE m.group_id = g.id AND ?)", sql!(condition))
}

/// Another report of the group could add little: one is ready, or three are proved, or the bug is fixed.
fn is_settled() -> Sql {
    let proved = "(SELECT COUNT(*) FROM findings m WHERE m.group_id = g.id AND m.proved)";
    sql!("(g.stage = 'fixed' OR ? OR ? >= 3)", has_member("m.ready"), sql!(proved))
}

fn job(row: &Row) -> Result<NewJob> {
    Ok(NewJob::about(JobKind::Replay, row.get("repo_id")?, row.get("id")?))
}

impl Db {
    /// The actor's latest batch with this request, unless it was stopped.
    pub async fn batch_like(&mut self, actor: &Actor, request: &BatchRequest) -> Result<Option<BatchId>> {
        let select =
            "SELECT id FROM replay_batches WHERE owner = ? AND request = ? AND NOT is_stopped ORDER BY id DESC LIMIT 1";
        self.first(sql!(select, actor.identity, json(request)), |row| row.get("id")).await
    }

    /// Those that lie wholly within the scope, the latest first. `sourced` are the repos that have a source.
    pub async fn batches(
        &mut self,
        scope: &Scope,
        only: Option<BatchId>,
        sourced: &[RepoId],
        now: Time,
        limit: usize,
    ) -> Result<Vec<Batch>> {
        let select = "SELECT * FROM replay_batches a WHERE ? AND NOT EXISTS (SELECT 1 FROM ? WHERE b.batch_id = a.id AND NOT (?))
            ORDER BY id DESC LIMIT ?";
        let select =
            sql!(select, maybe(only.map(|id| sql!("id = ?", id))), sql!(ITEMS), within("f.repo_id", scope), limit);
        let read = |row: &Row| {
            Ok(Batch {
                id: row.get("id")?,
                request: row.json("request")?,
                by: row.get("created_by")?,
                at: row.get("created_at")?,
                is_stopped: row.get("is_stopped")?,
                progress: Progress::default(),
                seconds_left: None,
                next: Vec::new(),
            })
        };
        let mut batches = self.all(select, read).await?;
        for batch in &mut batches {
            (batch.progress, batch.seconds_left) = self.progress(batch, sourced, now).await?;
        }
        Ok(batches)
    }

    async fn progress(&mut self, batch: &Batch, sourced: &[RepoId], now: Time) -> Result<(Progress, Option<i64>)> {
        let since = now - PACE_WINDOW;
        let counts = [
            ("done", sql!("b.is_done")),
            ("known", sql!("b.is_done AND b.done_at IS NULL")),
            ("without_source", sql!("NOT b.is_done AND NOT ?", has_source(sourced))),
            ("reproduced", has_member("m.replay_outcome IN ('reproduced', 'flaky')")),
            ("patch_fixes", has_member("m.patch_outcome = 'fixes'")),
            ("proved", has_member("m.proved")),
            ("ready", has_member("m.ready")),
            (
                "fixed_upstream",
                sql!("? AND NOT ?", has_member("m.fixed_in_latest"), has_member("NOT m.fixed_in_latest")),
            ),
            ("errors", sql!("b.is_done AND NOT ?", has_member("m.replay_outcome <> 'error'"))),
            ("recent", sql!("b.done_at > ?", since)),
        ];
        let counts =
            Sql::join(counts.map(|(name, it)| sql!("COUNT(CASE WHEN ? THEN 1 END) AS ?", it, sql!(name))), ", ");
        let select = "SELECT COUNT(*) AS total, MIN(CASE WHEN b.done_at > ? THEN b.done_at END) AS began, ? FROM ? WHERE b.batch_id = ?";
        let read = |row: &Row| {
            let progress = Progress {
                groups: row.get("total")?,
                done: row.get("done")?,
                known: row.get("known")?,
                without_source: row.get("without_source")?,
                reproduced: row.get("reproduced")?,
                patch_fixes: row.get("patch_fixes")?,
                proved: row.get("proved")?,
                ready: row.get("ready")?,
                fixed_upstream: row.get("fixed_upstream")?,
                errors: row.get("errors")?,
            };
            // Whoever runs a batch of their own may bring the code.
            let left = progress.groups - progress.done - if batch.request.is_own { 0 } else { progress.without_source };
            let recent = row.get("recent")?;
            let began = if batch.is_stopped { None } else { row.opt::<Time>("began")? };
            Ok((progress, began.and_then(|began| seconds_left(left, recent, now - began))))
        };
        Ok(self.first(sql!(select, since, counts, sql!(ITEMS), batch.id), read).await?.unwrap_or_default())
    }

    /// Every group's first report comes before any group's second.
    pub async fn next_of_batch(&mut self, id: BatchId) -> Result<Vec<FindingId>> {
        let select = "SELECT finding_id FROM batch_groups WHERE batch_id = ? AND NOT is_done ORDER BY tried, position";
        self.all(sql!(select, id), |row| row.get("finding_id")).await
    }

    /// The best report of a group that has had no replay, unless the group is settled.
    pub async fn untried_member(&mut self, group: GroupId) -> Result<Option<FindingId>> {
        let select = "SELECT f.id FROM findings f JOIN finding_groups g ON g.id = f.group_id
            WHERE g.id = ? AND f.replay IS NULL AND NOT ? ORDER BY f.rank DESC, f.id LIMIT 1";
        self.first(sql!(select, group, is_settled()), |row| row.get("id")).await
    }

    /// What a worker should replay unasked: a batch's findings, then the best report of each group that has had
    /// no replay, and then the others of groups that are not settled. `sourced` are the repos that have a source.
    pub async fn next_to_replay(&mut self, scope: &Scope, sourced: &[RepoId]) -> Result<Option<NewJob>> {
        let approved = sql!("SELECT DISTINCT repo_id FROM source_proposals WHERE state = 'approved'");
        let mut repos: Vec<RepoId> = [self.all(approved, |row| row.get("repo_id")).await?, sourced.to_vec()].concat();
        repos.retain(|repo| scope.covers(Some(*repo)));
        if repos.is_empty() {
            return Ok(None);
        }
        let is_free =
            sql!("g.repo_id IN (?) AND ? AND ?", repos.as_slice(), has_source(sourced), without_job(JobKind::Replay));
        let batched = "SELECT f.id, f.repo_id FROM ? JOIN replay_batches a ON a.id = b.batch_id
            WHERE NOT b.is_done AND NOT a.is_own AND NOT a.is_stopped AND ? ORDER BY b.batch_id DESC, b.tried, b.position LIMIT 1";
        if let Some(job) = self.first(sql!(batched, sql!(ITEMS), is_free.clone()), job).await? {
            return Ok(Some(job));
        }
        let stages = [Stage::Unreviewed, Stage::Regressed, Stage::Discuss, Stage::Confirmed, Stage::Accepted];
        let is_busy = "EXISTS (SELECT 1 FROM jobs WHERE kind = 'replay' AND subject = m.id AND error IS NULL)";
        let select = "SELECT f.id, f.repo_id FROM findings f JOIN finding_groups g ON g.id = f.group_id
            WHERE f.replay IS NULL AND ? AND ? AND NOT ? AND NOT ? ORDER BY f.rank DESC, f.id LIMIT 1";
        for is_passed_over in [has_member("m.replay IS NOT NULL"), is_settled()] {
            let select = sql!(select, at_stages(&stages), is_free.clone(), is_passed_over, has_member(is_busy));
            if let Some(job) = self.first(select, job).await? {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }
}

impl Tx {
    /// `firsts` are one finding of each group, each with whether it needs no replay.
    pub async fn add_batch(
        &mut self,
        actor: &Actor,
        now: Time,
        request: &BatchRequest,
        firsts: &[(FindingId, bool)],
    ) -> Result<BatchId> {
        let insert = "INSERT INTO replay_batches (owner, created_by, created_at, request, is_own) VALUES (?, ?, ?, ?, ?) RETURNING id";
        let id: BatchId = self
            .value(sql!(insert, actor.identity, actor.name.as_str(), now, json(request), request.is_own), "id")
            .await?;
        let rows = firsts
            .iter()
            .enumerate()
            .map(|(position, (finding, is_done))| sql!("(?, ?, ?, ?)", id, position, *finding, *is_done));
        self.defer(Order::Details, "INSERT INTO batch_groups (batch_id, position, finding_id, is_done) VALUES ?", rows);
        Ok(id)
    }

    pub async fn stop_batch(&mut self, id: BatchId) -> Result<()> {
        self.run(sql!("UPDATE replay_batches SET is_stopped = TRUE WHERE id = ?", id)).await
    }

    /// After a finding's replay, gives its turn in every batch to `next` or, with none, ends its group's.
    pub async fn advance_batches(
        &mut self,
        (finding, group): (FindingId, GroupId),
        next: Option<FindingId>,
        now: Time,
    ) -> Result<()> {
        let members =
            "SELECT f.id FROM findings f JOIN finding_groups g ON g.id = f.group_id WHERE g.id = ? AND (f.id = ? OR ?)";
        let update =
            "UPDATE batch_groups SET finding_id = COALESCE(?, finding_id), tried = tried + 1, is_done = ?, done_at = ?
            WHERE NOT is_done AND finding_id IN (?)";
        self.run(sql!(
            update,
            next,
            next.is_none(),
            next.is_none().then_some(now),
            sql!(members, group, finding, is_settled())
        ))
        .await
    }

    /// Ends the turn of findings whose jobs have been given up, so that workers' batches can end.
    pub async fn pass_over_failed_replays(&mut self, now: Time) -> Result<()> {
        let update = "UPDATE batch_groups SET is_done = TRUE, done_at = ?
            WHERE NOT is_done AND finding_id IN (SELECT subject FROM jobs WHERE kind = 'replay' AND failed)
                AND batch_id IN (SELECT id FROM replay_batches WHERE NOT is_own)";
        self.run(sql!(update, now)).await
    }
}
