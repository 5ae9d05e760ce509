//! Groups, and the index that finds the group for a newcomer.

use std::collections::HashMap;

use casebook_model::{
    findings::{
        grouping::{Exemplar, Sighting},
        review::Facts,
    },
    ids::{FindingId, GroupId, RepoId, UserId},
};

use super::{fingerprint, state::FindingState};
use crate::{
    Db, Result, Tx,
    database::{deferred::Order, row::Row, sql::json_or_null},
};

#[derive(Debug, Clone)]
pub struct Group {
    pub id: GroupId,
    pub best: Option<FindingId>,
    pub assignee: Option<UserId>,
    pub facts: Facts,
}

/// The best report is the best-proved one: its rank's digit for evidence counts before its total. See `Score::rank`.
const RECOUNT: &str = "(size, reviewed, valid, top_rank) = (SELECT COUNT(*), COUNT(valid), COUNT(CASE WHEN valid THEN 1 END),
            NULLIF(MAX(rank), MAX(rank / 1000 % 10 * 1000000 + rank) % 1000000)
        FROM findings WHERE group_id = finding_groups.id),
    best_rank = (SELECT COALESCE(MAX(rank / 1000 % 10 * 1000000 + rank) % 1000000, 0) FROM findings WHERE group_id = finding_groups.id),
    best_id = (SELECT id FROM findings WHERE group_id = finding_groups.id ORDER BY rank / 1000 % 10 DESC, rank DESC, id LIMIT 1)";

/// Writes into each member's rank how many other runs found the bug, up to 9. See `Score::rank`.
const RERANK: &str = "UPDATE findings SET rank = rank + (found.others - rank / 100 % 10) * 100 FROM (
        SELECT group_id AS id, CASE WHEN COUNT(DISTINCT COALESCE(run_id, -id)) > 9 THEN 9
            ELSE COUNT(DISTINCT COALESCE(run_id, -id)) - 1 END AS others
        FROM findings WHERE group_id IN (?) GROUP BY group_id
    ) found WHERE findings.group_id = found.id AND rank / 100 % 10 <> found.others";

impl Db {
    pub async fn group_size(&mut self, id: GroupId) -> Result<i64> {
        self.value(sql!("SELECT size FROM finding_groups WHERE id = ?", id), "size").await
    }

    pub async fn group(&mut self, id: GroupId) -> Result<Group> {
        self.groups(&[id]).await?.remove(&id).ok_or(sqlx::Error::RowNotFound.into())
    }

    pub async fn groups(&mut self, ids: &[GroupId]) -> Result<HashMap<GroupId, Group>> {
        let read = |row: &Row| {
            Ok(Group {
                id: row.get("id")?,
                best: row.opt("best_id")?,
                assignee: row.opt("assignee_id")?,
                facts: row.json_or_default("facts")?,
            })
        };
        let groups = self
            .all(sql!("SELECT id, best_id, assignee_id, facts FROM finding_groups WHERE id IN (?)", ids), read)
            .await?;
        Ok(groups.into_iter().map(|group| (group.id, group)).collect())
    }

    /// Those whose bug is known to be fixed.
    pub async fn fixed_groups(&mut self, repo: RepoId) -> Result<Vec<GroupId>> {
        let select = "SELECT id FROM finding_groups WHERE stage <> 'unreviewed' AND stage IN ('merged', 'fixed', 'rejected', 'declined', 'closed', 'sent')
            AND repo_id + 0 = ? AND (stage IN ('merged', 'fixed') OR reason = 'already_fixed')";
        self.all(sql!(select, repo), |row| row.get("id")).await
    }

    /// The revisions on which a group's bug has been seen, but for those of other branches than the default.
    pub async fn sightings(&mut self, group: GroupId, default_branch: &str) -> Result<Vec<Sighting>> {
        let select = "SELECT revision, MAX(seen_at) AS at FROM findings WHERE group_id = ? AND revision IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM runs u WHERE u.id = findings.run_id AND u.branch <> ?) GROUP BY revision";
        self.all(sql!(select, group, default_branch), |row| {
            Ok(Sighting { revision: row.get("revision")?, at: row.opt("at")? })
        })
        .await
    }

    pub async fn postings(&mut self, repo: RepoId, keys: &[i64]) -> Result<Vec<(i64, GroupId)>> {
        let select = "SELECT key, cluster_id FROM cluster_keys WHERE repo_id = ? AND key IN (?)";
        self.all(sql!(select, repo, keys), |row| Ok((row.get("key")?, row.get("cluster_id")?))).await
    }

    pub async fn exemplars(&mut self, repo: RepoId, clusters: &[GroupId]) -> Result<Vec<Exemplar>> {
        let select = "SELECT f.id, f.cluster_id, f.group_id, t.fingerprint,
                CASE WHEN t.fingerprint NOT LIKE '%\"signature\":null%' THEN t.claim END AS claim
            FROM findings f
            JOIN finding_texts t ON t.finding_id = f.id
            WHERE f.cluster_id IN (?) AND f.cluster_id IS NOT NULL AND f.repo_id = ? ORDER BY f.id";
        let read = |row: &Row| {
            Ok(Exemplar {
                finding: row.get("id")?,
                cluster: row.get("cluster_id")?,
                group: row.get("group_id")?,
                fingerprint: fingerprint(row)?,
            })
        };
        self.all(sql!(select, clusters, repo), read).await
    }
}

impl Tx {
    pub async fn add_group(&mut self, repo: RepoId) -> Result<GroupId> {
        self.value(sql!("INSERT INTO finding_groups (repo_id) VALUES (?) RETURNING id", repo), "id").await
    }

    /// Adds a group under a reserved id, with a new finding as its one member.
    pub fn add_reserved_group(&mut self, first: &FindingState) {
        self.untallied.groups.insert(first.group);
        let row = sql!("(?, ?, 1, ?, ?)", first.group, first.repo, first.id, first.rank());
        self.defer(
            Order::Independent,
            "INSERT INTO finding_groups (id, repo_id, size, best_id, best_rank) VALUES ?",
            [row],
        );
    }

    /// Brings size, ranks and best report up to date, after members without facts have joined.
    pub async fn recount_groups(&mut self, groups: &[GroupId]) -> Result<()> {
        self.untally(&[], groups).await?;
        self.run(sql!(RERANK, groups)).await?;
        self.run(sql!("UPDATE finding_groups SET ? WHERE id IN (?)", sql!(RECOUNT), groups)).await
    }

    /// Derives a group's size, best report, facts and stage from its members again.
    pub async fn settle_group(&mut self, group: GroupId) -> Result<()> {
        let mut facts = Facts::default();
        for member in self.states_with_facts(group).await? {
            facts.absorb(&member.facts);
        }
        self.put_group_facts(group, &facts).await?;
        self.recount_groups(&[group]).await
    }

    pub async fn put_group_facts(&mut self, group: GroupId, facts: &Facts) -> Result<()> {
        self.untally(&[], &[group]).await?;
        let update = "UPDATE finding_groups SET facts = ?, stage = ?, reason = ?, accepted = ? WHERE id = ?";
        let reason = facts.reason().map(|reason| reason.word());
        self.run(sql!(update, json_or_null(facts), facts.stage().word(), reason, facts.is_accepted(), group)).await
    }

    pub async fn assign_group(&mut self, group: GroupId, assignee: Option<UserId>) -> Result<()> {
        self.run(sql!("UPDATE finding_groups SET assignee_id = ? WHERE id = ?", assignee, group)).await
    }

    pub fn post_keys(&mut self, repo: RepoId, keys: &[i64], cluster: GroupId) {
        let rows = keys.iter().map(|key| sql!("(?, ?, ?)", repo, *key, cluster));
        self.defer(
            Order::Independent,
            "INSERT INTO cluster_keys (repo_id, key, cluster_id) VALUES ? ON CONFLICT DO NOTHING",
            rows,
        );
    }
}
