//! The very text and patch that go out.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ThreadKind, commit_message,
    gate::GateInput,
    offer::Answer,
    policy::{Policy, TrailerRule},
    template::{self, Filling},
    waiver::Waiver,
    writing::MaintainerSummary,
};
use crate::{
    findings::{claim::Claim, regression_test::RegressionTest},
    pattern,
    text::{Pattern, clipped, steers_terminal},
    version::Version,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SubmissionDraft {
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
    /// The fix, with the test if that goes into one of the project's files, and any entry for the changelog.
    pub patch: String,
    /// Null unless the test is a new file.
    pub test: Option<RegressionTest>,
}

/// What a draft takes from outside the gate's input.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub claim: &'a Claim,
    /// The agent and its model, as far as they are known.
    pub assistant: Option<&'a str>,
    /// The project's, for pull requests.
    pub template: Option<&'a str>,
    /// The repo's page on its forge.
    pub place: Option<&'a str>,
}

/// A code block that its content cannot end. Forges act on no mention or keyword inside one.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// An agent's words on one line, which mentions nobody, closes nothing, and links or embeds nothing.
pub(super) fn inert(text: &str, limit: usize) -> String {
    static ACTIVE: Pattern = pattern!(r"([@#]|(?i:gh-)|://)(\w)|(<)([A-Za-z!/])|(\])(\()");
    clipped(&ACTIVE.replace_all(&text.replace(steers_terminal, " "), "$1$3$5 $2$4$6"), limit)
}

fn block(label: &str, text: &str, language: &str) -> Option<String> {
    (!text.is_empty()).then(|| format!("{label}:\n\n{}", fenced(&clipped(text, 4_000), language)))
}

fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten().filter(|it| !it.is_empty())).join("\n\n")
}

/// The summary, and the facts. These came from running a report's code, so each is fenced or made inert.
fn told(claim: &Claim, it: &MaintainerSummary) -> String {
    let language = claim.language.as_deref().filter(|it| it.chars().all(char::is_alphanumeric)).unwrap_or_default();
    paragraphs([
        Some(it.summary.clone()),
        block("To reproduce", &it.reproduction, &language.to_lowercase()),
        block("Expected", &it.expected, ""),
        block("Actual", &it.actual, ""),
        it.contract.as_deref().map(|text| format!("The contract: {}", inert(text, 600))),
        it.versions.as_deref().map(|text| format!("Seen on {}.", inert(text, 300))),
    ])
}

fn reported(claim: &Claim) -> String {
    let parts = [("The agent's summary", &claim.summary), ("Failing input", &claim.failing_input)];
    paragraphs(parts.map(|(label, text)| block(label, text.as_deref()?, "")))
}

/// The words by which a merge closes the issue that a pull request answers. Gitea takes only a number for that.
fn closing(gate_input: &GateInput, place: Option<&str>) -> Option<String> {
    let issue = &gate_input.sending_state().issue()?.progress;
    match issue.place.as_ref().filter(|it| Some(it.0.as_str()) == place && !issue.is_moved) {
        Some((_, number)) => Some(format!("Fixes #{number}")),
        None => issue.url().map(|url| format!("Fixes {url}")),
    }
}

fn testing(gate_input: &GateInput) -> Option<String> {
    let joined = gate_input.joined_test.as_ref().and_then(|it| it.outline.paths.first());
    let path = joined.or(gate_input.fix.fix.test.as_ref().map(|it| &it.path))?;
    let holds = gate_input.assessment.as_ref().is_some_and(|it| it.regression_test_holds);
    holds.then(|| format!("The new test in `{path}` fails without this change, and passes with it."))
}

/// The challenges that the change has not passed, each with the reviewer's reason for sending it all the same.
fn waived(gate_input: &GateInput) -> Option<String> {
    let lines = gate_input.waivers.iter().map(|Waiver { result, reason, .. }| {
        let outcome = result.outcome.label().to_lowercase();
        format!("- {} ({outcome}): {} The reviewer's answer: {reason}", result.name.label(), inert(&result.why, 700))
    });
    let lines: Vec<String> = lines.collect();
    (!lines.is_empty())
        .then(|| format!("We tried to break this change. It did not pass these challenges:\n\n{}", lines.join("\n")))
}

/// A person's description is the message as it stands. Otherwise it is made from the summary and its facts.
fn commit_text(gate_input: &GateInput, policy: &Policy, claim: &Claim, words: &str, title: &str) -> String {
    if let Some(description) = &gate_input.description {
        return paragraphs([Some(title.to_owned()), Some(description.body.clone())]);
    }
    let has_own_format = policy.title_format != Policy::default().title_format;
    let subject = if has_own_format { title.to_owned() } else { commit_message::subject(words) };
    let agents_summary = MaintainerSummary {
        summary: inert(claim.summary.as_deref().unwrap_or_default(), 600),
        ..MaintainerSummary::default()
    };
    let body = match &gate_input.pitch {
        Some(summary) if summary.attested || !policy.human_description => commit_message::body(summary, &subject),
        None if !policy.human_description => commit_message::body(&agents_summary, &subject),
        _ => String::new(),
    };
    paragraphs([Some(subject), Some(body)])
}

impl SubmissionDraft {
    pub fn pack(gate_input: &GateInput, policy: &Policy, around: Surroundings<'_>) -> Self {
        let kind = gate_input.sending_state().next_kind(policy);
        let description = gate_input.description.as_ref();
        let claim = around.claim;
        let attested = gate_input.pitch.as_ref().filter(|it| it.attested);
        let words = description.map(|it| it.title.clone()).or(attested.map(MaintainerSummary::title));
        let words = words.unwrap_or_else(|| inert(&claim.title, 150));
        let text = match (description, &gate_input.pitch) {
            (Some(it), _) => it.body.clone(),
            _ if policy.human_description && attested.is_none() => String::new(),
            (None, Some(pitch)) => told(claim, pitch),
            (None, None) => reported(claim),
        };
        let disclosure = Some(policy.disclosure.clone());
        if kind == ThreadKind::Issue {
            let patch = gate_input
                .fix
                .fix
                .patch
                .as_deref()
                .filter(|it| gate_input.sending_state().is_issue_only(policy) && it.len() < 20_000);
            let patch = patch.map(|it| format!("A possible fix:\n\n{}", fenced(it, "diff")));
            return Self { kind, title: words, body: paragraphs([Some(text), patch, disclosure]), commit: None };
        }
        let target = claim.target_paths().first().copied().unwrap_or_default().replace("::", ".");
        let module = target.rsplit(['.', '/']).nth(1).unwrap_or(&target);
        let title = policy.title_format.replace("{module}", &clipped(module, 30)).replace("{title}", &words);
        let testing = testing(gate_input);
        let closes = closing(gate_input, around.place);
        let filling = Filling {
            description: &text,
            testing: testing.as_deref(),
            closes: closes.as_deref(),
            ticked: gate_input.pitch.as_ref().map_or(&[], |it| &it.ticked),
        };
        let filled = template::fill(around.template.unwrap_or_default(), filling);
        let body = paragraphs([Some(filled), waived(gate_input), disclosure]);
        let author = description.and_then(|it| it.signed_off_by.clone());
        let assistant = around.assistant.map_or("an AI agent".into(), |it| inert(it, 150));
        let trailers = [
            (policy.assisted_by == TrailerRule::Required).then(|| format!("Assisted-by: {assistant}")),
            author.as_ref().map(|author| format!("Signed-off-by: {author}")),
        ];
        let trailers = Vec::from_iter(trailers.into_iter().flatten()).join("\n");
        let message = paragraphs([Some(commit_text(gate_input, policy, claim, &words, &title)), Some(trailers)]) + "\n";
        Self { kind, title, body, commit: Commit::of(gate_input).map(|it| Commit { message, author, ..it }) }
    }

    /// A short report for a person to file. Where no person has written a summary, the agent's stands in.
    pub fn report(claim: &Claim, pitch: &MaintainerSummary, policy: &Policy) -> Self {
        let (title, summary) = match pitch.summary.is_empty() {
            true => (inert(&claim.title, 150), inert(claim.summary.as_deref().unwrap_or_default(), 600)),
            false => (pitch.title(), pitch.summary.clone()),
        };
        let body = paragraphs([
            Some(told(claim, &MaintainerSummary { summary, ..pitch.clone() })),
            Some(policy.disclosure.clone()),
        ]);
        Self { kind: ThreadKind::Issue, title, body, commit: None }
    }

    /// An issue that asks whether this very fix is wanted.
    pub fn question(gate_input: &GateInput, policy: &Policy, claim: &Claim) -> Self {
        let pitch = gate_input.pitch.clone().unwrap_or_default();
        let body = paragraphs([Some(told(claim, &pitch)), Some(asking(gate_input)), Some(policy.disclosure.clone())]);
        Self { kind: ThreadKind::Issue, title: pitch.title(), body, commit: None }
    }
}

/// The question itself, with the fix that it is about, and how to answer.
pub fn asking(gate_input: &GateInput) -> String {
    let diff = Commit::of(gate_input).map(|it| fenced(&it.diff(), "diff")).unwrap_or_default();
    let answers = Answer::ALL.iter().filter(|it| it.decision().is_some()).map(|it| format!("**{}**", it.label()));
    let waived = waived(gate_input).map(|text| format!("{text}\n\n")).unwrap_or_default();
    format!(
        "Would you like a pull request with this change?\n\n{waived}<details><summary>The change</summary>\n\n{diff}\n\n</details>\n\n\
        None is opened unless someone who can write to this repo says so, in a comment whose first line is one of: {}.",
        Vec::from_iter(answers).join(", ")
    )
}

impl Commit {
    /// With no message yet. `None` while the patch has not been applied in a replay.
    pub(super) fn of(gate_input: &GateInput) -> Option<Self> {
        let joined = gate_input.joined_test.as_ref().map(|it| it.patch.as_str());
        let patch = [
            gate_input.patch.as_deref()?,
            joined.unwrap_or_default(),
            gate_input.changelog.as_deref().unwrap_or_default(),
        ];
        let test = if joined.is_none() { gate_input.fix.fix.test.clone() } else { None };
        Some(Self { message: String::new(), author: None, patch: patch.concat(), test })
    }

    pub fn version(&self) -> Version {
        Version::of("commit", self)
    }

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
