//! Fitting a proved fix to the project's own source: its paths, its test files and its formatter.

use std::rc::Rc;

use anyhow::{Context, Result};
use casebook_formats::patch::{Applied, FileChange, Tree};
use casebook_model::{
    findings::regression_test::RegressionTest,
    proof::{FittedTest, Fitting, attempt::TestKind},
};
use serde::Deserialize;
use serde_json::json;

use super::{
    environment::Environment,
    runner::{Runner, Stage},
    test_files::for_module,
};
use crate::{corpus::Corpus, folder::Files};

/// How many of the project's test files are tried.
const MOST_HOSTS: usize = 3;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Joining {
    Joined { text: String, names: Vec<String> },
    Refused(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Formatting {
    Text(String),
    Refused(String),
}

fn diff(changes: Vec<FileChange>) -> String {
    Applied { changes, repairs: Vec::new() }.git_patch()
}

/// The folder of the source, such as `src/`, that has the changed files just as they were built.
fn root_of<'a>(changes: &[FileChange], source: &'a Files) -> Option<&'a str> {
    let known = changes.iter().find(|it| it.before.is_some()).map_or("", |it| &it.path);
    let roots = source.paths.iter().filter_map(|path| path.strip_suffix(known)).filter(|it| it.ends_with('/'));
    let fits = |root: &&str| changes.iter().all(|it| source.read(&format!("{root}{}", it.path)) == it.before);
    [""].into_iter().chain(roots).filter(fits).min_by_key(|root| root.len())
}

/// The one that a Python project has set up.
fn formatter(source: &Files) -> Option<&'static str> {
    let files =
        [".pre-commit-config.yaml", "pyproject.toml", "ruff.toml", ".ruff.toml", "tox.ini", "noxfile.py", "Makefile"];
    let settings = Vec::from_iter(files.iter().filter_map(|it| source.read(it))).join("\n");
    let signs = [
        ("ruff", &["ruff-format", "ruff format", "[tool.ruff.format]", "\n[format]"][..]),
        ("black", &["[tool.black]", "psf/black", "black --check"]),
    ];
    signs.into_iter().find(|it| it.1.iter().any(|sign| settings.contains(sign))).map(|it| it.0)
}

pub struct Fitter<'a, 'r> {
    pub runner: &'a mut Runner<'r>,
    /// The built code with the patch, which fixes the bug there.
    pub patched: &'a Stage,
    /// The same version, as its project keeps it.
    pub source: &'a Rc<Environment>,
    pub notes: &'a mut Vec<String>,
}

impl Fitter<'_, '_> {
    /// `test` holds as a file of its own.
    pub fn fit(&mut self, test: Option<RegressionTest>) -> Result<Fitting> {
        let (source, built) = (self.source, self.patched.all_changes());
        let root = root_of(built, &source.files)
            .with_context(|| format!("{} does not have the patched files as they were installed", source.version))?;
        let mut formatter = formatter(&source.files).filter(|_| self.runner.is_python());
        let mut changes = Vec::new();
        for it in built {
            changes.push(self.format(FileChange { path: format!("{root}{}", it.path), ..it.clone() }, &mut formatter)?);
        }
        let test = test.map(|test| self.place(test, root, &mut formatter)).transpose()?;
        Ok(Fitting { source: source.version.clone(), patch: diff(changes), test, formatter: formatter.map(Into::into) })
    }

    /// A formatter that fails is not asked again.
    fn format(&mut self, change: FileChange, formatter: &mut Option<&str>) -> Result<FileChange> {
        let Some((name, after)) = formatter.zip(change.after.as_deref()).filter(|_| change.path.ends_with(".py"))
        else {
            return Ok(change);
        };
        let (source, before) = (self.runner.place_of(self.source, &[]), change.before.as_deref().unwrap_or_default());
        let request = json!({ "task": "format", "formatter": name, "source": source, "path": change.path, "before": before, "after": after });
        let (done, answer) = self.runner.ask(self.patched, TestKind::Property, request)?;
        self.runner.builder.log(&format!("{name} on {}", change.path), &done.stderr);
        match answer.unwrap_or(Formatting::Refused("it ended abruptly".into())) {
            Formatting::Text(text) => Ok(FileChange { after: Some(text), ..change }),
            Formatting::Refused(why) => {
                self.notes
                    .push(format!("The project's formatter, {name}, was not applied to `{}`: {why}", change.path));
                *formatter = None;
                Ok(change)
            }
        }
    }

    fn place(&mut self, test: RegressionTest, root: &str, formatter: &mut Option<&str>) -> Result<FittedTest> {
        let (source, claim) = (&self.source.files, self.runner.subject.claim);
        if !self.runner.is_python() {
            return Ok(FittedTest::NewFile { test });
        }
        let (corpus, (target, holder)) = (Corpus::of([source]), claim.target_name().unwrap_or_default());
        let names = Vec::from_iter([target].into_iter().chain(holder).filter(|it| !it.is_empty()));
        let modules = self.runner.target_file.iter().chain(self.patched.all_changes().iter().map(|it| &it.path));
        let mut hosts = modules.map(|it| for_module(&source.paths, it, &names, |name| corpus.tests_naming(name)));
        let mut paths = match source.paths.contains(&test.path) {
            true => vec![test.path.as_str()],
            false => hosts.find(|it| !it.is_empty()).unwrap_or_default(),
        };
        paths.retain(|path| !self.patched.changes(path.strip_prefix(root).unwrap_or(path)));
        let mut first_refusal = None;
        for path in paths.into_iter().take(MOST_HOSTS) {
            match self.join(&test.code, (path, root), target, formatter)? {
                Ok(change) => return Ok(FittedTest::Joined { path: path.into(), patch: diff(vec![change]) }),
                Err(why) => _ = first_refusal.get_or_insert(format!("The test could not go into `{path}`: {why}")),
            }
        }
        self.notes.push(first_refusal.unwrap_or(format!(
            "No test file for the target is in {}, so the test gets a new one",
            self.source.version
        )));
        let file =
            self.format(FileChange { path: test.path.clone(), before: None, after: Some(test.code) }, formatter)?;
        Ok(FittedTest::NewFile { test: RegressionTest { path: test.path, code: file.after.unwrap_or_default() } })
    }

    /// The file with the test in it, or else why the test does not hold there.
    fn join(
        &mut self,
        code: &str,
        (path, root): (&str, &str),
        target: &str,
        formatter: &mut Option<&str>,
    ) -> Result<Result<FileChange, String>> {
        let before = self.source.files.read(path);
        let request = json!({ "task": "join", "text": before, "code": code, "target": target });
        let (text, names) = match self.runner.ask(self.patched, TestKind::Property, request)?.1 {
            Some(Joining::Joined { text, names }) => (text, names),
            Some(Joining::Refused(why)) => return Ok(Err(why)),
            None => return Ok(Err("it could not be rewritten".into())),
        };
        let change = self.format(FileChange { path: path.into(), before, after: Some(text) }, formatter)?;

        // A test file that was installed with the code runs from there, and any other from the source.
        let (built, fix) = (&self.patched.environment, self.patched.all_changes());
        let installed = path.strip_prefix(root).filter(|it| built.files.read(it) == change.before);
        let (file, added) = (
            installed.unwrap_or(path),
            Vec::from_iter(installed.map(|it| FileChange { path: it.into(), ..change.clone() })),
        );
        let mut place =
            |changes: &[FileChange]| installed.is_none().then(|| self.runner.place_of(self.source, changes)).flatten();
        let (with_test, without) = (place(std::slice::from_ref(&change)), place(&[]));
        let (unfixed, fixed) = (Stage::new(built, added.clone()), Stage::new(built, [fix, &added].concat()));
        let is_ours = |id: &&String| id.split(['[', ':']).any(|part| names.iter().any(|name| name == part));
        let first = names.first().map_or("", String::as_str);

        let after = self.runner.run_files(&fixed, (&[file], with_test.as_deref()), first, None)?;
        let (ours, failed) =
            (Vec::from_iter(after.passed.iter().filter(is_ours)), Vec::from_iter(after.failed.iter().map(|it| &it.id)));
        if ours.is_empty() || failed.iter().any(is_ours) {
            let unloaded =
                |why: &String| format!("that file does not load, which the repo's `requirements` may mend: {why}");
            return Ok(Err(after.error.as_ref().map_or("it does not pass there with the patch".into(), unloaded)));
        }
        if self.runner.run_files(&unfixed, (&[file], with_test.as_deref()), first, Some(ours))?.failed.is_empty() {
            return Ok(Err("it does not fail there without the patch".into()));
        }
        if !failed.is_empty()
            && let Some(other) =
                self.runner.run_files(self.patched, (&[file], without.as_deref()), first, Some(failed))?.passed.pop()
        {
            return Ok(Err(format!("`{other}` would fail")));
        }
        Ok(Ok(change))
    }
}
