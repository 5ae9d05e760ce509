//! How the user signs in to OpenAI's API, or to another of its kind, read from where Codex and the SDKs look.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{ModelApi, PLACEHOLDER_KEY, json_file, settings_folder, variable};
use crate::sandbox::proxy::Gateway;

const PORT: u16 = 24_131;
const BASE_URL: &str = "OPENAI_BASE_URL";
const API_KEY: &str = "OPENAI_API_KEY";
const API: &str = "https://api.openai.com/v1";
const SUBSCRIPTION_API: &str = "https://chatgpt.com/backend-api/codex";

/// The part of Codex's `config.toml` that says where its model is.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CodexSettings {
    model: Option<String>,
    model_provider: Option<String>,
    openai_base_url: Option<String>,
    model_providers: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    base_url: Option<String>,
    env_key: Option<String>,
    experimental_bearer_token: Option<String>,
    requires_openai_auth: bool,
    http_headers: BTreeMap<String, String>,
    /// The variable that holds each header's value.
    env_http_headers: BTreeMap<String, String>,
    query_params: BTreeMap<String, String>,
}

pub fn codex_home() -> PathBuf {
    settings_folder("CODEX_HOME", ".codex")
}

/// `None` if the worker has no variable for it.
pub fn of_variables() -> Result<Option<ModelApi>> {
    let base = variable(BASE_URL);
    let key = variable("CODEX_API_KEY").or_else(|| variable(API_KEY));
    if base.is_none() && key.is_none() {
        return Ok(None);
    }
    let mut api = with_key(base.as_deref().unwrap_or(API), key.as_deref())?;
    // A script may start Codex.
    add_codex_settings(&mut api, None, false);
    Ok(Some(api))
}

pub fn of_codex() -> Result<ModelApi> {
    let file = codex_home().join("config.toml");
    let text = fs::read_to_string(&file).unwrap_or_default();
    let settings: CodexSettings = toml::from_str(&text).with_context(|| format!("cannot read {}", file.display()))?;

    let Some(provider) = settings.model_provider.as_ref().and_then(|name| settings.model_providers.get(name)) else {
        let base = settings.openai_base_url.or_else(|| variable(BASE_URL));
        return with_codex_sign_in(base.as_deref(), None);
    };
    // Another provider's models have names of their own, so the user's choice goes with it.
    let model = settings.model.as_deref();
    let mut api = if provider.requires_openai_auth {
        with_codex_sign_in(provider.base_url.as_deref(), model)?
    } else {
        let mut api = with_key(provider.base_url.as_deref().unwrap_or(API), provider.key()?.as_deref())?;
        add_codex_settings(&mut api, model, false);
        api
    };
    provider.add_headers_and_query(&mut api)?;
    Ok(api)
}

impl Provider {
    fn key(&self) -> Result<Option<String>> {
        let Some(name) = &self.env_key else { return Ok(self.experimental_bearer_token.clone()) };
        let key =
            variable(name).with_context(|| format!("Codex's provider takes its key from {name}, which is not set"));
        key.map(Some)
    }

    fn add_headers_and_query(&self, api: &mut ModelApi) -> Result<()> {
        let from_variables =
            self.env_http_headers.iter().filter_map(|(name, from)| Some((name.clone(), variable(from)?)));
        for (name, value) in self.http_headers.clone().into_iter().chain(from_variables) {
            api.add_header(&name, &value)?;
        }
        for (name, value) in &self.query_params {
            api.base.query_pairs_mut().append_pair(name, value);
        }
        Ok(())
    }
}

fn with_key(base: &str, key: Option<&str>) -> Result<ModelApi> {
    let mut api = ModelApi::new(PORT, base)?;
    api.set(BASE_URL, &gateway_url());
    api.set(API_KEY, PLACEHOLDER_KEY);
    if let Some(key) = key {
        api.add_bearer(key)?;
    }
    Ok(api)
}

/// As `codex exec` signs in: with `CODEX_API_KEY`, or else as `codex login` left it.
fn with_codex_sign_in(base: Option<&str>, model: Option<&str>) -> Result<ModelApi> {
    let stored = json_file(&codex_home().join("auth.json"))?;
    let given_key = variable("CODEX_API_KEY");

    if given_key.is_none()
        && let Some(token) = stored["tokens"]["access_token"].as_str()
    {
        let mut api = ModelApi::new(PORT, base.unwrap_or(SUBSCRIPTION_API))?;
        api.add_bearer(token)?;
        if let Some(account) = stored["tokens"]["account_id"].as_str() {
            api.add_header("chatgpt-account-id", account)?;
        }
        api.home_files.push((".codex/auth.json", sign_in_file(&stored)));
        add_codex_settings(&mut api, model, true);
        return Ok(api);
    }

    let key = given_key.or_else(|| stored[API_KEY].as_str().map(str::to_owned)).or_else(|| variable(API_KEY));
    let mut api = with_key(base.unwrap_or(API), key.as_deref())?;
    add_codex_settings(&mut api, model, false);
    Ok(api)
}

/// The subscription's short-lived tokens alone. A refresh token works once, so an agent that used it would sign the
/// user out.
fn sign_in_file(stored: &Value) -> String {
    let tokens = &stored["tokens"];
    let kept = json!({
        "id_token": tokens["id_token"],
        "access_token": tokens["access_token"],
        "account_id": tokens["account_id"],
        "refresh_token": "",
    });
    json!({ "tokens": kept, "last_refresh": chrono::Utc::now() }).to_string()
}

fn gateway_url() -> String {
    format!("{}/v1", Gateway::url(PORT))
}

/// Points Codex at the gateway, and turns off what would call other hosts.
fn add_codex_settings(api: &mut ModelApi, model: Option<&str>, is_subscription: bool) {
    let base_url = gateway_url();
    let mut provider = toml::toml! {
        name = "Casebook"
        base_url = base_url
        wire_api = "responses"
        requires_openai_auth = is_subscription
    };
    if !is_subscription {
        provider.insert("env_key".into(), API_KEY.into());
    }
    let mut settings = toml::toml! {
        model_provider = "casebook"
        model_providers.casebook = provider
        check_for_update_on_startup = false
        cli_auth_credentials_store = "file"
        analytics.enabled = false
        feedback.enabled = false
        features.apps = false
        features.plugins = false
    };
    if let Some(model) = model {
        settings.insert("model".into(), model.into());
    }
    api.home_files.push((".codex/config.toml", settings.to_string()));
}
