//! What tokens cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ServiceTier, Spend};
use crate::{money::Usd, pattern, text::Pattern};

/// Dollars per million tokens. A cache rate that is missing is taken to be the input rate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub model: String,
    pub input: Usd,
    pub output: Usd,
    pub cache_write: Option<Usd>,
    pub cache_write_1h: Option<Usd>,
    pub cache_read: Option<Usd>,
    /// Other rates, for the whole of a request whose prompt is long.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<Tier>,
    /// The rates of other service tiers than the standard one. One that is not listed costs its usual multiple of the
    /// standard rates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub service_tiers: Vec<ServiceRates>,
    /// Set by an admin. Loading a price file leaves such a price alone.
    #[serde(default)]
    pub edited: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Tier {
    /// It applies to a prompt of more tokens than this.
    pub above_tokens: i64,
    pub input: Usd,
    pub output: Usd,
    pub cache_write: Option<Usd>,
    pub cache_write_1h: Option<Usd>,
    pub cache_read: Option<Usd>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceRates {
    pub service_tier: ServiceTier,
    /// The first is for prompts of any size, and so is above 0 tokens.
    pub rates: Vec<Tier>,
}

/// In percent of the standard rates, as the makers charge for most models.
fn usual_percent(service_tier: ServiceTier) -> i64 {
    match service_tier {
        ServiceTier::Fast | ServiceTier::Priority => 200,
        ServiceTier::Ultrafast => 600,
        ServiceTier::Flex | ServiceTier::Batch => 50,
    }
}

impl Tier {
    pub fn at_percent(&self, percent: i64) -> Self {
        let scaled = |rate: Usd| rate.scaled(percent, 100).unwrap_or(rate);
        Self {
            above_tokens: self.above_tokens,
            input: scaled(self.input),
            output: scaled(self.output),
            cache_write: self.cache_write.map(scaled),
            cache_write_1h: self.cache_write_1h.map(scaled),
            cache_read: self.cache_read.map(scaled),
        }
    }

    /// In millionths of a billionth of a dollar.
    fn of(&self, tokens: [i64; 5]) -> i128 {
        let write = self.cache_write.unwrap_or(self.input);
        let rates = [
            self.input,
            write,
            self.cache_write_1h.unwrap_or(write),
            self.cache_read.unwrap_or(self.input),
            self.output,
        ];
        tokens.iter().zip(rates).map(|(count, rate)| i128::from(*count) * i128::from(rate.nanos())).sum()
    }
}

impl Price {
    /// What a model with no price is taken to cost where a budget must bound it: the rates of a dear model. No cost
    /// figure rests on it.
    pub fn assumed() -> Self {
        Self {
            model: "assumed".into(),
            input: Usd::from_cents(1_500),
            output: Usd::from_cents(7_500),
            cache_write: Some(Usd::from_cents(1_875)),
            cache_write_1h: Some(Usd::from_cents(3_000)),
            cache_read: Some(Usd::from_cents(150)),
            tiers: Vec::new(),
            service_tiers: Vec::new(),
            edited: false,
        }
    }

    /// The standard rates: for any prompt, and then for long ones.
    fn standard_rates(&self) -> Vec<Tier> {
        let &Self { input, output, cache_write, cache_write_1h, cache_read, .. } = self;
        let base = Tier { above_tokens: 0, input, output, cache_write, cache_write_1h, cache_read };
        [base].into_iter().chain(self.tiers.iter().copied()).collect()
    }

    fn rates(&self, service_tier: Option<ServiceTier>) -> Vec<Tier> {
        let Some(service_tier) = service_tier else { return self.standard_rates() };
        match self.service_tiers.iter().find(|it| it.service_tier == service_tier && !it.rates.is_empty()) {
            Some(listed) => listed.rates.clone(),
            None => self.standard_rates().iter().map(|it| it.at_percent(usual_percent(service_tier))).collect(),
        }
    }

    /// What the tokens come to. A reported cost, and tokens of which only the sum is known, play no part.
    pub fn of(&self, spend: &Spend) -> Usd {
        let rates = self.rates(spend.service_tier);
        let base = &rates[0];
        let mut rest = spend.by_rate();
        let mut total = 0;
        for long in &spend.long_requests {
            let tier = rates.iter().filter(|it| it.above_tokens <= long.above_tokens).max_by_key(|it| it.above_tokens);
            let part: [i64; 5] = std::array::from_fn(|index| long.tokens[index].max(0).min(rest[index]));
            rest = std::array::from_fn(|index| rest[index] - part[index]);
            total += tier.unwrap_or(base).of(part);
        }
        Usd::from_nanos(((total + base.of(rest) + 500_000) / 1_000_000).try_into().unwrap_or(i64::MAX))
    }

    pub fn describe(&self) -> String {
        format!("${} for input, ${} for output", self.input.dollars(), self.output.dollars())
    }
}

words! {
    /// Where a cost comes from.
    Basis {
        Reported "reported" "reported",
        Estimated "estimated" "estimated",
        /// Tokens were used, but the model has no price.
        Unpriced "unpriced" "unpriced",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
pub struct Cost {
    pub usd: Option<Usd>,
    pub basis: Basis,
}

/// Prices by lower-cased model name.
#[derive(Debug, Clone, Default)]
pub struct Prices(pub BTreeMap<String, Price>);

/// The names under which a model's price may be listed, the closest first.
pub fn price_names(model: &str) -> Vec<String> {
    // As Bedrock puts it: `us.maker.NAME-v1:0`.
    static HOSTED: Pattern = pattern!(r"^(?:[a-z]+\.){1,2}([a-z].*?)(?:-v\d+(?::\d+)?)?$");
    static DATE: Pattern = pattern!(r"[-@_:](?:20\d\d-?\d\d-?\d\d|\d\d-20\d\d|latest)$");
    let full = model.to_lowercase();
    let named = full.rsplit('/').next().and_then(|name| name.split('[').next()).unwrap_or_default();
    let plain = HOSTED.replace(named, "$1");
    let mut names = vec![full.clone(), named.into(), plain.replace('@', "-"), DATE.replace(&plain, "").into()];
    names.dedup();
    names
}

impl Prices {
    /// A price that was set by hand wins, even over a loaded one under a closer name.
    pub fn find(&self, model: &str) -> Option<&Price> {
        price_names(model).iter().filter_map(|name| self.0.get(name)).min_by_key(|it| !it.edited)
    }

    /// Reported cost wins. `model` is the run's, for spend that names none.
    pub fn cost(&self, spend: &Spend, model: Option<&str>) -> Cost {
        let price = spend.model.as_deref().or(model).and_then(|model| self.find(model));
        let can_be_priced = spend.tokens().is_some() && spend.other_tokens.is_none();
        let estimate = if can_be_priced { price.map(|price| price.of(spend)) } else { None };
        // What would be refused as a reported cost is no estimate either.
        match (spend.cost_usd, estimate.filter(|usd| usd.dollars() <= Usd::MAX_DOLLARS)) {
            (Some(usd), _) => {
                Cost { usd: Some(usd), basis: if spend.estimated { Basis::Estimated } else { Basis::Reported } }
            }
            (None, Some(usd)) => Cost { usd: Some(usd), basis: Basis::Estimated },
            (None, None) => Cost { usd: None, basis: Basis::Unpriced },
        }
    }
}
