//! The ways to get data in.

use axum::{extract::Request, middleware::Next};

use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    visit.service().check_uploader(&visit.actor)?;
    let has_sample = visit.service().repos(&visit.actor).await?.iter().any(|repo| repo.sample);
    let prices = visit.actor.can_everywhere(Ability::Manage).then(to::prices);
    Ok(visit.page("Import", || {
        view! {
            <div class="heading"><h1>"Import"</h1>{prices.map(|to| view! { <Link to text="Prices of models" /> })}</div>
            <WaysIn has_sample />
        }
    }))
}

/// Refuses an upload before its body is read.
pub async fn admit(visit: Visit, request: Request, next: Next) -> Reply {
    visit.service().check_uploader(&visit.actor)?;
    Ok(next.run(request).await)
}

pub async fn upload(visit: Visit, files: Files) -> Handled {
    let summary = visit.service().import_folder(&visit.actor, files.root(), files.options()?, false).await?;
    Ok(Outcome::show(to::import(), Receipt::Import(Box::new(summary))))
}

pub async fn load_sample(visit: Visit) -> Handled {
    visit.service().load_sample(&visit.actor).await?;
    Ok(Outcome::go(to::overview()))
}

pub async fn remove_sample(visit: Visit) -> Handled {
    visit.service().remove_sample(&visit.actor).await?;
    Ok(Outcome::go(to::overview()))
}

#[component]
fn DropZone() -> impl IntoView {
    view! {
        <section class="panel">
            <h2>"Drop files here"</h2>
            <p>"Test output, transcripts, reports, SARIF, or a zip or tar.gz of them. Files that are sent together form one run."</p>
            <Form action=to::import() layout=Layout::Stack has_files=true>
                <div class="inline">
                    <Field label="Repo, if the files do not say" name="repo" />
                    <Field label="Revision" name="revision" />
                    <Field label="Campaign" name="campaign" />
                </div>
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
            <p>"Three small libraries with real bugs, and the real output of their property tests. It is labelled as a sample, has no cost, and one click removes it."</p>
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
                <h2>"Let workers upload"</h2>
                <p>"An admin creates a worker token under Tokens. It can upload runs, and nothing else."</p>
                <CodeBlock title="After each run" code=upload />
            </section>
        </div>
    }
}
