use casebook_model::{
    findings::review::Facts,
    ingest::{
        ci::BranchKind,
        fixed::{News, Position, Record, Ruling, TestId, TestRun, rule},
    },
};
use proptest::prelude::*;

fn test_run() -> impl Strategy<Value = TestRun> {
    (proptest::sample::select(BranchKind::ALL), proptest::option::of("[a-f]"), any::<[bool; 2]>()).prop_map(
        |(branch, revision, [passed, is_confirmed])| TestRun { branch, revision, passed, is_confirmed, at: None },
    )
}

/// The first of the history is the news.
fn is_fixed(history: &[TestRun], is_flaky: bool) -> bool {
    let Some(run) = history.first().cloned() else { return false };
    let record = Record { facts: &Facts::default(), history, sightings: &[], is_flaky };
    rule(&News { run, position: Position::Unknown, is_replay: false }, &record) == Ruling::Fixed
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn only_a_pass_on_the_default_branch_since_its_last_failure_fixes(history in proptest::collection::vec(test_run(), 0..12), is_flaky: bool) {
        let mut since_failure = history.iter().take_while(|it| it.passed || it.branch == BranchKind::Other);
        let has_passed = since_failure.any(|it| it.passed && it.branch == BranchKind::Default);
        prop_assert!(is_fixed(&history, is_flaky) <= has_passed);
        prop_assert!(is_fixed(&history, true) <= is_fixed(&history, false));
    }
}

#[test]
fn a_pass_on_an_older_version_fixes_nothing() {
    let on = |revision: &str, passed| TestRun {
        branch: BranchKind::Default,
        revision: Some(revision.into()),
        passed,
        is_confirmed: false,
        at: None,
    };
    assert_eq!(["1.0", "3.0"].map(|it| is_fixed(&[on(it, true), on("2.0", false)], false)), [false, true]);
}

#[test]
fn a_test_is_known_by_its_name_and_its_place() {
    for (ours, theirs, is_same) in [
        (("tests/test_cart.py::test_total", None), ("tests.test_cart::test_total", None), true),
        (("tests/test_cart.py::test_total", None), ("test_cart.py::test_total", None), true),
        (("tests/test_cart.py::test_total", None), ("tests/test_bag.py::test_total", None), false),
        (("tests/test_cart.py::test_total", None), ("test_total", None), false),
        (("tests::roundtrip", Some("my_codec")), ("tests::roundtrip", Some("my-codec")), true),
        (("tests::roundtrip", Some("codec")), ("tests::roundtrip", Some("store")), false),
        (("TestFit", Some("example.org/shelf")), ("shelf > TestFit", Some("example.org/shelf")), true),
    ] {
        assert_eq!(TestId::new(ours.0, ours.1).is(&TestId::new(theirs.0, theirs.1)), is_same, "{ours:?} {theirs:?}");
    }
}
