use casebook_model::{
    finding::Claim,
    replay::{
        Attempt, Check, Ending, Evidence, PatchOutcome, Placement, ReplayOutcome, Side, assess::Assessment,
        failure::weigh_command,
    },
};
use proptest::{collection::vec, option, prelude::*, sample::select};

fn side() -> impl Strategy<Value = Side> {
    let attempt = (select(Check::ALL), select(Ending::ALL)).prop_map(|(check, ending)| Attempt {
        check,
        seed: None,
        ending,
        why: None,
        duration_ms: 0,
        output: String::new(),
        failed_tests: Vec::new(),
        cause: None,
        lacks: None,
    });
    vec(attempt, 0..5).prop_map(|attempts| Side { version: "1".into(), attempts })
}

fn fails(side: &Side) -> bool {
    side.attempts
        .iter()
        .any(|it| it.check != Check::Suite && matches!(it.ending, Ending::Failed | Ending::FailedOtherwise))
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
        weigh_command(Check::Property, Some(1), output, &Claim { title: title.into(), ..Claim::default() }).ending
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
        Some(Side { version: "1".into(), attempts: vec![serde_json::from_value(attempt).unwrap()] })
    };
    let breaks = |after| {
        Assessment::of(&Evidence { before: side(&["old"]), after: side(after), ..Evidence::default() }, true)
            .breaks_tests
    };
    assert_eq!([breaks(&["old"]), breaks(&["old", "new"]), breaks(&[])], [false, true, true].map(Some));
}
