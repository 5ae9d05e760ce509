//! The review desk: the queue on the left, one finding on the right.

mod filters;
mod list;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    access::Ability,
    ids::{EventId, FindingId, ViewId},
    query::{Query, Sort},
    text::counted,
};
use casebook_service::{COUNTED, Error, FindingPage, PageRequest};
use leptos::prelude::*;
use serde::Deserialize;

pub use self::{filters::Filters, list::selection};
use super::finding::{self, Pane};
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, local_path},
    ui::{
        links,
        widgets::{alert, empty, link, with_status},
    },
    visit::Visit,
};

const PAGE: usize = 50;

#[derive(Deserialize)]
struct Place {
    finding: Option<FindingId>,
    after: Option<String>,
}

pub async fn show(visit: Visit) -> Reply {
    let (service, actor) = (visit.service(), &visit.actor);
    let (filters, place): (Filters, Place) = (visit.guest.query()?, visit.guest.query()?);
    let request =
        PageRequest { query: filters.query(), grouped: !filters.each, after: place.after.clone(), limit: PAGE };
    let (page, count, failure) = match service.findings(actor, &request).await {
        Ok(page) => (page, service.count_findings(actor, &request.query, request.grouped).await?, None),
        Err(error @ Error::Query(_)) => (FindingPage { rows: Vec::new(), next: None }, 0, Some(Failure::from(error))),
        Err(error) => return Err(error.into()),
    };
    let (repos, views) = (service.repos(actor).await?, service.views(actor).await?);
    let current = place.finding.or(page.rows.first().map(|row| row.id));
    let dossier = match current {
        Some(id) => Some(service.dossier(actor, id).await?),
        None => None,
    };
    let receipt = finding::receipt(&visit).await?;

    let url = links::changed(visit.guest.here(), &[("finding", ""), ("done", "")]);
    let at = |id: FindingId| links::changed(&url, &[("finding", &id.to_string())]);
    let next = page.rows.iter().skip_while(|row| Some(row.id) != current).nth(1).map_or(url.clone(), |row| at(row.id));
    let pane =
        dossier.as_ref().map(|dossier| Pane { back: at(dossier.row.id), next, ..Pane::new(&visit, dossier) }.view());

    let sorted_by = match request.query.parse::<Query>().ok().and_then(|query| query.sort) {
        Some(Sort::Imported(name)) => Some(name),
        _ => None,
    };
    let mut imported: Vec<String> = Vec::new();
    for score in page.rows.iter().flat_map(|row| &row.imported_scores) {
        imported.extend((!imported.contains(&score.name)).then(|| score.name.clone()));
    }
    let can_review = actor.can_somewhere(Ability::Review) && !page.rows.is_empty();
    let rows =
        page.rows.iter().map(|row| list::row(row, &url, current, sorted_by.as_deref(), can_review)).collect_view();
    let more = page
        .next
        .as_ref()
        .map(|after| view! { <a class="button" href=links::changed(&url, &[("after", after)])>"More"</a> });
    let export = links::with_query("/queue/export", &[("stage", "any"), ("q", &request.query)]);
    let body = view! {
        <main id="main" class=if place.finding.is_some() { "desk reading-one" } else { "desk" }>
            <h1 class="unseen">"Queue"</h1>
            {filters.form(&repos, &imported)}
            <section class="list" aria-label="Groups">
                <div class="list-head">
                    {can_review.then(|| view! { <label class="check scripted"><input id="select-all" type="checkbox" aria-label="Select all that are listed" /></label> })}
                    <span class="count">{failure.is_none().then(|| counted(count, if filters.each { "finding" } else { "group" }) + if count == COUNTED { " or more" } else { "" })}</span>
                    {place.after.is_some().then(|| link(links::changed(&url, &[("after", "")]), "To the start"))}
                    {list::views_menu(&visit, &views, &request.query)}
                    {can_review.then(|| list::replay_menu(&visit, &request.query))}
                    <a class="button quiet" href=export>"CSV"</a>
                    <button class="quiet" popovertarget="help" data-key="?">"Help" <kbd>"?"</kbd></button>
                </div>
                <div class="list-body">
                    {alert(failure.as_ref())}
                    {(page.rows.is_empty() && failure.is_none()).then(|| nothing_found(repos.is_empty(), &request.query))}
                    <ol id="rows">{rows}</ol>
                    <p id="more">{more}</p>
                </div>
                {can_review.then(|| list::bulk_form(&visit, &url))}
            </section>
            <section class="detail" aria-label="Finding">
                <a class="to-list" href=url.clone()>"← Queue"</a>
                <div id="pane" tabindex="-1">{pane}</div>
            </section>
            {receipt}
        </main>
    };
    Ok(with_status(visit.desk("Queue", body.into_any()), failure.as_ref()))
}

fn nothing_found(no_repos: bool, query: &str) -> AnyView {
    let (title, href, advice) = match query {
        _ if no_repos => ("No findings yet", "/".to_owned(), "Load the sample or import a campaign"),
        _ if query.contains("audit:") => ("Nothing is left to audit", "/report".to_owned(), "See the estimate"),
        "is:open" => {
            ("Nothing is waiting", links::search("is:confirmed"), "See what is confirmed and awaits a maintainer")
        }
        _ => ("Nothing matches", links::search(""), "Clear the filters"),
    };
    empty(title, view! { <p>{link(href, advice)}</p> }.into_any())
}

#[derive(Deserialize)]
pub struct BulkForm {
    #[serde(default)]
    finding: Vec<String>,
    #[serde(rename = "do")]
    answer: String,
    #[serde(default)]
    back: String,
}

/// The findings that ticked rows stand for, and the verdicts that those showed.
pub fn selected(ticks: &[String]) -> Result<(Vec<FindingId>, Vec<EventId>), Failure> {
    let (mut ids, mut seen) = (Vec::new(), Vec::new());
    for tick in ticks {
        let mut numbers = tick.split(':').map(|number| number.parse::<i64>().map_err(Failure::malformed));
        ids.extend(numbers.next().transpose()?.map(FindingId));
        seen.extend(numbers.next().transpose()?.map(EventId));
    }
    Ok((ids, seen))
}

pub async fn bulk_verdict(visit: Visit, Posted(form): Posted<BulkForm>) -> Reply {
    let mut request =
        finding::verdict_request(&form.answer)?.ok_or_else(|| Failure::malformed("that is not a verdict"))?;
    let (ids, seen) = selected(&form.finding)?;
    request.replaces = seen;
    let done = visit.service().give_verdicts(&visit.actor, &ids, &request).await?;
    Ok(finding::respond(&visit, &done, local_path(&form.back, "/queue")))
}

#[derive(Deserialize)]
pub struct ViewForm {
    name: String,
    #[serde(default)]
    query: String,
}

pub async fn save_view(visit: Visit, Posted(form): Posted<ViewForm>) -> Reply {
    let view = visit.service().save_view(&visit.actor, &form.name, &form.query).await?;
    Ok(Redirect::to(&links::search(&view.query)).into_response())
}

pub async fn remove_view(visit: Visit, Path(id): Path<ViewId>, _: Posted<Empty>) -> Reply {
    visit.service().remove_view(&visit.actor, id).await?;
    Ok(Redirect::to("/queue").into_response())
}
