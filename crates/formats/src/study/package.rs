//! One package folder: joining its calls, logs and reports into runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use casebook_model::{
    run::{FORMAT_VERSION, Run, Upload},
    source::Source,
};
use chrono::TimeDelta;

use super::{
    calls::{self, Call, Log},
    loose, read_report,
    sidecars::Extras,
};
use crate::{
    Options, Reading, decode,
    files::{self, name_of},
    native,
};

pub const MAPPINGS: &str = "call_mappings.jsonl";
pub const LOGS: &str = "logs";
pub const REPORTS: &str = "bug_reports";

/// The files of a package that the user asked for. Others are read only to complete these.
#[derive(Default)]
pub struct Package {
    pub mappings_named: bool,
    pub logs: BTreeSet<PathBuf>,
    pub reports: BTreeMap<String, PathBuf>,
}

/// A call, with the line of the mappings that told of it.
type Mapped = (Call, Option<Source>);

impl Package {
    pub fn read(&self, folder: &Path, extras: &mut Extras, options: &Options, reading: &mut Reading) {
        let package = name_of(folder);
        let mut unclaimed = self.reports.clone();
        let mut finding = |path: &Path, reading: &mut Reading| {
            let mut finding = read_report(path, reading)?;
            extras.apply(Some(&package), &mut finding);
            Some(finding)
        };
        for (call, line) in self.calls(folder, reading) {
            let log_path = folder.join(LOGS).join(format!("claude_call_{}.json", call.call_id));
            let names: Vec<String> =
                call.bug_reports.iter().map(|it| name_of(Path::new(&it.replace('\\', "/")))).collect();
            if !self.mappings_named
                && !self.logs.contains(&log_path)
                && !names.iter().any(|name| unclaimed.contains_key(name))
            {
                continue;
            }
            let mut run = run_of(&package, call, &log_path, reading);
            let reports: Vec<PathBuf> = if line.is_some() {
                for missing in names.iter().map(|name| folder.join(REPORTS).join(name)).filter(|path| !path.exists()) {
                    reading.skip(&missing, format!("{MAPPINGS} lists it, but it is missing"));
                }
                names.iter().filter_map(|name| unclaimed.remove(name)).collect()
            } else {
                // With no mapping, the agent's closing words are the only link to its reports.
                let said = run.summary.as_deref().unwrap_or_default();
                unclaimed.extract_if(.., |name, _| said.contains(name.as_str())).map(|(_, path)| path).collect()
            };
            run.findings = reports.iter().filter_map(|path| finding(path, reading)).collect();
            run.sources.extend(line);
            reading.add(&log_path, Upload::Run(Box::new(run)), options);
        }
        for path in unclaimed.values() {
            if let Some(finding) = finding(path, reading) {
                reading.warn(path, "no run lists this report, so its cost is unknown");
                reading.add(path, loose(package.clone(), finding), options);
            }
        }
    }

    /// The calls in the mappings, then one for each log that they leave out.
    fn calls(&self, folder: &Path, reading: &mut Reading) -> Vec<Mapped> {
        let path = folder.join(MAPPINGS);
        let mut calls: Vec<Mapped> = Vec::new();
        let text = path.is_file().then(|| files::load(&path).and_then(|source| decode::text(&source.bytes)));
        let text = text.and_then(|text| reading.keep(&path, text)).unwrap_or_default();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let call = native::parse::<Call>(line).and_then(|call| {
                let plain =
                    !call.call_id.is_empty() && call.call_id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                if plain { Ok(call) } else { Err("`call_id` must be letters and digits".into()) }
            });
            if let Some(call) = reading.keep(&path, call.map_err(|cause| format!("line {}: {cause}", index + 1))) {
                calls.push((call, Some(Source { name: MAPPINGS.into(), bytes: format!("{line}\n").into_bytes() })));
            }
        }
        let mapped: BTreeSet<String> = calls.iter().map(|(call, _)| call.call_id.clone()).collect();
        for name in self.logs.iter().map(|log| name_of(log)) {
            if let Some(id) = calls::id_in_log_name(&name).filter(|id| !mapped.contains(*id)) {
                calls.push((Call { call_id: id.into(), ..Call::default() }, None));
            }
        }
        calls
    }
}

/// A run whose log is unreadable still happened: it goes in with its spend unknown.
fn run_of(package: &str, call: Call, log_path: &Path, reading: &mut Reading) -> Run {
    let source = if log_path.exists() {
        reading.keep(log_path, files::load(log_path))
    } else {
        reading.warn(log_path, "this log is missing, so the cost of its run is unknown");
        None
    };
    let log = source.as_ref().and_then(|source| reading.keep(log_path, Log::parse(&source.bytes))).unwrap_or_default();
    let finished_at = call.timestamp.as_ref().or(log.timestamp.as_ref()).and_then(|text| calls::time(text));
    let duration = log.duration_ms.and_then(TimeDelta::try_milliseconds);
    Run {
        version: FORMAT_VERSION,
        repo: package.into(),
        id: Some(call.call_id),
        spend: log.spend(),
        target: call.module.or(log.module),
        agent: Some("claude-code".into()),
        started_at: finished_at.zip(duration).and_then(|(end, duration)| end.checked_sub_signed(duration)),
        finished_at,
        duration_ms: log.duration_ms,
        turns: log.num_turns,
        summary: log.result,
        sources: source.into_iter().collect(),
        ..Run::default()
    }
}
