//! Finding the properties in a Go test.

use tree_sitter::Node;

use super::test_file::statements;
use crate::languages::source_text::{Syntax, ancestors, children, descendants_outside};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Library {
    /// `quick.Check(f, nil)`, where `f` takes the values and returns whether they pass.
    Quick,
    /// `f.Fuzz(func(t *testing.T, …))`
    Fuzz,
    /// `rapid.Check(t, func(t *rapid.T))`, which draws its values as it goes.
    Rapid,
}

pub struct Property<'s> {
    pub library: Library,
    /// The call that runs it.
    pub call: Node<'s>,
    /// A literal, or a declaration.
    pub function: Node<'s>,
    pub body: Node<'s>,
}

pub fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(children).unwrap_or_default()
}

/// In the order of the text.
pub fn properties<'s>(syntax: &'s Syntax<'_>) -> Vec<Property<'s>> {
    let property = |call: Node<'s>| {
        let (library, given) = match (syntax.field(call, "function"), &arguments(call)[..]) {
            ("quick.Check", [given, _]) => (Library::Quick, *given),
            ("rapid.Check", [_, given]) => (Library::Rapid, *given),
            (callee, [given]) if callee.ends_with(".Fuzz") => (Library::Fuzz, *given),
            _ => return None,
        };
        let function = definition(syntax, given)?;
        Some(Property { library, call, function, body: function.child_by_field_name("body")? })
    };
    syntax.all("call_expression").into_iter().filter_map(property).collect()
}

/// The function that a name has where it stands, or else the expression itself.
fn definition<'s>(syntax: &'s Syntax<'_>, expression: Node<'s>) -> Option<Node<'s>> {
    if expression.kind() != "identifier" {
        return Some(expression);
    }
    let name = syntax.of(expression);
    ancestors(expression).flat_map(statements).find_map(|statement| match statement.kind() {
        "function_declaration" if syntax.field(statement, "name") == name => Some(statement),
        "short_var_declaration" if syntax.field(statement, "left") == name => {
            children(statement.child_by_field_name("right")?).pop()
        }
        _ => None,
    })
}

impl<'s> Property<'s> {
    /// rapid's calls of `Draw`, but for those in a generator of the test's own.
    pub fn draws(&self, syntax: &Syntax<'_>) -> Vec<Node<'s>> {
        let is_draw =
            |node: Node<'_>| node.kind() == "call_expression" && syntax.field(node, "function").ends_with("Draw");
        let nodes = descendants_outside(self.body, |node| is_draw(node) || node.kind() == "func_literal");
        nodes.into_iter().filter(|node| is_draw(*node)).collect()
    }
}
