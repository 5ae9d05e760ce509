//! A lead's three questions: what the money bought, which way it is going, and where the next should go.

use casebook_model::{
    reports::{Advice, Allotment, Direction, Point, RepoReport, Report, Trend},
    text::{counted, thousands},
};

fn listed(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

/// Each question, with its answer.
pub fn for_lead(report: &Report) -> [(&'static str, String); 3] {
    [
        ("What did we get for the money?", what_was_got(report)),
        ("Is it getting better or worse?", which_way(report)),
        ("Where should the next $100 go?", where_next(report)),
    ]
}

fn what_was_got(report: &Report) -> String {
    let it = &report.totals.figures;
    let funnel = &report.totals.results.funnel;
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
    let audit = report.audit_of(&report.filter).filter(|audit| audit.reviewed == audit.size);
    text += &match audit.and_then(|audit| audit.estimate.as_ref()) {
        Some(audit) => format!(" By an audit, an estimated {} of the reports are valid.", audit.valid_share),
        None if it.reviewed == 0 => " No report has a verdict yet, so none is known to be a bug.".into(),
        None => format!(
            " Valid: {} of {} reviewed, which need not be typical of the rest.",
            thousands(it.valid),
            counted(it.reviewed, "report")
        ),
    };
    text + &format!(" Sent upstream: {}. Merged: {}.", thousands(funnel.sent), thousands(funnel.merged))
}

fn which_way(report: &Report) -> String {
    let Some(Trend { direction, earlier, later }) = report.trend else {
        return "Too early to tell: it takes several runs on one repo, each with a cost and a time.".into();
    };
    let half = |it: Point| format!("{} brought {}", it.spend_usd, counted(it.new_bugs, "new finding"));
    let doubt = if direction == Direction::Steady { " The difference may be chance." } else { "" };
    format!(
        "{}. With each repo compared to itself, the earlier {}, and the later {}, valid or not.{doubt} Repos with too few dated, priced runs are left out.",
        direction.label(),
        half(earlier),
        half(later)
    )
}

fn where_next(report: &Report) -> String {
    if let ([], [RepoReport { outlook: Some(only), .. }]) = (&report.next_spend[..], &report.repos[..]) {
        return format!("{}. {}", only.advice.label(), only.reason);
    }
    let advised = |advice: Advice| {
        report.repos.iter().filter(|repo| repo.outlook.as_ref().is_some_and(|it| it.advice == advice)).count() as i64
    };
    let describe = |allotment: &Allotment| {
        let outlook =
            report.repos.iter().find(|repo| repo.name == allotment.repo).and_then(|repo| repo.outlook.as_ref());
        let cost = outlook.and_then(|it| it.per_valid_or_proved).map(|cost| format!(" at {cost}"));
        format!("{} to {}{}", allotment.usd, allotment.repo, cost.unwrap_or_default())
    };

    let mut text = match Vec::from_iter(report.next_spend.iter().map(describe)) {
        parts if parts.is_empty() => {
            "Too early to tell: no repo's recent runs have enough valid or proved findings.".into()
        }
        parts => {
            format!("{}. That is the recent cost of a valid or proved finding, with its 95% interval.", listed(parts))
        }
    };
    if let waiting @ 1.. = advised(Advice::AuditFirst) {
        text += &format!(
            " In {}, most recent findings have no verdict or proof yet: replay them, or start an audit.",
            counted(waiting, "repo")
        );
    }
    if let stopped @ 1.. = advised(Advice::Stop) {
        text += &format!(" {} should stop.", counted(stopped, "repo"));
    }
    text
}
