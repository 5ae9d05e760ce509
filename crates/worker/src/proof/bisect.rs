//! Finding the first version in which a bug is gone.

use std::time::{Duration, Instant};

const MOST_TIME: Duration = Duration::from_secs(900);
/// After so many versions that could not be tested, the rest are unlikely to do better.
const MOST_UNTESTED: usize = 6;

#[derive(Debug, PartialEq, Eq)]
pub struct Found {
    /// The first that is known to be fixed. `count` stands for the latest.
    pub first: usize,
    /// How many just before it were not seen to fail, and so may be fixed too.
    pub unknown: usize,
}

/// Among `count` versions, after one that fails and before one that is fixed. `is_fixed` gives `None` for a version
/// that cannot be tested.
pub fn bisect(count: usize, mut is_fixed: impl FnMut(usize) -> Option<bool>) -> Found {
    let began = Instant::now();
    let mut open: Vec<usize> = (0..count).collect();
    let mut untested = 0;
    // The fix is in one of the versions from `earliest` to `first`.
    let mut earliest = 0;
    let mut first = count;
    while !open.is_empty() && untested < MOST_UNTESTED && began.elapsed() < MOST_TIME {
        let middle = open.remove(open.len() / 2);
        match is_fixed(middle) {
            Some(true) => first = middle,
            Some(false) => earliest = middle + 1,
            None => untested += 1,
        }
        open.retain(|version| (earliest..first).contains(version));
    }
    Found { first, unknown: first - earliest }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_first_fixed_version_that_can_be_tested_and_counts_the_doubtful_ones() {
        for (count, fix, broken) in
            (0..7).flat_map(|count| (0..=count).flat_map(move |fix| (0..1u32 << count).map(move |it| (count, fix, it))))
        {
            let works = |version: &usize| broken >> version & 1 == 0;
            let first = (fix..count).find(works).unwrap_or(count);
            let failing = (0..fix).rfind(works).map_or(0, |it| it + 1);
            assert_eq!(bisect(count, |it| works(&it).then_some(it >= fix)), Found { first, unknown: first - failing });
        }
        let mut steps = 0;
        let found = bisect(1_000, |it| {
            steps += 1;
            Some(it >= 700)
        });
        assert_eq!((found.first, steps), (700, 10));
    }
}
