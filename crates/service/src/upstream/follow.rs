//! What becomes of a pull request or issue: as its forge tells, or as a reviewer does.

use std::time::Duration;

use casebook_forge::{Update, signature};
use casebook_model::{
    access::{Ability, Actor},
    history::Change,
    ids::{FindingId, SubmissionId},
    job::JobKind,
    mistake::InField,
    review::{Fact, Reason, Submission, SubmissionState},
    settings::Section,
    stored::FindingState,
    text::clipped,
    upstream::{
        Progress, StoredSubmission, Thread, ThreadKind, check_link,
        forge::{ForgeSettings, thread_at},
        hook::NewsKind,
    },
    version::{Unseen, Version},
};
use casebook_store::{Held, NewEvent, Subject};
use chrono::TimeDelta;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Connection, casebook, send::job};
use crate::{
    Done, Error, Result, Service,
    edit::Edit,
    jobs::{ServerJob, Setback},
};

/// One that was closed is still watched for so long, since the reason, or a reopening, may come later.
const AFTERMATH: TimeDelta = TimeDelta::days(7);

/// Links a pull request or issue to a finding, or says more of one that is linked.
#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkRequest {
    pub url: String,
    /// The default is `open`, or else as it was. If it is on the repo's forge, the forge has the last word.
    pub state: Option<SubmissionState>,
    /// Why it was closed.
    pub reason: Option<Reason>,
}

fn opened(url: &str) -> Submission {
    let url = Some(url.to_owned());
    Submission { state: SubmissionState::Open, url, answer: None, reason: None, filed_at: None, answered_at: None }
}

fn number(progress: &Progress, forge: &ForgeSettings) -> Option<i64> {
    let known = progress.place.as_ref().filter(|it| Some(&it.0) == forge.place().as_ref());
    known.map(|it| it.1).or_else(|| forge.number_in(progress.url()?))
}

/// Asks the forge how a pull request or issue stands.
pub(crate) struct FollowJob(SubmissionId);

impl ServerJob for FollowJob {
    const KIND: JobKind = JobKind::Follow;
    const AT_ONCE: usize = 2;

    fn from_row(row: &Held) -> Self {
        Self(SubmissionId(row.subject))
    }

    async fn run(self, service: &Service) -> std::result::Result<(), Setback> {
        service.follow(self.0).await
    }
}

impl Service {
    /// Stores what is now known of a submission, and tells history and webhooks of a new state.
    async fn advance(
        &self,
        edit: &mut Edit<'_>,
        state: &FindingState,
        mut submission: StoredSubmission,
        now: Submission,
    ) -> Result<()> {
        let (kind, was) = (submission.progress.kind, submission.progress.filed.replace(now.clone()));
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
                submission.progress.ended = (now.state != SubmissionState::Open).then_some((logged.event, logged.at));
                let (news, what) = match now.state {
                    SubmissionState::Open => (NewsKind::Filed, "is open"),
                    SubmissionState::Merged => (NewsKind::Merged, "was merged"),
                    SubmissionState::Closed => (NewsKind::Closed, "was closed"),
                };
                let text = format!("The {} for #{} {what}", kind.label(), state.id);
                self.announce(&mut edit.db, news, (state.repo, Some(state.id)), text, now.url.clone()).await?;
                stamp = Some(logged);
            }
        }
        edit.db.put_submission(&submission).await?;
        // A finding's latest pull request speaks for it. Its issue does so only until there is one.
        let all = edit.db.submissions_of_group(state.group).await?;
        let own = all.iter().filter(|it| it.finding == state.id && it.progress.filed.is_some());
        let speaker = own.max_by_key(|it| (it.progress.kind == ThreadKind::PullRequest, it.id));
        let stamp = stamp.or(state.facts.submission.as_ref().map(|it| it.stamp.clone()));
        if let Some(stamp) = stamp.filter(|_| speaker.is_some_and(|it| it.id == submission.id)) {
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
        let (mut edit, state) = Edit::of(self, &actor, Ability::Review, submission.finding).await?;
        let mut submission = match edit.db.submission(submission.id).await? {
            Some(it) if it.progress.filed.is_some() => return Ok(()),
            Some(it) => it,
            None => edit.db.add_submission(submission.finding, submission.repo, submission.progress.clone()).await?,
        };
        submission.progress.place = forge.place().zip(Some(thread.number));
        let next_look = if thread.state == SubmissionState::Open { self.poll } else { Duration::ZERO };
        edit.db.queue_job(job(JobKind::Follow, &submission), self.now() + next_look).await?;
        self.advance(
            &mut edit,
            &state,
            submission,
            Submission { filed_at: Some(thread.opened_at), ..opened(&thread.url) },
        )
        .await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }

    pub async fn link_submission(&self, actor: &Actor, id: FindingId, request: &LinkRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(self, actor, Ability::Review, id).await?;
        let url = request.url.trim();
        check_link("`url`", url).in_field("url")?;
        let at = thread_at(url);
        let kind = at.map_or(ThreadKind::Issue, |it| it.1);
        let submissions = edit.db.submissions_of_group(state.group).await?;
        let is_same = |other: &str| other == url || (at.is_some() && thread_at(other) == at);
        let known = submissions.into_iter().find(|it| it.progress.url().is_some_and(is_same));
        if let Some(other) = known.as_ref().map(|it| it.finding).filter(|other| *other != id) {
            return Err(Error::Conflict(format!("it is linked to #{other}, in the same group; change it there")));
        }
        let mut submission = match known {
            Some(submission) => submission,
            None => edit.db.add_submission(id, state.repo, Progress::new(kind, None, self.now())).await?,
        };
        let imported = state.facts.submission.as_ref().map(|it| it.value.clone());
        let imported = imported.filter(|it| it.url.as_deref().is_none_or(is_same));
        let imported = imported.map(|it| Submission { url: Some(url.into()), ..it });
        let was = submission.progress.filed.clone().or(imported).unwrap_or_else(|| opened(url));
        let now = request.state.unwrap_or(was.state);
        if request.reason.is_some() && now != SubmissionState::Closed {
            return Err(Error::in_field("reason", "only what was closed takes a `reason`"));
        }
        if submission.progress.filed.is_some() && now != was.state {
            let version = Version::submission(submission.progress.url().unwrap_or(url), was.state);
            crate::guard::seen(actor, Unseen::change(version, "its state").between(was.state.label(), now.label()))?;
        }
        let forge: ForgeSettings = edit.db.setting(submission.repo, Section::Forge).await?;
        if let Some(number) = number(&submission.progress, &forge).or(forge.number_in(url)) {
            (submission.progress.place, submission.progress.etag) = (forge.place().zip(Some(number)), None);
            edit.db.queue_job(job(JobKind::Follow, &submission), self.now()).await?;
        }
        let reason = request.reason.or(was.reason).filter(|_| now == SubmissionState::Closed);
        self.advance(&mut edit, &state, submission, Submission { state: now, reason, ..was }).await?;
        let done = edit.finish_for_good(format!("#{id} is linked to {url}")).await?;
        self.supervisor.wake();
        Ok(done)
    }

    /// Takes a forge's webhook as a hint to look. Nothing that it says is believed.
    pub async fn take_forge_webhook(&self, repo: &str, body: &[u8], signed: &str) -> Result<()> {
        let refusal = || Error::Forbidden("the signature does not match this repo's webhook secret".into());
        let mut db = self.store.read().await?;
        let repo = db.repo_named(repo).await?.ok_or_else(refusal)?;
        let forge: ForgeSettings = db.setting(repo.id, Section::Forge).await?;
        forge.webhook_secret.filter(|secret| signature::verify(&secret.0, body, signed)).ok_or_else(refusal)?;
        let Some(number) = signature::subject(body) else { return Ok(()) };
        let submissions = db.submissions_numbered(repo.id, number).await?;
        drop(db);
        for submission in submissions {
            let mut db = self.store.write().await?;
            db.queue_job(job(JobKind::Follow, &submission), self.now()).await?;
            db.commit().await?;
            self.supervisor.wake();
        }
        Ok(())
    }

    /// A submission is followed for as long as it is open, whatever goes wrong meanwhile.
    async fn follow(&self, id: SubmissionId) -> std::result::Result<(), Setback> {
        match self.look_at(id).await {
            Err(Setback::Retry(why) | Setback::Fail(why)) => Err(Setback::Wait(self.poll * 3, why)),
            outcome => outcome,
        }
    }

    async fn look_at(&self, id: SubmissionId) -> std::result::Result<(), Setback> {
        let mut db = self.store.read().await?;
        let Some(submission) = db.submission(id).await? else { return Ok(()) };
        let Some(number) = number(&submission.progress, &db.setting(submission.repo, Section::Forge).await?) else {
            return Ok(());
        };
        drop(db);
        let Connection { forge, settings } = self.connect(submission.repo).await?;
        if let Some(update) =
            self.or_setback(&settings, forge.follow(number, submission.progress.etag.as_deref()).await).await?
        {
            self.record_update(&submission, &settings, update).await?;
        }
        let progress = self.store.read().await?.submission(id).await?.map(|it| it.progress);
        match progress.map(|it| (it.state(), it.ended)) {
            Some((_, None)) => Err(Setback::Again(self.poll)),
            Some((Some(SubmissionState::Closed), Some((_, at)))) if self.now() < at + AFTERMATH => {
                Err(Setback::Again(self.poll * 12))
            }
            _ => Ok(()),
        }
    }

    async fn record_update(
        &self,
        submission: &StoredSubmission,
        forge: &ForgeSettings,
        Update { thread, remarks, etag }: Update,
    ) -> Result<()> {
        let actor = casebook();
        let (mut edit, state) = Edit::of(self, &actor, Ability::Review, submission.finding).await?;
        let Some(mut submission) = edit.db.submission(submission.id).await? else { return Ok(()) };
        for remark in &remarks {
            if edit.db.take_once(submission.repo, &format!("remark {} {}", submission.id, remark.key)).await? {
                let (by, subject) =
                    (format!("{} (upstream)", clipped(&remark.by, 100)), Subject::Finding(state.repo, state.id));
                let change = Change::Remarked { thread: thread.kind };
                edit.db.add_event(NewEvent {
                    at: remark.at,
                    by: &by,
                    subject,
                    change: &change,
                    note: Some(&remark.text),
                });
            }
        }
        let was = submission.progress.filed.as_ref();
        let first_answer = remarks.first().map(|it| it.at).into_iter().chain(thread.closed_at).min();
        let now = Submission {
            state: thread.state,
            url: Some(thread.url),
            answer: remarks.last().map(|it| clipped(&it.text, 500)),
            reason: was.and_then(|it| it.reason).or(thread.reason).filter(|_| thread.state == SubmissionState::Closed),
            filed_at: Some(thread.opened_at),
            answered_at: was.and_then(|it| it.answered_at).or(first_answer),
        };
        (submission.progress.kind, submission.progress.etag) = (thread.kind, etag);
        submission.progress.place = forge.place().zip(Some(thread.number));
        self.advance(&mut edit, &state, submission, now).await?;
        edit.finish_for_good(String::new()).await.map(drop)
    }
}
