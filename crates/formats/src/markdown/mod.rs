//! Bug reports written in Markdown.
//!
//! A file is cut into [`blocks`], those are [`split`] where it tells of several bugs, and a [`reader`] makes a claim of
//! each part. Headings and fields are known by their [`words`], in any order and letter case.

mod blocks;
mod reader;
mod split;
mod table;
mod words;

use std::collections::HashMap;

use casebook_model::{findings::claim::Claim, text::without_ansi};

use self::{blocks::Document, reader::Reader};
use crate::{ReadError, decode, pasted};

pub struct Report {
    pub claim: Claim,
    /// It has the marks of a bug report, which a README or a guide has not.
    pub is_plainly_one: bool,
}

fn document(bytes: &[u8]) -> Result<Document, ReadError> {
    let text = decode::text(bytes)?;
    let text = without_ansi(&text);
    Ok(Document::of(&pasted::with_plain_spaces(&text)))
}

fn whole(document: &Document) -> Result<Report, ReadError> {
    if document.is_template() {
        return Err(ReadError::Template);
    }
    Reader::of(&document.front_matter, &document.blocks).finish()
}

/// The file as one report, whatever it holds.
pub fn report(bytes: &[u8]) -> Result<Claim, ReadError> {
    Ok(whole(&document(bytes)?)?.claim)
}

/// One for each bug that the file tells of.
pub fn reports(bytes: &[u8]) -> Result<Vec<Report>, ReadError> {
    let document = document(bytes)?;
    let Some(mut reports) = split::bugs(&document).or_else(|| table::bugs(&document)) else {
        return Ok(vec![whole(&document)?]);
    };
    // Those of one file are told apart by their titles.
    let mut seen: HashMap<String, usize> = HashMap::new();
    for Report { claim, .. } in &mut reports {
        if let nth @ 2.. = *seen.entry(claim.title.clone()).and_modify(|count| *count += 1).or_insert(1) {
            claim.title = format!("{} ({nth})", claim.title);
        }
    }
    Ok(reports)
}
