//! Whether to go on paying for runs on a repo, judged by what its recent runs have cost and found.

use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BugCost, NEXT_SPEND, Point, Share, tally::RunFinding};
use crate::{money::Usd, text::counted};

const FEWEST_RUNS: i64 = 5;
/// The share of valid findings below which a repo is not worth its reviewers' time.
const WORTHWHILE: f64 = 0.3;

/// How often runs have met each group.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Repeats {
    /// Agent runs with a cost.
    pub runs: i64,
    /// The groups that they found.
    pub bugs: i64,
    /// Those that exactly one run found, and exactly two.
    pub once: i64,
    pub twice: i64,
}

/// The groups that one run was the first to find.
#[derive(Clone, Copy)]
pub(super) struct Novelty {
    pub new: u32,
    /// Those that have a verdict or a proof.
    pub judged: u32,
    /// Those of them that are valid or proved.
    pub good: u32,
}

/// The later half of a repo's agent runs that have a cost, but at least its last ten.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RecentRuns {
    pub runs: i64,
    pub cost_usd: Usd,
    /// The groups that they were the first to find.
    pub new_findings: i64,
    /// Those that have a verdict or a proof.
    pub judged: i64,
    /// Those that are valid, or are proved and have no verdict.
    pub valid_or_proved: i64,
}

words! {
    Advice {
        Fund "fund" "Fund",
        AuditFirst "audit_first" "Review first",
        Stop "stop" "Stop",
        TooFew "too_few" "Too early to tell",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpendAdvice {
    pub advice: Advice,
    pub reason: String,
    pub repeats: Repeats,
    #[serde(default)]
    pub recent: RecentRuns,
    /// What the recent runs cost for each valid or proved finding. Null until half of their findings are judged.
    #[serde(default)]
    pub per_valid_or_proved: Option<BugCost>,
    /// Always null. No estimate of what is left to find has proved sound.
    pub left: Option<f64>,
    /// As much again as the recent runs cost, up to $100.
    pub next_usd: Usd,
    /// The valid or proved findings that this would bring at the recent cost. Null unless the advice is `fund`.
    pub next_bugs: Option<f64>,
    /// New groups against spend; thinned to 12 points.
    pub curve: Vec<Point>,
}

impl RecentRuns {
    /// Of a few judged findings, the cost would say more about the reviewers than about the repo.
    fn cost_of_good(&self) -> Option<BugCost> {
        (self.judged * 2 >= self.new_findings).then(|| BugCost::of(Some(self.cost_usd), self.valid_or_proved))
    }

    fn advise(&self) -> (Advice, String) {
        let Self { runs, cost_usd, new_findings, judged, valid_or_proved } = *self;
        if runs < FEWEST_RUNS {
            return (Advice::TooFew, format!("It has had only {}.", counted(runs, "run")));
        }
        let spent = format!("Its last {runs} runs cost {cost_usd}");
        if new_findings == 0 {
            return (Advice::Stop, format!("{spent}, and found nothing new."));
        }

        let found = format!("{spent} for {}", counted(new_findings, "new finding"));
        let Some(cost) = self.cost_of_good() else {
            return (
                Advice::AuditFirst,
                format!("{found}. Reviewed or proved so far: {judged}. Casebook gives advice once half of them are."),
            );
        };
        let outcome = format!("{found}, {valid_or_proved} of them valid or proved");
        if Share::of(valid_or_proved, judged).is_some_and(|share| share.high < WORTHWHILE) {
            (Advice::Stop, format!("{outcome}."))
        } else if cost.each_usd.is_none() {
            (Advice::TooFew, format!("{outcome}. It takes five to work out a cost for each."))
        } else {
            (Advice::Fund, format!("{outcome}, at {cost} each."))
        }
    }
}

#[derive(Default)]
pub(super) struct RepeatsTally {
    runs: i64,
    /// The groups that at least one run found, at least two, and at least three.
    found: [RoaringTreemap; 3],
}

impl RepeatsTally {
    /// Adds a run. `catches` are in the order of their groups.
    pub fn add(&mut self, catches: &[RunFinding]) {
        self.runs += 1;
        for same in catches.chunk_by(|a, b| a.group == b.group) {
            let group = same[0].group.0 as u64;
            if let Some(next) = self.found.iter_mut().find(|found| !found.contains(group)) {
                next.insert(group);
            }
        }
    }

    pub fn finish(self) -> Repeats {
        let [bugs, at_least_twice, more_often] = self.found.map(|groups| groups.len() as i64);
        Repeats { runs: self.runs, bugs, once: bugs - at_least_twice, twice: at_least_twice - more_often }
    }
}

impl SpendAdvice {
    pub(super) fn of(repeats: Repeats, recent: RecentRuns, curve: Vec<Point>) -> Option<Self> {
        if recent.cost_usd.nanos() == 0 {
            return None;
        }
        let (advice, reason) = recent.advise();
        let next_usd = recent.cost_usd.min(NEXT_SPEND);
        let next_bugs = recent.valid_or_proved as f64 * next_usd.dollars() / recent.cost_usd.dollars();
        Some(Self {
            advice,
            reason,
            repeats,
            recent,
            per_valid_or_proved: recent.cost_of_good(),
            left: None,
            next_usd,
            next_bugs: (advice == Advice::Fund).then_some(next_bugs),
            curve,
        })
    }
}
