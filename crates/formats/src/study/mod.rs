//! The layout of the study *Agentic Property-Based Testing*, readable from any level:
//!
//! ```text
//! score_results_final.csv  status.json
//! results/PACKAGE/call_mappings.jsonl  logs/claude_call_ID.json  bug_reports/*.md
//! ```

mod calls;
mod package;
pub mod scores;
mod sidecars;
pub mod status;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use casebook_model::{
    ingest::run::{Finding, LooseFindings, Upload},
    limits::FORMAT_VERSION,
};

pub(crate) use self::sidecars::Extras;
pub use self::sidecars::{Entry, Sheet};
use self::{package::Package, sidecars::Sidecars};
use crate::{
    Options, Reading,
    files::{self, has_extension, name_of},
    markdown,
};

/// Collects the files that belong to the layout, then reads them package by package.
#[derive(Default)]
pub(crate) struct Study {
    packages: BTreeMap<PathBuf, Package>,
    sidecars: Sidecars,
}

impl Study {
    /// Takes the file if it is part of the layout. `named` is true if the user gave its very path.
    pub(crate) fn offer(&mut self, path: &Path, named: bool) -> bool {
        let folder = path.parent().unwrap_or(path);
        let above = folder.parent().unwrap_or(folder);
        let name = name_of(path).to_lowercase();
        let is_markdown = has_extension(path, &["md", "markdown"]);
        if name == package::MAPPINGS {
            self.packages.entry(folder.into()).or_default().mappings_named = true;
        } else if name_of(folder) == package::LOGS && (name.starts_with("claude_call_") || package::is_package(above)) {
            self.packages.entry(above.into()).or_default().logs.insert(path.into());
        } else if name_of(folder) == package::REPORTS
            && is_markdown
            && (name.starts_with("bug_report_") || package::is_package(above))
        {
            self.packages.entry(above.into()).or_default().reports.insert(name_of(path), path.into());
        } else if path.ancestors().any(|it| name_of(it) == package::AUX && it.parent().is_some_and(package::is_package))
        {
            // Its run picks it up, as an attachment.
            return !named;
        } else {
            return self.sidecars.offer(path, named);
        }
        true
    }

    pub(crate) fn read(mut self, options: &Options, reading: &mut Reading) -> Extras {
        for folder in self.packages.keys() {
            self.sidecars.look_above(folder);
        }
        let mut extras = self.sidecars.load(reading);
        for (folder, package) in &self.packages {
            package.read(folder, &mut extras, options, reading);
        }
        extras
    }
}

fn read_report(path: &Path, reading: &mut Reading) -> Option<Finding> {
    let source = files::load_text(path, reading)?;
    let claim = reading.keep(path, markdown::report(&source.bytes))?;
    let mut finding = Finding { claim, source: Some(source), ..Finding::default() };
    reading.keep(path, finding.validate()).map(|()| finding)
}

fn loose(repo: String, finding: Finding) -> Upload {
    Upload::Loose(LooseFindings { version: FORMAT_VERSION, repo, findings: vec![finding], ..LooseFindings::default() })
}
