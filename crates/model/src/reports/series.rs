//! Spend, test cases and findings, period by period.

use std::collections::BTreeMap;

use chrono::{Datelike, Months, NaiveDate, NaiveTime, TimeDelta, Timelike, Weekday};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Filter, RunRecord, records::Purpose};
use crate::{
    Time,
    money::Usd,
    sums::{sum, sum_usd},
};

/// A chart with more bars than this cannot be read.
const MOST_PERIODS: usize = 92;

words! {
    /// In UTC. A week begins on Monday.
    #[derive(Default)]
    PeriodLength {
        Hour "hour" "hour",
        #[default]
        Day "day" "day",
        Week "week" "week",
        Month "month" "month",
        Year "year" "year",
    }
}

impl PeriodLength {
    /// The start of the period in which `at` lies.
    fn start(self, at: Time) -> Time {
        let day = at.date_naive();
        let midnight = |first: Option<NaiveDate>| first.unwrap_or(day).and_time(NaiveTime::MIN).and_utc();
        match self {
            Self::Hour => midnight(None) + TimeDelta::hours(at.hour().into()),
            Self::Day => midnight(None),
            Self::Week => midnight(day.week(Weekday::Mon).checked_first_day()),
            Self::Month => midnight(day.with_day(1)),
            Self::Year => midnight(day.with_ordinal(1)),
        }
    }

    /// The start of the next period. `None` at the end of the calendar.
    pub fn after(self, start: Time) -> Option<Time> {
        match self {
            Self::Hour => start.checked_add_signed(TimeDelta::hours(1)),
            Self::Day => start.checked_add_signed(TimeDelta::days(1)),
            Self::Week => start.checked_add_signed(TimeDelta::weeks(1)),
            Self::Month => start.checked_add_months(Months::new(1)),
            Self::Year => start.checked_add_months(Months::new(12)),
        }
    }

    fn starts(self, first: Time, last: Time) -> impl Iterator<Item = Time> {
        std::iter::successors(Some(self.start(first)), move |start| self.after(*start))
            .take_while(move |start| *start <= last)
    }
}

/// What happened in one period. A cost or a count of cases is null if no run knows it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PeriodSums {
    pub runs: i64,
    /// Without the model judge's.
    pub cost_usd: Option<Usd>,
    pub cases: Option<i64>,
    pub findings: i64,
    /// The findings that were the first of their group.
    pub new_groups: i64,
    /// Those of `cases` that came from tests with no agent.
    #[serde(default)]
    pub rerun_cases: Option<i64>,
    /// Likewise, of `new_groups`.
    #[serde(default)]
    pub rerun_new_groups: i64,
}

impl PeriodSums {
    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.cost_usd = sum_usd([self.cost_usd, other.cost_usd]);
        self.cases = sum([self.cases, other.cases]);
        self.findings += other.findings;
        self.new_groups += other.new_groups;
        self.rerun_cases = sum([self.rerun_cases, other.rerun_cases]);
        self.rerun_new_groups += other.rerun_new_groups;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Period {
    #[schema(value_type = String, format = DateTime)]
    pub start: Time,
    #[serde(flatten)]
    pub sums: PeriodSums,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Series {
    /// The shortest with which 92 periods cover the range.
    pub period_length: PeriodLength,
    /// From the filter's first day to its last or, lacking those, from the first run to the last.
    pub periods: Vec<Period>,
    /// What has no time, and so lies in no period.
    pub undated: PeriodSums,
}

const HOUR: i64 = 3_600;

fn start_of(hour: i64) -> Time {
    Time::from_timestamp(hour * HOUR, 0).unwrap_or_default()
}

/// Sums by the hour, since the length of a period is known only at the end.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct SeriesTally {
    /// Hours are counted from 1970.
    hours: BTreeMap<i64, PeriodSums>,
    undated: PeriodSums,
}

impl SeriesTally {
    fn add(&mut self, at: Option<Time>, sums: PeriodSums) {
        match at {
            Some(at) => self.hours.entry(at.timestamp().div_euclid(HOUR)).or_default().add(sums),
            None => self.undated.add(sums),
        }
    }

    pub fn absorb(&mut self, other: &Self) {
        for (hour, sums) in &other.hours {
            self.hours.entry(*hour).or_default().add(*sums);
        }
        self.undated.add(other.undated);
    }

    pub fn add_run(&mut self, run: &RunRecord, new_groups: i64) {
        let cost_usd = run.figures.cost_usd;
        let cases = run.figures.cases.total();
        let (rerun_cases, rerun_new_groups) =
            if run.purpose() == Purpose::Rerun { (cases, new_groups) } else { (None, 0) };
        self.add(
            run.tags.at,
            PeriodSums { runs: 1, cost_usd, cases, rerun_cases, rerun_new_groups, ..PeriodSums::default() },
        );
    }

    pub fn add_finding(&mut self, at: Option<Time>, is_first: bool) {
        self.add(at, PeriodSums { findings: 1, new_groups: is_first.into(), ..PeriodSums::default() });
    }

    pub fn finish(&self, filter: &Filter) -> Series {
        let (from, until) = filter.span();
        let first = from.or(self.hours.keys().next().copied().map(start_of));
        let last = until.map(|end| end - TimeDelta::hours(1)).or(self.hours.keys().next_back().copied().map(start_of));
        let Some((first, last)) = first.zip(last) else {
            return Series { undated: self.undated, ..Series::default() };
        };

        let is_readable = |length: &PeriodLength| length.starts(first, last).nth(MOST_PERIODS).is_none();
        match PeriodLength::ALL.iter().copied().find(is_readable) {
            Some(length) => self.by(length, length.starts(first, last)),
            // Of centuries, only the years that have anything.
            None => self.by(PeriodLength::Year, []),
        }
    }

    /// One count for each period of `whole`, which this is a part of.
    pub fn new_groups_within(&self, whole: &Series) -> Vec<i64> {
        let starts = Vec::from_iter(whole.periods.iter().map(|period| period.start.timestamp() / HOUR));
        let ends = starts.iter().skip(1).chain([&i64::MAX]);
        let new_groups =
            |(start, end): (&i64, &i64)| self.hours.range(start..end).map(|(_, sums)| sums.new_groups).sum();
        starts.iter().zip(ends).map(new_groups).collect()
    }

    fn by(&self, period_length: PeriodLength, starts: impl IntoIterator<Item = Time>) -> Series {
        let mut periods = BTreeMap::from_iter(starts.into_iter().map(|start| (start, PeriodSums::default())));
        for (hour, sums) in &self.hours {
            periods.entry(period_length.start(start_of(*hour))).or_default().add(*sums);
        }
        let periods = periods.into_iter().map(|(start, sums)| Period { start, sums }).collect();
        Series { period_length, periods, undated: self.undated }
    }
}
