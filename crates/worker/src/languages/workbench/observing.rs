//! Noting what the changed functions answer, for the challenge "Same elsewhere".
//!
//! A function that is watched adds lines to a file `trace-…`, of which each thread or process has its own. Their parts
//! are set apart by tabs:
//!
//! | Line | Meaning |
//! |---|---|
//! | `call`, function, arguments | A call begins |
//! | `returned`, `refused` or `crashed`, and the result | The latest call ends |
//! | `opaque` | It ends with a result that cannot be shown |
//! | `passed`, `failed` or `discarded` | The property's verdict on the case that made the calls since the last one |

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use casebook_formats::patch::FileChange;
use casebook_model::{
    proof::{
        attempt::TestKind,
        challenges::comparison::{CallEnding, CallOrigin, ObservedCall, PropertyVerdict},
        language::KnownLanguage,
        project::is_test_file,
    },
    text::clipped,
};

use super::{Project, Workbench, running::spans_on_lines};
use crate::{
    environment::Variant,
    languages::{Change, FindingTests},
};

/// While it is set, a watched property goes on after a failure, where its library allows.
const OBSERVING: &str = "CASEBOOK_OBSERVING";

impl Workbench {
    /// The calls come from the property's cases, the regression test and the project's tests.
    pub(super) fn observe(
        &mut self,
        tests: &FindingTests<'_>,
        change: &Change,
        side: &Variant,
    ) -> Result<Vec<ObservedCall>> {
        let watched = side.overlaid(self.watched_files(tests, change, side)?);
        let project = Project::of(self.tools, tests, &watched);
        let mut calls = Vec::new();

        for trace in self.trace_test(&project, TestKind::Property)? {
            calls.extend(read_trace(&trace, CallOrigin::Property, None));
        }
        if let Some(kind) = tests.regression_kind() {
            for trace in self.trace_test(&project, kind)? {
                calls.extend(read_trace(&trace, CallOrigin::Property, Some(PropertyVerdict::Fails)));
            }
        }

        // The challenge for the project's tests tells why, if they cannot run.
        let (project, arrangement) = self.whole_package(tests, change, &watched);
        if let Ok(mut shell) = self.benches.lay_out(self.tools, &project, &arrangement) {
            shell.set(OBSERVING, "1");
            if self.run_suite_in(&shell, &project, &arrangement, change).is_ok() {
                for trace in shell.outputs("trace") {
                    calls.extend(read_trace(&trace, CallOrigin::ProjectTests, Some(PropertyVerdict::Passes)));
                }
            }
        }
        Ok(distinct(calls))
    }

    /// The functions that the patch changes are watched, and the target, whose arguments may be easier to show. If it
    /// changes no function of a file, but a constant there, all of that file's are.
    fn watched_files(&self, tests: &FindingTests<'_>, change: &Change, side: &Variant) -> Result<Vec<FileChange>> {
        let project = Project::of(self.tools, tests, side);
        let claim = project.claim();
        let mut names_by_file: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();

        let is_code =
            |path: &str| KnownLanguage::of_path(path) == KnownLanguage::of_claim(claim) && !is_test_file(path);
        for file in change.patched.changes.iter().filter(|file| is_code(&file.path)) {
            let (Some(before), Some(after)) = (&file.before, &file.after) else { continue };
            let (old, new): (Vec<_>, Vec<_>) = file.changed_lines().into_iter().map(|run| (run.old, run.new)).unzip();
            let mut changed = Vec::new();
            for (text, runs) in [(before, old), (after, new)] {
                changed.extend(spans_on_lines(
                    self.writer.functions(text),
                    text,
                    &Vec::from_iter(runs.into_iter().flatten()),
                ));
            }
            if changed.is_empty() {
                changed = self.writer.functions(before);
            }
            names_by_file.insert(&file.path, changed.into_iter().map(|function| function.name).collect());
        }
        ensure!(!names_by_file.is_empty(), "the patch changes no source file that was there before");
        if let Some(path) = &tests.target_file {
            names_by_file.entry(path).or_default();
        }
        for names in names_by_file.values_mut() {
            names.extend(claim.target_name().map(|(name, _)| name.to_owned()));
        }

        let mut files = Vec::new();
        for (path, names) in names_by_file {
            let Some(text) = side.read(path) else { continue };
            files.extend(self.writer.watch_calls(&project.around(path), path, &text, &names));
        }
        Ok(files)
    }

    /// Empty if the finding has no such test.
    fn trace_test(&mut self, project: &Project<'_>, check: TestKind) -> Result<Vec<String>> {
        let candidates = self.in_order_of_trial(check, self.candidates(project, check)?);
        let Some((_, candidate)) = candidates.first() else { return Ok(Vec::new()) };
        let mut runnable = match self.make_runnable(project, &candidate.arrangement)? {
            Ok(runnable) => runnable,
            Err((weighed, finished)) => {
                project.builder().log("The changed functions could not be watched", &finished.stderr);
                bail!("the changed functions could not be watched: {}", weighed.why.unwrap_or_default());
            }
        };
        runnable.shell.set(OBSERVING, "1");
        self.run_once(project, &candidate.arrangement, &mut runnable, 0)?;
        Ok(runnable.shell.outputs("trace"))
    }
}

/// The calls that no other watched call made. Each gets the `given` verdict, or else the one that follows it.
fn read_trace(trace: &str, origin: CallOrigin, given: Option<PropertyVerdict>) -> Vec<ObservedCall> {
    let mut judged = Vec::new();
    let mut unjudged: Vec<ObservedCall> = Vec::new();
    let mut open = Vec::new();
    for line in trace.lines() {
        let (word, rest) = line.split_once('\t').unwrap_or((line, ""));
        let ending = match word {
            "call" => {
                open.push(rest);
                continue;
            }
            "passed" | "failed" | "discarded" if given.is_none() => {
                let verdict = if word == "passed" { PropertyVerdict::Passes } else { PropertyVerdict::Fails };
                let calls = unjudged.drain(..);
                if word != "discarded" {
                    judged.extend(calls.map(|call| ObservedCall { property: Some(verdict), ..call }));
                }
                continue;
            }
            "returned" => Some(CallEnding::Returned),
            "refused" => Some(CallEnding::Refused),
            "crashed" => Some(CallEnding::Crashed),
            "opaque" => None,
            _ => continue,
        };
        if let (Some(call), Some(ending), true) = (open.pop(), ending, open.is_empty()) {
            unjudged.push(observed_call(call, ending, rest, origin, given));
        }
    }
    if given.is_some() { unjudged } else { judged }
}

fn observed_call(
    call: &str,
    ending: CallEnding,
    result: &str,
    origin: CallOrigin,
    property: Option<PropertyVerdict>,
) -> ObservedCall {
    let (function, arguments) = call.split_once('\t').unwrap_or((call, ""));
    ObservedCall {
        id: call.into(),
        origin,
        function: function.into(),
        call: clipped(&format!("{function}({arguments})"), 200),
        ending,
        result: clipped(result, 200),
        state: None,
        digest: result.into(),
        lines: BTreeSet::new(),
        property,
        widens: None,
    }
}

/// Each call once. It counts as the bug if it is ever in a failing case. One whose result varies is left out.
fn distinct(calls: Vec<ObservedCall>) -> Vec<ObservedCall> {
    let mut by_id: BTreeMap<String, ObservedCall> = BTreeMap::new();
    let mut varying = BTreeSet::new();
    for call in calls {
        let first = by_id.entry(call.id.clone()).or_insert_with(|| call.clone());
        if first.digest != call.digest {
            varying.insert(call.id);
        } else if call.property == Some(PropertyVerdict::Fails) {
            first.property = call.property;
        }
    }
    by_id.into_values().filter(|call| !varying.contains(&call.id)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_outermost_steady_calls_count_and_each_gets_the_verdict_on_its_case() {
        let trace = "call\tf\t1\ncall\tg\t9\nreturned\t9\nreturned\t2\npassed\n\
                     call\tf\t2\ncrashed\tpanic\ncall\tf\t1\nreturned\t2\nfailed\n\
                     call\tf\t3\nreturned\t4\ndiscarded\n\
                     call\tnow\t\nreturned\t5\ncall\tnow\t\nreturned\t6\ncall\tf\t4\nopaque\ncall\tf\t5\nreturned\t6\npassed\n\
                     call\tf\t6\nreturned\t7\n";
        let calls = distinct(read_trace(trace, CallOrigin::Property, None));
        let seen =
            Vec::from_iter(calls.iter().map(|it| format!("{} {} {:?}", it.call, it.result, it.property.unwrap())));
        assert_eq!(seen, ["f(1) 2 Fails", "f(2) panic Fails", "f(5) 6 Passes"]);
    }
}
