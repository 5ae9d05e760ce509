//! Private links for maintainers, their answers, and the leads that they give.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    findings::review::{DecisionKind, Plan, Reason},
    ids::{EventId, FindingId, LeadId, OfferId, RepoId},
    text::{clipped, search_words},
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
    pub fn works_at(&self, now: Time) -> bool {
        !self.revoked && self.expires_at > now
    }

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
        /// Nothing more is sent to the repo, until someone lifts that.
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

/// What a maintainer wrote on their link, or the team's reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Message {
    pub event: EventId,
    pub finding: FindingId,
    /// The link on which it shows. Null for a word to all.
    pub offer: Option<OfferId>,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// It is the maintainer's.
    pub is_question: bool,
    /// Nobody has replied to it, or marked it as done.
    pub is_open: bool,
    /// Whose question a reply answers. Null for a question, and for a word to all.
    pub to: Option<String>,
    pub text: String,
}

impl Message {
    pub fn shows_on(&self, offer: OfferId) -> bool {
        let is_to_all = !self.is_question && self.to.is_none();
        self.offer == Some(offer) || is_to_all
    }
}

/// A maintainer's request that nothing more be sent. It holds until someone lifts it, whatever the policy says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stop {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// Why, in their words.
    pub note: Option<String>,
}

impl Stop {
    pub fn describe(&self) -> String {
        let why = self.note.as_ref().map(|note| format!(" They wrote: “{}”", clipped(note, 300))).unwrap_or_default();
        format!("{} asked on {} that nothing more be sent to this project.{why}", self.by, self.at.format("%-d %B %Y"))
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
