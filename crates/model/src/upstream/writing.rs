//! What people write for maintainers, and the check that the words are their own.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Time,
    findings::claim::Claim,
    invalid::Invalid,
    mistake::{InField, Mistake},
    pattern,
    text::{Pattern, clipped, search_words, thousands},
};

/// In characters.
pub const LONGEST_REPRODUCTION: usize = 4_000;

/// A finding as a maintainer is to see it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MaintainerSummary {
    /// One sentence, in your own words.
    pub summary: String,
    /// A few lines of code.
    pub reproduction: String,
    /// Empty if no value is known.
    pub expected: String,
    /// Likewise.
    pub actual: String,
    /// The promise that it breaks, and where that is made. Without it, the target's docstring is shown.
    pub contract: Option<String>,
    /// Where someone met it. Null if nobody is known to have.
    pub in_practice: Option<String>,
    /// Whether it is a security problem. If null, the report's wording decides.
    pub security: Option<bool>,
    /// Those on which it was seen.
    pub versions: Option<String>,
    /// "I wrote the summary myself, and no model did." With the facts, it can then stand for the description.
    #[serde(default)]
    pub attested: bool,
    /// One line for the project's changelog, if it keeps one.
    pub changelog: Option<String>,
    /// The labels of the boxes in the project's pull request template that you tick.
    #[serde(default)]
    pub ticked: Vec<String>,
}

/// The title and text of the pull request or issue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub title: String,
    /// Markdown.
    pub body: String,
    /// "I wrote this myself, and no model did."
    #[serde(default)]
    pub attested: bool,
    /// `Name <email>`: your Developer Certificate of Origin sign-off. It makes you the commit's author.
    pub signed_off_by: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Written<T> {
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub value: T,
}

fn check_text(name: &'static str, text: &mut String, limit: usize) -> Result<(), Mistake> {
    *text = text.replace("\r\n", "\n").replace('\0', "␀").trim().to_owned();
    if (1..=limit).contains(&text.chars().count()) {
        return Ok(());
    }
    Err(Mistake::new(name, format!("`{name}` needs 1 to {} characters", thousands(limit as i64))))
}

pub fn check_line(name: &'static str, text: &mut String, limit: usize) -> Result<(), Mistake> {
    *text = text.replace(char::is_control, " ");
    check_text(name, text, limit)
}

impl MaintainerSummary {
    pub fn validate(&mut self) -> Result<(), Mistake> {
        check_line("summary", &mut self.summary, 240)?;
        check_text("reproduction", &mut self.reproduction, LONGEST_REPRODUCTION)?;
        for (name, text) in [("expected", &mut self.expected), ("actual", &mut self.actual)] {
            if text.trim().is_empty() {
                text.clear();
            } else {
                check_text(name, text, 300)?;
            }
        }
        for (name, text) in [("contract", &mut self.contract), ("in_practice", &mut self.in_practice)] {
            text.take_if(|it| it.trim().is_empty());
            text.as_mut().map(|text| check_text(name, text, 600)).transpose()?;
        }
        for (name, text) in [("versions", &mut self.versions), ("changelog", &mut self.changelog)] {
            text.take_if(|it| it.trim().is_empty());
            text.as_mut().map(|text| check_line(name, text, 300)).transpose()?;
        }
        if self.ticked.len() > 50 {
            return Err(Mistake::new("ticked", "at most 50 boxes can be ticked"));
        }
        self.ticked.iter_mut().try_for_each(|label| check_text("ticked", label, 1_000))
    }

    /// The summary, as the title of a pull request or issue.
    pub fn title(&self) -> String {
        clipped(self.summary.trim_end_matches('.'), 149)
    }
}

impl Description {
    pub fn validate(&mut self) -> Result<(), Mistake> {
        check_line("title", &mut self.title, 150)?;
        check_text("body", &mut self.body, 10_000)?;
        self.signed_off_by.as_deref().map(split_author).transpose().map(drop).in_field("signed_off_by")
    }
}

/// The two parts of `Name <email>`.
pub fn split_author(text: &str) -> Result<(&str, &str), Invalid> {
    static AUTHOR: Pattern = pattern!(r"^(\w[^<>\p{C}]*) <([^<>@\s\p{C}]+@[^<>@\s\p{C}]+)>$");
    if text.len() > 300 {
        return Err(Invalid::Author);
    }
    let (_, [name, email]) = AUTHOR.captures(text).ok_or(Invalid::Author)?.extract();
    Ok((name, email))
}

/// Errs towards yes: a reviewer can overrule it, but cannot take back a public pull request.
pub fn reads_like_security(claim: &Claim) -> bool {
    static WORDS: Pattern = pattern!(
        r"(?i)\b(security|vulnerab\w+|exploit\w*|attackers?|CVE-\d+|injection|XSS|SSRF|ReDoS|denial.of.service|(path|directory) traversal|code execution|privilege escalation|buffer overflow|use.after.free|auth\w* bypass)\b"
    );
    WORDS.is_match(&claim.headline()) || claim.argument.as_deref().is_some_and(|text| WORDS.is_match(text))
}

/// So many words in a row are no coincidence.
const LONG_RUN: usize = 8;
/// A text is also lifted if most of its runs of this length are.
const SHORT_RUN: usize = 4;

/// The first words of `text` that were lifted from the agent's `prose`, if any were.
/// Whatever also stands in `quotable`, such as code and docstrings, may be quoted freely.
pub fn lifted(text: &str, prose: &[&str], quotable: &[&str]) -> Option<String> {
    fn words(texts: &[&str]) -> Vec<Vec<String>> {
        texts.iter().map(|text| search_words(text).collect()).collect()
    }
    fn runs(texts: &[Vec<String>], length: usize) -> HashSet<&[String]> {
        texts.iter().flat_map(|words| words.windows(length)).collect()
    }
    let ours = words(&[text]).concat();
    let prose = words(prose);
    let quotable = words(quotable);
    let copied = |length: usize| {
        let theirs = runs(&prose, length);
        let free = runs(&quotable, length);
        ours.windows(length).filter(|run| !free.contains(run)).partition::<Vec<_>, _>(|run| theirs.contains(run))
    };
    let (long, _) = copied(LONG_RUN);
    let (short, own) = copied(SHORT_RUN);
    let is_mostly_copied = short.len() > own.len();
    let copied = if long.is_empty() && is_mostly_copied { short.first() } else { long.first() };
    copied.map(|run| run.join(" "))
}
