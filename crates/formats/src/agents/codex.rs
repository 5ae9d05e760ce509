//! Codex: `exec --json`, and rollouts. Neither records a cost, and only rollouts name the model.

use casebook_model::spend::{ServiceTier, Spend};
use serde_json::Value;

use super::{Session, as_name, final_total, id_from_content};
use crate::json::{self, count};

/// Input, cache write, cache read and output, as Codex counts them: both caches are inside input.
type Usage = [Option<i64>; 4];

fn usage(value: &Value) -> Usage {
    // Codex's name for each cache, or else that of OpenAI's API.
    let cache = |own: &str, of_api: &str| count(&value[own]).or(count(&value["input_tokens_details"][of_api]));
    [
        count(&value["input_tokens"]),
        cache("cache_write_input_tokens", "cache_write_tokens"),
        cache("cached_input_tokens", "cached_tokens"),
        count(&value["output_tokens"]),
    ]
}

fn less(usage: Usage, earlier: Usage) -> Usage {
    std::array::from_fn(|index| usage[index].map(|count| count.saturating_sub(earlier[index].unwrap_or(0))))
}

/// By OpenAI's name for it.
pub(super) fn service_tier(name: &Value) -> Option<ServiceTier> {
    match name.as_str()?.parse().ok()? {
        ServiceTier::Fast => Some(ServiceTier::Priority),
        other => Some(other),
    }
}

pub(super) fn spend(
    [input, write, read, output]: Usage,
    model: Option<&str>,
    service_tier: Option<ServiceTier>,
) -> Spend {
    Spend {
        model: model.map(str::to_owned),
        service_tier,
        input_tokens: input
            .map(|input| input.saturating_sub(write.unwrap_or(0)).saturating_sub(read.unwrap_or(0)).max(0)),
        cache_write_tokens: write,
        cache_read_tokens: read,
        output_tokens: output,
        ..Spend::default()
    }
}

pub fn sessions(lines: &[Value]) -> Vec<Session> {
    let threads = lines.chunk_by(|_, next| next["type"] != "thread.started");
    let mut sessions: Vec<Session> = threads.filter_map(exec).collect();
    sessions.extend(rollout(lines));
    sessions
}

fn exec(lines: &[Value]) -> Option<Session> {
    let turns: Vec<&Value> = lines.iter().filter(|line| line["type"] == "turn.completed").collect();
    let id =
        lines.first().filter(|line| line["type"] == "thread.started").and_then(|line| json::text(&line["thread_id"]));
    let id = id.or_else(|| (!turns.is_empty()).then(|| id_from_content(lines)))?;
    let messages = lines.iter().map(|line| &line["item"]).filter(|item| item["type"] == "agent_message");
    // Each turn reports the thread's running total.
    let totals = final_total(turns.iter().map(|turn| vec![spend(usage(&turn["usage"]), None, None)]));
    let mut session = Session {
        turns: Some(turns.len() as i64),
        summary: messages.filter_map(|item| json::text(&item["text"])).next_back(),
        ..Session::new("codex", id).with_totals(totals)
    };
    let end =
        lines.iter().rfind(|line| ["turn.completed", "turn.failed", "error"].iter().any(|end| line["type"] == *end));
    if let Some(why) = end.and_then(|line| line["error"]["message"].as_str().or(line["message"].as_str())) {
        // For a refused request, that is the body of the API's answer.
        let body: Value = serde_json::from_str(why).unwrap_or_default();
        session.failed(body["error"]["message"].as_str().unwrap_or(why));
    }
    Some(session)
}

fn rollout(lines: &[Value]) -> Option<Session> {
    let meta = lines.iter().find(|line| line["type"] == "session_meta").map(|line| &line["payload"]);
    if meta.is_none() && !lines.iter().any(|line| line["payload"]["type"] == "token_count") {
        return None;
    }
    let meta = meta.unwrap_or(&Value::Null);
    let id = json::text(&meta["id"]).unwrap_or_else(|| id_from_content(lines));
    let mut session = Session::new("codex", id.clone());
    let spawned_by = &meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
    let parent = meta["forked_from_id"].as_str().or(spawned_by.as_str());
    let mut model =
        lines.iter().find(|line| line["type"] == "turn_context").and_then(|line| line["payload"]["model"].as_str());
    // Per-response records alone include compaction, so from the first of them on, they stand for the totals.
    let is_record = |line: &Value| {
        line["type"] == "token_usage_record" && body(line)["thread_id"].as_str().is_none_or(|it| it == id)
    };
    let first_record = lines.iter().position(is_record);
    let mut before = None::<Usage>;
    let mut steps = Vec::new();
    let mut resets = 0;
    let mut tier = None;
    for (index, line) in lines.iter().enumerate() {
        session.saw(&line["timestamp"]);
        let body = body(line);
        if line["type"] == "turn_context" {
            model = body["model"].as_str().or(model);
            tier = body.get("service_tier").map_or(tier, service_tier);
        } else if body["type"] == "thread_settings_applied" {
            tier = service_tier(&body["thread_settings"]["service_tier"]);
        } else if body["type"] == "agent_message" {
            session.summary = json::text(&body["message"]);
        } else if is_record(line) {
            let key = json::text(&body["response_id"]).unwrap_or_else(|| format!("{index} {id}"));
            session
                .add_request(&key, spend(usage(&body["usage"]), model, service_tier(&body["service_tier"]).or(tier)));
        } else if body["type"] == "token_count" && body["info"].is_object() {
            let total = usage(&body["info"]["total_token_usage"]);
            let last = usage(&body["info"]["last_token_usage"]);
            // What a fork's first total has beyond its own request was inherited.
            let inherited = if parent.is_some() && last[0].is_some() { less(total, last) } else { Usage::default() };
            let mut step = less(total, before.replace(total).unwrap_or(inherited));
            if step.iter().flatten().any(|count| *count < 0) {
                step = total;
                resets += 1;
            }
            // A fork replays its parent's totals, which then have the same keys.
            let [input, _, read, output] = total.map(|count| count.unwrap_or(0));
            let is_any = step.iter().flatten().any(|count| *count > 0);
            steps.extend(is_any.then(|| (index, format!("~{resets}/{input}/{read}/{output}"), step, (model, tier))));
        }
    }
    // The first record may follow the total that it belongs to.
    let mut recorded = steps.partition_point(|it| first_record.is_none_or(|at| it.0 < at));
    let first = first_record.map(|at| usage(&body(&lines[at])["usage"]));
    recorded -= usize::from(recorded > 0 && Some(steps[recorded - 1].2) == first);
    session.transcript.superseded = steps.split_off(recorded).into_iter().map(|it| it.1).collect();
    steps.into_iter().for_each(|(_, key, step, (model, tier))| session.add_request(&key, spend(step, model, tier)));
    session.transcript.parent = parent.map(as_name);
    Some(session)
}

fn body(line: &Value) -> &Value {
    line.get("payload").unwrap_or(line)
}
