//! What is mailed, to whom, and how it fares.

use casebook_model::{Time, ids::MailId, words};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    MailKind {
        Digest "digest" "Digest",
        Question "question" "A maintainer's question",
        Reply "reply" "Reply to a maintainer",
        Offer "offer" "A maintainer's link",
        Invitation "invitation" "Invitation",
        Confirmation "confirmation" "Confirmation of an address",
        PasswordReset "password_reset" "Password reset",
    }
}

impl MailKind {
    /// It goes even to someone who has unsubscribed, who would otherwise be locked out.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::PasswordReset | Self::Confirmation)
    }
}

words! {
    MailState {
        Waiting "waiting" "Waiting",
        /// The relay was given it, and has not said whether it took it. It is not sent again.
        Unsure "unsure" "May have been sent",
        Sent "sent" "Sent",
        Failed "failed" "Not sent",
    }
}

words! {
    Digest {
        Off "off" "Never",
        Daily "daily" "Daily",
        Weekly "weekly" "Weekly",
    }
}

impl Digest {
    pub fn interval(self) -> Option<TimeDelta> {
        match self {
            Self::Off => None,
            Self::Daily => Some(TimeDelta::days(1)),
            Self::Weekly => Some(TimeDelta::weeks(1)),
        }
    }
}

/// What a member wants mailed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Mailbox {
    /// Null until the member has one.
    pub address: Option<String>,
    /// An earlier version took the address from an invitation. It resets no password until the member confirms it.
    #[serde(default)]
    pub needs_confirmation: bool,
    pub digest: Digest,
    /// Maintainers' questions on the links that they made.
    pub questions: bool,
}

impl Default for Mailbox {
    fn default() -> Self {
        Self { address: None, needs_confirmation: false, digest: Digest::Weekly, questions: true }
    }
}

/// A line of the log of mail.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct MailRow {
    pub id: MailId,
    pub kind: MailKind,
    pub recipient: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    pub state: MailState,
    /// Why the last try did not succeed.
    pub error: Option<String>,
}
