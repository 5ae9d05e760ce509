//! Reading rows by the million. SQLite's driver takes longer to hand over a row than SQLite takes to find it, so
//! SQLite packs each column of many rows into one JSON array.

use super::{
    row::{Row, corrupt},
    sql::{Dialect, Sql},
};
use crate::{Db, Result};

enum Column {
    Ints(Vec<Option<i64>>),
    Texts(Vec<Option<String>>),
}

impl Column {
    fn of(row: &Row, name: &str) -> Result<Self> {
        let json: String = row.get(name)?;
        let texts = |_| serde_json::from_str(&json).map(Self::Texts);
        serde_json::from_str(&json).map(Self::Ints).or_else(texts).map_err(|error| corrupt(name, error))
    }
}

/// Many rows, of which one is being read.
pub struct Packed {
    columns: Vec<(&'static str, Column)>,
    at: usize,
}

impl Packed {
    fn column(&self, name: &str) -> Result<&Column> {
        self.columns.iter().find(|it| it.0 == name).map(|it| &it.1).ok_or_else(|| corrupt(name, "it was not packed"))
    }

    pub fn int(&self, name: &str) -> Result<Option<i64>> {
        match self.column(name)? {
            Column::Ints(values) => Ok(values[self.at]),
            Column::Texts(_) => Err(corrupt(name, "it is no number")),
        }
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.column(name)? {
            Column::Texts(values) => Ok(values[self.at].clone()),
            // So a column of nothing but NULL is read.
            Column::Ints(values) => Ok(values[self.at].map(|value| value.to_string())),
        }
    }
}

impl Db {
    /// As [`Db::each`], in no order. All the rows may be in memory at once. `names` are the columns of `select`, which
    /// are whole numbers, truths or texts.
    pub(crate) async fn each_packed(
        &mut self,
        names: &[&'static str],
        select: Sql,
        mut take: impl FnMut(&Row) -> Result<()> + Send,
    ) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            return self.each(select, take).await;
        }
        let arrays = Sql::join(names.iter().map(|name| sql!("json_group_array(?) AS ?", sql!(name), sql!(name))), ", ");
        let unpack = |row: &Row| {
            let columns = names.iter().map(|name| Ok((*name, Column::of(row, name)?))).collect::<Result<_>>()?;
            let count = row.get::<i64>("count")?;
            let mut packed = Row::Packed(Packed { columns, at: 0 });
            for _ in 0..count {
                take(&packed)?;
                if let Row::Packed(rows) = &mut packed {
                    rows.at += 1;
                }
            }
            Ok(())
        };
        self.each(sql!("SELECT COUNT(*) AS count, ? FROM (?)", arrays, select), unpack).await
    }
}
