//! A checker's side of a run: the docs that it gets, and its answer, with each quote looked up.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use casebook_formats::native;
use casebook_model::{
    findings::{check_summary::Conclusion, regression_test::RegressionTest},
    proof::{
        Fix,
        checker::{CheckReport, Mark},
        code_context::MOST_QUOTES,
    },
};
use serde::Deserialize;

use super::WorkFolder;
use crate::{
    corpus::Corpus,
    folder::{self, Files},
};

/// Below a work folder: copies of the code, and of a release's docs and tests, in which the agent does not work.
const UNTOUCHED: [&str; 2] = ["untouched/code", "untouched/extras"];
/// Where the agent finds a release's docs and tests, in its checkout.
pub(super) const EXTRAS: &str = "_project";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckFile {
    conclusion: String,
    reason: String,
    #[serde(default)]
    quotes: Vec<String>,
    legitimacy: Option<Mark>,
    impact: Option<Mark>,
    patch: Option<String>,
    test: Option<RegressionTest>,
}

/// Keeps what the checkout holds now, for quotes to be looked up in.
pub(super) fn keep_untouched(work_folder: &Path) -> Result<()> {
    let tree = work_folder.join("tree");
    let extras = tree.join(EXTRAS);
    let mut code = folder::written(&tree);
    code.retain(|path| !Path::new(path).starts_with(EXTRAS));
    folder::copy_files(&tree, &code, &work_folder.join(UNTOUCHED[0]).join("tree"))?;
    folder::copy_files(&extras, &folder::written(&extras), &work_folder.join(UNTOUCHED[1]).join("tree"))
}

impl WorkFolder {
    pub(super) fn check(&self) -> Result<CheckReport> {
        let text = folder::read(&self.path, "results/out/check.json").context("the checker did not write it")?;
        let CheckFile { conclusion, reason, quotes, legitimacy, impact, patch, test } = native::parse(&text)?;
        ensure!(quotes.len() <= MOST_QUOTES, "it has more than {MOST_QUOTES} quotes");
        let trees =
            UNTOUCHED.map(|it| self.path.join(it)).map(|scratch| Files { paths: Files::list(&scratch), scratch });
        let corpus = Corpus::of(&trees);
        let quotes = quotes.iter().map(|quote| corpus.look_up(quote, None)).collect();
        let conclusion: Conclusion = conclusion.parse().context("`conclusion`")?;
        let mut report = CheckReport { conclusion, reason, quotes, legitimacy, impact, fix: Fix { patch, test } };
        Ok(report.validate().map(|()| report)?)
    }
}
