//! A report's figures in words, for pages, comparisons and the terminal alike.

use std::collections::BTreeSet;

use super::{Audit, Filter, Report};
use crate::{
    money::Usd,
    text::{counted, thousands},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub label: &'static str,
    pub value: String,
}

fn lines<const N: usize>(pairs: [(&'static str, String); N]) -> Vec<Line> {
    pairs.into_iter().map(|(label, value)| Line { label, value }).collect()
}

pub fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or("unknown".into(), |value| value.to_string())
}

impl Report {
    /// Each step of the funnel, with the search that narrows this report's findings to it.
    pub fn funnel(&self) -> [(&'static str, i64, &'static str); 8] {
        let it = &self.totals.results.funnel;
        [
            ("Runs", it.runs, ""),
            ("Findings", it.findings, ""),
            ("Distinct findings", it.distinct_bugs, ""),
            ("Reviewed", it.reviewed, "is:reviewed"),
            ("Valid", it.valid, "is:valid"),
            ("Accepted", it.accepted, "is:approved"),
            ("Sent", it.sent, "is:filed"),
            ("Merged", it.merged, "is:merged"),
        ]
    }

    pub fn cost_lines(&self) -> Vec<Line> {
        let (figures, it) = (&self.totals.figures, &self.totals.results.unit_costs);
        let about = if figures.estimated_cost_usd.is_some() { "about " } else { "" };
        let money = |cost: Option<Usd>| or_unknown(cost.map(|cost| format!("{about}{cost}")));
        let per = |cost: Option<Usd>| {
            if cost.is_none() && figures.cost_usd.is_some() { "none yet".into() } else { money(cost) }
        };
        let part = |cost: Option<Usd>| match cost.zip(figures.cost_usd.filter(|all| all.nanos() > 0)) {
            Some((part, all)) => format!("{} ({:.0}%)", money(cost), part.dollars() * 100.0 / all.dollars()),
            None => money(cost),
        };
        let spread = it.per_run_spread_usd;
        lines([
            ("Total", money(figures.cost_usd)),
            ("Per run, median", money(figures.median_run_cost_usd)),
            ("Per run, middle half", or_unknown(spread.map(|[_, low, _, high, _]| format!("{low} to {high}")))),
            ("Per run, least to most", or_unknown(spread.map(|[least, .., most]| format!("{least} to {most}")))),
            ("Per finding", per(it.per_finding_usd)),
            ("Per distinct finding", per(it.per_distinct_bug_usd)),
            ("Per valid bug, so far", per(it.per_valid_bug_usd)),
            ("Per merged fix", per(it.per_merged_fix_usd)),
            ("Per million cases", money(it.per_million_cases_usd)),
            ("Runs that found nothing", thousands(figures.empty_runs)),
            ("Spent on those runs", part(it.empty_runs_usd)),
            ("Spent on duplicates", part(it.duplicates_usd)),
        ])
    }

    /// What the costs leave out or guess.
    pub fn cost_caveats(&self) -> Vec<String> {
        let it = &self.totals.figures;
        let runs = |count: i64, what: &str| (count > 0).then(|| format!("{} {what}.", counted(count, "run")));
        let judge = it.judge_cost_usd.map(|cost| {
            format!("The total includes about {cost} for the model judge; the costs per run and per bug do not.")
        });
        let caveats = [
            judge,
            runs(it.runs_without_cost, "recorded no cost, so costs may be too low"),
            runs(it.unpriced_runs, "used tokens that have no price"),
            it.estimated_cost_usd.map(|part| format!("{part} of the cost is estimated.")),
            runs(it.runs_without_cases, "recorded no case counts"),
        ];
        caveats.into_iter().flatten().collect()
    }

    pub fn precision_lines(&self) -> Vec<Line> {
        let it = &self.totals.results.precision;
        let of_people = lines([
            (
                "Verdicts",
                format!(
                    "{} valid and {} reportable of {} reviewed",
                    thousands(it.valid),
                    thousands(it.reportable),
                    thousands(it.reviewed)
                ),
            ),
            ("Valid share", or_unknown(it.valid_share)),
            ("False discovery rate", or_unknown(it.false_discovery_rate)),
        ]);
        [of_people, self.checks.lines()].concat()
    }

    pub fn precision_caveat(&self) -> Option<&'static str> {
        let it = &self.totals.results.precision;
        (it.reviewed > 0 && !it.representative).then_some(
            "This sample is not random. Reviewers start at the top of the queue, so it flatters the rest. An audit gives a fair estimate.",
        )
    }
}

impl Audit {
    pub fn describe(&self) -> String {
        format!(
            "Audit {} of {}: {} drawn at random from the {} of {}, seed {}",
            self.id,
            self.filter.describe(),
            self.size,
            counted(self.population, "finding"),
            self.at.date_naive(),
            self.seed
        )
    }

    pub fn lines(&self) -> Vec<Line> {
        let it = self.estimate.as_ref();
        let state = if self.reviewed < self.size {
            format!(
                " so far; {} to go{}",
                self.size - self.reviewed,
                if it.is_some() { ", so this may be biased" } else { "" }
            )
        } else {
            String::new()
        };
        let whole = |bugs: f64| thousands(bugs.round() as i64);
        let cost = it.map(|it| it.per_valid_bug_usd).and_then(|it| match (it.estimate.zip(it.high), it.low?) {
            (Some((estimate, high)), low) => Some(format!("{estimate} ({low} to {high})")),
            (None, low) => Some(format!("at least {low}")),
        });
        lines([
            ("Audited", format!("{} valid of {}{state}", self.valid, self.reviewed)),
            ("Estimated valid share", or_unknown(it.map(|it| it.valid_share))),
            ("Estimated false discovery rate", or_unknown(it.map(|it| it.false_discovery_rate))),
            (
                "Estimated valid bugs",
                or_unknown(
                    it.map(|it| it.valid_bugs)
                        .map(|it| format!("{} ({} to {})", whole(it.estimate), whole(it.low), whole(it.high))),
                ),
            ),
            ("Estimated cost per valid bug", or_unknown(cost)),
        ])
    }
}

impl Report {
    /// The audit that speaks for exactly this filter, as its findings are now: the latest that is finished, or else the latest.
    pub fn audit_of(&self, filter: &Filter) -> Option<&Audit> {
        self.audits.iter().filter(|it| it.filter == *filter && it.is_current).min_by_key(|it| it.reviewed < it.size)
    }

    /// Why the two may not be alike, if they are of different repos.
    pub fn difference_in_repos(&self, other: &Self) -> Option<String> {
        let [ours, theirs] =
            [self, other].map(|report| BTreeSet::from_iter(report.repos.iter().map(|repo| &repo.name)));
        let (shared, all) = (ours.intersection(&theirs).count(), ours.union(&theirs).count());
        (shared < all).then(|| {
            format!(
                "Both ran on {shared} of these {}, so a difference may lie in the code that they tested. Filter by repo to compare like with like.",
                counted(all as i64, "repo")
            )
        })
    }

    /// Two reports, row by row: the label, then each one's value.
    pub fn beside(&self, other: &Self) -> Vec<[String; 3]> {
        let all = |report: &Self| {
            let funnel = report.funnel().map(|(label, count, _)| Line { label, value: thousands(count) });
            let audit = report.audit_of(&report.filter).map(Audit::lines).unwrap_or_default();
            [funnel.into(), report.cost_lines(), report.precision_lines(), audit].concat()
        };
        let (ours, theirs) = (all(self), all(other));
        let value = |lines: &[Line], label: &str| {
            let lacking = if label.starts_with("Agreed") { "no checks" } else { "no audit" };
            lines.iter().find(|it| it.label == label).map_or(lacking.into(), |line| line.value.clone())
        };
        let only_theirs = theirs.iter().filter(|line| ours.iter().all(|it| it.label != line.label));
        ours.iter()
            .chain(only_theirs)
            .map(|it| [it.label.into(), value(&ours, it.label), value(&theirs, it.label)])
            .collect()
    }
}
