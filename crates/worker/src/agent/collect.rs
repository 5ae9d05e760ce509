//! Turning what an agent left into one run, its suite, and its plan.

use std::{
    collections::BTreeSet,
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use anyhow::{Context, Result};
use casebook_formats::{IS_SOURCE_CODE, Note, Options, native};
use casebook_model::{
    Time,
    campaigns::{
        AgentRole, NewTarget,
        work::{Task, WorkEnding, WorkResult, check_proposals, is_same_property},
    },
    findings::regression_test::{check_path, machinery},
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
    Shift,
    rollout::rollouts,
    spool::{Began, SANDBOX_SCRATCH, STDERR, STDOUT},
};
use crate::folder;

const LOG_KEPT: u64 = 1 << 20;
const UNREAD_KEPT: u64 = 8 << 20;
const SOURCES_KEPT: usize = 24 << 20;

#[derive(Deserialize)]
struct Plan {
    targets: Vec<NewTarget>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteFile {
    files: Vec<String>,
    covers: Vec<String>,
    prepare: Option<String>,
    command: Option<String>,
}

/// All that is recognised under `root` as one run, and notes on its files. One that cannot be read is kept too.
pub fn gathered(root: &Path, repo: &str) -> (Run, Vec<String>) {
    let reading = casebook_formats::read(&[root.into()], &Options { repo: Some(repo.into()), ..Options::default() });
    let mut all = Run { version: FORMAT_VERSION, repo: repo.into(), ..Run::default() };
    let as_run = |upload: Upload| match upload {
        Upload::Run(run) => *run,
        Upload::Loose(it) => Run { findings: it.findings, inventory: it.inventory, ..Run::default() },
    };
    let mut parts: Vec<Run> = reading.uploads.into_iter().map(|it| as_run(it.upload)).collect();
    let not_read =
        Vec::from_iter(reading.skipped.iter().chain(reading.unread.iter().filter(|note| may_be_output(note))));
    let unread: BTreeSet<&Path> = not_read.iter().map(|it| it.path.as_path()).collect();
    let mut unread: Vec<Source> = unread.into_iter().filter_map(|path| tail(path, UNREAD_KEPT)).collect();
    unread.retain(|file| parts.iter().all(|part| !part.sources.contains(file)));
    let findings = unread.iter().flat_map(|file| native::salvage(&file.bytes)).collect();
    parts.push(Run { findings, sources: unread, ..Run::default() });
    // What tools recorded outranks what the agent says of the same thing.
    let is_metered = parts.iter().flat_map(|it| &it.spend).any(|it| it.session.is_some());
    let results = parts.iter().flat_map(|it| &it.properties);
    let measured: Vec<String> = results.filter(|it| !it.marks.is_empty()).map(|it| it.name.clone()).collect();
    for part in &mut parts {
        part.properties
            .retain(|it| !it.marks.is_empty() || !measured.iter().any(|name| is_same_property(name, &it.name)));
        for spend in part.spend.drain(..).filter(|it| it.session.is_some() || !is_metered) {
            let is_listed = all.spend.iter().any(|it| it.key() == spend.key());
            let session = if is_listed {
                Some(format!("part {} of {}", all.spend.len(), chrono::Utc::now().timestamp_micros()))
            } else {
                spend.session.clone()
            };
            all.spend.push(casebook_model::spend::Spend { session, ..spend });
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
    parts.sort_by_key(|it| it.turns.is_none());
    all.agent = parts.iter().find_map(|it| it.agent.clone());
    all.model = parts.iter().find_map(|it| it.model.clone());
    all.summary = parts.iter().rev().find_map(|it| it.summary.clone());
    // A failure that the agent has written up is one finding, not two.
    let reports = all.findings.iter().filter(|it| it.claim.signature.is_none());
    let written_up: Vec<String> = reports.filter_map(|it| it.claim.property.clone()).collect();
    all.findings.retain(|it| {
        let is_told = |name: &str| written_up.iter().any(|other| is_same_property(other, name));
        it.claim.signature.is_none() || !it.claim.property.as_deref().is_some_and(is_told)
    });
    let mut room = SOURCES_KEPT;
    all.sources.retain(|it| room.checked_sub(it.bytes.len()).inspect(|left| room = *left).is_some());
    let faults = not_read.into_iter().chain(&reading.warnings).filter(|note| note.path.is_file());
    (all, faults.map(|it| format!("{}: {}", it.path.file_name().unwrap_or_default().display(), it.message)).collect())
}

/// Whether a file that was not recognised may hold results all the same, and so must be named.
fn may_be_output(note: &Note) -> bool {
    let is_read_elsewhere =
        ["stdout.log", "suite.json", "plan.json", "check.json"].iter().any(|name| note.path.ends_with(name));
    let has_content = note.path.metadata().is_ok_and(|about| about.is_file() && about.len() > 0);
    has_content && !is_read_elsewhere && note.message != IS_SOURCE_CODE
}

/// The last `size` bytes of a file.
fn tail(path: &Path, size: u64) -> Option<Source> {
    path.symlink_metadata().ok().filter(|it| it.is_file())?;
    let (mut file, mut bytes) = (std::fs::File::open(path).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(size))).ok()?;
    file.take(size).read_to_end(&mut bytes).ok().filter(|size| *size > 0)?;
    Some(Source { name: path.file_name()?.to_str()?.into(), bytes })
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

impl Shift {
    /// Never fails: what cannot be read is named in the note, and the rest is handed in.
    pub(super) fn collect(&self, ending: WorkEnding, note: Option<String>, ended: Option<Time>) -> WorkResult {
        let order = self.order();
        let mut work = WorkResult::new(&order.lease.secret, ending, None);
        let (Some(began), Task::Agent(task)) = (&self.ticket.began, &order.task) else {
            return WorkResult { note, ..work };
        };
        let observed = &self.ticket.observed;
        work.sandboxed = Some(observed.is_sandboxed);
        work.refused.clone_from(&observed.refused);

        let added = self.add_rollouts(began);
        let (mut run, mut faults) = gathered(&self.folder.join("results"), &order.repo);
        faults.extend(added.err().map(|why| format!("{why:#}")));
        if observed.metered.outranks(&run.spend) {
            if !run.spend.is_empty() {
                faults.push("the proxy saw more spend than the agent reports, so the proxy's count is booked".into());
            }
            run.spend.clone_from(&observed.metered.spend);
            run.transcripts.clear();
        }

        let [stdout, stderr] = [STDOUT, STDERR].map(|name| tail(&self.folder.join(name), LOG_KEPT));
        let last_words = stderr.as_ref().filter(|_| ending == WorkEnding::Failed).and_then(|it| {
            String::from_utf8_lossy(&it.bytes)
                .lines()
                .rfind(|line| !line.trim().is_empty())
                .map(|line| clipped(line, 300))
        });
        let stdout = stdout.filter(|log| run.sources.iter().all(|it| it.name != log.name));
        run.sources.extend(
            stdout
                .into_iter()
                .chain(stderr)
                .chain([Source { name: "brief.md".into(), bytes: task.brief.clone().into() }]),
        );
        let (revision, started_at, finished_at) =
            (Some(began.revision.clone()), Some(began.at), ended.max(ended.and(Some(began.at))));
        if task.role == AgentRole::Checker {
            // Its experiments repeat the finding that it was given.
            (run.findings, run.properties, run.inventory) = Default::default();
        }
        work.run = Some(Run { revision, started_at, finished_at, model: run.model.or(began.model.clone()), ..run });
        let handed = match task.role {
            AgentRole::Planner => self.plan().map(|it| work.proposals = it).map_err(|why| format!("plan.json: {why}")),
            AgentRole::Tester => {
                self.suite(began).map(|it| work.suite = it).map_err(|why| format!("no suite is kept: {why}"))
            }
            AgentRole::Checker => {
                self.check().map(|it| work.check = Some(it)).map_err(|why| format!("check.json: {why:#}"))
            }
        };
        if task.role == AgentRole::Checker && handed.is_err() && ending == WorkEnding::Finished {
            work.ending = WorkEnding::Failed;
        }
        faults.extend(handed.err());
        let notes: Vec<String> = note.into_iter().chain(last_words).chain(faults).collect();
        WorkResult { note: Some(notes.join("; ")).filter(|it| !it.is_empty()), ..work }
    }

    /// The reader joins each with its thread on stdout, so nothing counts twice.
    fn add_rollouts(&self, began: &Began) -> Result<()> {
        let sessions = match &began.codex_home {
            Some(users_home) => users_home.join("sessions"),
            None => folder::below(&self.folder, &format!("{SANDBOX_SCRATCH}/home/.codex/sessions"))?,
        };
        for rollout in rollouts(&sessions, &self.folder.join(STDOUT), began.at) {
            folder::write(&self.folder, &format!("results/rollouts/{}", rollout.name), Some(rollout.text.as_str()))?;
        }
        Ok(())
    }

    fn plan(&self) -> Result<Vec<NewTarget>> {
        let text = folder::read(&self.folder, "results/out/plan.json").context("the planner did not write it")?;
        let Plan { targets } = native::parse(&text)?;
        Ok(check_proposals(&targets).map(|()| targets)?)
    }

    /// What `suite.json` names, or else each new file that uses a property-testing library.
    fn suite(&self, began: &Began) -> Result<Option<Suite>> {
        let said = folder::read(&self.folder, "results/out/suite.json").map(|text| native::parse::<SuiteFile>(&text));
        let SuiteFile { files, covers, prepare, command } = said.transpose()?.unwrap_or_default();
        let [tree, out] = ["tree", "results/out"].map(|name| folder::below(&self.folder, name));
        let (roots, mut suite) = ([tree?, out?], Suite { covers, prepare, command, ..Suite::default() });
        for path in &files {
            let text = roots.iter().find_map(|root| folder::read(root, path));
            suite.files.insert(path.clone(), text.with_context(|| format!("`{}` cannot be read", clipped(path, 100)))?);
        }
        let tracked: BTreeSet<&String> = began.tracked.iter().collect();
        let is_test = |path: &String| {
            !tracked.contains(path) && check_path(path).is_ok() && [".py", ".rs"].iter().any(|it| path.ends_with(it))
        };
        for root in roots.iter().filter(|_| files.is_empty()) {
            let texts = folder::written(root)
                .into_iter()
                .filter(is_test)
                .filter_map(|path| Some((path.clone(), folder::read(root, &path)?)));
            let new: Vec<_> = texts
                .filter(|(_, text)| machinery(text).is_some() && !suite.files.values().any(|it| it == text))
                .collect();
            suite.files.extend(new);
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
}
