//! Sending a repair back to its agent while replay finds fault with it.

use casebook_api::history::Change;
use casebook_model::{
    Time,
    campaigns::TargetState,
    findings::review::Verdict,
    jobs::JobKind,
    proof::checker::{CheckerTask, MOST_REPAIR_ROUNDS},
};
use casebook_store::FindingState;

use super::job;
use crate::{Result, findings::edit::Edit};

/// For a finding whose current fix has just been replayed, and falls short. It does nothing unless an agent's repair
/// brought that fix. The next round spends from the same budget, and waits if that is spent.
pub(crate) async fn redo_repair(edit: &mut Edit<'_>, state: &FindingState, now: Time) -> Result<()> {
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
