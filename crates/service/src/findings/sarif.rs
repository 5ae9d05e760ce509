//! Findings as SARIF 2.1.0, for code scanning and editors.

use std::collections::BTreeMap;

use casebook_api::findings::FindingRow;
use casebook_model::findings::{
    claim::{BugType, Severity},
    review::Stage,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
/// A dotted name such as `numpy.random` ends like a file's, so only these count where there is no folder.
const ENDINGS: [&str; 12] = ["py", "rs", "go", "js", "jsx", "mjs", "ts", "tsx", "java", "kt", "c", "cpp"];

/// A file and a line, if the target is `PATH`, `PATH:LINE` or `PATH::TEST`.
fn place(target: &str) -> Option<(&str, Option<u32>)> {
    let mut parts = target.split(':');
    let path = parts.next()?.split(" > ").next()?;
    let (_, ending) = path.rsplit_once('.')?;
    let is_file = ENDINGS.contains(&ending) || (path.contains('/') && ending.chars().all(char::is_alphanumeric));
    is_file.then(|| (path, parts.next().and_then(|line| line.parse().ok()).filter(|line| *line > 0)))
}

fn location(target: &str) -> Value {
    let mut it = json!({ "logicalLocations": [{ "fullyQualifiedName": target }] });
    if let Some((path, line)) = place(target) {
        let uri =
            format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, IN_PATH));
        it["physicalLocation"] = json!({ "artifactLocation": { "uri": uri } });
        line.inspect(|line| it["physicalLocation"]["region"] = json!({ "startLine": line }));
    }
    it
}

fn rule_of(row: &FindingRow) -> BugType {
    row.types.first().copied().unwrap_or(BugType::Other)
}

fn result(row: &FindingRow) -> Value {
    let level = match row.severity {
        Some(Severity::Critical | Severity::High) => "error",
        Some(Severity::Low) => "note",
        Some(Severity::Medium) | None => "warning",
    };
    // In a message, braces are placeholders and `[text](address)` is a link.
    let text = row.title.replace('{', "{{").replace('}', "}}").replace("](", "] (");
    let mut it = json!({
        "ruleId": rule_of(row),
        "level": level,
        "message": { "text": text },
        "locations": Vec::from_iter(row.target.as_deref().map(location)),
        "rank": (f64::from(row.score.total) * 100.0 / 15.0).round(),
        "partialFingerprints": { "casebookGroup/v1": row.group.to_string() },
        "properties": {
            "finding": row.id,
            "stage": row.stage,
            "score": row.score.total,
            "proved": row.replay.as_ref().is_some_and(|it| it.proved),
            "ready": row.replay.as_ref().is_some_and(|it| it.ready),
            "failingInput": row.failing_input,
        },
    });
    match (row.stage, row.reason) {
        (Stage::Fixed | Stage::Merged, _) => it["baselineState"] = json!("absent"),
        (_, Some(reason)) => {
            it["suppressions"] = json!([{ "kind": "external", "status": "accepted", "justification": reason.label() }])
        }
        _ => {}
    }
    it
}

/// One run for each repo. With no findings there is one empty run, which tells code scanning that all is well.
pub fn log(rows: &[FindingRow]) -> Value {
    let mut repos: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    rows.iter().for_each(|row| repos.entry(&row.repo).or_default().push(result(row)));
    let rules =
        Vec::from_iter(BugType::ALL.iter().map(|it| json!({ "id": it, "shortDescription": { "text": it.label() } })));
    let tool = json!({ "driver": { "name": "Casebook", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
    let run = |(repo, results)| json!({ "tool": tool, "automationDetails": { "id": format!("casebook/{repo}/") }, "results": results });
    let mut runs = Vec::from_iter(repos.into_iter().map(run));
    runs.extend(rows.is_empty().then(|| json!({ "tool": tool, "results": [] })));
    json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": runs })
}
