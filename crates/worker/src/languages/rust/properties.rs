//! Finding the properties in a Rust test, in the forms that proptest and quickcheck have.

use std::ops::Range;

use super::functions::{Binding, Function, bindings, functions, inside, split_list};
use crate::languages::source_text::{Syntax, dedented};

pub struct Property {
    /// Of the test that runs it.
    pub name: String,
    pub bindings: Vec<Binding>,
    pub answer: Answer,
    /// With its braces.
    pub body: Range<usize>,
    /// The statements that its test runs first, where it is a closure.
    pub set_up: String,
}

/// How a property says whether a case passes.
#[derive(Clone, PartialEq, Eq)]
pub enum Answer {
    /// By proptest's macros.
    Proptest,
    /// It passes unless it panics.
    Nothing,
    Bool,
    /// quickcheck's `TestResult`, as the test spells it.
    TestResult(String),
}

/// In the order of the text.
pub fn properties(syntax: &Syntax<'_>) -> Vec<Property> {
    let functions = functions(syntax);
    let mut found: Vec<Property> = functions.iter().filter_map(|it| as_function(syntax, it, &functions)).collect();
    found.extend(closures(syntax, &functions));
    found.sort_by_key(|property| property.body.start);
    found
}

fn as_function(syntax: &Syntax<'_>, function: &Function, all: &[Function]) -> Option<Property> {
    let in_macro = |name: &str| function.in_macro.as_deref() == Some(name) && !function.is_nested;
    let has_attribute = |names: &[&str]| names.iter().any(|name| function.head.contains(name));
    let passed_on = format!("{} as fn(", function.span.name);
    let caller = all.iter().filter(|test| test.is_test() && syntax.text[test.body.clone()].contains(&passed_on));
    let caller = caller.min_by_key(|test| !test.body.contains(&function.body.start));

    let answer = if in_macro("proptest") || has_attribute(&["proptest]", "proptest(", "property_test"]) {
        Answer::Proptest
    } else if in_macro("quickcheck") || has_attribute(&["quickcheck]"]) || caller.is_some() {
        match function.returns.as_str() {
            "" | "()" => Answer::Nothing,
            "bool" => Answer::Bool,
            name if name.ends_with("TestResult") => Answer::TestResult(name.into()),
            _ => return None,
        }
    } else {
        return None;
    };
    Some(Property {
        name: caller.unwrap_or(function).span.name.clone(),
        bindings: function.parameters.iter().flat_map(|parameter| bindings(parameter)).collect(),
        answer,
        body: function.body.clone(),
        set_up: String::new(),
    })
}

/// As in `proptest!(|(a in 0..9)| { … })`.
fn closures(syntax: &Syntax<'_>, functions: &[Function]) -> Vec<Property> {
    let closure = |call: tree_sitter::Node<'_>| {
        let tree = call.children(&mut call.walk()).last()?;
        let tokens = Vec::from_iter(tree.children(&mut tree.walk()));
        let is_closure = |four: &&[tree_sitter::Node<'_>]| {
            four.iter().zip(['|', '(', '|', '{']).all(|(token, start)| syntax.of(*token).starts_with(start))
        };
        let [_, parameters, _, body] = tokens.windows(4).find(is_closure)? else { return None };

        let test = functions.iter().find(|test| test.body.contains(&call.start_byte()))?;
        Some(Property {
            name: test.span.name.clone(),
            bindings: split_list(inside(syntax.of(*parameters))).into_iter().flat_map(bindings).collect(),
            answer: Answer::Proptest,
            body: body.byte_range(),
            set_up: dedented(&syntax.text[test.body.start + 1..call.start_byte()]),
        })
    };
    let calls = syntax.all("macro_invocation").into_iter();
    calls.filter(|call| syntax.field(*call, "macro").ends_with("proptest")).filter_map(closure).collect()
}
