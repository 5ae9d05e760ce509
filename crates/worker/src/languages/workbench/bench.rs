//! Fetching and building a version's dependencies once, and laying variants out on a copy of that.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use anyhow::{Result, anyhow};
use casebook_formats::patch::FileChange;

use super::{Arrangement, Needs, Project, Shell, Tools};
use crate::{cache::Entry, environment::Variant, folder};

/// Where compilers keep their work, beside the `tree`.
const BUILD: &str = "build";
/// How many a proof keeps. One that it has dropped is copied again if it is needed.
const MOST_BENCHES: usize = 4;

/// The one that was used last is last.
#[derive(Default)]
pub struct Benches(Vec<KnownBench>);

struct KnownBench {
    environment: PathBuf,
    needs: Needs,
    /// Or why it could not be prepared.
    bench: Result<Bench, String>,
}

/// One proof's own copy of a prepared folder, so that no report's code can change what other proofs use.
struct Bench {
    prepared: Entry,
    scratch: tempfile::TempDir,
    laid_out: Vec<FileChange>,
    /// Of the files in the tree, once those were laid out.
    times: HashMap<String, SystemTime>,
}

impl Benches {
    /// Lays the project out with the arrangement's files. Fails if its dependencies cannot be fetched.
    pub fn lay_out<'a>(
        &mut self,
        tools: &dyn Tools,
        project: &Project<'a>,
        arrangement: &Arrangement,
    ) -> Result<Shell<'a>> {
        let needs = &arrangement.needs;
        let environment = &project.variant.environment.entry.folder;
        let known = match self.0.iter().position(|known| known.environment == *environment && known.needs == *needs) {
            Some(index) => self.0.remove(index),
            None => {
                let sibling = self.0.iter().rev().find_map(|known| known.bench.as_ref().ok());
                let prepared = prepare(tools, project, needs, sibling.map(|bench| bench.prepared.folder.as_path()));
                let bench = prepared.and_then(|prepared| Bench::copy_of(project, prepared));
                KnownBench {
                    environment: environment.clone(),
                    needs: needs.clone(),
                    bench: bench.map_err(|why| format!("{why:#}")),
                }
            }
        };
        self.0.drain(..self.0.len().saturating_sub(MOST_BENCHES - 1));
        self.0.push(known);

        let newest = self.0.len() - 1;
        let bench =
            self.0[newest].bench.as_mut().map_err(|why| anyhow!("its dependencies could not be fetched: {why}"))?;
        bench.lay_out(project.variant.overlaid(arrangement.files.clone()).changes)?;
        Shell::on_copy(project.builder(), tools, bench.scratch.path(), &needs.package, &bench.prepared.folder)
    }
}

/// It starts from what was fetched and built for a `sibling`, such as another version, since most of that is the same.
fn prepare(tools: &dyn Tools, project: &Project<'_>, needs: &Needs, sibling: Option<&Path>) -> Result<Entry> {
    let builder = project.builder();
    let environment = &project.variant.environment;
    let unpatched = Variant::unpatched(environment);
    let mut project = project.with_variant(&unpatched);
    project.package.clone_from(&needs.package);

    let key = ("prepared", &environment.entry.folder, tools.version()?, needs);
    let (entry, ()) = builder.replayer.cache.built(&key, |scratch| {
        copy_part(&environment.entry.folder, "tree", scratch)?;
        if let Some(sibling) = sibling {
            copy_part(sibling, BUILD, scratch)?;
            copy_part(sibling, tools.downloads(), scratch)?;
        }
        tools.prepare(&mut Shell::preparing(builder, tools, scratch, &needs.package), &project, needs)
    })?;
    Ok(entry)
}

/// Copies one folder of a scratch folder, if it is there.
pub fn copy_part(from: &Path, part: &str, to: &Path) -> Result<()> {
    let original = folder::below(from, part)?;
    if !original.is_dir() {
        return Ok(());
    }
    let copy = folder::below(to, part)?;
    fs::create_dir_all(&copy)?;
    folder::copy_all(&original, &copy)
}

impl Bench {
    fn copy_of(project: &Project<'_>, prepared: Entry) -> Result<Self> {
        let scratch = project.builder().replayer.cache.scratch()?;
        for part in ["tree", BUILD] {
            copy_part(&prepared.folder, part, scratch.path())?;
        }
        let times = folder::modified_times(&scratch.path().join("tree"));
        Ok(Self { prepared, scratch, laid_out: Vec::new(), times })
    }

    /// Takes back the last changes and all that tests have left, and makes these. Every file that is written gets the
    /// time of now, by which a compiler knows it as changed.
    fn lay_out(&mut self, changes: Vec<FileChange>) -> Result<()> {
        let tree = folder::below(self.scratch.path(), "tree")?;
        let times_now = folder::modified_times(&tree);
        let is_touched = |path: &String| times_now.get(path) != self.times.get(path);

        let touched = times_now.keys().chain(self.times.keys()).filter(|path| is_touched(path));
        let outdated = self.laid_out.iter().filter(|old| !changes.contains(old)).map(|old| &old.path);
        for path in touched.chain(outdated) {
            self.restore(&tree, path)?;
        }
        for change in changes.iter().filter(|change| !self.laid_out.contains(change) || is_touched(&change.path)) {
            if change.after.is_some() || tree.join(&change.path).exists() {
                folder::write(&tree, &change.path, change.after.as_deref())?;
            }
        }

        self.laid_out = changes;
        self.times = folder::modified_times(&tree);
        Ok(())
    }

    fn restore(&self, tree: &Path, path: &str) -> Result<()> {
        // A link is removed, and never followed.
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let parent = if parent.is_empty() { tree.to_owned() } else { folder::below(tree, parent)? };
        let file = parent.join(name);
        let _ = fs::remove_file(&file);

        if let Ok(original) = folder::below(&self.prepared.folder, &format!("tree/{path}"))
            && original.is_file()
        {
            fs::create_dir_all(parent)?;
            fs::copy(original, file)?;
        }
        Ok(())
    }
}
