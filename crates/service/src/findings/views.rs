//! Saved searches. Each belongs to whoever saved it.

use casebook_api::access::SavedView;
use casebook_model::{
    access::{Ability, Actor},
    findings::query::Query,
    ids::ViewId,
    mistake::InField,
    text::check_name,
};

use super::FindingService;
use crate::{Error, Result, guard};

impl FindingService {
    pub async fn views(&self, actor: &Actor) -> Result<Vec<SavedView>> {
        guard::scope(actor, Ability::Read)?;
        Ok(self.store.read().await?.views(actor.identity).await?)
    }

    /// Refuses a name under which the actor keeps another search.
    pub async fn add_view(&self, actor: &Actor, name: &str, query: &str, each: bool) -> Result<SavedView> {
        let is_in_the_way = |it: &&SavedView| it.name == name.trim() && (it.query != query.trim() || it.each != each);
        if let Some(view) = self.views(actor).await?.iter().find(is_in_the_way) {
            let message =
                format!("you have a view named `{}` already; choose another name, or remove it first", view.name);
            return Err(Error::in_field("name", message));
        }
        self.save_view(actor, name, query, each).await
    }

    /// Replaces the actor's view of that name.
    pub async fn save_view(&self, actor: &Actor, name: &str, query: &str, each: bool) -> Result<SavedView> {
        guard::scope(actor, Ability::Read)?;
        let name = name.trim();
        let query = query.trim();
        check_name("the view's name", name).in_field("name")?;
        query.parse::<Query>()?;
        let mut db = self.store.write().await?;
        let id = db.put_view(actor.identity, name, query, each).await?;
        db.commit().await?;
        Ok(SavedView { id, name: name.into(), query: query.into(), each })
    }

    pub async fn remove_view(&self, actor: &Actor, id: ViewId) -> Result<()> {
        guard::scope(actor, Ability::Read)?;
        let mut db = self.store.write().await?;
        if !db.remove_view(actor.identity, id).await? {
            return Err(Error::NotFound(format!("view {id}")));
        }
        Ok(db.commit().await?)
    }
}
