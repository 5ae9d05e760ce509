//! Applying a diff by its content, when its headers, line numbers or indentation are wrong.
//!
//! Nothing is guessed: a change that fits two places equally well is refused.

mod hunks;
mod outline;
mod parse;
mod place;

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{findings::regression_test::check_path, invalid::Invalid, text::clipped};

use self::place::{Miss, Text};
pub use self::{
    hunks::{Hunk, Run, patched_lines},
    outline::outline,
    parse::{Hunk as WrittenHunk, Kind, Mark, Section, sections},
};

/// The files that a diff may change.
pub trait Tree {
    /// Relative, with `/` between the parts. No symbolic links.
    fn paths(&self) -> &[String];
    /// `None` for a file that is not text.
    fn read(&self, path: &str) -> Option<String>;
}

/// `None` stands for a file that does not exist.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Applied {
    pub changes: Vec<FileChange>,
    /// What had to be put right, in words.
    pub repairs: Vec<String>,
}

const SOURCE_ENDINGS: &[&str] = &[".py", ".pyx", ".pyi", ".rs", ".js", ".mjs", ".cjs", ".ts", ".go", ".c", ".h"];

struct Work<'a, T> {
    tree: &'a T,
    hint: Option<&'a str>,
    changes: BTreeMap<String, FileChange>,
    repairs: BTreeSet<String>,
}

/// `hint` is the file of the finding's target, where a diff that names no file is looked for first.
pub fn apply(diff: &str, tree: &impl Tree, hint: Option<&str>) -> Result<Applied, PatchError> {
    let mut work = Work { tree, hint, changes: BTreeMap::new(), repairs: BTreeSet::new() };
    parse::sections(diff).iter().try_for_each(|section| work.section(section))?;
    let changes: Vec<FileChange> = work.changes.into_values().filter(|it| it.before != it.after).collect();
    if changes.is_empty() {
        return Err(PatchError::NoChange);
    }
    Ok(Applied { changes, repairs: work.repairs.into_iter().collect() })
}

/// The diff that takes this one back. It must be in git's form.
pub fn reversed(diff: &str) -> String {
    let mut text = String::new();
    for section in parse::sections(diff) {
        let path = section.path.unwrap_or_default();
        let [old, new] =
            [Kind::Delete, Kind::Create].map(|kind| if section.kind == kind { "/dev/null" } else { &path });
        text += &format!("--- {old}\n+++ {new}\n");
        for hunk in &section.hunks {
            let [added, removed] = [hunk.old_lines().count(), hunk.new_lines().count()];
            let start = hunk.start.unwrap_or_default() + 1;
            text += &format!("@@ -{start},{removed} +{start},{added} @@\n");
            for (mark, line) in &hunk.lines {
                let sign = match mark {
                    Mark::Context => ' ',
                    Mark::Added => '-',
                    Mark::Removed => '+',
                };
                text += &format!("{sign}{}\n", line.trim_end_matches('\n'));
            }
        }
    }
    text
}

/// How many parts two paths share at their ends.
fn shared_tail(a: &str, b: &str) -> usize {
    a.rsplit('/').zip(b.rsplit('/')).take_while(|(a, b)| a == b).count()
}

impl<'a, T: Tree> Work<'a, T> {
    fn text(&self, path: &str) -> Option<String> {
        self.changes.get(path).map_or_else(|| self.tree.read(path), |change| change.after.clone())
    }

    fn put(&mut self, path: &str, after: Option<String>) {
        let unchanged = || FileChange { path: path.into(), before: self.tree.read(path), after: None };
        self.changes.entry(path.into()).or_insert_with(unchanged).after = after;
    }

    /// The files to search, in rounds. A later round is tried only if an earlier one has no place at all.
    fn rounds(&self, named: Option<&str>) -> Vec<Vec<&'a str>> {
        let all = || self.tree.paths().iter().map(String::as_str);
        let tail = |path: &str| named.map_or(0, |named| shared_tail(named, path) * 2 + usize::from(named == path));
        let best = all().map(tail).max().filter(|best| *best > 0);
        let closest: Vec<&str> = all().filter(|path| Some(tail(path)) == best).collect();
        let is_source = |path: &&str| SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending));
        let hinted = all().filter(|path| Some(*path) == self.hint).collect();
        // A header that names a real file in full is believed.
        if named.is_some_and(|named| closest.contains(&named)) {
            return vec![closest];
        }
        vec![closest, hinted, all().filter(is_source).collect()]
    }

    fn section(&mut self, section: &Section) -> Result<(), PatchError> {
        let named = section.path.as_deref();
        match (section.kind, named) {
            (Kind::Create, Some(path)) => {
                check_path(path)?;
                let in_the_way = |it: &String| {
                    format!("{it}/").starts_with(&format!("{path}/")) || path.starts_with(&format!("{it}/"))
                };
                if self.tree.paths().iter().any(in_the_way) {
                    return Err(PatchError::Exists { path: path.to_string() });
                }
                self.put(path, Some(section.hunks.iter().flat_map(parse::Hunk::new_lines).collect()));
            }
            (Kind::Delete, Some(path)) => {
                let old: String = section.hunks.iter().flat_map(parse::Hunk::old_lines).collect();
                if !self.tree.paths().iter().any(|it| it == path) || self.text(path) != Some(old) {
                    return Err(PatchError::Differs { path: path.to_string() });
                }
                self.put(path, None);
            }
            _ => {
                let mut shift = 0;
                for hunk in &section.hunks {
                    self.hunk(hunk, named, shift)?;
                    shift += hunk.new_lines().count() as isize - hunk.old_lines().count() as isize;
                }
            }
        }
        Ok(())
    }

    /// `shift` is how far the earlier hunks have moved this one's lines.
    fn hunk(&mut self, hunk: &parse::Hunk, named: Option<&str>, shift: isize) -> Result<(), PatchError> {
        let stated = hunk.start.and_then(|start| start.checked_add_signed(shift));
        let what = clipped(hunk.first_change().trim(), 60);
        let mut miss = Miss::Nowhere;
        for round in self.rounds(named) {
            let mut found = Vec::new();
            for path in round {
                let Some(text) = self.text(path) else { continue };
                match Text::new(&text).apply(hunk, stated) {
                    Ok(placed) => found.push((path, placed)),
                    Err(Miss::Ambiguous(lines)) => {
                        return Err(PatchError::SeveralPlaces {
                            what: what.to_string(),
                            path: path.to_string(),
                            lines,
                        });
                    }
                    Err(other) => miss = miss.max(other),
                }
            }
            found.sort_by_key(|(_, placed)| placed.weight);
            let Some((path, placed)) = found.pop() else { continue };
            if let Some((other, _)) =
                found.last().filter(|(_, rival)| !place::is_clearly_better(placed.weight, rival.weight))
            {
                return Err(PatchError::SeveralFiles {
                    what: what.to_string(),
                    other: other.to_string(),
                    path: path.to_string(),
                });
            }
            self.repairs.extend(placed.repairs.into_iter().map(str::to_owned));
            self.repairs.extend(match named {
                None => Some(format!("it named no file, and fits {path}")),
                Some(named) => (named != path).then(|| format!("it named {named}, and fits {path}")),
            });
            self.put(path, Some(placed.text));
            return Ok(());
        }
        Err(match miss {
            Miss::Applied => PatchError::AppliedAlready { what: what.to_string() },
            _ => PatchError::NoPlace { what: what.to_string(), file: named.unwrap_or("the code").into() },
        })
    }
}

/// Why a diff does not apply.
#[derive(Debug, thiserror::Error)]
pub enum PatchError {
    #[error(transparent)]
    Path(#[from] Invalid),
    #[error("it changes nothing")]
    NoChange,
    #[error("it creates {path}, which is there already")]
    Exists { path: String },
    #[error("it deletes {path}, which is missing or has other content")]
    Differs { path: String },
    #[error("the place of `{what}` is ambiguous: it fits {path} at lines {lines}")]
    SeveralPlaces { what: String, path: String, lines: String },
    #[error("the place of `{what}` is ambiguous: it fits both {other} and {path}")]
    SeveralFiles { what: String, other: String, path: String },
    #[error("`{what}` is in the code already")]
    AppliedAlready { what: String },
    #[error("the lines at `{what}` are not in {file}")]
    NoPlace { what: String, file: String },
}

impl Applied {
    /// A patch that `git apply` takes.
    pub fn git_patch(&self) -> String {
        let file = |FileChange { path, before, after }: &FileChange| {
            let name = |side: &str, text: &Option<String>| {
                text.as_ref().map_or("/dev/null".into(), |_| format!("{side}/{path}"))
            };
            let mode = match (before, after) {
                (None, _) => "new file mode 100644\n",
                (_, None) => "deleted file mode 100644\n",
                _ => "",
            };
            // Split here, since a lone carriage return ends no line for git.
            let [old, new] = [before, after]
                .map(|text| text.as_deref().unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
            let diff = similar::TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
            let hunks = diff.unified_diff().header(&name("a", before), &name("b", after)).to_string();
            format!("diff --git a/{path} b/{path}\n{mode}{hunks}")
        };
        self.changes.iter().map(file).collect()
    }
}
