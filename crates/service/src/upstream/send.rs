//! Opening pull requests and issues, each at most once.
//!
//! A submission is stored, with the repo locked, before the forge is asked anything, and holds its
//! finding's place from then on. Whoever takes its job first looks for it on the forge. The request
//! that opens it is announced in the submission beforehand, by the holder of a fresh lease alone; until
//! that request has surely ended, nobody concludes that it had no effect.

use std::time::Duration;

use casebook_api::repos::settings::Section;
use casebook_model::{
    Time,
    ids::{RepoId, SubmissionId},
    jobs::JobKind,
    upstream::{OurSubmission, StoredSubmission, ThreadKind, forge::ForgeSettings, submission_draft::SubmissionDraft},
};
use casebook_store::{Db, LeasedJob, NewJob, Tx};
use chrono::TimeDelta;

use super::{
    Connection, SETTLING, UpstreamService,
    gate_input::{Destination, FixToSend},
    waiting::WaitingLine,
};
use crate::{
    Result, Service,
    findings::edit::not_found,
    jobs::{JobFailure, LEASE, ServerJob, lost},
};

/// Limits lapse with time, so the outbox is looked at this often even if nobody has changed anything.
const LOOK_AGAIN: TimeDelta = TimeDelta::seconds(30);

pub(super) fn job(kind: JobKind, submission: &StoredSubmission) -> NewJob {
    NewJob { kind, subject: submission.id.0, repo: submission.repo, finding: Some(submission.finding) }
}

/// What the submission may send now, if the gate lets it and it still stands for the same acceptance or question.
async fn allowed_draft(
    db: &mut Db,
    submission: &StoredSubmission,
    to: &Destination,
) -> Result<Option<SubmissionDraft>> {
    let state = db.states(&[submission.finding]).await?.pop().ok_or_else(|| not_found(submission.finding))?;
    let Some(ours) = &submission.progress.ours else { return Ok(None) };
    if state.repo != submission.repo || to.forge.kind.is_none() {
        return Ok(None);
    }

    if let Some(question) = ours.questions.first() {
        let to_send = FixToSend::to_show(db, &state, to, Some(submission.id)).await?;
        let is_same_question = to_send.may_ask(to) == Ok(*question);
        return Ok(is_same_question.then(|| SubmissionDraft::question(&to_send.gate_input, &to.policy, &to_send.claim)));
    }

    let to_send = FixToSend::of(db, &state, to, Some(submission.id)).await?;
    let is_same_acceptance = to_send.may_send(to).is_ok_and(|kind| ours.mark == to_send.mark(kind));
    Ok(is_same_acceptance.then(|| to_send.submission_draft(to)))
}

/// The repos with a forge that have something unsent, or something that the gate would let through.
async fn repos_with_work(db: &mut Db, now: Time) -> Result<Vec<RepoId>> {
    let mut repos = Vec::new();
    for (repo, _) in db.settings_of_all::<ForgeSettings>(Section::Forge).await? {
        let mut line = WaitingLine::of(db, repo, now).await?;
        let has_unsent = line.to.recent.iter().any(|submission| submission.progress.filed.is_none());
        if has_unsent || line.next_to_send(db).await?.is_some() {
            repos.push(repo);
        }
    }
    Ok(repos)
}

/// Drops the untried submissions that the gate no longer lets through, even those whose job has failed.
async fn drop_unwanted(db: &mut Tx, repo: RepoId, now: Time) -> Result<()> {
    let mut to = Destination::of(db, repo, now).await?;
    // With `recent` taken out, the limits do not count. Otherwise a failed one would be dropped for lack of room, and be
    // queued anew as soon as the one in its place had failed too.
    for submission in std::mem::take(&mut to.recent) {
        if submission.progress.is_untried() && allowed_draft(db, &submission, &to).await?.is_none() {
            db.remove_submission(submission.id).await?;
            db.drop_job(JobKind::Send, submission.id.0).await?;
        }
    }
    Ok(())
}

/// Stores a submission and its job for each fix that may go now. True if there was any.
async fn queue_allowed(db: &mut Tx, repo: RepoId, now: Time) -> Result<bool> {
    let mut line = WaitingLine::of(db, repo, now).await?;
    let mut has_queued = false;
    while let Some(next) = line.next_to_send(db).await? {
        let submission = db.add_submission(next.finding, repo, next.progress).await?;
        db.queue_job(job(JobKind::Send, &submission), now).await?;
        has_queued = true;
    }
    Ok(has_queued)
}

/// The request that a job is about to make of the forge.
#[derive(Clone, Copy)]
struct AboutToOpen<'a> {
    draft: &'a SubmissionDraft,
    settings: &'a ForgeSettings,
    account: &'a str,
}

/// Opens a pull request or issue. It keeps its whole row, to prove its lease to the gate.
pub(crate) struct SendJob(LeasedJob);

impl ServerJob for SendJob {
    const KIND: JobKind = JobKind::Send;
    /// Forges ask that requests which create something come one at a time.
    const AT_ONCE: usize = 1;

    fn from_row(row: &LeasedJob) -> Self {
        Self(row.clone())
    }

    async fn plan(service: &Service) -> Result<bool> {
        service.upstream().dispatch().await
    }

    async fn run(self, service: &Service) -> std::result::Result<(), JobFailure> {
        service.upstream().send(&self.0).await
    }
}

impl UpstreamService {
    /// Begins to send whatever the gate lets through. True if there was any.
    async fn dispatch(&self) -> Result<bool> {
        let mut db = self.store.read().await?;
        let now = self.clock.now();
        let changes = db.change_count().await?;
        let looked = self.looked.lock().map_or(None, |it| *it);
        if looked.is_some_and(|(seen, at)| seen == changes && now < at + LOOK_AGAIN) {
            return Ok(false);
        }
        let repos = repos_with_work(&mut db, now).await?;
        drop(db);

        let mut is_busy = false;
        for repo in repos {
            let mut db = self.store.write().await?;
            db.lock_repos(&[repo]).await?;
            drop_unwanted(&mut db, repo, now).await?;
            is_busy |= queue_allowed(&mut db, repo, now).await?;
            db.commit().await?;
        }
        self.note_look(Some((changes, now)));
        Ok(is_busy)
    }

    fn note_look(&self, look: Option<(i64, Time)>) {
        if let Ok(mut looked) = self.looked.lock() {
            *looked = look;
        }
    }

    async fn send(&self, held: &LeasedJob) -> std::result::Result<(), JobFailure> {
        let submission = self.store.read().await?.submission(SubmissionId(held.subject)).await?;
        let Some(submission) = submission.filter(|it| it.progress.filed.is_none()) else { return Ok(()) };
        let Some(OurSubmission { mark, asked_at, asked_by, .. }) = &submission.progress.ours else { return Ok(()) };
        let connection = self.connect(submission.repo).await?;
        let began = self.clock.now();

        // An earlier try may have opened it, or its request may still be on its way.
        let found = connection.forge.find(mark, submission.progress.kind, asked_by.as_deref()).await;
        if let Some(thread) = self.or_job_failure(&connection.settings, found).await? {
            return Ok(self.record_opened(&submission, &connection.settings, thread).await?);
        }
        if let Some(wait) = asked_at.and_then(|at| (at + SETTLING - began).to_std().ok()) {
            return Err(JobFailure::Wait(
                wait,
                "it is not known yet whether the last try opened the pull request or issue".into(),
            ));
        }

        if submission.progress.kind == ThreadKind::PullRequest || submission.progress.is_question() {
            self.survey(submission.repo, &connection).await?;
        }
        self.push_and_open(held, &submission, mark, &connection).await
    }

    async fn push_and_open(
        &self,
        held: &LeasedJob,
        submission: &StoredSubmission,
        mark: &str,
        connection: &Connection,
    ) -> std::result::Result<(), JobFailure> {
        let Connection { forge, settings } = connection;
        let Some(draft) = self.recheck(held, submission, None).await? else { return Ok(()) };
        let mut branch = None;
        if let Some(commit) = &draft.commit {
            let pushed = forge.push(mark, commit, submission.progress.begun_at).await;
            branch = Some(self.or_job_failure(settings, pushed).await?);
        }
        let account = self.or_job_failure(settings, forge.account().await).await?;

        // Pushing takes a while, in which anything may have changed.
        let request = AboutToOpen { draft: &draft, settings, account: &account };
        let Some(current) = self.recheck(held, submission, Some(request)).await? else { return Ok(()) };
        if current != draft {
            return Err(JobFailure::Wait(Duration::ZERO, "the finding changed while it was being sent".into()));
        }

        let opened = forge.open(mark, &draft, branch.as_ref()).await;
        if let Err(casebook_forge::Error::Refused(_) | casebook_forge::Error::Limited(_)) = opened {
            // The request surely had no effect, so the note that it was made is taken back.
            self.recheck(held, submission, None).await?;
        }
        let thread = self.or_job_failure(settings, opened).await?;
        Ok(self.record_opened(submission, settings, thread).await?)
    }

    /// Renews the lease, and asks the gate on behalf of a submission that is known not to exist upstream. One that is
    /// held is dropped.
    /// If `request` is what the gate lets through, the submission notes that the request is being made.
    async fn recheck(
        &self,
        held: &LeasedJob,
        submission: &StoredSubmission,
        request: Option<AboutToOpen<'_>>,
    ) -> Result<Option<SubmissionDraft>> {
        let mut db = self.store.write().await?;
        db.lock_repos(&[submission.repo]).await?;
        let now = self.clock.now();
        db.renew_job(held.id, &held.lease, now + LEASE).await?.ok_or_else(lost)?;
        let Some(mut submission) = db.submission(submission.id).await?.filter(|it| it.progress.filed.is_none()) else {
            return Ok(None);
        };

        let to = Destination::of(&mut db, submission.repo, now).await?;
        let is_same_forge = request.is_none_or(|request| request.settings.place() == to.forge.place());
        let draft = if is_same_forge { allowed_draft(&mut db, &submission, &to).await? } else { None };

        if let Some(draft) = &draft
            && let Some(ours) = &mut submission.progress.ours
        {
            let allowed = request.filter(|request| request.draft == draft);
            ours.asked_at = allowed.map(|_| now);
            ours.asked_by = allowed.map(|request| request.account.to_owned());
            db.put_submission(&submission).await?;
        } else {
            db.remove_submission(submission.id).await?;
        }
        db.commit().await?;
        self.note_look(None);
        Ok(draft)
    }
}
