//! Finding the agent's own programs in its command, so that the sandbox can show those and no other file of the user's.

use std::path::{Path, PathBuf};

use casebook_model::{pattern, text::Pattern};

use crate::sandbox::toolchains::{Toolchain, on_path};

/// Their first argument that is no option is a program too.
static RUNS_ANOTHER: Pattern =
    pattern!(r"^(?:(?:ba|da|z)?sh|python[\d.]*|node|bun|ruby|perl|exec|env|nohup|time|timeout)$");
/// Such as `-u`, `NAME=value`, or the `600` of `timeout 600`.
static IS_NO_PROGRAM: Pattern = pattern!(r"^(?:-|\w+=|\d+\w?$)");
/// One word of a shell command, with its quotes, or else one of the signs after which a new command starts.
static WORD_OR_SEPARATOR: Pattern = pattern!(r#"(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()'"\\])+|[;&|(\n]"#);

/// A file that marks a folder as one installed program, and the parts of that folder which the program needs.
const INSTALLATIONS: [(&str, &[&str]); 2] =
    [("pyvenv.cfg", &["bin", "lib", "lib64"]), ("codex-package.json", &["bin", "codex-path", "codex-resources"])];

/// The programs that a shell command starts, and the scripts that it gives to interpreters. Other arguments are data.
pub fn named_in(command: &str) -> Vec<String> {
    let mut programs = Vec::new();
    let mut expects_program = true;
    for text in WORD_OR_SEPARATOR.find_iter(command).map(|found| found.as_str()) {
        if [";", "&", "|", "(", "\n"].contains(&text) {
            expects_program = true;
        } else if expects_program && !IS_NO_PROGRAM.is_match(text) {
            let word = shlex::split(text).unwrap_or_default().concat();
            expects_program = RUNS_ANOTHER.is_match(file_name(&word));
            programs.push(word);
        }
    }
    programs
}

pub fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// What must be readable for these programs to run. One that a toolchain has is taken from there, not from a shim.
pub fn files_of(programs: &[String], toolchains: &[Toolchain]) -> Vec<PathBuf> {
    let is_in_toolchain =
        |name: &str| toolchains.iter().filter_map(Toolchain::own_programs).any(|folder| folder.join(name).is_file());
    let locate = |program: &String| {
        if program.contains('/') {
            Some(PathBuf::from(program))
        } else if is_in_toolchain(program) {
            None
        } else {
            on_path(program)
        }
    };

    let mut files = Vec::new();
    for file in programs.iter().filter_map(locate).filter(|file| file.is_absolute() && file.is_file()) {
        files.extend(installation_of(&file));
        files.extend(file.canonicalize().iter().flat_map(|real| installation_of(real)));
        files.push(file);
    }
    files
}

/// The other files of a program that is not a single file.
fn installation_of(program: &Path) -> Vec<PathBuf> {
    if let Some(modules) = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
        return vec![modules.to_owned()];
    }

    let Some(root) = program.ancestors().nth(2) else { return Vec::new() };
    let Some((marker, parts)) = INSTALLATIONS.iter().find(|(marker, _)| root.join(marker).is_file()) else {
        return Vec::new();
    };
    let mut files = Vec::from_iter(parts.iter().chain([marker]).map(|part| root.join(part)));
    // A virtual environment's Python is a link to the real one.
    let python = root.join("bin/python").canonicalize().ok();
    if let Some(prefix) = python.as_deref().and_then(|python| python.ancestors().nth(2)) {
        files.extend(Toolchain::in_prefix(prefix).readable);
    }
    files
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn programs_and_scripts_are_found_and_data_is_not() {
        assert_eq!(named_in(r#"cat "$BRIEF" /home/me/notes | claude --print 2>&1"#), ["cat", "claude"]);
        assert_eq!(named_in("A=/a timeout 9 python3 -u '/my agent.py' /data"), ["timeout", "python3", "/my agent.py"]);
        assert_eq!(named_in("echo 'a; /b' && /opt/agent /c\n(cp /d .)"), ["echo", "/opt/agent", "cp"]);
    }
}
