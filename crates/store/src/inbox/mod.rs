//! What has happened lately, and what is stuck.

pub(crate) mod mail;

use casebook_api::history::Change;
use casebook_model::{Time, access::Scope, findings::review::Facts, ids::GroupId};

use crate::{
    Db, Result,
    database::{
        row::Row,
        sql::{json, within},
    },
};

impl Db {
    /// The groups whose first report was stored since then. Counting stops at `enough`.
    pub async fn groups_found_since(&mut self, scope: &Scope, since: Time, enough: i64) -> Result<i64> {
        let select = "SELECT COUNT(*) AS count FROM (
            SELECT 1 FROM findings f
            WHERE f.id >= (SELECT finding_id FROM events WHERE audience = 'finding' AND at >= ? AND change = ? ORDER BY at, id LIMIT 1)
                AND ? AND NOT EXISTS (SELECT 1 FROM findings o WHERE o.group_id = f.group_id AND o.id + 0 < f.id) LIMIT ?) found";
        self.value(sql!(select, since, json(&Change::Reported), within("f.repo_id", scope), enough), "count").await
    }

    /// The proved groups that had no proof before then.
    pub async fn groups_proved_since(&mut self, scope: &Scope, since: Time) -> Result<i64> {
        self.groups_assessed_since("f.proved AND r.assessment LIKE '%\"proved\":true%'", scope, since).await
    }

    /// The ready groups that were never ready before then.
    pub async fn groups_ready_since(&mut self, scope: &Scope, since: Time) -> Result<i64> {
        self.groups_assessed_since("f.ready AND r.assessment LIKE '%\"ready\":true%'", scope, since).await
    }

    async fn groups_assessed_since(&mut self, condition: &'static str, scope: &Scope, since: Time) -> Result<i64> {
        let select = "SELECT COUNT(*) AS count FROM (
            SELECT 1 FROM findings f CROSS JOIN replays r WHERE ? AND ? AND r.finding_id = f.id
            GROUP BY f.group_id + 0 HAVING MIN(r.created_at) >= ?) found";
        self.value(sql!(select, sql!(condition), within("f.repo_id", scope), since), "count").await
    }

    /// For each of the latest events since then that people see, its group with the facts that it has now.
    pub async fn groups_touched_since(
        &mut self,
        scope: &Scope,
        since: Time,
        limit: i64,
    ) -> Result<Vec<(GroupId, Facts)>> {
        let select = "SELECT g.id, g.facts FROM events e CROSS JOIN findings f CROSS JOIN finding_groups g
            WHERE e.audience = 'team' AND e.at >= ? AND f.id = e.finding_id AND g.id = f.group_id AND ? ORDER BY e.at DESC LIMIT ?";
        self.all(sql!(select, since, within("f.repo_id", scope), limit), |row| {
            Ok((row.get("id")?, row.json_or_default("facts")?))
        })
        .await
    }

    /// The campaigns in which no target runs, though some has been due since `before`, each with how many wait.
    pub async fn stalled_campaigns(&mut self, scope: &Scope, before: Time, now: Time) -> Result<Vec<(String, i64)>> {
        let select = "SELECT c.name, COUNT(*) AS waiting FROM jobs j JOIN targets t ON t.id = j.subject JOIN campaigns c ON c.id = t.campaign_id
            WHERE j.kind IN ('agent', 'rerun') AND NOT j.failed AND NOT c.paused AND ? GROUP BY c.name
            HAVING MIN(j.due_at) < ? AND COUNT(CASE WHEN j.due_at > ? THEN j.lease END) = 0 ORDER BY c.name";
        let read = |row: &Row| Ok((row.get("name")?, row.get("waiting")?));
        self.all(sql!(select, within("t.repo_id", scope), before, now), read).await
    }
}
