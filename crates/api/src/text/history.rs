//! Each change in the history, as a sentence.

use casebook_model::upstream::follow_up::RemarkKind;
use casebook_model::{ids::FindingId, text::counted};

use crate::history::Change;

fn group_of(finding: Option<FindingId>) -> String {
    finding.map_or("the finding".into(), |id| format!("finding #{id}"))
}

impl Change {
    /// The words that follow the actor's name.
    pub fn describe(&self) -> String {
        match self {
            Self::RunStored { findings } => format!("stored a run with {}", counted(*findings, "report")),
            Self::RunCompleted => "added results to a run".into(),
            Self::Reported => "imported the report".into(),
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
                let from = from.as_deref().unwrap_or("another repo");
                let to = to.as_deref().unwrap_or("another");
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
                format!("discarded audit {audit}, with {valid} of {reviewed} reviewed findings valid")
            }
            Self::BudgetSet { campaign, budget_usd: Some(budget) } => {
                format!("set the budget of {campaign} to {budget}")
            }
            Self::BudgetSet { campaign, budget_usd: None } => format!("removed the budget of {campaign}"),
            Self::Replayed { outcome, patch, .. } => {
                format!("replayed the report: {}; {}", outcome.label(), patch.label()).to_lowercase()
            }
            Self::FixEdited { version } => format!("saved version {version} of the fix"),
            Self::Judged { legitimacy, impact } => format!("rated legitimacy {legitimacy} and impact {impact}"),
            Self::NotJudged { why } => format!("could not rate the report: {why}"),
            Self::CheckAsked { errand } => format!("asked for a {}", errand.noun()),
            Self::Checked { conclusion, fix_version } => {
                let fix = fix_version.map(|it| format!(", and wrote version {it} of the fix")).unwrap_or_default();
                format!("gave a second opinion: {}{fix}", conclusion.label().to_lowercase())
            }
            Self::SettingsChanged { section } => format!("changed the {section} settings"),
            Self::SourceAnswered { what, approved } => {
                format!("{} {what} for replays", if *approved { "approved" } else { "dismissed" })
            }
            Self::Waived { challenge } => format!("waived the challenge “{}”", challenge.label()),
            Self::WaiverWithdrawn { challenge } => format!("withdrew the waiver of “{}”", challenge.label()),
            Self::Pitched => "wrote the summary for maintainers".into(),
            Self::Described { attested: true } => "wrote the description, and attests that no model did".into(),
            Self::Described { attested: false } => "saved a description".into(),
            Self::Offered { to } => format!("asked the maintainer {to}"),
            Self::OfferRevoked { to } => format!("revoked the link of {to}"),
            Self::Asked => "asked".into(),
            Self::Replied { to } => format!("replied to {}", to.as_deref().unwrap_or("the maintainer")),
            Self::AskedOnForge { fix_version } => format!("asked on the forge about version {fix_version} of the fix"),
            Self::Answered { thread } => format!("replied on the {}", thread.label()),
            Self::Released { fix_version } => format!("asked to push version {fix_version} to the pull request"),
            Self::Pushed { fix_version } => format!("pushed version {fix_version} to the pull request"),
            Self::Withdrawn { thread } => format!("withdrew the {}", thread.label()),
            Self::Unlinked { url } => format!("unlinked {url}"),
            Self::Stopped => "asked that nothing more be sent".into(),
            Self::AcceptanceVoided => "edited the fix, so the maintainer must accept it again".into(),
            Self::Filed { thread, url } => format!("opened the {} {url}", thread.label()),
            Self::Linked { thread, url } => format!("linked the {} {url}", thread.label()),
            Self::Outcome { thread, state, reason, .. } => {
                let why = reason.map(|reason| format!(": {}", reason.label())).unwrap_or_default();
                format!("recorded the {} as {state}{why}", thread.label())
            }
            Self::Pruned { runs } => {
                format!("pruned the files of {}", casebook_model::text::counted(*runs, "passing run"))
            }
            Self::StopLifted => "lifted the stop on sending".into(),
            Self::MarkedDone => "marked what a maintainer said as done".into(),
            Self::Rebased { version } => format!("rebased the fix, as version {version}"),
            Self::Remarked { thread, remark: Some(RemarkKind::ChangesRequested) } => {
                format!("requested changes on the {}", thread.label())
            }
            Self::Remarked { thread, .. } => format!("commented on the {}", thread.label()),
            Self::LeadAdded => "added a lead".into(),
            Self::Fixed { revision } => format!("saw the test pass: the failure is fixed in {revision}"),
            Self::StillFails { revision } => {
                format!("saw the test fail on {revision}, the latest version: the failure is not fixed")
            }
            Self::TargetsQueued { campaign, targets, rerun } => {
                format!("queued {} in {campaign}", counted(*targets, if *rerun { "re-run" } else { "target" }))
            }
            Self::TargetDismissed { campaign, target } => format!("dismissed the target {target} of {campaign}"),
            Self::TargetStopped { campaign, target } => format!("stopped the target {target} of {campaign}"),
            Self::SuiteKept { campaign, target } => format!("handed in a test suite for {target} in {campaign}"),
            Self::SuiteBroke { campaign, target } => {
                format!("found that the test suite for {target} in {campaign} no longer builds")
            }
            Self::Scheduled { campaign, schedule: Some(schedule) } => {
                format!("scheduled {campaign} for {}", schedule.describe())
            }
            Self::Scheduled { campaign, schedule: None } => format!("removed the schedule of {campaign}"),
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
                format!("deleted the repo {name}, with {} and {}", counted(*runs, "run"), counted(*findings, "report"))
            }
            Self::ImportUndone { import, runs, findings } => {
                format!("undid import {import}, of {} and {}", counted(*runs, "run"), counted(*findings, "report"))
            }
            Self::PropertyChanged { name, what } => format!("changed the property {name}: {what}"),
            Self::PricesChanged { models } => format!("changed the prices of {}", counted(*models, "model")),
        }
    }
}

impl crate::history::Event {
    /// Something that a maintainer said or did, as one line of an inbox.
    pub fn as_message(&self) -> String {
        let what = match &self.change {
            // Casebook records this, and the forge does not say who did it.
            Change::Outcome { thread, state, .. } => return format!("The {} was {state} upstream.", thread.label()),
            change => format!("{} {}", self.by, change.describe()),
        };
        match &self.note {
            Some(note) => format!("{what}: “{}”", casebook_model::text::clipped(note, 200)),
            None => format!("{what}."),
        }
    }
}
