use casebook_model::replay::{
    Attempt, Check, Ending, Evidence, PatchOutcome, Placement, ReplayOutcome, Side, assess::Assessment,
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
            prop_assert!(same.patch != PatchOutcome::Fixes && !same.breaks_tests);
        }
    }
}
