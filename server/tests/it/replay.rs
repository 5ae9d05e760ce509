//! `casebook replay` and `casebook worker`, with the real sandbox. These need bubblewrap, Python, Node.js, Go and
//! their package registries: without the programs they skip, or fail in CI.

use std::{fs, net::TcpListener, path::Path, process::Command};

use serde_json::{Value, json};

use crate::cli::Shell;

pub fn example(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name).to_str().unwrap().to_owned()
}

/// A shell with the user's toolchains, and one cache for all tests.
pub fn equipped() -> Option<Shell> {
    for program in ["bwrap", "python3", "node", "git", "go"] {
        if Command::new(program).arg("--version").output().is_err() {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "CI needs {program}");
            eprintln!("skipped: {program} is not installed");
            return None;
        }
    }
    let mut shell = Shell::new(None);
    let database = format!("sqlite://{}", shell.folder.path().join("casebook.db").display());
    // No test may reach the user's own Casebook, or their model.
    let private = ["CASEBOOK_", "ANTHROPIC_", "CLAUDE_", "OPENAI_", "CODEX_"];
    shell.variables.extend(std::env::vars().filter(|(name, _)| !private.iter().any(|start| name.starts_with(start))));
    shell.set("CASEBOOK_DATABASE", database);
    shell.set("CASEBOOK_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/replay-cache"));
    Some(shell)
}

pub fn import(shell: &Shell, findings: Value) {
    shell.write("run.json", json!({ "version": 1, "repo": "ledger", "findings": findings }));
    shell.run(&["import", "run.json"]);
}

/// Replays on the ledger example. A replay that fails is printed like any other.
pub fn replay(shell: &Shell, more: &[&str]) -> Value {
    let outcome = shell.try_run(&[&["replay", "--source", &example("ledger"), "--format", "json"], more].concat());
    serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{}", outcome.err))
}

pub fn outcomes(replay: &Value) -> String {
    format!("{} {}", replay["assessment"]["outcome"], replay["assessment"]["patch"]).replace('"', "")
}

pub const SPLIT: &str = "@given(st.integers(0, 999), st.integers(1, 9))\ndef test_total(cents, people):\n    assert sum(split(cents, people)) == cents\n";
pub const MEND: &str = "--- a/wrong/place.py\n+++ b/wrong/place.py\n@@ -70,2 +70,9 @@\n-    return [cents // people] * people\n+    return [(cents + index) // people for index in range(people)]\n";

pub fn split_bug() -> Value {
    json!({ "title": "split loses cents", "target": "ledger.split", "property_test": SPLIT, "patch": MEND })
}

#[test]
fn a_script_cannot_write_outside_scratch_read_a_secret_or_reach_loopback() {
    let Some(mut shell) = equipped() else { return };
    shell.set("CASEBOOK_TOKEN", "cbk_not_for_scripts");
    shell.write("secret.txt", "not for scripts");
    let (folder, server) = (shell.folder.path().to_owned(), TcpListener::bind("127.0.0.1:0").unwrap());
    server.set_nonblocking(true).unwrap();
    let script = format!(
        r#"import glob, os, socket, ledger
def attempt(name, act):
    try:
        print(name, "worked" if act() else "found nothing")
    except OSError:
        print(name, "refused")
attempt("scratch", lambda: open("inside.txt", "w").write("x"))
attempt("write", lambda: open("{0}/escaped.txt", "w").write("x"))
attempt("read", lambda: open("{0}/secret.txt").read())
attempt("token", lambda: any("cbk_" in value for value in os.environ.values()))
attempt("loopback", lambda: socket.create_connection(("127.0.0.1", {1}), 2))
"#,
        folder.display(),
        server.local_addr().unwrap().port()
    );
    import(&shell, json!([{ "title": "Curious", "script": script }]));
    let output = |more: &[&str]| replay(&shell, more)[0]["evidence"]["before"]["attempts"][0]["output"].clone();

    assert_eq!(output(&["1"]), "scratch worked\nwrite refused\nread refused\ntoken found nothing\nloopback refused");
    assert!(!folder.join("escaped.txt").exists() && server.accept().is_err());
    assert!(!Path::new(&example("ledger/inside.txt")).exists());

    // The same script shows that it is the sandbox that stops it.
    assert_eq!(
        output(&["1", "--no-sandbox"]),
        "scratch worked\nwrite worked\nread worked\ntoken found nothing\nloopback worked"
    );
}

#[test]
fn a_hang_a_flood_and_a_glutton_are_ended() {
    let Some(shell) = equipped() else { return };
    let scripts = [
        "import os, time\nos.fork()\ntime.sleep(9999)",
        "while True: print('x' * 9999)",
        "print(len(bytearray(1 << 30)))",
    ];
    import(
        &shell,
        scripts
            .iter()
            .enumerate()
            .map(|(index, script)| json!({ "title": format!("Number {index}"), "script": script }))
            .collect(),
    );
    for (id, seconds, why) in
        [("1", "1", "still running after 1 s"), ("2", "60", "printed more than"), ("3", "60", "MemoryError")]
    {
        let replay = &replay(&shell, &[id, "--timeout", seconds, "--memory", "256"])[0];
        let attempt = &replay["evidence"]["before"]["attempts"][0];
        assert!(attempt["ending"] == "stopped" && attempt["why"].as_str().unwrap().contains(why), "{attempt}");
        assert!(outcomes(replay) == "error none" && attempt["output"].as_str().unwrap().len() < 7_000);
    }
    assert!(shell.json(&["findings"]).as_array().unwrap().iter().all(|it| it["score"]["provisional"] == true));
}

#[test]
fn a_test_that_prints_without_end_is_stopped_and_memory_that_forks_share_counts_once() {
    let Some(shell) = equipped() else { return };
    let endless = "def test_talks():\n    while True:\n        print('x' * 9999)\n";
    let forks = "import os, time\nshared = b'x' * (100 << 20)\nfor _ in range(3):\n    os.fork()\ntime.sleep(2)";
    import(
        &shell,
        json!([{ "title": "It talks", "property_test": endless }, { "title": "It forks", "script": forks }]),
    );
    let attempt = |id| replay(&shell, &[id, "--memory", "512"])[0]["evidence"]["before"]["attempts"][0].clone();
    let (talker, forker) = (attempt("1"), attempt("2"));
    assert!(talker["why"].as_str().unwrap().contains("printed more than 16 MiB"), "{talker}");
    assert_eq!(forker["ending"], "printed", "{forker}");
}

#[test]
fn without_a_sandbox_nothing_runs_unless_the_user_says_so() {
    let mut shell = Shell::new(None);
    shell.set("PATH", shell.folder.path().display().to_string());
    import(&shell, json!([split_bug()]));
    let outcome = shell.try_run(&["replay", "1", "--source", "."]);
    assert!(!outcome.succeeded && outcome.err.contains("there is no sandbox") && outcome.err.contains("--no-sandbox"));
    assert!(shell.json(&["findings"])[0]["replay"].is_null());
}

#[test]
fn an_exit_code_alone_never_decides() {
    let Some(shell) = equipped() else { return };
    let cases = [
        (split_bug(), "reproduced fixes"),
        (
            json!({ "property_test": SPLIT, "patch": "-    return [cents // people] * people\n+    return [cents] * people\n" }),
            "reproduced does_not_fix",
        ),
        (
            json!({ "property_test": SPLIT, "patch": "-    return share(cents)\n+    return []\n" }),
            "reproduced does_not_apply",
        ),
        (json!({ "property_test": SPLIT.replace("==", "<="), "patch": MEND }), "not_reproduced untested"),
        (json!({ "property_test": SPLIT.replace("sum(", "total_of(") }), "broken_test none"),
        (json!({ "property_test": "def test_copy():\n    assert [1 // 2] * 2 == [1, 0]" }), "broken_test none"),
        (
            json!({ "property_test": "import os, ledger\ndef test_luck():\n    assert os.environ['CASEBOOK_SEED'] != '1'" }),
            "flaky none",
        ),
        (
            json!({ "property_test": "import ledger\nasync def test_later():\n    assert ledger.split(1, 1)", "summary": "It failed." }),
            "broken_test none",
        ),
        (
            json!({ "property_test": "import ledger\ndef test_call():\n    ledger.split(1)", "summary": "A TypeError." }),
            "needs_reading none",
        ),
        (
            json!({ "property_test": "import ledger, pytest\ndef test_call():\n    try:\n        ledger.split(1)\n    except Exception:\n        pytest.fail('bug')" }),
            "broken_test none",
        ),
        (
            json!({ "property_test": "import ledger\ndef test_key():\n    {100: True}[sum(ledger.split(100, 3))]", "patch": MEND }),
            "reproduced fixes",
        ),
        (json!({ "script": "import ledger\nprint('Bug!', ledger.split(100, 3))" }), "needs_reading none"),
        (json!({ "script": "import ledger\nassert sum(ledger.split(100, 3)) == 99" }), "needs_reading none"),
        (
            json!({ "property_test": "import ledger, pytest\n@pytest.mark.asyncio\nasync def test_later():\n    assert 0" }),
            "error none",
        ),
        (json!({ "script": "import ledger, subprocess\nsubprocess.run(['no-such-program'])" }), "error none"),
        (json!({ "script": "import sys, ledger\nsys.exit(1)" }), "needs_reading none"),
        (
            json!({ "script": "import ledger\nassert sum(ledger.split(100, 3)) == 100", "patch": MEND }),
            "reproduced fixes",
        ),
    ];
    let mut findings: Vec<Value> = cases.iter().map(|case| case.0.clone()).collect();
    for (index, finding) in findings.iter_mut().enumerate() {
        (finding["title"], finding["target"]) = (json!(format!("Case {index}")), json!("ledger.split"));
    }
    import(&shell, findings.into());
    let ids: Vec<String> = (1..=cases.len()).map(|id| id.to_string()).collect();
    let replays = replay(&shell, &ids.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(replays.as_array().unwrap().iter().map(outcomes).collect::<Vec<_>>(), cases.map(|case| case.1));

    let evidence = &replays[0]["evidence"];
    let supplied: Vec<&Value> = evidence["supplied"].as_array().unwrap().iter().map(|it| &it["line"]).collect();
    assert_eq!(
        supplied,
        ["from hypothesis import given", "from ledger import split", "from hypothesis import strategies as st"]
    );
    assert!(evidence["contract"]["docstring"].as_str().unwrap().contains("The shares add up"));
    assert!(evidence["patch"]["clean"].as_str().unwrap().starts_with("diff --git a/ledger.py b/ledger.py\n"));
    assert_eq!(shell.json(&["findings", "replay:reproduced patch:fixes"]).as_array().unwrap().len(), 3);
}

#[test]
fn the_wrong_code_is_an_error_and_costs_the_finding_nothing() {
    let Some(shell) = equipped() else { return };
    let test = |module: &str| format!("import {module}\ndef test_it():\n    assert {module}");
    import(
        &shell,
        json!([
            { "title": "Of another package", "target": "Spans.merge", "property_test": test("Spans"), "patch": MEND },
            { "title": "Of an invented module", "target": "ledger.split", "property_test": test("ledger.deep") },
        ]),
    );
    let score = || shell.json(&["findings", "another"])[0]["score"].clone();
    let (before, replays) = (score(), replay(&shell, &["1", "2"]));
    assert!(replays[0]["assessment"]["why"].as_str().unwrap().contains("has no module `spans`"), "{replays}");
    assert_eq!([outcomes(&replays[0]), outcomes(&replays[1])], ["error untested", "broken_test none"]);
    assert!(before["total"].is_number() && score() == before);
}

#[test]
fn a_repos_own_commands_take_the_place_of_its_language() {
    let Some(shell) = equipped() else { return };
    let cargo = [
        "prepare=cargo test --no-run",
        "test_file=tests/finding.rs",
        "test=cargo test --test finding",
        "suite=cargo test --lib",
    ];
    let npm = [
        "prepare=npm install fast-check@4",
        "test_file=test/finding.js",
        "test=node test/finding.js",
        "suite=npm test",
    ];
    for (id, name, commands) in [("1", "varint", cargo), ("2", "numeral", npm)] {
        shell.run(&["import", &example(&format!("{name}/run.json"))]);
        let settings = commands.map(|command| format!("replay.{command}"));
        shell.run(&[&["settings", name][..], &settings.each_ref().map(String::as_str)].concat());
        let replay = &shell.json(&["replay", id, "--source", &example(name), "--timeout", "600"])[0];
        assert_eq!(outcomes(replay), "reproduced fixes", "{replay:#}");
        let (assessment, evidence) = (&replay["assessment"], &replay["evidence"]);
        assert!(assessment["regression_test_holds"] == true && assessment["reproducibility"] == 5, "{replay:#}");
        assert!(
            evidence["after"]["attempts"].as_array().unwrap().iter().all(|it| it["ending"] == "passed"),
            "{replay:#}"
        );
        assert!(evidence["contract"]["docstring"].is_string() && evidence["runtime"].is_null(), "{replay:#}");
    }
}

pub fn git(folder: &Path, arguments: &[&str]) {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgSign=false"];
    assert!(Command::new("git").args(identity).args(arguments).current_dir(folder).output().unwrap().status.success());
}

#[test]
fn a_worker_replays_at_the_revision_and_spots_a_later_fix_and_a_harmful_patch() {
    let Some(mut shell) = equipped() else { return };
    let (repo, source) = (shell.folder.path().join("repo"), fs::read_to_string(example("ledger/ledger.py")).unwrap());
    fs::create_dir(&repo).unwrap();
    shell.write("repo/ledger.py", &source);
    shell.write("repo/test_own.py", "import ledger\ndef test_even():\n    assert ledger.split(4, 2) == [2, 2]\n");
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "First"], &["tag", "v1"]] {
        git(&repo, arguments);
    }
    shell.write(
        "repo/ledger.py",
        source.replace("[cents // people] * people", "[(cents + it) // people for it in range(people)]"),
    );
    git(&repo, &["commit", "-am", "Mend split"]);
    let mut finding = split_bug();
    finding["patch"] = json!("-    return [cents // people] * people\n+    return [cents]\n");
    shell.write("run.json", json!({ "version": 1, "repo": "ledger", "revision": "v1", "findings": [finding] }));
    shell.run(&["import", "run.json"]);
    shell.run(&["settings", "ledger", &format!("replay.git={}", repo.display()), "replay.suite=python -m pytest -q"]);

    shell.set("CASEBOOK_TOKEN", shell.run(&["token", "create", "w", "--role", "worker"]));
    let server = shell.serve();
    let said = shell.try_run(&["worker", "--replays", "--once", "--server", &server.url]);
    assert!(
        said.succeeded && said.err.contains("The patch breaks the repo's own tests: test_own.py::test_even."),
        "{}",
        said.err
    );
    let replay = &shell.json(&["findings", "is:fixed_in_latest is:breaks_tests"])[0]["replay"];
    assert!(replay["outcome"] == "reproduced" && replay["patch"] == "fixes", "{replay}");
}
