//! A finding's score: three dimensions, each rated by one or more sources.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::replay_summary::ReplaySummary;

words! {
    Dimension {
        Reproducibility "reproducibility" "Reproducibility",
        Legitimacy "legitimacy" "Legitimacy",
        Impact "impact" "Impact",
    }
}

words! {
    /// Who rated a dimension. A later one in this list outranks an earlier one.
    Rater {
        Rules "rules" "Rules",
        Judge "judge" "Model judge",
        Replay "replay" "Replay",
        Checker "checker" "Second opinion",
        Reviewer "reviewer" "Reviewer",
    }
}

pub const MAX_RATING: u8 = 5;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rating {
    pub dimension: Dimension,
    pub source: Rater,
    #[schema(maximum = 5)]
    pub value: u8,
    pub reason: String,
    /// The reviewer's name, when the source is a reviewer.
    pub by: Option<String>,
}

/// Every rating of a finding, the outranked ones too: at most one per dimension and source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ratings(pub Vec<Rating>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Score {
    pub total: u8,
    pub reproducibility: u8,
    pub legitimacy: u8,
    pub impact: u8,
    /// True while reproducibility rests on the report's text alone.
    pub provisional: bool,
}

impl Ratings {
    /// The rating that counts for a dimension.
    pub fn effective(&self, dimension: Dimension) -> Option<&Rating> {
        self.0.iter().filter(|it| it.dimension == dimension).max_by_key(|it| it.source)
    }

    pub fn set(&mut self, rating: Rating) {
        self.clear(rating.dimension, rating.source);
        self.0.push(rating);
    }

    pub fn clear(&mut self, dimension: Dimension, source: Rater) {
        self.0.retain(|it| (it.dimension, it.source) != (dimension, source));
    }

    pub fn score(&self) -> Score {
        let value = |dimension| self.effective(dimension).map_or(0, |it| it.value);
        let reproducibility = value(Dimension::Reproducibility);
        let legitimacy = value(Dimension::Legitimacy);
        let impact = value(Dimension::Impact);
        Score {
            total: reproducibility + legitimacy + impact,
            reproducibility,
            legitimacy,
            impact,
            provisional: self.effective(Dimension::Reproducibility).is_none_or(|it| it.source < Rater::Replay),
        }
    }
}

impl Score {
    /// The order of the queue, as decimal digits: the tier of the proof with the total, the strength of the evidence, a
    /// digit that the store fills with how often the bug was found, then impact, legitimacy and having a patch.
    pub fn rank(self, replay: Option<&ReplaySummary>, has_patch: bool) -> i64 {
        let tier_and_total = replay.map_or(0, ReplaySummary::tier) * 20 + self.total;
        let evidence = replay.map_or(ReplaySummary::NO_EVIDENCE, ReplaySummary::strength);
        let rest = self.impact * 12 + self.legitimacy * 2 + u8::from(has_patch);
        i64::from(tier_and_total) * 10_000 + i64::from(evidence) * 1_000 + i64::from(rest)
    }
}

/// Someone else's score, under its own name. It never feeds ours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedScore {
    /// Lower-case letters, digits and underscores.
    pub name: String,
    pub value: f64,
}
