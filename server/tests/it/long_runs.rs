//! Suites that are imported by hand, and re-run at a size, with the real libraries. Only rapid is a stand-in.

use std::fs;

use serde_json::{Value, json};

use crate::{
    cli::Shell,
    projects::{commit, repo},
    replay::equipped,
};

/// Commits `project`, and imports a suite of one file.
fn kept(project: &[(&str, &str)], (path, text): (&str, &str), mut said: Value) -> Option<Shell> {
    let mut shell = equipped()?;
    shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
    commit(&shell, project);
    fs::create_dir_all(shell.folder.path().join(path).parent().unwrap()).unwrap();
    shell.write(path, text);
    said["files"] = json!([path]);
    shell.write("suite.json", said);

    let import = |flags: &[&str]| shell.try_run(&[&["import", "suite.json", "--repo", "lib"], flags].concat());
    assert!(import(&[]).err.contains("where the code of `lib` is"));
    let first = import(&["--source", repo(&shell).to_str().unwrap()]);
    assert!(first.out.contains("Suites:   1 kept"), "{}", first.err);
    assert!(import(&[]).succeeded);
    assert!(import(&["--source", "https://git.example.org/other.git"]).err.contains("this campaign takes `lib` from"));
    Some(shell)
}

/// Gives each property's name, outcome and passed cases so far.
fn rerun(shell: &Shell, flags: &[&str]) -> Vec<String> {
    shell.run(&[&["campaign", "rerun", "Default"], flags].concat());
    shell.run(&["worker", "--replays", "--once"]);
    let line = |it: &Value| {
        let name = it["name"].as_str().unwrap().rsplit([':', ' ']).next().unwrap();
        format!("{name} {} {}", it["last_outcome"].as_str().unwrap(), it["cases"]["passed"])
    };
    let mut lines = Vec::from_iter(shell.json(&["properties"]).as_array().unwrap().iter().map(line));
    assert!(!lines.is_empty(), "{}", shell.json(&["target", "list"]));
    lines.sort();
    lines
}

#[test]
fn hypothesis_runs_the_cases_asked_for_and_a_property_with_few_inputs_counts_once() {
    let suite = "from hypothesis import given, settings, strategies as st\n\
        @settings(max_examples=7)\n@given(st.integers())\ndef test_many(x):\n    pass\n\
        @given(st.booleans())\ndef test_few(x):\n    pass\n";
    let Some(shell) = kept(&[("lib.py", "")], ("test_kept.py", suite), json!({})) else { return };
    assert_eq!(rerun(&shell, &["--cases", "10200"]), ["test_few passed 2", "test_many passed 10200"]);
    assert_eq!(rerun(&shell, &["--cases", "350", "--minutes", "5"]), ["test_few passed 4", "test_many passed 10550"]);
}

#[test]
fn proptest_counts_a_million_cases_of_its_own_and_finds_a_rare_failure_in_a_later_round() {
    let manifest = "[package]\nname = \"lib\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let suite = "use proptest::prelude::*;\nuse std::sync::atomic::{AtomicU32, Ordering};\nstatic SEEN: AtomicU32 = AtomicU32::new(0);\n\
        #[test]\nfn plain() {}\n\
        proptest! {\n#![proptest_config(ProptestConfig::with_cases(1_000_000))]\n#[test]\nfn many(_x in any::<bool>()) {}\n}\n\
        proptest! {\n#[test]\nfn rare(x in any::<u8>()) { prop_assume!(x > 9); prop_assert!(SEEN.fetch_add(1, Ordering::Relaxed) < 15_000); }\n}\n";
    let project = [("Cargo.toml", manifest), ("src/lib.rs", "")];
    let Some(shell) = kept(&project, ("tests/kept.rs", suite), json!({})) else { return };
    assert_eq!(rerun(&shell, &[]), ["many passed 1000000", "plain passed null", "rare passed 256"]);
    assert_eq!(rerun(&shell, &["--cases", "30000"]), ["many passed 1030000", "plain passed null", "rare failed 25256"]);
    assert_eq!(shell.json(&["findings", "is:rerun"]).as_array().unwrap().len(), 1);
}

#[test]
fn fast_check_runs_and_counts_the_cases_asked_for() {
    let suite = r#"import { test } from "node:test";
        import fc from "fast-check";
        test("picky", () => fc.assert(fc.property(fc.nat(), (n) => fc.pre(n % 2 === 0)), { numRuns: 5 }));
        test("later", async () => { await fc.assert(fc.asyncProperty(fc.nat(), async () => true)); });"#;
    let said = json!({ "prepare": "npm install --no-save fast-check", "command": "node --test kept.test.mjs" });
    let Some(shell) = kept(&[("package.json", r#"{"name": "lib"}"#)], ("kept.test.mjs", suite), said) else { return };
    assert_eq!(rerun(&shell, &["--cases", "30000"]), ["later passed 30000", "picky passed 30000"]);
}

#[test]
fn rapid_is_sized_by_its_flag() {
    let rapid = r#"package rapid
        import ("flag"; "testing")
        var checks = flag.Int("rapid.checks", 100, "")
        func Check(t *testing.T) { t.Logf("[rapid] OK, passed %d tests (1ms)", *checks) }"#;
    let project = [
        ("go.mod", "module lib\ngo 1.22\nrequire pgregory.net/rapid v1.0.0\nreplace pgregory.net/rapid => ./standin\n"),
        ("standin/go.mod", "module pgregory.net/rapid\ngo 1.22\n"),
        ("standin/rapid.go", rapid),
    ];
    let suite =
        "package lib\nimport (\"testing\"; \"pgregory.net/rapid\")\nfunc TestKept(t *testing.T) { rapid.Check(t) }\n";
    let Some(shell) = kept(&project, ("kept_test.go", suite), json!({ "command": "go test -v ." })) else { return };
    assert_eq!(rerun(&shell, &["--cases", "30000"]), ["TestKept passed 30000"]);
}

#[test]
fn a_suite_takes_no_file_from_outside_its_folders() {
    let shell = Shell::new(None);
    std::os::unix::fs::symlink("/etc/passwd", shell.folder.path().join("test_link.py")).unwrap();
    for (file, why) in
        [("test_link.py", "cannot be read"), ("../test_up.py", "path"), ("test_absent.py", "cannot be read")]
    {
        shell.write("suite.json", json!({ "repo": "lib", "files": [file] }));
        let outcome = shell.try_run(&["import", "suite.json"]);
        assert!(!outcome.succeeded && outcome.err.contains(why), "{}", outcome.err);
    }
}
