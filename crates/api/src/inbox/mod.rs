//! What waits for one person, and how far the bugs have come.

pub mod mail;

use casebook_model::{
    Time,
    findings::review::{Fact, Facts, Stage, SubmissionState},
    ids::{EventId, FindingId, TargetId},
    words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each accepted fix takes some weighing, so no more are looked for once so many are found to be held.
pub const MOST_HELD: usize = 200;

words! {
    /// The most pressing first: someone outside waits, then something is stuck, then the usual work.
    TaskKind {
        /// Whatever a maintainer said that nobody has dealt with, unless it requests changes.
        Question "question" "From maintainers",
        ChangesRequested "changes_requested" "Changes requested",
        FailedSend "failed_send" "Could not be sent",
        /// An accepted fix that needs something from us before it can be sent or merged.
        Held "held" "Accepted fixes that need you",
        Regression "regression" "Back after a fix",
        SpentBudget "spent_budget" "Spent budgets",
        StalledWorker "stalled_worker" "Waiting for a worker",
        BrokenSuite "broken_suite" "Test suites that no longer build",
        Source "source" "Sources to approve",
        Assigned "assigned" "Assigned to you",
        Ready "ready" "Ready for your review",
        /// Those that are ready are not among them.
        Proved "proved" "Proved, but not ready to send",
        /// It moves to one of the two above once it is proved.
        NewFailure "new_failure" "New failures in re-runs",
        ToOffer "to_offer" "Confirmed, and no maintainer asked yet",
    }
}

impl TaskKind {
    /// The one next action.
    pub fn action(self) -> &'static str {
        match self {
            Self::Question => "Read",
            Self::Held => "See what it needs",
            Self::ChangesRequested => "Read the review",
            Self::FailedSend => "See why",
            Self::Regression | Self::Assigned | Self::Ready | Self::Proved | Self::NewFailure => "Review",
            Self::BrokenSuite => "See why",
            Self::SpentBudget => "See the budget",
            Self::StalledWorker => "See how to start one",
            Self::Source => "Check the source",
            Self::ToOffer => "Ask the maintainer",
        }
    }

    /// The search that lists them all, where one does.
    pub fn query(self) -> Option<&'static str> {
        match self {
            Self::Regression => Some("is:regressed"),
            Self::Assigned => Some("assignee:me is:open,discuss"),
            Self::Ready => Some("is:ready is:unreviewed"),
            Self::Proved => Some("is:proved -is:any_ready is:unreviewed"),
            Self::NewFailure => Some("is:rerun -is:proved -is:any_ready is:unreviewed"),
            Self::ToOffer => Some("is:confirmed"),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InboxItem {
    pub title: String,
    pub detail: Option<String>,
    pub finding: Option<FindingId>,
    pub repo: Option<String>,
    pub campaign: Option<String>,
    #[serde(default)]
    pub target: Option<TargetId>,
    /// The last of the maintainer's messages that it stands for. Pass it to `/inbox/{id}/done`.
    #[serde(default)]
    pub event: Option<EventId>,
}

impl InboxItem {
    pub fn about(finding: FindingId, repo: &str, title: &str, detail: Option<String>) -> Self {
        Self { title: title.into(), detail, finding: Some(finding), repo: Some(repo.into()), ..Self::default() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct InboxSection {
    pub kind: TaskKind,
    /// A search is counted up to 10,000, and held fixes up to 200.
    pub count: i64,
    /// The first few, or all where they are maintainers' messages.
    pub items: Vec<InboxItem>,
}

words! {
    Milestone {
        Found "found" "Found",
        Proved "proved" "Proved",
        Ready "ready" "Ready",
        Confirmed "confirmed" "Confirmed",
        Sent "sent" "Sent",
        Merged "merged" "Merged",
    }
}

impl Milestone {
    /// The stages of the bugs that have come this far. Empty where stages do not tell.
    pub fn stages(self) -> &'static [Stage] {
        use Stage::*;
        match self {
            Self::Found | Self::Proved | Self::Ready => &[],
            Self::Confirmed => &[Confirmed, Declined, Accepted, Sent, Closed, Merged],
            Self::Sent => Stage::FILED,
            Self::Merged => &[Merged],
        }
    }

    /// The search for the bugs that have come this far.
    pub fn query(self) -> String {
        match self {
            Self::Found => String::new(),
            Self::Proved => "is:proved".into(),
            Self::Ready => "is:ready".into(),
            _ => Stage::search(self.stages()),
        }
    }

    /// Whether a group with these facts has come this far, and had not by `then`.
    pub fn is_reached_since(self, facts: &Facts, then: Time) -> bool {
        fn known<T: Clone>(fact: &Option<Fact<T>>, then: Time) -> Option<Fact<T>> {
            fact.clone().filter(|it| it.stamp.at < then)
        }
        // Only a submission's last state is kept, but it was open from the day that it was filed.
        let open = facts.submission.clone().filter(|it| it.value.filed_at.is_some_and(|at| at < then)).map(|mut it| {
            it.value.state = SubmissionState::Open;
            it
        });
        let earlier = Facts {
            verdict: known(&facts.verdict, then),
            decision: known(&facts.decision, then),
            submission: known(&facts.submission, then).or(open),
            regression: known(&facts.regression, then),
            fixed: known(&facts.fixed, then),
        };
        self.stages().contains(&facts.stage()) && !self.stages().contains(&earlier.stage())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FunnelStep {
    pub milestone: Milestone,
    /// Distinct bugs. The proved and the ready ones are counted up to 10,000.
    pub bugs: i64,
    /// Those of them that came this far in the last seven days.
    pub this_week: i64,
    /// The week was so busy that counting stopped.
    pub is_at_least: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Inbox {
    /// Only those that have items, and on which the reader can act.
    pub sections: Vec<InboxSection>,
    pub funnel: Vec<FunnelStep>,
    /// Whether a worker is replaying findings now, so that more may soon be ready.
    #[serde(default)]
    pub is_replaying: bool,
}
