//! Inserts that wait, so that many rows go in one statement.
//!
//! They are written before the next other statement and at commit, so a caller cannot tell, except
//! that a run of inserts with no reads between them is fast.

use std::collections::BTreeMap;

use crate::{
    Db, Result,
    sql::{Dialect, Sql},
};

const MOST_ROWS: usize = 256;

/// In the order of writing: a table comes after those that it refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Order {
    Independent,
    Runs,
    Findings,
    Details,
}

/// Rows by the text of their statement, whose one `?` stands for the VALUES list.
#[derive(Default)]
pub(crate) struct Deferred(BTreeMap<(Order, &'static str), Vec<Sql>>);

/// The tables whose rows need their ids before they are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Numbered {
    Runs,
    Groups,
    Findings,
}

impl Db {
    pub(crate) fn defer(&mut self, order: Order, statement: &'static str, rows: impl IntoIterator<Item = Sql>) {
        self.deferred.0.entry((order, statement)).or_default().extend(rows);
    }

    pub(crate) async fn flush(&mut self) -> Result<()> {
        for ((_, statement), rows) in std::mem::take(&mut self.deferred.0) {
            let mut rows = rows.into_iter();
            // Powers of two, so that few different statements have to be prepared.
            while let Some(power) = rows.len().min(MOST_ROWS).checked_ilog2() {
                self.at_once(sql!(statement, Sql::join(rows.by_ref().take(1 << power), ", "))).await?;
            }
        }
        Ok(())
    }

    /// Takes `count` ids, in rising order. Those that go unused leave a gap.
    pub async fn reserve_ids(&mut self, table: Numbered, count: usize) -> Result<Vec<i64>> {
        let table = match table {
            Numbered::Runs => "runs",
            Numbered::Groups => "finding_groups",
            Numbered::Findings => "findings",
        };
        let statement = match self.dialect() {
            Dialect::Sqlite => {
                sql!("UPDATE sqlite_sequence SET seq = seq + ? WHERE name = ? RETURNING seq AS id", count, table)
            }
            Dialect::Postgres => {
                sql!("SELECT nextval(pg_get_serial_sequence(?, 'id')) AS id FROM generate_series(1, ?)", table, count)
            }
        };
        let ids = self.at_once(statement).await?.iter().map(|row| row.get("id")).collect::<Result<Vec<i64>>>()?;
        Ok(match (self.dialect(), &ids[..]) {
            (Dialect::Sqlite, &[last]) => (last + 1 - count as i64..=last).collect(),
            _ => ids,
        })
    }
}
