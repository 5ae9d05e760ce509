use casebook_model::{
    findings::claim::Claim,
    proof::{
        attempt::{Ending, TestKind},
        failure::{weigh_command, weigh_python},
    },
};
use serde_json::{Value, json};

fn weigh(claim: &Value, how: &str, raised: Value) -> (Ending, Option<String>) {
    let seen = serde_json::from_value(json!({ how: [raised], "imported_code": true })).unwrap();
    let check = if how == "caught" { TestKind::Script } else { TestKind::Property };
    let it = weigh_python(check, &seen, &serde_json::from_value(claim.clone()).unwrap(), &["lib".into()]);
    (it.ending, it.lacks)
}

#[test]
fn a_report_of_a_crash_is_borne_out_by_that_crash_alone() {
    let claim = json!({
        "title": "parse crashes with KeyError instead of raising BadInput", "types": ["crash"],
        "argument": "It ought to raise BadInput, or a ValueError.",
    });
    let from_code = |name: &str| json!({ "name": name, "in_code": true });
    let assertion = json!({ "name": "AssertionError", "is_assertion": true, "in_test": true });
    let mut wrapping = assertion.clone();
    wrapping["during"] = from_code("KeyError");
    let cases = [
        ("raised", from_code("KeyError"), Ending::Failed),
        ("raised", wrapping, Ending::Failed),
        ("raised", assertion, Ending::FailedOtherwise),
        ("raised", from_code("BadInput"), Ending::FailedOtherwise),
        ("raised", from_code("ValueError"), Ending::FailedOtherwise),
        ("caught", from_code("KeyError"), Ending::Failed),
        ("caught", from_code("BadInput"), Ending::Printed),
        ("caught", json!({ "name": "KeyError", "in_test": true }), Ending::Printed),
    ];
    for (how, raised, ending) in cases {
        assert_eq!(weigh(&claim, how, raised.clone()).0, ending, "{how} {raised}");
    }
}

#[test]
fn what_our_environment_lacks_is_not_the_tests_fault() {
    let claim = json!({ "title": "It miscounts" });
    let missing = |module: &str| json!({ "name": "ModuleNotFoundError", "missing_module": module, "in_test": true });
    assert_eq!(weigh(&claim, "raised", missing("numpy.linalg")), (Ending::Lacking, Some("numpy".into())));
    assert_eq!(weigh(&claim, "raised", missing("lib.invented")), (Ending::Broken, None));
    let offline = json!({ "name": "ConnectionError", "in_code": true, "during": { "message": "Temporary failure in name resolution" } });
    assert_eq!(weigh(&claim, "raised", offline), (Ending::Lacking, None));
    let stated = json!({ "name": "RuntimeError", "in_code": true, "missing_module": "numpy" });
    assert_eq!(weigh(&claim, "raised", stated), (Ending::Lacking, Some("numpy".into())));
    assert_eq!(
        weigh(&claim, "raised", json!({ "name": "FileNotFoundError", "lacks_program": true })).0,
        Ending::Lacking
    );
    assert_eq!(
        ["numpy", "optional_helper"].map(|it| weigh(&claim, "caught", missing(it)).0),
        [Ending::Lacking, Ending::Printed]
    );
    let collecting = json!({ "name": "Failed", "is_assertion": true, "outside_test": true });
    assert_eq!(weigh(&claim, "raised", collecting).0, Ending::Broken);

    let command = |output: &str| weigh_command(TestKind::Property, Some(1), output, &Claim::default()).ending;
    let outputs =
        ["sh: 1: go: not found", "Cannot find package 'fast-check' imported", "Cannot find module './helper.js'"];
    assert_eq!(outputs.map(command), [Ending::Lacking, Ending::Lacking, Ending::Broken]);
}
