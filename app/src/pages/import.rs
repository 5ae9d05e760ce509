//! The ways to get data in.

use axum::response::{IntoResponse, Redirect};
use casebook_model::access::Ability;
use leptos::prelude::*;

use crate::{
    failure::Reply,
    form::{Empty, Posted},
    ui::widgets::{code, post_button},
    visit::Visit,
};

pub async fn show(visit: Visit) -> Reply {
    visit.service().check_uploader(&visit.actor)?;
    let has_sample = visit.service().repos(&visit.actor).await?.iter().any(|repo| repo.sample);
    Ok(visit.page("Import", view! { <h1>"Import"</h1>{ways_in(&visit, has_sample)} }.into_any()))
}

pub async fn load_sample(visit: Visit, _: Posted<Empty>) -> Reply {
    visit.service().load_sample(&visit.actor).await?;
    Ok(Redirect::to("/").into_response())
}

pub async fn remove_sample(visit: Visit, _: Posted<Empty>) -> Reply {
    visit.service().remove_sample(&visit.actor).await?;
    Ok(Redirect::to("/").into_response())
}

pub fn ways_in(visit: &Visit, has_sample: bool) -> AnyView {
    let origin = &visit.guest.origin;
    let sample = (!has_sample && visit.actor.can_everywhere(Ability::Manage)).then(|| {
        view! {
            <section class="panel">
                <h2>"Try the sample"</h2>
                <p>"Three small libraries with real bugs, and the real output of their property tests. It is labelled as a sample, has no cost, and one click removes it."</p>
                {post_button(&visit.guest, "/sample".into(), "Load the sample", "primary")}
            </section>
        }
    });
    let remote = format!("CASEBOOK_TOKEN=… casebook import PATH --server {origin}");
    let upload =
        format!("curl {origin}/api/v1/runs --json @run.json \\\n  -H \"Authorization: Bearer $CASEBOOK_TOKEN\"");
    view! {
        <div class="panels">
            {sample}
            <section class="panel">
                <h2>"Import from the command line"</h2>
                <p>"Name a campaign's folder, one package or one report. Importing again changes nothing."</p>
                {code("On this machine, with the server's --database if it has one", "casebook import PATH", "")}
                {code("From another machine", &remote, "")}
            </section>
            <section class="panel">
                <h2>"Let workers upload"</h2>
                <p>"An admin creates a worker token under Tokens. It can upload runs, and nothing else."</p>
                {code("After each run", &upload, "")}
            </section>
        </div>
    }
    .into_any()
}
