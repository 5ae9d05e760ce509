//! `status.json`: what became of reports upstream, as `{package: {report: {status, url}}}`.

use std::collections::BTreeMap;

use casebook_model::{
    Time,
    findings::review::{Reason, Submission, SubmissionState},
};
use serde::Deserialize;

use super::sidecars::{Entry, Sheet};
use crate::{ReadError, decode, native};

#[derive(Deserialize)]
struct Status {
    status: String,
    url: Option<String>,
    reason: Option<Reason>,
    filed_at: Option<Time>,
    answered_at: Option<Time>,
}

pub fn parse(bytes: &[u8]) -> Result<Sheet<Submission>, ReadError> {
    let packages: BTreeMap<String, BTreeMap<String, Status>> = native::parse(&decode::text(bytes)?)?;
    let mut sheet = Sheet { entries: Vec::new(), faults: Vec::new() };
    for (package, reports) in packages {
        for (report, status) in reports {
            match submission(status) {
                Ok(value) => sheet.entries.push(Entry { package: Some(package.clone()), report, value }),
                Err(cause) => sheet.faults.push(format!("{report}: {cause}")),
            }
        }
    }
    Ok(sheet)
}

fn submission(Status { status, url, reason, filed_at, answered_at }: Status) -> Result<Submission, ReadError> {
    let answer = status.trim().to_lowercase();
    let state = match answer.as_str() {
        "fixed" | "merged" => SubmissionState::Merged,
        // "Accepted" says that upstream agrees there is a bug. It is no leave to send a pull request.
        "reported" | "accepted" | "open" => SubmissionState::Open,
        "rejected" | "closed" => SubmissionState::Closed,
        _ => return Err(ReadError::UpstreamStatus { status: status.to_string() }),
    };
    let url = url.map(|url| url.trim().to_owned()).filter(|url| !url.is_empty());
    if url.as_ref().is_some_and(|url| !url.starts_with("https://") && !url.starts_with("http://")) {
        return Err(ReadError::UpstreamUrl);
    }
    Ok(Submission { state, url, answer: Some(answer), reason, filed_at, answered_at })
}
