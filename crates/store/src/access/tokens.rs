//! API tokens. Only their digests are stored.

use casebook_api::access::Token;
use casebook_model::{
    Time,
    access::{Grant, Scope},
    ids::{RepoId, TokenId},
};

use super::accounts::{grant, named_grant};
use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::within},
};

pub struct NewToken<'a> {
    pub hash: &'a str,
    pub name: &'a str,
    pub grant: Grant,
    pub created_by: &'a str,
    pub created_at: Time,
}

pub struct TokenHolder {
    pub id: TokenId,
    pub name: String,
    pub grant: Grant,
    pub last_used_at: Option<Time>,
}

impl Db {
    pub async fn token_holder(&mut self, hash: &str) -> Result<Option<TokenHolder>> {
        let read = |row: &Row| {
            Ok(TokenHolder {
                id: row.get("id")?,
                name: row.get("name")?,
                grant: grant(row)?,
                last_used_at: row.opt("last_used_at")?,
            })
        };
        self.first(sql!("SELECT * FROM tokens WHERE hash = ? AND NOT revoked", hash), read).await
    }

    pub async fn tokens(&mut self, scope: &Scope) -> Result<Vec<Token>> {
        let select = "SELECT t.*, r.name AS repo FROM tokens t LEFT JOIN repos r ON r.id = t.repo_id WHERE ? ORDER BY t.revoked, t.id DESC";
        let read = |row: &Row| {
            Ok(Token {
                id: row.get("id")?,
                name: row.get("name")?,
                grant: named_grant(row)?,
                created_by: row.get("created_by")?,
                created_at: row.get("created_at")?,
                last_used_at: row.opt("last_used_at")?,
                revoked: row.get("revoked")?,
            })
        };
        self.all(sql!(select, within("t.repo_id", scope)), read).await
    }
}

impl Tx {
    pub async fn add_token(&mut self, new: NewToken<'_>) -> Result<TokenId> {
        let insert = "INSERT INTO tokens (hash, name, role, repo_id, created_by, created_at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        self.value(
            sql!(insert, new.hash, new.name, new.grant.role.word(), new.grant.repo, new.created_by, new.created_at),
            "id",
        )
        .await
    }

    pub async fn touch_token(&mut self, id: TokenId, now: Time) -> Result<()> {
        self.run(sql!("UPDATE tokens SET last_used_at = ? WHERE id = ?", now, id)).await
    }

    /// Revokes a live token within the scope, and gives its name and repo.
    pub async fn revoke_token(&mut self, id: TokenId, scope: &Scope) -> Result<Option<(String, Option<RepoId>)>> {
        let update = "UPDATE tokens SET revoked = TRUE WHERE id = ? AND NOT revoked AND ? RETURNING name, repo_id";
        self.first(sql!(update, id, within("repo_id", scope)), |row| Ok((row.get("name")?, row.opt("repo_id")?))).await
    }
}
