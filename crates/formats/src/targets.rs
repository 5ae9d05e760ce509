//! Lists of targets: one on each line, or the study's JSON of packages.

use std::collections::BTreeMap;

use casebook_api::campaigns::RepoPlan;
use casebook_model::{campaigns::NewTarget, proof::code_source::CodeSource};
use serde::Deserialize;

use crate::{ReadError, decode, native, pasted};

#[derive(Deserialize)]
struct Package {
    #[serde(rename = "type")]
    kind: String,
    modules: Vec<String>,
    url: Option<String>,
    #[serde(alias = "version")]
    revision: Option<String>,
}

/// Lines are taken as targets of `base`, each perhaps with ` # ` and its way of checking. JSON names its own repos.
pub fn read(bytes: &[u8], base: RepoPlan) -> Result<Vec<RepoPlan>, ReadError> {
    if bytes.trim_ascii().is_empty() {
        return Ok(vec![base]);
    }
    let text = decode::text(bytes)?;
    let text = pasted::with_plain_spaces(&text);
    let text = pasted::unfenced(&text);
    let lines = || text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    if !lines().next().is_some_and(|line| line.starts_with(['{', '['])) {
        let target = |line: &str| {
            let (name, check) =
                line.split_once(" # ").map_or((line, None), |(name, check)| (name, Some(check.trim().into())));
            NewTarget { target: name.trim().into(), check }
        };
        return Ok(vec![RepoPlan { targets: lines().map(target).collect(), ..base }]);
    }
    let plan = |(repo, it): (String, Package)| {
        let source = match (it.kind.as_str(), it.url) {
            ("pypi", _) => CodeSource::Package(repo.clone()),
            ("stdlib", _) => CodeSource::Standard(repo.split('.').next().unwrap_or_default().into()),
            ("git", Some(url)) => CodeSource::Git(url),
            _ => return Err(ReadError::SourceType { repo: repo.to_string() }),
        };
        let targets = it.modules.into_iter().map(|target| NewTarget { target, check: None }).collect();
        Ok(RepoPlan { repo, source: Some(source), revision: it.revision, targets, plan: base.plan })
    };
    native::parse::<BTreeMap<String, Package>>(text)?.into_iter().map(plan).collect()
}
