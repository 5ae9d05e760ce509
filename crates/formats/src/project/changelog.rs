//! Finding a project's changelog, and adding an entry to it.

use casebook_model::{
    pattern,
    proof::project::{CHANGELOG_FILE, CHANGELOG_FOLDER, Changelog, MOST_TEXT},
    text::Pattern,
};

use crate::patch::{Applied, FileChange, Tree};

static VERSION: Pattern = pattern!(r"\d+\.\d+|\d{4}-\d\d-\d\d");
static UNRELEASED: Pattern = pattern!(r"(?i)\b(unreleased|not yet released|upcoming|next|dev|in development|tbd)\b");
static FIXES: Pattern = pattern!(r"(?i)^\W*(bug ?)?fix(es|ed)\W*$");
static UNDERLINE: Pattern = pattern!(r"^(-{3,}|={3,}|~{3,}|\^{3,}|\+{3,})$");
static BULLET: Pattern = pattern!(r"^ {0,2}[-*+] +");

pub(super) fn find(tree: &impl Tree) -> Option<Changelog> {
    static FRAGMENT: Pattern =
        pattern!(r"^[^.]+\.(bugfix|fix|fixed|bug|feature|added|misc|doc|changed)(\.(?:md|rst|txt))?$");
    let file = tree.paths().iter().filter(|path| CHANGELOG_FILE.is_match(path)).min_by_key(|path| path.len());
    let in_folders =
        tree.paths().iter().filter_map(|path| path.rsplit_once('/')).filter(|it| CHANGELOG_FOLDER.is_match(it.0));
    let fragments = in_folders.clone().filter_map(|(folder, name)| Some((folder, FRAGMENT.captures(name)?)));
    if let Some((folder, parts)) = fragments.min_by_key(|it| !it.1[1].contains("fix") && &it.1[1] != "bug") {
        let kind = Some(&parts[1]).filter(|it| it.contains("fix") || *it == "bug").unwrap_or("bugfix");
        let ending = format!(".{kind}{}", parts.get(2).map_or("", |it| it.as_str()));
        return Some(Changelog::Fragments { path: folder.into(), ending });
    }
    // Just after a release its folder is empty, and the file is still not for people to edit.
    if ["pyproject.toml", "towncrier.toml"]
        .iter()
        .filter_map(|it| tree.read(it))
        .any(|it| it.contains("[tool.towncrier"))
    {
        let ending = if file.is_some_and(|it| it.ends_with(".md")) { ".bugfix.md" } else { ".bugfix.rst" };
        return in_folders.map(|it| Changelog::Fragments { path: it.0.into(), ending: ending.into() }).next();
    }
    let (path, text) = file.and_then(|path| Some((path.clone(), tree.read(path)?)))?;
    let mut room = MOST_TEXT;
    let fits = |line: &&str| room.checked_sub(line.len()).inspect(|left| room = *left).is_some();
    let head: String = text.split_inclusive('\n').take(120).take_while(fits).collect();
    (!head.contains('\0') && with_entry(&head, "").is_some()).then_some(Changelog::File { path, head })
}

/// Its first line, and the line after it.
#[derive(Clone, Copy)]
struct Heading {
    start: usize,
    end: usize,
}

fn headings(lines: &[&str]) -> Vec<Heading> {
    let heading = |start: usize| match lines.get(start + 1).is_some_and(|next| UNDERLINE.is_match(next)) {
        true => (!lines[start].is_empty()).then_some(Heading { start, end: start + 2 }),
        false => lines[start].starts_with('#').then_some(Heading { start, end: start + 1 }),
    };
    (0..lines.len()).filter_map(heading).collect()
}

/// The entry goes first among the fixes that are not released yet. `None` if no heading names a release.
fn with_entry(text: &str, entry: &str) -> Option<String> {
    let lines = Vec::from_iter(text.lines().map(str::trim_end));
    let headings = headings(&lines);
    let is_unreleased = |it: &Heading| {
        let end = headings.iter().map(|it| it.start).find(|start| *start >= it.end).unwrap_or(lines.len());
        let next = lines[it.end..end].iter().find(|line| !line.is_empty()).filter(|line| line.len() < 20);
        UNRELEASED.is_match(lines[it.start]) || next.is_some_and(|line| line.to_lowercase().contains("unreleased"))
    };
    let mut releases = headings.iter().filter(|it| is_unreleased(it) || VERSION.is_match(lines[it.start]));
    let first = releases.next()?;
    let next = releases.next().map_or(lines.len(), |it| it.start);
    let bullet = lines[first.end..].iter().find_map(|line| BULLET.find(line)).map_or("- ", |it| it.as_str());
    let (at, added) = if is_unreleased(first) {
        let inner = || headings.iter().filter(|it| (first.end..next).contains(&it.start));
        let start = inner().find(|it| FIXES.is_match(lines[it.start])).unwrap_or(first).end;
        let end = inner().map(|it| it.start).find(|it| *it >= start).unwrap_or(next);
        match (start..end).find(|at| BULLET.is_match(lines[*at])) {
            Some(at) => (at, format!("{bullet}{entry}\n")),
            None => (
                (start..end).rfind(|at| !lines[*at].is_empty()).map_or(start, |at| at + 1),
                format!("\n{bullet}{entry}\n"),
            ),
        }
    } else {
        let heading = match first.end - first.start {
            1 => format!("{} Unreleased", "#".repeat(lines[first.start].bytes().take_while(|it| *it == b'#').count())),
            _ => format!("Unreleased\n{}", lines[first.start + 1][..1].repeat(10)),
        };
        // A label in reStructuredText belongs to the heading below it.
        let label = (0..first.start).rfind(|at| !lines[*at].is_empty()).filter(|at| lines[*at].starts_with(".. _"));
        (label.unwrap_or(first.start), format!("{heading}\n\n{bullet}{entry}\n\n"))
    };
    let offset = text.split_inclusive('\n').take(at).map(str::len).sum();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (before, after) = text.split_at(offset);
    (before.is_empty() || before.ends_with('\n')).then(|| [before, &added.replace('\n', line_end), after].concat())
}

/// A patch that adds one line. `name` is for its file, where each entry has one.
pub fn patch(changelog: &Changelog, name: &str, entry: &str) -> Option<String> {
    let change = match changelog {
        Changelog::File { path, head } => {
            FileChange { path: path.clone(), after: Some(with_entry(head, entry)?), before: Some(head.clone()) }
        }
        Changelog::Fragments { path, ending } => {
            FileChange { path: format!("{path}/+{name}{ending}"), before: None, after: Some(format!("{entry}\n")) }
        }
    };
    Some(Applied { changes: vec![change], repairs: Vec::new() }.git_patch())
}
