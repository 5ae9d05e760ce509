//! The record that undo works from.

use casebook_model::{access::Identity, ids::ActionId};

use super::state::FindingState;
use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::json},
};

pub struct Action {
    pub summary: String,
    pub notices: Vec<String>,
    pub undone: bool,
    pub before: Vec<FindingState>,
    pub after: Vec<FindingState>,
}

/// The owner of an action that no person took.
const NOBODY: &str = "nobody";

impl Db {
    /// One of the owner's, or of nobody's.
    pub async fn action(&mut self, owner: Identity, id: ActionId) -> Result<Option<Action>> {
        let read = |row: &Row| {
            Ok(Action {
                summary: row.get("summary")?,
                notices: row.json("notices")?,
                undone: row.get("undone")?,
                before: row.json("states_before")?,
                after: row.json("states_after")?,
            })
        };
        self.first(sql!("SELECT * FROM actions WHERE id = ? AND owner IN (?, ?)", id, owner, NOBODY), read).await
    }
}

impl Tx {
    pub async fn add_action(&mut self, owner: Option<Identity>, action: &Action) -> Result<ActionId> {
        let insert = "INSERT INTO actions (owner, summary, notices, states_before, states_after) VALUES (?, ?, ?, ?, ?) RETURNING id";
        self.value(
            sql!(
                insert,
                owner.map_or(sql!("?", NOBODY), |it| sql!("?", it)),
                action.summary.as_str(),
                json(&action.notices),
                json(&action.before),
                json(&action.after)
            ),
            "id",
        )
        .await
    }

    /// False if it was undone already.
    pub async fn mark_undone(&mut self, id: ActionId) -> Result<bool> {
        self.any(sql!("UPDATE actions SET undone = TRUE WHERE id = ? AND NOT undone RETURNING id", id)).await
    }
}
