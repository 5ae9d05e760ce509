//! JUnit XML, from pytest, nextest, vitest, Go or anything else.

mod xml;

use std::collections::{BTreeMap, HashMap};

use casebook_model::{
    findings::{claim::BugType, property::Outcome},
    text::{clipped, counted},
};

use self::xml::{Case, Report};
use super::{Content, Execution, Form, fast_check, go, hypothesis, javascript, jqwik, node, proptest, rapid};
use crate::ReadError;

pub fn read(xml: &str) -> Result<Content, ReadError> {
    let mut report = xml::parse(xml)?;
    let mut content = Content { at: report.at, ..Content::new(Form::Junit) };
    let is_go = report.has_go_version || report.cases.iter().any(Case::is_go);
    let suites = report.suites.to_lowercase();
    for case in report.cases.extract_if(.., |case| case.is_broken_suite()) {
        let name = [&case.class, &case.suite, &case.name].into_iter().find(|name| !name.is_empty());
        content.broke(name.map_or("a suite", String::as_str), case.error());
    }
    let nameless = report.cases.extract_if(.., |case| case.name.is_empty() && case.outcome != Outcome::Failed).count();
    if nameless > 0 && suites.contains("pytest") {
        // pytest names a test when it ends.
        content.broke("pytest", "it was stopped in the middle of a test, so tests may be missing");
    } else if nameless > 0 {
        content.warnings.push(format!("{} with no name and no failure left out", counted(nameless as i64, "test")));
    }
    for case in report.cases.iter_mut().filter(|case| case.name.is_empty()) {
        case.name = format!("{} (a test with no name)", case.suite).trim().into();
    }
    let flaky = report.cases.iter().filter(|case| case.is_flaky);
    content
        .warnings
        .extend(flaky.map(|case| {
            format!("{} failed, and passed on a later try; its failure is kept", clipped(&case.name, 200))
        }));

    content.executions.extend(if suites.contains("vitest") || suites.contains("jest tests") {
        javascript::executions(&Vec::from_iter(report.cases.iter().map(Case::as_javascript)))
    } else if report.is_from_node {
        javascript::executions(&Vec::from_iter(report.cases.iter().map(Case::as_node)))
    } else if suites.contains("pytest") || !report.statistics.is_empty() {
        from_pytest(&report)
    } else if is_go {
        go::without_mere_parents(report.cases.iter().map(Case::as_go).collect())
    } else {
        report.cases.iter().map(|case| case.execution(suites.contains("nextest"))).collect()
    });
    content.tool = content.executions.is_empty().then(|| "junit".into());
    Ok(match report.uuid {
        Some(uuid) => content.marked("nextest", &clipped(&uuid, 64)),
        None => content,
    })
}

fn from_pytest(report: &Report) -> Vec<Execution> {
    let counted = hypothesis::statistics(&report.statistics).into_iter();
    // JUnit spells `a/b.py::C::t` as class `a.b.C` and name `t`.
    let dotted = |node: &str| node.replacen(".py::", ".", 1).replace("::", ".").replace('/', ".");
    let mut counted: BTreeMap<String, Execution> = counted.map(|it| (dotted(&it.result.name), it)).collect();
    // A try that failed and was run again is listed with no outcome, as a pass is.
    let last: HashMap<_, _> =
        report.cases.iter().enumerate().map(|(at, case)| ((&case.class, &case.name), at)).collect();
    let is_retried = |at: usize, case: &Case| case.outcome == Outcome::Passed && last[&(&case.class, &case.name)] != at;
    let mut executions = Vec::new();
    for (_, case) in report.cases.iter().enumerate().filter(|(at, case)| !is_retried(*at, case)) {
        let known = counted.remove(&dotted(&format!("{}.{}", case.class, case.name)));
        let mut execution = known.unwrap_or_else(|| Execution::new(&case.node_id(), case.outcome));
        execution.outcome_is_inferred = false;
        match case.outcome {
            Outcome::Failed => hypothesis::judge(&mut execution, case.error()),
            outcome => execution.end(outcome, &case.message),
        }
        if case.kind == "pytest.xfail" {
            execution.fail_as_expected();
        }
        executions.push(execution);
    }
    executions.extend(counted.into_values());
    executions
}

impl Case {
    /// The message is often repeated in the body.
    fn error(&self) -> &str {
        if self.body.trim().is_empty() { &self.message } else { &self.body }
    }

    /// nextest repeats the failure in the output, which alone has the seed.
    fn all_output(&self) -> String {
        if self.output.contains(self.body.trim()) {
            self.output.clone()
        } else {
            format!("{}\n{}", self.output, self.body)
        }
    }

    /// Reporters make up a case for a file or a package that could not run.
    fn is_broken_suite(&self) -> bool {
        let is_made_up = ["TestMain", "[build failed]", "[setup failed]", "Test suite failed to run"]
            .contains(&self.name.as_str())
            || (self.name == self.class
                && self.name == self.suite
                && self.name.contains('.')
                && self.name.ends_with(['s', 'x']));
        (self.name.is_empty() && self.outcome == Outcome::Error)
            || (is_made_up && matches!(self.outcome, Outcome::Failed | Outcome::Error))
    }

    fn is_go(&self) -> bool {
        go::is_output(&self.body) || go::is_output(&self.output)
    }

    fn node_id(&self) -> String {
        let parts: Vec<&str> = self.class.split('.').filter(|part| !part.is_empty()).collect();
        let (folders, classes) =
            parts.split_at(parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(parts.len()));
        let file = (!folders.is_empty()).then(|| format!("{}.py", folders.join("/")));
        file.as_deref()
            .into_iter()
            .chain(classes.iter().copied())
            .chain([self.name.as_str()])
            .collect::<Vec<_>>()
            .join("::")
    }

    fn as_javascript(&self) -> javascript::Test {
        let milliseconds = match self.outcome {
            Outcome::Skipped => None,
            _ => self.seconds.map(|seconds| seconds * 1000.0),
        };
        // Jest's class is the test's name again.
        let places = [&self.file, &self.class, &self.suite].into_iter();
        let file = places.map(|it| it.trim()).find(|it| !it.is_empty() && *it != self.name).unwrap_or_default();
        let outcome = if fast_check::is_output(self.error()) { Outcome::Failed } else { self.outcome };
        javascript::Test {
            error: self.error().into(),
            milliseconds,
            ..javascript::Test::new(file, &self.name, outcome)
        }
    }

    /// As Node's other reporters give it. The class is always `test`, and the real error is the cause of a wrapper.
    fn as_node(&self) -> javascript::Test {
        let name = if self.suites.is_empty() {
            self.name.clone()
        } else {
            format!("{} > {}", self.suites.join(" > "), self.name)
        };
        let error = self.error().split_once("\n  cause: ").map_or(self.error(), |(_, cause)| cause);
        javascript::Test { error: node::without_code(error), ..javascript::Test::new(&self.file, &name, self.outcome) }
    }

    fn as_go(&self) -> Execution {
        let all = self.all_output();
        let package = if self.suite.is_empty() { &self.class } else { &self.suite };
        let execution = match rapid::judge(&self.name, &all) {
            _ if self.outcome == Outcome::Failed => go::judge(&self.name, &all),
            Some(execution) => execution,
            None => {
                let mut execution = Execution::new(&self.name, self.outcome);
                execution.end(self.outcome, &self.message);
                execution
            }
        };
        execution.within(package, false)
    }

    fn execution(&self, is_nextest: bool) -> Execution {
        let all = self.all_output();
        let holder = if self.class.is_empty() || self.suite.contains(&self.class) {
            self.suite.clone()
        } else {
            format!("{}/{}", self.suite, self.class)
        };
        if is_nextest || proptest::is_output(&all) {
            proptest::judge(&self.name, self.outcome, &all).within(&holder, false)
        } else if fast_check::is_output(self.error()) {
            fast_check::judge(&self.name, Outcome::Failed, self.error()).within(&holder, false)
        } else {
            self.plain(&all)
        }
    }

    fn plain(&self, all: &str) -> Execution {
        let is_full = self.class.is_empty() || self.name.starts_with(&self.class);
        let name = if is_full { self.name.clone() } else { format!("{}::{}", self.class, self.name) };
        let mut execution = Execution::new(&name, self.outcome);
        let has_failed = matches!(self.outcome, Outcome::Failed | Outcome::Error);
        match self.outcome {
            _ if has_failed && hypothesis::is_failure(self.error()) => hypothesis::judge(&mut execution, self.error()),
            // An error is the test's own fault, unless it comes with the input that caused it.
            Outcome::Error if jqwik::has_sample(all) => {
                execution.fail(self.error(), self.error(), "").types = vec![BugType::Crash];
            }
            Outcome::Failed => {
                execution.fail(if self.message.is_empty() { &self.body } else { &self.message }, self.error(), "");
            }
            outcome => execution.end(outcome, &self.message),
        }
        jqwik::complete(&mut execution, all);
        // A class with its package needs no suite to be told from others.
        let suite = if self.suite == self.class { "" } else { &self.suite };
        execution.within(suite, self.class.contains(['.', '/', '\\']))
    }
}
