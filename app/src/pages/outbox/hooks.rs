//! Outgoing webhooks.

use casebook_api::upstream::hook::{Hook, HookForm};
use casebook_model::{ids::HookId, repo::Repo};
use casebook_service::HookRequest;

use super::Heading;
use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let hooks = visit.service().hooks().list(&visit.actor).await?;
    let repos = visit.service().repos().list(&visit.actor).await?;
    Ok(visit.page("Webhooks", || view! { <HooksPage hooks repos /> }))
}

pub async fn add(visit: Visit, typed: Typed) -> Handled {
    let form = typed.parsed("form")?.unwrap_or(HookForm::Json);
    let request = HookRequest { url: typed.secret("url").unwrap_or_default(), form, repo: typed.text("repo") };
    let value = visit.service().hooks().add_hook(&visit.actor, request).await?.secret.0;
    Ok(Outcome::show(
        to::webhooks(),
        Receipt::Secret { title: "The signing secret: it is not shown again".into(), value },
    ))
}

pub async fn remove(visit: Visit, Path(id): Path<HookId>) -> Handled {
    visit.service().hooks().remove_hook(&visit.actor, id).await?;
    Ok(Outcome::go(to::webhooks()))
}

#[component]
fn HooksPage(hooks: Vec<Hook>, repos: Vec<Repo>) -> impl IntoView {
    let columns = Columns::of(&hooks)
        .plain("Host", |it| it.host.clone())
        .plain("Format", |it| it.form.label())
        .plain("Repo", |it| it.repo.clone().unwrap_or("All repos".into()))
        .plain("Delivery problem", |it| view! { <span class="caution">{it.trouble.as_deref().map(sentence)}</span> })
        .plain("Action", |it| view! { <PostButton action=to::remove_webhook(it.id) label="Remove" /> });
    view! {
        <Heading title="Webhooks" />
        <Form action=to::webhooks()>
            <Field label="URL" name="url" kind=Kind::Long autocomplete="off" required=true />
            <Choice label="Format" name="form" value=HookForm::Json.word() options=options(HookForm::ALL.iter().map(|it| (it, it.label()))) />
            <Choice label="Repo" name="repo" options=or_none("All repos", options(repos.iter().map(|it| (&it.name, &it.name)))) />
            <button class="primary">"Add the webhook"</button>
        </Form>
        <Table name="Webhooks" columns />
        {hooks.is_empty().then(|| view! {
            <EmptyState title="No webhooks yet">
                "Add one to be told, in Slack or in a program of your own, when a maintainer is asked, has a question, accepts, declines or merges."
            </EmptyState>
        })}
    }
}
