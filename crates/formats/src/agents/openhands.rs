//! OpenHands: a conversation's `base_state.json`, or its metrics alone.

use casebook_model::spend::Spend;
use serde_json::Value;

use super::{Session, by_model, dollars, id_from_content};
use crate::{
    ReadError,
    json::{self, count},
};

pub fn sessions(documents: &[Value]) -> Result<Vec<Session>, ReadError> {
    let mut sessions = Vec::new();
    for state in documents {
        let stats = state.get("stats").unwrap_or(state);
        let roles = stats["usage_to_metrics"].as_object().or(stats["service_to_metrics"].as_object());
        let alone = Some(state.get("metrics").unwrap_or(state)).filter(|it| it["accumulated_token_usage"].is_object());
        if roles.is_none() && alone.is_none() {
            continue;
        }
        let is_acp = state["agent"]["kind"].as_str().is_some_and(|kind| kind.contains("ACP"));
        let roles = roles.into_iter().flatten().map(|(role, metrics)| (is_acp || role.starts_with("acp"), metrics));
        let spend = roles.chain(alone.map(|metrics| (is_acp, metrics))).map(spend).collect::<Result<Vec<_>, _>>()?;
        let id = json::text(&state["id"]).unwrap_or_else(|| id_from_content(std::slice::from_ref(state)));
        let totals = by_model(spend.into_iter().filter(|it| it.tokens() > Some(0) || it.cost_usd.is_some()));
        sessions.push(Session { totals, ..Session::new("openhands", id) });
    }
    Ok(sessions)
}

/// The accumulated figures; the lists beside them itemise the same spend.
fn spend((is_acp, metrics): (bool, &Value)) -> Result<Spend, ReadError> {
    let usage = &metrics["accumulated_token_usage"];
    let (prompt, read) = (count(&usage["prompt_tokens"]), count(&usage["cache_read_tokens"]));
    // Cache reads are inside the prompt tokens, except for ACP agents.
    let inside = read.filter(|_| !is_acp && read <= prompt).unwrap_or(0);
    Ok(Spend {
        model: [&metrics["model_name"], &usage["model"]]
            .into_iter()
            .filter_map(json::text)
            .find(|name| !["", "default"].contains(&name.as_str())),
        input_tokens: prompt.map(|prompt| prompt.saturating_sub(inside)),
        cache_write_tokens: count(&usage["cache_write_tokens"]),
        cache_read_tokens: read,
        output_tokens: count(&usage["completion_tokens"]),
        // OpenHands writes 0 for a model that it cannot price.
        cost_usd: dollars(&metrics["accumulated_cost"])?.filter(|cost| cost.nanos() > 0),
        ..Spend::default()
    })
}
