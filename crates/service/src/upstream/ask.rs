//! Asking on the forge whether a fix is wanted, and taking the answer.

use casebook_api::{history::Change, versions};
use casebook_model::{
    access::{Ability, Actor, Grant, Identity, Role},
    findings::review::{Decision, DecisionKind, Stamp},
    ids::FindingId,
    jobs::JobKind,
    text::clipped,
    upstream::{
        OurSubmission, Progress, StoredSubmission, ThreadKind,
        follow_up::{FollowUpAction, Question, Remark},
        offer::Answer,
        submission_draft::asking,
    },
    version::Unseen,
};
use serde_json::json;

use super::{
    UpstreamService, casebook,
    gate_input::{FixToSend, mark, reasons},
    send::job,
    waiting::WaitingLine,
};
use crate::{Done, Error, Result, findings::edit::Edit, guard};

/// The question of ours that a remark answers, and how, if its author may write to the repo.
pub(super) fn answer_in<'a>(submission: &'a StoredSubmission, remark: &Remark) -> Option<(&'a Question, Answer)> {
    if !remark.may_write {
        return None;
    }
    let question = submission.progress.ours.as_ref()?.questions.iter().rfind(|it| it.comment < remark.id)?;
    Some((question, Answer::in_comment(&remark.text)?))
}

impl UpstreamService {
    /// Opens one issue that shows the fix. A later version is asked about in the same issue.
    pub async fn ask_on_forge(&self, actor: &Actor, id: FindingId) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let to = WaitingLine::of(&mut edit.db, state.repo, self.clock.now()).await?.ahead_of(&mut edit.db, id).await?;
        if to.forge.kind.is_none() {
            return Err(Error::Conflict("this repo has no forge; see its settings".into()));
        }
        guard::seen(actor, Unseen::change(versions::fix(id, state.fix_version), "the fix"))?;
        let it = FixToSend::to_show(&mut edit.db, &state, &to, None).await?;
        let question = it.may_ask(&to).map_err(|holds| {
            Error::Conflict(format!("The maintainers cannot be asked about #{id}. {}", reasons(&holds)))
        })?;
        let stamp = edit.log(&state, Change::AskedOnForge { fix_version: question.fix_version }, None).await?;
        if let Some(issue) = it.gate_input.sending_state().question() {
            let text =
                format!("The fix has changed, so the earlier question no longer stands.\n\n{}", asking(&it.gate_input));
            self.add_follow_up(&mut edit, issue.clone(), &stamp, FollowUpAction::Ask { text, question }).await?;
        } else {
            let mark = mark(id, &json!(["question", stamp.event, stamp.at]));
            let ours = OurSubmission {
                mark,
                fix_version: question.fix_version,
                questions: vec![question],
                ..OurSubmission::default()
            };
            let progress = Progress::new(ThreadKind::Issue, Some(ours), self.clock.now());
            let submission = edit.db.add_submission(id, state.repo, progress).await?;
            edit.db.queue_job(job(JobKind::Send, &submission), self.clock.now()).await?;
        }
        let done = edit.finish_for_good(format!("The maintainers will be asked about #{id} on the forge")).await?;
        self.supervisor.wake();
        Ok(done)
    }

    /// Records a remark as a decision, once, if it answers one of the issue's questions and its author may write to
    /// the repo. An acceptance is of the version that the question showed, whatever has become of that since.
    pub(super) async fn take_answer(&self, submission: &StoredSubmission, remark: &Remark) -> Result<()> {
        let Some((question, answer)) = answer_in(submission, remark) else { return Ok(()) };
        let Some((kind, plan, reason)) = answer.decision() else { return Ok(()) };
        let grants = vec![Grant { role: Role::Maintainer, repo: None }];
        let actor = Actor { name: remark.speaker(), identity: Identity::Forge, grants, seen: None };
        let (mut edit, state) = Edit::of(&self.store, &self.clock, &actor, Ability::Decide, submission.finding).await?;
        let is_new = edit.db.take_once(submission.repo, &format!("answer {} {}", submission.id, remark.key)).await?;
        let earlier = edit.db.group(state.group).await?.facts.standing().decision.map(|it| it.stamp);
        let is_overtaken =
            earlier.is_some_and(|it| it.identity != Some(Identity::Forge) && it.at.timestamp() > remark.at.timestamp());
        if is_new && !is_overtaken && state.repo == submission.repo {
            let value = Decision::new(kind, plan, reason, (question.fix_version, question.replay), false)?;
            let note = remark.text.trim().split_once('\n').map(|it| clipped(it.1, 2_000));
            let stamp = self.review.put_decision(&mut edit, &actor, &state, value, note.as_deref()).await?;
            // No pull request will close the issue, which would hold its place under the repo's limit for ever.
            if kind == DecisionKind::Declined
                && let Some(issue) = edit.db.submission(submission.id).await?
            {
                let stamp = Stamp { by: casebook().name, ..stamp };
                self.add_follow_up(&mut edit, issue, &stamp, FollowUpAction::Close).await?;
            }
        }
        edit.finish_for_good(String::new()).await.map(drop)
    }
}
