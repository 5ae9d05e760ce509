//! From what a replay saw in each challenge to "ready".

use casebook_model::{
    ids::ReplayId,
    proof::{
        Evidence,
        assess::Assessment,
        challenges::comparison::{Comparison, ObservedCall, steady_calls},
    },
};
use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::replays::proof_with;

/// A proof whose challenges have all passed, except for what `other` says.
fn challenged(other: Value) -> Evidence {
    let mut seen = json!({
        "more_inputs": { "ran": { "seeds": 2, "cases": 1000, "failure": null } },
        "same_elsewhere": { "ran": { "same": 40, "mended": 3, "changed": 0, "differences": [] } },
        "project_tests": { "ran": { "is_whole_suite": true, "passed": 12, "broken": [] } },
        "nothing_spare": { "ran": { "count": 2, "spare": [] } },
        "real_test": { "ran": { "path": "tests/test_a.py", "asserts_result": true } },
        "project_style": { "ran": { "tools": ["black"], "complaints": [] } },
    });
    seen.as_object_mut().unwrap().extend(other.as_object().unwrap().clone());
    Evidence { challenges: Some(serde_json::from_value(seen).unwrap()), ..proof_with("property", "passed") }
}

/// Whether it is ready or proved, and the challenges that it has not passed.
fn standing(evidence: &Evidence) -> String {
    let it = Assessment::of(evidence, true);
    let tier = ["neither", "proved", "ready"][usize::from(it.summary(ReplayId(1), evidence).tier())];
    let open = it.challenges.iter().filter(|result| !result.has_passed());
    open.fold(tier.into(), |text, result| format!("{text}, {} {}", result.name, result.outcome))
}

#[test]
fn each_challenge_alone_keeps_a_change_from_being_ready() {
    let difference = json!({ "origin": "variation", "call": "get('a', 1)", "before": "1", "after": "None" });
    let cases = [
        (json!({}), "ready"),
        (
            json!({ "more_inputs": { "ran": { "seeds": 1, "cases": 9, "failure": "on 0" } } }),
            "proved, more_inputs failed",
        ),
        (
            json!({ "same_elsewhere": { "ran": { "same": 4, "mended": 3, "changed": 1, "differences": [difference] } } }),
            "proved, same_elsewhere failed",
        ),
        (
            json!({ "project_tests": { "ran": { "is_whole_suite": true, "passed": 1, "broken": ["t.py::test_a"] } } }),
            "neither, project_tests failed",
        ),
        (
            json!({ "nothing_spare": { "ran": { "count": 2, "spare": [{ "place": "a.py:1", "diff": "+x" }] } } }),
            "proved, nothing_spare failed",
        ),
        (json!({ "real_test": { "ran": { "path": "t.py", "asserts_result": false } } }), "proved, real_test failed"),
        (
            json!({ "project_style": { "ran": { "tools": [], "complaints": ["F401"] } } }),
            "proved, project_style failed",
        ),
        (json!({ "project_tests": { "not_run": "no test loads" } }), "proved, project_tests could_not_run"),
    ];
    for (seen, expected) in cases {
        assert_eq!(standing(&challenged(seen)), expected);
    }
}

#[test]
fn a_replay_from_before_the_challenges_has_passed_none() {
    let it = Assessment::of(&proof_with("property", "passed"), true);
    assert!(it.proved && !it.ready);
    assert_eq!(it.challenges.iter().filter(|result| result.why.contains("replay it again")).count(), 6);
}

#[test]
fn a_change_that_was_not_tried_on_the_latest_version_is_not_ready() {
    assert_eq!(standing(&Evidence { latest: None, ..challenged(json!({})) }), "neither, project_tests could_not_run");
}

/// `about` replaces some of the usual fields.
fn call(id: &str, result: &str, about: Value) -> ObservedCall {
    let ending = match result {
        "raises KeyError" => "crashed",
        "raises ValueError" => "refused",
        _ => "returned",
    };
    let mut call = json!({
        "id": id, "origin": "variation", "function": "f", "call": id, "ending": ending, "result": result, "digest": result, "lines": [],
    });
    call.as_object_mut().unwrap().extend(about.as_object().unwrap().clone());
    serde_json::from_value(call).unwrap()
}

/// Beside one call that stays the same, and the bug: a wrong value, which line 1 of the patch mends.
fn is_a_change(before: &str, after: &str, about: Value) -> bool {
    let bug = json!({ "origin": "property", "property": "fails", "lines": ["f:1"] });
    let side = |of_bug, result| {
        [call("same", "0", json!({})), call("bug", of_bug, bug.clone()), call("other", result, about.clone())]
    };
    Comparison::of(&side("1", before), &side("2", after)).changed > 0
}

#[test]
fn a_difference_counts_against_the_patch_unless_it_is_the_reported_bug() {
    assert!(!is_a_change("3", "3", json!({})));
    assert!(!is_a_change("3", "4", json!({ "property": "fails" })));
    assert!(!is_a_change("3", "4", json!({ "lines": ["f:1"] })), "it is like the bug");
    assert!(!is_a_change("raises KeyError", "4", json!({})), "it did not work before");

    assert!(is_a_change("3", "4", json!({ "property": "passes", "lines": ["f:1"] })));
    assert!(is_a_change("3", "4", json!({ "lines": ["f:1", "f:2"] })), "it runs other lines of the patch");
    assert!(is_a_change("3", "raises KeyError", json!({ "lines": ["f:1"] })));
    assert!(is_a_change("raises ValueError", "4", json!({ "lines": ["f:1"] })));
    assert!(is_a_change("3", "4", json!({ "lines": ["f:1"], "widens": "same" })), "an optional argument is ignored");
}

fn calls() -> impl Strategy<Value = Vec<ObservedCall>> {
    let results = select(&["1", "2", "raises KeyError", "raises ValueError"][..]);
    vec((results, option::of(select(&["passes", "fails"][..]))), 0..30).prop_map(|calls| {
        let numbered = calls.into_iter().enumerate();
        numbered.map(|(id, (result, verdict))| call(&id.to_string(), result, json!({ "property": verdict }))).collect()
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_comparison_counts_no_call_twice_and_ignores_their_order(old in calls(), new in calls()) {
        let seen = Comparison::of(&old, &new);
        prop_assert!((seen.same + seen.mended + seen.changed) as usize <= old.len().min(new.len()));
        prop_assert_eq!(seen.differences.len(), (seen.changed as usize).min(10));
        prop_assert!(seen.differences.iter().all(|it| it.before != it.after));
        prop_assert_eq!(Comparison::of(&Vec::from_iter(old.iter().rev().cloned()), &new), seen);

        // What varies by itself is not blamed on the patch.
        let steady = Comparison::of(&steady_calls(old, &new), &new);
        prop_assert_eq!((steady.mended, steady.changed), (0, 0));
    }
}
