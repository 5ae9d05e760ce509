//! The output of test runners, property-testing libraries and linters.

pub(crate) mod fast_check;
pub(crate) mod go;
pub(crate) mod hypothesis;
pub(crate) mod javascript;
pub(crate) mod jest;
pub(crate) mod jqwik;
pub(crate) mod junit;
pub(crate) mod mocha;
pub(crate) mod node;
pub mod propcheck;
pub(crate) mod proptest;
pub(crate) mod pytest;
pub(crate) mod rapid;
pub(crate) mod sarif;
pub(crate) mod tap;
pub(crate) mod unittest;
pub(crate) mod vitest;

use casebook_model::{
    Time,
    findings::{
        claim::{BugType, Claim},
        property::{Outcome, PropertyResult},
    },
    ingest::run::{Finding, Inventory},
    pattern,
    text::{Pattern, clipped, counted},
};

use crate::agents::Session;

const MAX_OUTPUT: usize = 20_000;
static VALUES: Pattern = pattern!(
    r#""[^"]*"|'[^']*'|\[[^\]]*\]|(?i:\b0x[0-9a-f]+\b|@[0-9a-f]{4,}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)|-?\d[\d.e+-]*"#
);
static FILE_PATH: Pattern = pattern!(r"[\w.-]+(?:\\[\w.-]+)+\.[a-z]{1,4}\b");

/// Two files of one form never describe the same execution. The better informed come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Form {
    Observations,
    Junit,
    Text,
    Json,
    Statistics,
    Report,
}

/// What one file says.
#[derive(Debug)]
pub(crate) struct Content {
    pub form: Form,
    pub executions: Vec<Execution>,
    /// Those that belong to no property.
    pub findings: Vec<Finding>,
    pub inventory: Inventory,
    pub sessions: Vec<Session>,
    /// Failures that proptest has saved, which name no test.
    pub saved_seeds: Vec<Claim>,
    /// A tool that ran, even if it has nothing to report.
    pub tool: Option<String>,
    pub at: Option<Time>,
    /// How many tests failed as they were expected to, without the file saying which.
    pub unnamed_expected_failures: usize,
    pub warnings: Vec<String>,
    /// Parts of the file that were lost.
    pub faults: Vec<String>,
}

impl Content {
    pub fn new(form: Form) -> Self {
        Self {
            form,
            executions: Vec::new(),
            findings: Vec::new(),
            inventory: Inventory::default(),
            sessions: Vec::new(),
            saved_seeds: Vec::new(),
            tool: None,
            at: None,
            unnamed_expected_failures: 0,
            warnings: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub fn of(form: Form, executions: Vec<Execution>) -> Self {
        Self { executions, ..Self::new(form) }
    }

    /// Whether something ran.
    pub fn has_results(&self) -> bool {
        !self.executions.is_empty() || self.tool.is_some()
    }

    pub fn is_empty(&self) -> bool {
        let lengths = [self.findings.len(), self.sessions.len(), self.saved_seeds.len()];
        !self.has_results() && lengths == [0; 3] && self.inventory == Inventory::default()
    }

    pub fn extend(&mut self, other: Self) {
        self.executions.extend(other.executions);
        self.findings.extend(other.findings);
        self.inventory.properties.extend(other.inventory.properties);
        self.inventory.calibrations.extend(other.inventory.calibrations);
        self.sessions.extend(other.sessions);
        self.saved_seeds.extend(other.saved_seeds);
        self.tool = self.tool.take().or(other.tool);
        self.at = self.at.max(other.at);
        self.unnamed_expected_failures += other.unnamed_expected_failures;
        self.warnings.extend(other.warnings);
        self.faults.extend(other.faults);
    }

    /// Records that a tool, or a part of a suite, could not run at all.
    pub fn broke(&mut self, name: &str, why: &str) {
        let why = why.split_whitespace().take(100).collect::<Vec<_>>().join(" ");
        let mut execution = Execution::new(name, Outcome::Error);
        execution.end(Outcome::Error, &why);
        self.warnings.push(format!("{} did not run to its end: {}", execution.result.name, clipped(&why, 300)));
        self.executions.push(execution);
    }

    /// How many tests ended in a way that makes their runner fail.
    pub fn unsuccessful(&self) -> usize {
        self.executions.iter().filter(|it| it.result.outcome.is_unsuccessful()).count()
    }

    /// Holds the failures that were `read` against the number that the runner's own summary has `stated`. One that was
    /// not read must not look like a pass.
    pub fn reconcile(&mut self, runner: &str, stated: usize, read: usize) {
        if stated > read {
            let failures = counted(stated as i64, "failure");
            let note = format!("{runner} counts {failures}, but Casebook could read {read} in its output");
            let mut execution = Execution::new(runner, Outcome::Error);
            execution.end(Outcome::Error, &note);
            self.executions.push(execution);
            self.warnings.push(note);
        }
    }

    /// Records that the output stops before the runner's summary, as when the runner is killed.
    pub fn cut_off(&mut self, runner: &str) {
        self.broke(runner, "its output ends before its closing line, so tests may be missing");
    }

    /// Gives every result a mark; see [`PropertyResult::marks`].
    pub fn marked(mut self, kind: &str, value: &str) -> Self {
        self.executions.iter_mut().for_each(|it| it.result.marks.push(format!("{kind}:{value}")));
        self
    }
}

/// One test's result, with the failures that it found.
#[derive(Debug)]
pub(crate) struct Execution {
    pub result: PropertyResult,
    pub failures: Vec<Claim>,
    /// The package, suite or file that holds the test, where its name does not say. Empty if it is not known.
    pub scope: String,
    /// It failed, as it was marked to.
    pub was_expected_to_fail: bool,
    /// The file gave counts, and no outcome.
    pub outcome_is_inferred: bool,
    /// Its passing cases include the replays of saved seeds.
    pub counts_replays: bool,
}

impl Execution {
    pub fn new(name: &str, outcome: Outcome) -> Self {
        let result = PropertyResult::new(clipped(name.replace(char::is_control, " ").trim(), 400), outcome);
        let (failures, scope) = Default::default();
        Self { result, failures, scope, was_expected_to_fail: false, outcome_is_inferred: false, counts_replays: false }
    }

    /// Says where the test is. Unless its name `is_telling`, that also becomes a part of what its failures are known by.
    pub fn within(mut self, scope: &str, is_telling: bool) -> Self {
        let scope = scope.trim();
        self.scope = scope[scope.ceil_char_boundary(scope.len().saturating_sub(400))..].replace('\0', " ");
        let known_by = Some(self.scope.clone()).filter(|scope| !is_telling && !scope.is_empty());
        self.failures.iter_mut().for_each(|claim| claim.scope.clone_from(&known_by));
        self.result.scope = known_by;
        self
    }

    pub fn fail_as_expected(&mut self) {
        self.failures.clear();
        self.result.outcome = Outcome::Skipped;
        self.was_expected_to_fail = true;
        self.outcome_is_inferred = false;
        self.result.note.get_or_insert("it is expected to fail".into());
    }

    /// Ends without a finding, for the reason given.
    pub fn end(&mut self, outcome: Outcome, why: &str) {
        self.result.outcome = outcome;
        self.result.note = Some(clipped(why.trim(), 500)).filter(|it| !it.is_empty());
    }

    /// Adds a failure, and gives its claim to be completed.
    pub fn fail(&mut self, error: &str, output: &str, language: &str) -> &mut Claim {
        let name = &self.result.name;
        let error = clipped(error.trim().lines().next().unwrap_or_default(), 120);
        let short =
            name.split_once("::").filter(|(file, _)| file.ends_with(".py")).map_or(name.as_str(), |(_, test)| test);
        self.result.outcome = Outcome::Failed;
        self.failures.push(Claim {
            title: if error.is_empty() { format!("{short} fails") } else { format!("{short}: {error}") },
            target: Some(name.clone()),
            property: Some(name.clone()),
            types: vec![BugType::Logic],
            signature: Some(signature_of(&error)),
            output: Some(tail(output.trim_matches('\n').trim_end()).to_owned()),
            language: Some(language.to_owned()),
            ..Claim::default()
        });
        let last = self.failures.len() - 1;
        &mut self.failures[last]
    }
}

/// An error's first line, without the values that change from one seed to the next, and with Unix's paths.
pub(crate) fn signature_of(error: &str) -> String {
    let line = clipped(error.trim().lines().next().unwrap_or_default(), 120);
    let line = FILE_PATH.replace_all(&line, |path: &regex::Captures| path[0].replace('\\', "/"));
    format!("failure {}", VALUES.replace_all(&line, "_"))
}

/// The sum of the first group of every match.
pub(crate) fn total(pattern: &Pattern, text: &str) -> usize {
    let counts = pattern.captures_iter(text).filter_map(|it| it.get(1)?.as_str().parse::<usize>().ok());
    counts.fold(0, usize::saturating_add)
}

fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT))..]
}

/// The first group of the first match.
pub(crate) fn found<'a>(pattern: &Pattern, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

pub(crate) fn number(pattern: &Pattern, text: &str) -> Option<i64> {
    found(pattern, text)?.parse().ok()
}

/// A word that a shell takes as it stands. Commands are only shown, but people paste them.
pub(crate) fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-.:/=".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
