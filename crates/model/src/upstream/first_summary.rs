//! The facts of a finding, as its proof has them. They start out its summary for maintainers.

use super::writing::{LONGEST_REPRODUCTION, MaintainerSummary};
use crate::{
    findings::{claim::Claim, regression_test::RegressionTest},
    pattern,
    proof::{
        Evidence,
        attempt::{Attempt, Cause, Mismatch, TestKind},
    },
    text::{Pattern, clipped, plain},
};

/// The two values of an assertion, as Rust and Node.js print them.
static PRINTED_VALUES: Pattern =
    pattern!(r"(?m)^\s*(?:left|actual): (?<actual>.+?),?\n\s*(?:right|expected): (?<expected>.+?),?$");
static COMPLAINT: Pattern = pattern!(r"\w(Error|Exception): \S|panicked at");
/// A shorter docstring, such as "Dictionary lookup object.", promises nothing.
const FEWEST_WORDS: usize = 4;

/// Either is empty where the failure does not tell.
fn values(failure: &Attempt) -> Mismatch {
    if let Some(mismatch) = &failure.mismatch {
        return mismatch.clone();
    }
    let (expected, actual) = match (failure.cause, &failure.why) {
        (Some(Cause::Crash | Cause::Refusal), Some(why)) => {
            let exception = why.split([':', ' ', ',']).next().unwrap_or_default();
            (format!("No {exception}"), why.trim_end_matches(", which it catches"))
        }
        (Some(_), _) => (String::new(), ""),
        (None, _) => match PRINTED_VALUES.captures(&failure.output) {
            Some(found) => (found["expected"].to_owned(), found.name("actual").map_or("", |value| value.as_str())),
            None => (String::new(), failure.output.lines().find(|line| COMPLAINT.is_match(line)).unwrap_or_default()),
        },
    };
    Mismatch { expected, actual: actual.trim().to_owned() }
}

fn contract(evidence: &Evidence) -> Option<String> {
    let quoted = evidence.signs.iter().flat_map(|it| &it.quotes).find_map(|it| Some((it, it.promise()?)));
    let documented = || {
        let it = evidence.contract.as_ref()?;
        let opening = it.docstring.as_deref()?.split("\n\n").next()?;
        let is_label_or_link = opening.split_whitespace().count() < FEWEST_WORDS || opening.contains("://");
        (!is_label_or_link).then(|| (opening, format!("{}:{}", it.path, it.line)))
    };
    let (text, place) = quoted.map(|(it, passage)| (it.text.as_str(), passage.place())).or_else(documented)?;
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    Some(format!("“{}” (`{}`)", clipped(&text, 400), clipped(&place, 150)))
}

fn versions(evidence: &Evidence) -> Option<String> {
    let trial = evidence.trial()?;
    let latest = evidence.latest.as_ref().filter(|it| trial.is_fixed_on(it) == Some(false));
    let code = match latest.map(|it| &it.version) {
        Some(latest) if *latest == trial.before.version => format!("{latest} (the latest when tested)"),
        Some(latest) => format!("{} and {latest} (the latest when tested)", trial.before.version),
        None => trial.before.version.clone(),
    };
    let runtime = evidence.runtime.as_deref().and_then(|it| it.split(',').next());
    Some(clipped(&plain(&runtime.map_or(code.clone(), |it| format!("{code}, on {it}"))), 290))
}

impl MaintainerSummary {
    /// Only the summary is left to write.
    pub fn has_facts(&self) -> bool {
        !self.reproduction.is_empty() && (self.versions.is_some() || !self.actual.is_empty())
    }

    /// All but the summary, which is a person's to write. What was not observed is left empty.
    pub fn draft(claim: &Claim, evidence: Option<&Evidence>, test: Option<&RegressionTest>) -> Self {
        let before = evidence.and_then(Evidence::deciding_trial).map(|it| it.before);
        let failure = |check| before?.of(check).into_iter().find(|it| it.has_failed());
        let test = test.map(|it| &it.code);
        let candidates = [
            (test, failure(TestKind::Regression).or(failure(TestKind::Derived))),
            (claim.script.as_ref(), failure(TestKind::Script)),
            (claim.property_test.as_ref(), failure(TestKind::Property)),
        ];
        let mut candidates = Vec::from_iter(candidates.into_iter().filter_map(|it| Some((it.0?.trim(), it.1))));
        candidates.sort_by_key(|(code, failure)| (failure.is_none(), code.chars().count() > LONGEST_REPRODUCTION));
        let (code, failure) =
            candidates.first().copied().unwrap_or((claim.failing_input.as_deref().unwrap_or(""), None));
        let values = failure.map(values);
        let shown = |text: &String| clipped(&plain(text), 290);
        Self {
            reproduction: clipped(code, LONGEST_REPRODUCTION - 1),
            expected: values.as_ref().map(|it| shown(&it.expected)).unwrap_or_default(),
            actual: values.as_ref().map(|it| shown(&it.actual)).unwrap_or_default(),
            contract: evidence.and_then(contract),
            versions: if failure.is_some() { evidence.and_then(versions) } else { None },
            ..Self::default()
        }
    }
}
