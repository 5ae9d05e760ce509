//! Becoming and being a user: the first admin, invitations, passwords and sessions.

use casebook_api::{access::NamedGrant, history::Change};
use casebook_model::{
    access::{Ability, Actor, Grant, Role},
    ids::UserId,
    mistake::InField,
    text::{check_name, clipped},
};
use casebook_store::{Credentials, Db, NewInvite, OpenInvite, Subject, Tx};
use chrono::TimeDelta;

use super::{
    AccessService,
    secrets::{digest, hash_password, new_secret, verify_password},
};
use crate::{Error, Result, guard};

pub const SESSION_DAYS: i64 = 30;
const THROTTLE_MINUTES: i64 = 15;
/// Failures allowed in that time. The limit on an account alone is high, so that a stranger
/// cannot easily lock its owner out.
const FROM_CLIENT_ON_ACCOUNT: i64 = 5;
const FROM_CLIENT: i64 = 50;
const ON_ACCOUNT: i64 = 50;
const WRONG_PASSWORD: Error = Error::Unauthenticated("the name or the password is wrong");

/// What a link offers, shown before it is used.
pub struct Invitation {
    pub grant: NamedGrant,
    pub is_setup: bool,
}

/// The value that a form must echo. Only a page served to the cookie's holder can know it.
pub fn anti_forgery_token(cookie: &str) -> String {
    digest(&format!("form:{cookie}"))
}

impl AccessService {
    /// The secret of a new link that creates the first admin, or `None` once there is a user.
    pub async fn setup_secret(&self) -> Result<Option<String>> {
        let mut db = self.store.write().await?;
        if db.has_users().await? {
            return Ok(None);
        }
        let secret = new_secret();
        let grant = Grant { role: Role::Admin, repo: None };
        let expires_at = self.clock.now() + TimeDelta::days(1);
        db.add_invite(NewInvite { hash: &digest(&secret), grant, is_setup: true, created_by: "setup", expires_at })
            .await?;
        db.commit().await?;
        Ok(Some(secret))
    }

    pub async fn needs_setup(&self) -> Result<bool> {
        Ok(!self.store.read().await?.has_users().await?)
    }

    /// Looks at a link without using it up.
    pub async fn invitation(&self, secret: &str) -> Result<Invitation> {
        let invite = self.open_invite(&mut self.store.read().await?, secret).await?;
        Ok(Invitation { grant: invite.named, is_setup: invite.is_setup })
    }

    /// Uses up a link to create a user, and gives the secret of a session.
    pub async fn join(&self, secret: &str, name: &str, password: &str) -> Result<String> {
        self.invitation(secret).await?;
        let name = name.trim();
        check_name("the name", name).in_field("name")?;
        if ["me", "none", "command line"].contains(&name.to_lowercase().as_str()) || name.ends_with("(token)") {
            return Err(Error::in_field("name", format!("the name `{name}` is reserved")));
        }
        let hash = hash_password(password).await?;

        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let invite = self.open_invite(&mut db, secret).await?;
        if db.credentials(name).await?.is_some() {
            return Err(Error::Conflict(format!(
                "the name `{name}` is taken; if it is yours, sign in and open this link again"
            )));
        }
        let user = db.add_user(name, &hash).await?;
        self.use_invite(&mut db, &invite, user, name).await?;
        self.start_session(db, user).await
    }

    /// Uses up a link to give a signed-in user one more role.
    pub async fn accept_invitation(&self, actor: &Actor, secret: &str) -> Result<()> {
        let user = actor.user().ok_or(Error::Forbidden("only a user can accept an invitation".into()))?;
        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let invite = self.open_invite(&mut db, secret).await?;
        if actor.grants.iter().any(|held| held.repo == invite.grant.repo && held.role >= invite.grant.role) {
            return Err(Error::Conflict(
                "you have this role, or a higher one, already; the link is still unused".into(),
            ));
        }
        self.use_invite(&mut db, &invite, user, &actor.name).await?;
        Ok(db.commit().await?)
    }

    async fn open_invite(&self, db: &mut Db, secret: &str) -> Result<OpenInvite> {
        let invite = db.open_invite(&digest(secret), self.clock.now()).await?;
        invite.ok_or(Error::Forbidden(
            "this link was used or revoked, or it has expired; ask an admin for a new one".into(),
        ))
    }

    async fn use_invite(&self, db: &mut Tx, invite: &OpenInvite, user: UserId, name: &str) -> Result<()> {
        db.remove_invite(invite.id, &casebook_model::access::Scope::All).await?;
        db.set_role(user, invite.grant.repo, Some(invite.grant.role)).await?;
        self.history.record(db, name, Subject::Team(invite.grant.repo), Change::Joined);
        Ok(())
    }

    /// Checks a password, and gives the secret of a session. `client` is the caller's address.
    pub async fn sign_in(&self, name: &str, password: &str, client: &str) -> Result<String> {
        let (db, user) = self.write_with_password(name, password, client).await?;
        self.start_session(db, user).await
    }

    /// Checks a password, and begins a transaction during which it stays the user's.
    ///
    /// The check is slow, so it holds no lock, and the password may be changed meanwhile. Whatever sets a password
    /// locks the team, so a second look under that lock settles which came first.
    async fn write_with_password(&self, name: &str, password: &str, client: &str) -> Result<(Tx, UserId)> {
        let account = clipped(name.trim(), 200).to_lowercase();
        // The attempt is counted before the slow check, so that parallel guesses count too.
        let mut db = self.store.write().await?;
        let attempts = db.attempts(&account, client, self.clock.now() - TimeDelta::minutes(THROTTLE_MINUTES)).await?;
        if attempts.both >= FROM_CLIENT_ON_ACCOUNT
            || attempts.from_client >= FROM_CLIENT
            || attempts.on_account >= ON_ACCOUNT
        {
            return Err(Error::Throttled { minutes: THROTTLE_MINUTES });
        }
        db.add_attempt(&account, client, self.clock.now()).await?;
        let checked_hash = db.credentials(&account).await?.map(|it| it.password_hash);
        db.commit().await?;

        if !verify_password(password, checked_hash.clone()).await? {
            return Err(WRONG_PASSWORD);
        }

        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let Credentials { id, password_hash, .. } = db.credentials(&account).await?.ok_or(WRONG_PASSWORD)?;
        if Some(password_hash) != checked_hash {
            return Err(WRONG_PASSWORD);
        }
        db.forgive_attempts(&account, client).await?;
        Ok((db, id))
    }

    pub(crate) async fn start_session(&self, mut db: Tx, user: UserId) -> Result<String> {
        let secret = new_secret();
        let now = self.clock.now();
        db.add_session(&digest(&secret), user, now, now + TimeDelta::days(SESSION_DAYS)).await?;
        db.commit().await?;
        Ok(secret)
    }

    pub async fn session_actor(&self, secret: &str) -> Result<Option<Actor>> {
        Ok(self.store.read().await?.session_holder(&digest(secret), self.clock.now()).await?)
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let mut db = self.store.write().await?;
        db.remove_session(&digest(secret)).await?;
        Ok(db.commit().await?)
    }

    /// Begins a change for which a member gives their password again. A wrong one is a mistake in the field `current`,
    /// and counts as a failed sign-in.
    pub(crate) async fn write_with_current_password(&self, actor: &Actor, password: &str, client: &str) -> Result<Tx> {
        match self.write_with_password(&actor.name, password, client).await {
            Ok((db, _)) => Ok(db),
            Err(Error::Unauthenticated(_)) => Err(Error::in_field("current", "the current password is wrong")),
            Err(other) => Err(other),
        }
    }

    /// Changes one's own password, ends every session, and gives the secret of a new one.
    pub async fn change_password(&self, actor: &Actor, current: &str, new: &str, client: &str) -> Result<String> {
        let user = actor.user().ok_or(Error::Forbidden("only a user has a password".into()))?;
        let hash = hash_password(new).await?;
        let mut db = self.write_with_current_password(actor, current, client).await?;
        db.set_password(user, &hash).await?;
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(None),
            Change::PasswordSet { member: actor.name.clone() },
        );
        self.start_session(db, user).await
    }

    /// Gives a member a new random password, and ends their sessions.
    pub async fn reset_password(&self, actor: &Actor, name: &str) -> Result<String> {
        guard::require(actor, Ability::Manage, None)?;
        let password: String = new_secret().chars().take(24).collect();
        let hash = hash_password(&password).await?;
        let mut db = self.store.write().await?;
        db.lock_team().await?;
        let user = db.credentials(name).await?.ok_or_else(|| Error::NotFound(format!("the member `{name}`")))?;
        db.set_password(user.id, &hash).await?;
        self.history.record(&mut db, &actor.name, Subject::Team(None), Change::PasswordSet { member: user.name });
        db.commit().await?;
        Ok(password)
    }
}
