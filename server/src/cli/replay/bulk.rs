//! Doing several replays at once, and finding their code on the way.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Result, bail};
use casebook_api::proof::{Batch, BatchRequest, Progress};
use casebook_model::{
    ids::FindingId,
    proof::{Evidence, order::ReplayOrder, sources::ProposalState},
    text::counted,
};
use casebook_service::ProposalAnswer;
use casebook_worker::{Origin, Replayer};
use tokio::{sync::OnceCell, task::JoinSet};

use super::{Api, Replayed, plain, setup::look_for_sources, tell, with_replayer};

/// One package that a replay lacked can hide the next.
const MOST_ADDITIONS: usize = 3;

pub struct Bulk {
    api: Api,
    replayer: Arc<Replayer>,
    given: Option<Origin>,
    guesses: bool,
    jobs: usize,
    /// Each repo is looked for once, and its other findings wait for that. With why the search failed.
    searched: Mutex<HashMap<String, Arc<OnceCell<Option<String>>>>>,
}

impl Bulk {
    pub fn new(api: &Api, replayer: Arc<Replayer>, given: Option<Origin>, guesses: bool, jobs: usize) -> Arc<Self> {
        Arc::new(Self { api: api.clone(), replayer, given, guesses, jobs, searched: Mutex::default() })
    }

    /// Approves all that is proposed for the repo.
    async fn approve(&self, repo: &str) -> Result<()> {
        let proposals = self.api.sources(Some(repo)).await?.proposals.into_iter();
        let proposals = proposals.filter(|it| it.state == ProposalState::Proposed).map(|it| it.id).collect();
        for it in self.api.answer_proposals(&ProposalAnswer { proposals, approve: true }).await?.proposals {
            eprintln!("{}", plain(&format!("{repo}: approved {}. {}", it.guess.describe(), it.guess.why)));
        }
        Ok(())
    }

    /// With what to say if it has no source after a search.
    async fn order(&self, id: FindingId) -> Result<(ReplayOrder, Option<String>)> {
        let order = self.api.replay_order(id).await?;
        if !self.guesses {
            return Ok((order, None));
        }
        let search =
            self.searched.lock().unwrap_or_else(PoisonError::into_inner).entry(order.repo.clone()).or_default().clone();
        let once = async || {
            let failure = look_for_sources(&self.api, &self.replayer, &order.repo).await?;
            self.approve(&order.repo).await.map(|()| failure)
        };
        let failure = search.get_or_try_init(once).await?.clone();
        let why = failure.unwrap_or(format!("no source was found for `{}`; set one in its settings", order.repo));
        Ok((self.api.replay_order(id).await?, Some(why)))
    }

    /// `None` if nobody has said where its code is, and it was not looked for.
    async fn replay(self: Arc<Self>, finding: FindingId) -> Result<(FindingId, Option<Replayed>)> {
        let (mut order, unfound) = self.order(finding).await?;
        let mut additions = 0;
        loop {
            let given = self.given.clone();
            let repo = order.repo.clone();
            let recipe = order.recipe.clone();
            let evidence = match (Origin::of(&order, given.clone()), &unfound) {
                (Ok(_), _) => with_replayer(&self.replayer, move |it| it.replay(&order, given)).await?,
                (Err(_), Some(why)) => Evidence::failed(order.fix_version, why),
                (Err(_), None) => return Ok((finding, None)),
            };
            let replay = self.api.add_replay(finding, evidence).await?;
            if self.guesses && replay.evidence.lacking().next().is_some() && additions < MOST_ADDITIONS {
                self.approve(&repo).await?;
                order = self.api.replay_order(finding).await?;
                additions += 1;
                if order.recipe != recipe {
                    continue;
                }
            }
            tell(finding, &replay.assessment, replay.evidence.fixed_in.as_deref());
            return Ok((finding, Some(Replayed { finding, replay })));
        }
    }

    /// In the order given.
    pub async fn named(self: &Arc<Self>, ids: &[FindingId]) -> Result<Vec<Replayed>> {
        // A mistyped id is told before anything slow begins.
        for id in ids {
            let order = self.api.replay_order(*id).await?;
            if let (false, Err(unknown)) = (self.guesses, Origin::of(&order, self.given.clone())) {
                bail!("{unknown}, or give --guess-sources, --package, --source or --git");
            }
        }
        let mut waiting = ids.iter();
        let mut running = JoinSet::new();
        let mut all = Vec::new();
        loop {
            waiting.by_ref().take(self.jobs - running.len()).for_each(|id| _ = running.spawn(self.clone().replay(*id)));
            let Some(done) = running.join_next().await else { break };
            all.extend(done??.1);
        }
        all.sort_by_key(|it| ids.iter().position(|id| *id == it.finding));
        Ok(all)
    }

    /// Adds its replays to `all`, and says what was left undone.
    pub async fn batch(self: &Arc<Self>, request: &BatchRequest, all: &mut Vec<Replayed>) -> Result<Option<String>> {
        let mut batch = self.api.start_batch(request).await?;
        introduce(&batch);
        let mut begun = BTreeSet::new();
        let mut running = JoinSet::new();
        let mut sourceless = 0;
        loop {
            let fresh = batch.next.iter().filter(|id| begun.insert(**id)).take(self.jobs - running.len());
            fresh.for_each(|id| _ = running.spawn(self.clone().replay(*id)));
            let Some(done) = running.join_next().await else { break };
            let Some(replayed) = done??.1 else {
                sourceless += 1;
                continue;
            };
            all.push(replayed);
            batch = self.api.batch(batch.id).await?;
            eprintln!("[{}]", batch.standing());
        }
        // Only an interrupted batch is to be resumed.
        self.api.stop_batch(batch.id).await?;
        let Progress { groups, reproduced, patch_fixes, proved, ready, fixed_upstream, errors, .. } = batch.progress;
        eprintln!(
            "Of {}: {reproduced} reproduced, {patch_fixes} with a patch that works, {proved} proved, {ready} ready, {fixed_upstream} fixed upstream, and {errors} could not be replayed.",
            counted(groups, "finding")
        );
        let cure =
            "give --guess-sources, or approve their sources with `casebook sources --find` or on the Sources page";
        Ok(match sourceless {
            1.. => Some(format!("it is not known where the code of {} is; {cure}", counted(sourceless, "finding"))),
            _ if batch.is_stopped => Some("someone stopped this batch".into()),
            _ => (errors == groups).then(|| "nothing could be replayed".into()),
        })
    }
}

fn introduce(batch: &Batch) {
    let Progress { groups, done, known, .. } = batch.progress;
    let how = if done > known { format!("Resuming, with {done} done, the replay of") } else { "Replaying".into() };
    eprintln!("{how} {}. If this is interrupted, the same command resumes it.", counted(groups, "finding"));
    if known > 0 {
        eprintln!("{known} of them have been replayed before, and are left as they are unless you give --again.");
    }
}
