//! A repo's settings: one form for each section.

mod forge;
mod policy;
mod replay;
pub mod setup;

use axum::{
    extract::Path,
    response::{Html, IntoResponse},
};
use casebook_islands::Live;
use casebook_model::{access::Ability, settings::Section};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Posted, Typed},
    layout::to_html,
    ui::{
        links,
        widgets::{alert, csrf, link, with_status},
    },
    visit::Visit,
};

#[derive(Deserialize)]
struct Address {
    section: Option<Section>,
    /// Only the setup check, which keeps itself current.
    #[serde(default)]
    live: bool,
}

fn section(visit: &Visit) -> Result<Section, Failure> {
    Ok(visit.guest.query::<Address>()?.section.unwrap_or(Section::Replay))
}

pub async fn show(visit: Visit, Path(repo): Path<String>) -> Reply {
    page(&visit, &repo, None).await
}

pub async fn save(visit: Visit, Path(repo): Path<String>, Posted(form): Posted<Typed>) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    let saved = async {
        match section(&visit)? {
            Section::Replay => service.set_recipe(actor, &repo, &replay::read(&form)?).await?,
            Section::Policy => service.set_policy(actor, &repo, &policy::read(&form)?).await?,
            Section::Forge => service.set_forge(actor, &repo, forge::read(&form)?).await?,
        };
        Ok(())
    };
    let outcome = saved.await.map_err(|failure| (form, failure));
    page(&visit, &repo, Some(outcome)).await
}

async fn page(visit: &Visit, repo: &str, outcome: Option<Result<(), (Typed, Failure)>>) -> Reply {
    let (settings, section) = (visit.service().settings(&visit.actor, repo).await?, section(visit)?);
    let id = visit.service().repos(&visit.actor).await?.into_iter().find(|it| it.name == repo).map(|it| it.id);
    let (status, trouble) =
        (visit.service().setup_status(&visit.actor, repo).await?, visit.service().worker_trouble().await?);
    let check =
        || setup::panel(visit, repo, &status, trouble.as_deref(), visit.actor.scope(Ability::Review).covers(id));
    if visit.guest.query::<Address>()?.live {
        return Ok(Html(to_html(check)).into_response());
    }
    let url = format!("{}&live=true", links::settings(repo, section));
    let island = status.job.is_some().then_some(move || view! { <Live url=url.clone() /> });
    let check = (section == Section::Replay).then(|| view! { <div id="live">{check()}</div>{island} });
    let is_saved = matches!(outcome, Some(Ok(())));
    let (typed, failure) = outcome.and_then(Result::err).unzip();
    let typed = typed.unwrap_or_else(|| Typed::of(&serde_json::json!(settings)[section.word()]));
    let (fields, ability) = match section {
        Section::Replay => (replay::fields(&typed), Ability::Manage),
        Section::Policy => (policy::fields(&typed), Ability::Decide),
        Section::Forge => {
            let home = visit.service().public_url().unwrap_or(&visit.guest.origin);
            (
                forge::fields(&typed, &settings.forge, &format!("{home}/api/v1/forge-events/{}", links::segment(repo))),
                Ability::Manage,
            )
        }
    };
    let may_save = visit.actor.scope(ability).covers(id.filter(|_| section != Section::Forge));
    let reach = if section == Section::Forge { " for all repos" } else { "" };
    let tab = |it: &Section| view! { <a href=links::settings(repo, *it) aria-current=(*it == section).then_some("page")>{it.label()}</a> };
    let body = view! {
        <h1>"Settings of "{link(links::repo(repo), repo)}</h1>
        <nav class="tabs" aria-label="Settings">{Section::ALL.iter().map(tab).collect_view()}</nav>
        {alert(failure.as_ref())}
        {is_saved.then(|| view! { <p class="notice" role="status">"Saved."</p> })}
        {(!may_save).then(|| view! { <p class="notice">{format!("Changing these needs {}{reach}.", ability.holders())}</p> })}
        {check}
        <form method="post" action=links::settings(repo, section)>
            {csrf(&visit.guest)}
            <fieldset class="fields" disabled=!may_save>
                {fields}
                {may_save.then(|| view! { <div class="actions"><button class="primary">"Save"</button></div> })}
            </fieldset>
        </form>
    };
    Ok(with_status(visit.page(&format!("Settings of {repo}"), body.into_any()), failure.as_ref()))
}
