//! LiteLLM's `model_prices_and_context_window.json`.

use std::collections::BTreeMap;

use casebook_model::{money::Usd, spend::Price, text::check_name};
use serde_json::Value;

use crate::{ReadError, decode, json, native};

const NOT_MODELS: &[&str] = &["sample_spec", "fallback_generalizations"];

/// The base rates of each model that has both an input and an output price.
pub fn prices(bytes: &[u8]) -> Result<Vec<Price>, ReadError> {
    let entries: BTreeMap<String, Value> = native::parse(&json::strict(&decode::text(bytes)?))?;
    let price = |(model, entry): (&String, &Value)| {
        let original = entry["alias_of"].as_str().and_then(|name| entries.get(name));
        let rate =
            |name: &str| Usd::from_dollars(entry[name].as_f64().or_else(|| original?[name].as_f64())? * 1e6).ok();
        let price = Price {
            model: model.clone(),
            input: rate("input_cost_per_token")?,
            output: rate("output_cost_per_token")?,
            cache_write: rate("cache_creation_input_token_cost"),
            cache_write_1h: rate("cache_creation_input_token_cost_above_1hr"),
            cache_read: rate("cache_read_input_token_cost"),
            edited: false,
        };
        Some((model.to_lowercase(), price))
    };
    let models =
        entries.iter().filter(|(name, _)| !NOT_MODELS.contains(&name.as_str()) && check_name("", name).is_ok());
    let prices: BTreeMap<String, Price> = models.filter_map(price).collect();
    if prices.is_empty() {
        return Err(ReadError::NotPrices);
    }
    Ok(prices.into_values().collect())
}
