//! The forms that steer a campaign.

use casebook_api::{
    campaigns::{Campaign, Schedule},
    versions,
};
use casebook_model::{
    campaigns::{TargetRow, TargetState, effort::Effort},
    ids::TargetId,
};
use casebook_service::{RerunRequest, TargetAction};

use crate::{pages::report::budgets, prelude::*};

pub async fn act(visit: Visit, Path(name): Path<String>, form: Typed) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let targets = form.ids("target", TargetId)?;
    match form.get("do") {
        verb @ ("pause" | "resume") => service.campaigns().pause_campaign(actor, &name, verb == "pause").await?,
        "queue" => service.campaigns().steer_targets(actor, &targets, TargetAction::Queue).await?,
        "stop" => {
            service.campaigns().steer_targets(actor, &targets, TargetAction::Stop).await?;
            if let [only] = targets[..] {
                return Ok(Outcome::go(to::target(only)));
            }
        }
        "dismiss" => service.campaigns().steer_targets(actor, &targets, TargetAction::Dismiss).await?,
        "rerun" => {
            let request = RerunRequest {
                repo: form.text("repo"),
                revision: form.text("revision"),
                only_changed: form.is_ticked("changed"),
                cases: form.number("cases")?,
                minutes: form.number("minutes")?,
            };
            service.campaigns().rerun_campaign(actor, &name, &request).await?;
        }
        "schedule" => {
            let (cases, minutes) = (form.number("cases")?, form.number("minutes")?);
            let schedule = Schedule { cron: form.get("cron").trim().into(), cases, minutes };
            service.campaigns().set_schedule(actor, &name, Some(schedule)).await?;
        }
        "unschedule" => drop(service.campaigns().set_schedule(actor, &name, None).await?),
        _ => return Err(Failure::invalid("the form names no action")),
    }
    Ok(Outcome::go(to::campaign(&name)))
}

#[component]
pub fn PauseButton(campaign: Arc<Campaign>) -> impl IntoView {
    let (action, label) = if campaign.paused { ("resume", "Resume") } else { ("pause", "Pause") };
    view! {
        <Form action=to::campaign(&campaign.name) name="pause" layout=Layout::Row><button name="do" value=action>{label}</button></Form>
    }
}

#[component]
pub fn ProposedTargets(campaign: Arc<Campaign>) -> impl IntoView {
    let may_steer = viewer().can_somewhere(Ability::Manage);
    let rows: Vec<TargetRow> =
        campaign.targets.iter().filter(|row| row.state == TargetState::Proposed).cloned().collect();
    let seen = rows.iter().map(|row| versions::target(row.id, row.state)).collect();
    let line = move |row: TargetRow| {
        view! {
            <li>
                {may_steer.then(|| view! { <RowTick name="target" id=row.id.0 label=format!("Choose {}", row.name) /> })}
                <div>
                    <b>{row.name}</b><Badge label=Label::tag(row.repo) />
                    <p class="muted">{row.check.map(|text| view! { <Spans text /> })}</p>
                </div>
            </li>
        }
    };
    (!rows.is_empty()).then(|| {
        view! {
            <Form action=to::campaign(&campaign.name) name="proposed" layout=Layout::Stack seen>
                <h2>"Targets proposed by the planner"</h2>
                <ul class="lines">{rows.into_iter().map(line).collect_view()}</ul>
                {may_steer.then(|| view! {
                    <div class="actions">
                        <button class="primary" name="do" value="queue">"Approve the ticked targets"</button>
                        <button name="do" value="dismiss">"Dismiss the ticked targets"</button>
                    </div>
                })}
            </Form>
        }
    })
}

#[component]
pub fn BudgetForm(campaign: Arc<Campaign>) -> impl IntoView {
    let value = campaign.budget.as_ref().map(|it| it.budget_usd.dollars().to_string()).unwrap_or_default();
    let hidden = vec![("campaign", campaign.name.clone())];
    let seen = campaign.budget.iter().map(budgets::version).collect();
    view! {
        <Form action=to::budgets() hidden seen>
            <Field label="Budget, in dollars" name="dollars" kind=Kind::Number value />
            <button>"Set the budget"</button>
        </Form>
    }
}

#[component]
fn LengthFields(effort: Effort) -> impl IntoView {
    let [cases, minutes] =
        [effort.cases, effort.minutes].map(|number| number.map(|it| it.to_string()).unwrap_or_default());
    view! {
        <Field label="Test cases for each property" name="cases" kind=Kind::Number value=cases placeholder="As usual" />
        <Field label="Minutes for each suite" name="minutes" kind=Kind::Number value=minutes placeholder="No limit" />
    }
}

#[component]
pub fn RerunForm(campaign: Arc<Campaign>) -> impl IntoView {
    let repos = or_none("All", options(campaign.repos.iter().map(|it| (&it.repo, &it.repo))));
    view! {
        <section>
            <h2>"Run the agents' test suites again, with no agent and no token cost"</h2>
            <Form action=to::campaign(&campaign.name) name="rerun">
                <Choice label="Repo" name="repo" options=repos />
                <Field label="Revision" name="revision" placeholder="The latest" />
                <LengthFields effort=Effort::default() />
                <Tick label="Only suites that a change may affect" name="changed" />
                <button name="do" value="rerun">"Run the suites again"</button>
            </Form>
        </section>
    }
}

#[component]
pub fn ScheduleForm(campaign: Arc<Campaign>) -> impl IntoView {
    let schedule = campaign.schedule.clone();
    let seen = schedule.iter().map(versions::schedule).collect();
    let effort = schedule.as_ref().map(Schedule::effort).unwrap_or_default();
    let cron = schedule.as_ref().map_or("0 2 * * *".into(), |it| it.cron.clone());
    view! {
        <section>
            <h2>"Run the test suites on a schedule"</h2>
            <p class="muted">
                "Each time, they run on the latest code with new inputs. A new failure reaches the inbox, and names the commit that "
                "brought it in. If the campaign has a budget, an agent is asked to repair it. "
                <code>"0 2 * * *"</code>" means each day at 02:00 UTC."
            </p>
            <Form action=to::campaign(&campaign.name) name="schedule" seen>
                <Field label="When, as in cron" name="cron" value=cron />
                <LengthFields effort />
                <button name="do" value="schedule">"Save the schedule"</button>
                {schedule.map(|_| view! { <button name="do" value="unschedule">"Remove the schedule"</button> })}
            </Form>
        </section>
    }
}
