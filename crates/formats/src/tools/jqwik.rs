//! The table that jqwik prints for each property.

use std::collections::HashMap;

use casebook_model::{
    findings::{cases::Cases, property::Outcome},
    pattern,
    text::{Pattern, clipped},
};

use super::{Execution, found, number};

static TRIES: Pattern = pattern!(r"(?m)^\s*tries = (\d+) +\|");
static CHECKS: Pattern = pattern!(r"(?m)^\s*checks = (\d+) +\|");
static SEED: Pattern = pattern!(r"(?m)^\s*seed = (-?\d+) ");
static SAMPLE: Pattern = pattern!(r"(?m)^\s*(?:Shrunk Sample \(\d+ steps?\)|Sample)\n\s*-+\n((?: +\S.*\n?)+)");

static REPORT: Pattern = pattern!(r"(?m)^timestamp = [^,\n]+, (?:[^:\n]+:)+(.+?) = *$");

/// What jqwik printed about each property, by the property's name.
pub struct Reports<'a>(HashMap<String, &'a str>);

/// jqwik shows `_` as a space, and Gradle may add the parameters.
fn plain(name: &str) -> String {
    name.split('(').next().unwrap_or_default().replace('_', " ").trim().to_owned()
}

impl Reports<'_> {
    pub fn of(&self, test: &str) -> Option<&str> {
        self.0.get(&plain(test)).copied()
    }
}

/// Takes apart the output of a whole class.
pub fn reports(output: &str) -> Reports<'_> {
    let names = REPORT.captures_iter(output).map(|heading| plain(&heading[1]));
    Reports(names.zip(REPORT.split(output).skip(1)).collect())
}

/// Whether it names the input on which the property failed.
pub fn has_sample(output: &str) -> bool {
    SAMPLE.is_match(output)
}

/// Adds what the table says, if there is one.
pub fn complete(execution: &mut Execution, output: &str) {
    let Some((tries, checks)) = number(&TRIES, output).zip(number(&CHECKS, output)) else { return };
    let is_exhausted =
        execution.failures.iter().any(|it| it.output.as_deref().is_some_and(|text| text.contains("exhausted after")));
    if is_exhausted {
        execution.failures.clear();
        execution.end(Outcome::GaveUp, "too many inputs were rejected");
    }
    // The checks include the one that failed.
    let failed = (execution.failures.len() as i64).min(checks);
    execution.result.cases =
        Cases { passed: Some(checks - failed), failed: Some(failed), discarded: Some((tries - checks).max(0)) };
    for claim in &mut execution.failures {
        let sample = found(&SAMPLE, output).map(|lines| lines.lines().map(str::trim).collect::<Vec<_>>().join(", "));
        claim.failing_input = sample.map(|it| clipped(&it, 20_000));
        claim.seed = found(&SEED, output).map(str::to_owned);
        claim.language = Some("java".into());
    }
}
