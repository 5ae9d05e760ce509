//! What a project is willing to receive. The defaults are cautious.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    link::check_link,
    mistake::{InField, Mistake},
};

words! {
    Channel {
        PullRequests "pull_requests" "Pull requests",
        Issues "issues" "Issues only",
        Nothing "nothing" "Nothing",
    }
}

words! {
    TrailerRule {
        Required "required" "Required",
        Forbidden "forbidden" "Forbidden",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Where the project states these rules.
    pub source_url: Option<String>,
    pub channel: Channel,
    /// An issue is opened before each pull request, which then refers to it.
    pub issue_first: bool,
    /// A person writes the description, and attests to that.
    pub human_description: bool,
    /// Ends every description.
    pub disclosure: String,
    /// The commit's `Assisted-by` trailer.
    pub assisted_by: TrailerRule,
    /// The commit needs a person's `Signed-off-by`.
    pub sign_off: bool,
    /// Holds `{title}`, and may hold `{module}`.
    pub title_format: String,
    pub regression_test: bool,
    /// Lines that the fix adds and removes, without its test.
    pub max_diff_lines: u32,
    pub min_score: u8,
    pub max_open: u32,
    /// In any 24 hours.
    pub max_per_day: u32,
    pub keep_security_private: bool,
    /// A person may ask whether a fix is wanted, through one short issue on the forge.
    pub ask_on_forge: bool,
    /// An acceptance counts that was given through a link, whose holder nobody has verified.
    pub accept_by_link: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            source_url: None,
            channel: Channel::PullRequests,
            issue_first: false,
            human_description: true,
            disclosure:
                "An AI agent found this bug with a property-based test, and may have drafted the fix and the test."
                    .into(),
            assisted_by: TrailerRule::Required,
            sign_off: false,
            title_format: "{title}".into(),
            regression_test: true,
            max_diff_lines: 100,
            min_score: 10,
            max_open: 3,
            max_per_day: 5,
            keep_security_private: true,
            ask_on_forge: false,
            accept_by_link: true,
        }
    }
}

impl Policy {
    pub fn validate(&self) -> Result<(), Mistake> {
        self.source_url.as_deref().map(|url| check_link("`source_url`", url)).transpose().in_field("source_url")?;
        let rest = self.title_format.replacen("{title}", "", 1).replace("{module}", "");
        let limits =
            [("max_open", self.max_open), ("max_per_day", self.max_per_day), ("max_diff_lines", self.max_diff_lines)];
        if !self.title_format.contains("{title}") || rest.len() > 60 || rest.contains(['{', '}', '\n', '\r', '\0']) {
            Err("`title_format` must be one short line that contains `{title}` once, and may contain `{module}`")
                .in_field("title_format")
        } else if self.disclosure.trim().is_empty() || self.disclosure.len() > 2_000 {
            Err("`disclosure` needs 1 to 2,000 characters").in_field("disclosure")
        } else if self.min_score > 15 {
            Err("`min_score` can be at most 15").in_field("min_score")
        } else if let Some((field, _)) = limits.into_iter().find(|limit| limit.1 == 0) {
            Err("a limit must be at least 1; to send nothing, set `channel` to `nothing`").in_field(field)
        } else {
            Ok(())
        }
    }
}
