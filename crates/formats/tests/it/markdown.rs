use casebook_formats::markdown::report;
use casebook_model::findings::claim::{BugType, Claim, Severity};
use proptest::{collection::vec, prelude::*, sample::select};

pub const REPORT: &str = include_str!("report.md");

#[test]
fn the_template_is_read_whole() {
    let text = |text: &str| Some(text.to_owned());
    let expected = Claim {
        title: "ledger.split loses the remainder".into(),
        target: text("ledger.split"),
        severity: Some(Severity::High),
        types: vec![BugType::Crash, BugType::Logic],
        summary: text("Cents go missing."),
        failing_input: text("cents=1, people=2"),
        script: text("import ledger"),
        property_test: text("# Not a heading\ndef test_total(cents): ..."),
        language: text("python"),
        patch: text("-    return [cents // people] * people\n+    return shares\n"),
        fix: text("Alternatively:\n\n```diff\n+    raise ValueError\n```"),
        argument: text("The docstring says so."),
        output: text("[0, 0]"),
        ..Claim::default()
    };
    assert_eq!(report(REPORT.as_bytes()).unwrap(), expected);
    let recased =
        REPORT.replace("## Summary", "## SUMMARY").replace("**Target**:", "- **target:**").replace("## Fix", "## fix");
    for bytes in crate::saved_variously(REPORT)
        .into_iter()
        .chain([recased, REPORT.replace(' ', "\u{a0}"), format!("\x1b[32m{REPORT}\x1b[0m")].map(String::into_bytes))
    {
        assert_eq!(report(&bytes).unwrap(), expected);
    }
}

#[test]
fn a_report_that_strays_from_the_template() {
    let text = "Totals drift\n===\n\n| Target | `ledger.split` |\n|---|---|\n| Severity | low |\n\n\
        ### Counterexample\n\n```\ncents=1\n```\n\n### Steps to reproduce\n\n~~~js\nsplit(1, 2)\n~~~\n\n### Notes\n\nSeen twice.";
    let claim = report(text.as_bytes()).unwrap();
    assert_eq!(
        (claim.title.as_str(), claim.target.as_deref(), claim.severity),
        ("Totals drift", Some("ledger.split"), Some(Severity::Low))
    );
    assert_eq!((claim.failing_input.as_deref(), claim.script.as_deref()), (Some("cents=1"), Some("split(1, 2)")));
    assert_eq!(claim.argument.as_deref(), Some("### Notes\n\nSeen twice."));
}

#[test]
fn what_is_not_a_report_is_refused_with_its_cause() {
    let noise: Vec<u8> = (0..=255).collect();
    for (bytes, cause) in [(&b""[..], "empty"), (&noise, "binary"), (b"# Shopping\n\nMilk.", "not a bug report")] {
        assert!(report(bytes).unwrap_err().to_string().contains(cause), "{cause}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_shuffle_of_lines_is_a_titled_report_or_an_error(lines in vec(select(REPORT.lines().collect::<Vec<_>>()), 0..40), junk in "\\PC{0,9}") {
        if let Ok(claim) = report(lines.join(&format!("{junk}\n")).as_bytes()) {
            prop_assert!(!claim.title.is_empty());
        }
    }

    #[test]
    fn a_script_comes_out_as_it_went_in(script in "[a-z#*][ -_a-~]{0,20}(\n[ -_a-~]{0,20}){0,4}x") {
        let claim = report(format!("# T\n\n## Reproducing\n\n```python\n{script}\n```\n").as_bytes()).unwrap();
        prop_assert_eq!(claim.script, Some(script));
    }
}
