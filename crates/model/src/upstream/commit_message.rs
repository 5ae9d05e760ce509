//! A commit's subject, which says what it fixes, and its body, which says why.

use super::{submission_draft::inert, writing::MaintainerSummary};
use crate::{findings::claim::Claim, pattern, text::Pattern};

/// In characters, for the subject and for each line of the body.
const WIDTH: usize = 72;

/// A title that is worded as a change already.
static INSTRUCTION: Pattern = pattern!(
    r"(?i)^(fix\w*|add|allow|avoid|correct|do not|don't|escape|handle|keep|make|preserve|prevent|raise|reject|remove|stop|use|validate)[ :]"
);

/// From a sentence on the bug. One that is too long gives way to the target's name, and is left to the body.
pub fn subject(words: &str, claim: &Claim) -> String {
    let subject = if INSTRUCTION.is_match(words) { words.to_owned() } else { format!("Fix: {words}") };
    let first_clause = subject.split([',', ';']).next().unwrap_or_default();
    let fits = |text: &str| text.chars().count() <= WIDTH;
    match claim.target_name() {
        _ if fits(&subject) => subject,
        _ if fits(first_clause) && first_clause.split(' ').count() > 4 && !first_clause.contains('(') => {
            first_clause.to_owned()
        }
        Some((name, _)) => format!("Fix a bug in {}", inert(name, 50)),
        None => subject,
    }
}

/// What went wrong, and the promise that this broke. The values came from a report's code, so they are made inert.
pub fn body(summary: &MaintainerSummary, subject: &str) -> String {
    let mut paragraphs = Vec::new();
    if !subject.contains(&summary.title()) {
        paragraphs.push(wrapped(&summary.summary));
    }

    let values = [("Expected:", &summary.expected), ("Actual:  ", &summary.actual)];
    let known = values.into_iter().filter(|(_, value)| !value.is_empty());
    let lines: Vec<String> = known.map(|(label, value)| format!("    {label} {}", inert(value, 300))).collect();
    if !lines.is_empty() {
        paragraphs.push(format!("Without this change, the failing example gives:\n\n{}", lines.join("\n")));
    }

    if let Some(contract) = &summary.contract {
        paragraphs.push(wrapped(&format!("The contract: {}", inert(contract, 600))));
    }
    paragraphs.join("\n\n")
}

fn wrapped(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.chars().count() + 1 + word.chars().count() <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}
