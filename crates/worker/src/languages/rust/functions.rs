//! Finding Rust's functions by their tokens, so that those in a macro's call or definition are found too.

use std::ops::Range;

use casebook_model::{pattern, text::Pattern};
use tree_sitter::Node;

use crate::languages::source_text::{Span, Syntax, ancestors};

pub struct Function {
    pub span: Span,
    /// Its attributes and what else stands before `fn`.
    pub head: String,
    /// The name of the nearest macro whose call holds it.
    pub in_macro: Option<String>,
    /// It is in the body of another function.
    pub is_nested: bool,
    pub parameters: Vec<String>,
    /// Empty if it returns nothing.
    pub returns: String,
    /// With its braces.
    pub body: Range<usize>,
}

impl Function {
    pub fn is_test(&self) -> bool {
        static ATTRIBUTE: Pattern = pattern!(r"#\[(\w+::)*(\w*test|quickcheck|test_case)\b");
        ATTRIBUTE.is_match(&self.head) || (self.in_macro.as_deref() == Some("quickcheck") && !self.is_nested)
    }
}

/// Those with a body, in the order of the text.
pub fn functions(syntax: &Syntax<'_>) -> Vec<Function> {
    let mut found: Vec<Function> =
        syntax.all("fn").into_iter().filter_map(|keyword| function(syntax, keyword)).collect();
    let mut end_of_outer = 0;
    for function in &mut found {
        function.is_nested = function.body.start < end_of_outer;
        end_of_outer = end_of_outer.max(function.body.end);
    }
    found
}

fn function(syntax: &Syntax<'_>, keyword: Node<'_>) -> Option<Function> {
    let mut rest = std::iter::successors(keyword.next_sibling(), Node::next_sibling).take_while(|it| it.kind() != ";");
    let name = rest.next().filter(|name| name.kind() == "identifier")?;

    let mut open_angles = 0;
    let parameters = rest.find(|token| {
        let text = syntax.of(*token);
        if token.child_count() == 0 && text != "->" {
            open_angles += text.matches('<').count() as i32 - text.matches('>').count() as i32;
        }
        open_angles == 0 && text.starts_with('(')
    })?;
    let body = rest.find(|token| syntax.of(*token).starts_with('{'))?;

    let start = start_of_item(syntax, keyword);
    let between = &syntax.text[parameters.end_byte()..body.start_byte()];
    let returns = between.split("where").next().unwrap_or_default().trim().trim_start_matches("->").trim();
    Some(Function {
        span: Span { name: syntax.of(name).into(), bytes: start..body.end_byte() },
        head: syntax.text[start..keyword.start_byte()].into(),
        in_macro: macro_around(syntax, keyword),
        is_nested: false,
        parameters: split_list(inside(syntax.of(parameters))).into_iter().map(str::to_owned).collect(),
        returns: returns.into(),
        body: body.byte_range(),
    })
}

fn start_of_item(syntax: &Syntax<'_>, keyword: Node<'_>) -> usize {
    match keyword.parent() {
        Some(item) if item.kind() == "function_item" => syntax.start_with_comments(item),
        _ => {
            let before = std::iter::successors(keyword.prev_sibling(), Node::prev_sibling);
            let own = before.take_while(|token| !syntax.of(*token).starts_with(['{', ';']));
            own.last().unwrap_or(keyword).start_byte()
        }
    }
}

pub fn macro_around(syntax: &Syntax<'_>, node: Node<'_>) -> Option<String> {
    let call = ancestors(node).find(|above| above.kind() == "macro_invocation")?;
    syntax.field(call, "macro").rsplit("::").next().map(str::to_owned)
}

/// Without its first and last letter, which are brackets.
pub fn inside(bracketed: &str) -> &str {
    let mut letters = bracketed.trim().chars();
    letters.next();
    letters.next_back();
    letters.as_str()
}

/// The places of the letters that are in no brackets, string or character.
pub fn outer_letters(text: &str) -> Vec<(usize, char)> {
    static TOKEN: Pattern =
        pattern!(r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\[^u]|\\u\{\w+\})'|//[^\n]*|->|=>|<<| <=? | >[>=]? |::|."#);
    let mut open = Vec::new();
    let mut found = Vec::new();
    for token in TOKEN.find_iter(text) {
        match token.as_str() {
            bracket @ ("(" | "[" | "{" | "<") => open.push(bracket),
            ">" if open.last() == Some(&"<") => _ = open.pop(),
            // A `<` that is still open was a comparison.
            ")" | "]" | "}" => while open.pop() == Some("<") {},
            letter if open.is_empty() && letter.len() == 1 => {
                found.extend(letter.chars().map(|it| (token.start(), it)))
            }
            _ => {}
        }
    }
    found
}

/// The parts between its outer commas.
pub fn split_list(text: &str) -> Vec<&str> {
    let commas = outer_letters(text).into_iter().filter(|(_, letter)| *letter == ',').map(|(at, _)| at);
    let mut parts = Vec::new();
    let mut start = 0;
    for end in commas.chain([text.len()]) {
        parts.push(text[start..end].trim());
        start = end + 1;
    }
    parts.retain(|part| !part.is_empty());
    parts
}

/// What stands before and after its first outer colon.
pub fn split_pair(text: &str) -> Option<(&str, &str)> {
    let (at, _) = outer_letters(text).into_iter().find(|(_, letter)| *letter == ':')?;
    Some((text[..at].trim(), text[at + 1..].trim()))
}

/// A variable that a parameter brings.
pub struct Binding {
    pub name: String,
    pub is_mut: bool,
}

/// Of a parameter such as `(a, mut b): T`, `x in 0..9` or `#[strategy(0..9)] x: u8`.
pub fn bindings(parameter: &str) -> Vec<Binding> {
    static NOT_PATTERN: Pattern = pattern!(r"(?m)^\s*//.*|^\s*#\[.*\]\s|&\s*('\w+\s+)?(mut\s+)?");
    static NAME: Pattern = pattern!(r"\b(mut\s+)?([a-z_]\w*)\b(\s*:)?");
    let parameter = NOT_PATTERN.replace_all(parameter, "");
    let drawn = parameter.split(" in ").next().unwrap_or_default();
    let pattern = split_pair(drawn).map_or(drawn, |(pattern, _)| pattern);

    let names =
        NAME.captures_iter(pattern).filter(|found| found.get(3).is_none() && !["_", "ref"].contains(&&found[2]));
    names.map(|found| Binding { name: found[2].into(), is_mut: found.get(1).is_some() }).collect()
}
