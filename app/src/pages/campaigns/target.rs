//! One target: the work on it as that goes, its tries, its brief and its suite.

use std::collections::BTreeMap;

use casebook_api::{campaigns::Assignment, versions};
use casebook_model::{
    campaigns::{TargetRow, TargetState},
    ids::TargetId,
    proof::suite::Suite,
};
use casebook_service::TargetDetail;

use super::state_label;
use crate::prelude::*;

pub(super) fn outcome_label(it: &Assignment) -> Label {
    match it.ending {
        Some(ending) => Label::plain(ending.label()),
        None if it.is_running => state_label(TargetState::Running),
        None if it.is_stopping => Label::plain("Told to stop"),
        None => Label::mark(Tone::Warn, "No news from its worker"),
    }
}

pub fn unsandboxed_label(it: &Assignment) -> Option<Label> {
    (it.sandboxed == Some(false)).then(|| Label::tag("no sandbox"))
}

pub(super) fn share(it: &Assignment) -> Figure {
    Figure::money(it.share_usd).or("")
}

pub fn sandbox_use(it: &Assignment) -> AnyView {
    match it.sandboxed {
        Some(true) => "Used".into_any(),
        Some(false) => view! { <Badge label=Label::mark(Tone::Warn, "No sandbox") /> }.into_any(),
        None => view! { <FigureText figure=Figure::text(None::<String>) /> }.into_any(),
    }
}

pub async fn show(visit: Visit, Path(id): Path<TargetId>) -> Reply {
    let detail = visit.service().campaigns().target(&visit.actor, id).await?;
    if visit.guest.wants_live_part {
        return Ok(visit.fragment(|| view! { <Standing detail /> }));
    }
    let brief = visit.service().campaigns().brief(&visit.actor, id).await?;
    Ok(visit.page(&detail.row.name.clone(), || view! { <TargetPage detail brief /> }))
}

#[component]
fn TargetPage(detail: TargetDetail, brief: String) -> impl IntoView {
    let suite = detail.suite.clone();
    let standing = view! { <Standing detail /> };
    view! {
        <LivePart>{standing}</LivePart>
        <CodeBlock title="The brief: the instructions that an agent would get now" code=brief />
        {suite.map(|suite| view! { <KeptSuite suite /> })}
    }
}

/// The latest first, so that the top of the page is always current.
#[component]
fn Steps(it: Assignment) -> impl IntoView {
    let title = if it.is_running { "Now" } else { "Its last steps, the latest first" };
    let spent = Figure::money(it.progress.spent_usd).or("not known yet");
    let share = it.share_usd.map(|share| format!(", of its share of {share}"));
    let spend =
        (it.is_running && !it.is_rerun).then(|| view! { <p>"Spent so far: "<FigureText figure=spent />{share}</p> });
    let is_silent = it.progress.steps.is_empty();
    let steps = it.progress.steps.into_iter().rev().map(|step| view! { <li>{step}</li> }).collect_view();
    (it.is_running || !is_silent).then(|| {
        view! {
            <section>
                <h2>{title}</h2>
                {spend}
                {is_silent.then(|| view! { <p class="muted">"Nothing has been printed yet."</p> })}
                <ol class="steps" aria-label="Steps, the latest first">{steps}</ol>
            </section>
        }
    })
}

#[component]
fn Standing(detail: TargetDetail) -> impl IntoView {
    let TargetDetail { row, assignments, can_steer, .. } = detail;
    let columns = Columns::of(&assignments)
        .plain("Started", |it| view! { <Moment at=it.started_at /> })
        .plain("By", |it| if it.is_rerun { "The saved test suite" } else { "An agent" })
        .plain("Worker", |it| it.worker.clone())
        .plain("Outcome", |it| view! { <Badge label=outcome_label(it) /> })
        .plain("Sandbox", |it| it.ending.map(|_| sandbox_use(it)))
        .when(assignments.iter().any(|it| it.share_usd.is_some()), |all| all.figure("Share of the budget", share))
        .plain("Run", |it| it.run.map(|run| view! { <Link to=to::run(run) text=format!("Run {run}") /> }))
        .plain("Note", |it| it.note.as_deref().map(sentence));
    view! {
        <p class="meta">
            <Badge label=state_label(row.state) />
            <Link to=to::campaign(&row.campaign) text=&row.campaign />
            <RepoLink name=&row.repo />
            {row.finding.map(|id| view! { <FindingLink id /> })}
        </p>
        <div class="heading"><h1>{row.name.clone()}</h1>{can_steer.then(|| view! { <Steering row=row.clone() /> })}</div>
        <Notice text=row.note.as_deref().map(sentence) />
        <Notice text=row.budget_wait.clone() />
        {assignments.first().map(|latest| view! { <Steps it=latest.clone() /> })}
        <section><h2>"Runs"</h2><Table name="Tries" columns /></section>
        <RefusedHosts assignments=assignments.clone() />
    }
}

/// What the sandbox's proxy refused, summed over these assignments.
#[component]
pub fn RefusedHosts(assignments: Vec<Assignment>) -> impl IntoView {
    let mut requests_by_host: BTreeMap<String, i64> = BTreeMap::new();
    for refused in assignments.into_iter().flat_map(|it| it.refused) {
        *requests_by_host.entry(refused.host).or_default() += i64::from(refused.requests);
    }

    let rows = Vec::from_iter(requests_by_host);
    let columns = Columns::of(&rows)
        .plain("Host", |(host, _)| host.clone())
        .count("Requests", |(_, requests)| Some(*requests))
        .plain("Flag that allows it", |(host, _)| view! { <code>{allow_flag(host)}</code> });
    (!rows.is_empty()).then(|| {
        view! {
            <section>
                <h2>"Refused hosts"</h2>
                <p class="muted">
                    "The sandbox blocked requests to these hosts. The code under test can ask for any host, so allow only one that you trust, by giving its flag to "
                    <code>"casebook worker"</code>"."
                </p>
                <Table name="Refused hosts" columns />
            </section>
        }
    })
}

/// As it is typed in a shell, where the brackets of an IPv6 address need quotes.
fn allow_flag(host: &str) -> String {
    if host.contains(['[', ']']) { format!("--allow-host '{host}'") } else { format!("--allow-host {host}") }
}

#[component]
fn Steering(row: TargetRow) -> impl IntoView {
    let queue = match row.state {
        TargetState::Proposed => Some("Approve"),
        TargetState::Queued if row.is_broken && row.is_rerun => Some("Have an agent mend the suite"),
        TargetState::Running | TargetState::Queued => None,
        _ if row.is_broken => Some("Have an agent mend the suite"),
        _ => Some("Give this target to an agent again"),
    };
    let hidden = vec![("target", row.id.to_string())];
    let seen = vec![versions::target(row.id, row.state)];
    view! {
        <Form action=to::campaign(&row.campaign) layout=Layout::Row hidden seen>
            {queue.map(|label| view! { <button name="do" value="queue">{label}</button> })}
            {(row.state == TargetState::Running).then(|| view! { <button name="do" value="stop">"Stop, and keep what it has found"</button> })}
            {(row.state != TargetState::Dismissed).then(|| view! { <button name="do" value="dismiss">"Dismiss"</button> })}
        </Form>
    }
}

#[component]
fn KeptSuite(suite: Suite) -> impl IntoView {
    let covers = (!suite.covers.is_empty()).then(|| format!("It tests {}.", suite.covers.join(", ")));
    let commands = [("Prepared with", suite.prepare), ("Run with", suite.command)];
    view! {
        <section>
            <h2>"The saved test suite"</h2>
            <p class="muted">{covers}" To replace it with your own, import a "<code>"suite.json"</code>" that names this target."</p>
            {commands.map(|(title, code)| code.map(|code| view! { <CodeBlock title code /> }))}
            {suite.files.iter().map(|(path, code)| view! { <CodeBlock title=path code language=path /> }).collect_view()}
        </section>
    }
}
