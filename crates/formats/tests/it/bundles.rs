//! Which files form one run.

use std::fs;

use crate::{agents::result, capture, folder_of, markdown::REPORT, read, run_in, tools::results};

#[test]
fn a_transcript_test_output_and_a_report_form_one_run() {
    let [stdout, rows] = ["stdout.txt", "2026-12-25_testcases.jsonl"]
        .map(|name| fs::read_to_string(capture("hypothesis/cover").join(name)).unwrap());
    let transcript = result("s", 2.0, 5).to_string();
    let files = [
        ("agent.json", transcript.as_str()),
        ("logs/stdout.txt", &stdout),
        (".hypothesis/observed/a.jsonl", &rows),
        ("bug.md", REPORT),
    ];
    let run = run_in(&[folder_of(&files).path().into()]);
    assert_eq!((run.spend.len(), run.properties.len(), run.findings.len(), run.sources.len()), (1, 3, 2, 3));
}

#[test]
fn folders_that_report_the_same_tests_are_separate_runs() {
    assert_eq!(read(&capture("hypothesis")).uploads.len(), 9);
}

#[test]
fn a_file_that_was_appended_to_holds_several_executions() {
    let rows = ["cover", "nocover"]
        .map(|name| fs::read_to_string(capture(&format!("hypothesis/{name}/2026-12-25_testcases.jsonl"))).unwrap());
    let last = fs::read_to_string(capture("hypothesis/nocover/stdout.txt")).unwrap();
    let run = run_in(&[folder_of(&[("a.jsonl", &rows.concat()), ("stdout.txt", &last)]).path().into()]);
    assert_eq!(results(&run)[2..4], ["test_pass passed 20/0/1", "test_pass passed 20/0/2"]);
    assert_eq!(run.properties.len(), 6);
}
