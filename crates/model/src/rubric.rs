//! The rules that rate a report from its text alone. `docs/rubric.md` lists them for users.
//!
//! The rules see a [`Claim`] and nothing else, so imported scores and verdicts cannot reach them.

use crate::{
    finding::{BugType, Claim, Severity},
    pattern,
    score::{Dimension, Rater, Rating, Ratings},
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
static UNDOCUMENTED: Pattern = pattern!(
    r"(?i)\b(not|never|isn't|no|without) (\w+ )?(documented|documentation|docstring)\b|\b(should|could) be documented\b"
);
static LAW: Pattern = pattern!(
    r"(?i)\b(round[- ]?trip\w*|idempoten\w+|inverse|invariants?|commutativ\w+|associativ\w+|symmetr\w+|transitiv\w+|monotonic\w*|mathematical\w*|contract|oracle|reference model)\b"
);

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

pub fn rate(claim: &Claim) -> Ratings {
    let rating = |dimension, marks: Vec<Mark>| Rating {
        dimension,
        source: Rater::Rules,
        value: marks.iter().map(|mark| mark.0).sum::<i8>().clamp(0, 5).unsigned_abs(),
        reason: explain(&marks),
        by: None,
    };
    Ratings(vec![
        rating(Dimension::Reproducibility, reproducibility(claim)),
        rating(Dimension::Legitimacy, legitimacy(claim)),
        rating(Dimension::Impact, impact(claim)),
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
        (1, "A test or seed pins the failure")
    } else {
        (0, "No test or seed")
    };
    vec![input, script, consistency]
}

fn is_prose(text: &str) -> bool {
    !text.contains(['=', '[', '{', '"', '\''])
        && text.split_whitespace().filter(|word| word.chars().all(char::is_alphabetic)).count() >= 3
}

fn legitimacy(claim: &Claim) -> Vec<Mark> {
    let input = match claim.failing_input.as_deref() {
        None => (0, "No input to judge"),
        Some(text) if CONTRIVED.is_match(text) || CONTRIVED.is_match(&claim.title) => {
            (0, "A contrived input: control characters, extreme numbers or mocks")
        }
        Some(text) if UNUSUAL.is_match(text) || ODD_TEXT.is_match(&claim.title) => (1, "An unusual input"),
        Some(_) => (2, "An ordinary input"),
    };
    let paths = claim.target_paths();
    let api = if paths.is_empty() {
        (0, "No target named")
    } else if claim.signature.is_some() {
        (0, "Names a test or a line, not the API at fault")
    } else if paths.iter().all(|path| PRIVATE.is_match(path)) {
        (0, "The target looks private")
    } else {
        (1, "A public target")
    };
    let case = format!("{}\n{}", claim.headline(), claim.argument.as_deref().unwrap_or_default());
    let property = if DOCUMENTED.is_match(&UNDOCUMENTED.replace_all(&case, "")) {
        (1, "Cites documentation or a standard")
    } else if claim.property.is_some() {
        (1, "Breaks a property in the test suite")
    } else if LAW.is_match(&case) {
        (1, "Rests on a general law, not on the docs")
    } else if claim.property_test.is_some() && !claim.types.contains(&BugType::Crash) {
        (1, "States the rule as a test")
    } else {
        (0, "Cites no contract")
    };
    let doubt = HEDGES.is_match(&case) || claim.fix.as_deref().is_some_and(|fix| DOCUMENTED.is_match(fix));
    let stance = match doubt {
        true => (0, "The report hedges, or offers to change the docs instead"),
        false if claim.argument.is_some() => (1, "Argued without hedging"),
        false => (0, "No argument"),
    };
    vec![input, api, property, stance]
}

fn impact(claim: &Claim) -> Vec<Mark> {
    if COSMETIC.is_match(&claim.title) {
        return vec![(1, "A matter of wording or types")];
    }
    let severity = match claim.severity {
        Some(Severity::Critical | Severity::High) => (4, "Reported as severe"),
        Some(Severity::Medium) => (2, "Reported as moderate"),
        Some(Severity::Low) => (0, "Reported as minor"),
        None => (2, "No severity given"),
    };
    // A crash is at least noticed.
    let is_silent = CORRUPTS.is_match(&claim.headline()) && !claim.types.contains(&BugType::Crash);
    [severity].into_iter().chain(is_silent.then_some((1, "Silently wrong or lost data"))).collect()
}
