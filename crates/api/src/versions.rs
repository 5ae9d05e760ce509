//! The version of each value that a form can replace. [`casebook_model::version`] says what versions are for.

use casebook_model::{
    access::Role,
    campaigns::TargetState,
    findings::{review::SubmissionState, score::Dimension},
    ids::{EventId, FindingId, ProposalId, TargetId},
    money::Usd,
    proof::sources::ProposalState,
    spend::price::Price,
    version::Version,
};

use crate::{
    findings::FindingRow,
    ingest::PropertyRow,
    repos::settings::{RepoSettings, Section},
};

/// Of a verdict or a decision.
pub fn answer(event: EventId) -> Version {
    Version::of("answer", &event)
}

/// Of something that a maintainer said.
pub fn message(event: EventId) -> Version {
    Version::of("message", &event)
}

/// Of the reports that a verdict on the finding would cover.
pub fn reports(finding: FindingId, group_size: i64) -> Version {
    Version::of("reports", &(finding, group_size))
}

pub fn assignee(finding: FindingId, name: &str) -> Version {
    Version::of("assignee", &(finding, name))
}

pub fn rating(finding: FindingId, dimension: Dimension, value: u8) -> Version {
    Version::of("rating", &(finding, dimension, value))
}

pub fn fix(finding: FindingId, version: u32) -> Version {
    Version::of("fix", &(finding, version))
}

pub fn submission(url: &str, state: SubmissionState) -> Version {
    Version::of("submission", &(url, state))
}

pub fn property(it: &PropertyRow) -> Version {
    Version::of("property", &(it.id, it.status, it.kind, &it.risk_tags, it.tautological))
}

pub fn budget(campaign: &str, budget: Usd) -> Version {
    Version::of("budget", &(campaign, budget))
}

pub fn price(price: &Price) -> Version {
    Version::of("price", price)
}

pub fn role(member: &str, repo: Option<&str>, role: Role) -> Version {
    Version::of("role", &(member, repo, role))
}

pub fn proposal(id: ProposalId, state: ProposalState) -> Version {
    Version::of("proposal", &(id, state))
}

pub fn target(id: TargetId, state: TargetState) -> Version {
    Version::of("target", &(id, state))
}

impl RepoSettings {
    pub fn version(&self, section: Section) -> Version {
        match section {
            Section::Replay => Version::of("replay", &self.replay),
            Section::Policy => Version::of("policy", &self.policy),
            Section::Forge => Version::of("forge", &self.forge),
            Section::Ci => Version::of("ci", &self.ci),
        }
    }
}

impl FindingRow {
    pub fn rating_version(&self, dimension: Dimension) -> Version {
        let value = match dimension {
            Dimension::Reproducibility => self.score.reproducibility,
            Dimension::Legitimacy => self.score.legitimacy,
            Dimension::Impact => self.score.impact,
        };
        rating(self.id, dimension, value)
    }

    /// Of its verdict, decision, assignee, ratings and reports.
    pub fn versions(&self) -> Vec<Version> {
        let answers = [
            self.facts.verdict.as_ref().map(|it| it.stamp.event),
            self.facts.decision.as_ref().map(|it| it.stamp.event),
        ];
        let assignee = self.assignee.as_deref().map(|name| self::assignee(self.id, name));
        let ratings = Dimension::ALL.iter().map(|dimension| self.rating_version(*dimension));
        answers
            .into_iter()
            .flatten()
            .map(answer)
            .chain(assignee)
            .chain(ratings)
            .chain([reports(self.id, self.group_size)])
            .collect()
    }
}

pub fn schedule(schedule: &crate::campaigns::Schedule) -> Version {
    Version::of("schedule", schedule)
}
