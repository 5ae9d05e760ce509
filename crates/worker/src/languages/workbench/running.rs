//! Running one of a finding's tests: finding an arrangement in which it runs, and then running it on each seed.

use anyhow::Result;
use casebook_formats::patch::FileChange;
use casebook_model::{
    findings::regression_test::{RegressionTest, is_diff},
    proof::{
        attempt::{Attempt, Ending, TestKind},
        failure::{Weighed, weigh_command},
        language::KnownLanguage,
        test_results::{TestEnding, TestResult, weigh_results},
    },
    text::clipped,
};

use super::{Arrangement, Built, FailingCase, Project, Shell, TIME_LIMIT, TestCode, Workbench, written};
use crate::{
    environment::Variant,
    languages::{FindingTests, PlacedTest, Seed, source_text::Span},
    process::Finished,
};

/// An arrangement of one of the finding's tests.
pub struct Candidate {
    pub arrangement: Arrangement,
    /// The test as it was written, if what runs is a watched copy of it.
    pub watched_code: Option<String>,
}

/// A test that is laid out and compiled.
pub struct Runnable<'a> {
    pub shell: Shell<'a>,
    command: String,
}

pub type Outcome = (Weighed, Finished);

fn has_run(weighed: &Weighed) -> bool {
    !matches!(weighed.ending, Ending::Broken | Ending::Lacking)
}

fn unstarted(ending: Ending, why: &anyhow::Error) -> Outcome {
    let why = format!("{why:#}");
    (Weighed::new(ending, clipped(&why, 400)), Finished::unstarted(why))
}

/// A runner puts the names of modules and groups before a test's own, and those of its cases after it.
pub fn is_result_of(result: &TestResult, name: &str) -> bool {
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    result.name.match_indices(name).any(|(at, _)| {
        !result.name[..at].ends_with(is_in_name) && !result.name[at + name.len()..].starts_with(is_in_name)
    })
}

impl Workbench {
    pub(super) fn run_finding_test(
        &mut self,
        tests: &FindingTests<'_>,
        variant: &Variant,
        check: TestKind,
        seeds: &[Seed],
    ) -> Result<Vec<Attempt>> {
        let project = Project::of(self.tools, tests, variant);
        let first_seed = &seeds[..seeds.len().min(1)];
        let candidates = match self.candidates(&project, check) {
            Ok(candidates) => candidates,
            Err(why) => return tests.repeat(variant, check, first_seed, |_| Ok(unstarted(Ending::Broken, &why))),
        };

        let mut refusals = Vec::new();
        for (index, candidate) in self.in_order_of_trial(check, candidates) {
            let mut runnable = match self.make_runnable(&project, &candidate.arrangement)? {
                Ok(runnable) => runnable,
                Err(refusal) => {
                    tests.builder.log(&format!("Not built as {}", candidate.arrangement.test_file), &refusal.1.stderr);
                    refusals.push((candidate.watched_code.is_some(), refusal));
                    continue;
                }
            };

            let seed = first_seed.first().copied().flatten().unwrap_or_default();
            let first = self.run_and_keep_case(&project, &candidate, &mut runnable, check, seed)?;
            if !has_run(&first.0) {
                tests.builder.log(&format!("Not run as {}", candidate.arrangement.test_file), &first.1.stderr);
                refusals.push((candidate.watched_code.is_some(), first));
                continue;
            }

            self.working_arrangements.insert(check, index);
            let mut first = Some(first);
            return tests.repeat(variant, check, seeds, |seed| match first.take() {
                Some(outcome) => Ok(outcome),
                None => self.run_and_keep_case(&project, &candidate, &mut runnable, check, seed),
            });
        }

        // What is wrong shows best in the code as it was written.
        refusals.sort_by_key(|(is_watched, _)| *is_watched);
        let mut refusals = refusals.into_iter().map(|(_, refusal)| refusal);
        let seeds = if refusals.len() == 0 { &[] } else { first_seed };
        tests.repeat(variant, check, seeds, |_| refusals.next().ok_or(anyhow::anyhow!("nothing was tried")))
    }

    /// The one that worked last time is first.
    pub(super) fn in_order_of_trial(&self, check: TestKind, candidates: Vec<Candidate>) -> Vec<(usize, Candidate)> {
        let mut numbered = Vec::from_iter(candidates.into_iter().enumerate());
        numbered.sort_by_key(|(index, _)| Some(index) != self.working_arrangements.get(&check));
        numbered
    }

    /// The likeliest first. Fails if the test is a diff that does not apply.
    pub(super) fn candidates(&self, project: &Project<'_>, check: TestKind) -> Result<Vec<Candidate>> {
        let plain = |arrangement| Candidate { arrangement, watched_code: None };
        if check == TestKind::Property {
            return Ok(self.property_candidates(project));
        }
        let Some(code) = project.tests.codes.get(&check) else { return Ok(Vec::new()) };
        if is_diff(code) {
            let test = PlacedTest::of_diff(code, &project.variant.environment)?;
            return Ok(vec![plain(self.arrange_placed(project, &test))]);
        }

        let pinned = project.tests.pinned.filter(|pinned| pinned.code == *code);
        let joined = pinned.and_then(|pinned| self.joined_to_own_file(project, pinned));
        let path = match check {
            TestKind::Derived => self.failing_case.as_ref().map(|case| case.test_file.as_str()),
            _ => pinned.map(|pinned| pinned.path.as_str()),
        };
        let alone = self.arrange(project, &TestCode { code, path, is_script: check == TestKind::Script });
        Ok(joined.into_iter().chain(alone).map(plain).collect())
    }

    fn joined_to_own_file(&self, project: &Project<'_>, test: &RegressionTest) -> Option<Arrangement> {
        let unpatched = Variant::unpatched(&project.variant.environment);
        let before = unpatched.read(&test.path)?;
        let after = self.writer.join(&project.with_variant(&unpatched).around(&test.path), &test.path, test).ok()?;
        let file = FileChange { path: test.path.clone(), before: Some(before), after: Some(after) };
        Some(self.arrange_placed(project, &PlacedTest::in_file(file)))
    }

    /// The report's own code, then the file of its kept suite, then the project's file that has a test of that name.
    fn property_candidates(&self, project: &Project<'_>) -> Vec<Candidate> {
        let subject = project.tests.subject;
        let mut candidates = Vec::new();
        if let Some(code) = project.tests.codes.get(&TestKind::Property) {
            let arrange = |code: &str| self.arrange(project, &TestCode { code, path: None, is_script: false });
            candidates.extend(self.watched_and_plain(project, code, arrange));
        }

        let suite_files = Vec::from_iter(subject.context.suite.iter().flat_map(|suite| &suite.files));
        if let Some((path, code)) = suite_files.iter().find(|(_, code)| self.named_property(project, code).is_some()) {
            let others =
                suite_files.iter().filter(|(other, _)| other != path).map(|(path, text)| written(*path, *text));
            let arrange = |code: &str| {
                let mut arrangements = self.arrange(project, &TestCode { code, path: Some(path), is_script: false });
                arrangements.iter_mut().for_each(|it| _ = it.files.splice(0..0, others.clone()));
                arrangements
            };
            candidates.extend(self.watched_and_plain(project, code, arrange));
        }

        if candidates.is_empty()
            && let Some((path, code)) = self.own_property_file(project)
        {
            let project = project.around(path);
            let arrange = |code: &str| {
                let mut arrangement = self.tools.in_place(&project, path);
                arrangement.files.push(written(path, code));
                vec![arrangement]
            };
            candidates.extend(self.watched_and_plain(&project, &code, arrange));
        }
        candidates
    }

    fn watched_and_plain(
        &self,
        project: &Project<'_>,
        code: &str,
        arrange: impl Fn(&str) -> Vec<Arrangement>,
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for mut arrangement in self.writer.watch_properties(project, code).iter().flat_map(|watched| arrange(watched)) {
            arrangement.files.extend(self.writer.property_harness(project));
            candidates.push(Candidate { arrangement, watched_code: Some(code.into()) });
        }
        candidates.extend(arrange(code).into_iter().map(|arrangement| Candidate { arrangement, watched_code: None }));

        // Other properties in the same file may fail too, and say nothing of this finding.
        if let Some(name) = self.named_property(project, code) {
            candidates.iter_mut().for_each(|candidate| candidate.arrangement.names = vec![name.clone()]);
        }
        candidates
    }

    /// The test in this code that the finding names as its property.
    fn named_property(&self, project: &Project<'_>, code: &str) -> Option<String> {
        let property = TestResult { name: project.claim().property.clone()?, ending: TestEnding::Skipped };
        let names = self.writer.tests(code).into_iter().map(|test| test.name);
        names.filter(|name| is_result_of(&property, name)).max_by_key(String::len)
    }

    fn own_property_file<'a>(&self, project: &Project<'a>) -> Option<(&'a str, String)> {
        let last_word = project.claim().property.as_deref()?.rsplit([' ', ':', '.']).next()?.split('/').next()?;
        let language = KnownLanguage::of_claim(project.claim());
        let sources = project.paths().filter(|path| KnownLanguage::of_path(path) == language);
        let mut texts = sources.filter_map(|path| Some((path, project.read(path)?)));
        texts.find(|(_, text)| text.contains(last_word) && self.named_property(project, text).is_some())
    }

    fn arrange(&self, project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
        let names: Vec<String> = self.writer.tests(test.code).into_iter().map(|test| test.name).collect();
        let mut arrangements = self.tools.arrangements(project, test);
        for arrangement in arrangements.iter_mut().filter(|arrangement| arrangement.names.is_empty()) {
            arrangement.names.clone_from(&names);
        }
        arrangements
    }

    /// Only the tests that it adds or changes count.
    pub(super) fn arrange_placed(&self, project: &Project<'_>, test: &PlacedTest) -> Arrangement {
        let with_test = project.variant.merged_with(test.files());
        let mut arrangement =
            self.tools.in_place(&project.with_variant(&with_test).around(&test.file.path), &test.file.path);
        arrangement.files.splice(0..0, with_test.changes.clone());
        arrangement.names = self.changed_tests(&test.file).into_iter().map(|test| test.name).collect();
        arrangement
    }

    pub(super) fn changed_tests(&self, file: &FileChange) -> Vec<Span> {
        let text = file.after.as_deref().unwrap_or_default();
        let lines: Vec<usize> = file.changed_lines().into_iter().flat_map(|run| run.new).collect();
        let changed = spans_on_lines(self.writer.tests(text), text, &lines);

        // A diff may show a new test as starting with the last line of the one before it.
        let before = file.before.as_deref().unwrap_or_default();
        changed.into_iter().filter(|test| !before.contains(&text[test.bytes.clone()])).collect()
    }

    /// The test, or else why it cannot run.
    pub(super) fn make_runnable<'a>(
        &mut self,
        project: &Project<'a>,
        arrangement: &Arrangement,
    ) -> Result<Result<Runnable<'a>, Outcome>> {
        let mut shell = match self.benches.lay_out(self.tools, project, arrangement) {
            Ok(shell) => shell,
            Err(why) => return Ok(Err(unstarted(Ending::Lacking, &why))),
        };
        let laid_out = project.variant.overlaid(arrangement.files.clone());
        let mut project = project.with_variant(&laid_out);
        project.package.clone_from(&arrangement.needs.package);

        Ok(match self.tools.build(&mut shell, &project, arrangement) {
            Ok(Built::Command(command)) => Ok(Runnable { shell, command }),
            Ok(Built::Failed(finished)) => Err((weigh_results(&[], &finished.stderr, project.claim()), finished)),
            Err(why) => Err(unstarted(Ending::Lacking, &why)),
        })
    }

    pub(super) fn run_once(
        &self,
        project: &Project<'_>,
        arrangement: &Arrangement,
        runnable: &mut Runnable<'_>,
        seed: u32,
    ) -> Result<Outcome> {
        runnable.shell.set("CASEBOOK_SEED", seed.to_string());
        let limits = project.tests.limits(project.variant, TestKind::Property, TIME_LIMIT);
        let finished = runnable.shell.run_tests(&runnable.command, limits)?;
        if arrangement.is_script {
            return Ok((
                weigh_command(TestKind::Script, finished.exit_code, &finished.stderr, project.claim()),
                finished,
            ));
        }

        let all = self.tools.results(&finished.stderr, finished.has_succeeded());
        let names = &arrangement.names;
        let counts = |result: &TestResult| names.is_empty() || names.iter().any(|name| is_result_of(result, name));
        let (mut results, others): (Vec<TestResult>, Vec<TestResult>) = all.into_iter().partition(counts);

        // A property's own error tells more than the one that its library wraps it in.
        if let Some(why) = runnable.shell.outputs("error").pop()
            && let Some(failed) = results.iter_mut().rfind(|result| result.failure().is_some())
        {
            failed.ending = TestEnding::Failed(why);
        }
        // A runner shows a file that does not load as one more test that fails.
        let output =
            Vec::from_iter(others.iter().filter_map(TestResult::failure).chain([&*finished.stderr])).join("\n");
        Ok((weigh_results(&results, &output, project.claim()), finished))
    }

    fn run_and_keep_case(
        &mut self,
        project: &Project<'_>,
        candidate: &Candidate,
        runnable: &mut Runnable<'_>,
        check: TestKind,
        seed: u32,
    ) -> Result<Outcome> {
        let outcome = self.run_once(project, &candidate.arrangement, runnable, seed)?;
        let has_failed = matches!(outcome.0.ending, Ending::Failed | Ending::FailedOtherwise);
        if check == TestKind::Property && has_failed && project.variant.is_reported {
            let found = candidate.watched_code.as_ref().zip(runnable.shell.outputs("case").pop());
            let found =
                found.and_then(|(code, noted)| FailingCase::read(&noted, code, &candidate.arrangement.test_file));
            self.failing_case = self.failing_case.take().into_iter().chain(found).min_by_key(FailingCase::size);
        }
        Ok(outcome)
    }
}

/// Those that have a part on one of these lines, of which the first is 0.
pub fn spans_on_lines(spans: Vec<Span>, text: &str, lines: &[usize]) -> Vec<Span> {
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |at: usize| line_ends.partition_point(|end| *end < at);
    let has_line =
        |span: &Span| lines.iter().any(|line| (line_of(span.bytes.start)..=line_of(span.bytes.end)).contains(line));
    spans.into_iter().filter(has_line).collect()
}
