//! How a long run is cut into rounds.

use std::time::Duration;

use casebook_model::campaigns::effort::{Effort, Round};
use proptest::prelude::*;

fn rounds(effort: Effort, start_up: Duration, per_case: Duration) -> Vec<Round> {
    let mut done = Vec::new();
    while let Some(cases) = effort.next_round(&done) {
        done.push(Round { cases, took: start_up + per_case * cases });
    }
    done
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_rounds_add_up_to_the_cases(cases in 1..5_000_000_u32, start_ms in 1..9_000_u64, case_us in 1..9_000_u64) {
        let done = rounds(Effort { cases: Some(cases), minutes: None }, Duration::from_millis(start_ms), Duration::from_micros(case_us));
        prop_assert_eq!(done.iter().map(|round| round.cases).sum::<u32>(), cases);
    }

    #[test]
    fn a_timed_run_ends_close_to_its_time(minutes in 1..120_u32, start_ms in 1..3_000_u64, case_us in 10..9_000_u64) {
        let done = rounds(Effort { cases: None, minutes: Some(minutes) }, Duration::from_millis(start_ms), Duration::from_micros(case_us));
        let seconds = done.iter().map(|round| round.took).sum::<Duration>().as_secs_f64();
        prop_assert!((seconds - f64::from(minutes) * 60.0).abs() < 6.0, "{seconds}");
    }
}

#[test]
fn with_no_effort_set_there_are_no_rounds() {
    assert_eq!(Effort::default().next_round(&[]), None);
}
