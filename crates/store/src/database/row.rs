//! Reading typed values from a row of either database.

use std::{fmt::Display, str::FromStr};

use casebook_model::{Time, findings::cases::Cases, ids::*, money::Usd};
use serde::de::DeserializeOwned;
use sqlx::{Row as _, postgres::PgRow, sqlite::SqliteRow};

use super::packed::Packed;
use crate::{Error, Result};

pub enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
    Packed(Packed),
}

pub trait Cell: Sized {
    fn read(row: &Row, column: &str) -> Result<Option<Self>>;
}

pub(crate) fn corrupt(column: &str, cause: impl Display) -> Error {
    Error::Corrupt { column: column.into(), cause: cause.to_string() }
}

impl Row {
    pub fn opt<T: Cell>(&self, column: &str) -> Result<Option<T>> {
        T::read(self, column)
    }

    pub fn get<T: Cell>(&self, column: &str) -> Result<T> {
        self.opt(column)?.ok_or_else(|| corrupt(column, "NULL"))
    }

    pub fn opt_word<T: FromStr<Err: Display>>(&self, column: &str) -> Result<Option<T>> {
        self.opt::<String>(column)?.map(|word| word.parse().map_err(|error| corrupt(column, error))).transpose()
    }

    pub fn word<T: FromStr<Err: Display>>(&self, column: &str) -> Result<T> {
        self.opt_word(column)?.ok_or_else(|| corrupt(column, "NULL"))
    }

    pub fn opt_json<T: DeserializeOwned>(&self, column: &str) -> Result<Option<T>> {
        self.opt::<String>(column)?
            .map(|text| serde_json::from_str(&text).map_err(|error| corrupt(column, error)))
            .transpose()
    }

    pub fn json<T: DeserializeOwned>(&self, column: &str) -> Result<T> {
        self.opt_json(column)?.ok_or_else(|| corrupt(column, "NULL"))
    }

    pub fn json_or_default<T: DeserializeOwned + Default>(&self, column: &str) -> Result<T> {
        Ok(self.opt_json(column)?.unwrap_or_default())
    }

    /// The columns `passed`, `failed` and `discarded`.
    pub fn cases(&self) -> Result<Cases> {
        Ok(Cases { passed: self.opt("passed")?, failed: self.opt("failed")?, discarded: self.opt("discarded")? })
    }
}

macro_rules! native_cells {
    ($($type:ty: $unpack:expr;)+) => {$(
        impl Cell for $type {
            fn read(row: &Row, column: &str) -> Result<Option<Self>> {
                let unpack: fn(&Packed, &str) -> Result<Option<Self>> = $unpack;
                Ok(match row {
                    // SQLite's types belong to values, not columns, so there is nothing to check.
                    Row::Sqlite(row) => row.try_get_unchecked(column)?,
                    Row::Postgres(row) => row.try_get(column)?,
                    Row::Packed(rows) => unpack(rows, column)?,
                })
            }
        }
    )+};
}

native_cells! {
    i64: Packed::int;
    bool: |rows, column| Ok(rows.int(column)?.map(|value| value != 0));
    String: Packed::text;
    Vec<u8>: |_, column| Err(corrupt(column, "bytes cannot be packed"));
}

macro_rules! integer_cells {
    ($($type:ty: $convert:expr;)+) => {$(
        impl Cell for $type {
            fn read(row: &Row, column: &str) -> Result<Option<Self>> {
                let convert: fn(i64) -> Option<Self> = $convert;
                i64::read(row, column)?.map(|value| convert(value).ok_or_else(|| corrupt(column, value))).transpose()
            }
        }
    )+};
}

integer_cells! {
    u32: |it| it.try_into().ok();
    u8: |it| it.try_into().ok();
    Time: Time::from_timestamp_micros;
    Usd: |it| Some(Usd::from_nanos(it));
}

macro_rules! id_cells {
    ($($id:ident),+) => { integer_cells! { $($id: |it| Some($id(it));)+ } };
}

casebook_model::with_ids!(id_cells);
