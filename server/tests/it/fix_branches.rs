//! `casebook import --git`, and the files of `git format-patch`, with real git and the real toolchains.

use std::fs;

use serde_json::{Value, json};

use crate::{
    cli::Shell,
    languages::Project,
    projects::{commit, repo},
    replay::{equipped, git},
};

const SIZE: &str = "units/src/size.rs";
const BINARY: [(&str, &str); 2] = [
    (
        "            Unit::Kilo { .. } =>",
        "            Unit::Kilo { is_binary: true } => 1024,\n            Unit::Kilo { .. } =>",
    ),
    (
        "1000);\n    }\n",
        "1000);\n    }\n\n    #[test]\n    fn a_kibibyte_has_1024_bytes() {\n        let unit = Unit::Kilo { is_binary: true };\n        assert_eq!(Size { count: 1, unit }.bytes(), 1024);\n    }\n",
    ),
];

/// Makes each replacement in the file, and commits that.
fn edit(shell: &Shell, path: &str, replacements: &[(&str, &str)], message: &str) {
    let file = repo(shell).join(path);
    let text = fs::read_to_string(&file).unwrap_or_default();
    fs::write(file, replacements.iter().fold(text, |text, (old, new)| text.replacen(old, new, 1))).unwrap();
    git(&repo(shell), &["add", "."]);
    git(&repo(shell), &["commit", "-m", message]);
}

fn branch(shell: &Shell, name: &str, from: &str) {
    git(&repo(shell), &["checkout", "-B", name, from]);
}

fn import(shell: &Shell) -> String {
    let printed = shell.run(&["import", "--git", "repo", "--branches", "fix/*", "--repo", "units"]);
    printed.lines().find(|line| line.starts_with("Findings")).unwrap().into()
}

fn proved(shell: &Shell, id: &str) -> Value {
    let replay = shell.json(&["replay", id])[0].take();
    assert_eq!(replay["assessment"]["proved"], true, "{replay:#}");
    replay
}

fn titles(shell: &Shell) -> Vec<Value> {
    let mut findings = shell.json(&["findings"]).as_array().unwrap().clone();
    findings.sort_by_key(|finding| finding["id"].as_i64());
    findings.into_iter().map(|finding| finding["title"].clone()).collect()
}

#[test]
fn each_branch_is_split_and_proved_and_one_that_moves_is_a_new_version() {
    let Some(shell) = equipped() else { return };
    Project::named("rust").commit(&shell);
    branch(&shell, "main", "HEAD");
    branch(&shell, "generators", "main");
    edit(&shell, "units/tests/properties.rs", &[("", "// proptest! {}\n")], "Add generators");
    branch(&shell, "fix/binary", "generators");
    edit(&shell, SIZE, &BINARY, "Count 1024 bytes to a kibibyte\n\nIt had 1000.\n\nAssisted-by: An agent");
    branch(&shell, "fix/initial", "fix/binary");
    let test =
        "#[test]\nfn initial_may_take_two_bytes() {\n    assert_eq!(initial(&word(\"é\")), Some('é'));\n}\n\n#[test]";
    edit(&shell, "units/tests/words.rs", &[("#[test]", test)], "Test a wide initial");
    edit(&shell, "units/src/words.rs", &[("[..1]", "")], "Take the initial by its letter");
    git(&repo(&shell), &["branch", "fix/merged", "main"]);

    assert_eq!([import(&shell), import(&shell)], ["Findings: 2 new, 0 unchanged", "Findings: 0 new, 2 unchanged"]);
    assert_eq!(titles(&shell), ["Count 1024 bytes to a kibibyte", "Take the initial by its letter"]);
    for (id, fixed, tested) in [("1", "=> 1024,", "a_kibibyte"), ("2", "word.0.chars()", "two_bytes")] {
        let fitting = &proved(&shell, id)["evidence"]["fitting"];
        let [fix, test] = [&fitting["patch"], &fitting["test"]["patch"]].map(|diff| diff.as_str().unwrap());
        assert!(fix.contains(fixed) && fix.matches("@@ -").count() == 1 && !fix.contains(tested), "{fix}");
        assert!(test.contains(tested) && !test.contains(fixed) && !test.contains("proptest"), "{test}");
    }

    // The branch above it still has the commit as it was.
    branch(&shell, "fix/binary", "generators");
    edit(
        &shell,
        SIZE,
        &[(BINARY[0].0, &BINARY[0].1.replace("1024", "1 << 10")), BINARY[1]],
        "Count 1024 bytes to a kibibyte",
    );
    assert_eq!(
        [import(&shell), import(&shell)],
        ["Findings: 0 new, 1 updated, 1 unchanged", "Findings: 0 new, 2 unchanged"]
    );
    let replays = shell.json(&["replay"]);
    assert_eq!((replays.as_array().unwrap().len(), &replays[0]["assessment"]["proved"]), (1, &json!(true)));
    let evidence = &replays[0]["evidence"];
    assert!(evidence["fix_version"] == 1 && evidence["fitting"]["patch"].as_str().unwrap().contains("1 << 10"));
}

#[test]
fn mailed_commits_are_proved_in_go_and_in_python() {
    let Some(shell) = equipped() else { return };
    Project::named("go").commit(&shell);
    let python_test = "from shares import split\n\n\ndef test_even():\n    assert split(4, 2) == [2, 2]\n";
    commit(
        &shell,
        &[
            ("shares.py", "def split(cents, people):\n    return [cents // people] * people\n"),
            ("test_shares.py", python_test),
        ],
    );
    branch(&shell, "main", "HEAD");

    branch(&shell, "work", "main");
    edit(&shell, "clip/clip_test.go", &[("\t\t{\"abc\",", "\t\t{\"éé\", \"éé\"},\n\t\t{\"abc\",")], "Add a case");
    edit(&shell, "clip/clip.go", &[("len(text)", "len([]rune(text))")], "Keep short words like “éé” whole");
    fs::write(repo(&shell).join("test_shares.py"), format!("{python_test}    assert sum(split(1, 2)) == 1\n")).unwrap();
    edit(
        &shell,
        "shares.py",
        &[("[cents // people] * people", "[(cents + n) // people for n in range(people)]")],
        "Lose no cents",
    );
    git(&repo(&shell), &["format-patch", "--cover-letter", "-o", "../mails", "main"]);

    assert!(shell.run(&["import", "mails", "--repo", "texts"]).contains("Findings: 2 new"));
    assert!(shell.run(&["import", "mails", "--repo", "texts"]).contains("Findings: 0 new, 2 unchanged"));
    assert_eq!(titles(&shell), ["Keep short words like “éé” whole", "Lose no cents"]);
    shell.run(&["settings", "texts", &format!("replay.git={}", repo(&shell).display())]);
    for (id, path) in [("1", "clip/clip_test.go"), ("2", "test_shares.py")] {
        let replay = proved(&shell, id);
        assert_eq!(replay["evidence"]["fitting"]["test"]["path"], path);
        assert_eq!(
            replay["evidence"]["challenges"]["real_test"],
            json!({ "ran": { "path": path, "asserts_result": true } })
        );
    }
}

#[test]
fn a_branch_that_has_been_merged_is_fixed() {
    let Some(shell) = equipped() else { return };
    Project::named("go").commit(&shell);
    branch(&shell, "main", "HEAD");
    branch(&shell, "fix/negative", "main");
    let test = "func TestNegative(t *testing.T) {\n\tClip(\"a\", Limit{-1})\n}\n\nfunc TestClip";
    edit(&shell, "clip/clip_test.go", &[("func TestClip", test)], "Try a negative limit");
    edit(&shell, "clip/clip.go", &[("[:limit.Letters]", "[:max(0, limit.Letters)]")], "Take a negative limit as none");
    import(&shell);

    branch(&shell, "main", "fix/negative");
    let replay = &shell.json(&["replay", "1"])[0];
    assert_eq!(replay["assessment"]["fixed_in_latest"], true, "{replay:#}");
}

#[test]
fn a_pattern_that_matches_nothing_and_a_binary_change_are_named() {
    let Some(shell) = equipped() else { return };
    commit(&shell, &[("a.rs", "fn a() {}\n")]);
    branch(&shell, "main", "HEAD");
    let attempt = |pattern| shell.try_run(&["import", "--git", "repo", "--branches", pattern]).err;
    assert!(attempt("fix/*").contains("matches `fix/*`; it has main"));

    branch(&shell, "fix/picture", "main");
    edit(&shell, "logo.png", &[("", "\0\0")], "Add a picture");
    assert!(attempt("fix/*").contains("skipped: fix/picture: it changes the binary file `logo.png`"));
}
