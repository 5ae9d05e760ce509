//! The command line in a CI job, and an admin's ways to mend a mistake.

use serde_json::json;

use crate::cli::Shell;

fn junit(time: &str, fails: bool) -> String {
    let failure = if fails { r#"<failure message="assert 1 == 2">assert 1 == 2</failure>"# } else { "" };
    format!(
        r#"<testsuite name="s" timestamp="2026-01-01T{time}:00"><testcase classname="a.B" name="keeps_all">{failure}</testcase></testsuite>"#
    )
}

#[test]
fn a_job_fails_for_new_failures_alone() {
    let mut admin = Shell::new(None);
    admin.set("CASEBOOK_DATABASE", format!("sqlite://{}/casebook.db", admin.folder.path().display()));
    let (server, mut job) = (admin.serve(), Shell::new(None));
    job.set("CASEBOOK_TOKEN", admin.run(&["token", "create", "ci", "--role", "uploader", "--repo", "lib"]));
    job.set("GITHUB_STEP_SUMMARY", "summary.md");
    for (time, branch, fails, passes_job, said) in [
        ("10:00", "main", true, false, "1 new, 0 known, 0 fixed"),
        ("10:01", "topic", true, true, "0 new, 1 known, 0 fixed"),
        ("10:02", "topic", false, true, "0 new, 0 known, 0 fixed"),
        ("10:03", "main", false, true, "0 new, 0 known, 1 fixed"),
        ("10:04", "main", true, false, "1 new, 0 known, 0 fixed"),
    ] {
        job.write("junit.xml", junit(time, fails));
        let outcome = job.try_run(&[
            "import",
            "junit.xml",
            "--server",
            &server.url,
            "--repo",
            "lib",
            "--branch",
            branch,
            "--fail-on",
            "new",
        ]);
        assert!(
            outcome.succeeded == passes_job && outcome.out.contains(said),
            "{time}: {}{}",
            outcome.out,
            outcome.err
        );
    }
    let summary = std::fs::read_to_string(job.folder.path().join("summary.md")).unwrap();
    assert!(
        summary.contains(&format!("### Fixed\n\n- `a.B::keeps_all` ([finding 2]({}/findings/2))", server.url)),
        "{summary}"
    );
    assert_eq!(admin.json(&["inbox"])["sections"][0]["kind"], "regression");
}

#[test]
fn a_job_fails_if_its_suite_could_not_run() {
    let shell = Shell::new(None);
    let uncollected = "=== test session starts ===\nERROR t.py - ImportError\n=== 1 error in 0.1s ===";
    let timed_out = "=== RUN   TestA\npanic: test timed out after 1s\nFAIL\texample.org/a\t1.0s\nFAIL";
    for log in [uncollected, timed_out] {
        shell.write("test.txt", log);
        let outcome = shell.try_run(&["import", "test.txt", "--repo", "lib", "--branch", "topic", "--fail-on", "new"]);
        assert!(!outcome.succeeded && outcome.err.contains("a new failure may be hidden"), "{}", outcome.err);
    }
}

#[test]
fn nothing_is_removed_without_yes_or_before_its_verdicts_are_named() {
    let mut shell = Shell::new(None);
    shell.set("CASEBOOK_DATABASE", format!("sqlite://{}/casebook.db", shell.folder.path().display()));
    let run = |repo: &str| json!({ "version": 1, "repo": repo, "findings": [{ "title": "First", "verdict": { "verdict": "confirmed" } }] });
    shell.write("runs.jsonl", format!("{}\n{}\n", run("one"), run("two")));
    let warned = shell.try_run(&["import", "runs.jsonl", "--repo", "one"]).err;
    assert!(warned.contains("all went to `one`, though the files name other repos: `two`"), "{warned}");
    shell.run(&["imports", "undo", "1", "--yes"]);
    shell.run(&["import", "runs.jsonl"]);
    assert_eq!(shell.json(&["imports", "list"])[0]["repos"], json!(["one", "two"]));

    let asked = shell.try_run(&["repo", "delete", "two"]);
    assert!(!asked.succeeded && asked.out.contains("confirmed on #") && asked.err.contains("--yes"), "{}", asked.out);
    assert_eq!(shell.json(&["report"])["totals"]["findings"], 2);
    assert!(shell.run(&["repo", "delete", "two", "--yes"]).starts_with(&asked.out));
    shell.run(&["repo", "rename", "one", "three"]);
    assert_eq!(shell.json(&["report"])["repos"][0]["name"], "three");
    assert_eq!(shell.json(&["report"])["totals"]["findings"], 1);
}
