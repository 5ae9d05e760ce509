//! What a reviewer can do to findings. The desk and its plain forms both arrive at a [`Command`].

use serde::{Deserialize, Serialize};

use super::{FixShown, Id};

/// Reasons, plans and the like are the model's words, which the server checks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Confirm,
    /// Confirms, and then opens the page on which its maintainer is asked.
    ConfirmAndAsk,
    Discuss,
    Reject {
        reason: String,
    },
    Reopen,
    Accept {
        plan: String,
    },
    Decline {
        reason: String,
    },
    Comment,
    Assign {
        member: String,
    },
    Take,
    Rate {
        dimension: String,
        value: String,
        reason: String,
    },
    Unrate {
        dimension: String,
    },
    Job {
        kind: String,
    },
    Check {
        errand: String,
    },
    Merge {
        other: String,
    },
    Split {
        other: String,
    },
    Move {
        repo: String,
    },
    Undo {
        action: i64,
    },
}

impl Action {
    /// Reads a form. Its pressed button is the field `do`: a verb, perhaps with `:` and a reason or plan.
    pub fn from_form(fields: &[(String, String)]) -> Option<Self> {
        let field = |name: &str| fields.iter().find(|it| it.0 == name).map(|it| it.1.clone()).unwrap_or_default();
        let button = field("do");
        let (verb, detail) = button.split_once(':').unwrap_or((&button, ""));
        Some(match verb {
            "confirm" => Self::Confirm,
            "confirm_and_ask" => Self::ConfirmAndAsk,
            "discuss" => Self::Discuss,
            "reject" => Self::Reject { reason: detail.into() },
            "reopen" => Self::Reopen,
            "accept" => Self::Accept { plan: detail.into() },
            "decline" => Self::Decline { reason: detail.into() },
            "comment" => Self::Comment,
            "assign" => Self::Assign { member: field("assignee") },
            "take" => Self::Take,
            "rate" => Self::Rate { dimension: field("dimension"), value: field("value"), reason: field("reason") },
            "unrate" => Self::Unrate { dimension: field("dimension") },
            "job" => Self::Job { kind: detail.into() },
            "check" => Self::Check { errand: detail.into() },
            "undo" => Self::Undo { action: detail.parse().ok()? },
            "merge" => Self::Merge { other: field("other") },
            "split" => Self::Split { other: field("other") },
            "move" => Self::Move { repo: field("repo") },
            _ => return None,
        })
    }

    pub fn is_verdict(&self) -> bool {
        matches!(self, Self::Confirm | Self::ConfirmAndAsk | Self::Discuss | Self::Reject { .. })
    }

    /// Whether it answers the finding, so that the next one should follow.
    pub fn is_answer(&self) -> bool {
        self.is_verdict() || matches!(self, Self::Accept { .. } | Self::Decline { .. })
    }

    pub fn takes_note(&self) -> bool {
        self.is_answer() || *self == Self::Comment
    }

    /// Whether it changes which rows a list has.
    pub fn regroups(&self) -> bool {
        matches!(self, Self::Merge { .. } | Self::Split { .. } | Self::Move { .. } | Self::Undo { .. })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// Only a verdict can be on several.
    pub findings: Vec<Id>,
    pub action: Action,
    pub note: String,
    pub fix: Option<FixShown>,
}
