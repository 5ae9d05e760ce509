//! The parts of a repo that worry those who know it.

use casebook_api::history::{Change, Event};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{LeadId, RepoId},
    upstream::offer::Lead,
};
use casebook_store::{NewEvent, Subject, Tx};

use super::OfferService;
use crate::{Error, Result, guard, inbox::messages::close_in};

const MAX_OPEN: usize = 200;

impl OfferService {
    pub async fn leads(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<Lead>> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        Ok(db.leads(&scope).await?)
    }

    pub async fn add_lead(&self, actor: &Actor, repo: &str, text: &str) -> Result<Lead> {
        let mut db = self.store.write().await?;
        let repo = guard::repo(&mut db, actor, Ability::Review, repo).await?;
        let id = self.keep_lead(&mut db, actor, repo.id, text).await?;
        db.commit().await?;
        Ok(Lead {
            id,
            repo: repo.name,
            text: text.trim().into(),
            by: actor.name.clone(),
            at: self.clock.now(),
            closed: false,
        })
    }

    pub(super) async fn keep_lead(&self, db: &mut Tx, actor: &Actor, repo: RepoId, text: &str) -> Result<LeadId> {
        let text = text.trim();
        let at = self.clock.now();
        if !(1..=2_000).contains(&text.chars().count()) {
            return Err(Error::in_field("text", "a lead needs 1 to 2,000 characters"));
        }
        if db.leads(&Scope::Repos(vec![repo])).await?.iter().filter(|it| !it.closed).count() >= MAX_OPEN {
            return Err(Error::Conflict(format!("this repo has {MAX_OPEN} open leads, which is the most it can have")));
        }
        let subject = Subject::Team(Some(repo));
        let note = Some(text);
        let event =
            db.add_numbered_event(NewEvent { at, by: &actor.name, subject, change: &Change::LeadAdded, note }).await?;
        if let Some(offer) = actor.offer() {
            db.open_message(event, Some(offer)).await?;
        }
        Ok(db.add_lead(repo, text, &actor.name, at).await?)
    }

    pub async fn close_lead(&self, actor: &Actor, id: LeadId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let (repo, text) = db.close_lead(id, &scope).await?.ok_or_else(|| Error::NotFound(format!("lead {id}")))?;
        let is_of_lead = |event: &Event| event.change == Change::LeadAdded && event.note.as_ref() == Some(&text);
        close_in(&mut db, &Scope::Repos(vec![repo]), is_of_lead).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(Some(repo)), Change::LeadClosed { lead: id });
        Ok(db.commit().await?)
    }
}
