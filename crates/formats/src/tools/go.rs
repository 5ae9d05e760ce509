//! The output of `go test`, with `-v`, `-json` or neither, and of gotestsum.

use std::collections::{BTreeMap, HashMap, HashSet};

use casebook_model::{
    findings::{
        claim::{BugType, Claim},
        property::Outcome,
    },
    pattern,
    text::Pattern,
};
use serde_json::Value;

use super::{Content, Execution, Form, found, rapid, signature_of};

static SIGN: Pattern = pattern!(
    r"(?m)\[rapid\]|^\s*--- (?:PASS|FAIL): \S+ \(|^(?:ok  |FAIL)\t\S+[\t ]|^DONE \d+ (?:tests?|runs?)\b|^=== RUN +\S+$|^panic: test timed out after"
);
static TEST: Pattern = pattern!(r"^\s*(?:=== (RUN|CONT|NAME|PAUSE)|--- (PASS|FAIL|SKIP):) +(\S+)");
/// How gotestsum heads a test in its summary, and ends one in its list.
static SUMMED: Pattern = pattern!(r"^=== (FAIL|SKIP): (\S+) ([^\s(]*)");
static LISTED: Pattern = pattern!(r"^(?:PASS|FAIL|SKIP) (?:(\S+?)\.)?((?:Test|Fuzz|Example)\S*)(?: \(|$)");
static PACKAGE: Pattern = pattern!(r"^(ok|FAIL|\?) *\s(\S+)\s+(?:[\d.]+m?s|\(cached\)|(\[[^\]]*\]))");
static PANIC: Pattern = pattern!(r"(?m)^\s*(panic: .*?)(?: \[recovered.*\])?$");
/// These end a package's tests, whichever of them is running.
static STOPPED: Pattern = pattern!(r"^(?:panic: test timed out after|fatal error: |signal: |\*\*\* Test killed)");
static DONE: Pattern = pattern!(r"(?m)^DONE .*\b\d+ (?:failures?|errors?)\b");
/// The words that the author of a testify assertion added to it.
static REMARK: Pattern = pattern!(r"(?m)^\s*Messages:[ \t]+(\S.*)");
/// testify puts its message on a later line.
static MESSAGE: Pattern = pattern!(r"(?m)^\s*(?:Error:[ \t]{2,}|\S+\.go:\d+: +)(\S.*)");

/// The text that `go test -json` wraps, package by package, with each line put under its test.
pub fn text_of_events(events: &[Value]) -> Option<String> {
    let mut packages: BTreeMap<&str, String> = BTreeMap::new();
    for event in events.iter().filter(|event| event["Action"] == "output") {
        let heading = event["Test"].as_str().map_or("PASS\n".into(), |test| format!("=== NAME {test}\n"));
        let text = packages.entry(event["Package"].as_str().unwrap_or_default()).or_default();
        text.extend([&heading, event["Output"].as_str().unwrap_or_default().trim_end_matches('\n'), "\n"]);
    }
    let has_failed = |package: &str| {
        events.iter().any(|event| event["Action"] == "fail" && event["Test"].is_null() && event["Package"] == package)
    };
    // The last line names the package even if its own was cut off.
    let closed = |(package, text): (&&str, &String)| {
        let is_untold = !text.contains(&format!("\nFAIL\t{package}")) && has_failed(package);
        format!("{text}{}\t{package}\t0s\n", if is_untold { "FAIL" } else { "ok  " })
    };
    (!packages.is_empty()).then(|| packages.iter().map(closed).collect())
}

/// Whether a test's log is `go test`'s.
pub fn is_output(text: &str) -> bool {
    text.contains("[rapid]") || text.lines().any(|line| TEST.is_match(line))
}

#[derive(Default)]
struct Test<'a> {
    package: Option<&'a str>,
    name: &'a str,
    /// `None` while it has not ended.
    outcome: Option<Outcome>,
    output: String,
}

#[derive(Default)]
struct Log<'a> {
    tests: Vec<Test<'a>>,
    /// The tests of the package whose last line is still to come.
    open: HashMap<&'a str, usize>,
    first_open: usize,
    current: Option<usize>,
    /// The first test of gotestsum's summary, while that lasts.
    summary_from: Option<usize>,
    /// How many tests belong to runs whose summary has ended.
    summed: usize,
    /// What was printed outside any test.
    loose: String,
    /// The package whose last line is still to come was stopped, and that has been recorded.
    is_stopped: bool,
}

fn outcome_of(word: &str) -> Option<Outcome> {
    [("PASS", Outcome::Passed), ("FAIL", Outcome::Failed), ("SKIP", Outcome::Skipped)]
        .iter()
        .find(|it| it.0 == word)
        .map(|it| it.1)
}

impl<'a> Log<'a> {
    fn begin(&mut self, test: Test<'a>) -> usize {
        self.tests.push(test);
        self.tests.len() - 1
    }

    /// The summary tells again of each test of its run that did not pass.
    fn end_summary(&mut self) {
        let Some(from) = self.summary_from.take() else { return };
        let summary = self.tests.split_off(from);
        let told = HashSet::<&str>::from_iter(summary.iter().map(|it| it.name));
        let mut own = self.tests.split_off(self.summed);
        own.retain(|it| it.outcome == Some(Outcome::Passed) || !told.contains(it.name));
        self.tests.extend(own.into_iter().chain(summary));
        self.open = HashMap::new();
        self.first_open = self.tests.len();
        self.summed = self.tests.len();
    }

    fn line(&mut self, line: &'a str, content: &mut Content) {
        let part = |found: &regex::Captures<'a>, group: usize| found.get(group).map_or("", |it| it.as_str());
        // Under gotestsum's heading for a test, such a line is part of what it printed.
        if self.summary_from.is_none()
            && let Some(it) = TEST.captures(line)
        {
            let name = part(&it, 3);
            let outcome = outcome_of(part(&it, 2));
            // With -count, a name starts over.
            let starts_over =
                |at: &usize| part(&it, 1) == "RUN" || (outcome.is_some() && self.tests[*at].outcome.is_some());
            let at = match self.open.get(name).filter(|at| !starts_over(at)) {
                Some(at) => *at,
                None => self.begin(Test { name, ..Test::default() }),
            };
            self.open.insert(name, at);
            self.tests[at].outcome = outcome.or(self.tests[at].outcome);
            self.current = Some(at);
        } else if let Some(it) = SUMMED.captures(line) {
            let package = Some(part(&it, 2));
            let name = part(&it, 3);
            self.summary_from.get_or_insert(self.tests.len());
            self.current =
                Some(self.begin(Test { package, name, outcome: outcome_of(part(&it, 1)), output: String::new() }));
        } else if let Some(it) = LISTED.captures(line) {
            if let Some(at) = self.open.remove(part(&it, 2)) {
                self.tests[at].package = Some(part(&it, 1));
            }
            self.current = None;
        } else if let Some(it) = PACKAGE.captures(line) {
            let package = part(&it, 2);
            let own = &mut self.tests[self.first_open..];
            own.iter_mut().for_each(|test| test.package = test.package.or(Some(package)));
            let is_explained =
                std::mem::take(&mut self.is_stopped) || own.iter().any(|test| test.outcome == Some(Outcome::Failed));
            if part(&it, 1) == "FAIL" && !is_explained {
                let last = own.last().and_then(|test| found(&PANIC, &test.output)).unwrap_or_default();
                content.broke(package, &format!("it failed {} {last} {}", part(&it, 3), self.loose));
            }
            self.open = HashMap::new();
            self.first_open = self.tests.len();
            self.current = None;
            self.loose = String::new();
        } else if STOPPED.is_match(line) && !self.is_stopped {
            content.broke("go test", line);
            self.current = None;
            self.is_stopped = true;
        } else if line == "=== Errors" {
            self.current =
                Some(self.begin(Test { package: Some("go test"), outcome: Some(Outcome::Failed), ..Test::default() }));
        } else if ["PASS", "FAIL", "=== Failed", "=== Skipped"].contains(&line) || line.starts_with("DONE ") {
            self.current = None;
            if line.starts_with("DONE ") {
                self.end_summary();
            }
        } else {
            self.current.map_or(&mut self.loose, |at| &mut self.tests[at].output).extend([line, "\n"]);
        }
    }
}

pub fn text(text: &str) -> Content {
    let mut content = Content::new(Form::Text);
    if !SIGN.is_match(text) {
        return content;
    }
    let mut log = Log::default();
    text.lines().for_each(|line| log.line(line, &mut content));
    log.end_summary();
    let mut executions = Vec::new();
    for Test { package, name, outcome, output } in log.tests {
        let package = package.filter(|it| *it != ".");
        if name.is_empty() {
            content.broke(package.unwrap_or("go test"), &output);
        } else {
            executions.push(execution(name, outcome, &output).within(package.unwrap_or_default(), false));
        }
    }
    content.executions.extend(without_mere_parents(executions));

    // A parent counts among the failures, so only whether there is any can be compared.
    let says_failed = text.lines().any(|line| line == "FAIL") || DONE.is_match(text);
    content.reconcile("go test", usize::from(says_failed), content.unsuccessful());
    content.tool = (content.executions.is_empty() && !text.contains("[rapid]")).then(|| "go test".into());
    content
}

/// `outcome` is `None` for a test that has no closing line.
fn execution(name: &str, outcome: Option<Outcome>, output: &str) -> Execution {
    if outcome == Some(Outcome::Failed) {
        return judge(name, output);
    }
    rapid::judge(name, output).unwrap_or_else(|| {
        let mut execution = Execution::new(name, outcome.unwrap_or(Outcome::Error));
        if outcome.is_none() {
            execution.end(Outcome::Error, found(&PANIC, output).unwrap_or("it did not end"));
        }
        execution
    })
}

/// Reads the log of a test that failed.
pub fn judge(name: &str, output: &str) -> Execution {
    let checked = rapid::judge(name, output);
    let has_own_fault = checked.as_ref().is_none_or(|it| it.result.outcome == Outcome::Passed);
    let mut execution = checked.unwrap_or_else(|| Execution::new(name, Outcome::Failed));
    if !has_own_fault {
        return execution;
    }
    match found(&PANIC, output) {
        Some(panic) => execution.fail(panic, output, "go").types = vec![BugType::Crash],
        None => _ = fail_as_logged(&mut execution, first_message(output).unwrap_or_default(), output),
    }
    execution
}

fn first_message(output: &str) -> Option<&str> {
    let messages = MESSAGE.captures_iter(output).filter_map(|it| it.get(1));
    messages.map(|it| it.as_str()).find(|it| !it.starts_with("[rapid]"))
}

/// Adds a failure that is told by what the test logged. `general` is what would tell of it without that log.
pub fn fail_as_logged<'a>(execution: &'a mut Execution, general: &str, output: &str) -> &'a mut Claim {
    let message = first_message(output).unwrap_or(general);
    let error = match found(&REMARK, output) {
        Some(remark) => format!("{} ({remark})", message.trim_end_matches([':', ' '])),
        None => message.to_owned(),
    };
    let claim = execution.fail(&error, output, "go");
    claim.general_signature = (error != general).then(|| signature_of(general));
    claim
}

/// A test fails along with its subtests. That is no result of its own, unless it also says something.
pub fn without_mere_parents(mut executions: Vec<Execution>) -> Vec<Execution> {
    let failed = executions.iter().filter(|it| it.result.outcome != Outcome::Passed);
    let parents: HashSet<(String, String)> = failed
        .flat_map(|it| {
            it.result.name.match_indices('/').map(|(end, _)| (it.scope.clone(), it.result.name[..end].into()))
        })
        .collect();
    let is_silent = |it: &Execution| {
        let says_something = |text: &str| MESSAGE.is_match(text) || PANIC.is_match(text) || text.contains("[rapid]");
        !it.failures.is_empty() && !it.failures.iter().filter_map(|claim| claim.output.as_deref()).any(says_something)
    };
    executions.retain(|it| !(is_silent(it) && parents.contains(&(it.scope.clone(), it.result.name.clone()))));
    executions
}
