//! Whether a pull request could be merged: its conflicts, and what the project's CI says of it.

use std::collections::BTreeMap;

use casebook_model::upstream::follow_up::{ForgeCiRun, Readiness};

use crate::{
    Error, Result,
    hosted::HostedRepo,
    wire::{Pull, Status},
};

impl HostedRepo {
    /// `checks_of` gives the checks of a commit.
    pub async fn readiness(
        &self,
        number: i64,
        checks_of: impl AsyncFnOnce(String) -> Result<Vec<ForgeCiRun>>,
    ) -> Result<Readiness> {
        let pull: Pull =
            self.api.poll(self.url(&["pulls", &number.to_string()], &[]), &format!("read #{number}")).await?;
        let checks = match checks_of(pull.head.sha).await {
            Ok(mut checks) => {
                checks.sort_by(|a, b| (a.state, &a.name).cmp(&(b.state, &b.name)));
                Some(checks)
            }
            Err(Error::Refused(_)) => None,
            Err(other) => return Err(other),
        };
        Ok(Readiness { mergeable: pull.mergeable, checks })
    }

    /// The last word of each context. The forge also lists the statuses that it has replaced.
    pub async fn statuses(&self, commit: &str) -> Result<Vec<ForgeCiRun>> {
        let url = self.url(&["commits", commit, "statuses"], &[self.page_size()]);
        let mut all: Vec<Status> = self.api.poll_list(url, "read the checks").await?;
        all.sort_by_key(|status| status.id);
        let latest: BTreeMap<String, ForgeCiRun> =
            all.into_iter().map(Status::check).map(|check| (check.name.clone(), check)).collect();
        Ok(latest.into_values().collect())
    }
}
