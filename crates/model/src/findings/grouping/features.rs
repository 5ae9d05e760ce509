//! Reducing a report to the parts that stay the same when the same bug is found again.

use std::{collections::HashSet, sync::LazyLock};

use super::{
    Fingerprint, Set,
    failure::{self, Failure},
};
use crate::{
    findings::claim::Claim,
    pattern,
    text::{Pattern, code_spans},
};

/// Bounds on the work and the storage that one report can cause.
const MAX_TEXT: usize = 8_000;
const MAX_FEATURES: usize = 80;

const FILLER: &str = "a an the of to in on for and or with without is are be been was were it its this that these \
    those when which while as at by from into than then instead but not no non do does did should would could can \
    will has have had due if all any some such like even only also both other their there they eg etc function \
    method class module bug issue value values incorrect incorrectly cause causes causing using use used given \
    return returns fail fails failed failure violates violating expected behavior behaviour properly correctly";

static FILLER_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split(' ').collect());

/// Addresses, seeds, line numbers and paths differ between sightings of one bug.
static NOISE: Pattern = pattern!(
    r"(?i)\b0x[0-9a-f]{4,}\b|\b[0-9a-f]{12,}\b|\bseed\W{1,3}[\w-]+|\bline \d+|(\.[a-z]{1,4}):\d+(:\d+)?|(/private)?/(tmp|var|home|root|users)/[^\s'`]*|\b[a-z]:\\[^\s'`]*"
);
static DOTTED: Pattern = pattern!(r"\b\w+((\.|::)[A-Za-z_]\w*)+");
static WORD: Pattern = pattern!(r"[A-Z]?[a-z]+|[A-Z]+|[\p{L}&&[^A-Za-z]]+");
static ARGUMENT_NAME: Pattern = pattern!(r"\b\w+\s*=");
static VALUE: Pattern = pattern!(r#""[^"]*"|'[^']*'|-?\d+\.\d+([eE][+-]?\d+)?|-?\d+|[A-Za-z_]\w*|\[\]|\{\}"#);
static FENCED: Pattern = pattern!(r"(?s)```.*?```");
static EXCEPTION: Pattern = pattern!(r"\b[A-Z]\w*(Error|Exception)\b");
static DEFINITION: Pattern = pattern!(r"\b(?:def|fn|function|func(?: \([^)]*\))?) +(\w+)");

impl Fingerprint {
    /// `module` is the target of the finding's run. A report that names only that names no function.
    pub fn of(claim: &Claim, module: Option<&str>) -> Self {
        let paths = claim.target_paths();
        let named =
            paths.iter().filter(|path| Some(**path) != module).filter_map(|path| path.rsplit(['.', ':', '/']).next());
        let path_words = words(&paths.join(" "));
        let prose = |text: &str| -> Set {
            let all = words(&DOTTED.replace_all(&quiet(text), " "));
            all.difference(&path_words).cloned().collect()
        };
        let mut print = Self {
            functions: named.map(str::to_lowercase).collect(),
            title: prose(&claim.title),
            summary: prose(claim.summary.as_deref().unwrap_or_default()),
            input: input_kinds(&quiet(claim.failing_input.as_deref().unwrap_or_default())),
            ..Self::default()
        };
        if claim.signature.is_none()
            && let Some(argument) = claim.argument.as_deref()
        {
            let argued = prose(&FENCED.replace_all(head(argument), " "));
            let all = print.title.iter().chain(&print.summary).chain(&argued);
            print.prose = all.map(|word| (super::hash(&[word]) >> 32) as u16).collect();
        }
        let headline = claim.headline();
        let exceptions =
            EXCEPTION.find_iter(head(&headline)).map(|it| it.as_str()).filter(|it| *it != "AssertionError");
        print.exceptions = exceptions.take(8).map(str::to_owned).collect();
        if let Some(signature) = &claim.signature {
            let place = failure::without_position(claim.target.as_deref().unwrap_or_default());
            print.signature = Some(super::hash(&[&place, &failure::indexed(signature)]));
            print.failure = Some(Failure::of(claim, signature));
            print.functions = Set::from([place]);
        }
        print.read_patch(head(claim.patch.as_deref().unwrap_or_default()));
        print
    }

    /// False for a tool's failure that an earlier version stored, which [`Fingerprint::of`] its claim completes.
    pub fn is_whole(&self) -> bool {
        self.signature.is_some() == self.failure.is_some()
    }

    /// Give it those of one run, with the names of its tests.
    pub fn set_apart<'a>(all: impl Iterator<Item = &'a mut Self>, tests: impl Iterator<Item = &'a str>) {
        Failure::set_apart(all.filter_map(|it| it.failure.as_mut()).collect(), tests);
    }

    fn read_patch(&mut self, patch: &str) {
        let mut function = None;
        let mut added = String::new();
        for line in patch.lines().filter(|line| !line.starts_with("+++") && !line.starts_with("---")) {
            if line.starts_with("@@") {
                function = None;
            }
            if !line.starts_with('+')
                && let Some(found) = DEFINITION.captures(line)
            {
                // Every class has these, so they do not tell one place from another.
                function =
                    Some(found[1].to_lowercase()).filter(|name| !["__init__", "new", "main"].contains(&name.as_str()));
            }
            if let Some(code) = line.strip_prefix('+') {
                added.extend([code.split('#').next().unwrap_or_default(), " "]);
            } else if let Some(code) = line.strip_prefix('-') {
                let code: String = code.split_whitespace().flat_map(str::chars).take(120).collect();
                // Short lines, such as `return x`, are found everywhere.
                if code.len() >= 16 && self.removed.len() < MAX_FEATURES {
                    self.removed.insert(code);
                }
            } else {
                continue;
            }
            self.functions.extend(function.clone());
        }
        self.added = words(&added);
    }
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TEXT)]
}

pub(super) fn quiet(text: &str) -> String {
    NOISE.replace_all(head(text), " ").into_owned()
}

fn words(text: &str) -> Set {
    let lower = WORD.find_iter(text).map(|word| word.as_str().to_lowercase());
    let telling = lower.filter(|word| word.len() > 1 && !FILLER_WORDS.contains(word.as_str()));
    telling.take(MAX_FEATURES).map(|word| stem(&word).to_owned()).collect()
}

fn stem(word: &str) -> &str {
    const ENDINGS: &[&str] = &[
        "ations", "ation", "ators", "ator", "ating", "ates", "ated", "ate", "ing", "ies", "ed", "es", "ly", "s", "e",
        "y",
    ];
    if word.ends_with("ss") {
        return word;
    }
    ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending)).find(|stem| stem.len() >= 3).unwrap_or(word)
}

/// `1.5` and `42.7` are one kind of input; `inf` is another.
fn input_kinds(input: &str) -> Set {
    let code = if input.contains('`') { code_spans(input).collect::<Vec<_>>().join(" ") } else { input.to_owned() };
    let values = ARGUMENT_NAME.replace_all(&code, " ");
    VALUE.find_iter(&values).filter_map(|value| kind_of(value.as_str())).map(str::to_owned).collect()
}

fn kind_of(value: &str) -> Option<&'static str> {
    let special = |text: &str| match text.trim_start_matches('-').to_lowercase().as_str() {
        "inf" | "infinity" => Some("infinity"),
        "nan" => Some("nan"),
        _ => None,
    };
    if value.starts_with(['"', '\'']) {
        let text = &value[1..value.len() - 1];
        return special(text).or(Some(match text {
            "" => "empty text",
            _ if !text.is_ascii() => "non-ascii text",
            _ if text.contains('\\') => "escapes",
            _ if text.trim().is_empty() => "blank text",
            _ if text.parse::<f64>().is_ok() => "digits",
            _ => "text",
        }));
    }
    special(value).or_else(|| match (value, value.parse::<f64>()) {
        (_, Ok(number)) if value.contains('.') => Some(if number.fract() == 0.0 { "whole float" } else { "fraction" }),
        (_, Ok(0.0)) => Some("zero"),
        (_, Ok(number)) => Some(if number < 0.0 { "negative" } else { "integer" }),
        ("None" | "null" | "nil" | "undefined", _) => Some("none"),
        ("True" | "true", _) => Some("true"),
        ("False" | "false", _) => Some("false"),
        ("[]" | "{}", _) => Some("empty collection"),
        _ => None,
    })
}
