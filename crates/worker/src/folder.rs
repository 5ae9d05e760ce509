//! Reading and writing in folders where untrusted code has been, and may have left links.

use std::{
    collections::HashMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::SystemTime,
};

use anyhow::{Context, Result, bail, ensure};
use casebook_formats::patch::{FileChange, Tree};
use casebook_git::Git;

const LARGEST_SOURCE: u64 = 4 << 20;
const NOT_SOURCE: &[&str] = &[".git", ".hypothesis", ".tox", ".venv", "venv", "__pycache__", "node_modules", "target"];

/// `root/path`, unless that leads through a link or out of `root`.
pub fn below(root: &Path, path: &str) -> Result<PathBuf> {
    let mut full = root.to_owned();
    for part in path.split('/') {
        ensure!(!["", ".", ".."].contains(&part), "`{path}` is not a path inside the repo");
        full.push(part);
        ensure!(!full.is_symlink(), "`{path}` leads through a symbolic link");
    }
    Ok(full)
}

pub fn read(root: &Path, path: &str) -> Option<String> {
    let file = below(root, path).ok()?;
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= LARGEST_SOURCE)?;
    fs::read_to_string(file).ok()
}

/// Writes a file or, given `None`, removes it.
pub fn write(root: &Path, path: &str, text: Option<&str>) -> Result<()> {
    let file = below(root, path)?;
    ensure!(!file.exists() || file.is_file(), "`{path}` is not a plain file");
    let written = match text {
        Some(text) => file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, text)),
        None => fs::remove_file(&file),
    };
    written.with_context(|| format!("cannot write {path}"))
}

fn walk(root: &Path, skipped: &[&str]) -> Vec<String> {
    let is_kept = |it: &walkdir::DirEntry| it.depth() == 0 || !skipped.iter().any(|name| it.file_name() == *name);
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_kept).flatten();
    let files = entries.filter(|it| !it.file_type().is_dir());
    files.filter_map(|it| Some(it.path().strip_prefix(root).ok()?.to_str()?.to_owned())).collect()
}

/// The files under `root`, without what builds and installers leave. It runs no git, whose settings there may be anyone's.
pub fn written(root: &Path) -> Vec<String> {
    walk(root, &[NOT_SOURCE, &["site-packages"]].concat())
}

/// When each file under `root` was last written, but for installed packages.
pub fn modified_times(root: &Path) -> HashMap<String, SystemTime> {
    let with_time = |path: String| {
        let time = root.join(&path).symlink_metadata().ok()?.modified().ok()?;
        Some((path, time))
    };
    walk(root, &["node_modules"]).into_iter().filter_map(with_time).collect()
}

/// A user's folder without what git ignores, what builds leave, or files of secrets.
pub fn sources(root: &Path) -> Vec<String> {
    let listed =
        Git::at(root).run(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).unwrap_or_default();
    let mut paths: Vec<String> = listed.split('\0').filter(|it| !it.is_empty()).map(str::to_owned).collect();
    if paths.is_empty() {
        paths = walk(root, NOT_SOURCE);
    }
    let is_secret =
        |path: &str| path.rsplit('/').next().is_some_and(|name| name == ".env" || name.starts_with(".env."));
    paths.retain(|path| {
        !is_secret(path) && root.join(path).symlink_metadata().is_ok_and(|it| it.is_file() || it.is_symlink())
    });
    paths
}

pub fn copy_files(from: &Path, paths: &[String], to: &Path) -> Result<()> {
    for path in paths {
        let source = from.join(path);
        let copy = below(to, path)?;
        copy.parent().map(fs::create_dir_all).transpose()?;
        let copied = match fs::read_link(&source) {
            Ok(target) => std::os::unix::fs::symlink(target, copy),
            Err(_) => fs::copy(&source, copy).map(drop),
        };
        copied.with_context(|| format!("cannot copy {}", source.display()))?;
    }
    Ok(())
}

/// Copies a folder's contents with their times, so that compilers find nothing to rebuild.
pub fn copy_all(from: &Path, to: &Path) -> Result<()> {
    let output = Command::new("cp").arg("-a").arg(from.join(".")).arg(to).output().context("cannot run cp")?;
    if !output.status.success() {
        bail!(
            "cannot copy the environment: {}",
            String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or_default()
        );
    }
    Ok(())
}

/// Removes a folder, even where its owner has been locked out of a part, as Go does with the modules that it fetches.
pub fn remove_all(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    let mut locked = vec![folder.to_owned()];
    while let Some(next) = locked.pop() {
        if next.symlink_metadata().is_ok_and(|about| about.is_dir()) {
            let _ = fs::set_permissions(&next, fs::Permissions::from_mode(0o700));
            locked.extend(fs::read_dir(&next).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    let _ = fs::remove_dir_all(folder);
}

/// Each `.git` under `root`.
pub fn git_folders(root: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(root).into_iter().flatten();
    entries.filter(|entry| entry.file_name() == ".git").map(walkdir::DirEntry::into_path).collect()
}

pub fn size_of(folder: &Path) -> u64 {
    walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum()
}

/// Such a module, as mypyc and Cython make them, would be imported in the place of its patched source.
pub fn is_compiled_from_python(file: &Path) -> bool {
    let source = file.file_prefix().map(|name| file.with_file_name(name).with_extension("py"));
    file.extension().is_some_and(|it| it == "so") && source.is_some_and(|it| it.is_file())
}

/// Makes `to` a changed copy of the folder `from` without copying a file, so it must never be writable to a test.
/// What no change touches is a link into `seen_at`, the place where the test sees `from`.
pub fn link_with_changes(from: &Path, seen_at: &Path, changes: &[FileChange], to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for name in fs::read_dir(from)?.flatten().map(|it| it.file_name()) {
        let is_touched = changes.iter().any(|it| Path::new(&it.path).starts_with(&name));
        if !is_touched && !is_compiled_from_python(&from.join(&name)) {
            std::os::unix::fs::symlink(seen_at.join(&name), to.join(&name))?;
            continue;
        }
        for entry in walkdir::WalkDir::new(from.join(&name)).follow_root_links(false).into_iter().flatten() {
            let link = to.join(entry.path().strip_prefix(from)?);
            if is_compiled_from_python(entry.path()) {
                continue;
            }
            let made =
                if entry.file_type().is_dir() { fs::create_dir(link) } else { fs::hard_link(entry.path(), link) };
            // Another replay may be putting bytecode in place.
            made.or_else(|error| if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
    }
    for FileChange { path, before, after } in changes {
        // Writing through the hard link would change the original.
        if before.is_some() {
            write(to, path, None)?;
        }
        if let Some(text) = after {
            write(to, path, Some(text))?;
        }
    }
    Ok(())
}

/// The plain files in the `tree` of an environment.
pub struct Files {
    pub scratch: PathBuf,
    pub paths: Vec<String>,
}

impl Files {
    pub fn list(scratch: &Path) -> Vec<String> {
        let Ok(root) = below(scratch, "tree") else { return Vec::new() };
        walk(&root, &["__pycache__", ".git"]).into_iter().filter(|path| !root.join(path).is_symlink()).collect()
    }
}

impl Tree for Files {
    fn paths(&self) -> &[String] {
        &self.paths
    }

    fn read(&self, path: &str) -> Option<String> {
        read(&self.scratch, &format!("tree/{path}"))
    }
}
