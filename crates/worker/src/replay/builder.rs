//! What one job's steps share: its Python, its log, and the steps that have the network.

use std::{
    cell::{OnceCell, RefCell},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, bail};
use casebook_git::Git;
use casebook_model::{campaigns::work::RefusedHost, proof::MAX_LOG, text::clipped};

use super::{Replayer, python::Python};
use crate::{
    cache::Entry,
    process::{Finished, Limits},
    sandbox::{Task, proxy::note_refusal},
};

pub const BUILDING: Limits = Limits { time: Duration::from_secs(1_800), memory_mib: 8_192 };
const LOG_IS_FULL: &str = "\n[The log has reached 8 MiB, and the rest is left out.]\n";

pub struct Builder<'a> {
    pub replayer: &'a Replayer,
    /// The Python that the run used, such as `3.13`.
    pub wanted_python: Option<&'a str>,
    pub(super) wants_newest: bool,
    pub(super) python: OnceCell<Option<Arc<Python>>>,
    /// Fetched once for the whole job.
    mirror: OnceCell<(String, Entry, Git)>,
    log: RefCell<String>,
    refused: RefCell<Vec<RefusedHost>>,
}

/// An installer may print the URL of a private registry.
fn without_passwords(text: &str) -> String {
    static PASSWORD: casebook_model::text::Pattern = casebook_model::pattern!(r"://[^/\s]*@");
    PASSWORD.replace_all(text, "://").into_owned()
}

/// The end of what a failed step printed, on one line.
fn complaint(done: &Finished) -> String {
    let said = if done.stderr.trim().is_empty() { &done.stdout } else { &done.stderr };
    let lines: Vec<&str> = said
        .lines()
        .map(|it| it.trim_matches([' ', '×', '│', '├', '╰', '─', '▶']))
        .filter(|it| !it.is_empty())
        .collect();
    // uv says what failed first, and a build tool says why last.
    let first = lines.iter().position(|it| it.starts_with("error:") || it.starts_with("Failed to"));
    let is_cause = |it: &&str| !it.starts_with("hint:");
    let last = lines.iter().copied().skip(first.map_or(0, |at| at + 1)).take_while(is_cause).collect::<Vec<_>>();
    let shown = first.map(|at| lines[at]).into_iter().chain(last[last.len().saturating_sub(3)..].iter().copied());
    without_passwords(&shown.map(|line| clipped(line, 200)).collect::<Vec<_>>().join(" "))
}

impl<'a> Builder<'a> {
    pub fn new(replayer: &'a Replayer, wanted_python: Option<&'a str>) -> Self {
        Self {
            replayer,
            wanted_python,
            wants_newest: false,
            python: OnceCell::new(),
            mirror: OnceCell::new(),
            log: RefCell::default(),
            refused: RefCell::default(),
        }
    }

    pub fn log(&self, title: &str, text: &str) {
        self.append(&format!("=== {title}\n{}\n\n", text.trim_end()));
    }

    pub fn append(&self, text: &str) {
        let (mut log, text) = (self.log.borrow_mut(), text.replace('\0', "␀"));
        let room = (MAX_LOG - LOG_IS_FULL.len()).saturating_sub(log.len());
        if !log.ends_with(LOG_IS_FULL) {
            log.push_str(&text[..text.floor_char_boundary(room)]);
            log.push_str(if text.len() > room { LOG_IS_FULL } else { "" });
        }
    }

    /// What `work` gives, and what it added to the log.
    pub fn logged<T>(&self, work: impl FnOnce() -> T) -> (T, String) {
        let start = self.log.borrow().len();
        (work(), self.log.borrow()[start..].to_owned())
    }

    pub fn into_log(self) -> String {
        self.log.into_inner()
    }

    /// The hosts that the proxy has refused to this job's steps.
    pub fn refused(&self) -> Vec<RefusedHost> {
        self.refused.borrow().clone()
    }

    /// A job has one source, so one mirror.
    pub fn mirror(&self, url: &str) -> Result<(&Path, &Git)> {
        if self.mirror.get().is_none() {
            let (entry, git) = self.replayer.cache.mirror(url)?;
            self.mirror.get_or_init(|| (url.into(), entry, git));
        }
        match self.mirror.get() {
            Some((known, entry, git)) if known == url => Ok((&entry.folder, git)),
            _ => bail!("a replay uses one git repository"),
        }
    }

    /// A task with this job's Python, if there is one, and with our tools for it if they are wanted.
    pub fn task<'t>(&'t self, scratch: &'t Path, script: &str, with_tools: bool) -> Result<Task<'t>> {
        let tools = with_tools.then(|| self.tools()).transpose()?.map(|it| it.entry.folder.as_path());
        let python = self.python().ok().map(|it| it.prefix.as_path());
        Ok(Task { python, tools, ..Task::new(scratch, script, BUILDING) })
    }

    /// Runs a step that can reach the package registries, and gives what it printed to stdout.
    pub fn online(&self, title: &str, task: Task<'_>, arguments: &[&str]) -> Result<String> {
        let arguments = arguments.iter().map(|it| (*it).to_owned()).collect();
        let done = self.replayer.sandbox.run(Task { arguments, online: true, ..task })?;
        if !done.stderr.trim().is_empty() {
            self.log(title, &without_passwords(&done.stderr));
        }
        for refusal in &done.refused {
            note_refusal(&mut self.refused.borrow_mut(), refusal.clone());
        }
        let flags = Vec::from_iter(done.refused.iter().take(3).map(|refusal| format!("--allow-host {}", refusal.host)));
        match done.stopped.clone() {
            Some(limit) => bail!(limit),
            None if done.exit_code == Some(0) => Ok(done.stdout),
            None if flags.is_empty() => bail!(complaint(&done)),
            None => bail!("the sandbox refused a host, which `{}` would allow: {}", flags.join(" "), complaint(&done)),
        }
    }

    /// Runs a `prepare` command. What it installs with pip goes beside the code's other dependencies.
    pub fn prepare(&self, scratch: &Path, command: &str, with_tools: bool) -> Result<()> {
        let script = format!("exec 1>&2\n{command}");
        let deps = format!("{}/deps", self.replayer.sandbox.inside(scratch));
        let task = self.task(scratch, &script, with_tools)?;
        let variables = with_tools.then_some(("PIP_TARGET", deps)).into_iter().collect();
        self.online(command, Task { variables, ..task }, &[]).map(drop)
    }
}
