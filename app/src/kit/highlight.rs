//! Code as HTML, coloured by a few classes. Its text content is exactly the code, so it copies cleanly.

use std::sync::LazyLock;

use casebook_islands::kit::escape;
use quick_cache::sync::Cache;
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

/// Beyond these, untrusted code is shown plain rather than given to the grammar's patterns.
pub const MAX_CODE: usize = 30_000;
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

/// A stretch of code, with the class that colours it.
pub struct Token<'a> {
    pub text: &'a str,
    pub class: Option<&'static str>,
}

impl Token<'_> {
    pub fn html(&self) -> String {
        match self.class {
            Some(class) => format!("<span class=\"{class}\">{}</span>", escape(self.text)),
            None => escape(self.text),
        }
    }
}

/// `language` is a language's name, or the path of a file in it.
pub fn highlight(code: &str, language: &str) -> String {
    remembered(code, language, || tokens(code, language).iter().map(Token::html).collect())
}

/// Colouring takes most of a page's time, and a team reads the same few findings again and again.
pub fn remembered(code: &str, language: &str, render: impl FnOnce() -> String) -> String {
    static RECENT: LazyLock<Cache<(String, String), String>> = LazyLock::new(|| Cache::new(128));
    if code.len() > MAX_CODE {
        return render();
    }
    let key = (code.to_owned(), language.to_owned());
    RECENT.get(&key).unwrap_or_else(|| {
        let html = render();
        RECENT.insert(key, html.clone());
        html
    })
}

/// Together they are exactly the code. Code that cannot be coloured is one plain token.
pub fn tokens<'a>(code: &'a str, language: &str) -> Vec<Token<'a>> {
    coloured(code, language).unwrap_or_else(|| vec![Token { text: code, class: None }])
}

fn coloured<'a>(code: &'a str, language: &str) -> Option<Vec<Token<'a>>> {
    if code.len() > MAX_CODE || code.lines().any(|line| line.len() > MAX_LINE) {
        return None;
    }
    let syntax = match language.rsplit('.').next()? {
        "" => return None,
        "typescript" | "ts" | "tsx" | "jsx" | "mjs" | "cjs" => "js",
        "pyi" | "pyx" => "py",
        other => other,
    };
    let mut parser = ParseState::new(SYNTAXES.find_syntax_by_token(syntax)?);
    let mut stack = ScopeStack::new();
    let mut tokens = Vec::new();
    let mut at = 0;
    for line in code.split_inclusive('\n') {
        for (text, change) in ScopeRegionIterator::new(&parser.parse_line(line, &SYNTAXES).ok()?, line) {
            stack.apply(change).ok()?;
            let class =
                stack.as_slice().iter().rev().find_map(|scope| CLASSES.iter().find(|it| it.0.is_prefix_of(*scope)));
            if !text.is_empty() {
                tokens.push(Token { text: &code[at..at + text.len()], class: class.map(|(_, class)| *class) });
            }
            at += text.len();
        }
    }
    Some(tokens)
}

#[cfg(test)]
mod tests {
    use super::highlight;

    #[test]
    fn code_is_coloured_and_stays_text() {
        let html = highlight("import os\nx = '<b>' # <i>\n", "python");
        assert!(html.contains("<span class=\"keyword\">import</span>"), "{html}");
        for language in ["python", "no such language", ""] {
            let html = highlight("+x = '<b>' # <i>\n", language);
            assert!(!html.contains("<b>") && !html.contains("<i>"), "{html}");
        }
    }
}
