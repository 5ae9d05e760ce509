//! Building a project again, for a patch to its compiled code.
//!
//! No patch is given the network. So the build's own requirements are installed first, and the build runs without it.

use std::{fs, path::Path, rc::Rc};

use anyhow::{Result, ensure};
use casebook_formats::patch::FileChange;

use super::{
    index::Installation,
    project::{PRETENDED_VERSION, copy_generated_files, is_project},
};
use crate::{
    environment::{Builder, Environment, Variant},
    folder::{self, Files},
    sandbox::Task,
};

const COMPILED_SOURCES: [&str; 11] = ["c", "cc", "cpp", "cxx", "h", "hpp", "pyx", "pxd", "pxi", "rs", "f90"];
const BUILD: &str = r#"exec 1>&2
export PYTHONPATH="$SCRATCH/build" PATH="$SCRATCH/build/bin:$PATH"
python -m pip install --no-build-isolation --no-deps --no-index --upgrade --target "$SCRATCH/deps" ."#;

pub fn build_patched(builder: &Builder<'_>, code: &Rc<Environment>, changes: Vec<FileChange>) -> Result<Variant> {
    let is_compiled = |path: &str| path.rsplit_once('.').is_some_and(|(_, ending)| COMPILED_SOURCES.contains(&ending));
    let compiled: Vec<&FileChange> = changes.iter().filter(|change| is_compiled(&change.path)).collect();
    if compiled.is_empty() {
        return Ok(Variant::patched(code, changes));
    }

    // A package may hold such files as mere data, as a compiler holds its templates.
    let modules: Vec<String> =
        Files::list(&code.entry.folder).into_iter().filter(|path| path.ends_with(".so")).collect();
    if !is_project(&code.files.paths) {
        let stem = |path: &str| path.split('.').next().map(str::to_owned);
        let is_built_in = |change: &&FileChange| modules.iter().any(|module| stem(module) == stem(&change.path));
        ensure!(
            !compiled.iter().any(is_built_in),
            "it changes compiled code, and a release is not built here; put the project's git URL into the repo's replay settings"
        );
        return Ok(Variant::patched(code, changes));
    }

    let texts: Vec<_> = compiled.iter().map(|change| (&change.path, &change.after)).collect();
    let key = ("rebuilt", &code.entry.folder, texts);
    let (entry, ()) =
        builder.replayer.cache.built(&key, |scratch| rebuild(builder, scratch, code, &modules, &compiled))?;
    let rebuilt = Environment {
        is_release: code.is_release,
        day: code.day,
        files: Files { scratch: entry.folder.clone(), paths: code.files.paths.clone() },
        entry,
        version: code.version.clone(),
        recipe: code.recipe.clone(),
        notes: Vec::new(),
    };
    Ok(Variant::patched(&Rc::new(rebuilt), changes))
}

fn rebuild(
    builder: &Builder<'_>,
    scratch: &Path,
    code: &Environment,
    modules: &[String],
    changes: &[&FileChange],
) -> Result<()> {
    folder::copy_all(&code.entry.folder, scratch)?;
    Installation { into: "build", what: &build_requirements(scratch), day: None, variables: &[] }
        .run(builder, scratch)?;

    for module in modules.iter().filter(|module| !code.files.paths.contains(module)) {
        folder::write(scratch, &format!("tree/{module}"), None)?;
    }
    // A build tool would take what it left there for being up to date.
    if !code.files.paths.iter().any(|path| path.starts_with("build/")) {
        let _ = folder::below(scratch, "tree/build").map(fs::remove_dir_all);
    }
    for change in changes.iter().filter(|change| change.after.is_some()) {
        folder::write(scratch, &format!("tree/{}", change.path), change.after.as_deref())?;
    }

    let variables = PRETENDED_VERSION.map(|(name, value)| (name, value.to_owned())).into();
    let done = builder.replayer.sandbox.run(Task { variables, ..builder.task(scratch, BUILD, true)? })?;
    builder.log("Building the patched code", &done.stderr);
    let complaint = done.stderr.lines().find(|line| line.contains("error:")).unwrap_or("see the log");
    ensure!(done.exit_code == Some(0), "{}", done.stopped.as_deref().unwrap_or(complaint.trim()));
    copy_generated_files(scratch, &code.files.paths)
}

fn build_requirements(scratch: &Path) -> Vec<String> {
    let manifest = folder::read(scratch, "tree/pyproject.toml").and_then(|text| text.parse::<toml::Table>().ok());
    let declared = manifest.as_ref().and_then(|manifest| manifest.get("build-system")?.get("requires")?.as_array());
    match declared {
        Some(list) => {
            list.iter().filter_map(|it| it.as_str()).filter(|it| !it.starts_with('-')).map(Into::into).collect()
        }
        None => vec!["setuptools".into()],
    }
}
