//! Rewriting a Rust property as a plain test of one case.

use std::collections::BTreeSet;

use casebook_model::{findings::regression_test::RegressionTest, pattern, text::Pattern};
use tree_sitter::Node;

use super::{
    arranging::{features, uses_crate},
    functions::inside,
    manifest::Manifest,
    properties::{Answer, Property, properties},
    test_file::{TestFile, imported_name, use_lines},
    values::{Definitions, ValueWriter},
};
use crate::languages::{
    source_text::{Edits, Syntax, children, dedented, descendants_outside, indented, needed_items, paragraphs},
    workbench::{FailingCase, Project},
};

pub const INDENT: &str = "    ";
static LIBRARY: Pattern = pattern!(r"\b(proptest|proptest_derive|quickcheck|quickcheck_macros|test_strategy)\b");
/// What marks an item as a part of the machinery.
const MACHINERY: [&str; 6] = ["Strategy", "BoxedStrategy", "Arbitrary", "prop_compose", "Gen", "ProptestConfig"];

/// The ways of writing it, of which the first is the best, and the last the likeliest to compile.
#[derive(Clone, Copy)]
struct Manner {
    /// `a == b` becomes `assert_eq!`, which needs `Debug`.
    shows_both_sides: bool,
    uses_full_paths: bool,
}

pub fn plain_tests(project: &Project<'_>, case: &FailingCase) -> Vec<RegressionTest> {
    let syntax = Syntax::rust(&case.code);
    let Some(property) = properties(&syntax).into_iter().nth(case.property) else { return Vec::new() };

    let mut definitions = Definitions::default();
    definitions.read(&syntax);
    if case.values.iter().any(|(_, debug)| debug.contains(char::is_uppercase)) {
        for path in project.paths_in_package().into_iter().filter(|path| path.ends_with(".rs")) {
            definitions.read(&Syntax::rust(&project.read(path).unwrap_or_default()));
        }
    }

    let manners = [(true, false), (true, true), (false, true)];
    let write = |(shows_both_sides, uses_full_paths)| {
        plain_test(project, case, &property, &definitions, Manner { shows_both_sides, uses_full_paths })
    };
    manners.map(write).to_vec()
}

fn plain_test(
    project: &Project<'_>,
    case: &FailingCase,
    property: &Property,
    definitions: &Definitions,
    manner: Manner,
) -> RegressionTest {
    let manifest = Manifest::of(project);
    let library = manifest.library_name();
    let is_inside = manifest.test_target(&case.test_file).is_none();
    let original = TestFile::parse(&without_machinery_attributes(&case.code), &library);

    let mut in_scope = Syntax::rust(&case.code).names();
    if is_inside {
        in_scope.extend(Syntax::rust(&project.read(&case.test_file).unwrap_or_default()).names());
    }
    let root = if is_inside { "crate" } else { &library };
    let writer = ValueWriter { definitions, in_scope: &in_scope, root, uses_full_paths: manner.uses_full_paths };
    let body = test_body(case, property, &writer, manner);

    let mut used = Syntax::rust(&format!("fn f() {{ {body} }}")).names();
    let is_machinery = |uses: &BTreeSet<String>| MACHINERY.iter().any(|name| uses.contains(*name));
    let used_before: BTreeSet<String> = original.items.iter().flat_map(|item| item.uses.clone()).collect();
    let items = original.items.into_iter().filter(|item| !is_machinery(&item.uses)).collect();
    let helpers = paragraphs(needed_items(items, &mut used).into_iter().map(|item| item.text));

    // One that nothing names is a trait's.
    let is_needed =
        |import: &String| imported_name(import).is_none_or(|it| used.contains(it) || !used_before.contains(it));
    let imports = original.imports.into_iter().filter(|import| !LIBRARY.is_match(import) && is_needed(import));
    let imports = use_lines(&Vec::from_iter(imports));
    let with_macros = original.extern_crates.into_iter().filter(|it| it.contains("macro_use") && !LIBRARY.is_match(it));

    let name = test_name(project, &property.name, case);
    let function = |body: &str| format!("#[test]\nfn {name}() {{\n{}\n}}", indented(body, INDENT));
    let code = match gate(project, &case.code) {
        // Without the feature, nothing may be left that is unused.
        Some(gate) => format!("{gate}\n{}", function(&paragraphs([imports, helpers, body]))),
        None => paragraphs(with_macros.chain([imports, helpers, function(&body)])),
    };
    if is_inside {
        let code = format!("#[cfg(test)]\nmod tests {{\n{}\n}}\n", indented(&code, INDENT));
        return RegressionTest { path: case.test_file.clone(), code };
    }
    RegressionTest { path: project.path(&format!("tests/{name}.rs")), code: code + "\n" }
}

/// A property's name says what should hold. If the project has that property itself, the name is taken.
fn test_name(project: &Project<'_>, property: &str, case: &FailingCase) -> String {
    let name = property.trim_start_matches("prop_").trim_start_matches("qc_");
    let is_taken = project.read(&case.test_file).is_some_and(|text| text.contains(&format!("fn {name}(")));
    let is_used =
        case.code.matches(&format!("{name}(")).count() > case.code.matches(&format!("{property}(")).count().min(1);
    if is_taken || is_used { format!("{name}_regression") } else { name.into() }
}

fn gate(project: &Project<'_>, code: &str) -> Option<String> {
    let features = features(project).into_iter().filter(|it| !(LIBRARY.is_match(it) && uses_crate(code, it)));
    match &Vec::from_iter(features.map(|feature| format!("feature = {feature:?}")))[..] {
        [] => None,
        [feature] => Some(format!("#[cfg({feature})]")),
        several => Some(format!("#[cfg(all({}))]", several.join(", "))),
    }
}

fn without_machinery_attributes(code: &str) -> String {
    static ATTRIBUTE: Pattern = pattern!(
        r"(?m)^[ \t]*#\[(proptest\(strategy|strategy\().*\]\n|, (\w+::)?Arbitrary(?<end>\)\])|(?<start>derive\([\w, ]*)\b(\w+::)?Arbitrary, "
    );
    ATTRIBUTE.replace_all(code, "$start$end").into_owned()
}

fn test_body(case: &FailingCase, property: &Property, writer: &ValueWriter<'_>, manner: Manner) -> String {
    let statements = plain_statements(&case.code[property.body.clone()], property, manner);
    let used = Syntax::rust(&format!("fn f() {{ {statements} }}")).names();

    let mut lines = Vec::from_iter(Some(property.set_up.clone()).filter(|set_up| !set_up.is_empty()));
    for (binding, (type_name, debug)) in property.bindings.iter().zip(&case.values) {
        if used.contains(&binding.name) {
            let name = format!("{}{}", if binding.is_mut { "mut " } else { "" }, binding.name);
            lines.push(writer.binding(&name, type_name, debug));
        }
    }
    lines.push(statements);
    lines.join("\n")
}

/// The property's block, with assertions in the place of its library's answers.
fn plain_statements(block: &str, property: &Property, manner: Manner) -> String {
    static ASSERTION: Pattern = pattern!(r"\b(proptest::)?prop_assert");
    let text = format!("fn f() {}", ASSERTION.replace_all(block, "assert"));
    let syntax = Syntax::rust(&text);
    let Some(block) = syntax.all("block").into_iter().next() else { return String::new() };
    let rewriter = Rewriter { syntax: &syntax, property, manner };

    let mut edits = Edits::default();
    let statements = children(block);
    for statement in statements.iter().filter(|statement| rewriter.is_guard(**statement)) {
        edits.remove(&text, syntax.start_with_comments(*statement)..statement.end_byte());
    }
    if let Some(last) = statements.last().filter(|last| !syntax.of(**last).ends_with(';')) {
        rewriter.rewrite_last(*last, &mut edits);
    }
    for node in descendants_outside(block, |node| ["closure_expression", "function_item"].contains(&node.kind())) {
        match (node.kind(), children(node).first()) {
            ("return_expression", Some(value)) => {
                let assertion = rewriter.assertion(*value);
                let is_end = assertion.starts_with("panic!");
                edits.replace(
                    node.byte_range(),
                    match assertion.is_empty() {
                        true => "return".into(),
                        false if is_end => assertion,
                        false => format!("return {assertion}"),
                    },
                );
            }
            ("try_expression", _) => edits.replace(node.end_byte() - 1..node.end_byte(), ".unwrap()"),
            _ => {}
        }
    }
    dedented(inside(&edits.apply_within(&text, block.byte_range())))
}

struct Rewriter<'a> {
    syntax: &'a Syntax<'a>,
    property: &'a Property,
    manner: Manner,
}

impl Rewriter<'_> {
    /// A statement that only leaves other inputs out.
    fn is_guard(&self, statement: Node<'_>) -> bool {
        static LEAVES: Pattern =
            pattern!(r"^if (?s:(.*?))\{\s*return( true| Ok\(\(\)\)| [\w:]*TestResult::(discard|passed)\(\))?;?\s*\}$");
        static CALL: Pattern = pattern!(r"(^|[^.\w])([a-z_]\w*)");
        let text = self.syntax.of(statement);
        let is_parameter = |name: &str| self.property.bindings.iter().any(|binding| binding.name == name);
        let tests_only_inputs = |condition: &str| CALL.captures_iter(condition).all(|found| is_parameter(&found[2]));
        text.starts_with("prop_assume!") || LEAVES.captures(text).is_some_and(|found| tests_only_inputs(&found[1]))
    }

    /// The value of a block is its answer, and so are those of the branches of an `if` or a `match` there.
    fn rewrite_last(&self, last: Node<'_>, edits: &mut Edits) {
        if matches!(self.property.answer, Answer::Proptest | Answer::Nothing) {
            return;
        }
        let branches = match last.kind() {
            "expression_statement" | "else_clause" | "block" => Vec::from_iter(children(last).pop()),
            "if_expression" => {
                ["consequence", "alternative"].iter().filter_map(|it| last.child_by_field_name(it)).collect()
            }
            "match_expression" => last.child_by_field_name("body").map(children).unwrap_or_default(),
            "match_arm" => Vec::from_iter(last.child_by_field_name("value")),
            "return_expression" => Vec::new(),
            _ => {
                let assertion = self.assertion(last);
                match (last.parent().is_some_and(|above| above.kind() == "match_arm"), assertion.is_empty()) {
                    (true, true) => edits.replace(last.byte_range(), "{}"),
                    (true, false) => edits.replace(last.byte_range(), assertion),
                    (false, true) => edits.remove(self.syntax.text, last.byte_range()),
                    (false, false) => edits.replace(last.byte_range(), assertion + ";"),
                }
                Vec::new()
            }
        };
        branches.into_iter().for_each(|branch| self.rewrite_last(branch, edits));
    }

    /// What asserts that this answer is a pass. Empty if it always is.
    fn assertion(&self, answer: Node<'_>) -> String {
        let text = self.syntax.of(answer);
        let argument = answer.child_by_field_name("arguments").and_then(|list| children(list).pop());
        let called = self.syntax.field(answer, "function").rsplit("::").next().unwrap_or_default();
        let [left, operator, right] = ["left", "operator", "right"].map(|part| self.syntax.field(answer, part));

        match (called, argument) {
            ("Ok" | "passed" | "discard", _) => String::new(),
            _ if text == "true" => String::new(),
            ("from_bool", Some(condition)) => self.assertion(condition),
            ("error", Some(message)) => format!("panic!(\"{{}}\", {})", self.syntax.of(message)),
            _ if text == "false" || ["failed", "Err"].contains(&called) => {
                format!("panic!(\"{}\")", self.property.name.replace('_', " "))
            }
            _ if operator == "==" && self.manner.shows_both_sides => format!("assert_eq!({left}, {right})"),
            _ => format!("assert!({text})"),
        }
    }
}
