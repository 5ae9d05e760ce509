use std::collections::BTreeMap;

use casebook_formats::patch::{Applied, FileChange, Hunk, Tree, apply, outline};
use proptest::{collection::vec, prelude::*};

struct Files(Vec<String>, BTreeMap<String, String>);

impl Tree for Files {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<String> {
        self.1.get(path).cloned()
    }
}

fn applied(diff: &str, files: &[(&str, &str)]) -> Result<Applied, String> {
    let files: BTreeMap<String, String> = files.iter().map(|it| (it.0.into(), it.1.into())).collect();
    apply(diff, &Files(files.keys().cloned().collect(), files), None).map_err(|error| error.to_string())
}

fn after(diff: &str, text: &str) -> Result<String, String> {
    applied(diff, &[("lib/a.py", text)]).map(|it| it.changes[0].after.clone().unwrap())
}

const CODE: &str = "class A:\n    def one(self):\n        x = load()\n        return x\n\n    def two(self):\n        x = fetch()\n        return x\n";

#[test]
fn wrong_headers_numbers_and_indentation_are_put_right_and_named() {
    let diff = "--- a/site-packages/lib/a.py\n+++ b/site-packages/lib/a.py\n@@ -90,1 +90,7 @@\n def two(self):\n     x = fetch()\n-    return x\n+    return x + 1\n";
    let done = applied(diff, &[("lib/a.py", CODE), ("lib/b.py", "pass\n")]).unwrap();
    assert_eq!(done.changes[0].after.as_deref().unwrap(), CODE.strip_suffix("x\n").unwrap().to_owned() + "x + 1\n");
    assert!(
        done.repairs.len() >= 2 && done.repairs.iter().any(|it| it.contains("fits lib/a.py")),
        "{:?}",
        done.repairs
    );
    assert_eq!(outline(&done.git_patch(), "").changed_lines, 2);
}

#[test]
fn a_doubtful_place_is_refused() {
    assert!(after("-        return x\n+        return x + 1\n", CODE).unwrap_err().contains("ambiguous"));
    let twice = applied("-        x = load()\n+        x = 1\n", &[("a.py", CODE), ("b.py", CODE)]);
    assert!(twice.unwrap_err().contains("fits both a.py and b.py"));
    assert!(
        after("     def one(self):\n-        x = read()\n+        x = 1\n", CODE).unwrap_err().contains("are not in")
    );
}

#[test]
fn a_line_that_only_looks_right_is_left_alone() {
    let code = "def floor(x):\n    return x // step + offset\n\ndef ceil(x):\n    \"\"\"Up.\"\"\"\n    return int(x / step) * step + one\n";
    let rounding = "     pass\n-    return int(x / step) * step + one\n+    return 0\n";
    for diff in [
        "-    return x // step\n+    return 0\n",
        "@@ -2,0 +3 @@\n+    pass\n",
        &format!(" def floor(value):\n{rounding}"),
    ] {
        assert!(after(diff, code).is_err(), "{diff}");
    }
    assert!(after(&format!(" def ceil(value):\n{rounding}"), code).unwrap().ends_with("return 0\n"));
}

#[test]
fn a_diff_creates_nothing_outside_the_repo_or_in_its_git_folder() {
    for path in ["../up.py", "/etc/../x", ".git/hooks/pre-commit", "a/.GIT/config"] {
        assert!(after(&format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+x\n"), CODE).is_err(), "{path}");
    }
}

#[test]
fn a_file_keeps_its_line_ends() {
    let diff = "-        x = load()\n+        x = 1\n";
    assert_eq!(after(diff, &CODE.replace('\n', "\r\n")).unwrap(), CODE.replace("load()", "1").replace('\n', "\r\n"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Few distinct lines, so that many places look alike.
    #[test]
    fn a_clean_patch_gives_back_its_own_change(old in vec(0..4, 1..25), new in vec(0..4, 1..25)) {
        prop_assume!(old != new);
        let text = |lines: &[i32]| lines.iter().map(|it| format!("value = {it}\n")).collect::<String>();
        let change = casebook_formats::patch::FileChange { path: "lib/a.py".into(), before: Some(text(&old)), after: Some(text(&new)) };
        let clean = Applied { changes: vec![change], repairs: Vec::new() }.git_patch();
        prop_assert_eq!(after(&clean, &text(&old)), Ok(text(&new)));
    }

    #[test]
    fn a_change_is_found_wherever_its_header_points(size in 2..40usize, at in 0..40usize, stated in 0..99, indent in 0..3usize) {
        let line = |number: usize| format!("        step_{number}()\n");
        let (text, at): (String, _) = ((0..size).map(line).collect(), at % size);
        let pad = "    ".repeat(indent);
        let diff = format!("--- a/a.py\n+++ b/a.py\n@@ -{stated},3 +{stated},8 @@\n-{pad}step_{at}()\n+{pad}mended()\n");
        prop_assert_eq!(after(&diff, &text), Ok(text.replace(&line(at), "        mended()\n")));
    }

    #[test]
    fn no_diff_makes_it_panic(lines in vec("([-+ \\\\]|@@ -[0-9]{1,20} \\+1 @@|--- a/|\\+\\+\\+ b/)?(a\\.py|        return x|é|\t|)", 0..10)) {
        if let Ok(done) = applied(&lines.join("\n"), &[("a.py", CODE)]) {
            prop_assert!(done.changes.iter().all(|change| change.before != change.after));
        }
    }
}

#[test]
fn a_repair_is_as_written_only_if_it_makes_the_very_same_change() {
    let written = "--- a/a.py\n+++ b/a.py\n@@ -90 +90 @@\n-        x = load()\n-        return x\n+        x = read()\n+        check(x)\n+        return x\n";
    let clean = applied(written, &[("lib/a.py", CODE)]).unwrap().git_patch();
    assert!(outline(&clean, written).is_as_written, "{clean}");
    for (from, to) in [
        ("a.py", "b.py"),
        ("+        check(x)\n", ""),
        ("+        check(x)\n", "+    check(x)\n"),
        ("+        check(x)\n", "+        check(x)\n+        check(x)\n"),
        ("+        check(x)\n", "+        check(x)\n+++ /dev/null; evil()\n"),
        ("+        x = read()\n+        check(x)\n", "+        check(x)\n+        x = read()\n"),
        (" class A:\n", "-class A:\n+class A:\n"),
        ("diff --git", "diff --git a/x b/y\nrename from x\nrename to y\ndiff --git"),
    ] {
        assert!(!outline(&clean.replace(from, to), written).is_as_written, "{to}");
    }
}

#[test]
fn added_lines_that_are_one_column_off_are_lined_up() {
    let code = "@cached\ndef one(name):\n    path = find(name)\n    return path\n\nclass A:\n    def two(\n        self,\n    ):\n        return self.make(title)\n";
    let short = "@cached\ndef one(name):\n+   if not name:\n+       return None\n    path = find(name)\n";
    assert!(after(short, code).unwrap().contains(":\n    if not name:\n        return None\n    path"));
    let long = "def two(self):\n+    if not self:\n+        return None\n    return self.make(title)\n";
    assert!(
        after(long, code).unwrap().contains(":\n        if not self:\n            return None\n        return self")
    );
}

#[test]
fn a_hunk_of_many_changes_is_placed_in_little_memory() {
    // It runs itself again, under a cap.
    if std::env::var_os("IS_CAPPED").is_none() {
        let script = r#"ulimit -d 100000; ulimit -t 60; IS_CAPPED=1 exec "$0" a_hunk_of_many_changes"#;
        let done = std::process::Command::new("/bin/sh")
            .args(["-c", script])
            .arg(std::env::current_exe().unwrap())
            .output()
            .unwrap();
        return assert!(String::from_utf8_lossy(&done.stdout).contains("ok. 1 passed"), "{done:?}");
    }
    let each = |lines: fn(u32) -> String| (0..1_500).map(lines).collect::<String>();
    let diff = each(|n| format!(" kept_{n}=keep({n})\n-value_{n} = old({n})\n+value_{n} = new({n})\n"));
    let code = each(|n| format!("kept_{n} = keep({n})\nvalue_{n} = old({n})\n"));
    assert_eq!(after(&format!("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n{diff}"), &code), Ok(code.replace("old(", "new(")));
}

#[test]
fn lines_that_a_formatter_has_broken_since_are_found() {
    let diff = "-    return join(scheme, user, host)\n+    return join(scheme, quote(user), host)\n";
    let text = "def url():\n    return join(\n        scheme,\n        user,\n        host,\n    )\n";
    assert_eq!(after(diff, text).unwrap(), "def url():\n    return join(scheme, quote(user), host)\n");
}

#[test]
fn a_line_that_is_only_restated_need_not_match() {
    let diff = "-    def two(self, old):\n-        x = fetch()\n+    def two(self, old):\n+        x = fetch(1)\n         return x\n";
    assert_eq!(after(diff, CODE).unwrap(), CODE.replace("fetch()", "fetch(1)"));
}

fn hunks_of(before: &str, after: &str) -> Vec<Hunk> {
    FileChange { path: "a.py".into(), before: Some(before.into()), after: Some(after.into()) }.hunks()
}

#[test]
fn a_hunk_is_what_changes_together_or_moves() {
    let without = |after| Vec::from_iter(hunks_of("a\nb\nc\nd\ne\n", after).into_iter().filter_map(|it| it.without));
    assert_eq!(without("A\nb\nc\nd\nE\n"), ["a\nb\nc\nd\nE\n", "A\nb\nc\nd\ne\n"]);
    assert_eq!(without("A\nb\nC\nd\ne\n"), ["a\nb\nc\nd\ne\n"]);
    assert_eq!(without("b\nc\nd\ne\na\n"), ["a\nb\nc\nd\ne\n"]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_change_has_a_hunk_and_taking_one_out_changes_the_file(before in "([a-e]\n){0,9}", after in "([a-e]\n){0,9}") {
        let hunks = hunks_of(&before, &after);
        prop_assert_eq!(hunks.is_empty(), before == after);
        prop_assert!(hunks.iter().all(|hunk| hunk.without.as_ref() != Some(&after)));
        if let [only] = &hunks[..] {
            prop_assert_eq!(only.without.as_ref(), Some(&before));
        }
    }
}
