//! The ways to get data in.

use axum::{extract::Request, middleware::Next};
use casebook_api::repos::removal::ImportRow;
use casebook_formats::Options;
use casebook_model::ids::ImportId;
use casebook_service::ImportPage;

use super::tokens::UPLOADER_RIGHTS;
use crate::prelude::*;

#[derive(serde::Deserialize)]
struct Address {
    before: Option<ImportId>,
}

pub async fn show(visit: Visit) -> Reply {
    visit.service().ingest().check_uploader(&visit.actor)?;
    let has_sample = visit.service().repos().list(&visit.actor).await?.iter().any(|repo| repo.sample);
    let before = visit.guest.query::<Address>()?.before;
    let earlier = match visit.actor.can_somewhere(Ability::Manage) {
        true => Some(visit.service().repos().imports(&visit.actor, before).await?).filter(|it| !it.imports.is_empty()),
        false => None,
    };
    Ok(visit.page(
        "Import",
        || view! { <h1>"Import"</h1><WaysIn has_sample />{earlier.map(|page| view! { <EarlierImports page /> })} },
    ))
}

/// Refuses an upload before its body is read.
pub async fn admit(visit: Visit, request: Request, next: Next) -> Reply {
    visit.service().ingest().check_uploader(&visit.actor)?;
    Ok(next.run(request).await)
}

pub async fn upload(visit: Visit, files: Files, form: Typed) -> Handled {
    let options = Options { keeps_named_repos: !form.is_ticked("overrule"), ..files.options()? };
    let summary = visit.service().ingest().import_folder(&visit.actor, files.root(), options, false).await?;
    Ok(Outcome::show(to::import(), Receipt::Import(Box::new(summary))))
}

pub async fn load_sample(visit: Visit) -> Handled {
    visit.service().ingest().load_sample(&visit.actor).await?;
    Ok(Outcome::go(to::overview()))
}

#[component]
fn DropZone() -> impl IntoView {
    view! {
        <section class="panel">
            <h2>"Drop files here"</h2>
            <p>"Test output, transcripts, reports, SARIF, git format-patch files, or a zip or tar.gz of them. Files that are sent together form one run."</p>
            <Form action=to::import() layout=Layout::Stack has_files=true>
                <div class="inline">
                    <Field label="Repo, if the files do not say" name="repo" />
                    <Field label="Revision" name="revision" />
                    <Field label="Branch, for a run in CI" name="branch" />
                    <Field label="Campaign" name="campaign" />
                    <Field label="Model, if the files do not say" name="model" />
                </div>
                <Tick label="Put everything in the repo named above, even files that name another repo" name="overrule" />
                <div class="drop">
                    <Field label="Files or archives" name="file" kind=Kind::Files />
                    <Field label="A folder" name="file" kind=Kind::Folder />
                </div>
                <div><button class="primary">"Import"</button></div>
            </Form>
        </section>
    }
}

#[component]
fn SampleOffer() -> impl IntoView {
    view! {
        <section class="panel">
            <h2>"Try the sample"</h2>
            <p>"Small libraries with real bugs, and the real output of their property tests. The sample is labelled as one, has no cost, and can be removed again."</p>
            <PostButton action=to::sample() label="Load the sample" look="" />
        </section>
    }
}

#[component]
pub fn WaysIn(has_sample: bool) -> impl IntoView {
    let viewer = viewer();
    let home = viewer.guest.home();
    let upload = format!("curl {home}/api/v1/runs --json @run.json \\\n  -H \"Authorization: Bearer $CASEBOOK_TOKEN\"");
    view! {
        <div class="panels">
            {(!has_sample && viewer.can_everywhere(Ability::Manage)).then(SampleOffer)}
            {viewer.can_somewhere(Ability::Upload).then(DropZone)}
            <section class="panel">
                <h2>"Import from the command line"</h2>
                <p>"Name files, folders or archives. Importing again changes nothing."</p>
                <CodeBlock title="On this machine, with the server's --database if it has one" code="casebook import PATH" />
                <CodeBlock title="From another machine" code=format!("CASEBOOK_TOKEN=… casebook import PATH --server {home}") />
            </section>
            <section class="panel">
                <h2>"Let CI and scripts upload"</h2>
                <p>"An admin creates a token under Settings, Tokens. "{UPLOADER_RIGHTS}</p>
                <CodeBlock title="After each run" code=upload />
            </section>
        </div>
    }
}

fn file_names(import: &ImportRow) -> Option<String> {
    let names = import.first_files.join(", ");
    match import.file_count? - import.first_files.len() as i64 {
        _ if names.is_empty() => None,
        0 => Some(names),
        more => Some(format!("{names} and {} more", thousands(more))),
    }
}

#[component]
fn EarlierImports(page: ImportPage) -> impl IntoView {
    let columns = Columns::of(&page.imports)
        .plain("Files", |it| view! { <span class="outside"><FigureText figure=Figure::text(file_names(it)) /></span> })
        .plain("When", |it| view! { <Moment at=it.at /> })
        .plain("By", |it| it.by.clone())
        .plain(
            "Into",
            |it| if it.repos.len() > 3 { counted(it.repos.len() as i64, "repo") } else { it.repos.join(", ") },
        )
        .count("New runs", |it| Some(it.runs))
        .count("New reports", |it| Some(it.findings))
        .plain("Undo", |it| view! { <span class="unbroken"><Link to=to::undo_import(it.id) text=format!("Undo import {}", it.id) /></span> });
    let older = page.next.map(|id| view! { <p><Link to=to::import().with("before", id) text="Older imports" /></p> });
    view! { <section><h2>"Earlier imports"</h2><Table name="Earlier imports" columns />{older}</section> }
}
