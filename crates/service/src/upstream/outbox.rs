//! What waits to go out and why, what has gone, and what would be sent.

use std::collections::{BTreeMap, HashMap};

use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    ids::{FindingId, RepoId, SubmissionId},
    job::JobKind,
    review::{Decision, Plan, SubmissionState},
    upstream::{
        Dispatch, OutboxState, Outgoing, Progress, StoredSubmission, ThreadKind,
        gate::{Hold, HoldKind},
        parcel::Parcel,
        policy::Policy,
    },
};
use casebook_store::Db;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::case::{Destination, Gathered};
use crate::{Error, Result, Service, guard};

/// What would go out for a finding, and what stands in the way.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Preview {
    /// Empty if it is about to be sent.
    pub holds: Vec<Hold>,
    pub parcel: Parcel,
    pub policy: Policy,
    pub is_security: bool,
    /// The pull requests and issues of its group.
    pub submissions: Vec<Outgoing>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Export {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// For `git am`. Null for an issue.
    pub patch: Option<String>,
}

/// An accepted finding that has yet to go.
pub(super) struct Waiting {
    pub finding: FindingId,
    title: String,
    pub progress: Progress,
    pub holds: Vec<Hold>,
}

/// The findings that each repo's maintainers have asked for, in the order of their asking.
pub(super) async fn wanted(db: &mut Db, scope: &Scope) -> Result<BTreeMap<RepoId, Vec<FindingId>>> {
    let groups = db.accepted_groups(scope).await?.into_iter();
    let mut decisions: Vec<_> = groups.filter_map(|(repo, facts)| Some((repo, facts.standing().decision?))).collect();
    decisions.retain(|(_, it)| matches!(it.value, Decision::Accepted { plan: Plan::SendPr, .. }));
    decisions.sort_by_key(|(_, it)| it.stamp.event);
    let mut by_repo = BTreeMap::<_, Vec<_>>::new();
    decisions.into_iter().for_each(|(repo, it)| by_repo.entry(repo).or_default().push(it.stamp.finding));
    Ok(by_repo)
}

/// Asks the gate about each in turn. One that may go counts against the limits of those behind it.
pub(super) async fn line_up(db: &mut Db, to: &mut Destination, ids: &[FindingId], now: Time) -> Result<Vec<Waiting>> {
    let mut states: HashMap<_, _> = db.states(ids).await?.into_iter().map(|it| (it.id, it)).collect();
    let mut line = Vec::new();
    for state in ids.iter().filter_map(|id| states.remove(id)) {
        let it = Gathered::of(db, &state, to, None).await?;
        let (kind, holds) = (it.case.next_kind(&to.policy), it.check(to).err().unwrap_or_default());
        let ours = Dispatch { mark: it.mark(kind), fix_version: state.fix_version, asked_at: None, asked_by: None };
        let progress = Progress::new(kind, Some(ours), now);
        if holds.is_empty() {
            to.recent.push(StoredSubmission {
                id: SubmissionId(0),
                finding: state.id,
                repo: state.repo,
                progress: progress.clone(),
            });
        }
        if holds.iter().all(|hold| hold.kind != HoldKind::AlreadySent) {
            line.push(Waiting { finding: state.id, title: it.claim.title, progress, holds });
        }
    }
    Ok(line)
}

fn or_no_forge(holds: Vec<Hold>, to: &Destination) -> Vec<Hold> {
    let why = "No forge is set up. Export it and send it yourself, or set one up.".into();
    if holds.is_empty() && to.forge.kind.is_none() { vec![Hold { kind: HoldKind::NoForge, why }] } else { holds }
}

fn line(finding: FindingId, repo: &str, title: &str, progress: &Progress, holds: Vec<Hold>) -> Outgoing {
    let filed = progress.filed.as_ref();
    Outgoing {
        finding,
        repo: repo.into(),
        title: title.into(),
        kind: progress.kind,
        state: match progress.state() {
            None if holds.is_empty() => OutboxState::Sending,
            None => OutboxState::Held,
            Some(SubmissionState::Open) => OutboxState::Open,
            Some(SubmissionState::Merged) => OutboxState::Merged,
            Some(SubmissionState::Closed) => OutboxState::Closed,
        },
        holds,
        url: progress.url().map(Into::into),
        filed_at: filed.and_then(|it| it.filed_at),
        answer: filed.and_then(|it| it.answer.clone()),
        reason: filed.and_then(|it| it.reason),
        trouble: None,
    }
}

/// The latest first.
async fn lines_of(db: &mut Db, submissions: &[StoredSubmission], scope: &Scope) -> Result<Vec<Outgoing>> {
    let ids: Vec<FindingId> = submissions.iter().map(|it| it.finding).collect();
    let rows: HashMap<_, _> = db.finding_rows(&ids, scope).await?.into_iter().map(|row| (row.id, row)).collect();
    let subjects: Vec<i64> = submissions.iter().map(|it| it.id.0).collect();
    let troubles = db.troubles(&[JobKind::Send, JobKind::Follow], &subjects).await?;
    let outgoing = |it: &StoredSubmission| {
        let (row, trouble) = (rows.get(&it.finding)?, troubles.get(&it.id.0).cloned());
        Some(Outgoing { trouble, ..line(it.finding, &row.repo, &row.title, &it.progress, Vec::new()) })
    };
    Ok(submissions.iter().rev().filter_map(outgoing).collect())
}

impl Service {
    /// What is held comes first, in the order in which it would leave.
    pub async fn outbox(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<Outgoing>> {
        let (mut db, now) = (self.store.snapshot().await?, self.now());
        let scope = guard::readable(&mut db, actor, repo).await?;
        let submissions = db.submissions(&scope).await?;
        let mut lines = lines_of(&mut db, &submissions, &scope).await?;
        for (repo, ids) in wanted(&mut db, &scope).await? {
            let mut to = Destination::of(&mut db, repo, now).await?;
            for it in line_up(&mut db, &mut to, &ids, now).await? {
                lines.push(line(it.finding, &to.repo.name, &it.title, &it.progress, or_no_forge(it.holds, &to)));
            }
        }
        lines.sort_by_key(|it| it.state);
        Ok(lines)
    }

    pub async fn preview(&self, actor: &Actor, id: FindingId) -> Result<Preview> {
        self.look_ahead(actor, Ability::Read, id).await.map(|(preview, _)| preview)
    }

    async fn look_ahead(&self, actor: &Actor, ability: Ability, id: FindingId) -> Result<(Preview, Destination)> {
        let (mut db, now) = (self.store.snapshot().await?, self.now());
        let state = guard::finding(&mut db, actor, ability, id).await?;
        let (mut to, scope) = (Destination::of(&mut db, state.repo, now).await?, Scope::Repos(vec![state.repo]));
        let wanted = wanted(&mut db, &scope).await?.remove(&state.repo).unwrap_or_default();
        let ahead = wanted.split(|other| *other == id).next().unwrap_or_default();
        line_up(&mut db, &mut to, ahead, now).await?;
        let it = Gathered::of(&mut db, &state, &to, None).await?;
        let preview = Preview {
            holds: or_no_forge(it.check(&to).err().unwrap_or_default(), &to),
            parcel: it.parcel(&to),
            policy: to.policy.clone(),
            is_security: it.case.is_security,
            submissions: lines_of(&mut db, &it.case.submissions, &scope).await?,
        };
        Ok((preview, to))
    }

    /// For a repo with no forge. What the gate holds cannot be exported either.
    pub async fn export_submission(&self, actor: &Actor, id: FindingId) -> Result<Export> {
        let (Preview { holds, parcel, .. }, to) = self.look_ahead(actor, Ability::Review, id).await?;
        if holds.iter().all(|hold| hold.kind != HoldKind::NoForge) {
            let whys: Vec<&str> = holds.iter().map(|hold| hold.why.as_str()).collect();
            let why = if whys.is_empty() { "Casebook is about to send it.".into() } else { whys.join(" ") };
            return Err(Error::Conflict(format!("#{id} cannot be exported. {why}")));
        }
        let author = to.forge.author.unwrap_or("Casebook <casebook@localhost>".into());
        let commit = parcel.commit.filter(|_| parcel.kind == ThreadKind::PullRequest);
        Ok(Export { title: parcel.title, body: parcel.body, patch: commit.map(|it| it.mailbox(&author, self.now())) })
    }
}
