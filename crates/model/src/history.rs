//! The append-only record of who changed what.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    access::Role,
    ids::{AuditId, EventId, FindingId, RunId},
    money::Usd,
    review::{Decision, Submission, Verdict},
    score::Dimension,
    text::counted,
};

/// One change. It never names a repo: a reader of the event may have no access to that one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    RunStored {
        findings: i64,
    },
    RunCompleted,
    Reported,
    ScoresImported,
    Verdict {
        value: Verdict,
        imported: bool,
    },
    Decision {
        value: Decision,
    },
    Submission {
        value: Submission,
    },
    Regressed {
        revision: String,
    },
    /// A null value removes the reviewer's rating.
    Rated {
        dimension: Dimension,
        value: Option<u8>,
    },
    Commented,
    Assigned {
        to: Option<String>,
    },
    Merged {
        findings: i64,
    },
    Split,
    Moved,
    Undone {
        what: String,
    },
    Joined,
    Invited {
        role: Role,
    },
    InviteRevoked,
    Granted {
        member: String,
        role: Option<Role>,
    },
    PasswordSet {
        member: String,
    },
    TokenCreated {
        name: String,
        role: Role,
    },
    TokenRevoked {
        name: String,
    },
    SampleRemoved,
    AuditStarted {
        audit: AuditId,
        size: i64,
        seed: u32,
    },
    AuditDiscarded {
        audit: AuditId,
        valid: i64,
        reviewed: i64,
    },
    BudgetSet {
        campaign: String,
        budget_usd: Option<Usd>,
    },
    PropertyChanged {
        name: String,
        what: String,
    },
    PricesChanged {
        models: i64,
    },
}

impl Change {
    /// The words that follow the actor's name.
    pub fn describe(&self) -> String {
        match self {
            Self::RunStored { findings } => format!("stored a run with {}", counted(*findings, "finding")),
            Self::RunCompleted => "added to a run".into(),
            Self::Reported => "imported the finding".into(),
            Self::ScoresImported => "imported scores".into(),
            Self::Verdict { value, imported: true } => format!("imported the verdict: {}", value.describe()),
            Self::Verdict { value, imported: false } => value.describe(),
            Self::Decision { value } => value.describe(),
            Self::Submission { value } => format!("imported the upstream outcome: {}", value.state),
            Self::Regressed { revision } => format!("imported a regression: the bug is back in {revision}"),
            Self::Rated { dimension, value: Some(value) } => format!("set {dimension} to {value}"),
            Self::Rated { dimension, value: None } => format!("removed the override of {dimension}"),
            Self::Commented => "commented".into(),
            Self::Assigned { to: Some(name) } => format!("assigned {name}"),
            Self::Assigned { to: None } => "removed the assignee".into(),
            Self::Merged { findings } => format!("merged {} into the group", counted(*findings, "report")),
            Self::Split => "split the report from its group".into(),
            Self::Moved => "moved the report from another repo".into(),
            Self::Undone { what } => format!("undid: {what}"),
            Self::Joined => "joined".into(),
            Self::Invited { role } => format!("made an invitation for the {role} role"),
            Self::InviteRevoked => "revoked an invitation".into(),
            Self::Granted { member, role: Some(role) } => format!("gave {member} the {role} role"),
            Self::Granted { member, role: None } => format!("took a role from {member}"),
            Self::PasswordSet { member } => format!("set the password of {member}"),
            Self::TokenCreated { name, role } => format!("created the {role} token {name}"),
            Self::TokenRevoked { name } => format!("revoked the token {name}"),
            Self::AuditStarted { audit, size, seed } => {
                format!("started audit {audit}: {}, seed {seed}", counted(*size, "finding"))
            }
            Self::AuditDiscarded { audit, valid, reviewed } => {
                format!("discarded audit {audit}, at {valid} valid of {reviewed}")
            }
            Self::BudgetSet { campaign, budget_usd: Some(budget) } => {
                format!("set the budget of {campaign} to {budget}")
            }
            Self::BudgetSet { campaign, budget_usd: None } => format!("removed the budget of {campaign}"),
            Self::SampleRemoved => "removed the sample campaign".into(),
            Self::PropertyChanged { name, what } => format!("changed the property {name}: {what}"),
            Self::PricesChanged { models } => format!("changed the prices of {}", counted(*models, "model")),
        }
    }

    /// Whether only admins may see the event.
    pub fn is_administrative(&self) -> bool {
        use Change::*;
        matches!(
            self,
            Joined
                | Invited { .. }
                | InviteRevoked
                | Granted { .. }
                | PasswordSet { .. }
                | TokenCreated { .. }
                | TokenRevoked { .. }
                | SampleRemoved
                | PricesChanged { .. }
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Event {
    pub id: EventId,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub by: String,
    pub change: Change,
    /// Markdown: a comment, or what the actor wrote beside the change.
    pub note: Option<String>,
    pub repo: Option<String>,
    pub run: Option<RunId>,
    pub finding: Option<FindingId>,
    pub finding_title: Option<String>,
}
