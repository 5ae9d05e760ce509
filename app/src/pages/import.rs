//! The ways to get data in.

use axum::{
    extract::{FromRequest, Request},
    response::{IntoResponse, Redirect},
};
use casebook_model::access::Ability;
use casebook_service::{FileNote, ImportSummary};
use leptos::prelude::*;

use crate::{
    failure::Reply,
    form::{Empty, Posted, PostedFiles},
    ui::widgets::{code, csrf, link, post_button, spans},
    visit::Visit,
};

const NOTES_SHOWN: usize = 100;

pub async fn show(visit: Visit) -> Reply {
    page(&visit, ().into_any()).await
}

async fn page(visit: &Visit, outcome: AnyView) -> Reply {
    visit.service().check_uploader(&visit.actor)?;
    let has_sample = visit.service().repos(&visit.actor).await?.iter().any(|repo| repo.sample);
    let prices = visit.actor.can_everywhere(Ability::Manage).then(|| link("/prices".into(), "Prices of models"));
    Ok(visit.page(
        "Import",
        view! { <div class="heading"><h1>"Import"</h1>{prices}</div>{outcome}{ways_in(visit, has_sample)} }.into_any(),
    ))
}

pub async fn upload(visit: Visit, request: Request) -> Reply {
    // Before the body is read.
    visit.service().check_uploader(&visit.actor)?;
    let PostedFiles(files) = PostedFiles::from_request(request, &()).await?;
    let summary = visit.service().import_folder(&visit.actor, files.root(), files.options()?, false).await?;
    page(&visit, outcome(&summary)).await
}

fn outcome(summary: &ImportSummary) -> AnyView {
    let notes = |notes: &[FileNote], class: &'static str, word: &'static str| {
        let line = |note: &FileNote| view! { <p class=class><b>{format!("{word} {}: ", note.file)}</b>{spans(&note.message)}</p> };
        notes.iter().take(NOTES_SHOWN).map(line).collect_view()
    };
    let onward = match summary.run_ids[..] {
        [id] => link(format!("/runs/{id}"), "See the run"),
        _ => link("/".into(), "See the overview"),
    };
    let counts = format!(
        "Runs: {}. Findings: {}. Inventory: {}. {}Files skipped: {}.",
        summary.runs,
        summary.findings,
        summary.inventory,
        summary.answers().map(|it| format!("Answers: {it}. ")).unwrap_or_default(),
        summary.skipped.len()
    );
    view! {
        <section class="panels" role="status">
            <div class="notice"><p>{counts}</p>{onward}</div>
            {notes(&summary.skipped, "notice bad", "Skipped")}
            {notes(&summary.warnings, "notice warn", "Note")}
        </section>
    }
    .into_any()
}

fn drop_zone(visit: &Visit) -> AnyView {
    let field =
        |label: &'static str, name: &'static str| view! { <label>{label}<input name=name maxlength="200" /></label> };
    view! {
        <section class="panel">
            <h2>"Drop files here"</h2>
            <p>"Test output, transcripts, reports, SARIF, or a zip or tar.gz of them. Files that are sent together form one run."</p>
            <form class="stack" method="post" action="/import" enctype="multipart/form-data">
                {csrf(&visit.guest)}
                <div class="inline">{field("Repo, if the files do not say", "repo")}{field("Revision", "revision")}{field("Campaign", "campaign")}</div>
                <div class="drop">
                    <label>"Files or archives" <input type="file" name="file" multiple /></label>
                    <label>"A folder" {leptos::html::input().r#type("file").name("file").attr("webkitdirectory", "")}</label>
                </div>
                <div><button class="primary">"Import"</button></div>
            </form>
        </section>
    }
    .into_any()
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
                {post_button(&visit.guest, "/sample".into(), "Load the sample", "")}
            </section>
        }
    });
    let remote = format!("CASEBOOK_TOKEN=… casebook import PATH --server {origin}");
    let upload =
        format!("curl {origin}/api/v1/runs --json @run.json \\\n  -H \"Authorization: Bearer $CASEBOOK_TOKEN\"");
    view! {
        <div class="panels">
            {sample}
            {visit.actor.can_somewhere(Ability::Upload).then(|| drop_zone(visit))}
            <section class="panel">
                <h2>"Import from the command line"</h2>
                <p>"Name files, folders or archives. Importing again changes nothing."</p>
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
