//! Why a value is refused.

use crate::{
    limits::{FORMAT_VERSION, MAX_COUNT, MAX_FINDINGS},
    mistake::Mistake,
    money::Usd,
};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("{place}: {fault}")]
    At { place: String, fault: Box<Self> },
    #[error(transparent)]
    Field(#[from] Mistake),
    #[error("{what} is empty")]
    EmptyName { what: String },
    #[error("{what} is longer than 200 characters")]
    LongName { what: String },
    #[error("{what} contains a control character or a double quote, or starts or ends with a space")]
    OddName { what: String },
    #[error("{what} must be more than dots")]
    DotsForName { what: String },
    #[error("a branch's name can have at most 200 characters, all of them letters, digits or `_./+@-`")]
    Branch,
    #[error("`project` has a text or a list that is too long, or a changelog that is not valid")]
    Project,
    #[error("{what} is missing or empty")]
    Missing { what: String },
    #[error("{what} is longer than {limit} characters, or holds a NUL")]
    LongLine { what: String, limit: usize },
    #[error("{what} is larger than 1 MiB")]
    LargeField { what: String },
    #[error("{what} is {count}, not a number from 0 to {MAX_COUNT}")]
    Count { what: String, count: i64 },
    #[error("`findings` has more than {MAX_FINDINGS} entries")]
    TooManyFindings,
    #[error("`version` is {version}, but this Casebook reads version {FORMAT_VERSION} of the run format")]
    Version { version: u64 },
    #[error("`finished_at` is before `started_at`")]
    FinishedBeforeStart,
    #[error("`spend` has more than 1,000 entries; give one per model")]
    TooManySpends,
    #[error("this model is listed twice; give one entry per model")]
    ModelTwice,
    #[error("a run holds at most 2,000 results of one property, each with at most 16 `marks`")]
    TooManyResults,
    #[error("`events` holds at most 100 entries, each with a `percent` from 0 to 100")]
    Events,
    #[error("`{field}` is larger than the limit of 1 MiB for a text; send logs as `sources`")]
    LargeText { field: &'static str },
    #[error("`submission.answered_at` is before `filed_at`")]
    AnsweredBeforeFiled,
    #[error("`submission.url` must start with https:// or http://")]
    SubmissionUrl,
    #[error("`name` must be unique, of 1 to 64 lower-case letters, digits and underscores")]
    ScoreName,
    #[error("`value` is out of range")]
    ScoreValue,
    #[error("a calibration needs a `subject`, and no more `caught` than `planted`")]
    Calibration,
    #[error("bad base64: {error}")]
    Base64 { error: base64::DecodeError },
    #[error("a source needs exactly one of `text` and `base64`")]
    SourceForm,
    #[error("{dollars} is not an amount from 0 to {} dollars", Usd::MAX_DOLLARS)]
    Amount { dollars: f64 },
    #[error("`{text}` is not a number of dollars, such as 10 or $1,250.50")]
    Dollars { text: String },
    #[error("only a rejection takes a `reason`")]
    StrayReason,
    #[error("an acceptance takes no `reason`")]
    ReasonForAcceptance,
    #[error("only an acceptance takes a `plan`")]
    StrayPlan,
    #[error("{answer} needs a `reason`, one of: {}", reasons.join(", "))]
    NoReason { answer: &'static str, reasons: Vec<&'static str> },
    #[error("the refused host {host:?} is not a host: that has 1 to 260 letters, digits and `.-_:[]`")]
    RefusedHost { host: String },
    #[error("`refused` has more than {most} hosts")]
    TooManyRefusedHosts { most: usize },
    #[error("give a package's version as its revision")]
    VersionInPackage,
    #[error("`{name}` is not the name of a module")]
    Module { name: String },
    #[error("`{revision}` is not a branch, tag, commit or version")]
    Revision { revision: String },
    #[error("the `check` of `{target}` is longer than 2,000 characters")]
    LongCheck { target: String },
    #[error("a suite needs `files` or a `command`")]
    EmptySuite,
    #[error("a suite holds at most 2 MiB, and names at most 500 paths")]
    LargeSuite,
    #[error("a plan holds at most {most} targets")]
    LargePlan { most: usize },
    #[error("`{path}` is not a plain path inside the repo")]
    Path { path: String },
    #[error("a replay has exactly one of `before` and `error`")]
    BeforeOrError,
    #[error("`after` needs a `patch` that was applied")]
    AfterWithoutPatch,
    #[error("a replay can have at most 40 attempts on each version of the code")]
    TooManyAttempts,
    #[error("give at most 8 quotes, each of at most 8,000 bytes")]
    Quotes,
    #[error("`signs` holds too much, or more failures than tries")]
    CodeContext,
    #[error("`challenges` holds more than 100 kB")]
    Challenges,
    #[error("a replay exchanges patches with at most 3 other findings")]
    TooManyCrossTests,
    #[error(
        "a check needs a `reason` and, unless it cannot tell, `legitimacy` and `impact`, each with a `rating` from 0 to 5 and a `reason`"
    )]
    Check,
    #[error("a log holds at most 8 MiB")]
    LargeLog,
    #[error(
        "`{text}` is not a package as NAME or NAME==VERSION, with `crate:` or `npm:` before it unless it is on PyPI"
    )]
    Package { text: String },
    #[error("the git URL holds a password or token; give that to git's credential helper instead")]
    SecretInGitUrl,
    #[error("`{url}` is not a git URL or an absolute path")]
    GitUrl { url: String },
    #[error("a setup check has one to four short steps, and a log of at most 8 MiB")]
    SetupCheck,
    #[error("a git source is never guessed")]
    GuessedGit,
    #[error("`{name}` is not in Python's standard library")]
    NotStandard { name: String },
    #[error("a module of Python's standard library needs no other source, and takes no requirements")]
    StandardWithSource,
    #[error("a proposed source is too long")]
    LongGuess,
    #[error("compare with `campaign:NAME` or `model:NAME`")]
    Comparison,
    #[error("{what} must be an address that starts with https:// or http://, with no password in it")]
    Link { what: String },
    #[error("write an author as `Name <email>`")]
    Author,
}

impl Invalid {
    /// Says where in something larger the value is.
    pub fn at(self, place: impl Into<String>) -> Self {
        Self::At { place: place.into(), fault: Box::new(self) }
    }
}
