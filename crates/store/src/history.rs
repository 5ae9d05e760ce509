//! The history. Events are added, and never changed.

use std::collections::HashMap;

use casebook_api::history::{Change, Event};
use casebook_model::{
    Time,
    access::Scope,
    ids::{EventId, FindingId, GroupId, RepoId, RunId},
};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Dialect, Sql, json, maybe, within},
    },
};

/// What an event is about.
#[derive(Debug, Clone, Copy)]
pub enum Subject {
    /// One repo or, given `None`, the whole install.
    Team(Option<RepoId>),
    Run(RepoId, RunId),
    Finding(RepoId, FindingId),
}

pub struct NewEvent<'a> {
    pub at: Time,
    pub by: &'a str,
    pub subject: Subject,
    pub change: &'a Change,
    pub note: Option<&'a str>,
}

const INSERT: &str = "INSERT INTO events (at, actor, audience, repo_id, run_id, finding_id, change, note) VALUES ?";

/// An event about a finding belongs to the repo that the finding is in now.
const EVENTS: &str = "SELECT e.*, f.title, r.name AS repo FROM events e LEFT JOIN findings f ON f.id = e.finding_id
    LEFT JOIN repos r ON r.id = COALESCE(f.repo_id, e.repo_id) WHERE ? ORDER BY e.id DESC LIMIT ?";

fn event(row: &Row) -> Result<Event> {
    Ok(Event {
        id: row.get("id")?,
        at: row.get("at")?,
        by: row.get("actor")?,
        change: row.json("change")?,
        note: row.opt("note")?,
        repo: row.opt("repo")?,
        run: row.opt("run_id")?,
        finding: row.opt("finding_id")?,
        finding_title: row.opt("title")?,
    })
}

fn values(NewEvent { at, by, subject, change, note }: NewEvent<'_>) -> Sql {
    let (repo, run, finding) = match subject {
        Subject::Team(repo) => (repo, None, None),
        Subject::Run(repo, run) => (Some(repo), Some(run), None),
        Subject::Finding(repo, finding) => (Some(repo), None, Some(finding)),
    };
    let audience = match change {
        Change::Reported
        | Change::ScoresImported
        | Change::Replayed { .. }
        | Change::Judged { .. }
        | Change::NotJudged { .. } => "finding",
        Change::RunStored { .. } | Change::RunCompleted => "runs",
        _ if change.is_administrative() => "admins",
        _ => "team",
    };
    sql!("(?, ?, ?, ?, ?, ?, ?, ?)", at, by, audience, repo, run, finding, json(change), note)
}

impl Db {
    /// How many transactions have added to the history. The highest event id cannot tell whether anything is new: on
    /// PostgreSQL a lower one may be committed later.
    pub async fn change_count(&mut self) -> Result<i64> {
        self.value(sql!("SELECT CAST(COALESCE(SUM(changes), 0) AS BIGINT) AS changes FROM change_counts"), "changes")
            .await
    }

    pub async fn event_note(&mut self, id: EventId) -> Result<Option<String>> {
        Ok(self.first(sql!("SELECT note FROM events WHERE id = ?", id), |row| row.opt("note")).await?.flatten())
    }

    pub async fn event_notes(&mut self, ids: &[EventId]) -> Result<HashMap<EventId, String>> {
        let select = sql!("SELECT id, note FROM events WHERE id IN (?) AND note IS NOT NULL", ids);
        Ok(self.all(select, |row| Ok((row.get("id")?, row.get("note")?))).await?.into_iter().collect())
    }

    pub(crate) async fn events_where(&mut self, condition: Sql, limit: usize) -> Result<Vec<Event>> {
        self.all(sql!(EVENTS, condition, limit), event).await
    }

    /// A finding's own events, and what people did to the others in its group. The latest first.
    pub async fn history(&mut self, finding: FindingId, group: GroupId, limit: usize) -> Result<Vec<Event>> {
        let ours = sql!("f.group_id = ? AND (f.id = ? OR e.audience || '' = 'team')", group, finding);
        self.events_where(ours, limit).await
    }

    /// The latest events in the repos that one can read, and about the teams that one manages.
    pub async fn activity(
        &mut self,
        read: &Scope,
        manage: &Scope,
        with_runs: bool,
        before: Option<EventId>,
        limit: usize,
    ) -> Result<Vec<Event>> {
        // `|| ''` keeps the planner from the index on audiences, whose order is not that of the ids.
        let visible = sql!(
            "((e.audience || '' IN ('team', ?) AND ?) OR (e.audience || '' = 'admins' AND ?)) AND ?",
            if with_runs { "runs" } else { "team" },
            within("r.id", read),
            within("r.id", manage),
            maybe(before.map(|id| sql!("e.id < ?", id)))
        );
        self.events_where(visible, limit).await
    }
}

impl Tx {
    pub fn add_event(&mut self, event: NewEvent<'_>) {
        self.has_events = true;
        self.defer(Order::Details, INSERT, [values(event)]);
    }

    /// Adds an event that a fact will point to.
    pub async fn add_numbered_event(&mut self, event: NewEvent<'_>) -> Result<EventId> {
        self.has_events = true;
        self.value(sql!("? RETURNING id", sql!(INSERT, values(event))), "id").await
    }

    /// This comes last in a transaction, since it locks a row. Several rows share the count, so that commits seldom wait.
    pub(crate) async fn count_change(&mut self) -> Result<()> {
        if !self.has_events {
            return Ok(());
        }
        let slot = sql!(if self.dialect() == Dialect::Postgres { "pg_backend_pid() % 64" } else { "0" });
        let insert = "INSERT INTO change_counts (slot, changes) VALUES (?, 1)
            ON CONFLICT (slot) DO UPDATE SET changes = change_counts.changes + 1";
        self.run(sql!(insert, slot)).await
    }
}
