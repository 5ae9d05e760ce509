//! Marking a bug as fixed, or as not. This gathers the evidence for [`casebook_model::ingest::fixed::rule`], and stores its ruling.

use casebook_api::{history::Change, repos::settings::Section};
use casebook_model::{
    Time,
    findings::{
        property::PropertyResult,
        replay_summary::ReplayOutcome,
        review::{Fact, Fixed, Regression, Stamp},
    },
    ids::{EventId, GroupId, RepoId},
    ingest::{
        ci::{BranchKind, CiSettings},
        fixed::{self, News, Record, Ruling, TestRun},
    },
    proof::attempt::TestAttempts,
};
use casebook_store::{Db, FindingState, NewEvent, Subject, Tx};

use crate::Result;

/// How many of a group's replays are read.
const REPLAYS_READ: usize = 20;

/// `2.1` for the side of `packaging 2.1`.
pub(crate) fn revision_of(side: &TestAttempts) -> String {
    side.version.rsplit(' ').next().unwrap_or_default().into()
}

/// `stored` is the news as one of a run's stored results, if it is that.
pub(crate) async fn ruling(
    db: &mut Db,
    repo: RepoId,
    group: GroupId,
    news: &News,
    stored: Option<&PropertyResult>,
) -> Result<Ruling> {
    let settings: CiSettings = db.setting(repo, Section::Ci).await?;
    let facts = db.group(group).await?.facts;
    let sightings = db.sightings(group, &settings.default_branch).await?;
    if !news.run.passed {
        return Ok(fixed::rule(news, &Record { facts: &facts, history: &[], sightings: &sightings, is_flaky: false }));
    }

    let members = db.states_in_group(group).await?;
    let is_flaky = members.iter().filter_map(|it| it.replay.as_ref()).any(|it| it.outcome == ReplayOutcome::Flaky);
    let mut history = match stored {
        Some(result) => db.test_history(repo, result, &settings).await?,
        None => vec![news.run.clone()],
    };
    history.extend(failed_replays(db, &members).await?);
    history.sort_by_key(|it| std::cmp::Reverse(it.at));
    Ok(fixed::rule(news, &Record { facts: &facts, history: &history, sightings: &sightings, is_flaky }))
}

/// The standing replays that have failed on what was then the latest version.
async fn failed_replays(db: &mut Db, members: &[FindingState]) -> Result<Vec<TestRun>> {
    let summaries = members.iter().filter_map(|it| it.replay.as_ref()).filter(|it| it.fixed_in_latest == Some(false));
    let mut failures = Vec::new();
    for id in Vec::from_iter(summaries.map(|it| it.id).take(REPLAYS_READ)) {
        let Some(replay) = db.replay(Some(id)).await? else { continue };
        failures.push(TestRun {
            branch: BranchKind::Default,
            revision: replay.evidence.latest.as_ref().map(revision_of),
            passed: false,
            is_confirmed: false,
            at: Some(replay.at),
        });
    }
    Ok(failures)
}

/// Who saw the test run, when, and on which revision.
pub(crate) struct Witness<'a> {
    pub by: &'a str,
    pub at: Time,
    pub revision: String,
    pub is_replay: bool,
}

/// Records a ruling on one finding, and so on its group. Gives its event, unless it changed nothing.
pub(crate) async fn record(
    db: &mut Tx,
    state: &FindingState,
    ruling: Ruling,
    witness: Witness<'_>,
) -> Result<Option<EventId>> {
    let Witness { by, at, revision, is_replay } = witness;
    let known = db.group(state.group).await?.facts.standing().fixed;
    // A later replay may know better which release had the fix.
    let is_news = known.is_none_or(|known| is_replay && known.value.by_replay && known.value.revision != revision);
    let change = match ruling {
        Ruling::Fixed if is_news => Change::Fixed { revision: revision.clone() },
        Ruling::Regressed => Change::Regressed { revision: revision.clone() },
        Ruling::Reopened => Change::StillFails { revision: revision.clone() },
        Ruling::Fixed | Ruling::Unchanged => return Ok(None),
    };
    let subject = Subject::Finding(state.repo, state.id);
    let event = db.add_numbered_event(NewEvent { at, by, subject, change: &change, note: None }).await?;
    let stamp = Stamp { event, finding: state.id, by: by.into(), identity: None, at };

    let mut changed = match ruling {
        Ruling::Reopened => db.states_with_facts(state.group).await?,
        _ => db.states(&[state.id]).await?,
    };
    for it in &mut changed {
        let stamp = stamp.clone();
        let revision = revision.clone();
        match ruling {
            Ruling::Fixed => it.facts.fixed = Some(Fact { stamp, value: Fixed { revision, by_replay: is_replay } }),
            Ruling::Regressed => it.facts.regression = Some(Fact { stamp, value: Regression { revision } }),
            Ruling::Reopened | Ruling::Unchanged => it.facts.fixed = None,
        }
        db.put_state(it).await?;
    }
    db.settle_group(state.group).await?;
    Ok(Some(event))
}
