//! Reading and rewriting Rust, JavaScript and Go as text. Nothing is executed.

mod items;
mod syntax;

use std::ops::Range;

pub use self::{
    items::{Item, Role, needed_items},
    syntax::{Syntax, ancestors, children, descendants, descendants_outside},
};

/// Stands in a derived test for a value that cannot be written as source.
pub const FILL_IN: &str = "FILL_IN";

/// A function or a test, and where it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub name: String,
    pub bytes: Range<usize>,
}

/// Replacements in one text, by the places that it had before any of them.
#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn replace(&mut self, bytes: Range<usize>, text: impl Into<String>) {
        self.0.push((bytes, text.into()));
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.replace(at..at, text);
    }

    /// With its line, if nothing else stands there.
    pub fn remove(&mut self, text: &str, bytes: Range<usize>) {
        let start = line_start(text, bytes.start);
        let end = text[bytes.end..].find('\n').map_or(text.len(), |at| bytes.end + at + 1);
        let is_alone = text[start..bytes.start].trim().is_empty() && text[bytes.end..end].trim().is_empty();
        self.replace(if is_alone { start..end } else { bytes }, "");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn apply(self, text: &str) -> String {
        self.apply_within(text, 0..text.len())
    }

    /// That part of the text alone. An edit inside one that starts earlier is dropped.
    pub fn apply_within(mut self, text: &str, part: Range<usize>) -> String {
        self.0.sort_by_key(|(bytes, _)| bytes.start);
        let mut edited = String::new();
        let mut done = part.start;
        for (bytes, replacement) in self.0 {
            if bytes.start >= done && bytes.end <= part.end {
                edited += &text[done..bytes.start];
                edited += &replacement;
                done = bytes.end;
            }
        }
        edited + &text[done..part.end]
    }
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The white space that starts the line of this place.
pub fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Without the indent that all its lines share, and without blank lines around it.
pub fn dedented(text: &str) -> String {
    let lines = || text.trim_end().lines().skip_while(|line| line.trim().is_empty());
    let indents = lines().filter(|line| !line.trim().is_empty()).map(|line| indent_at(line, 0).len());
    let margin = indents.min().unwrap_or_default();
    Vec::from_iter(lines().map(|line| line.get(margin..).unwrap_or_default())).join("\n")
}

pub fn indented(text: &str, indent: &str) -> String {
    let with_indent = |line: &str| if line.trim().is_empty() { String::new() } else { format!("{indent}{line}") };
    Vec::from_iter(text.lines().map(with_indent)).join("\n")
}

/// Those that are not empty, with a blank line between them.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.trim().is_empty())).join("\n\n")
}

/// The folder of a path, with its last `/`. Empty at the root.
pub fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

/// The name of a file, up to its first dot.
pub fn stem_of(path: &str) -> &str {
    path[folder_of(path).len()..].split('.').next().unwrap_or_default()
}

/// As one word for `sh`.
pub fn quoted(text: &str) -> String {
    shlex::try_quote(&text.replace('\0', "")).unwrap_or_default().into_owned()
}
