//! Files that tell of several bugs.

use super::{
    Report,
    blocks::{Block, Document, LABEL_LEVEL},
    reader::Reader,
    words::{self, Field, Section},
};

/// A heading, with all that is under it.
struct Part<'a> {
    blocks: &'a [Block],
    words: &'a str,
    /// The heading that it is under.
    above: Option<&'a str>,
}

impl Part<'_> {
    /// False for a section of a report, and for what stands within one.
    fn may_be_bug(&self) -> bool {
        let is_section = Section::is_named_by(self.words) || Field::of(self.words).is_some();
        // Within one report, the ways to reproduce or to fix it are often numbered too.
        let is_detail =
            self.above.is_some_and(|above| Section::is_named_by(above) && Section::of(above) != Some(Section::Summary));
        !is_section && !is_detail
    }

    /// A bug is numbered as one, or has the fields or sections of a report to itself.
    fn is_bug(&self) -> bool {
        let needed = if words::is_numbered(self.words) || words::says_bug(self.words) { 1 } else { 2 };
        self.may_be_bug() && (words::numbers_bug(self.words) || self.signs() >= needed)
    }

    fn signs(&self) -> usize {
        let reader = Reader::of_part(self.blocks);
        reader.signs() + usize::from(reader.has_labelled_fault())
    }

    /// One that has too few signs by itself is a bug if it stands in a list of bugs, and is numbered or has a sign.
    fn is_bug_among(&self, bugs: &[Part]) -> bool {
        let mut siblings = bugs.iter().filter(|bug| bug.above == self.above);
        let is_numbered_alike =
            words::is_numbered(self.words) && siblings.clone().any(|bug| words::is_numbered(bug.words));
        self.may_be_bug() && (is_numbered_alike || (siblings.next().is_some() && self.signs() > 0))
    }
}

fn parts(blocks: &[Block], level: usize) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut above = None;
    for blocks in blocks.chunk_by(|_, next| next.heading().is_none_or(|it| it.0 > level)) {
        match blocks[0].heading() {
            Some((own, words)) if own == level => parts.push(Part { blocks, words, above }),
            Some((own, words)) if own < level => above = Some(words),
            _ => {}
        }
    }
    parts
}

/// `None` if it is one report, or none.
pub fn bugs(document: &Document) -> Option<Vec<Report>> {
    let at_level = |level| Vec::from_iter(parts(&document.blocks, level).into_iter().filter(Part::is_bug));
    // A heading such as "Critical" holds several bugs, and is none itself.
    let is_container = |part: &Part, level: usize| {
        (level + 1..LABEL_LEVEL)
            .any(|lower| parts(part.blocks, lower).iter().any(|it| words::numbers_bug(it.words) && it.is_bug()))
    };
    let is_fit = |(level, bugs): &(usize, Vec<Part>)| {
        bugs.len() > 1 && bugs.iter().all(|it| words::says_bug(it.words) || !is_container(it, *level))
    };
    let (level, plain_bugs) = (1..LABEL_LEVEL).map(|level| (level, at_level(level))).find(is_fit)?;
    let mut bugs = parts(&document.blocks, level);
    bugs.retain(|part| part.is_bug() || part.is_bug_among(&plain_bugs));
    let opening = &document.blocks[..document.blocks.iter().position(|it| std::ptr::eq(it, &bugs[0].blocks[0]))?];
    let shared = Reader::of(&document.front_matter, opening);
    // A report with its own way to reproduce goes on to details, whatever it calls them.
    if shared.is_whole_report() {
        return None;
    }
    let report = |part: &Part| {
        let mut report = Reader::of_part(part.blocks).finish_as_bug();
        report.claim.target = report.claim.target.or_else(|| shared.target());
        let class = part.above.filter(|above| above.split_whitespace().count() <= 6).and_then(words::severity);
        report.claim.severity = report.claim.severity.or(class);
        report.is_plainly_one |= words::numbers_bug(part.words);
        report
    };
    Some(bugs.iter().map(report).collect())
}
