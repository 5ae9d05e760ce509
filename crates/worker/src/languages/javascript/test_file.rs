//! Finding the tests, the properties and the other statements of a JavaScript test file.

use std::collections::BTreeSet;

use casebook_model::{pattern, text::Pattern};
use tree_sitter::Node;

use super::imports::{Kind, imports, package_of, unquoted};
use crate::languages::source_text::{Item, Role, Syntax, ancestors, children, dedented, descendants};

const FUNCTIONS: [&str; 4] = ["arrow_function", "function_expression", "function_declaration", "method_definition"];

/// Such as `it("title", () => { … })`.
pub struct TestCall<'s> {
    pub call: Node<'s>,
    pub title: String,
    pub callback: Node<'s>,
}

pub struct Property<'s> {
    /// The argument that gives its predicate: a function, or the name of one.
    pub predicate: Node<'s>,
    /// `fc.assert(…)`, or `test.prop(…)`.
    pub runner: Node<'s>,
}

pub fn is_function(node: Node<'_>) -> bool {
    FUNCTIONS.contains(&node.kind())
}

pub fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(children).unwrap_or_default()
}

/// Each as its pattern, with any type.
pub fn parameters(function: Node<'_>) -> Vec<Node<'_>> {
    let list = function.child_by_field_name("parameters").map(children);
    list.unwrap_or(Vec::from_iter(function.child_by_field_name("parameter")))
}

/// The variables that a parameter or a declarator brings.
pub fn bound_names(syntax: &Syntax<'_>, binding: Node<'_>) -> Vec<String> {
    let pattern = ["pattern", "name"].iter().find_map(|part| binding.child_by_field_name(part)).unwrap_or(binding);
    let is_variable = |node: &Node<'_>| {
        let is_default_value = ancestors(*node).take(1).any(|above| above.child_by_field_name("right") == Some(*node));
        ["identifier", "shorthand_property_identifier_pattern"].contains(&node.kind()) && !is_default_value
    };
    descendants(pattern).into_iter().filter(is_variable).map(|name| syntax.of(name).to_owned()).collect()
}

/// The statements of a function, at the left margin.
pub fn body_text(text: &str, is_block: bool) -> String {
    if is_block { dedented(text.get(1..text.len() - 1).unwrap_or_default()) } else { format!("{text};") }
}

pub fn tests<'s>(syntax: &'s Syntax<'_>) -> Vec<TestCall<'s>> {
    static CALLEE: Pattern =
        pattern!(r"^(test|it|specify|tape|\w+\.test)(\.(only|serial|concurrent))*(\.prop\((?s:.*)\))?$");
    let test = |call: Node<'s>| {
        let arguments = arguments(call);
        let title = arguments.first().filter(|it| ["string", "template_string"].contains(&it.kind()))?;
        let callback = arguments.iter().copied().find(|argument| is_function(*argument))?;
        let is_test = CALLEE.is_match(syntax.field(call, "function")) && !syntax.of(*title).contains("${");
        is_test.then(|| TestCall { call, title: unquoted(syntax.of(*title)), callback })
    };
    syntax.all("call_expression").into_iter().filter_map(test).collect()
}

/// The names by which the file knows fast-check and its parts.
pub fn library_names(syntax: &Syntax<'_>) -> BTreeSet<String> {
    let is_library = |module: &str, local: &str| {
        package_of(module) == "fast-check" || (module.starts_with("@fast-check/") && local == "fc")
    };
    imports(syntax).into_iter().filter(|it| is_library(&it.module, &it.local)).map(|import| import.local).collect()
}

/// Whether the call is of one of these functions of fast-check.
fn calls_library(syntax: &Syntax<'_>, call: Node<'_>, functions: &[&str]) -> bool {
    let callee = syntax.field(call, "function");
    let is_meant = |import: &super::imports::Import| match &import.kind {
        Kind::Named(name) if functions.contains(&name.as_str()) => import.local == callee,
        _ => functions.iter().any(|function| callee == format!("{}.{function}", import.local)),
    };
    functions.iter().any(|function| callee.ends_with(function) || !callee.contains('.'))
        && imports(syntax).iter().filter(|import| import.module.contains("fast-check")).any(is_meant)
}

/// In the order of the text.
pub fn properties<'s>(syntax: &'s Syntax<'_>) -> Vec<Property<'s>> {
    let property = |call: Node<'s>| {
        let callee = call.child_by_field_name("function")?;
        if callee.kind() == "call_expression" && syntax.field(callee, "function").ends_with(".prop") {
            return Some(Property { predicate: *arguments(call).get(1)?, runner: callee });
        }
        if !calls_library(syntax, call, &["assert"]) {
            return None;
        }
        let given = definition(syntax, *arguments(call).first()?)?;
        let mut made = descendants(given).into_iter().filter(|node| node.kind() == "call_expression");
        let made = made.find(|call| calls_library(syntax, *call, &["property", "asyncProperty"]))?;
        Some(Property { predicate: arguments(made).pop()?, runner: call })
    };
    syntax.all("call_expression").into_iter().filter_map(property).collect()
}

/// The value that a name has where it stands, or else the expression itself.
pub fn definition<'s>(syntax: &'s Syntax<'_>, expression: Node<'s>) -> Option<Node<'s>> {
    if expression.kind() != "identifier" {
        return Some(expression);
    }
    let statements = ancestors(expression).flat_map(children);
    let mut declared = statements.flat_map(|statement| [statement].into_iter().chain(children(statement)));
    let named = declared.find(|it| {
        ["function_declaration", "variable_declarator"].contains(&it.kind())
            && syntax.field(*it, "name") == syntax.of(expression)
    })?;
    Some(named.child_by_field_name("value").unwrap_or(named))
}

pub fn item(syntax: &Syntax<'_>, statement: Node<'_>) -> Item {
    let names = match statement.kind() {
        "lexical_declaration" | "variable_declaration" => {
            children(statement).into_iter().flat_map(|declarator| bound_names(syntax, declarator)).collect()
        }
        _ => Vec::from_iter(statement.child_by_field_name("name").map(|name| syntax.of(name).to_owned())),
    };
    Item { role: Role::Helper, names, uses: syntax.names_in(statement), text: syntax.extract(statement) }
}

/// The statements around a test that it may use: those of the file and of its groups, but for imports and tests.
pub fn surroundings(syntax: &Syntax<'_>, inner: Node<'_>) -> Vec<Item> {
    static OWN_LINE: Pattern = pattern!(r#"^(["']use strict|(describe|suite|context|test|it|specify|tape)\b[.(]|#!)"#);
    let mut scopes: Vec<Node<'_>> =
        ancestors(inner).filter(|it| ["program", "statement_block"].contains(&it.kind())).collect();
    scopes.reverse();
    let is_helper = |statement: &Node<'_>| {
        !statement.byte_range().contains(&inner.start_byte())
            && !OWN_LINE.is_match(syntax.of(*statement))
            && super::imports::imports_of(syntax, *statement).is_empty()
    };
    scopes.into_iter().flat_map(children).filter(is_helper).map(|statement| item(syntax, statement)).collect()
}
