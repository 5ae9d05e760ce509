//! What becomes of a pull request or issue, as its forge tells.

use std::time::Duration;

use casebook_api::{history::Change, repos::settings::Section, upstream::hook::NewsKind};
use casebook_forge::{Followed, Update, signature};
use casebook_model::{
    access::Ability,
    findings::review::{Fact, Submission, SubmissionState},
    ids::{FindingId, SubmissionId},
    jobs::JobKind,
    text::clipped,
    upstream::{
        Progress, StoredSubmission, Thread, ThreadKind,
        follow_up::{Remark, RemarkKind},
        forge::ForgeSettings,
    },
};
use casebook_store::{FindingState, LeasedJob, NewEvent, Subject, Tx};
use chrono::TimeDelta;

use super::{UpstreamService, ask::answer_in, casebook, send::job};
use crate::{
    Error, Result, Service,
    access::vault::Purpose,
    findings::edit::Edit,
    inbox::messages::close_answered,
    jobs::{JobFailure, ServerJob},
};

/// One that was closed is still watched for so long, since the reason, or a reopening, may come later.
const AFTERMATH: TimeDelta = TimeDelta::days(7);

pub(super) fn opened(url: &str) -> Submission {
    let url = Some(url.to_owned());
    Submission { state: SubmissionState::Open, url, answer: None, reason: None, filed_at: None, answered_at: None }
}

pub(super) fn number(progress: &Progress, forge: &ForgeSettings) -> Option<i64> {
    let known = progress.place.as_ref().filter(|it| Some(&it.0) == forge.place().as_ref());
    known.map(|it| it.1).or_else(|| forge.number_in(progress.url()?))
}

/// A finding's latest pull request speaks for it. Its issue does so only until there is one, and a question never.
pub(super) fn speaker(all: &[StoredSubmission], finding: FindingId) -> Option<&StoredSubmission> {
    let own =
        all.iter().filter(|it| it.finding == finding && it.progress.filed.is_some() && !it.progress.is_question());
    own.max_by_key(|it| (it.progress.kind == ThreadKind::PullRequest, it.id))
}

/// We closed it ourselves, or it is an issue that our pull request has taken the place of.
fn is_expected_closing(closed: &StoredSubmission, of_group: &[StoredSubmission]) -> bool {
    let has_pull_request =
        of_group.iter().any(|other| other.id > closed.id && other.progress.kind == ThreadKind::PullRequest);
    closed.progress.is_withdrawn || (closed.progress.kind == ThreadKind::Issue && has_pull_request)
}

/// Adds a maintainer's remark to the history, once, and puts it in the inbox unless it needs nobody.
async fn record_remark(
    db: &mut Tx,
    state: &FindingState,
    (submission, thread): (&StoredSubmission, ThreadKind),
    remark: &Remark,
) -> Result<()> {
    if !db.take_once(submission.repo, &format!("remark {} {}", submission.id, remark.key)).await? {
        return Ok(());
    }
    let by = remark.speaker();
    let subject = Subject::Finding(state.repo, state.id);
    let change = Change::Remarked { thread, remark: Some(remark.kind) };
    let event = db
        .add_numbered_event(NewEvent { at: remark.at, by: &by, subject, change: &change, note: Some(&remark.text) })
        .await?;

    if remark.kind == RemarkKind::Approved {
        let request = Change::Remarked { thread, remark: Some(RemarkKind::ChangesRequested) };
        close_answered(db, &casebook(), state.id, |earlier| earlier.by == by && earlier.change == request).await?;
    }
    // An answer to our question has become a decision, which is a message of its own.
    if !remark.is_bare_approval() && answer_in(submission, remark).is_none() {
        db.open_message(event, None).await?;
    }
    Ok(())
}

/// Does what people have asked for on a thread, and asks the forge how a pull request or issue stands.
pub(crate) struct FollowJob(SubmissionId);

impl ServerJob for FollowJob {
    const KIND: JobKind = JobKind::Follow;
    const AT_ONCE: usize = 2;

    fn from_row(row: &LeasedJob) -> Self {
        Self(SubmissionId(row.subject))
    }

    async fn run(self, service: &Service) -> std::result::Result<(), JobFailure> {
        service.upstream().follow(self.0).await
    }
}

impl UpstreamService {
    /// Stores what is now known of a submission, and tells history and webhooks of a new state.
    pub(super) async fn advance(
        &self,
        edit: &mut Edit<'_>,
        state: &FindingState,
        mut submission: StoredSubmission,
        now: Submission,
    ) -> Result<()> {
        let kind = submission.progress.kind;
        let was = submission.progress.filed.replace(now.clone());
        let mut stamp = None;
        if was.as_ref().is_none_or(|was| (was.state, was.reason) != (now.state, now.reason)) {
            let url = now.url.clone().unwrap_or_default();
            let change = match &was {
                None if submission.progress.ours.is_some() && now.state == SubmissionState::Open => {
                    Change::Filed { thread: kind, url }
                }
                None if now.state == SubmissionState::Open => Change::Linked { thread: kind, url },
                _ => Change::Outcome { thread: kind, url, state: now.state, reason: now.reason },
            };
            let logged = edit.log(state, change, None).await?;
            if was.is_none_or(|was| was.state != now.state) {
                let all = edit.db.submissions_of_group(state.group).await?;
                let is_seen_on_forge = logged.by == casebook().name;
                if now.state == SubmissionState::Closed && is_seen_on_forge && !is_expected_closing(&submission, &all) {
                    edit.db.open_message(logged.event, None).await?;
                }
                submission.progress.ended = (now.state != SubmissionState::Open).then_some((logged.event, logged.at));
                let (news, what) = match now.state {
                    SubmissionState::Open => (NewsKind::Filed, "is open"),
                    SubmissionState::Merged => (NewsKind::Merged, "was merged"),
                    SubmissionState::Closed => (NewsKind::Closed, "was closed"),
                };
                let text = format!("The {} for #{} {what}", kind.label(), state.id);
                self.hooks.announce(&mut edit.db, news, (state.repo, Some(state.id)), text, now.url.clone()).await?;
                stamp = Some(logged);
            }
        }
        edit.db.put_submission(&submission).await?;
        let all = edit.db.submissions_of_group(state.group).await?;
        let stamp = stamp.or(state.facts.submission.as_ref().map(|it| it.stamp.clone()));
        if let Some(stamp) = stamp
            && speaker(&all, state.id).is_some_and(|it| it.id == submission.id)
        {
            edit.change(state, |it| it.facts.submission = Some(Fact { stamp, value: now })).await?;
        }
        Ok(())
    }

    pub(super) async fn record_opened(
        &self,
        submission: &StoredSubmission,
        forge: &ForgeSettings,
        thread: Thread,
    ) -> Result<()> {
        let actor = casebook();
        let (mut edit, state) = Edit::of(&self.store, &self.clock, &actor, Ability::Review, submission.finding).await?;
        let mut submission = match edit.db.submission(submission.id).await? {
            Some(it) if it.progress.filed.is_some() => return Ok(()),
            Some(it) => it,
            None => edit.db.add_submission(submission.finding, submission.repo, submission.progress.clone()).await?,
        };
        submission.progress.place = forge.place().zip(Some(thread.number));
        let next_look = if thread.state == SubmissionState::Open { self.poll } else { Duration::ZERO };
        edit.db.queue_job(job(JobKind::Follow, &submission), self.clock.now() + next_look).await?;
        self.advance(
            &mut edit,
            &state,
            submission,
            Submission { filed_at: Some(thread.opened_at), ..opened(&thread.url) },
        )
        .await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }

    /// Takes a forge's webhook as a hint to look. Nothing that it says is believed.
    pub async fn take_forge_webhook(&self, repo: &str, body: &[u8], signed: &str) -> Result<()> {
        let refusal = || Error::Forbidden("the signature does not match this repo's webhook secret".into());
        let mut db = self.store.read().await?;
        let repo = db.repo_named(repo).await?.ok_or_else(refusal)?;
        let forge: ForgeSettings = db.setting(repo.id, Section::Forge).await?;
        let secret = self.vault.open(Purpose::ForgeWebhookSecret, forge.webhook_secret.ok_or_else(refusal)?);
        // The caller is a stranger so far, so the key's trouble goes to the log alone.
        let secret = secret.map_err(|error| Error::Internal(error.to_string()))?;
        let event = signature::signed_event(&secret.0, body, signed);
        let Some(number) = signature::subject(&event.ok_or_else(refusal)?) else { return Ok(()) };
        let submissions = db.submissions_numbered(repo.id, number).await?;
        drop(db);
        for submission in submissions {
            self.change_progress(&submission, |it| it.is_due = true).await?;
            let mut db = self.store.write().await?;
            db.queue_job(job(JobKind::Follow, &submission), self.clock.now()).await?;
            db.commit().await?;
            self.supervisor.wake();
        }
        Ok(())
    }

    /// A submission is followed for as long as it is open, whatever goes wrong meanwhile.
    async fn follow(&self, id: SubmissionId) -> std::result::Result<(), JobFailure> {
        match self.look_at(id).await {
            Err(JobFailure::Retry(why) | JobFailure::Fail(why)) => Err(JobFailure::Wait(self.poll * 3, why)),
            outcome => outcome,
        }
    }

    /// Changes it as it is now, with its repo locked. `None` if it is gone.
    pub(super) async fn change_progress<T>(
        &self,
        it: &StoredSubmission,
        change: impl FnOnce(&mut Progress) -> T,
    ) -> Result<Option<T>> {
        let mut db = self.store.write().await?;
        db.lock_repos(&[it.repo]).await?;
        let Some(mut it) = db.submission(it.id).await? else { return Ok(None) };
        let outcome = change(&mut it.progress);
        db.put_submission(&it).await?;
        db.commit().await?;
        Ok(Some(outcome))
    }

    async fn stored(&self, id: SubmissionId) -> Result<Option<StoredSubmission>> {
        Ok(self.store.read().await?.submission(id).await?)
    }

    async fn look_at(&self, id: SubmissionId) -> std::result::Result<(), JobFailure> {
        let Some(submission) = self.stored(id).await? else { return Ok(()) };
        let settings = self.store.read().await?.setting(submission.repo, Section::Forge).await?;
        let Some(number) = number(&submission.progress, &settings) else { return Ok(()) };
        let to = self.connect(submission.repo).await?;
        if submission.progress.is_due {
            self.change_progress(&submission, |it| it.is_due = false).await?;
        }
        self.do_follow_ups(id, number, &to).await?;

        let Some(submission) = self.stored(id).await? else { return Ok(()) };
        let update = to.forge.follow(number, submission.progress.etag.as_deref()).await;
        match self.or_job_failure(&to.settings, update).await? {
            Followed::Unchanged => {}
            Followed::Changed(update) => {
                for remark in &update.remarks {
                    self.take_answer(&submission, remark).await?;
                }
                self.record_update(&submission, to.settings.place().zip(Some(number)), update).await?;
            }
            // One that was never seen there is more likely mistyped.
            Followed::Deleted if submission.progress.filed.as_ref().is_none_or(|it| it.filed_at.is_none()) => {
                return Err(JobFailure::Fail(format!("the repo has no #{number}")));
            }
            Followed::Deleted => self.record_deletion(&submission).await?,
        }

        let Some(submission) = self.stored(id).await? else { return Ok(()) };
        let progress = &submission.progress;
        // Checks and conflicts change without a change of the thread itself.
        if progress.kind == ThreadKind::PullRequest && progress.is_live() {
            let readiness = Some(self.or_job_failure(&to.settings, to.forge.readiness(number).await).await?);
            if readiness != progress.review.readiness {
                self.change_progress(&submission, |it| it.review.readiness = readiness).await?;
            }
        }
        match self.stored(id).await?.map(|it| (it.progress.is_due, it.progress.state(), it.progress.ended)) {
            Some((true, ..)) => Err(JobFailure::Again(Duration::ZERO)),
            Some((_, _, None)) => Err(JobFailure::Again(self.poll)),
            Some((_, Some(SubmissionState::Closed), Some((_, at)))) if self.clock.now() < at + AFTERMATH => {
                Err(JobFailure::Again(self.poll * 12))
            }
            _ => Ok(()),
        }
    }

    /// It counts as closed, so that it gives up its place under the repo's limit.
    async fn record_deletion(&self, submission: &StoredSubmission) -> Result<()> {
        let actor = casebook();
        let (mut edit, state) = Edit::of(&self.store, &self.clock, &actor, Ability::Review, submission.finding).await?;
        let Some(mut submission) = edit.db.submission(submission.id).await? else { return Ok(()) };
        let Some(was) = submission.progress.filed.clone().filter(|it| it.state == SubmissionState::Open) else {
            return Ok(());
        };
        submission.progress.etag = None;
        let now = Submission { state: SubmissionState::Closed, answer: Some("(Deleted on the forge)".into()), ..was };
        self.advance(&mut edit, &state, submission, now).await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }

    async fn record_update(
        &self,
        submission: &StoredSubmission,
        place: Option<(String, i64)>,
        Update { thread, remarks, etag, is_moved }: Update,
    ) -> Result<()> {
        let actor = casebook();
        let (mut edit, state) = Edit::of(&self.store, &self.clock, &actor, Ability::Review, submission.finding).await?;
        let Some(mut submission) = edit.db.submission(submission.id).await? else { return Ok(()) };
        for remark in &remarks {
            record_remark(&mut edit.db, &state, (&submission, thread.kind), remark).await?;
        }
        let was = submission.progress.filed.as_ref();
        let first_answer = remarks.first().map(|it| it.at).into_iter().chain(thread.closed_at).min();
        let now = Submission {
            state: thread.state,
            url: Some(thread.url),
            answer: remarks.iter().rfind(|it| !it.text.is_empty()).map(|it| clipped(&it.text, 500)),
            reason: match thread.state {
                SubmissionState::Closed => was.and_then(|it| it.reason).or(thread.reason),
                _ => None,
            },
            filed_at: Some(thread.opened_at),
            answered_at: was.and_then(|it| it.answered_at).or(first_answer),
        };
        submission.progress.kind = thread.kind;
        submission.progress.etag = etag;
        submission.progress.place = place;
        submission.progress.is_moved = is_moved;
        submission.progress.review.set_remarks(&remarks);
        self.advance(&mut edit, &state, submission, now).await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }
}
