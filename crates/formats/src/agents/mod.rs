//! Agents' transcripts, reduced to spend per model with nothing counted twice.

mod api;
mod claude;
mod codex;
mod openhands;

use std::collections::BTreeMap;

use casebook_model::{
    Time,
    ingest::run::Run,
    limits::FORMAT_VERSION,
    money::Usd,
    spend::{
        Spend, by_model, tokens,
        transcript::{self, Transcript},
    },
    sums::sum,
    text::clipped,
};
use serde_json::Value;

pub use self::{api::reply_usage, openhands::name_by_folder};
use crate::{ReadError, files::digest, json};

/// One session, or as much of it as one file holds.
#[derive(Debug, Clone, Default)]
pub struct Session {
    pub agent: &'static str,
    pub transcript: Transcript,
    /// Its file does not name it, so the name is made up.
    pub is_nameless: bool,
    /// Its file holds a single event of a conversation.
    pub is_one_event: bool,
    /// Its share of the requests, once it is settled.
    pub spend: Vec<Spend>,
    pub finished_at: Option<Time>,
    pub duration_ms: Option<i64>,
    pub turns: Option<i64>,
    pub summary: Option<String>,
    pub warnings: Vec<String>,
}

fn as_name(id: &str) -> String {
    clipped(&id.replace(|c: char| !c.is_ascii_graphic() || c == '"', "_"), 100)
}

impl Session {
    pub fn new(agent: &'static str, id: String) -> Self {
        Self { agent, transcript: Transcript { session: as_name(&id), ..Transcript::default() }, ..Self::default() }
    }

    pub fn with_totals(mut self, totals: Vec<Spend>) -> Self {
        self.transcript.totals = totals;
        self
    }

    pub fn id(&self) -> &str {
        &self.transcript.session
    }

    pub fn rename(&mut self, id: &str) {
        self.transcript.session = as_name(id);
    }

    fn add_request(&mut self, key: &str, spend: Spend) {
        self.transcript.add_request(as_name(key), spend);
    }

    fn saw(&mut self, time: &Value) {
        let time = time.as_str().and_then(json::time);
        self.transcript.started_at = self.transcript.started_at.into_iter().chain(time).min();
        self.finished_at = self.finished_at.max(time);
    }

    fn absorb(&mut self, other: Self) {
        let parts = [self.transcript.parts.len(), other.transcript.parts.len()];
        self.transcript.absorb(other.transcript);
        let is_other_process = !parts.contains(&0) && self.transcript.parts.len() == parts.iter().sum::<usize>();
        let joined = |ours: Option<i64>, theirs: Option<i64>| {
            if is_other_process { sum([ours, theirs]) } else { ours.max(theirs) }
        };
        self.duration_ms = joined(self.duration_ms, other.duration_ms);
        self.turns = joined(self.turns, other.turns);
        self.finished_at = self.finished_at.max(other.finished_at);
        self.summary = self.summary.take().or(other.summary);
        self.warnings.extend(other.warnings.into_iter().filter(|it| !self.warnings.contains(it)).collect::<Vec<_>>());
    }

    /// The agent's own account of why it failed.
    fn failed(&mut self, why: &str) {
        self.warnings.push(format!("the agent reports an error: {}", clipped(why.trim(), 300)));
    }
}

fn dollars(value: &Value) -> Result<Option<Usd>, ReadError> {
    json::number(value).map(Usd::from_dollars).transpose().map_err(|cause| cause.at("a cost is wrong").into())
}

/// An id for a transcript that has none.
fn id_from_content(values: &[Value]) -> String {
    digest(&values.iter().map(Value::to_string).collect::<String>())
}

/// By which running totals are compared: their cost, or else their tokens.
fn size(totals: &[Spend]) -> Option<i64> {
    sum(totals.iter().map(|it| it.cost_usd.map(Usd::nanos))).filter(|cost| *cost > 0).or(tokens(totals))
}

/// The sum of a series of running totals. A total that falls has started over.
fn final_total(series: impl IntoIterator<Item = Vec<Spend>>) -> Vec<Spend> {
    let mut banked = Vec::new();
    let mut last = Vec::new();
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

/// Joins the parts of each session, and gives each its share of the requests. The earliest comes first.
pub fn settle(parts: Vec<Session>) -> Vec<Session> {
    let mut whole: BTreeMap<String, Session> = BTreeMap::new();
    for part in parts {
        match whole.get_mut(part.id()) {
            Some(known) => known.absorb(part),
            None => drop(whole.insert(part.id().into(), part)),
        }
    }
    let mut sessions: Vec<Session> = whole.into_values().collect();
    sessions.sort_by_key(|it| (it.transcript.parent.is_some(), it.transcript.started_at, it.finished_at));
    let shares = transcript::settle(&Vec::from_iter(sessions.iter().map(|it| &it.transcript)));
    for (session, spend) in sessions.iter_mut().zip(shares) {
        session
            .warnings
            .extend(spend.is_empty().then(|| "the transcript records no usage, so its spend is unknown".into()));
        session.spend = spend;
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
        let spend: Vec<Spend> = sessions().flat_map(|it| it.spend.clone()).collect();
        let elapsed = |it: &Session| Some((it.finished_at? - it.transcript.started_at?).num_milliseconds());
        Run {
            version: FORMAT_VERSION,
            agent: sessions().next().map(|it| it.agent.into()),
            model: spend
                .iter()
                .filter(|it| it.model.is_some())
                .max_by_key(|it| (it.cost_usd, it.tokens()))
                .and_then(|it| it.model.clone()),
            started_at: sessions().filter_map(|it| it.transcript.started_at).min(),
            finished_at: sessions().filter_map(|it| it.finished_at).max(),
            duration_ms: sum(sessions().map(|it| it.duration_ms.or_else(|| elapsed(it)))),
            turns: sum(sessions().map(|it| it.turns)),
            summary: self.summary.as_deref().map(|summary| clipped(summary, 100_000)),
            spend,
            transcripts: self.sessions.into_iter().map(|it| it.transcript).filter(|it| !it.is_empty()).collect(),
            ..Run::default()
        }
    }
}
