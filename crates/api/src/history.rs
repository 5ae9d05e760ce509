//! The append-only record of who changed what.

use casebook_model::{
    Time,
    access::Role,
    findings::{
        challenge::Challenge,
        check_summary::Conclusion,
        replay_summary::{PatchOutcome, ReplayOutcome},
        review::{Decision, Reason, Submission, SubmissionState, Verdict},
        score::Dimension,
    },
    ids::{ActionId, AuditId, EventId, FindingId, ImportId, LeadId, RunId},
    money::Usd,
    proof::checker::CheckerTask,
    upstream::{ThreadKind, follow_up::RemarkKind},
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::repos::settings::Section;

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
    /// The same fix became a new version, to be fitted to the project's latest code.
    Rebased {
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
        errand: CheckerTask,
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
    Waived {
        challenge: Challenge,
    },
    WaiverWithdrawn {
        challenge: Challenge,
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
    StopLifted,
    /// A reviewer found that what a maintainer said needs no reply.
    MarkedDone,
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
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remark: Option<RemarkKind>,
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
    TargetStopped {
        campaign: String,
        target: String,
    },
    SuiteKept {
        campaign: String,
        target: String,
    },
    SuiteBroke {
        campaign: String,
        target: String,
    },
    Scheduled {
        campaign: String,
        /// Null if the schedule was removed.
        schedule: Option<crate::campaigns::Schedule>,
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
    Pruned {
        runs: i64,
    },
    ImportUndone {
        import: ImportId,
        runs: i64,
        findings: i64,
    },
}

impl Change {
    /// The names of repos in it. A reader of the event may have no access to them.
    pub fn repo_names(&mut self) -> Vec<&mut Option<String>> {
        if let Self::Moved { from, to, .. } = self { vec![from, to] } else { Vec::new() }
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
