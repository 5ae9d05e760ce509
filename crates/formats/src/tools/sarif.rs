//! SARIF 2.1.0. A linter has findings, but no cases.

use std::collections::HashMap;

use casebook_model::{
    findings::claim::{BugType, Claim, Severity},
    ingest::run::Finding,
    pattern,
    text::{Pattern, clipped},
};
use percent_encoding::percent_decode_str;
use regex::Captures;
use serde_json::Value;

use super::{Content, Form};
use crate::{ReadError, files::digest, json};

static PLACEHOLDER: Pattern = pattern!(r"\{\{|\}\}|\{(\d+)\}");

pub fn document(value: &Value) -> Result<Option<Content>, ReadError> {
    let is_sarif = value["$schema"].as_str().is_some_and(|schema| schema.contains("sarif"))
        || value["runs"][0]["tool"].is_object();
    if !is_sarif {
        return Ok(None);
    } else if value["version"] != "2.1.0" {
        return Err(ReadError::SarifVersion { version: value["version"].to_string() });
    }
    let mut content = Content { tool: Some("sarif".into()), ..Content::new(Form::Json) };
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
            let rule =
                id.and_then(|id| rules.get(id).copied()).or_else(|| indexed_rule(run, result)).unwrap_or(&Value::Null);
            let claim = claim(run, result, id.or(rule["id"].as_str()).unwrap_or(tool), rule);
            content.findings.push(Finding { claim, ..Finding::default() });
        }
        if let Some(why) = trouble(run) {
            content.broke(tool, &why);
        }
    }
    number(&mut content.findings);
    Ok(Some(content))
}

/// The same message twice in a file is two bugs, whose lines may both move.
fn number(findings: &mut [Finding]) {
    let alike = |it: &Finding| {
        let file =
            it.claim.target.as_deref().map(|place| place.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':'));
        format!("{file:?} {}", it.claim.title)
    };
    let mut counts: HashMap<String, usize> = HashMap::new();
    let turns: Vec<usize> =
        findings.iter().map(|it| *counts.entry(alike(it)).and_modify(|count| *count += 1).or_insert(1)).collect();
    for (it, nth) in findings.iter_mut().zip(turns) {
        let title = &it.claim.title;
        it.id = Some(digest(&format!("{:?} {:?}", it.claim.target, Some(format!("{title} ({nth})")))));
        it.claim.signature = Some(format!("{title} ({nth} of {})", counts[&alike(it)]));
    }
}

fn at<'a>(list: &'a Value, index: &Value) -> Option<&'a Value> {
    list.get(usize::try_from(index.as_u64()?).ok()?)
}

/// The driver, or the extension that the result's rule is from.
fn component<'a>(run: &'a Value, result: &Value) -> &'a Value {
    at(&run["tool"]["extensions"], &result["rule"]["toolComponent"]["index"]).unwrap_or(&run["tool"]["driver"])
}

fn indexed_rule<'a>(run: &'a Value, result: &Value) -> Option<&'a Value> {
    [&result["ruleIndex"], &result["rule"]["index"]]
        .into_iter()
        .find_map(|index| at(&component(run, result)["rules"], index))
}

/// Why the tool's results may not be all that there are, in its own words if it has any.
fn trouble(run: &Value) -> Option<String> {
    let lists = json::items(&run["invocations"])
        .flat_map(|it| [&it["toolExecutionNotifications"], &it["toolConfigurationNotifications"]]);
    let driver = &run["tool"]["driver"];
    let said = |it: &Value| {
        // As a result has its rule, a notification may have a descriptor, with its level and its words.
        let known = &driver["notifications"];
        let named = &it["descriptor"];
        let by_id = || json::items(known).find(|known| known["id"] == named["id"]);
        let descriptor = at(known, &named["index"]).or_else(by_id).unwrap_or(&Value::Null);
        it["level"]
            .as_str()
            .or(descriptor["defaultConfiguration"]["level"].as_str())
            .filter(|level| *level == "error")?;
        message(&it["message"], descriptor, driver).or_else(|| json::text(&it["exception"]["message"]))
    };
    let errors: Vec<String> = lists.flat_map(json::items).filter_map(said).take(5).collect();
    let failed = json::items(&run["invocations"]).find(|it| it["executionSuccessful"] == false);
    match failed {
        _ if !errors.is_empty() => Some(errors.join(" ")),
        Some(it) => Some(it["exitCodeDescription"].as_str().unwrap_or("it says that it failed, and not why").into()),
        // The standard tells no list, from a tool that could not start, from an empty one.
        None => run.get("results").filter(|results| results.is_null()).map(|_| "it has no list of results".into()),
    }
}

/// A message's text, or the string that it names, with its arguments put in.
fn message(said: &Value, rule: &Value, component: &Value) -> Option<String> {
    let named = |strings: &Value| json::text(&strings[said["id"].as_str()?]["text"]);
    let own = [&said["text"], &said["markdown"]].into_iter().find_map(json::text);
    let text = own.or_else(|| named(&rule["messageStrings"])).or_else(|| named(&component["globalMessageStrings"]))?;
    let text = clipped(&text, 20_000);
    if !said["arguments"].is_array() {
        return Some(text);
    }
    let filled = PLACEHOLDER.replace_all(&text, |it: &Captures| {
        let argument =
            it.get(1).and_then(|index| said["arguments"].get(index.as_str().parse::<usize>().ok()?)?.as_str());
        argument.map_or_else(|| it[0].replace("{{", "{").replace("}}", "}"), |it| clipped(it, 1_000))
    });
    Some(clipped(&filled, 20_000))
}

/// All of the tool's fingerprints, since some tell little alone. One with a space in it is an excuse, and no fingerprint.
fn fingerprint(result: &Value, rule_id: &str) -> Option<String> {
    let lists = ["partialFingerprints", "fingerprints"].into_iter().filter_map(|name| result[name].as_object());
    let usable = |(kind, value): (&String, &Value)| {
        Some((kind.clone(), json::text(value).filter(|it| !it.is_empty() && !it.contains(' '))?))
    };
    let (kinds, values): (Vec<String>, Vec<String>) =
        lists.map(|all| Vec::from_iter(all.iter().filter_map(usable))).find(|all| !all.is_empty())?.into_iter().unzip();
    Some(format!("{}:{}", digest(&kinds.join(" ")), digest(&format!("{rule_id} {}", values.join(" ")))))
}

fn is_problem(result: &Value) -> bool {
    let suppressed =
        json::items(&result["suppressions"]).any(|it| it["status"].as_str().is_none_or(|status| status == "accepted"));
    !suppressed
        && result["baselineState"] != "absent"
        && !matches!(result["kind"].as_str(), Some("pass" | "notApplicable" | "informational"))
}

fn claim(run: &Value, result: &Value, rule_id: &str, rule: &Value) -> Claim {
    let message = message(&result["message"], rule, component(run, result));
    let message = message.or_else(|| json::text(&rule["shortDescription"]["text"])).unwrap_or_default();
    let location = &result["locations"][0]["physicalLocation"];
    let artifact = &location["artifactLocation"];
    let by_index = || at(&run["artifacts"], &artifact["index"])?["location"]["uri"].as_str();
    let position: String = ["startLine", "startColumn"]
        .iter()
        .map_while(|name| location["region"][name].as_u64())
        .map(|it| format!(":{it}"))
        .collect();
    let target = artifact["uri"]
        .as_str()
        .or_else(by_index)
        .map(|uri| format!("{}{position}", percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy()));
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
        fingerprint: fingerprint(result, rule_id),
        output: json::text(&location["region"]["snippet"]["text"]),
        fix: json::text(&result["fixes"][0]["description"]["text"]),
        argument: [&rule["shortDescription"]["text"], &rule["helpUri"]]
            .into_iter()
            .filter_map(json::text)
            .reduce(|a, b| format!("{a}\n\n<{b}>")),
        ..Claim::default()
    }
}
