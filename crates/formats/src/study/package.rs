//! One package folder: joining its calls, logs and reports into runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use casebook_model::{
    ingest::{
        run::{Run, Upload},
        source::Source,
    },
    proof::checker::ImportedCheck,
    spend::Spend,
};
use chrono::TimeDelta;

use super::{
    calls::{self, Call, Log},
    loose, read_report,
    sidecars::Extras,
};
use crate::{
    Options, ReadError, Reading, decode,
    files::{self, name_of},
    json, native,
};

pub const MAPPINGS: &str = "call_mappings.jsonl";
pub const LOGS: &str = "logs";
pub const AUX: &str = "aux_files";
pub const REPORTS: &str = "bug_reports";

pub fn is_package(folder: &Path) -> bool {
    folder.join(MAPPINGS).is_file() || folder.join(REPORTS).is_dir()
}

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
        let file_name = |path: &String| name_of(Path::new(&path.replace('\\', "/")));
        let calls = self.calls(folder, reading);
        let checks: BTreeMap<String, ImportedCheck> =
            calls.iter().filter_map(|(call, _)| call.bug_report.as_ref().map(file_name).zip(call.check())).collect();
        for name in checks.keys().filter(|name| self.mappings_named && !unclaimed.contains_key(*name)) {
            reading.warn(
                &folder.join(REPORTS).join(name),
                "its check was left out, since the report is not in this import",
            );
        }
        let mut finding = |path: &Path, reading: &mut Reading| {
            let mut finding = read_report(path, reading)?;
            finding.check = checks.get(&name_of(path)).cloned();
            extras.apply(Some(&package), &mut finding);
            Some(finding)
        };
        let logs = folder.join(LOGS).read_dir().into_iter().flatten().flatten();
        let logs: BTreeMap<String, PathBuf> =
            logs.map(|it| (calls::id_in_log_name(&name_of(&it.path())).to_owned(), it.path())).collect();
        let mut runs = Vec::new();
        for (call, line) in calls {
            let log_path = logs.get(&call.call_id).cloned();
            let log_path =
                log_path.unwrap_or_else(|| folder.join(LOGS).join(format!("claude_call_{}.json", call.call_id)));
            let names: Option<Vec<String>> =
                call.bug_reports.as_ref().map(|paths| paths.iter().map(file_name).collect());
            if !self.mappings_named
                && !self.logs.contains(&log_path)
                && !names.iter().flatten().any(|name| unclaimed.contains_key(name))
            {
                continue;
            }
            let (mut run, log) = run_of(&package, call, &log_path, reading);
            for missing in
                names.iter().flatten().map(|name| folder.join(REPORTS).join(name)).filter(|path| !path.exists())
            {
                reading.skip(&missing, format!("{MAPPINGS} lists it, but it is missing"));
            }
            let reports: Vec<PathBuf> = names.iter().flatten().filter_map(|name| unclaimed.remove(name)).collect();
            run.sources.extend(line);
            attach(&mut run, folder, reading);
            runs.push((run, log_path, reports, if names.is_none() { log } else { String::new() }));
        }
        // With no mapping, a report belongs to the run whose closing words name it, or else whose log does.
        for closing_words in [true, false] {
            for (run, _, reports, log) in runs.iter_mut().filter(|it| !it.3.is_empty()) {
                let said = if closing_words { run.summary.as_deref().unwrap_or_default() } else { log };
                reports.extend(unclaimed.extract_if(.., |name, _| said.contains(name.as_str())).map(|(_, path)| path));
            }
        }
        for (mut run, log_path, reports, _) in runs {
            run.findings = reports.iter().filter_map(|path| finding(path, reading)).collect();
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
        let text =
            path.is_file().then(|| files::load(&path).and_then(|source| Ok(decode::text(&source.bytes)?.into_owned())));
        let text = text.and_then(|text| reading.keep(&path, text)).unwrap_or_default();
        for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let call = native::parse::<Call>(line).and_then(|call| {
                let plain =
                    !call.call_id.is_empty() && call.call_id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
                if plain { Ok(call) } else { Err(ReadError::CallId) }
            });
            if let Some(call) = reading.keep(&path, call.map_err(|cause| format!("line {}: {cause}", index + 1))) {
                calls.push((call, Some(Source { name: MAPPINGS.into(), bytes: format!("{line}\n").into_bytes() })));
            }
        }
        let mut mapped: BTreeSet<String> = calls.iter().map(|(call, _)| call.call_id.clone()).collect();
        for id in self.logs.iter().map(|log| calls::id_in_log_name(&name_of(log)).to_owned()) {
            if !id.is_empty() && mapped.insert(id.clone()) {
                calls.push((Call { call_id: id, ..Call::default() }, None));
            }
        }
        calls
    }
}

/// Keeps what else the agent wrote. It is not read: an agent's scratch output is no result.
fn attach(run: &mut Run, package: &Path, reading: &mut Reading) {
    let aux = package.join(AUX);
    let folder = aux.join(run.id.as_deref().unwrap_or_default());
    if [&aux, &folder].iter().all(|it| it.symlink_metadata().is_ok_and(|about| about.is_dir())) {
        for path in files::under(&folder, reading) {
            let name = format!("{AUX}/{}", path.strip_prefix(&folder).unwrap_or(&path).display());
            files::keep(
                &mut run.sources,
                files::load(&path).ok().map(|source| Source { name, ..source }),
                &path,
                reading,
            );
        }
    }
}

/// The run, and its log's text. A run whose log is unreadable still happened: it goes in with its spend unknown.
fn run_of(package: &str, call: Call, log_path: &Path, reading: &mut Reading) -> (Run, String) {
    let source = if log_path.exists() {
        files::load_text(log_path, reading)
    } else {
        reading.warn(log_path, "this log is missing, so the cost of its run is unknown");
        None
    };
    let log = source.as_ref().and_then(|source| reading.keep(log_path, Log::parse(&source.bytes))).unwrap_or_default();
    log.warnings.into_iter().for_each(|warning| reading.warn(log_path, warning));
    let mut run = log.account.into_run();
    // The call's id names the run; a runner's logs need not have sessions of their own.
    run.spend = casebook_model::spend::by_model(run.spend.iter().map(|spend| Spend { session: None, ..spend.clone() }));
    run.transcripts.clear();
    // The log comes first, so that a run keeps its time when the mappings arrive in a later import.
    let finished_at = log.timestamp.or_else(|| call.timestamp.as_deref().and_then(json::time)).or(run.finished_at);
    let duration = run.duration_ms().and_then(TimeDelta::try_milliseconds);
    run.started_at = finished_at.zip(duration).and_then(|(end, duration)| end.checked_sub_signed(duration));
    if source.is_some() {
        files::keep(&mut run.sources, source, log_path, reading);
    }
    (
        Run { repo: package.into(), id: Some(call.call_id), target: call.module.or(log.module), finished_at, ..run },
        log.text,
    )
}
