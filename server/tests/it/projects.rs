//! Replays and re-runs of git sources, with the real sandbox.

use std::{fs, path::PathBuf, process::Command};

use serde_json::{Value, json};

use crate::{
    cli::Shell,
    replay::{MEND, equipped, git},
};

const BUGGY: &str = "def split(cents, people):\n    return [cents // people] * people\n";
const MENDED: &str = "def split(cents, people):\n    return [(cents + it) // people for it in range(people)]\n";
const TEST: &str = "from hypothesis import given, strategies as st\nfrom shares import split\n@given(st.integers(0, 9))\ndef test_total(cents):\n    assert sum(split(cents, 2)) == cents\n";

/// Commits these files to `repo`, and gives the commit's first ten digits.
pub fn commit(shell: &Shell, files: &[(&str, &str)]) -> String {
    let repo = repo(shell);
    for (path, text) in files {
        fs::create_dir_all(repo.join(path).parent().unwrap()).unwrap();
        fs::write(repo.join(path), text).unwrap();
    }
    for arguments in [&["init"][..], &["add", "."], &["commit", "--allow-empty", "-m", "Next"]] {
        git(&repo, arguments);
    }
    String::from_utf8(Command::new("git").args(["rev-parse", "HEAD"]).current_dir(repo).output().unwrap().stdout)
        .unwrap()[..10]
        .into()
}

pub fn repo(shell: &Shell) -> PathBuf {
    shell.folder.path().join("repo")
}

fn import(shell: &Shell, revision: &str, finding: Value) {
    shell.write("run.json", json!({ "version": 1, "repo": "shares", "revision": revision, "findings": [finding] }));
    shell.run(&["import", "run.json"]);
    shell.run(&["settings", "shares", &format!("replay.git={}", repo(shell).display())]);
}

/// Has an agent leave these files and a finding on `test_total`.
fn campaign(shell: &mut Shell, language: &str, script: &str) {
    shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
    shell.run(&["target", "add", "shares", "shares.split", "--source", "repo", "--campaign", "c"]);
    let finding = json!({ "title": "Cents are lost", "target": "shares.split", "property": "test_total", "language": language, "patch": MEND });
    shell.write("run.json", json!({ "version": 1, "repo": "shares", "findings": [finding] }));
    shell.write("test_kept.py", TEST);
    let agent = format!("HERE={}; cp $HERE/run.json $CASEBOOK_OUT; {script}", shell.folder.path().display());
    shell.run(&["worker", "--once", "--allow-path", ".", "--agent", &agent]);
}

fn rerun(shell: &Shell) -> Value {
    shell.run(&["campaign", "rerun", "c"]);
    shell.run(&["worker", "--replays", "--once"]);
    shell.json(&["findings", "cents lost"])[0]["stage"].take()
}

#[test]
fn a_project_is_built_as_it_builds_itself() {
    let Some(shell) = equipped() else { return };
    let manifest = r#"[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "shares"
dynamic = ["version"]
[project.optional-dependencies]
tests = ["six"]
[tool.hatch]
version.source = "vcs"
build.hooks.vcs.version-file = "src/shares/_version.py"
[tool.pytest.ini_options]
strict_markers = true
"#;
    let own = format!(
        "import pytest, six, shares\npytestmark = pytest.mark.filterwarnings('error')\nassert shares.version in ('1.5', '0.0.0')\n{TEST}"
    );
    let code = format!("from ._version import version\n\n\n{BUGGY}");
    commit(&shell, &[("pyproject.toml", manifest), ("src/shares/__init__.py", &code), ("tests/test_own.py", &own)]);
    git(&repo(&shell), &["tag", "v1.5"]);
    import(
        &shell,
        "v1.5",
        json!({ "title": "Cents are lost", "target": "shares.split", "property": "test_total", "patch": MEND }),
    );
    let replay = &shell.json(&["replay", "1"])[0];
    assert!(replay["assessment"]["proved"] == true && replay["evidence"]["notes"] == json!([]), "{replay:#}");
    assert!(shell.run(&["check-setup", "shares"]).contains("`import shares` works"));

    fs::remove_dir_all(repo(&shell).join(".git")).unwrap();
    assert_eq!(shell.json(&["replay", "1", "--source", "repo", "--no-latest"])[0]["assessment"]["patch"], "fixes");
}

#[test]
fn a_test_that_fails_in_the_projects_own_file_is_not_moved_and_proves_nothing() {
    let Some(shell) = equipped() else { return };
    let code = format!("OPEN = []\n\n\n{BUGGY}");
    let no_leak =
        "import pytest, shares\n@pytest.fixture(autouse=True)\ndef no_leak():\n    yield\n    assert not shares.OPEN\n";
    let own = "from shares import split\n\n\ndef test_even():\n    assert split(4, 2) == [2, 2]\n";
    let revision =
        commit(&shell, &[("shares.py", &code), ("tests/conftest.py", no_leak), ("tests/test_shares.py", own)]);
    let leaking =
        TEST.replace("import split", "import OPEN, split").replace("    assert", "    OPEN.append(cents)\n    assert");
    for test in [TEST, &leaking] {
        import(
            &shell,
            &revision,
            json!({ "title": "Cents are lost", "target": "shares.split", "property_test": test, "patch": MEND }),
        );
    }

    let replays = shell.json(&["replay", "1", "2"]);
    assert_eq!([0, 1].map(|at| replays[at]["assessment"]["proved"].clone()), [true, false], "{replays:#}");
    assert_eq!(
        replays[1]["evidence"]["fitting"]["test_fault"],
        "The test does not hold in `tests/test_shares.py`: it does not pass there with the patch."
    );

    let failing_set_up = no_leak.replace("    yield\n", "    raise RuntimeError\n    yield\n");
    commit(&shell, &[("tests/conftest.py", &failing_set_up)]);
    assert_eq!(shell.json(&["replay", "1"])[0]["assessment"]["regression_test_holds"], false);
}

#[test]
fn a_failure_that_depends_on_the_hash_seed_is_flaky() {
    let Some(shell) = equipped() else { return };
    let code = "import sys\ndef split(cents, people):\n    return [cents + 1 - sys.flags.hash_randomization]\n";
    let revision = commit(&shell, &[("shares.py", code)]);
    import(&shell, &revision, json!({ "title": "Cents are lost", "target": "shares.split", "property_test": TEST }));
    assert_eq!(shell.json(&["replay", "1"])[0]["assessment"]["outcome"], "flaky");
}

#[test]
fn the_commit_that_fixed_it_is_found_past_one_that_cannot_be_tested() {
    let Some(shell) = equipped() else { return };
    let states = [BUGGY, BUGGY, BUGGY, MENDED, "def (", MENDED, MENDED, MENDED];
    let commits = states.map(|code| commit(&shell, &[("shares.py", code)]));
    import(&shell, &commits[0], json!({ "title": "Cents are lost", "target": "shares.split", "property_test": TEST }));
    let replay = &shell.json(&["replay", "1"])[0];
    assert_eq!(
        [&replay["evidence"]["fixed_in"], &replay["evidence"]["notes"]],
        [&json!(commits[3]), &json!([])],
        "{replay:#}"
    );
}

#[test]
fn a_branchs_bug_is_not_fixed_by_a_line_that_never_had_it() {
    let Some(shell) = equipped() else { return };
    commit(&shell, &[("shares.py", MENDED)]);
    git(&repo(&shell), &["switch", "-c", "side"]);
    commit(&shell, &[("shares.py", BUGGY)]);
    git(&repo(&shell), &["switch", "-"]);
    import(&shell, "side", json!({ "title": "Cents are lost", "target": "shares.split", "property_test": TEST }));
    shell.run(&["replay", "1"]);
    let row = &shell.json(&["findings", "is:open replay:reproduced"])[0];
    assert!(row["id"] == 1 && row["replay"]["fixed_in_latest"].is_null(), "{row}");
}

#[test]
fn a_setup_check_names_the_step_that_fails_and_keeps_its_log() {
    let Some(shell) = equipped() else { return };
    let failed_step = || {
        let outcome = shell.try_run(&["check-setup", "shares", "--format", "json", "--log", "log"]);
        let last = serde_json::from_str::<Value>(&outcome.out).unwrap()["steps"].as_array_mut().unwrap().pop().unwrap();
        assert_eq!(outcome.succeeded, last["passed"] == true);
        (!outcome.succeeded).then(|| last["step"].as_str().unwrap().to_owned())
    };
    import(&shell, "v1", json!({ "title": "Cents are lost", "target": "shares.split", "property_test": TEST }));
    shell.run(&[
        "settings",
        "shares",
        &format!("replay.git={}", repo(&shell).display()),
        "replay.prepare=seq 5000; exit 3",
    ]);
    assert_eq!(failed_step().as_deref(), Some("fetch"));
    commit(&shell, &[("shares.py", "import absent_helper")]);
    git(&repo(&shell), &["tag", "v1"]);
    assert_eq!(failed_step().as_deref(), Some("install"));
    assert!(fs::read_to_string(shell.folder.path().join("log")).unwrap().contains("\n1\n2\n3\n"));
    shell.run(&["settings", "shares", "replay.prepare="]);
    assert_eq!(failed_step().as_deref(), Some("import"));
    shell.run(&["settings", "shares", "replay.prepare=touch absent_helper.py"]);
    assert_eq!(failed_step(), None);
}

#[test]
fn a_bug_that_shows_at_times_is_never_called_fixed_and_addopts_are_not_obeyed() {
    let Some(mut shell) = equipped() else { return };
    // It fails in every second process of a checkout, starting with `odd` ones.
    let at_times = |odd: u8| {
        format!(
            "import os\nopen(f'run{{len(os.listdir())}}', 'w')\nRUNS = sum(it.startswith('run') for it in os.listdir())\ndef split(cents, people):\n    return [cents - (RUNS % 2 == {odd})]\n"
        )
    };
    commit(&shell, &[("shares.py", &at_times(1)), ("pytest.ini", "[pytest]\naddopts = --a-plugin-that-is-not-here")]);
    campaign(&mut shell, "python", "cp $HERE/test_kept.py .");
    commit(&shell, &[("shares.py", &at_times(0))]);
    assert_eq!(rerun(&shell), "unreviewed");
    assert!(shell.run(&["target", "list", "--format", "json"]).contains("does not count as fixed"));
}

#[test]
fn a_finding_with_no_code_is_replayed_by_what_its_campaign_kept() {
    for (language, leaves) in [
        ("python", "cp $HERE/test_kept.py ."),
        (
            "go",
            r#"cp $HERE/check.sh .; echo '{"files": ["check.sh"], "prepare": "touch prepared", "command": "sh check.sh"}' > $CASEBOOK_OUT/suite.json"#,
        ),
    ] {
        let Some(mut shell) = equipped() else { return };
        commit(&shell, &[("shares.py", BUGGY)]);
        let report = r#"<testsuite><testcase name='test_total'>$fault</testcase><testcase name='test_else'><failure message='no'/></testcase></testsuite>"#;
        shell.write("check.sh", format!("[ -f prepared ] || exit 2\ngrep -q index shares.py || fault=\"<failure message='lost'/>\"\necho \"{report}\" > $CASEBOOK_OUT/junit.xml; exit 1"));
        campaign(&mut shell, language, leaves);
        let replay = &shell.json(&["replay", "1"])[0];
        assert_eq!(crate::replay::outcomes(replay), "reproduced fixes", "{replay:#}");
        assert_eq!(replay["assessment"]["proved"], language == "python");
    }
}

#[test]
fn a_javascript_fix_that_is_handed_in_as_our_instructions_show_fixes_its_bug() {
    let Some(mut shell) = equipped() else { return };
    commit(&shell, &[("lib.mjs", "export const twice = (number) => number + 2;\n")]);
    let test = |name: &str, body: &str| {
        format!(
            "import assert from 'node:assert';\nimport test from 'node:test';\nimport {{ twice }} from './lib.mjs';\ntest('{name}', () => {{ {body} }});\n"
        )
    };
    let finding = json!({
        "title": "twice adds two", "target": "lib.twice", "language": "javascript", "property": "doubles",
        "patch": "-export const twice = (number) => number + 2;\n+export const twice = (number) => number * 2;\n",
        "regression_test": { "path": "three.test.mjs", "code": test("three", "assert.equal(twice(3), 6);") },
    });
    shell.write("run.json", json!({ "version": 1, "repo": "lib", "findings": [finding] }));
    shell.write("suite.json", json!({ "files": ["all.test.mjs"], "command": "node --test all.test.mjs" }));
    shell.write("all.test.mjs", test("doubles", "for (const n of [1, 2, 3]) assert.equal(twice(n), n + n);"));

    shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
    shell.run(&["target", "add", "lib", "lib.twice", "--source", "repo", "--campaign", "c"]);
    let agent = format!(
        "HERE={}; cp $HERE/run.json $HERE/suite.json $CASEBOOK_OUT; cp $HERE/all.test.mjs .",
        shell.folder.path().display()
    );
    shell.run(&["worker", "--once", "--allow-path", ".", "--agent", &agent]);
    let replay = &shell.json(&["replay", "1"])[0];
    assert_eq!(crate::replay::outcomes(replay), "reproduced fixes", "{replay:#}");
    assert!(replay["assessment"]["regression_test_holds"] == true, "{replay:#}");
}

#[test]
fn a_repo_with_nothing_to_guess_from_counts_as_looked_for() {
    let Some(shell) = equipped() else { return };
    let finding = json!({ "title": "It is slow", "language": "elixir", "script": "Lib.run()" });
    shell.write("run.json", json!({ "version": 1, "repo": "lib", "findings": [finding] }));
    shell.run(&["import", "run.json"]);
    shell.try_run(&["replay", "1", "--guess-sources"]);
    assert!(shell.try_run(&["sources"]).err.contains("No report names a module to look for: lib"));
}
