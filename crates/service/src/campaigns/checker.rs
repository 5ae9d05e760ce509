//! What a checker is given, and what becomes of its answer.

use casebook_api::{history::Change, repos::settings::Section};
use casebook_model::{
    Time,
    access::Actor,
    campaigns::brief::of_checker,
    findings::score::{Dimension, Rater},
    ids::RunId,
    proof::{
        Evidence, Fix, Replay,
        checker::{CheckReport, CheckerTask, SecondOpinion},
        code_source::CodeSource,
    },
};
use casebook_store::{Db, FindingState, StoredTarget, Tx};
use serde_json::json;

use super::{CampaignService, checker_requests::code_to_check};
use crate::{
    Result,
    findings::{
        edit::{Edit, not_found},
        judge::material,
    },
};

pub(super) struct Assigned {
    pub source: CodeSource,
    pub revision: Option<String>,
    pub brief: String,
}

pub(super) const HAS_MOVED: &str = "the finding has moved to another repo";

/// The finding that a checker's target is about, while it is in the target's repo. A worker's role, and the code that it
/// is given, are those of that repo, so all that a checker reads or writes of its finding comes through here.
pub(super) async fn finding_of(db: &mut Db, target: &StoredTarget) -> Result<Option<FindingState>> {
    let Some(id) = target.row.finding else { return Ok(None) };
    Ok(db.states(&[id]).await?.pop().filter(|state| state.repo == target.repo))
}

/// What the checker of this target would be given now, or why none is needed any more.
pub(super) async fn assign(db: &mut Db, target: &StoredTarget) -> Result<std::result::Result<Assigned, &'static str>> {
    let errand = target.row.errand.unwrap_or_default();
    let Some(state) = finding_of(db, target).await? else { return Ok(Err(HAS_MOVED)) };
    let id = state.id;
    if let Some(why) = errand.is_needless(state.replay.as_ref()) {
        return Ok(Err(why));
    }
    let Some((source, revision)) = code_to_check(db, &state, errand).await? else {
        return Ok(Err("it is no longer known where the finding's code is"));
    };
    let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
    let replay = db.replay(state.replay.as_ref().map(|it| it.id)).await?.filter(|it| it.evidence.error.is_none());
    let Fix { patch, test } = db.fix(id, state.fix_version, &claim).await?.fix;
    let current = replay.as_ref().filter(|it| it.is_of(state.fix_version));
    let proof = current.map(|it| &it.evidence);
    let placed = match errand {
        CheckerTask::Check => proof.and_then(|it| it.patch.as_ref()?.clean()),
        CheckerTask::Repair => proof.and_then(Evidence::clean_patch),
    };
    let patch = placed.map(str::to_owned).or(patch);
    let mut all = material(&claim, replay.as_ref());
    all["fix"] = json!({ "patch": patch, "test": test.or(proof.and_then(|it| it.derived_test.clone())) });
    if let Some(Replay { assessment, evidence, .. }) = current {
        all["challenges"] = json!({ "results": assessment.challenges, "seen": evidence.challenges });
    }
    let policy = db.setting(target.repo, Section::Policy).await?;
    let brief = of_checker(errand, &target.row.repo, (&source, revision.as_deref()), &policy, &format!("{all:#}"));
    Ok(Ok(Assigned { source, revision, brief }))
}

/// A checker's answer, with what is known of its run.
pub(super) struct Answer {
    /// As [`finding_of`] gave it, with its repo locked.
    pub state: FindingState,
    pub report: CheckReport,
    pub model: Option<String>,
    pub run: Option<RunId>,
    pub began: Time,
}

impl CampaignService {
    /// Stores the check, and commits. Its ratings go to the whole group, so that no duplicate takes the checked one's place.
    pub(super) async fn keep_check(&self, db: Tx, Answer { state, report, model, run, began }: Answer) -> Result<()> {
        let name = model.map_or("The checker".into(), |model| format!("{model}, as checker"));
        let actor = Actor { name, ..Actor::operator() };
        let mut edit = Edit::within(&self.clock, &actor, db);
        let fix_version = match better_fix(&mut edit.db, &state, &report.fix, began).await? {
            Some(fix) => Some(self.proof.add_version(&mut edit, &actor.name, &state, fix).await?),
            None => None,
        };
        for member in edit.db.states_in_group(state.group).await? {
            edit.change(&member, |it| {
                Dimension::ALL.iter().for_each(|dimension| it.ratings.clear(*dimension, Rater::Checker));
                report.ratings().into_iter().for_each(|rating| it.ratings.set(rating));
            })
            .await?;
        }
        edit.log(&state, Change::Checked { conclusion: report.conclusion, fix_version }, None).await?;
        let by = actor.name.clone();
        let at = Some(self.clock.now());
        edit.db.add_check(&SecondOpinion {
            finding: state.id,
            by,
            at,
            is_imported: false,
            label: None,
            report,
            run,
            fix_version,
        });
        edit.finish_for_good(String::new()).await?;
        self.supervisor.wake();
        Ok(())
    }
}

/// The current fix with the checker's parts put in. `None` if that changes nothing, if a maintainer has answered on
/// the fix as it is, or if it was edited while the checker worked.
async fn better_fix(db: &mut Db, state: &FindingState, offered: &Fix, began: Time) -> Result<Option<Fix>> {
    let claim = db.finding_text(state.id).await?.ok_or_else(|| not_found(state.id))?.claim;
    let mut current = db.fix(state.id, state.fix_version, &claim).await?;
    let facts = db.group(state.group).await?.facts.standing();
    // This tidies it as the offered one was, and a report's own test may be refused.
    let is_valid = current.fix.validate().is_ok();
    let kept_test = if is_valid { current.fix.test.clone() } else { None };
    let fix =
        Fix { patch: offered.patch.clone().or(current.fix.patch.clone()), test: offered.test.clone().or(kept_test) };
    let is_free = facts.decision.is_none() && facts.submission.is_none() && current.at <= Some(began);
    Ok((is_free && *offered != Fix::default() && fix != current.fix).then_some(fix))
}
