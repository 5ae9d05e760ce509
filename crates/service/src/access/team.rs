//! Members, their roles, and invitations.

use casebook_api::{
    access::{Invite, Member},
    history::Change,
    versions,
};
use casebook_model::{
    access::{Ability, Actor, Grant, Role, Scope},
    ids::InviteId,
    version::Unseen,
};
use casebook_store::{NewInvite, Subject};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    AccessService,
    secrets::{digest, new_secret},
};
use crate::{Error, Result, guard};

const INVITE_DAYS: i64 = 7;

#[derive(Debug, Serialize, ToSchema)]
pub struct Team {
    pub members: Vec<Member>,
    pub invitations: Vec<Invite>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GrantRequest {
    /// Null takes the role away.
    pub role: Option<Role>,
    /// Null means every repo.
    pub repo: Option<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct NewInvitation {
    pub id: InviteId,
    /// The link's path on this server. It works once, and is not shown again.
    pub path: String,
}

fn for_people(role: Role) -> Result<Role> {
    if !role.is_for_people() {
        return Err(Error::Invalid(format!("the {role} role is for tokens, not people")));
    }
    Ok(role)
}

impl AccessService {
    /// The members and open invitations of the repos that the actor manages.
    pub async fn team(&self, actor: &Actor) -> Result<Team> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.read().await?;
        Ok(Team { members: db.members(&scope).await?, invitations: db.invites(&scope, self.clock.now()).await? })
    }

    pub async fn invite(&self, actor: &Actor, request: &GrantRequest) -> Result<NewInvitation> {
        self.invite_by_mail(actor, request, None).await
    }

    /// The address does not become the new member's: the inviter has the link too, and may hand it to anyone.
    pub async fn invite_by_mail(
        &self,
        actor: &Actor,
        request: &GrantRequest,
        mail_to: Option<&str>,
    ) -> Result<NewInvitation> {
        let mut db = self.store.write().await?;
        let repo = guard::managed(&mut db, actor, request.repo.as_deref()).await?;
        let role = for_people(request.role.ok_or(Error::Invalid("an invitation needs a `role`".into()))?)?;
        let secret = new_secret();
        let invite = NewInvite {
            hash: &digest(&secret),
            grant: Grant { role, repo },
            is_setup: false,
            created_by: &actor.name,
            expires_at: self.clock.now() + TimeDelta::days(INVITE_DAYS),
        };
        let id = db.add_invite(invite).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(repo), Change::Invited { role });
        let path = format!("/join/{secret}");
        if let Some(to) = mail_to {
            self.mail.mail_invitation(&mut db, actor, id, &path, to).await?;
        }
        db.commit().await?;
        self.supervisor.wake();
        Ok(NewInvitation { id, path })
    }

    pub async fn revoke_invitation(&self, actor: &Actor, id: InviteId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let grant = db.remove_invite(id, &scope).await?.ok_or_else(|| Error::NotFound(format!("invitation {id}")))?;
        self.history.record(&mut db, &actor.name, Subject::Team(grant.repo), Change::InviteRevoked);
        Ok(db.commit().await?)
    }

    pub async fn set_role(&self, actor: &Actor, member: &str, request: &GrantRequest) -> Result<()> {
        let mut db = self.store.write().await?;
        let repo = guard::managed(&mut db, actor, request.repo.as_deref()).await?;
        let role = request.role.map(for_people).transpose()?;
        db.lock_team().await?;
        let user = db.credentials(member).await?.ok_or_else(|| Error::NotFound(format!("the member `{member}`")))?;
        let holder = db.members(&actor.scope(Ability::Manage)).await?.into_iter().find(|it| it.id == user.id);
        let name = db.repos(&Scope::Repos(repo.into_iter().collect())).await?.pop().map(|it| it.name);
        let held = holder.and_then(|it| it.grants.into_iter().find(|grant| grant.repo == name));
        if let Some(held) = held.filter(|held| Some(held.role) != role) {
            let version = versions::role(&user.name, held.repo.as_deref(), held.role);
            let unseen = Unseen::change(version, &format!("the role of {}", user.name));
            guard::seen(actor, unseen.between(held.role.label(), role.map_or("None", Role::label)))?;
        }
        db.set_role(user.id, repo, role).await?;
        let users = db.users().await?;
        if !users.iter().any(|user| user.can_everywhere(Ability::Manage)) {
            return Err(Error::Conflict("this would leave no admin; make someone else an admin first".into()));
        }
        // Otherwise a former admin could use a link of their own to get the role back.
        if let Some(changed) = users.iter().find(|it| it.user() == Some(user.id)) {
            db.remove_invites_of(&changed.name, &Scope::All, &changed.scope(Ability::Manage)).await?;
        }
        self.history.record(&mut db, &actor.name, Subject::Team(repo), Change::Granted { member: user.name, role });
        Ok(db.commit().await?)
    }
}
