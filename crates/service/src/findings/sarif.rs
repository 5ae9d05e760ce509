//! Findings as SARIF 2.1.0, for code scanning and editors.

use std::collections::BTreeMap;

use casebook_api::findings::FindingRow;
use casebook_model::findings::{
    claim::{BugType, Severity},
    query::{Query, Test},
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

/// Code scanning refuses a whole file for one result that names no file.
const NO_FILE: &str = "file-unknown";
/// Code scanning refuses a file that has more.
const MOST_RUNS: usize = 20;

/// Where replay found the code, or else where the report says that it is.
fn location(row: &FindingRow) -> Value {
    let of_replay =
        row.replay.as_ref().and_then(|replay| replay.place.as_ref()).map(|it| (it.path.as_str(), Some(it.line)));
    let (path, line) = of_replay.or_else(|| place(row.target.as_deref()?)).unwrap_or((NO_FILE, None));
    let uri = format!("{}{}", if path.starts_with('/') { "file://" } else { "" }, utf8_percent_encode(path, IN_PATH));
    let mut location = json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line.unwrap_or(1) } } });
    if let Some(target) = &row.target {
        location["logicalLocations"] = json!([{ "fullyQualifiedName": target }]);
    }
    location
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
    // Code scanning tells alerts apart by this alone, so it follows the finding and not its line.
    let line_hash = format!("{}:1", &casebook_store::sha256(row.group.to_string().as_bytes())[..16]);
    json!({
        "ruleId": rule_of(row),
        "level": level,
        "message": { "text": text },
        "locations": [location(row)],
        "rank": (f64::from(row.score.total) * 100.0 / 15.0).round(),
        "partialFingerprints": { "casebookGroup/v1": row.group.to_string(), "primaryLocationLineHash": line_hash },
        "properties": {
            "finding": row.id,
            "stage": row.stage,
            "score": row.score.total,
            "proved": row.replay.as_ref().is_some_and(|it| it.proved),
            "ready": row.replay.as_ref().is_some_and(|it| it.ready),
            "failingInput": row.failing_input,
        },
    })
}

/// Code scanning ignores suppressions. It closes an alert only when the next upload lacks it.
fn is_open(row: &FindingRow) -> bool {
    !matches!(row.stage, Stage::Fixed | Stage::Merged | Stage::Rejected | Stage::Declined)
}

/// The repos that a search asks for by name.
fn named_repos(query: &str) -> Vec<String> {
    let terms = query.parse::<Query>().map(|query| query.terms).unwrap_or_default();
    let tests = terms.into_iter().filter(|term| !term.negated).flat_map(|term| term.any);
    tests.filter_map(|test| if let Test::Repo(name) = test { Some(name) } else { None }).collect()
}

/// One run for each repo, even if nothing in it is open: an empty run closes the repo's earlier alerts.
pub fn log(rows: &[FindingRow], query: &str) -> Value {
    let mut results: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for row in rows {
        let of_repo = results.entry(format!("casebook/{}/", row.repo)).or_default();
        of_repo.extend(is_open(row).then(|| result(row)));
    }
    if rows.is_empty() {
        results.extend(named_repos(query).iter().map(|repo| (format!("casebook/{repo}/"), Vec::new())));
    }
    if results.is_empty() || results.len() > MOST_RUNS {
        results = BTreeMap::from([("casebook/".into(), results.into_values().flatten().collect())]);
    }

    let rules =
        Vec::from_iter(BugType::ALL.iter().map(|it| json!({ "id": it, "shortDescription": { "text": it.label() } })));
    let tool = json!({ "driver": { "name": "Casebook", "version": env!("CARGO_PKG_VERSION"), "rules": rules } });
    let run = |(id, results)| json!({ "tool": tool, "automationDetails": { "id": id }, "results": results });
    let runs = Vec::from_iter(results.into_iter().map(run));
    json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": runs })
}
