//! SARIF 2.1.0. A linter has findings, but no cases.

use std::collections::HashMap;

use casebook_model::{
    finding::{BugType, Claim, Severity},
    run::Finding,
    text::clipped,
};
use serde_json::Value;

use super::{Content, Form};
use crate::{ReadError, files::digest, json};

pub fn document(value: &Value) -> Result<Option<Content>, ReadError> {
    let is_sarif = value["$schema"].as_str().is_some_and(|schema| schema.contains("sarif"))
        || value["runs"][0]["tool"].is_object();
    if !is_sarif {
        return Ok(None);
    } else if value["version"] != "2.1.0" {
        return Err(ReadError::SarifVersion { version: value["version"].to_string() });
    }
    let mut content = Content { tool: Some("sarif".into()), ..Content::new(Form::Json) };
    let mut seen: HashMap<String, usize> = HashMap::new();
    for run in json::items(&value["runs"]) {
        let driver = &run["tool"]["driver"];
        let tool = driver["name"].as_str().unwrap_or("sarif");
        content.tool = Some(clipped(&tool.replace('"', "'"), 100));
        content.at = content.at.max(run["invocations"][0]["endTimeUtc"].as_str().and_then(json::time));
        let rules = json::items(&driver["rules"])
            .chain(json::items(&run["tool"]["extensions"]).flat_map(|it| json::items(&it["rules"])));
        let rules: HashMap<&str, &Value> = rules.filter_map(|rule| Some((rule["id"].as_str()?, rule))).collect();
        let (problems, others): (Vec<&Value>, Vec<&Value>) =
            json::items(&run["results"]).partition(|result| is_problem(result));
        if !others.is_empty() {
            content.warnings.push(format!("results left out as passed, suppressed or absent: {}", others.len()));
        }
        for result in problems {
            let id = result["ruleId"].as_str().or(result["rule"]["id"].as_str());
            let by_index = || driver["rules"].get(usize::try_from(result["ruleIndex"].as_u64()?).ok()?);
            let rule = id.and_then(|id| rules.get(id).copied()).or_else(by_index).unwrap_or(&Value::Null);
            let mut claim = claim(run, result, id.or(rule["id"].as_str()).unwrap_or(tool), rule);
            // The same message twice in a file is two bugs, whose lines may both move.
            let file =
                claim.target.as_deref().map(|place| place.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':'));
            let nth = seen.entry(format!("{file:?} {}", claim.title)).and_modify(|count| *count += 1).or_insert(1);
            claim.signature = Some(format!("{} ({nth})", claim.title));
            content.findings.push(Finding {
                id: Some(digest(&format!("{:?} {:?}", claim.target, claim.signature))),
                claim,
                ..Finding::default()
            });
        }
    }
    Ok(Some(content))
}

fn is_problem(result: &Value) -> bool {
    let suppressed =
        json::items(&result["suppressions"]).any(|it| it["status"].as_str().is_none_or(|status| status == "accepted"));
    !suppressed
        && result["baselineState"] != "absent"
        && !matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"))
}

fn claim(run: &Value, result: &Value, rule_id: &str, rule: &Value) -> Claim {
    let said = &result["message"];
    let template = said["id"].as_str().map(|id| &rule["messageStrings"][id]["text"]).unwrap_or(&Value::Null);
    let message = [&said["text"], &said["markdown"], template, &rule["shortDescription"]["text"]]
        .into_iter()
        .find_map(json::text);
    let arguments = json::items(&said["arguments"]).filter_map(Value::as_str).take(20).enumerate();
    let message = arguments.fold(message.unwrap_or_default(), |text, (index, it)| {
        clipped(&text.replacen(&format!("{{{index}}}"), it, 10), 20_000)
    });

    let location = &result["locations"][0]["physicalLocation"];
    let artifact = &location["artifactLocation"];
    let by_index =
        || run["artifacts"].get(usize::try_from(artifact["index"].as_u64()?).ok()?)?["location"]["uri"].as_str();
    let position: String = ["startLine", "startColumn"]
        .iter()
        .map_while(|name| location["region"][name].as_u64())
        .map(|it| format!(":{it}"))
        .collect();
    let target = artifact["uri"]
        .as_str()
        .or_else(by_index)
        .map(|uri| format!("{}{position}", uri.trim_start_matches("file://")));
    Claim {
        title: clipped(&format!("{rule_id}: {}", message.lines().next().unwrap_or_default()), 200),
        target: target.or_else(|| json::text(&result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"])),
        severity: Some(match result["level"].as_str().or(rule["defaultConfiguration"]["level"].as_str()) {
            Some("error") => Severity::High,
            Some("note" | "none") => Severity::Low,
            _ => Severity::Medium,
        }),
        types: vec![BugType::Other],
        summary: Some(message),
        output: json::text(&location["region"]["snippet"]["text"]),
        fix: json::text(&result["fixes"][0]["description"]["text"]),
        argument: [&rule["shortDescription"]["text"], &rule["helpUri"]]
            .into_iter()
            .filter_map(json::text)
            .reduce(|a, b| format!("{a}\n\n<{b}>")),
        ..Claim::default()
    }
}
