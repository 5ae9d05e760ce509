//! What a second upload may add to a run.

use std::collections::{HashMap, VecDeque};

use casebook_model::{
    Time,
    findings::property::{PropertyResult, plain_name},
    ingest::run::Run,
    spend::Spend,
    sums::sum,
};

use super::spend::replace_spend;
use crate::{Error, Result};

/// Results, indexed so that a large suite is not compared pair by pair.
pub(super) struct ByName<'a>(HashMap<String, Vec<&'a PropertyResult>>);

impl<'a> ByName<'a> {
    pub fn of(results: impl IntoIterator<Item = &'a PropertyResult>) -> Self {
        let mut index: HashMap<_, Vec<_>> = HashMap::new();
        results.into_iter().for_each(|it| index.entry(plain_name(&it.name)).or_default().push(it));
        Self(index)
    }

    pub fn has_execution(&self, result: &PropertyResult) -> bool {
        self.0.get(&plain_name(&result.name)).is_some_and(|all| all.iter().any(|it| it.is_same_execution(result)))
    }
}

/// Fills in what is unknown. False if both are known and differ.
fn fill<T: PartialEq + Clone>(known: &mut Option<T>, new: &Option<T>) -> bool {
    if known.is_none() {
        known.clone_from(new);
    }
    new.is_none() || known == new
}

/// Spend that names no session can be completed, but not changed.
fn fill_spend(known: &mut Vec<Spend>, new: &[Spend]) -> bool {
    let mut new = new.iter().filter(|it| it.session.is_none());
    if known.iter().all(|it| it.session.is_some()) {
        known.extend(new.by_ref().cloned());
    }
    new.all(|new| {
        known.iter_mut().find(|it| it.key() == new.key()).is_some_and(|it| {
            it.estimated |= it.cost_usd.is_none() && new.estimated;
            fill(&mut it.input_tokens, &new.input_tokens)
                && fill(&mut it.cache_write_tokens, &new.cache_write_tokens)
                && fill(&mut it.cache_write_1h_tokens, &new.cache_write_1h_tokens)
                && fill(&mut it.cache_read_tokens, &new.cache_read_tokens)
                && fill(&mut it.output_tokens, &new.output_tokens)
                && fill(&mut it.other_tokens, &new.other_tokens)
                && fill(&mut it.cost_usd, &new.cost_usd)
        })
    })
}

/// A session with a transcript has been settled. Any other's figures are running totals, so its fullest account stands.
/// True if any changed.
fn update_sessions(known: &mut Vec<Spend>, Run { spend: new, transcripts, .. }: &Run) -> bool {
    let mut grew = false;
    for transcript in transcripts {
        let settled: Vec<Spend> = new.iter().filter(|it| transcript.accounts_for(it)).cloned().collect();
        grew |= replace_spend(known, transcript, &settled);
    }
    for session in new.iter().map(|it| &it.session).filter(|session| session.is_some()) {
        let fullness = |all: &[Spend]| {
            let own = || all.iter().filter(|it| it.session == *session);
            (sum(own().map(Spend::tokens)), own().any(|it| it.cost_usd.is_some()), own().any(|it| it.model.is_some()))
        };
        if fullness(new) > fullness(known) {
            known.retain(|it| it.session != *session);
            known.extend(new.iter().filter(|it| it.session == *session).cloned());
            grew = true;
        }
    }
    grew
}

/// A result with marks joins the same execution; one without is the next of its name, and must agree with it.
fn fill_results(known: &mut Vec<PropertyResult>, new: &[PropertyResult]) -> bool {
    let mut untaken: HashMap<String, VecDeque<usize>> = HashMap::new();
    known.iter().enumerate().for_each(|(at, it)| untaken.entry(plain_name(&it.name)).or_default().push_back(at));
    new.iter().all(|new| {
        let places = untaken.entry(plain_name(&new.name)).or_default();
        let meant = places.iter().position(|&at| new.marks.is_empty() || known[at].is_same_execution(new));
        let Some(at) = meant.and_then(|index| places.remove(index)) else {
            known.push(new.clone());
            return true;
        };
        let agrees = !new.marks.is_empty() || (known[at].outcome == new.outcome && known[at].counts_agree(new));
        known[at].absorb(new);
        agrees
    })
}

/// The known run with its gaps filled, and warnings. Contradicting its figures is refused.
pub(crate) fn complete(mut run: Run, new: &Run) -> Result<(Run, Vec<String>)> {
    let mut warnings = Vec::new();
    for (field, known, given) in [
        ("campaign", &mut run.campaign, &new.campaign),
        ("revision", &mut run.revision, &new.revision),
        ("branch", &mut run.branch, &new.branch),
    ] {
        if !fill(known, given) {
            warnings.push(format!(
                "a run that is stored already keeps its {field}, `{}`",
                known.as_deref().unwrap_or_default()
            ));
        }
    }
    if update_sessions(&mut run.spend, new) {
        run.started_at = run.started_at.into_iter().chain(new.started_at).min();
        run.finished_at = run.finished_at.max(new.finished_at);
        run.duration_ms = run.duration_ms.max(new.duration_ms());
        run.turns = run.turns.max(new.turns);
        run.summary = new.summary.clone().or(run.summary);
    }
    fill(&mut run.summary, &new.summary);
    // As the store keeps it, which knows no leap second.
    let stored = |time: Option<Time>| Time::from_timestamp_micros(time?.timestamp_micros());
    let about = [
        ("target", fill(&mut run.target, &new.target)),
        ("agent", fill(&mut run.agent, &new.agent)),
        ("model", fill(&mut run.model, &new.model)),
        ("started_at", fill(&mut run.started_at, &stored(new.started_at))),
        ("finished_at", fill(&mut run.finished_at, &stored(new.finished_at))),
        ("duration_ms", fill(&mut run.duration_ms, &new.duration_ms())),
        ("turns", fill(&mut run.turns, &new.turns)),
    ];
    // Different files of one execution differ in such details; only a run that claims an id must not.
    let claims_id = new.id.is_some() && new.spend.iter().all(|spend| spend.session.is_none());
    let must_agree = if claims_id { &about[..] } else { &[] };
    let figures = [
        ("spend", fill_spend(&mut run.spend, &new.spend)),
        ("properties", fill_results(&mut run.properties, &new.properties)),
    ];
    match must_agree.iter().chain(&figures).find(|(_, agrees)| !agrees) {
        None => Ok((run, warnings)),
        Some((field, _)) => Err(Error::Conflict(format!(
            "run `{}` is stored already with other `{field}`; nothing was changed. Give a different run its own `id`",
            run.id.unwrap_or_default()
        ))),
    }
}
