//! Gathering all that the gate and the parcel need.

use std::collections::BTreeSet;

use casebook_formats::patch::outline;
use casebook_model::{
    Time,
    access::Scope,
    finding::Claim,
    ids::{RepoId, SubmissionId},
    replay::{Replay, assess::Assessment},
    review::Decision,
    settings::Section,
    stored::{FindingState, Repo},
    upstream::{
        StoredSubmission, ThreadKind,
        forge::ForgeSettings,
        gate::{self, Case, Hold, Load},
        parcel::Parcel,
        policy::Policy,
        writing::reads_like_security,
    },
};
use casebook_store::{Db, WriteUp};
use chrono::TimeDelta;

use crate::{Error, Result, edit::not_found};

/// A repo's side of the question.
pub(super) struct Destination {
    pub repo: Repo,
    pub policy: Policy,
    pub forge: ForgeSettings,
    /// What counts towards its limits.
    pub recent: Vec<StoredSubmission>,
    since: Time,
}

impl Destination {
    pub async fn of(db: &mut Db, repo: RepoId, now: Time) -> Result<Self> {
        let since = now - TimeDelta::hours(24);
        Ok(Self {
            repo: db.repos(&Scope::Repos(vec![repo])).await?.pop().ok_or(Error::NotFound("the repo".into()))?,
            policy: db.setting(repo, Section::Policy).await?,
            forge: db.setting::<ForgeSettings>(repo, Section::Forge).await?.redacted(),
            recent: db.recent_submissions(repo, since).await?,
            since,
        })
    }

    /// An issue and the pull request of the same fix count as one.
    fn load_beside(&self, case: &Case) -> Load {
        let open = self.recent.iter().filter(|it| it.progress.is_live() && it.finding != case.finding);
        let today =
            self.recent.iter().filter(|it| it.progress.filed.is_none() || it.progress.sent_at() > Some(self.since));
        let fixes = today.filter_map(|it| Some((it.finding, it.progress.ours.as_ref()?.fix_version)));
        Load {
            open: open.map(|it| it.finding).collect::<BTreeSet<_>>().len() as u32,
            today: fixes.filter(|it| *it != (case.finding, case.fix.version)).collect::<BTreeSet<_>>().len() as u32,
        }
    }
}

pub(super) struct Gathered {
    pub case: Case,
    pub claim: Claim,
    pub write_up: WriteUp,
    /// The replay that stands, if it is of the current version of the fix.
    pub replay: Option<Replay>,
    pub finder: Option<String>,
}

pub(super) fn is_security(write_up: &WriteUp, claim: &Claim) -> bool {
    write_up.pitch.as_ref().and_then(|it| it.value.security).unwrap_or_else(|| reads_like_security(claim))
}

/// See [`Case::has_gone`].
pub(crate) async fn has_gone(db: &mut Db, state: &FindingState, now: Time) -> Result<bool> {
    let to = Destination::of(db, state.repo, now).await?;
    Ok(Gathered::of(db, state, &to, None).await?.case.has_gone(&to.policy))
}

impl Gathered {
    /// `asking` is the submission on whose behalf the gate is asked.
    pub async fn of(db: &mut Db, state: &FindingState, to: &Destination, asking: Option<SubmissionId>) -> Result<Self> {
        let id = state.id;
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let facts = db.group(state.group).await?.facts.standing();
        let replay = db.current_replay(state).await?;
        let seen = match facts.decision.as_ref().filter(|it| it.stamp.finding == id).map(|it| it.value) {
            Some(Decision::Accepted { replay, .. }) => {
                db.replay(replay).await?.filter(|it| it.is_of(state.fix_version))
            }
            _ => None,
        };
        // A later replay speaks for the accepted patch only if it placed it alike, and derived the same test.
        let is_alike = |seen: &Replay| {
            let (ours, seen) = (replay.as_ref().map(|it| &it.evidence), &seen.evidence);
            ours.is_some_and(|it| it.clean_patch() == seen.clean_patch() && it.derived_test == seen.derived_test)
        };
        let basis = seen.as_ref().filter(|it| !is_alike(it)).or(replay.as_ref());
        let patch = basis.and_then(|it| it.evidence.clean_patch()).map(str::to_owned);
        let fixed_in_latest = replay.as_ref().and_then(|it| it.assessment.fixed_in_latest);
        let mut fix = db.fix(id, state.fix_version, &claim).await?;
        // A maintainer who accepted with no replay saw no derived test. It goes along only where one is required.
        let is_unseen = seen.is_none()
            && facts.decision.as_ref().is_some_and(|it| it.stamp.finding == id && it.value.gist().is_ok());
        let derived = basis.and_then(|it| it.evidence.derived_test.clone());
        let derived = derived.filter(|_| fix.fix.test.is_none() && (!is_unseen || to.policy.regression_test));
        let is_test_unseen = is_unseen && derived.is_some();
        fix.fix.test = fix.fix.test.or(derived);
        let write_up = db.write_up(id).await?;
        let mut submissions = db.submissions_of_group(state.group).await?;
        submissions.retain(|it| Some(it.id) != asking);
        let case = Case {
            finding: id,
            is_sample: to.repo.sample,
            is_security: is_security(&write_up, &claim),
            score: state.ratings.score().total,
            facts,
            assessment: basis.map(|it| Assessment { fixed_in_latest, ..it.assessment.clone() }),
            outline: outline(patch.as_deref().unwrap_or_default(), fix.fix.patch.as_deref().unwrap_or_default()),
            fix,
            is_test_unseen,
            patch,
            description: write_up.description.as_ref().map(|it| it.value.clone()),
            submissions,
        };
        Ok(Self { case, claim, write_up, replay, finder: db.finder(id).await? })
    }

    pub fn check(&self, to: &Destination) -> std::result::Result<ThreadKind, Vec<Hold>> {
        gate::check(&self.case, &to.policy, to.load_beside(&self.case))
    }

    pub fn parcel(&self, to: &Destination) -> Parcel {
        let pitch = self.write_up.pitch.as_ref().map(|it| &it.value);
        Parcel::pack(&self.case, &to.policy, &self.claim, pitch, self.finder.as_deref())
    }

    /// The same for every try at sending one acceptance, and unlike that of any other, on any install.
    pub fn mark(&self, kind: ThreadKind) -> String {
        let stamp = self.case.facts.decision.as_ref().map(|it| (it.stamp.event, it.stamp.at));
        let digest = casebook_store::sha256(serde_json::json!([kind, stamp]).to_string().as_bytes());
        format!("{}-{}", self.case.finding, &digest[..10])
    }
}
