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

/// A word that more findings hold than one in so many is not listed.
const COMMON: i64 = 10;

/// Words in this order, and whether the last may be only the start of a word.
pub(crate) type Phrase = (Vec<String>, bool);
/// For each phrase, the ids of the findings that hold it. A whole list is in rising order.
pub(crate) type Holders = HashMap<Phrase, Vec<i64>>;

/// How a statement learns which findings hold a phrase.
#[derive(Clone)]
pub(crate) enum Lookup {
    /// From the index's list of all that do, or of those after an id. It costs as much as the list is long.
    List { after: Option<i64> },
    /// From these lists, which have every phrase of the query.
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
        match self {
            Self::List { after } => {
                let (id, matches) = matching(words, is_prefix, dialect);
                let later = maybe(after.map(|after| sql!("? > ?", sql!(id), after)));
                sql!("f.id IN (SELECT ? FROM finding_words WHERE ? AND ?)", sql!(id), matches, later)
            }
            Self::Among(lists) => {
                sql!("f.id + 0 IN (?)", lists.get(&(words.to_vec(), is_prefix)).map_or(&[][..], Vec::as_slice))
            }
        }
    }
}

const TEXTS: &str = "SELECT f.id, t.claim, CASE WHEN f.source_sha256 IS NOT NULL THEN f.source_name END AS file
    FROM findings f JOIN finding_texts t ON t.finding_id = f.id WHERE ?";

fn indexed_words(claim: &Claim, file: Option<&String>) -> Vec<String> {
    let texts = [&claim.title].into_iter().chain(file).chain(claim.texts().into_iter().flatten());
    let mut bytes = 0;
    let fits = |word: &String| {
        bytes += word.len();
        bytes <= INDEXED_BYTES
    };
    texts.flat_map(|text| search_words(text)).take(INDEXED_WORDS).take_while(fits).collect()
}

/// As the index would answer.
fn has_phrase(text: &[String], (words, is_prefix): &Phrase) -> bool {
    let Some((last, first)) = words.split_last() else { return false };
    let ends_it = |word: &String| if *is_prefix { word.starts_with(last.as_str()) } else { word == last };
    text.windows(words.len()).any(|window| ends_it(&window[first.len()]) && window.starts_with(first))
}

impl Db {
    /// Which of these findings hold each phrase. Reading a text is many times quicker than asking the index about it.
    pub(crate) async fn holders_among(&mut self, findings: &[i64], phrases: Vec<Phrase>) -> Result<Holders> {
        let mut lists = Holders::from_iter(phrases.into_iter().map(|phrase| (phrase, Vec::new())));
        if lists.is_empty() {
            return Ok(lists);
        }
        self.each(sql!(TEXTS, sql!("f.id IN (?)", findings)), |row| {
            let words = indexed_words(&row.json("claim")?, row.opt("file")?.as_ref());
            for (_, holders) in lists.iter_mut().filter(|(phrase, _)| has_phrase(&words, phrase)) {
                holders.push(row.get("id")?);
            }
            Ok(())
        })
        .await?;
        Ok(lists)
    }

    /// The lists of the phrases that are not common. SQLite reads all of a prefix's list anyway.
    pub(crate) async fn list_holders(&mut self, phrases: Vec<Phrase>, findings: i64) -> Result<Holders> {
        let mut lists = Holders::new();
        for (words, is_prefix) in phrases {
            let most = if is_prefix { i64::MAX } else { (findings / COMMON).max(10_000) };
            let (id, matches) = matching(&words, is_prefix, self.dialect());
            let select = sql!("SELECT ? AS id FROM finding_words WHERE ? LIMIT ?", sql!(id), matches, most);
            let mut ids = Vec::new();
            self.each_packed(&["id"], select, |row| row.get("id").map(|id| ids.push(id))).await?;
            ids.sort_unstable();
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
        let mut last = FindingId(0);
        loop {
            let page = self
                .all(sql!(TEXTS, sql!("f.id > ? ORDER BY f.id LIMIT 512", last)), |row| {
                    Ok((row.get("id")?, row.json("claim")?, row.opt("file")?))
                })
                .await?;
            page.iter().for_each(|(id, claim, file)| self.index_words(*id, claim, file.as_ref()));
            let Some((id, ..)) = page.last() else { return Ok(()) };
            last = *id;
        }
    }

    pub(crate) fn index_words(&mut self, id: FindingId, claim: &Claim, file: Option<&String>) {
        let words = indexed_words(claim, file);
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
