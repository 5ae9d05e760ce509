//! Closing the failures whose tests have passed in an upload from the default branch.

use std::collections::HashMap;

use casebook_model::{
    campaigns::work::is_same_property,
    findings::property::{Outcome, PropertyResult},
    ids::RunId,
    ingest::{
        ci::{BranchKind, FailureStanding},
        fixed::{News, Position, Ruling, TestId, TestRun},
        run::Run,
    },
};
use casebook_store::FailingTest;

use super::Intake;
use crate::{
    Result,
    findings::fixed::{self, Witness},
};

/// The results of the runs that findings came from.
type EarlierResults = HashMap<RunId, Vec<PropertyResult>>;

fn id_of(result: &PropertyResult) -> TestId {
    TestId::new(&result.name, result.scope.as_deref())
}

/// The part of a name that every runner spells alike.
fn last_word(name: &str) -> &str {
    name.rsplit([':', '/', '.', ' ']).next().unwrap_or(name)
}

fn has_passed(result: &PropertyResult) -> bool {
    result.outcome == Outcome::Passed && !result.is_vacuous()
}

/// Some runners, such as `node --test`, do not say where a passing test is. Its bare name then means the test that failed
/// only if this run has most of the tests of that run, and so is not another shard.
fn is_same_suite(then: &[PropertyResult], now: &HashMap<&str, Vec<&PropertyResult>>) -> bool {
    let has_run_again = |earlier: &&PropertyResult| {
        let namesakes = now.get(last_word(&earlier.name)).map_or(&[][..], Vec::as_slice);
        namesakes.iter().any(|result| id_of(result).is(&id_of(earlier)))
    };
    then.is_empty() || then.iter().filter(has_run_again).count() * 2 > then.len()
}

impl Intake<'_> {
    /// A group is closed when each of its tests that can be identified has passed in this run, and is ruled fixed.
    pub(super) async fn close_failures(&mut self, run: &Run, revision: String) -> Result<()> {
        let mut results: HashMap<&str, Vec<&PropertyResult>> = HashMap::new();
        for result in &run.properties {
            results.entry(last_word(&result.name)).or_default().push(result);
        }
        let namesakes = |test: &FailingTest| results.get(last_word(&test.name)).map_or(&[][..], Vec::as_slice);

        let mut earlier = EarlierResults::new();
        for tests in self.db.failing_tests(self.repo).await?.chunk_by(|a, b| a.group == b.group) {
            if !tests.iter().flat_map(namesakes).any(|it| has_passed(it)) {
                continue;
            }
            let mut identified = None;
            let mut is_gone = true;
            for test in tests {
                let Some(id) = self.identify(test, &mut earlier).await? else { continue };
                // An agent's test that is in no package is not a namesake of it that is in one.
                let is_own = |result: &&PropertyResult| {
                    let other = id_of(result);
                    id.is(&other) && (test.is_from_tool || id.has_scope() == other.has_scope())
                };
                let mut own = Vec::from_iter(namesakes(test).iter().copied().filter(is_own));
                let then = test.run.and_then(|run| earlier.get(&run)).map_or(&[][..], Vec::as_slice);
                if !is_same_suite(then, &results) {
                    own.retain(|result| id_of(result).has_place());
                }
                // An agent's own test is often not in the repo, and then says nothing either way.
                if test.is_from_tool || !own.is_empty() {
                    is_gone = is_gone && self.is_ruled_fixed(test, &own, run).await?;
                    identified = Some(test);
                }
            }
            if is_gone && let Some(test) = identified {
                self.close(test, revision.clone()).await?;
            }
        }
        Ok(())
    }

    /// The test that failed in the finding's own run. Failing that, the name must say where the test is.
    async fn identify(&mut self, test: &FailingTest, earlier: &mut EarlierResults) -> Result<Option<TestId>> {
        let named = TestId::new(&test.name, test.scope.as_deref());
        if let Some(run) = test.run.filter(|run| !earlier.contains_key(run)) {
            earlier.insert(run, self.db.run_results(run).await?);
        }
        let then = test.run.and_then(|run| earlier.get(&run)).map_or(&[][..], Vec::as_slice);
        let failed = Vec::from_iter(then.iter().filter(|result| result.outcome == Outcome::Failed));
        let exact = failed.iter().copied().find(|it| it.name == test.name);
        let similar = Vec::from_iter(failed.iter().copied().filter(|it| is_same_property(&it.name, &test.name)));
        Ok(match (exact, &similar[..]) {
            (Some(result), _) | (None, &[result]) => {
                Some(TestId::new(&result.name, result.scope.as_deref().or(test.scope.as_deref())))
            }
            _ if test.is_from_tool || named.has_place() => Some(named),
            _ => None,
        })
    }

    async fn is_ruled_fixed(&mut self, test: &FailingTest, results: &[&PropertyResult], run: &Run) -> Result<bool> {
        if results.is_empty() || !results.iter().all(|it| has_passed(it)) {
            return Ok(false);
        }
        let pass = TestRun {
            branch: BranchKind::Default,
            revision: run.revision.clone(),
            passed: true,
            is_confirmed: false,
            at: None,
        };
        let news = News { run: pass, position: Position::Unknown, is_replay: false };
        for result in results {
            if fixed::ruling(self.db, self.repo, test.group, &news, Some(result)).await? != Ruling::Fixed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn close(&mut self, test: &FailingTest, revision: String) -> Result<()> {
        let Some(state) = self.db.states(&[test.finding]).await?.pop() else { return Ok(()) };
        let witness = Witness { by: &self.actor.name, at: self.now, revision, is_replay: false };
        if let Some(event) = fixed::record(self.db, &state, Ruling::Fixed, witness).await? {
            self.fixed = None;
            self.added.closed.push((state.group, event));
            self.receipt.failures.add(FailureStanding::Fixed, state.id, &test.name);
        }
        Ok(())
    }
}
