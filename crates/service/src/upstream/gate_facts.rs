//! Gathering all that the gate and the parcel need.

use std::collections::BTreeSet;

use casebook_api::repos::settings::Section;
use casebook_formats::{patch::outline, project::changelog};
use casebook_model::{
    Time,
    access::Scope,
    findings::{
        claim::Claim,
        review::{Decision, Facts},
    },
    ids::{ReplayId, RepoId, SubmissionId},
    jobs::JobKind,
    proof::{FittedTest, Replay, assess::Assessment, project::Project, test_name},
    repo::Repo,
    upstream::{
        StoredSubmission, ThreadKind,
        follow_up::Question,
        forge::ForgeSettings,
        gate::{self, GateFacts, Hold, JoinedTest, Load},
        policy::Policy,
        sending_state::SendingState,
        submission_draft::{Commit, SubmissionDraft, Surroundings},
        writing::reads_like_security,
    },
};
use casebook_store::{Db, FindingState, WriteUp};
use chrono::TimeDelta;

use crate::{Error, Result, findings::edit::not_found};

type Gated<T> = std::result::Result<T, Vec<Hold>>;

/// A repo's side of the question.
pub(super) struct Destination {
    pub repo: Repo,
    pub policy: Policy,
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
        Ok(Self {
            repo: db.repos(&Scope::Repos(vec![repo])).await?.pop().ok_or(Error::NotFound("the repo".into()))?,
            policy: db.setting(repo, Section::Policy).await?,
            forge: db.setting::<ForgeSettings>(repo, Section::Forge).await?.redacted(),
            project: db.project(repo).await?,
            failed: db.given_up(JobKind::Send, &untried).await?,
            recent,
            since,
        })
    }

    /// An issue and the pull request of the same fix count as one.
    fn load_beside(&self, case: &GateFacts) -> Load {
        let counted = || self.recent.iter().filter(|it| !self.failed.contains(&it.id.0));
        let open = counted().filter(|it| it.progress.is_live() && it.finding != case.finding);
        let today = counted().filter(|it| it.progress.filed.is_none() || it.progress.sent_at() > Some(self.since));
        let fixes = today.filter_map(|it| Some((it.finding, it.progress.ours.as_ref()?.fix_version)));
        Load {
            open: open.map(|it| it.finding).collect::<BTreeSet<_>>().len() as u32,
            today: fixes.filter(|it| *it != (case.finding, case.fix.version)).collect::<BTreeSet<_>>().len() as u32,
        }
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

pub(super) struct Gathered {
    pub case: GateFacts,
    pub claim: Claim,
    pub write_up: WriteUp,
    /// The replay of the current version of the fix from which the case has its patch and test.
    pub replay: Option<Replay>,
    pub finder: Option<String>,
}

/// Which form of a fix is meant, where replays have placed it in several.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// What a maintainer saw when they accepted this version, if one has.
    Accepted,
    Latest,
}

pub(crate) fn is_security(write_up: &WriteUp, claim: &Claim) -> bool {
    write_up.pitch.as_ref().and_then(|it| it.value.security).unwrap_or_else(|| reads_like_security(claim))
}

impl Gathered {
    /// What would be sent. `asking` is the submission on whose behalf the gate is asked.
    pub async fn of(db: &mut Db, state: &FindingState, to: &Destination, asking: Option<SubmissionId>) -> Result<Self> {
        Self::read(db, state, to, asking, Form::Accepted).await
    }

    /// What a maintainer who is asked now is shown.
    pub async fn to_show(
        db: &mut Db,
        state: &FindingState,
        to: &Destination,
        asking: Option<SubmissionId>,
    ) -> Result<Self> {
        Self::read(db, state, to, asking, Form::Latest).await
    }

    async fn read(
        db: &mut Db,
        state: &FindingState,
        to: &Destination,
        asking: Option<SubmissionId>,
        form: Form,
    ) -> Result<Self> {
        let id = state.id;
        let Standing { facts, mut submissions } = Standing::of(db, state).await?;
        submissions.retain(|it| Some(it.id) != asking);
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let write_up = db.write_up(id).await?;
        let latest = db.current_replay(state).await?;
        let mut fix = db.fix(id, state.fix_version, &claim).await?;
        let accepted = match facts.decision.as_ref().filter(|it| it.stamp.finding == id).map(|it| it.value) {
            Some(Decision::Accepted { fix_version, replay, .. }) if fix_version == state.fix_version => {
                Some(db.replay(replay).await?.filter(|it| it.is_of(fix_version)))
            }
            _ => None,
        };
        let saw_no_replay = matches!(accepted, Some(None));
        let pinned = fix.fix.test.take();
        let fixed_in_latest = latest.as_ref().and_then(|it| it.assessment.fixed_in_latest);
        // A later replay speaks for the accepted patch only if it placed it alike, and has the same test.
        let carried =
            |it: &Replay| (it.evidence.outgoing_patch().map(str::to_owned), it.evidence.outgoing_test(pinned.as_ref()));
        let differs = |seen: &Replay| form == Form::Accepted && latest.as_ref().map(carried) != Some(carried(seen));
        let replay = accepted.flatten().filter(differs).or(latest);
        let (patch, fitted) = replay.as_ref().map(carried).unwrap_or_default();

        // One who saw no replay saw a pinned test as it was written, and no derived one. That goes only where it must.
        let is_as_written = saw_no_replay && form == Form::Accepted;
        let derived = replay.as_ref().and_then(|it| it.evidence.derived_test.clone());
        let derived = derived.filter(|_| pinned.is_none() && (!is_as_written || to.policy.regression_test));
        let is_test_unseen = saw_no_replay && derived.is_some() && to.policy.regression_test;
        let (test, joined_test) = match fitted.filter(|_| !is_as_written) {
            Some(FittedTest::NewFile { test }) => (Some(test), None),
            Some(FittedTest::Joined { patch, .. }) => {
                (pinned.or(derived), Some(JoinedTest { outline: outline(&patch, &patch), patch }))
            }
            None => (pinned.or(derived), None),
        };
        let is_test_path_taken = match test.as_ref().filter(|_| joined_test.is_none() && patch.is_some()) {
            Some(test) => db.has_test_path(state.repo, &test.path).await?,
            None => false,
        };
        fix.fix.test = test;

        let pitch = write_up.pitch.as_ref().map(|it| it.value.clone());
        let entry = to.project.changelog.as_ref().zip(pitch.as_ref().and_then(|it| it.changelog.as_deref()));
        let name = test_name(&claim).trim_start_matches("test_").replace('_', "-");
        let case = GateFacts {
            finding: id,
            is_sample: to.repo.sample,
            is_security: is_security(&write_up, &claim),
            score: state.ratings.score().total,
            facts,
            assessment: replay.as_ref().map(|it| Assessment { fixed_in_latest, ..it.assessment.clone() }),
            outline: outline(patch.as_deref().unwrap_or_default(), fix.fix.patch.as_deref().unwrap_or_default()),
            fix,
            is_test_unseen,
            patch,
            joined_test,
            is_test_path_taken,
            changelog: entry.and_then(|(log, entry)| changelog::patch(log, &name, entry)),
            pitch,
            description: write_up.description.as_ref().map(|it| it.value.clone()),
            submissions,
        };
        Ok(Self { case, claim, write_up, replay, finder: db.finder(id).await? })
    }

    pub fn check(&self, to: &Destination) -> Gated<ThreadKind> {
        gate::check(&self.case, &to.policy, to.load_beside(&self.case))
    }

    /// Gives what a yes would be an acceptance of.
    pub fn check_question(&self, to: &Destination) -> Gated<Question> {
        gate::check_question(&self.case, &to.policy, to.load_beside(&self.case))?;
        Ok(Question { fix_version: self.case.fix.version, replay: self.shown_replay(), comment: 0 })
    }

    /// `None` if the patch is shown as it was written.
    pub fn shown_replay(&self) -> Option<ReplayId> {
        self.case.patch.as_ref().and(self.replay.as_ref()).map(|it| it.id)
    }

    fn pack(&self, to: &Destination, policy: &Policy) -> SubmissionDraft {
        let assistant = self.finder.as_deref();
        let template = to.project.template.as_deref();
        let place = to.forge.place();
        SubmissionDraft::pack(
            &self.case,
            policy,
            Surroundings { claim: &self.claim, assistant, template, place: place.as_deref() },
        )
    }

    pub fn parcel(&self, to: &Destination) -> SubmissionDraft {
        self.pack(to, &to.policy)
    }

    /// The pull request alone, whether or not an issue is to go before it.
    pub fn pull_request(&self, to: &Destination) -> SubmissionDraft {
        self.pack(to, &Policy { issue_first: false, ..to.policy.clone() })
    }

    /// What may replace our commit in the open pull request.
    pub fn check_update(&self, to: &Destination) -> Gated<Option<Commit>> {
        gate::check_update(&self.case, &to.policy).map(|()| self.pull_request(to).commit)
    }

    /// The same for every try at sending one acceptance, and unlike that of any other, on any install.
    pub fn mark(&self, kind: ThreadKind) -> String {
        let stamp = self.case.facts.decision.as_ref().map(|it| (it.stamp.event, it.stamp.at));
        mark(self.case.finding, &serde_json::json!([kind, stamp]))
    }
}

pub(super) fn mark(finding: casebook_model::ids::FindingId, occasion: &serde_json::Value) -> String {
    format!("{finding}-{}", &casebook_store::sha256(occasion.to_string().as_bytes())[..10])
}

/// Why something cannot be done, for a person who asked for it.
pub(super) fn reasons(holds: &[Hold]) -> String {
    Vec::from_iter(holds.iter().map(|hold| hold.why.as_str())).join(" ")
}
