//! One sandbox in which all of a replay's Python runs, each request in a new process.
//!
//! The code is mounted read-only, so nothing is copied. Results come back through pipes, so nothing that a test
//! leaves behind is ever read or followed. A sandbox in which a test has left a process or a file is replaced.

use std::{collections::HashSet, path::Path, rc::Rc};

use anyhow::Result;
use casebook_formats::patch::FileChange;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Builder, builder::BUILDING, environment::Environment};
use crate::{
    folder,
    process::{Finished, Limits, Running},
    sandbox::Task,
};

macro_rules! harness {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../harness/", $name)))),+] };
}

const HARNESS: [(&str, &str); 11] = harness!(
    "casebook_derive.py",
    "casebook_format.py",
    "casebook_imports.py",
    "casebook_inspect.py",
    "casebook_join.py",
    "casebook_pytest.py",
    "casebook_raised.py",
    "casebook_run.py",
    "casebook_serve.py",
    "casebook_signs.py",
    "casebook_values.py"
);
const STAGE: &str = "/stage";
const MOST_COMPILED: usize = 4_000;

pub struct Session<'a> {
    builder: &'a Builder<'a>,
    /// With how many processes it has when it is idle.
    running: Option<(Running, Option<usize>)>,
    /// Its `stage` holds the harness and the patched trees. Its `scratch` is the sandbox's to write in.
    folder: tempfile::TempDir,
    mounted: Vec<Rc<Environment>>,
    compiled: HashSet<String>,
    twins: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    result: Value,
    uncompiled: Vec<String>,
    left_files: bool,
}

impl<'a> Session<'a> {
    pub fn new(builder: &'a Builder<'a>) -> Result<Self> {
        let folder = builder.replayer.cache.scratch()?;
        for (name, code) in HARNESS {
            folder::write(folder.path(), &format!("stage/harness/{name}"), Some(code))?;
        }
        Ok(Self { builder, running: None, folder, mounted: Vec::new(), compiled: HashSet::new(), twins: 0 })
    }

    fn seen_at(&self, folder: &Path, place: &str) -> String {
        self.builder.replayer.sandbox.seen_at(folder, place)
    }

    fn place(&self, index: usize) -> String {
        self.seen_at(&self.mounted[index].entry.folder, &format!("/code/{index}"))
    }

    /// Where tests see the environment. One that is new takes a new sandbox.
    pub fn mount(&mut self, environment: &Rc<Environment>) -> String {
        let index = self.mounted.iter().position(|it| Rc::ptr_eq(it, environment)).unwrap_or_else(|| {
            self.running = None;
            self.mounted.push(environment.clone());
            self.mounted.len() - 1
        });
        self.place(index)
    }

    /// Where tests see the environment's tree with these changes.
    pub fn tree(&mut self, environment: &Rc<Environment>, changes: &[FileChange]) -> Result<String> {
        let (plain, stage) = (format!("{}/tree", self.mount(environment)), self.folder.path().join("stage"));
        if changes.is_empty() {
            return Ok(plain);
        }
        self.twins += 1;
        let name = format!("patched/{}/tree", self.twins);
        folder::patched_twin(
            &folder::below(&environment.entry.folder, "tree")?,
            Path::new(&plain),
            changes,
            &stage.join(&name),
        )?;
        Ok(format!("{}/{name}", self.seen_at(&stage, STAGE)))
    }

    fn start(&self, limits: Limits) -> Result<Running> {
        let (stage, scratch) = (self.folder.path().join("stage"), self.folder.path().join("scratch"));
        let _ = std::fs::remove_dir_all(&scratch);
        std::fs::create_dir_all(&scratch)?;
        let script = format!("{}/harness/casebook_serve.py", self.seen_at(&stage, STAGE));
        let code =
            self.mounted.iter().enumerate().map(|(index, it)| (it.entry.folder.clone(), format!("/code/{index}")));
        let variables = [
            ("PYTHONHASHSEED", "0"),
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("OPENBLAS_NUM_THREADS", "1"),
        ];
        let task = Task {
            readable: code.chain([(stage, STAGE.into())]).collect(),
            arguments: vec![script],
            variables: variables.map(|(name, value)| (name, value.into())).into(),
            compiles: false,
            limits,
            ..self.builder.task(&scratch, r#"exec python "$1""#, true)?
        };
        self.builder.replayer.sandbox.start(task)
    }

    /// The harness's answer, unless the interpreter ended without one.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Value, limits: Limits) -> Result<(Finished, Option<T>)> {
        let (mut running, mut idle) = match self.running.take() {
            Some(it) => it,
            None => (self.start(limits)?, None),
        };
        if idle.is_none() {
            // An empty request returns once the harness has loaded, which does not count against a test's time.
            let loaded = running.exchange("", Limits { time: BUILDING.time, ..limits })?;
            anyhow::ensure!(
                !loaded.stdout.is_empty(),
                "our harness does not start: {}",
                loaded.stopped.unwrap_or(loaded.stderr)
            );
            idle = Some(running.processes());
        }
        let done = running.exchange(&request.to_string(), limits)?;
        let reply: Reply = serde_json::from_str(&done.stdout).unwrap_or_default();
        if !reply.left_files && Some(running.processes()) == idle {
            self.running = Some((running, idle));
        }
        self.compile(reply.uncompiled)?;
        Ok((done, serde_json::from_value(reply.result).ok()))
    }

    /// Stores bytecode for the files that were imported. No test may do that itself, and compiling executes nothing.
    fn compile(&mut self, mut files: Vec<String>) -> Result<()> {
        files.retain(|it| it.ends_with(".py") && self.compiled.insert(it.clone()));
        for (index, environment) in self.mounted.iter().enumerate() {
            let (root, place) = (&environment.entry.folder, format!("{}/", self.place(index)));
            let own =
                files.iter().filter_map(|it| it.strip_prefix(&place)).filter(|it| folder::below(root, it).is_ok());
            let arguments: Vec<String> = own.take(MOST_COMPILED).map(|it| format!("../{it}")).collect();
            if !arguments.is_empty() {
                let task = self.builder.task(root, r#"exec python -I -m compileall -q -- "$@""#, true)?;
                self.builder.replayer.sandbox.run(Task { arguments, compiles: false, ..task })?;
                self.builder.replayer.cache.measure(&environment.entry);
            }
        }
        Ok(())
    }
}
