use casebook_model::upstream::{
    ThreadKind,
    forge::thread_at,
    submission_draft::{Commit, fenced},
    writing::lifted,
};
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn eight_words_of_the_report_are_found_however_they_are_dressed(start in 0..30usize, own in "[a-z ]{0,200}", glue in "[ ,.*_`\n]{1,3}") {
        let words: Vec<String> = (0..40).map(|n| format!("word{n}")).collect();
        let (report, run) = (words.join(" "), &words[start..start + 8]);
        let text = format!("{own} {} {own}", run.join(&glue).to_uppercase());
        prop_assert_eq!(lifted(&text, &[&report], &[]), Some(run.join(" ")));
        prop_assert_eq!(lifted(&text, &[&report], &[&run.join(" ")]), None);
        prop_assert_eq!(lifted(&own, &[&report], &[]), None);
    }

    #[test]
    fn no_text_ends_its_own_code_block(text in "[`a\n ]{0,40}") {
        let block = fenced(&text, "");
        prop_assert!(!text.contains(block.lines().next().unwrap()));
    }

    #[test]
    fn no_description_passes_for_the_start_of_the_patch(lines in proptest::collection::vec("(---|diff --git a/x b/x|Index: x|From me|text)", 0..6)) {
        let commit = Commit { message: format!("Title\n\n{}\n", lines.join("\n")), author: None, patch: "PATCH\n".into(), test: None };
        let mail = commit.mailbox("A <a@example.org>", Default::default());
        let mut breaks = mail.lines().skip(2).filter(|line| ["---", "diff -", "Index: ", "From "].iter().any(|it| line.starts_with(it)));
        prop_assert!(breaks.next() == Some("---") && breaks.next().is_none() && mail.ends_with("\n---\nPATCH\n"), "{mail}");
    }
}

#[test]
fn a_lightly_changed_sentence_counts_as_lifted() {
    let report = ["The function drops the last item of any list with an odd length."];
    assert!(lifted("This function drops the last item of any array", &report, &[]).is_some());
    assert!(lifted("With three items, the last item of any list went missing for me", &report, &[]).is_none());
}

#[test]
fn addresses_of_threads_are_read() {
    assert_eq!(
        thread_at("https://h/o/issues/pull/12/files"),
        Some(("https://h/o/issues", ThreadKind::PullRequest, 12))
    );
    assert_eq!(thread_at("https://h/o/r/issues/3#issuecomment-9"), Some(("https://h/o/r", ThreadKind::Issue, 3)));
    assert_eq!(thread_at("https://h/o/r/commit/3"), None);
}
