//! A throwaway copy of an environment, in which one check runs.
//!
//! Files are written before anything has run in it, and results come back through pipes, so nothing
//! that a test leaves in the folder is ever read or followed.

use std::time::Duration;

use anyhow::{Context, Result};
use casebook_formats::patch::{FileChange, Tree};
use casebook_model::{
    finding::Claim,
    replay::{
        Attempt, Check, Contract, Ending, ReplayOrder, Supplied,
        failure::{Observed, Weighed, failed_tests, weigh_command, weigh_python},
    },
};
use serde::Deserialize;
use serde_json::json;

use super::{Codes, Replayer, environment::Environment};
use crate::{
    folder::{self, Files},
    process::{Finished, Limits},
    sandbox::Task,
};

const HARNESS: [(&str, &str); 3] = [
    ("harness/casebook_run.py", include_str!("../../harness/casebook_run.py")),
    ("harness/casebook_inspect.py", include_str!("../../harness/casebook_inspect.py")),
    ("harness/casebook_imports.py", include_str!("../../harness/casebook_imports.py")),
];
const PYTHON_FILE: &str = "work/test_finding.py";
const SHOWN_HEAD: usize = 1_500;
const SHOWN_TAIL: usize = 4_500;

pub struct Bench<'a> {
    replayer: &'a Replayer,
    environment: &'a Environment,
    order: &'a ReplayOrder,
    scratch: tempfile::TempDir,
    /// False for a property that is one of the repo's own tests.
    has_code: bool,
}

#[derive(Deserialize)]
struct Inspection {
    codes: Codes,
    supplied: Vec<Supplied>,
    contract: Option<Contract>,
}

fn shown(output: &str) -> String {
    let output = output.trim_end().replace('\0', "␀");
    if output.len() <= SHOWN_HEAD + SHOWN_TAIL {
        return output;
    }
    let (head, tail) = (output.floor_char_boundary(SHOWN_HEAD), output.ceil_char_boundary(output.len() - SHOWN_TAIL));
    format!("{}\n[…]\n{}", &output[..head], &output[tail..])
}

/// The pytest id of the repo's own test that the finding names.
pub fn own_python_test(claim: &Claim, files: &Files) -> Option<String> {
    let name = claim.property.as_deref()?.rsplit([':', '.']).next()?.split('[').next()?;
    let defines = |path: &&String| {
        path.ends_with(".py")
            && path.contains("test")
            && files.read(path).is_some_and(|text| text.contains(&format!("def {name}(")))
    };
    let is_named = |path: &&String| claim.property.iter().chain(&claim.target).any(|it| it.contains(path.as_str()));
    let found: Vec<&String> = files.paths.iter().filter(defines).collect();
    let file = found.iter().copied().find(is_named).or(found.first().copied().filter(|_| found.len() == 1))?;
    Some(format!("{file}::{name}"))
}

impl<'a> Bench<'a> {
    pub fn new(
        replayer: &'a Replayer,
        environment: &'a Environment,
        order: &'a ReplayOrder,
        changes: &[FileChange],
    ) -> Result<Self> {
        let scratch = replayer.cache.scratch()?;
        folder::copy_all(&environment.files.scratch, scratch.path())?;
        for FileChange { path, after, .. } in changes {
            folder::write(scratch.path(), &format!("tree/{path}"), after.as_deref())?;
        }
        HARNESS.iter().try_for_each(|(path, code)| folder::write(scratch.path(), path, Some(code)))?;
        Ok(Self { replayer, environment, order, scratch, has_code: false })
    }

    pub fn with_code(self, check: Check, code: Option<&str>) -> Result<Self> {
        let recipe = &self.environment.recipe;
        let file = if check == Check::Script { &recipe.script_file } else { &recipe.test_file };
        let file = if self.environment.is_python {
            Some(PYTHON_FILE.into())
        } else {
            file.as_ref().map(|it| format!("tree/{it}"))
        };
        file.zip(code).map(|(file, code)| folder::write(self.scratch.path(), &file, Some(code))).transpose()?;
        Ok(Self { has_code: code.is_some(), ..self })
    }

    /// The tree, the folder that holds the target's package, and the dependencies.
    fn python_path(&self) -> String {
        let package =
            self.order.claim.target_paths().first().and_then(|it| it.split('.').next()).unwrap_or_default().to_owned();
        let homes = [format!("/{package}/__init__.py"), format!("/{package}.py")];
        let paths = self.environment.files.paths.iter().map(|path| format!("tree/{path}"));
        let home = paths
            .filter_map(|path| homes.iter().find_map(|it| path.strip_suffix(it)).map(str::to_owned))
            .min_by_key(String::len);
        // Deeper than `src` or `lib`, a module of that name is part of another package.
        let is_root = |home: &String| {
            !self.environment.files.paths.contains(&format!("{}/__init__.py", home.trim_start_matches("tree/")))
        };
        let scratch = self.replayer.sandbox.inside(self.scratch.path());
        let folders = home.filter(is_root).into_iter().chain(["tree/src", "tree", "deps"].map(String::from));
        folders.map(|folder| format!("{scratch}/{folder}")).collect::<Vec<_>>().join(":")
    }

    fn run(&self, script: &str, arguments: &[&str], check: Check, seed: Option<u32>) -> Result<Finished> {
        let (settings, environment) = (&self.replayer.settings, self.environment);
        let seconds = match check {
            _ if !environment.is_python => 120,
            Check::Script => 20,
            _ => 60,
        };
        let configured = environment.recipe.timeout_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let time = settings.timeout.or(configured).unwrap_or(Duration::from_secs(seconds));
        let limits =
            Limits { time: if check == Check::Suite { time * 10 } else { time }, memory_mib: settings.memory_mib };
        let seed = seed.unwrap_or(0).to_string();
        let variables = vec![
            ("CASEBOOK_SEED", seed.clone()),
            ("CASEBOOK_PROPERTY", self.order.claim.property.clone().unwrap_or_default()),
            ("PROPTEST_RNG_SEED", seed.clone()),
            ("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1".into()),
            ("PYTHONHASHSEED", seed),
            ("PYTHONPATH", self.python_path()),
            ("PYTHONUNBUFFERED", "1".into()),
            ("OPENBLAS_NUM_THREADS", "1".into()),
            ("CARGO_NET_OFFLINE", "true".into()),
        ];
        let tools = environment.is_python.then(|| self.replayer.tools()).transpose()?.map(|it| it.0.as_path());
        let arguments = arguments.iter().map(|it| (*it).to_owned()).collect();
        self.replayer.sandbox.run(Task {
            tools,
            arguments,
            variables,
            ..Task::new(self.scratch.path(), script, limits)
        })
    }

    /// Supplies missing imports to `codes`, and finds the target.
    pub fn inspect(self, codes: &mut Codes) -> Result<(Vec<Supplied>, Option<Contract>)> {
        let claim = &self.order.claim;
        let targets = if claim.signature.is_some() { Vec::new() } else { claim.target_paths() };
        folder::write(
            self.scratch.path(),
            "work/order.json",
            Some(&json!({ "codes": codes, "targets": targets }).to_string()),
        )?;
        let script = r#"exec python "$SCRATCH/harness/casebook_inspect.py" "$SCRATCH/work/order.json""#;
        let done = self.run(script, &[], Check::Property, None)?;
        // A target that hangs or crashes on import shows again in the checks themselves.
        let Ok(found) = serde_json::from_str::<Inspection>(&done.stdout) else { return Ok((Vec::new(), None)) };
        *codes = found.codes;
        Ok((found.supplied, found.contract))
    }

    /// `None` if there is no way to run this check.
    pub fn attempt(&self, check: Check, seed: Option<u32>) -> Result<Option<Attempt>> {
        let (recipe, claim) = (&self.environment.recipe, &self.order.claim);
        let (done, weighed): (Finished, Weighed) = if self.environment.is_python && check != Check::Suite {
            let file = format!("{}/{PYTHON_FILE}", self.replayer.sandbox.inside(self.scratch.path()));
            let Some(subject) =
                (if self.has_code { Some(file) } else { own_python_test(claim, &self.environment.files) })
            else {
                return Ok(None);
            };
            let mode = if check == Check::Script { "script" } else { "test" };
            let done =
                self.run(r#"exec python "$SCRATCH/harness/casebook_run.py" "$@""#, &[mode, &subject], check, seed)?;
            let weighed = match serde_json::from_str::<Observed>(&done.stdout) {
                Ok(seen) => weigh_python(check, &seen, claim),
                Err(_) => (Ending::FailedOtherwise, Some("the interpreter ended abruptly".into())),
            };
            (done, weighed)
        } else {
            let command = match check {
                Check::Script => &recipe.script,
                Check::Suite => &recipe.suite,
                _ if self.has_code => &recipe.test,
                _ => &recipe.property,
            };
            let Some(command) = command else { return Ok(None) };
            let done = self
                .run(&format!("exec 1>&2\n{command}"), &[], check, seed)
                .context("cannot run the repo's command")?;
            let weighed = weigh_command(check, done.exit_code, &done.stderr, claim);
            (done, weighed)
        };
        let (ending, why) = done.stopped.map_or(weighed, |limit| (Ending::Stopped, Some(limit)));
        Ok(Some(Attempt {
            check,
            seed,
            ending,
            why,
            duration_ms: done.duration.as_millis().try_into().unwrap_or(u32::MAX),
            failed_tests: if check == Check::Suite { failed_tests(&done.stderr) } else { Vec::new() },
            output: shown(&done.stderr),
        }))
    }
}
