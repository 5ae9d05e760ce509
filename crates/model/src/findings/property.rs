//! Properties: what they assert, what their tests did, and how much a pass is worth.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::cases::Cases;
use crate::text::search_words;

words! {
    Outcome {
        Passed "passed" "Passed",
        Failed "failed" "Failed",
        /// The tool could not generate enough valid inputs.
        GaveUp "gave_up" "Gave up",
        Skipped "skipped" "Skipped",
        /// The test itself broke.
        Error "error" "Error",
    }
}

impl Outcome {
    /// Whether it makes the test's runner fail.
    pub fn is_unsuccessful(self) -> bool {
        matches!(self, Self::Failed | Self::GaveUp | Self::Error)
    }
}

words! {
    PropertyKind {
        Roundtrip "roundtrip" "Roundtrip",
        Inverse "inverse" "Inverse",
        Oracle "oracle" "Oracle",
        Idempotence "idempotence" "Idempotence",
        Invariant "invariant" "Invariant",
        EasyToVerify "easy_to_verify" "Easy to verify",
        Commutativity "commutativity" "Commutativity",
        Associativity "associativity" "Associativity",
        Identity "identity" "Identity",
        NoCrash "no_crash" "No crash",
        TypePreservation "type_preservation" "Type preservation",
    }
}

impl PropertyKind {
    /// 1 to 5: how much a pass says about the code.
    pub fn strength(self) -> u8 {
        use PropertyKind::*;
        match self {
            NoCrash => 1,
            TypePreservation => 2,
            Invariant | EasyToVerify | Commutativity | Associativity | Identity => 3,
            Idempotence => 4,
            Roundtrip | Inverse | Oracle => 5,
        }
    }

    /// The kind that a name or a tool's category points to.
    pub fn guess(text: &str) -> Option<Self> {
        use PropertyKind::*;
        const CUES: &[(PropertyKind, &[&str])] = &[
            (Roundtrip, &["roundtrip"]),
            (Inverse, &["inverse"]),
            (Idempotence, &["idempoten"]),
            (Commutativity, &["commut"]),
            (Associativity, &["associativ"]),
            (Identity, &["identity"]),
            (Oracle, &["oracle", "reference", "equivalen", "differential", "matches", "agrees"]),
            (TypePreservation, &["typepreserv", "preservestype"]),
            (NoCrash, &["nocrash", "notcrash", "nevercrash", "nopanic", "notpanic", "neverpanic", "doesntcrash"]),
            (Invariant, &["invariant", "preserv", "conserv", "monotonic", "bounded", "boundary"]),
        ];
        let letters: String = search_words(text).collect();
        CUES.iter().find(|(_, cues)| cues.iter().any(|cue| letters.contains(cue))).map(|(kind, _)| *kind)
    }
}

words! {
    Status {
        Accepted "accepted" "Accepted",
        Risky "risky" "Risky",
        Refined "refined" "Refined",
        Quarantined "quarantined" "Quarantined",
        Dropped "dropped" "Dropped",
    }
}

/// One execution of one property.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PropertyResult {
    pub name: String,
    /// The package, crate or file that holds the test, where its name does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    pub outcome: Outcome,
    /// Generated cases only: not shrinking, replay or explicit examples.
    #[serde(default)]
    pub cases: Cases,
    pub distinct_inputs: Option<i64>,
    #[serde(default)]
    pub events: Vec<EventShare>,
    /// Why it was skipped, gave up or broke.
    pub note: Option<String>,
    /// Names for this execution, as `KIND:VALUE`. A result that shares one with a stored result is not
    /// counted again. A kind that starts with `~` is a mere likeness, which other kinds can refute.
    #[serde(default)]
    pub marks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventShare {
    pub name: String,
    /// Of the generated cases.
    pub percent: f64,
}

/// A test's name as all reporters agree on it: some join its suites with ` > `, and some with a space.
pub fn plain_name(name: &str) -> String {
    name.replace(" > ", " ")
}

impl PropertyResult {
    pub fn new(name: impl Into<String>, outcome: Outcome) -> Self {
        Self {
            name: name.into(),
            scope: None,
            outcome,
            cases: Cases::default(),
            distinct_inputs: None,
            events: Vec::new(),
            note: None,
            marks: Vec::new(),
        }
    }

    /// Nothing in it suggests generated inputs. A property's pass looks so too, where its tool prints no count.
    pub fn is_plain(&self) -> bool {
        self.cases.total().is_none()
            && !matches!(self.outcome, Outcome::Failed | Outcome::GaveUp)
            && !self.name.to_ascii_lowercase().contains("prop")
    }

    /// It makes its runner fail, and is no finding.
    pub fn is_broken(&self) -> bool {
        matches!(self.outcome, Outcome::Error | Outcome::GaveUp)
    }

    /// It gave up, or nine in ten inputs were discarded.
    pub fn is_vacuous(&self) -> bool {
        let mostly_discarded = self.cases.passed.and(self.cases.discarded).zip(self.cases.total());
        self.outcome == Outcome::GaveUp
            || mostly_discarded.is_some_and(|(discarded, all)| all > 0 && discarded * 10 >= all * 9)
    }

    /// Whether the marks say that both describe one execution.
    pub fn is_same_execution(&self, other: &Self) -> bool {
        let kind = |mark: &String| mark.split(':').next().map(str::to_owned);
        let (likenesses, names): (Vec<_>, Vec<_>) = self.marks.iter().partition(|mark| mark.starts_with('~'));
        let shared = |marks: &[&String]| marks.iter().any(|mark| other.marks.contains(mark));
        let refuted = || names.iter().any(|ours| other.marks.iter().any(|theirs| kind(ours) == kind(theirs)));
        plain_name(&self.name) == plain_name(&other.name) && (shared(&names) || (shared(&likenesses) && !refuted()))
    }

    /// Whether no count that both know differs.
    pub fn counts_agree(&self, other: &Self) -> bool {
        self.cases
            .each()
            .into_iter()
            .zip(other.cases.each())
            .all(|(ours, theirs)| ours.zip(theirs).is_none_or(|(a, b)| a == b))
    }

    /// Takes in another account of the same execution. Counts only grow, since a file can be cut short.
    pub fn absorb(&mut self, other: &Self) {
        let [passed, failed, discarded] =
            std::array::from_fn(|index| self.cases.each()[index].max(other.cases.each()[index]));
        self.cases = Cases { passed, failed, discarded };
        // Some files show only that no case failed; any other outcome is the better informed.
        let weight = |outcome| {
            [Outcome::Skipped, Outcome::Passed, Outcome::Error, Outcome::GaveUp, Outcome::Failed]
                .iter()
                .position(|it| *it == outcome)
        };
        self.outcome = std::cmp::max_by_key(self.outcome, other.outcome, |outcome| weight(*outcome));
        self.distinct_inputs = self.distinct_inputs.max(other.distinct_inputs);
        self.scope = self.scope.take().or_else(|| other.scope.clone());
        self.note = self.note.take().or_else(|| other.note.clone());
        if self.events.is_empty() {
            self.events.clone_from(&other.events);
        }
        if other.marks.iter().any(|mark| !self.marks.contains(mark)) {
            self.marks.extend(other.marks.iter().cloned());
            self.marks.sort();
            self.marks.dedup();
        }
    }
}

/// What a tool or an agent says about a property, apart from its results.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    pub name: String,
    pub description: Option<String>,
    pub kind: Option<PropertyKind>,
    pub status: Option<Status>,
    pub risk_tags: Option<Vec<String>>,
    /// A person set the status.
    #[serde(default)]
    pub human_verified: bool,
}

/// Whether planted bugs or mutants were caught.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// A property's name, or a file for all the properties named `FILE::…`.
    pub subject: String,
    pub planted: u32,
    pub caught: u32,
    /// Why `caught` cannot be trusted.
    pub doubt: Option<String>,
}

/// All that is kept about a property, apart from its results.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub description: Option<String>,
    pub kind: Option<PropertyKind>,
    pub status: Option<Status>,
    pub risk_tags: Vec<String>,
    pub human_verified: bool,
    pub tautological: bool,
    /// A person changed it in Casebook, so imports leave its status, kind and tags alone.
    pub changed_here: bool,
}

impl Profile {
    /// Of two profiles of one property, a person's stands, and otherwise this one. The other fills its gaps.
    pub fn joined(self, other: Self) -> Self {
        let weight = |it: &Self| (it.changed_here, it.human_verified);
        let (mut kept, other) = if weight(&other) > weight(&self) { (other, self) } else { (self, other) };
        kept.description = kept.description.or(other.description);
        kept.kind = kept.kind.or(other.kind);
        kept.status = kept.status.or(other.status);
        kept
    }

    /// What a person has said of it, such as `quarantined, tautological`.
    pub fn describe(&self) -> String {
        let status = self.status.unwrap_or(Status::Accepted).word();
        let words = [status].into_iter().chain(self.tautological.then_some("tautological"));
        Vec::from_iter(words.chain(self.risk_tags.iter().map(String::as_str))).join(", ")
    }

    pub fn take(&mut self, said: &Declaration) {
        self.description = said.description.clone().or(self.description.take());
        self.kind = if self.changed_here { self.kind.or(said.kind) } else { said.kind.or(self.kind) };
        if !self.changed_here && (said.human_verified || !self.human_verified) {
            self.status = said.status.or(self.status);
            self.human_verified = said.human_verified;
            if let Some(tags) = &said.risk_tags {
                self.risk_tags.clone_from(tags);
            }
        }
    }
}

words! {
    /// What a result is worth. Only `calibrated` is a pass that gives assurance.
    Assurance {
        Failing "failing" "Failing",
        Broken "broken" "Test is broken",
        Vacuous "vacuous" "Vacuous (few valid inputs)",
        Tautological "tautological" "Tautological (cannot fail)",
        Blind "blind" "Missed planted bugs",
        Uncalibrated "uncalibrated" "Passes, not shown to catch bugs",
        Calibrated "calibrated" "Passes, and caught planted bugs",
        NotRun "not_run" "Not run",
    }
}

impl Assurance {
    pub fn of(result: Option<&PropertyResult>, tautological: bool, calibration: Option<&Calibration>) -> Self {
        let calibration = calibration.filter(|it| it.planted > 0);
        match result.map(|result| (result.outcome, result.is_vacuous())) {
            Some((Outcome::Failed, _)) => Self::Failing,
            Some((Outcome::Error, _)) => Self::Broken,
            Some((_, true)) => Self::Vacuous,
            _ if tautological => Self::Tautological,
            None | Some((Outcome::Skipped, _)) => Self::NotRun,
            _ if calibration.is_some_and(|it| it.caught == 0) => Self::Blind,
            _ if calibration.is_some_and(|it| it.doubt.is_none()) => Self::Calibrated,
            _ => Self::Uncalibrated,
        }
    }
}
