//! Claude Code: `--output-format json` and `stream-json`, and the transcripts that it keeps on disk.

use std::collections::BTreeMap;

use casebook_model::{
    spend::{
        ServiceTier, Spend, by_model, has_cost, tokens,
        transcript::{SessionPart, Transcript},
    },
    sums::sum,
};
use serde_json::Value;

use super::{Session, as_name, dollars, id_from_content, size};
use crate::{
    ReadError,
    files::digest,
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
            let used = &line["message"]["usage"];
            let model = line["message"]["model"].as_str();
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
    let processes = processes(&results, model)?;
    session.transcript.totals = by_model(processes.iter().flat_map(|process| process.totals.clone()));
    // Without both figures, a result does not show whether it holds those of another file.
    if results.iter().all(|result| own_tokens(result).is_some()) {
        session.transcript.add_parts(processes);
    }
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

/// The tokens that a result's own turn is known to have used. `None` unless it also has running totals.
fn own_tokens(result: &Value) -> Option<i64> {
    result["modelUsage"].as_object().and(usage(&result["usage"], None).tokens())
}

/// The last totals of each process. Older versions start their totals over when a session is resumed. That shows in a
/// total that falls, or in one that the result's own turn fills so far that the earlier total cannot be in it.
fn processes(results: &[&Value], model: Option<&str>) -> Result<Vec<SessionPart>, ReadError> {
    let mut processes: Vec<SessionPart> = Vec::new();
    for result in results {
        let totals = totals(result, model)?;
        if size(&totals) <= Some(0) {
            continue;
        }
        let key = result["uuid"].as_str().map_or_else(|| digest(&result.to_string()), as_name);
        let inherited_tokens =
            tokens(&totals).zip(own_tokens(result)).map_or(i64::MAX, |(all, own)| all.saturating_sub(own));
        let goes_on = |last: &&mut SessionPart| {
            let holds_last = size(&totals) >= size(&last.totals) && tokens(&last.totals) <= Some(inherited_tokens);
            holds_last || totals == last.totals
        };
        match processes.last_mut().filter(goes_on) {
            Some(last) => {
                last.keys.insert(key);
                last.totals = totals;
            }
            None => processes.push(SessionPart { keys: [key].into(), totals, inherited_tokens }),
        }
    }
    Ok(processes)
}

pub(super) fn usage(usage: &Value, model: Option<&str>) -> Spend {
    let named = |field: &str| usage[field].as_str()?.parse::<ServiceTier>().ok();
    Spend {
        model: model.map(str::to_owned),
        service_tier: named("speed").or(named("service_tier")),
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
