//! API tokens.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{access::Role, ids::TokenId};
use casebook_service::TokenRequest;
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, filled},
    ui::{
        grants,
        table::Table,
        widgets::{alert, code, csrf, empty, post_button, time, with_status},
    },
    visit::Visit,
};

#[derive(Deserialize)]
pub struct TokenForm {
    name: String,
    role: Role,
    #[serde(default)]
    repo: String,
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, None, None).await
}

pub async fn create(visit: Visit, Posted(TokenForm { name, role, repo }): Posted<TokenForm>) -> Reply {
    match visit.service().create_token(&visit.actor, &TokenRequest { name, role, repo: filled(&repo) }).await {
        Ok(new) => page(&visit, Some(new.token), None).await,
        Err(error) => page(&visit, None, Some(&error.into())).await,
    }
}

pub async fn revoke(visit: Visit, Path(id): Path<TokenId>, _: Posted<Empty>) -> Reply {
    visit.service().revoke_token(&visit.actor, id).await?;
    Ok(Redirect::to("/tokens").into_response())
}

async fn page(visit: &Visit, new_token: Option<String>, failure: Option<&Failure>) -> Reply {
    let tokens = visit.service().tokens(&visit.actor).await?;
    let repos = visit.service().repos(&visit.actor).await?;
    let list = if tokens.is_empty() {
        empty(
            "No tokens yet",
            view! { <p>"Create one above for each worker or script, so that each can be revoked alone."</p> }
                .into_any(),
        )
    } else {
        Table::new("Tokens", &tokens)
            .plain("Name", |it| it.name.clone().into_any())
            .plain("Role", |it| grants::describe(&it.grant).into_any())
            .plain("Created", |it| (time(it.created_at), format!(" by {}", it.created_by)).into_any())
            .plain("Last used", |it| it.last_used_at.map_or_else(|| "never".into_any(), time))
            .plain("Action", |it| match it.revoked {
                true => view! { <span class="muted">"Revoked"</span> }.into_any(),
                false => post_button(&visit.guest, format!("/tokens/{}/revoke", it.id), "Revoke", "quiet"),
            })
            .view()
    };
    let body = view! {
        <h1>"Tokens"</h1>
        <p class="muted">"A token opens the API and the command line. A worker token can upload runs, and nothing else."</p>
        {alert(failure)}
        {new_token.map(|token| code("New token: it is not shown again", &token, ""))}
        <form class="inline" method="post" action="/tokens">
            {csrf(&visit.guest)}
            <label>"Name" <input name="name" required maxlength="200" /></label>
            {grants::fields(&visit.actor, &repos, Role::ALL, Role::Worker)}
            <button class="primary">"Create token"</button>
        </form>
        {list}
    };
    Ok(with_status(visit.page("Tokens", body.into_any()), failure))
}
