use casebook_model::{
    findings::{
        claim::BugType,
        query::{Query, Sort, Test, qualified},
        review::Stage,
    },
    text::check_name,
};
use proptest::prelude::*;

fn tests(text: &str) -> Vec<Test> {
    text.parse::<Query>().unwrap().tests().cloned().collect()
}

#[test]
fn qualifiers_and_phrases() {
    let phrase = Test::Text { words: vec!["round".into(), "trip".into()], prefix: false };
    assert_eq!(
        tests(r#"repo:numpy score:>=12 is:unreviewed Type:Crash "Round-trip""#),
        [
            Test::Repo("numpy".into()),
            Test::Score(None, 12, 15),
            Test::Stage(Stage::Unreviewed),
            Test::Type(BugType::Crash),
            phrase
        ]
    );
    assert_eq!(tests("std::fs"), [Test::Text { words: vec!["std".into(), "fs".into()], prefix: false }]);
    assert_eq!("sort:imported.score".parse::<Query>().unwrap().sort, Some(Sort::Imported("score".into())));
}

#[test]
fn a_pasted_error_message_is_words() {
    assert_eq!(tests("ValueError: invalid"), tests("valueerror invalid"));
    assert_eq!(tests("AssertionError: assert 1 == 2"), tests("assertionerror assert 1 2"));
}

#[test]
fn a_number_alone_is_a_word_or_a_findings_number() {
    let word = Test::Text { words: vec!["678".into()], prefix: false };
    assert_eq!(tests(" 678"), [word.clone(), Test::Finding(678)]);
    for only_the_word in ["\"678\"", "-678", "678 sort:newest"] {
        assert_eq!(tests(only_the_word), std::slice::from_ref(&word));
    }
}

#[test]
fn a_bad_query_names_its_fault() {
    for (query, fault) in [
        ("colour:red", "`colour:` is not a qualifier"),
        ("score:>=high", "whole number from 0 to 15"),
        ("impact:6", "from 0 to 5"),
        ("score:9..3", "no score lies in this range"),
        ("score:=>3", "not a comparison"),
        ("is:shiny", "unknown value `shiny`"),
        ("repo: numpy", "needs a value"),
        ("\"round trip", "never closed"),
        ("***", "has none"),
        ("is:open ==", "has none"),
        ("sort:best sort:worst", "once"),
    ] {
        let message = query.parse::<Query>().unwrap_err().to_string();
        assert!(message.contains(fault), "{query}: {message}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn search_words_are_only_letters_and_digits(text in r#"(repo:|score:|is:|-|"|,|\*|\.\.|[<>=]| |[0-9]|\PC){0,12}"#) {
        for test in text.parse::<Query>().iter().flat_map(Query::tests) {
            if let Test::Text { words, .. } = test {
                prop_assert!(words.iter().all(|word| !word.is_empty() && !word.contains(['"', '\'', '\\', ' ', '*'])));
            }
        }
    }

    #[test]
    fn any_repo_name_can_be_searched_for(name in "[ -~é]{1,12}") {
        prop_assume!(check_name("", &name).is_ok());
        prop_assert_eq!(tests(&qualified("repo", &name)), [Test::Repo(name)]);
    }

    #[test]
    fn comparisons_mean_what_they_say(sign in prop::sample::select(vec!["<", "<=", ">", ">=", "=", ""]), bound in 1..15_u8, total in 0..=15_u8) {
        let [Test::Score(None, low, high)] = tests(&format!("score:{sign}{bound}"))[..] else { panic!("not a range") };
        let expected = match sign { "<" => total < bound, "<=" => total <= bound, ">" => total > bound, ">=" => total >= bound, _ => total == bound };
        prop_assert_eq!((low..=high).contains(&total), expected);
    }
}
