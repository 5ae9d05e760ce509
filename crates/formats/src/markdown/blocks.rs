//! A document as its front matter and a row of headings, code and prose.

use casebook_model::{
    pattern,
    text::{Pattern, search_words},
};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::words::{self, Section};
use crate::pasted::{self, ODD_SPACES};

/// That of a line in bold, or with a colon, that is used as a heading.
pub const LABEL_LEVEL: usize = 7;

static FRONT_MATTER: Pattern =
    pattern!(r"(?s)\A\s*(?:---|\+\+\+) *\n([\w-]+ *[:=].*?)\n(?:---|\+\+\+|\.\.\.) *(?:\n|\z)");
static ENTRY: Pattern = pattern!(r#"(?m)^([\w -]+?) *[:=] *(?:[>|]-?\n +)?(\S.*)$"#);
static LABEL: Pattern = pattern!(r"^(?:\*\*|__)([^*_`]{2,40}?):?(?:\*\*|__):? *(.*)$|^([A-Z][A-Za-z ]{2,30}):$");
static COMMENT: Pattern = pattern!(r"(?s)\A<!--.*-->\z");
static FOLD: Pattern = pattern!(r"(?i)\A(?:\s*</?details[^>]*>|\s*<summary>.*</summary>)+\z");
static WRAPPED: Pattern = pattern!(r"\A\s*(?:```+|~~~+) *(?:markdown|md) *\n");

#[derive(Debug, Clone)]
pub struct Code {
    pub language: String,
    pub text: String,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Heading {
        level: usize,
        words: String,
    },
    Code(Code),
    /// With the code that a list or a quotation holds.
    Prose(Vec<Code>),
}

#[derive(Debug, Clone)]
pub struct Block {
    pub kind: Kind,
    /// As it was written.
    pub raw: String,
}

impl Block {
    pub fn heading(&self) -> Option<(usize, &str)> {
        if let Kind::Heading { level, words } = &self.kind { Some((*level, words)) } else { None }
    }
}

pub struct Document {
    /// Its keys in lower case, with their values.
    pub front_matter: Vec<(String, String)>,
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn of(text: &str) -> Self {
        let text = with_plain_layout(if WRAPPED.is_match(text) { pasted::unfenced(text) } else { text });
        let front = FRONT_MATTER.captures(&text);
        let entries = front.iter().flat_map(|it| it.get(1)).flat_map(|it| ENTRY.captures_iter(it.as_str()));
        let entry = |it: regex::Captures| {
            let value = it[2].trim();
            let unquoted = ['"', '\''].iter().find_map(|quote| value.strip_prefix(*quote)?.strip_suffix(*quote));
            (it[1].to_lowercase().replace(['_', '-'], " "), unquoted.unwrap_or(value).to_owned())
        };
        Self {
            front_matter: entries.map(entry).collect(),
            blocks: blocks(&text[front.as_ref().map_or(0, |it| it[0].len())..]),
        }
    }

    /// As a forge keeps one, which its front matter shows.
    pub fn is_template(&self) -> bool {
        ["name", "about"].iter().all(|key| self.front_matter.iter().any(|it| it.0 == *key))
    }
}

/// Odd spaces in code may be the very input that fails, unless they indent it. Elsewhere they are from pasting.
fn with_plain_layout(text: &str) -> String {
    if text.is_ascii() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut in_fence = false;
    for line in text.split_inclusive('\n') {
        let rest =
            line.trim_start_matches(|c| c == ' ' || c == '\u{200b}' || c == '\u{feff}' || ODD_SPACES.contains(&c));
        plain.extend(line[..line.len() - rest.len()].chars().filter(|c| c.is_whitespace()).map(|_| ' '));
        let is_fence = rest.starts_with("```") || rest.starts_with("~~~");
        in_fence ^= is_fence;
        for (index, part) in rest.split_inclusive('`').enumerate() {
            let is_code = !is_fence && (in_fence || index % 2 == 1);
            plain.extend(part.chars().map(|c| if !is_code && ODD_SPACES.contains(&c) { ' ' } else { c }));
        }
    }
    plain
}

fn blocks(text: &str) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut depth = 0_usize;
    let mut in_code = false;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match (event, blocks.last_mut().map(|it| &mut it.kind)) {
            (Event::Start(tag), last) => {
                let raw = text[range].trim_end();
                let kind = kind_of(&tag, raw);
                in_code = matches!(kind, Kind::Code(_));
                match (kind, last) {
                    (kind, _) if depth == 0 => blocks.push(Block { kind, raw: raw.into() }),
                    (Kind::Code(code), Some(Kind::Prose(held))) => held.push(code),
                    _ => {}
                }
                depth += 1;
            }
            (Event::End(_), _) => (depth, in_code) = (depth.saturating_sub(1), false),
            (Event::Text(piece), Some(Kind::Code(code))) if in_code => code.text.push_str(&piece),
            (Event::Text(piece), Some(Kind::Prose(held))) if in_code => {
                held.iter_mut().next_back().into_iter().for_each(|code| code.text.push_str(&piece))
            }
            _ => {}
        }
    }
    blocks.retain(|it| !COMMENT.is_match(&it.raw) && !FOLD.is_match(&it.raw) && it.raw != "_No response_");
    blocks.into_iter().flat_map(with_labels).collect()
}

fn kind_of(tag: &Tag<'_>, raw: &str) -> Kind {
    let code =
        |info: &str| Kind::Code(Code { language: search_words(info).next().unwrap_or_default(), text: String::new() });
    // A rule straight under fields or under a paragraph is not meant as a heading.
    let is_underlined =
        || raw.lines().count() == 2 && !raw.lines().any(|line| !words::fields(line).is_empty() || words::is_code(line));
    match tag {
        Tag::Heading { level, .. } if raw.starts_with('#') || is_underlined() => {
            let words = raw.lines().next().unwrap_or_default().trim_matches(['#', ' ', '\t']).into();
            Kind::Heading { level: *level as usize, words }
        }
        Tag::CodeBlock(CodeBlockKind::Fenced(info)) => code(info),
        Tag::CodeBlock(CodeBlockKind::Indented) => code(""),
        _ => Kind::Prose(Vec::new()),
    }
}

/// Cuts a paragraph at each line that names a section, as issue templates do in bold.
fn with_labels(block: Block) -> Vec<Block> {
    if !matches!(&block.kind, Kind::Prose(held) if held.is_empty()) {
        return vec![block];
    }
    let mut parts: Vec<Block> = Vec::new();
    for line in block.raw.lines() {
        let label = if words::fields(line).is_empty() { LABEL.captures(line.trim_end()) } else { None };
        let words = label.as_ref().and_then(|it| it.get(1).or(it.get(3))).map(|it| it.as_str());
        match (words.filter(|words| Section::of_label(words).is_some()), parts.last_mut()) {
            (Some(words), _) => {
                parts.push(Block { kind: Kind::Heading { level: LABEL_LEVEL, words: words.into() }, raw: line.into() })
            }
            (None, Some(last)) => last.raw.extend(["\n", line]),
            (None, None) => parts.push(Block { kind: Kind::Prose(Vec::new()), raw: line.into() }),
        }
    }
    parts
}

/// What follows the label in a heading of [`LABEL_LEVEL`].
pub fn after_label(raw: &str) -> String {
    let (first, rest) = raw.split_once('\n').unwrap_or((raw, ""));
    let beside = LABEL.captures(first.trim_end()).and_then(|it| it.get(2)).map_or("", |it| it.as_str());
    format!("{beside}\n{rest}").trim().into()
}
