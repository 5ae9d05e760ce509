//! The parts of a report that lead to a decision: three answers, the advice for each repo, and models or agents side by side.

use casebook_api::text::answers;
use casebook_model::reports::{
    Advice, BugCost, ComparedBy, ComparisonRow, Filter, Point, RepoReport, Report, SpendAdvice,
};

use super::{filtered, sections::Footnote};
use crate::prelude::*;

#[component]
pub fn Answers(report: Arc<Report>) -> impl IntoView {
    let it = &report.totals.results.funnel;
    let got = [
        ("Distinct findings", it.distinct_bugs),
        ("Reports reviewed", it.reviewed),
        ("Valid", it.valid),
        ("Sent", it.sent),
        ("Merged", it.merged),
    ];
    let got = Vec::from(got.map(|(label, count)| (label.to_owned(), count as f64, thousands(count))));
    let half = |(label, it): (&str, Point)| {
        let rate = it.new_bugs as f64 / it.spend_usd.dollars() * 100.0;
        (label.to_owned(), rate, format!("{rate:.1} findings per $100"))
    };
    let trend =
        report.trend.iter().flat_map(|it| [("First half", it.earlier), ("Second half", it.later)]).map(half).collect();
    let next =
        report.next_spend.iter().take(5).map(|it| (it.repo.clone(), it.usd.dollars(), it.usd.to_string())).collect();
    let tab = |word: &str| filtered(to::report(), &report.filter).with("tab", word);
    let details = [
        (got, tab("costs"), "All costs"),
        (trend, tab("compare"), "Compare models and campaigns"),
        (next, tab("repos"), "The advice for each repo"),
    ];
    let answer = |((question, answer), (rows, to, text)): ((&'static str, String), (_, Href, &'static str))| {
        view! { <section class="panel"><h2>{question}</h2><p>{answer}</p><BarList rows /><Link to text /></section> }
    };
    view! { <div class="three-answers">{answers::for_lead(&report).into_iter().zip(details).map(answer).collect_view()}</div> }
}

fn advice_label(advice: Advice) -> Label {
    let tone = match advice {
        Advice::Fund => "merged",
        Advice::AuditFirst => "discuss",
        Advice::Stop => "rejected",
        Advice::TooFew => "unreviewed",
    };
    Label::stage(tone, advice.label())
}

#[component]
pub fn AdviceByRepo(report: Arc<Report>) -> impl IntoView {
    let mut repos = report.repos.clone();
    repos.sort_by_key(|it| it.outlook.as_ref().map_or(Advice::TooFew, |it| it.advice));
    let advice = |it: &RepoReport| {
        let (advice, reason) = it
            .outlook
            .as_ref()
            .map_or((Advice::TooFew, "No agent run on it has a cost."), |it| (it.advice, &it.reason));
        let query = Filter { repo: Some(it.name.clone()), ..report.filter.clone() }.query();
        let review = (advice == Advice::AuditFirst)
            .then(|| view! { " "<Link to=to::search(&format!("{query} -is:reviewed -is:proved")) text="Review or replay them" /> });
        view! {
            <div><Link to=filtered(to::report(), &report.filter).with("repo", &it.name) text=&it.name />" "<Badge label=advice_label(advice) /></div>
            <div class="muted reason">{reason.to_owned()}{review}</div>
        }
    };
    let curve = |SpendAdvice { curve, .. }: &SpendAdvice| {
        let label = curve
            .last()
            .map(|it| format!("{} for {}", counted(it.new_bugs, "new finding"), it.spend_usd))
            .unwrap_or_default();
        view! { <Sparkline points=[Point::default()].iter().chain(curve).map(|it| (it.spend_usd.dollars(), it.new_bugs as f64)).collect() label /> }
    };
    let columns = Columns::of(&repos)
        .text("Repo and advice", |it| it.name.clone(), advice)
        .plain("New findings against spend", |it| it.outlook.as_ref().map(curve))
        .figure("Cost", |it| total_cost(&it.figures))
        .count("Distinct findings", |it| Some(it.figures.groups))
        .count("Found more than once", |it| it.outlook.as_ref().map(|it| it.repeats.bugs - it.repeats.once))
        .figure("Recent cost per valid or proved finding", |it| {
            Figure::money(it.outlook.as_ref().and_then(|it| it.per_valid_or_proved?.each_usd)).or("too early to tell")
        });
    view! {
        <section>
            <h2>"Where to spend"</h2>
            <Footnote text="The advice looks at the later half of each repo's runs, or at its last ten. It needs a verdict or a proof for half of what they found. A range in brackets is a 95% interval." />
            <Table name="Outlook" columns sortable=true />
        </section>
    }
}

type CostOf = fn(&ComparisonRow) -> BugCost;

#[component]
fn CostOfBug(cost: BugCost, has_cost: bool) -> impl IntoView {
    let figure = Figure::money(cost.each_usd).or(if has_cost { "too few to tell" } else { "unknown" });
    let unreviewed = (cost.unreviewed > 0).then(|| format!("{} not reviewed", thousands(cost.unreviewed)));
    let note = [cost.interval(), has_cost.then(|| counted(cost.bugs, "finding")), unreviewed].into_iter().flatten();
    let is_upper_bound = cost.unreviewed > 0 && cost.each_usd.is_some();
    view! { {is_upper_bound.then_some("at most ")}<FigureText figure />{note.map(|line| view! { <div class="muted">{line}</div> }).collect_view()} }
}

#[component]
pub fn ComparisonTables(report: Arc<Report>) -> impl IntoView {
    let of_kind = |&kind: &ComparedBy| {
        let rows = Vec::from_iter(report.contenders.iter().filter(|it| it.kind == kind).cloned());
        let name = |it: &ComparisonRow| {
            let left_out = (it.runs_without_cost > 0)
                .then(|| format!("leaves out {} of unknown cost", counted(it.runs_without_cost, "run")));
            view! { <FigureText figure=Figure::text(it.name.as_ref()) />{left_out.map(|text| view! { <div class="muted">{text}</div> })} }
        };
        let sorts: [(&str, CostOf); 4] = [
            ("Per distinct finding", |it| it.distinct),
            ("Per proved finding", |it| it.proved),
            ("Per valid finding", |it| it.valid),
            ("Per merged fix", |it| it.merged),
        ];
        let columns = Columns::of(&rows)
            .plain(kind.label(), name)
            .count("Runs with a cost", |it| Some(it.runs))
            .money("Cost", |it| it.cost_usd);
        let columns = sorts.into_iter().fold(columns, |all, (label, cost)| {
            all.number(
                label,
                |it| cost(it).each_usd.map(|it| it.dollars()),
                |it| view! { <CostOfBug cost=cost(it) has_cost=it.cost_usd.is_some() /> },
            )
        });
        view! { <Table name=kind.label() columns sortable=true /> }
    };
    view! {
        <section>
            <h2>"Cost per finding, with 95% intervals"</h2>
            <Footnote text="Where two intervals overlap much, the difference may be chance. The last three costs fall as more findings are replayed, reviewed and sent, so compare only runs on similar code that have had as much of that. An audit, on the Quality tab, estimates where the cost per valid finding will end. No cost is shown for fewer than five findings." />
            {ComparedBy::ALL.iter().map(of_kind).collect_view()}
        </section>
    }
}
