//! The very text and patch that go out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ThreadKind,
    gate::Case,
    policy::{Policy, TrailerRule},
    writing::Pitch,
};
use crate::{
    finding::Claim,
    pattern,
    replay::RegressionTest,
    text::{Pattern, clipped},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Parcel {
    pub kind: ThreadKind,
    pub title: String,
    /// Markdown.
    pub body: String,
    /// Null for an issue, and while the patch has not been applied in a replay.
    pub commit: Option<Commit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Commit {
    pub message: String,
    /// `Name <email>` of whoever signed it off.
    pub author: Option<String>,
    pub patch: String,
    pub test: Option<RegressionTest>,
}

/// A code block that its content cannot end. Forges act on no mention or keyword inside one.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// An agent's words as a title: one line, which mentions nobody and closes nothing.
fn inert(text: &str) -> String {
    static ACTIVE: Pattern = pattern!(r"([@#]|(?i:gh-)|://)(\w)");
    clipped(&ACTIVE.replace_all(&text.replace(char::is_control, " "), "$1 $2"), 150)
}

/// For a repo that lets Casebook write the description.
fn generated(claim: &Claim, pitch: Option<&Pitch>) -> String {
    let block = |label: &str, text: &str| format!("{label}:\n\n{}", fenced(&clipped(text, 2_000), ""));
    let parts: Vec<String> = match pitch {
        Some(it) => {
            let blocks = [("To reproduce", &it.reproduction), ("Expected", &it.expected), ("Actual", &it.actual)];
            [it.summary.clone()].into_iter().chain(blocks.map(|(label, text)| block(label, text))).collect()
        }
        None => [("The agent's summary", &claim.summary), ("Failing input", &claim.failing_input)]
            .into_iter()
            .filter_map(|(label, text)| Some(block(label, text.as_deref()?)))
            .collect(),
    };
    parts.join("\n\n")
}

impl Parcel {
    /// `assistant` names the agent and its model, as far as they are known.
    pub fn pack(case: &Case, policy: &Policy, claim: &Claim, pitch: Option<&Pitch>, assistant: Option<&str>) -> Self {
        let (kind, description) = (case.next_kind(policy), case.description.as_ref());
        let words = description.map_or_else(|| inert(&claim.title), |it| it.title.clone());
        let target = claim.target_paths().first().copied().unwrap_or_default().replace("::", ".");
        let module = target.rsplit(['.', '/']).nth(1).unwrap_or(&target);
        let title = match kind {
            ThreadKind::Issue => words,
            ThreadKind::PullRequest => {
                policy.title_format.replace("{module}", &clipped(module, 30)).replace("{title}", &words)
            }
        };
        let text = match description {
            Some(it) => it.body.clone(),
            None if policy.human_description => String::new(),
            None => generated(claim, pitch),
        };
        let answers = case.issue().filter(|_| kind == ThreadKind::PullRequest).and_then(|it| it.progress.url());
        let patch = case.fix.fix.patch.as_deref().filter(|_| case.is_issue_only(policy));
        let body = [
            Some(text).filter(|it| !it.is_empty()),
            patch.filter(|it| it.len() < 20_000).map(|it| format!("A possible fix:\n\n{}", fenced(it, "diff"))),
            answers.map(|url| format!("Fixes {url}")),
            Some(policy.disclosure.clone()),
        ];
        let author = description.and_then(|it| it.signed_off_by.clone());
        let assistant = assistant.map_or("an AI agent".into(), inert);
        let trailers = [
            (policy.assisted_by == TrailerRule::Required).then(|| format!("Assisted-by: {assistant}\n")),
            author.as_ref().map(|author| format!("Signed-off-by: {author}\n")),
        ];
        let trailers: String = trailers.into_iter().flatten().collect();
        let message = [title.as_str(), description.map_or("", |it| &it.body), trailers.trim_end()];
        let message = message.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n";
        let commit = case.patch.clone().filter(|_| kind == ThreadKind::PullRequest);
        Self {
            kind,
            title,
            body: body.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            commit: commit.map(|patch| Commit { message, author, patch, test: case.fix.fix.test.clone() }),
        }
    }
}

impl Commit {
    /// The fix and the test as one patch.
    pub fn diff(&self) -> String {
        let Some(RegressionTest { path, code }) = &self.test else { return self.patch.clone() };
        let lines: Vec<String> = code.split_terminator('\n').map(|line| format!("+{line}\n")).collect();
        let header = format!("diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}");
        format!("{}{header}\n@@ -0,0 +1,{} @@\n{}", self.patch, lines.len(), lines.concat())
    }

    /// As `git am` takes it.
    pub fn mailbox(&self, default_author: &str, at: crate::Time) -> String {
        // git would take these for the start of the patch, of another mail, or for a header.
        static MISREAD: Pattern = pattern!(r"(?mi)^(---|diff -|Index: |From[ :]|Subject:|Date:)");
        let (subject, rest) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        let headers = [
            "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001",
            &format!("From: {}", self.author.as_deref().unwrap_or(default_author)),
            &format!("Date: {}", at.to_rfc2822()),
            &format!("Subject: [PATCH] {subject}"),
            "MIME-Version: 1.0",
            "Content-Type: text/plain; charset=UTF-8",
            "Content-Transfer-Encoding: 8bit",
        ];
        format!("{}\n\n{}---\n{}", headers.join("\n"), MISREAD.replace_all(rest.trim_start(), " $1"), self.diff())
    }
}
