//! What people have Casebook do on a thread that exists: reply, rebase, push a new version, or withdraw it.
//!
//! Each waits in its submission until the job that follows the thread has done it. A comment is announced there
//! before it is posted, and carries a hidden mark, so that it is posted at most once.

use casebook_api::{
    history::{Change, Event},
    versions,
};
use casebook_forge::Error as ForgeError;
use casebook_model::{
    access::{Ability, Actor},
    findings::review::{Stamp, SubmissionState},
    ids::{EventId, FindingId, SubmissionId},
    jobs::JobKind,
    proof::{Fix, Replay},
    upstream::{
        Progress, StoredSubmission, ThreadKind,
        follow_up::{FollowUp, FollowUpAction, Question, Remark},
        submission_draft::Commit,
    },
    version::Unseen,
};
use casebook_store::{Db, FindingState};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{
    Connection, SETTLING, UpstreamService, casebook,
    follow::number,
    gate_input::{Destination, FixToSend, Standing, mark, reasons},
    send::job,
    write_up::check_own_words,
};
use crate::{
    Done, Error, Result,
    findings::edit::{Edit, not_found},
    guard,
    inbox::messages::close_answered,
    jobs::{JobFailure, lost},
};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum FollowUpRequest {
    Reply {
        /// Markdown, in your own words.
        text: String,
        /// Of the pull request or issue. The default is the finding's latest, an open one before any other.
        url: Option<String>,
    },
    /// Puts the current version of the fix into the open pull request.
    Push {
        /// The version that you saw. If there is a later one, the answer is 409.
        fix_version: u32,
    },
    /// Makes the same fix a new version, which replay fits to the project's latest code and proves again. Then push that.
    Rebase,
    /// Closes what Casebook opened.
    Withdraw {
        /// A last comment.
        text: Option<String>,
        url: Option<String>,
    },
}

/// The finding's thread at `url` on the repo's forge, or else its latest there.
async fn thread(db: &mut Db, state: &FindingState, to: &Destination, url: Option<&str>) -> Result<StoredSubmission> {
    let mut all = db.submissions_of_group(state.group).await?;
    all.retain(|it| it.finding == state.id && it.repo == state.repo && number(&it.progress, &to.forge).is_some());
    all.retain(|it| url.is_none_or(|url| it.progress.url() == Some(url.trim())));
    let latest = all.into_iter().max_by_key(|it| (it.progress.is_live(), it.id));
    latest
        .ok_or_else(|| Error::Conflict(format!("#{} has no such pull request or issue on this repo's forge", state.id)))
}

fn is_from_forge(event: &Event) -> bool {
    matches!(event.change, Change::Outcome { .. }) || Remark::is_speaker(&event.by)
}

/// What the forge answered, with the id of a comment, unless the job must wait.
type Tried = std::result::Result<casebook_forge::Result<Option<i64>>, JobFailure>;

/// What became of a follow-up.
enum Ending {
    /// With the id of the comment, if it was one.
    Done(Option<i64>),
    GivenUp(String),
}

impl UpstreamService {
    pub async fn follow_up(&self, actor: &Actor, id: FindingId, request: FollowUpRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let to = Destination::of(&mut edit.db, state.repo, self.clock.now()).await?;
        let answers_remarks = !matches!(request, FollowUpRequest::Rebase);
        let summary = match request {
            FollowUpRequest::Reply { text, url } => {
                let it = thread(&mut edit.db, &state, &to, url.as_deref()).await?;
                self.add_comment(&mut edit, &state, it, &text).await?;
                "Your reply is on its way".into()
            }
            FollowUpRequest::Push { fix_version } => {
                self.release(&mut edit, actor, (&state, &to), fix_version).await?;
                format!("Version {fix_version} is on its way to the pull request")
            }
            FollowUpRequest::Rebase => {
                let version = self.rebase(&mut edit, actor, &state).await?;
                format!("Version {version} waits for its replay on the project's latest code")
            }
            FollowUpRequest::Withdraw { text, url } => {
                let mut it = thread(&mut edit.db, &state, &to, url.as_deref()).await?;
                let thread = it.progress.kind;
                let is_closing = it.progress.pending().any(|it| it.deed == FollowUpAction::Close);
                if it.progress.ours.is_none() || it.progress.state() != Some(SubmissionState::Open) || is_closing {
                    return Err(Error::Conflict(
                        "a pull request or issue can be withdrawn only if Casebook opened it, it is still open, and it has not been withdrawn already".into(),
                    ));
                }
                if let Some(text) = text.filter(|it| !it.trim().is_empty()) {
                    it = self.add_comment(&mut edit, &state, it, &text).await?;
                }
                let stamp = edit.log(&state, Change::Withdrawn { thread }, None).await?;
                self.add_follow_up(&mut edit, it, &stamp, FollowUpAction::Close).await?;
                format!("The {} will be closed", thread.label())
            }
        };
        if answers_remarks {
            close_answered(&mut edit.db, actor, id, is_from_forge).await?;
        }
        let done = edit.finish_for_good(summary).await?;
        self.supervisor.wake();
        Ok(done)
    }

    async fn add_comment(
        &self,
        edit: &mut Edit<'_>,
        state: &FindingState,
        it: StoredSubmission,
        text: &str,
    ) -> Result<StoredSubmission> {
        let text = text.replace("\r\n", "\n").replace('\0', "␀").trim().to_owned();
        if !(1..=10_000).contains(&text.chars().count()) {
            return Err(Error::in_field("text", "a reply needs 1 to 10,000 characters"));
        }
        check_own_words(&mut edit.db, state, &[("text", &text)]).await?;
        let stamp = edit.log(state, Change::Answered { thread: it.progress.kind }, Some(&text)).await?;
        self.add_follow_up(edit, it, &stamp, FollowUpAction::Comment { text }).await
    }

    /// Gives the new version.
    async fn rebase(&self, edit: &mut Edit<'_>, actor: &Actor, state: &FindingState) -> Result<u32> {
        let id = state.id;
        if Standing::of(&mut edit.db, state).await?.sending_state(state).pull_request().is_none() {
            return Err(Error::Conflict(format!("Casebook has no open pull request for #{id} to rebase")));
        }
        guard::seen(actor, Unseen::change(versions::fix(id, state.fix_version), "the fix"))?;
        let Some(Replay { evidence, .. }) = edit.db.current_replay(state).await? else {
            return Err(Error::Conflict(format!(
                "version {} waits for its replay, which fits it to the project's latest code",
                state.fix_version
            )));
        };

        let claim = edit.db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let Fix { patch, test } = edit.db.fix(id, state.fix_version, &claim).await?.fix;
        let fix = Fix { patch: evidence.clean_patch().map(Into::into).or(patch), test: test.or(evidence.derived_test) };
        edit.log(state, Change::Rebased { version: state.fix_version + 1 }, None).await?;
        self.proof.add_version(edit, &actor.name, state, fix).await
    }

    async fn release(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        (state, to): (&FindingState, &Destination),
        fix_version: u32,
    ) -> Result<()> {
        let refusal = |why: &str| Error::Conflict(format!("version {fix_version} cannot be pushed. {why}"));
        if fix_version != state.fix_version {
            return Err(refusal(&format!("The fix is at version {} now.", state.fix_version)));
        }
        let it = FixToSend::of(&mut edit.db, state, to, None).await?;
        let commit = it.may_update(to).map_err(|holds| refusal(&reasons(&holds)))?.as_ref().map(Commit::version);
        let (commit, open) = commit
            .zip(it.gate_input.sending_state().pull_request())
            .ok_or_else(|| refusal("There is no commit to push."))?;
        guard::seen(actor, Unseen::change(commit.clone(), "the commit"))?;
        let deed = FollowUpAction::Push { fix_version, commit };
        if open.progress.pending().any(|it| it.deed == deed) {
            return Err(refusal("That version is already being pushed."));
        }
        let stamp = edit.log(state, Change::Released { fix_version }, None).await?;
        self.add_follow_up(edit, open.clone(), &stamp, deed).await.map(drop)
    }

    /// It takes the place of those that were given up.
    pub(super) async fn add_follow_up(
        &self,
        edit: &mut Edit<'_>,
        mut it: StoredSubmission,
        stamp: &Stamp,
        deed: FollowUpAction,
    ) -> Result<StoredSubmission> {
        it.progress.follow_ups.retain(|it| it.failure.is_none());
        it.progress.follow_ups.push(FollowUp {
            event: stamp.event,
            by: stamp.by.clone(),
            deed,
            asked_at: None,
            failure: None,
        });
        it.progress.is_due = true;
        edit.db.put_submission(&it).await?;
        edit.db.queue_job(job(JobKind::Follow, &it), self.clock.now()).await?;
        Ok(it)
    }

    /// Does those that wait, in order.
    pub(super) async fn do_follow_ups(
        &self,
        id: SubmissionId,
        number: i64,
        to: &Connection,
    ) -> std::result::Result<(), JobFailure> {
        loop {
            let Some(submission) = self.store.read().await?.submission(id).await? else { return Ok(()) };
            let Some(next) = submission.progress.pending().next() else { return Ok(()) };
            let outcome = match &next.deed {
                FollowUpAction::Comment { text } | FollowUpAction::Ask { text, .. } => {
                    self.post(&submission, next, text, (number, to)).await?
                }
                FollowUpAction::Push { .. } => self.push(&submission, next, (number, to)).await?,
                FollowUpAction::Close => to.forge.close(number).await.map(|()| None),
            };
            let ending = match outcome {
                Err(ForgeError::Refused(why)) => Ending::GivenUp(why),
                other => Ending::Done(self.or_job_failure(&to.settings, other).await?),
            };
            self.end_follow_up(&submission, next.event, ending).await?;
        }
    }

    /// Asks the gate again. Gives the commit of a push, or else why the action may no longer be done.
    async fn clear(
        &self,
        submission: &StoredSubmission,
        deed: &FollowUpAction,
    ) -> Result<std::result::Result<Option<Commit>, String>> {
        let mut db = self.store.snapshot().await?;
        let Some(state) = db.states(&[submission.finding]).await?.pop().filter(|it| it.repo == submission.repo) else {
            return Ok(Err("the finding was moved to another repo".into()));
        };
        let to = Destination::of(&mut db, state.repo, self.clock.now()).await?;
        let if_same = match deed {
            FollowUpAction::Ask { question, .. } => {
                let now = FixToSend::to_show(&mut db, &state, &to, Some(submission.id)).await?.may_ask(&to);
                now.map(|it| (it.fix_version == question.fix_version).then_some(None))
            }
            FollowUpAction::Push { commit, .. } => {
                let now = FixToSend::of(&mut db, &state, &to, None).await?.may_update(&to);
                now.map(|it| it.filter(|it| it.version() == *commit).map(Some))
            }
            FollowUpAction::Comment { .. } | FollowUpAction::Close => Ok(Some(None)),
        };
        Ok(if_same
            .map_err(|holds| reasons(&holds))
            .and_then(|it| it.ok_or("the commit has changed since the push was requested.".into())))
    }

    /// Notes that the forge is about to be asked, unless another server has done so meanwhile.
    async fn begin(&self, submission: &StoredSubmission, next: &FollowUp) -> Result<()> {
        let note = |progress: &mut Progress| {
            progress.follow_ups.iter_mut().find(|it| *it == next).map(|it| it.asked_at = Some(self.clock.now()))
        };
        self.change_progress(submission, note).await?.flatten().ok_or_else(lost)
    }

    async fn push(&self, submission: &StoredSubmission, next: &FollowUp, (number, to): (i64, &Connection)) -> Tried {
        let commit = match self.clear(submission, &next.deed).await? {
            Ok(Some(commit)) => commit,
            other => {
                let doubt = if next.asked_at.is_some() {
                    " An earlier try may have pushed it; look at the pull request."
                } else {
                    ""
                };
                return Ok(Err(ForgeError::Refused(other.err().unwrap_or_default() + doubt)));
            }
        };
        self.begin(submission, next).await?;
        Ok(to.forge.revise(number, &commit, submission.progress.begun_at).await.map(|()| None))
    }

    async fn post(
        &self,
        submission: &StoredSubmission,
        next: &FollowUp,
        text: &str,
        (number, to): (i64, &Connection),
    ) -> Tried {
        let mark = mark(submission.finding, &json!([next.event, submission.progress.begun_at]));
        let began = self.clock.now();
        if let Some(at) = next.asked_at {
            if let found @ Some(_) =
                self.or_job_failure(&to.settings, to.forge.find_comment(number, &mark).await).await?
            {
                return Ok(Ok(found));
            }
            if let Ok(wait) = (at + SETTLING - began).to_std() {
                return Err(JobFailure::Wait(
                    wait,
                    "it is not known yet whether the last try posted the comment".into(),
                ));
            }
        }
        if let Err(why) = self.clear(submission, &next.deed).await? {
            return Ok(Err(ForgeError::Refused(why)));
        }
        self.begin(submission, next).await?;
        Ok(to.forge.comment(number, &mark, text).await.map(Some))
    }

    async fn end_follow_up(&self, submission: &StoredSubmission, event: EventId, ending: Ending) -> Result<()> {
        let actor = casebook();
        let (mut edit, state) = Edit::of(&self.store, &self.clock, &actor, Ability::Review, submission.finding).await?;
        let Some(mut it) = edit.db.submission(submission.id).await? else { return Ok(()) };
        let Progress { follow_ups, ours, review, etag, kind, is_withdrawn, .. } = &mut it.progress;
        let Some(index) = follow_ups.iter().position(|it| it.event == event) else { return Ok(()) };
        match ending {
            Ending::GivenUp(why) => follow_ups[index].failure = Some(why),
            Ending::Done(comment) => match (follow_ups.remove(index).deed, ours) {
                (FollowUpAction::Ask { question, .. }, Some(ours)) => {
                    ours.fix_version = question.fix_version;
                    ours.questions.extend(comment.map(|comment| Question { comment, ..question }));
                }
                (FollowUpAction::Push { fix_version, .. }, Some(ours)) if *kind == ThreadKind::PullRequest => {
                    ours.fix_version = fix_version;
                    ours.answered_until = review.last_request();
                    review.readiness = None;
                    edit.log(&state, Change::Pushed { fix_version }, None).await?;
                }
                (FollowUpAction::Close, _) => *is_withdrawn = true,
                _ => {}
            },
        }
        *etag = None;
        edit.db.put_submission(&it).await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }
}
