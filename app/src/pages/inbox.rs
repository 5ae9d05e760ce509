//! What waits for the reader, and how far the bugs have come.

use casebook_api::inbox::{FunnelStep, InboxItem, InboxSection, MOST_HELD, TaskKind};
use casebook_model::{ids::EventId, reports::figures::Figures};
use casebook_service::COUNTED;

use crate::prelude::*;

/// Searches are counted only so far.
pub fn capped(count: i64) -> String {
    thousands(count) + if count == COUNTED { "+" } else { "" }
}

pub async fn mark_done(visit: Visit, Path(event): Path<EventId>) -> Handled {
    visit.service().inbox().mark_done(&visit.actor, event).await?;
    Ok(Outcome::go(to::overview()))
}

/// Where its one next action is taken.
fn next_step(kind: TaskKind, item: &InboxItem) -> Href {
    if let Some(target) = item.target {
        return to::target(target);
    }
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
        TaskKind::ToOffer => to::offers(),
        TaskKind::Question | TaskKind::ChangesRequested | TaskKind::FailedSend | TaskKind::Held => to::outbox(),
        TaskKind::SpentBudget | TaskKind::StalledWorker | TaskKind::BrokenSuite => to::campaigns(),
        TaskKind::Source => to::sources(),
        _ => to::search(kind.query().unwrap_or_default()),
    }
}

#[component]
fn Tasks(section: InboxSection) -> impl IntoView {
    let InboxSection { kind, count, items } = section;
    let is_cut_short = kind == TaskKind::Held && count == MOST_HELD as i64;
    let shown_count = if is_cut_short { format!("{count}+") } else { capped(count) };
    let more = (count > items.len() as i64).then(|| view! { <Link to=all_of(kind) text="See all" /> });
    let line = |item: InboxItem| {
        let href = next_step(kind, &item);
        let name = format!("{}: {}", kind.action(), item.title);
        let hint = item.title.clone();
        // A lead, or a request to stop, is all there in its line.
        let is_whole = item.event.is_some() && item.finding.is_none();
        let done = item
            .event
            .map(|event| view! { <PostButton action=to::mark_done(event) label="Done" look="quiet settling" /> });
        view! {
            <li>
                <div>
                    <p class="subject"><span title=hint><Spans text=item.title /></span><Badge label=item.repo.map(Label::tag) /></p>
                    {item.detail.map(|text| view! { <p class="muted fine"><Spans text /></p> })}
                </div>
                {done}
                {(!is_whole).then(|| view! { <a class="button" href=href aria-label=name>{kind.action()}</a> })}
            </li>
        }
    };
    view! {
        <section>
            <div class="heading"><h2>{kind.label()}" "<span class="muted">{shown_count}</span></h2>{more}</div>
            <ul class="lines tasks">{items.into_iter().map(line).collect_view()}</ul>
        </section>
    }
}

/// `open` is how many findings wait for any reviewer.
#[component]
pub fn Waiting(sections: Vec<InboxSection>, open: i64) -> impl IntoView {
    let nothing = match open {
        0 => "Nothing waits for you.".into(),
        _ => format!("No finding is ready for you yet. The queue has {} to review.", counted(open, "finding")),
    };
    view! {
        {sections.is_empty().then(|| view! { <p class="muted">{nothing}</p> })}
        <div class="inbox">{sections.into_iter().map(|section| view! { <Tasks section /> }).collect_view()}</div>
    }
}

#[component]
pub fn Headlines(funnel: Vec<FunnelStep>, totals: Figures) -> impl IntoView {
    let tile = |FunnelStep { milestone, bugs, this_week, is_at_least }| {
        let figure = Figure::text(Some(capped(bugs))).linked(to::search(&milestone.query()));
        let note = match (this_week, is_at_least) {
            (_, true) => format!("at least {} this week", thousands(this_week)),
            (0, _) => "none this week".into(),
            _ => format!("{} added this week", thousands(this_week)),
        };
        view! { <Tile label=milestone.label() figure note /> }
    };
    let runs = match totals.runs_without_cost {
        0 => format!("for {}", counted(totals.runs, "run")),
        unknown => format!("unknown for {}", counted(unknown, "run")),
    };
    view! {
        <dl class="tiles headlines">
            {funnel.into_iter().map(tile).collect_view()}
            <Tile label="Cost" figure=total_cost(&totals).linked(to::repos()) note=runs />
        </dl>
    }
}
