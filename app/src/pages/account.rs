//! One's own password.

use axum::response::{Redirect, Response};
use leptos::prelude::*;
use serde::Deserialize;

use super::sign_in::new_password_field;
use crate::{
    failure::Failure,
    form::Posted,
    ui::widgets::{alert, csrf, with_status},
    visit::Visit,
};

#[derive(Deserialize)]
pub struct Passwords {
    current: String,
    password: String,
}

pub async fn show(visit: Visit) -> Response {
    page(&visit, None)
}

pub async fn change_password(visit: Visit, Posted(form): Posted<Passwords>) -> Response {
    match visit.service().change_password(&visit.actor, &form.current, &form.password, &visit.guest.client).await {
        Ok(session) => visit.guest.set_cookie(&session, Redirect::to("/account?changed")),
        Err(error) => page(&visit, Some(&error.into())),
    }
}

fn page(visit: &Visit, failure: Option<&Failure>) -> Response {
    let changed = visit.guest.uri.query() == Some("changed");
    let body = view! {
        <h1>{visit.actor.name.clone()}</h1>
        <section class="narrow">
            <h2>"Change your password"</h2>
            {alert(failure)}
            {changed.then(|| view! { <p class="notice" role="status">"Changed. You are signed out everywhere else."</p> })}
            <form class="stack" method="post" action="/account">
                {csrf(&visit.guest)}
                <label>"Current password" <input name="current" type="password" autocomplete="current-password" required /></label>
                {new_password_field("New password")}
                <button class="primary">"Change password"</button>
            </form>
        </section>
    };
    with_status(visit.page("Account", body.into_any()), failure)
}
