//! A whole install as lines of JSON that either database can take: a header, each table's columns and
//! then its rows, and an end line. The search index is left out, and made anew.
//!
//! It holds password hashes and unpublished bugs, so no page or route gives one out.

use std::{
    collections::BTreeMap,
    io::{BufRead, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{
    connection::check_known,
    deferred::{MOST_BYTES, MOST_ROWS},
    row::Row,
    sql::{Argument, Dialect, Sql},
};
use crate::{Db, Error, Result, Store, Tx};

const FORMAT: &str = "casebook backup";

/// Each after those that it refers to. The index of words and `report_blocks` are left out, and made anew.
pub const TABLES: &str = "repos repo_packages campaigns users grants sessions tokens invites sign_in_attempts saved_views blobs runs
    run_sources run_marks prices properties property_results calibrations taken finding_groups findings finding_texts
    imported_scores cluster_keys audits audit_findings events actions repo_settings fixes replays judgements jobs write_ups
    offers leads submissions forge_pauses hooks deliveries campaign_repos targets assignments run_tallies stage_tallies
    replay_logs source_proposals repo_setups replay_batches batch_groups request_keys change_counts transcripts
    earlier_files judge_overruns checks exchanges projects forge_tokens imports import_parts former_names
    recipients mailboxes mailed_links mails patched_lines replay_files messages stops results run_results";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Header {
        format: String,
        migration: i64,
    },
    /// `last_id` is the highest that was ever given out, so that none is used twice.
    Table {
        name: String,
        columns: Vec<String>,
        last_id: Option<i64>,
    },
    End {
        rows: u64,
    },
    #[serde(untagged)]
    Row(Vec<Json>),
}

#[derive(Clone, Copy)]
enum Kind {
    Int,
    Bool,
    Text,
    Bytes,
}

fn damaged(why: impl ToString) -> Error {
    Error::Backup(format!("the backup is damaged: {}", why.to_string()))
}

/// Only for names that the database's own catalogue has given. There are few, so they may live for good.
fn identifier(name: &str) -> Sql {
    sql!(format!("\"{name}\"").leak())
}

fn cell(row: &Row, name: &str, kind: Kind) -> Result<Json> {
    Ok(match kind {
        Kind::Int => row.opt::<i64>(name)?.into(),
        Kind::Bool => row.opt::<bool>(name)?.into(),
        Kind::Text => row.opt::<String>(name)?.into(),
        Kind::Bytes => row.opt::<Vec<u8>>(name)?.map(|bytes| BASE64_STANDARD.encode(bytes)).into(),
    })
}

fn argument(value: Json, kind: Kind) -> Result<Argument> {
    Ok(match kind {
        Kind::Int => serde_json::from_value::<Option<i64>>(value).map_err(damaged)?.into(),
        Kind::Bool => serde_json::from_value::<Option<bool>>(value).map_err(damaged)?.into(),
        Kind::Text => serde_json::from_value::<Option<String>>(value).map_err(damaged)?.into(),
        Kind::Bytes => BASE64_STANDARD.decode(value.as_str().unwrap_or("null!")).map_err(damaged)?.as_slice().into(),
    })
}

impl Db {
    /// Empty for a table that does not exist.
    async fn columns(&mut self, table: &str) -> Result<BTreeMap<String, Kind>> {
        let select = match self.dialect() {
            Dialect::Sqlite => "SELECT name, type FROM pragma_table_info(?)",
            Dialect::Postgres => "SELECT CAST(column_name AS TEXT) AS name, CAST(data_type AS TEXT) AS type FROM information_schema.columns
                WHERE table_schema = current_schema() AND table_name = ?",
        };
        let read = |row: &Row| {
            let kind = match row.get::<String>("type")?.to_lowercase().as_str() {
                "boolean" => Kind::Bool,
                "text" => Kind::Text,
                "blob" | "bytea" => Kind::Bytes,
                _ => Kind::Int,
            };
            Ok((row.get("name")?, kind))
        };
        Ok(self.all(sql!(select, table), read).await?.into_iter().collect())
    }

    async fn last_id(&mut self, table: &str) -> Result<Option<i64>> {
        let select = match self.dialect() {
            Dialect::Sqlite => "SELECT seq AS id FROM sqlite_sequence WHERE name = ?",
            Dialect::Postgres => {
                "SELECT last_value AS id FROM pg_sequences WHERE schemaname = current_schema() AND sequencename = ? || '_id_seq'"
            }
        };
        Ok(self.first(sql!(select, table), |row| row.opt("id")).await?.flatten().filter(|id| *id > 0))
    }

    async fn migration(&mut self) -> Result<i64> {
        self.value(sql!("SELECT MAX(version) AS version FROM _sqlx_migrations"), "version").await
    }
}

impl Tx {
    async fn set_last_id(&mut self, table: &str, id: i64) -> Result<()> {
        if self.dialect() == Dialect::Postgres {
            return self.run(sql!("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", table, id)).await;
        }
        self.run(sql!("DELETE FROM sqlite_sequence WHERE name = ?", table)).await?;
        self.run(sql!("INSERT INTO sqlite_sequence (name, seq) VALUES (?, ?)", table, id)).await
    }

    /// Gives how many rows there were.
    async fn load(&mut self, lines: impl Iterator<Item = Result<Line>>) -> Result<u64> {
        let mut insert = Sql::default();
        let mut kinds = Vec::new();
        let mut count = 0;
        let mut waiting = Vec::new();
        let mut size = 0;
        for line in lines {
            let line = line?;
            if waiting.len() == MOST_ROWS || size >= MOST_BYTES || !matches!(line, Line::Row(_)) {
                self.insert_rows(|values| sql!("? VALUES ?", insert.clone(), values), std::mem::take(&mut waiting))
                    .await?;
                size = 0;
            }
            match line {
                Line::Table { name, columns, last_id } => {
                    let known = self.columns(&name).await?;
                    let kind = |column: &String| {
                        known.get(column).copied().ok_or_else(|| damaged(format!("there is no column {name}.{column}")))
                    };
                    kinds = columns.iter().map(kind).collect::<Result<_>>()?;
                    if kinds.is_empty() {
                        return Err(damaged("a table has no columns"));
                    }
                    insert = sql!(
                        "INSERT INTO ? (?)",
                        identifier(&name),
                        Sql::join(columns.iter().map(|it| identifier(it)), ", ")
                    );
                    if let Some(id) = last_id {
                        self.set_last_id(&name, id).await?;
                    }
                }
                Line::Row(cells) if cells.len() == kinds.len() => {
                    let cells = cells
                        .into_iter()
                        .zip(&kinds)
                        .map(|(value, kind)| Ok(Sql::new("?", vec![argument(value, *kind)?])));
                    let row = sql!("(?)", Sql::join(cells.collect::<Result<Vec<_>>>()?, ", "));
                    size += row.size();
                    waiting.push(row);
                    count += 1;
                }
                Line::End { rows } if rows == count => return Ok(count),
                _ => return Err(damaged("its lines do not add up")),
            }
        }
        Err(damaged("it ends too soon"))
    }
}

impl Store {
    /// Writes all as it is at one moment, while others go on working. Gives how many rows there were.
    ///
    /// An earlier version's database is not migrated: the backup may be the one before an upgrade.
    pub async fn back_up(url: &str, mut to: impl Write + Send) -> Result<u64> {
        let mut put = |line: Line| {
            let written =
                serde_json::to_writer(&mut to, &line).map_err(std::io::Error::from).and_then(|()| to.write_all(b"\n"));
            written.map_err(|error| Error::Backup(format!("cannot write the backup: {error}")))
        };
        let store = Self::connect(url, false).await?;
        let mut db = store.snapshot().await?;
        let mut rows = 0;
        if db.columns("_sqlx_migrations").await?.is_empty() {
            return Err(Error::Backup("this database holds no Casebook".into()));
        }
        let migration = db.migration().await?;
        check_known(migration)?;
        put(Line::Header { format: FORMAT.into(), migration })?;
        for table in TABLES.split_whitespace() {
            let columns = db.columns(table).await?;
            if columns.is_empty() {
                continue;
            }
            put(Line::Table {
                name: table.into(),
                columns: columns.keys().cloned().collect(),
                last_id: db.last_id(table).await?,
            })?;
            let row = |row: &Row| {
                rows += 1;
                put(Line::Row(columns.iter().map(|(name, kind)| cell(row, name, *kind)).collect::<Result<_>>()?))
            };
            db.each(sql!("SELECT * FROM ?", sql!(table)), row).await?;
        }
        drop(db);
        store.close().await;
        put(Line::End { rows }).map(|()| rows)
    }

    /// Fills an empty database, wholly or not at all. A backup from an earlier version is loaded into
    /// that version's tables, and then migrated.
    pub async fn restore(url: &str, from: impl BufRead) -> Result<u64> {
        let mut lines = from.lines().map(|line| serde_json::from_str(&line.map_err(damaged)?).map_err(damaged));
        let migration = match lines.next() {
            Some(Ok(Line::Header { format, migration })) if format == FORMAT => migration,
            _ => return Err(Error::Backup("this is not a backup that Casebook wrote".into())),
        };
        let store = Self::open_at(url, Some(migration)).await?;
        let mut db = store.write().await?;
        let in_use = "SELECT 1 FROM repos UNION ALL SELECT 1 FROM users UNION ALL SELECT 1 FROM events LIMIT 1";
        if db.migration().await? != migration || db.any(sql!(in_use)).await? {
            return Err(Error::Backup("the database is not empty; restore into a new one".into()));
        }
        // A server that was started on it has left a set-up link.
        db.run(sql!("DELETE FROM invites")).await?;
        let rows = db.load(&mut lines).await?;
        // Reading to the very end also checks a compressed file's checksum.
        if lines.next().is_some() {
            return Err(damaged("its end is not as it should be"));
        }
        db.index_all_words().await?;
        if !db.columns("report_blocks").await?.is_empty() {
            db.empty_all_report_blocks().await?;
        }
        db.commit().await?;
        store.close().await;
        Self::open(url).await?.close().await;
        Ok(rows)
    }
}
