//! Reading the files of `git format-patch`.

use std::path::PathBuf;

use casebook_model::{
    ingest::{run::Finding, source::Source},
    pattern,
    text::Pattern,
};
use mailparse::MailHeaderMap;

use super::{FixCommits, split::Split};
use crate::{ReadError, decode};

static FIRST_LINE: Pattern = pattern!(r"(?m)^From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001[ \t]*\n");

pub struct MailedCommit {
    commit: FixCommits,
    /// Such as 2, for `[PATCH 2/3]`.
    number: Option<u32>,
    /// The commit that it applies to, if the file names one.
    base: Option<String>,
    source: Source,
}

/// One finding, and the file that it is named by.
pub struct MailedFinding {
    pub path: PathBuf,
    pub finding: Result<Finding, ReadError>,
    pub base: Option<String>,
}

pub fn is_patch_mail(text: &str) -> bool {
    FIRST_LINE.find(text.trim_start()).is_some_and(|line| line.start() == 0)
}

/// A cover letter, which changes nothing, is left out.
pub fn mailed_commits(source: &Source) -> Result<Vec<MailedCommit>, ReadError> {
    static SUBJECT: Pattern = pattern!(r"^(?:\[[^\]]*PATCH[^\]]*?(?: (\d+)/\d+)?\] *)?(.*)");
    static BASE: Pattern = pattern!(r"(?m)^base-commit: ([0-9a-f]{40,64})");
    let text = decode::text(&source.bytes)?;
    let mut commits = Vec::new();
    for written in FIRST_LINE.split(&text).skip(1) {
        let damaged = |error: mailparse::MailParseError| ReadError::Damaged(format!("it is not a whole mail: {error}"));
        let mail = mailparse::parse_mail(written.as_bytes()).map_err(damaged)?;
        let body =
            format!("\n{}\n", String::from_utf8_lossy(&mail.get_body_raw().map_err(damaged)?).replace("\r\n", "\n"));
        let subject = mail.headers.get_first_value("Subject").unwrap_or_default();
        let parts = SUBJECT.captures(&subject);
        let part = |index| parts.as_ref().and_then(|parts| parts.get(index)).map(|part| part.as_str());

        let Some(start_of_diff) = body.find("\ndiff --git ") else {
            if part(1).is_some_and(|number| number.trim_start_matches('0').is_empty()) {
                continue;
            }
            return Err(ReadError::NoChange);
        };
        let message = body[..start_of_diff].split("\n---\n").next().unwrap_or_default();
        commits.push(MailedCommit {
            commit: FixCommits {
                messages: vec![format!("{}\n\n{}", part(2).unwrap_or_default(), message.trim())],
                diff: body[start_of_diff + 1..].to_owned(),
            },
            number: part(1).and_then(|number| number.parse().ok()),
            base: BASE.captures(&body).map(|found| found[1].to_owned()),
            source: source.clone(),
        });
    }
    Ok(commits)
}

/// Each commit is a finding, but that a test and a fix which follow each other in one series are one.
pub fn series(commits: Vec<(PathBuf, MailedCommit)>) -> Vec<MailedFinding> {
    let has_only_test = |mailed: &MailedCommit| {
        let split = Split::of(&mailed.commit.diff).ok()?;
        (split.fix.is_empty() != split.test.is_empty()).then_some(split.fix.is_empty())
    };
    let follows = |next: &(PathBuf, MailedCommit), folder: &PathBuf, number: Option<u32>| {
        next.0.parent() == folder.parent() && number.is_some() && next.1.number == number.map(|number| number + 1)
    };

    let mut findings = Vec::new();
    let mut commits = commits.into_iter().peekable();
    while let Some((path, mut mailed)) = commits.next() {
        let is_other_half = |next: &(PathBuf, MailedCommit)| {
            follows(next, &path, mailed.number)
                && has_only_test(&mailed).zip(has_only_test(&next.1)).is_some_and(|(a, b)| a != b)
        };
        if let Some((_, half)) = commits.next_if(is_other_half) {
            // The fix's subject is to be the title.
            let place = usize::from(has_only_test(&mailed) == Some(true));
            mailed.commit.messages.splice(place..place, half.commit.messages);
            mailed.commit.diff += &half.commit.diff;
            if half.source != mailed.source {
                mailed.source.bytes.extend(half.source.bytes);
            }
        }
        let finding = mailed.commit.finding().map(|finding| Finding { source: Some(mailed.source), ..finding });
        findings.push(MailedFinding { path, finding, base: mailed.base });
    }
    findings
}
