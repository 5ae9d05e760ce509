//! The list of runs, and one run.

use casebook_api::{campaigns::Assignment, findings::FindingRow, ingest::RunRow};
use casebook_model::{findings::cases::Cases, ids::RunId, spend::price::Basis};
use casebook_service::{CostedSpend, RunDetail, WeighedResult};
use serde::Deserialize;

use super::{
    campaigns::target::{RefusedHosts, sandbox_use, unsandboxed_label},
    dashboard::filter::filter,
    properties::{Assurances, assurance_label},
};
use crate::prelude::*;

#[derive(Deserialize)]
struct Address {
    before: Option<RunId>,
}

pub async fn list(visit: Visit) -> Reply {
    let Address { before } = visit.guest.query()?;
    let filter = filter(&visit)?;
    let page = visit.service().ingest().runs(&visit.actor, &filter, before).await?;
    let title = if filter.parts().is_empty() { "Runs".into() } else { format!("Runs: {}", filter.describe()) };
    let older = page.next.map(|id| visit.guest.here.clone().with("before", id));
    Ok(visit.page(&title, || {
        view! {
            <div class="heading">
                <h1>{title.clone()}</h1>
                {viewer().can_everywhere(Ability::Manage).then(|| view! { <Link to=to::prune() text="Prune old runs" /> })}
            </div>
            <RunTable runs=page.runs with_repo=filter.repo.is_none() />
            <p>{older.map(|to| view! { <Link to text="Older runs" /> })}</p>
        }
    }))
}

fn name(run: &RunRow) -> String {
    run.target.clone().unwrap_or_else(|| format!("Run {}", run.id))
}

fn run_cost(RunRow { figures, .. }: &RunRow) -> Figure {
    Figure::cost(figures.cost_usd, figures.estimated_cost_usd, figures.unpriced)
}

#[component]
pub fn RunTable(runs: Vec<RunRow>, with_repo: bool) -> impl IntoView {
    let columns = Columns::of(&runs)
        .plain("Target", |it| view! { <Link to=to::run(it.id) text=name(it) /> })
        .when(with_repo, |all| all.plain("Repo", |it| view! { <RepoLink name=&it.repo is_sample=it.sample /> }))
        .plain("Finished", |it| view! { <Moment at=it.finished_at /> })
        .count("Reports", |it| Some(it.figures.findings))
        .figure("Cost", run_cost)
        .count("Tokens", |it| it.figures.tokens)
        .figure("Agent time", |it| Figure::duration(it.figures.duration_ms))
        .count("Test cases", |it| it.figures.cases.total());
    view! {
        <Table name="Runs" columns />
        {runs.is_empty().then(|| view! {
            <EmptyState title="No runs yet"><a href=to::import()>"Import a campaign"</a>", or let a worker upload one."</EmptyState>
        })}
    }
}

pub fn with_cases<T>(columns: Columns<'_, T>, cases: fn(&T) -> Cases) -> Columns<'_, T> {
    columns
        .count("Passed", |it| cases(it).passed)
        .count("Failed", |it| cases(it).failed)
        .count("Discarded", |it| cases(it).discarded)
}

pub async fn show(visit: Visit, Path(id): Path<RunId>) -> Reply {
    let detail = visit.service().ingest().run(&visit.actor, id).await?;
    Ok(visit.page(&name(&detail.run), || view! { <RunPage detail /> }))
}

#[component]
fn RunPage(detail: RunDetail) -> impl IntoView {
    let RunDetail { run, summary, spend, properties, findings, sources, assignment } = detail;
    let id = run.id;
    let figures = &run.figures;
    let files = Columns::of(&sources)
        .plain("Name", |it| view! { <Link to=to::run_file(id, &it.sha256) text=&it.name /> })
        .figure("Bytes", |it| Figure::count(Some(it.bytes)));
    view! {
        <p class="muted"><RepoLink name=&run.repo />{format!(" · run {id}")}</p>
        <h1>{name(&run)}<Badge label=sample_label(run.sample) /><Badge label=assignment.as_ref().and_then(unsandboxed_label) /></h1>
        <dl class="tiles">
            <Tile label="Cost" figure=run_cost(&run) />
            <Tile label="Reports" figure=Figure::count(Some(figures.findings)) />
            <Tile label="Tokens" figure=Figure::large(figures.tokens) />
            <Tile label="Agent time" figure=Figure::duration(figures.duration_ms) note=run.turns.map(|it| counted(it, "turn")).unwrap_or_default() />
            <Tile label="Test cases" figure=Figure::large(figures.cases.total()) note=cases_note(figures.cases) />
        </dl>
        <RunFacts run=run.clone() assignment=assignment.clone() />
        <RunFindings id count=figures.findings rows=findings />
        {(!properties.is_empty()).then(|| view! { <RunProperties properties /> })}
        {(!spend.is_empty()).then(|| view! { <RunSpend spend model=run.model.clone() /> })}
        <RefusedHosts assignments=Vec::from_iter(assignment) />
        {summary.map(|text| view! { <section><h2>"Summary"</h2><Markdown text /></section> })}
        {run.pruned_at.map(|at| view! { <p class="muted">"Its files were pruned on "<Moment at />"."</p> })}
        {(!sources.is_empty()).then(|| view! { <section><h2>"Files"</h2><Table name="Files" columns=files /></section> })}
    }
}

#[component]
fn RunFacts(run: RunRow, assignment: Option<Assignment>) -> impl IntoView {
    let started = run.started_at;
    let finished = run.finished_at;
    view! {
        <dl class="facts">
            <TextFact label="Agent" text=run.agent />
            <TextFact label="Model" text=run.model />
            <TextFact label="Revision" text=run.revision />
            {run.branch.map(|text| view! { <TextFact label="Branch" text /> })}
            <TextFact label="Campaign" text=run.campaign.unwrap_or("none".into()) />
            {assignment.map(|it| {
                let sandbox = sandbox_use(&it);
                view! {
                    <Fact label="Target"><Link to=to::target(it.target) text=format!("Target {}", it.target) /></Fact>
                    <TextFact label="Worker" text=it.worker />
                    <Fact label="Sandbox">{sandbox}</Fact>
                }
            })}
            <Fact label="Started"><Moment at=started /></Fact>
            <Fact label="Finished"><Moment at=finished /></Fact>
            <TextFact label="Id" text=run.key />
        </dl>
    }
}

/// `rows` are the first of `count`.
#[component]
fn RunFindings(id: RunId, count: i64, rows: Vec<FindingRow>) -> impl IntoView {
    let rest = (count > rows.len() as i64).then(|| view! {
        <p class="muted">"Not all are shown. "<Link to=to::search(&format!("run:{id}")) text="Search them in the queue" /></p>
    });
    view! {
        <section>
            <h2>"Reports"</h2>
            {(count == 0).then(|| view! { <p class="muted">"This run found nothing."</p> })}
            {(count > 0).then(|| view! { <FindingLines rows /> })}
            {rest}
        </section>
    }
}

#[component]
fn RunProperties(mut properties: Vec<WeighedResult>) -> impl IntoView {
    properties.sort_by_key(|it| it.result.is_plain());
    let result = |it: &WeighedResult| {
        view! {
            <Badge label=assurance_label(it.assurance) />
            {it.result.note.as_deref().map(|note| view! { <div class="muted">{clipped(note, 120)}</div> })}
        }
    };
    let columns = Columns::of(&properties)
        .text(
            "Property",
            |it| it.result.name.clone(),
            |it| view! { <Link to=to::property(it.property) text=&it.result.name /> },
        )
        .text("Result", |it| (it.assurance as u8).to_string(), result);
    let all = properties.iter().map(|it| it.assurance).collect();
    view! {
        <section>
            <h2>"Properties"</h2>
            <Assurances all />
            <Table name="Properties" columns=with_cases(columns, |it| it.result.cases) sortable=true />
        </section>
    }
}

/// `model` is the run's own, for spend that names none.
#[component]
fn RunSpend(spend: Vec<CostedSpend>, model: Option<String>) -> impl IntoView {
    let cost = |CostedSpend { cost, .. }: &CostedSpend| {
        let estimated = if cost.basis == Basis::Estimated { cost.usd } else { None };
        Figure::cost(cost.usd, estimated, cost.basis == Basis::Unpriced)
    };
    let columns = Columns::of(&spend)
        .plain("Model", |it| view! { <FigureText figure=Figure::text(it.used.model.as_ref().or(model.as_ref())) /> })
        .count("Input tokens", |it| it.used.input_tokens)
        .count("Cache write", |it| it.used.cache_write_tokens)
        .count("Cache read", |it| it.used.cache_read_tokens)
        .count("Output tokens", |it| it.used.output_tokens)
        .count("All tokens", |it| it.used.tokens())
        .figure("Cost", cost);
    view! { <section><h2>"Spend"</h2><Table name="Spend" columns /></section> }
}
