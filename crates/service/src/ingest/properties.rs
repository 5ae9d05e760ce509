//! The property inventory.

use casebook_api::{
    history::Change,
    ingest::{PastResult, PropertyRow},
    versions,
};
use casebook_formats::tools::propcheck;
use casebook_model::{
    access::{Ability, Actor, Scope},
    findings::property::{PropertyKind, Status},
    ids::PropertyId,
    mistake::InField,
    text::check_name,
    version::Unseen,
};
use casebook_store::{Among, Db, Subject};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::IngestService;
use crate::{Error, Result, guard};

const RESULTS_SHOWN: usize = 100;
const MAX_TAGS: usize = 20;

#[derive(Debug)]
pub struct PropertyPage {
    pub rows: Vec<PropertyRow>,
    /// Pass as `after` for more.
    pub next: Option<PropertyId>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PropertyDetail {
    pub property: PropertyRow,
    /// The latest 100, the latest first.
    pub history: Vec<PastResult>,
    pub can_review: bool,
}

/// What is left out stays as it is.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PropertyChange {
    pub status: Option<Status>,
    pub kind: Option<PropertyKind>,
    pub risk_tags: Option<Vec<String>>,
    /// It cannot fail, whatever the code does.
    pub tautological: Option<bool>,
}

async fn readable(db: &mut Db, actor: &Actor, id: PropertyId) -> Result<(PropertyRow, casebook_model::ids::RepoId)> {
    let missing = || Error::NotFound(format!("property {id}"));
    let property =
        db.properties(&guard::scope(actor, Ability::Read)?, Among::These(&[id])).await?.pop().ok_or_else(missing)?;
    let repo = db.repo_named(&property.repo).await?.ok_or_else(missing)?;
    Ok((property, repo.id))
}

impl IngestService {
    pub async fn properties(&self, actor: &Actor, repo: Option<&str>) -> Result<Vec<PropertyRow>> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        Ok(db.properties(&scope, Among::All).await?)
    }

    /// `plain` takes only the plain tests, or only the others.
    pub async fn property_page(
        &self,
        actor: &Actor,
        repo: Option<&str>,
        plain: Option<bool>,
        after: Option<PropertyId>,
        limit: usize,
    ) -> Result<PropertyPage> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let mut ids = db.property_ids(&scope, plain, after, limit.saturating_add(1)).await?;
        let more = ids.len() > limit;
        ids.truncate(limit);
        let rows = db.properties(&scope, Among::These(&ids)).await?;
        Ok(PropertyPage { rows, next: if more { ids.pop() } else { None } })
    }

    pub async fn property(&self, actor: &Actor, id: PropertyId) -> Result<PropertyDetail> {
        let mut db = self.store.read().await?;
        let (property, repo) = readable(&mut db, actor, id).await?;
        Ok(PropertyDetail {
            property,
            history: db.past_results(id, RESULTS_SHOWN).await?,
            can_review: actor.can(Ability::Review, repo),
        })
    }

    /// A person's change. It marks the property as human-verified, and later imports keep it.
    pub async fn change_property(&self, actor: &Actor, id: PropertyId, change: PropertyChange) -> Result<PropertyRow> {
        guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let (_, repo) = readable(&mut db, actor, id).await?;
        guard::require(actor, Ability::Review, Some(repo))?;
        let tags = change.risk_tags.as_deref().unwrap_or_default();
        tags.iter().try_for_each(|tag| check_name("a risk tag", tag)).in_field("risk_tags")?;
        if tags.len() > MAX_TAGS {
            return Err(Error::in_field("risk_tags", format!("a property has at most {MAX_TAGS} risk tags")));
        }
        db.lock_repos(&[repo]).await?;
        let (before, _) = readable(&mut db, actor, id).await?;
        guard::seen(actor, Unseen::change(versions::property(&before), "the property"))?;
        let mut profiles = db.profiles(repo, std::slice::from_ref(&before.name)).await?;
        let profile = profiles.entry(before.name.clone()).or_default();
        profile.status = change.status.or(profile.status);
        profile.kind = change.kind.or(profile.kind);
        profile.tautological = change.tautological.unwrap_or(profile.tautological);
        profile.risk_tags = change.risk_tags.unwrap_or_else(|| profile.risk_tags.clone());
        profile.human_verified = true;
        profile.changed_here = true;
        db.put_profiles(repo, &profiles);

        let (after, _) = readable(&mut db, actor, id).await?;
        let words = [
            Some(after.status.word()),
            after.kind.map(PropertyKind::word),
            after.tautological.then_some("tautological"),
        ];
        let what = words
            .into_iter()
            .flatten()
            .chain(after.risk_tags.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join(", ");
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(Some(repo)),
            Change::PropertyChanged { name: before.name, what },
        );
        db.commit().await?;
        Ok(after)
    }

    /// A propcheck store with the repo's human-verified statuses written into it.
    pub async fn export_to_propcheck(&self, actor: &Actor, repo: &str, store: &[u8]) -> Result<String> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?;
        let properties = db.properties(&Scope::Repos(vec![repo.id]), Among::All).await?;
        let status_of =
            |name: &str| properties.iter().find(|it| it.human_verified && it.name == name).map(|it| it.status);
        propcheck::with_statuses(store, status_of).map_err(Error::from)
    }
}
