//! Proofs in Rust, JavaScript and Go, with the real toolchains and their registries.
//!
//! Each file in `tests/projects/` holds a small project, and findings on it. What a finding's replay must give is in its
//! `expected`: the challenges that stay `open`, the `test_file` that its test goes into, the texts that the change has,
//! and any text that the draft of its test has.

use std::{collections::BTreeMap, fs, path::Path};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    challenges::open_challenges,
    cli::Shell,
    projects::{commit, repo},
    replay::{equipped, example, outcomes},
};

#[derive(Deserialize)]
pub struct Project {
    pub files: BTreeMap<String, String>,
    pub findings: Vec<Value>,
}

impl Project {
    pub fn named(name: &str) -> Self {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/projects/{name}.toml"));
        toml::from_str(&fs::read_to_string(path).unwrap()).unwrap()
    }

    pub fn commit(&self, shell: &Shell) -> String {
        commit(shell, &Vec::from_iter(self.files.iter().map(|(path, text)| (path.as_str(), text.as_str()))))
    }

    /// Gives what is expected of each finding.
    fn import(mut self, shell: &Shell, language: &str, revision: &str) -> Vec<Value> {
        let mut expected = Vec::new();
        for finding in self.findings.iter_mut().filter_map(Value::as_object_mut) {
            expected.extend(finding.remove("expected"));
            finding.entry("language").or_insert(language.into());
        }
        shell.write(
            "run.json",
            json!({ "version": 1, "repo": "project", "revision": revision, "findings": self.findings }),
        );
        shell.run(&["import", "run.json"]);
        expected
    }
}

fn replay_on_repo(shell: &Shell, id: usize) -> Value {
    shell.json(&["replay", &id.to_string(), "--git", repo(shell).to_str().unwrap()])[0].take()
}

fn check_project(name: &str, language: &str) {
    let Some(shell) = equipped() else { return };
    let project = Project::named(name);
    let revision = project.commit(&shell);
    for (index, expected) in project.import(&shell, language, &revision).iter().enumerate() {
        let replay = replay_on_repo(&shell, index + 1);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let fitting = &replay["evidence"]["fitting"];

        assert_eq!(outcomes(&replay), "reproduced fixes", "{replay:#}");
        assert_eq!(open_challenges(&replay), expected["open"], "{:#}", replay["assessment"]);
        assert_eq!(replay["assessment"]["ready"], expected["open"] == "");
        assert_eq!(fitting["test"]["path"], expected["test_file"], "{}", replay["evidence"]["notes"]);
        let change = text(&fitting["patch"]) + &text(&fitting["test"]["patch"]);
        for part in expected["change_has"].as_array().into_iter().flatten() {
            assert!(change.contains(&text(part)), "{part} is not in:\n{change}");
        }
        let draft = text(&replay["evidence"]["test_draft"]["code"]);
        assert!(draft.contains(&text(&expected["draft_has"])), "{draft}");
    }
}

#[test]
fn rust_findings_are_finished_and_challenged() {
    check_project("rust", "rust");
}

#[test]
fn go_findings_are_finished_and_challenged() {
    check_project("go", "go");
}

#[test]
fn javascript_findings_of_any_runner_go_into_the_projects_own_tests() {
    check_project("mocha", "javascript");
}

#[test]
fn typescript_findings_in_a_workspace_meet_its_formatter_and_linter() {
    check_project("vitest", "javascript");
}

#[test]
fn a_fix_is_found_several_commits_on_though_the_test_no_longer_builds_on_the_latest() {
    let Some(shell) = equipped() else { return };
    let mut project = Project::named("rust");
    let (path, buggy) = ("units/src/size.rs", project.files["units/src/size.rs"].clone());
    let revision = project.commit(&shell);
    let mended = buggy.replace("Unit::Kilo { .. } =>", "Unit::Kilo { is_binary: true } => 1024,\nUnit::Kilo { .. } =>");
    let renamed = mended.replace("bytes(", "to_bytes(");
    let commits = [&buggy, &buggy, &mended, &mended, &renamed, &renamed].map(|text| commit(&shell, &[(path, text)]));

    project.findings.truncate(1);
    project.import(&shell, "rust", &revision);
    let replay = replay_on_repo(&shell, 1);
    assert_eq!(replay["evidence"]["latest"]["attempts"][0]["ending"], "broken", "{replay:#}");
    assert_eq!(
        (&replay["evidence"]["fixed_in"], &replay["assessment"]["fixed_in_latest"]),
        (&json!(commits[2]), &json!(true))
    );
}

/// Both bugs are real, and each was fixed some releases after the one that is named here.
#[test]
fn crates_and_npm_packages_are_found_by_name_and_their_releases_bisected() {
    let Some(shell) = equipped() else { return };
    let lcm = "#[quickcheck_macros::quickcheck]\nfn lcm_with_zero_is_zero(n: u8) -> bool {\n    num_integer::lcm(0, n % 2) == 0\n}\n";
    let quote = "const fc = require('fast-check');\nconst { quote } = require('shell-quote');\n\
                 fc.assert(fc.property(fc.constantFrom('a', ''), (word) => quote([word]).length > 0));\n";
    for (id, name, revision, language, target, test, fixed_in) in [
        ("1", "num-integer", "0.1.36", "rust", "num_integer::lcm", lcm, "0.1.40"),
        ("2", "shell-quote", "1.7.2", "javascript", "shell-quote.quote", quote, "1.8.2"),
    ] {
        let finding =
            json!({ "title": name, "language": language, "target": target, "types": ["crash"], "property_test": test });
        shell.write("run.json", json!({ "version": 1, "repo": name, "revision": revision, "findings": [finding] }));
        shell.run(&["import", "run.json"]);
        let replay = &shell.json(&["replay", id, "--guess-sources"])[0];
        assert_eq!(outcomes(replay), "reproduced none", "{replay:#}");
        assert_eq!(replay["evidence"]["fixed_in"], fixed_in, "{replay:#}");
    }
    assert_eq!(shell.json(&["sources", "--repo", "shell-quote"])["proposals"], json!([]));
    assert!(shell.run(&["settings", "shell-quote"]).contains("\"package\": \"npm:shell-quote\""));
}

#[test]
fn a_source_on_pypi_is_not_taken_from_another_registry_because_a_report_says_so() {
    let Some(shell) = equipped() else { return };
    shell.run(&["import", &example("numeral/run.json")]);
    shell.run(&["settings", "numeral", "replay.package=numeral"]);
    let refusal = shell.try_run(&["replay", "1"]).err;
    assert!(refusal.contains("the finding is in JavaScript; for the one on npm, set `npm:numeral`"), "{refusal}");
}

#[test]
fn a_missing_toolchain_is_named_and_lowers_no_score() {
    let Some(mut shell) = equipped() else { return };
    shell.run(&["import", &example("roman/run.json")]);
    let score = shell.json(&["findings"])[0]["score"].clone();
    shell.set("PATH", shell.folder.path().display().to_string());

    let printed = shell.try_run(&["replay", "1", "--source", &example("roman"), "--no-sandbox"]).err;
    assert!(printed.contains("Go is not installed here; get it from https://go.dev/dl"), "{printed}");
    assert_eq!(shell.json(&["findings"])[0]["score"], score);
}

/// It reads `../shared`, and is skipped where that is absent.
#[test]
fn the_nine_shared_reports_give_their_expected_values() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let Some(shell) = equipped().filter(|_| shared.exists()) else { return eprintln!("skipped: it needs ../shared") };
    let folder = shared.join("data/languages");
    let rows = fs::read_to_string(folder.join("expected.csv")).unwrap();

    for (index, row) in rows.lines().skip(1).enumerate() {
        let [report, language, package, _, outcome, patch, fixed_in] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}");
        };
        shell.run(&["import", folder.join(report).to_str().unwrap()]);
        let source = format!("--source={}", folder.join("go").join(package).display());
        let origin = if language == "go" { &source } else { "--guess-sources" };
        let replay = &shell.json(&["replay", &(index + 1).to_string(), origin])[0];

        let (assessment, evidence) = (&replay["assessment"], &replay["evidence"]);
        for (expected, actual) in
            [(outcome, &assessment["outcome"]), (patch, &assessment["patch"]), (fixed_in, &evidence["fixed_in"])]
        {
            assert!(expected.is_empty() || actual == expected, "{report}: {assessment:#}");
        }
        assert_eq!(assessment["regression_test_holds"], patch == "fixes", "{report}: {}", evidence["notes"]);
    }
}
