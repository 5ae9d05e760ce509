//! Checks of findings, and the requests for them.

use casebook_model::{
    campaigns::{AgentRole, TargetState},
    findings::check_summary::CheckSummary,
    ids::{CampaignId, FindingId, GroupId, RepoId, TargetId},
    proof::{
        checker::{CheckerTask, SecondOpinion},
        code_source::CodeSource,
    },
};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Sql, json},
    },
};

/// One column of the latest check of the finding `f`, ours before an imported one.
pub(crate) fn latest_check(column: &'static str) -> Sql {
    sql!("(SELECT ? FROM checks WHERE finding_id = f.id ORDER BY is_imported, id DESC LIMIT 1)", sql!(column))
}

/// From the columns `conclusion` and `is_imported`.
pub(crate) fn summary(row: &Row) -> Result<Option<CheckSummary>> {
    let parts = row.opt_word("conclusion")?.zip(row.opt("is_imported")?);
    Ok(parts.map(|(conclusion, is_imported)| CheckSummary { conclusion, is_imported }))
}

impl Db {
    /// Ours before imported ones, then those of `first`, then the latest.
    pub async fn checks_of_group(
        &mut self,
        group: GroupId,
        first: FindingId,
        limit: usize,
    ) -> Result<Vec<SecondOpinion>> {
        let select = "SELECT c.opinion FROM findings f JOIN checks c ON c.finding_id = f.id WHERE f.group_id = ?
            ORDER BY c.is_imported, f.id <> ?, c.id DESC LIMIT ?";
        self.all(sql!(select, group, first, limit), |row| row.json("opinion")).await
    }

    /// Whether a checker has looked at the group, or is about to.
    pub async fn is_checked(&mut self, group: GroupId) -> Result<bool> {
        let select = "SELECT 1 FROM findings f WHERE f.group_id = ? AND (
            EXISTS (SELECT 1 FROM checks WHERE finding_id = f.id AND NOT is_imported)
            OR EXISTS (SELECT 1 FROM targets t JOIN jobs j ON j.kind = 'agent' AND j.subject = t.id
                WHERE t.finding_id = f.id AND t.repo_id = f.repo_id AND NOT j.failed)
        ) LIMIT 1";
        self.any(sql!(select, group)).await
    }
}

impl Tx {
    pub fn add_check(&mut self, it: &SecondOpinion) {
        self.changed.findings.insert(it.finding);
        let row = sql!("(?, ?, ?, ?)", it.finding, it.is_imported, it.report.conclusion.word(), json(it));
        self.defer(Order::Details, "INSERT INTO checks (finding_id, is_imported, conclusion, opinion) VALUES ?", [row]);
    }

    pub async fn remove_check(&mut self, it: &SecondOpinion) -> Result<()> {
        self.changed.findings.insert(it.finding);
        self.run(sql!("DELETE FROM checks WHERE finding_id = ? AND opinion = ?", it.finding, json(it))).await
    }

    /// Sends a finished repair back to its agent. False if that has been done `most` times already.
    pub async fn redo_repair(&mut self, target: TargetId, most: u32) -> Result<bool> {
        let update = "UPDATE targets SET state = ?, note = NULL, repairs_redone = repairs_redone + 1
            WHERE id = ? AND state = ? AND repairs_redone < ? RETURNING id";
        self.any(sql!(update, TargetState::Queued.word(), target, TargetState::Done.word(), most)).await
    }

    /// Adds a checker's target, or gives the one that the campaign has.
    pub async fn add_checker_request(
        &mut self,
        (campaign, repo): (CampaignId, RepoId),
        source: &CodeSource,
        finding: FindingId,
        errand: CheckerTask,
    ) -> Result<TargetId> {
        let join = "INSERT INTO campaign_repos (campaign_id, repo_id, source, is_for_checks) VALUES (?, ?, ?, TRUE) ON CONFLICT DO NOTHING";
        self.run(sql!(join, campaign, repo, json(source))).await?;
        let insert = "INSERT INTO targets (campaign_id, repo_id, name, role, state, finding_id, errand) VALUES (?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (campaign_id, repo_id, role, name) DO UPDATE SET state = excluded.state, note = NULL, repairs_redone = 0
            RETURNING id";
        let name = format!("{} #{finding}", errand.label());
        let role = AgentRole::Checker;
        let state = TargetState::Queued;
        self.value(sql!(insert, campaign, repo, name, role.word(), state.word(), finding, errand.word()), "id").await
    }
}
