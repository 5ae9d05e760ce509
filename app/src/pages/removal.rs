//! Renaming, merging and deleting a repo, undoing an import, and removing the sample.

use casebook_api::repos::removal::Consequences;
use casebook_model::ids::ImportId;
use casebook_service::Removal;

use super::settings::{MANAGE_TAB, SettingsHeading};
use crate::prelude::*;

fn chosen(repo: &str, action: &str, into: &str) -> Option<Removal> {
    match action {
        "delete" => Some(Removal::Delete { repo: repo.into() }),
        "merge" => Some(Removal::Merge { repo: repo.into(), into: into.into() }),
        _ => None,
    }
}

pub async fn show(visit: Visit, Path(name): Path<String>) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let here = &visit.guest.here;
    let repo = service.repos().repo_to_manage(actor, &name).await?.name;
    let into = here.get("into").unwrap_or_default().to_owned();
    let Some(removal) = chosen(&repo, here.get("do").unwrap_or_default(), &into) else {
        let others = service
            .repos()
            .list(actor)
            .await?
            .into_iter()
            .filter(|it| it.name != repo && !it.sample)
            .map(|it| it.name)
            .collect();
        return Ok(visit.page(&format!("Settings of {repo}"), || view! { <ManagePage repo others /> }));
    };
    let consequences = service.repos().consequences(actor, &removal).await?;
    let (title, hidden) = match removal {
        Removal::Merge { .. } => (format!("Merge {repo} into {into}"), vec![("do", "merge".into()), ("into", into)]),
        _ => (format!("Delete {repo}"), vec![("do", "delete".into())]),
    };
    let action = to::manage(&repo);
    let back = to::manage(&repo);
    Ok(visit.page(&title.clone(), || view! { <Confirmation title consequences action hidden back /> }))
}

pub async fn act(visit: Visit, Path(name): Path<String>, form: Typed) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let into = form.get("into");
    let Some(removal) = chosen(&name, form.get("do"), into) else {
        let repo = service.repos().rename_repo(actor, &name, form.get("name")).await?.name;
        return Ok(Outcome::show(to::manage(&repo), Receipt::Notice(format!("The repo is now named {repo}."))));
    };
    let done = service.repos().remove(actor, &removal, &Version(form.get("confirm").into())).await?;
    Ok(match removal {
        Removal::Merge { .. } => {
            Outcome::show(to::repo(into), Receipt::Notice(format!("{name} is merged into {into}.")))
        }
        _ => Outcome::show(to::overview(), Receipt::Notice(format!("Deleted {name}, with {}.", done.describe()))),
    })
}

pub async fn show_import(visit: Visit, Path(id): Path<ImportId>) -> Reply {
    let consequences = visit.service().repos().consequences(&visit.actor, &Removal::UndoImport(id)).await?;
    let title = format!("Undo import {id}");
    Ok(visit.page(
        &title.clone(),
        || view! { <Confirmation title consequences action=to::undo_import(id) hidden=Vec::new() back=to::import() /> },
    ))
}

pub async fn undo_import(visit: Visit, Path(id): Path<ImportId>, form: Typed) -> Handled {
    let done = visit
        .service()
        .repos()
        .remove(&visit.actor, &Removal::UndoImport(id), &Version(form.get("confirm").into()))
        .await?;
    Ok(Outcome::show(to::import(), Receipt::Notice(format!("Undid import {id}, and removed {}.", done.describe()))))
}

pub async fn show_sample(visit: Visit) -> Reply {
    let consequences = visit.service().repos().consequences(&visit.actor, &Removal::Sample).await?;
    let title = "Remove the sample".to_owned();
    Ok(visit.page(
        &title.clone(),
        || view! { <Confirmation title consequences action=to::remove_sample() hidden=Vec::new() back=to::overview() /> },
    ))
}

pub async fn remove_sample(visit: Visit, form: Typed) -> Handled {
    visit.service().repos().remove(&visit.actor, &Removal::Sample, &Version(form.get("confirm").into())).await?;
    Ok(Outcome::show(to::overview(), Receipt::Notice("The sample is removed.".into())))
}

/// `others` are the repos that it could be merged into.
#[component]
fn ManagePage(repo: String, others: Vec<String>) -> impl IntoView {
    let page = to::manage(&repo);
    let name = repo.clone();
    let merge = (!others.is_empty()).then(|| {
        view! {
            <section>
                <h2>"Merge"</h2>
                <p class="muted">"For two repos that are one codebase. Every verdict is kept."</p>
                <form class="inline" action=page.clone()>
                    <Choice label="Into" name="into" options=options(others.iter().map(|it| (it, it))) />
                    <button name="do" value="merge">"See what a merge does"</button>
                </form>
            </section>
        }
    });
    view! {
        <SettingsHeading repo current=MANAGE_TAB />
        <section>
            <h2>"Rename"</h2>
            <p class="muted">"Uploads, searches and links that use the old name still arrive here."</p>
            <Form action=page.clone() name="rename"><Field label="Name" name="name" value=name required=true /><button>"Rename"</button></Form>
        </section>
        {merge}
        <section>
            <h2>"Delete"</h2>
            <div class="actions"><Link look="button" to=page.with("do", "delete") text="See what would be deleted" /></div>
        </section>
    }
}

#[component]
fn Confirmation(
    title: String,
    consequences: Consequences,
    action: Href,
    mut hidden: Vec<(&'static str, String)>,
    back: Href,
) -> impl IntoView {
    hidden.push(("confirm", consequences.version.0.clone()));
    let columns =
        Columns::of(&consequences.work).plain("Who", |it| it.by.clone()).plain("What", |it| it.what.clone()).plain(
            "Finding",
            |it| view! { <a href=to::finding(it.finding)>{format!("#{} ", it.finding)}<Spans text=&it.title /></a> },
        );
    let statuses = Columns::of(&consequences.property_statuses).plain("Status of a property", String::clone);
    let work = match (consequences.work.len() + consequences.property_statuses.len()) as i64 {
        0 => "No verdict, and no other work of people, is lost.".into(),
        count => format!("People's work that is lost: {}.", counted(count, "item")),
    };
    let removed = consequences.describe();
    let notes = consequences.notes.clone();
    let button = title.clone();
    view! {
        <h1>{title}</h1>
        <section>
            <p class="notice warn">{format!("This removes {removed}, for good.")}</p>
            <ul class="lines">{notes.into_iter().map(|note| view! { <li>{note}</li> }).collect_view()}</ul>
        </section>
        <section>
            <h2>{work}</h2>
            <Table name="Work that is lost" columns stacks=true />
            <Table name="Statuses that are lost" columns=statuses />
        </section>
        <Form action name="confirm" layout=Layout::Row hidden>
            <button class="danger">{button}</button>
            <Link look="button" to=back text="Cancel" />
        </Form>
    }
}
