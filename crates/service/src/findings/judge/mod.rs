//! The optional model judge. It rates legitimacy and impact, and has no way to do anything else.
//!
//! Unlike a checker, it is one API call from the server, and needs no worker or sandbox. Both are given the same
//! [`material`], and give the same kind of marks.

mod api;
mod prompt;

use std::{sync::Arc, time::Duration};

use casebook_api::history::Change;
use casebook_model::{
    access::{Actor, Scope},
    findings::score::{Dimension, Rater},
    ids::FindingId,
    jobs::JobKind,
    money::Usd,
    spend::Spend,
    text::thousands,
};
use casebook_store::{LeasedJob, Store};
use chrono::TimeDelta;

pub use self::api::{Judge, JudgeApi, JudgeSettings};
pub(crate) use self::prompt::material;
use self::{
    api::{MAX_OUTPUT_TOKENS, Trouble},
    prompt::{INSTRUCTIONS, Opinion},
};
use super::edit::{Edit, not_found};
use crate::{
    Result, Service,
    campaigns::Budgets,
    clock::Clock,
    jobs::{JobFailure, ServerJob},
    proof::replayable,
};

/// How long to wait for a person to raise the cap or set a price.
const PAUSE: Duration = Duration::from_secs(600);

/// Has the judge rate a finding.
pub(crate) struct JudgeJob(FindingId);

impl ServerJob for JudgeJob {
    const KIND: JobKind = JobKind::Judge;
    const AT_ONCE: usize = 1;

    fn from_row(row: &LeasedJob) -> Self {
        Self(FindingId(row.subject))
    }

    fn is_enabled(service: &Service) -> bool {
        service.judge.is_some()
    }

    async fn plan(service: &Service) -> Result<bool> {
        service.judging().queue_judging().await
    }

    async fn run(self, service: &Service) -> std::result::Result<(), JobFailure> {
        service.judging().judge_finding(self.0).await
    }
}

/// Having the model judge rate findings.
#[derive(Clone)]
pub(crate) struct JudgeService {
    store: Store,
    clock: Clock,
    judge: Option<Arc<Judge>>,
}

impl Service {
    pub(crate) fn judging(&self) -> JudgeService {
        JudgeService { store: self.store.clone(), clock: self.clock.clone(), judge: self.judge.clone() }
    }
}

impl JudgeService {
    /// Queues the next finding that the judge should see, unless the judge is in trouble. True if there was one.
    async fn queue_judging(&self) -> Result<bool> {
        let mut db = self.store.read().await?;
        if db.has_troubled_job(JobKind::Judge, self.clock.now() - TimeDelta::minutes(10)).await? {
            return Ok(false);
        }
        let replayed = replayable(&mut db, &Scope::All).await?;
        // What is reserved for agents is not the judge's to spend.
        let budgets = Budgets::load(&mut db, self.clock.now()).await?.0.into_iter().map(|it| it.budget);
        let spent = Vec::from_iter(budgets.filter(|it| it.free() == Usd::default()).map(|it| it.campaign));
        let Some(job) = db.next_to_judge(&replayed, &spent).await? else { return Ok(false) };
        drop(db);
        let mut db = self.store.write().await?;
        db.queue_job(job, self.clock.now()).await?;
        Ok(db.commit().await.map(|()| true)?)
    }

    async fn judge_finding(&self, id: FindingId) -> std::result::Result<(), JobFailure> {
        let judge = self.judge.as_ref().ok_or_else(|| JobFailure::Fail("this server has no model judge".into()))?;
        let JudgeSettings { model, cap, .. } = &judge.settings;

        // The most that the call could cost is booked first, so that neither a crash nor a second server passes the cap.
        let mut db = self.store.write().await?;
        if let Some(tokens) = db.judge_overrun(&judge.identity()).await? {
            let why = format!(
                "the judge's server sent {} tokens where at most {} were allowed, so the cap cannot be kept; \
                 it is not called again until its address, the model or the cap is changed",
                thousands(tokens),
                thousands(MAX_OUTPUT_TOKENS)
            );
            return Err(JobFailure::Wait(PAUSE, why));
        }
        let state = db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?;
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let replay = db.replay(state.replay.as_ref().map(|it| it.id)).await?.filter(|it| it.evidence.error.is_none());
        let question = material(&claim, replay.as_ref()).to_string();
        let prices = db.prices_for(&[model]).await?;
        // No token is shorter than a byte.
        let input_tokens = Some((INSTRUCTIONS.len() + question.len() + 100) as i64);
        let most = Spend { input_tokens, output_tokens: Some(MAX_OUTPUT_TOKENS), ..Spend::default() };
        let Some(most) = prices.cost(&most, Some(model)).usd else {
            return Err(JobFailure::Wait(
                PAUSE,
                format!("`{model}` has no price, so the cap cannot be kept; set one under Prices"),
            ));
        };
        let spent = db.lock_judge_spend().await?;
        if Usd::from_nanos(spent.nanos().saturating_add(most.nanos())) > *cap {
            return Err(JobFailure::Wait(
                PAUSE,
                format!("the next call could pass the judge's cap of {cap}, of which {spent} is spent"),
            ));
        }
        let call = db.add_judgement(id, self.clock.now(), model, replay.is_some(), most).await?;
        db.commit().await?;

        let reply = judge.ask(INSTRUCTIONS, &question).await;

        let actor = Actor { name: format!("{model}, as judge"), ..Actor::operator() };
        let (mut edit, state) = Edit::of_job(&self.store, &self.clock, &actor, id).await?;
        let reply = match reply {
            Ok(reply) => reply,
            Err(Trouble { failure, may_have_cost }) => {
                edit.db.settle_judgement(call, may_have_cost.then_some(most)).await?;
                edit.finish_for_good(String::new()).await?;
                return Err(failure);
            }
        };
        if let Some(tokens) = reply.spend.as_ref().and_then(|it| it.output_tokens).filter(|it| *it > MAX_OUTPUT_TOKENS)
        {
            tracing::warn!(tokens, "the judge's server ignored the limit on output tokens, and is not called again");
            edit.db.add_judge_overrun(&judge.identity(), tokens).await?;
        }
        let cost = reply.spend.and_then(|spend| prices.cost(&spend, Some(model)).usd);
        edit.db.settle_judgement(call, cost.or(Some(most))).await?;
        match reply.text.and_then(|text| Opinion::read(&text)) {
            Ok(Opinion { legitimacy, impact }) => {
                edit.log(&state, Change::Judged { legitimacy: legitimacy.rating, impact: impact.rating }, None).await?;
                edit.change(&state, |state| {
                    state.ratings.set(legitimacy.into_rating(Dimension::Legitimacy, Rater::Judge));
                    state.ratings.set(impact.into_rating(Dimension::Impact, Rater::Judge));
                })
                .await?;
            }
            Err(why) => drop(edit.log(&state, Change::NotJudged { why: why.to_string() }, None).await?),
        }
        edit.finish_for_good(String::new()).await?;
        Ok(())
    }
}
