//! The sandboxes in which a replay's Python runs: one for each hash seed, with a new process for each request.
//!
//! The code is mounted read-only, so nothing is copied. Results come back through pipes, so nothing that a test
//! leaves behind is ever read or followed. A sandbox in which a test has left a process or a file is replaced.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Result, ensure};
use casebook_formats::patch::FileChange;
use casebook_model::proof::attempt::TestKind;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Python,
    import_paths::{import_path, own_modules},
};
use crate::{
    environment::{BUILDING, Builder, Environment, Variant},
    folder,
    languages::{FindingTests, Language},
    process::{Finished, Limits, Running},
    sandbox::Task,
};

macro_rules! harness {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("../../../harness/", $name)))),+] };
}

const HARNESS: &[(&str, &str)] = harness!(
    "casebook_calls.py",
    "casebook_changes.py",
    "casebook_derive.py",
    "casebook_describe.py",
    "casebook_fold.py",
    "casebook_hypothesis.py",
    "casebook_idiom.py",
    "casebook_imports.py",
    "casebook_inspect.py",
    "casebook_join.py",
    "casebook_linters.py",
    "casebook_measure.py",
    "casebook_mismatch.py",
    "casebook_observe.py",
    "casebook_polish.py",
    "casebook_project.py",
    "casebook_pytest.py",
    "casebook_raised.py",
    "casebook_run.py",
    "casebook_serve.py",
    "casebook_straighten.py",
    "casebook_syntax.py",
    "casebook_tidy.py",
    "casebook_trace.py",
    "casebook_values.py",
    "casebook_vary.py"
);
/// Where the sandbox sees the harness and the patched trees.
const OUR_FILES: &str = "/stage";
/// An interpreter takes its hash seed when it starts, so each of them costs a start of the harness.
const HASH_SEEDS: usize = 3;
const MOST_COMPILED: usize = 4_000;

/// What the harness made of a request.
pub struct Answer<T> {
    pub finished: Finished,
    /// `None` if the interpreter ended without one.
    pub result: Option<T>,
}

impl Python {
    pub(super) fn session(&mut self, builder: &Builder<'_>) -> Result<&mut Session> {
        let session = match self.session.take() {
            Some(session) => session,
            None => Session::new(builder)?,
        };
        Ok(self.session.insert(session))
    }

    /// Puts a request to the harness, within the limits of `check`.
    pub(super) fn ask<T: DeserializeOwned>(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        request: Value,
    ) -> Result<Answer<T>> {
        self.ask_in_turn(0, tests, variant, check, request)
    }

    /// For a test that runs several times. The turns differ in `PYTHONHASHSEED`, and so in the order of sets.
    pub(super) fn ask_in_turn<T: DeserializeOwned>(
        &mut self,
        turn: usize,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        mut request: Value,
    ) -> Result<Answer<T>> {
        let builder = tests.builder;
        let environment = &variant.environment;
        let limits = tests.limits(variant, check, self.time_limit(check));
        let session = self.session(builder)?;

        let tree = match variant.tree.get() {
            Some(tree) => tree,
            None => {
                let tree = session.tree(builder, environment, &variant.changes)?;
                variant.tree.get_or_init(|| tree)
            }
        };
        let place = session.mount(builder, environment);
        request["paths"] = json!(import_path(environment, tests.subject.claim, tree, &place));
        request["tree"] = json!(tree);
        request["own"] = json!(own_modules(environment, tests.subject.claim));
        session.ask(builder, turn % HASH_SEEDS, &request, limits)
    }
}

pub struct Session {
    /// By their hash seeds.
    harnesses: BTreeMap<usize, RunningHarness>,
    /// Its `stage` holds the harness and the patched trees. Each sandbox writes in a folder of its own in `scratch`.
    folder: tempfile::TempDir,
    mounted: Vec<Rc<Environment>>,
    compiled: HashSet<String>,
    patched_trees: usize,
}

struct RunningHarness {
    process: Running,
    /// More than this after a request means that a test has left one behind.
    idle_processes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    result: Value,
    uncompiled: Vec<String>,
    left_files: bool,
}

fn mount_point(index: usize) -> String {
    format!("/code/{index}")
}

impl Session {
    fn new(builder: &Builder<'_>) -> Result<Self> {
        let folder = builder.replayer.cache.scratch()?;
        for (name, code) in HARNESS {
            folder::write(folder.path(), &format!("stage/harness/{name}"), Some(code))?;
        }
        Ok(Self { harnesses: BTreeMap::new(), folder, mounted: Vec::new(), compiled: HashSet::new(), patched_trees: 0 })
    }

    fn our_files(&self) -> PathBuf {
        self.folder.path().join("stage")
    }

    fn place(&self, builder: &Builder<'_>, index: usize) -> String {
        builder.replayer.sandbox.seen_at(&self.mounted[index].entry.folder, &mount_point(index))
    }

    /// Where tests see the environment. One that is new takes a new sandbox.
    pub fn mount(&mut self, builder: &Builder<'_>, environment: &Rc<Environment>) -> String {
        if let Some(index) = self.mounted.iter().position(|mounted| Rc::ptr_eq(mounted, environment)) {
            return self.place(builder, index);
        }
        self.harnesses.clear();
        self.mounted.push(environment.clone());
        self.place(builder, self.mounted.len() - 1)
    }

    /// Where tests see the environment's tree with these changes.
    fn tree(&mut self, builder: &Builder<'_>, environment: &Rc<Environment>, changes: &[FileChange]) -> Result<String> {
        let unpatched = format!("{}/tree", self.mount(builder, environment));
        if changes.is_empty() {
            return Ok(unpatched);
        }
        self.patched_trees += 1;
        let name = format!("patched/{}/tree", self.patched_trees);
        let original = folder::below(&environment.entry.folder, "tree")?;
        folder::link_with_changes(&original, Path::new(&unpatched), changes, &self.our_files().join(&name))?;
        Ok(format!("{}/{name}", builder.replayer.sandbox.seen_at(&self.our_files(), OUR_FILES)))
    }

    fn start_harness(&self, builder: &Builder<'_>, hash_seed: usize, limits: Limits) -> Result<RunningHarness> {
        let sandbox = &builder.replayer.sandbox;
        let scratch = self.folder.path().join(format!("scratch/{hash_seed}"));
        let _ = std::fs::remove_dir_all(&scratch);
        std::fs::create_dir_all(&scratch)?;

        let environments = self.mounted.iter().enumerate();
        let code = environments.map(|(index, environment)| (environment.entry.folder.clone(), mount_point(index)));
        let hash_seed = hash_seed.to_string();
        let variables = [
            ("PYTHONHASHSEED", hash_seed.as_str()),
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("OPENBLAS_NUM_THREADS", "1"),
        ];
        let mut process = sandbox.start(Task {
            readable: code.chain([(self.our_files(), OUR_FILES.into())]).collect(),
            arguments: vec![format!("{}/harness/casebook_serve.py", sandbox.seen_at(&self.our_files(), OUR_FILES))],
            variables: variables.map(|(name, value)| (name, value.into())).into(),
            compiles: false,
            limits,
            ..builder.task(&scratch, r#"exec python "$1""#, true)?
        })?;

        // An empty request returns once the harness has loaded, which does not count against a test's time.
        let loaded = process.exchange("", Limits { time: BUILDING.time, ..limits })?;
        ensure!(!loaded.stdout.is_empty(), "our harness does not start: {}", loaded.stopped.unwrap_or(loaded.stderr));
        Ok(RunningHarness { idle_processes: process.processes(), process })
    }

    fn ask<T: DeserializeOwned>(
        &mut self,
        builder: &Builder<'_>,
        hash_seed: usize,
        request: &Value,
        limits: Limits,
    ) -> Result<Answer<T>> {
        let mut harness = match self.harnesses.remove(&hash_seed) {
            Some(harness) => harness,
            None => self.start_harness(builder, hash_seed, limits)?,
        };
        let finished = harness.process.exchange(&request.to_string(), limits)?;
        let reply: Reply = serde_json::from_str(&finished.stdout).unwrap_or_default();

        let is_clean = !reply.left_files && harness.process.processes() == harness.idle_processes;
        if is_clean {
            self.harnesses.insert(hash_seed, harness);
        }
        self.compile(builder, reply.uncompiled)?;
        Ok(Answer { finished, result: serde_json::from_value(reply.result).ok() })
    }

    /// Stores bytecode for the files that were imported. No test may do that itself, and compiling executes nothing.
    fn compile(&mut self, builder: &Builder<'_>, mut files: Vec<String>) -> Result<()> {
        files.retain(|file| file.ends_with(".py") && self.compiled.insert(file.clone()));
        for (index, environment) in self.mounted.iter().enumerate() {
            let root = &environment.entry.folder;
            let place = format!("{}/", self.place(builder, index));
            let own = files.iter().filter_map(|file| file.strip_prefix(&place));
            let safe = own.filter(|path| folder::below(root, path).is_ok());
            let arguments: Vec<String> = safe.take(MOST_COMPILED).map(|path| format!("../{path}")).collect();
            if !arguments.is_empty() {
                let task = builder.task(root, r#"exec python -I -m compileall -q -- "$@""#, true)?;
                builder.replayer.sandbox.run(Task { arguments, compiles: false, ..task })?;
                builder.replayer.cache.measure(&environment.entry);
            }
        }
        Ok(())
    }
}
