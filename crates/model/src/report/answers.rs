//! A lead's three questions: what the money bought, which way it is going, and where the next should go.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Advice, Point, RepoReport, Report, Share};
use crate::{
    money::Usd,
    text::{counted, thousands},
};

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
            (it.new_bugs, it.usd) = (it.bugs_per_dollar() * usd.dollars(), usd);
            left = Usd::from_nanos(left.nanos() - usd.nanos());
            usd.nanos() > 0
        });
        all
    }
}

fn listed(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

impl Report {
    /// Each question, with its answer.
    pub fn answers(&self) -> [(&'static str, String); 3] {
        [
            ("What did we get for the money?", self.what_was_got()),
            ("Is it getting better or worse?", self.which_way()),
            ("Where should the next $100 go?", self.where_next()),
        ]
    }

    fn what_was_got(&self) -> String {
        let (it, funnel) = (&self.totals.figures, &self.totals.results.funnel);
        let found = match it.findings {
            0 => "no report".into(),
            reports => format!("{} of {}", counted(reports, "report"), counted(it.groups, "distinct finding")),
        };
        let about = if it.estimated_cost_usd.is_some() { "About " } else { "" };
        let runs = counted(it.runs, "run");
        let mut text = match it.cost_usd {
            Some(cost) => format!("{about}{cost} bought {runs}, with {found}."),
            None => format!("{runs} gave {found}. What they cost is not recorded."),
        };
        if it.cost_usd.is_some() && it.runs_without_cost > 0 {
            text += &format!(" That is too low: the cost of {} is unknown.", counted(it.runs_without_cost, "run"));
        }
        let audit = self.audit_of(&self.filter).filter(|audit| audit.reviewed == audit.size);
        text += &match audit.and_then(|audit| audit.estimate.as_ref()) {
            Some(audit) => format!(" By an audit, an estimated {} of the reports are valid.", audit.valid_share),
            None if it.reviewed == 0 => " No report has a verdict yet, so none is known to be a bug.".into(),
            None => format!(" Of {} reviewed, {} were valid.", counted(it.reviewed, "report"), thousands(it.valid)),
        };
        text + &format!(" Sent upstream: {}. Merged: {}.", thousands(funnel.sent), thousands(funnel.merged))
    }

    fn which_way(&self) -> String {
        let Some(Trend { direction, earlier, later }) = self.trend else {
            return "Too early to tell: it takes several runs on one repo, each with a cost and a time.".into();
        };
        let half = |it: Point| format!("{} brought {}", it.spend_usd, counted(it.new_bugs, "new finding"));
        let doubt = if direction == Direction::Steady { " The difference may be chance." } else { "" };
        format!(
            "{}. With each repo compared to itself, the earlier {}, and the later {}.{doubt}",
            direction.label(),
            half(earlier),
            half(later)
        )
    }

    fn where_next(&self) -> String {
        if let ([], [RepoReport { outlook: Some(only), .. }]) = (&self.next_spend[..], &self.repos[..]) {
            return format!("{}. {}", only.advice.label(), only.reason);
        }
        let advised = |advice: Advice| {
            self.repos.iter().filter(|repo| repo.outlook.as_ref().is_some_and(|it| it.advice == advice)).count() as i64
        };
        let describe = |allotment: &Allotment| {
            let outlook =
                self.repos.iter().find(|repo| repo.name == allotment.repo).and_then(|repo| repo.outlook.as_ref());
            let cost = outlook.and_then(|it| it.per_valid_or_proved).map(|cost| format!(" at {cost}"));
            format!("{} to {}{}", allotment.usd, allotment.repo, cost.unwrap_or_default())
        };

        let mut text = match Vec::from_iter(self.next_spend.iter().map(describe)) {
            parts if parts.is_empty() => {
                "Too early to tell: no repo's recent runs have enough valid or proved findings.".into()
            }
            parts => format!(
                "{}. That is the recent cost of a valid or proved finding, with its 95% interval.",
                listed(parts)
            ),
        };
        if let waiting @ 1.. = advised(Advice::AuditFirst) {
            text += &format!(" In {}, most recent findings have no verdict or proof yet.", counted(waiting, "repo"));
        }
        if let stopped @ 1.. = advised(Advice::Stop) {
            text += &format!(" {} should stop.", counted(stopped, "repo"));
        }
        text
    }
}
