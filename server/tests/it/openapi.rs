//! The API's description. One test reads `../shared`: without it, it skips.

use std::{collections::BTreeSet, fs, path::Path};

use casebook_model::access::Role;
use serde_json::Value;

use crate::site::Site;

async fn served() -> Value {
    let site = Site::new().await;
    site.send(&site.client("ci", Role::Worker, None).await, "GET /api/v1/openapi.json", "", &[]).await.json()
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(fields) => {
            fields.get("$ref").and_then(Value::as_str).into_iter().chain(fields.values().flat_map(references)).collect()
        }
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_openapi_document_is_whole() {
    let document = served().await;
    let body = &document["paths"]["/api/v1/runs"]["post"]["requestBody"]["content"]["application/json"]["schema"];
    assert_eq!(body["$ref"], "#/components/schemas/Run");
    // schemathesis found an audit's unknown cost described as a number.
    assert!(document["components"]["schemas"]["CostRange"]["properties"]["high"].to_string().contains("null"));
    for reference in references(&document) {
        assert!(document.pointer(&reference[1..]).is_some(), "{reference} is not defined");
    }
}

/// What a program can rely on: a line for each route, parameter, answer, field, type and word. References are followed,
/// so the names of schemas play no part.
fn outline(document: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    add_lines(document, &document["paths"], "", &mut lines);
    lines
}

fn add_lines(document: &Value, value: &Value, path: &str, lines: &mut BTreeSet<String>) {
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                match (key.as_str(), field) {
                    ("description" | "summary", Value::String(_)) => {}
                    ("$ref", Value::String(reference)) => {
                        add_lines(document, document.pointer(&reference[1..]).unwrap(), path, lines);
                    }
                    _ => add_lines(document, field, &format!("{path} {key}"), lines),
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                let path = item["name"].as_str().map_or(path.into(), |name| format!("{path} {name}"));
                add_lines(document, item, &path, lines);
            }
        }
        _ => _ = lines.insert(format!("{} = {value}", path.trim_start())),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_snapshot_is_current() {
    let (path, served) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/openapi.json"), served().await);
    if std::env::var_os("CASEBOOK_UPDATE_SNAPSHOT").is_some() {
        fs::write(&path, format!("{served:#}\n")).unwrap();
    }
    let snapshot: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let changes = Vec::from_iter(outline(&served).symmetric_difference(&outline(&snapshot)).cloned());
    assert!(served == snapshot, "if this is meant, run the test with CASEBOOK_UPDATE_SNAPSHOT=1: {changes:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn all_that_was_released_is_still_offered() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    if !shared.exists() {
        return eprintln!("skipped: ../shared is absent");
    }
    let released = outline(&serde_json::from_slice(&fs::read(shared.join("released/openapi.json")).unwrap()).unwrap());
    let mut gone = Vec::from_iter(released.difference(&outline(&served().await)).cloned());
    // Two types shared a name, so the released document gave this field the words of the other. None was ever sent.
    gone.retain(|line| !line.contains(" acceptance oneOf properties how oneOf enum = "));
    assert_eq!(gone, Vec::<String>::new());
}
