//! What models used.

pub mod price;
pub mod transcript;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    bounded::at_most,
    money::Usd,
    sums::{sum, sum_usd},
};

words! {
    /// A way of serving requests that has other rates than the standard one.
    ServiceTier {
        /// Anthropic's fast mode.
        Fast "fast" "Fast",
        /// Codex calls this one "fast".
        Priority "priority" "Priority",
        Ultrafast "ultrafast" "Ultrafast",
        Flex "flex" "Flex",
        Batch "batch" "Batch",
    }
}

/// What one model used. Input, cache write, cache read, output and other do not overlap.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Spend {
    pub model: Option<String>,
    /// The agent's session. One session is counted once, however often and however grown it is uploaded.
    pub session: Option<String>,
    /// Null for the standard one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service_tier: Option<ServiceTier>,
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
    /// The part of the tokens that went into requests with long prompts, for models that charge more for those.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "at_most::<MAX_SIZES, _, _>")]
    pub long_requests: Vec<LongRequests>,
}

/// Sizes of prompt are told apart in steps of so many tokens, from the least to the most.
const SIZE_STEP: i64 = 4_000;
const LEAST_LONG: i64 = 32_000;
const MAX_SIZES: usize = 500;

/// The requests whose prompts were of about one size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LongRequests {
    /// Each prompt had more tokens than this.
    pub above_tokens: i64,
    /// Input, cache write for five minutes and for an hour, cache read, and output.
    pub tokens: [i64; 5],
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

    /// A run has one entry for each.
    pub fn key(&self) -> (Option<String>, Option<String>, Option<ServiceTier>) {
        (self.session.clone(), self.model.clone(), self.service_tier)
    }

    pub fn counts(&self) -> [Option<i64>; 5] {
        [self.input_tokens, self.cache_write_tokens, self.cache_read_tokens, self.output_tokens, self.other_tokens]
    }

    pub fn tokens(&self) -> Option<i64> {
        sum(self.counts())
    }

    /// In the order of [`LongRequests::tokens`], each of which has its own rate.
    pub fn by_rate(&self) -> [i64; 5] {
        let long = self.cache_write_1h_tokens.min(self.cache_write_tokens).unwrap_or(0);
        let [input, write, read, output, _] = self.counts().map(|count| count.unwrap_or(0));
        [input, write.saturating_sub(long), long, read, output]
    }

    /// Notes the size of its prompt, given that it is one request.
    pub fn as_one_request(&self) -> Self {
        let tokens = self.by_rate();
        let prompt = sum(tokens[..4].iter().copied().map(Some)).unwrap_or(0);
        let above_tokens = (prompt.saturating_sub(1) / SIZE_STEP).min(MAX_SIZES as i64) * SIZE_STEP;
        let long = (above_tokens >= LEAST_LONG).then_some(LongRequests { above_tokens, tokens });
        Self { long_requests: Vec::from_iter(long), ..self.clone() }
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
        for theirs in &more.long_requests {
            match self.long_requests.binary_search_by_key(&theirs.above_tokens, |it| it.above_tokens) {
                Ok(at) => {
                    let ours = &mut self.long_requests[at].tokens;
                    *ours = std::array::from_fn(|index| ours[index].saturating_add(theirs.tokens[index]));
                }
                Err(at) => self.long_requests.insert(at, *theirs),
            }
        }
    }
}

pub fn tokens(spend: &[Spend]) -> Option<i64> {
    sum(spend.iter().map(Spend::tokens))
}

pub fn has_cost(spend: &[Spend]) -> bool {
    spend.iter().any(|it| it.cost_usd.is_some())
}

/// One entry for each model, session and service tier.
pub fn by_model(spend: impl IntoIterator<Item = Spend>) -> Vec<Spend> {
    let mut models: BTreeMap<_, Spend> = BTreeMap::new();
    for it in spend {
        models.entry(it.key()).and_modify(|known| known.add(&it)).or_insert(it);
    }
    models.into_values().collect()
}
