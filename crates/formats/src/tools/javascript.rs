//! What JavaScript's test runners have in common.

use std::collections::HashMap;

use casebook_model::findings::property::{Outcome, plain_name};

use super::{Content, Execution, Form, fast_check};
use crate::files::digest;

pub struct Test {
    /// Empty if the reporter does not say.
    pub file: String,
    /// With its suites, joined by ` > `.
    pub name: String,
    pub outcome: Outcome,
    pub error: String,
    pub milliseconds: Option<f64>,
}

impl Test {
    pub fn new(file: &str, name: &str, outcome: Outcome) -> Self {
        Self { file: file.into(), name: name.into(), outcome, error: String::new(), milliseconds: None }
    }
}

/// The suites that are open at a line of an indented tree.
#[derive(Default)]
pub struct Suites<'a>(Vec<(usize, &'a str)>);

impl<'a> Suites<'a> {
    pub fn open(&mut self, indent: usize, name: &'a str) {
        self.0.retain(|suite| suite.0 < indent);
        self.0.push((indent, name));
    }

    pub fn full_name(&mut self, indent: usize, name: &str) -> String {
        self.0.retain(|suite| suite.0 < indent);
        self.0.iter().map(|suite| suite.1).chain([name]).collect::<Vec<_>>().join(" > ")
    }
}

pub fn executions(tests: &[Test]) -> Vec<Execution> {
    let mut timings: Vec<String> =
        tests.iter().filter_map(|it| Some(format!("{} {}", plain_name(&it.name), it.milliseconds?.round()))).collect();
    timings.sort();
    let likeness = (!timings.is_empty()).then(|| format!("~timings:{}", digest(&timings.join("\n"))));
    // A reporter may list a test with its suites, and tell of its failure without.
    let spellings: HashMap<String, &str> =
        tests.iter().filter(|it| it.name.contains(" > ")).map(|it| (plain_name(&it.name), &*it.name)).collect();
    let execution = |test: &Test| {
        let name = spellings.get(&test.name).copied().unwrap_or(&test.name);
        let file = test.file.replace('\\', "/");
        let mut execution = fast_check::judge(name, test.outcome, &test.error).within(&file, true);
        // Each reporter and machine spells the folders differently. A test that is in no suite goes by the file's name.
        let file_name = file.rsplit('/').next().filter(|file| file.contains('.') && !file.contains(' '));
        execution.result.scope = file_name.map(str::to_owned);
        let known_by = if name.contains(" > ") { None } else { file_name };
        execution.failures.iter_mut().for_each(|claim| claim.scope = known_by.map(str::to_owned));
        execution.result.marks.extend(likeness.clone());
        execution
    };
    tests.iter().map(execution).collect()
}

/// `broken` are the files and hooks that could not run, each with why. `advice` says how to have the tests named.
pub fn content(form: Form, runner: &str, tests: &[Test], broken: &[Test], advice: &str) -> Content {
    let mut content = Content::of(form, executions(tests));
    broken.iter().for_each(|it| {
        let name = if it.name == it.file { it.name.rsplit(['/', '\\']).next().unwrap_or_default() } else { &it.name };
        content.broke(name, &it.error)
    });
    if content.executions.is_empty() {
        content.tool = Some(runner.into());
        content.warnings.push(format!("it names no test{advice}"));
    }
    content
}
