//! Pull requests and issues that were filed elsewhere, and outcomes that a reviewer records.

use casebook_api::{history::Change, versions};
use casebook_model::{
    access::{Ability, Actor},
    findings::review::{Fact, Reason, Stamp, Submission, SubmissionState},
    ids::FindingId,
    jobs::JobKind,
    link::check_link,
    mistake::InField,
    upstream::{Progress, ThreadKind, forge::thread_at},
    version::Unseen,
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    UpstreamService,
    follow::{number, opened, speaker},
    gate_input::Destination,
    send::job,
};
use crate::{Done, Error, Result, findings::edit::Edit};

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

fn is_same_thread(a: &str, b: &str) -> bool {
    a == b || thread_at(a).is_some_and(|at| thread_at(b) == Some(at))
}

impl UpstreamService {
    pub async fn link_submission(&self, actor: &Actor, id: FindingId, request: &LinkRequest) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let url = request.url.trim();
        check_link("`url`", url).in_field("url")?;
        let at = thread_at(url);
        let kind = at.map_or(ThreadKind::Issue, |it| it.1);
        let submissions = edit.db.submissions_of_group(state.group).await?;
        let is_same = |other: &str| is_same_thread(other, url);
        let replaced = state.facts.submission.clone().filter(|it| it.stamp.identity.is_none());
        let replaced = replaced
            .or_else(|| submissions.iter().filter(|it| it.finding == id).find_map(|it| it.progress.replaced.clone()));
        let known = submissions.into_iter().find(|it| it.progress.url().is_some_and(is_same));
        if let Some(other) = known.as_ref().map(|it| it.finding).filter(|other| *other != id) {
            return Err(Error::Conflict(format!(
                "that address is linked to #{other}, another report of the same finding; change it there"
            )));
        }
        let mut submission = match known {
            Some(submission) => submission,
            None => {
                edit.db
                    .add_submission(
                        id,
                        state.repo,
                        Progress { replaced, ..Progress::new(kind, None, self.clock.now()) },
                    )
                    .await?
            }
        };
        let imported = state.facts.submission.as_ref().map(|it| it.value.clone());
        let imported = imported.filter(|it| it.url.as_deref().is_none_or(is_same));
        let imported = imported.map(|it| Submission { url: Some(url.into()), ..it });
        let was = submission.progress.filed.clone().or(imported).unwrap_or_else(|| opened(url));
        let now = request.state.unwrap_or(was.state);
        if request.reason.is_some() && now != SubmissionState::Closed {
            return Err(Error::in_field("reason", "give a `reason` only for a pull request or issue that was closed"));
        }
        if submission.progress.filed.is_some() && now != was.state {
            let version = versions::submission(submission.progress.url().unwrap_or(url), was.state);
            crate::guard::seen(
                actor,
                Unseen::change(version, "the state of the pull request or issue")
                    .between(was.state.label(), now.label()),
            )?;
        }
        let Destination { forge, project, .. } =
            Destination::of(&mut edit.db, submission.repo, self.clock.now()).await?;
        // The repo may have been renamed since its settings were saved.
        let is_home = |place: &str| {
            forge.kind.is_some()
                && project
                    .home
                    .as_ref()
                    .is_some_and(|home| home.starts_with(forge.home()) && home.eq_ignore_ascii_case(place))
        };
        let renamed = at.filter(|it| is_home(it.0)).map(|it| it.2);
        if let Some(number) = number(&submission.progress, &forge).or(forge.number_in(url)).or(renamed) {
            submission.progress.place = forge.place().zip(Some(number));
            submission.progress.etag = None;
            edit.db.queue_job(job(JobKind::Follow, &submission), self.clock.now()).await?;
        }
        let reason = if now == SubmissionState::Closed { request.reason.or(was.reason) } else { None };
        self.advance(&mut edit, &state, submission, Submission { state: now, reason, ..was }).await?;
        let done = edit.finish_for_good(format!("#{id} is linked to {url}")).await?;
        self.supervisor.wake();
        Ok(done)
    }

    /// Takes back a link. What Casebook opened itself stays on record.
    pub async fn unlink_submission(&self, actor: &Actor, id: FindingId, url: &str) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let mut all = edit.db.submissions_of_group(state.group).await?;
        let index = all
            .iter()
            .position(|it| it.finding == id && it.progress.url().is_some_and(|it| is_same_thread(it, url.trim())));
        let it = all.remove(index.ok_or_else(|| Error::NotFound(format!("that link of #{id}")))?);
        if it.progress.ours.is_some() {
            return Err(Error::Conflict(
                "Casebook opened this pull request or issue, so it cannot be unlinked; withdraw it instead".into(),
            ));
        }
        edit.db.remove_submission(it.id).await?;
        edit.db.remove_job(JobKind::Follow, it.id.0).await?;
        let url = it.progress.url().unwrap_or(url);
        let stamp = edit.log(&state, Change::Unlinked { url: url.into() }, None).await?;
        if state.facts.submission.as_ref().is_some_and(|it| it.value.url.as_deref() == Some(url)) {
            let next = speaker(&all, id).and_then(|next| {
                let (event, at) = next.progress.ended.unwrap_or((stamp.event, stamp.at));
                Some(Fact { stamp: Stamp { event, at, ..stamp }, value: next.progress.filed.clone()? })
            });
            edit.change(&state, |state| state.facts.submission = next.or(it.progress.replaced.clone())).await?;
        }
        let done = edit.finish_for_good(format!("#{id} is no longer linked to {url}")).await?;
        self.supervisor.wake();
        Ok(done)
    }
}
