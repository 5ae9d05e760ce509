//! Pull requests and issues, and what waits to become one.

use std::collections::HashMap;

use casebook_model::{
    Time,
    access::Scope,
    findings::review::Facts,
    ids::{FindingId, GroupId, RepoId, SubmissionId},
    upstream::{Progress, StoredSubmission},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, json, maybe, within},
    },
};

fn submission(row: &Row) -> Result<StoredSubmission> {
    Ok(StoredSubmission {
        id: row.get("id")?,
        finding: row.get("finding_id")?,
        repo: row.get("repo_id")?,
        progress: row.json("progress")?,
    })
}

fn values(it: &Progress) -> Sql {
    sql!("?, ?, ?, ?", json(it), it.is_live(), it.sent_at(), it.place.as_ref().map(|it| it.1))
}

impl Db {
    async fn submissions_where(&mut self, condition: Sql) -> Result<Vec<StoredSubmission>> {
        self.all(sql!("SELECT * FROM submissions WHERE ? ORDER BY id", condition), submission).await
    }

    pub async fn submission(&mut self, id: SubmissionId) -> Result<Option<StoredSubmission>> {
        Ok(self.submissions_where(sql!("id = ?", id)).await?.pop())
    }

    pub async fn submissions_of_group(&mut self, group: GroupId) -> Result<Vec<StoredSubmission>> {
        self.submissions_where(sql!("finding_id IN (SELECT id FROM findings WHERE group_id = ?)", group)).await
    }

    pub async fn submissions_by_group(
        &mut self,
        groups: &[GroupId],
    ) -> Result<HashMap<GroupId, Vec<StoredSubmission>>> {
        let select = "SELECT s.*, f.group_id FROM findings f JOIN submissions s ON s.finding_id = f.id
            WHERE f.group_id IN (?) ORDER BY s.id";
        let mut found = HashMap::<_, Vec<_>>::new();
        for (group, it) in self.all(sql!(select, groups), |row| Ok((row.get("group_id")?, submission(row)?))).await? {
            found.entry(group).or_default().push(it);
        }
        Ok(found)
    }

    /// The latest first, of those whose finding is still within the scope.
    pub async fn submissions(
        &mut self,
        scope: &Scope,
        is_live: bool,
        before: Option<SubmissionId>,
        limit: usize,
    ) -> Result<Vec<StoredSubmission>> {
        let select = "SELECT * FROM submissions s WHERE ? AND live = ? AND ?
            AND (SELECT ? FROM findings f WHERE f.id = s.finding_id) ORDER BY id DESC LIMIT ?";
        let earlier = maybe(before.map(|id| sql!("id < ?", id)));
        let is_in_reach = within("f.repo_id", scope);
        self.all(sql!(select, within("s.repo_id", scope), is_live, earlier, is_in_reach, limit), submission).await
    }

    pub async fn submissions_numbered(&mut self, repo: RepoId, number: i64) -> Result<Vec<StoredSubmission>> {
        self.submissions_where(sql!("repo_id = ? AND number = ?", repo, number)).await
    }

    /// Those that are open or on their way, and those that we sent after `since`.
    pub async fn recent_submissions(&mut self, repo: RepoId, since: Time) -> Result<Vec<StoredSubmission>> {
        self.submissions_where(sql!("repo_id = ? AND (live OR sent_at > ?)", repo, since)).await
    }

    /// In the order of their ids.
    pub async fn repos_with_accepted(&mut self, scope: &Scope) -> Result<Vec<RepoId>> {
        let select = "SELECT id FROM repos r WHERE ? AND EXISTS (SELECT 1 FROM finding_groups WHERE accepted AND repo_id = r.id) ORDER BY id";
        self.all(sql!(select, within("r.id", scope)), |row| row.get("id")).await
    }

    /// The facts of the groups that a maintainer has accepted, but for those that are merged.
    pub async fn accepted_groups(&mut self, repo: RepoId) -> Result<Vec<Facts>> {
        let select = "SELECT facts FROM finding_groups WHERE accepted AND stage <> 'merged' AND repo_id = ?";
        self.all(sql!(select, repo), |row| row.json("facts")).await
    }

    /// The findings in the repo that speak for a declined or closed group, among `groups` or with the finding's target.
    pub async fn refused_like(
        &mut self,
        finding: FindingId,
        groups: &[GroupId],
        limit: usize,
    ) -> Result<Vec<FindingId>> {
        let select =
            "SELECT g.best_id FROM findings f JOIN finding_groups g ON g.repo_id = f.repo_id AND g.id <> f.group_id
            WHERE f.id = ? AND g.stage IN ('declined', 'closed') AND (g.id IN (?)
                OR EXISTS (SELECT 1 FROM findings WHERE group_id = g.id AND target_folded = f.target_folded))
            ORDER BY g.id DESC LIMIT ?";
        self.all(sql!(select, finding, groups, limit), |row| row.get("best_id")).await
    }

    pub async fn forge_paused_until(&mut self, home: &str) -> Result<Option<Time>> {
        self.first(sql!("SELECT ends_at FROM forge_pauses WHERE home = ?", home), |row| row.get("ends_at")).await
    }
}

impl Tx {
    pub async fn add_submission(
        &mut self,
        finding: FindingId,
        repo: RepoId,
        progress: Progress,
    ) -> Result<StoredSubmission> {
        let insert = "INSERT INTO submissions (finding_id, repo_id, progress, live, sent_at, number) VALUES (?, ?, ?) RETURNING id";
        Ok(StoredSubmission {
            id: self.value(sql!(insert, finding, repo, values(&progress)), "id").await?,
            finding,
            repo,
            progress,
        })
    }

    pub async fn put_submission(&mut self, it: &StoredSubmission) -> Result<()> {
        let update = "UPDATE submissions SET (progress, live, sent_at, number) = (?) WHERE id = ?";
        self.run(sql!(update, values(&it.progress), it.id)).await
    }

    pub async fn remove_submission(&mut self, id: SubmissionId) -> Result<()> {
        self.run(sql!("DELETE FROM submissions WHERE id = ?", id)).await
    }

    pub async fn pause_forge(&mut self, home: &str, until: Time) -> Result<()> {
        let insert = "INSERT INTO forge_pauses (home, ends_at) VALUES (?, ?)
            ON CONFLICT (home) DO UPDATE SET ends_at = excluded.ends_at WHERE forge_pauses.ends_at < excluded.ends_at";
        self.run(sql!(insert, home, until)).await
    }
}
