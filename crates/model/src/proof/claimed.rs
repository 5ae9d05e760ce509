//! What a report's own text gives away: the words that it puts in the project's mouth, and whether its tests run the
//! real code.

use regex::Regex;

use super::{Contract, code_context::MOST_QUOTES};
use crate::{
    findings::{claim::Claim, replay_summary::Doubt},
    pattern,
    text::Pattern,
};

const MOST_TEXT: usize = 20_000;
/// How many bytes before a quote its source may be named.
const LEAD: usize = 160;
/// Fewer words are found everywhere.
const FEWEST_WORDS: usize = 3;

static QUOTED: Pattern = pattern!(
    r#"(?m)"""(?s:(.{1,1200}?))(?:"""|```)|(?:^[ \t]*>.*\n?)+|`([^`\n]+)`|["“]([^"“”\n]{1,600})["”]|^[ \t]*(?:#|//) (.+)"#
);
static SOURCE: Pattern = pattern!(
    r"(?i)\b(doc\w*|readme|manual|comments?|states?|stated|says?|promises?|claims?|guarantees?|specifies|describes?|contract)\b"
);
static HINT_SOURCE: Pattern = pattern!(r"(?i)\b(type hints?|annotat\w+|signature|typed)\b");
static HINT: Pattern = pattern!(r"->\s*\w|\w: *[A-Za-z_]");
static DEFINITION: Pattern = pattern!(r"(?m)^(?:def|class|fn|func|function) +(\w+)");
static MOCK: Pattern =
    pattern!(r"\b(Magic|Async)?Mock\(|\bpatch(\.object)?\(|monkeypatch\.setattr|\b(jest|vi)\.(mock|spyOn)\(");

/// Words that a report attributes to the project.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cited {
    pub text: String,
    /// It is given as a type hint, and so is code that makes a promise.
    pub is_hint: bool,
}

words! {
    /// What a test runs in the place of the real code.
    StandIn {
        Copy "copy" "The test defines its own copy of the target",
        MockedTarget "mocked_target" "The test mocks the target itself",
        Mocks "mocks" "The test runs the target among mocks",
    }
}

impl Claim {
    /// The last name in the target's path or, for a special method, its class's. Then the name before that one.
    pub fn target_name(&self) -> Option<(&str, Option<&str>)> {
        if self.signature.is_some() {
            return None;
        }
        let path = *self.target_paths().first()?;
        let mut names = path.rsplit(['.', ':', '/']).filter(|it| !it.is_empty()).skip_while(|it| it.ends_with("__"));
        Some((names.next()?, names.next()))
    }

    /// In quotation marks, as a block quote or as a docstring, soon after a word that names the docs.
    pub fn cited(&self) -> Vec<Cited> {
        let mut all: Vec<Cited> = Vec::new();
        for text in [&self.summary, &self.argument].into_iter().flatten() {
            let text = &text[..text.floor_char_boundary(MOST_TEXT)];
            for found in QUOTED.captures_iter(text) {
                let start = found.get_match().start();
                let lead = &text[text.ceil_char_boundary(start.saturating_sub(LEAD))..start];
                let inner = found.iter().flatten().last().map_or("", |it| it.as_str());
                let words: Vec<&str> =
                    inner.lines().flat_map(|it| it.trim_start_matches([' ', '>']).split_whitespace()).collect();
                let is_hint = found.get(2).is_some();
                let is_cited = match is_hint {
                    true => HINT_SOURCE.is_match(lead) && HINT.is_match(inner),
                    false => {
                        SOURCE.is_match(lead)
                            && words.iter().filter(|it| it.contains(char::is_alphabetic)).count() >= FEWEST_WORDS
                    }
                };
                let text = words.join(" ").trim_matches(['"', '“', '”', '*']).to_owned();
                if is_cited && text.len() <= 1_200 && all.iter().all(|it| !it.text.contains(&text)) {
                    all.push(Cited { text, is_hint });
                }
            }
        }
        all.truncate(MOST_QUOTES);
        all
    }

    /// Those that its text and the target's definition give away. The manual can make any target public.
    pub fn doubts(&self, contract: Option<&Contract>, is_in_manual: bool) -> Vec<Doubt> {
        static PRIVATE_NAME: Pattern = pattern!(r"[.:]_[A-Za-z]\w*(\(\))?$");
        let is_private = match contract.and_then(|contract| contract.is_exported) {
            Some(is_exported) => !is_exported,
            None => self.target_paths().first().is_some_and(|path| PRIVATE_NAME.is_match(path)),
        };

        let mut doubts = Vec::new();
        if matches!(self.stand_in(), Some(StandIn::Mocks | StandIn::MockedTarget)) {
            doubts.push(Doubt::Mocks);
        }
        if is_private && !is_in_manual {
            doubts.push(Doubt::PrivateTarget);
        }
        doubts
    }

    /// Of its property test or, lacking that, of its script.
    pub fn stand_in(&self) -> Option<StandIn> {
        let code = self.property_test.as_deref().or(self.script.as_deref())?;
        let (name, _) = self.target_name().filter(|it| code.contains(it.0)).unwrap_or_default();
        let holds = |pattern: &str| {
            !name.is_empty()
                && Regex::new(&pattern.replace("NAME", &regex::escape(name))).is_ok_and(|it| it.is_match(code))
        };
        if DEFINITION.captures_iter(code).any(|defined| defined[1] == *name) {
            Some(StandIn::Copy)
        } else if !MOCK.is_match(code) {
            None
        } else if holds(r#"\b(patch|patch\.object|setattr|mock|spyOn)\(([\w.]+, *)?["']([\w.]+\.)?NAME["']"#) {
            Some(StandIn::MockedTarget)
        } else {
            Some(StandIn::Mocks)
        }
    }
}
