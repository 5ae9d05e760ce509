//! What the project's tests do without the patch, and which of them reach the functions that it changes.
//!
//! The runs that tell this are the same for every finding on one version, so they are cached.

use std::{collections::BTreeMap, rc::Rc};

use anyhow::Result;
use casebook_model::proof::attempt::TestKind;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Python, python_files, test_files,
    test_run::{Selection, TestFunction, TestRun},
};
use crate::{
    corpus::Corpus,
    environment::Variant,
    languages::{Change, FindingTests},
};

/// A suite of more test functions would not end in time, so only the files near the change are surveyed.
const LARGEST_SUITE: usize = 3_000;
/// In seconds. A slower suite is not run whole for each change.
const QUICK_SUITE: f64 = 10.0;
const MOST_NEAR_FILES: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct ChangedFunction {
    path: String,
    /// Such as `Ledger.split`.
    name: String,
    /// In the unpatched file.
    line: u32,
}

pub struct Survey {
    pub corpus: Corpus,
    pub changed: Vec<ChangedFunction>,
    /// The test files that are named for a changed module or for the target's, the likeliest first.
    pub own_files: Vec<String>,
    /// Those, and the ones that name the target most.
    pub near_files: Vec<String>,
    /// Of the whole suite and, where that was cut short, of the near files.
    runs: Vec<TestRun>,
    pub is_quick_suite: bool,
}

impl Python {
    pub(super) fn survey(&mut self, tests: &FindingTests<'_>, change: &Change) -> Result<Rc<Survey>> {
        let survey = match self.survey.take() {
            Some(survey) => survey,
            None => Rc::new(Survey::make(self, tests, change)?),
        };
        Ok(self.survey.insert(survey).clone())
    }
}

fn cached_run(python: &mut Python, tests: &FindingTests<'_>, unpatched: &Variant, only: &[String]) -> Result<TestRun> {
    let key = ("survey", &unpatched.environment.entry.folder, &tests.builder.tools()?.entry.folder, only);
    let selection = Selection { only, skip: &[], is_survey: true };
    let (_, run) = tests.builder.replayer.cache.built(&key, |_| TestRun::of(python, tests, unpatched, selection))?;
    Ok(run)
}

impl Survey {
    fn make(python: &mut Python, tests: &FindingTests<'_>, change: &Change) -> Result<Self> {
        let request = json!({ "task": "functions", "changes": python_files(&change.patched.changes) });
        let changed: Vec<ChangedFunction> =
            python.ask(tests, &change.unpatched, TestKind::Property, request)?.result.unwrap_or_default();

        let corpus = Corpus::of([&change.unpatched.environment.files]);
        let own_files = test_files::named_for(&corpus, &test_files::Subject::of(tests, change));
        let near_files = near_files(&corpus, &own_files, tests, &changed);

        let mut runs = Vec::new();
        let size: usize = corpus.python_tests().map(|(_, text)| text.matches("def test").count()).sum();
        if (1..=LARGEST_SUITE).contains(&size) {
            runs.push(cached_run(python, tests, &change.unpatched, &[])?);
        }
        let whole = runs.first().filter(|run| run.has_started && run.is_complete && !run.functions.is_empty());
        let seconds = |run: &TestRun| run.functions.iter().map(|function| function.seconds).sum::<f64>();
        let is_quick_suite = size == 0 || whole.is_some_and(|run| seconds(run) <= QUICK_SUITE);
        if whole.is_none() && !near_files.is_empty() {
            runs.push(cached_run(python, tests, &change.unpatched, &near_files)?);
        }
        Ok(Self { corpus, changed, own_files, near_files, runs, is_quick_suite })
    }

    /// Those that have passed, each once.
    pub fn passing(&self) -> Vec<&TestFunction> {
        distinct(self.runs.iter().flat_map(|run| &run.functions))
    }

    /// Those of them that call a changed function.
    pub fn reaching(&self) -> Vec<&TestFunction> {
        let places: Vec<String> = self.changed.iter().map(|it| format!("{}:{}", it.path, it.line)).collect();
        distinct(self.runs.iter().flat_map(|run| places.iter().flat_map(move |place| run.reaching(place))))
    }

    /// The ids of the cases that fail without the patch.
    pub fn failing(&self) -> Vec<String> {
        self.runs.iter().flat_map(|run| &run.failed).map(|case| case.id.clone()).collect()
    }

    pub fn why_unloaded(&self, file: &str) -> Option<&str> {
        let is_within = |path: &str| file == path || file.starts_with(&format!("{path}/"));
        let mut unloaded = self.runs.iter().flat_map(|run| &run.unloaded);
        unloaded.find(|(path, _)| is_within(path)).map(|(_, why)| why.as_str())
    }

    /// For when no test has passed.
    pub fn first_trouble(&self) -> &str {
        let Some(run) = self.runs.last() else { return "the suite is too large, and no test file is near the change" };
        let unloaded = run.unloaded.values().next();
        unloaded.or(run.failed.first().map(|case| &case.why)).unwrap_or(&run.last_words)
    }
}

fn distinct<'a>(functions: impl Iterator<Item = &'a TestFunction>) -> Vec<&'a TestFunction> {
    let by_id: BTreeMap<&str, &TestFunction> =
        functions.filter(|function| function.passed > 0).map(|function| (function.id.as_str(), function)).collect();
    by_id.into_values().collect()
}

/// The ids of the quickest of these tests, as many as fit into the time.
pub fn quickest(mut functions: Vec<&TestFunction>, seconds: f64) -> Vec<String> {
    functions.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let mut left = seconds;
    let fits = |function: &&TestFunction| {
        left -= function.seconds;
        left >= 0.0
    };
    functions.into_iter().take_while(fits).map(|function| function.id.clone()).collect()
}

fn near_files(corpus: &Corpus, own: &[String], tests: &FindingTests<'_>, changed: &[ChangedFunction]) -> Vec<String> {
    let target = tests.subject.claim.target_name().map(|(name, _)| name);
    let names = target.into_iter().chain(changed.iter().filter_map(|function| function.name.split('.').next()));
    let naming = names.flat_map(|name| corpus.tests_naming(name).into_iter().take(2));

    let mut files: Vec<String> = Vec::new();
    for file in own.iter().map(String::as_str).take(2).chain(naming) {
        if files.len() < MOST_NEAR_FILES && !files.iter().any(|known| known == file) {
            files.push(file.to_owned());
        }
    }
    files
}
