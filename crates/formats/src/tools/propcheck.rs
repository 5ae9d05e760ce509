//! propcheck: its store, and the output of `props`, `run`, `quality` and `infer`.
//!
//! Ids start over in each file, so a property is named `FILE::ID`.

use std::collections::BTreeMap;

use casebook_model::{
    findings::{
        cases::Cases,
        property::{Calibration, Declaration, Outcome, PropertyKind, Status},
    },
    money::Usd,
    pattern,
    spend::Spend,
    text::Pattern,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{Content, Execution, Form, fast_check, found, hypothesis, quoted};
use crate::{ReadError, agents::Session, decode, files::digest, json};

static QUALITY: Pattern = pattern!(r"(?is)Mutation Testing: (\S+).*?Total mutants: +(\d+)\s+Killed: +(\d+)");
static USAGE: Pattern = pattern!(r"(?i)AI usage: (\d[\d,.'’ \u{a0}\u{202f}]*) tokens \| Cost: \$(\d+\.\d+)");
static DISCOVERED: Pattern = pattern!(r"(Discovered \d+ rules? for \S+)");

fn name(file: Option<&str>, id: &Value) -> Result<String, ReadError> {
    let id = id.as_str().ok_or(ReadError::PropertyWithoutId)?;
    Ok(file.map_or_else(|| id.to_owned(), |file| format!("{file}::{id}")))
}

pub(crate) fn document(value: &Value) -> Result<Option<Content>, ReadError> {
    if value["passed"].is_array() && value["failed"].is_array() && value["summary"].is_object() {
        return run(value).map(Some);
    }
    // The store has a map of modules, and `props --json` a list.
    let modules =
        value["modules"].as_object().into_iter().flat_map(|map| map.values()).chain(json::items(&value["modules"]));
    let mut content = Content::new(Form::Json);
    for module in modules.filter(|module| module["filePath"].is_string()) {
        for it in json::items(&module["properties"]) {
            let name = name(module["filePath"].as_str(), &it["id"])?;
            content.inventory.properties.push(Declaration {
                description: json::text(&it["description"]),
                kind: it["category"].as_str().and_then(PropertyKind::guess),
                status: it["status"]
                    .as_str()
                    .map(str::parse)
                    .transpose()
                    .map_err(|error| ReadError::PropertyStatus { name: name.clone(), error })?,
                risk_tags: Some(json::items(&it["riskTags"]).filter_map(json::text).collect()),
                human_verified: it["humanVerified"] == true,
                name,
            });
        }
    }
    Ok(Some(content))
}

fn run(value: &Value) -> Result<Content, ReadError> {
    let file = value["filePath"].as_str();
    let mut content = Content { at: value["timestamp"].as_str().and_then(json::time), ..Content::new(Form::Json) };
    for (list, outcome) in [
        ("passed", Outcome::Passed),
        ("failed", Outcome::Failed),
        ("errors", Outcome::Error),
        ("skipped", Outcome::Skipped),
    ] {
        for it in json::items(&value[list]) {
            let name = name(file, &it["propertyId"])?;
            let said = it["errorMessage"].as_str().or(it["reason"].as_str()).unwrap_or_default();
            let mut execution = Execution::new(&name, outcome);
            match outcome {
                Outcome::Passed => {
                    execution.result.cases =
                        Cases { passed: json::count(&it["iterations"]), failed: Some(0), discarded: None }
                }
                Outcome::Failed if hypothesis::is_failure(said) => hypothesis::judge(&mut execution, said),
                // `counterexample` and `seed` are unreliable; fast-check's own message has both.
                Outcome::Failed => execution = fast_check::judge(&name, outcome, said),
                _ => execution.end(outcome, said),
            }
            for claim in &mut execution.failures {
                claim.failing_input = claim
                    .failing_input
                    .take()
                    .or(Some(&it["counterexample"]).filter(|it| !it.is_null()).map(Value::to_string));
                let command = file
                    .zip(claim.seed.as_ref())
                    .map(|(file, seed)| format!("propcheck run {} --seed={seed}", quoted(file)));
                claim.replay_command = command.or(claim.replay_command.take());
            }
            content.executions.push(execution);
        }
    }
    if file.is_none() && !content.executions.is_empty() {
        content
            .warnings
            .push("propcheck does not say which file these properties are in, so they are listed by id alone".into());
    }
    Ok(content)
}

pub(crate) fn text(text: &str) -> Content {
    let mut content = Content::new(Form::Text);
    for (_, [file, planted, caught]) in QUALITY.captures_iter(text).map(|it| it.extract()) {
        let Ok((planted, caught)) = planted.parse().and_then(|planted| Ok((planted, caught.parse()?))) else {
            continue;
        };
        // One survivor shows that the tests ran. With none, they may all have crashed.
        let doubt = (caught == planted)
            .then(|| "propcheck counts a mutant whose test crashes as killed, and none survived".into());
        content.inventory.calibrations.push(Calibration { subject: file.into(), planted, caught, doubt });
    }
    let spend = USAGE.captures_iter(text).map(|usage| Spend {
        other_tokens: usage[1].replace(|c: char| !c.is_ascii_digit(), "").parse().ok(),
        cost_usd: usage[2].parse().ok().and_then(|dollars| Usd::from_dollars(dollars).ok()),
        // It charges one fixed rate, whatever the model.
        estimated: true,
        ..Spend::default()
    });
    let totals = casebook_model::spend::by_model(spend);
    if !totals.is_empty() {
        let id = digest(&text.split_whitespace().collect::<String>());
        let summary = found(&DISCOVERED, text).map(str::to_owned);
        content.sessions.push(Session { summary, ..Session::new("propcheck", id).with_totals(totals) });
    }
    content
}

#[derive(Deserialize)]
struct Store<'a> {
    #[serde(borrow)]
    modules: BTreeMap<String, Module<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Module<'a> {
    file_path: String,
    #[serde(borrow)]
    properties: Vec<Stored<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    status: Option<&'a RawValue>,
    human_verified: Option<&'a RawValue>,
}

/// The store with these statuses set and marked as human-verified. Every other byte stays, so that its diff is small.
pub fn with_statuses(store: &[u8], status_of: impl Fn(&str) -> Option<Status>) -> Result<String, ReadError> {
    let mut text = decode::text(store)?.into_owned();
    let parsed: Store = serde_json::from_str(&text).map_err(|error| ReadError::NotPropcheck { error })?;
    let span = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - text.as_ptr().addr();
        start..start + raw.get().len()
    };
    let mut edits = Vec::new();
    for module in parsed.modules.values() {
        for property in &module.properties {
            let Some(status) = status_of(&format!("{}::{}", module.file_path, property.id.get().trim_matches('"')))
            else {
                continue;
            };
            let end_of_id = span(property.id).end;
            for (name, old, new) in [
                ("status", property.status, format!("\"{status}\"")),
                ("humanVerified", property.human_verified, "true".into()),
            ] {
                edits.push(old.map_or_else(
                    || (end_of_id..end_of_id, format!(", \"{name}\": {new}")),
                    |old| (span(old), new.clone()),
                ));
            }
        }
    }
    edits.sort_by_key(|(place, _)| std::cmp::Reverse(place.start));
    edits.into_iter().for_each(|(place, new)| text.replace_range(place, &new));
    Ok(text)
}
