//! Signing in and out, and joining by a link.

use axum::response::{IntoResponse, Redirect};
use casebook_service::{Invitation, MIN_PASSWORD, new_secret};

use crate::prelude::*;

fn onward(next: &str) -> Href {
    Href::local(next).unwrap_or_else(to::overview)
}

pub async fn show(guest: Guest) -> Reply {
    let next = guest.here.get("next").unwrap_or_default().to_owned();
    if guest.actor().await?.is_some() {
        return Ok(Redirect::to(&onward(&next).to_string()).into_response());
    }
    let needs_setup = guest.site.service.access().needs_setup().await?;
    Ok(guest.card("Sign in", || view! { <SignInPage next needs_setup /> }))
}

pub async fn submit(guest: Guest, form: Typed) -> Handled {
    let session = guest.site.service.access().sign_in(form.get("name"), form.get("password"), &guest.client).await?;
    Ok(Outcome::go(onward(form.get("next"))).with_session(session))
}

pub async fn sign_out(guest: Guest) -> Handled {
    guest.site.service.access().sign_out(&guest.cookie).await?;
    Ok(Outcome::go(to::login()).with_session(new_secret()))
}

#[component]
fn NameField() -> impl IntoView {
    view! { <Field label="Name" name="name" autocomplete="username" required=true autofocus=true /> }
}

#[component]
pub fn NewPasswordField(label: &'static str) -> impl IntoView {
    let hint = format!("At least {MIN_PASSWORD} characters.");
    view! { <Field label name="password" kind=Kind::Secret autocomplete="new-password" required=true hint /> }
}

#[component]
fn SignInPage(next: String, needs_setup: bool) -> impl IntoView {
    let advice = match needs_setup {
        true => "Nobody has an account yet. Open the link that the server printed when it started.",
        false => "No account, or a lost password? Ask an admin.",
    };
    view! {
        <h1>"Sign in"</h1>
        <Form action=to::login() layout=Layout::Stack hidden=vec![("next", next)]>
            <NameField />
            <Field label="Password" name="password" kind=Kind::Secret autocomplete="current-password" required=true />
            <button class="primary">"Sign in"</button>
        </Form>
        <p class="muted">{advice}</p>
        {(!needs_setup && viewer().guest.site.service.mail().has_mail()).then(|| view! { <Link to=to::forgot() text="Reset your password by mail" /> })}
    }
}

pub async fn invitation(guest: Guest, Path(secret): Path<String>) -> Reply {
    let invitation = guest.site.service.access().invitation(&secret).await?;
    let member = guest.actor().await?.map(|it| it.name);
    let title = if invitation.is_setup { "Create the admin" } else { "Join Casebook" };
    Ok(guest.card(title, || view! { <JoinPage title invitation member /> }))
}

pub async fn join(guest: Guest, Path(secret): Path<String>, form: Typed) -> Handled {
    let service = &guest.site.service;
    let onward = Outcome::go(to::overview());
    Ok(match guest.actor().await? {
        Some(actor) => service.access().accept_invitation(&actor, &secret).await.map(|()| onward)?,
        None => onward.with_session(service.access().join(&secret, form.get("name"), form.get("password")).await?),
    })
}

/// `member` is whoever is signed in already.
#[component]
fn JoinPage(title: &'static str, invitation: Invitation, member: Option<String>) -> impl IntoView {
    let offer = match invitation.is_setup {
        true => "This link works once. The admin invites everyone else.".to_owned(),
        false => format!("Your role will be: {}.", describe_grant(&invitation.grant)),
    };
    view! {
        <h1>{title}</h1>
        <p>{offer}</p>
        <Form action=viewer().guest.here.clone() layout=Layout::Stack>
            {member.is_none().then(|| view! { <NameField /><NewPasswordField label="Password" /> })}
            <button class="primary">{member.map_or("Create account".into(), |name| format!("Accept as {name}"))}</button>
        </Form>
    }
}
