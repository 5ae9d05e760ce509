//! Finding duplicates by evidence: two findings are one bug if each one's patch fixes the other's test.

use casebook_api::history::Change;
use casebook_formats::patch::patched_lines;
use casebook_model::{
    access::Scope,
    findings::grouping::{Fingerprint, NEAR},
    ids::GroupId,
    proof::{
        Evidence,
        cross_test::{CrossTest, DuplicateCandidate, MOST_DUPLICATE_CANDIDATES, Overlap},
    },
};
use casebook_store::{Db, FindingState};

use crate::{
    Result,
    findings::{edit::Edit, regroup::join},
    ingest::Neighbours,
};

/// A group with a longer history is taken to be in people's hands.
const EVENTS_READ: usize = 500;
/// A patch that changes more places than this says little by sharing one.
const MOST_PLACES: usize = 20;

/// The group's best report, if its patch works and its test holds.
async fn rival(db: &mut Db, group: GroupId) -> Result<Option<DuplicateCandidate>> {
    let best = Vec::from_iter(db.group(group).await?.best);
    let Some(state) = db.states(&best).await?.pop() else { return Ok(None) };
    let replay = db.current_replay(&state).await?.filter(|it| it.assessment.regression_test_holds);
    let Some(replay) = replay else { return Ok(None) };
    let Some(text) = db.finding_text(state.id).await? else { return Ok(None) };
    let fix = db.fix(state.id, state.fix_version, &text.claim).await?.fix;
    let parts = fix.patch.zip(fix.test.or(replay.evidence.derived_test));
    Ok(parts.map(|(patch, test)| DuplicateCandidate { finding: state.id, fix_version: state.fix_version, patch, test }))
}

/// From the groups that are near misses, or have the same target, the most alike first.
pub(super) async fn rivals(
    db: &mut Db,
    state: &FindingState,
    fingerprint: &Fingerprint,
) -> Result<Vec<DuplicateCandidate>> {
    let matches = Neighbours::closest(db, state.repo, fingerprint).await?;
    let ids = Vec::from_iter(matches.iter().map(|it| it.nearest).chain([state.id]));
    let rows = db.finding_rows(&ids, &Scope::Repos(vec![state.repo])).await?;
    let target_of = |id| rows.iter().find(|row| row.id == id)?.target.as_deref().map(|it| it.trim_end_matches("()"));
    let mut seen = vec![state.group];
    let mut rivals = Vec::new();
    for it in matches {
        let shares_target = target_of(state.id).is_some_and(|ours| target_of(it.nearest) == Some(ours));
        if (it.likeness.percent >= NEAR || shares_target)
            && !seen.contains(&it.group)
            && rivals.len() < MOST_DUPLICATE_CANDIDATES
        {
            seen.push(it.group);
            rivals.extend(rival(db, it.group).await?);
        }
    }
    Ok(rivals)
}

async fn is_untouched(db: &mut Db, state: &FindingState) -> Result<bool> {
    let history = db.history(state.id, state.group, EVENTS_READ).await?;
    Ok(history.len() < EVENTS_READ && !history.iter().any(|it| it.change.is_a_persons()))
}

/// Keeps what a replay saw. Groups that are one bug are merged if no person has touched either, and otherwise proposed.
pub(super) async fn weigh(edit: &mut Edit<'_>, state: &FindingState, evidence: &Evidence) -> Result<()> {
    for &CrossTest { finding, fix_version, overlap } in &evidence.exchanges {
        let states = edit.db.states(&[state.id, finding]).await?;
        let is_as_tried = |it: &&FindingState| (it.id, it.repo, it.fix_version) == (finding, state.repo, fix_version);
        let pair = states.iter().find(|it| it.id == state.id).zip(states.iter().find(is_as_tried));
        let Some((ours, theirs)) = pair.filter(|(ours, theirs)| ours.group != theirs.group) else { continue };
        edit.db.put_cross_test(ours.id, theirs.id, overlap).await?;
        if overlap == Overlap::Mutual
            && is_untouched(&mut edit.db, ours).await?
            && is_untouched(&mut edit.db, theirs).await?
        {
            edit.begin_action();
            let findings = join(edit, ours.group, theirs.group, "replay").await?;
            let action = edit.remember(None, &format!("#{} merged with #{finding}", ours.id)).await?;
            edit.log(ours, Change::Merged { findings, into: Some(finding), action }, None).await?;
        }
    }

    let Some((trial, patch)) = evidence.deciding_trial().zip(evidence.clean_patch()) else { return Ok(()) };
    let mut places = patched_lines(patch);
    places.truncate(MOST_PLACES);
    Ok(edit.db.put_patched_lines(state.id, &trial.before.version, &places).await?)
}
