//! How many findings are real, and how sure that is.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{FindingRecord, Funnel};
use crate::ids::FindingId;

/// The normal quantile for a 95% interval.
pub(super) const Z: f64 = 1.959_963_984_540_054;
const BANDS: f64 = 4.0;

/// A share from 0 to 1, with its 95% Wilson interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub share: f64,
    pub low: f64,
    pub high: f64,
}

impl Share {
    pub fn of(hits: i64, trials: i64) -> Option<Self> {
        let n = Some(trials as f64).filter(|n| *n > 0.0)?;
        let share = hits as f64 / n;
        let pull = Z * Z / n;
        let centre = (share + pull / 2.0) / (1.0 + pull);
        let margin = Z * (share * (1.0 - share) / n + pull / (4.0 * n)).sqrt() / (1.0 + pull);
        Some(Self {
            share,
            low: if hits == 0 { 0.0 } else { centre - margin },
            high: if hits == trials { 1.0 } else { centre + margin },
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}% ({:.0}% to {:.0}%)", self.share * 100.0, self.low * 100.0, self.high * 100.0)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Precision {
    pub reviewed: i64,
    pub valid: i64,
    /// Confirmed: valid, and worth reporting.
    pub reportable: i64,
    pub valid_share: Option<Share>,
    pub false_discovery_rate: Option<Share>,
    /// False unless every finding was reviewed: reviewers choose what to read, so the rest may differ.
    pub representative: bool,
}

impl Precision {
    pub(super) fn of(&Funnel { findings, reviewed, valid, .. }: &Funnel, confirmed: i64) -> Self {
        Self {
            reviewed,
            valid,
            reportable: confirmed,
            valid_share: Share::of(valid, reviewed),
            false_discovery_rate: Share::of(reviewed - valid, reviewed),
            representative: reviewed > 0 && reviewed == findings,
        }
    }
}

/// Whether a higher score means a likelier bug.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ScoreCheck {
    /// Null for our own total.
    pub imported: Option<String>,
    /// The highest first. Empty bands are left out.
    pub bands: Vec<Band>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Band {
    /// The least and the most score that any finding in the band has.
    pub from: f64,
    pub to: f64,
    pub findings: i64,
    pub reviewed: i64,
    pub valid: i64,
    pub valid_share: Option<Share>,
}

/// For the bits of each value: the findings that have it, the reviewed ones, and the valid ones.
#[derive(Default, Serialize, Deserialize)]
struct Counts(BTreeMap<u64, [i64; 3]>);

impl Counts {
    fn add(&mut self, bits: u64, more: [i64; 3]) {
        self.0.entry(bits).or_default().iter_mut().zip(more).for_each(|(sum, count)| *sum += count);
    }

    fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(bits, more)| self.add(*bits, *more));
    }
}

#[derive(Serialize, Deserialize)]
struct ImportedCounts {
    /// The first finding that has the score, and the score's place there. Scores are listed in this order.
    first_met: (FindingId, usize),
    counts: Counts,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ScoreTally {
    ours: Counts,
    imported: BTreeMap<String, ImportedCounts>,
}

impl ScoreTally {
    fn counts_of(&mut self, name: &str, met: (FindingId, usize)) -> &mut Counts {
        let score =
            self.imported.entry(name.into()).or_insert(ImportedCounts { first_met: met, counts: Counts::default() });
        score.first_met = score.first_met.min(met);
        &mut score.counts
    }

    pub fn add(&mut self, finding: &FindingRecord) {
        let one = [true, finding.is_valid.is_some(), finding.is_valid == Some(true)].map(i64::from);
        self.ours.add(f64::from(finding.score.total).to_bits(), one);
        for (place, score) in finding.imported_scores.iter().enumerate() {
            self.counts_of(&score.name, (finding.id, place)).add(score.value.to_bits(), one);
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        self.ours.absorb(&other.ours);
        for (name, score) in &other.imported {
            self.counts_of(name, score.first_met).absorb(&score.counts);
        }
    }

    pub fn finish(self) -> Vec<ScoreCheck> {
        let mut imported = Vec::from_iter(self.imported);
        imported.sort_by_key(|(_, score)| score.first_met);
        let all =
            [(None, self.ours)].into_iter().chain(imported.into_iter().map(|(name, score)| (Some(name), score.counts)));
        all.map(|(imported, counts)| ScoreCheck { imported, bands: bands(counts) }).collect()
    }
}

/// One band for each value if there are at most six, and otherwise four of equal width.
fn bands(counts: Counts) -> Vec<Band> {
    let mut scored: Vec<(f64, [i64; 3])> =
        counts.0.into_iter().map(|(bits, counts)| (f64::from_bits(bits), counts)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (Some(&(most, _)), Some(&(least, _))) = (scored.first(), scored.last()) else { return Vec::new() };
    let place = |value: f64| {
        if scored.len() <= 6 { value } else { ((most - value) / (most - least) * BANDS).floor().min(BANDS - 1.0) }
    };
    let band = |all: &[(f64, [i64; 3])]| {
        let [findings, reviewed, valid] = std::array::from_fn(|index| all.iter().map(|it| it.1[index]).sum());
        Band {
            from: all[all.len() - 1].0,
            to: all[0].0,
            findings,
            reviewed,
            valid,
            valid_share: Share::of(valid, reviewed),
        }
    };
    scored.chunk_by(|a, b| place(a.0) == place(b.0)).map(band).collect()
}
