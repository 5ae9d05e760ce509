//! Putting a regression test into the project's own test file for the target, if it holds there.

use anyhow::Result;
use casebook_formats::patch::{Applied, FileChange, Tree};
use casebook_model::{
    findings::regression_test::RegressionTest,
    proof::{FittedTest, attempt::TestKind},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    Python,
    formatting::format,
    project_tests::{self, Selection},
    test_files::for_module,
};
use crate::{
    corpus::Corpus,
    environment::Variant,
    languages::{FindingTests, ProjectSource},
};

/// How many of the project's test files are tried.
const MOST_CANDIDATES: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Joining {
    /// `names` are those of the tests that were added.
    Joined {
        text: String,
        names: Vec<String>,
    },
    Refused(String),
}

/// Why a test does not go into one of the project's files.
enum Obstacle {
    /// It could not be put there, or could not run there. That says nothing against the test.
    Untried(String),
    /// It ran there, and did not hold. In a file of its own it would meet the same fixtures and the same other tests.
    Fault(String),
}

pub fn place_test(
    python: &mut Python,
    tests: &FindingTests<'_>,
    project: &mut ProjectSource<'_>,
    test: RegressionTest,
) -> Result<FittedTest> {
    let mut first_refusal = None;
    let mut first_fault = None;
    for path in candidate_files(tests, project, &test) {
        match join(python, tests, project, &test.code, &path)? {
            Ok(change) => {
                let patch = Applied { changes: vec![change], repairs: Vec::new() }.git_patch();
                return Ok(FittedTest::Joined { path, patch });
            }
            Err(Obstacle::Untried(why)) => {
                first_refusal.get_or_insert(format!("The test could not go into `{path}`: {why}"));
            }
            Err(Obstacle::Fault(why)) => {
                first_fault.get_or_insert(format!("The test does not hold in `{path}`: {why}."));
            }
        }
    }

    let no_file = format!("No test file for the target is in {}, so the test gets a new one", project.source.version);
    match first_fault {
        Some(fault) => project.test_fault = Some(fault),
        None => project.notes.push(first_refusal.unwrap_or(no_file)),
    }
    let new_file = FileChange { path: test.path.clone(), before: None, after: Some(test.code) };
    let code = format(python, tests, project, new_file)?.after.unwrap_or_default();
    Ok(FittedTest::NewFile { test: RegressionTest { path: test.path, code } })
}

/// The likeliest first. One that the patch changes is left out, since the two diffs would clash.
fn candidate_files(tests: &FindingTests<'_>, project: &ProjectSource<'_>, test: &RegressionTest) -> Vec<String> {
    let source = &project.source.files;
    let corpus = Corpus::of([source]);
    let candidates = if source.paths.contains(&test.path) {
        vec![test.path.as_str()]
    } else {
        let (target, holder) = tests.subject.claim.target_name().unwrap_or_default();
        let names = Vec::from_iter([target].into_iter().chain(holder).filter(|name| !name.is_empty()));
        let modules = tests.target_file.iter().chain(project.patched.changes.iter().map(|change| &change.path));
        modules
            .map(|module| for_module(&source.paths, module, &names, |name| corpus.tests_naming(name)))
            .find(|files| !files.is_empty())
            .unwrap_or_default()
    };

    let is_untouched = |path: &&str| !project.patched.touches(path.strip_prefix(project.root).unwrap_or(path));
    candidates.into_iter().filter(is_untouched).take(MOST_CANDIDATES).map(str::to_owned).collect()
}

/// The file with the test in it, or else why the test cannot go there.
fn join(
    python: &mut Python,
    tests: &FindingTests<'_>,
    project: &mut ProjectSource<'_>,
    code: &str,
    path: &str,
) -> Result<Result<FileChange, Obstacle>> {
    let before = project.source.files.read(path);
    let (target, _) = tests.subject.claim.target_name().unwrap_or_default();
    let request = json!({ "task": "join", "text": before, "code": code, "target": target });
    let (text, names) = match python.ask(tests, project.patched, TestKind::Property, request)?.result {
        Some(Joining::Joined { text, names }) => (text, names),
        Some(Joining::Refused(why)) => return Ok(Err(Obstacle::Untried(why))),
        None => return Ok(Err(Obstacle::Untried("it could not be rewritten".into()))),
    };

    let change = format(python, tests, project, FileChange { path: path.into(), before, after: Some(text) })?;
    Ok(match try_in_place(python, tests, project, &change, &names)? {
        Some(obstacle) => Err(obstacle),
        None => Ok(change),
    })
}

/// The changed test file, as the harness is to run it.
struct JoinedFile {
    path: String,
    /// What it changes in the built code.
    built_changes: Vec<FileChange>,
    tree_with_test: Option<String>,
    tree_without_test: Option<String>,
}

impl JoinedFile {
    /// A test file that was installed with the code runs from there, and any other from the source.
    fn lay_out(
        python: &mut Python,
        tests: &FindingTests<'_>,
        project: &ProjectSource<'_>,
        change: &FileChange,
    ) -> Self {
        let built = &project.patched.environment.files;
        match change.path.strip_prefix(project.root) {
            Some(installed) if built.read(installed) == change.before => Self {
                path: installed.into(),
                built_changes: vec![FileChange { path: installed.into(), ..change.clone() }],
                tree_with_test: None,
                tree_without_test: None,
            },
            _ => Self {
                path: change.path.clone(),
                built_changes: Vec::new(),
                tree_with_test: python.tree_of(tests.builder, project.source, std::slice::from_ref(change)),
                tree_without_test: python.tree_of(tests.builder, project.source, &[]),
            },
        }
    }
}

/// In their file, the tests with these `names` must pass with the patch, fail without it, and break no other test.
fn try_in_place(
    python: &mut Python,
    tests: &FindingTests<'_>,
    project: &ProjectSource<'_>,
    change: &FileChange,
    names: &[String],
) -> Result<Option<Obstacle>> {
    let file = JoinedFile::lay_out(python, tests, project, change);
    let built = &project.patched.environment;
    let fixed = Variant::patched(built, [project.patched.changes.as_slice(), &file.built_changes].concat());
    let unfixed = Variant::patched(built, file.built_changes.clone());
    let whole_file = Selection {
        files: &[&file.path],
        other_tree: file.tree_with_test.as_deref(),
        name: names.first().map_or("", String::as_str),
        only: None,
    };

    let is_ours = |id: &&String| id.split(['[', ':']).any(|part| names.iter().any(|name| name == part));
    let with_patch = project_tests::run(python, tests, &fixed, whole_file)?;
    let ours: Vec<&String> = with_patch.passed.iter().filter(is_ours).collect();
    let failed = with_patch.failed_ids();
    if failed.iter().any(is_ours) {
        return Ok(Some(Obstacle::Fault("it does not pass there with the patch".into())));
    }
    if ours.is_empty() {
        let is_derived = tests.pinned.is_none();
        return Ok(Some(match &with_patch.error {
            Some(why) => {
                Obstacle::Untried(format!("that file does not load, which the repo's `requirements` may mend: {why}"))
            }
            // Most often a fixture of the project fails, which a new file would meet too. A person can vouch for a test
            // by pinning it, but nobody has read a derived one.
            None if is_derived => Obstacle::Fault("its set-up fails there, or it is skipped".into()),
            None => Obstacle::Untried("its set-up fails there, or it is skipped".into()),
        }));
    }

    let without_patch = project_tests::run(python, tests, &unfixed, Selection { only: Some(&ours), ..whole_file })?;
    if without_patch.failed.is_empty() {
        return Ok(Some(Obstacle::Fault("it does not fail there without the patch".into())));
    }

    if failed.is_empty() {
        return Ok(None);
    }
    let others = Selection { other_tree: file.tree_without_test.as_deref(), only: Some(&failed), ..whole_file };
    let without_our_test = project_tests::run(python, tests, project.patched, others)?;
    Ok(without_our_test.passed.last().map(|other| Obstacle::Fault(format!("`{other}` would fail"))))
}
