use casebook_model::{
    campaigns::budget::{Budget, BudgetState},
    ids::FindingId,
    money::Usd,
    reports::{AuditEstimate, Share, draw},
};
use proptest::prelude::*;

#[test]
fn the_studys_audit() {
    let it = AuditEstimate::of(28, 50, 984, Usd::from_dollars(5474.20).ok()).unwrap();
    assert_eq!(it.per_valid_bug_usd.estimate.unwrap().to_string(), "$9.93");
    assert_eq!(it.false_discovery_rate.to_string(), "44% (31% to 58%)");
    assert_eq!(AuditEstimate::of(0, 50, 984, Some(Usd::from_nanos(1))).unwrap().per_valid_bug_usd.high, None);
}

#[test]
fn a_budget_warns_at_80_percent() {
    let state = |spent| {
        Budget::new("c".into(), Usd::from_nanos(1000), Some(Usd::from_nanos(spent)), 0, Default::default()).state
    };
    assert_eq!([799, 800, 1000].map(state), [BudgetState::Within, BudgetState::Warning, BudgetState::Spent]);
}

#[test]
fn a_draw_repeats_with_its_seed_and_favours_no_finding() {
    let all = || (1..=20).map(FindingId).collect::<Vec<_>>();
    assert_eq!(draw(all(), 5, 1), draw(all().into_iter().rev().collect(), 5, 1));
    let drawn: Vec<_> = (0..2000).flat_map(|seed| draw(all(), 5, seed)).collect();
    for id in all() {
        assert!((430..570).contains(&drawn.iter().filter(|it| **it == id).count()), "{id}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn wilsons_ends_are_where_the_score_test_turns(hits in 0..200_i64, misses in 1..200_i64) {
        let (n, it) = ((hits + misses) as f64, Share::of(hits, hits + misses).unwrap());
        prop_assert!(0.0 <= it.low && it.low <= it.share && it.share < it.high && it.high < 1.0);
        for end in [it.low, it.high].into_iter().filter(|end| *end > 0.0) {
            prop_assert!(((it.share - end).abs() / (end * (1.0 - end) / n).sqrt() - 1.96).abs() < 0.001);
        }
    }
}
