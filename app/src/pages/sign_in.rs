//! Signing in and out, and joining by a link.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_service::{MIN_PASSWORD, new_secret};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, back_to},
    ui::{
        grants,
        widgets::{alert, csrf, hidden, with_status},
    },
    visit::Guest,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    name: String,
    password: String,
    next: String,
}

pub async fn show(guest: Guest) -> Reply {
    let next = guest.query::<Credentials>()?.next;
    if guest.actor().await?.is_some() {
        return Ok(back_to(&next, "/").into_response());
    }
    sign_in_page(&guest, &Credentials { next, ..Credentials::default() }, None).await
}

pub async fn submit(guest: Guest, Posted(form): Posted<Credentials>) -> Reply {
    match guest.site.service.sign_in(&form.name, &form.password, &guest.client).await {
        Ok(session) => Ok(guest.set_cookie(&session, back_to(&form.next, "/"))),
        Err(error) => sign_in_page(&guest, &form, Some(&error.into())).await,
    }
}

pub async fn sign_out(guest: Guest, _: Posted<Empty>) -> Reply {
    guest.site.service.sign_out(&guest.cookie).await?;
    Ok(guest.set_cookie(&new_secret(), Redirect::to("/login")))
}

fn name_field(name: &str) -> AnyView {
    view! { <label>"Name" <input name="name" value=name.to_owned() autocomplete="username" required autofocus /></label> }.into_any()
}

pub fn new_password_field(label: &'static str) -> AnyView {
    view! {
        <label>
            {label}
            <input name="password" type="password" autocomplete="new-password" minlength=MIN_PASSWORD required aria-describedby="rule" />
        </label>
        <p id="rule" class="muted">{format!("At least {MIN_PASSWORD} characters.")}</p>
    }
    .into_any()
}

async fn sign_in_page(guest: &Guest, form: &Credentials, failure: Option<&Failure>) -> Reply {
    let advice = if guest.site.service.needs_setup().await? {
        "Nobody has an account yet. Open the link that the server printed when it started."
    } else {
        "No account, or a lost password? Ask an admin."
    };
    let body = view! {
        <h1>"Sign in"</h1>
        {alert(failure)}
        <form class="stack" method="post" action="/login">
            {csrf(guest)}
            {hidden("next", &form.next)}
            {name_field(&form.name)}
            <label>"Password" <input name="password" type="password" autocomplete="current-password" required /></label>
            <button class="primary">"Sign in"</button>
        </form>
        <p class="muted">{advice}</p>
    };
    Ok(with_status(guest.page("Sign in", body.into_any()), failure))
}

pub async fn invitation(guest: Guest, Path(secret): Path<String>) -> Reply {
    join_page(&guest, &secret, "", None).await
}

pub async fn join(guest: Guest, Path(secret): Path<String>, Posted(form): Posted<Credentials>) -> Reply {
    let service = &guest.site.service;
    let session = match guest.actor().await? {
        Some(actor) => service.accept_invitation(&actor, &secret).await.map(|()| guest.cookie.clone()),
        None => service.join(&secret, &form.name, &form.password).await,
    };
    match session {
        Ok(session) => Ok(guest.set_cookie(&session, Redirect::to("/"))),
        Err(error) => join_page(&guest, &secret, &form.name, Some(&error.into())).await,
    }
}

async fn join_page(guest: &Guest, secret: &str, name: &str, failure: Option<&Failure>) -> Reply {
    let invitation = guest.site.service.invitation(secret).await?;
    let (title, offer) = if invitation.is_setup {
        ("Create the admin", "This link works once. The admin invites everyone else.".to_owned())
    } else {
        ("Join Casebook", format!("Your role will be: {}.", grants::describe(&invitation.grant)))
    };
    let (fields, button) = match guest.actor().await? {
        Some(actor) => (().into_any(), format!("Accept as {}", actor.name)),
        None => ((name_field(name), new_password_field("Password")).into_any(), "Create account".to_owned()),
    };
    let body = view! {
        <h1>{title}</h1>
        <p>{offer}</p>
        {alert(failure)}
        <form class="stack" method="post">{csrf(guest)}{fields}<button class="primary">{button}</button></form>
    };
    Ok(with_status(guest.page(title, body.into_any()), failure))
}
