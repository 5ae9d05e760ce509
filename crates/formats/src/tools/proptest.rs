//! proptest and proptest-state-machine, under `cargo test` or nextest.

use std::collections::HashMap;

use casebook_model::{
    findings::{cases::Cases, claim::Claim, property::Outcome},
    pattern,
    sums::sum,
    text::Pattern,
};

use super::{Content, Execution, Form, found, number, quoted, total};

static RUNNING: Pattern = pattern!(r"(?m)^running \d+ tests?$");
static STATUS: Pattern =
    pattern!(r"^test (\S+|\S+ - .*\(line \d+\))(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?");
static SECTION: Pattern =
    pattern!(r"^---- (\S+|\S+ - .*\(line \d+\)) std(?:out|err) ----$|^thread '(\S+)' (?:\(\d+\) )?panicked");
static SECTION_END: Pattern = pattern!(r"^(failures:|successes:|test result:.*)$");
static FAILED_COUNT: Pattern = pattern!(r"(?m)^test result: FAILED\. \d+ passed; (\d+) failed");
/// A doctest is named by its file, its item and its line. The line moves.
static DOCTEST: Pattern = pattern!(r"^(\S+(?: - .+?)??)(?: -)? \(line \d+\)$");
static NEXTEST_STATUS: Pattern = pattern!(
    r"^ *(?:TRY \d+ )?([A-Z][A-Z +-]*?|FLAKY \S+|FLKY-FL \S+|(?:ABORT )?SIG \d+) \[[ \d.s]*\] +(?:\([^)]*\) +)?(\S+) +(\S.*)$"
);
static NEXTEST_SIGN: Pattern = pattern!(
    r"(?m)^ +Starting \d+ tests? across |^ *Summary \[ *[\d.]+s\] |^ *(?:TRY \d+ )?(?:PASS|FAIL) \[ *[\d.]+s\] "
);
static DOCTESTS: Pattern = pattern!(r"(?m)^ +Doc-tests \S+$");
static NEXTEST_START: Pattern = pattern!(r"(?m)^ +Starting \d+ tests? across ");
static NEXTEST_SUMMARY: Pattern = pattern!(r"(?m)^ *Summary \[.*$");
static NEXTEST_FAULTS: Pattern = pattern!(r"[:,] (\d+) (?:failed|exec failed|timed out)");
static NEXTEST_RUN: Pattern = pattern!(r"Nextest run ID (\S+)");

static BINARY: Pattern = pattern!(r"(?m)^ +(?:Running .*[/\\]deps[/\\](\w+?)-[0-9a-f]+|Doc-tests (\S+))");
static BROKEN: Pattern =
    pattern!(r"(?m)^(error: could not compile .*| +process didn't exit successfully: .*\(signal: .*)$");
static FAILED: Pattern = pattern!(r"(?m)^\s*Test failed: (.*?)(?:; minimal failing input: .*)?$");
static ABORTED: Pattern = pattern!(r"(?m)^\s*Test aborted: (.*)");
static PANIC: Pattern = pattern!(r"(?m)^\s*thread '.* panicked at .*\n(.*)");
/// Rust before 1.73 puts the message first, in quotes.
static OLD_PANIC: Pattern = pattern!(r"(?s)panicked at '(.*?)', (\S+:\d+:\d+)");
/// Of a test that returns an error, does not panic as it should, or is a doctest that does not compile.
static OTHER_FAULT: Pattern =
    pattern!(r"(?m)^\s*(Error: .*|error(?:\[E\d+\])?: .*|note: test did not panic as expected)");
static QUICKCHECK_INPUT: Pattern = pattern!(r"\[quickcheck\] TEST FAILED.*?\. Arguments: (\(.*\))");
static INPUT: Pattern = pattern!(r"(?s)minimal failing input: (.*?)(?:\n\s*successes: \d|\n\n|$)");
static SUCCESSES: Pattern = pattern!(r"(?m)^\s*successes: (\d+)");
static LOCAL_REJECTS: Pattern = pattern!(r"(?m)^\s*local rejects: (\d+)");
static GLOBAL_REJECTS: Pattern = pattern!(r"(?m)^\s*global rejects: (\d+)");
static SEED: Pattern = pattern!(r"(?m)^\s*(cc [0-9a-f]{64})\s*$");
static SAVED: Pattern = pattern!(r"(?m)^(cc [0-9a-f]{64}) # shrinks to (.*)$");

pub fn text(text: &str) -> Content {
    let mut content = nextest(text).unwrap_or_else(|| cargo_test(text));
    if let Some(why) = found(&BROKEN, text) {
        content.broke("cargo test", why);
    }
    if content.executions.is_empty() {
        let saved = SAVED.captures_iter(text).map(|line| Claim {
            title: format!("A failure that proptest saved: {}", casebook_model::text::clipped(&line[2], 100)),
            seed: Some(line[1].into()),
            failing_input: Some(line[2].trim().into()),
            signature: Some(format!("saved {}", &line[2])),
            language: Some("rust".into()),
            ..Claim::default()
        });
        content.saved_seeds = saved.collect();
    }
    content
}

fn cargo_test(text: &str) -> Content {
    let mut content = Content::new(Form::Text);
    // Cargo names each binary just before it runs.
    let binaries = RUNNING.split(text).map(|before| {
        let named = BINARY.captures_iter(before).last();
        named.and_then(|it| it.get(1).or(it.get(2))).map_or("", |name| name.as_str())
    });
    for (binary, part) in binaries.zip(RUNNING.split(text).skip(1)) {
        content.executions.extend(libtest(binary, part));
    }

    content.reconcile("cargo test", total(&FAILED_COUNT, text), content.unsuccessful());
    let last_binary = RUNNING.split(text).skip(1).last();
    if last_binary.is_some_and(|part| !part.contains("test result:")) && !BROKEN.is_match(text) {
        content.cut_off("cargo test");
    }
    content
}

/// Tests in the order met, each with its outcome, all that it printed, and its binary.
#[derive(Default)]
struct Tests<'a> {
    places: HashMap<(&'a str, &'a str), usize>,
    tests: Vec<(&'a str, Option<Outcome>, String, &'a str)>,
}

impl<'a> Tests<'a> {
    fn place(&mut self, binary: &'a str, name: &'a str, outcome: Option<Outcome>) -> usize {
        let at = *self.places.entry((binary, name)).or_insert_with(|| {
            self.tests.push((name, None, String::new(), binary));
            self.tests.len() - 1
        });
        self.tests[at].1 = outcome.or(self.tests[at].1);
        at
    }

    fn judged(self) -> Vec<Execution> {
        self.tests
            .into_iter()
            .filter_map(|(name, outcome, output, binary)| Some(judge(name, outcome?, &output).within(binary, false)))
            .collect()
    }
}

fn libtest(binary: &str, text: &str) -> Vec<Execution> {
    let mut tests = Tests::default();
    let mut current = None;
    let mut in_section = false;
    let mut in_failures = false;
    for line in text.lines().map(str::trim_end) {
        if !in_section && let Some(status) = STATUS.captures(line) {
            let outcome = status.get(2).map(|word| match word.as_str() {
                "ok" => Outcome::Passed,
                "FAILED" => Outcome::Failed,
                _ => Outcome::Skipped,
            });
            // With --nocapture and one thread, a test's output comes before its outcome.
            let place = tests.place(binary, status.get(1).map_or("", |it| it.as_str()), outcome);
            current = outcome.is_none().then_some(place);
        } else if SECTION_END.is_match(line) {
            current = None;
            in_section = false;
            in_failures = line == "failures:";
        } else if let Some(heading) = SECTION.captures(line)
            && let Some(name) = if in_section { heading.get(1) } else { heading.get(1).or(heading.get(2)) }
        {
            in_section = line.starts_with("----");
            current = Some(tests.place(
                binary,
                name.as_str(),
                in_section.then_some(if in_failures { Outcome::Failed } else { Outcome::Passed }),
            ));
        } else if let Some(name) =
            line.strip_prefix("    ").filter(|name| in_failures && current.is_none() && is_test_name(name))
        {
            tests.place(binary, name, Some(Outcome::Failed));
        } else if let Some(at) = current
            && line == "ok"
            && !in_section
        {
            tests.tests[at].1 = Some(Outcome::Passed);
        }
        if let Some(at) = current
            && !line.starts_with("---- ")
        {
            tests.tests[at].2.extend([line, "\n"]);
        }
    }
    tests.judged()
}

fn is_test_name(text: &str) -> bool {
    !text.contains(' ') || DOCTEST.is_match(text)
}

/// `None` for a line that only tells of progress. nextest has many words for a failure, so any other is one.
fn nextest_outcome(status: &str) -> Option<Outcome> {
    let first_word = status.split(' ').next().unwrap_or_default();
    match first_word {
        "START" | "SLOW" | "RETRY" | "DELAY" | "TERMINATING" | "TRMNTG" | "SETUP" => None,
        "SKIP" => Some(Outcome::Skipped),
        "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS" => Some(Outcome::Passed),
        "TIMEOUT" | "TMT" | "XFAIL" => Some(Outcome::Error),
        _ => Some(Outcome::Failed),
    }
}

/// `None` unless nextest ran.
fn nextest(text: &str) -> Option<Content> {
    let mut tests = Tests::default();
    let mut current = None;
    for line in text.lines().map(str::trim_end) {
        if let Some((_, [status, binary, name])) = NEXTEST_STATUS.captures(line).map(|it| it.extract()) {
            let Some(outcome) = nextest_outcome(status) else { continue };
            // A test that fails and then passes on another try has still failed.
            let has_failed =
                tests.places.get(&(binary, name)).is_some_and(|&at| tests.tests[at].1 == Some(Outcome::Failed));
            let outcome = if has_failed { Outcome::Failed } else { outcome };
            // The closing summary names failures again; only the first output counts.
            let at = tests.place(binary, name, Some(outcome));
            current = Some(at).filter(|&at| tests.tests[at].2.trim().is_empty());
        } else if NEXTEST_SUMMARY.is_match(line) {
            current = None;
        } else if let Some(at) = current {
            tests.tests[at].2.extend([line.strip_prefix("    ").unwrap_or(line), "\n"]);
        }
    }
    // Other logs have lines in capitals with a time, too.
    if !NEXTEST_SIGN.is_match(text) {
        return None;
    }

    let mut content = Content::of(Form::Text, tests.judged());
    let summaries = Vec::from_iter(NEXTEST_SUMMARY.find_iter(text));
    let stated = summaries.iter().map(|line| total(&NEXTEST_FAULTS, line.as_str())).max().unwrap_or(0);
    content.reconcile("nextest", stated, content.unsuccessful());
    if NEXTEST_START.find_iter(text).count() > summaries.len() {
        content.cut_off("nextest");
    }
    if let Some(id) = found(&NEXTEST_RUN, text) {
        content = content.marked("nextest", id);
    }
    // nextest runs no doctests, so a job often runs those after it.
    if let Some(start) = DOCTESTS.find(text) {
        content.extend(cargo_test(&text[start.start()..]));
    }
    Some(content)
}

pub fn is_output(text: &str) -> bool {
    text.contains("proptest: ") || SUCCESSES.is_match(text) || PANIC.is_match(text)
}

/// Reads what one test printed.
pub fn judge(name: &str, outcome: Outcome, output: &str) -> Execution {
    let doctest = found(&DOCTEST, name);
    let mut execution = Execution::new(doctest.unwrap_or(name), outcome);
    let output = &*OLD_PANIC.replace_all(output, "panicked at $2:\n$1");
    let discarded = sum([number(&LOCAL_REJECTS, output), number(&GLOBAL_REJECTS, output)]);
    let counted = |failed| {
        number(&SUCCESSES, output).map_or_else(Cases::default, |passed| Cases {
            passed: Some(passed),
            failed: Some(failed),
            discarded,
        })
    };
    if outcome == Outcome::Passed {
        let logged = |word: &str| output.matches(&format!("proptest: Test case {word}")).count() as i64;
        if logged("passed") > 0 {
            // `prop_filter` logs nothing, so seeing no rejection does not mean that there was none.
            let discarded = Some(logged("rejected")).filter(|count| *count > 0);
            execution.result.cases = Cases { passed: Some(logged("passed")), failed: Some(0), discarded };
            execution.counts_replays = true;
        }
    } else if let Some(why) = found(&ABORTED, output) {
        execution.result.cases = counted(0);
        execution.end(Outcome::GaveUp, why);
    } else if outcome == Outcome::Failed {
        execution.result.cases = counted(1);
        // Shrinking panics again and again; the last panic is the one that proptest reports.
        let report = output.rfind("thread '").map_or(output, |start| &output[start..]);
        let error = found(&FAILED, output).or(found(&PANIC, report)).or(found(&OTHER_FAULT, output));
        let claim = execution.fail(error.unwrap_or_default(), report, "rust");
        claim.failing_input = found(&INPUT, output).or(found(&QUICKCHECK_INPUT, output)).map(on_one_line);
        claim.seed = found(&SEED, output).map(str::to_owned);
        let advice = claim
            .seed
            .as_ref()
            .map(|seed| format!("# First add this line to the test's file in proptest-regressions/: {seed}\n"));
        claim.replay_command = Some(match doctest {
            Some(name) => format!("cargo test --doc -- {}", quoted(name.rsplit(' ').next().unwrap_or(name))),
            None => format!("{}cargo test -- --exact {}", advice.unwrap_or_default(), quoted(name)),
        });
    }
    execution
}

/// `{:#?}` as `{:?}` would have printed it.
fn on_one_line(pretty: &str) -> String {
    let mut text = String::new();
    for line in pretty.lines().map(str::trim) {
        if line.starts_with([']', ')', '}']) && text.ends_with(',') {
            text.pop();
        }
        if text.ends_with([',', '{']) || line.starts_with('}') {
            text.push(' ');
        }
        text.push_str(line);
    }
    casebook_model::text::clipped(&text, 20_000)
}
