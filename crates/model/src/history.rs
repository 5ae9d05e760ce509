//! The append-only record of who changed what.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    access::Role,
    checker::{Conclusion, Errand},
    ids::{ActionId, AuditId, EventId, FindingId, ImportId, LeadId, RunId},
    money::Usd,
    replay::{PatchOutcome, ReplayOutcome},
    review::{Decision, Reason, Submission, SubmissionState, Verdict},
    score::Dimension,
    settings::Section,
    text::counted,
    upstream::ThreadKind,
};

/// One change.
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
    /// The verdict was taken back, by anyone.
    Reopened,
    Merged {
        findings: i64,
        /// The finding whose group they joined.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        into: Option<FindingId>,
        /// Set where replay merged them. Any reviewer can undo this action.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        action: Option<ActionId>,
    },
    Split {
        /// A finding of the group that it left.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<FindingId>,
    },
    Moved {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        findings: Option<i64>,
        /// Left out for a reader with no access to that repo.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<String>,
        /// The finding whose group they joined there.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        into: Option<FindingId>,
    },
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
    Replayed {
        outcome: ReplayOutcome,
        patch: PatchOutcome,
        fix_version: u32,
    },
    FixEdited {
        version: u32,
    },
    Judged {
        legitimacy: u8,
        impact: u8,
    },
    /// The model's reply was unusable.
    NotJudged {
        why: String,
    },
    CheckAsked {
        errand: Errand,
    },
    Checked {
        conclusion: Conclusion,
        /// The version of the fix that the check brought.
        fix_version: Option<u32>,
    },
    SettingsChanged {
        section: Section,
    },
    SourceAnswered {
        what: String,
        approved: bool,
    },
    Pitched,
    Described {
        attested: bool,
    },
    Offered {
        to: String,
    },
    OfferRevoked {
        to: String,
    },
    /// A maintainer's question.
    Asked,
    /// The team's reply, which the maintainer sees.
    Replied {
        /// Who asked. Without it, whoever asked last.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        to: Option<String>,
    },
    /// A person had Casebook ask on the forge whether this version is wanted.
    AskedOnForge {
        fix_version: u32,
    },
    /// A person's comment on the forge.
    Answered {
        thread: ThreadKind,
    },
    /// A person let this version go to the open pull request.
    Released {
        fix_version: u32,
    },
    Pushed {
        fix_version: u32,
    },
    Withdrawn {
        thread: ThreadKind,
    },
    Unlinked {
        url: String,
    },
    Stopped,
    AcceptanceVoided,
    Filed {
        thread: ThreadKind,
        url: String,
    },
    Linked {
        thread: ThreadKind,
        url: String,
    },
    Outcome {
        thread: ThreadKind,
        url: String,
        state: SubmissionState,
        reason: Option<Reason>,
    },
    /// A maintainer's comment on the forge.
    Remarked {
        thread: ThreadKind,
    },
    LeadAdded,
    Fixed {
        revision: String,
    },
    /// It had been taken for fixed.
    StillFails {
        revision: String,
    },
    TargetsQueued {
        campaign: String,
        targets: i64,
        rerun: bool,
    },
    TargetDismissed {
        campaign: String,
        target: String,
    },
    CampaignPaused {
        campaign: String,
        paused: bool,
    },
    LeadClosed {
        lead: LeadId,
    },
    HookAdded {
        host: String,
    },
    HookRemoved {
        host: String,
    },
    RepoRenamed {
        from: String,
        to: String,
    },
    RepoMerged {
        from: String,
        into: String,
    },
    RepoDeleted {
        name: String,
        runs: i64,
        findings: i64,
    },
    ImportUndone {
        import: ImportId,
        runs: i64,
        findings: i64,
    },
}

fn group_of(finding: Option<FindingId>) -> String {
    finding.map_or("the group".into(), |id| format!("the group of #{id}"))
}

impl Change {
    /// The names of repos in it. A reader of the event may have no access to them.
    pub fn repo_names(&mut self) -> Vec<&mut Option<String>> {
        if let Self::Moved { from, to, .. } = self { vec![from, to] } else { Vec::new() }
    }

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
            Self::Regressed { revision } => format!("found a regression: the bug is back in {revision}"),
            Self::Rated { dimension, value: Some(value) } => format!("set {dimension} to {value}"),
            Self::Rated { dimension, value: None } => format!("removed the override of {dimension}"),
            Self::Commented => "commented".into(),
            Self::Assigned { to: Some(name) } => format!("assigned {name}"),
            Self::Assigned { to: None } => "removed the assignee".into(),
            Self::Reopened => "took the verdict back".into(),
            Self::Merged { findings, into, action } => {
                let why = if action.is_some() { ", since each one's patch fixes the other's test" } else { "" };
                format!("merged {} into {}{why}", counted(*findings, "report"), group_of(*into))
            }
            Self::Split { from } => format!("split the report from {}", group_of(*from)),
            Self::Moved { findings, from, to, into } => {
                let (from, to) = (from.as_deref().unwrap_or("another repo"), to.as_deref().unwrap_or("another"));
                let what = findings.map_or("the report".into(), |count| counted(count, "report"));
                let joined = into.map(|id| format!(", into {}", group_of(Some(id)))).unwrap_or_default();
                format!("moved {what} from {from} to {to}{joined}")
            }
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
            Self::Replayed { outcome, patch, .. } => {
                format!("replayed it: {}; {}", outcome.label(), patch.label()).to_lowercase()
            }
            Self::FixEdited { version } => format!("saved version {version} of the fix"),
            Self::Judged { legitimacy, impact } => format!("rated legitimacy {legitimacy} and impact {impact}"),
            Self::NotJudged { why } => format!("left it unjudged: {why}"),
            Self::CheckAsked { errand } => format!("asked for a {errand}"),
            Self::Checked { conclusion, fix_version } => {
                let fix = fix_version.map(|it| format!(", and brought version {it} of the fix")).unwrap_or_default();
                format!("checked it: {}{fix}", conclusion.label().to_lowercase())
            }
            Self::SettingsChanged { section } => format!("changed the {section} settings"),
            Self::SourceAnswered { what, approved } => {
                format!("{} {what} for replays", if *approved { "approved" } else { "dismissed" })
            }
            Self::Pitched => "wrote the summary for maintainers".into(),
            Self::Described { attested: true } => "wrote the description, and attests that no model did".into(),
            Self::Described { attested: false } => "saved a description".into(),
            Self::Offered { to } => format!("offered it to {to}"),
            Self::OfferRevoked { to } => format!("revoked the link of {to}"),
            Self::Asked => "asked".into(),
            Self::Replied { to } => format!("replied to {}", to.as_deref().unwrap_or("the maintainer")),
            Self::AskedOnForge { fix_version } => format!("asked on the forge about version {fix_version} of the fix"),
            Self::Answered { thread } => format!("replied on the {}", thread.label()),
            Self::Released { fix_version } => format!("released version {fix_version} to the pull request"),
            Self::Pushed { fix_version } => format!("pushed version {fix_version} to the pull request"),
            Self::Withdrawn { thread } => format!("withdrew the {}", thread.label()),
            Self::Unlinked { url } => format!("unlinked {url}"),
            Self::Stopped => "asked that nothing more be sent".into(),
            Self::AcceptanceVoided => "voided the acceptance by editing the fix".into(),
            Self::Filed { thread, url } => format!("opened the {} {url}", thread.label()),
            Self::Linked { thread, url } => format!("linked the {} {url}", thread.label()),
            Self::Outcome { thread, state, reason, .. } => {
                let why = reason.map(|reason| format!(": {}", reason.label())).unwrap_or_default();
                format!("recorded the {} as {state}{why}", thread.label())
            }
            Self::Remarked { thread } => format!("commented on the {}", thread.label()),
            Self::LeadAdded => "added a lead".into(),
            Self::Fixed { revision } => format!("saw its test pass: it is fixed in {revision}"),
            Self::StillFails { revision } => format!("saw its test fail on {revision}, the latest: it is not fixed"),
            Self::TargetsQueued { campaign, targets, rerun } => {
                format!("queued {} in {campaign}", counted(*targets, if *rerun { "re-run" } else { "target" }))
            }
            Self::TargetDismissed { campaign, target } => format!("dismissed the target {target} of {campaign}"),
            Self::CampaignPaused { campaign, paused } => {
                format!("{} {campaign}", if *paused { "paused" } else { "resumed" })
            }
            Self::LeadClosed { lead } => format!("closed lead {lead}"),
            Self::HookAdded { host } => format!("added a webhook to {host}"),
            Self::HookRemoved { host } => format!("removed a webhook to {host}"),
            Self::SampleRemoved => "removed the sample campaign".into(),
            Self::RepoRenamed { from, to } => format!("renamed the repo {from} to {to}"),
            Self::RepoMerged { from, into } => format!("merged the repo {from} into {into}"),
            Self::RepoDeleted { name, runs, findings } => {
                format!("deleted the repo {name}, with {} and {}", counted(*runs, "run"), counted(*findings, "finding"))
            }
            Self::ImportUndone { import, runs, findings } => {
                format!("undid import {import}, of {} and {}", counted(*runs, "run"), counted(*findings, "finding"))
            }
            Self::PropertyChanged { name, what } => format!("changed the property {name}: {what}"),
            Self::PricesChanged { models } => format!("changed the prices of {}", counted(*models, "model")),
        }
    }

    /// Whether it shows that a person has worked on the finding. Asking a machine to look at it is no such work.
    pub fn is_a_persons(&self) -> bool {
        use Change::*;
        !matches!(
            self,
            Reported
                | ScoresImported
                | Replayed { .. }
                | Judged { .. }
                | NotJudged { .. }
                | CheckAsked { .. }
                | Checked { .. }
                | Fixed { .. }
                | StillFails { .. }
                | Merged { action: Some(_), .. }
        )
    }

    /// Whether it came with a file, and so would come again with it.
    pub fn is_imported(&self) -> bool {
        matches!(self, Self::Verdict { imported: true, .. } | Self::Submission { .. } | Self::Regressed { .. })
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
                | HookAdded { .. }
                | HookRemoved { .. }
                | RepoDeleted { .. }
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
