//! Asking for checks. Each is a target of a campaign, which gives it a worker, a budget and a run for its spend.

use casebook_api::history::Change;
use casebook_model::{
    Time,
    access::{Ability, Actor},
    campaigns::{TargetRow, TargetState},
    findings::replay_summary::ReplaySummary,
    ids::{CampaignId, FindingId, GroupId, TargetId},
    jobs::JobKind,
    money::Usd,
    proof::{
        checker::{CHECKS_CAMPAIGN, CheckerTask},
        code_source::{CodeSource, check_revision},
        modules,
        order::ReplayOrder,
        split_package,
    },
};
use casebook_store::{Db, FindingState, NewJob, Search, Subject};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Budgets, CampaignService, Queued, job};
use crate::{
    Done, Error, Result,
    findings::{browse::searcher, edit::Edit},
    guard,
    proof::order,
};

const MOST_CHECKS: u32 = 1_000;
/// How far down the list a batch looks for groups that need a check.
const LOOKED_AT: usize = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckBatchRequest {
    /// A search. The default is `is:open`.
    pub query: Option<String>,
    /// How many of its best groups. Those that replay has settled are not counted.
    pub top: u32,
    /// What these checks may spend in all.
    pub budget_usd: Usd,
    /// A repair goes on until the fix is ready, for at most three rounds.
    #[serde(default)]
    pub errand: CheckerTask,
}

/// The code that replay tests, or would test. `None` if a worker could not check it out.
/// A repair is for the latest version, if the bug has been seen there.
pub(super) async fn code_to_check(
    db: &mut Db,
    state: &FindingState,
    errand: CheckerTask,
) -> Result<Option<(CodeSource, Option<String>)>> {
    let ReplayOrder { recipe, claim, revision, .. } = order(db, state, None).await?;
    let package = recipe.package.as_deref().and_then(|it| split_package(it).ok());
    let standard = if modules::targets_standard_library(&claim) { claim.package() } else { None };
    let version = match &state.replay {
        Some(replay) if errand == CheckerTask::Repair && replay.fixed_in_latest == Some(false) => {
            db.replay(Some(replay.id)).await?.and_then(|it| it.evidence.latest).map(|latest| latest.version)
        }
        replay => replay.as_ref().and_then(|it| it.version.clone()),
    };
    let version = version.as_deref().filter(|it| !it.starts_with("folder "));
    let tested = version.and_then(|it| it.rsplit(' ').next()).map(str::to_owned);
    let known = tested.or(revision).filter(|it| check_revision(it).is_ok());
    Ok(match (recipe.git.clone(), package) {
        (Some(url), _) => Some((CodeSource::Git(url), known)),
        (None, Some((name, extras, pinned))) => {
            let release = known.filter(|it| it.contains('.')).or(pinned.map(Into::into));
            Some((CodeSource::Package(format!("{name}{extras}")), release))
        }
        (None, None) => standard.map(|module| (CodeSource::Standard(module), None)),
    })
}

/// The checks of a group that wait, run or have failed.
pub(crate) async fn open_checker_requests(db: &mut Db, group: GroupId, now: Time) -> Result<Vec<TargetRow>> {
    let mut errands = db.errands(group, now).await?;
    errands.retain(|it| ![TargetState::Done, TargetState::Dismissed].contains(&it.row.state));
    if errands.is_empty() {
        return Ok(Vec::new());
    }

    let budgets = Budgets::load(db, now).await?;
    Ok(errands.into_iter().map(|it| budgets.explain(it.row)).collect())
}

fn is_worth_asking(errand: CheckerTask, replay: Option<&ReplaySummary>) -> bool {
    match errand {
        CheckerTask::Check => errand.is_needless(replay).is_none(),
        CheckerTask::Repair => replay.is_none_or(ReplaySummary::needs_repair),
    }
}

async fn has_been_asked(db: &mut Db, state: &FindingState, errand: CheckerTask, now: Time) -> Result<bool> {
    if errand == CheckerTask::Check {
        return Ok(db.is_checked(state.group).await?);
    }
    let requests = db.errands(state.group, now).await?;
    let stands = |row: &TargetRow| ![TargetState::Failed, TargetState::Dismissed].contains(&row.state);
    Ok(requests.iter().any(|it| it.row.errand == Some(errand) && stands(&it.row)))
}

impl CampaignService {
    /// `None` if it is not known where the code is.
    async fn queue_checker_request(
        &self,
        edit: &mut Edit<'_>,
        campaign: CampaignId,
        state: &FindingState,
        errand: CheckerTask,
    ) -> Result<Option<TargetId>> {
        let Some((source, _)) = code_to_check(&mut edit.db, state, errand).await? else { return Ok(None) };
        let id = edit.db.add_checker_request((campaign, state.repo), &source, state.id, errand).await?;
        edit.db.queue_job(job(JobKind::Agent, id, state.repo), self.clock.now()).await?;
        edit.log(state, Change::CheckAsked { errand }, None).await?;
        Ok(Some(id))
    }

    /// While one is under way for the group, asking again adds none.
    pub async fn request_check(&self, actor: &Actor, id: FindingId, errand: CheckerTask) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        if let Some(why) = errand.is_needless(state.replay.as_ref()) {
            return Err(Error::Conflict(format!("#{id} needs no {}, since {why}", errand.noun())));
        }
        let errands = edit.db.errands(state.group, self.clock.now()).await?;
        let is_asked = errands.iter().any(|it| {
            matches!(it.row.state, TargetState::Queued | TargetState::Running) && it.row.errand >= Some(errand)
        });
        let campaign = edit.db.campaign_id(CHECKS_CAMPAIGN).await?;
        if !is_asked && self.queue_checker_request(&mut edit, campaign, &state, errand).await?.is_none() {
            return Err(Error::Conflict(format!(
                "it is not known where the code of #{id} is; approve a proposed source, or set one in the repo's settings"
            )));
        }

        let errands = open_checker_requests(&mut edit.db, state.group, self.clock.now()).await?;
        let summary = match errands.iter().find_map(|it| Some((&it.campaign, it.budget_wait.as_ref()?))) {
            Some((campaign, why)) => {
                format!(
                    "The {} for #{id} waits in the campaign {campaign}. {}",
                    errand.noun(),
                    why.trim_end_matches('.')
                )
            }
            None => format!("The {} for #{id} waits for a worker with an agent", errand.noun()),
        };
        edit.finish_for_good(summary).await
    }

    /// Queues checks or repairs in a campaign of their own. A group that has had the same, or is about to, gets no other.
    /// One that has had no replay gets that first.
    pub async fn start_checks(&self, actor: &Actor, request: &CheckBatchRequest) -> Result<Queued> {
        let scope = guard::scope(actor, Ability::Manage)?;
        if !(1..=MOST_CHECKS).contains(&request.top) {
            return Err(Error::in_field("top", "choose 1 to 1,000 findings"));
        }
        if request.budget_usd == Usd::default() {
            return Err(Error::in_field("budget_usd", "the budget must be more than $0"));
        }
        let query = request.query.as_deref().unwrap_or("is:open").parse()?;
        let searcher = &searcher(&mut self.store.read().await?, actor, &query, self.clock.now()).await?;
        let search = Search { query: &query, scope: &scope, searcher, grouped: true };
        let mut rows = self.store.read().await?.search(search, None, LOOKED_AT).await?.rows;
        let errand = request.errand;
        rows.retain(|row| !row.sample && is_worth_asking(errand, row.replay.as_ref()));
        let ids = Vec::from_iter(rows.iter().take(request.top as usize).map(|row| row.id));

        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Manage).await?;
        let states = edit.take(Ability::Manage, &ids, None).await?;
        let mut number = 1;
        while edit.db.known_campaign(&format!("{CHECKS_CAMPAIGN} {number}")).await?.is_some() {
            number += 1;
        }
        let mut done = Queued { campaign: format!("{CHECKS_CAMPAIGN} {number}"), ..Queued::default() };
        let campaign = edit.db.campaign_id(&done.campaign).await?;
        let mut is_any_due = false;
        for state in &states {
            if has_been_asked(&mut edit.db, state, errand, self.clock.now()).await? {
                continue;
            }
            is_any_due = true;
            let Some(id) = self.queue_checker_request(&mut edit, campaign, state, errand).await? else {
                done.without_source.push(state.id);
                continue;
            };
            done.queued.push(id);
            if state.replay.is_none() {
                edit.db.queue_job(NewJob::about(JobKind::Replay, state.repo, state.id), self.clock.now()).await?;
            }
        }
        if done.queued.is_empty() {
            return Err(Error::Conflict(if is_any_due {
                "it is not known where the code of these findings is; approve the proposed sources first".into()
            } else {
                format!(
                    "none of these findings needs a {}: each has one, or waits for one, or is settled by replay",
                    errand.noun()
                )
            }));
        }
        let budget_usd = Some(request.budget_usd);
        edit.db.set_budget(&done.campaign, budget_usd).await?;
        let change = Change::BudgetSet { campaign: done.campaign.clone(), budget_usd };
        self.history.record(&mut edit.db, &actor.name, Subject::Team(None), change);
        edit.finish_for_good(String::new()).await.map(|_| done)
    }
}
