//! Telling what a file is by its content, and reading it.

use std::{fs::File, io::Read, path::Path};

use casebook_model::{
    pattern,
    run::{Finding, Run},
    source::Source,
    text::Pattern,
};
use serde_json::Value;

use crate::{
    ReadError, agents, decode,
    files::{self, MAX_FILE, MAX_KEPT_FILE, digest, has_extension, name_of},
    json, markdown, native,
    tools::{Content, Form, fast_check, hypothesis, junit, propcheck, proptest, pytest, rapid, sarif, vitest},
};

const HEAD: u64 = 64 << 10;
/// In a folder, these are never output, even where they quote some.
const SOURCE_CODE: &[&str] =
    &["py", "rs", "go", "js", "mjs", "cjs", "ts", "tsx", "jsx", "toml", "html", "sh", "yml", "yaml", "lock"];

static OBSERVATIONS: Pattern = pattern!(r#"(?m)^\s*\{.*("type":\s*"test_case"|"run_start":\s*\d)"#);
static JUNIT: Pattern = pattern!(r"(?m)^\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE|<testsuites?[\s>/])");
/// What makes a damaged or oversized file in a folder worth a complaint.
static FAMILIAR: Pattern = pattern!(
    r#""(testResults|propertyId|session_?[iI]d|thread_id|session_meta|usage_to_metrics|targetFunction|repo|findings)"|sarif|<testsuite|test session starts|running \d+ test"#
);

pub enum Recognised {
    Nothing,
    Runs(Vec<Run>),
    /// The source is `None` if the file is too large to keep.
    Content(Box<Content>, Option<Source>),
}

/// `named` is true if the user gave this very path, and so expects it to be read.
pub fn recognise(path: &Path, named: bool) -> Result<Recognised, ReadError> {
    if !named && (has_extension(path, SOURCE_CODE) || !path.is_file()) {
        return Ok(Recognised::Nothing);
    }
    let open = || File::open(path);
    let size = path.metadata().ok().filter(|about| about.is_file()).ok_or(ReadError::NotAFile)?.len();
    let mut head = Vec::new();
    open()?.take(HEAD).read_to_end(&mut head)?;
    let is_markdown = has_extension(path, &["md", "markdown"]);
    let expected = named || (is_markdown && name_of(path).to_lowercase().starts_with("bug"));
    let start = match decode::text(&head) {
        Ok(start) => start,
        Err(cause) if expected => return Err(cause),
        Err(_) => return Ok(Recognised::Nothing),
    };
    if OBSERVATIONS.is_match(&start) && !is_markdown {
        let content = hypothesis::observations(open()?, &head)?;
        let source = (size <= MAX_KEPT_FILE as u64).then(|| files::load(path)).transpose()?;
        return Ok(Recognised::Content(Box::new(content), source));
    }
    let expected = expected || (!is_markdown && FAMILIAR.is_match(&start));
    if size > MAX_FILE && !expected {
        return Ok(Recognised::Nothing);
    }
    let source = files::load(path)?;
    let outcome = if is_markdown { report(source, expected) } else { output(source) };
    outcome.or_else(|cause| if expected { Err(cause) } else { Ok(Recognised::Nothing) })
}

/// Unless a report is `expected`, it must have two of a target, a script and a failing input: a README is not one.
fn report(source: Source, expected: bool) -> Result<Recognised, ReadError> {
    let claim = markdown::report(&source.bytes)?;
    let signs = [&claim.target, &claim.script, &claim.failing_input].into_iter().flatten().count();
    if !expected && signs < 2 {
        return Ok(Recognised::Nothing);
    }
    let mut finding = Finding { claim, source: Some(source), ..Finding::default() };
    finding.validate()?;
    Ok(Recognised::Content(Box::new(Content { findings: vec![finding], ..Content::new(Form::Report) }), None))
}

fn output(source: Source) -> Result<Recognised, ReadError> {
    let text = decode::text(&source.bytes)?;
    let text = decode::without_ansi(&text);
    if let Some(start) = JUNIT.find(&text).filter(|_| text.contains("<testsuite")) {
        let xml = text[start.start()..].trim();
        return Ok(Recognised::Content(Box::new(junit::read(xml)?.marked("junit", &digest(xml))), Some(source)));
    }
    let documents = json::documents(&text);
    if documents.values.iter().any(is_native) {
        return native_runs(source, &documents).map(Recognised::Runs);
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
    match documents.faults.into_iter().next().or(documents.cut_off) {
        Some(fault) => Err(ReadError::Damaged(fault)),
        None if text.starts_with("# ") => report(source, false).or(Ok(Recognised::Nothing)),
        None => Ok(Recognised::Nothing),
    }
}

fn is_native(value: &Value) -> bool {
    let has = |name: &str| value.get(name).is_some();
    has("repo") && (value["version"].is_number() || has("findings") || has("spend"))
}

fn native_runs(source: Source, documents: &json::Documents) -> Result<Vec<Run>, ReadError> {
    if let Some(fault) = documents.faults.first().or(documents.cut_off.as_ref()) {
        return Err(ReadError::Damaged(fault.clone()));
    }
    let read = |value: &Value| {
        let mut run = native::run(Source { name: source.name.clone(), bytes: value.to_string().into_bytes() })?;
        if documents.values.len() == 1 && value.get("sources").is_none() {
            run.sources = vec![source.clone()];
        }
        Ok(run)
    };
    documents.values.iter().map(read).collect()
}

fn from_documents(values: &[Value]) -> Result<Content, ReadError> {
    let mut content = Content { sessions: agents::sessions(values)?, ..Content::new(Form::Json) };
    let readers = [vitest::document, fast_check::run_details, propcheck::document, sarif::document];
    for value in values {
        for read in readers {
            if let Some(found) = read(value)? {
                content.extend(found.marked("json", &digest(&value.to_string())));
            }
        }
    }
    if let Some(log) = rapid::text_of_events(values) {
        content.extend(from_text(&log));
    }
    Ok(content)
}

/// One log can hold the output of several tools.
fn from_text(text: &str) -> Content {
    let text = &text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let mut content = Content::new(Form::Text);
    for read in [pytest::text, proptest::text, vitest::text, rapid::text, propcheck::text] {
        content.extend(read(text));
    }
    content.marked("text", &digest(&text.split_whitespace().collect::<Vec<_>>().join(" ")))
}
