//! Files and exports.

use axum::{
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use casebook_model::{
    ids::{FindingId, ReplayId, RunId},
    source::Source,
};
use casebook_service::{Error, FindingPage, PageRequest, export};

use super::queue::Filters;
use crate::{failure::Reply, visit::Visit};

/// The whole file is made in memory.
const MOST_EXPORTED: usize = 25_000;

/// An untrusted file, as a download that no browser will render. Its name is reduced to safe characters.
pub fn attachment(Source { name, bytes }: Source) -> Response {
    let base = name.rsplit(['/', '\\']).next().unwrap_or_default();
    let safe: String =
        base.chars().map(|c| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' }).collect();
    let disposition = format!("attachment; filename=\"{safe}\"");
    ([(header::CONTENT_TYPE, "application/octet-stream"), (header::CONTENT_DISPOSITION, &disposition)], bytes)
        .into_response()
}

pub async fn finding_source(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    Ok(attachment(visit.service().finding_source(&visit.actor, id).await?))
}

pub async fn replay_log(visit: Visit, Path(id): Path<ReplayId>) -> Reply {
    Ok(attachment(visit.service().replay_log(&visit.actor, id).await?))
}

pub async fn run_file(visit: Visit, Path((id, sha256)): Path<(RunId, String)>) -> Reply {
    Ok(attachment(visit.service().run_source(&visit.actor, id, &sha256).await?))
}

/// Every finding that the queue's filters match, not one per group.
pub async fn findings(visit: Visit) -> Reply {
    let request =
        PageRequest { query: visit.guest.query::<Filters>()?.query(), limit: MOST_EXPORTED, ..PageRequest::default() };
    let FindingPage { rows, next: None } = visit.service().findings(&visit.actor, &request).await? else {
        let why = "more than 25,000 findings match; narrow the search, or use `casebook findings --format csv`";
        return Err(Error::Invalid(why.into()).into());
    };
    Ok(attachment(Source { name: "findings.csv".into(), bytes: export::findings(&rows).to_csv() }))
}
