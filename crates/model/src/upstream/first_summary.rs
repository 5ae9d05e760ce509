//! The facts of a finding, as its proof has them. They start out its summary for maintainers.

use super::writing::{LONGEST_REPRODUCTION, MaintainerSummary};
use crate::{
    findings::{claim::Claim, regression_test::RegressionTest},
    pattern,
    proof::{
        Evidence,
        attempt::{Attempt, Cause, TestKind},
    },
    text::{Pattern, clipped, plain},
};

static ASSERTION: Pattern =
    pattern!(r"^(assert[ (_!.]|self\.assert|expect\(|with (pytest\.raises|self\.assertRaises))");
static COMPLAINT: Pattern = pattern!(r"\w(Error|Exception)\b|panicked at|^\s*(--- )?FAIL");

/// A Python assertion without its message.
fn claimed_by(statement: &str) -> &str {
    let mut depth = 0;
    let mut quote = None;
    let is_end = |c: char| {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        c == ',' && depth == 0 && quote.is_none()
    };
    statement.split(is_end).next().unwrap_or(statement).trim_end_matches(':')
}

fn expected(failure: &Attempt, code: &str) -> String {
    let exception = failure.why.as_deref().and_then(|why| why.split([':', ' ', ',']).next());
    let is_whole = |it: &&str| it.matches(['(', '[']).count() == it.matches([')', ']']).count();
    let assertions = |text| Vec::from_iter(str::lines(text).map(str::trim).filter(|it| ASSERTION.is_match(it)));
    let shown = assertions(&failure.output);
    let own = assertions(code);
    let only = if own.len() == 1 { own.first() } else { None };
    let failed = shown.iter().rev().find(|it| own.contains(it)).or(only);
    match (failure.cause, exception, failed.map(|it| claimed_by(it)).filter(is_whole)) {
        (Some(Cause::Crash | Cause::Refusal | Cause::Test), Some(name), _) => format!("No {name}"),
        (_, _, Some(statement)) => statement.into(),
        _ => "It passes".into(),
    }
}

fn actual(failure: &Attempt) -> &str {
    let complaint = || failure.output.lines().find(|line| COMPLAINT.is_match(line));
    failure.why.as_deref().or_else(complaint).map_or("It fails", str::trim)
}

fn contract(evidence: &Evidence) -> Option<String> {
    let quoted = evidence.signs.iter().flat_map(|it| &it.quotes).find_map(|it| Some((it, it.promise()?)));
    let documented = || {
        let it = evidence.contract.as_ref()?;
        Some((it.docstring.as_deref()?.split("\n\n").next()?, format!("{}:{}", it.path, it.line)))
    };
    let (text, place) = quoted.map(|(it, passage)| (it.text.as_str(), passage.place())).or_else(documented)?;
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    Some(format!("“{}” (`{}`)", clipped(&text, 400), clipped(&place, 150)))
}

fn versions(evidence: &Evidence) -> Option<String> {
    let trial = evidence.trial()?;
    let latest = evidence.latest.as_ref().filter(|it| trial.is_fixed_on(it) == Some(false));
    let code = match latest.map(|it| &it.version) {
        Some(latest) if *latest == trial.before.version => format!("{latest} (the latest)"),
        Some(latest) => format!("{} and {latest} (the latest)", trial.before.version),
        None => trial.before.version.clone(),
    };
    let runtime = evidence.runtime.as_deref().and_then(|it| it.split(',').next());
    Some(clipped(&plain(&runtime.map_or(code.clone(), |it| format!("{code}, on {it}"))), 290))
}

impl MaintainerSummary {
    /// Only the summary is left to write.
    pub fn has_facts(&self) -> bool {
        [&self.reproduction, &self.expected, &self.actual].iter().all(|it| !it.is_empty())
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
        Self {
            reproduction: clipped(code, LONGEST_REPRODUCTION - 1),
            expected: failure.map(|it| clipped(&expected(it, code), 290)).unwrap_or_default(),
            actual: failure.map(|it| clipped(&plain(actual(it)), 290)).unwrap_or_default(),
            contract: evidence.and_then(contract),
            versions: if failure.is_some() { evidence.and_then(versions) } else { None },
            ..Self::default()
        }
    }
}
