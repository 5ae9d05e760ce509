//! The index of words.

use casebook_model::{findings::claim::Claim, ids::FindingId, text::search_words};

use crate::{
    Result, Tx,
    database::{
        deferred::Order,
        sql::{Dialect, Sql, maybe},
    },
};

/// PostgreSQL keeps no word position beyond 16,383, and no vector beyond 1 MB.
const INDEXED_WORDS: usize = 12_000;
const INDEXED_BYTES: usize = 500_000;

/// How a statement learns which findings hold a phrase.
#[derive(Clone, Copy)]
pub(crate) enum Lookup {
    /// From the list of all that do, or of those after an id. It costs as much as the list is long.
    List { after: Option<i64> },
    /// By asking about each finding that it meets.
    Each,
}

impl Lookup {
    pub const ALL: Self = Self::List { after: None };

    /// True where finding `f` holds the phrase. The words hold only letters and digits, so they need no escaping in
    /// either query language.
    pub fn holds(self, words: &[String], is_prefix: bool, dialect: Dialect) -> Sql {
        let (id, matches) = match dialect {
            Dialect::Sqlite => {
                let phrase = format!("\"{}\"{}", words.join(" "), if is_prefix { "*" } else { "" });
                ("rowid", sql!("finding_words MATCH ?", phrase))
            }
            Dialect::Postgres => {
                let phrase = format!("'{}'{}", words.join("' <-> '"), if is_prefix { ":*" } else { "" });
                ("finding_id", sql!("words @@ CAST(? AS TSQUERY)", phrase))
            }
        };
        match (self, dialect) {
            (Self::List { after }, _) => {
                let later = maybe(after.map(|after| sql!("? > ?", sql!(id), after)));
                sql!("f.id IN (SELECT ? FROM finding_words WHERE ? AND ?)", sql!(id), matches, later)
            }
            (Self::Each, Dialect::Sqlite) => sql!("(SELECT TRUE FROM finding_words WHERE ? AND rowid = f.id)", matches),
            // As a column, so that the planner cannot turn to the index.
            (Self::Each, Dialect::Postgres) => sql!("(SELECT ? FROM finding_words WHERE finding_id = f.id)", matches),
        }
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
