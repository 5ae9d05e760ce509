//! Repairs that nobody has to ask for: the first of what a re-run has found, and further rounds of any.

use casebook_api::history::Change;
use casebook_model::{
    Time,
    campaigns::TargetState,
    findings::review::{Stage, Verdict},
    jobs::JobKind,
    proof::checker::{CheckerTask, MOST_REPAIR_ROUNDS},
};
use casebook_store::FindingState;

use super::{Budgets, checker_requests::code_to_check, job};
use crate::{Result, findings::edit::Edit};

/// For a finding whose current fix has just been replayed, and falls short.
pub(crate) async fn ask_for_repair(edit: &mut Edit<'_>, state: &FindingState, now: Time) -> Result<()> {
    repair_new_failure(edit, state, now).await?;
    redo_repair(edit, state, now).await
}

/// It does nothing unless a re-run found it, in a campaign that has a budget. The repair spends from that.
async fn repair_new_failure(edit: &mut Edit<'_>, state: &FindingState, now: Time) -> Result<()> {
    let Some(target) = edit.db.rerun_target_of(state.id, now).await? else { return Ok(()) };
    let has_budget = Budgets::load(&mut edit.db, now).await?.of(&target.row.campaign).is_some();
    let is_untouched = edit.db.group(state.group).await?.facts.stage() == Stage::Unreviewed
        && edit.db.errands(state.group, now).await?.is_empty()
        && edit.db.states_in_group(state.group).await?.iter().all(|member| !member.has_patch);
    if has_budget
        && is_untouched
        && let Some((source, _)) = code_to_check(&mut edit.db, state, CheckerTask::Repair).await?
    {
        let place = (target.campaign, state.repo);
        let id = edit.db.add_checker_request(place, &source, state.id, CheckerTask::Repair).await?;
        edit.db.queue_job(job(JobKind::Agent, id, state.repo), now).await?;
        edit.log(state, Change::CheckAsked { errand: CheckerTask::Repair }, None).await?;
    }
    Ok(())
}

/// It does nothing unless an agent's repair brought the fix. The next round spends from the same budget, and waits if
/// that is spent.
async fn redo_repair(edit: &mut Edit<'_>, state: &FindingState, now: Time) -> Result<()> {
    let checks = edit.db.checks_of_group(state.group, state.id, 1).await?;
    let is_agents =
        checks.iter().any(|check| check.finding == state.id && check.fix_version == Some(state.fix_version));
    let facts = edit.db.group(state.group).await?.facts.standing();
    let is_rejected = facts.verdict.is_some_and(|verdict| matches!(verdict.value, Verdict::Rejected(_)));
    if !is_agents || is_rejected || facts.decision.is_some() {
        return Ok(());
    }

    let requests = edit.db.errands(state.group, now).await?;
    let repairs =
        requests.iter().filter(|it| it.row.finding == Some(state.id) && it.row.errand == Some(CheckerTask::Repair));
    let Some(latest) = repairs.max_by_key(|it| it.row.id) else { return Ok(()) };
    if latest.row.state == TargetState::Done && edit.db.redo_repair(latest.row.id, MOST_REPAIR_ROUNDS - 1).await? {
        edit.db.queue_job(job(JobKind::Agent, latest.row.id, state.repo), now).await?;
        edit.log(state, Change::CheckAsked { errand: CheckerTask::Repair }, None).await?;
    }
    Ok(())
}
