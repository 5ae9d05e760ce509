//! The sandbox: bubblewrap, with nothing in it but what is listed here.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use anyhow::{Context, Result, bail};

use crate::process::{Finished, Limits, Running};

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
const SYSTEM_SETTINGS: &[&str] =
    &["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/etc/passwd", "/etc/group"];
const NETWORK_SETTINGS: &[&str] = &[
    "/etc/resolv.conf",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
    "/etc/ca-certificates",
    "/etc/pip.conf",
];
/// The variables that tell an installer how to reach its registry, by the start of their names in upper case.
const INSTALLER_VARIABLES: &[&str] = &[
    "PIP_",
    "UV_DEFAULT_INDEX",
    "UV_HTTP_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_",
    "NPM_CONFIG_REGISTRY",
    "GOPROXY",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Bubblewrap,
    /// The user opted out. Limits and the bare environment remain.
    None,
}

pub struct Sandbox {
    bubblewrap: Option<PathBuf>,
    /// Before 0.7, bubblewrap cannot limit a folder in memory.
    can_size: bool,
    /// The prefixes of Rust and Node.js, wherever they are installed.
    compilers: OnceLock<Vec<PathBuf>>,
}

pub struct Task<'a> {
    /// The one writable folder. The task starts in its `tree`.
    pub scratch: &'a Path,
    /// The prefix of the Python to use.
    pub python: Option<&'a Path>,
    /// Our own Python tools, read-only.
    pub tools: Option<&'a Path>,
    /// More folders to read, each with the place where the task sees it.
    pub readable: Vec<(PathBuf, String)>,
    /// Whether it gets Rust and Node.js, which take a moment to find.
    pub compiles: bool,
    pub script: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Only for installing, while no report's code is in scratch.
    pub online: bool,
    pub limits: Limits,
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The first line that a trusted program prints.
pub fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|it| it.status.success())?;
    String::from_utf8(output.stdout).ok()?.lines().next().map(str::to_owned)
}

/// Why bubblewrap does not start, and the cure.
fn diagnosis(said: &str, is_restricted: bool) -> String {
    let is_typical = ["setting up uid map: Permission denied", "RTM_NEWADDR: Operation not permitted"];
    let cure = match is_restricted || is_typical.iter().any(|it| said.contains(it)) {
        true => {
            "AppArmor keeps bubblewrap from making user namespaces, as it does on Ubuntu 24.04. Allow that with \
             `sudo apt install apparmor-profiles && sudo install -m 644 \
             /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
             sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
        }
        false => "It needs unprivileged user namespaces. Mend that",
    };
    format!("the sandbox does not start here ({said}). {cure}, or give --no-sandbox")
}

impl Sandbox {
    pub fn new(isolation: Isolation) -> Result<Self> {
        const WAY_OUT: &str = "install bubblewrap, or give --no-sandbox to run reports' code with all your rights";
        let bubblewrap = match isolation {
            Isolation::Bubblewrap => Some(on_path("bwrap").with_context(|| format!("there is no sandbox; {WAY_OUT}"))?),
            Isolation::None => None,
        };
        let help = bubblewrap.as_ref().and_then(|program| Command::new(program).arg("--help").output().ok());
        let can_size = help.is_some_and(|it| String::from_utf8_lossy(&it.stdout).contains("--size "));
        let sandbox = Self { bubblewrap, can_size, compilers: OnceLock::new() };
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let limits = Limits { time: std::time::Duration::from_secs(30), memory_mib: 256 };
        let trial = sandbox.run(Task { compiles: false, ..Task::new(scratch.path(), "true", limits) })?;
        if trial.exit_code != Some(0) {
            let restriction = std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
            bail!(diagnosis(trial.stderr.trim(), restriction.is_ok_and(|it| it.trim() == "1")));
        }
        Ok(sandbox)
    }

    fn toolchains<'a>(&'a self, task: &Task<'a>) -> Vec<&'a Path> {
        let find = || {
            let rust = ask("rustc", &["--print", "sysroot"]);
            let node = ask("node", &["-p", "path.dirname(path.dirname(process.execPath))"]);
            [rust, node].into_iter().flatten().map(PathBuf::from).collect()
        };
        let compilers = task.compiles.then(|| self.compilers.get_or_init(find));
        task.python.into_iter().chain(compilers.into_iter().flatten().map(PathBuf::as_path)).collect()
    }

    pub fn isolates(&self) -> bool {
        self.bubblewrap.is_some()
    }

    /// Where a task sees its scratch folder.
    pub fn inside(&self, scratch: &Path) -> String {
        self.seen_at(scratch, "/scratch")
    }

    /// Where a task sees a folder that it is given at `place`.
    pub fn seen_at(&self, folder: &Path, place: &str) -> String {
        if self.isolates() { place.into() } else { folder.display().to_string() }
    }

    /// Runs `script` through `sh`, with `arguments` as `$@`, and `$SCRATCH` and `$TOOLS` set.
    pub fn run(&self, task: Task<'_>) -> Result<Finished> {
        let limits = task.limits;
        Ok(self.start(task, Stdio::null())?.finish(limits)?)
    }

    pub fn start(&self, task: Task<'_>, stdin: Stdio) -> Result<Running> {
        for folder in ["tree", "home", "tmp"] {
            // A task may have left anything under these names, so a failure shows in the next task instead.
            let _ = std::fs::create_dir(task.scratch.join(folder));
        }
        let scratch = self.inside(task.scratch);
        let tools = task.tools.map(|tools| self.seen_at(tools, "/tools"));
        let programs = self.toolchains(&task).into_iter().map(|prefix| prefix.join("bin").display().to_string());
        let path: Vec<String> = tools.iter().map(|tools| format!("{tools}/venv/bin")).chain(programs).collect();
        let installer: Vec<(String, String)> = if task.online { installer_variables() } else { Vec::new() };

        let mut command = match &self.bubblewrap {
            Some(program) => self.bubblewrap(program, &task, &installer),
            None => Command::new("/bin/sh"),
        };
        // In KiB and in blocks of 512 bytes.
        let (memory, file) = (task.limits.memory_mib << 10, 4 << 21);
        let limited = format!(
            "ulimit -c 0; ulimit -d {memory}; ulimit -f {file}; cd \"$SCRATCH/tree\" || exit 125\n{}",
            task.script
        );
        command.args(["-c", &limited, "sh"]).args(&task.arguments).env_clear().envs(installer).envs([
            ("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", path.join(":")).trim_start_matches(':').to_owned()),
            ("HOME", format!("{scratch}/home")),
            ("TMPDIR", format!("{scratch}/tmp")),
            ("SCRATCH", scratch),
            ("TOOLS", tools.unwrap_or_default()),
            ("LANG", "C.UTF-8".into()),
            ("NO_COLOR", "1".into()),
        ]);
        command.envs(task.variables);
        Running::start(command, stdin, task.scratch).context("cannot start the sandbox")
    }

    fn bubblewrap(&self, program: &Path, task: &Task<'_>, installer: &[(String, String)]) -> Command {
        let mut command = Command::new(program);
        command.args([
            "--unshare-all",
            "--cap-drop",
            "ALL",
            "--new-session",
            "--die-with-parent",
            "--hostname",
            "replay",
        ]);
        command.args(["--proc", "/proc", "--dev", "/dev"]);
        for folder in ["/tmp", "/dev/shm"] {
            let size = self.can_size.then(|| ["--size".into(), (task.limits.memory_mib << 19).to_string()]);
            command.args(size.into_iter().flatten()).args(["--tmpfs", folder]);
        }
        // Only these parts of a prefix: it may be `~/.local`, or the home folder itself.
        let parts = ["bin", "lib", "lib64", "libexec", "include"];
        let toolchains = self.toolchains(task).into_iter().filter(|prefix| !prefix.starts_with("/usr"));
        let mut readable: Vec<PathBuf> = SYSTEM.iter().chain(SYSTEM_SETTINGS).map(PathBuf::from).collect();
        readable.extend(toolchains.flat_map(|prefix| parts.map(|part| prefix.join(part))));
        if task.online {
            command.arg("--share-net");
            readable.extend(NETWORK_SETTINGS.iter().map(PathBuf::from));
            let named =
                installer.iter().flat_map(|(_, value)| value.split(' ')).map(|it| it.trim_start_matches("file://"));
            let is_covered = |path: &Path| readable.iter().any(|folder| path.starts_with(folder));
            let named: Vec<PathBuf> =
                named.map(PathBuf::from).filter(|it| it.is_absolute() && !is_covered(it)).collect();
            readable.extend(named);
        }
        for path in readable {
            command.arg("--ro-bind-try").args([&path, &path]);
        }
        if let Some(tools) = task.tools {
            command.arg("--ro-bind").arg(tools).arg("/tools");
        }
        for (folder, place) in &task.readable {
            command.arg("--ro-bind").arg(folder).arg(place);
        }
        // Temporary files outside `TMPDIR` live in memory and vanish with the task. Only scratch is on disk.
        command.arg("--bind").arg(task.scratch).args([
            "/scratch",
            "--remount-ro",
            "/dev",
            "--remount-ro",
            "/",
            "--",
            "/bin/sh",
        ]);
        command
    }
}

fn installer_variables() -> Vec<(String, String)> {
    let is_wanted = |name: &str| INSTALLER_VARIABLES.iter().any(|start| name.to_uppercase().starts_with(start));
    let all = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let own =
        [".config/pip/pip.conf", ".pip/pip.conf"].into_iter().filter_map(|path| Some(env::home_dir()?.join(path)));
    let settings =
        own.filter(|path| path.is_file()).take(1).map(|path| ("PIP_CONFIG_FILE".into(), path.display().to_string()));
    settings.chain(all.filter(|(name, _)| is_wanted(name) && name != "PIP_CACHE_DIR")).collect()
}

/// Those of them that choose the index. What was fetched under others is not the same.
pub fn index_settings() -> Vec<(String, String)> {
    let mut settings = installer_variables();
    settings.retain(|(name, _)| ["INDEX", "FIND_LINKS", "CONFIG_FILE"].iter().any(|it| name.contains(it)));
    settings.sort();
    settings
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
}
