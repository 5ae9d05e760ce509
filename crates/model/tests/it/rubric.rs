use casebook_model::{
    finding::{BugType, Claim, Severity},
    rubric::rate,
    score::{Dimension, Rater, Rating},
};
use proptest::{option, prelude::*};

fn strong() -> Claim {
    Claim {
        title: "split loses the remainder".into(),
        target: Some("ledger.split".into()),
        severity: Some(Severity::High),
        types: vec![BugType::Logic],
        failing_input: Some("cents=100, people=3".into()),
        script: Some("import ledger\nprint(ledger.split(100, 3))".into()),
        property_test: Some("def test(): pass".into()),
        argument: Some("The docstring says that the shares add up.".into()),
        ..Claim::default()
    }
}

fn dimensions(claim: &Claim) -> [u8; 3] {
    let score = rate(claim).score();
    [score.reproducibility, score.legitimacy, score.impact]
}

#[test]
fn each_weakness_costs_its_own_dimension() {
    assert_eq!(dimensions(&strong()), [4, 5, 5]);
    let text = |text: &str| Some(text.to_owned());
    assert_eq!(dimensions(&Claim { script: None, ..strong() }), [2, 5, 5]);
    assert_eq!(dimensions(&Claim { summary: text("It fails intermittently."), ..strong() }), [3, 5, 5]);
    assert_eq!(dimensions(&Claim { failing_input: text(r"'\x00'"), ..strong() }), [4, 3, 5]);
    assert_eq!(dimensions(&Claim { target: text("ledger._split"), ..strong() }), [4, 4, 5]);
    assert_eq!(dimensions(&Claim { argument: text("Callers might expect more."), ..strong() }), [4, 4, 5]);
    assert_eq!(
        dimensions(&Claim { argument: text("This is not documented."), types: vec![BugType::Crash], ..strong() }),
        [4, 4, 4]
    );
    assert_eq!(dimensions(&Claim { severity: Some(Severity::Low), ..strong() }), [4, 5, 1]);
    assert_eq!(dimensions(&Claim { title: "Misleading error message".into(), severity: None, ..strong() }), [4, 5, 1]);
}

#[test]
fn a_reviewer_outranks_the_rules_until_the_override_is_removed() {
    let mut ratings = rate(&strong());
    let dimension = Dimension::Reproducibility;
    ratings.set(Rating { dimension, source: Rater::Reviewer, value: 5, reason: "I ran it".into(), by: None });
    assert_eq!((ratings.score().total, ratings.score().provisional), (15, false));
    ratings.clear(dimension, Rater::Reviewer);
    assert_eq!(ratings, rate(&strong()));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn text_alone_is_provisional_and_never_fully_reproducible(title in "\\PC{0,30}", input in option::of("\\PC{0,30}"), target in option::of("\\PC{0,20}")) {
        let ratings = rate(&Claim { title, failing_input: input, target, ..strong() });
        let score = ratings.score();
        prop_assert!(score.provisional && score.reproducibility <= 4 && score.legitimacy <= 5 && score.impact <= 5);
        prop_assert_eq!(score.total, score.reproducibility + score.legitimacy + score.impact);
        prop_assert!(ratings.0.len() == 3 && ratings.0.iter().all(|rating| !rating.reason.is_empty()));
    }
}
