//! Files that an earlier version read in another way. Its reading stays, with the verdicts that were given on it.

use std::collections::{BTreeSet, HashMap, HashSet};

use casebook_model::{
    findings::cases::Cases,
    ids::{RepoId, RunId},
    ingest::{
        run::{Finding, Run, Upload},
        source::Source,
    },
    spend::tokens,
    sums::sum,
};
use casebook_store::{Db, EarlierFile, StoredRun, sha256};

use super::{Intake, completion::ByName, intake::Keyed, overlap::same_revision};
use crate::Result;

pub(super) const KEPT: &str =
    "an earlier version of Casebook stored some of these files, and its reading of them is kept";
/// The kinds of mark that name a file.
const FILE_MARKS: [&str; 3] = ["junit:", "json:", "text:"];

/// Those among a batch's files, by digest.
#[derive(Default)]
pub(crate) struct EarlierFiles(HashMap<String, Vec<EarlierFile>>);

impl EarlierFiles {
    pub async fn among(db: &mut Db, repo: RepoId, batch: &[Upload]) -> Result<Self> {
        let mut found = Self::default();
        if db.has_earlier_files(repo).await? {
            let of_runs =
                batch.iter().filter_map(Upload::run).filter(|run| run.read_from_sources).flat_map(|run| &run.sources);
            let reports = batch.iter().flat_map(Upload::findings).filter_map(|it| it.source.as_ref());
            let digests: Vec<String> = of_runs.chain(reports).map(|it| sha256(&it.bytes)).collect();
            for file in db.earlier_files(repo, &digests).await? {
                found.0.entry(file.sha256.clone()).or_default().push(file);
            }
        }
        Ok(found)
    }

    fn of(&self, source: &Source) -> &[EarlierFile] {
        let known = (!self.0.is_empty()).then(|| self.0.get(&sha256(&source.bytes))).flatten();
        known.map_or(&[], Vec::as_slice)
    }

    /// The key under which the finding's file was stored.
    pub fn key_of(&self, finding: &Finding) -> Option<String> {
        if finding.id.is_some() {
            return None;
        }
        let source = finding.source.as_ref()?;
        self.of(source).iter().filter(|it| it.name == source.name).find_map(|it| it.finding_key.clone())
    }
}

/// The runs that an earlier version made of an upload's files.
#[derive(Default)]
pub(super) struct EarlierRuns {
    pub runs: Vec<StoredRun>,
    /// They have every one of its files.
    pub have_all: bool,
}

impl Intake<'_> {
    pub(super) async fn earlier_runs(&mut self, run: &Run) -> Result<EarlierRuns> {
        let holders = |source| self.earlier.of(source).iter().filter_map(|it| it.run).collect::<BTreeSet<RunId>>();
        let holders: Vec<_> =
            if run.read_from_sources { run.sources.iter().map(holders).collect() } else { Vec::new() };
        let mut runs = Vec::new();
        for id in holders.iter().flatten().collect::<BTreeSet<_>>() {
            let is_meant =
                |it: &StoredRun| same_revision(run, &it.run) && run.id.as_ref().is_none_or(|id| *id == it.row.key);
            if let Some(mut stored) = self.db.stored_run(*id).await?.filter(is_meant) {
                stored.run.properties = self.db.run_results(*id).await?;
                runs.push(stored);
            }
        }
        let have_all = !runs.is_empty() && holders.iter().all(|ids| runs.iter().any(|it| ids.contains(&it.row.id)));
        Ok(EarlierRuns { runs, have_all })
    }

    /// Takes out of an upload all that `earlier` stands for under other names and figures.
    pub(super) fn leave_as_read(&mut self, run: &mut Run, findings: &mut Vec<&Keyed<'_>>, earlier: &EarlierRuns) {
        let stored = || earlier.runs.iter().flat_map(|it| &it.run.properties);
        let files: HashSet<&String> = stored()
            .flat_map(|it| &it.marks)
            .filter(|mark| FILE_MARKS.iter().any(|kind| mark.starts_with(kind)))
            .collect();
        let reread =
            run.properties.extract_if(.., |it| earlier.have_all || it.marks.iter().any(|mark| files.contains(mark)));
        let reread = Vec::from_iter(reread);
        let stored_names = ByName::of(stored());
        let names: HashSet<&String> = reread.iter().map(|it| &it.name).collect();
        let is_reread = |it: &Keyed| {
            let is_known = self
                .known
                .get(&it.key)
                .into_iter()
                .flatten()
                .any(|known| earlier.runs.iter().any(|it| Some(it.row.id) == known.run));
            let is_theirs =
                earlier.have_all || it.finding.claim.property.as_ref().is_some_and(|name| names.contains(name));
            is_theirs && !is_known && it.finding.source.is_none()
        };
        let left = findings.extract_if(.., |it| is_reread(it)).count();
        self.receipt.findings.unchanged += left as i64;
        let mut differs = left > 0;
        if earlier.have_all {
            let cases = (reread.iter().map(|it| it.cases).sum::<Cases>(), stored().map(|it| it.cases).sum::<Cases>());
            let spent = sum(earlier.runs.iter().map(|it| tokens(&it.run.spend)));
            differs |= cases.0.total() > cases.1.total() || tokens(&run.spend) > spent;
            (run.spend, run.transcripts) = Default::default();
        } else {
            run.properties.extend(reread.iter().filter(|it| stored_names.has_execution(it)).cloned());
        }
        if differs {
            self.warn(KEPT.into());
        }
    }
}
