//! What models used, and what that cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    figures::{sum, sum_usd},
    money::Usd,
};

/// What one model used. Input, cache write, cache read, output and other do not overlap.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Spend {
    pub model: Option<String>,
    /// The agent's session. One session is counted once, however often and however grown it is uploaded.
    pub session: Option<String>,
    /// Input that was neither read from nor written to the cache.
    pub input_tokens: Option<i64>,
    pub cache_write_tokens: Option<i64>,
    /// The part of the cache writes that is kept for an hour, which costs more.
    pub cache_write_1h_tokens: Option<i64>,
    pub cache_read_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    /// Tokens of which the tool gave only the sum.
    pub other_tokens: Option<i64>,
    /// As reported. Without it, the price table gives an estimate.
    pub cost_usd: Option<Usd>,
    /// True if the tool itself says that its cost rests on a guessed price.
    #[serde(default)]
    pub estimated: bool,
}

impl Spend {
    /// Known to be nothing, which is not the same as unknown.
    pub fn nothing() -> Self {
        let none = Some(0);
        Self {
            input_tokens: none,
            cache_write_tokens: none,
            cache_read_tokens: none,
            output_tokens: none,
            cost_usd: Some(Usd::default()),
            ..Self::default()
        }
    }

    pub fn counts(&self) -> [Option<i64>; 5] {
        [self.input_tokens, self.cache_write_tokens, self.cache_read_tokens, self.output_tokens, self.other_tokens]
    }

    pub fn tokens(&self) -> Option<i64> {
        sum(self.counts())
    }

    /// Adds another use of the same model.
    pub fn add(&mut self, more: &Self) {
        for (ours, theirs) in [
            (&mut self.input_tokens, more.input_tokens),
            (&mut self.cache_write_tokens, more.cache_write_tokens),
            (&mut self.cache_write_1h_tokens, more.cache_write_1h_tokens),
            (&mut self.cache_read_tokens, more.cache_read_tokens),
            (&mut self.output_tokens, more.output_tokens),
            (&mut self.other_tokens, more.other_tokens),
        ] {
            *ours = sum([*ours, theirs]);
        }
        self.cost_usd = sum_usd([self.cost_usd, more.cost_usd]);
        self.estimated |= more.estimated;
    }
}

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
    /// Set by an admin. Loading a price file leaves such a price alone.
    #[serde(default)]
    pub edited: bool,
}

impl Price {
    fn of(&self, spend: &Spend) -> Usd {
        let write = self.cache_write.unwrap_or(self.input);
        let long = spend.cache_write_1h_tokens.min(spend.cache_write_tokens);
        let parts = [
            (spend.input_tokens, self.input),
            (spend.cache_write_tokens.map(|all| all - long.unwrap_or(0)), write),
            (long, self.cache_write_1h.unwrap_or(write)),
            (spend.cache_read_tokens, self.cache_read.unwrap_or(self.input)),
            (spend.output_tokens, self.output),
        ];
        let total: i128 =
            parts.iter().map(|(tokens, rate)| i128::from(tokens.unwrap_or(0)) * i128::from(rate.nanos())).sum();
        Usd::from_nanos(((total + 500_000) / 1_000_000).try_into().unwrap_or(i64::MAX))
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
    let full = model.to_lowercase();
    let plain = full.rsplit('/').next().and_then(|name| name.split('[').next()).unwrap_or_default();
    let undated =
        plain.rsplit_once('-').filter(|(_, date)| date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()));
    [Some(full.as_str()), Some(plain), undated.map(|parts| parts.0)].into_iter().flatten().map(str::to_owned).collect()
}

impl Prices {
    pub fn find(&self, model: &str) -> Option<&Price> {
        price_names(model).iter().find_map(|name| self.0.get(name))
    }

    /// Reported cost wins. `model` is the run's, for spend that names none.
    pub fn cost(&self, spend: &Spend, model: Option<&str>) -> Cost {
        let price = spend.model.as_deref().or(model).and_then(|model| self.find(model));
        let estimate =
            price.filter(|_| spend.tokens().is_some() && spend.other_tokens.is_none()).map(|it| it.of(spend));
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

impl Price {
    pub fn describe(&self) -> String {
        format!("${} for input, ${} for output", self.input.dollars(), self.output.dollars())
    }
}
