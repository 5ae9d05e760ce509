//! pytest's terminal output.

use std::collections::HashMap;

use casebook_model::{
    findings::{claim::BugType, property::Outcome},
    pattern,
    text::Pattern,
};

use super::{Content, Execution, Form, found, hypothesis, number, total, unittest};

static SESSION: Pattern = pattern!(r"(?im)^=+ test session starts =+$");
static CLOSING: Pattern = pattern!(r"(?m)^=* ?\d+ (passed|failed|skipped|errors?|xfailed|xpassed)\b.* in [\d.]+s");
static ENDING: Pattern = pattern!(r"(?m)^=* ?(?:\d+ \w+.*|no tests ran) in [\d.]+ ?s");
/// pytest then exits with 5.
static NONE_RAN: Pattern = pattern!(r"(?m)^=* ?(?:no tests ran|\d+ deselected(?:, \d+ warnings?)?) in [\d.]+ ?s");
static FAULT_COUNT: Pattern = pattern!(r"(\d+) (?:subtests )?(?:failed|errors?)\b");
static EXPECTED: Pattern = pattern!(r"(?m)^=* ?(?:\d+ \w+, )*(\d+) xfailed\b.* in [\d.]+ ?s");
static BROKEN: Pattern = pattern!(
    r"(?m)^INTERNALERROR> (\S.*)$|^(ImportError while loading conftest .*|Fatal Python error: .*)$|^!+ (KeyboardInterrupt|_pytest\.outcomes\.Exit.*?) !+$|^\++ (Timeout) \++$|^ERROR: ((?:file or directory )?not found: .*)$"
);
static BANNER: Pattern = pattern!(r"^={3,} (.*?) ={3,}$|^-+ generated xml file");
static HEADING: Pattern = pattern!(r"^_+ (?:ERROR (?:at \w+ of|collecting) )?([^_ ].*?|_\w.*?) _+$");
/// A subtest is headed by its test, then its message or its parameters.
static SUBTEST_HEADING: Pattern = pattern!(r"^([^\[\s]+(?:\[.*?\])?) [\[(].*[\])]$");
static SUMMARY_LINE: Pattern = pattern!(
    r"^(?:\[gw\d+\] \[ *\d+%\] )?(?:(?<outcome>PASSED|FAILED|ERROR|XFAIL)|(?:[\[(].*?[\])] )?(?<subtest>SUBFAIL)(?:ED)?(?:[\[(].*?[\])])?) (?<name>\S+\.py(?:::[^\[\s]+\[.*?\]|::.+?)?)(?: - (?<why>.*))?$"
);
static VERBOSE_LINE: Pattern =
    pattern!(r"^(?<name>\S+\.py::.+?) (?<outcome>PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b");
static BARE_EXAMPLE: Pattern = pattern!(r"(?:Falsifying|Failing) (?:explicit )?(?:example|test case): (\w+)\(");
static WORKER_CRASH: Pattern = pattern!(r"(?m)^worker '\w+' crashed while running '(.+)'$");
static HOLDS_SUBTESTS: Pattern = pattern!(r"^\s*contains \d+ failed subtests?\s*$");

pub fn text(text: &str) -> Content {
    let is_pytest = SESSION.is_match(text) || CLOSING.is_match(text);
    let mut content = Content::new(Form::Text);
    SESSION.split(text).for_each(|part| content.extend(session(part, is_pytest)));

    if let Some(why) = BROKEN.captures_iter(text).last().and_then(|it| it.iter().skip(1).flatten().next()) {
        content.broke("pytest", why.as_str());
    } else if SESSION.find_iter(text).count() > ENDING.find_iter(text).count() {
        content.cut_off("pytest");
    } else if NONE_RAN.is_match(text) && !CLOSING.is_match(text) {
        content.broke("pytest", "it found no test to run");
    }
    if content.executions.is_empty() && is_pytest {
        content.tool = Some("pytest".into());
        content
            .warnings
            .push("it names no test; run pytest with --hypothesis-show-statistics, or with --junitxml".into());
    }
    content
}

/// Each heading under FAILURES, with its text.
fn tracebacks(text: &str) -> Vec<(&str, String)> {
    let mut sections: Vec<(&str, String)> = Vec::new();
    let mut in_failures = false;
    let mut in_section = false;
    for line in text.lines().map(str::trim_end) {
        if BANNER.is_match(line) {
            in_failures = found(&BANNER, line).is_some_and(|title| title.eq_ignore_ascii_case("failures"));
            in_section = false;
        } else if in_failures && let Some(heading) = found(&HEADING, line) {
            sections.push((heading, String::new()));
            in_section = true;
        } else if in_section && let Some((_, body)) = sections.last_mut() {
            body.extend([line, "\n"]);
        }
    }
    sections
}

/// The traceback of a Hypothesis test that was run as a plain script.
fn script_traceback(text: &str) -> Option<(&str, String)> {
    if !text.contains("Traceback") || unittest::is_output(text) {
        return None;
    }
    Some((found(&BARE_EXAMPLE, text)?, text.to_owned()))
}

/// `a.py::Class::test[x::y]` is headed `Class.test[x::y]`.
fn heading_of(name: &str) -> String {
    let test = name.split_once("::").map_or(name, |(_, test)| test);
    let (path, parameters) = test.split_at(test.find('[').unwrap_or(test.len()));
    path.replace("::", ".") + parameters
}

fn session(text: &str, is_pytest: bool) -> Content {
    let mut tests = Tests::with_statistics(text);
    let mut sections = tracebacks(text);
    if is_pytest {
        text.lines().for_each(|line| tests.read_outcome(line));
    } else if sections.is_empty() {
        sections.extend(script_traceback(text));
    }
    let warnings = tests.settle_retries();
    tests.read_tracebacks(sections);
    tests.judge_by_summary();

    let named = tests.executions.iter().filter(|it| it.was_expected_to_fail).count();
    let unnamed_expected_failures = (number(&EXPECTED, text).unwrap_or(0) as usize).saturating_sub(named);
    let mut content = Content { warnings, unnamed_expected_failures, ..Content::of(Form::Text, tests.executions) };

    let stated = ENDING.find_iter(text).map(|line| total(&FAULT_COUNT, line.as_str())).max().unwrap_or(0);
    // pytest counts a test once for each subtest that fails, and again if its teardown breaks.
    let read = content.unsuccessful().max(tests.faults_listed).max(tests.tracebacks_read);
    content.reconcile("pytest", stated, read);
    content
}

/// The tests of one session, as its statistics, its lists and its tracebacks tell of them.
#[derive(Default)]
struct Tests<'a> {
    executions: Vec<Execution>,
    /// Where each name's last try is.
    places: HashMap<String, usize>,
    /// What the short summary gives as the reason, by place.
    reasons: HashMap<usize, &'a str>,
    /// The places of the tests that have a failed subtest.
    with_failed_subtest: Vec<usize>,
    faults_listed: usize,
    tracebacks_read: usize,
}

impl<'a> Tests<'a> {
    fn with_statistics(text: &str) -> Self {
        let executions = hypothesis::statistics(text);
        let places = executions.iter().enumerate().map(|(at, it)| (it.result.name.clone(), at)).collect();
        Self { executions, places, ..Self::default() }
    }

    fn place(&mut self, name: &str, outcome: Outcome) -> usize {
        *self.places.entry(name.to_owned()).or_insert_with(|| {
            self.executions.push(Execution::new(name, outcome));
            self.executions.len() - 1
        })
    }

    fn is_last_try(&self, at: usize) -> bool {
        self.places.get(&self.executions[at].result.name).is_none_or(|last| *last == at)
    }

    fn read_outcome(&mut self, line: &'a str) {
        let summary = SUMMARY_LINE.captures(line.trim_end());
        let is_summary = summary.is_some();
        let Some(line) = summary.or_else(|| VERBOSE_LINE.captures(line)) else { return };
        let word = line.name("outcome").map_or("FAILED", |word| word.as_str());
        let outcome = match word {
            "PASSED" | "XPASS" => Outcome::Passed,
            "FAILED" => Outcome::Failed,
            "ERROR" => Outcome::Error,
            _ => Outcome::Skipped,
        };
        self.faults_listed += usize::from(is_summary && outcome.is_unsuccessful());

        let at = self.place(&line["name"], outcome);
        if self.with_failed_subtest.last() == Some(&at) {
            return;
        }
        self.with_failed_subtest.extend(line.name("subtest").map(|_| at));
        let why = line.name("why").map_or("", |why| why.as_str());
        let execution = &mut self.executions[at];
        execution.end(outcome, if outcome == Outcome::Error { why } else { "" });
        execution.outcome_is_inferred = false;
        if word == "XFAIL" {
            execution.fail_as_expected();
        }
        self.reasons.insert(at, why);
    }

    /// Each try of a test that was run again has statistics, but only the last has an outcome and a traceback. Gives a
    /// warning for each failure that is hidden so.
    fn settle_retries(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        for at in 0..self.executions.len() {
            if self.is_last_try(at) {
                continue;
            }
            let result = &self.executions[at].result;
            let last = &self.executions[self.places[&result.name]].result;
            if result.outcome == Outcome::Failed && last.outcome == Outcome::Passed {
                let name = &last.name;
                warnings.push(format!("{name} failed, and passed on a later try; pytest does not show how it failed"));
            }
            self.executions[at].outcome_is_inferred = false;
        }
        warnings
    }

    fn read_tracebacks(&mut self, sections: Vec<(&str, String)>) {
        // A heading lacks the file, so two files' tests of one name are taken in order.
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, execution) in self.executions.iter().enumerate().rev() {
            if self.is_last_try(at) && execution.result.outcome != Outcome::Passed {
                waiting.entry(heading_of(&execution.result.name)).or_default().push(at);
            }
        }
        for (heading, traceback) in sections {
            self.tracebacks_read += 1;
            if let Some(name) = found(&WORKER_CRASH, &traceback) {
                let at = self.place(name, Outcome::Failed);
                self.executions[at].fail("its worker crashed", &traceback, "python").types = vec![BugType::Crash];
                continue;
            }

            let parent = found(&SUBTEST_HEADING, heading);
            let name = parent.unwrap_or(heading);
            let places = waiting.entry(name.to_owned()).or_default();
            if places.is_empty() {
                places.push(self.executions.len());
                self.executions.push(Execution::new(name, Outcome::Failed));
            }
            // A test's own traceback follows those of its subtests.
            let at = if parent.is_some() { places.last().copied() } else { places.pop() };
            if let Some(at) = at
                && !HOLDS_SUBTESTS.is_match(&traceback)
            {
                hypothesis::judge(&mut self.executions[at], &traceback);
            }
        }
    }

    /// With `--tb=no`, a failure is known only by its line in the short summary.
    fn judge_by_summary(&mut self) {
        for at in 0..self.executions.len() {
            let is_last_try = self.is_last_try(at);
            let execution = &mut self.executions[at];
            if is_last_try && execution.result.outcome == Outcome::Failed && execution.failures.is_empty() {
                let is_inferred = execution.outcome_is_inferred;
                hypothesis::judge(execution, self.reasons.get(&at).copied().unwrap_or_default());
                execution.outcome_is_inferred = is_inferred;
            }
        }
    }
}
