//! Private links for maintainers, their answers, and the leads that they give.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    findings::review::{DecisionKind, Plan, Reason},
    ids::{FindingId, LeadId, OfferId, RepoId},
    text::search_words,
};

/// More than a maintainer can answer in one sitting is the flood that Casebook is there to prevent.
pub const MAX_OFFERED: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Offer {
    pub id: OfferId,
    #[serde(skip)]
    pub repo_id: RepoId,
    pub repo: String,
    /// Their answers are recorded under this name.
    pub recipient: String,
    pub findings: Vec<FindingId>,
    pub created_by: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
    pub revoked: bool,
}

impl Offer {
    /// The name under which its holder's answers are recorded.
    pub fn speaker(&self) -> String {
        format!("{} (by {}'s link)", self.recipient, self.created_by)
    }
}

words! {
    /// What a maintainer can say through a link.
    Answer {
        SendPr "send_pr" "Send the PR",
        WillFix "will_fix" "I will fix it",
        DocsOnly "docs_only" "Docs only",
        NotABug "not_a_bug" "Not a bug",
        WontFix "wont_fix" "Will not fix",
        Known "known" "Known already",
        Question "question" "Ask a question",
        /// Sets the repo's policy to send nothing.
        Stop "stop" "Stop sending",
        /// Names code that worries them.
        Lead "lead" "Add a lead",
    }
}

impl Answer {
    /// The decision that a comment on the forge gives. Its first line must be that answer and no more, but for
    /// politeness, since "yes, but…" is no yes.
    pub fn in_comment(text: &str) -> Option<Self> {
        const POLITE: [&str; 5] = ["yes", "please", "thanks", "thank", "you"];
        let line = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('>'))?;
        let words = Vec::from_iter(search_words(line));
        let said = || words.iter().filter(|it| !POLITE.contains(&it.as_str())).cloned();
        let is_plain_yes = words.first().is_some_and(|it| it == "yes") && said().next().is_none();
        let is_said = |it: &Self| search_words(it.label()).eq(said()) || (is_plain_yes && *it == Self::SendPr);
        let is_doubted = line.contains(['?', '~']);
        Self::ALL.iter().copied().filter(|it| it.decision().is_some() && !is_doubted).find(is_said)
    }

    /// The decision that it amounts to, if it is one.
    pub fn decision(self) -> Option<(DecisionKind, Option<Plan>, Option<Reason>)> {
        let accept = |plan: Plan| Some((DecisionKind::Accepted, Some(plan), None));
        let decline = |reason: Reason| Some((DecisionKind::Declined, None, Some(reason)));
        match self {
            Self::SendPr => accept(Plan::SendPr),
            Self::WillFix => accept(Plan::WillFix),
            Self::DocsOnly => accept(Plan::DocsOnly),
            Self::NotABug => decline(Reason::NotABug),
            Self::WontFix => decline(Reason::NotWanted),
            Self::Known => decline(Reason::KnownUpstream),
            Self::Question | Self::Stop | Self::Lead => None,
        }
    }
}

/// A maintainer's question, or the team's reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Message {
    pub finding: FindingId,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub is_question: bool,
    /// Whose question a reply answers. Null for a question, and for a word to all.
    pub to: Option<String>,
    pub text: String,
}

impl Message {
    /// The maintainer whose conversation it belongs to.
    pub fn maintainer(&self) -> Option<&str> {
        if self.is_question { Some(&self.by) } else { self.to.as_deref() }
    }

    /// Each maintainer's last question on each finding, if no reply has followed it. `all` are in order.
    pub fn unanswered(all: &[Self]) -> Vec<Self> {
        let last: BTreeMap<_, _> = all.iter().map(|it| ((it.finding, it.maintainer()), it)).collect();
        let mut questions = Vec::from_iter(last.into_values().filter(|it| it.is_question).cloned());
        questions.sort_by_key(|it| it.at);
        questions
    }
}

/// A part of the code that worries someone who knows it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Lead {
    pub id: LeadId,
    pub repo: String,
    pub text: String,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub closed: bool,
}
