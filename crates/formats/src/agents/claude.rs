//! Claude Code: `--output-format json` and `stream-json`, and the transcripts that it keeps on disk.

use std::collections::BTreeMap;

use casebook_model::{
    figures::sum,
    spend::{Spend, has_cost},
    transcript::Transcript,
};
use serde_json::Value;

use super::{Session, dollars, final_total, id_from_content};
use crate::{
    ReadError,
    json::{self, count},
};

fn is_total(line: &Value) -> bool {
    let has_figures = ["total_cost_usd", "cost_usd", "usage", "modelUsage"].iter().any(|name| line.get(name).is_some());
    (line["type"] == "result" || line["type"] == "cost-state") && has_figures
}

fn is_request(line: &Value) -> bool {
    line["type"] == "assistant" && line["message"]["usage"].is_object() && line["message"]["model"] != "<synthetic>"
}

pub fn sessions(lines: &[Value]) -> Result<Vec<Session>, ReadError> {
    let mut by_id: BTreeMap<Option<&str>, Vec<&Value>> = BTreeMap::new();
    let mut id = None;
    for line in lines {
        id = line["session_id"].as_str().or(line["sessionId"].as_str()).or(id);
        by_id.entry(id).or_default().push(line);
    }
    by_id.retain(|_, lines| lines.iter().any(|line| is_total(line) || is_request(line) || line["subtype"] == "init"));
    by_id.into_iter().map(|(id, own)| session(id.map_or_else(|| id_from_content(lines), str::to_owned), &own)).collect()
}

fn session(id: String, lines: &[&Value]) -> Result<Session, ReadError> {
    let mut session = Session::new("claude-code", id);
    let main = lines.iter().filter(|line| line["parent_tool_use_id"].is_null() && line["isSidechain"] != true);
    let model =
        main.filter_map(|line| if is_request(line) { &line["message"] } else { *line }["model"].as_str()).next_back();
    let mut results: Vec<&Value> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if is_request(line) {
            // One message is logged once per content block, and again by a sidechain.
            let key = json::text(&line["message"]["id"]).or_else(|| json::text(&line["uuid"]));
            let key = key.unwrap_or_else(|| format!("{index} {}", session.id()));
            let (used, model) = (&line["message"]["usage"], line["message"]["model"].as_str());
            session.add_request(&key, usage(used, model));
            // These steps of a message are left out of its own figures.
            let is_apart = |step: &&Value| step["type"] == "advisor_message" || step["type"] == "compaction";
            for (nth, step) in json::items(&used["iterations"]).filter(is_apart).enumerate() {
                session.add_request(&format!("{nth}+{key}"), usage(step, step["model"].as_str().or(model)));
            }
        } else if is_total(line) && results.last() != Some(line) {
            results.push(line);
        }
        if line.get("sessionId").is_some() {
            session.saw(&line["timestamp"]);
        }
    }
    session.transcript.totals_are_whole = results.iter().all(|result| result["modelUsage"].is_object());
    session.transcript.totals =
        final_total(results.iter().map(|result| totals(result, model)).collect::<Result<Vec<_>, _>>()?);
    session.duration_ms = sum(results.iter().map(|result| count(&result["duration_ms"])));
    session.turns = sum(results.iter().map(|result| count(&result["num_turns"])));
    session.summary = results.iter().rev().find_map(|result| json::text(&result["result"]));
    // It calls an interruption an error too, and has nothing to say of it.
    let was_interrupted =
        |result: &Value| result["terminal_reason"].as_str().is_some_and(|it| it.starts_with("aborted"));
    if let Some(last) = results.last().filter(|result| result["is_error"] == true && !was_interrupted(result)) {
        let said = [&last["result"]].into_iter().chain(json::items(&last["errors"])).chain([&last["subtype"]]);
        session.failed(said.filter_map(Value::as_str).find(|it| !it.trim().is_empty()).unwrap_or("it gave no reason"));
    }
    let Transcript { totals, requests, started_at, .. } = &session.transcript;
    if !has_cost(totals) && !requests.is_empty() && started_at.is_none() {
        session.warnings.push("the stream has no result with a cost, so its output tokens are too low".into());
    }
    Ok(session)
}

pub(super) fn usage(usage: &Value, model: Option<&str>) -> Spend {
    Spend {
        model: model.map(str::to_owned),
        input_tokens: count(&usage["input_tokens"]),
        cache_write_tokens: count(&usage["cache_creation_input_tokens"]),
        cache_write_1h_tokens: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"]),
        cache_read_tokens: count(&usage["cache_read_input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        ..Spend::default()
    }
}

/// `modelUsage` where there is one: `usage` leaves out subagents and auxiliary calls.
fn totals(result: &Value, model: Option<&str>) -> Result<Vec<Spend>, ReadError> {
    let cost =
        [&result["total_cost_usd"], &result["totalCostUSD"], &result["cost_usd"]].into_iter().find(|it| !it.is_null());
    if cost.is_some_and(|cost| !cost.is_number()) {
        return Err(ReadError::TotalCost);
    }
    let cost = dollars(cost.unwrap_or(&Value::Null))?;
    let mut all = Vec::new();
    for (model, it) in result["modelUsage"].as_object().into_iter().flatten() {
        all.push(Spend {
            model: Some(model.clone()),
            input_tokens: count(&it["inputTokens"]),
            cache_write_tokens: count(&it["cacheCreationInputTokens"]),
            cache_write_1h_tokens: count(&it["cacheCreationEphemeral1hInputTokens"]),
            cache_read_tokens: count(&it["cacheReadInputTokens"]),
            output_tokens: count(&it["outputTokens"]),
            cost_usd: dollars(&it["costUSD"])?,
            estimated: it["costBasis"] == "unknown",
            ..Spend::default()
        });
    }
    if all.is_empty() {
        all.push(usage(&result["usage"], model));
    }
    if !has_cost(&all) && cost.is_some() {
        // The total covers every model, so it is booked once.
        all.iter_mut()
            .enumerate()
            .for_each(|(index, it)| it.cost_usd = if index == 0 { cost } else { Some(Default::default()) });
    }
    Ok(all)
}
