//! Reading a diff as agents write them: headers, counts and the marker of context lines may all be missing.

use casebook_model::{pattern, text::Pattern};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Context,
    Removed,
    Added,
}

#[derive(Debug, Default)]
pub struct Hunk {
    /// The index of its first old line, as its header states it.
    pub start: Option<usize>,
    /// Each with its line feed, unless the diff says that it has none.
    pub lines: Vec<(Mark, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Change,
    Create,
    Delete,
}

#[derive(Debug)]
pub struct Section {
    pub path: Option<String>,
    pub kind: Kind,
    pub hunks: Vec<Hunk>,
}

impl Hunk {
    fn without(&self, mark: Mark) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |line| line.0 != mark).map(|line| line.1.as_str())
    }

    pub fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.without(Mark::Added)
    }

    pub fn new_lines(&self) -> impl Iterator<Item = &str> {
        self.without(Mark::Removed)
    }

    pub fn changed_lines(&self) -> usize {
        self.without(Mark::Context).count()
    }

    /// A line that is removed and added again at the edge of a change is only context, which need not match.
    pub fn without_restated_lines(&self) -> Self {
        let mut lines = Vec::new();
        for run in self.lines.chunk_by(|a, b| (a.0 == Mark::Context) == (b.0 == Mark::Context)) {
            if run[0].0 == Mark::Context {
                lines.extend_from_slice(run);
                continue;
            }
            let (removed, added): (Vec<_>, Vec<_>) = run.iter().cloned().partition(|line| line.0 == Mark::Removed);
            let is_restated = |(old, new): &(&(Mark, String), &(Mark, String))| old.1 == new.1;
            let head = removed.iter().zip(&added).take_while(is_restated).count();
            let tail = removed[head..].iter().rev().zip(added[head..].iter().rev()).take_while(is_restated).count();
            let as_context = |(_, text): &(Mark, String)| (Mark::Context, text.clone());

            lines.extend(removed[..head].iter().map(as_context));
            lines.extend_from_slice(&removed[head..removed.len() - tail]);
            lines.extend_from_slice(&added[head..added.len() - tail]);
            lines.extend(removed[removed.len() - tail..].iter().map(as_context));
        }
        Self { start: self.start, lines }
    }

    pub fn first_change(&self) -> &str {
        self.without(Mark::Context).find(|line| !line.trim().is_empty()).unwrap_or_default()
    }
}

static HEADER: Pattern = pattern!(r"^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@");
static GIT_LINE: Pattern = pattern!(r"^(diff --git |index [0-9a-f]+\.\.|(new|deleted) file mode |(old|new) mode )");
/// Stands for lines left out.
static ELISION: Pattern = pattern!(r"^\s*((#|//)\s*)?(\.\.\.|…)(\s.*)?$");

fn path(header: &str) -> Option<String> {
    let name = header[4..].split('\t').next()?.trim().trim_matches('"');
    let name = name.strip_suffix(')').and_then(|it| it.rsplit_once(" (")).map_or(name, |parts| parts.0);
    let name = name.strip_prefix("a/").or(name.strip_prefix("b/")).or(name.strip_prefix("./")).unwrap_or(name);
    (name != "/dev/null").then(|| name.to_owned())
}

/// Whether the counts in a hunk's header fit the lines that follow, so that each of them is meant as it stands.
fn is_counted(header: &regex::Captures<'_>, rest: &[&str]) -> Option<usize> {
    let [mut old, mut new] = [2, 3].map(|index| header.get(index).map_or(1, |it| it.as_str().parse().unwrap_or(0i64)));
    let mut taken = 0;
    while old > 0 || new > 0 {
        match rest.get(taken)?.chars().next() {
            Some('-') => old -= 1,
            Some('+') => new -= 1,
            Some(' ') => (old, new) = (old - 1, new - 1),
            Some('\\') => {}
            _ => return None,
        }
        taken += 1;
    }
    let ends = rest.get(taken).is_none_or(|next| ["@@", "diff ", "--- ", "\\"].iter().any(|it| next.starts_with(it)));
    (old == 0 && new == 0 && ends).then_some(taken)
}

pub fn sections(diff: &str) -> Vec<Section> {
    let lines: Vec<&str> = diff.lines().collect();
    let begin = |path, kind| Section { path, kind, hunks: vec![Hunk::default()] };
    let mut sections = Vec::new();
    let mut section = begin(None, Kind::Change);
    let mut at = 0;
    let mut literal_until = 0;
    while let Some(&line) = lines.get(at) {
        let is_literal = at < literal_until;
        at += 1;
        let next = lines.get(at).filter(|next| !is_literal && line.starts_with("--- ") && next.starts_with("+++ "));
        if let Some(next) = next {
            at += 1;
            let new = match (path(line), path(next)) {
                (None, new) => begin(new, Kind::Create),
                (old, None) => begin(old, Kind::Delete),
                (_, new) => begin(new, Kind::Change),
            };
            sections.push(std::mem::replace(&mut section, new));
        } else if line.starts_with("@@") {
            let header = HEADER.captures(line);
            literal_until = at + header.as_ref().and_then(|it| is_counted(it, &lines[at..])).unwrap_or(0);
            // A hunk with no old lines names the line before it.
            let start = header.and_then(|it| {
                it[1]
                    .parse::<usize>()
                    .ok()?
                    .checked_sub(usize::from(it.get(2).is_none_or(|count| count.as_str() != "0")))
            });
            section.hunks.push(Hunk { start, lines: Vec::new() });
        } else if !is_literal && (GIT_LINE.is_match(line) || ELISION.is_match(line)) {
            section.hunks.push(Hunk::default());
        } else if let Some(Hunk { lines, .. }) = section.hunks.last_mut() {
            match line.split_at_checked(1) {
                Some(("\\", _)) => drop(lines.last_mut().and_then(|last| last.1.pop())),
                Some(("-", text)) => lines.push((Mark::Removed, format!("{text}\n"))),
                Some(("+", text)) => lines.push((Mark::Added, format!("{text}\n"))),
                Some((" ", text)) => lines.push((Mark::Context, format!("{text}\n"))),
                _ => lines.push((Mark::Context, format!("{line}\n"))),
            }
        }
    }
    sections.push(section);
    sections.iter_mut().for_each(|section| section.hunks.retain(|hunk| hunk.changed_lines() > 0));
    sections.retain(|section| !section.hunks.is_empty());
    sections
}
