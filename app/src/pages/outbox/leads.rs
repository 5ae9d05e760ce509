//! The parts of the code that worry maintainers.

use casebook_model::{ids::LeadId, upstream::offer::Lead};

use super::{Heading, narrowed, offers::reviewed_repos};
use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let leads = visit.service().offers().leads(&visit.actor, narrowed(&visit.guest)).await?;
    let repos = reviewed_repos(&visit).await?;
    Ok(visit.page("Leads", || view! { <LeadsPage leads repos /> }))
}

pub async fn add(visit: Visit, form: Typed) -> Handled {
    visit.service().offers().add_lead(&visit.actor, form.get("repo"), form.get("text")).await?;
    Ok(Outcome::go(visit.guest.here))
}

pub async fn close(visit: Visit, Path(id): Path<LeadId>, form: Typed) -> Handled {
    visit.service().offers().close_lead(&visit.actor, id).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::leads)))
}

/// `repos` are those whose leads the viewer can change.
#[component]
fn LeadsPage(leads: Vec<Lead>, repos: Vec<String>) -> impl IntoView {
    let columns = Columns::of(&leads)
        .plain("Lead", |it| view! { <Spans text=&it.text /> })
        .plain("Repo", |it| view! { <RepoLink name=&it.repo /> })
        .plain("From", |it| view! { {format!("{}, ", it.by)}<Moment at=it.at /> })
        .plain("Action", |it| match it.closed {
            true => Either::Left(view! { <span class="muted">"Closed"</span> }),
            false => Either::Right(
                repos.contains(&it.repo).then(|| view! { <PostButton action=to::close_lead(it.id) label="Close" /> }),
            ),
        });
    let guest = &viewer().guest;
    let usual = repos.iter().find(|it| Some(it.as_str()) == narrowed(guest)).or(repos.first()).cloned();
    view! {
        <Heading title="Leads" />
        {usual.map(|value| view! {
            <Form action=guest.here.clone()>
                <Choice label="Repo" name="repo" value options=options(repos.iter().map(|it| (it, it))) />
                <Field label="What worries its maintainers" name="text" kind=Kind::Long required=true />
                <button class="primary">"Add the lead"</button>
            </Form>
        })}
        <Table name="Leads" columns />
        {leads.is_empty().then(|| view! {
            <EmptyState title="No leads yet">
                "A lead is a part of the code that worries its maintainers, so agents look there first. Maintainers can add leads through their private link, and you can add them here."
            </EmptyState>
        })}
    }
}
