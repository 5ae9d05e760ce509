//! The parts of the code that worry maintainers.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{access::Ability, ids::LeadId};
use leptos::prelude::*;
use serde::Deserialize;

use super::{frame, narrowed};
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted},
    ui::{
        links,
        table::Table,
        widgets::{csrf, empty, link, option, post_button, spans, time},
    },
    visit::Visit,
};

#[derive(Deserialize)]
pub struct LeadForm {
    repo: String,
    text: String,
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, &LeadForm { repo: narrowed(&visit)?.unwrap_or_default(), text: String::new() }, None).await
}

pub async fn add(visit: Visit, Posted(form): Posted<LeadForm>) -> Reply {
    match visit.service().add_lead(&visit.actor, &form.repo, &form.text).await {
        Ok(_) => Ok(Redirect::to(visit.guest.here()).into_response()),
        Err(error) => page(&visit, &form, Some(&error.into())).await,
    }
}

pub async fn close(visit: Visit, Path(id): Path<LeadId>, _: Posted<Empty>) -> Reply {
    visit.service().close_lead(&visit.actor, id).await?;
    Ok(Redirect::to("/leads").into_response())
}

async fn page(visit: &Visit, form: &LeadForm, failure: Option<&Failure>) -> Reply {
    let leads = visit.service().leads(&visit.actor, narrowed(visit)?.as_deref()).await?;
    let mut repos = visit.service().repos(&visit.actor).await?;
    repos.retain(|repo| visit.actor.can(Ability::Review, repo.id));
    let table = Table::new("Leads", &leads)
        .plain("Lead", |it| spans(&it.text))
        .plain("Repo", |it| link(links::repo(&it.repo), &it.repo))
        .plain("From", |it| (format!("{}, ", it.by), time(it.at)).into_any())
        .plain("Action", |it| match it.closed {
            true => view! { <span class="muted">"Closed"</span> }.into_any(),
            false if repos.iter().all(|repo| repo.name != it.repo) => ().into_any(),
            false => post_button(&visit.guest, format!("/leads/{}/close", it.id), "Close", "quiet"),
        });
    let adding = (!repos.is_empty()).then(|| view! {
        <form class="inline" method="post" action=visit.guest.here().to_owned()>
            {csrf(&visit.guest)}
            <label>"Repo" <select name="repo">{repos.iter().map(|repo| option(&repo.name, &repo.name, &form.repo)).collect_view()}</select></label>
            <label class="grow">"What worries its maintainers" <input name="text" required maxlength="2000" value=form.text.clone() /></label>
            <button class="primary">"Add the lead"</button>
        </form>
    });
    let advice = view! { <p>"Maintainers can name code that worries them on their link. What you hear elsewhere, add here."</p> };
    let list = if leads.is_empty() { empty("No leads yet", advice.into_any()) } else { table.view() };
    Ok(frame(visit, "Leads", failure, (adding, list).into_any()))
}
