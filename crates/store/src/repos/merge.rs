//! Making two repos one.

use casebook_api::repos::settings::Section;
use casebook_model::{
    access::Role,
    ids::{FindingId, RepoId, RunId, UserId},
    repo::Repo,
};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::Sql},
};

/// One of two findings that the same file gave in two repos.
#[derive(Debug, Clone, Copy)]
pub struct StoredCopy {
    pub id: FindingId,
    pub run: Option<RunId>,
}

/// The tables whose rows go along, each with the condition under which the other repo's row `o` wins.
const CARRIED: [(&str, &str); 21] = [
    ("runs", "FALSE"),
    ("run_marks", "FALSE"),
    ("earlier_files", "FALSE"),
    ("import_parts", "FALSE"),
    ("former_names", "FALSE"),
    ("events", "FALSE"),
    ("offers", "FALSE"),
    ("leads", "FALSE"),
    ("submissions", "FALSE"),
    ("hooks", "FALSE"),
    ("tokens", "FALSE"),
    ("invites", "FALSE"),
    ("projects", "TRUE"),
    ("stops", "TRUE"),
    ("grants", "o.user_id = grants.user_id"),
    ("repo_packages", "o.package = repo_packages.package"),
    ("repo_settings", "o.section = repo_settings.section"),
    ("properties", "o.name = properties.name"),
    ("calibrations", "o.subject = calibrations.subject"),
    ("taken", "o.key = taken.key"),
    ("campaign_repos", "o.campaign_id = campaign_repos.campaign_id"),
];

impl Db {
    /// Each run of `from` with each of `into` that has its key, or that may account for a session or an execution of it.
    pub async fn related_runs(&mut self, from: RepoId, into: RepoId) -> Result<Vec<(RunId, RunId)>> {
        let select =
            "SELECT a.id, b.id AS other FROM runs a JOIN runs b ON b.repo_id = ? AND b.key = a.key WHERE a.repo_id = ?
            UNION SELECT a.id, b.id FROM run_marks m JOIN run_marks n ON n.repo_id = ? AND n.mark = m.mark
                JOIN runs a ON a.id = m.run_id JOIN runs b ON b.id = n.run_id
            WHERE m.repo_id = ? AND m.mark NOT LIKE 'kin:%' AND m.mark NOT LIKE 'request:%'
                AND (m.mark LIKE 'session:%' OR COALESCE(a.revision = b.revision, TRUE))
            ORDER BY 1, 2";
        self.all(sql!(select, into, from, into, from), |row| Ok((row.get("id")?, row.get("other")?))).await
    }

    /// The links by which transcripts of both repos may repeat each other.
    pub async fn shared_links(&mut self, from: RepoId, into: RepoId) -> Result<Vec<String>> {
        let select =
            "SELECT DISTINCT m.mark AS id FROM run_marks m JOIN run_marks n ON n.repo_id = ? AND n.mark = m.mark
            WHERE m.repo_id = ? AND (m.mark LIKE 'kin:%' OR m.mark LIKE 'request:%')";
        self.column(sql!(select, into, from)).await
    }

    /// The findings that both runs have, that of `ours` first.
    pub async fn findings_of_both(&mut self, ours: RunId, theirs: RunId) -> Result<Vec<[StoredCopy; 2]>> {
        self.copies(sql!("a.run_id = ? AND b.run_id = ?", ours, theirs)).await
    }

    /// The findings that were imported into both repos, and that have no run in at least one. That of `from` is first.
    pub async fn shared_loose_findings(&mut self, from: RepoId, into: RepoId) -> Result<Vec<[StoredCopy; 2]>> {
        let condition = "a.origin_repo_id = ? AND b.origin_repo_id = ? AND (a.run_id IS NULL OR b.run_id IS NULL)
            AND COALESCE(a.revision = b.revision, TRUE)";
        self.copies(sql!(condition, from, into)).await
    }

    async fn copies(&mut self, condition: Sql) -> Result<Vec<[StoredCopy; 2]>> {
        let select = "SELECT a.id, a.run_id, b.id AS other, b.run_id AS other_run FROM findings a
            JOIN findings b ON b.key = a.key AND b.title = a.title WHERE ? ORDER BY a.id, b.id";
        let copy =
            |row: &Row, id: &str, run: &str| Ok::<_, crate::Error>(StoredCopy { id: row.get(id)?, run: row.opt(run)? });
        self.all(sql!(select, condition), |row| Ok([copy(row, "id", "run_id")?, copy(row, "other", "other_run")?]))
            .await
    }

    pub async fn shared_settings(&mut self, from: RepoId, into: RepoId) -> Result<Vec<Section>> {
        let select =
            "SELECT a.section FROM repo_settings a JOIN repo_settings b ON b.repo_id = ? AND b.section = a.section
            WHERE a.repo_id = ? AND a.value <> b.value ORDER BY a.section";
        self.all(sql!(select, into, from), |row| row.word("section")).await
    }

    /// The best report of each group, the oldest group first.
    pub async fn best_reports(&mut self, repo: RepoId) -> Result<Vec<FindingId>> {
        self.column(sql!(
            "SELECT best_id AS id FROM finding_groups g WHERE repo_id = ? AND best_id IS NOT NULL ORDER BY g.id",
            repo
        ))
        .await
    }
}

impl Tx {
    /// Gives a finding what only its copy has: a run, a campaign, and places in audits. The copy is about to be removed.
    pub async fn hand_over_finding(&mut self, from: StoredCopy, into: StoredCopy) -> Result<()> {
        let update = "UPDATE findings SET run_id = COALESCE(run_id, ?), campaign_id = COALESCE(campaign_id, (SELECT campaign_id FROM findings WHERE id = ?))
            WHERE id = ?";
        self.run(sql!(update, from.run, from.id, into.id)).await?;
        self.hand_over("audit_findings", "finding_id", "o.audit_id = audit_findings.audit_id", [from.id.0, into.id.0])
            .await
    }

    /// The same for a run: its findings, its files, and what it is known by.
    pub async fn hand_over_run(&mut self, from: RunId, into: RunId) -> Result<()> {
        for (table, is_outranked) in [
            ("findings", "FALSE"),
            ("assignments", "FALSE"),
            ("earlier_files", "FALSE"),
            ("run_sources", "o.sha256 = run_sources.sha256"),
            ("run_marks", "o.mark = run_marks.mark"),
            ("transcripts", "o.session = transcripts.session"),
        ] {
            self.hand_over(table, "run_id", is_outranked, [from.0, into.0]).await?;
        }
        self.recount_runs(&[into]).await
    }

    /// Points the rows of one owner to another, but for those that a row `o` of the other outranks.
    async fn hand_over(
        &mut self,
        table: &'static str,
        owner: &'static str,
        is_outranked: &'static str,
        [from, into]: [i64; 2],
    ) -> Result<()> {
        let update = "UPDATE ? SET ? = ? WHERE ? = ? AND NOT EXISTS (SELECT 1 FROM ? o WHERE ? AND o.? = ?)";
        self.run(sql!(
            update,
            sql!(table),
            sql!(owner),
            into,
            sql!(owner),
            from,
            sql!(table),
            sql!(is_outranked),
            sql!(owner),
            into
        ))
        .await
    }

    /// A member of both repos gets in `into` the role that they have in `from`, if that is the higher.
    async fn keep_higher_roles(&mut self, from: RepoId, into: RepoId) -> Result<()> {
        let select = "SELECT a.user_id, a.role, b.role AS other FROM grants a
            JOIN grants b ON b.user_id = a.user_id AND b.repo_id = ? WHERE a.repo_id = ?";
        let read = |row: &Row| Ok((row.get("user_id")?, row.word("role")?, row.word("other")?));
        let roles: Vec<(UserId, Role, Role)> = self.all(sql!(select, into, from), read).await?;
        for (user, ours, theirs) in roles {
            let update = "UPDATE grants SET role = ? WHERE user_id = ? AND repo_id = ?";
            self.run(sql!(update, ours.max(theirs).word(), user, into)).await?;
        }
        Ok(())
    }

    /// For a run whose id another run has in the repo that it goes to.
    pub async fn qualify_run_key(&mut self, run: RunId, repo: &str) -> Result<()> {
        self.run(sql!("UPDATE runs SET key = key || ? WHERE id = ?", format!(" ({repo}, {run})"), run)).await
    }

    /// Carries over all but the findings, which must have been moved, and deletes `from`. No run may be in both.
    pub async fn merge_repo(&mut self, from: &Repo, into: &Repo) -> Result<()> {
        let runs = self.contents(from.id).await?.runs;
        self.untally(&runs, &[]).await?;
        let a = from.id;
        let b = into.id;
        let namesakes = || {
            sql!(
                "properties mine JOIN properties theirs ON theirs.name = mine.name AND theirs.repo_id = ? WHERE mine.repo_id = ?",
                b,
                a
            )
        };
        let same_target = || {
            sql!("targets mine JOIN targets theirs ON (theirs.campaign_id, theirs.role, theirs.name) = (mine.campaign_id, mine.role, mine.name)
            AND theirs.repo_id = ? WHERE mine.repo_id = ?", b, a)
        };
        for statement in [
            sql!("UPDATE property_results SET property_id = (SELECT theirs.id FROM ? AND mine.id = property_id) WHERE property_id IN (SELECT mine.id FROM ?)", namesakes(), namesakes()),
            sql!("UPDATE properties SET (profile, is_plain) = (SELECT COALESCE(theirs.profile, mine.profile), theirs.is_plain AND mine.is_plain FROM ? AND theirs.id = properties.id)
                WHERE id IN (SELECT theirs.id FROM ?)", namesakes(), namesakes()),
            sql!("UPDATE assignments SET target_id = (SELECT theirs.id FROM ? AND mine.id = target_id) WHERE target_id IN (SELECT mine.id FROM ?)", same_target(), same_target()),
            sql!("UPDATE targets SET repo_id = ? WHERE repo_id = ? AND id NOT IN (SELECT mine.id FROM ?)", b, a, same_target()),
            sql!("UPDATE findings SET origin_repo_id = ? WHERE origin_repo_id = ?", b, a),
            // The others have the repo itself for their subject.
            sql!("UPDATE jobs SET repo_id = ? WHERE repo_id = ? AND kind NOT IN ('sources', 'setup', 'survey')", b, a),
        ] {
            self.run(statement).await?;
        }
        self.keep_higher_roles(a, b).await?;
        for (table, is_outranked) in CARRIED {
            self.hand_over(table, "repo_id", is_outranked, [a.0, b.0]).await?;
        }
        self.add_former_name(&from.name, b).await?;
        self.redirect_audits(from, Some(into)).await?;
        self.drop_repo(a).await
    }
}
