//! The elements of a JUnit report.

use base64::{Engine, engine::general_purpose::STANDARD};
use casebook_model::{Time, findings::property::Outcome, text::without_ansi};
use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

use crate::{ReadError, error::XmlFault, json, tools::jqwik};

const MAX_DEPTH: usize = 128;
/// Failures of earlier tries, in a test that passed in the end.
const FLAKY: [&str; 2] = ["flakyFailure", "flakyError"];

#[derive(Default)]
pub struct Report {
    /// The names of all suites, which tell the runner.
    pub suites: String,
    pub uuid: Option<String>,
    pub at: Option<Time>,
    pub statistics: String,
    pub has_go_version: bool,
    /// `node --test` ends its report with its summary, in comments.
    pub is_from_node: bool,
    pub cases: Vec<Case>,
    /// The suites that are open.
    open: Vec<Suite>,
    /// How many failures and errors have been met.
    faults: usize,
}

struct Suite {
    name: String,
    /// How many failures and errors it says that it has, and how many had been met before it.
    stated_faults: usize,
    earlier_faults: usize,
    first_case: usize,
    /// Gradle puts here what all of its tests printed.
    output: String,
}

/// A suite that could not run is a case too, with no name.
pub struct Case {
    /// The innermost.
    pub suite: String,
    /// All that have a name, the outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    pub file: String,
    pub seconds: Option<f64>,
    pub outcome: Outcome,
    /// It failed, and passed when it was tried again.
    pub is_flaky: bool,
    /// The type of its failure, error or skip.
    pub kind: String,
    pub message: String,
    pub body: String,
    pub output: String,
}

/// Line breaks in a value are kept, though XML would make them spaces: tools rely on that.
fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>, XmlFault> {
    let found = element.try_get_attribute(name)?;
    found
        .map(|it| unescape(&it.value).map(|value| without_ansi(&value).into_owned()).map_err(XmlFault::from))
        .transpose()
}

pub fn parse(xml: &str) -> Result<Report, ReadError> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut report = Report::default();
    let mut open = Vec::<String>::new();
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
                report.element(&element, open.last().map_or("", String::as_str)).map_err(fault)?;
                open.push(element.local_name().into_inner().to_owned());
                continue;
            }
            Event::End(_) => {
                if open.pop().is_some_and(|element| element.starts_with("testsuite")) {
                    report.close_suite();
                }
                continue;
            }
            Event::Comment(comment) => {
                report.is_from_node |= comment.trim_start().starts_with("duration_ms ");
                continue;
            }
            Event::Text(text) => text.to_string(),
            Event::CData(text) => text.to_string(),
            Event::GeneralRef(name) => {
                unescape(&format!("&{};", &*name)).map_err(|error| fault(error.into()))?.into_owned()
            }
            _ => continue,
        };
        let inside = open.iter().rposition(|element| element.starts_with("test")).map_or(&open[..], |at| &open[at..]);
        match (report.cases.last_mut(), &Vec::from_iter(inside.iter().map(String::as_str))[..]) {
            (Some(case), ["testcase" | "testsuite" | "testsuites", "failure" | "error"]) => case.body.push_str(&text),
            (Some(case), ["testcase", "system-out" | "system-err"]) => case.output.push_str(&text),
            (_, ["testsuite", "system-out"]) => {
                report.open.iter_mut().rev().take(1).for_each(|it| it.output.push_str(&text))
            }
            (Some(case), ["testcase", flaky, part @ ..]) if FLAKY.contains(flaky) && case.is_flaky => {
                if matches!(part, [] | ["stackTrace"]) { &mut case.body } else { &mut case.output }.push_str(&text);
            }
            _ => {}
        }
    }
    for text in report.cases.iter_mut().flat_map(|case| [&mut case.body, &mut case.output]) {
        *text = without_ansi(text).into_owned();
    }
    Ok(report)
}

/// Some runners say in an attribute what others say with an element.
fn stated_outcome(status: &str) -> Option<Outcome> {
    match status.to_lowercase().replace([' ', '_', '-'], "").as_str() {
        "notrun" | "disabled" | "skip" | "skipped" | "suppressed" | "ignored" | "pending" | "notexecuted" => {
            Some(Outcome::Skipped)
        }
        "fail" | "failed" | "failure" => Some(Outcome::Failed),
        "error" | "timeout" | "timedout" | "aborted" | "interrupted" => Some(Outcome::Error),
        _ => None,
    }
}

impl Report {
    fn add_case(&mut self, name: String, outcome: Outcome) -> &mut Case {
        let suites = Vec::from_iter(self.open.iter().map(|suite| suite.name.clone()).filter(|name| !name.is_empty()));
        let suite = suites.last().cloned().unwrap_or_default();
        let (class, file, kind, message, body, output) = Default::default();
        let at = self.cases.len();
        self.cases.push(Case {
            suite,
            suites,
            class,
            name,
            file,
            seconds: None,
            outcome,
            is_flaky: false,
            kind,
            message,
            body,
            output,
        });
        &mut self.cases[at]
    }

    fn close_suite(&mut self) {
        let Some(suite) = self.open.last() else { return };
        let reports = jqwik::reports(&suite.output);
        for case in &mut self.cases[suite.first_case..] {
            case.output.push_str(reports.of(&case.name).unwrap_or_default());
        }

        let stated = suite.stated_faults;
        let read = self.faults - suite.earlier_faults;
        if stated > read {
            self.faults += stated - read;
            self.add_case(String::new(), Outcome::Error).message =
                format!("its failures and errors come to {stated}, and it lists {read}");
        }
        self.open.pop();
    }

    fn element(&mut self, element: &BytesStart, parent: &str) -> Result<(), XmlFault> {
        let get = |name: &str| attribute(element, name).map(Option::unwrap_or_default);
        let tag = element.local_name().into_inner();
        let outcome = match tag {
            "testsuites" | "testsuite" => {
                let name = get("name")?;
                self.suites.extend([name.as_str(), " "]);
                self.uuid = self.uuid.take().or(attribute(element, "uuid")?);
                self.at = self.at.max(json::time(&get("timestamp")?));
                let counts = [get("errors")?, get("failures")?].map(|count| count.parse::<u32>().unwrap_or(0) as usize);
                self.open.push(Suite {
                    name,
                    stated_faults: counts.iter().sum(),
                    earlier_faults: self.faults,
                    first_case: self.cases.len(),
                    output: String::new(),
                });
                return Ok(());
            }
            "property" if get("name")?.starts_with("hypothesis-statistics-") => {
                let bytes = STANDARD.decode(get("value")?).map_err(|error| XmlFault::Statistics { error })?;
                self.statistics.extend([&*String::from_utf8_lossy(&bytes), "\n"]);
                return Ok(());
            }
            "property" => {
                self.has_go_version |= get("name")? == "go.version";
                return Ok(());
            }
            "testcase" => {
                let outcome = stated_outcome(&get("status")?).or(stated_outcome(&get("result")?));
                self.faults += usize::from(outcome.is_some_and(Outcome::is_unsuccessful));
                let case = self.add_case(get("name")?.trim().into(), outcome.unwrap_or(Outcome::Passed));
                case.class = get("classname")?;
                case.file = get("file")?;
                case.seconds = get("time")?.parse().ok();
                return Ok(());
            }
            "failure" | "error" if parent.starts_with("testsuite") => {
                self.faults += 1;
                self.add_case(String::new(), Outcome::Error).message = get("message")?;
                return Ok(());
            }
            "failure" => Outcome::Failed,
            "error" => Outcome::Error,
            "skipped" => Outcome::Skipped,
            _ if FLAKY.contains(&tag) => Outcome::Failed,
            _ => return Ok(()),
        };
        let ("testcase", Some(case)) = (parent, self.cases.last_mut()) else { return Ok(()) };
        self.faults += usize::from(outcome.is_unsuccessful());
        // Node lists the failure of a test that is marked "todo", and does not count it.
        if case.kind == "todo" {
            return Ok(());
        }
        if case.outcome != Outcome::Failed || (case.message.is_empty() && case.body.is_empty()) {
            case.outcome = outcome;
            case.is_flaky = FLAKY.contains(&tag);
            case.kind = get("type")?;
            case.message = get("message")?;
        }
        Ok(())
    }
}
