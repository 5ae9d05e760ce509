//! Rewriting a fast-check property as a plain test of one case.

use std::collections::BTreeSet;

use casebook_model::{
    findings::regression_test::RegressionTest,
    pattern,
    proof::{language::KnownLanguage, test_name},
    text::Pattern,
};
use tree_sitter::Node;

use super::{
    arranging::{is_typed, with_own_imports},
    assertions::{Assertion, Dialect},
    imports::{Import, Kind, import_lines, imports},
    manner::Manner,
    package::Package,
    runners::Runner,
    test_file::{
        TestCall, body_text, bound_names, definition, is_function, item, library_names, parameters, properties,
        surroundings, tests,
    },
};
use crate::languages::{
    source_text::{
        Edits, Item, Syntax, ancestors, children, descendants, descendants_outside, folder_of, indent_at, indented,
        needed_items, paragraphs,
    },
    workbench::{FailingCase, Project},
};

struct Rewriter<'s> {
    syntax: &'s Syntax<'s>,
    dialect: Dialect,
    /// The test's parameter, if it has one.
    context: String,
    /// The names of fast-check and its parts.
    library: BTreeSet<String>,
}

pub fn plain_test(project: &Project<'_>, case: &FailingCase) -> Option<RegressionTest> {
    let syntax = Syntax::javascript(&case.code);
    let property = properties(&syntax).into_iter().nth(case.property)?;
    let predicate = definition(&syntax, property.predicate).filter(|it| is_function(*it))?;
    let test = tests(&syntax).into_iter().rfind(|test| test.call.byte_range().contains(&property.runner.start_byte()));
    let own_callback = test.as_ref().map(|test| test.callback).filter(|callback| *callback != predicate);

    let runner = Runner::of_file(project, &case.code);
    let context = own_callback.and_then(|it| parameters(it).pop()).map_or("", |it| syntax.of(it)).to_owned();
    let rewriter =
        Rewriter { syntax: &syntax, dialect: Dialect::of(&syntax, runner), context, library: library_names(&syntax) };
    let mut body = rewriter.one_case(predicate, case)?;
    if let Some(callback) = own_callback {
        body = rewriter.within(callback, property.runner, &body);
    }

    let manner = Manner::of(&syntax);
    let call = rewriter.test_call(project, test.as_ref(), &indented(&body, &manner.indent));
    let mut used = Syntax::javascript(&call).names();
    let around = surroundings(&syntax, test.as_ref().map_or(property.runner, |test| test.call));
    let helpers = needed_items(rewriter.without_machinery(around), &mut used).into_iter().map(|item| item.text);
    let imports = rewriter.needed_imports(&used, runner);

    let code = paragraphs([import_lines(&imports, manner.is_module), Vec::from_iter(helpers).join("\n"), call]);
    let folder = folder_of(&case.test_file);
    let has_typescript = project
        .paths()
        .any(|path| path.ends_with("ts") && KnownLanguage::of_path(path).is_some() && !path.contains(".d."));
    let code = if has_typescript { code } else { without_types(&code) };
    let ending =
        match (has_typescript && is_typed(project, &case.code), manner.is_module, Package::of(project).is_module()) {
            (true, ..) => "ts",
            (false, true, false) if runner != Runner::Jest => "mjs",
            (false, false, true) => "cjs",
            _ => "js",
        };
    let name = test_name(project.claim()).trim_start_matches("test_").replace('_', "-");
    let code = with_own_imports(project, &manner.apply(&code), folder) + "\n";
    Some(RegressionTest { path: format!("{folder}{name}.test.{ending}"), code })
}

/// For a project that has no TypeScript of its own.
fn without_types(code: &str) -> String {
    let syntax = Syntax::javascript(code);
    let mut edits = Edits::default();
    for node in descendants(syntax.root()) {
        match (node.kind(), node.named_child(0)) {
            ("type_annotation" | "type_arguments" | "type_parameters", _) => edits.replace(node.byte_range(), ""),
            ("interface_declaration" | "type_alias_declaration", _) => edits.remove(code, node.byte_range()),
            ("as_expression" | "satisfies_expression" | "non_null_expression", Some(value)) => {
                edits.replace(value.end_byte()..node.end_byte(), "");
            }
            ("import_statement", _) if syntax.of(node).contains("{ type ") && !syntax.of(node).contains(',') => {
                edits.remove(code, node.byte_range());
            }
            ("import_specifier", _) if syntax.of(node).starts_with("type ") => {
                let comma = node.next_sibling().filter(|next| next.kind() == ",");
                edits.replace(node.start_byte()..comma.unwrap_or(node).end_byte(), "");
            }
            _ => {}
        }
    }
    edits.apply(code).replace("\n\n\n", "\n\n")
}

impl Rewriter<'_> {
    fn without_machinery(&self, mut items: Vec<Item>) -> Vec<Item> {
        items.retain(|item| item.uses.is_disjoint(&self.library) && !item.text.contains(".plan("));
        items
    }

    /// The predicate's statements, after its parameters with their values.
    fn one_case(&self, predicate: Node<'_>, case: &FailingCase) -> Option<String> {
        let statements = self.plain_statements(predicate)?;
        let used = Syntax::javascript(&statements).names();
        let assigned = |name: &String| {
            let syntax = Syntax::javascript(&statements);
            let assignments =
                ["assignment_expression", "augmented_assignment_expression"].iter().flat_map(|it| syntax.all(it));
            Vec::from_iter(assignments).iter().any(|assignment| syntax.field(*assignment, "left") == name)
        };

        let mut lines = Vec::new();
        for (parameter, (_, value)) in parameters(predicate).into_iter().zip(&case.values) {
            let names = bound_names(self.syntax, parameter);
            if names.iter().any(|name| used.contains(name)) {
                let keyword = if names.iter().any(assigned) { "let" } else { "const" };
                lines.push(format!("{keyword} {} = {value};", self.syntax.of(parameter)));
            }
        }
        lines.push(statements);
        Some(lines.join("\n"))
    }

    /// With assertions in the place of its answers.
    fn plain_statements(&self, predicate: Node<'_>) -> Option<String> {
        let text = self.syntax.text;
        let body = predicate.child_by_field_name("body")?;
        if body.kind() != "statement_block" {
            return Some(self.assertion(body));
        }

        let mut edits = Edits::default();
        let statements = children(body);
        for guard in statements.iter().filter(|statement| self.is_guard(**statement, predicate)) {
            edits.remove(text, self.syntax.start_with_comments(*guard)..guard.end_byte());
        }
        for answer in descendants_outside(body, is_function).into_iter().filter(|it| it.kind() == "return_statement") {
            let assertion = children(answer).pop().map(|value| self.assertion(value)).unwrap_or_default();
            let is_in_block = answer.parent().is_some_and(|above| above.kind() == "statement_block");
            match (Some(&answer) == statements.last(), assertion.is_empty()) {
                (true, true) => edits.remove(text, answer.byte_range()),
                (true, false) => edits.replace(answer.byte_range(), assertion),
                (false, true) => edits.replace(answer.byte_range(), "return;"),
                (false, false) if is_in_block => {
                    edits.replace(
                        answer.byte_range(),
                        format!("{assertion}\n{}return;", indent_at(text, answer.start_byte())),
                    );
                }
                (false, false) => edits.replace(answer.byte_range(), format!("return {assertion}")),
            }
        }
        Some(body_text(&edits.apply_within(text, body.byte_range()), true))
    }

    /// A statement that only leaves other inputs out.
    fn is_guard(&self, statement: Node<'_>, predicate: Node<'_>) -> bool {
        static LEAVES: Pattern = pattern!(r"^\{?\s*return( true)?;?\s*\}?$");
        static PRECONDITION: Pattern = pattern!(r"^(\w+\.)?pre\(");
        let inputs = BTreeSet::from_iter(parameters(predicate).into_iter().flat_map(|it| bound_names(self.syntax, it)));
        let condition = statement.child_by_field_name("condition");
        let tests_only_inputs = condition.is_some_and(|it| self.syntax.names_in(it).is_subset(&inputs));
        let has_no_else = statement.child_by_field_name("alternative").is_none();
        PRECONDITION.is_match(self.syntax.of(statement))
            || (tests_only_inputs && has_no_else && LEAVES.is_match(self.syntax.field(statement, "consequence")))
    }

    /// The statement that asserts this answer to be a pass. Empty if it always is.
    fn assertion(&self, answer: Node<'_>) -> String {
        static ASSERTS_ITSELF: Pattern = pattern!(r"^(await )?(assert|expect|t)[.(]");
        let text = self.syntax.of(answer);
        let [left, operator, right] = ["left", "operator", "right"].map(|part| self.syntax.field(answer, part));
        let assertion = match operator {
            _ if text == "true" => return String::new(),
            _ if ASSERTS_ITSELF.is_match(text) => return format!("{text};"),
            "===" => Assertion::Same(left, right),
            _ => Assertion::True(text),
        };
        self.dialect.write(assertion, &self.context) + ";"
    }

    /// The test's own statements, with the one case in the place of the statement that runs the property.
    fn within(&self, callback: Node<'_>, runner: Node<'_>, one_case: &str) -> String {
        let body = callback.child_by_field_name("body").filter(|body| body.kind() == "statement_block");
        let is_statement = |node: &Node<'_>| node.parent().is_some_and(|above| above.kind() == "statement_block");
        let Some((body, replaced)) = body.zip(ancestors(runner).find(is_statement)) else { return one_case.into() };

        let rewritten = |statement: Node<'_>| {
            if !statement.byte_range().contains(&replaced.start_byte()) {
                return item(self.syntax, statement);
            }
            let mut edits = Edits::default();
            let indent = indent_at(self.syntax.text, replaced.start_byte());
            edits.replace(replaced.byte_range(), indented(one_case, indent).trim_start());
            let text = edits.apply_within(self.syntax.text, statement.byte_range());
            let text = body_text(&format!("{{\n{}{text}}}", indent_at(self.syntax.text, statement.start_byte())), true);
            Item { names: Vec::new(), uses: Syntax::javascript(&text).names(), text, ..item(self.syntax, statement) }
        };
        let items = self.without_machinery(children(body).into_iter().map(rewritten).collect());
        Vec::from_iter(needed_items(items, &mut BTreeSet::new()).into_iter().map(|item| item.text)).join("\n")
    }

    /// A property's title says what should hold, so it stays.
    fn test_call(&self, project: &Project<'_>, test: Option<&TestCall<'_>>, body: &str) -> String {
        let claim = project.claim();
        let title = test.map(|test| test.title.clone()).or(claim.property.clone()).unwrap_or(claim.title.clone());
        let callee = test.map_or("test", |test| self.syntax.field(test.call, "function"));
        let callee = callee.split('.').next().filter(|first| *first != "t").unwrap_or("test");
        let prefix = if body.contains("await ") { "async " } else { "" };
        let end = if self.dialect == Dialect::Tape && prefix.is_empty() && !body.contains(".end(") {
            format!("\n{}{}.end();", indent_at(body, 0), self.context)
        } else {
            String::new()
        };
        format!("{callee}({title:?}, {prefix}({}) => {{\n{body}{end}\n}});", self.context)
    }

    fn needed_imports(&self, used: &BTreeSet<String>, runner: Runner) -> Vec<Import> {
        let mut all = imports(self.syntax);
        all.retain(|import| !self.library.contains(&import.local) && import.module != "@fast-check/jest");
        for import in &mut all {
            import.module = import.module.trim_start_matches("@fast-check/").into();
        }

        let own_runner = Import { module: "node:test".into(), kind: Kind::Default, local: "test".into() };
        let lacking = self.dialect.import(runner).into_iter().chain((runner == Runner::None).then_some(own_runner));
        for import in lacking {
            if all.iter().all(|known| known.local != import.local) {
                all.insert(0, import);
            }
        }
        all.retain(|import| import.kind == Kind::Effect || used.contains(&import.local));
        all
    }
}
