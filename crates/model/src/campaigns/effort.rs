//! How long a kept suite runs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{mistake::Mistake, text::counted};

const MOST_CASES: u32 = 1_000_000_000;
const MOST_MINUTES: u32 = 24 * 60;

/// A round is no longer than this, so that a run can be stopped, and loses little if its worker dies.
const LONGEST_ROUND: Duration = Duration::from_secs(300);
/// No round is worth starting for fewer cases, unless they are the last that were asked for.
const SMALLEST_ROUND: u32 = 100;
/// The first round of a run that has no time limit.
const FIRST_ROUND: u32 = 10_000;

/// With both, the run ends at whichever comes first. With neither, each property runs its usual number of cases.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Effort {
    /// For each property.
    pub cases: Option<u32>,
    /// For each suite.
    pub minutes: Option<u32>,
}

/// One execution of a suite within a long run.
#[derive(Debug, Clone, Copy)]
pub struct Round {
    pub cases: u32,
    pub took: Duration,
}

impl Effort {
    pub fn validate(self) -> Result<(), Mistake> {
        if self.cases.is_some_and(|cases| !(1..=MOST_CASES).contains(&cases)) {
            return Err(Mistake::new("cases", "choose 1 to 1,000,000,000 test cases"));
        }
        if self.minutes.is_some_and(|minutes| !(1..=MOST_MINUTES).contains(&minutes)) {
            return Err(Mistake::new("minutes", "choose 1 to 1,440 minutes"));
        }
        Ok(())
    }

    pub fn describe(self) -> String {
        let cases = self.cases.map(|cases| format!("{} for each property", counted(cases.into(), "test case")));
        let time = self.minutes.map(|minutes| format!("{} for each suite", counted(minutes.into(), "minute")));
        match (cases, time) {
            (Some(cases), Some(time)) => format!("{cases}, within {time}"),
            (cases, time) => cases.or(time).unwrap_or("the usual number of test cases for each property".into()),
        }
    }

    /// The cases for the next round, going by the pace of the last. `None` once the effort is spent, or if none is set.
    pub fn next_round(self, done: &[Round]) -> Option<u32> {
        let asked: u64 = done.iter().map(|round| u64::from(round.cases)).sum();
        let cases_left = self.cases.map(|cases| u64::from(cases).saturating_sub(asked) as u32);
        let time_left = self.minutes.map(|minutes| {
            Duration::from_secs(u64::from(minutes) * 60).saturating_sub(done.iter().map(|round| round.took).sum())
        });

        let fitting = |time: Duration, last: &Round| (f64::from(last.cases) * time.div_duration_f64(last.took)) as u32;
        let size = match (done.last(), time_left) {
            (None, Some(_)) => SMALLEST_ROUND,
            (None, None) => cases_left.and(Some(FIRST_ROUND))?,
            (Some(last), Some(time)) if fitting(time, last) < SMALLEST_ROUND => return None,
            (Some(last), time) => fitting(time.unwrap_or(LONGEST_ROUND).min(LONGEST_ROUND), last).max(SMALLEST_ROUND),
        };
        Some(size.min(cases_left.unwrap_or(size))).filter(|size| *size > 0)
    }
}
