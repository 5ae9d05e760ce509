//! The output of `node --test` with its spec reporter. Its other one is read as [TAP](super::tap).

use std::collections::{HashMap, VecDeque};

use casebook_model::{findings::property::Outcome, pattern, text::Pattern};

use super::{
    Content, Form, found,
    javascript::{self, Suites, Test},
    total,
};

static SUMMARY: Pattern = pattern!(r"(?m)^ℹ tests \d+$");
/// Mocha has the same tick, but whole milliseconds.
static SIGN: Pattern = pattern!(r"(?m)^ℹ tests \d+$|^ *[✔✖] .+ \(\d+\.\d+ms\)$");
static FAULT_COUNT: Pattern = pattern!(r"(?m)^ℹ (?:fail|cancelled) (\d+)$");
static LINE: Pattern = pattern!(r"^( *)([▶✔✖﹣⚠]) (.+?)(?: \(([\d.]+)ms\)( # .*)?)?$");
static LOCATION: Pattern = pattern!(r"^test at (.+):\d+:\d+$");
static ERROR_CODE: Pattern = pattern!(r"^(\s*\w*Error) \[\w+\]:");
static TEST_FILE: Pattern = pattern!(r"^\S+\.[cm]?[jt]sx?$");
const FAILING_TESTS: &str = "✖ failing tests:";

pub fn text(text: &str) -> Content {
    if !SIGN.is_match(text) {
        return Content::new(Form::Text);
    }
    let mut tree = Tree::default();
    text.lines().for_each(|line| tree.read(line));

    // Node counts a test that fails only because its subtest did.
    let read = tree.entries.iter().filter(|it| it.test.outcome == Outcome::Failed).count();
    let own = tree.entries.into_iter().filter(|it| !it.is_parent || !it.test.error.trim().is_empty());
    let mut content = content(own.map(|it| it.test).collect(), "node --test");
    content.reconcile("node --test", total(&FAULT_COUNT, text), read);
    if !SUMMARY.is_match(text) {
        content.cut_off("node --test");
    }
    content
}

/// Some of Node's reporters put an error's code after its name, and some do not.
pub(super) fn without_code(error: &str) -> String {
    ERROR_CODE.replace(error, "$1:").into_owned()
}

/// Node reports a file that did not load, or whose process failed, as a test with the file's name.
pub(super) fn content(mut tests: Vec<Test>, runner: &str) -> Content {
    for test in &mut tests {
        test.error = without_code(&test.error);
    }
    let is_broken_file = |test: &mut Test| test.outcome == Outcome::Failed && TEST_FILE.is_match(&test.name);
    let broken = tests.extract_if(.., is_broken_file).map(|test| Test { file: test.name.clone(), ..test });
    let broken = Vec::from_iter(broken);
    javascript::content(Form::Text, runner, &tests, &broken, "")
}

struct Entry {
    test: Test,
    is_parent: bool,
}

#[derive(Default)]
struct Tree<'a> {
    entries: Vec<Entry>,
    suites: Suites<'a>,
    /// The indent and name of each suite that has begun, and whose closing line is to come.
    open: Vec<(usize, &'a str)>,
    /// The failed entries that the closing list has not named yet, by their own names.
    untold: HashMap<&'a str, VecDeque<usize>>,
    in_closing_list: bool,
    /// That of the next failure in the closing list.
    file: &'a str,
    /// The entry whose error the next lines are, and the indent of those.
    current: Option<(usize, usize)>,
}

impl<'a> Tree<'a> {
    fn read(&mut self, line: &'a str) {
        if let Some((at, indent)) = self.current
            && (line.is_empty() || line.bytes().take_while(|byte| *byte == b' ').count() >= indent)
        {
            return self.entries[at].test.error.extend([line.get(indent..).unwrap_or_default(), "\n"]);
        }
        self.current = None;
        if line == FAILING_TESTS {
            self.in_closing_list = true;
        } else if let Some(file) = found(&LOCATION, line) {
            self.file = file;
        } else if let Some(parts) = LINE.captures(line) {
            // A log may go on with another run.
            self.in_closing_list &= &parts[2] == "✖" || &parts[2] == "⚠";
            if self.in_closing_list { self.tell_again(&parts) } else { self.add(&parts) }
        }
    }

    fn add(&mut self, parts: &regex::Captures<'a>) {
        let indent = parts[1].len();
        let name = parts.get(3).map_or("", |it| it.as_str());
        let milliseconds = parts.get(4).and_then(|it| it.as_str().parse().ok());
        if &parts[2] == "▶" && milliseconds.is_none() {
            self.open.push((indent, name));
            return self.suites.open(indent, name);
        }

        let is_skipped_or_todo = parts.get(5).is_some();
        let outcome = match &parts[2] {
            "✖" if !is_skipped_or_todo => Outcome::Failed,
            "✔" | "▶" if !is_skipped_or_todo => Outcome::Passed,
            _ => Outcome::Skipped,
        };
        let is_parent = self.open.pop_if(|suite| *suite == (indent, name)).is_some();
        let test = Test { milliseconds, ..Test::new("", &self.suites.full_name(indent, name), outcome) };
        let at = self.entries.len();
        self.entries.push(Entry { test, is_parent });
        if outcome == Outcome::Failed {
            self.untold.entry(name).or_default().push_back(at);
            self.current = Some((at, indent + 2));
        }
    }

    /// The closing list has each failure's file. From Node 22 on, it alone has the error.
    fn tell_again(&mut self, parts: &regex::Captures<'a>) {
        let is_todo = parts.get(5).is_some();
        if !is_todo && let Some(at) = self.untold.get_mut(&parts[3]).and_then(VecDeque::pop_front) {
            let test = &mut self.entries[at].test;
            test.file = std::mem::take(&mut self.file).into();
            test.error.clear();
            self.current = Some((at, 2));
        }
    }
}
