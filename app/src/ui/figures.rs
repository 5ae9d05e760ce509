//! Showing numbers. Unknown is always a word, never 0.

use casebook_model::{
    figures::{Cases, Figures},
    money::Usd,
    review::Stage,
    text::{counted, thousands},
};
use leptos::prelude::*;

use super::{links, widgets};

pub fn unknown() -> AnyView {
    view! { <span class="unknown">"not recorded"</span> }.into_any()
}

pub fn known(value: Option<impl ToString>) -> AnyView {
    value.map_or_else(unknown, |value| value.to_string().into_any())
}

/// An amount that says when it is an estimate, or too low because some tokens have no price.
pub fn cost(amount: Option<Usd>, estimated: Option<Usd>, unpriced: bool) -> AnyView {
    let tag = |shown: bool, word: &'static str| shown.then(|| view! { <span class="tag">{word}</span> });
    match amount {
        Some(amount) => (
            amount.to_string(),
            tag(estimated.is_some(), if estimated == Some(amount) { "estimated" } else { "part estimated" }),
            tag(unpriced, "part unpriced"),
        )
            .into_any(),
        None if unpriced => view! { <span class="unknown">"unpriced"</span> }.into_any(),
        None => unknown(),
    }
}

pub fn total_cost(it: &Figures) -> AnyView {
    cost(it.cost_usd, it.estimated_cost_usd, it.unpriced_runs > 0)
}

pub fn count(value: Option<i64>) -> AnyView {
    known(value.map(thousands))
}

/// `2.21 B`, with the exact number on hover.
pub fn large(value: Option<i64>) -> AnyView {
    let short = match value {
        Some(value @ 1_000_000_000..) => format!("{:.2} B", value as f64 / 1e9),
        Some(value @ 1_000_000..) => format!("{:.1} M", value as f64 / 1e6),
        _ => return count(value),
    };
    view! { <span title=value.map(thousands)>{short}</span> }.into_any()
}

pub fn hours(value: Option<f64>) -> AnyView {
    known(value.map(|hours| if hours > 0.0 && hours < 0.05 { "<0.1".into() } else { format!("{hours:.1}") }))
}

pub fn duration(milliseconds: Option<i64>) -> AnyView {
    known(milliseconds.map(|ms| match ms / 1000 {
        0..60 => format!("{:.1}s", ms as f64 / 1000.0),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }))
}

pub fn percent(part: i64, whole: i64) -> f64 {
    if whole > 0 { part as f64 * 100.0 / whole as f64 } else { 0.0 }
}

/// One bar, cut into classed parts. The page's CSP allows no inline style, so it is SVG.
pub fn bar(parts: &[(&str, f64)], label: String) -> AnyView {
    let mut start = 0.0;
    let part = |&(class, width): &(&str, f64)| {
        start += width;
        view! { <rect class=class.to_owned() x=format!("{:.2}%", start - width) width=format!("{width:.2}%") height="100%"></rect> }
    };
    view! { <svg class="bar" role="img" aria-label=label>{parts.iter().map(part).collect_view()}</svg> }.into_any()
}

/// The stages of the groups that no longer wait for a reviewer.
pub fn progress_bar(figures: &Figures) -> AnyView {
    let done = figures.stages.iter().filter(|(stage, _)| !Stage::OPEN.contains(stage));
    let parts: Vec<_> = done.map(|(stage, groups)| (stage.word(), percent(*groups, figures.groups))).collect();
    bar(&parts, format!("{} of {} answered", figures.groups - figures.open_groups(), counted(figures.groups, "group")))
}

/// The bar with a link for each stage. `repo` is empty for all repos.
pub fn progress(figures: &Figures, repo: &str) -> AnyView {
    let entry = |(stage, groups): (&Stage, &i64)| {
        let href = links::with_query("/queue", &[("repo", repo), ("stage", stage.word())]);
        view! { <li><a href=href>{widgets::stage(*stage)}<b>{thousands(*groups)}</b></a></li> }
    };
    let answered = format!(
        "{} of {} answered",
        thousands(figures.groups - figures.open_groups()),
        counted(figures.groups, "group")
    );
    let reviewed = format!("{} reviewed, {} valid", counted(figures.reviewed, "finding"), thousands(figures.valid));
    view! {
        <section>
            <div class="heading"><h2>"Review progress"</h2><p class="muted">{format!("{answered} · {reviewed}")}</p></div>
            {progress_bar(figures)}
            <ul class="legend">{figures.stages.iter().map(entry).collect_view()}</ul>
        </section>
    }
    .into_any()
}

pub fn tile(label: &'static str, value: AnyView, note: impl ToString) -> AnyView {
    view! { <div><dt>{label}</dt><dd class="value">{value}</dd><dd class="note">{note.to_string()}</dd></div> }
        .into_any()
}

pub fn cases_note(cases: Cases) -> String {
    let part = |count: Option<i64>, word: &str| count.map(|count| format!("{} {word}", thousands(count)));
    let parts = [part(cases.passed, "passed"), part(cases.failed, "failed"), part(cases.discarded, "discarded")];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn tiles(it: &Figures) -> AnyView {
    let note = |parts: [Option<String>; 2]| {
        parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    };
    let lacking = |runs: i64| (runs > 0).then(|| format!("unknown for {}", counted(runs, "run")));
    let median = it.median_run_cost_usd.map(|cost| format!("median run {cost}"));
    view! {
        <dl class="tiles">
            {tile("Cost", total_cost(it), note([it.estimated_cost_usd.map(|part| format!("{part} of it estimated")).or(median), lacking(it.runs_without_cost)]))}
            {tile("Runs", count(Some(it.runs)), format!("{} found nothing", thousands(it.empty_runs)))}
            {tile("Findings", count(Some(it.findings)), format!("in {}", counted(it.groups, "group")))}
            {tile("Tokens", large(it.tokens), it.tokens.filter(|tokens| *tokens >= 1_000_000).map(thousands).unwrap_or_default())}
            {tile("Agent hours", hours(it.agent_hours), "")}
            {tile("Cases", large(it.cases.total()), note([Some(cases_note(it.cases)), lacking(it.runs_without_cases)]))}
        </dl>
    }
    .into_any()
}
