//! A commit's subject, which says what it fixes, and its body, which says why.

use super::{submission_draft::inert, writing::MaintainerSummary};
use crate::{pattern, text::Pattern};

/// In characters, for the subject and for each line of the body.
const WIDTH: usize = 72;

/// A title that is worded as a change already.
static INSTRUCTION: Pattern = pattern!(
    r"(?i)^(fix\w*|add|allow|avoid|correct|do not|don't|escape|handle|keep|make|preserve|prevent|raise|reject|remove|stop|use|validate)[ :]"
);

/// From a sentence on the bug. A long one is cut down to its first clause, if that says enough.
pub fn subject(words: &str) -> String {
    let subject = if INSTRUCTION.is_match(words) { words.to_owned() } else { format!("Fix: {words}") };
    let first_clause = subject.split([',', ';']).next().unwrap_or_default();
    let says_enough = first_clause.split(' ').count() > 4 && !first_clause.contains(['(', '[']);
    if subject.chars().count() > WIDTH && says_enough { first_clause.to_owned() } else { subject }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_always_says_what_is_fixed() {
        let long = "split(1, 2) pays out nothing at all when there are more people than cents to share";
        assert_eq!(subject("Keep the last item"), "Keep the last item");
        assert_eq!(subject(long), format!("Fix: {long}"));
        assert_eq!(subject(&format!("Cents are lost in a split, since {long}")), "Fix: Cents are lost in a split");
    }
}
