//! Making a plain regression test from the case on which a property failed.
//!
//! A watched property writes each failing case over the file `case`, so the last one there is the shrunk one. Its first
//! line is the property's number in its file. Each other line has a label, a tab, and one value.

use anyhow::Result;
use casebook_model::proof::attempt::{Attempt, TestKind};

use super::{Project, Workbench};
use crate::{
    environment::Variant,
    languages::{Derivation, FindingTests, source_text::FILL_IN},
};

const NO_CASE: &str = "its failing values were not seen, as Casebook does not know this way of writing a property";
const NOT_SOURCE: &str = "its failing values cannot be written as source";
const FAILS_OTHERWISE: &str = "with its values written out, it does not build, or does not fail every time";

pub struct FailingCase {
    /// The file that holds the property, as it was written.
    pub code: String,
    /// Where that ran.
    pub test_file: String,
    /// Its place among the properties in that file.
    pub property: usize,
    /// Each with its label: in Rust its type, and for rapid the place of its `Draw`.
    pub values: Vec<(String, String)>,
}

impl FailingCase {
    pub fn read(noted: &str, code: &str, test_file: &str) -> Option<Self> {
        let mut lines = noted.lines();
        let property = lines.next()?.parse().ok()?;
        let values = lines.filter_map(|line| line.split_once('\t')).map(|(label, value)| (label.into(), value.into()));
        Some(Self { code: code.into(), test_file: test_file.into(), property, values: values.collect() })
    }

    pub fn size(&self) -> usize {
        self.values.iter().map(|(_, value)| value.len()).sum()
    }
}

impl Workbench {
    pub(super) fn derive_from_property(
        &mut self,
        tests: &mut FindingTests<'_>,
        variant: &Variant,
        times: usize,
    ) -> Result<Derivation> {
        let Some(case) = &self.failing_case else { return Ok(Derivation::Refused(NO_CASE.into())) };
        let mut written = self.writer.plain_tests(&Project::of(self.tools, tests, variant), case);
        written.dedup();
        written.retain_mut(|test| test.validate().is_ok());

        for mut test in written.iter().filter(|test| !test.code.contains(FILL_IN)).cloned() {
            tests.builder.log(&format!("Derived from the property test: {}", test.path), &test.code);
            if test.validate_plain().is_err() {
                continue;
            }
            tests.codes.insert(TestKind::Derived, test.code.clone());
            let attempts = self.run_finding_test(tests, variant, TestKind::Derived, &vec![None; times])?;
            if !attempts.is_empty() && attempts.iter().all(Attempt::has_failed) {
                return Ok(Derivation::Derived { test, attempts });
            }
            tests.codes.remove(&TestKind::Derived);
        }

        Ok(match written.into_iter().next() {
            Some(draft) if draft.code.contains(FILL_IN) => Derivation::Drafted { why: NOT_SOURCE.into(), draft },
            Some(draft) => Derivation::Drafted { why: FAILS_OTHERWISE.into(), draft },
            None => Derivation::Refused("its code could not be rewritten".into()),
        })
    }
}
