//! The rules that rate a report from its text, and from what replay has seen. `docs/rubric.md` lists them for users.
//!
//! The rules see a [`Claim`] and [`Evidence`] and nothing else, so imported scores, checks and verdicts cannot reach them.
//!
//! The number of callers earns no points, because it did not tell real bugs from false reports.

use super::{
    Evidence,
    attempt::{Cause, Ending, TestAttempts, TestKind},
    claimed::StandIn,
    code_context::CodeContext,
};
use crate::{
    findings::{
        claim::{BugType, Claim, Severity},
        replay_summary::Doubt,
        score::{Dimension, Rater, Rating, Ratings},
    },
    pattern,
    text::{Pattern, code_spans},
};

/// The longest failing input that counts as minimal, in characters.
const MINIMAL_INPUT: usize = 120;

static ANY_INPUT: Pattern = pattern!(r"(?i)^\W*(any|all|every)\b");
static IMPORTS: Pattern = pattern!(r"(?m)^\s*(import|from|use|package|extern crate|#include)\b|\brequire\(");
static NOT_STANDALONE: Pattern = pattern!(r#"(?m)["'](/root|/home|/Users|[A-Z]:\\)|^\s*\.\.\.\s*$|path/to"#);
static FLAKY: Pattern = pattern!(r"(?i)\b(flaky|intermittent\w*|non-?deterministic\w*|race condition|occasionally)\b");

static CONTRIVED: Pattern = pattern!(
    r"(?i)\\x(0[0-8bcef]|1[0-9a-f]|7f|[89][0-9a-f])|\\u(000[0-8]|d[89a-f])|\de[+-]?([3-9]\d|\d{3})\b|\d{19}|\b(mock\w*|monkey-?patch\w*|null (byte|character)|surrogate|subnormal)"
);
static UNUSUAL: Pattern = pattern!(r#"(?i)\b(nan|inf|infinity)\b|\de[+-]?\d|[^\x00-\x7f]|\\[nrtx]|\d{10}|['"] +['"]"#);
static PRIVATE: Pattern = pattern!(r"(^|[.:])(_[A-Za-z]|internal\b|tests?[._]|testutils)");
static DOCUMENTED: Pattern =
    pattern!(r"(?i)\b(docstrings?|documentation|documented|docs|readme|specification|spec|rfc ?\d+|pep[ -]?\d+)\b");
static ODD_TEXT: Pattern = pattern!(r"(?i)\b(unicode|whitespace)\b");
static HEDGES: Pattern = pattern!(r"(?i)\b(could|might|may|arguably|ideally|gracefully)\b");

static COSMETIC: Pattern = pattern!(
    r"(?i)\b(misleading|unhelpful|cosmetic|wrong exception|exception type|type inconsisten\w+|(return|inconsistent) types?)\b"
);
static CORRUPTS: Pattern = pattern!(
    r"(?i)\b(corrupt\w*|data loss|los(es|t|ing)|silently|wrong\w*|incorrect\w*|mutates|injection|traversal|vulnerab\w+|round[- ]?trip\w*)\b"
);

/// Points, and the words that explain them.
type Mark = (i8, &'static str);

/// From the report's text alone.
pub fn rate(claim: &Claim) -> Ratings {
    rate_with(claim, &Evidence::default())
}

pub fn rate_with(claim: &Claim, evidence: &Evidence) -> Ratings {
    let rating = |dimension, marks: Vec<Mark>| Rating {
        dimension,
        source: Rater::Rules,
        value: marks.iter().map(|mark| mark.0).sum::<i8>().clamp(0, 5).unsigned_abs(),
        reason: explain(&marks),
        by: None,
    };
    Ratings(vec![
        rating(Dimension::Reproducibility, reproducibility(claim)),
        rating(Dimension::Legitimacy, legitimacy(claim, evidence)),
        rating(Dimension::Impact, impact(claim, evidence)),
    ])
}

fn explain(marks: &[Mark]) -> String {
    let sentence = |&(points, words): &Mark| match points {
        0 => format!("{words}."),
        _ => format!("{words} ({points:+})."),
    };
    marks.iter().map(sentence).collect::<Vec<_>>().join(" ")
}

/// At most 4: text cannot show that a failure really happens.
fn reproducibility(claim: &Claim) -> Vec<Mark> {
    let input = match claim.failing_input.as_deref() {
        None => (0, "No failing input"),
        Some(text) if ANY_INPUT.is_match(text) => (1, "Said to fail on any input"),
        Some(text) => match code_spans(text).next().unwrap_or(text) {
            value if value.chars().count() > MINIMAL_INPUT => (0, "The failing input is long"),
            value if is_prose(value) && value == text => (0, "The failing input is only described"),
            _ => (1, "A small failing input"),
        },
    };
    let script = match (claim.script.as_deref(), &claim.replay_command) {
        (Some(code), _) if IMPORTS.is_match(code) && !NOT_STANDALONE.is_match(code) => (2, "A standalone script"),
        (Some(code), _) if IMPORTS.is_match(code) => (1, "The script has a local path or a placeholder"),
        (Some(_), _) => (1, "The script has no imports"),
        (None, Some(_)) => (1, "A replay command, but no script"),
        (None, None) => (0, "No script"),
    };
    let consistency = if FLAKY.is_match(&claim.headline()) {
        (0, "Said to fail only at times")
    } else if claim.property_test.is_some() || claim.seed.is_some() {
        (1, "A test or seed repeats the failure")
    } else {
        (0, "No test or seed")
    };
    vec![input, script, consistency]
}

fn is_prose(text: &str) -> bool {
    !text.contains(['=', '[', '{', '"', '\''])
        && text.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).count() >= 3
}

fn legitimacy(claim: &Claim, evidence: &Evidence) -> Vec<Mark> {
    let input = match claim.failing_input.as_deref() {
        None => (0, "No input to judge"),
        Some(text) if CONTRIVED.is_match(text) || CONTRIVED.is_match(&claim.title) => {
            (0, "A contrived input: control characters, extreme numbers or mocks")
        }
        Some(text) if UNUSUAL.is_match(text) || ODD_TEXT.is_match(&claim.title) => (1, "An unusual input"),
        Some(_) => (2, "An ordinary input"),
    };
    let case = format!("{}\n{}", claim.headline(), claim.argument.as_deref().unwrap_or_default());
    let doubt = HEDGES.is_match(&case) || claim.fix.as_deref().is_some_and(|fix| DOCUMENTED.is_match(fix));
    let stance = match doubt {
        true => (0, "The report hedges, or offers to change the docs instead"),
        false if claim.argument.is_some() => (1, "Argued without hedging"),
        false => (0, "The report does not argue why this is a bug"),
    };
    let signs = evidence.signs.as_ref();
    let stand_in = claim.stand_in().filter(|it| *it != StandIn::Mocks).map(|it| (-2, it.label()));
    let is_meant = signs.is_some_and(|it| !it.broken_tests().is_empty());
    let intent = is_meant.then_some((-2, "The project's own tests expect this behaviour"));
    let is_ruled_out = signs.is_some_and(|it| it.doubts.contains(&Doubt::OutsideTypeHints));
    let domain = is_ruled_out.then_some((-2, "The latest version's type hints rule the input out"));

    let mut marks = vec![input, surface(claim, evidence), promise(claim, signs), stance];
    marks.extend([stand_in, intent, domain].into_iter().flatten());
    marks
}

/// Whether users are meant to call the target. Its name decides only until its code has been read.
fn surface(claim: &Claim, evidence: &Evidence) -> Mark {
    let paths = claim.target_paths();
    match evidence.contract.as_ref().zip(evidence.signs.as_ref()) {
        _ if paths.is_empty() => (0, "No target named"),
        _ if claim.signature.is_some() => (0, "Names a test or a line, not the API at fault"),
        Some((_, signs)) if signs.mention.is_some() => (1, "The target is in the manual"),
        Some((contract, _)) => match (contract.is_exported, &contract.docstring) {
            (Some(true), _) => (1, "The code exports the target"),
            (Some(false), _) => (0, "The code does not export the target"),
            (None, Some(_)) => (1, "The target has a docstring"),
            (None, None) => (0, "The target is neither exported nor documented"),
        },
        None if paths.iter().all(|path| PRIVATE.is_match(path)) => (0, "By its name, the target is private"),
        None => (1, "By its name, the target is public"),
    }
}

/// What says that the behaviour is wrong. To speak of the docs earns nothing.
fn promise(claim: &Claim, signs: Option<&CodeContext>) -> Mark {
    match signs.map(|it| &it.quotes[..]) {
        Some(quotes) if quotes.iter().any(|it| it.promise().is_some()) => {
            (1, "The promise that the report quotes was found in the project")
        }
        _ if claim.property.is_some() => (1, "Breaks a property in the test suite"),
        _ if claim.types.contains(&BugType::Crash) => (1, "A crash is wrong even if the docs promise nothing"),
        Some([]) => (0, "The report quotes no promise from the docs"),
        Some(_) => (0, "What the report quotes was not found in the docs, comments or type hints"),
        None => (0, "The docs have not been searched for the promised behaviour"),
    }
}

fn impact(claim: &Claim, evidence: &Evidence) -> Vec<Mark> {
    if COSMETIC.is_match(&claim.title) {
        return vec![(1, "A matter of wording or types")];
    }
    let is_formal = claim.types == [BugType::Contract];
    let formal = is_formal.then_some((-1, "The agent claims a broken contract, but no crash or logic error"));
    harm(claim, evidence).into_iter().chain(formal).collect()
}

fn harm(claim: &Claim, evidence: &Evidence) -> Vec<Mark> {
    let is_crash = claim.types.contains(&BugType::Crash);
    let severity = |severe: i8| match claim.severity {
        Some(Severity::Critical | Severity::High) => (severe, "The agent claims that it is severe"),
        Some(Severity::Medium) => (2, "The agent claims that it is moderate"),
        Some(Severity::Low) => (0, "The agent claims that it is minor"),
        None => (2, "No severity given"),
    };
    // What could not run here says nothing of harm, so the report's words still stand.
    let is_telling = |side: &&TestAttempts| {
        let has = |ending| side.attempts.iter().any(|it| it.ending == ending && it.check != TestKind::Suite);
        has(Ending::Failed) || !(has(Ending::Lacking) || has(Ending::Stopped))
    };
    let Some(seen) = evidence.before.as_ref().filter(is_telling) else {
        // A crash is at least noticed.
        let is_silent = CORRUPTS.is_match(&claim.headline()) && !is_crash;
        return [severity(4)].into_iter().chain(is_silent.then_some((1, "Said to give wrong data silently"))).collect();
    };
    let failures = seen.attempts.iter().filter(|it| it.ending == Ending::Failed && it.check != TestKind::Suite);
    let causes = Vec::from_iter(failures.map(|it| it.cause));
    let kind = match causes.contains(&Some(Cause::Assertion)) {
        _ if causes.is_empty() => (0, "Replay saw no harm"),
        true if !is_crash => (1, "Replay saw a wrong value, with no crash to give it away"),
        // Only Python's failures have a cause, so elsewhere the report must tell.
        _ if causes.iter().all(Option::is_none) && !is_crash && CORRUPTS.is_match(&claim.headline()) => {
            (1, "Said to give wrong data silently")
        }
        _ if causes.iter().all(Option::is_none) => (0, "Replay saw a test fail"),
        _ => (0, "Replay saw an exception"),
    };
    let rate = evidence.signs.as_ref().and_then(|it| it.failure_rate).map(|it| {
        match u64::from(it.failed) * 10 >= it.tried.into() {
            true => (1, "At least one generated input in ten fails"),
            false => (0, "Few generated inputs fail"),
        }
    });
    [severity(3), kind].into_iter().chain(rate).collect()
}
