//! Outgoing webhooks.

use casebook_model::{
    Time,
    ids::{FindingId, HookId},
    words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    HookForm {
        Json "json" "JSON",
        Slack "slack" "Slack",
    }
}

words! {
    NewsKind {
        Offer "offer" "Offer",
        Decision "decision" "Decision",
        Question "question" "Question",
        Stop "stop" "Stop",
        Filed "filed" "Filed",
        Merged "merged" "Merged",
        Closed "closed" "Closed",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Hook {
    pub id: HookId,
    /// Only the host, since the rest of a webhook's address is often its password.
    pub host: String,
    pub form: HookForm,
    /// Null means every repo.
    pub repo: Option<String>,
    pub created_by: String,
    /// Why the latest delivery that is still owed has failed.
    pub trouble: Option<String>,
}

/// What a webhook announces.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct News {
    pub event: NewsKind,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub repo: String,
    pub finding: Option<FindingId>,
    /// Null for a security finding.
    pub title: Option<String>,
    /// One sentence on what happened.
    pub text: String,
    /// The pull request or issue, or else the finding's page if the server knows its own address.
    pub url: Option<String>,
}

impl News {
    /// In Slack's markup, in which none of it can ping anyone or pose as a link.
    pub fn for_slack(&self) -> String {
        let escape = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let title = self.title.as_deref().map(|title| format!(": `{}`", escape(title).replace('`', "'")));
        let link = self.url.as_deref().map(|url| format!(" <{}>", escape(url).replace('|', "%7C")));
        let said = escape(&format!("[{}] {}", self.repo, self.text));
        format!("{said}{}{}", title.unwrap_or_default(), link.unwrap_or_default())
    }
}
