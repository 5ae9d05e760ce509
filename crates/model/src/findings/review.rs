//! Verdict, decision and submission: three separate facts, and the stage that follows from them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    access::Identity,
    ids::{EventId, FindingId, ReplayId},
    invalid::Invalid,
};

words! {
    /// Only "not a bug" counts against an agent's precision.
    Family {
        NotABug "not_a_bug" "Not a bug",
        NotWanted "not_wanted" "Real, not wanted",
        BadSubmission "bad_submission" "Bad submission",
    }
}

words! {
    /// Why a finding was rejected or declined. `not_a_bug` and `not_wanted` name a family alone.
    Reason {
        IntendedBehaviour "intended_behaviour" "Wrong property or intended behaviour",
        OutsideDomain "outside_domain" "Input outside the documented domain",
        Unreachable "unreachable" "Unreachable through the public API",
        DoesNotReproduce "does_not_reproduce" "Does not reproduce",
        ContrivedInput "contrived_input" "Contrived input",
        BreaksCompatibility "breaks_compatibility" "Breaks compatibility",
        NotWorthIt "not_worth_it" "Not worth the complexity",
        KnownUpstream "known_upstream" "Known upstream",
        AlreadyFixed "already_fixed" "Already fixed",
        WrongFix "wrong_fix" "Wrong fix",
        AgainstPolicy "against_policy" "Against the project's policy",
        TooMany "too_many" "Too many at once",
        NotABug "not_a_bug" "Not a bug",
        NotWanted "not_wanted" "Real, not wanted",
    }
}

impl Reason {
    pub fn family(self) -> Family {
        use Reason::*;
        match self {
            IntendedBehaviour | OutsideDomain | Unreachable | DoesNotReproduce | NotABug => Family::NotABug,
            ContrivedInput | BreaksCompatibility | NotWorthIt | KnownUpstream | AlreadyFixed | NotWanted => {
                Family::NotWanted
            }
            WrongFix | AgainstPolicy | TooMany => Family::BadSubmission,
        }
    }

    /// The reasons that pages offer, each with its key on the desk.
    pub fn offered() -> impl Iterator<Item = (char, Self)> {
        "1234567890pm".chars().zip(Self::ALL.iter().copied())
    }
}

fn no_reason(answer: &'static str) -> Invalid {
    Invalid::NoReason { answer, reasons: Reason::ALL.iter().map(|reason| reason.word()).collect() }
}

words! {
    VerdictKind {
        Confirmed "confirmed" "Confirmed",
        Rejected "rejected" "Rejected",
        Discuss "discuss" "Discuss",
    }
}

/// The review team's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "verdict", content = "reason", rename_all = "snake_case")]
pub enum Verdict {
    Confirmed,
    Rejected(Reason),
    /// The contract is unclear.
    Discuss,
}

impl Verdict {
    pub fn new(kind: VerdictKind, reason: Option<Reason>) -> Result<Self, Invalid> {
        match (kind, reason) {
            (VerdictKind::Confirmed, None) => Ok(Self::Confirmed),
            (VerdictKind::Discuss, None) => Ok(Self::Discuss),
            (VerdictKind::Rejected, Some(reason)) => Ok(Self::Rejected(reason)),
            (VerdictKind::Rejected, None) => Err(no_reason("a rejection")),
            (_, Some(_)) => Err(Invalid::StrayReason),
        }
    }

    /// Whether the finding is a real bug; `None` while that is open.
    pub fn is_valid(self) -> Option<bool> {
        match self {
            Self::Confirmed => Some(true),
            Self::Rejected(reason) => Some(reason.family() != Family::NotABug),
            Self::Discuss => None,
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Confirmed => "confirmed".into(),
            Self::Rejected(reason) => format!("rejected ({})", lower_first(reason.label())),
            Self::Discuss => "marked for discussion".into(),
        }
    }
}

words! {
    DecisionKind {
        Accepted "accepted" "Accepted",
        Declined "declined" "Declined",
    }
}

words! {
    /// What a maintainer who accepts a finding wants done.
    Plan {
        SendPr "send_pr" "Send the PR",
        WillFix "will_fix" "I will fix it",
        DocsOnly "docs_only" "Docs only",
    }
}

/// The maintainer's answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum Decision {
    Accepted {
        plan: Plan,
        /// The version of patch and test that they saw. No other is sent.
        fix_version: u32,
        /// The replay whose repaired patch they saw. Null if they saw it as it was written.
        replay: Option<ReplayId>,
        /// The repo took issues only, so an issue is all that they asked for.
        issue_only: bool,
    },
    Declined {
        reason: Reason,
    },
}

impl Decision {
    pub fn new(
        kind: DecisionKind,
        plan: Option<Plan>,
        reason: Option<Reason>,
        (fix_version, replay): (u32, Option<ReplayId>),
        issue_only: bool,
    ) -> Result<Self, Invalid> {
        match (kind, plan, reason) {
            (DecisionKind::Accepted, plan, None) => {
                Ok(Self::Accepted { plan: plan.unwrap_or(Plan::SendPr), fix_version, replay, issue_only })
            }
            (DecisionKind::Accepted, _, Some(_)) => Err(Invalid::ReasonForAcceptance),
            (DecisionKind::Declined, None, Some(reason)) => Ok(Self::Declined { reason }),
            (DecisionKind::Declined, None, None) => Err(no_reason("declining")),
            (DecisionKind::Declined, Some(_), _) => Err(Invalid::StrayPlan),
        }
    }

    /// The answer alone, whichever fix it was about.
    pub fn gist(self) -> Result<Plan, Reason> {
        match self {
            Self::Accepted { plan, .. } => Ok(plan),
            Self::Declined { reason } => Err(reason),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Accepted { plan: Plan::SendPr, issue_only: true, .. } => "accepted (open an issue)".into(),
            Self::Accepted { plan, .. } => format!("accepted ({})", lower_first(plan.label())),
            Self::Declined { reason } => format!("declined ({})", lower_first(reason.label())),
        }
    }
}

fn lower_first(label: &str) -> String {
    match label.split_at_checked(1) {
        Some((first, rest)) if !rest.starts_with(' ') => first.to_lowercase() + rest,
        _ => label.to_owned(),
    }
}

words! {
    SubmissionState {
        Open "open" "Open",
        Merged "merged" "Merged",
        Closed "closed" "Closed",
    }
}

/// A pull request or issue upstream.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub state: SubmissionState,
    pub url: Option<String>,
    /// What upstream said, in the words of whoever recorded it.
    pub answer: Option<String>,
    /// Why it was closed.
    pub reason: Option<Reason>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub filed_at: Option<Time>,
    /// When a maintainer first answered.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub answered_at: Option<Time>,
}

/// A finding that came back after its bug was fixed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Regression {
    pub revision: String,
}

/// CI, a re-run or a replay found that what had failed now passes. [`crate::ingest::fixed`] has the rule.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fixed {
    pub revision: String,
    /// A replay saw it, and not CI or a re-run.
    #[serde(default)]
    pub by_replay: bool,
}

/// Who recorded a fact, when, and on which finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stamp {
    /// The history event that recorded it. Later events have higher ids.
    pub event: EventId,
    pub finding: FindingId,
    pub by: String,
    /// Null if the fact came with an import.
    pub identity: Option<Identity>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
}

words! {
    /// How sure it is that an answer was a maintainer's.
    AnswerCertainty {
        Forge "forge" "Verified by the forge",
        Member "member" "Given by a member",
        Link "link" "Given through a link",
    }
}

impl Fact<Decision> {
    /// It asked for a version of this finding's fix that has been edited since.
    pub fn is_outdated(&self, finding: FindingId, current: u32) -> bool {
        let is_earlier =
            matches!(self.value, Decision::Accepted { plan: Plan::SendPr, fix_version, .. } if fix_version != current);
        is_earlier && self.stamp.finding == finding
    }
}

impl Stamp {
    /// `None` if the fact came with an import.
    pub fn assurance(&self) -> Option<AnswerCertainty> {
        self.identity.map(|identity| match identity {
            Identity::Forge => AnswerCertainty::Forge,
            Identity::Offer(_) => AnswerCertainty::Link,
            Identity::User(_) | Identity::Token(_) | Identity::Operator => AnswerCertainty::Member,
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fact<T> {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub value: T,
}

/// What is known about one finding or, folded with [`Facts::absorb`], about a group.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Facts {
    pub verdict: Option<Fact<Verdict>>,
    pub decision: Option<Fact<Decision>>,
    pub submission: Option<Fact<Submission>>,
    pub regression: Option<Fact<Regression>>,
    pub fixed: Option<Fact<Fixed>>,
}

words! {
    /// Where a group stands. It is derived from the facts, never set.
    Stage {
        Unreviewed "unreviewed" "Unreviewed",
        Regressed "regressed" "Regressed",
        Discuss "discuss" "Discuss",
        Confirmed "confirmed" "Confirmed",
        Rejected "rejected" "Rejected",
        Accepted "accepted" "Accepted",
        Declined "declined" "Declined",
        Sent "sent" "Sent",
        Merged "merged" "Merged",
        Closed "closed" "Closed",
        Fixed "fixed" "Fixed",
    }
}

impl Stage {
    /// The stages that wait for a reviewer.
    pub const OPEN: &[Self] = &[Self::Unreviewed, Self::Regressed];
    /// The stages of what has gone upstream.
    pub const FILED: &[Self] = &[Self::Sent, Self::Merged, Self::Closed];
}

impl Facts {
    /// The revision on which the bug was last seen to be gone.
    pub fn fixed_in(&self) -> Option<&str> {
        self.fixed.as_ref().map(|it| it.value.revision.as_str())
    }

    /// Folds in a member's facts. The latest of each kind wins, but an import never outranks a person.
    pub fn absorb(&mut self, member: &Self) {
        fn keep<T: Clone>(ours: &mut Option<Fact<T>>, theirs: &Option<Fact<T>>) {
            let weight = |fact: &Option<Fact<T>>| fact.as_ref().map(|it| (it.stamp.identity.is_some(), it.stamp.event));
            if weight(theirs) > weight(ours) {
                ours.clone_from(theirs);
            }
        }
        keep(&mut self.verdict, &member.verdict);
        keep(&mut self.decision, &member.decision);
        keep(&mut self.submission, &member.submission);
        keep(&mut self.regression, &member.regression);
        // Whoever asked for the test to be run, this is no person's answer.
        let event = |fact: &Option<Fact<Fixed>>| fact.as_ref().map(|it| it.stamp.event);
        if event(&member.fixed) > event(&self.fixed) {
            self.fixed.clone_from(&member.fixed);
        }
    }

    /// The facts that still hold: a regression sets aside all that came before it.
    pub fn standing(&self) -> Self {
        fn after<T: Clone>(fact: &Option<Fact<T>>, since: Option<EventId>) -> Option<Fact<T>> {
            fact.clone().filter(|it| Some(it.stamp.event) > since)
        }
        let since = self.regression.as_ref().map(|it| it.stamp.event);
        Self {
            verdict: after(&self.verdict, since),
            decision: after(&self.decision, since),
            submission: after(&self.submission, since),
            regression: self.regression.clone(),
            fixed: after(&self.fixed, since),
        }
    }

    /// Upstream has the last word, then the maintainer, then the review team. What is fixed awaits nobody.
    pub fn stage(&self) -> Stage {
        let facts = self.standing();
        let submission = facts.submission.map(|it| match it.value.state {
            SubmissionState::Open => Stage::Sent,
            SubmissionState::Merged => Stage::Merged,
            SubmissionState::Closed => Stage::Closed,
        });
        let decision = facts.decision.map(|it| match it.value {
            Decision::Accepted { .. } => Stage::Accepted,
            Decision::Declined { .. } => Stage::Declined,
        });
        let verdict = facts.verdict.map(|it| match it.value {
            Verdict::Confirmed => Stage::Confirmed,
            Verdict::Rejected(_) => Stage::Rejected,
            Verdict::Discuss => Stage::Discuss,
        });
        let regressed = facts.regression.map(|_| Stage::Regressed);
        match submission.or(decision).or(verdict).or(regressed).unwrap_or(Stage::Unreviewed) {
            stage @ (Stage::Rejected | Stage::Declined | Stage::Sent | Stage::Merged | Stage::Closed) => stage,
            _ if facts.fixed.is_some() => Stage::Fixed,
            stage => stage,
        }
    }

    /// The maintainer's reason for declining, or else the team's for rejecting.
    pub fn reason(&self) -> Option<Reason> {
        let facts = self.standing();
        match (facts.decision.map(|it| it.value), facts.verdict.map(|it| it.value)) {
            (Some(Decision::Declined { reason }), _) | (None, Some(Verdict::Rejected(reason))) => Some(reason),
            _ => None,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.standing().decision.is_some_and(|it| matches!(it.value, Decision::Accepted { .. }))
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.stage(), Stage::Merged | Stage::Fixed) || self.reason() == Some(Reason::AlreadyFixed)
    }

    /// Whether the two can be one group with every verdict and decision still standing.
    pub fn can_join(&self, other: &Self) -> bool {
        let mut joined = self.clone();
        joined.absorb(other);
        let joined = joined.standing();
        // One side's regression would set aside the other's older answers.
        let survives = |it: Self| {
            it.verdict.is_some() <= joined.verdict.is_some() && it.decision.is_some() <= joined.decision.is_some()
        };
        !self.contradicts(other) && survives(self.standing()) && survives(other.standing())
    }

    /// Whether joining the two would silently replace a verdict or a decision.
    pub fn contradicts(&self, other: &Self) -> bool {
        fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_some_and(|(a, b)| a != b)
        }
        let answers = |it: Self| (it.verdict.map(|it| it.value), it.decision.map(|it| it.value.gist()));
        let ours = answers(self.standing());
        let theirs = answers(other.standing());
        differ(ours.0, theirs.0) || differ(ours.1, theirs.1)
    }
}
