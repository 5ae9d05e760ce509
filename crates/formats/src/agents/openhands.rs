//! OpenHands: a conversation's `base_state.json`, its metrics alone, or its events, together or in a file each.

use std::{collections::HashMap, path::Path};

use casebook_model::spend::{Spend, by_model, tokens, transcript::SessionPart};
use serde_json::Value;

use super::{Session, as_name, dollars, final_total, id_from_content};
use crate::{
    ReadError,
    files::name_of,
    json::{self, count},
};

const AGENT: &str = "openhands";

fn is_event(value: &Value) -> bool {
    let has = |name: &str| value.get(name).is_some();
    let is_from_it = ["agent", "user", "environment"].iter().any(|source| value["source"] == *source);
    is_from_it && has("id") && has("timestamp") && (has("kind") || has("action") || has("observation"))
}

/// What one of a conversation's models has used, such as its agent or its condenser.
#[derive(Clone, Copy)]
struct Role<'a> {
    name: &'a str,
    is_acp: bool,
    metrics: &'a Value,
}

/// `None` unless it is a state, or holds metrics.
fn roles(state: &Value) -> Option<Vec<Role<'_>>> {
    let stats = state.get("stats").unwrap_or(state);
    let named = stats["usage_to_metrics"].as_object().or(stats["service_to_metrics"].as_object());
    let alone = state.get("metrics").or(state.get("llm_metrics")).unwrap_or(state);
    let alone =
        Some(alone).filter(|it| it["accumulated_token_usage"].is_object() || it["accumulated_cost"].is_number());
    let is_acp = state["agent"]["kind"].as_str().is_some_and(|kind| kind.contains("ACP"));
    let each = named.into_iter().flatten().map(|(name, metrics)| Role {
        name,
        is_acp: is_acp || name.starts_with("acp"),
        metrics,
    });
    let alone_role = alone.map(|metrics| Role { name: "", is_acp, metrics });
    (named.is_some() || alone.is_some()).then(|| each.chain(alone_role).collect())
}

/// A subagent's spend is in its own state, and again in a role of its parent's. Both begin with the same response.
fn parts(id: &str, roles: Vec<Role>) -> Result<Vec<SessionPart>, ReadError> {
    let part = |name: String, roles: &[Role]| {
        let responses = roles.iter().filter_map(|role| role.metrics["token_usages"][0]["response_id"].as_str());
        let keys = responses.filter(|id| !id.is_empty()).chain([name.as_str()]).map(as_name).collect();
        Ok(SessionPart { keys, totals: totals(roles)?, inherited_tokens: 0 })
    };
    let is_subagent = |role: &Role| role.name.starts_with("task:") || role.name.starts_with("delegate:");
    let (subagents, own): (Vec<Role>, Vec<Role>) = roles.into_iter().partition(is_subagent);
    let of_subagents = subagents.iter().map(|role| part(format!("{id}/{}", role.name), &[*role]));
    [part(id.into(), &own)].into_iter().chain(of_subagents).collect()
}

/// The accumulated figures; the lists beside them itemise the same spend.
fn totals(all: &[Role]) -> Result<Vec<Spend>, ReadError> {
    let mut spend = Vec::new();
    for &Role { is_acp, metrics, .. } in all {
        let mut total = usage(&metrics["accumulated_token_usage"], is_acp);
        let each =
            json::items(&metrics["token_usages"]).map(|it| Spend { model: None, ..usage(it, is_acp) }.as_one_request());
        let itemised = by_model(each);
        if tokens(&itemised) <= total.tokens() {
            total.long_requests.extend(itemised.into_iter().flat_map(|it| it.long_requests));
        }
        spend.push(Spend {
            model: model(&metrics["model_name"]).or(total.model),
            // OpenHands writes 0 for a model that it cannot price.
            cost_usd: dollars(&metrics["accumulated_cost"])?.filter(|cost| cost.nanos() > 0),
            ..total
        });
    }
    Ok(by_model(spend.into_iter().filter(|it| it.tokens() > Some(0) || it.cost_usd.is_some())))
}

fn model(name: &Value) -> Option<String> {
    json::text(name).filter(|name| !["", "default"].contains(&name.as_str()))
}

fn usage(usage: &Value, is_acp: bool) -> Spend {
    // By OpenHands' own names, or by those in a model's response.
    let details = &usage["prompt_tokens_details"];
    let first = |names: [&Value; 3]| names.into_iter().find_map(count);
    let prompt = count(&usage["prompt_tokens"]);
    let read = first([&usage["cache_read_tokens"], &usage["cache_read_input_tokens"], &details["cached_tokens"]]);
    let write =
        first([&usage["cache_write_tokens"], &usage["cache_creation_input_tokens"], &details["cache_write_tokens"]]);
    // Both caches are inside the prompt tokens, except for ACP agents. One that does not fit in them cannot be.
    let without = |prompt: i64, cache: Option<i64>| {
        prompt.saturating_sub(cache.filter(|it| !is_acp && *it <= prompt).unwrap_or(0))
    };
    Spend {
        model: model(&usage["model"]),
        input_tokens: prompt.map(|prompt| without(without(prompt, read), write)),
        cache_write_tokens: write,
        cache_read_tokens: read,
        output_tokens: count(&usage["completion_tokens"]),
        ..Spend::default()
    }
}

pub fn sessions(documents: &[Value]) -> Result<Vec<Session>, ReadError> {
    let (events, states): (Vec<&Value>, Vec<&Value>) = documents.iter().partition(|it| is_event(it));
    let mut sessions = Vec::from_iter(of_events(&events)?);
    for state in states {
        if let Some(roles) = roles(state) {
            let id = json::text(&state["id"]).unwrap_or_else(|| id_from_content(std::slice::from_ref(state)));
            let mut session = Session::new(AGENT, id.clone()).with_totals(totals(&roles)?);
            session.transcript.add_parts(parts(&id, roles)?);
            sessions.push(session);
        }
    }
    Ok(sessions)
}

/// Some events carry the running totals, and some the model's response with its usage.
fn of_events(events: &[&Value]) -> Result<Option<Session>, ReadError> {
    let Some(first) = events.first() else { return Ok(None) };
    let named = events.iter().filter(|it| it["key"] == "full_state").find_map(|it| json::text(&it["value"]["id"]));
    // A file that has grown still starts with the same event.
    let id = named.clone().unwrap_or_else(|| id_from_content(&[first["id"].clone(), first["timestamp"].clone()]));
    let series = events.iter().filter_map(|it| roles(it).or_else(|| roles(&it["value"]))).map(|all| totals(&all));
    let mut session = Session::new(AGENT, id).with_totals(final_total(series.collect::<Result<Vec<_>, _>>()?));
    for event in events {
        session.saw(&event["timestamp"]);
        // An action and its observation have the same response.
        let response = &event["tool_call_metadata"]["model_response"];
        if let Some(id) = response["id"].as_str()
            && response["usage"].is_object()
        {
            session.add_request(id, Spend { model: model(&response["model"]), ..usage(&response["usage"], false) });
        }
    }
    Ok(Some(Session { is_nameless: named.is_none(), is_one_event: events.len() == 1, ..session }))
}

/// Gives events and subagents the name of their conversation, which only their folders show.
pub fn name_by_folder<'a>(sessions: impl Iterator<Item = (&'a Path, &'a mut Session)>) {
    let mut sessions = Vec::from_iter(sessions.filter(|(_, session)| session.agent == AGENT));
    sessions.sort_by_key(|(path, session)| (session.transcript.started_at, *path));

    // For each folder: the conversation of its state, unless it has several; and the name of its earliest lone event.
    let mut states: HashMap<Option<&Path>, Option<String>> = HashMap::new();
    let mut first_events: HashMap<Option<&Path>, String> = HashMap::new();
    for (path, session) in &sessions {
        if !session.is_nameless {
            let only = states.entry(path.parent()).or_insert_with(|| Some(session.id().into()));
            only.take_if(|id| id != session.id());
        } else if session.is_one_event {
            first_events.entry(path.parent()).or_insert_with(|| session.id().into());
        }
    }
    let state_in = |folder: Option<&Path>| states.get(&folder).cloned().flatten();

    for (path, session) in sessions {
        let beside = path.parent();
        let id = match conversation_folder(path, session) {
            Some(folder) => state_in(Some(folder)).or_else(|| Some(conversation(folder))),
            None if !session.is_nameless => None,
            None if session.is_one_event => state_in(beside).or_else(|| first_events.get(&beside).cloned()),
            None => state_in(beside),
        };
        if let Some(id) = id {
            session.rename(&id);
        }
    }
}

/// The folder around `events` for an event, and around `subagents` for anything of a subagent's.
fn conversation_folder<'a>(file: &'a Path, session: &Session) -> Option<&'a Path> {
    let is_named = |folder: &&Path, name: &str| name_of(folder) == name;
    let is_in_events = session.is_nameless && file.parent().is_some_and(|folder| is_named(&folder, "events"));
    let own = file.ancestors().nth(if is_in_events { 2 } else { 1 })?;

    let parent_of = |folder: &&'a Path| folder.parent().filter(|above| is_named(above, "subagents"))?.parent();
    let outermost = std::iter::successors(parent_of(&own), parent_of).last();
    outermost.or(is_in_events.then_some(own))
}

/// A folder has its conversation's UUID without the dashes. Any other name may be common, so the whole path counts.
fn conversation(folder: &Path) -> String {
    let name = name_of(folder).replace('-', "");
    match name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        true => [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &name[part]).join("-"),
        false => crate::files::digest(&folder.to_string_lossy()),
    }
}
