//! What replay looks up and measures beside the failure, on a release whose docs and tests are in its source archive.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::{cli::Shell, packages::publish, replay::equipped};

const NAME: &str = "casebook-test-signs";
const CODE: &str = r#"__all__ = ["split"]


def split(cents, people):
    """The shares always add up
    to the amount."""
    return [cents // people] * people


def half(cents):
    return split(cents, 2)[0]
"#;
const TESTS: &str = "from casebook_signs_lib import half, split\n\n\ndef test_even():\n    assert split(4, 2) == [2, 2]\n\n\n\
    def test_half_rounds_down():\n    assert half(3) == 1\n\n\ndef test_half_always_failed():\n    assert half(2) == 5\n";

pub fn released() -> Option<Shell> {
    let mut shell = equipped()?;
    publish(&shell, NAME, ("1.0", 10), "casebook_signs_lib", CODE);
    let (root, index) = (shell.folder.path().to_owned(), format!("index/{NAME}"));
    // The archive's own copy of the code must not be what its tests import.
    let files = [
        ("docs/use.rst", "casebook_signs_lib\n\nCall :func:`split` for any amount.\n"),
        ("tests/__init__.py", ""),
        ("tests/test_all.py", TESTS),
        ("casebook_signs_lib.py", CODE),
    ];
    for (path, text) in files {
        fs::create_dir_all(root.join("source").join(path).parent().unwrap()).unwrap();
        shell.write(&format!("source/{path}"), text);
    }
    let archive = "casebook_test_signs-1.0.tar.gz";
    assert!(
        Command::new("tar")
            .current_dir(&root)
            .args(["czf", &format!("{index}/{archive}"), "source"])
            .status()
            .unwrap()
            .success()
    );
    let links = fs::read_to_string(root.join(&index).join("index.html")).unwrap();
    shell.write(&format!("{index}/index.html"), format!("{links}<a href=\"{archive}\">{archive}</a>\n"));
    shell.set("PIP_EXTRA_INDEX_URL", format!("file://{}/index", root.display()));
    Some(shell)
}

pub fn import(shell: &Shell, findings: Value) {
    shell.write("run.json", json!({ "version": 1, "repo": NAME, "findings": findings }));
    shell.run(&["import", "run.json"]);
    shell.run(&["settings", NAME, &format!("replay.package={NAME}")]);
}

pub fn finding(title: &str, function: &str, assertion: &str, (old, new): (&str, &str)) -> Value {
    let test = format!(
        "from casebook_signs_lib import {function}\n@given(st.integers(0, 99))\ndef test_it(cents):\n    assert {assertion}\n"
    );
    let patch = format!("-    return {old}\n+    return {new}\n");
    json!({ "title": title, "target": format!("casebook_signs_lib.{function}"), "property_test": test, "patch": patch })
}

pub const LOSSY: &str = "[cents // people] * people";
pub const FAIR: &str = "[(cents + n) // people for n in range(people)]";

#[test]
fn quotes_are_looked_up_and_the_projects_tests_are_run_with_the_patch() {
    let Some(shell) = released() else { return };
    let mut split = finding("Cents vanish", "split", "sum(split(cents, 2)) == cents", (LOSSY, FAIR));
    split["argument"] =
        "The docs say \"the shares always add up to the amount\", and \"call split for any amount\".".into();
    let mut half = finding("Odd halves", "half", "half(cents) * 2 >= cents", ("split(cents, 2)[0]", "-(-cents // 2)"));
    half["argument"] = "The docs say \"halves are rounded up\".".into();
    import(&shell, json!([split, half]));
    let replays = shell.json(&["replay", "1", "2"]);
    let [split, half] = [0, 1].map(|at| &replays[at]["evidence"]);
    let place = |it: &Value| json!([it["kind"], it["path"], it["line"]]);

    let signs = &split["signs"];
    assert_eq!(place(&signs["quotes"][0]["passage"]), json!(["docstring", "casebook_signs_lib.py", 5]), "{split:#}");
    assert_eq!(
        [place(&signs["quotes"][1]["passage"]), place(&signs["mention"])],
        [0; 2].map(|_| json!(["docs", "docs/use.rst", 3]))
    );
    assert_eq!(
        json!([split["contract"]["is_exported"], signs["callers"], signs["nearby_tests"]]),
        json!([true, 1, { "passed": 2, "broken": [] }])
    );
    let [failed, tried] = ["failed", "tried"].map(|it| signs["failure_rate"][it].as_u64().unwrap());
    assert!(tried > 50 && (tried / 4..tried * 3 / 4).contains(&failed), "{failed} of {tried}");

    let (signs, broken) = (&half["signs"], half["signs"]["nearby_tests"]["broken"].as_array().unwrap());
    assert_eq!(
        json!([signs["quotes"][0]["passage"], signs["mention"], half["contract"]["is_exported"]]),
        json!([null, null, false])
    );
    assert_eq!(Vec::from_iter(broken.iter().map(|it| &it["name"])), ["tests/test_all.py::test_half_rounds_down"]);
    assert!(broken[0]["passage"]["text"].as_str().unwrap().contains("assert half(3) == 1"));
    let rows = shell.json(&["findings", "sort:oldest"]);
    assert_eq!([0, 1].map(|at| rows[at]["replay"]["breaks_tests"].as_bool()), [Some(false), Some(true)]);
    assert!(
        rows[0]["score"]["legitimacy"].as_u64().unwrap() >= rows[1]["score"]["legitimacy"].as_u64().unwrap() + 2,
        "{rows:#}"
    );
}

#[test]
fn reports_whose_patches_fix_each_others_tests_become_one_group() {
    let Some(shell) = released() else { return };
    let findings = [
        finding("Cents vanish", "split", "sum(split(cents, 2)) == cents", (LOSSY, FAIR)),
        finding(
            "Wrong total",
            "split",
            "sum(split(cents, 3)) >= cents",
            (LOSSY, "[cents - cents // people * (people - 1)] + [cents // people] * (people - 1)"),
        ),
        finding(
            "Nobody pays",
            "split",
            "split(cents, 0) == []",
            (LOSSY, "[cents // people] * people if people else []"),
        ),
    ];
    import(&shell, json!(findings));
    assert_eq!(shell.json(&["findings", "--grouped"]).as_array().unwrap().len(), 3);
    let replays = shell.json(&["replay", "1", "2", "3"]);
    assert_eq!(
        [1, 2].map(|at| &replays[at]["evidence"]["exchanges"][0]["overlap"]),
        ["mutual", "fixed_by_theirs"],
        "{replays:#}"
    );
    let rows = shell.json(&["findings", "sort:oldest"]);
    assert_eq!([0, 1, 2].map(|at| &rows[at]["group_size"]), [2, 2, 1]);
}
