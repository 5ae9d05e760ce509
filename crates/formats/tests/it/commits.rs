//! Splitting commits into their test and their fix, and reading them as mails.

use casebook_formats::{
    Options, Reading,
    commits::FixCommits,
    patch::{self, Applied, FileChange, Tree, outline},
};
use proptest::prelude::*;

struct OneFile([String; 1], String);

impl Tree for OneFile {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, _path: &str) -> Option<String> {
        Some(self.1.clone())
    }
}

fn change(before: &str, after: &str) -> FileChange {
    FileChange { path: "src/lib.rs".into(), before: Some(before.into()), after: Some(after.into()) }
}

fn diff(before: &str, after: &str) -> String {
    Applied { changes: vec![change(before, after)], repairs: Vec::new() }.git_patch()
}

fn applied(diff: &str, text: &str) -> String {
    patch::apply(diff, &OneFile(["src/lib.rs".into()], text.into()), None).unwrap().changes.remove(0).after.unwrap()
}

/// The functions return these numbers. A module with so many tests stands after the function `tests_after`.
fn source(results: &[u8], tests: usize, tests_after: usize) -> String {
    let test =
        |number| format!("\n    #[test]\n    fn case_{number}() {{\n        assert_eq!(f0(), {number});\n    }}\n");
    let module =
        format!("#[cfg(test)]\nmod tests {{\n    use super::*;\n{}}}\n", (0..tests).map(test).collect::<String>());
    let mut items = Vec::from_iter(
        results.iter().enumerate().map(|(number, it)| format!("fn f{number}() -> u8 {{\n    {number} + {it}\n}}\n")),
    );
    if tests > 0 {
        items.insert(tests_after + 1, module);
    }
    items.join("\n")
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_test_and_a_fix_in_one_file_come_apart_and_go_together_again(
        count in 1..5usize, fixed in 0..5usize, tests_after in 0..5usize, old_tests in 0..2usize,
    ) {
        let (old, mut new) = (vec![0; count], vec![0; count]);
        new[fixed % count] = 1;
        let text = |results: &[u8], tests| source(results, tests, tests_after % count);
        let (before, after) = (text(&old, old_tests), text(&new, old_tests + 1));

        // As git does, the header names the line that the hunk's first is under.
        let whole = diff(&before, &after).lines().map(|line| {
            let start = line.strip_prefix("@@ -").and_then(|rest| rest.split(',').next()?.parse::<usize>().ok());
            let heading = start.and_then(|start| before.lines().take(start - 1).filter(|it| it.starts_with(char::is_alphabetic)).last());
            format!("{line}{}\n", heading.map(|heading| format!(" {heading}")).unwrap_or_default())
        }).collect();
        let claim = FixCommits { messages: vec!["Mend it".into()], diff: whole }.finding().unwrap().claim;
        let (fix, test) = (claim.patch.unwrap(), claim.regression_test.unwrap().code);

        let (with_fix, with_test) = (applied(&fix, &before), applied(&test, &before));
        prop_assert_eq!(&with_fix, &text(&new, old_tests));
        prop_assert_eq!(&with_test, &text(&old, old_tests + 1));
        prop_assert_eq!(change(&before, &with_fix).together_with(&change(&before, &with_test)).after, Some(after.clone()));

        // What is sent is the fix, and then the test.
        let sent = diff(&before, &with_fix) + &diff(&with_fix, &after);
        prop_assert_eq!(&applied(&sent, &before), &after);
        prop_assert!(outline(&diff(&before, &after), &sent).is_as_written);
    }
}

const MAIL: &str = "From 1111111111111111111111111111111111111111 Mon Sep 17 00:00:00 2001
From: An agent <agent@example.org>
Subject: [PATCH v2] =?UTF-8?q?Keep=20=C3=A9?=
 whole

It was cut in two.

Assisted-by: A model
Signed-off-by: An agent <agent@example.org>
---
 a.js | 2 +-

diff --git a/a.js b/a.js
index 1111111..2222222 100644
--- a/a.js
+++ b/a.js
@@ -1,2 +1,2 @@
 
-cut('é');
+keep('é');
diff --git a/test/a.js b/test/a.js
new file mode 100644
--- /dev/null
+++ b/test/a.js
@@ -0,0 +1 @@
+test('whole', () => {});

base-commit: 2222222222222222222222222222222222222222
-- 
2.39.5
";

fn read(text: &str) -> Reading {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("0001.patch"), text).unwrap();
    casebook_formats::read(&[folder.path().into()], &Options { repo: Some("a".into()), ..Options::default() })
}

#[test]
fn a_mail_gives_its_message_its_trailer_its_base_and_both_parts_however_it_was_saved() {
    for text in [MAIL.to_owned(), MAIL.replace('\n', "\r\n"), format!("\u{feff}{}", MAIL.replace(" \n", "\n"))] {
        let casebook_model::ingest::run::Upload::Loose(loose) = read(&text).uploads.remove(0).upload else { panic!() };
        let claim = &loose.findings[0].claim;
        assert_eq!((claim.title.as_str(), claim.summary.as_deref()), ("Keep é whole", Some("It was cut in two.")));
        assert_eq!((claim.assisted_by.as_deref(), claim.language.as_deref()), (Some("A model"), Some("javascript")));
        assert!(claim.patch.as_ref().unwrap().ends_with("@@\n \n-cut('é');\n+keep('é');\n"));
        assert_eq!(claim.regression_test.as_ref().unwrap().code, "test('whole', () => {});\n");
        assert_eq!(loose.revision, Some("2".repeat(40)));
    }
}

#[test]
fn a_mail_that_is_cut_off_is_refused() {
    let reading = read(&MAIL[..MAIL.find("+keep").unwrap()]);
    assert!(
        reading.uploads.is_empty() && reading.skipped[0].message.contains("`a.js` is cut off"),
        "{:?}",
        reading.skipped
    );
}
