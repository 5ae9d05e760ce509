//! From what was seen in each challenge to its outcome. `docs/ready.md` lists these rules for users.

use super::{
    ChallengeEvidence, Hunks, MoreInputs, ProjectTests, StyleReview, TestReview, Tried, comparison::Comparison,
};
use crate::{
    findings::{
        challenge::{Challenge, ChallengeOutcome, ChallengeResult},
        replay_summary::TestOutcome,
    },
    proof::{Evidence, attempt::TestKind},
    text::{clipped, counted},
};

const LONGEST_REASON: usize = 700;
const NEVER_TRIED: &str = "this replay tried no challenges, so replay it again";

enum Verdict {
    Passed(String),
    Failed(String),
    CouldNotRun(String),
}

/// The six results, for a patch that fixes the bug.
pub fn results(evidence: &Evidence, is_seen_on_latest: bool) -> Vec<ChallengeResult> {
    let never_tried = ChallengeEvidence::not_run(NEVER_TRIED);
    let seen = evidence.challenges.as_ref().unwrap_or(&never_tried);

    let result = |&name: &Challenge| {
        let verdict = match name {
            Challenge::MoreInputs => own_test_fails(evidence).unwrap_or(judge(&seen.more_inputs, more_inputs)),
            Challenge::SameElsewhere => judge(&seen.same_elsewhere, same_elsewhere),
            Challenge::ProjectTests => broken_tests(evidence)
                .unwrap_or(judge(&seen.project_tests, |tests| project_tests(tests, is_seen_on_latest))),
            Challenge::NothingSpare => judge(&seen.nothing_spare, nothing_spare),
            Challenge::RealTest => test_does_not_hold(evidence).unwrap_or(judge(&seen.real_test, real_test)),
            Challenge::ProjectStyle => judge(&seen.project_style, project_style),
        };
        let (outcome, why) = match verdict {
            Verdict::Passed(why) => (ChallengeOutcome::Passed, why),
            Verdict::Failed(why) => (ChallengeOutcome::Failed, why),
            Verdict::CouldNotRun(why) => (ChallengeOutcome::CouldNotRun, why),
        };
        ChallengeResult { name, outcome, why: clipped(&why, LONGEST_REASON) }
    };
    Challenge::ALL.iter().map(result).collect()
}

fn judge<T>(tried: &Tried<T>, rule: impl Fn(&T) -> Verdict) -> Verdict {
    match tried {
        Tried::Ran(seen) => rule(seen),
        Tried::NotRun(why) => {
            let mut letters = why.trim_end_matches('.').chars();
            let capital: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
            Verdict::CouldNotRun(format!("{capital}{}.", letters.as_str()))
        }
    }
}

/// Such as `` `a`, `b`, `c` and 2 more ``.
fn first_few<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{}`", name.replace('`', "'"))).collect();
    match names.split_at_checked(3) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// A patch that fails the report's own cases needs no more of them.
fn own_test_fails(evidence: &Evidence) -> Option<Verdict> {
    let trial = evidence.deciding_trial()?;
    let test = if trial.before.fails(TestKind::Property) { "property" } else { "script" };
    (!trial.satisfies_report()).then(|| Verdict::Failed(format!("The report's {test} still fails with the patch.")))
}

fn more_inputs(seen: &MoreInputs) -> Verdict {
    if let Some(failure) = &seen.failure {
        return Verdict::Failed(format!("With the patch, the property fails {}.", failure.trim_end_matches('.')));
    }
    let seeds = counted(seen.seeds.into(), "fresh seed");
    Verdict::Passed(match seen.cases {
        Some(cases) => format!("With the patch, the property holds on {} from {seeds}.", counted(cases.into(), "case")),
        None => format!("With the patch, the property holds on {seeds}."),
    })
}

fn same_elsewhere(seen: &Comparison) -> Verdict {
    if let Some(first) = seen.differences.first() {
        let [call, before, after] = [&first.call, &first.before, &first.after].map(|text| text.replace('`', "'"));
        return Verdict::Failed(format!(
            "The patch changes a result that the report's test does not call wrong. For `{call}`, `{before}` becomes `{after}`."
        ));
    }
    Verdict::Passed(match seen.same {
        0 => {
            format!("The bug affected every call that was compared, {} in all, and nothing else changed.", seen.mended)
        }
        same => format!("The result is the same for {} that the bug did not affect.", counted(same.into(), "call")),
    })
}

fn broken_tests(evidence: &Evidence) -> Option<Verdict> {
    let (true, names) = evidence.broken_tests()? else { return None };
    Some(Verdict::Failed(if names.is_empty() {
        "The project's tests fail with the patch, and pass without it.".into()
    } else {
        format!("The patch breaks {}.", first_few(&names))
    }))
}

fn project_tests(seen: &ProjectTests, is_seen_on_latest: bool) -> Verdict {
    if !is_seen_on_latest {
        return Verdict::CouldNotRun(
            "The bug was not seen on the latest version, which is where the change would go.".into(),
        );
    }
    let count = seen.passed.map(|passed| counted(passed.into(), "test"));
    Verdict::Passed(match count {
        _ if seen.passed == Some(0) && seen.is_whole_suite => "The project has no tests but the new one.".into(),
        _ if seen.passed == Some(0) => "Only tests near the change were tried, and there are none.".into(),
        Some(count) if seen.is_whole_suite => format!("The whole suite of {count} ran, and nothing newly fails."),
        Some(count) => {
            format!("Nothing newly fails among {count} near the change. The rest of the suite was not run.")
        }
        None => "The whole suite ran, and nothing newly fails.".into(),
    })
}

fn nothing_spare(seen: &Hunks) -> Verdict {
    let all = counted(seen.count.into(), "hunk");
    match &seen.spare[..] {
        [] if seen.count == 1 => Verdict::Passed("The patch has one hunk.".into()),
        [] => Verdict::Passed(format!("Each of the {all} is needed.")),
        spare => Verdict::Failed(format!(
            "The tests also pass without the change at {}.",
            first_few(spare.iter().map(|hunk| &hunk.place))
        )),
    }
}

fn test_does_not_hold(evidence: &Evidence) -> Option<Verdict> {
    let why = match evidence.regression_test() {
        TestOutcome::Holds => return None,
        TestOutcome::None => "There is no regression test.",
        TestOutcome::DoesNotHold => {
            evidence.test_fault().unwrap_or("The regression test must fail without the patch, and pass with it.")
        }
    };
    Some(Verdict::Failed(why.into()))
}

fn real_test(seen: &TestReview) -> Verdict {
    if seen.asserts_result {
        Verdict::Passed(format!("In `{}` it fails without the patch, and passes with it.", seen.path))
    } else {
        Verdict::Failed("The regression test asserts no result, so a wrong answer would pass it too.".into())
    }
}

fn project_style(seen: &StyleReview) -> Verdict {
    if !seen.complaints.is_empty() {
        return Verdict::Failed(format!("The change brings new complaints: {}.", first_few(&seen.complaints)));
    }
    Verdict::Passed(if seen.tools.is_empty() {
        "The project has set up no formatter or linter, and basic checks find nothing new.".into()
    } else {
        format!("Nothing new is found by {}.", seen.tools.join(" or "))
    })
}
