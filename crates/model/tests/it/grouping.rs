use casebook_model::{
    Time,
    findings::{
        claim::Claim,
        grouping::{Fingerprint, SAME, Sighting, is_newer},
    },
};
use proptest::prelude::*;

fn print(target: &str, title: &str, summary: &str, input: &str) -> Fingerprint {
    let text = |text: &str| Some(text.to_owned());
    Fingerprint::of(
        &Claim {
            title: title.into(),
            target: text(target),
            summary: text(summary),
            failing_input: text(input),
            ..Claim::default()
        },
        None,
    )
}

#[test]
fn one_function_can_hold_two_bugs() {
    let fraction = print("lib.whole", "whole accepts fractional floats", "A fractional float passes the check.", "1.5");
    let again =
        print("lib.whole", "Fractional floats are accepted", "The check lets a fractional float pass.", "x=42.7");
    let overflow =
        print("lib.whole", "whole overflows on infinite floats", "OverflowError escapes the check.", "float('inf')");
    assert!(fraction.compare(&again).percent >= SAME);
    assert!(fraction.compare(&overflow).percent < SAME);
}

#[test]
fn the_same_words_about_two_functions_are_two_bugs() {
    let [a, b] =
        ["lib.encode", "lib.render"].map(|target| print(target, "Crash on empty input", "It raises IndexError.", "''"));
    assert!(a.compare(&b).percent < SAME);
}

#[test]
fn newer_revisions() {
    let seen = |revision: &str, day: Option<i64>| Sighting {
        revision: revision.into(),
        at: day.and_then(|day| Time::from_timestamp(day * 86_400, 0)),
    };
    assert!(is_newer(&seen("1.10", None), &[seen("v1.9.0", None)]));
    assert!(!is_newer(&seen("1.8", Some(9)), &[seen("1.9", Some(1))]));
    for (older, newer) in
        [("1.0rc1", "1.0"), ("1.0", "1.0.post1"), ("2.0.dev3", "2.0a1"), ("v1.0.0-next.2", "v1.0.0"), ("9.1", "1!1.0")]
    {
        assert!(!is_newer(&seen(older, Some(2)), &[seen(newer, Some(1))]), "{older}");
        assert!(is_newer(&seen(newer, Some(1)), &[seen(older, Some(2))]), "{newer}");
    }
    assert!(!is_newer(&seen("1.9.0", None), &[seen("1.9", None)]));
    assert!(is_newer(&seen("bbbbbbb", Some(2)), &[seen("aaaaaaa", Some(1))]));
    assert!(!is_newer(&seen("bbbbbbb", Some(1)), &[seen("aaaaaaa", Some(2))]));
    assert!(!is_newer(&seen("aaaaaaa1234", Some(2)), &[seen("aaaaaaa", Some(1))]));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn addresses_lines_seeds_and_temporary_paths_do_not_make_a_bug_new(address in 0x1000_u64.., line in 1..9999_u32, seed: i32, folder in "[a-z]{8}") {
        let sighting = |address: u64, line: u32, seed: i32, folder: &str| {
            let noise = format!("<Node at 0x{address:x}> in /tmp/{folder}/t.py line {line}, tree.py:{line}, seed={seed}");
            print("tree.insert", &format!("insert crashes at {noise}"), &noise, &noise)
        };
        prop_assert_eq!(sighting(address, line, seed, &folder), sighting(0xdead_beef, 1, 1, "x"));
    }

    #[test]
    fn likeness_is_symmetric_and_keys_are_few(a in "\\PC{0,40}", b in "\\PC{0,40}", input in "\\PC{0,20}") {
        let (a, b) = (print("lib.f", &a, &b, &input), print(&input, &b, &a, &a));
        prop_assert_eq!(a.compare(&b).percent, b.compare(&a).percent);
        prop_assert!(a.compare(&b).percent <= 100 && !a.keys().is_empty() && a.keys().len() <= 40);
    }
}

#[test]
fn two_exceptions_from_one_function_are_two_bugs() {
    let [a, again, b] = ["IndexError", "IndexError", "TypeError"]
        .map(|name| print("lib.f", &format!("{name} for a short list"), "A short list crashes the caller.", "[1]"));
    assert!(a.compare(&again).percent >= SAME && a.compare(&b).percent < a.compare(&again).percent * 2 / 3);
}
