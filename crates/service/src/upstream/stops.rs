//! A maintainer's request that nothing more be sent, and lifting it.

use casebook_api::{
    history::Change,
    repos::settings::{RepoSettings, Section},
    upstream::hook::NewsKind,
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    upstream::{
        offer::{Offer, Stop},
        policy::{Channel, Policy},
    },
    version::{Unseen, Version},
};
use casebook_store::{NewEvent, Subject, Tx};

use super::OfferService;
use crate::{Error, Result, guard, inbox::messages::close_in};

impl OfferService {
    pub(super) async fn stop_sending(
        &self,
        db: &mut Tx,
        actor: &Actor,
        offer: &Offer,
        note: Option<&str>,
    ) -> Result<()> {
        let repo = offer.repo_id;
        let at = self.clock.now();
        let policy: Policy = db.setting(repo, Section::Policy).await?;
        db.put_setting(repo, Section::Policy, &Policy { channel: Channel::Nothing, ..policy }).await?;
        db.put_stop(repo, &Stop { by: actor.name.clone(), at, note: note.map(Into::into) }).await?;

        let subject = Subject::Team(Some(repo));
        let event =
            db.add_numbered_event(NewEvent { at, by: &actor.name, subject, change: &Change::Stopped, note }).await?;
        db.open_message(event, Some(offer.id)).await?;
        let text = format!("{} {}", actor.name, Change::Stopped.describe());
        self.hooks.announce(db, NewsKind::Stop, (repo, None), text, None).await
    }

    /// The policy stays at sending nothing, so this alone sends nothing.
    pub async fn lift_stop(&self, actor: &Actor, repo: &str, reason: &str) -> Result<RepoSettings> {
        let mut db = self.store.write().await?;
        let repo = guard::repo(&mut db, actor, Ability::Decide, repo).await?.id;
        db.lock_repos(&[repo]).await?;
        let no_stop = || Error::Conflict("no maintainer's request to stop holds for this repo".into());
        let stop = db.stop(repo).await?.ok_or_else(no_stop)?;
        guard::seen(actor, Unseen::new(Version::of("stop", &stop), stop.describe()))?;
        let reason = reason.trim();
        if !(1..=2_000).contains(&reason.chars().count()) {
            return Err(Error::in_field("reason", "say in at most 2,000 characters why sending may go on"));
        }

        db.remove_stop(repo).await?;
        close_in(&mut db, &Scope::Repos(vec![repo]), |event| event.change == Change::Stopped).await?;
        let subject = Subject::Team(Some(repo));
        let change = &Change::StopLifted;
        db.add_event(NewEvent { at: self.clock.now(), by: &actor.name, subject, change, note: Some(reason) });
        let settings = db.settings(repo).await?;
        db.commit().await?;
        Ok(settings)
    }
}
