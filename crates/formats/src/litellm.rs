//! LiteLLM's `model_prices_and_context_window.json`.

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{
    money::Usd,
    pattern,
    spend::{
        ServiceTier,
        price::{Price, ServiceRates, Tier},
    },
    text::{Pattern, check_name, clipped},
};
use serde_json::Value;

use crate::{ReadError, decode, json, native, tools::found};

const NOT_MODELS: &[&str] = &["sample_spec", "fallback_generalizations"];
const INPUT: &str = "input_cost_per_token";
const OUTPUT: &str = "output_cost_per_token";
const CACHE_WRITE: &str = "cache_creation_input_token_cost";
const CACHE_WRITE_1H: &str = "cache_creation_input_token_cost_above_1hr";
const CACHE_READ: &str = "cache_read_input_token_cost";
/// How the name of a rate ends, for each service tier that has rates of its own.
const SUFFIXES: [(ServiceTier, &str); 4] = [
    (ServiceTier::Priority, "_priority"),
    (ServiceTier::Ultrafast, "_ultrafast"),
    (ServiceTier::Flex, "_flex"),
    (ServiceTier::Batch, "_batches"),
];
static LONG_PROMPT: Pattern = pattern!(r"^(?:input|output)_cost_per_token_above_(\d+)k_tokens$");

#[derive(Debug)]
pub struct PriceFile {
    pub prices: Vec<Price>,
    /// Each model whose rates cannot be used, with the reason. One that is not priced by the token is not among them.
    pub left_out: Vec<String>,
}

pub fn prices(bytes: &[u8]) -> Result<PriceFile, ReadError> {
    let entries: BTreeMap<String, Value> = native::parse(&json::strict(&decode::text(bytes)?))?;
    let mut prices = BTreeMap::new();
    let mut left_out = Vec::new();
    for (model, own) in entries.iter().filter(|(name, _)| !NOT_MODELS.contains(&name.as_str())) {
        let original = own["alias_of"].as_str().and_then(|name| entries.get(name));
        match (Entry { own, original }).price(model) {
            Ok(price) => prices.extend(price.map(|price| (model.to_lowercase(), price))),
            Err(why) => left_out.push(format!("{}: {why}", clipped(model, 200))),
        }
    }
    if prices.is_empty() && left_out.is_empty() {
        return Err(ReadError::NotPrices);
    }
    Ok(PriceFile { prices: prices.into_values().collect(), left_out })
}

/// A model's entry, and the one that it is an alias of.
struct Entry<'a> {
    own: &'a Value,
    original: Option<&'a Value>,
}

impl Entry<'_> {
    fn get(&self, name: &str) -> &Value {
        match (&self.own[name], self.original) {
            (Value::Null, Some(original)) => &original[name],
            (value, _) => value,
        }
    }

    /// In dollars per million tokens.
    fn rate(&self, name: &str) -> Result<Option<Usd>, String> {
        let value = self.get(name);
        if value.is_null() {
            return Ok(None);
        }
        let rate = json::number(value).and_then(|dollars| Usd::from_dollars(dollars * 1e6).ok());
        rate.map(Some).ok_or_else(|| format!("`{name}` is {}, which is not a rate", clipped(&value.to_string(), 40)))
    }

    fn price(&self, model: &str) -> Result<Option<Price>, String> {
        let is_for_text = ["chat", "responses", "completion"].contains(&self.get("mode").as_str().unwrap_or("chat"));
        let (input, output) = match (self.rate(INPUT)?, self.rate(OUTPUT)?) {
            (Some(input), Some(output)) => (input, output),
            (Some(_), None) if is_for_text => return Err(format!("it has no `{OUTPUT}`")),
            (None, Some(_)) if is_for_text => return Err(format!("it has no `{INPUT}`")),
            _ => return Ok(None),
        };
        check_name("its name", model).map_err(|fault| fault.to_string())?;

        let bare = Tier { above_tokens: 0, input, output, cache_write: None, cache_write_1h: None, cache_read: None };
        let base = self.rates_ending_in("", bare)?;
        let mut standard = vec![base];
        for thousands in self.long_prompt_sizes() {
            let above = Tier { above_tokens: i64::from(thousands) * 1_000, ..base };
            standard.push(self.rates_ending_in(&size_suffix(&above), above)?);
        }
        Ok(Some(Price {
            model: model.into(),
            input,
            output,
            cache_write: base.cache_write,
            cache_write_1h: base.cache_write_1h,
            cache_read: base.cache_read,
            service_tiers: self.service_tiers(&standard)?,
            tiers: standard.split_off(1),
            edited: false,
        }))
    }

    fn long_prompt_sizes(&self) -> BTreeSet<u32> {
        let names =
            [Some(self.own), self.original].into_iter().flatten().filter_map(Value::as_object).flat_map(|it| it.keys());
        names.filter_map(|name| found(&LONG_PROMPT, name)?.parse().ok()).collect()
    }

    /// `otherwise` has the rates for those that are not listed.
    fn rates_ending_in(&self, suffix: &str, otherwise: Tier) -> Result<Tier, String> {
        let rate = |name: &str| self.rate(&format!("{name}{suffix}"));
        Ok(Tier {
            above_tokens: otherwise.above_tokens,
            input: rate(INPUT)?.unwrap_or(otherwise.input),
            output: rate(OUTPUT)?.unwrap_or(otherwise.output),
            cache_write: rate(CACHE_WRITE)?.or(otherwise.cache_write),
            cache_write_1h: rate(CACHE_WRITE_1H)?.or(otherwise.cache_write_1h),
            cache_read: rate(CACHE_READ)?.or(otherwise.cache_read),
        })
    }

    fn service_tiers(&self, standard: &[Tier]) -> Result<Vec<ServiceRates>, String> {
        let mut all = Vec::new();
        if let Some(factor) =
            json::number(&self.get("provider_specific_entry")["fast"]).filter(|it| (0.0..=1e3).contains(it))
        {
            let rates = standard.iter().map(|tier| tier.at_percent((factor * 100.0).round() as i64)).collect();
            all.push(ServiceRates { service_tier: ServiceTier::Fast, rates });
        }
        for (service_tier, suffix) in SUFFIXES {
            let Some(input) = self.rate(&format!("{INPUT}{suffix}"))? else { continue };
            // A rate that the tier does not list differs from the standard one as its input rate does.
            let percent = input.scaled(100, standard[0].input.nanos()).map_or(100, Usd::nanos);
            let listed = |tier: &Tier| self.rates_ending_in(&(size_suffix(tier) + suffix), tier.at_percent(percent));
            all.push(ServiceRates { service_tier, rates: standard.iter().map(listed).collect::<Result<_, _>>()? });
        }
        Ok(all)
    }
}

fn size_suffix(tier: &Tier) -> String {
    match tier.above_tokens / 1_000 {
        0 => String::new(),
        thousands => format!("_above_{thousands}k_tokens"),
    }
}
