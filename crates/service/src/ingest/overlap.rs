//! When two runs account for the same session or execution. An import and a merge of repos both count that once.

use std::collections::{BTreeSet, HashSet};

use casebook_model::ingest::run::Run;
use casebook_store::{StoredRun, Tx};

use super::{completion::ByName, models_to_price};
use crate::Result;

/// The names of the run's sessions and executions, by which other runs that have them are found.
pub(super) fn marks(run: &Run) -> Vec<String> {
    let sessions =
        run.spend.iter().filter_map(|spend| spend.session.as_ref()).map(|session| format!("session:{session}"));
    let executions = run.properties.iter().flat_map(|result| result.marks.clone());
    Vec::from_iter(BTreeSet::from_iter(sessions.chain(executions)))
}

pub(crate) fn shares_session(a: &Run, b: &Run) -> bool {
    a.spend.iter().any(|ours| ours.session.is_some() && b.spend.iter().any(|theirs| ours.session == theirs.session))
}

/// The same output under another revision, or on another branch, is another execution.
pub(crate) fn same_revision(a: &Run, b: &Run) -> bool {
    [(&a.revision, &b.revision), (&a.branch, &b.branch)].iter().all(|(a, b)| a.is_none() || b.is_none() || a == b)
}

pub(crate) fn shares_execution(a: &Run, b: &Run) -> bool {
    same_revision(a, b) && {
        let ours = ByName::of(&a.properties);
        b.properties.iter().any(|theirs| ours.has_execution(theirs))
    }
}

/// Takes out of a run the spend and the results that other runs account for. Gives the names of those results.
pub(crate) fn leave_out(rest: &mut Run, others: &[StoredRun]) -> HashSet<String> {
    rest.spend.retain(|ours| {
        ours.session.is_none()
            || others.iter().flat_map(|it| &it.run.spend).all(|theirs| theirs.session != ours.session)
    });
    let theirs = ByName::of(others.iter().filter(|it| same_revision(rest, &it.run)).flat_map(|it| &it.run.properties));
    rest.properties.extract_if(.., |ours| theirs.has_execution(ours)).map(|it| it.name).collect()
}

/// Stores `run`, with its results, in the place of a stored one.
pub(crate) async fn rewrite_run(db: &mut Tx, stored: &StoredRun, run: &Run) -> Result<()> {
    let id = stored.row.id;
    let campaign = match &run.campaign {
        Some(name) => Some(db.campaign_id(name).await?),
        None => None,
    };
    let prices = db.prices_for(&models_to_price(run)).await?;
    let links = Vec::from_iter(db.transcripts_of(&[id]).await?.iter().flat_map(|it| it.links()));

    db.remove_results(&[id]).await?;
    db.remove_marks(id).await?;
    db.add_results(stored.repo, id, run.finished_at.or(run.started_at).unwrap_or(stored.stored_at), &run.properties)
        .await?;
    db.add_marks(stored.repo, id, &[marks(run), links].concat());
    Ok(db.update_run(id, run, campaign, &prices).await?)
}
