//! The tokens that the repos on one forge share. The store never sees them unsealed.

use casebook_model::upstream::forge::Secret;

use crate::{Db, Result, Tx, database::sql::Dialect};

impl Db {
    pub async fn shared_token(&mut self, home: &str) -> Result<Option<Secret>> {
        self.first(sql!("SELECT token FROM forge_tokens WHERE home = ?", home), |row| row.get("token").map(Secret))
            .await
    }
}

impl Tx {
    pub async fn put_shared_token(&mut self, home: &str, token: &Secret) -> Result<()> {
        let insert = "INSERT INTO forge_tokens (home, token) VALUES (?, ?) ON CONFLICT (home) DO UPDATE SET token = excluded.token";
        self.run(sql!(insert, home, token.0.as_str())).await
    }

    pub async fn remove_shared_token(&mut self, home: &str) -> Result<()> {
        self.run(sql!("DELETE FROM forge_tokens WHERE home = ?", home)).await
    }

    /// While it is on, SQLite overwrites what a statement replaces. PostgreSQL has no such setting.
    pub async fn set_erasing(&mut self, is_on: bool) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            return Ok(());
        }
        self.run(sql!(if is_on { "PRAGMA secure_delete = ON" } else { "PRAGMA secure_delete = OFF" })).await
    }
}
