//! `suite.json`, in which an agent names its property tests and says how to run them.

use std::{
    fs,
    path::{Path, PathBuf},
};

use casebook_model::{
    findings::regression_test::check_path,
    proof::suite::{MAX_SUITE, Suite, SuiteUpload},
    text::clipped,
};
use serde::Deserialize;

use crate::{Options, decode, files, native};

pub const NAME: &str = "suite.json";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SuiteFile {
    /// A worker knows these two by itself.
    pub repo: Option<String>,
    pub target: Option<String>,
    pub files: Vec<String>,
    pub covers: Vec<String>,
    pub prepare: Option<String>,
    pub command: Option<String>,
}

/// No link is followed out of `root`.
fn text_below(root: &Path, path: &str) -> Option<String> {
    let file = root.join(path).canonicalize().ok()?;
    let is_small_file = file.metadata().is_ok_and(|about| about.is_file() && about.len() <= MAX_SUITE as u64);
    if is_small_file && file.starts_with(root.canonicalize().ok()?) { fs::read_to_string(file).ok() } else { None }
}

impl SuiteFile {
    /// Each file is taken from the first of `roots` that has it.
    pub fn into_suite(self, roots: &[PathBuf]) -> Result<Suite, String> {
        let mut suite = Suite { covers: self.covers, prepare: self.prepare, command: self.command, ..Suite::default() };
        for path in self.files {
            check_path(&path).map_err(|fault| fault.to_string())?;
            let Some(text) = roots.iter().find_map(|root| text_below(root, &path)) else {
                return Err(format!(
                    "`{}` cannot be read: it is missing, over 2 MiB, or not UTF-8",
                    clipped(&path, 100)
                ));
            };
            suite.files.insert(path, text);
            suite.validate().map_err(|fault| fault.to_string())?;
        }
        Ok(suite)
    }
}

/// `repo` is the one to assume.
pub(crate) fn read(path: &Path, repo: Option<&str>, options: &Options) -> Result<SuiteUpload, String> {
    let said = files::load(path).and_then(|file| native::parse::<SuiteFile>(&decode::text(&file.bytes)?));
    let said = said.map_err(|fault| fault.to_string())?;
    let repo = options.repo.clone().or(said.repo.clone()).or(repo.map(Into::into));
    let repo = repo.ok_or("it does not say which repo it is about; name one (--repo)")?;
    let target = said.target.as_ref().or(said.files.first()).cloned();
    let target = target.ok_or("it names no `target`, and no `files`")?;

    let roots = Vec::from_iter(options.checkout.clone().into_iter().chain(path.parent().map(Into::into)));
    let suite = said.into_suite(&roots)?;
    let (campaign, revision) = (options.campaign.clone(), options.revision.clone());
    Ok(SuiteUpload { repo, target, campaign, revision, source: None, suite })
}
