//! Node's test runners, and output whose failure cannot be read.

use std::fs;

use casebook_model::ingest::run::Run;

use crate::{capture, run_in, run_of, tools::results};

fn titles(run: &Run) -> Vec<&str> {
    run.findings.iter().map(|it| it.claim.title.as_str()).collect()
}

#[test]
fn both_of_nodes_reporters_give_the_same() {
    let [spec, tap] = ["node/node-spec.txt", "node/node-tap.txt"].map(capture);
    // From Node 22 on, the tree has no errors.
    let text = fs::read_to_string(&spec).unwrap();
    let (tree, failures) = text.split_once("ℹ tests").unwrap();
    let marked = tree.lines().filter(|line| line.trim_start().starts_with(['▶', '✔', '✖', '﹣']));
    let newer = run_of(&format!("{}\nℹ tests{failures}", Vec::from_iter(marked).join("\n")));

    for run in [run_in(&[spec]), run_in(&[tap]), newer] {
        let expected = [
            "broken.test.js error ?/?/?",
            "labels # keep failed ?/?/? <>",
            "shelf > fits failed 0/1/? <[900]>",
            "shelf > is oiled skipped ?/?/?",
            "shelf > is painted skipped ?/?/?",
            "shelf > sorts passed ?/?/?",
            "slow failed ?/?/? <>",
            "widths > one passed ?/?/?",
            "widths > two failed ?/?/? <>",
        ];
        assert_eq!(results(&run), expected);
        let expected = [
            "labels # keep: AssertionError: Expected values to be strictly equal:",
            "widths > two: TypeError: Cannot read properties of null (reading 'width')",
            "slow: 'test timed out after 20ms'",
        ];
        assert_eq!(titles(&run)[1..], expected);
    }
}

#[test]
fn tape_and_mochas_tap() {
    let run = |name: &str| run_in(&[capture(&format!("node/{name}.txt"))]);
    let fits = "fits failed 0/1/? <[900]>";
    assert_eq!(
        results(&run("tape")),
        [fits, "is painted skipped ?/?/?", "labels failed ?/?/? <>", "sorts passed ?/?/?", "todo skipped ?/?/?"]
    );
    assert_eq!(titles(&run("tape"))[0], "labels: the label is whole");
    assert_eq!(results(&run("tape-throws")), [fits, "sorts passed ?/?/?"]);
    assert_eq!(
        results(&run("mocha-tap")),
        [
            &format!("shelf {fits}"),
            "shelf is painted skipped ?/?/?",
            "shelf labels failed ?/?/? <>",
            "shelf sorts passed ?/?/?"
        ]
    );
}

#[test]
fn output_that_tells_of_a_failure_which_cannot_be_read_is_never_a_pass() {
    let session = "=== test session starts ===\n";
    for log in [
        format!("{session}t.py .F\n=== 1 failed, 1 passed in 0.1s ==="),
        format!("{session}ERROR t.py - ImportError\n!!! Interrupted: 1 error during collection !!!\n=== 1 error in 0.1s ==="),
        format!("{session}t.py::test_a PASSED\nt.py::test_b"),
        format!("{session}t.py::test_a PASSED\n=== 1 passed in 0.1s ===\n##[error]Process completed with exit code 1."),
        "F\nRan 1 test in 0.1s\n\nFAILED (failures=1)".into(),
        "running 2 tests\ntest a ... ok\n\ntest result: FAILED. 1 passed; 1 failed; 0 ignored".into(),
        "running 2 tests\ntest a ... ok\n".into(),
        "error: could not compile `shelf` (lib) due to 1 previous error".into(),
        "        PASS [   0.010s] shelf a\n     Summary [   0.320s] 2 tests run: 1 passed, 1 failed, 0 skipped".into(),
        "--- FAIL: TestA (0.00s)\n    a_test.go:3: known\npanic: test timed out after 1s\nFAIL\texample.org/a\t1.0s\nFAIL".into(),
        "=== RUN   TestA\n--- PASS: TestA (0.00s)\n=== RUN   TestB\n".into(),
        r#"{"Action":"output","Package":"a","Output":"PASS\n"} {"Action":"fail","Package":"a"}"#.into(),
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 total".into(),
        " Test Files  1 failed (1)\n      Tests  1 failed (1)".into(),
        r#"{"testResults": [], "success": false}"#.into(),
        "  1 passing (1ms)\n  1 failing\n".into(),
        "✔ a (0.5ms)\nℹ tests 2\nℹ pass 1\nℹ fail 1".into(),
        "TAP version 13\n# a\nok 1 fine\n".into(),
        "ok 1 a\n1..2".into(),
        r#"<testsuite name="s" failures="1"><testcase name="a"/></testsuite>"#.into(),
    ] {
        let run = run_of(&log);
        assert!(run.properties.iter().any(|it| it.is_broken()), "{log}: {:?}", results(&run));
    }
}

#[test]
fn each_of_nextests_words_for_a_failure_is_one() {
    for status in [
        "FAIL + LEAK",
        "LEAK-FAIL",
        "XFAIL",
        "SIGSEGV",
        "TRY 2 FL+LK",
        "TRY 2 LKFAIL",
        "TRY 2 TMT",
        "TRY 2 SEGV",
        "TRY 2 ABRT",
    ] {
        let log = format!(
            "{status:>12} [   0.310s] (1/1) shelf tests::fits\n     Summary [   0.320s] 1 test run: 0 passed, 1 failed"
        );
        let run = run_of(&log);
        assert!(
            matches!(&run.properties[..], [only] if only.name == "tests::fits" && only.outcome.is_unsuccessful()),
            "{status}"
        );
    }
}

#[test]
fn each_style_of_pythons_tracebacks_gives_the_same_signature() {
    let raised = "shelf.Overfull: 900";
    for traceback in [
        format!(">       add(n)\nE       {raised}\n\nshelf.py:3: Overfull"),
        format!("t.py:8: in test_fit\n    fill(n)\nshelf.py:3: in fill\n    add(n)\nE   {raised}"),
        format!("Traceback (most recent call last):\n  File \"shelf.py\", line 3, in fill\n    add(n)\n{raised}"),
    ] {
        let run = run_of(&format!("=== FAILURES ===\n___ test_fit ___\n{traceback}\n=== 1 failed in 0.1s ==="));
        assert_eq!(run.findings[0].claim.signature.as_deref(), Some("Overfull add(n)"), "{traceback}");
    }
}

#[test]
fn nodes_junit_report_gives_what_its_other_reporters_do() {
    let run = run_of(
        r#"<?xml version="1.0" encoding="utf-8"?>
<testsuites>
  <testsuite name="shelf" tests="1" failures="1">
    <testcase name="fits" classname="test"><failure type="testCodeFailure" message="1 == 2">
Error [ERR_TEST_FAILURE]: 1 == 2
  cause: AssertionError [ERR_ASSERTION]: 1 == 2
    </failure></testcase>
  </testsuite>
  <testcase name="later" classname="test"><skipped type="todo" message="true"/><failure message="no">no</failure></testcase>
  <!-- duration_ms 262.62708 -->
</testsuites>"#,
    );
    assert_eq!(results(&run), ["later skipped ?/?/?", "shelf > fits failed ?/?/? <>"]);
    assert_eq!(titles(&run), ["shelf > fits: AssertionError: 1 == 2"]);
}

#[test]
fn a_pytest_run_that_was_stopped_or_found_no_test_is_no_pass() {
    let stopped = r#"<testsuites><testsuite name="pytest"><testcase classname="t" name="test_ok"/><testcase time="0.000"/></testsuite></testsuites>"#;
    assert_eq!(results(&run_of(stopped)), ["pytest error ?/?/?", "test_ok passed ?/?/?"]);
    for ending in ["4 deselected", "no tests ran"] {
        let log = format!("==== test session starts ====\n\n==== {ending} in 0.02s ====\n");
        assert_eq!(results(&run_of(&log)), ["pytest error ?/?/?"]);
    }
}
