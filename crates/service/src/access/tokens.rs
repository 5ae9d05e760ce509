//! API tokens.

use casebook_api::{access::Token, history::Change};
use casebook_model::{
    access::{Ability, Actor, Grant, Identity, Role, Scope},
    ids::TokenId,
    mistake::InField,
    text::check_name,
};
use casebook_store::Subject;
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    AccessService,
    secrets::{digest, new_secret},
};
use crate::{Error, Result, guard, ingest::open_repo};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    pub name: String,
    pub role: Role,
    /// Null means every repo. An admin of all repos may name one that does not exist yet.
    pub repo: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    pub id: TokenId,
    /// It is not shown again.
    pub token: String,
    /// No repo had this name, so an empty one was made for its first upload.
    #[serde(default)]
    pub is_new_repo: bool,
}

fn name_in_history(token: &str) -> String {
    format!("{token} (token)")
}

impl AccessService {
    pub async fn create_token(&self, actor: &Actor, request: &TokenRequest) -> Result<NewToken> {
        let mut db = self.store.write().await?;
        let mut is_new_repo = false;
        if let Some(name) = request.repo.as_deref()
            && actor.can_everywhere(Ability::Manage)
            && db.repo_named(name).await?.is_none()
        {
            check_name("the repo's name", name).in_field("repo")?;
            is_new_repo = open_repo(&mut db, actor, name, false).await?.1;
        }
        let repo = guard::managed(&mut db, actor, request.repo.as_deref()).await?;
        let name = request.name.trim();
        let role = request.role;
        check_name("the token's name", name).in_field("name")?;
        let token = format!("cbk_{}", new_secret());
        let grant = Grant { role, repo };
        let new = casebook_store::NewToken {
            hash: &digest(&token),
            name,
            grant,
            created_by: &actor.name,
            created_at: self.clock.now(),
        };
        let id = db.add_token(new).await?;
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(repo),
            Change::TokenCreated { name: name.into(), role },
        );
        db.commit().await?;
        Ok(NewToken { id, token, is_new_repo })
    }

    pub async fn tokens(&self, actor: &Actor) -> Result<Vec<Token>> {
        let scope = guard::scope(actor, Ability::Manage)?;
        Ok(self.store.read().await?.tokens(&scope).await?)
    }

    pub async fn revoke_token(&self, actor: &Actor, id: TokenId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let (name, repo) =
            db.revoke_token(id, &scope).await?.ok_or_else(|| Error::NotFound(format!("an active token {id}")))?;
        // Otherwise its holder could come back through a link of their own.
        let reach = repo.map_or(Scope::All, |repo| Scope::Repos(vec![repo]));
        db.remove_invites_of(&name_in_history(&name), &reach, &Scope::Repos(Vec::new())).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(repo), Change::TokenRevoked { name });
        Ok(db.commit().await?)
    }

    pub async fn token_actor(&self, token: &str) -> Result<Actor> {
        if let Some(actor) = self.workers.own_actor(token) {
            return Ok(actor);
        }
        let holder = self.store.read().await?.token_holder(&digest(token)).await?;
        let holder = holder.ok_or(Error::Unauthenticated("the token is unknown or revoked"))?;
        let now = self.clock.now();
        if holder.last_used_at.is_none_or(|last| now - last > TimeDelta::hours(1)) {
            let touch = async {
                let mut db = self.store.write().await?;
                db.touch_token(holder.id, now).await?;
                db.commit().await
            };
            // Reading must go on while the database cannot be written.
            let _ = tokio::time::timeout(std::time::Duration::from_millis(250), touch).await;
        }
        Ok(Actor {
            seen: None,
            identity: Identity::Token(holder.id),
            name: name_in_history(&holder.name),
            grants: vec![holder.grant],
        })
    }
}
