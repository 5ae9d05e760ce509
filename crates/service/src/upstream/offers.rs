//! Making and revoking maintainers' links.

use std::collections::BTreeSet;

use casebook_model::{
    access::{Ability, Actor, Scope},
    finding::FindingRow,
    history::Change,
    ids::{FindingId, OfferId},
    mistake::InField,
    review::{Facts, Stage, Verdict},
    settings::Section,
    text::{check_name, counted},
    upstream::{
        hook::NewsKind,
        offer::{MAX_OFFERED, Message, Offer},
        policy::{Channel, Policy},
    },
};
use casebook_store::Subject;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Error, Result, Service,
    edit::Edit,
    guard,
    secrets::{digest, new_secret},
};

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferRequest {
    /// 1 to 10 of one repo, each confirmed and with a summary.
    pub findings: Vec<FindingId>,
    /// The maintainer's name.
    pub recipient: String,
    /// How long the link works: 1 to 90 days, and 14 by default.
    pub days: Option<u16>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct NewOffer {
    #[serde(flatten)]
    pub offer: Offer,
    /// The link, without the server's address. It is not shown again.
    pub path: String,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Offers {
    pub offers: Vec<Offer>,
    /// Confirmed findings that have a summary, and await a decision.
    pub ready: Vec<FindingRow>,
    /// Questions that have had no reply.
    pub questions: Vec<Message>,
}

/// One that is marked for discussion may be offered too: its question is for the maintainers.
pub(super) fn may_be_offered(facts: &Facts) -> bool {
    facts.verdict.as_ref().is_some_and(|it| matches!(it.value, Verdict::Confirmed | Verdict::Discuss))
}

impl Service {
    pub async fn offers(&self, actor: &Actor, repo: Option<&str>) -> Result<Offers> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let (offers, pitched) = (db.offers(&scope).await?, db.pitched(&scope).await?);
        let mut ready = db.finding_rows(&pitched, &scope).await?;
        let messages = db.messages(&pitched).await?;
        let is_last = |index: usize| messages[index + 1..].iter().all(|it| it.finding != messages[index].finding);
        let questions = messages.iter().enumerate().filter(|(index, it)| it.is_question && is_last(*index));
        ready.retain(|row| may_be_offered(&row.facts) && row.facts.decision.is_none() && row.stage != Stage::Merged);
        Ok(Offers { offers, ready, questions: questions.map(|(_, it)| it.clone()).collect() })
    }

    pub async fn create_offer(&self, actor: &Actor, request: &OfferRequest) -> Result<NewOffer> {
        let mut edit = Edit::new(self, actor, Ability::Review).await?;
        if !(1..=MAX_OFFERED).contains(&request.findings.len()) {
            return Err(Error::in_field("findings", format!("a link holds 1 to {MAX_OFFERED} findings")));
        }
        let states = edit.take(Ability::Review, &request.findings, None).await?;
        let (recipient, days, repo) = (request.recipient.trim(), request.days.unwrap_or(14), states[0].repo);
        check_name("the maintainer's name", recipient).in_field("recipient")?;
        if !(1..=90).contains(&days) {
            return Err(Error::in_field("days", "a link works for 1 to 90 days"));
        }
        if edit.db.setting::<Policy>(repo, Section::Policy).await?.channel == Channel::Nothing {
            return Err(Error::Conflict("this repo's policy is to send nothing, links included".into()));
        }
        let mut groups = BTreeSet::new();
        for state in &states {
            let fault = if state.repo != repo {
                "is in another repo than the first; a link is for one repo"
            } else if !groups.insert(state.group) {
                "is the same bug as another of these"
            } else if !may_be_offered(&edit.db.group(state.group).await?.facts.standing()) {
                "is not confirmed"
            } else if edit.db.write_up(state.id).await?.pitch.is_none() {
                "needs a summary in a person's words first"
            } else {
                edit.log(state, Change::Offered { to: recipient.into() }, None).await?;
                continue;
            };
            return Err(Error::Invalid(format!("#{} {fault}", state.id)));
        }
        let (secret, now) = (new_secret(), self.now());
        let mut offer = Offer {
            id: OfferId(0),
            repo_id: repo,
            repo: edit.db.repos(&Scope::Repos(vec![repo])).await?.pop().map(|it| it.name).unwrap_or_default(),
            recipient: recipient.into(),
            findings: request.findings.clone(),
            created_by: actor.name.clone(),
            created_at: now,
            expires_at: now + TimeDelta::days(days.into()),
            revoked: false,
        };
        offer.id = edit.db.add_offer(&offer, &digest(&secret)).await?;
        let text = format!("{} offered {} to {recipient}", actor.name, counted(states.len() as i64, "finding"));
        self.announce(&mut edit.db, NewsKind::Offer, (repo, None), text, None).await?;
        edit.finish_for_good(String::new()).await?;
        Ok(NewOffer { offer, path: format!("/offer/{secret}") })
    }

    /// Answers that were given through it stand.
    pub async fn revoke_offer(&self, actor: &Actor, id: OfferId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let offer = db.offers(&scope).await?.into_iter().find(|it| it.id == id);
        let offer = offer.ok_or_else(|| Error::NotFound(format!("offer {id}")))?;
        db.lock_repos(&[offer.repo_id]).await?;
        db.revoke_offer(id).await?;
        self.record(
            &mut db,
            &actor.name,
            Subject::Team(Some(offer.repo_id)),
            Change::OfferRevoked { to: offer.recipient },
        );
        Ok(db.commit().await?)
    }
}
