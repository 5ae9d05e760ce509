//! The index of words.

use std::{collections::HashMap, sync::Arc};

use casebook_model::{findings::claim::Claim, ids::FindingId, text::search_words};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        sql::{Dialect, Sql, maybe},
    },
};

/// PostgreSQL keeps no word position beyond 16,383, and no vector beyond 1 MB.
const INDEXED_WORDS: usize = 12_000;
const INDEXED_BYTES: usize = 500_000;

/// A word that more findings hold than one in so many is asked about finding by finding, and not listed.
const COMMON: i64 = 10;

/// Words in this order, and whether the last may be only the start of a word.
pub(crate) type Phrase = (Vec<String>, bool);
/// For each phrase, the ids of the findings that hold it, in rising order.
pub(crate) type Holders = HashMap<Phrase, Vec<i64>>;

/// How a statement learns which findings hold a phrase.
#[derive(Clone)]
pub(crate) enum Lookup {
    /// From the index's list of all that do, or of those after an id. It costs as much as the list is long.
    List { after: Option<i64> },
    /// From these lists and, for a phrase that has none, by asking the index about each finding.
    Among(Arc<Holders>),
}

/// The index's column of ids, and its condition. The words hold only letters and digits, so they need no escaping in
/// either query language.
fn matching(words: &[String], is_prefix: bool, dialect: Dialect) -> (&'static str, Sql) {
    match dialect {
        Dialect::Sqlite => {
            let phrase = format!("\"{}\"{}", words.join(" "), if is_prefix { "*" } else { "" });
            ("rowid", sql!("finding_words MATCH ?", phrase))
        }
        Dialect::Postgres => {
            let phrase = format!("'{}'{}", words.join("' <-> '"), if is_prefix { ":*" } else { "" });
            ("finding_id", sql!("words @@ CAST(? AS TSQUERY)", phrase))
        }
    }
}

impl Lookup {
    pub const ALL: Self = Self::List { after: None };

    /// True where finding `f` holds the phrase.
    pub fn holds(&self, words: &[String], is_prefix: bool, dialect: Dialect) -> Sql {
        let (id, matches) = matching(words, is_prefix, dialect);
        let holders = match self {
            Self::List { after } => {
                let later = maybe(after.map(|after| sql!("? > ?", sql!(id), after)));
                return sql!("f.id IN (SELECT ? FROM finding_words WHERE ? AND ?)", sql!(id), matches, later);
            }
            Self::Among(lists) => lists.get(&(words.to_vec(), is_prefix)),
        };
        match (holders, dialect) {
            (Some(ids), _) => sql!("f.id + 0 IN (?)", &ids[..]),
            (None, Dialect::Sqlite) => sql!("(SELECT TRUE FROM finding_words WHERE ? AND rowid = f.id)", matches),
            // As a column, so that the planner cannot turn to the index.
            (None, Dialect::Postgres) => sql!("(SELECT ? FROM finding_words WHERE finding_id = f.id)", matches),
        }
    }
}

impl Db {
    /// The lists that are cheaper to read whole than to ask about. SQLite lists a thousand findings in the time that it
    /// answers for one, and reads all of a prefix's list anyway. On PostgreSQL, asking is cheap.
    pub(crate) async fn list_holders(&mut self, phrases: Vec<Phrase>, findings: i64) -> Result<Holders> {
        let mut lists = Holders::new();
        if self.dialect() == Dialect::Postgres {
            return Ok(lists);
        }
        for (words, is_prefix) in phrases {
            let most = if is_prefix { i64::MAX } else { (findings / COMMON).max(10_000) };
            let (_, matches) = matching(&words, is_prefix, Dialect::Sqlite);
            let select = "SELECT json_group_array(rowid) AS ids FROM (SELECT rowid FROM finding_words WHERE ? ORDER BY rowid LIMIT ?)";
            let ids: Vec<i64> =
                self.first(sql!(select, matches, most), |row| row.json("ids")).await?.unwrap_or_default();
            if (ids.len() as i64) < most {
                lists.insert((words, is_prefix), ids);
            }
        }
        Ok(lists)
    }
}

impl Tx {
    /// Fills an empty search index.
    pub(crate) async fn index_all_words(&mut self) -> Result<()> {
        let select = "SELECT f.id, t.claim, CASE WHEN f.source_sha256 IS NOT NULL THEN f.source_name END AS file
            FROM findings f JOIN finding_texts t ON t.finding_id = f.id WHERE f.id > ? ORDER BY f.id LIMIT 512";
        let mut last = FindingId(0);
        loop {
            let page =
                self.all(sql!(select, last), |row| Ok((row.get("id")?, row.json("claim")?, row.opt("file")?))).await?;
            page.iter().for_each(|(id, claim, file)| self.index_words(*id, claim, file.as_ref()));
            let Some((id, ..)) = page.last() else { return Ok(()) };
            last = *id;
        }
    }

    pub(crate) fn index_words(&mut self, id: FindingId, claim: &Claim, file: Option<&String>) {
        let texts = [&claim.title].into_iter().chain(file).chain(claim.texts().into_iter().flatten());
        let mut bytes = 0;
        let fits = |word: &String| {
            bytes += word.len();
            bytes <= INDEXED_BYTES
        };
        let words: Vec<String> =
            texts.flat_map(|text| search_words(text)).take(INDEXED_WORDS).take_while(fits).collect();
        let (insert, row) = match self.dialect() {
            Dialect::Sqlite => {
                ("INSERT INTO finding_words (rowid, words) VALUES ?", sql!("(?, ?)", id, words.join(" ")))
            }
            Dialect::Postgres => {
                // A literal vector bypasses PostgreSQL's own parser. The words hold only letters and digits.
                let placed: Vec<String> =
                    words.iter().zip(1..).map(|(word, place)| format!("'{word}':{place}")).collect();
                (
                    "INSERT INTO finding_words (finding_id, words) VALUES ?",
                    sql!("(?, CAST(? AS TSVECTOR))", id, placed.join(" ")),
                )
            }
        };
        self.defer(Order::Details, insert, [row]);
    }
}
