//! What an upload from CI is compared with.

use casebook_model::{
    findings::{
        claim::Claim,
        property::{Outcome, PropertyResult},
        review::Stage,
    },
    ids::{FindingId, GroupId, RepoId, RunId},
    ingest::{
        ci::CiSettings,
        fixed::{TestId, TestRun},
    },
};

use super::results::Execution;
use crate::{Db, Result, database::row::Row, findings::search::at_stages};

/// How far back a test's results are read.
const HISTORY: usize = 200;

/// A finding that names the test that failed.
pub struct FailingTest {
    pub group: GroupId,
    pub finding: FindingId,
    pub run: Option<RunId>,
    pub name: String,
    pub scope: Option<String>,
    /// A tool made the finding, so the name is the runner's own.
    pub is_from_tool: bool,
}

impl Db {
    /// Those of `findings` whose bug nobody has answered, and that only other branches than the default have had.
    /// `just_stored` do not count as having had it. With `or_fixed`, also those whose bug is fixed.
    pub async fn unknown_failures(
        &mut self,
        findings: &[FindingId],
        just_stored: &[FindingId],
        default_branch: &str,
        or_fixed: bool,
    ) -> Result<Vec<FindingId>> {
        let select = "SELECT f.id FROM findings f JOIN finding_groups g ON g.id = f.group_id WHERE f.id IN (?)
            AND ((? AND (g.stage IN ('fixed', 'merged') OR g.reason = 'already_fixed')) OR (g.stage = 'unreviewed' AND NOT EXISTS (
                SELECT 1 FROM findings o LEFT JOIN runs u ON u.id = o.run_id
                WHERE o.group_id = g.id AND o.id NOT IN (?) AND (u.branch IS NULL OR u.branch = ?))))";
        self.all(sql!(select, findings, or_fixed, just_stored, default_branch), |row| row.get("id")).await
    }

    /// Those of the repo's unsettled groups, group by group.
    pub async fn failing_tests(&mut self, repo: RepoId) -> Result<Vec<FailingTest>> {
        let select = "SELECT g.id AS group_id, f.id, f.run_id, t.claim FROM finding_groups g JOIN findings f ON f.group_id = g.id
            JOIN finding_texts t ON t.finding_id = f.id
            WHERE g.repo_id = ? AND ? AND f.cluster_id IS NOT NULL AND t.claim LIKE '%\"property\":\"%'";
        let unsettled =
            at_stages(&[Stage::Unreviewed, Stage::Regressed, Stage::Discuss, Stage::Confirmed, Stage::Accepted]);
        let mut all = Vec::new();
        let take = |row: &Row| {
            let Claim { property: Some(name), scope, signature, .. } = row.json("claim")? else { return Ok(()) };
            all.push(FailingTest {
                group: row.get("group_id")?,
                finding: row.get("id")?,
                run: row.opt("run_id")?,
                name,
                scope,
                is_from_tool: signature.is_some(),
            });
            Ok(())
        };
        self.each(sql!(select, repo, unsettled), take).await?;
        all.sort_unstable_by_key(|it| (it.group, it.finding));
        Ok(all)
    }

    /// The latest first. A pass that met next to no inputs is left out.
    pub async fn test_history(
        &mut self,
        repo: RepoId,
        test: &PropertyResult,
        settings: &CiSettings,
    ) -> Result<Vec<TestRun>> {
        let id = TestId::new(&test.name, test.scope.as_deref());
        let test_run = |Execution { at, revision, branch, result, .. }| {
            let passed = result.outcome == Outcome::Passed && !result.is_vacuous();
            let is_same_test = id.is(&TestId::new(&result.name, result.scope.as_deref()));
            let run = TestRun {
                branch: settings.kind_of(branch.as_deref()),
                revision,
                passed,
                is_confirmed: false,
                at: Some(at),
            };
            (is_same_test && (passed || result.outcome == Outcome::Failed)).then_some(run)
        };
        Ok(self.executions(repo, &test.name, HISTORY).await?.into_iter().filter_map(test_run).collect())
    }
}
