use casebook_model::{
    ids::FindingId,
    ingest::ci::{FailureStanding, Failures},
};
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_title_stays_one_code_span(title in "[`\n<>@#\\[\\]() a]{0,30}") {
        let mut failures = Failures::default();
        failures.add(FailureStanding::New, FindingId(1), &title);
        let text = failures.markdown(None);
        let line = text.lines().last().unwrap();
        prop_assert!(text.lines().count() == 5 && line.starts_with("- `") && line.ends_with('`') && line.matches('`').count() == 2, "{}", text);
    }
}
