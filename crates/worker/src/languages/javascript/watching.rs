//! Rewriting JavaScript so that properties note their failing cases or count them all, and functions note their calls.

use std::collections::BTreeSet;

use serde_json::json;
use tree_sitter::Node;

use super::test_file::{Property, arguments, bound_names, is_function, parameters, properties, tests};
use crate::languages::source_text::{Edits, Syntax, descendants};

const HARNESS: &str = include_str!("../../../harness/javascript/watch.js");
const FOR_COUNTING: &str = include_str!("../../../harness/javascript/count.js");

/// A runner that checks types must not stumble over our additions.
fn with_harness(text: &str, harness: &str) -> String {
    let unchecked = if text.starts_with("#!") { "" } else { "/// @ts-nocheck\n" };
    format!("{unchecked}{text}\n{harness}")
}

/// Each of the two openings lacks only its last argument, and its closing bracket.
fn wrap(edits: &mut Edits, property: &Property<'_>, around_predicate: &str, around_parameters: &str) {
    edits.insert(property.predicate.start_byte(), around_predicate);
    edits.insert(property.predicate.end_byte(), ")");
    match arguments(property.runner)[..] {
        [only] => edits.insert(only.end_byte(), format!(", {around_parameters})")),
        [_, given, ..] => {
            edits.insert(given.start_byte(), around_parameters);
            edits.insert(given.end_byte(), ")");
        }
        [] => {}
    }
}

pub fn watch_properties(code: &str) -> Option<String> {
    let syntax = Syntax::javascript(code);
    let mut edits = Edits::default();
    for (number, property) in properties(&syntax).iter().enumerate() {
        wrap(&mut edits, property, &format!("casebookWatch().property({number}, "), "casebookWatch().parameters(");
    }
    (!edits.is_empty()).then(|| with_harness(&edits.apply(code), HARNESS))
}

/// For each `fc.assert` within a test that has a fixed title.
pub fn count_cases(code: &str) -> Option<String> {
    let syntax = Syntax::javascript(code);
    let tests = tests(&syntax);
    let mut edits = Edits::default();
    for (number, property) in properties(&syntax).iter().enumerate() {
        let at = property.runner.byte_range();
        let Some(test) = tests.iter().rfind(|test| test.callback.byte_range().contains(&at.start)) else { continue };
        let counter = format!("casebookCount({number})");
        edits.insert(at.start, format!("{counter}.done({}, ", json!(test.title)));
        wrap(&mut edits, property, &format!("{counter}.property("), &format!("{counter}.parameters("));
        edits.insert(at.end, ")");
    }
    (!edits.is_empty()).then(|| with_harness(&edits.apply(code), FOR_COUNTING))
}

/// Each with its name. One that has none is named for the function around it, and its place there.
pub fn functions<'s>(syntax: &'s Syntax<'_>) -> Vec<(String, Node<'s>)> {
    let mut found: Vec<(String, Node<'s>)> = Vec::new();
    for function in descendants(syntax.root()).into_iter().filter(|node| is_function(*node)) {
        let given =
            function.parent().map(|holder| ["name", "key", "left"].map(|part| syntax.field(holder, part)).concat());
        let own = syntax.field(function, "name");
        let name = if own.is_empty() { given.unwrap_or_default() } else { own.into() };

        let name = match found.iter().rposition(|(_, outer)| outer.end_byte() >= function.end_byte()) {
            Some(outer) if name.is_empty() => format!("{}/{}", found[outer].0, found.len() - outer),
            _ if name.is_empty() => "function".into(),
            _ => name.rsplit('.').next().unwrap_or_default().into(),
        };
        found.push((name, function));
    }
    found
}

pub fn watch_calls(text: &str, names: &BTreeSet<String>) -> String {
    let syntax = Syntax::javascript(text);
    let mut edits = Edits::default();
    for (name, function) in functions(&syntax).into_iter().filter(|(name, _)| names.contains(name)) {
        let Some(body) = function.child_by_field_name("body") else { continue };
        let has_token = |kind: &str| function.children(&mut function.walk()).any(|token| token.kind() == kind);
        // One that is called where it stands, as that around a whole module is, would hide every call within it.
        let is_wrapper = function.parent().is_some_and(|holder| holder.kind() == "parenthesized_expression");
        if has_token("*") || name == "constructor" || is_wrapper {
            continue;
        }

        let mut values: Vec<String> =
            parameters(function).into_iter().flat_map(|it| bound_names(&syntax, it)).collect();
        if function.kind() == "method_definition" {
            values.insert(0, "this".into());
        }
        // A `var` of a parameter's name would otherwise hide it.
        let kept = Vec::from_iter(values.iter().filter(|name| *name != "this").cloned()).join(", ");
        let prefix = if has_token("async") { "async " } else { "" };
        edits.insert(
            body.start_byte(),
            format!("{{ return casebookWatch().call({name:?}, [{}], () => ({prefix}({kept}) => ", values.join(", ")),
        );
        edits.insert(body.end_byte(), format!(")({kept})); }}"));
    }
    with_harness(&edits.apply(text), HARNESS)
}
