//! What a Python test's traceback says.

use casebook_model::{
    findings::{
        claim::{BugType, Claim},
        property::Outcome,
    },
    pattern,
    text::{Pattern, clipped},
};

use crate::tools::{Execution, found, quoted};

const MAX_INPUT: usize = 20_000;

static EXAMPLE: Pattern =
    pattern!(r"(?m)^(E +| *\| | *)(?:Falsifying|Failing) (?:explicit )?(?:example|test case):(.*)$");
static GAVE_UP: Pattern =
    pattern!(r"(?m)^(?:E +)?(?:hypothesis\.errors\.)?((?:Unsatisfiable|FailedHealthCheck|InvalidArgument): .*)");
static TOO_SLOW: Pattern =
    pattern!(r"(?m)^(?:E +| *\| )?(?:hypothesis\.errors\.)?(DeadlineExceeded: .*|Unreliable test timings!.*)");
static UNEXPECTED_PASS: Pattern = pattern!(r"\A\s*(\[XPASS\(strict\)\].*)");
static SUB_EXCEPTION: Pattern = pattern!(r"(?m)^[ +-]*\+-{4,} \d+ -{4,}$");
static CLOSING_LINE: Pattern = pattern!(r"(?m)^ *\S+:\d+: (\w+)$");
static RAISED: Pattern = pattern!(
    r"(?m)^(?:E +| *\| )?((?:\w+\.)*[A-Z]\w*(?:Error|Exception|Exceeded|Failure|Flaky)\b.*|Exception: .*|assert .*)$"
);
/// pytest marks the exception, so there it may have any name.
static MARKED: Pattern = pattern!(r"(?m)^E +((?:[\w<>]+\.)*[A-Z]\w*(?:: .*)?|assert .*)$");
/// The last resort, for an exception with an unusual name in Python's own traceback.
static ANY_EXCEPTION: Pattern = pattern!(r"(?m)^(?: *\| )?((?:[\w<>]+\.)*[A-Z]\w*: .*)$");
/// As the long style, the short style and Python's own show it.
static STATEMENT: Pattern = pattern!(r#"(?m)^>\s+(.+)$|^\S.*:\d+: in \S+\n +(.+)$|File ".*", line \d+.*\n[ |]+(.+)$"#);
static CHAIN_LINK: Pattern =
    pattern!(r"The above exception was the direct cause|During handling of the above exception");
static CAPTURED: Pattern = pattern!(r"(?m)^-+ Captured \w+ \w+ -+$");
static DECORATOR: Pattern = pattern!(r"(@reproduce_failure\('[^']*', b'[^']*'\))");
static SEED: Pattern = pattern!(r"(?:--hypothesis-seed[= ]|@seed\()(\d+)");
static COMMENT: Pattern = pattern!(r",\s+# [\w ]+$");

pub fn is_failure(text: &str) -> bool {
    EXAMPLE.is_match(text) || GAVE_UP.is_match(text)
}

/// Reads the traceback of a test that did not pass. A health check is not a finding.
pub fn judge(execution: &mut Execution, text: &str) {
    execution.outcome_is_inferred = false;
    if let Some(why) = found(&GAVE_UP, text)
        && !EXAMPLE.is_match(text)
    {
        let filters = why.starts_with("Unsatisfiable") || why.contains("filter");
        return execution.end(if filters { Outcome::GaveUp } else { Outcome::Error }, why);
    }
    if let Some(why) = found(&UNEXPECTED_PASS, text) {
        return execution.end(Outcome::Error, why);
    }
    let parts: Vec<&str> = SUB_EXCEPTION.split(text).collect();
    for part in &parts[usize::from(parts.len() > 1)..] {
        let Some(claim) = add_failure(execution, part, example(part).as_deref()) else { continue };
        claim.seed = found(&SEED, text).map(str::to_owned);
        claim.replay_command = Some(replay(claim, found(&DECORATOR, part)));
    }
}

/// How to see the failure again.
pub fn replay(claim: &Claim, decorator: Option<&str>) -> String {
    let seed = claim.seed.as_ref().map(|seed| format!(" --hypothesis-seed={}", quoted(seed))).unwrap_or_default();
    let command = format!("pytest {}{seed}", quoted(claim.property.as_deref().unwrap_or_default()));
    match decorator {
        Some(decorator) => format!("# First put this above the test: {}\n{command}", decorator.replace('\n', " ")),
        None => command,
    }
}

/// `representation` is the call, or the steps, as Hypothesis prints them. A missed deadline adds none.
pub fn add_failure<'a>(
    execution: &'a mut Execution,
    traceback: &str,
    representation: Option<&str>,
) -> Option<&'a mut Claim> {
    if let Some(why) = found(&TOO_SLOW, traceback) {
        if execution.failures.is_empty() {
            execution.end(Outcome::Error, why);
            execution.outcome_is_inferred = false;
        }
        return None;
    }
    let Raised { exception, message, statement } = Raised::last_in(traceback);
    let error = if message.contains(exception) { message.to_owned() } else { format!("{exception}: {message}") };
    let claim = execution.fail(error.trim_end_matches([':', ' ']), traceback, "python");
    claim.signature = Some(format!("{exception} {}", statement.unwrap_or_default()));
    claim.general_signature = statement.map(|_| format!("{exception} "));
    claim.failing_input = representation.map(|text| clipped(&arguments(text), MAX_INPUT));
    if exception != "AssertionError" && exception != "Failed" {
        claim.types = vec![BugType::Crash];
    }
    Some(claim)
}

/// The exception that ended a test.
struct Raised<'a> {
    exception: &'a str,
    message: &'a str,
    /// `None` if there is no traceback, as with `--tb=no`.
    statement: Option<&'a str>,
}

impl<'a> Raised<'a> {
    fn last_in(traceback: &'a str) -> Self {
        let own = CAPTURED.split(traceback).next().unwrap_or_default();
        let text = CHAIN_LINK.split(own).last().unwrap_or_default();
        let last = |pattern: &Pattern| {
            let groups = pattern.captures_iter(text).last()?;
            groups.iter().skip(1).flatten().next().map(|group| group.as_str().trim())
        };

        let message = [&MARKED, &RAISED, &ANY_EXCEPTION].into_iter().find_map(|pattern| found(pattern, text));
        let message = message.unwrap_or_default();
        let first_word = message.split([':', ' ']).next().unwrap_or_default();
        let named = first_word.rsplit('.').next().filter(|name| !["", "assert"].contains(name));
        Self {
            exception: last(&CLOSING_LINE).or(named).unwrap_or("AssertionError"),
            message,
            statement: last(&STATEMENT),
        }
    }
}

/// The lines of the example, without the margin that pytest or Python puts before them.
fn example(text: &str) -> Option<String> {
    let start = EXAMPLE.captures(text)?;
    let margin = &start[1];
    let following = text[start.get(0)?.end()..].lines().skip(1).map_while(|line| line.strip_prefix(margin));
    let is_part = |line: &&str| {
        !line.trim().is_empty() && !["Explanation:", "You can reproduce"].iter().any(|end| line.starts_with(end))
    };
    let first = Some(start[2].trim()).filter(|first| !["", "<state machine>"].contains(first));
    Some(first.into_iter().chain(following.take_while(is_part)).collect::<Vec<_>>().join("\n"))
}

/// `test(\n    a=1,\n    b=2,\n)` as `a=1, b=2`, followed by any draws. Steps of a state machine stay as they are.
fn arguments(representation: &str) -> String {
    let call = representation.split_once("(\n").filter(|(name, _)| !name.contains([' ', '\n']));
    let Some((inside, after)) = call.and_then(|(_, rest)| rest.split_once("\n)")) else {
        return representation.trim().to_owned();
    };
    let lines: Vec<_> =
        inside.lines().map(|line| COMMENT.replace(line.trim(), ",")).filter(|line| !line.starts_with('#')).collect();
    let draws: String = after.lines().filter(|line| line.starts_with("Draw ")).flat_map(|line| ["\n", line]).collect();
    format!("{}{draws}", lines.join(" ").trim_end_matches(','))
}
