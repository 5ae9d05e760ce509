//! What one job's steps share: its log, its git mirror, its toolchain, and the steps that have the network.

use std::{
    cell::{OnceCell, RefCell},
    path::Path,
    time::Duration,
};

use anyhow::{Result, bail};
use casebook_git::Git;
use casebook_model::{
    campaigns::work::RefusedHost,
    proof::{MAX_LOG, language::KnownLanguage},
    text::clipped,
};

use crate::{
    Replayer,
    cache::Entry,
    languages::python::InterpreterChoice,
    process::{Finished, Limits},
    sandbox::{Task, proxy::note_refusal},
};

pub const BUILDING: Limits = Limits { time: Duration::from_secs(1_800), memory_mib: 8_192 };
const LOG_IS_FULL: &str = "\n[The log has reached 8 MiB, and the rest is left out.]\n";

pub struct Builder<'a> {
    pub replayer: &'a Replayer,
    /// Every task gets Python, since a build or a command in any language may call it.
    pub interpreter: InterpreterChoice<'a>,
    /// Of the finding, where the job is about one. A project is then built for that language alone.
    pub language: Option<KnownLanguage>,
    mirror: OnceCell<Mirror>,
    log: RefCell<String>,
    refused: RefCell<Vec<RefusedHost>>,
}

/// A bare copy of a git repository, fetched once for the whole job.
pub struct Mirror {
    url: String,
    pub entry: Entry,
    pub git: Git,
}

/// An installer may print the URL of a private registry.
fn without_passwords(text: &str) -> String {
    static PASSWORD: casebook_model::text::Pattern = casebook_model::pattern!(r"://[^/\s]*@");
    PASSWORD.replace_all(text, "://").into_owned()
}

/// The end of what a failed step printed, on one line.
fn complaint(done: &Finished) -> String {
    let said = if done.stderr.trim().is_empty() { &done.stdout } else { &done.stderr };
    let lines = said.lines().map(|line| line.trim_matches([' ', '×', '│', '├', '╰', '─', '▶']));
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();

    // uv says what failed first, and a build tool says why last.
    let headline = lines.iter().position(|line| line.starts_with("error:") || line.starts_with("Failed to"));
    let after_headline = lines[headline.map_or(0, |at| at + 1)..].iter().copied();
    let causes: Vec<&str> = after_headline.take_while(|line| !line.starts_with("hint:")).collect();

    let mut shown = Vec::from_iter(headline.map(|at| lines[at]));
    shown.extend(&causes[causes.len().saturating_sub(3)..]);
    without_passwords(&Vec::from_iter(shown.iter().map(|line| clipped(line, 200))).join(" "))
}

impl<'a> Builder<'a> {
    /// `python_of_run` is the version that the finding's run used, such as `3.13`.
    pub fn new(replayer: &'a Replayer, python_of_run: Option<&'a str>) -> Self {
        Self {
            replayer,
            interpreter: InterpreterChoice::new(python_of_run),
            language: None,
            mirror: OnceCell::new(),
            log: RefCell::default(),
            refused: RefCell::default(),
        }
    }

    pub fn log(&self, title: &str, text: &str) {
        self.append(&format!("=== {title}\n{}\n\n", text.trim_end()));
    }

    pub fn append(&self, text: &str) {
        let mut log = self.log.borrow_mut();
        let text = text.replace('\0', "␀");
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
    pub fn mirror(&self, url: &str) -> Result<&Mirror> {
        if self.mirror.get().is_none() {
            let (entry, git) = self.replayer.cache.mirror(url)?;
            self.mirror.get_or_init(|| Mirror { url: url.into(), entry, git });
        }
        match self.mirror.get() {
            Some(mirror) if mirror.url == url => Ok(mirror),
            _ => bail!("a replay uses one git repository"),
        }
    }

    /// A task with this job's Python, if there is one, and with our tools for it if they are wanted.
    pub fn task<'t>(&'t self, scratch: &'t Path, script: &str, with_tools: bool) -> Result<Task<'t>> {
        let tools = if with_tools { Some(self.tools()?.entry.folder.as_path()) } else { None };
        let python = self.python().ok().map(|python| python.prefix.as_path());
        Ok(Task { python, tools, ..Task::new(scratch, script, BUILDING) })
    }

    /// Runs a step that can reach the package registries, and gives what it printed to stdout.
    pub fn online(&self, title: &str, task: Task<'_>, arguments: &[&str]) -> Result<String> {
        let arguments = arguments.iter().map(|argument| (*argument).to_owned()).collect();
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
        let variables = if with_tools { vec![("PIP_TARGET", deps)] } else { Vec::new() };
        self.online(command, Task { variables, ..task }, &[]).map(drop)
    }
}
