use std::fs;

use casebook_formats::Reading;
use casebook_model::{
    findings::review::SubmissionState,
    ingest::run::{Run, Upload},
};
use tempfile::TempDir;

use crate::{folder_of, markdown::REPORT, read};

const LOG: &str = r#"{"type": "result", "duration_ms": 60000, "total_cost_usd": 2.5, "result": "Wrote a.md", "usage": {"input_tokens": 7}}"#;
const MAPPINGS: &str = r#"{"call_id": "one", "module": "ledger", "timestamp": "2026-01-01T10:00:00", "bug_reports": ["a.md", "b.md"]}
{"call_id": "two", "module": "ledger.tax", "bug_reports": []}"#;

fn campaign() -> TempDir {
    folder_of(&[
        ("results/ledger/call_mappings.jsonl", MAPPINGS),
        ("results/ledger/logs/claude_call_one.json", LOG),
        ("results/ledger/logs/claude_call_two.json", &LOG.replace("Wrote a.md", "Nothing")),
        ("results/ledger/bug_reports/a.md", REPORT),
        ("results/ledger/bug_reports/b.md", REPORT),
        ("scores.csv", "file,score\na.md,12\n"),
        ("status.json", r#"{"ledger": {"a.md": {"status": "fixed"}, "gone.md": {"status": "fixed"}}}"#),
        ("README.md", "# Notes\n\nNot a report."),
    ])
}

fn runs(reading: &Reading) -> Vec<&Run> {
    reading.uploads.iter().filter_map(|it| it.upload.run()).collect()
}

#[test]
fn every_level_links_a_report_to_its_run_and_its_scores() {
    let folder = campaign();
    for (level, counts) in [
        ("", vec![2, 0]),
        ("results", vec![2, 0]),
        ("results/ledger", vec![2, 0]),
        ("results/ledger/bug_reports/a.md", vec![1]),
    ] {
        let reading = read(&folder.path().join(level));
        assert_eq!(reading.skipped, []);
        let runs = runs(&reading);
        assert_eq!(runs.iter().map(|run| run.findings.len()).collect::<Vec<_>>(), counts, "{level}");
        let (run, finding) = (runs[0], &runs[0].findings[0]);
        assert_eq!((run.repo.as_str(), run.spend[0].cost_usd.unwrap().dollars()), ("ledger", 2.5));
        assert_eq!(run.started_at.unwrap().to_rfc3339(), "2026-01-01T09:59:00+00:00");
        assert_eq!(
            (finding.imported_scores[0].value, finding.submission.as_ref().unwrap().state),
            (12.0, SubmissionState::Merged)
        );
        assert_eq!(finding.source.as_ref().unwrap().bytes, REPORT.as_bytes());
        assert_eq!(reading.warnings.iter().any(|note| note.message.contains("gone.md")), level.is_empty());
    }
}

#[test]
fn unreadable_files_are_named_and_the_rest_go_in() {
    let folder = campaign();
    fs::write(folder.path().join("results/ledger/bug_reports/b.md"), "").unwrap();
    fs::write(folder.path().join("results/ledger/logs/claude_call_one.json"), &LOG[..30]).unwrap();
    let reading = read(folder.path());
    let skipped: Vec<_> = reading.skipped.iter().map(|note| note.path.file_name().unwrap()).collect();
    assert_eq!(skipped, ["claude_call_one.json", "b.md"]);
    let runs = runs(&reading);
    assert_eq!((runs.len(), runs[0].findings.len(), runs[0].spend.len()), (2, 1, 0));
}

#[test]
fn without_mappings_the_log_links_what_it_names() {
    let folder = campaign();
    fs::remove_file(folder.path().join("results/ledger/call_mappings.jsonl")).unwrap();
    let reading = read(folder.path());
    let shape: Vec<_> =
        reading.uploads.iter().map(|it| (matches!(it.upload, Upload::Run(_)), it.upload.findings().len())).collect();
    assert_eq!(shape, [(true, 1), (true, 0), (false, 1)]);
}

#[test]
fn other_layouts_of_the_runner() {
    let transcript = r#"{"type": "assistant", "session_id": "s", "message": {"id": "m", "model": "big", "content": "Write bug.md", "usage": {"output_tokens": 1}}}
{"type": "result", "session_id": "s", "total_cost_usd": 3, "usage": {"output_tokens": 9}}"#;
    let folder = folder_of(&[
        ("ledger/call_mappings.jsonl", r#"{"id": "one", "target": "ledger.tax"}"#),
        ("ledger/logs/one.jsonl", transcript),
        ("ledger/logs/claude_call_two.json", r#"{"error": "Claude call timed out", "module": "ledger"}"#),
        ("ledger/bug_reports/bug.md", REPORT),
        ("ledger/aux_files/one/tests/bug_draft.md", REPORT),
    ]);
    let reading = read(folder.path());
    let [one, two] = runs(&reading)[..] else { panic!("{reading:?}") };
    assert_eq!(
        (one.target.as_deref(), one.model.as_deref(), one.spend[0].output_tokens, one.findings.len()),
        (Some("ledger.tax"), Some("big"), Some(9), 1)
    );
    assert_eq!(one.sources.last().unwrap().name, "aux_files/tests/bug_draft.md");
    assert!(two.spend.is_empty() && reading.warnings[0].message.contains("timed out") && reading.skipped.is_empty());
    assert_eq!(reading.uploads.len(), 2);
}

#[test]
fn a_folder_with_nothing_to_import_is_an_error() {
    let folder = folder_of(&[("notes.txt", "hello")]);
    assert!(read(folder.path()).skipped[0].message.contains("recognised"));
    assert!(read(&folder.path().join("absent")).skipped[0].message.contains("cannot open"));
}
