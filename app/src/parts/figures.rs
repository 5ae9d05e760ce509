//! The sums of a repo or a campaign.

use casebook_model::{
    findings::cases::Cases,
    reports::{Yield, figures::Figures},
    text::thousands,
};

use crate::kit::Figure;

pub fn total_cost(it: &Figures) -> Figure {
    Figure::cost(it.cost_usd, it.estimated_cost_usd, it.unpriced_runs > 0)
}

pub fn cases_note(cases: Cases) -> String {
    let part = |count: Option<i64>, word: &str| count.map(|count| format!("{} {word}", thousands(count)));
    let parts = [part(cases.passed, "passed"), part(cases.failed, "failed"), part(cases.discarded, "discarded")];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn cost_per_valid(figures: &Figures, results: &Yield) -> Figure {
    let figure = Figure::money(results.unit_costs.per_valid_bug_usd);
    match (figures.cost_usd, figures.reviewed) {
        (None, _) => figure,
        (_, 0) => figure.or("none reviewed"),
        _ => figure.or("none valid yet"),
    }
}
