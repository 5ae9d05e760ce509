use casebook_model::campaigns::brief::{Brief, MAX_BRIEF};
use proptest::{collection::vec, prelude::*};
use serde_json::{from_value, json};

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 30, ..crate::seeded() })]

    #[test]
    fn a_brief_keeps_its_limit_its_headings_and_a_turn_for_each_list(lists in [(); 4].map(|()| vec("[#\n é𝄞a-c]{0,900}", 0..60))) {
        let target = json!({
            "id": 1, "campaign": "c", "repo": "lib", "name": "lib.a", "role": "tester", "check": "𝄞".repeat(500),
            "state": "queued", "is_rerun": false, "has_suite": false, "runs": 0, "findings": 0,
        });
        let [leads, rejected, known, weak_properties] = lists.clone();
        let (target, code) = (from_value(target).unwrap(), from_value(json!({ "repo": "lib", "source": { "package": "lib" } })).unwrap());
        let text = Brief { repo: "lib".into(), assigned: Some((target, code)), policy: Default::default(), leads, rejected, known, weak_properties, other_targets: Vec::new() }.render();
        prop_assert!(text.len() <= MAX_BRIEF);
        let filled = lists.iter().filter(|list| !list.is_empty()).count();
        prop_assert_eq!(text.lines().filter(|line| line.starts_with('#')).count(), 3 + filled);
        let left_out = text.lines().filter_map(|line| line.strip_prefix("- And ")?.split(' ').next()?.parse::<usize>().ok());
        let shown = text.lines().filter(|line| line.starts_with("- ") && !line.starts_with("- And ")).count();
        prop_assert_eq!(shown + left_out.sum::<usize>(), lists.iter().map(Vec::len).sum::<usize>());
        prop_assert!(!text.contains("\n\n- And "));
    }
}
