mod briefs;
mod failures;
mod figures;
mod grouping;
mod precision;
mod query;
mod replays;
mod rubric;
mod sources;
mod stages;
mod upstream;

/// Seeded, so that a failure can be had again.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
