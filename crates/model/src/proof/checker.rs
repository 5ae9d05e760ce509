//! An agent's second opinion on a finding. It is advice: it moves the score, and never gives a verdict.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Fix,
    code_context::{Quote, check_quotes},
};
use crate::{
    Time,
    findings::{
        check_summary::Conclusion,
        replay_summary::{ReplayOutcome, ReplaySummary},
        score::{Dimension, MAX_RATING, Rater, Rating},
    },
    ids::{FindingId, RunId},
    invalid::Invalid,
    text::{check_name, clipped},
};

/// The campaign of the checks that reviewers ask for one by one.
pub const CHECKS_CAMPAIGN: &str = "Checks";
/// How often an agent may repair one fix before a person has to look.
pub const MOST_REPAIR_ROUNDS: u32 = 3;
const LONGEST_REASON: usize = 4_000;

words! {
    /// What a checker is asked for.
    #[derive(Default)]
    CheckerTask {
        #[default]
        Check "check" "Check",
        /// A check, and a patch and a test that work.
        Repair "repair" "Repair",
    }
}

/// A rating from 0 to 5, and why, as the checker and the model judge both give it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Mark {
    pub rating: u8,
    pub reason: String,
}

impl Mark {
    /// Makes the reason one short line. False if there is none then, or if the rating is out of range.
    pub fn tidy(&mut self) -> bool {
        self.reason = clipped(self.reason.replace(char::is_control, " ").trim(), 500);
        self.rating <= MAX_RATING && !self.reason.is_empty()
    }

    pub fn into_rating(self, dimension: Dimension, source: Rater) -> Rating {
        Rating { dimension, source, value: self.rating, reason: self.reason, by: None }
    }
}

/// What a checker found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckReport {
    pub conclusion: Conclusion,
    /// Markdown.
    #[serde(default)]
    pub reason: String,
    /// Each as the worker found it in the untouched code.
    #[serde(default)]
    pub quotes: Vec<Quote>,
    pub legitimacy: Option<Mark>,
    pub impact: Option<Mark>,
    /// A better patch, a better test, or both.
    #[serde(default)]
    pub fix: Fix,
}

/// A model's check that was made elsewhere. It is shown, and never feeds the score.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedCheck {
    pub conclusion: Conclusion,
    /// The conclusion in its author's own word, such as `WONTFIX`.
    pub label: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
}

/// A check as it is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SecondOpinion {
    pub finding: FindingId,
    pub by: String,
    /// Null if an import did not say.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub at: Option<Time>,
    pub is_imported: bool,
    /// An imported check's own word for its conclusion.
    pub label: Option<String>,
    pub report: CheckReport,
    /// The run that holds its spend and its transcript.
    pub run: Option<RunId>,
    /// The version of the fix that it became. Null if it brought none, or if a person's was not to be replaced.
    pub fix_version: Option<u32>,
}

impl CheckerTask {
    /// What a sentence calls it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Check => "second opinion",
            Self::Repair => "repair",
        }
    }

    /// Why replay has left it nothing to do, if so.
    pub fn is_needless(self, replay: Option<&ReplaySummary>) -> Option<&'static str> {
        match replay? {
            it if it.fixed_in_latest == Some(true) => Some("replay found it fixed in the latest version"),
            it if it.outcome == ReplayOutcome::NotReproduced && self == Self::Check => {
                Some("replay could not make it fail")
            }
            _ => None,
        }
    }
}

impl CheckReport {
    /// Tidies the texts, then names what cannot be stored.
    pub fn validate(&mut self) -> Result<(), Invalid> {
        self.reason = clipped(self.reason.replace('\0', "␀").trim(), LONGEST_REASON);
        let mut is_whole = !self.reason.is_empty();
        let may_abstain = self.conclusion == Conclusion::CannotTell;
        for mark in [&mut self.legitimacy, &mut self.impact] {
            is_whole &= mark.as_mut().map_or(may_abstain, Mark::tidy);
        }
        if !is_whole {
            return Err(Invalid::Check);
        }
        check_quotes(&self.quotes)?;
        Ok(self.fix.validate()?)
    }

    /// It quotes something that the code does not hold.
    pub fn misquotes(&self) -> bool {
        self.quotes.iter().any(|it| it.passage.is_none())
    }

    /// None if it misquotes, since its reasons may be made up as well.
    pub fn ratings(&self) -> Vec<Rating> {
        if self.misquotes() {
            return Vec::new();
        }

        let mut ratings = Vec::new();
        if let Some(mut mark) = self.legitimacy.clone() {
            let most = self.conclusion.ceiling();
            if mark.rating > most {
                mark.reason += &format!(
                    " The agent gave a rating of {}, but its conclusion “{}” allows at most {most}.",
                    mark.rating,
                    self.conclusion.label()
                );
                mark.rating = most;
            }
            ratings.push(mark.into_rating(Dimension::Legitimacy, Rater::Checker));
        }
        ratings.extend(self.impact.clone().map(|mark| mark.into_rating(Dimension::Impact, Rater::Checker)));
        ratings
    }
}

impl ImportedCheck {
    pub fn validate(&self) -> Result<(), Invalid> {
        self.label.as_deref().map_or(Ok(()), |label| check_name("`check.label`", label))
    }

    pub fn kept_for(&self, finding: FindingId) -> SecondOpinion {
        let Self { conclusion, label, at } = self.clone();
        let (reason, quotes, fix) = Default::default();
        let report = CheckReport { conclusion, reason, quotes, legitimacy: None, impact: None, fix };
        SecondOpinion {
            finding,
            by: "a model".into(),
            at,
            is_imported: true,
            label,
            report,
            run: None,
            fix_version: None,
        }
    }
}
