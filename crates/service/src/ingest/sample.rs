//! The sample campaign: reports on the libraries in `examples/`. No agent ran, so it has no cost.

use std::collections::BTreeMap;

use casebook_api::history::Change;
use casebook_model::{
    access::{Ability, Actor, Scope},
    ingest::run::{Run, Upload},
};
use casebook_store::Subject;

use super::{IngestService, Mode};
use crate::{Error, Result, guard};

pub(crate) const CAMPAIGN: &str = "Sample";
const RUNS: &str = include_str!("../../../../examples/sample.json");

/// Each file of `examples/` with its text.
macro_rules! examples {
    ($($path:literal),+ $(,)?) => { &[$(($path, include_str!(concat!("../../../../examples/", $path)))),+] };
}

const CODE: &[(&str, &str)] = examples![
    "ledger/ledger.py",
    "spans/spans.py",
    "textkit/textkit.py",
    "varint/Cargo.toml",
    "varint/src/lib.rs",
    "numeral/package.json",
    "numeral/numeral.js",
    "numeral/test/numeral.test.js",
    "roman/go.mod",
    "roman/roman.go",
    "roman/roman_test.go",
];

/// The files of a sample repo, by path.
pub(crate) fn code_of(repo: &str) -> BTreeMap<String, String> {
    let folder = format!("{}/", repo.trim_start_matches("sample-"));
    CODE.iter().filter_map(|(path, text)| Some((path.strip_prefix(&folder)?.into(), (*text).into()))).collect()
}

impl IngestService {
    pub async fn load_sample(&self, actor: &Actor) -> Result<()> {
        guard::require(actor, Ability::Manage, None)?;
        let runs: Vec<Run> =
            casebook_formats::native::parse(RUNS).map_err(|error| Error::Internal(error.to_string()))?;
        for run in runs {
            self.check_and_store(actor, &mut [Upload::Run(Box::new(run))], Mode::Sample).await?;
        }
        Ok(())
    }

    pub async fn remove_sample(&self, actor: &Actor) -> Result<()> {
        guard::require(actor, Ability::Manage, None)?;
        let mut db = self.store.write().await?;
        let mut repos = db.repos(&Scope::All).await?;
        repos.retain(|repo| repo.sample);
        db.lock_repos(&Vec::from_iter(repos.iter().map(|it| it.id))).await?;
        for repo in &repos {
            let contents = db.contents(repo.id).await?;
            db.remove(&contents).await?;
            db.remove_repo(repo).await?;
        }
        if !repos.is_empty() {
            self.history.record(&mut db, &actor.name, Subject::Team(None), Change::SampleRemoved);
        }
        Ok(db.commit().await?)
    }
}
