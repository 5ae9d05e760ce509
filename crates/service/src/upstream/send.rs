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
    ids::SubmissionId,
    jobs::JobKind,
    upstream::{Dispatch, StoredSubmission, ThreadKind, forge::ForgeSettings, submission_draft::SubmissionDraft},
};
use casebook_store::{Db, Held, NewJob};
use chrono::TimeDelta;

use super::{
    Connection, SETTLING, UpstreamService,
    gate_facts::{Destination, Gathered},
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
async fn cleared(db: &mut Db, submission: &StoredSubmission, to: &Destination) -> Result<Option<SubmissionDraft>> {
    let state = db.states(&[submission.finding]).await?.pop().ok_or_else(|| not_found(submission.finding))?;
    let ours = submission.progress.ours.as_ref().filter(|_| state.repo == submission.repo && to.forge.kind.is_some());
    let Some(ours) = ours else { return Ok(None) };
    if let Some(question) = ours.questions.first() {
        let it = Gathered::to_show(db, &state, to, Some(submission.id)).await?;
        return Ok((it.check_question(to) == Ok(*question))
            .then(|| SubmissionDraft::question(&it.case, &to.policy, &it.claim)));
    }
    let it = Gathered::of(db, &state, to, Some(submission.id)).await?;
    Ok(it.check(to).is_ok_and(|kind| ours.mark == it.mark(kind)).then(|| it.parcel(to)))
}

/// Opens a pull request or issue. It keeps its whole row, to prove its lease to the gate.
pub(crate) struct SendJob(Held);

impl ServerJob for SendJob {
    const KIND: JobKind = JobKind::Send;
    /// Forges ask that requests which create something come one at a time.
    const AT_ONCE: usize = 1;

    fn from_row(row: &Held) -> Self {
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
        let mut due = Vec::new();
        for (repo, _) in db.settings_of_all::<ForgeSettings>(Section::Forge).await? {
            let mut line = WaitingLine::of(&mut db, repo, now).await?;
            let has_unsent = line.to.recent.iter().any(|it| it.progress.filed.is_none());
            due.extend((has_unsent || line.next_to_send(&mut db).await?.is_some()).then_some(repo));
        }
        drop(db);
        let mut is_busy = false;
        for repo in due {
            let mut db = self.store.write().await?;
            db.lock_repos(&[repo]).await?;
            // One that is no longer wanted is dropped, even if its job has failed. The limits do not count here, or two
            // that fail would take turns for ever.
            let mut to = Destination::of(&mut db, repo, now).await?;
            for submission in std::mem::take(&mut to.recent) {
                if submission.progress.is_untried() && cleared(&mut db, &submission, &to).await?.is_none() {
                    db.remove_submission(submission.id).await?;
                    db.drop_job(JobKind::Send, submission.id.0).await?;
                }
            }
            let mut line = WaitingLine::of(&mut db, repo, now).await?;
            while let Some(it) = line.next_to_send(&mut db).await? {
                let submission = db.add_submission(it.finding, repo, it.progress).await?;
                db.queue_job(job(JobKind::Send, &submission), now).await?;
                is_busy = true;
            }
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

    async fn send(&self, held: &Held) -> std::result::Result<(), JobFailure> {
        let submission = self.store.read().await?.submission(SubmissionId(held.subject)).await?;
        let Some(submission) = submission.filter(|it| it.progress.filed.is_none()) else { return Ok(()) };
        let Some(Dispatch { mark, asked_at, asked_by, .. }) = &submission.progress.ours else { return Ok(()) };
        let connection = self.connect(submission.repo).await?;
        let began = self.clock.now();
        let Connection { forge, settings } = &connection;
        if let Some(thread) =
            self.or_job_failure(settings, forge.find(mark, submission.progress.kind, asked_by.as_deref()).await).await?
        {
            return Ok(self.record_opened(&submission, settings, thread).await?);
        }
        if let Some(wait) = asked_at.and_then(|at| (at + SETTLING - began).to_std().ok()) {
            return Err(JobFailure::Wait(wait, "it is not known yet whether the last try opened it".into()));
        }
        if submission.progress.kind == ThreadKind::PullRequest {
            self.survey(submission.repo, &connection).await?;
        }
        let Some(parcel) = self.ask_gate(held, &submission, None).await? else { return Ok(()) };
        let mut branch = None;
        if let Some(commit) = &parcel.commit {
            branch = Some(
                self.or_job_failure(settings, forge.push(mark, commit, submission.progress.begun_at).await).await?,
            );
        }
        let account = self.or_job_failure(settings, forge.account().await).await?;
        // Pushing takes a while, in which anything may have changed.
        match self.ask_gate(held, &submission, Some((&parcel, settings, &account))).await? {
            None => return Ok(()),
            Some(now) if now != parcel => return Err(JobFailure::Wait(Duration::ZERO, "it changed on its way".into())),
            Some(_) => {}
        }
        let opened = forge.open(mark, &parcel, branch.as_ref()).await;
        if let Err(casebook_forge::Error::Refused(_) | casebook_forge::Error::Limited(_)) = opened {
            self.ask_gate(held, &submission, None).await?;
        }
        let thread = self.or_job_failure(settings, opened).await?;
        Ok(self.record_opened(&submission, settings, thread).await?)
    }

    /// Asks the gate on behalf of a submission that is known not to exist upstream, and drops it if it is held.
    /// If `about_to_open` is what the gate lets through, the submission is marked as asked for.
    async fn ask_gate(
        &self,
        held: &Held,
        submission: &StoredSubmission,
        about_to_open: Option<(&SubmissionDraft, &ForgeSettings, &str)>,
    ) -> Result<Option<SubmissionDraft>> {
        let mut db = self.store.write().await?;
        db.lock_repos(&[submission.repo]).await?;
        let now = self.clock.now();
        db.renew_job(held.id, &held.lease, now + LEASE).await?.ok_or_else(lost)?;
        let Some(mut submission) = db.submission(submission.id).await?.filter(|it| it.progress.filed.is_none()) else {
            return Ok(None);
        };
        let to = Destination::of(&mut db, submission.repo, now).await?;
        let is_same_forge = about_to_open.is_none_or(|(_, settings, _)| settings.place() == to.forge.place());
        let parcel = cleared(&mut db, &submission, &to).await?.filter(|_| is_same_forge);
        match (&parcel, &mut submission.progress.ours) {
            (Some(parcel), Some(ours)) => {
                (ours.asked_at, ours.asked_by) =
                    about_to_open.filter(|it| it.0 == parcel).map(|it| (now, it.2.to_owned())).unzip();
                db.put_submission(&submission).await?;
            }
            _ => db.remove_submission(submission.id).await?,
        }
        db.commit().await?;
        self.note_look(None);
        Ok(parcel)
    }
}
