//! Why a file cannot be read.

use std::io;

use casebook_model::{UnknownWord, invalid::Invalid};

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error("cannot keep its runs in a temporary file: {0}")]
    TemporaryFile(io::Error),
    /// The first of the faults that would have been warnings, had anything else in the file been whole.
    #[error("{0}")]
    Damaged(String),
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { limit: u64 },
    #[error("it is binary data, or UTF-16 with no byte order mark; save text as UTF-8")]
    Binary,
    #[error("the file is empty")]
    Empty,
    #[error("cannot unpack it: {error}")]
    Archive { error: io::Error },
    #[error("the name `{shown}` leads outside its folder")]
    NameLeadsOut { shown: String },
    #[error("the name `{shown}` is nested deeper than the limit of {limit} folders")]
    NameTooDeep { shown: String, limit: usize },
    #[error("not valid JSON: {0}")]
    Json(serde_json::Error),
    #[error("the JSON is nested deeper than the limit of 128 levels")]
    JsonTooDeep,
    #[error(transparent)]
    Shape(serde_json::Error),
    #[error("{path}: {error}")]
    Field { path: String, error: serde_json::Error },
    #[error("not a bug report: it has no target, failing input, script, test or steps to reproduce")]
    NotAReport,
    #[error("it changes no line of any file")]
    NoChange,
    #[error("its change to `{path}` is cut off, or has other lines than its header counts")]
    HunkCutOff { path: String },
    #[error("it changes the binary file `{path}`, and a fix or a test can hold only text")]
    BinaryChange { path: String },
    #[error("it renames a file to `{path}`; make the patch again with --no-renames")]
    Renamed { path: String },
    #[error("it has no title, and no sentence that could serve as one")]
    Untitled,
    #[error("it is a template for reports, with nothing filled in")]
    Template,
    #[error("each of its {bugs} bugs would keep a copy of it, which is more than 64 MiB in all; split the file")]
    TooManyBugs { bugs: usize },
    #[error("this is not LiteLLM's price file: no entry has `input_cost_per_token` and `output_cost_per_token`")]
    NotPrices,
    #[error("`{repo}`: its `type` must be `pypi`, `stdlib`, or `git` with a `url`")]
    SourceType { repo: String },
    #[error("`total_cost_usd` is not a number")]
    TotalCost,
    #[error("`call_id` must be letters and digits")]
    CallId,
    #[error("it is not an agent's result or transcript")]
    NotATranscript,
    #[error("no header row with a `file` column")]
    NoHeader,
    #[error(transparent)]
    Csv(#[from] csv::Error),
    #[error("the `file` cell is empty")]
    NoFileCell,
    #[error("{cells} cells under a header of {columns}")]
    RowLength { cells: usize, columns: usize },
    #[error("`{name}` is `{text}`, not a number")]
    NotANumber { name: String, text: String },
    #[error("`{name}` is `{text}`; use 1 or 0")]
    NotYesOrNo { name: String, text: String },
    #[error("unknown status `{status}`; use reported, accepted, fixed or rejected")]
    UpstreamStatus { status: String },
    #[error("`url` must start with https:// or http://")]
    UpstreamUrl,
    #[error("a RunDetails object needs a `name`, which the reporter must add")]
    UnnamedRunDetails,
    #[error("line {number} is longer than the limit of 16 MiB")]
    LongLine { number: usize },
    #[error("more than {limit} lines are damaged; the first: {first}")]
    ManyDamagedLines { limit: usize, first: String },
    #[error("it holds more than the limit of 50,000 executions; split the file")]
    TooManyExecutions,
    #[error("a propcheck property has no id")]
    PropertyWithoutId,
    #[error("the status of {name}: {error}")]
    PropertyStatus { name: String, error: UnknownWord },
    #[error("this is not propcheck's properties.json: {error}")]
    NotPropcheck { error: serde_json::Error },
    #[error("its SARIF version is {version}, and only 2.1.0 is read")]
    SarifVersion { version: String },
    #[error("the test `{test}` has the unknown status {status}")]
    TestStatus { test: String, status: String },
    #[error("the XML cannot be read at line {line}: {cause}")]
    Xml { line: usize, cause: XmlFault },
}

#[derive(Debug, thiserror::Error)]
pub enum XmlFault {
    #[error(transparent)]
    Syntax(#[from] quick_xml::Error),
    #[error(transparent)]
    Attribute(#[from] quick_xml::events::attributes::AttrError),
    #[error(transparent)]
    Escape(#[from] quick_xml::escape::EscapeError),
    #[error("it is cut off inside <{element}>")]
    CutOff { element: String },
    #[error("entities are not expanded")]
    Entities,
    #[error("it is nested deeper than the limit of {limit}")]
    TooDeep { limit: usize },
    #[error("Hypothesis's statistics are not base64: {error}")]
    Statistics { error: base64::DecodeError },
}
