//! Saved searches.

use casebook_api::access::SavedView;
use casebook_model::{access::Identity, ids::ViewId};

use crate::{Db, Result, Tx, database::row::Row};

impl Db {
    pub async fn views(&mut self, owner: Identity) -> Result<Vec<SavedView>> {
        let read = |row: &Row| {
            Ok(SavedView {
                id: row.get("id")?,
                name: row.get("name")?,
                query: row.get("query")?,
                each: row.get("lists_each")?,
            })
        };
        self.all(sql!("SELECT * FROM saved_views WHERE owner = ? ORDER BY id", owner), read).await
    }
}

impl Tx {
    /// Saves a view, replacing the owner's view of the same name.
    pub async fn put_view(&mut self, owner: Identity, name: &str, query: &str, each: bool) -> Result<ViewId> {
        let insert = "INSERT INTO saved_views (owner, name, query, lists_each) VALUES (?, ?, ?, ?)
            ON CONFLICT (owner, name) DO UPDATE SET query = excluded.query, lists_each = excluded.lists_each RETURNING id";
        self.value(sql!(insert, owner, name, query, each), "id").await
    }

    pub async fn remove_view(&mut self, owner: Identity, id: ViewId) -> Result<bool> {
        self.any(sql!("DELETE FROM saved_views WHERE owner = ? AND id = ? RETURNING id", owner, id)).await
    }
}
