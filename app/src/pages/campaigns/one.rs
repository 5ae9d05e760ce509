//! One campaign. Its upper part keeps itself current.

use casebook_api::campaigns::Campaign;
use casebook_model::{
    campaigns::{
        AgentRole, TargetRow, TargetState,
        budget::{Budget, BudgetState},
    },
    findings::query::qualified,
    ids::TargetId,
    money::Usd,
    reports::{Filter, Report},
};
use casebook_service::Error;
use chrono::NaiveDate;
use serde::Deserialize;

use super::{
    controls::{BudgetForm, PauseButton, ProposedTargets, RerunForm, ScheduleForm},
    progress, spent, state_label,
    target::{outcome_label, share, unsandboxed_label},
};
use crate::{
    pages::{
        dashboard::{
            Dashboard, PerDollar,
            filter::{RangeFilter, filter, filtered, load},
        },
        report::budgets::BudgetWarnings,
        repos::RepoTable,
    },
    prelude::*,
};

const SHOWN: usize = 300;

#[derive(Deserialize)]
struct Address {
    state: Option<TargetState>,
    /// How many groups were left out of the checks that were just asked for.
    without_source: Option<i64>,
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Reply {
    let campaign = visit.service().campaigns().list(&visit.actor, Some(&name)).await?.pop().map(Arc::new);
    let Address { state: only, without_source } = visit.guest.query()?;
    if visit.guest.wants_live_part {
        return Ok(visit.fragment(|| campaign.map(|campaign| view! { <Standing campaign only /> })));
    }
    let report = load(&visit, &Filter { campaign: Some(name.clone()), repo: None, ..filter(&visit)? }).await?;
    let today = visit.service().now().date_naive();
    let Some(campaign) = campaign else {
        if !report.campaigns.contains(&name) {
            return Err(Error::NotFound(format!("the campaign `{name}`")).into());
        }
        return Ok(visit.page(&name, || view! { <ImportedCampaignPage name=name.clone() report today /> }));
    };
    let left_out = without_source.map(|count| {
        format!("No second opinion was asked for {}, because the code to test is not known.", counted(count, "finding"))
    });
    Ok(visit
        .page(&name, || view! { <Notice tone=Tone::Warn text=left_out /><CampaignPage campaign only report today /> }))
}

/// A campaign whose runs were made elsewhere, so that it has no targets.
#[component]
fn ImportedCampaignPage(name: String, report: Arc<Report>, today: NaiveDate) -> impl IntoView {
    view! {
        <div class="heading">
            <h1>{name}<Badge label=Label::tag("Imported") /></h1>
            <Link look="button" to=filtered(to::report(), &report.filter) text="Cost and yield" />
        </div>
        <BudgetWarnings budgets=report.budgets.clone() />
        <RangeFilter report=report.clone() today has_one_campaign=true />
        <Dashboard report=report.clone() />
        <PerDollar report=report.clone() />
        {(!report.repos.is_empty()).then(|| view! { <RepoTable report /> })}
    }
}

/// `only` is the state of the targets to list.
#[component]
fn CampaignPage(
    campaign: Arc<Campaign>,
    only: Option<TargetState>,
    report: Arc<Report>,
    today: NaiveDate,
) -> impl IntoView {
    let it = || campaign.clone();
    let may_steer = viewer().can_somewhere(Ability::Manage);
    let repos = Columns::of(&campaign.repos)
        .plain("Repo", |it| view! { <RepoLink name=&it.repo /> })
        .plain("Code", |it| view! { <span class="outside">{it.source.describe()}</span> })
        .plain("Revision for agents", |it| {
            it.pinned.as_deref().map_or("none yet".into(), |it| it.chars().take(12).collect::<String>())
        })
        .plain("Leads", |it| view! { <Link to=to::leads().with("repo", &it.repo) text="See the leads" /> });
    let adding =
        to::campaigns().with("campaign", &campaign.name).with_some("repo", campaign.repos.first().map(|it| &it.repo));
    let has_runs = report.campaigns.contains(&campaign.name);
    let has_testers = campaign.targets.iter().any(|row| row.role == AgentRole::Tester);
    let standing = view! { <Standing campaign=it() only /> };
    view! {
        <div class="heading">
            <h1>{campaign.name.clone()}</h1>
            <div class="actions">
                <Link look="button" to=filtered(to::report(), &report.filter) text="Cost and yield" />
                {may_steer.then(|| view! { <a class="button" href=format!("{adding}#add")>"Add targets"</a> })}
                {campaign.can_pause.then(|| view! { <PauseButton campaign=it() /> })}
            </div>
        </div>
        <LivePart>{standing}</LivePart>
        {has_runs.then(|| view! {
            <div class="heading"><h2>"Results"</h2><RangeFilter report=report.clone() today has_one_campaign=true /></div>
            <Dashboard report=report.clone() />
            <PerDollar report=report.clone() />
        })}
        <section><h2>"Repos"</h2><Table name="Repos" columns=repos /></section>
        {viewer().can_everywhere(Ability::Manage).then(|| view! { <BudgetForm campaign=it() /> })}
        {(may_steer && campaign.targets.iter().any(|row| row.has_suite)).then(|| view! { <RerunForm campaign=it() /> })}
        {(campaign.can_pause && has_testers).then(|| view! { <ScheduleForm campaign=it() /> })}
    }
}

fn budget_note(budget: &Budget) -> String {
    let article = if budget.is_default { "the default" } else { "a" };
    format!("of {article} {} budget", budget.budget_usd)
}

fn reserved_note(budget: &Budget) -> String {
    let free = format!("{} is free", budget.free());
    if budget.lapsed_usd > Usd::default() {
        format!("{} of it is held by workers that have gone silent; {free}", budget.lapsed_usd)
    } else {
        free
    }
}

#[component]
fn Standing(campaign: Arc<Campaign>, only: Option<TargetState>) -> impl IntoView {
    let (parts, words) = progress(&campaign);
    let budget = campaign.budget_in_force();
    let warning = match budget {
        Some(it) if it.state != BudgetState::Within || it.runs_without_cost > 0 || it.assumed_usd > Usd::default() => {
            Some(it.describe())
        }
        _ => None,
    };
    let wait = campaign.budget_wait().map(|why| {
        let waiting = campaign.targets.iter().filter(|row| row.budget_wait.is_some()).count();
        format!("Waiting for budget: {}. {why}", counted(waiting as i64, "target"))
    });
    let count = |state: TargetState| Figure::count(Some(campaign.count(state)));
    let failed =
        Some(campaign.count(TargetState::Failed)).filter(|count| *count > 0).map(|count| format!("{count} failed"));
    let no_budget =
        if viewer().can_everywhere(Ability::Read) { "no budget is set" } else { "in the repos that you can see" };
    let schedule = campaign.schedule.as_ref().zip(campaign.next_tick).map(|(schedule, next)| {
        let next = if campaign.paused {
            "None runs while the campaign is paused.".into()
        } else {
            next.format("Next: %-d %b %Y, %H:%M.").to_string()
        };
        view! { <p class="muted"><Spans text=format!("The test suites run at {}. {next}", schedule.describe()) /></p> }
    });
    let findings = Figure::count(Some(campaign.targets.iter().map(|it| it.findings).sum()));
    view! {
        <p class="with-bar wide"><b>{campaign.status()}</b><Bar parts label=&words /><span class="muted">{words.clone()}</span></p>
        {schedule}
        <Notice tone=Tone::Warn text=warning />
        <Notice text=wait />
        <dl class="tiles">
            <Tile label="Queued" figure=count(TargetState::Queued) />
            <Tile label="Running" figure=count(TargetState::Running) />
            <Tile label="Done" figure=count(TargetState::Done) note=failed.unwrap_or_default() />
            <Tile label="Reports" figure=findings.linked(to::search(&qualified("campaign", &campaign.name)).with("each", true)) />
            <Tile label="Spent" figure=spent(&campaign) note=budget.map_or(no_budget.into(), budget_note) />
            {budget.map(|it| view! { <Tile label="Reserved" figure=Figure::money(Some(it.reserved_usd)) note=reserved_note(it) /> })}
        </dl>
        <ProposedTargets campaign=campaign.clone() />
        <Workers campaign=campaign.clone() />
        <Targets campaign=campaign.clone() only />
    }
}

#[component]
fn Workers(campaign: Arc<Campaign>) -> impl IntoView {
    let target = |id: TargetId| {
        campaign.targets.iter().find(|row| row.id == id).map(|row| view! { <Link to=to::target(id) text=&row.name /> })
    };
    let columns = Columns::of(&campaign.workers[..campaign.workers.len().min(SHOWN)])
        .plain("Worker", |it| it.worker.clone())
        .plain("Latest target", |it| target(it.target))
        .plain("Since", |it| view! { <Moment at=it.started_at /> })
        .plain("State", |it| view! { <Badge label=outcome_label(it) /><Badge label=unsandboxed_label(it) /> })
        .plain(
            "Doing now",
            |it| if it.is_running { it.progress.steps.last().map(|step| clipped(step, 60)) } else { None },
        )
        .when(campaign.workers.iter().any(|it| it.share_usd.is_some()), |all| all.figure("Share of the budget", share));
    let first_queued = campaign.targets.iter().find(|row| row.state == TargetState::Queued);
    let waiting = if campaign.waits_for_worker() { first_queued } else { None };
    let hint = waiting.map(|row| {
        let work = if row.is_rerun { "--replays" } else { "--preset claude --jobs 2" };
        let code = format!("casebook worker --server {} {work}", viewer().guest.home());
        view! { <CodeBlock title="Start a worker, with a worker's token in CASEBOOK_TOKEN" code /> }
    });
    view! {
        {hint}
        {(!campaign.workers.is_empty()).then(|| view! { <section><h2>"Workers"</h2><Table name="Workers" columns /></section> })}
    }
}

#[component]
fn Targets(campaign: Arc<Campaign>, only: Option<TargetState>) -> impl IntoView {
    let is_listed =
        |row: &&TargetRow| row.state != TargetState::Proposed && only.is_none_or(|state| row.state == state);
    let mut rows: Vec<&TargetRow> = campaign.targets.iter().filter(is_listed).collect();
    rows.sort_by_key(|row| row.state);
    let filter = |state: &TargetState| {
        (campaign.count(*state) > 0)
            .then(|| view! { " "<Link to=to::campaign(&campaign.name).with("state", state) text=state.label() /> })
    };
    let more = (rows.len() > SHOWN || only.is_some()).then(|| {
        view! {
            <p class="muted">
                {format!("{} of {} are shown. Show only:", rows.len().min(SHOWN), campaign.targets.len())}
                {TargetState::ALL.iter().map(filter).collect_view()}
            </p>
        }
    });
    rows.truncate(SHOWN);
    let columns = Columns::of(&rows)
        .plain("State", |it| view! { <Badge label=state_label(it.state) /><Badge label=it.is_rerun.then(|| Label::tag("re-run")) /> })
        .plain("Target", |it| view! { <Link to=to::target(it.id) text=&it.name /> })
        .plain("Repo", |it| view! { <RepoLink name=&it.repo /> })
        .count("Runs", |it| Some(it.runs))
        .count("Reports", |it| Some(it.findings))
        .figure("Cost", |it| Figure::money(it.cost_usd).or(if it.runs == 0 { "" } else { "not recorded" }))
        .plain("Note", |it| view! { <span class="muted">{it.note.as_deref().map(|note| sentence(&clipped(note, 160)))}</span> });
    view! { <section><h2>"Targets"</h2>{more}<Table name="Targets" columns /></section> }
}
