//! Inserts that wait, so that many rows go in one statement.
//!
//! They are written before the next other statement and at commit, so a caller cannot tell, except
//! that a run of inserts with no reads between them is fast.

use std::collections::BTreeMap;

use super::sql::{Dialect, Sql};
use crate::{Db, Result, Tx};

pub(crate) const MOST_ROWS: usize = 256;
/// A driver copies a statement's values several times. A row that is larger goes alone.
pub(crate) const MOST_BYTES: usize = 4 << 20;

/// How many of the first rows fit into one statement.
fn fitting(rows: &[Sql]) -> usize {
    let sizes = rows.iter().take(MOST_ROWS).scan(0, |size, row| {
        *size += row.size();
        Some(*size)
    });
    sizes.take_while(|size| *size <= MOST_BYTES).count().max(rows.len().min(1))
}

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
    pub(crate) async fn flush(&mut self) -> Result<()> {
        for ((_, statement), rows) in std::mem::take(&mut self.deferred.0) {
            self.insert_rows(|values| sql!(statement, values), rows).await?;
        }
        Ok(())
    }

    /// `statement` is given a VALUES list.
    pub(crate) async fn insert_rows(&mut self, statement: impl Fn(Sql) -> Sql, rows: Vec<Sql>) -> Result<()> {
        let mut rows = rows.into_iter();
        // Powers of two, so that few different statements have to be prepared.
        while let Some(power) = fitting(rows.as_slice()).checked_ilog2() {
            self.at_once(statement(Sql::join(rows.by_ref().take(1 << power), ", "))).await?;
        }
        Ok(())
    }
}

impl Tx {
    /// Runs a statement that takes a VALUES list, for any number of rows. Both databases name its columns `column1` and so on.
    pub(crate) async fn for_rows(&mut self, statement: impl Fn(Sql) -> Sql, rows: Vec<Sql>) -> Result<()> {
        self.flush().await?;
        self.insert_rows(statement, rows).await
    }

    pub(crate) fn defer(&mut self, order: Order, statement: &'static str, rows: impl IntoIterator<Item = Sql>) {
        self.deferred.0.entry((order, statement)).or_default().extend(rows);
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
