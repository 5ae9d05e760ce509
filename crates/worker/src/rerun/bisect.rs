//! Finding the commit that brought a new failure in.

use std::collections::HashMap;

use anyhow::Result;
use casebook_model::{
    campaigns::work::{Progress, fails_in, is_same_property},
    ingest::run::Run,
};

use super::{Rerun, rounds::FailedRound};
use crate::languages::commands::SuiteInputs;

#[derive(Debug, PartialEq, Eq)]
enum Culprit {
    At(usize),
    /// It fails on the first commit too.
    Older,
    /// Commits around it could not be tested.
    Unknown,
}

/// Among `count` commits, the oldest first, of which the last fails. `fails` is `None` for one that cannot be tested.
fn first_failing(count: usize, mut fails: impl FnMut(usize) -> Option<bool>) -> Culprit {
    match fails(0) {
        Some(true) => return Culprit::Older,
        None => return Culprit::Unknown,
        Some(false) => {}
    }
    let (mut good, mut bad) = (0, count - 1);
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        let mut between = Vec::from_iter(good + 1..bad);
        between.sort_by_key(|index| index.abs_diff(middle));
        // Each try is a build, so a long stretch that does not build is given up.
        match between.into_iter().take(5).find_map(|index| Some((index, fails(index)?))) {
            Some((index, true)) => bad = index,
            Some((index, false)) => good = index,
            None => return Culprit::Unknown,
        }
    }
    Culprit::At(bad)
}

impl Rerun<'_> {
    /// Names the commit in each finding whose property has not failed before. Gives a note where none can be named.
    pub(super) fn bisect(&self, run: &mut Run, failures: &[FailedRound], revision: &str) -> Result<Option<String>> {
        let Some(last_run) = &self.task.last_revision else { return Ok(None) };
        let is_new = |name: &&String| !self.task.watched.iter().any(|known| is_same_property(name, &known.property));
        let commits = self.revisions.commits_from(last_run, revision)?;
        if commits.len() < 2 {
            return Ok(None);
        }

        let mut note = None;
        for round in failures {
            // The same seed and size give the same inputs, so a commit that passes them has not been lucky.
            let skip = &self.all_but(run, &round.properties);
            let inputs = SuiteInputs { seed: round.seed, cases: round.cases, skip };
            let mut runs: HashMap<usize, Option<Run>> = HashMap::new();
            for property in round.properties.iter().filter(is_new) {
                let fails = |index: usize| {
                    let tried = runs.entry(index).or_insert_with(|| self.run_at(&commits[index], inputs).ok());
                    fails_in(tried.as_ref()?, property)
                };
                match first_failing(commits.len(), fails) {
                    Culprit::At(index) => blame(run, property, &self.revisions.describe(&commits[index])?),
                    Culprit::Older => {
                        note =
                            Some(format!("`{property}` fails on the revision of the last run too, so its bug is older"))
                    }
                    Culprit::Unknown => {
                        note = Some(format!("no commit is named for `{property}`, since it cannot be run on some"))
                    }
                }
            }
        }
        Ok(note)
    }

    fn run_at(&self, commit: &str, inputs: SuiteInputs<'_>) -> Result<Run> {
        if let Some(why) = self.onlooker.interruption() {
            anyhow::bail!(why);
        }
        let mut steps = self.onlooker.progress().steps;
        steps.push(format!("Looking for the commit that broke it: trying {commit:.10}"));
        self.onlooker.show(Progress::new(&steps, None));

        let environment = self.build(commit)?;
        Ok(self.run(&self.prepare(&environment)?, inputs)?.run)
    }
}

fn blame(run: &mut Run, property: &str, commit: &str) {
    for finding in &mut run.findings {
        if finding.claim.property.as_deref().is_some_and(|name| is_same_property(name, property)) {
            finding.claim.introduced_by = Some(commit.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Culprit, first_failing};

    #[test]
    fn the_first_failing_commit_is_named_unless_it_or_its_parent_cannot_be_tested() {
        for count in 2..20 {
            for culprit in 1..count {
                for broken in 1..count - 1 {
                    let found = first_failing(count, |index| (index != broken).then_some(index >= culprit));
                    let is_hidden = broken == culprit || broken + 1 == culprit;
                    assert_eq!(found, if is_hidden { Culprit::Unknown } else { Culprit::At(culprit) });
                }
            }
            assert_eq!(first_failing(count, |_| Some(true)), Culprit::Older);
        }
    }
}
