//! Ways of writing a format that its usual tools do not show.

use casebook_formats::{Options, markdown::reports};
use casebook_model::findings::claim::Severity;
use serde_json::json;

use crate::{folder_of, run_of, tools::results};

fn warnings(text: &str) -> String {
    let (folder, options) =
        (folder_of(&[("output", text)]), Options { repo: Some("lib".into()), ..Options::default() });
    casebook_formats::read(&[folder.path().into()], &options).warnings.into_iter().map(|it| it.message).collect()
}

#[test]
fn each_row_of_a_table_of_bugs_is_one() {
    let table = "| # | Issue | Component | Priority | Notes |\n|---|---|:--|---|---|\n\
        | 1 | `a \\| b` is cut in two | `tray.split` | Major | Since 1.2 |\n| 2 | weigh gives NaN | tray.weigh | P3 | |\n";
    let claims =
        Vec::from_iter(reports(format!("# Audit\n\n{table}").as_bytes()).unwrap().into_iter().map(|it| it.claim));
    let told = Vec::from_iter(
        claims.iter().map(|it| (it.title.as_str(), it.target.as_deref().unwrap(), it.severity.unwrap())),
    );
    assert_eq!(
        told,
        [("`a | b` is cut in two", "tray.split", Severity::High), ("weigh gives NaN", "tray.weigh", Severity::Low)]
    );
    assert!(claims[0].summary.as_ref().unwrap().contains("Notes: Since 1.2"));

    let related = format!("# pack drops one\n\n## Reproduction\n\n```python\npack([1])\n```\n\n## Related\n\n{table}");
    assert_eq!(reports(related.as_bytes()).unwrap().len(), 1);
}

#[test]
fn a_sarif_notification_takes_its_level_and_words_from_its_descriptor() {
    let descriptor = |id, level| json!({ "id": id, "defaultConfiguration": { "level": level }, "messageStrings": { "m": { "text": format!("{level} in {{0}}") } } });
    let told =
        ["N1", "N2"].map(|id| json!({ "descriptor": { "id": id }, "message": { "id": "m", "arguments": ["a.c"] } }));
    let driver = json!({ "name": "lint", "notifications": [descriptor("N1", "note"), descriptor("N2", "error")] });
    let run =
        json!({ "tool": { "driver": driver }, "results": [], "invocations": [{ "toolExecutionNotifications": told }] });
    assert_eq!(
        warnings(&json!({ "version": "2.1.0", "runs": [run] }).to_string()),
        "lint did not run to its end: error in a.c"
    );
}

#[test]
fn gotestsum_tells_of_a_subtest_many_times() {
    let output = "    a_test.go:5: too wide\n    --- FAIL: TestFit/wide (0.00s)\n";
    let log = format!(
        "=== RUN   TestFit/wide\n{output}FAIL shelf.TestFit/wide (0.00s)\n\n=== Failed\n=== FAIL: shelf TestFit/wide (0.00s)\n{output}\n\
        === FAIL: shelf TestFit (0.00s)\n\nDONE 2 tests, 2 failures in 0.1s\n"
    );
    let run = run_of(&log);
    assert_eq!(
        (results(&run), &*run.findings[0].claim.title),
        (vec!["TestFit/wide failed ?/?/? <>".into()], "TestFit/wide: too wide")
    );
    assert_eq!(run_of(&[log.clone(), log.replace("shelf", "crate")].concat()).findings.len(), 2);
}

#[test]
fn a_plain_exception_is_named() {
    let xml = "<testsuite name='pytest'><testcase classname='t' name='test_a'><failure>def test_a():\n&gt; pack()\nE   Exception: jammed</failure></testcase></testsuite>";
    assert_eq!(run_of(xml).findings[0].claim.title, "test_a: Exception: jammed");
}

#[test]
fn an_expected_failure_and_a_missed_deadline_are_no_bugs() {
    let slow = "E   hypothesis.errors.DeadlineExceeded: Test took 301.20ms\nE   Falsifying example: test_slow(\nE       n=0,\nE   )";
    let run = run_of(&format!(
        "<testsuite name='pytest'><testcase classname='t' name='test_slow'><failure>{slow}</failure></testcase>\
        <testcase classname='t' name='test_known'><skipped type='pytest.xfail' message='issue 4'/></testcase></testsuite>"
    ));
    assert_eq!(results(&run), ["test_known skipped ?/?/?", "test_slow error ?/?/?"]);
    assert_eq!(run.findings, []);
}

#[test]
fn an_agents_error_is_quoted_and_an_interruption_is_none() {
    let body = json!({ "error": { "message": "No such model" } }).to_string();
    let lines = [
        json!({ "type": "thread.started", "thread_id": "t" }),
        json!({ "type": "turn.failed", "error": { "message": body } }),
    ];
    assert!(warnings(&lines.map(|it| it.to_string()).join("\n")).contains("reports an error: No such model"));
    let ended = |reason| json!({ "type": "result", "session_id": "s", "total_cost_usd": 1, "is_error": true, "result": "Overloaded", "terminal_reason": reason });
    assert_eq!(
        ["api_error", "aborted_tools"].map(|reason| warnings(&ended(reason).to_string())),
        ["the agent reports an error: Overloaded", ""]
    );
}

#[test]
fn one_pasted_line_and_a_cost_in_quotes_are_read_as_the_clean_ones() {
    let log = |message: &str| {
        format!(
            "--- FAIL: TestWidth (0.01s)\n    x_test.go:9: {message}\nFAIL\nFAIL\texample.org/tray\t0.012s and so on\n"
        )
    };
    let title = |log: String| run_of(&log).findings.remove(0).claim.title;
    let clean = log("[rapid] failed after 26 tests: too wide");
    assert_eq!(
        title(clean.replace(
            ": [rapid] failed after 26 tests: too wide",
            &": [rapid] failed after 26 tests: too wide".replace(' ', "\u{a0}")
        )),
        title(clean)
    );

    let metrics =
        json!({ "model_name": "m", "accumulated_cost": "0.03", "accumulated_token_usage": { "prompt_tokens": "30" } });
    let event = json!({ "id": "e", "source": "agent", "timestamp": "2026-01-01T00:00:00", "kind": "ConversationStateUpdateEvent", "key": "stats", "value": { "usage_to_metrics": { "agent": metrics } } });
    assert_eq!(json!(run_of(&event.to_string()).spend[0].cost_usd), json!(0.03));
}
