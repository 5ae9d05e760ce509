//! Projects' templates, maintainers' comments, and addresses of repos.

use casebook_model::{
    proof::project::Project,
    upstream::{
        offer::Answer,
        proposed_settings::home_at,
        template::{Filling, boxes, fill},
    },
};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn each_text_goes_under_the_heading_that_asks_for_it() {
    let template =
        "<!-- Thanks! -->\n## Type of change\n- [X] Bug fix\n\n## Description\n\nFixes #\n\n## How was it tested?\n";
    let filling = Filling { description: "Mine.", testing: Some("A test."), closes: Some("Fixes #3"), ticked: &[] };
    assert_eq!(
        fill(template, filling),
        "## Type of change\n- [ ] Bug fix\n\n## Description\n\nMine.\n\nFixes #3\n\n## How was it tested?\n\nA test."
    );
    assert_eq!(fill("", filling), "Mine.\n\nFixes #3");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]
    #[test]
    fn only_a_persons_boxes_are_ticked_and_their_text_stands_once(
        lines in prop::collection::vec("(#{1,3} (Summary|Tests|Other)|[-*] \\[[ xX]\\] [a-c]|<!--|-->|Closes #|words|)\r?", 0..12),
    ) {
        let (template, ticked) = (lines.join("\n"), ["a".to_owned()]);
        let filled = fill(&template, Filling { description: "Mine.", ticked: &ticked, ..Filling::default() });
        prop_assert_eq!(filled.matches("Mine.").count(), 1);
        prop_assert_eq!(filled.to_lowercase().matches("[x]").count(), boxes(&template).iter().filter(|it| *it == "a").count());
        prop_assert_eq!(boxes(&filled), boxes(&template));
    }
}

#[test]
fn a_comment_is_an_answer_only_if_its_first_line_is_no_more_than_that() {
    for text in
        ["Send the PR", "**send the PR**, thanks!", "Yes please", "> Would you like…\n\nyes\nAdd a test for None too."]
    {
        assert_eq!(Answer::in_comment(text), Some(Answer::SendPr), "{text}");
    }
    for text in [
        "Yes, but",
        "Don't send the PR",
        "Send the PR?",
        "~~Send the PR~~",
        "> Send the PR",
        "Thanks",
        "Hm.\nSend the PR",
        "",
    ] {
        assert_eq!(Answer::in_comment(text), None, "{text}");
    }
    assert_eq!(Answer::in_comment("Not a bug."), Some(Answer::NotABug));
}

#[test]
fn a_forge_is_proposed_from_any_spelling_of_its_address() {
    for address in [
        "git@github.com:org/lib.git",
        "git+https://www.github.com/org/lib",
        "https://github.com/org/lib/issues",
        "ssh://git@github.com/org/lib.git",
    ] {
        assert_eq!(home_at(address).as_deref(), Some("https://github.com/org/lib"), "{address}");
    }
    for address in [
        "https://gitlab.com/org/lib.git",
        "https://github.com/sponsors/org",
        "https://me:secret@git.example/org/lib",
        "/srv/lib",
    ] {
        assert_eq!(Project::default().propose(Some(address), &Default::default(), None).forge, None, "{address}");
    }
}
