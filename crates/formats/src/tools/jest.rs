//! Jest's terminal output. Its JSON is read as vitest's.

use std::collections::HashMap;

use casebook_model::{findings::property::Outcome, pattern, text::Pattern};

use super::{
    Content, Form, found,
    javascript::{self, Suites, Test},
    total,
};

static SIGN: Pattern = pattern!(r"(?m)^Test Suites: .*\d+ total|^ ?FAIL +\S+.*\n(?s:.*)^  ● ");
static FILE: Pattern = pattern!(r"^ ?(?:PASS|FAIL) +(?:\S+ +)?(\S+\.\w+)(?: \(.*\))?$");
static LISTED: Pattern = pattern!(r"^( +)(?:([✓√])|([✕×])|○ skipped|[○✎](?: todo)?) (.+?)(?: \(([\d.]+) ?ms\))?$");
static BLOCK: Pattern = pattern!(r"^  ● (.+)$");
static FAILED_TESTS: Pattern = pattern!(r"(?m)^Tests: +(\d+) failed");
static FAILED_FILES: Pattern = pattern!(r"(?m)^Test Suites: +(\d+) failed");
static END: Pattern = pattern!(r"^(?:Summary of all failing tests|Test Suites: |-+\|-+\|)");

fn is_failure_heading(line: &str) -> bool {
    found(&BLOCK, line).is_some_and(|name| name != "Console")
}

pub fn text(text: &str) -> Content {
    if !SIGN.is_match(text) {
        return Content::new(Form::Text);
    }
    let mut tests = Vec::<Test>::new();
    let mut broken = Vec::<Test>::new();
    let mut failed: HashMap<(&str, String), usize> = HashMap::new();
    let mut file = "";
    let mut suites = Suites::default();
    let mut is_tree = false;
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(path) = found(&FILE, line) {
            file = path;
            suites = Suites::default();
            is_tree = true;
        } else if let Some(name) = found(&BLOCK, line) {
            let is_inside = |line: &&str| (line.is_empty() || line.starts_with("   ")) && !END.is_match(line);
            let body =
                std::iter::from_fn(|| lines.next_if(is_inside)).map(|line| line.strip_prefix("    ").unwrap_or(line));
            let error = body.collect::<Vec<_>>().join("\n");
            let name = name.replace(" › ", " > ");
            is_tree = false;
            if name == "Test suite failed to run" {
                broken.extend(
                    broken
                        .iter()
                        .all(|it| it.file != file)
                        .then(|| Test { error, ..Test::new(file, file, Outcome::Error) }),
                );
            } else if name != "Console" {
                // A long run tells of each failure again at its end, and a test can fail twice. The first counts.
                let at = *failed.entry((file, name.clone())).or_insert(tests.len());
                tests.extend((at == tests.len()).then(|| Test::new(file, &name, Outcome::Failed)));
                if tests[at].error.is_empty() {
                    tests[at].error = error;
                }
            }
        } else if is_tree && let Some(it) = LISTED.captures(line) {
            let outcome =
                [(2, Outcome::Passed), (3, Outcome::Failed)].into_iter().find(|mark| it.get(mark.0).is_some());
            let name = suites.full_name(it[1].len(), &it[4]);
            let outcome = outcome.map_or(Outcome::Skipped, |it| it.1);
            if outcome == Outcome::Failed {
                failed.entry((file, name.clone())).or_insert(tests.len());
            }
            tests.push(Test {
                milliseconds: it.get(5).and_then(|it| it.as_str().parse().ok()),
                ..Test::new(file, &name, outcome)
            });
        } else if is_tree && line.starts_with(' ') {
            suites.open(line.len() - line.trim_start().len(), line.trim());
        }
    }
    let mut content = javascript::content(Form::Text, "jest", &tests, &broken, "; run jest with --verbose or --json");
    // Tests of one name are read as one, so each block that tells of a failure counts.
    let read = content.unsuccessful().max(text.lines().filter(|line| is_failure_heading(line)).count());
    content.reconcile("jest", total(&FAILED_TESTS, text).max(total(&FAILED_FILES, text)), read);
    content
}
