//! Bug reports written in Markdown.
//!
//! Headings and `**Field**: value` lines are recognised by their words, in any order and letter
//! case. Prose that fits nowhere goes to the argument, so that nothing is hidden from a reviewer.

use std::ops::Range;

use casebook_model::{
    finding::{BugType, Claim, Severity},
    pattern,
    text::{Pattern, clipped, search_words},
};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};

use crate::{ReadError, decode};

static FIELD: Pattern = pattern!(
    r"(?i)^\s*(?:[-*|]\s+)?[*_]{0,2}(target|function|component|severity|priority|bug type|type|category|date|seed|(?:minimal )?failing (?:input|example|case)s?|falsifying example|counterexample)[*_]{0,2}\s*(?::(?:\*\*|__)?|\|)(.*)$"
);
static TITLE_PREFIX: Pattern = pattern!(r"(?i)^(bug report|bug|finding)\s*(#?\d+)?\s*[:–—-]\s*");
static ALTERNATIVE: Pattern = pattern!(r"(?im)\balternativ|\boption \w\b|^\W*or\b");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Section {
    Opening,
    Summary,
    Test,
    Script,
    Input,
    Argument,
    Fix,
}

enum Block {
    Heading(HeadingLevel),
    Code { language: String, code: String },
    Prose,
}

pub fn report(bytes: &[u8]) -> Result<Claim, ReadError> {
    let text = decode::text(bytes)?;
    let text = decode::without_ansi(&text);
    let mut reader = Reader { claim: Claim::default(), section: Section::Opening, level: None, wants_input: false };
    for (block, range) in blocks(&text) {
        let raw = text[range].trim_end();
        match block {
            Block::Heading(level) => reader.heading(level, raw),
            Block::Code { language, code } => reader.code(&language, code.trim_end_matches('\n'), raw),
            Block::Prose => reader.prose(raw),
        }
    }
    let mut claim = reader.claim;
    if claim.title.is_empty() {
        let fallback = claim.summary.as_deref().or(claim.target.as_deref()).and_then(|it| it.lines().next());
        claim.title = clipped(fallback.unwrap_or_default(), 120);
    }
    claim.target = claim.target.map(bare);
    claim.failing_input = claim.failing_input.map(bare);
    claim.tidy();
    let evidence = [&claim.target, &claim.failing_input, &claim.script, &claim.property_test];
    if claim.title.is_empty() || evidence.iter().all(|part| part.is_none()) {
        return Err(ReadError::NotAReport);
    }
    Ok(claim)
}

/// A value that is one code span and nothing else, without its backticks.
fn bare(value: String) -> String {
    let inside = value.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inside.filter(|it| !it.contains('`')).map_or_else(|| value.clone(), str::to_owned)
}

/// The top-level blocks of a document, with their places in it.
fn blocks(text: &str) -> Vec<(Block, Range<usize>)> {
    let mut blocks = Vec::new();
    let mut depth = 0_usize;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 {
                    blocks.push((block_of(tag, &text[range.clone()]), range));
                }
                depth += 1;
            }
            Event::End(_) => depth = depth.saturating_sub(1),
            Event::Text(piece) if depth == 1 => {
                if let Some((Block::Code { code, .. }, _)) = blocks.last_mut() {
                    code.push_str(&piece);
                }
            }
            _ => {}
        }
    }
    blocks
}

fn block_of(tag: Tag<'_>, raw: &str) -> Block {
    let code =
        |info: &str| Block::Code { language: search_words(info).next().unwrap_or_default(), code: String::new() };
    match tag {
        // A rule straight under the fields, or front matter, is not meant as a heading.
        Tag::Heading { level, .. } if raw.starts_with('#') || !raw.lines().any(|line| FIELD.is_match(line)) => {
            Block::Heading(level)
        }
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => code(&info),
        Tag::CodeBlock(CodeBlockKind::Indented) => code(""),
        _ => Block::Prose,
    }
}

fn section_of(heading: &str) -> Option<Section> {
    const CUES: &[(Section, &[&str])] = &[
        (Section::Argument, &["why", "analysis", "cause", "impact", "explanation"]),
        (Section::Fix, &["fix", "patch", "solution", "remediation"]),
        (Section::Script, &["repro"]),
        (Section::Input, &["input", "counterexample", "falsifying"]),
        (Section::Test, &["property", "test", "hypothesis"]),
        (Section::Summary, &["summary", "description", "overview", "problem"]),
    ];
    let words: Vec<String> = search_words(heading).collect();
    let is_cue = |cue: &&str| words.iter().any(|word| word.starts_with(cue));
    CUES.iter().find(|(_, cues)| cues.iter().any(is_cue)).map(|(section, _)| *section)
}

fn append(field: &mut Option<String>, text: &str) {
    match field {
        _ if text.trim().is_empty() => {}
        Some(existing) => existing.extend(["\n\n", text]),
        None => *field = Some(text.to_owned()),
    }
}

struct Reader {
    claim: Claim,
    section: Section,
    /// The level of the heading that opened the section.
    level: Option<HeadingLevel>,
    /// The failing input was announced, and is the next block.
    wants_input: bool,
}

impl Reader {
    fn heading(&mut self, level: HeadingLevel, raw: &str) {
        let words = raw.lines().next().unwrap_or_default().trim_matches(['#', ' ', '\t']);
        let named = section_of(words);
        let is_title = level == HeadingLevel::H1 || named.is_none() || TITLE_PREFIX.is_match(words);
        self.wants_input = false;
        if self.claim.title.is_empty() && self.level.is_none() && is_title {
            self.claim.title = clipped(&TITLE_PREFIX.replace(words, ""), 300);
        } else if named != Some(Section::Input) && self.level.is_some_and(|open| level > open) {
            self.keep_prose(raw);
        } else {
            self.section = named.unwrap_or(Section::Argument);
            self.level = Some(level);
            if self.section == Section::Argument && (named.is_none() || self.claim.argument.is_some()) {
                self.keep_prose(raw);
            }
        }
    }

    fn code(&mut self, language: &str, code: &str, raw: &str) {
        let claim = &mut self.claim;
        let is_diff =
            ["diff", "patch"].contains(&language) || code.starts_with("--- ") || code.starts_with("diff --git");
        let is_output = ["", "text", "txt", "console", "output", "json"].contains(&language);
        let program = match self.section {
            Section::Test => Some(&mut claim.property_test),
            Section::Script | Section::Opening => Some(&mut claim.script),
            _ => None,
        };
        if std::mem::take(&mut self.wants_input) || self.section == Section::Input {
            append(&mut claim.failing_input, code);
        } else if is_diff && (claim.patch.is_none() || !claim.fix.as_deref().is_some_and(|it| ALTERNATIVE.is_match(it)))
        {
            // Several diffs are one patch, unless the prose offers them as alternatives.
            let patch = claim.patch.get_or_insert_default();
            patch.extend([code, "\n"]);
        } else if let Some(program) = program {
            if is_output && program.is_some() {
                append(&mut claim.output, code);
            } else {
                append(program, code);
                claim.language = claim.language.take().or((!is_output).then(|| language.to_owned()));
            }
        } else {
            self.keep_prose(raw);
        }
    }

    fn prose(&mut self, raw: &str) {
        if std::mem::take(&mut self.wants_input) && !FIELD.is_match(raw.lines().next().unwrap_or_default()) {
            return append(&mut self.claim.failing_input, raw);
        }
        let mut rest = Vec::new();
        let mut in_input = false;
        for line in raw.lines() {
            let field = FIELD.captures(line).map(|found| (found[1].to_lowercase(), found[2].to_owned()));
            let value =
                |text: &str| if line.starts_with('|') { text.trim_matches(['|', ' ']) } else { text.trim() }.to_owned();
            match field {
                Some((name, text)) if self.field(&name, &value(&text)) => in_input = is_input_field(&name),
                _ if in_input => {
                    let input = self.claim.failing_input.get_or_insert_default();
                    input.extend([if input.is_empty() { "" } else { "\n" }, line]);
                    self.wants_input = false;
                }
                _ if line.chars().all(|c| "-|: ".contains(c)) && self.section == Section::Opening => {}
                _ => rest.push(line),
            }
        }
        self.keep_prose(&rest.join("\n"));
    }

    /// Takes a field, unless it was given before or stands where it is more likely prose.
    fn field(&mut self, name: &str, value: &str) -> bool {
        let claim = &mut self.claim;
        let in_front = matches!(self.section, Section::Opening | Section::Summary);
        let given = Some(value.to_owned()).filter(|it| !it.is_empty());
        match name {
            _ if is_input_field(name) && claim.failing_input.is_none() => {
                self.wants_input = given.is_none() || value.ends_with(':');
                claim.failing_input = given;
            }
            "target" | "function" | "component" if in_front && claim.target.is_none() => claim.target = given,
            "severity" | "priority" if claim.severity.is_none() => {
                claim.severity = search_words(value).find_map(|word| word.parse::<Severity>().ok());
                return claim.severity.is_some();
            }
            "bug type" | "type" | "category" if in_front && claim.types.is_empty() && given.is_some() => {
                claim.types = search_words(value).filter_map(|word| word.parse().ok()).collect();
                if claim.types.is_empty() {
                    claim.types.push(BugType::Other);
                }
            }
            "seed" if claim.seed.is_none() => claim.seed = given.map(|it| it.replace('`', "")),
            // Agents invent dates; the run has the real time.
            "date" if in_front => {}
            _ => return false,
        }
        true
    }

    fn keep_prose(&mut self, text: &str) {
        let claim = &mut self.claim;
        let field = match self.section {
            Section::Opening | Section::Summary => &mut claim.summary,
            Section::Input => &mut claim.failing_input,
            Section::Fix => &mut claim.fix,
            // "Output:" and the like only announce the block that follows.
            Section::Test | Section::Script if text.len() < 40 && text.trim_end_matches('*').ends_with(':') => return,
            Section::Test | Section::Script | Section::Argument => &mut claim.argument,
        };
        append(field, text);
    }
}

fn is_input_field(name: &str) -> bool {
    name.contains("failing") || name.contains("example")
}
