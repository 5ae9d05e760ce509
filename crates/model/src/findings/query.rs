//! The search language of the queue, the API and `casebook findings`. See `docs/search.md`.

use std::str::FromStr;

use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};

use super::{
    check_summary::Conclusion,
    claim::{BugType, Severity},
    replay_summary::{PatchOutcome, ReplayOutcome},
    review::{Reason, Stage},
    score::Dimension,
};
use crate::{Time, UnknownWord, text::search_words};

const MAX_LENGTH: usize = 1_000;
const MAX_TERMS: usize = 40;
const QUALIFIERS: &str = "repo, campaign, model, from, to, is, stage, reason, score, reproducibility, legitimacy, impact, replay, patch, check, severity, type, target, assignee, id, group, run, audit, sort";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Query {
    /// All must hold.
    pub terms: Vec<Term>,
    pub sort: Option<Sort>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Term {
    pub negated: bool,
    /// One must hold.
    pub any: Vec<Test>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Test {
    /// Words in this order; with `prefix`, the last may be the start of a word.
    Text {
        words: Vec<String>,
        prefix: bool,
    },
    Repo(String),
    Campaign(String),
    Model(String),
    /// Its run began in this day or hour, or after it.
    From(When),
    To(When),
    Audit(i64),
    Stage(Stage),
    Flag(Flag),
    Reason(Reason),
    /// An inclusive range of one dimension, or of the total.
    Score(Option<Dimension>, u8, u8),
    /// `None` is a finding that has not been replayed.
    Replay(Option<ReplayOutcome>),
    Patch(PatchOutcome),
    /// Its latest check. `None` is a finding that has none.
    Check(Option<Conclusion>),
    Severity(Severity),
    Type(BugType),
    Target(String),
    Assignee(Assignee),
    /// One finding, by its number.
    Finding(i64),
    Group(i64),
    Run(i64),
}

words! {
    Flag {
        Open "open" "Waits for a reviewer",
        Reviewed "reviewed" "Was itself confirmed or rejected",
        Valid "valid" "Was itself judged a real bug",
        Approved "approved" "A maintainer accepted it, whatever came after",
        Held "held" "It is accepted, and the outbox holds it back",
        Filed "filed" "It has gone upstream",
        Duplicate "duplicate" "Shares its group with others",
        Misplaced "misplaced" "Its target belongs to another repo",
        Rerun "rerun" "A re-run of a kept suite found it",
        Provisional "provisional" "Scored from text alone",
        Proved "proved" "It fails on the latest version, its patch fixes it and breaks no known test, and a regression test holds",
        Ready "ready" "It is proved, and its change has passed every challenge",
        AnyReady "any_ready" "It, or another report of its group, is ready",
        FixedInLatest "fixed_in_latest" "Its test passes on the latest version",
        BreaksTests "breaks_tests" "Its patch breaks the repo's own tests",
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Day(NaiveDate),
    /// So many days before the search is made, which keeps a saved view current.
    DaysAgo(u32),
    /// The hour that begins then.
    Hour(NaiveDateTime),
}

impl When {
    fn read(text: &str) -> Option<Self> {
        let ago = |unit: [char; 2], days: u32| {
            let count = text.strip_prefix('-')?.strip_suffix(unit)?.parse::<u16>().ok()?;
            Some(Self::DaysAgo(u32::from(count) * days))
        };
        let day = || text.parse().ok().map(Self::Day);
        let hour = || format!("{text}:00:00").parse().ok().map(Self::Hour);
        ago(['d', 'D'], 1).or_else(|| ago(['w', 'W'], 7)).or_else(day).or_else(hour)
    }

    /// Its first moment, in UTC.
    pub fn start(self, today: NaiveDate) -> Time {
        let start = match self {
            Self::Day(day) => day.and_time(NaiveTime::MIN),
            Self::DaysAgo(days) => (today - chrono::Days::new(days.into())).and_time(NaiveTime::MIN),
            Self::Hour(start) => start,
        };
        start.and_utc()
    }

    /// The first moment after it.
    pub fn end(self, today: NaiveDate) -> Option<Time> {
        let length = if matches!(self, Self::Hour(_)) { TimeDelta::hours(1) } else { TimeDelta::days(1) };
        self.start(today).checked_add_signed(length)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Assignee {
    Me,
    Nobody,
    Named(String),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Best,
    Worst,
    Newest,
    Oldest,
    /// The largest group first.
    Reports,
    /// The highest imported score of this name first.
    Imported(String),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("cannot search for `{part}`: {fault}")]
pub struct QueryError {
    pub part: String,
    pub fault: Fault,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("a query holds at most 1,000 bytes, and no NUL")]
    TooLong,
    #[error("a query holds at most 40 terms")]
    TooManyTerms,
    #[error("the quote is never closed")]
    OpenQuote,
    #[error("give `sort:` once, and without a minus")]
    SortTwice,
    #[error("search matches letters and digits, and this has none")]
    NoWords,
    #[error("`{name}:` takes a number")]
    NotANumber { name: String },
    #[error(
        "`{name}:` takes a date such as 2026-01-31, an hour such as 2026-01-31T14, or days or weeks ago such as -7d or -2w"
    )]
    NotADate { name: String },
    #[error("`{name}:` is not a qualifier; use one of {QUALIFIERS}, or put the text in quotes")]
    UnknownQualifier { name: String },
    #[error("`{name}:` needs a value, with no space after the colon")]
    NoValue { name: String },
    #[error("expected a whole number from 0 to {most}, as in 3, >=3, <3 or 2..4")]
    NotAScore { most: u8 },
    #[error("`{sign}` is not a comparison; use >, >=, <, <= or =")]
    UnknownSign { sign: String },
    #[error("no score lies in this range")]
    EmptyRange,
    #[error("sort by best, worst, newest, oldest, reports or imported.NAME")]
    UnknownSort,
    #[error("`after` is not a cursor from an earlier page")]
    NotACursor,
    #[error(transparent)]
    Word(#[from] UnknownWord),
}

impl FromStr for Query {
    type Err = QueryError;

    fn from_str(text: &str) -> Result<Self, QueryError> {
        let fail = |part: &str, fault: Fault| QueryError { part: crate::text::clipped(part, 60), fault };
        if text.len() > MAX_LENGTH || text.contains('\0') {
            return Err(fail(text, Fault::TooLong));
        }
        let mut query = Self::default();
        let mut wordless = None;
        for part in split_outside_quotes(text, char::is_whitespace) {
            match query.add(part) {
                Err(Fault::NoWords) => wordless = Some(part),
                added => added.map_err(|fault| fail(part, fault))?,
            }
        }
        // Among words, as in a pasted error message, a sign such as `==` only separates them.
        let has_words = query.tests().any(|test| matches!(test, Test::Text { .. }));
        if !has_words && let Some(part) = wordless {
            return Err(fail(part, Fault::NoWords));
        }
        // A number alone may be a finding's, or a word of a report.
        if let (Ok(id @ 1..), [term]) = (text.trim().parse(), &mut query.terms[..]) {
            term.any.push(Test::Finding(id));
        }
        if query.terms.iter().map(|term| term.any.len()).sum::<usize>() > MAX_TERMS {
            return Err(fail(text, Fault::TooManyTerms));
        }
        Ok(query)
    }
}

impl Query {
    fn add(&mut self, part: &str) -> Result<(), Fault> {
        if part.matches('"').count() % 2 == 1 {
            return Err(Fault::OpenQuote);
        }
        let (negated, body) = part.strip_prefix('-').map_or((false, part), |rest| (true, rest));
        let qualified = body.split_once(':').filter(|(name, value)| is_qualifier(name, value));
        let any = match qualified.map(|(name, value)| (name.to_lowercase(), value)) {
            None => match body.strip_prefix('#').and_then(|number| number.parse().ok()) {
                Some(id) => vec![Test::Finding(id)],
                None => vec![text_test(body)?],
            },
            Some((name, value)) if name == "sort" => {
                if negated || self.sort.replace(value.parse()?).is_some() {
                    return Err(Fault::SortTwice);
                }
                return Ok(());
            }
            Some((name, values)) => {
                let mut values = split_outside_quotes(values, |c| c == ',');
                if values.is_empty() {
                    values.push("");
                }
                values.into_iter().map(|value| qualifier(&name, value.trim_matches('"'))).collect::<Result<_, _>>()?
            }
        };
        self.terms.push(Term { negated, any });
        Ok(())
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.terms.iter().flat_map(|term| &term.any)
    }
}

/// Writes `name:value`, with quotes where the value needs them.
pub fn qualified(name: &str, value: &str) -> String {
    if value.contains(|c: char| c.is_whitespace() || c == ',') || value.starts_with([':', '/']) {
        format!("{name}:\"{value}\"")
    } else {
        format!("{name}:{value}")
    }
}

fn split_outside_quotes(text: &str, is_separator: fn(char) -> bool) -> Vec<&str> {
    let mut quoted = false;
    let pieces = text.split(|c| {
        quoted ^= c == '"';
        !quoted && is_separator(c)
    });
    pieces.filter(|piece| !piece.is_empty()).collect()
}

fn is_known_qualifier(name: &str) -> bool {
    QUALIFIERS.split(", ").any(|known| known.eq_ignore_ascii_case(name))
}

/// Whether `name:value` is meant as one, even if mistyped. `std::fs`, `https://…` and `ValueError:` are text.
fn is_qualifier(name: &str, value: &str) -> bool {
    if value.is_empty() {
        return is_known_qualifier(name);
    }
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic()) && !value.starts_with([':', '/'])
}

fn text_test(body: &str) -> Result<Test, Fault> {
    let words: Vec<String> = search_words(body).collect();
    if words.is_empty() {
        return Err(Fault::NoWords);
    }
    Ok(Test::Text { words, prefix: body.trim_end_matches('"').ends_with('*') })
}

fn qualifier(name: &str, value: &str) -> Result<Test, Fault> {
    let id = || value.trim_start_matches('#').parse().map_err(|_| Fault::NotANumber { name: name.to_string() });
    let when = || When::read(value).ok_or_else(|| Fault::NotADate { name: name.to_string() });
    if !is_known_qualifier(name) {
        return Err(Fault::UnknownQualifier { name: name.to_string() });
    }
    if value.is_empty() {
        return Err(Fault::NoValue { name: name.to_string() });
    }
    Ok(match name {
        "repo" => Test::Repo(value.into()),
        "campaign" => Test::Campaign(value.into()),
        "model" => Test::Model(value.into()),
        "from" => Test::From(when()?),
        "to" => Test::To(when()?),
        "audit" => Test::Audit(id()?),
        "is" | "stage" => match (value.parse(), value.parse()) {
            (Ok(stage), _) => Test::Stage(stage),
            (_, Ok(flag)) => Test::Flag(flag),
            (Err(stages), Err(flags)) => {
                return Err(UnknownWord { allowed: [stages.allowed, flags.allowed].concat(), ..stages }.into());
            }
        },
        "reason" => Test::Reason(value.parse()?),
        "replay" => Test::Replay(word_or_none(value)?),
        "check" => Test::Check(word_or_none(value)?),
        "patch" => Test::Patch(value.parse()?),
        "severity" => Test::Severity(value.parse()?),
        "type" => Test::Type(value.parse()?),
        "target" => Test::Target(value.into()),
        "assignee" => Test::Assignee(match value {
            "me" | "@me" => Assignee::Me,
            "none" => Assignee::Nobody,
            name => Assignee::Named(name.into()),
        }),
        "id" => Test::Finding(id()?),
        "group" => Test::Group(id()?),
        "run" => Test::Run(id()?),
        "score" => range(value, 15).map(|(low, high)| Test::Score(None, low, high))?,
        dimension => {
            let (low, high) = range(value, 5)?;
            Test::Score(Some(dimension.parse()?), low, high)
        }
    })
}

fn word_or_none<T: FromStr<Err = UnknownWord>>(value: &str) -> Result<Option<T>, UnknownWord> {
    let word = (value != "none").then(|| value.parse()).transpose();
    word.map_err(|it: UnknownWord| UnknownWord { allowed: [it.allowed, vec!["none"]].concat(), ..it })
}

fn range(value: &str, most: u8) -> Result<(u8, u8), Fault> {
    let number = |text: &str| {
        let number = text.parse().ok().filter(|number| *number <= most);
        number.ok_or(Fault::NotAScore { most })
    };
    let digits = value.trim_start_matches(['<', '>', '=']);
    let (low, high) = match (&value[..value.len() - digits.len()], digits.split_once("..")) {
        ("", Some((low, high))) => (number(low)?, Some(number(high)?)),
        ("" | "=", _) => (number(digits)?, Some(number(digits)?)),
        (">=", _) => (number(digits)?, Some(most)),
        (">", _) => (number(digits)? + 1, Some(most)),
        ("<=", _) => (0, Some(number(digits)?)),
        ("<", _) => (0, number(digits)?.checked_sub(1)),
        (sign, _) => return Err(Fault::UnknownSign { sign: sign.to_string() }),
    };
    high.filter(|high| low <= *high).map(|high| (low, high)).ok_or(Fault::EmptyRange)
}

impl FromStr for Sort {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        match text.to_lowercase().as_str() {
            "best" | "score" => Ok(Self::Best),
            "worst" => Ok(Self::Worst),
            "newest" => Ok(Self::Newest),
            "oldest" => Ok(Self::Oldest),
            "reports" => Ok(Self::Reports),
            other => match other.strip_prefix("imported.") {
                Some(name) if !name.is_empty() => Ok(Self::Imported(name.into())),
                _ => Err(Fault::UnknownSort),
            },
        }
    }
}

/// Where a page of results ended: the last row's sort key and id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub key: i64,
    pub id: i64,
}

impl std::fmt::Display for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}_{}", self.key, self.id)
    }
}

impl FromStr for Cursor {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let parts = text.split_once('_').and_then(|(key, id)| key.parse().ok().zip(id.parse().ok()));
        parts.map(|(key, id)| Self { key, id }).ok_or(Fault::NotACursor)
    }
}

impl Stage {
    /// The search for findings at any of these stages.
    pub fn search(stages: &[Self]) -> String {
        format!("is:{}", Vec::from_iter(stages.iter().map(|stage| stage.word())).join(","))
    }
}
