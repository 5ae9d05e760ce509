//! Whether a dollar buys more or less than it did, and how to share out the next $100.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Advice, Point, RepoReport, Share};
use crate::money::Usd;

pub const NEXT_SPEND: Usd = Usd::from_nanos(100_000_000_000);
const FEWEST_FINDINGS: i64 = 10;

words! {
    Direction {
        Better "better" "Better",
        Worse "worse" "Worse",
        Steady "steady" "No clear change",
        TooFew "too_few" "Too early to tell",
    }
}

/// Each repo's agent runs that have a cost and a time, cut where half of their money was spent. So a repo is only ever
/// compared with itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Trend {
    pub direction: Direction,
    pub earlier: Point,
    pub later: Point,
}

impl Trend {
    /// From the earlier and the later half of each repo. With no change, a later half's share of its repo's new findings
    /// would be its share of that repo's money.
    pub(super) fn of(halves: &[(Point, Point)]) -> Option<Self> {
        if halves.is_empty() {
            return None;
        }
        let expected_later = |(earlier, later): &(Point, Point)| {
            let money = later.spend_usd.dollars() / (earlier.spend_usd.dollars() + later.spend_usd.dollars());
            (earlier.new_bugs + later.new_bugs) as f64 * money
        };
        let earlier: Point = halves.iter().map(|half| half.0).sum();
        let later: Point = halves.iter().map(|half| half.1).sum();
        let findings = earlier.new_bugs + later.new_bugs;
        let expected_share = halves.iter().map(expected_later).sum::<f64>() / findings as f64;
        let direction = match Share::of(later.new_bugs, findings) {
            Some(share) if findings >= FEWEST_FINDINGS && share.low > expected_share => Direction::Better,
            Some(share) if findings >= FEWEST_FINDINGS && share.high < expected_share => Direction::Worse,
            Some(_) if findings >= FEWEST_FINDINGS => Direction::Steady,
            _ => Direction::TooFew,
        };
        Some(Self { direction, earlier, later })
    }
}

/// A part of the next $100.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Allotment {
    pub repo: String,
    /// Always `fund`.
    pub advice: Advice,
    pub usd: Usd,
    /// The valid or proved findings that this would bring at the repo's recent cost.
    pub new_bugs: f64,
}

impl Allotment {
    fn bugs_per_dollar(&self) -> f64 {
        self.new_bugs / self.usd.dollars()
    }

    /// The repos to fund, the cheapest for each valid or proved finding first.
    pub(super) fn plan(repos: &[RepoReport]) -> Vec<Self> {
        let mut all = Vec::from_iter(repos.iter().filter_map(|repo| {
            let it = repo.outlook.as_ref()?;
            Some(Self { repo: repo.name.clone(), advice: it.advice, usd: it.next_usd, new_bugs: it.next_bugs? })
        }));
        all.sort_by(|a, b| b.bugs_per_dollar().total_cmp(&a.bugs_per_dollar()));
        let mut left = NEXT_SPEND;
        all.retain_mut(|it| {
            let usd = it.usd.min(left);
            it.new_bugs = it.bugs_per_dollar() * usd.dollars();
            it.usd = usd;
            left = Usd::from_nanos(left.nanos() - usd.nanos());
            usd.nanos() > 0
        });
        all
    }
}
