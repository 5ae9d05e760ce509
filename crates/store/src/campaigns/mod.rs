//! The campaigns that Casebook runs: their repos and targets.

pub(crate) mod assignments;
pub(crate) mod budgets;
pub(crate) mod checks;

use casebook_api::campaigns::{ImportedCampaign, Schedule};
use casebook_model::{
    Time,
    access::Scope,
    campaigns::{AgentRole, CampaignRepo, NewTarget, TargetRow, TargetState, effort::Effort},
    findings::claim::Claim,
    ids::{CampaignId, FindingId, GroupId, RepoId, TargetId},
    jobs::JobKind,
    money::Usd,
    proof::{code_source::CodeSource, suite::Suite},
};
use serde::{Deserialize, Serialize};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, json, json_or_null, maybe, within},
    },
};

#[derive(Debug, Clone)]
pub struct StoredCampaign {
    pub id: CampaignId,
    pub name: String,
    pub paused: bool,
    pub schedule: Option<Schedule>,
    pub next_tick: Option<Time>,
    /// In the repos that were asked for.
    pub spent: Option<Usd>,
}

#[derive(Debug, Clone)]
pub struct StoredTarget {
    pub row: TargetRow,
    pub campaign: CampaignId,
    pub repo: RepoId,
}

/// A target's suite, and how its re-runs stand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StoredSuite {
    pub suite: Suite,
    /// Where it last ran.
    pub ran_at: Option<String>,
    /// Where it is to run next. `None` for the latest.
    pub next: Option<String>,
    pub only_if_changed: bool,
    #[serde(default)]
    pub effort: Effort,
}

fn target(row: &Row, now: Time) -> Result<StoredTarget> {
    let job: Option<JobKind> = row.opt_word("job")?;
    let state = match job {
        None => row.word("state")?,
        Some(_) if row.get("failed")? => TargetState::Failed,
        Some(_) if row.opt::<String>("lease")?.is_some() && row.get::<Time>("due_at")? > now => TargetState::Running,
        Some(_) => TargetState::Queued,
    };
    let it = TargetRow {
        id: row.get("id")?,
        campaign: row.get("campaign")?,
        repo: row.get("repo")?,
        name: row.get("name")?,
        role: row.word("role")?,
        check: row.opt("method")?,
        finding: row.opt("finding_id")?,
        errand: row.opt_word("errand")?,
        state,
        is_rerun: job == Some(JobKind::Rerun),
        has_suite: row.get("has_suite")?,
        is_broken: row.get("is_broken")?,
        runs: row.get("runs")?,
        findings: row.opt("findings")?.unwrap_or(0),
        cost_usd: row.opt("cost")?,
        note: row.opt("error")?.or(row.opt("note")?),
        budget_wait: None,
    };
    Ok(StoredTarget { row: it, campaign: row.get("campaign_id")?, repo: row.get("repo_id")? })
}

impl Db {
    /// Those with a repo in the scope, the latest first.
    pub async fn campaigns(&mut self, scope: &Scope, only: Option<&str>) -> Result<Vec<StoredCampaign>> {
        let select = "SELECT c.*, (SELECT CAST(SUM(cost) AS BIGINT) FROM run_tallies WHERE campaign_id = c.id AND cost_known > 0 AND ?) AS spent,
                ? AS judging FROM campaigns c
            WHERE ? AND EXISTS (SELECT 1 FROM campaign_repos WHERE campaign_id = c.id AND ?) ORDER BY c.id DESC";
        let read = |row: &Row| {
            Ok(StoredCampaign {
                id: row.get("id")?,
                name: row.get("name")?,
                paused: row.get("paused")?,
                schedule: row.opt_json("schedule")?,
                next_tick: row.opt("next_tick")?,
                spent: casebook_model::sums::sum_usd([row.opt("spent")?, row.opt("judging")?]),
            })
        };
        let named = maybe(only.map(|name| sql!("c.name = ?", name)));
        let judging = crate::findings::judgements::judging_cost(within("f.repo_id", scope));
        self.all(sql!(select, within("repo_id", scope), judging, named, within("repo_id", scope)), read).await
    }

    /// The runs, and the loose findings, that no target accounts for, by campaign. Budgets are left for the caller to add.
    pub async fn imported_campaigns(&mut self, scope: &Scope) -> Result<Vec<ImportedCampaign>> {
        let select = "SELECT * FROM (
                SELECT t.campaign_id AS id, c.name, COUNT(*) AS repos, CAST(SUM(t.runs) AS BIGINT) AS runs,
                    CAST(SUM(t.runs - t.cost_known) AS BIGINT) AS unknown, CAST(SUM(CASE WHEN t.cost_known > 0 THEN t.cost END) AS BIGINT) AS spent
                FROM run_tallies t LEFT JOIN campaigns c ON c.id = t.campaign_id WHERE t.runs > 0 AND ? GROUP BY t.campaign_id, c.name
                UNION ALL
                SELECT c.id, c.name, (SELECT COUNT(DISTINCT repo_id) FROM findings WHERE campaign_id = c.id AND run_id IS NULL AND ?), 0, 0, NULL
                FROM campaigns c WHERE NOT EXISTS (SELECT 1 FROM run_tallies t WHERE t.campaign_id = c.id AND t.runs > 0 AND ?)
            ) found WHERE repos > 0 AND id NOT IN (SELECT campaign_id FROM campaign_repos WHERE ?) ORDER BY id DESC";
        let read = |row: &Row| {
            Ok(ImportedCampaign {
                name: row.opt("name")?,
                repos: row.get("repos")?,
                runs: row.get("runs")?,
                runs_without_cost: row.get("unknown")?,
                spent_usd: row.opt("spent")?,
                budget: None,
            })
        };
        let here = || within("repo_id", scope);
        self.all(sql!(select, here(), here(), here(), here()), read).await
    }

    pub async fn campaign_repos(&mut self, id: CampaignId, scope: &Scope) -> Result<Vec<(RepoId, CampaignRepo)>> {
        let select = "SELECT c.*, r.name FROM campaign_repos c JOIN repos r ON r.id = c.repo_id WHERE campaign_id = ? AND ? ORDER BY r.id";
        let read = |row: &Row| {
            let it = CampaignRepo {
                repo: row.get("name")?,
                source: row.json("source")?,
                revision: row.opt("revision")?,
                pinned: row.opt("pinned")?,
            };
            Ok((row.get("repo_id")?, it))
        };
        self.all(sql!(select, id, within("r.id", scope)), read).await
    }

    /// Where a campaign took the repo's code from: the finding's own, or else the latest.
    pub async fn campaign_source(&mut self, repo: RepoId, finding: Option<FindingId>) -> Result<Option<CodeSource>> {
        let select = "SELECT source FROM campaign_repos WHERE repo_id = ? AND NOT is_for_checks
            ORDER BY EXISTS (SELECT 1 FROM findings f WHERE f.id = ? AND f.campaign_id = campaign_repos.campaign_id) DESC, campaign_id DESC LIMIT 1";
        self.first(sql!(select, repo, finding), |row| row.json("source")).await
    }

    /// The sample's repos, and those whose source a campaign names.
    pub async fn repos_with_code(&mut self) -> Result<Vec<RepoId>> {
        let select = "SELECT id FROM repos WHERE is_sample OR id IN (SELECT repo_id FROM campaign_repos WHERE NOT is_for_checks)";
        self.all(sql!(select), |row| row.get("id")).await
    }

    /// What was kept of the target on which a finding was made.
    pub async fn suite_of_finding(&mut self, finding: FindingId) -> Result<Option<StoredSuite>> {
        let select = "SELECT t.kept FROM findings f JOIN assignments a ON a.run_id = f.run_id JOIN targets t ON t.id = a.target_id
            WHERE f.id = ? AND t.repo_id = f.repo_id";
        Ok(self.first(sql!(select, finding), |row| row.opt_json("kept")).await?.flatten())
    }

    async fn targets_where(&mut self, condition: Sql, now: Time) -> Result<Vec<StoredTarget>> {
        let runs = "FROM assignments a JOIN runs u ON u.id = a.run_id WHERE a.target_id = t.id";
        let select = "SELECT t.id, t.campaign_id, t.repo_id, t.name, t.role, t.method, t.finding_id, t.errand, t.state, t.note, t.is_broken, t.kept IS NOT NULL AS has_suite,
                c.name AS campaign, r.name AS repo, j.kind AS job, j.failed, j.lease, j.due_at, j.error, (SELECT COUNT(*) ?) AS runs,
                (SELECT CAST(SUM(u.finding_count) AS BIGINT) ?) AS findings, (SELECT CAST(SUM(u.cost) AS BIGINT) ?) AS cost
            FROM targets t JOIN campaigns c ON c.id = t.campaign_id JOIN repos r ON r.id = t.repo_id
            LEFT JOIN jobs j ON j.kind IN ('agent', 'rerun') AND j.subject = t.id WHERE ? ORDER BY t.id";
        self.all(sql!(select, sql!(runs), sql!(runs), sql!(runs), condition), |row| target(row, now)).await
    }

    pub async fn targets(&mut self, campaign: CampaignId, scope: &Scope, now: Time) -> Result<Vec<StoredTarget>> {
        self.targets_where(sql!("t.campaign_id = ? AND ?", campaign, within("t.repo_id", scope)), now).await
    }

    pub async fn target(&mut self, id: TargetId, now: Time) -> Result<Option<StoredTarget>> {
        Ok(self.targets_where(sql!("t.id = ?", id), now).await?.pop())
    }

    pub async fn broken_targets(&mut self, scope: &Scope, now: Time) -> Result<Vec<StoredTarget>> {
        self.targets_where(sql!("t.is_broken AND t.state <> 'dismissed' AND ?", within("t.repo_id", scope)), now).await
    }

    /// The target whose re-run reported the finding, while that is in its repo.
    pub async fn rerun_target_of(&mut self, finding: FindingId, now: Time) -> Result<Option<StoredTarget>> {
        let found = "(t.id, t.repo_id) IN (SELECT a.target_id, f.repo_id FROM findings f JOIN assignments a ON a.run_id = f.run_id
            WHERE f.id = ? AND a.is_rerun)";
        Ok(self.targets_where(sql!(found, finding), now).await?.pop())
    }

    /// The names of the campaigns whose tick has come.
    pub async fn due_campaigns(&mut self, now: Time) -> Result<Vec<String>> {
        self.all(sql!("SELECT name FROM campaigns WHERE next_tick <= ? ORDER BY id", now), |row| row.get("name")).await
    }

    /// The checkers' targets about the reports of a group.
    pub async fn errands(&mut self, group: GroupId, now: Time) -> Result<Vec<StoredTarget>> {
        let members = "t.id IN (SELECT e.id FROM findings f JOIN targets e ON e.finding_id = f.id WHERE f.group_id = ? AND e.repo_id = f.repo_id)";
        self.targets_where(sql!(members, group), now).await
    }

    pub async fn suite(&mut self, id: TargetId) -> Result<Option<StoredSuite>> {
        Ok(self.first(sql!("SELECT kept FROM targets WHERE id = ?", id), |row| row.opt_json("kept")).await?.flatten())
    }

    /// The latest reports with the claim's title, or about its property, or from a run on its target.
    pub async fn findings_named_like(&mut self, repo: RepoId, claim: &Claim, limit: usize) -> Result<Vec<FindingId>> {
        let select =
            "SELECT f.id FROM finding_groups g JOIN findings f ON f.group_id = g.id LEFT JOIN runs u ON u.id = f.run_id
            WHERE g.repo_id = ? AND (f.title = ? OR f.target = ? OR u.target = ?)
            ORDER BY f.title = ? DESC, COALESCE(f.failing_input = ?, FALSE) DESC, f.id DESC LIMIT ?";
        let Claim { title, property, target, failing_input, .. } = claim.clone();
        self.column(sql!(select, repo, title.as_str(), property, target, title.as_str(), failing_input, limit)).await
    }

    /// The best report of each of the repo's groups at these stages. Those near the target come first, and then the latest.
    pub async fn best_near(
        &mut self,
        repo: RepoId,
        stages: &[casebook_model::findings::review::Stage],
        target: &str,
        limit: usize,
    ) -> Result<Vec<FindingId>> {
        let select = "SELECT f.id FROM finding_groups g JOIN findings f ON f.id = g.best_id LEFT JOIN runs u ON u.id = f.run_id WHERE g.repo_id = ? AND ?
            ORDER BY COALESCE(u.target = ? OR substr(f.target_folded, 1, CAST(? AS INTEGER)) = ?, FALSE) DESC, g.id DESC LIMIT ?";
        let stages = crate::findings::search::at_stages(stages);
        let folded = target.to_lowercase();
        self.all(sql!(select, repo, stages, target, folded.chars().count(), folded.as_str(), limit), |row| {
            row.get("id")
        })
        .await
    }
}

impl Tx {
    pub async fn pause_campaign(&mut self, id: CampaignId, paused: bool) -> Result<()> {
        self.run(sql!("UPDATE campaigns SET paused = ? WHERE id = ?", paused, id)).await
    }

    /// With its first tick.
    pub async fn set_schedule(&mut self, id: CampaignId, schedule: Option<(&Schedule, Time)>) -> Result<()> {
        let update = "UPDATE campaigns SET schedule = ?, next_tick = ? WHERE id = ?";
        self.run(sql!(update, schedule.map(|it| json(it.0)), schedule.map(|it| it.1), id)).await
    }

    /// False if another server has taken the tick.
    pub async fn take_tick(&mut self, id: CampaignId, now: Time, next: Option<Time>) -> Result<bool> {
        self.any(sql!("UPDATE campaigns SET next_tick = ? WHERE id = ? AND next_tick <= ? RETURNING id", next, id, now))
            .await
    }

    pub async fn set_suite_broken(&mut self, id: TargetId, is_broken: bool) -> Result<()> {
        self.run(sql!("UPDATE targets SET is_broken = ? WHERE id = ?", is_broken, id)).await
    }

    pub async fn put_campaign_repo(&mut self, id: CampaignId, repo: RepoId, it: &CampaignRepo) -> Result<()> {
        let insert = "INSERT INTO campaign_repos (campaign_id, repo_id, source, revision, pinned) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (campaign_id, repo_id) DO UPDATE SET source = excluded.source, revision = excluded.revision, pinned = excluded.pinned,
                is_for_checks = FALSE";
        self.run(sql!(insert, id, repo, json(&it.source), it.revision.as_deref(), it.pinned.as_deref())).await
    }

    /// `None` if the campaign has it already.
    pub async fn add_target(
        &mut self,
        (campaign, repo): (CampaignId, RepoId),
        it: &NewTarget,
        role: AgentRole,
        state: TargetState,
    ) -> Result<Option<TargetId>> {
        let insert = "INSERT INTO targets (campaign_id, repo_id, name, method, role, state) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id";
        let insert = sql!(insert, campaign, repo, it.target.as_str(), it.check.as_deref(), role.word(), state.word());
        self.first(insert, |row| row.get("id")).await
    }

    pub async fn set_target_check(&mut self, id: TargetId, check: &str) -> Result<()> {
        self.run(sql!("UPDATE targets SET method = ? WHERE id = ?", check, id)).await
    }

    /// The state that holds while it has no job.
    pub async fn set_target_state(&mut self, id: TargetId, state: TargetState, note: Option<&str>) -> Result<()> {
        self.run(sql!("UPDATE targets SET state = ?, note = ? WHERE id = ?", state.word(), note, id)).await
    }

    pub async fn put_suite(&mut self, id: TargetId, kept: &StoredSuite) -> Result<()> {
        self.run(sql!("UPDATE targets SET kept = ? WHERE id = ?", json_or_null(kept), id)).await
    }
}
