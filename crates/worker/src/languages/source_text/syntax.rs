//! The syntax tree of one file, from tree-sitter.

use std::collections::BTreeSet;

use casebook_model::{pattern, proof::language::KnownLanguage, text::Pattern};
use tree_sitter::{Node, Parser, Tree};

use super::{dedented, indent_at};

/// The kinds of node that name something in scope, as against a field or a property.
const NAMES: [&str; 5] = [
    "identifier",
    "type_identifier",
    "package_identifier",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
];
const IMPORTS: [&str; 3] = ["use_declaration", "import_statement", "import_declaration"];

pub struct Syntax<'a> {
    pub text: &'a str,
    tree: Tree,
}

impl<'a> Syntax<'a> {
    pub fn rust(text: &'a str) -> Self {
        Self::parse(tree_sitter_rust::LANGUAGE.into(), text)
    }

    /// TypeScript's grammar holds JavaScript's.
    pub fn javascript(text: &'a str) -> Self {
        Self::parse(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), text)
    }

    pub fn go(text: &'a str) -> Self {
        Self::parse(tree_sitter_go::LANGUAGE.into(), text)
    }

    pub fn of_file(path: &str, text: &'a str) -> Option<Self> {
        match KnownLanguage::of_path(path)? {
            KnownLanguage::Rust => Some(Self::rust(text)),
            KnownLanguage::JavaScript => Some(Self::javascript(text)),
            KnownLanguage::Go => Some(Self::go(text)),
            KnownLanguage::Python => None,
        }
    }

    fn parse(grammar: tree_sitter::Language, text: &'a str) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&grammar).expect("the grammars are built with this program");
        Self { text, tree: parser.parse(text, None).expect("a parser with a grammar and no time limit gives a tree") }
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn of(&self, node: Node<'_>) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// Empty if the node has no such part.
    pub fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |part| self.of(part))
    }

    /// In the order of the text.
    pub fn all(&self, kind: &str) -> Vec<Node<'_>> {
        descendants(self.root()).into_iter().filter(|node| node.kind() == kind).collect()
    }

    /// The names that a node declares or uses, with those in Rust's format strings.
    pub fn names_in(&self, node: Node<'_>) -> BTreeSet<String> {
        static IN_FORMAT: Pattern = pattern!(r"\{(\w+)[:}]");
        let mut names = BTreeSet::new();
        for part in descendants(node) {
            if NAMES.contains(&part.kind()) {
                names.insert(self.of(part).to_owned());
            } else if part.kind() == "string_content" {
                names.extend(IN_FORMAT.captures_iter(self.of(part)).map(|found| found[1].to_owned()));
            }
        }
        names
    }

    pub fn names(&self) -> BTreeSet<String> {
        self.names_in(self.root())
    }

    /// Where a node starts, with the comments and attributes on the lines just above it.
    pub fn start_with_comments(&self, node: Node<'_>) -> usize {
        let mut first = node;
        while let Some(above) = first.prev_named_sibling() {
            let gap = &self.text[above.start_byte() + self.of(above).trim_end().len()..first.start_byte()];
            let starts_line = above.start_position().column == indent_at(self.text, above.start_byte()).len();
            let is_its_comment = is_comment(above) && starts_line && gap.matches('\n').count() <= 1;
            if !is_its_comment && above.kind() != "attribute_item" {
                break;
            }
            first = above;
        }
        first.start_byte()
    }

    /// A declaration or a statement with its comments, moved to the left margin.
    pub fn extract(&self, node: Node<'_>) -> String {
        let start = self.start_with_comments(node);
        dedented(&format!("{}{}", indent_at(self.text, start), &self.text[start..node.end_byte()]))
    }

    /// Its tokens, but for comments and imports.
    pub fn substance(&self) -> Vec<&'a str> {
        let is_left_out = |node: Node<'_>| is_comment(node) || IMPORTS.contains(&node.kind());
        let nodes = descendants_outside(self.root(), is_left_out).into_iter();
        nodes.filter(|node| node.child_count() == 0 && !is_left_out(*node)).map(|node| self.of(node)).collect()
    }
}

fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

/// Without punctuation and comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

/// The nearest first.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(node.parent(), Node::parent)
}

/// The node and all below it, in the order of the text.
pub fn descendants(node: Node<'_>) -> Vec<Node<'_>> {
    descendants_outside(node, |_| false)
}

/// As [`descendants`], but for what lies within a closed node below it.
pub fn descendants_outside<'t>(node: Node<'t>, is_closed: impl Fn(Node<'t>) -> bool) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    let mut waiting = vec![node];
    while let Some(next) = waiting.pop() {
        found.push(next);
        if next == node || !is_closed(next) {
            waiting.extend(Vec::from_iter(next.children(&mut next.walk())).into_iter().rev());
        }
    }
    found
}
