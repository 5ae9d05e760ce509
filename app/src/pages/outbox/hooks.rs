//! Outgoing webhooks.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{ids::HookId, upstream::hook::HookForm};
use casebook_service::HookRequest;
use leptos::prelude::*;

use super::frame;
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, Typed},
    ui::{
        table::Table,
        widgets::{code, csrf, empty, option, post_button, sentence},
    },
    visit::Visit,
};

pub async fn show(visit: Visit) -> Reply {
    page(&visit, None, None).await
}

pub async fn add(visit: Visit, Posted(typed): Posted<Typed>) -> Reply {
    let form = typed.parsed("form")?.unwrap_or(HookForm::Json);
    let request = HookRequest { url: typed.secret("url").unwrap_or_default(), form, repo: typed.text("repo") };
    match visit.service().add_hook(&visit.actor, request).await {
        Ok(new) => page(&visit, Some(code("The signing secret: it is not shown again", &new.secret.0, "")), None).await,
        Err(error) => page(&visit, None, Some(&error.into())).await,
    }
}

pub async fn remove(visit: Visit, Path(id): Path<HookId>, _: Posted<Empty>) -> Reply {
    visit.service().remove_hook(&visit.actor, id).await?;
    Ok(Redirect::to("/webhooks").into_response())
}

async fn page(visit: &Visit, made: Option<AnyView>, failure: Option<&Failure>) -> Reply {
    let (hooks, repos) = (visit.service().hooks(&visit.actor).await?, visit.service().repos(&visit.actor).await?);
    let table = Table::new("Webhooks", &hooks)
        .plain("Host", |it| it.host.clone().into_any())
        .plain("Form", |it| it.form.label().into_any())
        .plain("Repo", |it| it.repo.clone().unwrap_or("All repos".into()).into_any())
        .plain("Trouble", |it| view! { <span class="caution">{it.trouble.as_deref().map(sentence)}</span> }.into_any())
        .plain("Action", |it| post_button(&visit.guest, format!("/webhooks/{}/remove", it.id), "Remove", "quiet"));
    let advice = view! { <p>"Add one to hear of offers, questions, decisions and merges in Slack, or in a program of your own."</p> };
    let body = view! {
        {made}
        <form class="inline" method="post" action="/webhooks">
            {csrf(&visit.guest)}
            <label class="grow">"URL" <input type="url" name="url" required autocomplete="off" /></label>
            <label>"Form" <select name="form">{HookForm::ALL.iter().map(|it| option(it, it.label(), "")).collect_view()}</select></label>
            <label>"Repo" <select name="repo">{option("", "All repos", "")}{repos.iter().map(|it| option(&it.name, &it.name, "")).collect_view()}</select></label>
            <button class="primary">"Add the webhook"</button>
        </form>
        {if hooks.is_empty() { empty("No webhooks yet", advice.into_any()) } else { table.view() }}
    };
    Ok(frame(visit, "Webhooks", failure, body.into_any()))
}
