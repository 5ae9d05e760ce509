use casebook_model::{
    findings::{
        claim::{BugType, Claim, Severity},
        score::{Dimension, Rater, Rating},
    },
    proof::rubric::{rate, rate_with},
};
use proptest::{option, prelude::*};
use serde_json::{Value, json};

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
    assert_eq!(dimensions(&strong()), [4, 4, 5]);
    let text = |text: &str| Some(text.to_owned());
    assert_eq!(dimensions(&Claim { script: None, ..strong() }), [2, 4, 5]);
    assert_eq!(dimensions(&Claim { summary: text("It fails intermittently."), ..strong() }), [3, 4, 5]);
    assert_eq!(dimensions(&Claim { failing_input: text(r"'\x00'"), ..strong() }), [4, 2, 5]);
    assert_eq!(dimensions(&Claim { target: text("ledger._split"), ..strong() }), [4, 3, 5]);
    assert_eq!(dimensions(&Claim { argument: text("Callers might expect more."), ..strong() }), [4, 3, 5]);
    assert_eq!(dimensions(&Claim { property_test: text("def split(): pass"), ..strong() }), [4, 2, 5]);
    assert_eq!(dimensions(&Claim { types: vec![BugType::Crash], ..strong() }), [4, 5, 4]);
    assert_eq!(dimensions(&Claim { types: vec![BugType::Contract], ..strong() }), [4, 4, 4]);
    assert_eq!(dimensions(&Claim { severity: Some(Severity::Low), ..strong() }), [4, 4, 1]);
    assert_eq!(dimensions(&Claim { title: "Misleading error message".into(), severity: None, ..strong() }), [4, 4, 1]);
}

/// Legitimacy and impact after a replay that found all well, but for the values at these places.
fn after_replay(changes: &[(&str, Value)]) -> [u8; 2] {
    let passage = json!({ "kind": "docstring", "path": "ledger.py", "line": 1, "text": "They add up." });
    let mut evidence = json!({
        "before": { "version": "1", "attempts": [{ "check": "property", "ending": "failed", "cause": "assertion", "duration_ms": 1, "output": "" }] },
        "contract": { "name": "split", "path": "ledger.py", "line": 1, "source": "", "docstring": null, "is_exported": true },
        "signs": {
            "quotes": [{ "text": "they add up", "passage": passage }], "mention": null, "failure_rate": { "failed": 10, "tried": 100 },
            "nearby_tests": { "passed": 1, "broken": [] },
        },
    });
    changes.iter().for_each(|(place, value)| *evidence.pointer_mut(place).unwrap() = value.clone());
    let claim = Claim { target: Some("ledger._split".into()), ..strong() };
    let score = rate_with(&claim, &serde_json::from_value(evidence).unwrap()).score();
    [score.legitimacy, score.impact]
}

#[test]
fn evidence_earns_what_words_do_not() {
    let passage = json!({ "kind": "test", "path": "test.py", "line": 1, "text": "" });
    let hidden = ("/contract/is_exported", json!(false));
    for (changes, expected) in [
        (vec![], [5, 5]),
        (vec![("/signs/quotes/0/passage", json!(null))], [4, 5]),
        (vec![("/signs/quotes/0/passage/kind", json!("code"))], [4, 5]),
        (vec![hidden.clone(), ("/contract/docstring", json!("Words"))], [4, 5]),
        (vec![hidden, ("/signs/mention", passage.clone())], [5, 5]),
        (vec![("/contract/is_exported", json!(null))], [4, 5]),
        (vec![("/signs/nearby_tests/broken", json!([{ "name": "test", "passage": passage }]))], [3, 5]),
        (vec![("/signs/failure_rate/failed", json!(9))], [5, 4]),
        (vec![("/before/attempts/0/cause", json!("crash"))], [5, 4]),
        (vec![("/before/attempts/0/ending", json!("passed")), ("/signs/failure_rate", json!(null))], [5, 3]),
    ] {
        assert_eq!(after_replay(&changes), expected, "{changes:?}");
    }
}

#[test]
fn a_reviewer_outranks_the_rules_until_the_override_is_removed() {
    let mut ratings = rate(&strong());
    let dimension = Dimension::Reproducibility;
    ratings.set(Rating { dimension, source: Rater::Reviewer, value: 5, reason: "I ran it".into(), by: None });
    assert_eq!((ratings.score().total, ratings.score().provisional), (14, false));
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
