//! Telling what a file is by its content, and reading it.

use std::{fs::File, io::Read, path::Path};

use casebook_model::{
    ingest::{
        run::Finding,
        source::{MAX_KEPT_FILE, Source},
    },
    pattern,
    text::{Pattern, without_ansi},
};
use serde_json::Value;

use crate::{
    ReadError, agents,
    commits::{MailedCommit, is_patch_mail, mailed_commits},
    decode,
    files::{self, MAX_FILE, digest, has_extension, name_of},
    json, markdown, native, pasted,
    run_file::{RunFile, Runs},
    tools::{
        Content, Form, fast_check, found, go, hypothesis, jest, junit, mocha, node, propcheck, proptest, pytest, sarif,
        tap, unittest, vitest,
    },
};

const UNKNOWN: &str =
    "no run, report, test output or transcript was recognised in it; docs/importing.md lists the formats";
/// Why such a file is not read.
pub const IS_SOURCE_CODE: &str = "it is source code or settings";
const HEAD: u64 = 64 << 10;
/// In a folder, these are never output, even where they quote some.
const SOURCE_CODE: &[&str] =
    &["py", "rs", "go", "js", "mjs", "cjs", "ts", "tsx", "jsx", "toml", "html", "sh", "yml", "yaml", "lock"];

static OBSERVATIONS: Pattern = pattern!(r#"(?m)^\s*\{.*("type":\s*"test_case"|"run_start":\s*\d)"#);
static JUNIT: Pattern = pattern!(r"(?m)^\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE|<testsuites?[\s>/])");
/// How cargo, npm and CI services say that a command has failed.
static FAILING_EXIT: Pattern = pattern!(
    r"(?m)^((?:##\[error\]|Error: )?Process completed with exit code [1-9].*|ERROR: Job failed: exit .*|error: (?:doc)?test (?:run )?failed.*|npm (?:ERR!|error) (?:Test failed|Lifecycle script `test).*)$"
);
/// What makes a damaged or oversized file in a folder worth a complaint.
static FAMILIAR: Pattern = pattern!(
    r#""(testResults|propertyId|session_?[iI]d|thread_id|session_meta|usage_to_metrics|llm_metrics|targetFunction|repo|findings)"|sarif|<testsuite|test session starts|running \d+ test|TAP version"#
);

pub enum Recognised {
    /// With the reason.
    Nothing(String),
    Runs(Runs),
    Commits(Vec<MailedCommit>),
    /// The source is `None` if the file is too large to keep.
    Content(Box<Content>, Option<Source>),
}

/// What the file holds, and a warning about its encoding. `named` is true if the user gave this very path, and so
/// expects it to be read.
pub fn recognise(path: &Path, named: bool) -> Result<(Recognised, Option<&'static str>), ReadError> {
    let nothing = |why: String| Ok((Recognised::Nothing(why), None));
    if !named && has_extension(path, SOURCE_CODE) {
        return nothing(IS_SOURCE_CODE.into());
    }
    let open = || File::open(path);
    let size = match path.metadata().ok().filter(|about| about.is_file()) {
        Some(about) => about.len(),
        None if named => return Err(ReadError::NotAFile),
        None => return nothing(ReadError::NotAFile.to_string()),
    };
    let mut head = Vec::new();
    open()?.take(HEAD).read_to_end(&mut head)?;
    let is_markdown = has_extension(path, &["md", "markdown"]);
    let expected = named || (is_markdown && name_of(path).to_lowercase().starts_with("bug"));
    let start = match decode::text(&head) {
        Ok(start) => start,
        Err(cause) if expected => return Err(cause),
        Err(cause) => return nothing(cause.to_string()),
    };
    if is_patch_mail(&start) {
        let source = files::load(path)?;
        return Ok((Recognised::Commits(mailed_commits(&source)?), decode::warning(&source.bytes)));
    }
    if OBSERVATIONS.is_match(&start) && !is_markdown {
        let content = hypothesis::observations(open()?)?;
        let source = (size <= MAX_KEPT_FILE as u64).then(|| files::load(path)).transpose()?;
        return Ok((Recognised::Content(Box::new(content), source), None));
    }
    let expected = expected || (!is_markdown && FAMILIAR.is_match(&start));
    let read = |source: Source| {
        let warning = decode::warning(&source.bytes);
        Ok((if is_markdown { reports(source, expected) } else { output(source) }?, warning))
    };
    match files::load(path).and_then(read) {
        Err(cause @ (ReadError::Io(_) | ReadError::TemporaryFile(_))) => Err(cause),
        Err(cause) if !expected || (!named && matches!(cause, ReadError::Template)) => nothing(cause.to_string()),
        outcome => outcome,
    }
}

/// Unless a report is `expected`, it must plainly be one: a README is not.
fn reports(source: Source, expected: bool) -> Result<Recognised, ReadError> {
    let reports = markdown::reports(&source.bytes)?;
    if !expected && !reports.iter().any(|it| it.is_plainly_one) {
        return Ok(Recognised::Nothing(
            "it does not look like a bug report; if it is one, name the file itself".into(),
        ));
    } else if reports.len().saturating_mul(source.bytes.len()) as u64 > MAX_FILE {
        return Err(ReadError::TooManyBugs { bugs: reports.len() });
    }
    let finding = |it: markdown::Report| {
        let mut finding = Finding { claim: it.claim, source: Some(source.clone()), ..Finding::default() };
        finding.validate().map(|()| finding)
    };
    let findings = reports.into_iter().map(finding).collect::<Result<_, _>>()?;
    Ok(Recognised::Content(Box::new(Content { findings, ..Content::new(Form::Report) }), None))
}

fn output(source: Source) -> Result<Recognised, ReadError> {
    let text = decode::text(&source.bytes)?;
    let text = without_ansi(&text);
    let text = pasted::without_prefix(&text);
    if let Some(start) = JUNIT.find(&text)
        && text.contains("<testsuite")
    {
        let xml = pasted::with_plain_spaces(text[start.start()..].trim());
        return Ok(Recognised::Content(Box::new(junit::read(&xml)?.marked("junit", &digest(&xml))), Some(source)));
    }
    let mut runs = RunFile::new();
    let mut run_fault = None;
    let documents = json::documents_but(&text, |value, written| {
        if !is_native(&value) {
            return Some(value);
        } else if run_fault.is_none() {
            let in_place = |fault| {
                native::run(Source { name: String::new(), bytes: written.in_place().into() }).err().unwrap_or(fault)
            };
            run_fault = runs.push(&value).map_err(in_place).err();
        }
        None
    });
    if !runs.is_empty() || run_fault.is_some() {
        return native_runs(source, runs, run_fault, documents).map(Recognised::Runs);
    }
    let mut content = from_documents(&documents.values)?;
    if content.is_empty() {
        content = from_text(&text);
    } else {
        content.warnings.extend(documents.cut_off.clone());
        content.faults.extend(documents.faults.iter().cloned());
    }
    if !content.is_empty() {
        return Ok(Recognised::Content(Box::new(content), Some(source)));
    }
    let unknown = || Recognised::Nothing(UNKNOWN.into());
    match documents.faults.into_iter().next().or(documents.cut_off) {
        Some(fault) => Err(ReadError::Damaged(fault)),
        None if text.starts_with("# ") || text.starts_with("---\n") => {
            Ok(reports(source, false).unwrap_or_else(|_| unknown()))
        }
        None => Ok(unknown()),
    }
}

fn is_native(value: &Value) -> bool {
    let has = |name: &str| value.get(name).is_some();
    has("repo") && (value["version"].is_number() || has("findings") || has("spend"))
}

/// `rest` is all else that the file holds, which is refused with the reason why it is no run.
fn native_runs(
    file: Source,
    mut runs: RunFile,
    run_fault: Option<ReadError>,
    rest: json::Documents,
) -> Result<Runs, ReadError> {
    let damage = rest.faults.into_iter().next().or(rest.cut_off).map(ReadError::Damaged);
    if let Some(fault) = damage.or(run_fault) {
        return Err(fault);
    }
    rest.values.iter().try_for_each(|value| runs.push(value))?;
    runs.into_runs(file)
}

fn from_documents(values: &[Value]) -> Result<Content, ReadError> {
    let mut content = Content { sessions: agents::sessions(values)?, ..Content::new(Form::Json) };
    let readers = [vitest::document, mocha::document, fast_check::run_details, propcheck::document, sarif::document];
    for value in values {
        for read in readers {
            if let Some(found) = read(value)? {
                content.extend(found.marked("json", &digest(&value.to_string())));
            }
        }
    }
    if let Some(log) = go::text_of_events(values) {
        content.extend(from_text(&log));
    }
    Ok(content)
}

/// One log can hold the output of several tools.
fn from_text(text: &str) -> Content {
    let text = &pasted::with_plain_spaces(text).lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let mut content = Content::new(Form::Text);
    let readers = [
        pytest::text,
        unittest::text,
        proptest::text,
        vitest::text,
        jest::text,
        mocha::text,
        node::text,
        tap::text,
        go::text,
        propcheck::text,
    ];
    for read in readers {
        content.extend(read(text));
    }
    if content.has_results()
        && content.unsuccessful() == 0
        && let Some(line) = found(&FAILING_EXIT, text)
    {
        content.broke("the command", &format!("no test is seen to fail, but the log says: {line}"));
    }
    content.marked("text", &digest(&text.split_whitespace().collect::<Vec<_>>().join(" ")))
}
