//! The list of campaigns, and the form that adds targets.

pub mod controls;
pub mod one;
pub mod target;

use casebook_api::campaigns::{Campaign, ImportedCampaign, RepoPlan};
use casebook_model::{campaigns::TargetState, mistake::InField, proof::code_source::CodeSource};
use casebook_service::TargetsRequest;

use crate::prelude::*;

fn tone(state: TargetState) -> &'static str {
    match state {
        TargetState::Running => "confirmed",
        TargetState::Proposed => "discuss",
        TargetState::Failed => "rejected",
        TargetState::Done => "merged",
        TargetState::Queued | TargetState::Dismissed => "unreviewed",
    }
}

fn state_label(state: TargetState) -> Label {
    Label::stage(tone(state), state.label())
}

fn spent(it: &Campaign) -> Figure {
    let figure = Figure::money(it.spent_usd);
    if it.targets.iter().all(|it| it.runs == 0) { figure.or("nothing yet") } else { figure }
}

/// The parts of a bar, and its words.
fn progress(it: &Campaign) -> ([(&'static str, f64); 3], String) {
    let all = it.targets.len() as i64 - it.count(TargetState::Dismissed) - it.count(TargetState::Proposed);
    let states = [TargetState::Done, TargetState::Running, TargetState::Failed];
    (
        states.map(|state| (tone(state), percent(it.count(state), all))),
        format!("{} of {all} done", it.count(TargetState::Done)),
    )
}

pub async fn show(visit: Visit) -> Reply {
    let campaigns = visit.service().campaigns().list(&visit.actor, None).await?;
    let given = visit.guest.query()?;
    let imported = visit.service().campaigns().imported_campaigns(&visit.actor).await?;
    Ok(visit.page("Campaigns", || view! { <CampaignsPage campaigns imported given /> }))
}

pub async fn add(visit: Visit, form: Typed) -> Handled {
    let source = form
        .text("source")
        .map(|it| if it.contains(['/', ':']) { CodeSource::Git(it) } else { CodeSource::Package(it) });
    let repo = form.text("repo").unwrap_or_default();
    let revision = form.text("revision");
    let base = RepoPlan { repo, source, revision, targets: Vec::new(), plan: form.is_ticked("plan") };
    let repos = casebook_formats::targets::read(form.get("targets").as_bytes(), base).in_field("targets")?;
    let request =
        TargetsRequest { campaign: form.text("campaign"), repos, again: false, budget_usd: form.parsed("budget_usd")? };
    Ok(Outcome::go(to::campaign(&visit.service().campaigns().add_targets(&visit.actor, &request).await?.campaign)))
}

/// `given` is what the address puts in the form.
#[component]
fn CampaignsPage(campaigns: Vec<Campaign>, imported: Vec<ImportedCampaign>, given: Typed) -> impl IntoView {
    let targets = |it: &Campaign| {
        let (parts, words) = progress(it);
        view! { <span class="with-bar"><Bar parts label=&words />{words.clone()}</span> }
    };
    let columns = Columns::of(&campaigns)
        .plain("Campaign", |it| view! { <Link to=to::campaign(&it.name) text=&it.name /> })
        .plain("Status", |it| it.status())
        .plain("Targets", targets)
        .count("Repos", |it| Some(it.repos.len() as i64))
        .count("Reports", |it| Some(it.targets.iter().map(|it| it.findings).sum()))
        .figure("Spent", spent)
        .figure("Reserved", |it| Figure::money(it.budget_in_force().map(|it| it.reserved_usd)).or(""))
        .figure("Budget", |it| Figure::money(it.budget_in_force().map(|it| it.budget_usd)).or("none"));
    view! {
        <h1>"Campaigns"</h1>
        <Table name="Campaigns" columns />
        {(campaigns.is_empty() && imported.is_empty()).then(|| view! {
            <EmptyState title="No campaign has targets yet">
                "An admin adds targets, and "<code>"casebook worker"</code>" gives each to your coding agent."
            </EmptyState>
        })}
        {(!imported.is_empty()).then(|| view! { <Imported imported /> })}
        {viewer().can_somewhere(Ability::Manage).then(|| view! { <NewTargets values=given /> })}
    }
}

#[component]
fn Imported(imported: Vec<ImportedCampaign>) -> impl IntoView {
    let name = |it: &ImportedCampaign| match &it.name {
        Some(name) => Either::Left(view! { <Link to=to::campaign(name) text=name /> }),
        None => Either::Right("Runs with no campaign"),
    };
    let columns = Columns::of(&imported)
        .plain("Campaign", name)
        .count("Repos", |it| Some(it.repos))
        .count("Runs", |it| Some(it.runs))
        .money("Spent", |it| it.spent_usd)
        .count("Runs with no cost", |it| Some(it.runs_without_cost))
        .figure("Budget", |it| Figure::money(it.budget.as_ref().map(|it| it.budget_usd)).or("none"));
    view! { <section><h2>"Imported campaigns"</h2><Table name="Imported campaigns" columns /></section> }
}

#[component]
fn NewTargets(values: Typed) -> impl IntoView {
    let listing = r#"The modules or paths to test, one on each line. After ` # ` you may say how to test one. Or JSON that names its own repos: `{"numpy": {"type": "pypi", "modules": ["numpy"]}}`"#;
    view! {
        <Form action=to::campaigns() layout=Layout::Fields values>
            <h2 id="add">"Add targets"</h2>
            <Field label="Campaign" name="campaign" hint="A new name starts a new campaign." />
            <Field label="Repo" name="repo" />
            <Field label="Code" name="source" hint="A git URL, a name on PyPI, crate:NAME or npm:NAME. Leave it empty to use the code that the campaign or the repo already names." />
            <Field label="Revision" name="revision" hint="Leave it empty for the latest. Every agent of the campaign tests the same revision." />
            <Field label="Budget, in dollars" name="budget_usd" kind=Kind::Number hint="Each agent gets a share. Leave it empty to keep the campaign's budget; a new campaign then has no limit." />
            <TextArea label="Targets" name="targets" rows=4 hint=listing />
            <Tick label="Have a planner read the leads and propose targets" name="plan" />
            <div class="actions"><button class="primary">"Queue the targets"</button></div>
        </Form>
    }
}
