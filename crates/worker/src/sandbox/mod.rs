//! The one way to run anything untrusted: replays, installs and agents.
//!
//! `bubblewrap` shows a task only the files that are listed there, and `syscalls` filters what it may ask of the kernel.
//! A task has no network, or else `proxy` alone, which lets it reach the user's package `registries`.

mod bubblewrap;
pub mod proxy;
mod registries;
mod syscalls;
pub mod toolchains;

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use command_fds::{CommandFdExt, FdMapping};

use self::{
    bubblewrap::{Bubblewrap, Mounts},
    proxy::{AllowedHost, Gateway, Proxy},
    registries::{InstallerSetup, Registries},
    toolchains::Toolchain,
};
use crate::{
    folder,
    process::{Finished, Limits, Running},
};

/// Where a task sees its scratch folder, and our Python tools.
pub const SCRATCH: &str = "/scratch";
const TOOLS: &str = "/tools";
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// In blocks of 512 bytes: 4 GiB.
const LARGEST_FILE: u64 = 4 << 21;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Bubblewrap,
    /// The user opted out. Limits and the bare environment remain.
    None,
}

pub struct Sandbox {
    bubblewrap: Option<Bubblewrap>,
    registries: Registries,
    /// Those of `--allow-host`.
    allowed_hosts: Vec<AllowedHost>,
    compilers: OnceLock<Vec<Toolchain>>,
}

pub struct Task<'a> {
    /// A writable folder. The task starts in its `tree`.
    pub scratch: &'a Path,
    /// The prefix of the Python to use.
    pub python: Option<&'a Path>,
    /// Our own Python tools, read-only.
    pub tools: Option<&'a Path>,
    /// More folders to read, each with the place where the task sees it.
    pub readable: Vec<(PathBuf, String)>,
    /// Whether it gets Rust, Node.js and Go, which take a moment to find.
    pub compiles: bool,
    pub script: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Whether it gets the proxy. A report's script, test or patch never does.
    pub online: bool,
    pub limits: Limits,
}

/// What an agent gets beyond what any task does.
#[derive(Default)]
pub struct Extras {
    /// Files and folders to read, at their own paths.
    pub readable: Vec<PathBuf>,
    /// Those that it must not read, even where they lie in a folder that it may.
    pub hidden: Vec<PathBuf>,
    /// Folders to write, each with the place where it sees it.
    pub writable: Vec<(PathBuf, String)>,
    /// These come after the toolchains on its `PATH`.
    pub path: Vec<PathBuf>,
    pub gateways: Vec<Gateway>,
    /// Open files, under numbers from 3 to 5.
    pub descriptors: Vec<FdMapping>,
}

/// A task that is ready to start. Its proxy serves for as long as it is kept.
pub struct Prepared {
    /// It holds our copies of the task's open files, so drop it once the task has started.
    pub command: Command,
    pub proxy: Option<Proxy>,
}

impl<'a> Task<'a> {
    pub fn new(scratch: &'a Path, script: &str, limits: Limits) -> Self {
        Self {
            scratch,
            python: None,
            tools: None,
            readable: Vec::new(),
            compiles: true,
            script: script.into(),
            arguments: Vec::new(),
            variables: Vec::new(),
            online: false,
            limits,
        }
    }

    /// The kernel then limits each process's memory, and each file.
    fn with_kernel_limits(self) -> Self {
        let memory_kib = self.limits.memory_mib << 10;
        Self { script: format!("ulimit -d {memory_kib}; ulimit -f {LARGEST_FILE}\n{}", self.script), ..self }
    }
}

impl Sandbox {
    /// Fails, with the cure, if bubblewrap is wanted and does not work here.
    pub fn new(isolation: Isolation, allowed_hosts: Vec<AllowedHost>) -> Result<Self> {
        let bubblewrap = match isolation {
            Isolation::Bubblewrap => Some(Bubblewrap::find()?),
            Isolation::None => None,
        };
        let sandbox =
            Self { bubblewrap, registries: Registries::of_user()?, allowed_hosts, compilers: OnceLock::new() };

        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let limits = Limits { time: Duration::from_secs(30), memory_mib: 256 };
        let trial = sandbox.run(Task { compiles: false, ..Task::new(scratch.path(), "true", limits) })?;
        if trial.exit_code != Some(0) {
            bail!(bubblewrap::diagnosis(trial.stderr.trim()));
        }
        Ok(sandbox)
    }

    pub fn isolates(&self) -> bool {
        self.bubblewrap.is_some()
    }

    /// Where a task sees its scratch folder.
    pub fn inside(&self, scratch: &Path) -> String {
        self.seen_at(scratch, SCRATCH)
    }

    /// Where a task sees a folder that it is given at `place`.
    pub fn seen_at(&self, folder: &Path, place: &str) -> String {
        if self.isolates() { place.into() } else { folder.display().to_string() }
    }

    /// The settings that choose the package index. What was fetched under others is not the same.
    pub fn index_settings(&self) -> Vec<(&str, &str)> {
        self.registries.index_settings()
    }

    /// The address of the index of crates, as cargo's settings have it, with any password.
    pub fn crate_index(&self) -> &str {
        self.registries.crate_index()
    }

    /// Python's, if it is given, and the compilers', if they are wanted.
    pub fn toolchains(&self, python: Option<&Path>, compiles: bool) -> Vec<Toolchain> {
        let mut toolchains = Vec::from_iter(python.map(Toolchain::in_prefix));
        if compiles {
            toolchains.extend_from_slice(self.compilers.get_or_init(toolchains::compilers));
        }
        toolchains
    }

    /// Runs `script` through `sh`, with `arguments` as `$@`, and `$SCRATCH` and `$TOOLS` set.
    pub fn run(&self, task: Task<'_>) -> Result<Finished> {
        let task = task.with_kernel_limits();
        let Prepared { command, proxy } = self.prepare(&task, Extras::default())?;
        let running = Running::start(command, Stdio::null(), task.scratch).context("cannot start the sandbox")?;
        let finished = running.finish(task.limits)?;

        match proxy {
            Some(proxy) => Ok(Finished { refused: proxy.refused(), ..proxy.check().map(|()| finished)? }),
            None => Ok(finished),
        }
    }

    /// Starts a task that has no network, and that is then given requests on its stdin.
    pub fn start(&self, task: Task<'_>) -> Result<Running> {
        let task = Task { online: false, ..task }.with_kernel_limits();
        let prepared = self.prepare(&task, Extras::default())?;
        Running::start(prepared.command, Stdio::piped(), task.scratch).context("cannot start the sandbox")
    }

    pub fn prepare(&self, task: &Task<'_>, mut extras: Extras) -> Result<Prepared> {
        for name in ["tree", "home", "tmp"] {
            // A task may have left anything under these names, so a failure shows in the next task instead.
            let _ = std::fs::create_dir(task.scratch.join(name));
        }
        let installers = self.installer_setup(task)?;
        for (path, text) in &installers.home_files {
            folder::write(task.scratch, &format!("home/{path}"), Some(text))?;
        }
        let toolchains = self.toolchains(task.python, task.compiles);
        let variables = self.variables(task, &toolchains, &extras.path)?;

        let mut script = format!("ulimit -c 0; cd \"$SCRATCH/tree\" || exit 125\n{}", task.script);
        let mut descriptors = std::mem::take(&mut extras.descriptors);
        let mut proxy = None;
        let mut command = match &self.bubblewrap {
            None => Command::new("/bin/sh"),
            Some(bubblewrap) => {
                let mut mounts = Mounts::of(task, &toolchains, &extras);
                if task.online {
                    let hosts = [installers.hosts, self.allowed_hosts.clone()].concat();
                    extras.gateways.extend(installers.gateways);
                    proxy = Some(Proxy::start(hosts, extras.gateways, &mut descriptors)?);
                    mounts.add_network(&installers.readable);
                    script = format!("{}\n{script}", proxy::OPENING_SCRIPT);
                }
                bubblewrap.shell(&mounts, task.limits.memory_mib, &mut descriptors)?
            }
        };

        command.args(["-c", &script, "sh"]).args(&task.arguments).fd_mappings(descriptors)?;
        command.env_clear().envs(installers.variables).envs(variables);
        command.envs(proxy.iter().flat_map(Proxy::variables));
        Ok(Prepared { command, proxy })
    }

    fn installer_setup(&self, task: &Task<'_>) -> Result<InstallerSetup> {
        if !task.online {
            Ok(InstallerSetup::default())
        } else if self.isolates() {
            self.registries.through_proxy()
        } else {
            Ok(self.registries.direct())
        }
    }

    fn variables(
        &self,
        task: &Task<'_>,
        toolchains: &[Toolchain],
        more_path: &[PathBuf],
    ) -> Result<Vec<(&'static str, String)>> {
        let scratch = self.inside(task.scratch);
        let tools = task.tools.map(|tools| self.seen_at(tools, TOOLS));

        let mut path = Vec::from_iter(tools.iter().map(|tools| Path::new(tools).join("venv/bin")));
        path.extend(toolchains.iter().filter_map(Toolchain::own_programs).map(Path::to_owned));
        path.extend_from_slice(more_path);
        path.extend(SYSTEM_PATH.map(PathBuf::from));

        let mut variables = vec![
            ("PATH", env::join_paths(path)?.to_string_lossy().into_owned()),
            ("HOME", format!("{scratch}/home")),
            ("TMPDIR", format!("{scratch}/tmp")),
            ("SCRATCH", scratch),
            ("TOOLS", tools.unwrap_or_default()),
            ("LANG", "C.UTF-8".into()),
            ("NO_COLOR", "1".into()),
        ];
        variables.extend_from_slice(&task.variables);
        Ok(variables)
    }
}
