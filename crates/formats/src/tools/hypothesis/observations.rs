//! Observability JSONL, read a line at a time: memory grows with the executions, not with the rows.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap, HashSet},
    hash::{DefaultHasher, Hash, Hasher},
    io::{BufRead, BufReader, Read},
};

use casebook_model::{
    Time,
    findings::{
        cases::Cases,
        property::{EventShare, Outcome},
    },
    text::clipped,
};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, de::Error};
use serde_json::Value;

use super::{
    failures::{add_failure, replay},
    is_generating,
    statistics::{MAX_EVENTS, outcome_of, statistics},
};
use crate::{
    ReadError, decode, json,
    tools::{Content, Execution, Form},
};

const STATUSES: [&str; 3] = ["passed", "failed", "gave_up"];
const MAX_LINE: u64 = 16 << 20;
const MAX_EXECUTIONS: usize = 50_000;
const MAX_FAILURES: usize = 50;
const MAX_FAULTS: usize = 20;
/// Past these, across the file, distinct inputs are unknown and new kinds of event are not counted.
const MAX_REMEMBERED_INPUTS: usize = 2_000_000;
const MAX_REMEMBERED_EVENTS: usize = 100_000;

#[derive(Deserialize)]
struct Row<'a> {
    #[serde(borrow)]
    property: Cow<'a, str>,
    run_start: Option<f64>,
    #[serde(borrow, default)]
    status: Cow<'a, str>,
    status_reason: Option<String>,
    representation: Option<String>,
    how_generated: Option<String>,
    features: Option<BTreeMap<String, Value>>,
    /// Of an info row.
    content: Option<Value>,
}

/// The parts of a failing row that are too large to read from every row.
#[derive(Deserialize)]
struct Details {
    metadata: Value,
}

#[derive(Default)]
struct Tally {
    counts: [i64; 3],
    /// `None` once there were too many to remember.
    inputs: Option<HashSet<u64>>,
    events: HashMap<String, i64>,
    minimal: Vec<String>,
    /// Stands in for a minimal failure if the file ends before one.
    last_failure: Option<String>,
}

#[derive(Default)]
struct Reader {
    places: HashMap<(String, u64), usize>,
    tallies: Vec<(String, Option<f64>, Tally)>,
    infos: Vec<(Option<f64>, String)>,
    inputs: usize,
    events: usize,
}

pub fn observations(file: impl Read) -> Result<Content, ReadError> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    let mut lines = BufReader::with_capacity(1 << 16, decoder.strip_bom(true).utf8_passthru(true).build(file));
    let mut reader = Reader::default();
    let mut bytes = Vec::new();
    let mut faults = Vec::new();
    let mut warnings = Vec::new();
    for number in 1.. {
        bytes.clear();
        match lines.by_ref().take(MAX_LINE).read_until(b'\n', &mut bytes)? {
            0 => break,
            length if length as u64 == MAX_LINE => {
                return Err(ReadError::LongLine { number });
            }
            _ => {}
        }
        let line = String::from_utf8_lossy(&bytes);
        if matches!(line, Cow::Owned(_)) && bytes.ends_with(b"\n") && warnings.is_empty() {
            warnings.push(decode::REPLACED.to_owned());
        }
        match reader.line(line.trim()) {
            Err(error) if error.is_eof() && lines.fill_buf().is_ok_and(<[u8]>::is_empty) => {
                warnings.push(format!("line {number}, the last, is cut off and left out"));
            }
            Err(error) => faults.push(format!("line {number} is not a row of observations: {error}")),
            Ok(()) => {}
        }
        if faults.len() > MAX_FAULTS {
            return Err(ReadError::ManyDamagedLines { limit: MAX_FAULTS, first: faults.swap_remove(0) });
        } else if reader.tallies.len() + reader.infos.len() > MAX_EXECUTIONS {
            return Err(ReadError::TooManyExecutions);
        }
    }
    let content = reader.finish();
    match faults.first().or(warnings.first()) {
        Some(cause) if content.is_empty() => Err(ReadError::Damaged(cause.clone())),
        _ => Ok(Content { faults, warnings, ..content }),
    }
}

impl Reader {
    fn line(&mut self, line: &str) -> serde_json::Result<()> {
        if !line.starts_with('{') {
            return Ok(());
        }
        let relaxed;
        let (row, line): (Row, &str) = match serde_json::from_str(line) {
            Ok(row) => (row, line),
            Err(_) => {
                relaxed = json::strict(line);
                (serde_json::from_str(&relaxed)?, &relaxed)
            }
        };
        match row.content {
            Some(Value::String(text)) => self.infos.push((row.run_start, text)),
            Some(_) => {}
            None if row.run_start.is_none() => return Err(Error::custom("it has no `run_start`")),
            None if !STATUSES.contains(&&*row.status) => {
                return Err(Error::custom("its `status` is not passed, failed or gave_up"));
            }
            None => self.test_case(row, line),
        }
        Ok(())
    }

    fn test_case(&mut self, row: Row, line: &str) {
        let key = (row.property.into_owned(), row.run_start.unwrap_or_default().to_bits());
        let place = *self.places.entry(key).or_insert_with_key(|(name, _)| {
            self.tallies.push((
                name.clone(),
                row.run_start,
                Tally { inputs: Some(HashSet::new()), ..Tally::default() },
            ));
            self.tallies.len() - 1
        });
        let tally = &mut self.tallies[place].2;
        let how = row.how_generated.unwrap_or_default();
        if row.status == "failed" && !how.starts_with("minimal failing") {
            tally.last_failure = tally.minimal.is_empty().then(|| line.into());
        } else if row.status == "failed" && tally.minimal.len() < MAX_FAILURES {
            tally.minimal.push(line.into());
            tally.last_failure = None;
        }
        let status = STATUSES.iter().position(|status| *status == row.status);
        let Some(status) = status else { return };
        if !how.strip_prefix("during ").is_some_and(is_generating) {
            return;
        }
        tally.counts[status] += 1;

        if self.inputs >= MAX_REMEMBERED_INPUTS {
            tally.inputs = None;
        }
        if let Some((inputs, input)) = tally.inputs.as_mut().zip(row.representation) {
            let mut hasher = DefaultHasher::new();
            input.hash(&mut hasher);
            self.inputs += usize::from(inputs.insert(hasher.finish()));
        }
        let reason = match row.status_reason {
            Some(reason) if row.status == "gave_up" => Some(format!("gave up because: {reason}")),
            _ => None,
        };
        let features = row.features.into_iter().flatten().filter(|(name, _)| !name.starts_with("target"));
        let events = features.map(|(name, value)| match value {
            Value::String(text) if text.is_empty() => name,
            Value::String(text) => format!("{name}: {text}"),
            other => format!("{name}: {other}"),
        });
        for event in events.chain(reason).map(|event| clipped(&event, 200)) {
            if self.events < MAX_REMEMBERED_EVENTS || tally.events.contains_key(&event) {
                *tally.events.entry(event).or_insert_with(|| {
                    self.events += 1;
                    0
                }) += 1;
            }
        }
    }

    fn finish(self) -> Content {
        let mark = |start: Option<f64>| start.map(|start| format!("start:{start}"));
        let starts = self.tallies.iter().map(|it| it.1).chain(self.infos.iter().map(|it| it.0));
        let at = starts.flatten().filter_map(|start| Time::from_timestamp_micros((start * 1e6) as i64)).max();
        let form = if self.tallies.is_empty() { Form::Statistics } else { Form::Observations };
        let told: HashSet<_> = self.tallies.iter().map(|it| mark(it.1)).collect();
        let infos: Vec<_> = self.infos.into_iter().filter(|info| !told.contains(&mark(info.0))).collect();

        // The blocks together have the likeness that they have in stdout; each alone has its start.
        let together = statistics(&infos.iter().map(|info| info.1.as_str()).collect::<Vec<_>>().join("\n"));
        let likeness = together.first().map(|it| it.result.marks.clone()).unwrap_or_default();
        let mut executions = Vec::new();
        for (start, text) in infos {
            for mut execution in statistics(&text) {
                execution.result.marks = likeness.iter().cloned().chain(mark(start)).collect();
                executions.push(execution);
            }
        }
        for (name, start, tally) in self.tallies {
            let mut execution = tally.into_execution(&name);
            execution.result.marks.extend(mark(start));
            executions.push(execution);
        }
        Content { at, ..Content::of(form, executions) }
    }
}

impl Tally {
    fn into_execution(self, name: &str) -> Execution {
        let [passed, failed, discarded] = self.counts.map(Some);
        let cases = Cases { passed, failed, discarded };
        let mut execution = Execution { outcome_is_inferred: true, ..Execution::new(name, outcome_of(cases, false)) };
        let all = self.counts.iter().sum::<i64>().max(1) as f64;
        let mut events: Vec<(String, i64)> = self.events.into_iter().collect();
        events.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
        let share = |(name, count): (String, i64)| EventShare {
            name,
            percent: ((count as f64 * 1e4 / all).round() / 100.0).min(100.0),
        };
        execution.result.events = events.into_iter().take(MAX_EVENTS).map(share).collect();
        execution.result.cases = cases;
        execution.result.distinct_inputs = self.inputs.map(|inputs| inputs.len() as i64);
        for line in self.minimal.iter().chain(&self.last_failure) {
            add_row(&mut execution, &json::strict(line));
        }
        execution
    }
}

fn add_row(execution: &mut Execution, line: &str) {
    let Ok(row) = serde_json::from_str::<Row>(line) else { return execution.end(Outcome::Failed, "") };
    let metadata = serde_json::from_str(line).map_or(Value::Null, |details: Details| details.metadata);
    let traceback = json::text(&metadata["traceback"]).or(row.status_reason).unwrap_or_default();
    let Some(claim) = add_failure(execution, &traceback, row.representation.as_deref()) else { return };
    let arguments: Vec<&str> =
        json::items(&metadata["sys.argv"]).filter_map(Value::as_str).flat_map(|word| word.split('=')).collect();
    claim.seed = arguments.windows(2).find(|pair| pair[0] == "--hypothesis-seed").map(|pair| pair[1].to_owned());
    claim.replay_command = Some(replay(claim, metadata["reproduction_decorator"].as_str()));
}
