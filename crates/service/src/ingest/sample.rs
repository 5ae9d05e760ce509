//! The sample campaign: reports on the libraries in `examples/`. No agent ran, so it has no cost.

use std::collections::BTreeMap;

use casebook_model::{
    access::{Ability, Actor},
    ingest::run::{Run, Upload},
};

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
}
