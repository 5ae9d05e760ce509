//! The Test Anything Protocol, as `node --test`, tape and mocha write it.
//!
//! A line that starts with `ok` or `not ok` is a point. For tape a point is one assertion, and a comment above it names
//! its test. For the others a point is a test.

use casebook_model::{findings::property::Outcome, pattern, text::Pattern};

use super::{
    Content, Form, found,
    javascript::{Suites, Test},
    node, total,
};

static VERSION: Pattern = pattern!(r"(?m)^TAP version \d+$");
static PLAN: Pattern = pattern!(r"(?m)^1\.\.(\d+)(?: #.*)?$");
static POINT: Pattern = pattern!(r"^( *)(not ok|ok) \d+ ?(?:- )?(.*?)(?i: ?# (skip|todo)\b.*)?$");
static SUBTEST: Pattern = pattern!(r"^( *)# Subtest: (.*)$");
static COMMENT: Pattern = pattern!(r"^# (.+)$");
static COUNT: Pattern = pattern!(r"^(?:(?:tests|pass|fail|skip|todo) +\d+|ok)$");
static FAULT_COUNT: Pattern = pattern!(r"(?m)^# (?:fail|cancelled) +(\d+)$");
static BAIL_OUT: Pattern = pattern!(r"(?m)^ *Bail out!(.*)$");
/// What Node prints of an exception that nothing caught.
static THROWN: Pattern = pattern!(r"(?m)^\w*Error\b.*");
static LOCATION: Pattern = pattern!(r"([^\s('/\\]+):\d+:\d+");
const RUNNER: &str = "the TAP producer";

struct Point<'a> {
    indent: usize,
    description: &'a str,
    outcome: Outcome,
    /// The lines below it, up to the next point or comment.
    details: Vec<&'a str>,
}

enum Item<'a> {
    Point(Point<'a>),
    Subtest { indent: usize, name: &'a str },
    Comment { text: &'a str, details: Vec<&'a str> },
}

pub fn text(text: &str) -> Content {
    if !VERSION.is_match(text) && !PLAN.is_match(text) {
        return Content::new(Form::Text);
    }
    let items = items(text);
    let points =
        Vec::from_iter(items.iter().filter_map(|item| if let Item::Point(it) = item { Some(it) } else { None }));
    if points.is_empty() && !VERSION.is_match(text) {
        return Content::new(Form::Text);
    }

    let has_subtests = items.iter().any(|item| matches!(item, Item::Subtest { .. }));
    let is_tape = VERSION.is_match(text) && !has_subtests && matches!(items.first(), Some(Item::Comment { .. }));
    let is_whole = PLAN.find_iter(text).count() >= VERSION.find_iter(text).count()
        && total(&PLAN, text) <= points.iter().filter(|point| point.indent == 0).count();
    let mut tests = if is_tape { tests_by_comment(&items) } else { tests_by_point(&items) };
    let has_thrown = is_tape && !is_whole && blame_last_test(&items, &mut tests);

    let mut content = node::content(tests, RUNNER);
    // tape counts a failed assertion that is marked "todo".
    let read = text.lines().filter(|line| line.trim_start().starts_with("not ok ")).count();
    content.reconcile(RUNNER, total(&FAULT_COUNT, text), read);
    if let Some(why) = found(&BAIL_OUT, text) {
        content.broke(RUNNER, &format!("it bailed out.{why}"));
    } else if !is_whole && !has_thrown {
        content.cut_off(RUNNER);
    }
    content
}

fn items(text: &str) -> Vec<Item<'_>> {
    let mut items = Vec::new();
    let start = VERSION.find(text).map_or(0, |version| version.end());
    for line in text[start..].lines() {
        if let Some(parts) = POINT.captures(line) {
            let outcome = match (&parts[2], parts.get(4)) {
                (_, Some(_)) => Outcome::Skipped,
                ("ok", None) => Outcome::Passed,
                _ => Outcome::Failed,
            };
            let description = parts.get(3).map_or("", |it| it.as_str());
            items.push(Item::Point(Point { indent: parts[1].len(), description, outcome, details: Vec::new() }));
        } else if let Some((_, [indent, name])) = SUBTEST.captures(line).map(|it| it.extract()) {
            items.push(Item::Subtest { indent: indent.len(), name });
        } else if let Some(text) = found(&COMMENT, line) {
            items.push(Item::Comment { text, details: Vec::new() });
        } else if let Some(Item::Point(Point { details, .. }) | Item::Comment { details, .. }) = items.last_mut() {
            details.push(line);
        }
    }
    items
}

fn tests_by_point(items: &[Item]) -> Vec<Test> {
    let mut tests = Vec::new();
    let mut suites = Suites::default();
    let mut previous_indent = 0;
    for item in items {
        match item {
            Item::Subtest { indent, name } => suites.open(*indent, name),
            Item::Point(point) => {
                let is_parent = std::mem::replace(&mut previous_indent, point.indent) > point.indent;
                let has_own_fault = point.outcome == Outcome::Failed
                    && point.field("failureType").is_some_and(|it| it != "subtestsFailed");
                if !is_parent || has_own_fault {
                    let name = suites.full_name(point.indent, point.description).replace(r"\#", "#");
                    tests.push(Test { error: point.error(), ..Test::new(&point.file(), &name, point.outcome) });
                }
            }
            Item::Comment { .. } => {}
        }
    }
    tests
}

/// A test fails with its first assertion that does.
fn tests_by_comment(items: &[Item]) -> Vec<Test> {
    let mut tests: Vec<Test> = Vec::new();
    for item in items {
        match (item, tests.last_mut()) {
            (Item::Comment { text, .. }, _) if COUNT.is_match(text) => {}
            // It has passed only once an assertion has.
            (Item::Comment { text, .. }, _) => {
                tests.push(Test::new("", text.trim_start_matches("SKIP "), Outcome::Skipped));
            }
            (Item::Point(point), Some(test))
                if test.outcome != Outcome::Failed && point.outcome != Outcome::Skipped =>
            {
                test.outcome = point.outcome;
                test.error = format!("{}\n{}", point.description, point.unindented());
            }
            _ => {}
        }
    }
    tests
}

/// tape ends at once when a test throws, as fast-check does. True if the output ends with such an exception.
fn blame_last_test(items: &[Item], tests: &mut [Test]) -> bool {
    let (Some(Item::Point(Point { details, .. }) | Item::Comment { details, .. }), Some(test)) =
        (items.last(), tests.last_mut())
    else {
        return false;
    };
    let rest = details.join("\n");
    let Some(thrown) = THROWN.find(&rest) else { return false };
    test.outcome = Outcome::Failed;
    test.error = rest[thrown.start()..].into();
    true
}

impl Point<'_> {
    fn unindented(&self) -> String {
        let lines = self.details.iter().filter(|line| !["---", "..."].contains(&line.trim()));
        Vec::from_iter(lines.map(|line| line.get(self.indent + 2..).unwrap_or(line))).join("\n")
    }

    /// A value in Node's block of YAML: in quotes on its line, or on the lines below.
    fn field(&self, name: &str) -> Option<String> {
        let start = format!("{:indent$}{name}: ", "", indent = self.indent + 2);
        let at = self.details.iter().position(|line| line.starts_with(&start))?;
        let value = &self.details[at][start.len()..];
        if !value.starts_with('|') {
            let unquoted = ['\'', '"', '`'].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            return Some(unquoted.unwrap_or(value).into());
        }
        let margin = " ".repeat(self.indent + 4);
        let below = self.details[at + 1..].iter();
        let lines = below.map_while(|line| if line.is_empty() { Some("") } else { line.strip_prefix(&margin) });
        Some(Vec::from_iter(lines).join("\n"))
    }

    /// As Node's spec reporter prints it, so that both give the same finding.
    fn error(&self) -> String {
        let Some(message) = self.field("error") else { return self.unindented() };
        let stack = self.field("stack").unwrap_or_default();
        if stack.is_empty() {
            return format!("'{message}'");
        }
        format!("{}: {message}\n{stack}", self.field("name").as_deref().unwrap_or("Error"))
    }

    fn file(&self) -> String {
        let location = self.field("location").unwrap_or_default();
        found(&LOCATION, &location).unwrap_or_default().into()
    }
}
