//! Splitting a commit's diff into its test and its fix. A test file goes by its path, and Rust's own tests by their lines.

use casebook_model::{pattern, proof::project::is_test_file, text::Pattern};

use crate::ReadError;

static HUNK: Pattern = pattern!(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)");

static BEGINS_TESTS: Pattern =
    pattern!(r"^\s*(#\[(cfg\((all\()?test\b|(\w+::)?test\]|quickcheck\])|(pub )?mod \w*tests? \{|fn test_)");

/// Each part is a diff that applies without the other.
#[derive(Default)]
pub struct Split {
    pub fix: String,
    pub test: String,
    pub fixed_paths: Vec<String>,
    pub test_paths: Vec<String>,
}

struct FileDiff<'a> {
    path: &'a str,
    /// From `diff --git` to `+++`.
    header: String,
    hunks: Vec<Hunk<'a>>,
}

struct Hunk<'a> {
    old_start: usize,
    /// The line above it that git found, such as `mod tests {`.
    heading: &'a str,
    /// Each with its mark and its line feed.
    lines: Vec<String>,
}

impl Split {
    pub fn of(diff: &str) -> Result<Self, ReadError> {
        let mut split = Self::default();
        for file in files(diff)? {
            let in_tests: Vec<Vec<bool>> = file.hunks.iter().map(|hunk| lines_of_tests(file.path, hunk)).collect();
            let parts =
                [(false, &mut split.fix, &mut split.fixed_paths), (true, &mut split.test, &mut split.test_paths)];
            for (is_test, text, paths) in parts {
                let hunks: String =
                    file.hunks.iter().zip(&in_tests).filter_map(|(hunk, marks)| hunk.part(marks, is_test)).collect();
                if !hunks.is_empty() {
                    *text += &format!("{}{hunks}", file.header);
                    paths.push(file.path.into());
                }
            }
        }
        if split.fix.is_empty() && split.test.is_empty() { Err(ReadError::NoChange) } else { Ok(split) }
    }
}

/// Whatever follows the last hunk, such as a mail's signature, is no part of it.
fn files(diff: &str) -> Result<Vec<FileDiff<'_>>, ReadError> {
    let mut files: Vec<FileDiff<'_>> = Vec::new();
    let mut lines = diff.split_inclusive('\n').peekable();
    while let Some(line) = lines.next() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let path = names.trim_end().rsplit_once(" b/").map_or(names, |(_, path)| path);
            files.push(FileDiff { path, header: line.into(), hunks: Vec::new() });
            continue;
        }
        let Some(file) = files.last_mut() else { continue };
        let path = || file.path.to_owned();

        if let Some(found) = HUNK.captures(line) {
            let [old_start, mut old, mut new] =
                [1, 2, 4].map(|part| found.get(part).map_or(1, |it| it.as_str().parse().unwrap_or(0)));
            let mut own = Vec::new();
            while let Some(line) = lines.next_if(|next| old + new > 0 || next.starts_with('\\')) {
                let (old_lines, new_lines) = match line.chars().next() {
                    Some('-') => (1, 0),
                    Some('+') => (0, 1),
                    Some('\\') => (0, 0),
                    // An editor may have stripped the space from a blank line.
                    Some(' ' | '\n') => (1, 1),
                    _ => break,
                };
                let Some(left) = usize::checked_sub(old, old_lines).zip(usize::checked_sub(new, new_lines)) else {
                    break;
                };
                (old, new) = left;
                own.push(if line == "\n" { " \n" } else { line }.to_owned());
            }
            if old + new > 0 {
                return Err(ReadError::HunkCutOff { path: path() });
            }
            realign_braces(&mut own);
            file.hunks.push(Hunk { old_start, heading: found.get(5).map_or("", |it| it.as_str()), lines: own });
        } else if line.starts_with("Binary files ") || line.starts_with("GIT binary patch") {
            return Err(ReadError::BinaryChange { path: path() });
        } else if line.starts_with("rename from ") || line.starts_with("copy from ") {
            return Err(ReadError::Renamed { path: path() });
        } else if file.hunks.is_empty() && !line.starts_with("index ") {
            // Without the hashes, a rebase that leaves the change as it is gives the same diff.
            file.header += line;
        }
    }
    Ok(files)
}

/// The blank lines, comments and attributes that are added just before a test go with it.
fn start_of_lead_in(lines: &[String], test: usize) -> usize {
    static LEAD_IN: Pattern = pattern!(r"^\+\s*($|//|#\[)");
    test - lines[..test].iter().rev().take_while(|line| LEAD_IN.is_match(line)).count()
}

/// A diff may show new tests as bringing the braces before them, and as ending in braces that were there. This gives
/// each brace back to the item that it closes.
fn realign_braces(lines: &mut [String]) {
    let Some(test) = lines.iter().position(|line| line.starts_with('+') && BEGINS_TESTS.is_match(&line[1..])) else {
        return;
    };
    let start = start_of_lead_in(lines, test);
    let end = test + lines[test..].iter().take_while(|line| line.starts_with('+')).count();
    let added = lines[start..end].concat();
    let unclosed = added.matches('{').count().saturating_sub(added.matches('}').count());

    if unclosed > start || end + unclosed > lines.len() {
        return;
    }
    let first = start - unclosed;
    let is_pair = |offset: usize| {
        lines[first + offset].strip_prefix('+').is_some_and(|it| Some(it) == lines[end + offset].strip_prefix(' '))
    };
    if (0..unclosed).all(is_pair) {
        (0..unclosed).for_each(|offset| lines.swap(first + offset, end + offset));
    }
}

/// For each line, whether it belongs to a test.
fn lines_of_tests(path: &str, hunk: &Hunk<'_>) -> Vec<bool> {
    if is_test_file(path) || !path.ends_with(".rs") {
        return vec![is_test_file(path); hunk.lines.len()];
    }

    // The indent of the item that holds the tests, which ends with the first brace that is indented as far.
    let mut open = BEGINS_TESTS.is_match(hunk.heading).then_some("");
    let mut marks: Vec<bool> = Vec::new();
    for line in &hunk.lines {
        let text = line.get(1..).unwrap_or_default().trim_end();
        let indent = &text[..text.len() - text.trim_start().len()];
        if open.is_none() && BEGINS_TESTS.is_match(text) {
            open = Some(indent);
            let start = start_of_lead_in(&hunk.lines, marks.len());
            marks[start..].fill(true);
        }
        // A blank line that a test adds after itself goes with it.
        let follows_test = marks.last() == Some(&true) && (line.trim_end() == "+" || line.starts_with('\\'));
        marks.push(open.is_some() || follows_test);
        if open == Some(indent) && text.ends_with(['}', ';']) && !line.starts_with('-') {
            open = None;
        }
    }
    marks
}

impl Hunk<'_> {
    /// With only the changes of the test, or only the others. `None` if it has none of them.
    fn part(&self, in_tests: &[bool], is_test: bool) -> Option<String> {
        let mut lines = Vec::new();
        for (line, is_ours) in self.lines.iter().zip(in_tests.iter().map(|in_test| *in_test == is_test)) {
            match line.split_at(1) {
                ("+" | "\\", _) if !is_ours => {}
                ("-", text) if !is_ours => lines.push(format!(" {text}")),
                _ => lines.push(line.clone()),
            }
        }
        let count = |mark: char| lines.iter().filter(|line| line.starts_with([mark, ' '])).count();
        let (old, new) = (count('-'), count('+'));
        let new_start = if new == 0 { 0 } else { self.old_start.max(1) };
        let has_change = lines.iter().any(|line| line.starts_with(['+', '-']));
        has_change.then(|| format!("@@ -{},{old} +{new_start},{new} @@\n{}", self.old_start, lines.concat()))
    }
}
