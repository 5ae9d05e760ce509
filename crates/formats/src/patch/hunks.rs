//! The separate parts of a change, so that each can be taken out in turn.

use std::ops::Range;

use casebook_model::proof::cross_test::PatchedLines;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{
    FileChange,
    parse::{Mark, sections},
};

/// Changed lines with at most so many others between them are one hunk.
const LARGEST_GAP: usize = 1;

pub struct Hunk {
    /// Its first line in the patched file.
    pub line: usize,
    /// Its removed and added lines.
    pub diff: String,
    /// The file with all the other hunks. `None` if it then does not exist.
    pub without: Option<String>,
}

/// Lines of the old text, and those of the new text that take their place. The first line is 0.
pub struct Run {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

struct Texts<'a> {
    old: Vec<&'a str>,
    new: Vec<&'a str>,
}

impl<'a> Texts<'a> {
    fn of(change: &'a FileChange) -> Self {
        let [old, new] = [&change.before, &change.after]
            .map(|text| text.as_deref().unwrap_or_default().split_inclusive('\n').collect());
        Self { old, new }
    }

    /// Changed lines with at most `largest_gap` others between them are one run.
    fn runs(&self, largest_gap: usize) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        let (mut old, mut new) = (0..0, 0..0);
        for operation in capture_diff_slices(Algorithm::Patience, &self.old, &self.new) {
            // An operation's empty side is not always given its true place, so only the lengths are used.
            old = old.end..old.end + operation.old_range().len();
            new = new.end..new.end + operation.new_range().len();
            match runs.last_mut() {
                _ if operation.tag() == DiffTag::Equal => {}
                Some(last) if new.start <= last.new.end + largest_gap => {
                    *last = Run { old: last.old.start..old.end, new: last.new.start..new.end }
                }
                _ => runs.push(Run { old: old.clone(), new: new.clone() }),
            }
        }
        runs
    }

    /// Whether `from` only removes lines, and `to` adds them all again.
    fn is_move(&self, from: &Run, to: &Run) -> bool {
        let added: Vec<&str> = self.new[to.new.clone()].iter().map(|line| line.trim()).collect();
        let mut removed = self.old[from.old.clone()].iter().map(|line| line.trim()).filter(|line| !line.is_empty());
        from.new.is_empty() && removed.all(|line| added.contains(&line))
    }

    fn hunk(&self, runs: &[&Run]) -> Hunk {
        let mut diff = String::new();
        let mut without = String::new();
        let mut done = 0;
        for run in runs {
            diff.extend(self.old[run.old.clone()].iter().map(|line| format!("-{line}")));
            diff.extend(self.new[run.new.clone()].iter().map(|line| format!("+{line}")));
            without += &self.new[done..run.new.start].concat();
            without += &self.old[run.old.clone()].concat();
            done = run.new.end;
        }
        without += &self.new[done..].concat();
        Hunk { line: runs.first().map_or(1, |run| run.new.start + 1), diff, without: Some(without) }
    }
}

fn replace_lines(lines: &[&str], mut replacements: Vec<(Range<usize>, &[&str])>) -> String {
    replacements.sort_by_key(|(old, _)| old.start);
    let mut text = String::new();
    let mut done = 0;
    for (old, new) in replacements {
        text += &lines[done..old.start.max(done)].concat();
        text += &new.concat();
        done = done.max(old.end);
    }
    text + &lines[done..].concat()
}

impl FileChange {
    pub fn changed_lines(&self) -> Vec<Run> {
        Texts::of(self).runs(0)
    }

    /// The old text with only those runs changed that are `wanted`.
    pub fn only(&self, wanted: impl Fn(&Run) -> bool) -> String {
        let texts = Texts::of(self);
        let runs = texts.runs(0).into_iter().filter(wanted);
        replace_lines(&texts.old, runs.map(|run| (run.old, &texts.new[run.new])).collect())
    }

    /// Both changes in one. They start from the same text, and change different lines of it.
    pub fn together_with(&self, other: &Self) -> Self {
        let both = [Texts::of(self), Texts::of(other)];
        let replacements =
            both.iter().flat_map(|texts| texts.runs(0).into_iter().map(|run| (run.old, &texts.new[run.new])));
        Self { after: Some(replace_lines(&both[0].old, replacements.collect())), ..self.clone() }
    }

    /// Lines that move are one hunk with the place that they move to.
    pub fn hunks(&self) -> Vec<Hunk> {
        let texts = Texts::of(self);
        let runs = texts.runs(LARGEST_GAP);

        let leader_of = |index: usize| {
            (0..runs.len()).find(|other| *other != index && texts.is_move(&runs[index], &runs[*other])).unwrap_or(index)
        };
        let members = |leader: usize| {
            Vec::from_iter((0..runs.len()).filter(|index| leader_of(*index) == leader).map(|index| &runs[index]))
        };
        let mut hunks: Vec<Hunk> =
            (0..runs.len()).map(members).filter(|runs| !runs.is_empty()).map(|runs| texts.hunk(&runs)).collect();
        if let (None, [whole_file]) = (&self.before, &mut hunks[..]) {
            whole_file.without = None;
        }
        hunks
    }
}

/// For a patch in git's form.
pub fn patched_lines(patch: &str) -> Vec<PatchedLines> {
    let mut all = Vec::new();
    for section in sections(patch) {
        let Some(path) = &section.path else { continue };
        for hunk in &section.hunks {
            let mut first = hunk.start.unwrap_or_default() as u32 + 1;
            for run in hunk.lines.chunk_by(|a, b| (a.0 == Mark::Context) == (b.0 == Mark::Context)) {
                let old_lines = run.iter().filter(|(mark, _)| *mark != Mark::Added).count() as u32;
                if run[0].0 != Mark::Context {
                    all.push(PatchedLines { path: path.clone(), first, last: first + old_lines.saturating_sub(1) });
                }
                first += old_lines;
            }
        }
    }
    all
}
