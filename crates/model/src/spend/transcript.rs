//! Counting each request once, however an agent's files repeat it, and in whatever order and pieces they arrive.
//!
//! All that was heard of a session is kept, and [`settle`] works out each session's share from all that overlap.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Spend, by_model, has_cost, tokens};
use crate::{Time, bounded::at_most, sums::sum_usd};

/// Ends the name under which a session's usage after its last reported cost is booked.
const LATER: &str = " later";

const MAX_PARTS: usize = 1_000;

/// What an agent's files say that one session used, with what it repeats of other sessions.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Transcript {
    #[schema(required)]
    pub session: String,
    /// The session that it was forked from.
    pub parent: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub started_at: Option<Time>,
    /// The agent's own running totals.
    pub totals: Vec<Spend>,
    /// What the totals are made of, where the session has figures that do not hold each other.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "at_most::<MAX_PARTS, _, _>")]
    pub parts: Vec<SessionPart>,
    /// The totals held every request up to their time, those of subagents too.
    pub totals_are_whole: bool,
    /// Each request, under a key that is the same wherever it is repeated. A key that starts with `~` is unique only
    /// among the forks of one session.
    pub requests: BTreeMap<String, Spend>,
    /// The `~` keys of requests that `requests` has under better ones.
    pub superseded: BTreeSet<String>,
    /// Casebook sets it where the session had spend before it had a transcript.
    pub is_booked: bool,
}

/// The running totals of one process of a session, or of one subagent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionPart {
    /// Two parts that share one of these are accounts of the same thing.
    pub keys: BTreeSet<String>,
    pub totals: Vec<Spend>,
    /// At most so many of its tokens were taken over from an earlier part, as a resumed session may do.
    pub inherited_tokens: i64,
}

/// The sum of the parts that no other part may hold.
fn sum_of_parts(parts: &[SessionPart]) -> Vec<Spend> {
    let mut parts = Vec::from_iter(parts);
    parts.sort_by_key(|part| std::cmp::Reverse(tokens(&part.totals)));
    // How many tokens each of the larger parts may still have inherited.
    let mut rooms = Vec::<i64>::new();
    let mut counted = Vec::new();
    for part in parts {
        let size = tokens(&part.totals).unwrap_or(i64::MAX);
        match rooms.iter_mut().filter(|room| **room >= size).min() {
            Some(room) => *room -= size,
            None => counted.extend(part.totals.iter().cloned()),
        }
        rooms.push(part.inherited_tokens);
    }
    by_model(counted)
}

/// Of two accounts of the same thing, the fuller stands.
fn fullness(spend: &[Spend]) -> impl Ord + use<> {
    let cost = sum_usd(spend.iter().map(|it| it.cost_usd));
    let is_named = spend.iter().any(|it| it.model.is_some());
    (cost.is_some(), tokens(spend), cost, is_named)
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.totals.is_empty() && self.requests.is_empty()
    }

    /// Whether the entry is one of those that [`settle`] gives for this session.
    pub fn accounts_for(&self, spend: &Spend) -> bool {
        spend
            .session
            .as_deref()
            .is_some_and(|name| name == self.session || name.strip_suffix(LATER) == Some(&self.session))
    }

    /// A request can be logged before it is finished, so its largest usage stands.
    pub fn add_request(&mut self, key: String, spend: Spend) {
        let known = self.requests.entry(key).or_default();
        if spend.tokens() > known.tokens() {
            *known = spend;
        }
    }

    /// The totals grow with it, unless they are fuller already.
    pub fn add_parts(&mut self, parts: Vec<SessionPart>) {
        for mut part in parts {
            let is_same = |known: &mut SessionPart| !known.keys.is_disjoint(&part.keys) || known.totals == part.totals;
            for known in Vec::from_iter(self.parts.extract_if(.., is_same)) {
                if fullness(&known.totals) >= fullness(&part.totals) {
                    part.totals = known.totals;
                    part.inherited_tokens = known.inherited_tokens;
                }
                part.keys.extend(known.keys);
            }
            self.parts.push(part);
        }
        self.parts.sort_by(|a, b| a.keys.cmp(&b.keys));
        self.parts.truncate(MAX_PARTS);

        let sum = sum_of_parts(&self.parts);
        if fullness(&sum) > fullness(&self.totals) {
            self.totals = sum;
        }
    }

    /// Takes in another account of the same session.
    pub fn absorb(&mut self, other: Self) {
        if fullness(&other.totals) > fullness(&self.totals) {
            self.totals = other.totals;
            self.totals_are_whole = other.totals_are_whole;
        }
        self.add_parts(other.parts);
        other.requests.into_iter().for_each(|(key, spend)| self.add_request(key, spend));
        self.superseded.extend(other.superseded);
        self.started_at = self.started_at.into_iter().chain(other.started_at).min();
        self.parent = self.parent.take().max(other.parent);
    }

    /// Two sessions can repeat each other's requests only if a chain of shared links joins them.
    pub fn links(&self) -> impl Iterator<Item = String> {
        let kin = [&self.session].into_iter().chain(&self.parent).map(|name| format!("kin:{name}"));
        kin.chain(self.requests.keys().filter(|key| !key.starts_with('~')).map(|key| format!("request:{key}")))
    }

    /// A reported cost outranks any estimate. Other totals stand only if the requests do not come to as much.
    pub fn goes_by_totals(&self) -> bool {
        let requested = crate::sums::sum(self.requests.values().map(Spend::tokens));
        has_cost(&self.totals) || tokens(&self.totals) > requested
    }

    /// `own` are the requests that no other session counts.
    fn spend(&self, own: Vec<Spend>) -> Vec<Spend> {
        let named =
            |spend: &Spend, ending: &str| Spend { session: Some(format!("{}{ending}", self.session)), ..spend.clone() };
        if !self.goes_by_totals() {
            let nothing = (own.is_empty() && !self.requests.is_empty()).then(Spend::nothing);
            return own.iter().chain(&nothing).map(|it| named(it, "")).collect();
        }
        let later = (self.totals_are_whole && tokens(&own) > tokens(&self.totals)).then(|| excess(&own, &self.totals));
        self.totals.iter().map(|it| named(it, "")).chain(later.map(|it| named(&it, LATER))).collect()
    }
}

/// What the requests hold beyond the totals, under the model that was used most.
fn excess(requests: &[Spend], totals: &[Spend]) -> Spend {
    let more = |count: fn(&Spend) -> Option<i64>| {
        let all = |spend: &[Spend]| crate::sums::sum(spend.iter().map(count));
        all(requests).map(|requested| requested.saturating_sub(all(totals).unwrap_or(0)).max(0))
    };
    let most_used = requests.iter().max_by_key(|it| it.tokens());
    Spend {
        model: most_used.and_then(|it| it.model.clone()),
        service_tier: most_used.and_then(|it| it.service_tier),
        input_tokens: more(|it| it.input_tokens),
        cache_write_tokens: more(|it| it.cache_write_tokens),
        cache_read_tokens: more(|it| it.cache_read_tokens),
        output_tokens: more(|it| it.output_tokens),
        ..Spend::default()
    }
}

/// Each session's spend, in the order given, on which it does not depend. No two may be of one session.
///
/// A request that several hold counts in the one that made it: one whose totals include it anyway, else the
/// earliest of a family of forks.
pub fn settle(all: &[&Transcript]) -> Vec<Vec<Spend>> {
    let parents: HashMap<&str, &str> =
        all.iter().filter_map(|it| Some((it.session.as_str(), it.parent.as_deref()?))).collect();
    let lineage = |at: usize| {
        let line = std::iter::successors(Some(all[at].session.as_str()), |name| parents.get(name).copied());
        line.take(all.len() + 1).enumerate().last().unwrap_or_default()
    };
    let (depths, roots): (Vec<usize>, Vec<&str>) = (0..all.len()).map(lineage).unzip();
    let family = |at: usize, key: &str| key.starts_with('~').then_some(roots[at]);
    let superseded: HashSet<_> =
        (0..all.len()).flat_map(|at| all[at].superseded.iter().map(move |key| (family(at, key), key))).collect();

    let mut order: Vec<usize> = (0..all.len()).collect();
    order.sort_by_cached_key(|&at| {
        (!all[at].goes_by_totals(), depths[at], all[at].started_at, all[at].requests.len(), &all[at].session)
    });
    let mut owners: HashMap<_, (usize, &Spend)> = HashMap::new();
    for at in order {
        for (key, spend) in all[at].requests.iter().filter(|(key, _)| !superseded.contains(&(family(at, key), key))) {
            let largest = &mut owners.entry((family(at, key), key)).or_insert((at, spend)).1;
            *largest = if spend.tokens() > largest.tokens() { spend } else { largest };
        }
    }
    let mut own = vec![Vec::new(); all.len()];
    owners.into_values().for_each(|(at, spend)| own[at].push(spend.as_one_request()));
    all.iter().zip(own).map(|(it, own)| it.spend(by_model(own))).collect()
}
