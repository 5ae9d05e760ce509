//! Booking each request once across uploads. When a session grows, or its parent or a fork of it arrives, the shares of
//! all that overlap are worked out again.

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{
    history::Change,
    ids::RunId,
    run::Run,
    spend::{Spend, has_cost},
    transcript::{Transcript, settle},
};
use casebook_store::{StoredRun, Subject};

use super::{Intake, models_to_price};
use crate::Result;

struct Session {
    /// `None` for one that is new, and so goes with the upload in hand.
    run: Option<RunId>,
    transcript: Transcript,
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
        let (mut sessions, mut runs) = (BTreeMap::new(), Vec::new());
        let mut links: BTreeSet<String> = transcripts.iter().flat_map(Transcript::links).collect();
        while !links.is_empty() {
            let found =
                self.db.linked_transcripts(self.repo, &Vec::from_iter(std::mem::take(&mut links)), &runs).await?;
            for (run, transcript) in found {
                links.extend(transcript.links());
                runs.push(run);
                sessions.insert(
                    transcript.session.clone(),
                    Session { run: Some(run), transcript, has_news: false, spend: Vec::new() },
                );
            }
        }
        for new in transcripts {
            let it = sessions.entry(new.session.clone()).or_insert_with(|| first_heard(new, holders));
            let before = it.transcript.clone();
            it.transcript.absorb(new.clone());
            it.has_news |= it.transcript != before;
        }
        let shares = settle(&Vec::from_iter(sessions.values().map(|it| &it.transcript)));
        sessions.values_mut().zip(shares).for_each(|(it, spend)| it.spend = spend);
        transcripts.iter().filter_map(|it| doubt(it, &sessions)).for_each(|warning| self.warn(warning));
        Ok(Family(sessions))
    }

    /// Keeps what was heard. The upload has become the run `home`.
    pub(super) fn keep_family(&mut self, family: &Family, home: RunId) {
        for it in family.0.values().filter(|it| it.has_news) {
            self.db.put_transcript(self.repo, it.run.unwrap_or(home), &it.transcript);
        }
    }

    /// Corrects the runs other than `home` whose share has changed.
    pub(super) async fn correct_family(&mut self, family: &Family, home: RunId) -> Result<()> {
        // What an earlier version booked may rest on files that have no transcript here, so only news changes it.
        let changing = || family.0.values().filter(|it| it.has_news || !it.transcript.is_booked);
        for id in changing().filter_map(|it| it.run).filter(|id| *id != home).collect::<BTreeSet<_>>() {
            let Some(StoredRun { mut run, row, .. }) = self.db.stored_run(id).await? else { continue };
            let own = changing().filter(|it| it.run == Some(id));
            if own.filter(|it| replace_spend(&mut run.spend, &it.transcript, &it.spend)).count() > 0 {
                self.check_may_change(&run)?;
                run.properties = self.db.run_results(id).await?;
                let (campaign, prices) =
                    (self.campaign(run.campaign.as_deref()).await?, self.db.prices_for(&models_to_price(&run)).await?);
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
    Session { run: holder.map(|it| it.row.id), transcript, has_news: true, spend: Vec::new() }
}

/// Why the spend of an upload's session may be wrong.
fn doubt(new: &Transcript, sessions: &BTreeMap<String, Session>) -> Option<String> {
    let (name, whole) = (&new.session, &sessions.get(&new.session)?.transcript);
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
