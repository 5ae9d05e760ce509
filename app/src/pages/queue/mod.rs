//! The queue: filters above the desk.

mod filters;
pub mod menus;
pub mod misplaced;

use axum::{http::StatusCode, response::IntoResponse};
use casebook_api::{access::SavedView, findings::FindingRow};
use casebook_islands::desk::{Desk, ListRequest, Opening};
use casebook_model::ids::FindingId;
use serde::Deserialize;

pub use self::filters::Filters;
use self::{
    filters::FilterBar,
    menus::{CheckMenu, ExportMenu, ReplayMenu, ViewsMenu},
    misplaced::MisplacedNotice,
};
use crate::{
    desk::{Listing, Loaded, opening},
    prelude::*,
};

const PAGE: usize = 50;

#[derive(Deserialize)]
struct Address {
    finding: Option<FindingId>,
}

pub async fn show(visit: Visit) -> Reply {
    let service = visit.service();
    let actor = &visit.actor;
    let listing = Listing::of(&visit)?;
    let repos = service.repos().list(actor).await?;
    let views = service.findings().views(actor).await?;
    let (Loaded { list, rows, has_misplaced }, failure) =
        match listing.load(ListRequest { after: None, limit: PAGE }, &repos).await {
            Ok(list) => (list, None),
            Err(failure) if failure.status == StatusCode::BAD_REQUEST => (Default::default(), Some(failure)),
            Err(failure) => return Err(failure),
        };
    let detail = match visit.guest.query::<Address>()?.finding.or(rows.first().map(|row| row.id)) {
        Some(id) => Some(service.findings().detail(actor, id).await?),
        None => None,
    };
    let filters = listing.filters.clone();
    let imported = imported_scores(&rows);
    let can_replay = actor.can_somewhere(Ability::Review) && !rows.is_empty();
    let when_empty = failure.is_none().then(|| nothing_found(repos.is_empty(), &filters.query()));
    let opening = Opening { when_empty, ..opening(&listing, Some((list, rows)), detail).await? };
    let status = failure.as_ref().map_or(StatusCode::OK, |it| it.status);
    let page = visit.desk("Queue", || {
        view! {
            <h1 class="unseen">"Queue"</h1>
            <FilterBar filters=filters.clone() repos imported />
            {failure.map(|it| view! { <p class="notice bad" role="alert"><Spans text=sentence(&it.message) /></p> })}
            {(has_misplaced && can_replay).then(|| view! { <MisplacedNotice search=filters.query() /> })}
            <Desk opening><ListActions filters views can_replay address=listing.address /></Desk>
        }
    });
    Ok((status, page).into_response())
}

fn imported_scores(rows: &[FindingRow]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for score in rows.iter().flat_map(|row| &row.imported_scores) {
        names.extend((!names.contains(&score.name)).then(|| score.name.clone()));
    }
    names
}

fn nothing_found(no_repos: bool, query: &str) -> [String; 3] {
    let (title, advice, href) = match query {
        _ if no_repos => ("No findings yet", "Load the sample or import a campaign", to::overview()),
        _ if query.contains("audit:") => {
            ("Nothing is left to audit", "See the estimate", to::report().with("tab", "quality"))
        }
        "is:open" => {
            ("Nothing is waiting", "See what is confirmed and awaits a maintainer", to::search("is:confirmed"))
        }
        _ => ("Nothing matches", "Clear the filters", to::search("")),
    };
    [title.into(), advice.into(), href.to_string()]
}

#[component]
fn ListActions(filters: Filters, views: Vec<SavedView>, can_replay: bool, address: Href) -> impl IntoView {
    let query = filters.query();
    let start = address.get("after").is_some().then(|| address.without("after"));
    view! {
        {start.map(|to| view! { <Link to text="To the start" /> })}
        <ViewsMenu views query=query.clone() each=filters.each />
        {can_replay.then(|| view! { <ReplayMenu query=query.clone() /> })}
        {(can_replay && viewer().can_somewhere(Ability::Manage)).then(|| view! { <CheckMenu query=query.clone() /> })}
        <ExportMenu query />
    }
}
