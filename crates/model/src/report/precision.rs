//! How many findings are real, and how sure that is.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::FindingRecord;
use crate::review::Verdict;

/// The normal quantile for a 95% interval.
const Z: f64 = 1.959_963_984_540_054;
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
        let (share, pull) = (hits as f64 / n, Z * Z / n);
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
    pub(super) fn of(findings: &[&FindingRecord]) -> Self {
        let count = |test: fn(&FindingRecord) -> bool| findings.iter().filter(|it| test(it)).count() as i64;
        let (reviewed, valid) = (count(|it| it.is_valid().is_some()), count(|it| it.is_valid() == Some(true)));
        Self {
            reviewed,
            valid,
            reportable: count(|it| it.verdict == Some(Verdict::Confirmed)),
            valid_share: Share::of(valid, reviewed),
            false_discovery_rate: Share::of(reviewed - valid, reviewed),
            representative: reviewed > 0 && reviewed == findings.len() as i64,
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

pub(super) fn score_checks(findings: &[&FindingRecord]) -> Vec<ScoreCheck> {
    let mut names: Vec<&String> = Vec::new();
    for score in findings.iter().flat_map(|it| &it.imported_scores) {
        names.extend((!names.contains(&&score.name)).then_some(&score.name));
    }
    let check = |name: Option<&String>| {
        let value = |it: &FindingRecord| {
            name.map_or(Some(it.score.into()), |name| {
                Some(it.imported_scores.iter().find(|score| score.name == *name)?.value)
            })
        };
        ScoreCheck {
            imported: name.cloned(),
            bands: bands(findings.iter().filter_map(|it| Some((value(it)?, it.is_valid()))).collect()),
        }
    };
    [None].into_iter().chain(names.into_iter().map(Some)).map(check).collect()
}

/// One band for each value if there are at most six, and otherwise four of equal width.
fn bands(mut scored: Vec<(f64, Option<bool>)>) -> Vec<Band> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (Some(&(most, _)), Some(&(least, _))) = (scored.first(), scored.last()) else { return Vec::new() };
    let is_coarse = scored.chunk_by(|a, b| a.0 == b.0).count() <= 6;
    let place =
        |value: f64| if is_coarse { value } else { ((most - value) / (most - least) * BANDS).floor().min(BANDS - 1.0) };
    let band = |all: &[(f64, Option<bool>)]| {
        let (reviewed, valid) = (
            all.iter().filter(|it| it.1.is_some()).count() as i64,
            all.iter().filter(|it| it.1 == Some(true)).count() as i64,
        );
        Band {
            from: all[all.len() - 1].0,
            to: all[0].0,
            findings: all.len() as i64,
            reviewed,
            valid,
            valid_share: Share::of(valid, reviewed),
        }
    };
    scored.chunk_by(|a, b| place(a.0) == place(b.0)).map(band).collect()
}
