//! Codex: `exec --json`, and rollouts. Neither records a cost, and only rollouts name the model.

use casebook_model::spend::Spend;
use serde_json::Value;

use super::{Session, final_total, id_from_content};
use crate::json::{self, count};

/// Input, cache write, cache read and output, as Codex counts them: both caches are inside input.
type Usage = [Option<i64>; 4];

fn usage(value: &Value) -> Usage {
    ["input_tokens", "cache_write_input_tokens", "cached_input_tokens", "output_tokens"].map(|name| count(&value[name]))
}

fn less(usage: Usage, earlier: Usage) -> Usage {
    std::array::from_fn(|index| usage[index].map(|count| count.saturating_sub(earlier[index].unwrap_or(0))))
}

fn spend([input, write, read, output]: Usage, model: Option<&str>) -> Spend {
    Spend {
        model: model.map(str::to_owned),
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
    Some(Session {
        // Each turn reports the thread's running total.
        totals: final_total(turns.iter().map(|turn| vec![spend(usage(&turn["usage"]), None)])),
        turns: Some(turns.len() as i64),
        summary: messages.filter_map(|item| json::text(&item["text"])).next_back(),
        ..Session::new("codex", id)
    })
}

fn rollout(lines: &[Value]) -> Option<Session> {
    let meta = lines.iter().find(|line| line["type"] == "session_meta").map(|line| &line["payload"]);
    if meta.is_none() && !lines.iter().any(|line| line["payload"]["type"] == "token_count") {
        return None;
    }
    let meta = meta.unwrap_or(&Value::Null);
    let mut session = Session::new("codex", json::text(&meta["id"]).unwrap_or_else(|| id_from_content(lines)));
    let spawned_by = &meta["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
    let parent = json::text(&meta["forked_from_id"]).or_else(|| json::text(spawned_by));
    let family = parent.clone().unwrap_or_else(|| session.id.clone());
    let mut model =
        lines.iter().find(|line| line["type"] == "turn_context").and_then(|line| line["payload"]["model"].as_str());
    // Per-response records alone include compaction, so from the first of them on, the totals are ignored.
    let first_record = lines.iter().position(|line| line["type"] == "token_usage_record");
    let recorded = first_record.map(|at| usage(&body(&lines[at])["usage"]));
    let (mut before, mut resets) = (None::<Usage>, 0);
    for (index, line) in lines.iter().enumerate() {
        session.saw(&line["timestamp"]);
        let body = body(line);
        if line["type"] == "turn_context" {
            model = body["model"].as_str().or(model);
        } else if body["type"] == "agent_message" {
            session.summary = json::text(&body["message"]);
        } else if line["type"] == "token_usage_record" && body["thread_id"].as_str().is_none_or(|id| id == session.id) {
            let key = json::text(&body["response_id"]).unwrap_or_else(|| format!("{} {index}", session.id));
            session.add_request(key, spend(usage(&body["usage"]), model));
        } else if body["type"] == "token_count" && body["info"].is_object() && first_record.is_none_or(|at| index < at)
        {
            let (total, last) = (usage(&body["info"]["total_token_usage"]), usage(&body["info"]["last_token_usage"]));
            // What a fork's first total has beyond its own request was inherited.
            let inherited = if parent.is_some() && last[0].is_some() { less(total, last) } else { Usage::default() };
            let mut step = less(total, before.replace(total).unwrap_or(inherited));
            if step.iter().flatten().any(|count| *count < 0) {
                (step, resets) = (total, resets + 1);
            }
            if step.iter().flatten().any(|count| *count > 0) && Some(step) != recorded {
                // A fork replays its parent's totals, which then have the same keys.
                session.add_request(format!("{family} {resets} {total:?}"), spend(step, model));
            }
        }
    }
    session.parent = parent.filter(|_| first_record.is_none());
    Some(session)
}

fn body(line: &Value) -> &Value {
    line.get("payload").unwrap_or(line)
}
