//! JUnit XML, from pytest, nextest, vitest, Go or anything else.

use base64::{Engine, engine::general_purpose::STANDARD};
use casebook_model::{Time, property::Outcome};
use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

use super::{Content, Execution, Form, fast_check, hypothesis, proptest, rapid, vitest};
use crate::{ReadError, decode::without_ansi, error::XmlFault, json};

const MAX_DEPTH: usize = 128;

#[derive(Default)]
struct Report {
    /// The names of the suites, which tell the runner.
    suites: String,
    uuid: Option<String>,
    at: Option<Time>,
    statistics: String,
    cases: Vec<Case>,
}

struct Case {
    class: String,
    name: String,
    seconds: Option<f64>,
    outcome: Outcome,
    message: String,
    body: String,
    output: String,
}

pub fn read(xml: &str) -> Result<Content, ReadError> {
    let report = parse(xml)?;
    let suites = report.suites.to_lowercase();
    let executions = if suites.contains("vitest") || suites.contains("jest tests") {
        vitest::executions(&report.cases.iter().map(Case::as_vitest).collect::<Vec<_>>())
    } else if suites.contains("pytest") || !report.statistics.is_empty() {
        from_pytest(&report)
    } else {
        report.cases.iter().map(|case| case.execution(suites.contains("nextest"))).collect()
    };
    let content = Content {
        at: report.at,
        tool: executions.is_empty().then(|| "junit".into()),
        ..Content::of(Form::Junit, executions)
    };
    Ok(match report.uuid {
        Some(uuid) => content.marked("nextest", &casebook_model::text::clipped(&uuid, 64)),
        None => content,
    })
}

fn from_pytest(report: &Report) -> Vec<Execution> {
    let counted = hypothesis::statistics(&report.statistics).into_iter();
    // JUnit spells `a/b.py::C::t` as class `a.b.C` and name `t`.
    let dotted = |node: &str| node.replacen(".py::", ".", 1).replace("::", ".").replace('/', ".");
    let mut counted: std::collections::BTreeMap<String, Execution> =
        counted.map(|it| (dotted(&it.result.name), it)).collect();
    let mut executions = Vec::new();
    for case in &report.cases {
        let known = counted.remove(&dotted(&format!("{}.{}", case.class, case.name)));
        let mut execution = known.unwrap_or_else(|| Execution::new(&case.node_id(), case.outcome));
        execution.outcome_is_inferred = false;
        match case.outcome {
            Outcome::Failed => hypothesis::judge(&mut execution, case.error()),
            outcome => execution.end(outcome, &case.message),
        }
        executions.push(execution);
    }
    executions.extend(counted.into_values());
    executions
}

impl Case {
    /// The message is often repeated in the body.
    fn error(&self) -> &str {
        if self.body.trim().is_empty() { &self.message } else { &self.body }
    }

    fn node_id(&self) -> String {
        let parts: Vec<&str> = self.class.split('.').filter(|part| !part.is_empty()).collect();
        let (folders, classes) =
            parts.split_at(parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(parts.len()));
        let file = (!folders.is_empty()).then(|| format!("{}.py", folders.join("/")));
        file.as_deref()
            .into_iter()
            .chain(classes.iter().copied())
            .chain([self.name.as_str()])
            .collect::<Vec<_>>()
            .join("::")
    }

    fn as_vitest(&self) -> vitest::Test {
        let milliseconds = self.seconds.filter(|_| self.outcome != Outcome::Skipped).map(|seconds| seconds * 1000.0);
        vitest::Test {
            file: self.class.clone(),
            name: self.name.clone(),
            outcome: self.outcome,
            error: self.error().into(),
            milliseconds,
        }
    }

    fn execution(&self, is_nextest: bool) -> Execution {
        // nextest repeats the failure in the output, which alone has the seed.
        let all = if self.output.contains(self.body.trim()) {
            self.output.clone()
        } else {
            format!("{}\n{}", self.output, self.body)
        };
        if is_nextest || proptest::is_output(&all) {
            return proptest::judge(&self.name, self.outcome, &all);
        } else if fast_check::is_output(self.error()) {
            return fast_check::judge(&self.name, self.outcome, self.error());
        } else if let Some(execution) = rapid::judge(&self.name, &all) {
            return execution;
        }
        let name = if self.class.is_empty() || self.name.starts_with(&self.class) {
            self.name.clone()
        } else {
            format!("{}::{}", self.class, self.name)
        };
        let mut execution = Execution::new(&name, self.outcome);
        match self.outcome {
            Outcome::Failed if hypothesis::is_failure(self.error()) => hypothesis::judge(&mut execution, self.error()),
            Outcome::Failed => {
                execution.fail(if self.message.is_empty() { &self.body } else { &self.message }, self.error(), "");
            }
            outcome => execution.end(outcome, &self.message),
        }
        execution
    }
}

/// Line breaks in a value are kept, though XML would make them spaces: tools rely on that.
fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, XmlFault> {
    let found = element.try_get_attribute(name)?;
    found
        .map(|it| unescape(&it.value).map(|value| without_ansi(&value).into_owned()).map_err(XmlFault::from))
        .transpose()
}

fn parse(xml: &str) -> Result<Report, ReadError> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut report, mut open) = (Report::default(), Vec::<String>::new());
    loop {
        let event = reader.read_event();
        let fault = |cause: XmlFault| {
            let line =
                xml.as_bytes().iter().take(reader.buffer_position() as usize).filter(|byte| **byte == b'\n').count()
                    + 1;
            ReadError::Xml { line, cause }
        };
        let text = match event.map_err(|error| fault(error.into()))? {
            Event::Eof if open.is_empty() => break,
            Event::Eof => return Err(fault(XmlFault::CutOff { element: open.pop().unwrap_or_default() })),
            Event::DocType(declaration) if declaration.contains("ENTITY") => {
                return Err(fault(XmlFault::Entities));
            }
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err(fault(XmlFault::TooDeep { limit: MAX_DEPTH }));
            }
            Event::Start(element) => {
                report.element(&element, open.last().is_some_and(|parent| parent == "testcase")).map_err(fault)?;
                open.push(element.local_name().into_inner().to_owned());
                continue;
            }
            Event::End(_) => {
                open.pop();
                continue;
            }
            Event::Text(text) => text.to_string(),
            Event::CData(text) => text.to_string(),
            Event::GeneralRef(name) => {
                unescape(&format!("&{};", &*name)).map_err(|error| fault(error.into()))?.into_owned()
            }
            _ => continue,
        };
        if let (Some(case), [.., parent, element]) = (report.cases.last_mut(), &open[..]) {
            match (parent.as_str(), element.as_str()) {
                ("testcase", "failure" | "error") => case.body.push_str(&text),
                ("testcase", "system-out" | "system-err") => case.output.push_str(&text),
                _ => {}
            }
        }
    }
    for text in report.cases.iter_mut().flat_map(|case| [&mut case.body, &mut case.output]) {
        *text = without_ansi(text).into_owned();
    }
    Ok(report)
}

impl Report {
    fn element(&mut self, element: &BytesStart, in_case: bool) -> Result<(), XmlFault> {
        let get = |name: &str| attribute(element, name).map(Option::unwrap_or_default);
        let outcome = match element.local_name().into_inner() {
            "testsuites" | "testsuite" => {
                self.suites.extend([get("name")?.as_str(), " "]);
                self.uuid = self.uuid.take().or(attribute(element, "uuid")?);
                self.at = self.at.max(json::time(&get("timestamp")?));
                return Ok(());
            }
            "property" if get("name")?.starts_with("hypothesis-statistics-") => {
                let bytes = STANDARD.decode(get("value")?).map_err(|error| XmlFault::Statistics { error })?;
                self.statistics.extend([&*String::from_utf8_lossy(&bytes), "\n"]);
                return Ok(());
            }
            "testcase" => {
                let name = Some(get("name")?).filter(|name| !name.trim().is_empty()).ok_or(XmlFault::NamelessCase)?;
                let (message, body, output) = Default::default();
                self.cases.push(Case {
                    class: get("classname")?,
                    name,
                    seconds: get("time")?.parse().ok(),
                    outcome: Outcome::Passed,
                    message,
                    body,
                    output,
                });
                return Ok(());
            }
            "failure" => Outcome::Failed,
            "error" => Outcome::Error,
            "skipped" => Outcome::Skipped,
            _ => return Ok(()),
        };
        if let Some(case) = self.cases.last_mut().filter(|case| in_case && case.outcome != Outcome::Failed) {
            (case.outcome, case.message) = (outcome, get("message")?);
        }
        Ok(())
    }
}
