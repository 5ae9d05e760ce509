//! Code as HTML, coloured by a few classes. Its text content is exactly the code, so it copies cleanly.

use std::sync::LazyLock;

use casebook_islands::kit::escape;
use quick_cache::sync::Cache;
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

/// Beyond these, untrusted code is shown plain rather than given to the grammar's patterns.
const MAX_CODE: usize = 30_000;
const MAX_LINE: usize = 500;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "comment"),
        ("string", "string"),
        ("constant", "number"),
        ("keyword.control", "keyword"),
        ("keyword.other", "keyword"),
        ("storage", "keyword"),
        ("entity.name", "name"),
    ];
    classes.into_iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class))).collect()
});

/// Loads the commonest grammar, so that the first reader does not wait for it.
pub fn warm_up() {
    highlight("import os\n\n@given(x=1.5)\ndef test(x):\n    assert f'{x}' == \"a\"  # b\n", "python");
}

pub fn highlight(code: &str, language: &str) -> String {
    let is_tame = code.len() <= MAX_CODE && code.lines().all(|line| line.len() <= MAX_LINE);
    match language {
        "diff" => diff(code),
        _ if !is_tame => escape(code),
        "typescript" | "ts" => remembered(code, "js"),
        _ => remembered(code, language),
    }
}

/// Colouring takes most of a page's time, and a team reads the same few findings again and again.
fn remembered(code: &str, language: &str) -> String {
    static RECENT: LazyLock<Cache<(String, String), String>> = LazyLock::new(|| Cache::new(128));
    let key = (code.to_owned(), language.to_owned());
    RECENT.get(&key).unwrap_or_else(|| {
        let html = source(code, language).unwrap_or_else(|| escape(code));
        RECENT.insert(key, html.clone());
        html
    })
}

fn source(code: &str, language: &str) -> Option<String> {
    if language.is_empty() {
        return None;
    }
    let mut parser = ParseState::new(SYNTAXES.find_syntax_by_token(language)?);
    let mut stack = ScopeStack::new();
    let mut html = String::new();
    for line in code.split_inclusive('\n') {
        for (text, change) in ScopeRegionIterator::new(&parser.parse_line(line, &SYNTAXES).ok()?, line) {
            stack.apply(change).ok()?;
            let class =
                stack.as_slice().iter().rev().find_map(|scope| CLASSES.iter().find(|it| it.0.is_prefix_of(*scope)));
            let class = if text.is_empty() { None } else { class };
            match class {
                Some((_, class)) => html.extend(["<span class=\"", class, "\">", &escape(text), "</span>"]),
                None => html.push_str(&escape(text)),
            }
        }
    }
    Some(html)
}

fn diff(patch: &str) -> String {
    let line = |line: &str| {
        let class = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', b'@', ..] => "line comment",
            [b'+', ..] => "line added",
            [b'-', ..] => "line removed",
            _ => "line",
        };
        format!("<span class=\"{class}\">{}</span>", escape(line))
    };
    patch.split_inclusive('\n').map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::highlight;

    #[test]
    fn code_is_coloured_and_stays_text() {
        let html = highlight("import os\nx = '<b>' # <i>\n", "python");
        assert!(html.contains("<span class=\"keyword\">import</span>"), "{html}");
        for language in ["python", "diff", "no such language", ""] {
            let html = highlight("+x = '<b>' # <i>\n", language);
            assert!(!html.contains("<b>") && !html.contains("<i>"), "{html}");
        }
    }
}
