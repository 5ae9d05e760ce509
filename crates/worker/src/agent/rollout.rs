//! Finding what Codex used in its own files. Its stdout gives tokens only for a turn that ends well, and never the
//! model or the subagents' tokens.

use std::{
    collections::HashSet,
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
    time::SystemTime,
};

use casebook_model::Time;
use serde_json::Value;
use walkdir::WalkDir;

const MOST_READ: u64 = 1 << 30;
/// The lines that spend is read from. The conversation stays on this machine.
const USAGE_LINES: [&str; 4] = ["session_meta", "turn_context", "token_usage_record", "token_count"];

/// The lines of one thread's file that say what it used.
pub(super) struct Rollout {
    pub name: String,
    pub text: String,
}

/// The rollouts of the threads that `stdout` announces, and of their subagents, from Codex's `sessions` folder.
pub(super) fn rollouts(sessions: &Path, stdout: &Path, began: Time) -> Vec<Rollout> {
    let started = json_lines(stdout).filter(|line| line["type"] == "thread.started");
    let threads: HashSet<String> = started.filter_map(|line| line["thread_id"].as_str().map(str::to_owned)).collect();
    if threads.is_empty() {
        return Vec::new();
    }
    // Older files are not opened. A file system's clock can lag behind ours.
    let since = SystemTime::from(began - chrono::TimeDelta::minutes(1));
    let is_recent = |path: &Path| path.metadata().and_then(|it| it.modified()).is_ok_and(|at| at >= since);
    let entries = WalkDir::new(sessions).sort_by_file_name().into_iter().flatten();
    entries.filter(|it| is_recent(it.path())).filter_map(|it| rollout(it.path(), &threads)).collect()
}

fn rollout(path: &Path, threads: &HashSet<String>) -> Option<Rollout> {
    // A subagent's `session_id` is the thread at the top of its family.
    let meta = json_lines(path).next()?;
    ["id", "session_id"]
        .into_iter()
        .filter_map(|key| meta["payload"][key].as_str())
        .find(|id| threads.contains(*id))?;
    let is_usage =
        |line: &Value| USAGE_LINES.into_iter().any(|kind| line["type"] == kind || line["payload"]["type"] == kind);
    let lines: Vec<String> = json_lines(path).filter(is_usage).map(|line| line.to_string()).collect();
    Some(Rollout { name: path.file_name()?.to_str()?.to_owned(), text: lines.join("\n") })
}

/// Passes over what is not JSON, such as a last line that a kill cut short.
fn json_lines(path: &Path) -> impl Iterator<Item = Value> + use<> {
    let is_file = path.symlink_metadata().is_ok_and(|it| it.is_file());
    let file = is_file.then_some(path).and_then(|path| File::open(path).ok());
    let lines = file.into_iter().flat_map(|file| BufReader::new(file.take(MOST_READ)).split(b'\n'));
    lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice::<Value>(&line).ok())
}
