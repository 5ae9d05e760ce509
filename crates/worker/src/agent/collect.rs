//! Turning what an agent left into one run, its suite, and its plan.

use std::{
    collections::BTreeSet,
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use anyhow::{Context, Result};
use casebook_formats::{
    IS_SOURCE_CODE, Note, Options, native,
    suite_file::{self, SuiteFile},
};
use casebook_model::{
    Time,
    campaigns::{
        AgentRole, NewTarget,
        work::{Task, WorkEnding, WorkResult, check_proposals, is_same_property},
    },
    findings::regression_test::{check_path, property_library},
    ingest::{
        run::{Run, Upload},
        source::Source,
    },
    limits::FORMAT_VERSION,
    proof::suite::Suite,
    text::clipped,
};
use serde::Deserialize;

use super::{
    WorkFolder,
    rollout::rollouts,
    spool::{AgentLaunch, SANDBOX_SCRATCH, STDERR, STDOUT},
};
use crate::folder;

const LOG_KEPT: u64 = 1 << 20;
const UNREAD_KEPT: u64 = 8 << 20;
const SOURCES_KEPT: usize = 24 << 20;

#[derive(Deserialize)]
struct Plan {
    targets: Vec<NewTarget>,
}

/// All that is recognised under `root` as one run, and notes on its files. One that cannot be read is kept too.
pub fn gathered(root: &Path, repo: &str) -> (Run, Vec<String>) {
    let reading = casebook_formats::read(&[root.into()], &Options { repo: Some(repo.into()), ..Options::default() });
    let mut parts: Vec<Run> = reading.uploads.into_iter().map(|read| as_run(read.upload)).collect();
    let skipped = reading.skipped.iter().filter(|note| !note.path.ends_with(suite_file::NAME));
    let not_read = Vec::from_iter(skipped.chain(reading.unread.iter().filter(|note| may_be_output(note))));
    parts.push(salvage(&not_read, &parts));

    drop_what_tools_recorded_too(&mut parts);
    let mut run = merge(parts, repo);
    name_properties_as_measured(&mut run);
    drop_failures_that_are_written_up(&mut run);
    keep_sources_that_fit(&mut run.sources);

    let faults = not_read.into_iter().chain(&reading.warnings).filter(|note| note.path.is_file());
    let describe = |note: &Note| format!("{}: {}", note.path.file_name().unwrap_or_default().display(), note.message);
    (run, faults.map(describe).collect())
}

fn as_run(upload: Upload) -> Run {
    match upload {
        Upload::Run(run) => *run,
        Upload::Loose(loose) => Run { findings: loose.findings, inventory: loose.inventory, ..Run::default() },
    }
}

/// The files that could not be read, with any whole findings in them.
fn salvage(not_read: &[&Note], parts: &[Run]) -> Run {
    let paths: BTreeSet<&Path> = not_read.iter().map(|note| note.path.as_path()).collect();
    let mut sources: Vec<Source> = paths.into_iter().filter_map(|path| tail(path, UNREAD_KEPT)).collect();
    sources.retain(|file| parts.iter().all(|part| !part.sources.contains(file)));
    let findings = sources.iter().flat_map(|file| native::salvage(&file.bytes)).collect();
    Run { findings, sources, ..Run::default() }
}

/// What tools recorded outranks what the agent says of the same thing.
fn drop_what_tools_recorded_too(parts: &mut [Run]) {
    let is_metered = parts.iter().flat_map(|part| &part.spend).any(|spend| spend.session.is_some());
    let results = parts.iter().flat_map(|part| &part.properties);
    let measured: Vec<String> =
        results.filter(|result| !result.marks.is_empty()).map(|result| result.name.clone()).collect();

    for part in parts {
        part.properties.retain(|result| {
            !result.marks.is_empty() || !measured.iter().any(|name| is_same_property(name, &result.name))
        });
        if is_metered {
            part.spend.retain(|spend| spend.session.is_some());
        }
    }
}

fn merge(mut parts: Vec<Run>, repo: &str) -> Run {
    let mut all = Run { version: FORMAT_VERSION, repo: repo.into(), ..Run::default() };
    for part in &mut parts {
        for mut spend in part.spend.drain(..) {
            if all.spend.iter().any(|listed| listed.key() == spend.key()) {
                spend.session = Some(format!("part {} of {}", all.spend.len(), chrono::Utc::now().timestamp_micros()));
            }
            all.spend.push(spend);
        }
        all.transcripts.append(&mut part.transcripts);
        all.properties.append(&mut part.properties);
        all.findings.append(&mut part.findings);
        all.inventory.properties.append(&mut part.inventory.properties);
        all.inventory.calibrations.append(&mut part.inventory.calibrations);
        all.sources.append(&mut part.sources);
        all.turns = all.turns.or(part.turns);
    }

    // The transcript names the agent. The agent's own file has the better summary.
    parts.sort_by_key(|part| part.turns.is_none());
    all.agent = parts.iter().find_map(|part| part.agent.clone());
    all.model = parts.iter().find_map(|part| part.model.clone());
    all.summary = parts.iter().rev().find_map(|part| part.summary.clone());
    all
}

/// vitest prints `file > name`, so an agent copies that. A result has the name alone, with the file as its scope.
fn name_properties_as_measured(run: &mut Run) {
    let listed = run.inventory.properties.iter_mut().map(|property| &mut property.name);
    let calibrated = run.inventory.calibrations.iter_mut().map(|calibration| &mut calibration.subject);
    let reported = run.findings.iter_mut().filter_map(|finding| finding.claim.property.as_mut());
    for name in listed.chain(calibrated).chain(reported) {
        let Some((file, rest)) = name.split_once(" > ") else { continue };
        let is_in_file = |scope: &str| file.rsplit('/').next() == Some(scope);
        if run.properties.iter().any(|result| result.name == rest && result.scope.as_deref().is_some_and(is_in_file)) {
            *name = rest.to_owned();
        }
    }
}

/// A failure that the agent has written up is one finding, not two.
fn drop_failures_that_are_written_up(run: &mut Run) {
    let reports = run.findings.iter().filter(|finding| finding.claim.signature.is_none());
    let written_up: Vec<String> = reports.filter_map(|report| report.claim.property.clone()).collect();
    let is_written_up = |name: &str| written_up.iter().any(|other| is_same_property(other, name));
    run.findings.retain(|finding| {
        finding.claim.signature.is_none() || !finding.claim.property.as_deref().is_some_and(is_written_up)
    });
}

fn keep_sources_that_fit(sources: &mut Vec<Source>) {
    let mut room = SOURCES_KEPT;
    sources.retain(|source| {
        let fits = source.bytes.len() <= room;
        if fits {
            room -= source.bytes.len();
        }
        fits
    });
}

/// Whether a file that was not recognised may hold results all the same, and so must be named.
fn may_be_output(note: &Note) -> bool {
    let is_read_elsewhere = ["stdout.log", "plan.json", "check.json"].iter().any(|name| note.path.ends_with(name));
    let has_content = note.path.metadata().is_ok_and(|about| about.is_file() && about.len() > 0);
    has_content && !is_read_elsewhere && note.message != IS_SOURCE_CODE
}

/// The last `size` bytes of a file.
pub fn tail(path: &Path, size: u64) -> Option<Source> {
    path.symlink_metadata().ok().filter(|it| it.is_file())?;
    let mut file = std::fs::File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(size))).ok()?;
    file.take(size).read_to_end(&mut bytes).ok().filter(|size| *size > 0)?;
    Some(Source { name: path.file_name()?.to_str()?.into(), bytes })
}

fn last_line(log: &Source) -> Option<String> {
    let text = String::from_utf8_lossy(&log.bytes);
    text.lines().rfind(|line| !line.trim().is_empty()).map(|line| clipped(line, 300))
}

/// Adds each file under `root` that is not the repo's own, and uses a property-testing library.
fn add_new_tests(suite: &mut Suite, root: &Path, tracked: &[String]) {
    let tracked: BTreeSet<&String> = tracked.iter().collect();
    let may_be_test = |path: &String| {
        let is_code = path.ends_with(".py") || path.ends_with(".rs");
        is_code && !tracked.contains(path) && check_path(path).is_ok()
    };
    let paths = folder::written(root).into_iter().filter(may_be_test);
    let texts = paths.filter_map(|path| Some((path.clone(), folder::read(root, &path)?)));
    let is_known = |text: &String| suite.files.values().any(|known| known == text);
    let new: Vec<_> = texts.filter(|(_, text)| property_library(text).is_some() && !is_known(text)).collect();
    suite.files.extend(new);
}

/// The repo's files that a target's name points to: `a.b.f` may be `src/a/b.py`.
fn covered(target: &str, tracked: &[String]) -> Vec<String> {
    let dotted = |path: &str| format!(".{}.", path.replace("::", ".").replace('/', "."));
    let parts: Vec<&str> = target.split(['.', ':', '/']).filter(|it| !it.is_empty()).collect();
    let paths = (1..=parts.len()).rev().map(|length| dotted(&parts[..length].join(".")));
    let matches = |name: String| {
        tracked.iter().filter(|it| dotted(it).contains(&name) && check_path(it).is_ok()).cloned().collect::<Vec<_>>()
    };
    paths.map(matches).find(|found| !found.is_empty()).filter(|found| found.len() <= 200).unwrap_or_default()
}

impl WorkFolder {
    /// Never fails: what cannot be read is named in the note, and the rest is handed in.
    pub(super) fn collect(&self, ending: WorkEnding, note: Option<String>, ended: Option<Time>) -> WorkResult {
        let order = self.order();
        let mut work = WorkResult::new(&order.lease.secret, ending, None);
        let Some(began) = &self.record.began else { return WorkResult { note, ..work } };
        let Task::Agent(task) = &order.task else { return WorkResult { note, ..work } };

        let observed = &self.record.observed;
        work.sandboxed = Some(observed.is_sandboxed);
        work.refused.clone_from(&observed.refused);

        let (mut run, mut faults) = self.read_run(began);
        let stderr = tail(&self.path.join(STDERR), LOG_KEPT);
        let last_words = if ending == WorkEnding::Failed { stderr.as_ref().and_then(last_line) } else { None };
        self.attach_logs(&mut run, stderr, &task.brief);
        if task.role == AgentRole::Checker {
            // Its experiments repeat the finding that it was given.
            run.findings.clear();
            run.properties.clear();
            run.inventory = Default::default();
        }
        work.run = Some(Run {
            revision: Some(began.revision.clone()),
            started_at: Some(began.at),
            finished_at: ended.map(|ended| ended.max(began.at)),
            model: run.model.or(began.model.clone()),
            ..run
        });

        if let Err(fault) = self.add_answer(&mut work, task.role, began) {
            faults.push(fault);
            if task.role == AgentRole::Checker && ending == WorkEnding::Finished {
                work.ending = WorkEnding::Failed;
            }
        }
        let notes: Vec<String> = note.into_iter().chain(last_words).chain(faults).collect();
        WorkResult { note: Some(notes.join("; ")).filter(|note| !note.is_empty()), ..work }
    }

    /// The agent's results with their spend, and notes on what is wrong with them.
    fn read_run(&self, began: &AgentLaunch) -> (Run, Vec<String>) {
        let added = self.add_rollouts(began);
        let (mut run, mut faults) = gathered(&self.results(), &self.order().repo);
        faults.extend(added.err().map(|why| format!("{why:#}")));

        let metered = &self.record.observed.metered;
        if metered.outranks(&run.spend) {
            if !run.spend.is_empty() {
                faults.push("the proxy saw more spend than the agent reports, so the proxy's count is booked".into());
            }
            run.spend.clone_from(&metered.spend);
            run.transcripts.clear();
        }
        (run, faults)
    }

    fn attach_logs(&self, run: &mut Run, stderr: Option<Source>, brief: &str) {
        if let Some(stdout) = tail(&self.path.join(STDOUT), LOG_KEPT)
            && run.sources.iter().all(|source| source.name != stdout.name)
        {
            run.sources.push(stdout);
        }
        run.sources.extend(stderr);
        run.sources.push(Source { name: "brief.md".into(), bytes: brief.to_owned().into() });
    }

    /// Adds what an agent in this role is asked for, or says why it cannot be read.
    fn add_answer(&self, work: &mut WorkResult, role: AgentRole, began: &AgentLaunch) -> Result<(), String> {
        match role {
            AgentRole::Planner => work.proposals = self.plan().map_err(|why| format!("plan.json: {why}"))?,
            AgentRole::Tester => work.suite = self.suite(began).map_err(|why| format!("no suite is kept: {why}"))?,
            AgentRole::Checker => work.check = Some(self.check().map_err(|why| format!("check.json: {why:#}"))?),
        }
        Ok(())
    }

    /// The reader joins each with its thread on stdout, so nothing counts twice.
    fn add_rollouts(&self, began: &AgentLaunch) -> Result<()> {
        let sessions = match &began.codex_home {
            Some(users_home) => users_home.join("sessions"),
            None => folder::below(&self.path, &format!("{SANDBOX_SCRATCH}/home/.codex/sessions"))?,
        };
        for rollout in rollouts(&sessions, &self.path.join(STDOUT), began.at) {
            folder::write(&self.path, &format!("results/rollouts/{}", rollout.name), Some(rollout.text.as_str()))?;
        }
        Ok(())
    }

    fn plan(&self) -> Result<Vec<NewTarget>> {
        let text = folder::read(&self.path, "results/out/plan.json").context("the planner did not write it")?;
        let Plan { targets } = native::parse(&text)?;
        Ok(check_proposals(&targets).map(|()| targets)?)
    }

    /// What `suite.json` names, or else each new file that uses a property-testing library.
    fn suite(&self, began: &AgentLaunch) -> Result<Option<Suite>> {
        let said = folder::read(&self.path, "results/out/suite.json").map(|text| native::parse::<SuiteFile>(&text));
        let roots = [folder::below(&self.path, "tree")?, folder::below(&self.path, "results/out")?];
        let mut suite = said.transpose()?.unwrap_or_default().into_suite(&roots).map_err(anyhow::Error::msg)?;
        if suite.files.is_empty() {
            for root in &roots {
                add_new_tests(&mut suite, root, &began.tracked);
            }
        }

        if suite.files.is_empty() && suite.command.is_none() {
            return Ok(None);
        }
        if suite.covers.is_empty() {
            suite.covers = covered(&self.order().target, &began.tracked);
        }
        Ok(suite.validate().map(|()| Some(suite))?)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_target_covers_the_files_that_its_name_points_to() {
        let tracked =
            ["src/pkg/dates.py", "src/pkg/dates_old.py", "src/pkg/io/read.py", "src/lib.rs"].map(String::from);
        assert_eq!(super::covered("pkg.dates.parse", &tracked), ["src/pkg/dates.py"]);
        assert_eq!(super::covered("src/pkg/io", &tracked), ["src/pkg/io/read.py"]);
        assert_eq!(super::covered("varint::encode", &tracked), [""; 0]);
    }

    #[test]
    fn a_property_that_is_named_as_vitest_prints_it_is_the_one_that_was_measured() {
        let out = tempfile::tempdir().unwrap();
        let printed = " RUN  v3.2.4 /lib\n\n ✓ test/a.test.js > round trip 4ms\n\n Test Files  1 passed (1)\n      Tests  1 passed (1)\n";
        let inventory = r#"{"properties": [{"name": "test/a.test.js > round trip"}]}"#;
        std::fs::write(out.path().join("tests.txt"), printed).unwrap();
        std::fs::write(
            out.path().join("run.json"),
            format!(r#"{{"version": 1, "repo": "lib", "inventory": {inventory}}}"#),
        )
        .unwrap();

        let (run, faults) = super::gathered(out.path(), "lib");
        assert_eq!(faults, [""; 0]);
        assert_eq!([&run.properties[0].name, &run.inventory.properties[0].name], ["round trip"; 2]);
    }
}
