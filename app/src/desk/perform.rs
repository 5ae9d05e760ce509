//! Carrying out a command, whether the island or a plain form sent it.

use casebook_api::{findings::FindingRow, versions};
use casebook_islands::desk::{Action, Command};
use casebook_model::{
    access::Actor,
    findings::{
        review::{DecisionKind, Stamp, VerdictKind},
        score::Dimension,
    },
    ids::{ActionId, FindingId, ReplayId},
    mistake::{InField, Mistake},
    version::Version,
};
use casebook_service::{DecisionRequest, Done, RatingRequest, VerdictRequest};

use crate::{
    failure::Failure,
    form::filled,
    to::{self, Href},
    visit::Visit,
};

fn other_finding(text: &str) -> Result<FindingId, Mistake> {
    let number = text.trim().trim_start_matches('#').parse();
    number.map(FindingId).map_err(|_| Mistake::new("other", "give a finding's number, such as #123"))
}

pub async fn perform(visit: &Visit, command: &Command) -> Result<Done, Failure> {
    let service = visit.service();
    let actor = &visit.actor;
    let note = filled(&command.note);
    let ids: Vec<FindingId> = command.findings.iter().copied().map(FindingId).collect();
    let only =
        || if let [id] = ids[..] { Ok(id) } else { Err(Failure::invalid("this is done to one finding at a time")) };
    let judge = async |verdict, reason| {
        let request = VerdictRequest { verdict, reason, note: note.clone(), replaces: Vec::new() };
        match ids[..] {
            [id] => service.review().give_verdict(actor, id, &request).await,
            _ => service.review().give_verdicts(actor, &ids, &request).await,
        }
    };
    let decision = |decision, plan, reason| DecisionRequest {
        decision,
        plan,
        reason,
        note: note.clone(),
        replaces: Vec::new(),
        fix_version: command.fix.map(|it| it.version),
        replay: command.fix.and_then(|it| it.replay).map(ReplayId),
    };
    Ok(match &command.action {
        Action::Confirm | Action::ConfirmAndAsk => judge(VerdictKind::Confirmed, None).await?,
        Action::Discuss => judge(VerdictKind::Discuss, None).await?,
        Action::Reject { reason } => judge(VerdictKind::Rejected, Some(reason.parse().in_field("do")?)).await?,
        Action::Reopen => service.review().reopen(actor, only()?).await?,
        Action::Accept { plan } => {
            let request = decision(DecisionKind::Accepted, Some(plan.parse().in_field("do")?), None);
            service.review().decide(actor, only()?, &request).await?
        }
        Action::Decline { reason } => {
            let request = decision(DecisionKind::Declined, None, Some(reason.parse().in_field("do")?));
            service.review().decide(actor, only()?, &request).await?
        }
        Action::Comment => service.review().comment(actor, only()?, &command.note).await?,
        Action::Assign { member } => service.review().assign(actor, only()?, filled(member).as_deref()).await?,
        Action::Take => service.review().assign(actor, only()?, Some(&actor.name)).await?,
        Action::Rate { dimension, value, reason } => {
            let dimension = dimension.parse().in_field("dimension")?;
            let value = value.parse().in_field("value")?;
            service
                .review()
                .rate(actor, only()?, &RatingRequest { dimension, value: Some(value), reason: filled(reason) })
                .await?
        }
        Action::Unrate { dimension } => {
            let dimension = dimension.parse().in_field("dimension")?;
            service.review().rate(actor, only()?, &RatingRequest { dimension, value: None, reason: None }).await?
        }
        Action::Job { kind } => service.jobs().request_job(actor, only()?, kind.parse().in_field("do")?).await?,
        Action::Check { errand } => {
            service.campaigns().request_check(actor, only()?, errand.parse().in_field("do")?).await?
        }
        Action::Merge { other } => service.review().merge(actor, only()?, other_finding(other)?).await?,
        Action::Split { other } => service.review().split(actor, other_finding(other)?).await?,
        Action::Move { repo } => service.review().move_to_repo(actor, only()?, repo.trim()).await?,
        Action::Undo { action } => service.review().undo(actor, ActionId(*action)).await?,
    })
}

/// The page to go on to, where the action leaves the desk.
pub fn next_page(command: &Command) -> Option<Href> {
    match (&command.action, &command.findings[..]) {
        (Action::ConfirmAndAsk, [id]) => Some(to::upstream(FindingId(*id))),
        _ => None,
    }
}

/// The versions in a finding that the action itself brought about, and so are no news to its actor.
pub fn made(actor: &Actor, action: &Action, row: &FindingRow) -> Vec<Version> {
    let stamps = [row.facts.verdict.as_ref().map(|it| &it.stamp), row.facts.decision.as_ref().map(|it| &it.stamp)];
    let is_own = |stamp: &&Stamp| stamp.identity == Some(actor.identity);
    let answers = stamps.into_iter().flatten().filter(is_own).map(|stamp| versions::answer(stamp.event));
    let reports = versions::reports(row.id, row.group_size);
    match action {
        Action::Assign { .. } | Action::Take => {
            row.assignee.iter().map(|name| versions::assignee(row.id, name)).collect()
        }
        Action::Rate { dimension, .. } | Action::Unrate { dimension } => {
            dimension.parse().into_iter().map(|dimension| row.rating_version(dimension)).collect()
        }
        Action::Undo { .. } => {
            answers.chain(Dimension::ALL.iter().map(|it| row.rating_version(*it))).chain([reports]).collect()
        }
        _ if action.regroups() => vec![reports],
        _ if action.is_answer() => answers.collect(),
        _ => Vec::new(),
    }
}
