use casebook_model::{
    findings::{
        claim::Claim,
        regression_test::RegressionTest,
        replay_summary::{PatchOutcome, ReplayOutcome},
    },
    proof::{
        Evidence, Placement,
        assess::Assessment,
        attempt::{Attempt, Ending, TestAttempts, TestKind},
        draft_test,
        failure::weigh_command,
    },
};
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::json;

fn side() -> impl Strategy<Value = TestAttempts> {
    let attempt = (select(TestKind::ALL), select(Ending::ALL)).prop_map(|(check, ending)| Attempt {
        check,
        seed: None,
        ending,
        why: None,
        duration_ms: 0,
        output: String::new(),
        failed_tests: Vec::new(),
        cause: None,
        lacks: None,
        mismatch: None,
    });
    vec(attempt, 0..5).prop_map(|attempts| TestAttempts { version: "1".into(), attempts })
}

fn fails(side: &TestAttempts) -> bool {
    side.attempts
        .iter()
        .any(|it| it.check != TestKind::Suite && matches!(it.ending, Ending::Failed | Ending::FailedOtherwise))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4_000, ..crate::seeded() })]

    #[test]
    fn nothing_is_reproduced_or_fixed_unless_it_failed(before in side(), after in option::of(side()), latest in option::of(side())) {
        let patch = after.as_ref().map(|_| Placement::Applied { clean: String::new(), repairs: Vec::new() });
        let evidence = Evidence { before: Some(before.clone()), after: after.clone(), latest, patch, ..Evidence::default() };
        let it = Assessment::of(&evidence, after.is_some());
        if !fails(&before) {
            prop_assert!(!matches!(it.outcome, ReplayOutcome::Reproduced | ReplayOutcome::Flaky));
            prop_assert!(it.patch != PatchOutcome::Fixes && it.fixed_in_latest.is_none() && !it.regression_test_holds);
        }
        prop_assert_eq!(it.reproducibility >= Some(4), it.outcome == ReplayOutcome::Reproduced);
        prop_assert_eq!(it.patch == PatchOutcome::None, after.is_none());

        // A proof needs the latest version, and there a plain test that never passes without the patch and always with it.
        let is_latest = evidence.latest.as_ref().is_some_and(|it| it.version == before.version);
        let holds = before.always_fails(TestKind::Regression) && after.as_ref().is_some_and(|it| it.passes(TestKind::Regression));
        prop_assert_eq!(it.regression_test_holds, holds);
        prop_assert!(!it.proved || (is_latest && holds && it.patch == PatchOutcome::Fixes && it.fixed_in_latest == Some(false)));
        prop_assert!(!it.proved || it.breaks_tests != Some(true));
        prop_assert!(!it.ready, "no challenge was tried");
        prop_assert!(!it.proved || !before.fails(TestKind::Property) || after.as_ref().unwrap().passes(TestKind::Property));
        prop_assert!(it.breaks_tests.is_none() || before.has(TestKind::Suite, Ending::Passed));

        // A patch that changes nothing fixes nothing and breaks nothing.
        if after.is_some() {
            let same = Assessment::of(&Evidence { after: Some(before), ..evidence }, true);
            prop_assert!(same.patch != PatchOutcome::Fixes && same.breaks_tests != Some(true));
        }
    }
}

#[test]
fn a_commands_failure_is_the_tests_own_unless_the_report_tells_of_it() {
    let weigh = |title: &str, output: &str| {
        weigh_command(TestKind::Property, Some(1), output, &Claim { title: title.into(), ..Claim::default() }).ending
    };
    for fault in ["SyntaxError: Unexpected token", "TypeError: list.lenght is not a function"] {
        let output = format!("Property failed after 1 tests\n{fault}");
        assert_eq!(
            [weigh("It drops an item", &output), weigh(fault, &output), weigh(fault, fault)],
            [Ending::Broken, Ending::Failed, Ending::Broken]
        );
    }
}

#[test]
fn a_suite_that_failed_once_and_now_does_not_run_is_broken_by_the_patch() {
    let side = |failed_tests: &[&str]| {
        let attempt = serde_json::json!({ "check": "suite", "ending": "failed", "duration_ms": 0, "output": "", "failed_tests": failed_tests });
        Some(TestAttempts { version: "1".into(), attempts: vec![serde_json::from_value(attempt).unwrap()] })
    };
    let breaks = |after| {
        Assessment::of(&Evidence { before: side(&["old"]), after: side(after), ..Evidence::default() }, true)
            .breaks_tests
    };
    assert_eq!([breaks(&["old"]), breaks(&["old", "new"]), breaks(&[])], [false, true, true].map(Some));
}

/// Such as `property:failed,passed derived:failed`. A failure may name its cause and exception, as in `failed/crash/KeyError`.
fn told(version: &str, checks: &str) -> Option<TestAttempts> {
    let attempts = checks.split_whitespace().flat_map(|it| {
        let (check, endings) = it.split_once(':').unwrap();
        endings.split(',').map(move |ending| {
            let parts: Vec<&str> = ending.split('/').collect();
            let attempt = json!({ "check": check, "ending": parts[0], "cause": parts.get(1), "why": parts.get(2), "duration_ms": 0, "output": "" });
            serde_json::from_value(attempt).unwrap()
        })
    });
    (!checks.is_empty()).then(|| TestAttempts { version: version.into(), attempts: attempts.collect() })
}

/// From the sides before, after, latest, and latest with the patch.
fn assessed([before, after, latest, latest_after]: [&str; 4]) -> String {
    let placed =
        |side: &str| (!side.is_empty()).then(|| Placement::Applied { clean: String::new(), repairs: Vec::new() });
    let evidence = Evidence {
        before: told("1", before),
        after: told("1 + patch", after),
        patch: placed(after),
        latest: told("2", latest),
        latest_after: told("2 + patch", latest_after),
        latest_patch: placed(latest_after),
        derived_test: Some(RegressionTest { path: "t.py".into(), code: "x".into() }),
        ..Evidence::default()
    };
    let it = Assessment::of(&evidence, true);
    let latest = [(it.proved, " proved"), (it.fixed_in_latest == Some(true), " fixed")].into_iter().filter(|it| it.0);
    format!("{} {}{}", it.outcome, it.patch, latest.map(|it| it.1).collect::<String>())
}

#[test]
fn what_follows_from_each_kind_of_evidence() {
    let (fails, passes) = ("property:failed derived:failed", "property:passed derived:passed");
    let (rare, half) = ("property:failed,passed derived:failed,failed", "property:failed derived:passed");
    let crash = "property:failed/crash/KeyError";
    let cases = [
        ([fails, passes, fails, passes], "reproduced fixes proved"),
        ([fails, passes, fails, fails], "reproduced fixes"),
        ([fails, passes, fails, ""], "reproduced fixes"),
        ([fails, passes, "", ""], "reproduced fixes"),
        ([fails, "", fails, passes], "reproduced fixes proved"),
        ([fails, passes, passes, ""], "reproduced fixes fixed"),
        // The example alone decides only where the report's own patch leaves the property failing too.
        ([fails, half, half, ""], "reproduced does_not_fix fixed"),
        ([fails, passes, half, ""], "reproduced fixes"),
        ([fails, "property:passed derived:failed", "", ""], "reproduced does_not_fix"),
        // What failed only at times is not mended by passing, unless its example always failed.
        (["property:failed,passed", "property:passed,passed", "property:passed,passed", ""], "flaky untested"),
        (["property:failed derived:failed,passed", "", passes, ""], "reproduced none"),
        ([rare, passes, rare, passes], "flaky fixes proved"),
        ([crash, "", "property:failed_otherwise/refusal/BadInput", ""], "reproduced none fixed"),
        ([crash, "", "property:failed_otherwise/crash/TypeError", ""], "reproduced none"),
        ([crash, "", "property:broken/test/ImportError", ""], "reproduced none"),
        ([crash, "", "property:failed_otherwise/assertion/AssertionError", ""], "reproduced none fixed"),
        ([crash, "", "property:failed_otherwise/test/TypeError", ""], "reproduced none"),
        (
            [
                "script:failed/crash derived:failed",
                "script:printed derived:broken",
                "script:printed derived:broken",
                "",
            ],
            "reproduced does_not_fix",
        ),
        // A script shows what a test misses only by a crash of the code, or by being mended.
        (["property:passed script:failed/crash/KeyError", "", "", ""], "reproduced none"),
        (["property:passed script:failed/test", "property:passed script:passed", "", ""], "reproduced fixes"),
        (["property:passed script:failed/test", "", "", ""], "needs_reading none"),
        (["property:passed script:failed/test", "script:failed/test", "", ""], "needs_reading does_not_fix"),
        (["property:lacking script:printed", "", "", ""], "error none"),
        (["property:passed script:lacking", "", "", ""], "error none"),
    ];
    for (sides, expected) in cases {
        assert_eq!(assessed(sides), expected, "{sides:?}");
    }
}

#[test]
fn another_language_gets_a_start_on_its_regression_test() {
    let claim = json!({
        "title": "Decode drops the top bit", "language": "rust", "failing_input": "n = 128",
        "property_test": "use proptest::prelude::*;\nuse varint::decode;\nproptest! {}",
    });
    let mut claim: Claim = serde_json::from_value(claim).unwrap();
    let mut draft = draft_test(&claim).unwrap();
    assert_eq!(draft.code, "use varint::decode;\n\n#[test]\nfn test_decode_drops_the_top_bit() {\n    // n = 128\n}\n");
    assert_eq!(draft.validate_plain(), Ok(()));
    claim.script = Some("fn main() { assert!(false); }".into());
    assert_eq!(draft_test(&claim).unwrap().code, "#[test]\nfn test_decode_drops_the_top_bit() { assert!(false); }");
}

#[test]
fn a_fixed_bug_whose_test_still_fails_says_so() {
    let why = |latest| {
        let before = told("1", "property:failed/crash/KeyError derived:failed");
        Evidence { before, latest: told("2", latest), ..Evidence::default() }.why_fixed()
    };
    assert!(why("property:passed derived:passed").ends_with("the latest version no longer fails."));
    for latest in ["property:failed/crash/KeyError derived:passed", "property:failed_otherwise/refusal/BadInput"] {
        assert!(
            why(latest).contains("The property test still fails there") && !why(latest).contains("no longer fails")
        );
    }
}

/// A pinned test holds on the latest version. The report's own test ends as given with the patch.
pub fn proof_with(own_test: &str, with_patch: &str) -> Evidence {
    let attempt = |check, ending| json!({ "check": check, "ending": ending, "why": "AssertionError", "duration_ms": 1, "output": "" });
    let before = json!({ "version": "1", "attempts": [attempt(own_test, "failed"), attempt("regression", "failed")] });
    let after =
        json!({ "version": "1 + patch", "attempts": [attempt(own_test, with_patch), attempt("regression", "passed")] });
    let patch = json!({ "state": "applied", "clean": "", "repairs": [] });
    serde_json::from_value(json!({ "before": before, "latest": before, "after": after, "patch": patch })).unwrap()
}

#[test]
fn a_patch_that_satisfies_only_the_regression_test_is_not_proved() {
    let proved = |own_test, with_patch| Assessment::of(&proof_with(own_test, with_patch), true).proved;
    assert!(proved("property", "passed") && proved("script", "passed") && proved("script", "failed_otherwise"));
    assert!(!proved("property", "failed") && !proved("property", "failed_otherwise") && !proved("property", "stopped"));
    assert!(!proved("script", "failed"));
}

#[test]
fn a_patch_that_breaks_a_test_of_the_project_is_not_proved() {
    let mut evidence = proof_with("property", "passed");
    let broken =
        json!({ "name": "t.py::test_a", "passage": { "kind": "test", "path": "t.py", "line": 1, "text": "" } });
    evidence.signs = serde_json::from_value(json!({ "nearby_tests": { "passed": 3, "broken": [broken] } })).unwrap();
    let assessment = Assessment::of(&evidence, true);
    assert_eq!(
        (assessment.patch, assessment.breaks_tests, assessment.proved),
        (PatchOutcome::Fixes, Some(true), false)
    );
}
