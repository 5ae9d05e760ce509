//! The command that starts an agent: in the sandbox, or with all its user's rights.

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use command_fds::FdMapping;

use super::{
    Agent, WorkFolder,
    model::{Meter, ModelApi},
    programs,
    spool::{BRIEF, OUT, SANDBOX_SCRATCH, SKILL_FILE, STDERR, STDOUT, TREE},
};
use crate::{
    folder,
    process::Limits,
    sandbox::{Extras, Prepared, SCRATCH, Sandbox, Task, proxy::Proxy},
};

/// Runs `$1` with no sandbox. When our end of stdin closes, as it does even on `kill -9`, its process group is ended.
const UNCONFINED: &str = r#"exec 3<&0 </dev/null; (trap '' INT TERM; read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec /bin/sh -c "$1" 3<&-"#;

/// Runs `$1` in the sandbox, with its logs on descriptors 4 and 5. The sandbox ends with this shell, so after an
/// interruption the shell stays, while the agent writes its last words.
const CONFINED: &str = r#"trap 'interrupted=yes' INT
PATH="$HOME/.local/bin:$PATH" /bin/sh -c "$1" </dev/null >&4 2>&5 4>&- 5>&-
status=$?
exec 4>&- 5>&-
[ -z "$interrupted" ] || sleep 15
exit $status"#;

/// What a sandboxed agent installs goes into its own home folder, and it can commit.
const CONFINED_VARIABLES: [(&str, &str); 6] = [
    ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
    ("NPM_CONFIG_PREFIX", "/scratch/home/.local"),
    ("GIT_AUTHOR_NAME", "Casebook"),
    ("GIT_AUTHOR_EMAIL", "casebook@localhost"),
    ("GIT_COMMITTER_NAME", "Casebook"),
    ("GIT_COMMITTER_EMAIL", "casebook@localhost"),
];

/// What the user lets a sandboxed agent have, beyond what every agent gets.
#[derive(Debug, Clone, Default)]
pub struct Allowance {
    /// To read.
    pub paths: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    /// Casebook's own files. They stay unreadable even within one of `paths`.
    pub hidden: Vec<PathBuf>,
}

/// The variables that open Casebook, or spend its money. No agent is given them.
pub fn is_secret_variable(name: &str) -> bool {
    ["CASEBOOK_TOKEN", "CASEBOOK_DATABASE", "CASEBOOK_JUDGE", "CASEBOOK_SMTP"]
        .iter()
        .any(|start| name.starts_with(start))
}

/// One start of an agent.
pub struct Start<'a> {
    pub agent: &'a Agent,
    pub work_folder: &'a WorkFolder,
    /// Those that tell it about its work.
    pub variables: Vec<(&'static str, String)>,
    /// The checkout is an installed package, which Python must find from any folder.
    pub is_package: bool,
}

pub struct Started {
    pub child: Child,
    /// `None` where there is no sandbox.
    pub proxy: Option<Proxy>,
}

/// A log that stays locked for as long as any process that inherits it can write to it.
fn locked_log(path: &Path) -> io::Result<File> {
    let log = File::options().create(true).append(true).open(path)?;
    log.lock()?;
    Ok(log)
}

impl Agent {
    /// The APIs that the agent reaches through the proxy. They are read for each run, as a sign-in gets renewed.
    pub(super) fn model_apis(&self) -> Result<Vec<ModelApi>> {
        let programs = programs::named_in(&self.command);
        ModelApi::for_programs(&Vec::from_iter(programs.iter().map(|it| programs::file_name(it).to_owned())))
    }
}

impl Start<'_> {
    pub fn unconfined(&self) -> Result<Started> {
        let at = |name: &str| self.work_folder.path.join(name);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", UNCONFINED, "sh", &self.agent.command]).current_dir(at(TREE));
        for (name, _) in env::vars_os().filter(|(name, _)| is_secret_variable(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        self.tell_of_work(&mut command, at);

        command.stdin(Stdio::piped()).stdout(locked_log(&at(STDOUT))?).stderr(locked_log(&at(STDERR))?);
        Ok(Started { child: command.process_group(0).spawn().context("cannot start a shell")?, proxy: None })
    }

    /// `python` is the prefix of the Python that the agent gets.
    pub fn confined(&self, sandbox: &Sandbox, python: Option<&Path>, meter: &Arc<Meter>) -> Result<Started> {
        let at = |name: &str| self.work_folder.path.join(name);
        let inside = |name: &str| format!("{SCRATCH}/{}", programs::file_name(name));
        let scratch = at(SANDBOX_SCRATCH);
        fs::create_dir_all(&scratch)?;

        let apis = self.agent.model_apis()?;
        for (path, text) in apis.iter().flat_map(|api| &api.home_files) {
            folder::write(&scratch, &format!("home/{path}"), Some(text))?;
        }

        let limits = Limits { time: Duration::MAX, memory_mib: self.agent.memory_mib };
        let task = Task {
            python,
            readable: [BRIEF, SKILL_FILE].map(|name| (at(name), inside(name))).into(),
            arguments: vec![self.agent.command.clone()],
            variables: CONFINED_VARIABLES.map(|(name, value)| (name, value.to_owned())).into(),
            online: true,
            ..Task::new(&scratch, CONFINED, limits)
        };
        let own_files = programs::files_of(&programs::named_in(&self.agent.command), &sandbox.toolchains(python, true));
        let extras = Extras {
            readable: [own_files, self.agent.allowance.paths.clone()].concat(),
            hidden: self.agent.allowance.hidden.clone(),
            writable: [TREE, OUT].map(|name| (at(name), inside(name))).into(),
            path: env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|it| it.is_absolute()).collect(),
            gateways: apis.iter().map(|api| api.gateway(meter.clone())).collect::<Result<_>>()?,
            descriptors: vec![
                FdMapping { parent_fd: locked_log(&at(STDOUT))?.into(), child_fd: 4 },
                FdMapping { parent_fd: locked_log(&at(STDERR))?.into(), child_fd: 5 },
            ],
        };

        let Prepared { mut command, proxy } = sandbox.prepare(&task, extras)?;
        command.envs(apis.iter().flat_map(|api| api.variables.clone())).envs(self.agent.allowance.variables.clone());
        self.tell_of_work(&mut command, |name| inside(name).into());

        // Bubblewrap's own complaints go to the same log, without holding its lock.
        let complaints = File::options().append(true).open(at(STDERR))?;
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(complaints);
        Ok(Started { child: command.process_group(0).spawn().context("cannot start the sandbox")?, proxy })
    }

    /// `place` says where the agent sees each part of the work folder.
    fn tell_of_work(&self, command: &mut Command, place: impl Fn(&str) -> PathBuf) {
        command.envs(self.variables.clone());
        command.env("CASEBOOK_BRIEF", place(BRIEF));
        command.env("CASEBOOK_SKILL", place(SKILL_FILE));
        command.env("CASEBOOK_OUT", place(OUT));
        if self.is_package {
            command.env("PYTHONPATH", place(TREE));
        }
    }
}
