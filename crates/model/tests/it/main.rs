mod briefs;
mod challenges;
mod ci;
mod claimed;
mod effort;
mod failures;
mod figures;
mod fixed;
mod gate;
mod grouping;
mod layers;
mod precision;
mod query;
mod replays;
mod rubric;
mod sources;
mod spend_advice;
mod stages;
mod templates;
mod upstream;

/// Seeded, so that a failure can be had again.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
