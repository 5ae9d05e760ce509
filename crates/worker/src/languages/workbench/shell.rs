//! Running a language's commands in one scratch folder, in the sandbox.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Tools;
use crate::{
    cache::Entry,
    environment::{BUILDING, Builder},
    folder,
    process::{Finished, Limits},
    sandbox::{SCRATCH, Task},
};

/// A command starts in the package's folder.
pub struct Shell<'a> {
    pub builder: &'a Builder<'a>,
    pub scratch: PathBuf,
    readable: Vec<(PathBuf, String)>,
    variables: Vec<(&'static str, String)>,
    /// The folders that it has been lent, which the cache must keep for as long.
    lent: Vec<Entry>,
}

impl<'a> Shell<'a> {
    /// For a folder that is being prepared, and that takes its own downloads.
    pub fn preparing(builder: &'a Builder<'a>, tools: &dyn Tools, scratch: &Path, package: &str) -> Self {
        let downloads = format!("{}/{}", builder.replayer.sandbox.inside(scratch), tools.downloads());
        Self::new(builder, tools, scratch, package, &downloads)
    }

    /// For a copy of the folder `prepared`. It sees the downloads where they were then, so that nothing is built again.
    pub fn on_copy(
        builder: &'a Builder<'a>,
        tools: &dyn Tools,
        scratch: &Path,
        package: &str,
        prepared: &Path,
    ) -> Result<Self> {
        let downloads = folder::below(prepared, tools.downloads())?;
        std::fs::create_dir_all(&downloads)?;
        std::fs::create_dir_all(folder::below(scratch, tools.downloads())?)?;

        let place = format!("{SCRATCH}/{}", tools.downloads());
        let seen = builder.replayer.sandbox.seen_at(&downloads, &place);
        Ok(Self { readable: vec![(downloads, place)], ..Self::new(builder, tools, scratch, package, &seen) })
    }

    fn new(builder: &'a Builder<'a>, tools: &dyn Tools, scratch: &Path, package: &str, downloads: &str) -> Self {
        let inside = builder.replayer.sandbox.inside(scratch);
        let mut variables = tools.variables(&inside, downloads);
        variables.push(("PACKAGE", format!("{inside}/tree/{package}")));
        variables.push(("CASEBOOK_OUT", format!("{inside}/out")));
        Self { builder, scratch: scratch.into(), readable: Vec::new(), variables, lent: Vec::new() }
    }

    /// Lets commands read a folder of the cache, and says where they see it.
    pub fn borrow(&mut self, entry: Entry, name: &str) -> String {
        let place = format!("/lent/{name}");
        let seen = self.builder.replayer.sandbox.seen_at(&entry.folder, &place);
        self.readable.push((entry.folder.clone(), place));
        self.lent.push(entry);
        seen
    }

    pub fn set(&mut self, variable: &'static str, value: impl Into<String>) {
        self.variables.push((variable, value.into()));
    }

    fn task(&self, script: &str) -> Result<Task<'_>> {
        let task = self.builder.task(&self.scratch, &format!("cd \"$PACKAGE\" || exit 125\n{script}"), false)?;
        Ok(Task { readable: self.readable.clone(), variables: self.variables.clone(), ..task })
    }

    /// With the package registries. Gives what it printed to stdout.
    pub fn fetch(&self, script: &str) -> Result<String> {
        self.builder.online(script, self.task(script)?, &[])
    }

    /// With no network, and with the limits of a build.
    pub fn build(&self, script: &str) -> Result<Finished> {
        self.run(script, BUILDING)
    }

    /// As [`Self::build`], to fill the compiler's cache. A failure shows again when a test is built.
    pub fn build_ahead(&self, script: &str) -> Result<()> {
        self.builder.log(script, &self.build(script)?.stderr);
        Ok(())
    }

    /// All that it prints is in `stderr`. The folder `out` starts empty.
    pub fn run_tests(&self, script: &str, limits: Limits) -> Result<Finished> {
        self.run(&format!("exec 1>&2\nrm -rf \"$CASEBOOK_OUT\"; mkdir \"$CASEBOOK_OUT\"\n{script}"), limits)
    }

    fn run(&self, script: &str, limits: Limits) -> Result<Finished> {
        self.builder.replayer.sandbox.run(Task { limits, ..self.task(script)? }).context("cannot run a test")
    }

    /// The text of each file in `out` whose name starts so.
    pub fn outputs(&self, start: &str) -> Vec<String> {
        let names = folder::below(&self.scratch, "out").map(|out| folder::written(&out)).unwrap_or_default();
        let wanted = names.iter().filter(|name| name.starts_with(start));
        wanted.filter_map(|name| folder::read(&self.scratch, &format!("out/{name}"))).collect()
    }
}
