//! One question to a model, through Anthropic's Messages API or OpenAI's Chat Completions.

use std::time::Duration;

use casebook_model::{limits::MAX_COUNT, money::Usd, spend::Spend, text::clipped};
use reqwest::{Client, Url};
use serde_json::{Value, json};

use super::prompt::Useless;
use crate::jobs::JobFailure;

/// Leaves room for a model that thinks before it answers.
pub const MAX_OUTPUT_TOKENS: i64 = 4_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JudgeApi {
    Anthropic,
    OpenAi,
}

#[derive(Clone)]
pub struct JudgeSettings {
    pub api: JudgeApi,
    /// As each maker's own client takes it: without `/v1` for Anthropic, and with it for OpenAI.
    pub url: Option<String>,
    pub model: String,
    pub key: Option<String>,
    /// The most that the judge may ever spend on this database.
    pub cap: Usd,
}

pub struct Judge {
    pub(super) settings: JudgeSettings,
    endpoint: Url,
    client: Client,
}

pub(super) struct Reply {
    /// The answer, or why there is none.
    pub text: Result<String, Useless>,
    pub spend: Option<Spend>,
}

pub(super) struct Trouble {
    pub failure: JobFailure,
    /// The question may have been answered, and billed, without our hearing of it.
    pub may_have_cost: bool,
}

/// `None` unless the reply gives both its input and its output. The judge names the model itself.
fn spend(body: &Value) -> Option<Spend> {
    let spend = casebook_formats::reply_usage(body)?;
    let is_sound = spend.counts().into_iter().flatten().all(|count| (0..=MAX_COUNT).contains(&count));
    (is_sound && spend.input_tokens.is_some() && spend.output_tokens.is_some())
        .then_some(Spend { model: None, ..spend })
}

fn anthropic(body: &Value) -> Reply {
    let blocks = body["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "text");
    let text = match body["stop_reason"].as_str() {
        Some("max_tokens" | "model_context_window_exceeded") => Err(Useless::CutShort),
        Some("refusal") => Err(Useless::Refused),
        _ => Ok(blocks.filter_map(|block| block["text"].as_str()).collect()),
    };
    Reply { text, spend: spend(body) }
}

fn open_ai(body: &Value) -> Reply {
    let choice = &body["choices"][0];
    let text = match choice["finish_reason"].as_str() {
        Some("length") => Err(Useless::CutShort),
        reason if reason == Some("content_filter") || choice["message"]["refusal"].is_string() => Err(Useless::Refused),
        _ => Ok(choice["message"]["content"].as_str().unwrap_or_default().into()),
    };
    Reply { text, spend: spend(body) }
}

impl Judge {
    pub fn new(settings: JudgeSettings) -> Result<Self, casebook_http::Error> {
        let (default, path) = match settings.api {
            JudgeApi::Anthropic => ("https://api.anthropic.com", ["v1", "messages"]),
            JudgeApi::OpenAi => ("https://api.openai.com/v1", ["chat", "completions"]),
        };
        let endpoint = casebook_http::join(&casebook_http::url(settings.url.as_deref().unwrap_or(default))?, &path);
        let client = casebook_http::client(&endpoint).timeout(Duration::from_secs(180)).build();
        Ok(Self { settings, endpoint, client: client? })
    }

    /// A digest of the settings that a person changes once they have seen to a server that misbehaved.
    pub(super) fn identity(&self) -> String {
        let JudgeSettings { model, cap, .. } = &self.settings;
        casebook_store::sha256(format!("{} {model} {}", self.endpoint, cap.nanos()).as_bytes())
    }

    fn request(&self, instructions: &str, question: &str) -> reqwest::RequestBuilder {
        let JudgeSettings { api, model, key, .. } = &self.settings;
        let request = key.iter().fold(self.client.post(self.endpoint.clone()), |request, key| request.bearer_auth(key));
        let user = json!({ "role": "user", "content": question });
        match api {
            JudgeApi::Anthropic => {
                let body = json!({ "model": model, "max_tokens": MAX_OUTPUT_TOKENS, "system": instructions, "messages": [user] });
                request.header("anthropic-version", "2026-10-21").json(&body)
            }
            JudgeApi::OpenAi => {
                let messages = [json!({ "role": "system", "content": instructions }), user];
                request
                    .json(&json!({ "model": model, "max_completion_tokens": MAX_OUTPUT_TOKENS, "messages": messages }))
            }
        }
    }

    pub(super) async fn ask(&self, instructions: &str, question: &str) -> Result<Reply, Trouble> {
        let unreachable = |cause: String, may_have_cost| Trouble {
            failure: JobFailure::Retry(format!("no reply from the judge: {cause}")),
            may_have_cost,
        };
        let response = self.request(instructions, question).send().await.map_err(|error| {
            let was_sent = !error.is_connect() && !error.is_builder();
            unreachable(casebook_http::cause(error), was_sent)
        })?;
        let status = response.status();
        let wait = casebook_http::asked_wait(response.headers());
        let body =
            casebook_http::body(response).await.map_err(|cause| unreachable(cause.to_string(), status.is_success()))?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status.is_success() {
            return Ok(if self.settings.api == JudgeApi::Anthropic { anthropic(&body) } else { open_ai(&body) });
        }
        // Some servers quote a part of the key that they refuse.
        let said = if status == 401 { "" } else { body["error"]["message"].as_str().unwrap_or_default() };
        let said = self.settings.key.iter().fold(said.to_owned(), |said, key| said.replace(key, "[key]"));
        let why = format!("the judge's API answered {} {}", status.as_u16(), clipped(&said, 300)).trim_end().to_owned();
        let failure = match (status.as_u16(), wait) {
            (429 | 500.., Some(wait)) => JobFailure::Wait(wait, why),
            (408 | 409 | 429 | 500.., _) => JobFailure::Retry(why),
            _ => JobFailure::Fail(why),
        };
        Err(Trouble { failure, may_have_cost: false })
    }
}
