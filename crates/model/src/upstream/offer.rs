//! Private links for maintainers, their answers, and the leads that they give.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    ids::{FindingId, LeadId, OfferId, RepoId},
    review::{DecisionKind, Plan, Reason},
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
    pub text: String,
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
