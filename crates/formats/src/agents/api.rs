//! What a reply of a model's API says that it used: Anthropic's Messages, and OpenAI's Responses and Chat Completions.

use casebook_model::spend::Spend;
use serde_json::Value;

use super::{claude, codex};
use crate::json::count;

/// The usage in a whole reply, or in one event of a streamed one. In a stream, each count is a running total.
pub fn reply_usage(reply: &Value) -> Option<Spend> {
    let holder = [reply, &reply["message"], &reply["response"]].into_iter().find(|part| part["usage"].is_object())?;
    let usage = &holder["usage"];
    let model = holder["model"].as_str();

    let open_ai = |input: &str, details: &str, output: &str| {
        let details = &usage[details];
        let counts = [&usage[input], &details["cache_write_tokens"], &details["cached_tokens"], &usage[output]];
        codex::spend(counts.map(count), model, codex::service_tier(&holder["service_tier"]))
    };
    Some(if usage.get("prompt_tokens").is_some() {
        open_ai("prompt_tokens", "prompt_tokens_details", "completion_tokens")
    } else if usage.get("input_tokens_details").is_some() {
        open_ai("input_tokens", "input_tokens_details", "output_tokens")
    } else {
        claude::usage(usage, model)
    })
}
