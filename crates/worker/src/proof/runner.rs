//! Running one of a finding's tests: by the repo's command for it, or else by its language.

use anyhow::Result;
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    proof::{
        Recipe,
        attempt::{Attempt, TestKind},
    },
};

use crate::{
    environment::{Builder, Subject, Variant},
    languages::{self, FindingTests, Language, Seed, commands::RepoCommand},
};

pub struct Runner<'a> {
    pub language: Box<dyn Language>,
    pub tests: FindingTests<'a>,
}

impl<'a> Runner<'a> {
    /// `recipe` is that of the tested version, whose own file of settings may add to the repo's.
    pub fn new(
        builder: &'a Builder<'a>,
        subject: Subject<'a>,
        pinned: Option<&'a RegressionTest>,
        recipe: &Recipe,
    ) -> Result<Self> {
        Ok(Self {
            language: languages::choose(subject, pinned, recipe)?,
            tests: FindingTests::new(builder, subject, pinned),
        })
    }

    /// One attempt for each seed, up to the first that cannot end. None if there is no way to run this test.
    pub fn run(&mut self, variant: &Variant, check: TestKind, seeds: &[Seed]) -> Result<Vec<Attempt>> {
        let has_code = self.tests.codes.contains_key(&check);
        let exists = match check {
            TestKind::Suite => true,
            TestKind::Property => has_code || self.tests.subject.claim.property.is_some(),
            TestKind::Script | TestKind::Regression | TestKind::Derived => has_code,
        };
        if !exists {
            return Ok(Vec::new());
        }

        if self.tests.codes.get(&check).is_some_and(|code| is_diff(code)) {
            return self.language.run_test(&self.tests, variant, check, seeds);
        }

        match RepoCommand::find(&variant.environment.recipe, check, has_code) {
            Some(command) => {
                let limits = self.tests.limits(variant, check, self.language.time_limit(check));
                command.run(&self.tests, variant, seeds, self.language.lends_tools_to_commands(), limits)
            }
            None if check == TestKind::Suite => Ok(Vec::new()),
            None => self.language.run_test(&self.tests, variant, check, seeds),
        }
    }
}
