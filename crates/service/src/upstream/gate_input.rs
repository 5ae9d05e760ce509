//! Gathering all that the gate needs, and all from which a pull request or an issue is drafted.

use std::collections::BTreeSet;

use casebook_api::repos::settings::Section;
use casebook_formats::{patch::outline, project::changelog};
use casebook_model::{
    Time,
    access::Scope,
    findings::{claim::Claim, review::Facts},
    ids::{ReplayId, RepoId, SubmissionId},
    jobs::JobKind,
    proof::{FixVersion, Replay, assess::Assessment, project::Project, test_name},
    repo::Repo,
    upstream::{
        StoredSubmission, ThreadKind,
        follow_up::Question,
        forge::ForgeSettings,
        gate::{self, GateInput, Hold, Load},
        offer::Stop,
        policy::Policy,
        sending_state::SendingState,
        submission_draft::{Commit, SubmissionDraft, Surroundings},
        waiver,
        writing::{MaintainerSummary, reads_like_security},
    },
};
use casebook_store::{Db, FindingState, WriteUp};
use chrono::TimeDelta;

use super::{
    gate_rows::GateRows,
    outgoing_fix::{Form, OutgoingFix, Seen},
};
use crate::{Error, Result, findings::edit::not_found};

type Gated<T> = std::result::Result<T, Vec<Hold>>;

/// A repo's side of the question.
pub(super) struct Destination {
    pub repo: Repo,
    pub policy: Policy,
    pub stop: Option<Stop>,
    /// The sample has none, whatever its settings say, so nothing of it is ever sent.
    pub forge: ForgeSettings,
    pub project: Project,
    /// What is open or on its way, and what was sent within a day.
    pub recent: Vec<StoredSubmission>,
    /// Those of them that have failed and surely do not exist upstream, and so count towards no limit.
    failed: Vec<i64>,
    since: Time,
}

impl Destination {
    pub async fn of(db: &mut Db, repo: RepoId, now: Time) -> Result<Self> {
        let since = now - TimeDelta::hours(24);
        let recent = db.recent_submissions(repo, since).await?;
        let untried = Vec::from_iter(recent.iter().filter(|it| it.progress.is_untried()).map(|it| it.id.0));
        let found = db.repos(&Scope::Repos(vec![repo])).await?.pop().ok_or(Error::NotFound("the repo".into()))?;
        let forge: ForgeSettings = db.setting(repo, Section::Forge).await?;
        Ok(Self {
            forge: if found.sample { ForgeSettings::default() } else { forge.redacted() },
            repo: found,
            policy: db.setting(repo, Section::Policy).await?,
            stop: db.stop(repo).await?,
            project: db.project(repo).await?,
            failed: db.given_up(JobKind::Send, &untried).await?,
            recent,
            since,
        })
    }

    /// An issue and the pull request of the same fix count as one.
    fn load_beside(&self, gate_input: &GateInput) -> Load {
        let mut open = BTreeSet::new();
        let mut sent_today = BTreeSet::new();
        for submission in self.recent.iter().filter(|submission| !self.failed.contains(&submission.id.0)) {
            let progress = &submission.progress;
            if progress.is_live() {
                open.insert(submission.finding);
            }
            let is_of_today = progress.filed.is_none() || progress.sent_at() > Some(self.since);
            if is_of_today && let Some(ours) = &progress.ours {
                sent_today.insert((submission.finding, ours.fix_version));
            }
        }

        open.remove(&gate_input.finding);
        sent_today.remove(&(gate_input.finding, gate_input.fix.version));
        Load { open: open.len() as u32, today: sent_today.len() as u32 }
    }
}

/// What a [`SendingState`] is made of.
pub(crate) struct Standing {
    facts: Facts,
    submissions: Vec<StoredSubmission>,
}

impl Standing {
    pub async fn of(db: &mut Db, state: &FindingState) -> Result<Self> {
        let facts = db.group(state.group).await?.facts.standing();
        Ok(Self { facts, submissions: db.submissions_of_group(state.group).await? })
    }

    pub fn sending_state(&self, state: &FindingState) -> SendingState<'_> {
        SendingState {
            finding: state.id,
            fix_version: state.fix_version,
            facts: &self.facts,
            submissions: &self.submissions,
        }
    }
}

pub(super) struct FixToSend {
    pub gate_input: GateInput,
    pub claim: Claim,
    pub write_up: WriteUp,
    /// The replay of the current version of the fix from which the case has its patch and test.
    pub replay: Option<Replay>,
    pub finder: Option<String>,
}

/// The patch that adds the summary's entry to the project's changelog, if there are both.
fn changelog_patch(project: &Project, claim: &Claim, summary: Option<&MaintainerSummary>) -> Option<String> {
    let entry = summary?.changelog.as_deref()?;
    let name = test_name(claim).trim_start_matches("test_").replace('_', "-");
    changelog::patch(project.changelog.as_ref()?, &name, entry)
}

pub(crate) fn is_security(write_up: &WriteUp, claim: &Claim) -> bool {
    write_up.pitch.as_ref().and_then(|it| it.value.security).unwrap_or_else(|| reads_like_security(claim))
}

impl FixToSend {
    /// What would be sent. `asking` is the submission on whose behalf the gate is asked.
    pub async fn of(db: &mut Db, state: &FindingState, to: &Destination, asking: Option<SubmissionId>) -> Result<Self> {
        Self::from_rows(&mut GateRows::of(db, std::slice::from_ref(state)).await?, state, to, asking, Form::Accepted)
    }

    /// What a maintainer who is asked now is shown.
    pub async fn to_show(
        db: &mut Db,
        state: &FindingState,
        to: &Destination,
        asking: Option<SubmissionId>,
    ) -> Result<Self> {
        Self::from_rows(&mut GateRows::of(db, std::slice::from_ref(state)).await?, state, to, asking, Form::Latest)
    }

    /// Takes the finding's own rows out of `rows`.
    pub fn from_rows(
        rows: &mut GateRows,
        state: &FindingState,
        to: &Destination,
        asking: Option<SubmissionId>,
        form: Form,
    ) -> Result<Self> {
        let id = state.id;
        let facts = rows.groups.remove(&state.group).ok_or_else(|| not_found(id))?.facts.standing();
        let mut submissions = rows.submissions.remove(&state.group).unwrap_or_default();
        submissions.retain(|submission| Some(submission.id) != asking);
        let claim = rows.claims.remove(&id).ok_or_else(|| not_found(id))?;
        let write_up = rows.write_ups.remove(&id).unwrap_or_default();
        let mut fix = rows.fixes.remove(&id).unwrap_or_else(|| FixVersion::reported(&claim));

        let seen = Seen::by_maintainer(state, &facts, &rows.replays);
        let standing = state.replay.as_ref().and_then(|summary| rows.replays.remove(&summary.id));
        let latest = standing.filter(|replay| replay.is_of(state.fix_version));
        let fixed_in_latest = latest.as_ref().and_then(|replay| replay.assessment.fixed_in_latest);
        let outgoing = OutgoingFix::choose(fix.fix.test.take(), latest, seen, form, &to.policy);
        let is_test_path_taken = outgoing.new_test_file().is_some_and(|path| rows.has_test_path(path));
        let OutgoingFix { replay, patch, test, joined_test, is_test_unseen, is_finished_since } = outgoing;
        fix.fix.test = test;

        let waivers = waiver::standing(&write_up.waivers, fix.version, replay.as_ref());
        let summary = write_up.pitch.as_ref().map(|written| written.value.clone());
        let gate_input = GateInput {
            finding: id,
            stop: to.stop.clone(),
            hides_maintainers: to.project.hides_maintainers,
            is_security: is_security(&write_up, &claim),
            score: state.ratings.score().total,
            facts,
            assessment: replay.as_ref().map(|replay| Assessment { fixed_in_latest, ..replay.assessment.clone() }),
            outline: outline(patch.as_deref().unwrap_or_default(), fix.fix.patch.as_deref().unwrap_or_default()),
            fix,
            is_test_unseen,
            is_finished_since,
            waivers,
            patch,
            joined_test,
            is_test_path_taken,
            changelog: changelog_patch(&to.project, &claim, summary.as_ref()),
            pitch: summary,
            description: write_up.description.as_ref().map(|written| written.value.clone()),
            submissions,
        };
        Ok(Self { gate_input, claim, write_up, replay, finder: rows.finders.remove(&id) })
    }

    pub fn may_send(&self, to: &Destination) -> Gated<ThreadKind> {
        gate::may_send(&self.gate_input, &to.policy, to.load_beside(&self.gate_input))
    }

    /// Gives what a yes would be an acceptance of.
    pub fn may_ask(&self, to: &Destination) -> Gated<Question> {
        gate::may_ask(&self.gate_input, &to.policy, to.load_beside(&self.gate_input))?;
        Ok(Question { fix_version: self.gate_input.fix.version, replay: self.shown_replay(), comment: 0 })
    }

    /// `None` if the patch is shown as it was written.
    pub fn shown_replay(&self) -> Option<ReplayId> {
        self.gate_input.patch.as_ref().and(self.replay.as_ref()).map(|it| it.id)
    }

    fn pack(&self, to: &Destination, policy: &Policy) -> SubmissionDraft {
        let assistant = self.claim.assisted_by.as_deref().or(self.finder.as_deref());
        let template = to.project.template.as_deref();
        let place = to.forge.place();
        SubmissionDraft::pack(
            &self.gate_input,
            policy,
            Surroundings { claim: &self.claim, assistant, template, place: place.as_deref() },
        )
    }

    pub fn submission_draft(&self, to: &Destination) -> SubmissionDraft {
        self.pack(to, &to.policy)
    }

    /// The pull request alone, whether or not an issue is to go before it.
    pub fn pull_request(&self, to: &Destination) -> SubmissionDraft {
        self.pack(to, &Policy { issue_first: false, ..to.policy.clone() })
    }

    /// What may replace our commit in the open pull request.
    pub fn may_update(&self, to: &Destination) -> Gated<Option<Commit>> {
        gate::may_update(&self.gate_input, &to.policy).map(|()| self.pull_request(to).commit)
    }

    /// The same for every try at sending one acceptance, and unlike that of any other, on any install.
    pub fn mark(&self, kind: ThreadKind) -> String {
        let stamp = self.gate_input.facts.decision.as_ref().map(|it| (it.stamp.event, it.stamp.at));
        mark(self.gate_input.finding, &serde_json::json!([kind, stamp]))
    }
}

pub(super) fn mark(finding: casebook_model::ids::FindingId, occasion: &serde_json::Value) -> String {
    format!("{finding}-{}", &casebook_store::sha256(occasion.to_string().as_bytes())[..10])
}

/// Why something cannot be done, for a person who asked for it.
pub(super) fn reasons(holds: &[Hold]) -> String {
    Vec::from_iter(holds.iter().map(|hold| hold.why.as_str())).join(" ")
}
