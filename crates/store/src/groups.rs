//! Groups, and the index that finds the group for a newcomer.

use casebook_model::{
    grouping::{Exemplar, Sighting},
    ids::{FindingId, GroupId, RepoId, UserId},
    review::Facts,
};

use crate::{Db, Result, deferred::Order, row::Row, sql::json_or_null};

#[derive(Debug, Clone)]
pub struct Group {
    pub id: GroupId,
    pub best: Option<FindingId>,
    pub assignee: Option<UserId>,
    pub facts: Facts,
}

const RECOUNT: &str = "size = (SELECT COUNT(*) FROM findings WHERE group_id = finding_groups.id),
    best_id = (SELECT id FROM findings WHERE group_id = finding_groups.id ORDER BY rank DESC, id LIMIT 1),
    best_rank = (SELECT COALESCE(MAX(rank), 0) FROM findings WHERE group_id = finding_groups.id)";

impl Db {
    pub async fn add_group(&mut self, repo: RepoId) -> Result<GroupId> {
        self.value(sql!("INSERT INTO finding_groups (repo_id) VALUES (?) RETURNING id", repo), "id").await
    }

    pub async fn group(&mut self, id: GroupId) -> Result<Group> {
        let read = |row: &Row| {
            Ok(Group {
                id,
                best: row.opt("best_id")?,
                assignee: row.opt("assignee_id")?,
                facts: row.json_or_default("facts")?,
            })
        };
        self.first(sql!("SELECT * FROM finding_groups WHERE id = ?", id), read)
            .await?
            .ok_or(sqlx::Error::RowNotFound.into())
    }

    /// Adds a group under a reserved id.
    pub fn add_reserved_group(&mut self, id: GroupId, repo: RepoId) {
        self.defer(Order::Independent, "INSERT INTO finding_groups (id, repo_id) VALUES ?", [sql!("(?, ?)", id, repo)]);
    }

    /// Brings size and best report up to date, after members without facts have joined.
    pub async fn recount_groups(&mut self, groups: &[GroupId]) -> Result<()> {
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
        let update = "UPDATE finding_groups SET facts = ?, stage = ?, reason = ?, accepted = ? WHERE id = ?";
        let reason = facts.reason().map(|reason| reason.word());
        self.run(sql!(update, json_or_null(facts), facts.stage().word(), reason, facts.is_accepted(), group)).await
    }

    pub async fn assign_group(&mut self, group: GroupId, assignee: Option<UserId>) -> Result<()> {
        self.run(sql!("UPDATE finding_groups SET assignee_id = ? WHERE id = ?", assignee, group)).await
    }

    /// The revisions on which a group's bug has been seen.
    pub async fn sightings(&mut self, group: GroupId) -> Result<Vec<Sighting>> {
        let select = "SELECT revision, MAX(seen_at) AS at FROM findings WHERE group_id = ? AND revision IS NOT NULL GROUP BY revision";
        self.all(sql!(select, group), |row| Ok(Sighting { revision: row.get("revision")?, at: row.opt("at")? })).await
    }

    pub async fn postings(&mut self, repo: RepoId, keys: &[i64]) -> Result<Vec<(i64, GroupId)>> {
        let select = "SELECT key, cluster_id FROM cluster_keys WHERE repo_id = ? AND key IN (?)";
        self.all(sql!(select, repo, keys), |row| Ok((row.get("key")?, row.get("cluster_id")?))).await
    }

    pub fn post_keys(&mut self, repo: RepoId, keys: &[i64], cluster: GroupId) {
        let rows = keys.iter().map(|key| sql!("(?, ?, ?)", repo, *key, cluster));
        self.defer(
            Order::Independent,
            "INSERT INTO cluster_keys (repo_id, key, cluster_id) VALUES ? ON CONFLICT DO NOTHING",
            rows,
        );
    }

    pub async fn exemplars(&mut self, repo: RepoId, clusters: &[GroupId]) -> Result<Vec<Exemplar>> {
        let select = "SELECT f.id, f.cluster_id, f.group_id, t.fingerprint FROM findings f
            JOIN finding_texts t ON t.finding_id = f.id
            WHERE f.cluster_id IN (?) AND f.cluster_id IS NOT NULL AND f.repo_id = ? ORDER BY f.id";
        let read = |row: &Row| {
            Ok(Exemplar {
                finding: row.get("id")?,
                cluster: row.get("cluster_id")?,
                group: row.get("group_id")?,
                fingerprint: row.json("fingerprint")?,
            })
        };
        self.all(sql!(select, clusters, repo), read).await
    }
}
