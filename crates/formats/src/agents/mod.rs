//! Agents' transcripts, reduced to spend per model with nothing counted twice.

mod claude;
mod codex;
mod openhands;

use std::collections::{BTreeMap, HashSet};

use casebook_model::{
    Time,
    figures::sum,
    money::Usd,
    run::{FORMAT_VERSION, Run},
    spend::Spend,
    text::clipped,
};
use serde_json::Value;

use crate::{ReadError, files::digest, json};

/// One session, or as much of it as one file holds.
#[derive(Debug, Clone, Default)]
pub struct Session {
    pub agent: &'static str,
    pub id: String,
    /// The agent's own running totals.
    pub totals: Vec<Spend>,
    /// Each request, under a key that is the same wherever the request is repeated.
    pub requests: BTreeMap<String, Spend>,
    /// The session that it was forked from, whose requests it may repeat.
    pub parent: Option<String>,
    pub started_at: Option<Time>,
    pub finished_at: Option<Time>,
    pub duration_ms: Option<i64>,
    pub turns: Option<i64>,
    pub summary: Option<String>,
    pub warnings: Vec<String>,
}

impl Session {
    pub fn new(agent: &'static str, id: String) -> Self {
        Self {
            agent,
            id: clipped(&id.replace(|c: char| !c.is_ascii_graphic() || c == '"', "_"), 100),
            ..Self::default()
        }
    }

    /// A request can be logged before it is finished, so its largest usage stands.
    fn add_request(&mut self, key: String, spend: Spend) {
        let known = self.requests.entry(key).or_default();
        if spend.tokens() > known.tokens() {
            *known = spend;
        }
    }

    fn saw(&mut self, time: &Value) {
        let time = time.as_str().and_then(json::time);
        self.started_at = self.started_at.into_iter().chain(time).min();
        self.finished_at = self.finished_at.max(time);
    }

    fn absorb(&mut self, other: Self) {
        if (has_cost(&other.totals), tokens(&other.totals)) > (has_cost(&self.totals), tokens(&self.totals)) {
            self.totals = other.totals;
        }
        other.requests.into_iter().for_each(|(key, spend)| self.add_request(key, spend));
        self.started_at = self.started_at.into_iter().chain(other.started_at).min();
        self.finished_at = self.finished_at.max(other.finished_at);
        (self.duration_ms, self.turns) = (self.duration_ms.max(other.duration_ms), self.turns.max(other.turns));
        self.parent = self.parent.take().or(other.parent);
        self.summary = self.summary.take().or(other.summary);
    }
}

fn tokens(spend: &[Spend]) -> Option<i64> {
    sum(spend.iter().map(Spend::tokens))
}

fn has_cost(spend: &[Spend]) -> bool {
    spend.iter().any(|it| it.cost_usd.is_some())
}

fn dollars(value: &Value) -> Result<Option<Usd>, ReadError> {
    value.as_f64().map(Usd::from_dollars).transpose().map_err(|cause| cause.at("a cost is wrong").into())
}

/// An id for a transcript that has none.
fn id_from_content(values: &[Value]) -> String {
    digest(&values.iter().map(Value::to_string).collect::<String>())
}

/// One entry for each model and session.
pub fn by_model(spend: impl IntoIterator<Item = Spend>) -> Vec<Spend> {
    let mut models: BTreeMap<(Option<String>, Option<String>), Spend> = BTreeMap::new();
    for it in spend {
        models.entry((it.session.clone(), it.model.clone())).and_modify(|known| known.add(&it)).or_insert(it);
    }
    models.into_values().collect()
}

/// The sum of a series of running totals. A total that falls has started over.
fn final_total(series: impl IntoIterator<Item = Vec<Spend>>) -> Vec<Spend> {
    let (mut banked, mut last) = (Vec::new(), Vec::new());
    let size =
        |all: &[Spend]| sum(all.iter().map(|it| it.cost_usd.map(Usd::nanos))).filter(|cost| *cost > 0).or(tokens(all));
    for total in series.into_iter().filter(|total| size(total) > Some(0)) {
        if size(&total) < size(&last) {
            banked.append(&mut last);
        }
        last = total;
    }
    by_model(banked.into_iter().chain(last))
}

/// The sessions in one file's JSON documents.
pub fn sessions(values: &[Value]) -> Result<Vec<Session>, ReadError> {
    Ok([claude::sessions(values)?, codex::sessions(values), openhands::sessions(values)?].concat())
}

/// Joins the parts of each session, and leaves its final spend in `totals`.
pub fn settle(parts: Vec<Session>) -> Vec<Session> {
    let mut whole: BTreeMap<String, Session> = BTreeMap::new();
    for part in parts {
        match whole.get_mut(&part.id) {
            Some(known) => known.absorb(part),
            None => drop(whole.insert(part.id.clone(), part)),
        }
    }
    let ids: HashSet<String> = whole.keys().cloned().collect();
    let mut sessions: Vec<Session> = whole.into_values().collect();
    // A request that a fork repeats belongs to the session that made it.
    sessions.sort_by_key(|session| (session.parent.is_some(), session.started_at, session.finished_at));
    let mut claimed = HashSet::new();
    for session in &mut sessions {
        let own = std::mem::take(&mut session.requests).into_iter().filter(|(key, _)| claimed.insert(key.clone()));
        let requests = by_model(own.map(|(_, spend)| spend));
        if !has_cost(&session.totals) && tokens(&requests) >= tokens(&session.totals) {
            session.totals = requests;
        }
        if let Some(parent) = session.parent.as_ref().filter(|parent| !ids.contains(*parent)) {
            session
                .warnings
                .push(format!("this is a fork, and may repeat tokens of session {parent}; import the two together"));
        }
        if session.totals.is_empty() {
            session.warnings.push("the transcript records no usage, so its spend is unknown".into());
        }
    }
    sessions
}

/// What settled sessions add up to.
#[derive(Debug, Default)]
pub struct Account {
    pub sessions: Vec<Session>,
    pub summary: Option<String>,
    pub warnings: Vec<String>,
}

impl Account {
    pub fn of(sessions: Vec<Session>) -> Self {
        let warnings = sessions.iter().flat_map(|session| session.warnings.clone()).collect();
        Self { summary: sessions.iter().rev().find_map(|session| session.summary.clone()), warnings, sessions }
    }

    pub fn into_run(self) -> Run {
        let sessions = || self.sessions.iter();
        let spend = sessions()
            .flat_map(|it| it.totals.iter().map(|spend| Spend { session: Some(it.id.clone()), ..spend.clone() }));
        let spend: Vec<Spend> = spend.collect();
        let elapsed = |it: &Session| Some((it.finished_at? - it.started_at?).num_milliseconds());
        Run {
            version: FORMAT_VERSION,
            agent: sessions().next().map(|it| it.agent.into()),
            model: spend
                .iter()
                .filter(|it| it.model.is_some())
                .max_by_key(|it| (it.cost_usd, it.tokens()))
                .and_then(|it| it.model.clone()),
            started_at: sessions().filter_map(|it| it.started_at).min(),
            finished_at: sessions().filter_map(|it| it.finished_at).max(),
            duration_ms: sum(sessions().map(|it| it.duration_ms.or_else(|| elapsed(it)))),
            turns: sum(sessions().map(|it| it.turns)),
            summary: self.summary.as_deref().map(|summary| clipped(summary, 100_000)),
            spend,
            ..Run::default()
        }
    }
}
