//! The right reading of each capture. Counts are written passed/failed/discarded, and `?` is unknown.

use std::fs;

use casebook_formats::{Options, tools::propcheck};
use casebook_model::{
    findings::{
        claim::Severity,
        property::{PropertyKind, Status},
    },
    ingest::run::{Inventory, Run},
};
use proptest::{prelude::*, sample::select};
use tempfile::TempDir;

use crate::{capture, read, run_in, run_of};

/// Each result, by the last part of its name, with the failing inputs of its findings.
pub fn results(run: &Run) -> Vec<String> {
    let mut lines = Vec::new();
    for it in &run.properties {
        let counts = it.cases.each().map(|count| count.map_or("?".into(), |count| count.to_string())).join("/");
        let own = run.findings.iter().filter(|finding| finding.claim.property.as_ref() == Some(&it.name));
        let inputs: String =
            own.map(|finding| format!(" <{}>", finding.claim.failing_input.as_deref().unwrap_or_default())).collect();
        let vacuous = if it.is_vacuous() { " vacuous" } else { "" };
        lines.push(format!("{} {} {counts}{vacuous}{inputs}", it.name.rsplit("::").next().unwrap(), it.outcome));
    }
    lines.sort();
    lines
}

fn run(name: &str) -> Run {
    run_in(&[capture(name)])
}

fn seeds(run: &Run) -> Vec<&str> {
    run.findings.iter().map(|finding| finding.claim.seed.as_deref().unwrap_or("none")).collect()
}

fn inventory(name: &str) -> Inventory {
    read(&capture(name)).uploads[0].upload.inventory().clone()
}

#[test]
fn hypothesis_gives_the_same_from_each_file_and_from_all_together() {
    let (stdout, junit, cases) = ("stdout.txt", "junit.xml", "2026-12-25_testcases.jsonl");
    for (folder, files, [fail, pass, vacuous], input) in [
        ("cover", &[stdout, junit, cases][..], ["8/2/0", "20/0/1", "5/0/99"], "[0, 1, 0]"),
        ("nocover", &[stdout, junit, cases], ["12/6/0", "20/0/2", "5/0/98"], "[1, 0, 1]"),
        ("old", &[stdout, junit, cases], ["7/3/0", "20/0/0", "5/0/182"], "[0, 1, 0]"),
        ("plain", &[stdout, junit], ["6/4/0", "20/0/4", "5/0/263"], "[0, 1, 0]"),
        ("junit-only", &[junit], ["6/4/0", "20/0/4", "5/0/263"], "[0, 1, 0]"),
        ("xdist", &[stdout], ["6/4/0", "20/0/4", "5/0/263"], "[0, 1, 0]"),
    ] {
        let expected = [
            format!("test_fail failed {fail} <xs={input}>"),
            format!("test_pass passed {pass}"),
            format!("test_vacuous passed {vacuous} vacuous"),
        ];
        for file in files.iter().chain(&[""]) {
            let run = run(&format!("hypothesis/{folder}/{file}"));
            assert_eq!(results(&run), expected, "{folder}/{file}");
            assert_eq!(
                run.findings[0].claim.signature.as_deref(),
                Some("AssertionError assert len(out) == len(set(out))")
            );
        }
    }
    for file in [stdout, junit, cases, ""] {
        assert_eq!(
            results(&run(&format!("hypothesis/replay/{file}"))),
            ["test_fail failed 0/0/0 <xs=[1, 0, 1]>"],
            "{file}"
        );
        assert_eq!(results(&run(&format!("hypothesis/setting/{file}"))), ["test_pass passed 20/0/4"], "{file}");
    }
}

#[test]
fn hypothesis_keeps_seed_replay_inputs_and_events() {
    let run = run("hypothesis/cover");
    let replay = run.findings[0].claim.replay_command.as_deref().unwrap();
    assert!(
        replay.contains("@reproduce_failure('6.177.3'")
            && replay.ends_with("pytest test_props.py::test_fail --hypothesis-seed=2"),
        "{replay}"
    );
    let vacuous = run.properties.iter().find(|it| it.name.ends_with("vacuous")).unwrap();
    assert!(vacuous.events[0].name.contains("assume()") && vacuous.events[0].percent == 95.19);
    assert!((6..=104).contains(&vacuous.distinct_inputs.unwrap()));
}

#[test]
fn hypothesis_health_checks_are_not_findings() {
    let steps = ["state = Counter()", &"state.small()\nstate.bump()\n".repeat(3), "state.small()\nstate.teardown()"];
    for (file, health) in
        [("", "0/0/51"), ("2026-12-25_testcases.jsonl", "0/0/51"), ("stdout.txt", "?/?/?"), ("junit.xml", "?/?/?")]
    {
        let expected = [
            format!("runTest failed 1/9/0 <{}\n{}{}>", steps[0], steps[1], steps[2]),
            format!("test_health_check gave_up {health} vacuous"),
            "test_odd_numbers passed 1/0/0".into(),
            "test_two_bugs failed 6/4/0 <n=7> <n=3>".into(),
            "test_unsatisfiable gave_up 0/0/10 vacuous".into(),
        ];
        let run = run(&format!("hypothesis/edge/{file}"));
        assert_eq!(results(&run), expected, "{file}");
        let signatures: Vec<_> = run.findings.iter().filter_map(|it| it.claim.signature.as_deref()).collect();
        assert_eq!(
            signatures[..2],
            ["AssertionError assert n < 7", "ValueError raise ValueError(\"three\")"],
            "{file}"
        );
    }
}

#[test]
fn proptest_under_cargo_and_nextest() {
    let machine = "<(initial_state, transitions, seen_counter) = ({}, [Insert(2), Insert(2)], None)>";
    let fail = "fail failed 5/1/0 <xs = [8, 0, 8]>";
    for files in
        [&["cargo-test.txt"][..], &["nextest.txt"], &["nextest-junit.xml"], &["nextest.txt", "nextest-junit.xml"]]
    {
        let run = run_in(&files.iter().map(|file| capture(&format!("proptest/{file}"))).collect::<Vec<_>>());
        let expected = [
            fail,
            "filtered passed ?/?/?",
            &format!("machine failed 0/1/0 {machine}"),
            "pass passed ?/?/?",
            "vacuous gave_up 46/0/1024 vacuous",
        ];
        assert_eq!(results(&run), expected, "{files:?}");
        assert!(seeds(&run)[0].starts_with("cc 2bcc1ac9") && seeds(&run)[1] == "none");
    }
    for file in ["cargo-test-verbose.txt", "nextest-junit-verbose.xml"] {
        let results = results(&run(&format!("proptest/{file}")));
        // `pass` discards nothing and `filtered` does, but their logs look alike, so both are unknown.
        assert_eq!(
            [&results[0], &results[1], &results[3], &results[4]],
            [fail, "filtered passed 20/0/?", "pass passed 20/0/?", "vacuous passed 20/0/351 vacuous"]
        );
        assert!(results[2].starts_with("machine failed 8/1/0"), "{file}");
    }
}

#[test]
fn proptest_saved_seeds() {
    let (saved, replay) = (capture("proptest/proptest-regressions.txt"), capture("proptest/cargo-test-replay.txt"));
    let alone = read(&saved).uploads[0].upload.findings()[0].claim.clone();
    assert_eq!((alone.failing_input.as_deref(), alone.property), (Some("xs = [8, 0, 8]"), None));
    let replayed = run_in(std::slice::from_ref(&replay));
    assert_eq!(
        (results(&replayed), seeds(&replayed)),
        (vec!["fail failed 0/1/0 <xs = [8, 0, 8]>".into()], vec!["none"])
    );
    assert_eq!(seeds(&run_in(&[replay, saved.clone()])), [alone.seed.unwrap()]);

    let verbose = capture("proptest/cargo-test-verbose-with-regressions.txt");
    assert_eq!(results(&run_in(std::slice::from_ref(&verbose))), ["pass passed 21/0/?"]);
    assert_eq!(results(&run_in(&[verbose, saved])), ["pass passed 20/0/?"]);
}

#[test]
fn fast_check_through_vitest() {
    let files =
        ["vitest.txt", "vitest-junit.xml", "vitest-report.json"].map(|file| capture(&format!("fast-check/{file}")));
    for paths in files.chunks(1).chain([&files[..]]) {
        let run = run_in(paths);
        let expected = [
            r#"fail by returning false failed 0/1/? <[900,"<a & \"b\">"]>"#,
            "fail failed 0/1/? <[[4,0,4]]>",
            "fail through test.prop failed 0/1/? <[[4,0,4]]>",
            "pass passed ?/?/?",
            "vacuous and gives up gave_up 9/0/10001 vacuous",
            "vacuous but green passed ?/?/?",
        ];
        assert_eq!(
            (results(&run), seeds(&run)),
            (expected.map(String::from).into(), vec!["1", "-7", "1"]),
            "{paths:?}"
        );
        let claim = &run.findings[1].claim;
        assert!(
            claim.replay_command.as_ref().unwrap().contains("path: \"0:4:1:0:0:0:0\"")
                && claim.output.as_ref().unwrap().contains("Shrunk 6")
        );
    }
    let coloured = results(&run("fast-check/vitest-color.txt"));
    assert!(
        coloured.contains(&"fail failed 0/1/? <[[4,0,4]]>".into())
            && coloured.iter().filter(|it| it.contains("skipped")).count() == 5
    );
    assert_eq!(
        results(&run("fast-check/run-details.jsonl")),
        [
            "fail failed 0/1/0 <[[4,0,4]]>",
            "pass passed 100/0/0",
            "vacuous and gives up gave_up 9/0/10001 vacuous",
            "vacuous but green passed 100/0/2027 vacuous"
        ]
    );
}

#[test]
fn propcheck_runs() {
    let outcomes = |run: &Run| {
        ["passed", "failed", "error", "skipped"]
            .map(|word| run.properties.iter().filter(|it| it.outcome.word() == word).count())
    };
    for (file, expected, passed, failure) in [
        ("run-pass.json", [4, 0, 0, 0], 4000, None),
        ("run-skipped.json", [1, 0, 0, 3], 1000, None),
        ("run-all-skipped.json", [0, 0, 0, 4], 0, None),
        ("run-two-files.txt", [5, 1, 0, 2], 5007, Some(("math.ts::prop_004", "[-5.005000000000001e-7]", "1"))),
        ("run-fail.json", [1, 1, 0, 2], 1000, Some(("list.ts::prop_001", "[[0,5e-324]]", "1"))),
        ("run-fail-stale-unseeded.txt", [1, 1, 0, 2], 1002, Some(("list.ts::prop_001", "[[0,5e-324]]", "1231827962"))),
        ("run-error.json", [0, 0, 2, 2], 0, None),
        ("run-vacuous.json", [1, 0, 0, 0], 1000, None),
    ] {
        let run = run(&format!("propcheck/{file}"));
        assert_eq!(
            (outcomes(&run), run.properties.iter().filter_map(|it| it.cases.passed).sum::<i64>()),
            (expected, passed),
            "{file}"
        );
        let claims = run.findings.iter().map(|it| {
            [&it.claim.property, &it.claim.failing_input, &it.claim.seed].map(|text| text.as_deref().unwrap()).into()
        });
        assert_eq!(claims.collect::<Vec<(&str, &str, &str)>>(), Vec::from_iter(failure), "{file}");
        assert!(run.properties.iter().all(|it| it.cases.discarded.is_none()));
    }
}

#[test]
fn propcheck_store_quality_and_cost() {
    for file in ["propcheck/properties.json", "propcheck/props.json"] {
        let properties = inventory(file).properties;
        let count = |status| properties.iter().filter(|it| it.status == Some(status)).count();
        assert_eq!(Status::ALL.iter().copied().map(count).collect::<Vec<_>>(), [3, 2, 1, 1, 1]);
        assert_eq!(
            properties.iter().filter(|it| it.human_verified).map(|it| &it.name).collect::<Vec<_>>(),
            ["list.ts::prop_003", "list.ts::prop_004"]
        );
    }
    assert_eq!(inventory("propcheck/properties.json").properties[2].kind, Some(PropertyKind::Idempotence));
    let [js, ts] =
        ["js", "ts"].map(|language| inventory(&format!("propcheck/quality-{language}.txt")).calibrations.remove(0));
    assert_eq!(
        [(js.planted, js.caught, js.doubt.is_some()), (ts.planted, ts.caught, ts.doubt.is_some())],
        [(4, 0, false), (4, 4, true)]
    );
    let infer = run("propcheck/infer.txt");
    assert_eq!(
        (infer.spend[0].tokens(), infer.spend[0].cost_usd.unwrap().dollars(), infer.spend[0].estimated),
        (Some(880), 0.0116, true)
    );
    assert_eq!(infer.summary.as_deref(), Some("Discovered 4 rules for math.ts"));
    assert_eq!(run_of("AI usage: 12.345 tokens | Cost: $0.10").spend[0].tokens(), Some(12_345));
}

#[test]
fn statuses_go_back_into_the_store_and_nothing_else_changes() {
    let before = fs::read_to_string(capture("propcheck/properties.json")).unwrap();
    let after =
        propcheck::with_statuses(before.as_bytes(), |name| (name == "math.ts::prop_001").then_some(Status::Dropped))
            .unwrap();
    let changed: Vec<_> =
        before.lines().zip(after.lines()).filter(|(old, new)| old != new).map(|(_, new)| new.trim()).collect();
    assert_eq!(changed, [r#""id": "prop_001", "humanVerified": true,"#, r#""status": "dropped","#]);
}

#[test]
fn sarif_results_are_findings_without_cases() {
    let ruff = run("sarif/ruff.sarif");
    let found: Vec<_> = ruff
        .findings
        .iter()
        .map(|it| format!("{} {}", &it.claim.title[..4], it.claim.target.as_ref().unwrap().rsplit('/').next().unwrap()))
        .collect();
    assert_eq!(found, ["F401 app.py:1:8", "B006 app.py:4:21", "F821 app.py:5:18"]);
    assert!(ruff.properties.is_empty() && ruff.findings.iter().all(|it| it.claim.severity == Some(Severity::High)));
    assert!(ruff.findings[1].claim.argument.as_ref().unwrap().contains("mutable"), "rules are joined by id");
    assert_eq!(run("sarif/ruff-clean.sarif").findings, []);
}

/// Written from rapid's format strings; no Go was run.
#[test]
fn go_rapid() {
    let log = "=== RUN   TestSort\n    a_test.go:9: [rapid] OK, passed 100 tests (2ms)\n--- PASS: TestSort (0.00s)\n\
        === RUN   TestPlain\n--- PASS: TestPlain (0.00s)\n\
        --- FAIL: TestRare (0.00s)\n    a_test.go:20: [rapid] only generated 7 valid tests from 1007 total (1ms)\n\
        --- FAIL: TestDate (0.00s)\n    a_test.go:31: [rapid] panic after 3 tests: index out of range\n        \
        To reproduce, specify -run=\"TestDate\" -rapid.failfile=\"x.fail\" (or -rapid.seed=18446744073709551615)\n    \
        a_test.go:32: [rapid] draw year: 0\n    a_test.go:33: [rapid] draw month: \"x\"\nFAIL\n";
    let run = run_of(log);
    assert_eq!(
        results(&run),
        [
            "TestDate failed 3/1/? <year=0, month=\"x\">",
            "TestPlain passed ?/?/?",
            "TestRare gave_up 7/0/1000 vacuous",
            "TestSort passed 100/0/?"
        ]
    );
    assert_eq!(
        run.findings[0].claim.replay_command.as_deref(),
        Some("go test -run '^TestDate$' -rapid.seed=18446744073709551615")
    );
    let event =
        r#"{"Action":"output","Test":"TestSort","Output":"    a_test.go:9: [rapid] OK, passed 5 tests (2ms)\n"}"#;
    assert_eq!(results(&run_of(event)), ["TestSort passed 5/0/?"]);
}

#[test]
fn plain_junit() {
    let xml = r#"<testsuite><testcase classname="a.B" name="ok"/><testcase name="off"><skipped/></testcase>
        <testcase name="broken"><error message="no database"/></testcase>
        <testcase name="bad"><failure message="1 &lt; 2"><![CDATA[at <line>]]></failure></testcase></testsuite>"#;
    let run = run_of(xml);
    assert_eq!(results(&run), ["bad failed ?/?/? <>", "broken error ?/?/?", "off skipped ?/?/?", "ok passed ?/?/?"]);
    assert_eq!(
        (run.findings[0].claim.title.as_str(), run.findings[0].claim.output.as_deref()),
        ("bad: 1 < 2", Some("at <line>"))
    );
}

fn text_captures() -> Vec<String> {
    let files = [
        "hypothesis/edge/stdout.txt",
        "hypothesis/edge/junit.xml",
        "hypothesis/replay/2026-12-25_testcases.jsonl",
        "hypothesis/edge/2026-12-25_info.jsonl",
    ];
    let more = [
        "proptest/cargo-test.txt",
        "proptest/nextest.txt",
        "proptest/nextest-junit.xml",
        "node/node-spec.txt",
        "node/node-tap.txt",
        "node/tape.txt",
        "sarif/ruff.sarif",
        "propcheck/run-two-files.txt",
    ];
    let vitest = [
        "fast-check/vitest.txt",
        "fast-check/vitest-report.json",
        "fast-check/vitest-junit.xml",
        "fast-check/run-details.jsonl",
    ];
    files.iter().chain(&more).chain(&vitest).map(|name| fs::read_to_string(capture(name)).unwrap()).collect()
}

fn read_bytes(bytes: &[u8]) -> casebook_formats::Reading {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("output"), bytes).unwrap();
    casebook_formats::read(&[folder.path().join("output")], &Options { repo: Some("r".into()), ..Options::default() })
}

#[test]
fn windows_and_chatty_tools_change_nothing() {
    for text in text_captures() {
        let clean = run_of(&text);
        for bytes in
            crate::saved_variously(&text).into_iter().chain([format!("warning: a plugin is old\n{text}").into_bytes()])
        {
            let reading = read_bytes(&bytes);
            let run = reading.uploads[0].upload.run().unwrap();
            assert_eq!((results(run), &run.findings), (results(&clean), &clean.findings));
        }
    }
}

#[test]
fn damage_is_named() {
    let rows = fs::read_to_string(capture("hypothesis/setting/2026-12-25_testcases.jsonl")).unwrap();
    let cut = read_bytes(&rows.as_bytes()[..rows.len() - 40]);
    assert!(cut.warnings[0].message.contains("the last, is cut off") && cut.uploads.len() == 1);
    assert!(
        read_bytes(rows.replacen("passed", "fine", 1).as_bytes()).skipped[0].message.contains("line 1 is not a row")
    );
    let padded = fs::read_to_string(capture("proptest/cargo-test.txt")).unwrap();
    assert_eq!(results(&run_of(&padded.replace('\n', " \n"))), results(&run_of(&padded)));
    let nested = format!("<testsuite>{}", "<a>".repeat(200));
    for (text, cause) in [
        ("<testsuite><testcase name=\"t\">", "cut off inside <testcase>"),
        ("<!DOCTYPE x [<!ENTITY a \"b\">]><testsuite>&a;</testsuite>", "entities are not expanded"),
        (&nested, "nested deeper"),
        (&format!("{{\"runs\": {}", "[".repeat(500)), "nested deeper than the limit of 128 levels"),
        ("{\"version\": \"2.1.0\", \"runs\": [", "cut off"),
        ("{\"version\": \"1.0\", \"runs\": [{\"tool\": {}}]}", "only 2.1.0"),
    ] {
        let reading = read_bytes(text.as_bytes());
        assert!(
            reading.uploads.is_empty() && reading.skipped[0].message.contains(cause),
            "{cause}: {:?}",
            reading.skipped
        );
    }
}

#[test]
fn an_expected_failure_is_counted_once_and_is_no_finding() {
    let log = "=== test session starts ===\nt.py::test_x XFAIL\n=== Hypothesis Statistics ===\nt.py::test_x:\n\n  \
               - during generate phase (0.06 seconds):\n    - 0 passing, 1 failing, and 0 invalid test cases\n=== 1 xfailed in 0.1s ===";
    let case = r#"{"type": "test_case", "run_start": 1.0, "property": "t.py::test_x", "status": "failed", "representation": "test_x(n=0)", "how_generated": "during generate phase"}"#;
    let run = run_in(&[crate::folder_of(&[("out.txt", log), ("cases.jsonl", case)]).path().into()]);
    assert_eq!(results(&run), ["test_x skipped 0/1/0"]);
    assert!(run.findings.is_empty());
}

#[test]
fn pytest_parameters_may_hold_separators() {
    let run = run_of(
        "=== FAILURES ===\n___ test_p[a - b] ___\nE   assert 1\n___ Suite.test_p[x::y] ___\nE   assert 2\n\
         === short test summary info ===\nFAILED t.py::test_p[a - b] - assert [1] == 2\n\
         FAILED t.py::Suite::test_p[x::y] - assert 2\n2 failed in 0.1s\n",
    );
    let names: Vec<&str> = run.properties.iter().map(|it| it.name.as_str()).collect();
    assert_eq!(names, ["t.py::test_p[a - b]", "t.py::Suite::test_p[x::y]"]);
    assert_eq!(run.findings.len(), 2);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_reader_panics_and_none_is_silent(
        text in select([text_captures(), crate::agents::transcripts()].concat()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..60_usize, r#"(99999999999999999999|-1|é|\n|"|null|[ -~]){0,3}"#), 1..6),
    ) {
        let mut bytes = text.into_bytes();
        for (place, length, new) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..(start + length).min(bytes.len()), new.bytes());
        }
        let reading = read_bytes(&bytes);
        prop_assert!(!reading.uploads.is_empty() || !reading.skipped.is_empty());
    }
}
