//! Finding the user's interpreters and compilers, wherever they are installed.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

use super::SYSTEM_PATH;

/// Only these parts of a prefix are shown, since it may be `~/.local`, or the home folder itself.
const PARTS: [&str; 5] = ["bin", "lib", "lib64", "libexec", "include"];
const GO_PARTS: [&str; 6] = ["bin", "lib", "pkg", "src", "go.env", "VERSION"];

#[derive(Clone)]
pub struct Toolchain {
    programs: PathBuf,
    pub readable: Vec<PathBuf>,
}

impl Toolchain {
    pub fn in_prefix(prefix: &Path) -> Self {
        Self::with_parts(prefix, &PARTS)
    }

    fn with_parts(prefix: &Path, parts: &[&str]) -> Self {
        Self { programs: prefix.join("bin"), readable: parts.iter().map(|part| prefix.join(part)).collect() }
    }

    /// The folder of its programs, unless that is the system's, which must come last on `PATH`.
    pub fn own_programs(&self) -> Option<&Path> {
        let is_systems = SYSTEM_PATH.iter().any(|folder| self.programs == Path::new(folder));
        if is_systems { None } else { Some(&self.programs) }
    }
}

/// Those of Rust, Node.js and Go that are installed. Each is asked where it is, since `PATH` may hold only a shim.
pub fn compilers() -> Vec<Toolchain> {
    let rust = ask("rustc", &["--print", "sysroot"]);
    let node = ask("node", &["-p", "path.dirname(path.dirname(process.execPath))"]);
    let go = ask("go", &["env", "GOROOT"]);

    let mut found = Vec::from_iter([rust, node].iter().flatten().map(|prefix| Toolchain::in_prefix(prefix.as_ref())));
    found.extend(go.map(|root| Toolchain::with_parts(root.as_ref(), &GO_PARTS)));
    found
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The first line that a trusted program prints.
pub fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok().filter(|it| it.status.success())?;
    String::from_utf8(output.stdout).ok()?.lines().next().map(str::to_owned)
}
