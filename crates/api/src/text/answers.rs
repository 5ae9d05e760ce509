//! A lead's three questions: what the money bought, which way it is going, and where the next should go.

use casebook_model::{
    reports::{Advice, Allotment, Direction, Point, RepoReport, Report, Share, Trend},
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
        0 => "no reports".into(),
        reports => format!("{}, which describe {}", counted(reports, "report"), counted(it.groups, "distinct finding")),
    };
    let about = if it.estimated_cost_usd.is_some() { "About " } else { "" };
    let runs = counted(it.runs, "run");
    let mut text = match it.cost_usd {
        Some(cost) => format!("{about}{cost} paid for {runs}. They brought {found}."),
        None => format!("{runs} brought {found}. What they cost is not recorded."),
    };
    if it.cost_usd.is_some() && it.runs_without_cost > 0 {
        text += &format!(" The true cost may be higher: it is unknown for {}.", counted(it.runs_without_cost, "run"));
    }
    let audit = report.audit_of(&report.filter).filter(|audit| audit.reviewed == audit.size);
    text += &match audit.and_then(|audit| audit.estimate.as_ref()).map(|estimate| estimate.valid_share) {
        Some(Share { share, low, high }) => format!(
            " An audit of a random sample suggests that {:.0}% of the reports are real bugs, and most likely between {:.0}% and {:.0}%.",
            share * 100.0,
            low * 100.0,
            high * 100.0
        ),
        None if it.reviewed == 0 => " No report has a verdict yet, so none is known to be a bug.".into(),
        None => format!(
            " Reviewers judged {} of {} to be real bugs, but those need not be typical of the rest.",
            thousands(it.valid),
            counted(it.reviewed, "reviewed report")
        ),
    };
    text + &match funnel.sent {
        0 => " Nothing has been sent to a project yet.".into(),
        sent => {
            format!(" {} went to the projects, which merged {}.", counted(sent, "finding"), thousands(funnel.merged))
        }
    }
}

fn which_way(report: &Report) -> String {
    let Some(Trend { direction, earlier, later }) = report.trend else {
        return "Too early to tell: it takes several runs on one repo, each with a cost and a time.".into();
    };
    let half = |it: Point| format!("{} brought {}", it.spend_usd, counted(it.new_bugs, "new finding"));
    let doubt = if direction == Direction::Steady { " A difference of that size may be chance." } else { "" };
    format!(
        "{}. In the first half of each repo's spending, {}. In the second half, {}.{doubt} This counts findings whether or not they are valid, and leaves out repos with too few runs.",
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
        let cost = outlook.and_then(|it| it.per_valid_or_proved?.each_usd).map(|cost| format!(" ({cost} each)"));
        format!("{} on {}{}", allotment.usd, allotment.repo, cost.unwrap_or_default())
    };

    let mut text = match Vec::from_iter(report.next_spend.iter().map(describe)) {
        parts if parts.is_empty() => {
            "Too early to tell: no repo's recent runs have enough valid or proved findings.".into()
        }
        parts => format!("Spend it where valid or proved findings have lately been cheapest: {}.", listed(parts)),
    };
    if let waiting @ 1.. = advised(Advice::AuditFirst) {
        text += &format!(
            " In {}, most recent findings have no verdict or proof yet, so replay or review them first.",
            counted(waiting, "repo")
        );
    }
    if let stopped @ 1.. = advised(Advice::Stop) {
        text += &format!(
            " Stop paying for {} whose recent runs found little that was new and valid.",
            counted(stopped, "repo")
        );
    }
    text
}
