//! Booking each request once across uploads. When a session grows, or its parent or a fork of it arrives, the shares of
//! all that overlap are worked out again.

use std::collections::{BTreeMap, BTreeSet};

use casebook_api::history::Change;
use casebook_model::{
    ids::{RepoId, RunId},
    ingest::run::Run,
    spend::{
        Spend, has_cost,
        transcript::{Transcript, settle},
    },
};
use casebook_store::{Addition, Db, StoredRun, Subject, Tx};

use super::{Intake, key_of, models_to_price, overlap::rewrite_run};
use crate::Result;

struct Session {
    /// `None` for one that is new, and so goes with the upload in hand.
    run: Option<RunId>,
    transcript: Transcript,
    /// The transcript as it is stored, where the upload may change it.
    stored: Option<Transcript>,
    has_news: bool,
    spend: Vec<Spend>,
}

/// The upload's sessions and all that overlap with them, by name.
#[derive(Default)]
pub(super) struct Family(BTreeMap<String, Session>);

/// Makes `spend` the run's entries for the transcript's session. True if they were others.
pub(super) fn replace_spend(all: &mut Vec<Spend>, transcript: &Transcript, spend: &[Spend]) -> bool {
    let differs = all.iter().filter(|it| transcript.accounts_for(it)).ne(spend);
    if differs {
        all.retain(|it| !transcript.accounts_for(it));
        all.extend_from_slice(spend);
    }
    differs
}

/// The stored sessions that these links lead to, directly or through each other.
async fn linked_sessions(db: &mut Db, repo: RepoId, mut links: BTreeSet<String>) -> Result<BTreeMap<String, Session>> {
    let mut sessions = BTreeMap::new();
    let mut runs = Vec::new();
    while !links.is_empty() {
        let found = db.linked_transcripts(repo, &Vec::from_iter(std::mem::take(&mut links)), &runs).await?;
        for (run, transcript) in found {
            links.extend(transcript.links());
            runs.push(run);
            let session = Session { run: Some(run), transcript, stored: None, has_news: false, spend: Vec::new() };
            sessions.insert(session.transcript.session.clone(), session);
        }
    }
    Ok(sessions)
}

fn settle_all(sessions: &mut BTreeMap<String, Session>) {
    let shares = settle(&Vec::from_iter(sessions.values().map(|it| &it.transcript)));
    sessions.values_mut().zip(shares).for_each(|(it, spend)| it.spend = spend);
}

/// Works out anew the shares of the sessions that these links lead to, after some have come or gone.
pub(crate) async fn settle_again(db: &mut Tx, repo: RepoId, links: BTreeSet<String>) -> Result<()> {
    let mut sessions = linked_sessions(db, repo, links).await?;
    settle_all(&mut sessions);
    for session in sessions.values().filter(|it| !it.transcript.is_booked) {
        let Some(id) = session.run else { continue };
        let Some(stored) = db.whole_run(id).await? else { continue };
        let mut run = stored.run.clone();
        if replace_spend(&mut run.spend, &session.transcript, &session.spend) {
            rewrite_run(db, &stored, &run).await?;
        }
    }
    Ok(())
}

impl Family {
    /// Gives the upload its share. `home` is the run that it will be stored as, if that exists.
    pub fn share_out(&self, run: &mut Run, home: Option<RunId>) {
        for transcript in std::mem::take(&mut run.transcripts) {
            let own = self.0.get(&transcript.session).filter(|it| it.run.is_none() || it.run == home);
            replace_spend(&mut run.spend, &transcript, own.map_or(&[], |it| &it.spend));
            run.transcripts.extend(own.map(|_| transcript));
        }
    }
}

impl Intake<'_> {
    /// `holders` are the stored runs that may have spend of these sessions.
    pub(super) async fn family(&mut self, transcripts: &[Transcript], holders: &[&StoredRun]) -> Result<Family> {
        let links = transcripts.iter().flat_map(Transcript::links).collect();
        let mut sessions = linked_sessions(self.db, self.repo, links).await?;
        for new in transcripts {
            let it = sessions.entry(new.session.clone()).or_insert_with(|| first_heard(new, holders));
            let before = it.transcript.clone();
            it.transcript.absorb(new.clone());
            if !it.has_news && it.transcript != before {
                it.has_news = true;
                it.stored = Some(before);
            }
        }
        settle_all(&mut sessions);
        transcripts.iter().filter_map(|it| doubt(it, &sessions)).for_each(|warning| self.warn(warning));
        Ok(Family(sessions))
    }

    /// Keeps what was heard. The upload has become the run `home`.
    pub(super) fn keep_family(&mut self, family: &Family, home: RunId) {
        for it in family.0.values().filter(|it| it.has_news) {
            let run = it.run.unwrap_or(home);
            self.db.put_transcript(self.repo, run, &it.transcript);
            if self.added.runs.binary_search(&run).is_err() {
                let session = it.transcript.session.clone();
                let after = key_of(&it.transcript);
                self.added.additions.push(Addition::Transcript {
                    run,
                    session,
                    before: it.stored.clone().map(Box::new),
                    after,
                });
            }
        }
    }

    /// Corrects the stored runs whose share has changed.
    pub(super) async fn correct_family(&mut self, family: &Family) -> Result<()> {
        // What an earlier version booked may rest on files that have no transcript here, so only news changes it.
        let changing = || family.0.values().filter(|it| it.has_news || !it.transcript.is_booked);
        for id in changing().filter_map(|it| it.run).collect::<BTreeSet<_>>() {
            let Some(StoredRun { mut run, row, .. }) = self.db.stored_run(id).await? else { continue };
            let own = changing().filter(|it| it.run == Some(id));
            if own.filter(|it| replace_spend(&mut run.spend, &it.transcript, &it.spend)).count() > 0 {
                self.check_may_change(&run)?;
                run.properties = self.db.run_results(id).await?;
                let campaign = self.campaign(run.campaign.as_deref()).await?;
                let prices = self.db.prices_for(&models_to_price(&run)).await?;
                self.db.update_run(id, &run, campaign, &prices).await?;
                self.runs.insert(row.key, None);
                self.log(Subject::Run(self.repo, id), Change::RunCompleted);
            }
        }
        Ok(())
    }
}

/// A session with no stored transcript. It may have spend all the same, which then serves as its totals.
fn first_heard(new: &Transcript, holders: &[&StoredRun]) -> Session {
    let holder = holders.iter().find(|it| it.run.spend.iter().any(|spend| new.accounts_for(spend)));
    let booked = holder.iter().flat_map(|it| &it.run.spend).filter(|spend| new.accounts_for(spend));
    let totals = booked.map(|it| Spend { session: None, ..it.clone() }).collect();
    let transcript =
        Transcript { session: new.session.clone(), totals, is_booked: holder.is_some(), ..Transcript::default() };
    Session { run: holder.map(|it| it.row.id), transcript, stored: None, has_news: true, spend: Vec::new() }
}

/// Why the spend of an upload's session may be wrong.
fn doubt(new: &Transcript, sessions: &BTreeMap<String, Session>) -> Option<String> {
    let name = &new.session;
    let whole = &sessions.get(&new.session)?.transcript;
    let may_repeat = new.requests.keys().any(|key| key.starts_with('~'));
    if let Some(parent) = new.parent.as_ref().filter(|parent| may_repeat && !sessions.contains_key(*parent)) {
        return Some(format!(
            "session {name} is a fork: the tokens that it repeats from {parent} count here until that is imported"
        ));
    }
    let is_partial = whole.is_booked && whole.goes_by_totals() && !has_cost(&whole.totals) && new.totals.is_empty();
    is_partial.then(|| {
        format!("session {name} was stored without its requests; import all of its files, so that each is counted")
    })
}
