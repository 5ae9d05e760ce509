//! The challenges on a small Python project, with the real sandbox.

use serde_json::{Value, json};

use crate::{
    cli::Shell,
    projects::{commit, repo},
    replay::equipped,
};

const CODE: &str = r#"def split(cents, people, least=0):
    share = max(cents // people, least)
    return [share] * people


def show(cents):
    return f"{cents / 100:.2f}"
"#;
const TESTS: &str = r#"import unittest

import shares


class TestSplit(unittest.TestCase):
    def test_even(self):
        self.assertEqual(shares.split(4, 2), [2, 2])

    def test_nobody(self):
        with self.assertRaises(ZeroDivisionError):
            shares.split(4, 0)
"#;
const PROPERTY: &str = "from shares import split
@given(st.integers(0, 9), st.integers(1, 4))
def test_shares_add_up(cents, people):
    total = sum(split(cents, people))
    if total != cents:
        assert False, 'Bug: cents are lost'
";
const MEND: &str =
    "-    return [share] * people\n+    return [share + (it < cents - share * people) for it in range(people)]\n";

fn replay_on(shell: &Shell, files: &[(&str, &str)], findings: &[Value]) -> Vec<Value> {
    let revision = commit(shell, files);
    shell.write("run.json", json!({ "version": 1, "repo": "shares", "revision": revision, "findings": findings }));
    shell.run(&["import", "run.json"]);
    shell.run(&["settings", "shares", &format!("replay.git={}", repo(shell).display())]);
    let ids: Vec<String> = (1..=findings.len()).map(|id| id.to_string()).collect();
    let arguments: Vec<&str> = ["replay", "--jobs", "2"].into_iter().chain(ids.iter().map(String::as_str)).collect();
    serde_json::from_value(shell.json(&arguments)).unwrap()
}

fn replay_patches(shell: &Shell, patches: &[&str]) -> Vec<Value> {
    let finding = |(number, patch)| json!({ "title": format!("Case {number}"), "target": "shares.split", "property_test": PROPERTY, "patch": patch });
    let files = [("shares.py", CODE), ("tests/test_shares.py", TESTS), ("ruff.toml", "lint.select = ['F', 'T20']\n")];
    replay_on(shell, &files, &Vec::from_iter(patches.iter().enumerate().map(finding)))
}

/// The challenges that it has not passed.
pub fn open_challenges(replay: &Value) -> String {
    let results = replay["assessment"]["challenges"].as_array().unwrap();
    assert_eq!(results.len(), 6, "{replay:#}");
    let open = results.iter().filter(|result| result["outcome"] != "passed");
    Vec::from_iter(open.map(|result| format!("{} {}", result["name"], result["outcome"]).replace('"', ""))).join(", ")
}

#[test]
fn a_right_fix_is_finished_and_ready() {
    let Some(shell) = equipped() else { return };
    let untidy = MEND.replace("range(people)]", "range(people)]  # Fixed: was wrong  ");
    let replay = &replay_patches(&shell, &[&untidy])[0];
    assert_eq!((open_challenges(replay), &replay["assessment"]["ready"]), (String::new(), &json!(true)));

    let fitting = &replay["evidence"]["fitting"];
    assert!(fitting["patch"].as_str().unwrap().contains(MEND), "{fitting:#}");
    let method = "+    def test_shares_add_up(self):\n+        total = sum(shares.split(1, 2))\n+        self.assertEqual(total, 1)\n";
    assert!(fitting["test"]["patch"].as_str().unwrap().ends_with(method), "{fitting:#}");
    assert_eq!(shell.json(&["findings", "is:ready"])[0]["replay"]["ready"], true);
}

#[test]
fn each_kind_of_wrong_fix_fails_its_challenge() {
    let Some(shell) = equipped() else { return };
    let first_line = "-    share = max(cents // people, least)\n";
    let cases = [
        (format!("{first_line}{}", MEND.replace("\n+", "\n+    share = cents // people\n+")), "same_elsewhere failed"),
        (
            format!("{first_line}{}", MEND.replace("\n+", "\n+    share = max(cents // (people or 1), least)\n+")),
            "project_tests failed",
        ),
        (
            format!("{MEND}@@\n-    return f\"{{cents / 100:.2f}}\"\n+    return format(cents / 100, \".2f\")\n"),
            "nothing_spare failed",
        ),
        (MEND.replace("\n+", "\n+    print(share)\n+"), "project_style failed"),
    ];
    let replays = replay_patches(&shell, &cases.each_ref().map(|case: &(String, &str)| case.0.as_str()));
    for (replay, (patch, expected)) in replays.iter().zip(&cases) {
        assert_eq!(
            (open_challenges(replay).as_str(), &replay["assessment"]["ready"]),
            (*expected, &json!(false)),
            "{patch}"
        );
    }
}

#[test]
fn a_patch_for_the_regression_tests_input_alone_is_not_proved() {
    let Some(shell) = equipped() else { return };
    let finding = json!({
        "title": "Cents are lost", "target": "shares.split", "property_test": PROPERTY,
        "patch": "-    return [share] * people\n+    return [1, 0] if (cents, people) == (1, 2) else [share] * people\n",
        "regression_test": { "path": "test_cent.py", "code": "import shares\ndef test_cent():\n    assert sum(shares.split(1, 2)) == 1\n" },
    });
    let replay = &replay_on(&shell, &[("shares.py", CODE)], &[finding])[0];
    assert_eq!(
        (open_challenges(replay).as_str(), &replay["assessment"]["proved"]),
        ("more_inputs failed", &json!(false))
    );
}

#[test]
fn a_test_that_asserts_nothing_is_no_real_test() {
    let Some(shell) = equipped() else { return };
    let finding = json!({
        "title": "split crashes with ZeroDivisionError", "target": "shares.split",
        "property_test": "from shares import split\n@given(st.integers(0, 4))\ndef test_runs(people):\n    split(4, people)",
        "patch": "-    share = max(cents // people, least)\n+    share = max(cents // (people or 1), least)\n",
    });
    let replay = &replay_on(&shell, &[("shares.py", CODE)], &[finding])[0];
    assert_eq!((open_challenges(replay).as_str(), &replay["assessment"]["proved"]), ("real_test failed", &json!(true)));
}

#[test]
fn a_patch_to_compiled_code_is_built() {
    let Some(shell) = equipped() else { return };
    let code = r#"#include <Python.h>
static PyObject *twice(PyObject *self, PyObject *number) {
    return PyLong_FromLong(PyLong_AsLong(number) + 2);
}
static PyMethodDef methods[] = {{"twice", twice, METH_O, NULL}, {NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"#;
    let setup = "from setuptools import Extension, setup\nsetup(name='shares', packages=['shares'], ext_modules=[Extension('shares.fast', ['shares/fast.c'])])";
    let finding = json!({
        "title": "twice adds two", "target": "shares.fast.twice",
        "property_test": "from shares.fast import twice\n@given(st.integers(0, 9))\ndef test_twice(n):\n    assert twice(n) == n + n",
        "patch": "-    return PyLong_FromLong(PyLong_AsLong(number) + 2);\n+    return PyLong_FromLong(PyLong_AsLong(number) * 2);\n",
    });
    let files = [("setup.py", setup), ("shares/__init__.py", ""), ("shares/fast.c", code)];
    let replay = &replay_on(&shell, &files, &[finding])[0];
    assert!(replay["assessment"]["proved"] == true, "{replay:#}");
}
