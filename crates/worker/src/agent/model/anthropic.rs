//! How the user signs in to Anthropic's API, read from where Claude Code and the SDKs look.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{ModelApi, PLACEHOLDER_KEY, json_file, settings_folder, variable};
use crate::sandbox::proxy::Gateway;

const PORT: u16 = 24_130;
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
const API_KEY: &str = "ANTHROPIC_API_KEY";
/// In the order in which Claude Code prefers them.
const KEYS: [&str; 3] = ["ANTHROPIC_AUTH_TOKEN", API_KEY, "CLAUDE_CODE_OAUTH_TOKEN"];

/// `None` if the worker has no variable for it.
pub fn of_variables() -> Result<Option<ModelApi>> {
    let api = with_settings(variable)?;
    let is_set_up = !api.headers.is_empty() || variable(BASE_URL).is_some();
    Ok(is_set_up.then_some(api))
}

pub fn of_claude_code() -> Result<ModelApi> {
    let folder = settings_folder("CLAUDE_CONFIG_DIR", ".claude");
    let settings = json_file(&folder.join("settings.json"))?;
    let mut api = with_settings(|name| settings["env"][name].as_str().map(str::to_owned).or_else(|| variable(name)))?;
    if !api.headers.is_empty() {
        return Ok(api);
    }

    let subscription = json_file(&folder.join(".credentials.json"))?["claudeAiOauth"].take();
    let state = json_file(&settings_folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"))?;
    if let Some(token) = subscription["accessToken"].as_str() {
        api.add_bearer(token)?;
        api.home_files.push((".claude/.credentials.json", sign_in_file(&subscription)?));
    } else if let Some(key) = state["primaryApiKey"].as_str() {
        api.add_header("x-api-key", key)?;
        api.set(API_KEY, PLACEHOLDER_KEY);
    }
    Ok(api)
}

fn with_settings(setting: impl Fn(&str) -> Option<String>) -> Result<ModelApi> {
    let base = setting(BASE_URL).unwrap_or_else(|| "https://api.anthropic.com".into());
    let mut api = ModelApi::new(PORT, &format!("{}/v1", base.trim_end_matches('/')))?;
    api.set(BASE_URL, &Gateway::url(PORT));
    // The proxy would refuse its checks for updates and its telemetry.
    api.set("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");

    if let Some((name, key)) = KEYS.into_iter().find_map(|name| Some((name, setting(name)?))) {
        api.set(name, PLACEHOLDER_KEY);
        if name == API_KEY { api.add_header("x-api-key", &key)? } else { api.add_bearer(&key)? }
    }
    Ok(api)
}

/// The subscription's short-lived token alone. A refresh token works once, so an agent that used it would sign the
/// user out.
fn sign_in_file(subscription: &Value) -> Result<String> {
    let has_expired = subscription["expiresAt"].as_i64().is_some_and(|at| at < chrono::Utc::now().timestamp_millis());
    ensure!(
        !has_expired,
        "Claude Code's sign-in has expired. Start `claude` once to renew it, or put a lasting token from \
         `claude setup-token` into CLAUDE_CODE_OAUTH_TOKEN"
    );
    let kept = ["accessToken", "expiresAt", "scopes", "subscriptionType"];
    let kept = serde_json::Map::from_iter(kept.map(|name| (name.to_owned(), subscription[name].clone())));
    Ok(json!({ "claudeAiOauth": kept }).to_string())
}
