//! Users, their roles, sessions and invitations.

use casebook_api::access::{Invite, Member, NamedGrant};
use casebook_model::{
    Time,
    access::{Actor, Grant, Identity, Role, Scope},
    ids::{InviteId, RepoId, UserId},
};

use crate::{
    Db, Result, Tx,
    database::{
        row::Row,
        sql::{Sql, within},
    },
};

pub struct Credentials {
    pub id: UserId,
    pub name: String,
    pub password_hash: String,
}

pub struct NewInvite<'a> {
    pub hash: &'a str,
    pub grant: Grant,
    /// It creates the first admin, and lapses as soon as there is any user.
    pub is_setup: bool,
    pub created_by: &'a str,
    pub expires_at: Time,
}

pub struct OpenInvite {
    pub id: InviteId,
    pub grant: Grant,
    pub named: NamedGrant,
    pub is_setup: bool,
}

/// Recent sign-in attempts that did not succeed.
pub struct Attempts {
    pub on_account: i64,
    pub from_client: i64,
    pub both: i64,
}

pub(crate) fn grant(row: &Row) -> Result<Grant> {
    Ok(Grant { role: row.word("role")?, repo: row.opt("repo_id")? })
}

pub(crate) fn named_grant(row: &Row) -> Result<NamedGrant> {
    Ok(NamedGrant { role: row.word("role")?, repo: row.opt("repo")? })
}

const INVITES: &str = "SELECT i.*, r.name AS repo FROM invites i LEFT JOIN repos r ON r.id = i.repo_id
    WHERE i.expires_at > ? AND ? ORDER BY i.id DESC";

impl Db {
    pub async fn has_users(&mut self) -> Result<bool> {
        self.any(sql!("SELECT id FROM users LIMIT 1")).await
    }

    pub async fn credentials(&mut self, name: &str) -> Result<Option<Credentials>> {
        let read = |row: &Row| {
            Ok(Credentials { id: row.get("id")?, name: row.get("name")?, password_hash: row.get("password_hash")? })
        };
        self.first(sql!("SELECT * FROM users WHERE folded = ?", name.to_lowercase()), read).await
    }

    async fn actors(&mut self, condition: Sql) -> Result<Vec<Actor>> {
        let select = "SELECT u.id, u.name, g.role, g.repo_id FROM users u LEFT JOIN grants g ON g.user_id = u.id WHERE ? ORDER BY u.id";
        let read = |row: &Row| {
            let grant = row.opt::<String>("role")?.map(|_| grant(row)).transpose()?;
            Ok(Actor {
                seen: None,
                identity: Identity::User(row.get("id")?),
                name: row.get("name")?,
                grants: grant.into_iter().collect(),
            })
        };
        let mut actors = self.all(sql!(select, condition), read).await?;
        actors.dedup_by(|next, kept| {
            next.identity == kept.identity && {
                kept.grants.append(&mut next.grants);
                true
            }
        });
        Ok(actors)
    }

    pub async fn users(&mut self) -> Result<Vec<Actor>> {
        self.actors(sql!("TRUE")).await
    }

    pub async fn session_holder(&mut self, hash: &str, now: Time) -> Result<Option<Actor>> {
        Ok(self
            .actors(sql!("u.id = (SELECT user_id FROM sessions WHERE hash = ? AND expires_at > ?)", hash, now))
            .await?
            .pop())
    }

    /// The users with a role within the scope, with those roles alone. [`Scope::All`] lists every user.
    pub async fn members(&mut self, scope: &Scope) -> Result<Vec<Member>> {
        let select = "SELECT u.id, u.name, g.role, r.name AS repo FROM users u LEFT JOIN grants g ON g.user_id = u.id
            LEFT JOIN repos r ON r.id = g.repo_id WHERE ? ORDER BY u.id, COALESCE(r.id, 0)";
        let read = |row: &Row| {
            let grant = row.opt::<String>("role")?.map(|_| named_grant(row)).transpose()?;
            Ok(Member { id: row.get("id")?, name: row.get("name")?, grants: grant.into_iter().collect() })
        };
        let mut members = self.all(sql!(select, within("g.repo_id", scope)), read).await?;
        members.dedup_by(|next, kept| {
            next.id == kept.id && {
                kept.grants.append(&mut next.grants);
                true
            }
        });
        Ok(members)
    }

    pub async fn open_invite(&mut self, hash: &str, now: Time) -> Result<Option<OpenInvite>> {
        let usable = sql!("i.hash = ? AND NOT (i.is_setup AND EXISTS (SELECT 1 FROM users))", hash);
        let read = |row: &Row| {
            Ok(OpenInvite {
                id: row.get("id")?,
                grant: grant(row)?,
                named: named_grant(row)?,
                is_setup: row.get("is_setup")?,
            })
        };
        self.first(sql!(INVITES, now, usable), read).await
    }

    pub async fn invites(&mut self, scope: &Scope, now: Time) -> Result<Vec<Invite>> {
        let read = |row: &Row| {
            Ok(Invite {
                id: row.get("id")?,
                grant: named_grant(row)?,
                created_by: row.get("created_by")?,
                expires_at: row.get("expires_at")?,
                mail: None,
            })
        };
        let mut invites =
            self.all(sql!(INVITES, now, sql!("NOT i.is_setup AND ?", within("i.repo_id", scope))), read).await?;
        let mut mails = self.mails_of_invitations(&Vec::from_iter(invites.iter().map(|invite| invite.id))).await?;
        for invite in &mut invites {
            invite.mail = mails.remove(&invite.id);
        }
        Ok(invites)
    }
}

impl Tx {
    /// Holds off other changes to users, passwords and roles until the transaction ends.
    pub async fn lock_team(&mut self) -> Result<()> {
        self.lock(sql!("LOCK TABLE grants IN SHARE ROW EXCLUSIVE MODE")).await
    }

    pub async fn add_user(&mut self, name: &str, password_hash: &str) -> Result<UserId> {
        let insert = "INSERT INTO users (name, folded, password_hash) VALUES (?, ?, ?) RETURNING id";
        self.value(sql!(insert, name, name.to_lowercase(), password_hash), "id").await
    }

    /// Sets a password, and signs the user out everywhere. Lock the team first, so that no sign-in slips in between.
    pub async fn set_password(&mut self, user: UserId, password_hash: &str) -> Result<()> {
        self.run(sql!("UPDATE users SET password_hash = ? WHERE id = ?", password_hash, user)).await?;
        self.run(sql!("DELETE FROM sign_in_attempts WHERE account = (SELECT folded FROM users WHERE id = ?)", user))
            .await?;
        self.remove_mailed_links(user).await?;
        self.run(sql!("DELETE FROM sessions WHERE user_id = ?", user)).await
    }

    pub async fn add_session(&mut self, hash: &str, user: UserId, now: Time, expires_at: Time) -> Result<()> {
        self.run(sql!("DELETE FROM sessions WHERE user_id = ? AND expires_at <= ?", user, now)).await?;
        self.run(sql!("INSERT INTO sessions (hash, user_id, expires_at) VALUES (?, ?, ?)", hash, user, expires_at))
            .await
    }

    pub async fn remove_session(&mut self, hash: &str) -> Result<()> {
        self.run(sql!("DELETE FROM sessions WHERE hash = ?", hash)).await
    }

    /// Forgets attempts from before `since`, and counts the rest.
    pub async fn attempts(&mut self, account: &str, client: &str, since: Time) -> Result<Attempts> {
        self.lock(sql!("LOCK TABLE sign_in_attempts IN SHARE ROW EXCLUSIVE MODE")).await?;
        self.run(sql!("DELETE FROM sign_in_attempts WHERE at < ?", since)).await?;
        let select = "SELECT account = ? AS on_account, client = ? AS from_client FROM sign_in_attempts WHERE account = ? OR client = ?";
        let read = |row: &Row| Ok((row.get::<bool>("on_account")?, row.get::<bool>("from_client")?));
        let rows = self.all(sql!(select, account, client, account, client), read).await?;
        let count = |test: fn(&&(bool, bool)) -> bool| rows.iter().filter(test).count() as i64;
        Ok(Attempts { on_account: count(|it| it.0), from_client: count(|it| it.1), both: count(|it| it.0 && it.1) })
    }

    pub async fn add_attempt(&mut self, account: &str, client: &str, now: Time) -> Result<()> {
        self.run(sql!("INSERT INTO sign_in_attempts (account, client, at) VALUES (?, ?, ?)", account, client, now))
            .await
    }

    pub async fn forgive_attempts(&mut self, account: &str, client: &str) -> Result<()> {
        self.run(sql!("DELETE FROM sign_in_attempts WHERE account = ? AND client = ?", account, client)).await
    }

    /// Sets or, given `None`, removes a user's role in one repo or overall.
    pub async fn set_role(&mut self, user: UserId, repo: Option<RepoId>, role: Option<Role>) -> Result<()> {
        self.run(sql!("DELETE FROM grants WHERE user_id = ? AND COALESCE(repo_id, 0) = COALESCE(?, 0)", user, repo))
            .await?;
        let Some(role) = role else { return Ok(()) };
        self.run(sql!("INSERT INTO grants (user_id, repo_id, role) VALUES (?, ?, ?)", user, repo, role.word())).await
    }

    pub async fn add_invite(&mut self, new: NewInvite<'_>) -> Result<InviteId> {
        let insert = "INSERT INTO invites (hash, role, repo_id, is_setup, created_by, expires_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        let NewInvite { hash, grant, is_setup, created_by, expires_at } = new;
        self.value(sql!(insert, hash, grant.role.word(), grant.repo, is_setup, created_by, expires_at), "id").await
    }

    /// Deletes the open invitations that someone made within `among`, other than those within `kept`.
    pub async fn remove_invites_of(&mut self, maker: &str, among: &Scope, kept: &Scope) -> Result<()> {
        self.run(sql!(
            "DELETE FROM invites WHERE created_by = ? AND NOT is_setup AND ? AND NOT COALESCE(?, FALSE)",
            maker,
            within("repo_id", among),
            within("repo_id", kept)
        ))
        .await
    }

    /// Deletes an invitation within the scope, and gives what it granted.
    pub async fn remove_invite(&mut self, id: InviteId, scope: &Scope) -> Result<Option<Grant>> {
        self.first(
            sql!("DELETE FROM invites WHERE id = ? AND ? RETURNING role, repo_id", id, within("repo_id", scope)),
            grant,
        )
        .await
    }
}
