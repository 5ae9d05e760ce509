//! The text of `--hypothesis-show-statistics`.

use casebook_model::{
    findings::{
        cases::Cases,
        property::{EventShare, Outcome},
    },
    pattern,
    text::{Pattern, clipped},
};

use super::is_generating;
use crate::{
    files::digest,
    tools::{Execution, found},
};

pub const MAX_EVENTS: usize = 20;

static PHASE: Pattern = pattern!(r"(?i)^\s*- during (\w+) phase");
static COUNTS: Pattern = pattern!(r"(?i)^\s*- (\d+) passing[a-z ]*, (\d+) failing[a-z ]*, (?:and )?(\d+) invalid");
static EVENT: Pattern = pattern!(r"^\s*\* ([\d.]+)%, (.+)");

/// The outcome that counts point to.
pub fn outcome_of(cases: Cases, any_failed: bool) -> Outcome {
    match cases.each() {
        _ if any_failed => Outcome::Failed,
        [Some(0), _, Some(1..)] => Outcome::GaveUp,
        _ => Outcome::Passed,
    }
}

/// One execution for each block. They share a mark that is the same in every file that holds these blocks.
pub fn statistics(text: &str) -> Vec<Execution> {
    let mut executions: Vec<Execution> = Vec::new();
    let mut heading = None;
    let mut generating = false;
    let mut lines = Vec::new();
    for line in text.lines().map(str::trim_end) {
        if let Some(phase) = found(&PHASE, line) {
            if let Some(name) = heading.take() {
                let mut execution = Execution { outcome_is_inferred: true, ..Execution::new(name, Outcome::Passed) };
                execution.result.cases = Cases { passed: Some(0), failed: Some(0), discarded: Some(0) };
                executions.push(execution);
            }
            generating = is_generating(&phase.to_lowercase());
        } else if let Some((counts, Execution { result, .. })) = COUNTS.captures(line).zip(executions.last_mut()) {
            let [passed, failed, discarded] = [1, 2, 3].map(|group| counts[group].parse().ok());
            if generating {
                result.cases = [result.cases, Cases { passed, failed, discarded }].into_iter().sum();
            }
            result.outcome = outcome_of(result.cases, result.outcome == Outcome::Failed || failed > Some(0));
        } else if let Some((event, Execution { result, .. })) = EVENT.captures(line).zip(executions.last_mut()) {
            let percent = event[1]
                .parse()
                .ok()
                .filter(|percent| generating && *percent <= 100.0 && result.events.len() < MAX_EVENTS);
            result.events.extend(percent.map(|percent| EventShare { name: clipped(&event[2], 200), percent }));
            continue;
        } else {
            heading = line
                .trim_start()
                .strip_suffix(':')
                .filter(|it| !it.is_empty() && !it.starts_with(['-', '*']))
                .or(heading);
            continue;
        }
        lines.extend(executions.last().map(|it| format!("{} {}", it.result.name, line.trim())));
    }
    // The timings are in it, but a small suite can repeat even those, so it is only a likeness.
    lines.sort();
    let mark = format!("~statistics:{}", digest(&lines.join("\n")));
    executions.iter_mut().for_each(|it| it.result.marks.push(mark.clone()));
    executions
}
