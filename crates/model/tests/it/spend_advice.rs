use casebook_model::{money::Usd, reports::BugCost};
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn dollars_are_read_as_they_are_shown(cents in 0..100_000_000_i64) {
        let amount = Usd::from_nanos(cents * 10_000_000);
        prop_assert_eq!(amount.to_string().parse::<Usd>().unwrap(), amount);
    }
}

#[test]
fn dollars_are_read_as_people_type_them_unless_that_is_ambiguous() {
    for typed in ["$10", " $ 10.00", "10$", "10 USD", "US$10", "1e1"] {
        assert_eq!(typed.parse::<Usd>().unwrap().dollars(), 10.0, "{typed}");
    }
    for typed in ["10,50", "0,500", "€10", "$", "-$1", "$-1", "NaN", "1 000"] {
        assert!(typed.parse::<Usd>().is_err(), "{typed}");
    }
}

#[test]
fn the_interval_of_a_count_is_near_the_exact_one() {
    // The exact 95% interval of a Poisson count of 10 is 4.795 to 18.390.
    let it = BugCost::of(Some(Usd::from_dollars(1.0).unwrap()), 10);
    let [low, high] = [it.high_usd, it.low_usd].map(|cost| 1.0 / cost.unwrap().dollars());
    assert!((low - 4.795).abs() < 0.02 && (high - 18.390).abs() < 0.02, "{low} {high}");
}
