//! A random sample of findings, from which the whole is estimated.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Filter, Share};
use crate::{
    Time,
    ids::{AuditId, FindingId},
    money::Usd,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Audit {
    pub id: AuditId,
    pub filter: Filter,
    pub seed: u32,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    /// The findings that it was drawn from, and their runs' cost, as they were then.
    pub population: i64,
    pub cost_usd: Option<Usd>,
    /// The latest of those findings. Null for an audit from before format 12.
    #[serde(skip)]
    pub newest_finding: Option<FindingId>,
    /// In a report: the findings within the audit's filter are still those that it was drawn from. Only then does it
    /// speak for them.
    #[serde(default)]
    pub is_current: bool,
    pub size: i64,
    pub reviewed: i64,
    pub valid: i64,
    /// Null until half are reviewed: the first verdicts are mostly older ones, from the top of the queue.
    /// It is sound only once all are.
    pub estimate: Option<AuditEstimate>,
}

/// An estimate with its 95% interval. A cost has no upper end if there may be no valid bug at all.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Range<T> {
    pub estimate: T,
    pub low: T,
    pub high: T,
}

/// How OpenAPI is to describe a range of costs, each of which may be unknown.
#[derive(ToSchema)]
#[allow(dead_code, reason = "only its schema is used")]
struct CostRange {
    estimate: Option<Usd>,
    low: Option<Usd>,
    high: Option<Usd>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditEstimate {
    pub valid_share: Share,
    pub false_discovery_rate: Share,
    /// Valid findings in the population; duplicates count each.
    pub valid_bugs: Range<f64>,
    #[schema(value_type = CostRange)]
    pub per_valid_bug_usd: Range<Option<Usd>>,
}

impl AuditEstimate {
    pub fn of(valid: i64, reviewed: i64, population: i64, cost: Option<Usd>) -> Option<Self> {
        let valid_share = Share::of(valid, reviewed)?;
        let [estimate, low, high] =
            [valid_share.share, valid_share.low, valid_share.high].map(|share| share * population as f64);
        let per = |bugs: f64| {
            if bugs > 0.0 { Some(Usd::from_nanos((cost?.nanos() as f64 / bugs).round() as i64)) } else { None }
        };
        Some(Self {
            valid_share,
            false_discovery_rate: Share::of(reviewed - valid, reviewed)?,
            valid_bugs: Range { estimate, low, high },
            per_valid_bug_usd: Range { estimate: per(estimate), low: per(high), high: per(low) },
        })
    }
}

/// A sample in random order. The same findings and seed always give the same sample.
pub fn draw(mut findings: Vec<FindingId>, size: usize, seed: u32) -> Vec<FindingId> {
    // SplitMix64's finaliser.
    let mix = |value: u64| {
        let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        value ^ (value >> 31)
    };
    findings.sort_by_cached_key(|id| {
        mix(mix(u64::from(seed) + 1).wrapping_add(id.0.cast_unsigned().wrapping_mul(0x9e37_79b9_7f4a_7c15)))
    });
    findings.truncate(size);
    findings
}
