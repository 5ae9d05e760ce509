//! Bubblewrap's command line. A task sees no file that is not listed here.

use std::{
    collections::BTreeSet,
    io::Write,
    os::fd::RawFd,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use command_fds::FdMapping;

use super::{
    Extras, SCRATCH, TOOLS, Task, proxy, syscalls,
    toolchains::{Toolchain, on_path},
};

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
const SYSTEM_SETTINGS: &[&str] =
    &["/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types", "/etc/passwd", "/etc/group"];
const CERTIFICATES: &[&str] =
    &["/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/ca-certificates"];
const HOSTS: &str = "127.0.0.1 localhost sandbox\n";
/// Bubblewrap reads these two, and closes them before the task starts.
const FILTER_DESCRIPTOR: RawFd = 20;
const HOSTS_DESCRIPTOR: RawFd = 21;

pub struct Bubblewrap {
    program: PathBuf,
    /// Before 0.7, it cannot limit a folder in memory.
    can_size: bool,
    filter: Vec<u8>,
    /// This program. It is looked up once, since an upgrade may replace it while a worker runs.
    casebook: PathBuf,
}

/// The files that one task sees.
pub struct Mounts {
    /// At their own paths. Those that do not exist are passed over.
    readable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    /// Each with the place where it is seen.
    readable_at: Vec<(PathBuf, String)>,
    writable_at: Vec<(PathBuf, String)>,
    has_network: bool,
}

impl Mounts {
    pub fn of(task: &Task<'_>, toolchains: &[Toolchain], extras: &Extras) -> Self {
        let mut readable = Vec::from_iter(SYSTEM.iter().chain(SYSTEM_SETTINGS).map(PathBuf::from));
        readable.extend(toolchains.iter().flat_map(|toolchain| toolchain.readable.clone()));
        readable.extend_from_slice(&extras.readable);

        let mut readable_at = task.readable.clone();
        readable_at.extend(task.tools.map(|tools| (tools.to_owned(), TOOLS.to_owned())));

        let mut writable_at = vec![(task.scratch.to_owned(), SCRATCH.to_owned())];
        writable_at.extend_from_slice(&extras.writable);
        Self { readable, hidden: extras.hidden.clone(), readable_at, writable_at, has_network: false }
    }

    /// `named` are the certificates and folders of packages that the installers' settings name.
    pub fn add_network(&mut self, named: &[PathBuf]) {
        self.readable.extend(CERTIFICATES.iter().map(PathBuf::from));
        self.readable.extend_from_slice(named);
        self.has_network = true;
    }

    fn add_to(&self, command: &mut Command) {
        let linked = self.readable.iter().filter_map(|path| linked_file(path));
        let readable = outermost(self.readable.iter().cloned().chain(linked));
        for path in &readable {
            // A link stays a link, since a program may look for its other files beside its real self.
            match linked_file(path) {
                Some(file) => command.arg("--symlink").args([&file, path]),
                None => command.arg("--ro-bind-try").args([path, path]),
            };
        }
        for place in outermost(self.hidden.iter().flat_map(|path| places_of(path, &readable))) {
            if place.is_dir() {
                command.arg("--tmpfs").arg(&place).arg("--remount-ro").arg(&place);
            } else {
                command.args(["--ro-bind", "/dev/null"]).arg(&place);
            }
        }
        // A folder must be mounted before what lies within it, which it would otherwise hide.
        let read_only = self.readable_at.iter().map(|(path, place)| (place, "--ro-bind", path));
        let writable = self.writable_at.iter().map(|(path, place)| (place, "--bind", path));
        for (place, option, path) in BTreeSet::from_iter(read_only.chain(writable)) {
            command.arg(option).arg(path).arg(place);
        }
    }
}

/// The paths that do not lie in another of them.
fn outermost(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut kept: Vec<PathBuf> = Vec::new();
    for path in BTreeSet::from_iter(paths) {
        if !kept.last().is_some_and(|folder| path.starts_with(folder)) {
            kept.push(path);
        }
    }
    kept
}

/// The file that `path` leads to, if it is a link to one.
fn linked_file(path: &Path) -> Option<PathBuf> {
    if path.is_symlink() && path.is_file() { path.canonicalize().ok() } else { None }
}

/// Where `path` would show in the readable folders, which may have been named through links.
fn places_of(path: &Path, readable: &[PathBuf]) -> Vec<PathBuf> {
    let Ok(real) = path.canonicalize() else { return Vec::new() };
    let place_in = |folder: &PathBuf| {
        let rest = real.strip_prefix(folder.canonicalize().ok()?).ok()?;
        Some(folder.iter().chain(rest).collect::<PathBuf>())
    };
    readable.iter().filter_map(place_in).collect()
}

/// An open file from which these few bytes can be read.
fn descriptor_with(bytes: &[u8], number: RawFd) -> Result<FdMapping> {
    let (reader, mut writer) = std::io::pipe()?;
    writer.write_all(bytes)?;
    Ok(FdMapping { parent_fd: reader.into(), child_fd: number })
}

impl Bubblewrap {
    pub fn find() -> Result<Self> {
        let program = on_path("bwrap").context(
            "there is no sandbox; install bubblewrap (`sudo apt install bubblewrap`), or give --no-sandbox to run \
             agents and reports' code with all your rights",
        )?;
        let help = Command::new(&program).arg("--help").output();
        Ok(Self {
            program,
            can_size: help.is_ok_and(|help| String::from_utf8_lossy(&help.stdout).contains("--size ")),
            filter: syscalls::filter().context("cannot make the sandbox's system call filter")?,
            casebook: std::env::current_exe().context("cannot find this program")?,
        })
    }

    /// A command that starts `sh` in the sandbox. It must be started with the files that this adds to `descriptors`.
    pub fn shell(&self, mounts: &Mounts, memory_mib: u64, descriptors: &mut Vec<FdMapping>) -> Result<Command> {
        descriptors.push(descriptor_with(&self.filter, FILTER_DESCRIPTOR)?);
        descriptors.push(descriptor_with(HOSTS.as_bytes(), HOSTS_DESCRIPTOR)?);

        let mut command = Command::new(&self.program);
        command.args(["--unshare-all", "--cap-drop", "ALL", "--new-session", "--die-with-parent"]);
        command.args(["--seccomp", &FILTER_DESCRIPTOR.to_string()]);
        command.args(["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]);
        command.args(["--file", &HOSTS_DESCRIPTOR.to_string(), "/etc/hosts"]);

        // Temporary files outside `TMPDIR` live in memory, up to half the task's limit, and vanish with the task.
        for folder in ["/tmp", "/dev/shm"] {
            if self.can_size {
                command.args(["--size", &(memory_mib << 19).to_string()]);
            }
            command.args(["--tmpfs", folder]);
        }

        mounts.add_to(&mut command);
        if mounts.has_network {
            command.arg("--ro-bind").arg(&self.casebook).arg(proxy::CASEBOOK_INSIDE);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--", "/bin/sh"]);
        Ok(command)
    }
}

/// Why bubblewrap does not start, and the cure. `said` is what it printed.
pub fn diagnosis(said: &str) -> String {
    const SIGNS_OF_APPARMOR: [&str; 2] =
        ["setting up uid map: Permission denied", "RTM_NEWADDR: Operation not permitted"];
    let restriction = std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    let is_restricted = restriction.is_ok_and(|value| value.trim() == "1");

    let cure = if is_restricted || SIGNS_OF_APPARMOR.iter().any(|sign| said.contains(sign)) {
        "AppArmor keeps bubblewrap from making user namespaces, as it does on Ubuntu 24.04. Allow that with \
         `sudo apt install apparmor-profiles && sudo install -m 644 \
         /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
         sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
    } else {
        "It needs unprivileged user namespaces. Mend that"
    };
    format!("the sandbox does not start here ({said}). {cure}, or give --no-sandbox")
}
