//! Rewriting a Go property as a plain test of one case.

use std::collections::BTreeSet;

use casebook_model::{findings::regression_test::RegressionTest, pattern, text::Pattern};
use regex::{Captures, Regex};
use tree_sitter::Node;

use super::{
    properties::{Library, Property, arguments, properties},
    test_file::{Import, import_block, imports, item, items, package_name, parameter_names, statements},
};
use crate::languages::{
    source_text::{
        Edits, FILL_IN, Item, Role, Syntax, ancestors, children, dedented, descendants, descendants_outside, folder_of,
        indent_at, indented, needed_items, paragraphs, stem_of,
    },
    workbench::{FailingCase, Project},
};

/// The packages whose use marks a declaration as a part of the machinery.
const MACHINERY: [&str; 3] = ["quick", "rapid", "rand"];

struct Rewriter<'s> {
    syntax: &'s Syntax<'s>,
    property: Property<'s>,
    /// The names of the property's parameters.
    parameters: Vec<&'s str>,
    /// Each with its label, as this file would write it.
    values: Vec<(String, String)>,
    name: String,
}

pub fn plain_test(project: &Project<'_>, case: &FailingCase) -> Option<RegressionTest> {
    let syntax = Syntax::go(&case.code);
    let property = properties(&syntax).into_iter().nth(case.property)?;
    let test = ancestors(property.call).find(|above| above.kind() == "function_declaration")?;
    let package = package_name(&case.code);

    let mut name = syntax.field(test, "name").replacen("Fuzz", "Test", 1);
    if project.read(&case.test_file).is_some_and(|text| text.contains(&format!("func {name}("))) {
        name += "Regression";
    }
    let parameters = parameter_names(&syntax, property.function.child_by_field_name("parameters"));
    let values = case.values.iter().map(|(label, value)| (label.clone(), unqualified(value, package))).collect();
    let rewriter = Rewriter { syntax: &syntax, property, parameters, values, name };

    let function =
        format!("func {}(t *testing.T) {{\n{}\n}}", rewriter.name, indented(&rewriter.test_body(test), "\t"));
    let mut used = Syntax::go(&function).names();
    let helpers = needed_items(without_machinery(items(&syntax), &[]), &mut used);

    let used_before = syntax.names();
    let mut imports = imports(&syntax);
    if !imports.contains(&Import::of("math")) {
        imports.extend(used.contains("math").then(|| Import::of("math")));
    }
    // One whose name is never seen has another name than its path suggests, or none.
    imports.retain(|import| used.contains(import.name()) || !used_before.contains(import.name()));

    let start = [format!("package {package}"), import_block(&imports)];
    let code = paragraphs(start.into_iter().chain(helpers.into_iter().map(|item| item.text)).chain([function])) + "\n";
    let source = project.target_file().map_or(package.to_owned(), |file| stem_of(&file).to_owned());
    Some(RegressionTest { path: format!("{}{source}_regression_test.go", folder_of(&case.test_file)), code })
}

/// `reflect` puts a type's package before its name, which the package itself must not.
fn unqualified(value: &str, package: &str) -> String {
    let Ok(pattern) = Regex::new(&format!(r#"("(?:[^"\\]|\\.)*")|\b{package}\."#)) else { return value.into() };
    pattern.replace_all(value, |found: &Captures<'_>| found.get(1).map_or("", |text| text.as_str()).to_owned()).into()
}

fn without_machinery(mut items: Vec<Item>, more: &[&str]) -> Vec<Item> {
    items.retain(|item| !MACHINERY.iter().chain(more).any(|name| item.uses.contains(*name)));
    items
}

fn names_in_statements(statements: &str) -> BTreeSet<String> {
    Syntax::go(&format!("func f() {{\n{statements}\n}}")).names()
}

impl Rewriter<'_> {
    /// What the test does before it runs the property, as far as that is needed, and then the one case.
    fn test_body(&self, test: Node<'_>) -> String {
        let own = test.child_by_field_name("body").map(statements).unwrap_or_default();
        let earlier = own.into_iter().take_while(|statement| statement.end_byte() <= self.property.call.start_byte());
        let fuzzer = parameter_names(self.syntax, test.child_by_field_name("parameters"));
        let more = if self.property.library == Library::Fuzz { &fuzzer[..] } else { &[] };
        let mut parts = without_machinery(earlier.map(|statement| item(self.syntax, statement)).collect(), more);

        let text = self.one_case();
        parts.push(Item { role: Role::Helper, names: Vec::new(), uses: names_in_statements(&text), text });
        Vec::from_iter(needed_items(parts, &mut BTreeSet::new()).into_iter().map(|part| part.text)).join("\n")
    }

    fn one_case(&self) -> String {
        let statements = self.plain_statements();
        let used = names_in_statements(&statements);
        let named = |(index, (label, value)): (usize, &(String, String))| {
            let name = match self.property.library {
                Library::Quick => *self.parameters.get(index)?,
                Library::Fuzz => label,
                Library::Rapid => return None,
            };
            used.contains(name).then(|| format!("{name} := {value}\n"))
        };
        self.values.iter().enumerate().filter_map(named).collect::<String>() + &statements
    }

    fn plain_statements(&self) -> String {
        let Property { body, library, .. } = self.property;
        let text = self.syntax.text;
        let mut edits = Edits::default();
        for guard in statements(body).into_iter().filter(|statement| self.is_guard(*statement)) {
            edits.remove(text, self.syntax.start_with_comments(guard)..guard.end_byte());
        }

        if library == Library::Quick {
            let nodes = descendants_outside(body, |node| node.kind() == "func_literal");
            for answer in nodes.into_iter().filter(|node| node.kind() == "return_statement") {
                self.rewrite_answer(answer, &mut edits);
            }
        } else {
            for (index, draw) in self.property.draws(self.syntax).into_iter().enumerate() {
                edits.replace(draw.byte_range(), self.drawn(index));
            }
            let is_test = |name: &Node<'_>| {
                name.kind() == "identifier" && Some(&self.syntax.of(*name)) == self.parameters.first()
            };
            descendants(body).into_iter().filter(is_test).for_each(|name| edits.replace(name.byte_range(), "t"));
        }
        dedented(&edits.apply_within(text, body.start_byte() + 1..body.end_byte() - 1))
    }

    /// One that is drawn in a loop has no single value.
    fn drawn(&self, index: usize) -> String {
        let values: Vec<&str> =
            self.values.iter().filter(|(label, _)| *label == index.to_string()).map(|it| &*it.1).collect();
        match values[..] {
            [value] => value.into(),
            _ => format!("{FILL_IN}({})", values.join(", ")),
        }
    }

    /// A statement that only leaves other inputs out.
    fn is_guard(&self, statement: Node<'_>) -> bool {
        static LEAVES: Pattern = pattern!(r"^\{\s*(return( true)?|\w+\.Skip\w*\(.*\))\s*\}$");
        let is_input = |name: &String| name == "len" || self.parameters.contains(&name.as_str());
        let condition = statement.child_by_field_name("condition");
        statement.named_child_count() == 2
            && condition.is_some_and(|it| self.syntax.names_in(it).iter().all(is_input))
            && LEAVES.is_match(self.syntax.field(statement, "consequence"))
    }

    fn rewrite_answer(&self, answer: Node<'_>, edits: &mut Edits) {
        let text = self.syntax.text;
        let Some(value) = children(answer).pop().and_then(|list| children(list).pop()) else { return };
        let is_last = statements(self.property.body).last() == Some(&answer);
        let indent = indent_at(text, answer.start_byte());

        let replacement = match self.syntax.of(value) {
            "true" if is_last => return edits.remove(text, answer.byte_range()),
            "true" => "return".into(),
            "false" => {
                let holder = ancestors(answer).find(|above| !["statement_list", "block"].contains(&above.kind()));
                let is_its_branch = |it: &Node<'_>| {
                    it.child_by_field_name("consequence")
                        .is_some_and(|it| it.byte_range().contains(&answer.start_byte()))
                };
                self.complaint(
                    holder.filter(is_its_branch).and_then(|holder| holder.child_by_field_name("condition")),
                    false,
                )
            }
            holds => {
                let [left, operator, right] = ["left", "operator", "right"].map(|part| self.syntax.field(value, part));
                let fails = match value.kind() {
                    _ if operator == "==" => format!("{left} != {right}"),
                    "binary_expression" => format!("!({holds})"),
                    _ => holds.strip_prefix('!').map_or(format!("!{holds}"), str::to_owned),
                };
                let end = if is_last { String::new() } else { format!("\n{indent}return") };
                format!("if {fails} {{\n{indent}\t{}\n{indent}}}{end}", self.complaint(Some(value), true))
            }
        };
        edits.replace(answer.byte_range(), replacement);
    }

    /// The call that fails the test, where `condition` should have had the value `wanted`.
    fn complaint(&self, condition: Option<Node<'_>>, wanted: bool) -> String {
        let Some(condition) = condition else {
            return format!("t.Fatal({:?})", format!("{} does not hold", &self.name[4..]));
        };
        let escaped = |text: &str| text.replace('%', "%%");
        match self.compared(condition, wanted) {
            Some((got, want)) => format!("t.Fatalf({:?}, {got}, {want})", format!("{} = %v, want %v", escaped(got))),
            None => format!("t.Fatal({:?})", format!("{} is {}", self.syntax.of(condition), !wanted)),
        }
    }

    /// The two values that should have been equal.
    fn compared(&self, condition: Node<'_>, wanted: bool) -> Option<(&str, &str)> {
        let [left, operator, right] = ["left", "operator", "right"].map(|part| self.syntax.field(condition, part));
        match (operator, &arguments(condition)[..]) {
            ("!", _) => self.compared(condition.child_by_field_name("operand")?, !wanted),
            ("==", _) if wanted => Some((left, right)),
            ("!=", _) if !wanted => Some((left, right)),
            (_, [got, want]) if wanted && self.syntax.field(condition, "function").ends_with("Equal") => {
                Some((self.syntax.of(*got), self.syntax.of(*want)))
            }
            _ => None,
        }
    }
}
