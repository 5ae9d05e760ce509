//! What waits for the reader, and how far the bugs have come.

use casebook_api::inbox::{FunnelStep, InboxItem, InboxSection, Milestone, TaskKind};
use casebook_service::COUNTED;

use crate::prelude::*;

fn capped(count: i64, is_at_least: bool) -> String {
    thousands(count) + if is_at_least { "+" } else { "" }
}

/// Where its one next action is taken.
fn next_step(kind: TaskKind, item: &InboxItem) -> Href {
    match (item.finding.zip(kind.query()), item.finding, &item.campaign) {
        (Some((id, query)), ..) if kind != TaskKind::ToOffer => to::search(query).with("finding", id),
        (_, Some(id), _) => to::upstream(id),
        (.., Some(name)) if kind == TaskKind::SpentBudget => to::report().with("campaign", name).with("tab", "costs"),
        (.., Some(name)) => to::campaign(name),
        _ if kind == TaskKind::Source => to::sources(),
        _ => to::replays(),
    }
}

fn all_of(kind: TaskKind) -> Href {
    match kind {
        TaskKind::Question => to::offers(),
        TaskKind::ChangesRequested | TaskKind::FailedSend => to::outbox(),
        TaskKind::SpentBudget | TaskKind::StalledWorker => to::campaigns(),
        TaskKind::Source => to::sources(),
        _ => to::search(kind.query().unwrap_or_default()),
    }
}

#[component]
fn Tasks(section: InboxSection) -> impl IntoView {
    let InboxSection { kind, count, items } = section;
    let more = (count > items.len() as i64).then(|| view! { <Link to=all_of(kind) text="See all" /> });
    let line = |item: InboxItem| {
        let href = next_step(kind, &item);
        let name = format!("{}: {}", kind.action(), item.title);
        view! {
            <li>
                <div>
                    <Spans text=item.title /><Badge label=item.repo.map(Label::tag) />
                    {item.detail.map(|text| view! { <p class="muted fine"><Spans text /></p> })}
                </div>
                <a class="button" href=href aria-label=name>{kind.action()}</a>
            </li>
        }
    };
    view! {
        <section>
            <div class="heading"><h2>{kind.label()}" "<span class="muted">{capped(count, count == COUNTED)}</span></h2>{more}</div>
            <ul class="lines tasks">{items.into_iter().map(line).collect_view()}</ul>
        </section>
    }
}

/// `open` is how many groups wait for any reviewer.
#[component]
pub fn Waiting(sections: Vec<InboxSection>, open: i64) -> impl IntoView {
    let nothing = match open {
        0 => "Nothing waits for you.".into(),
        _ => format!("Nothing waits for you in particular. The queue has {} to review.", counted(open, "group")),
    };
    view! {
        {sections.is_empty().then(|| view! { <p class="muted">{nothing}</p> })}
        {sections.into_iter().map(|section| view! { <Tasks section /> }).collect_view()}
    }
}

#[component]
pub fn Milestones(funnel: Vec<FunnelStep>) -> impl IntoView {
    let tile = |FunnelStep { milestone, bugs, this_week, is_at_least }| {
        let query = match milestone {
            Milestone::Found => String::new(),
            Milestone::Proved => "is:proved".into(),
            _ => format!("is:{}", Vec::from_iter(milestone.stages().iter().map(|it| it.word())).join(",")),
        };
        let figure = Figure::text(Some(capped(bugs, milestone == Milestone::Proved && bugs == COUNTED)))
            .linked(to::search(&query));
        let note = match (this_week, is_at_least) {
            (_, true) => format!("at least {} this week", thousands(this_week)),
            (0, _) => "none this week".into(),
            _ => format!("+{} this week", thousands(this_week)),
        };
        view! { <Tile label=milestone.label() figure note /> }
    };
    view! { <section><h2>"Distinct findings, from found to merged"</h2><dl class="tiles">{funnel.into_iter().map(tile).collect_view()}</dl></section> }
}
