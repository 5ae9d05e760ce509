//! The score sheet and `status.json`: files beside the results that say more about each report.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use casebook_model::{findings::review::Submission, ingest::run::Finding, text::counted};

use super::{scores, status};
use crate::{
    Reading,
    files::{self, has_extension, name_of},
};

/// Each file, and whether the user's paths covered it.
#[derive(Default)]
pub struct Sidecars(BTreeMap<PathBuf, bool>);

fn is_sidecar(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    (name == "status.json"
        && path.parent().is_some_and(|folder| folder.join("results").is_dir() || name_of(folder) == "results"))
        || (name.starts_with("score") && has_extension(path, &["csv", "tsv"]))
}

impl Sidecars {
    pub fn offer(&mut self, path: &Path, named: bool) -> bool {
        let taken =
            is_sidecar(path) || (named && (has_extension(path, &["csv", "tsv"]) || name_of(path) == "status.json"));
        if taken {
            self.0.insert(path.into(), true);
        }
        taken
    }

    /// Finds the sidecars of a package that was named without the `results` folder around it.
    pub fn look_above(&mut self, package: &Path) {
        let Some(results) = package.parent().filter(|folder| name_of(folder) == "results") else { return };
        let entries = results.ancestors().take(2).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(|path| is_sidecar(path)) {
            self.0.entry(path).or_insert(false);
        }
    }

    pub fn load(&self, reading: &mut Reading) -> Extras {
        let mut extras = Extras::default();
        for (path, &asked_for) in &self.0 {
            let bytes = files::load(path).map(|source| source.bytes);
            let faults = if has_extension(path, &["json"]) {
                let read = bytes.and_then(|bytes| status::parse(&bytes));
                reading.keep(path, read).map(|sheet| extras.outcomes.add(path, asked_for, sheet))
            } else {
                let read = bytes.and_then(|bytes| scores::parse(&bytes));
                reading.keep(path, read).map(|sheet| extras.scores.add(path, asked_for, sheet))
            };
            faults.into_iter().flatten().for_each(|fault| reading.skip(path, fault));
        }
        extras
    }
}

/// What a sidecar says about one report.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry<T> {
    pub package: Option<String>,
    pub report: String,
    pub value: T,
}

/// The entries of a sidecar, and why each of the others could not be read.
#[derive(Debug, Clone, PartialEq)]
pub struct Sheet<T> {
    pub entries: Vec<Entry<T>>,
    pub faults: Vec<String>,
}

struct Index<T> {
    by_report: BTreeMap<String, Vec<Entry<T>>>,
    /// For each file that the user asked for: its size, and the reports not met yet.
    unmatched: BTreeMap<PathBuf, (usize, BTreeSet<String>)>,
}

impl<T> Default for Index<T> {
    fn default() -> Self {
        Self { by_report: BTreeMap::new(), unmatched: BTreeMap::new() }
    }
}

impl<T: Clone> Index<T> {
    fn add(&mut self, path: &Path, asked_for: bool, sheet: Sheet<T>) -> Vec<String> {
        if asked_for {
            let reports: BTreeSet<String> = sheet.entries.iter().map(|entry| entry.report.clone()).collect();
            self.unmatched.insert(path.into(), (reports.len(), reports));
        }
        for entry in sheet.entries {
            self.by_report.entry(entry.report.clone()).or_default().push(entry);
        }
        sheet.faults
    }

    /// The entry for this package or, if the name is given only once, that one.
    fn take(&mut self, package: Option<&str>, report: &str) -> Option<T> {
        let entries = self.by_report.get(report)?;
        let ours = entries.iter().find(|entry| entry.package.as_deref() == package);
        let only = if entries.len() == 1 { entries.first() } else { None };
        let entry = ours.or(only)?;
        for (_, reports) in self.unmatched.values_mut() {
            reports.remove(report);
        }
        Some(entry.value.clone())
    }

    fn report_unmatched(&self, reading: &mut Reading) {
        for (path, (size, reports)) in self.unmatched.iter().filter(|(_, (_, reports))| !reports.is_empty()) {
            if reports.len() == *size && !reading.has_uploads {
                reading.skip(path, "it only adds to reports; import it together with them");
                continue;
            }
            let mut names: Vec<&str> = reports.iter().take(3).map(String::as_str).collect();
            names.extend((reports.len() > 3).then_some("…"));
            reading.warn(
                path,
                format!("no report here for {}: {}", counted(reports.len() as i64, "entry"), names.join(", ")),
            );
        }
    }
}

#[derive(Default)]
pub struct Extras {
    scores: Index<scores::Row>,
    outcomes: Index<Submission>,
}

impl Extras {
    pub fn apply(&mut self, package: Option<&str>, finding: &mut Finding) {
        let Some(name) = finding.source.as_ref().map(|source| source.name.clone()) else { return };
        finding.submission = self.outcomes.take(package, &name);
        if let Some(row) = self.scores.take(package, &name) {
            finding.imported_scores = row.scores;
            finding.imported_rationale = row.rationale;
            finding.verdict = row.verdict;
        }
    }

    pub fn report_unmatched(&self, reading: &mut Reading) {
        self.scores.report_unmatched(reading);
        self.outcomes.report_unmatched(reading);
    }
}
