//! Casebook's own JSON.

use casebook_model::ingest::{
    run::{Finding, LooseFindings, Run, check_version},
    source::Source,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{ReadError, decode, json, pasted};

/// Reads a run. If it brings no sources of its own, the document becomes its source.
pub fn run(document: Source) -> Result<Run, ReadError> {
    let mut run: Run = versioned(&document.bytes)?;
    // A file may hold thousands of runs.
    run.findings.shrink_to_fit();
    run.properties.shrink_to_fit();
    if run.sources.is_empty() {
        run.sources = vec![document];
        run.read_from_sources = true;
    }
    Ok(run)
}

pub(crate) fn check_run(bytes: &[u8]) -> Result<(), ReadError> {
    versioned::<Run>(bytes).map(drop)
}

pub fn loose_findings(bytes: &[u8]) -> Result<LooseFindings, ReadError> {
    versioned(bytes)
}

/// Checks the version first, so that a newer document is not blamed for its new fields.
fn versioned<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    #[serde(expecting = "a JSON object")]
    struct Head {
        version: u64,
    }
    let text = decode::text(bytes)?;
    check_version(parse::<Head>(&text)?.version)?;
    parse(&text)
}

/// Parses JSON, naming the path of the field at fault.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    let mut reader = serde_json::Deserializer::from_str(pasted::unfenced(text));
    let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        match (error.path().to_string(), error.into_inner()) {
            (_, error) if json::is_too_deep(&error) => ReadError::JsonTooDeep,
            (_, error) if !error.is_data() => ReadError::Json(error),
            (path, error) if path == "." => ReadError::Shape(error),
            (path, error) => ReadError::Field { path, error },
        }
    })?;
    reader.end().map_err(ReadError::Json)?;
    Ok(value)
}

/// The findings of a run that is refused as a whole, each with those of its fields that are right.
pub fn salvage(bytes: &[u8]) -> Vec<Finding> {
    let read = |fields: Map<String, Value>| {
        let mut finding: Finding = serde_json::from_value(fields.into()).ok()?;
        finding.validate().ok().map(|()| finding)
    };
    let mend = |found: &Value| {
        let mut fields = found.as_object()?.clone();
        let title = ("title".to_owned(), found.get("title")?.clone());
        fields.retain(|name, value| read(Map::from_iter([title.clone(), (name.clone(), value.clone())])).is_some());
        read(fields)
    };
    let run: Value =
        decode::text(bytes).and_then(|text| json::check_outline(&text).and_then(|()| parse(&text))).unwrap_or_default();
    run["findings"].as_array().into_iter().flatten().filter_map(mend).collect()
}
