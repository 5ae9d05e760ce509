//! Counting what an agent spends as it goes, and holding that against its share of the budget.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use casebook_formats::reply_usage;
use casebook_model::{
    money::Usd,
    spend::{Spend, by_model, price::Price, tokens},
    sums::sum_usd,
    text::check_name,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// For a reply that does not say what it used.
const BYTES_PER_TOKEN: usize = 4;

/// Gives the price of the model that is named.
pub type PriceLookup = Box<dyn Fn(Option<&str>) -> Price + Send + Sync>;

pub struct Meter {
    share: Option<Usd>,
    look_up_price: PriceLookup,
    prices: Mutex<HashMap<Option<String>, Price>>,
    requests: Mutex<Vec<Request>>,
    has_refused: AtomicBool,
}

#[derive(Clone, Default)]
struct Request {
    spend: Spend,
    /// The reply had no usage. It is held against the share by its size, and is not booked.
    is_guess: bool,
}

/// What the model's API said that an agent used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Metered {
    pub spend: Vec<Spend>,
    /// Of the models that have a price.
    priced_cost: Usd,
}

/// A request whose reply is coming in.
pub struct OpenRequest {
    meter: Arc<Meter>,
    index: usize,
    request_bytes: usize,
    spend: Spend,
    reply: Vec<u8>,
    /// How much of the reply has been read as lines of a stream, and how many events those were.
    read_bytes: usize,
    events: usize,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Meter {
    /// `look_up_price` is called once for each model. It may block, and so may each method here that needs a price.
    pub fn new(share: Option<Usd>, look_up_price: PriceLookup) -> Arc<Self> {
        let has_refused = AtomicBool::new(false);
        Arc::new(Self { share, look_up_price, prices: Mutex::default(), requests: Mutex::default(), has_refused })
    }

    pub fn share(&self) -> Option<Usd> {
        self.share
    }

    fn price(&self, model: &Option<String>) -> Price {
        locked(&self.prices).entry(model.clone()).or_insert_with(|| (self.look_up_price)(model.as_deref())).clone()
    }

    fn cost(&self, spend: &[Spend]) -> Usd {
        let each = spend.iter().map(|it| Some(it.cost_usd.unwrap_or_else(|| self.price(&it.model).of(it))));
        sum_usd(each).unwrap_or_default()
    }

    /// `None` if there is no spend, or if any of it has neither a cost nor a price.
    pub fn known_cost(&self, spend: &[Spend]) -> Option<Usd> {
        let is_known = |it: &Spend| it.cost_usd.is_some() || self.price(&it.model) != Price::assumed();
        (!spend.is_empty() && spend.iter().all(is_known)).then(|| self.cost(spend))
    }

    /// Whether this much spend, as an agent reports it, uses up the share.
    pub fn is_spent_by(&self, spend: &[Spend]) -> bool {
        self.share.is_some_and(|share| self.cost(spend) >= share)
    }

    /// Whether the requests that went through the gateway have used up the share.
    pub fn is_spent(&self) -> bool {
        let requests = by_model(locked(&self.requests).iter().map(|request| request.spend.clone()));
        self.is_spent_by(&requests)
    }

    pub fn admits_request(&self) -> bool {
        let is_spent = self.is_spent();
        self.has_refused.fetch_or(is_spent, Ordering::Relaxed);
        !is_spent
    }

    pub fn has_refused(&self) -> bool {
        self.has_refused.load(Ordering::Relaxed)
    }

    /// Whether any of the cost rests on the assumed price.
    pub fn has_assumed_a_price(&self) -> bool {
        locked(&self.prices).values().any(|price| *price == Price::assumed())
    }

    pub fn metered(&self) -> Metered {
        let requests = locked(&self.requests).clone();
        let told = requests.into_iter().filter(|request| !request.is_guess && request.spend.tokens().is_some());
        let spend = by_model(told.map(|request| request.spend));

        let mut priced = spend.clone();
        priced.retain(|it| self.price(&it.model) != Price::assumed());
        Metered { priced_cost: self.cost(&priced), spend }
    }

    /// `model` is the one that was asked for.
    pub fn open(self: &Arc<Self>, model: Option<&str>, request_bytes: usize) -> OpenRequest {
        let mut requests = locked(&self.requests);
        requests.push(Request::default());
        OpenRequest {
            meter: self.clone(),
            index: requests.len() - 1,
            request_bytes,
            spend: Spend { model: model.and_then(as_model_name), ..Spend::default() },
            reply: Vec::new(),
            read_bytes: 0,
            events: 0,
        }
    }
}

/// The server would refuse a run with any other.
fn as_model_name(name: &str) -> Option<String> {
    check_name("", name).is_ok().then(|| name.to_owned())
}

impl OpenRequest {
    /// Takes the next piece of the reply.
    pub fn read(&mut self, piece: &[u8]) {
        self.reply.extend_from_slice(piece);
        let Some(last_break) = piece.iter().rposition(|byte| *byte == b'\n') else { return };
        let end = self.reply.len() - piece.len() + last_break;

        let lines = String::from_utf8_lossy(&self.reply[self.read_bytes..end]).into_owned();
        self.read_bytes = end + 1;
        for event in lines.lines().filter_map(|line| line.strip_prefix("data:")) {
            self.events += 1;
            self.count(&serde_json::from_str(event).unwrap_or_default());
        }
    }

    /// The reply has ended.
    pub fn close(mut self) {
        if self.events == 0 {
            self.count(&serde_json::from_slice(&self.reply).unwrap_or_default());
        }
        if self.spend.tokens().is_none() {
            let output_tokens = if self.events > 0 { self.events } else { self.reply.len() / BYTES_PER_TOKEN };
            self.spend.input_tokens = Some((self.request_bytes / BYTES_PER_TOKEN) as i64);
            self.spend.output_tokens = Some(output_tokens as i64);
            self.record(true);
        }
    }

    fn count(&mut self, event: &Value) {
        let Some(usage) = reply_usage(event) else { return };
        let spend = &mut self.spend;
        if let Some(model) = usage.model.as_deref().and_then(as_model_name) {
            spend.model = Some(model);
        }
        spend.service_tier = spend.service_tier.or(usage.service_tier);
        spend.input_tokens = spend.input_tokens.max(usage.input_tokens);
        spend.cache_write_tokens = spend.cache_write_tokens.max(usage.cache_write_tokens);
        spend.cache_write_1h_tokens = spend.cache_write_1h_tokens.max(usage.cache_write_1h_tokens);
        spend.cache_read_tokens = spend.cache_read_tokens.max(usage.cache_read_tokens);
        spend.output_tokens = spend.output_tokens.max(usage.output_tokens);
        self.record(false);
    }

    fn record(&self, is_guess: bool) {
        locked(&self.meter.requests)[self.index] = Request { spend: self.spend.as_one_request(), is_guess };
    }
}

impl Metered {
    /// Whether it should be booked in the place of what the agent itself reports, which a repo may have talked it
    /// into understating. An agent's own cost can differ from ours by honest means, such as another price list, so it
    /// stands unless ours is more than twice as high.
    pub fn outranks(&self, reported: &[Spend]) -> bool {
        match sum_usd(reported.iter().map(|spend| spend.cost_usd)) {
            Some(cost) => self.priced_cost.nanos() > cost.nanos().saturating_mul(2),
            None => tokens(&self.spend) > tokens(reported),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn dollars(amount: f64) -> Usd {
        Usd::from_dollars(amount).unwrap()
    }

    /// Every token costs a cent.
    fn meter(share: f64) -> Arc<Meter> {
        let rate = dollars(10_000.0);
        let cache = Some(rate);
        let price = Price { input: rate, output: rate, cache_read: cache, cache_write: cache, ..Price::assumed() };
        Meter::new(Some(dollars(share)), Box::new(move |_| price.clone()))
    }

    fn stream(events: &[Value]) -> String {
        events.iter().map(|event| format!("event: é\r\ndata: {event}\r\n\r\n")).collect()
    }

    fn reply(meter: &Arc<Meter>, text: &str, piece_size: usize) {
        let mut request = meter.open(Some("asked"), 400);
        text.as_bytes().chunks(piece_size).for_each(|piece| request.read(piece));
        request.close();
    }

    #[test]
    fn each_apis_reply_counts_once_however_it_is_cut() {
        let start = json!({ "input_tokens": 70, "cache_read_input_tokens": 20, "output_tokens": 1 });
        let messages = [json!({ "message": { "usage": start } }), json!({ "usage": { "output_tokens": 10 } })];
        let used = json!({ "input_tokens": 90, "input_tokens_details": { "cached_tokens": 20 }, "output_tokens": 10 });
        let responses = [json!({ "response": { "usage": null } }), json!({ "response": { "usage": used } })];
        let used =
            json!({ "prompt_tokens": 90, "prompt_tokens_details": { "cached_tokens": 20 }, "completion_tokens": 10 });

        for text in [stream(&messages), stream(&responses), format!("{:#}", json!({ "usage": used }))] {
            for piece_size in 1..=text.len() {
                let meter = meter(1.0);
                reply(&meter, &text, piece_size);
                let [spend] = &meter.metered().spend[..] else { panic!("{text}") };
                assert_eq!(spend.by_rate(), [70, 0, 0, 20, 10], "{text}");
                assert_eq!(spend.model.as_deref(), Some("asked"));
            }
        }
    }

    #[test]
    fn a_reply_with_no_usage_uses_up_the_share_but_is_not_booked() {
        let meter = meter(1.5);
        reply(&meter, &stream(&[json!({})]), 99);
        assert!(meter.admits_request() && !meter.has_refused());

        reply(&meter, &stream(&[json!({})]), 99);
        assert!(!meter.admits_request() && meter.has_refused());
        assert_eq!(meter.metered(), Metered::default());
    }

    #[test]
    fn an_agents_own_account_stands_unless_it_is_far_too_low() {
        let meter = meter(9.0);
        reply(&meter, &json!({ "usage": { "input_tokens": 100 } }).to_string(), 99);
        let metered = meter.metered();
        let with_cost = |amount| [Spend { cost_usd: Some(dollars(amount)), ..Spend::default() }];
        let with_tokens = |count| [Spend { input_tokens: Some(count), ..Spend::default() }];

        assert!(!metered.outranks(&with_cost(0.5)) && !metered.outranks(&with_tokens(100)));
        assert!(metered.outranks(&with_cost(0.49)) && metered.outranks(&with_tokens(99)) && metered.outranks(&[]));
        assert!(!Metered::default().outranks(&[]));
    }
}
