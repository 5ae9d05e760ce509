//! Files and exports.

use axum::{
    extract::Path,
    http::header,
    response::{IntoResponse, Response},
};
use casebook_model::{
    ids::{FindingId, ReplayId, RunId},
    ingest::source::Source,
};
use casebook_service::{export, sarif};

use super::queue::Filters;
use crate::{failure::Reply, visit::Visit};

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
    Ok(attachment(visit.service().findings().finding_source(&visit.actor, id).await?))
}

pub async fn replay_log(visit: Visit, Path(id): Path<ReplayId>) -> Reply {
    Ok(attachment(visit.service().proof().replay_log(&visit.actor, id).await?))
}

pub async fn run_file(visit: Visit, Path((id, sha256)): Path<(RunId, String)>) -> Reply {
    Ok(attachment(visit.service().ingest().run_source(&visit.actor, id, &sha256).await?))
}

/// Every finding that the queue's filters match, not one per group.
pub async fn findings(visit: Visit) -> Reply {
    let query = visit.guest.query::<Filters>()?.query();
    let rows = visit.service().findings().findings_to_export(&visit.actor, &query, false).await?;
    Ok(attachment(match visit.guest.here.get("format") {
        Some("sarif") => {
            Source { name: "findings.sarif".into(), bytes: sarif::log(&rows, &query).to_string().into_bytes() }
        }
        _ => Source { name: "findings.csv".into(), bytes: export::findings(&rows).to_csv() },
    }))
}
