//! Deleting runs, findings and repos, so that every sum stays right.

use std::collections::BTreeSet;

use casebook_api::history::Event;
use casebook_model::{
    ids::{AuditId, FindingId, GroupId, RepoId, RunId},
    money::Usd,
    repo::Repo,
};

use crate::{
    Db, Result, Tx,
    database::{row::Cell, sql::Sql},
    reports::rollups::Changed,
};

#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub runs: Vec<RunId>,
    pub findings: Vec<FindingId>,
}

/// What a repo has beside its runs and findings: each noun, with how many there are if any.
pub type Holdings = Vec<(&'static str, i64)>;

const HELD: [(&str, &str); 8] = [
    ("token", "tokens WHERE NOT revoked AND"),
    ("member's role", "grants WHERE"),
    ("invitation", "invites WHERE"),
    ("saved settings page", "repo_settings WHERE"),
    ("webhook", "hooks WHERE"),
    ("maintainer's link", "offers WHERE NOT revoked AND"),
    ("lead", "leads WHERE"),
    ("target", "targets WHERE"),
];

impl Db {
    /// The column `id` of each row.
    pub(crate) async fn column<T: Cell>(&mut self, select: Sql) -> Result<Vec<T>> {
        self.all(select, |row| row.get("id")).await
    }

    pub async fn contents(&mut self, repo: RepoId) -> Result<Contents> {
        Ok(Contents {
            runs: self.column(sql!("SELECT id FROM runs WHERE repo_id = ? ORDER BY id", repo)).await?,
            findings: self.column(sql!("SELECT f.id FROM finding_groups g JOIN findings f ON f.group_id = g.id WHERE g.repo_id = ? ORDER BY f.id", repo)).await?,
        })
    }

    /// Those that have not been deleted.
    pub async fn still_stored(&mut self, Contents { runs, findings }: &Contents) -> Result<Contents> {
        Ok(Contents {
            runs: self.column(sql!("SELECT id FROM runs WHERE id IN (?) ORDER BY id", &runs[..])).await?,
            findings: self.column(sql!("SELECT id FROM findings WHERE id IN (?) ORDER BY id", &findings[..])).await?,
        })
    }

    /// The repos that removing them changes: their own, and those of the findings' runs and of the runs' findings.
    pub async fn repos_touched(&mut self, Contents { runs, findings }: &Contents) -> Result<Vec<RepoId>> {
        let select = "SELECT repo_id AS id FROM runs WHERE id IN (?) UNION SELECT repo_id FROM findings WHERE run_id IN (?)
            UNION SELECT repo_id FROM findings WHERE id IN (?) UNION SELECT origin_repo_id FROM findings WHERE id IN (?)";
        self.column(sql!(select, &runs[..], &runs[..], &findings[..], &findings[..])).await
    }

    pub async fn cost_of(&mut self, runs: &[RunId]) -> Result<Option<Usd>> {
        let select = sql!("SELECT CAST(SUM(cost) AS BIGINT) AS cost FROM runs WHERE id IN (?)", runs);
        Ok(self.first(select, |row| row.opt("cost")).await?.flatten())
    }

    /// How many findings of these runs are not among these findings.
    pub async fn findings_spared(&mut self, Contents { runs, findings }: &Contents) -> Result<i64> {
        let of_runs: Vec<FindingId> =
            self.column(sql!("SELECT id FROM findings WHERE run_id IN (?)", &runs[..])).await?;
        let going = BTreeSet::from_iter(findings);
        Ok(of_runs.iter().filter(|it| !going.contains(it)).count() as i64)
    }

    pub async fn holdings(&mut self, repo: RepoId) -> Result<Holdings> {
        let mut all = Vec::new();
        for (noun, rows) in HELD {
            all.push((
                noun,
                self.value(sql!("SELECT COUNT(*) AS count FROM ? repo_id = ?", sql!(rows), repo), "count").await?,
            ));
        }
        all.retain(|it| it.1 > 0);
        Ok(all)
    }

    /// What the whole team sees of these findings' history, the latest first.
    pub async fn team_events(&mut self, findings: &[FindingId]) -> Result<Vec<Event>> {
        self.events_where(
            sql!("e.finding_id IN (?) AND e.finding_id IS NOT NULL AND e.audience || '' = 'team'", findings),
            usize::MAX,
        )
        .await
    }

    /// The audits that have drawn any of these findings, each with whether it drew no others.
    pub async fn audits_of(&mut self, findings: &[FindingId]) -> Result<Vec<(AuditId, bool)>> {
        let select = "SELECT audit_id, COUNT(*) = (SELECT COUNT(*) FROM audit_findings o WHERE o.audit_id = s.audit_id) AS is_whole
            FROM audit_findings s WHERE finding_id IN (?) GROUP BY audit_id ORDER BY audit_id";
        self.all(sql!(select, findings), |row| Ok((row.get("audit_id")?, row.get("is_whole")?))).await
    }

    /// How many of these findings' pull requests and issues are open, or on their way.
    pub async fn live_submissions_of(&mut self, findings: &[FindingId]) -> Result<i64> {
        self.value(
            sql!("SELECT COUNT(*) AS count FROM submissions WHERE live AND finding_id IN (?)", findings),
            "count",
        )
        .await
    }
}

impl Tx {
    /// A run's other findings stay, with no run. Gives one finding of each group that has lost all of its exemplars.
    pub async fn remove(&mut self, contents: &Contents) -> Result<Vec<FindingId>> {
        let runs = &contents.runs[..];
        let findings = &contents.findings[..];
        let repos = self.repos_touched(contents).await?;
        let of_findings = |column: &'static str| {
            sql!(
                "SELECT DISTINCT ? AS id FROM findings WHERE id IN (?) AND ? IS NOT NULL",
                sql!(column),
                findings,
                sql!(column)
            )
        };
        let groups: Vec<GroupId> = self.column(of_findings("group_id")).await?;
        let clusters: Vec<GroupId> = self.column(of_findings("cluster_id")).await?;
        let finders: Vec<RunId> = self.column(of_findings("run_id")).await?;
        let files =
            sql!("? UNION SELECT sha256 FROM run_sources WHERE run_id IN (?)", of_findings("source_sha256"), runs);
        let files: Vec<String> = self.column(files).await?;
        self.untally(&[runs, &finders].concat(), &groups).await?;
        self.empty_report_blocks(Changed { runs: runs.iter().copied().collect(), ..Changed::default() }).await?;
        self.remove_results(runs).await?;
        self.leave_audits(findings).await?;
        for statement in [
            sql!("DELETE FROM events WHERE finding_id IN (?) AND finding_id IS NOT NULL", findings),
            sql!("DELETE FROM findings WHERE id IN (?)", findings),
            sql!("UPDATE findings SET run_id = NULL WHERE run_id IN (?)", runs),
            sql!("DELETE FROM events WHERE audience = 'runs' AND run_id IN (?)", runs),
            sql!("DELETE FROM earlier_files WHERE run_id IN (?)", runs),
            sql!("DELETE FROM runs WHERE id IN (?)", runs),
            sql!(
                "DELETE FROM cluster_keys WHERE repo_id IN (?) AND cluster_id + 0 IN (?)
                AND NOT EXISTS (SELECT 1 FROM findings WHERE cluster_id = cluster_keys.cluster_id)",
                &repos[..],
                &clusters[..]
            ),
        ] {
            self.run(statement).await?;
        }
        self.remove_bare_properties(&repos).await?;
        self.remove_unused_blobs(&files).await?;
        self.drop_jobs_of_lost_targets().await?;
        self.recount_runs(&finders).await?;
        for group in self
            .column(sql!("SELECT id FROM finding_groups WHERE id IN (?) AND facts IS NOT NULL", &groups[..]))
            .await?
        {
            self.settle_group(group).await?;
        }
        self.recount_groups(&groups).await?;
        self.column(sql!(
            "SELECT MIN(id) AS id FROM findings WHERE group_id IN (?) GROUP BY group_id HAVING COUNT(cluster_id) = 0",
            &groups[..]
        ))
        .await
    }

    pub(crate) async fn recount_runs(&mut self, runs: &[RunId]) -> Result<()> {
        self.untally(runs, &[]).await?;
        self.run(sql!(
            "UPDATE runs SET finding_count = (SELECT COUNT(*) FROM findings WHERE run_id = runs.id) WHERE id IN (?)",
            runs
        ))
        .await
    }

    pub(crate) async fn drop_jobs_of_lost_targets(&mut self) -> Result<()> {
        self.run(sql!("DELETE FROM jobs WHERE kind IN ('agent', 'rerun') AND NOT EXISTS (SELECT 1 FROM targets WHERE id = jobs.subject)")).await
    }

    /// A finished audit keeps the verdicts of findings that go. Any other loses them, so that its rest is still a fair draw.
    async fn leave_audits(&mut self, findings: &[FindingId]) -> Result<()> {
        for (audit, is_whole) in self.audits_of(findings).await? {
            let count = |what: &'static str| {
                let select = "(SELECT COUNT(?) FROM audit_findings WHERE audit_id = audits.id AND finding_id IN (?))";
                sql!(select, sql!(what), findings)
            };
            let reviewed = count("valid");
            let valid = count("NULLIF(valid, FALSE)");
            let update = "UPDATE audits SET removed = removed + ?, removed_valid = removed_valid + ? WHERE id = ?";
            if is_whole {
                self.remove_audit(audit).await?
            } else {
                self.run(sql!(update, reviewed, valid, audit)).await?
            }
            self.has_verdicts = true;
        }
        Ok(())
    }

    /// Its contents must have been removed. Findings that were moved out of it take their history along.
    pub async fn remove_repo(&mut self, repo: &Repo) -> Result<()> {
        for table in ["events", "submissions", "jobs"] {
            let update = "UPDATE ? SET repo_id = (SELECT repo_id FROM findings WHERE id = finding_id)
                WHERE repo_id = ? AND finding_id IN (SELECT id FROM findings WHERE id = finding_id)";
            self.run(sql!(update, sql!(table), repo.id)).await?;
        }
        self.run(sql!("UPDATE findings SET origin_repo_id = repo_id WHERE origin_repo_id = ?", repo.id)).await?;
        self.redirect_audits(repo, None).await?;
        self.drop_repo(repo.id).await
    }

    pub(crate) async fn drop_repo(&mut self, repo: RepoId) -> Result<()> {
        self.run(sql!("DELETE FROM cluster_keys WHERE repo_id = ?", repo)).await?;
        self.run(sql!("DELETE FROM repos WHERE id = ?", repo)).await?;
        self.drop_jobs_of_lost_targets().await
    }
}
