//! Deriving regression tests, and replaying in bulk, with the real sandbox.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{
    cli::Shell,
    replay::{MEND, SPLIT, equipped, example, import, outcomes, replay},
};

fn replay_all(shell: &Shell, findings: impl Iterator<Item = Value>) -> Vec<Value> {
    let numbered = |(index, mut it): (usize, Value)| {
        (it["title"], it["target"]) = (json!(format!("Case {index}")), json!("ledger.split"));
        it
    };
    let findings: Vec<Value> = findings.enumerate().map(numbered).collect();
    let ids: Vec<String> = (1..=findings.len()).map(|id| id.to_string()).collect();
    import(shell, findings.into());
    let flags: Vec<&str> = ids.iter().map(String::as_str).chain(["--jobs", "2"]).collect();
    serde_json::from_value(replay(shell, &flags)).unwrap()
}

#[test]
fn a_plain_test_is_derived_from_each_way_of_writing_a_property() {
    let Some(shell) = equipped() else { return };
    let cases = [
        (
            r#"import sys, json
sys.path.insert(0, "/home/agent/env")
from hypothesis import assume, given, settings, strategies as st
import ledger

@st.composite
def amounts(draw):
    return draw(st.integers(0, 99))

people = st.integers(1, 9)

def total(shares):
    return sum(shares)

def unused():
    return json.dumps(1)

@settings(max_examples=200)
@given(cents=amounts(), people=people)
def test_total(cents, people):
    """Hypothesis finds this bug."""
    assume(people > 1)  # It will fail
    print(cents)
    assert total(ledger.split(cents, people)) == cents

@given(amounts())
def test_other(cents):
    assert ledger.show(cents)

if __name__ == "__main__":
    test_total()
"#,
            "import ledger\n\n\ndef total(shares):\n    return sum(shares)\n\n\ndef test_total():\n    assert total(ledger.split(1, 2)) == 1\n",
        ),
        (
            "@given(st.data())\ndef test_drawn(data):\n    people = data.draw(st.integers(1, 9))\n    assert sum(split(data.draw(st.integers(1, 1)), people)) == 1",
            "():\n    assert sum(split(1, 2)) == 1\n",
        ),
        (
            "@given(st.lists(st.integers(1, 9), min_size=1))\ndef test_changed(items):\n    cents = items.pop()\n    assert sum(split(cents, 2)) == cents",
            "    items = [1]\n",
        ),
        (
            "from decimal import Decimal\n@given(st.decimals(1, 1), st.dates().filter(lambda it: it.year > 1), st.floats().filter(lambda it: it != it), st.sets(st.just(b'x'), min_size=1))\ndef test_values(amount, day, ratio, tags):\n    assert (sum(split(int(amount), 2)), day.day, str(ratio), tags) == (1, day.day, 'nan', tags)",
            "    day = date(2000, 1, 1)\n    ratio = float(\"nan\")\n    tags = {b\"x\"}\n",
        ),
        (
            "import unittest\nclass TestSplit(unittest.TestCase):\n    @given(st.integers(0, 9))\n    def test_sum(self, cents):\n        self.assertEqual(sum(split(cents, 2)), cents)\n    def test_more(self):\n        pass",
            "    def test_sum(self):\n        self.assertEqual(sum(split(1, 2)), 1)\n",
        ),
        (
            "@pytest.mark.parametrize('people', [1, 3])\ndef test_listed(people, tmp_path):\n    assert tmp_path.exists() and sum(split(100, people)) == 100",
            "def test_listed(tmp_path):\n    assert tmp_path.exists() and sum(split(100, 3)) == 100\n",
        ),
    ];
    let replays = replay_all(&shell, cases.iter().map(|case| json!({ "property_test": case.0, "patch": MEND })));
    for (replay, (_, expected)) in replays.iter().zip(&cases) {
        let code = replay["evidence"]["derived_test"]["code"].as_str().unwrap_or_default();
        assert!(replay["assessment"]["proved"] == true && code.contains(expected), "{code}\n{replay:#}");
    }
    assert_eq!(replays[0]["evidence"]["derived_test"]["code"], cases[0].1);
}

#[test]
fn a_derived_test_is_kept_only_if_it_holds_and_a_pinned_one_outranks_it() {
    let Some(shell) = equipped() else { return };
    let pinned =
        json!({ "path": "test_mine.py", "code": "import ledger\ndef test_mine():\n    assert ledger.split(4, 2)" });
    let guard = "-    return [cents // people] * people\n+    return [cents // people] * people if people else []\n";
    let caught = "import ledger\ntry:\n    print(ledger.split(1, 0))\nexcept ZeroDivisionError as error:\n    print('Bug!', error)";
    let findings = [
        json!({ "property_test": SPLIT }),
        json!({ "property_test": SPLIT, "patch": guard }),
        json!({ "property_test": SPLIT, "patch": MEND, "regression_test": pinned }),
        json!({ "script": caught, "patch": guard, "types": ["crash"], "summary": "It raises ZeroDivisionError." }),
    ];
    let replays = replay_all(&shell, findings.into_iter());
    let tests: Vec<Value> = (0..4)
        .map(|it| shell.json(&["findings", &format!("\"case {it}\"")])[0]["replay"]["regression_test"].take())
        .collect();
    assert_eq!(tests, ["none", "none", "does_not_hold", "holds"]);
    let codes: Vec<&Value> = replays.iter().map(|it| &it["evidence"]["derived_test"]["code"]).collect();
    assert_eq!(
        json!(codes),
        json!([null, null, null, "import ledger\n\n\ndef test_case_3():\n    ledger.split(1, 0)\n"])
    );
}

#[test]
fn no_check_meets_what_another_left_behind() {
    let Some(shell) = equipped() else { return };
    let test = r#"import os, subprocess, ledger
def test_alone():
    assert not hasattr(ledger, "mark") and not os.path.exists("mark") and not os.path.exists("/tmp/mark")
    assert not any(b"sleep" in open(f"/proc/{it}/cmdline", "rb").read() for it in os.listdir("/proc") if it.isdigit())
    ledger.mark = open("mark", "w"), os.environ["CASEBOOK_SEED"] == "0" and open("/tmp/mark", "w")
    subprocess.Popen(["sleep", "99"], start_new_session=os.environ["CASEBOOK_SEED"] == "1")
    assert not os.access(ledger.__file__, os.W_OK)
"#;
    let replays = replay_all(&shell, [json!({ "property_test": test, "patch": MEND })].into_iter());
    let after = replays[0]["evidence"]["after"]["attempts"].as_array().unwrap();
    assert!(
        outcomes(&replays[0]) == "not_reproduced untested" && after.iter().all(|it| it["ending"] == "passed"),
        "{replays:#?}"
    );
}

#[test]
fn a_killed_batch_goes_on_where_it_was() {
    let Some(shell) = equipped() else { return };
    let finding = |name: &str| json!({ "title": format!("{name} is odd"), "target": format!("ledger.{name}"), "script": format!("import ledger\nprint(ledger.{name})") });
    import(&shell, ["split", "show", "parse", "mean"].map(finding).into());
    let command = ["replay", "--top", "3", "--source", &example("ledger")];
    let mut child = shell.command(&command).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("[1 of 3 findings done")));
    child.kill().and_then(|()| child.wait()).unwrap();

    let resumed = shell.try_run(&command);
    assert!(resumed.succeeded && resumed.err.starts_with("Resuming, with "), "{}", resumed.err);
    let replays: Vec<Value> = shell
        .json(&["findings", "sort:oldest"])
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["replay"]["id"].clone())
        .collect();
    assert_eq!(json!(replays), json!([1, 2, 3, null]));
}

#[test]
fn a_sandbox_that_apparmor_blocks_is_named_with_its_cure() {
    let mut shell = Shell::new(None);
    shell.write("bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    fs::set_permissions(shell.folder.path().join("bwrap"), fs::Permissions::from_mode(0o755)).unwrap();
    shell.set("PATH", shell.folder.path().display().to_string());
    let said = shell.try_run(&["replay", "1"]).err;
    assert!(said.contains("AppArmor") && said.contains("bwrap-userns-restrict"), "{said}");
}
