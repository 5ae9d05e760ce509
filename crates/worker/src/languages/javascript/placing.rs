//! Putting a JavaScript test into one of the project's test files, in that file's words and manner.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use casebook_model::{
    findings::regression_test::RegressionTest, proof::language::KnownLanguage, proof::project::is_test_file,
};
use tree_sitter::Node;

use super::{
    arranging::{home_folder, with_own_imports},
    assertions::Dialect,
    imports::{Import, Kind, import_lines, imports, imports_of},
    manner::Manner,
    package::{Package, relative_path},
    runners::{ProjectRunner, Runner},
    test_file::{TestCall, body_text, item, parameters, surroundings, tests},
};
use crate::languages::{
    source_text::{
        Edits, Syntax, ancestors, children, descendants, folder_of, indent_at, indented, needed_items, paragraphs,
        stem_of,
    },
    workbench::Project,
};

/// Those that are named for the target or a changed file come first, then those that use the target most, and then one that is
/// named for the whole package.
pub fn test_files(project: &Project<'_>, changed: &[String]) -> Vec<String> {
    let is_code = |path: &&str| is_test_file(path) && KnownLanguage::of_path(path) == Some(KnownLanguage::JavaScript);
    let has_plain_tests = |path: &&str| {
        project
            .read(path)
            .is_some_and(|text| !text.contains("fast-check") && !tests(&Syntax::javascript(&text)).is_empty())
    };
    let all: Vec<&str> = project.paths_in_package().into_iter().filter(is_code).filter(has_plain_tests).collect();

    let names =
        project.claim().target_name().map(|(name, _)| name).into_iter().chain(changed.iter().map(|it| stem_of(it)));
    let named = names.flat_map(|name| all.iter().filter(move |path| stem_of(path) == name));
    let mut files: Vec<String> = named.map(|path| (*path).to_owned()).collect();
    files.extend(project.naming_target(all.iter().copied()));
    let package = Package::of(project);
    let is_general = |path: &&&str| ["test", "tests", "index", "spec", package.name()].contains(&stem_of(path));
    files.extend(all.iter().filter(is_general).map(|path| (*path).to_owned()));
    files
}

/// A test file that is to take one more test.
struct Destination<'s> {
    project: &'s Project<'s>,
    path: &'s str,
    syntax: &'s Syntax<'s>,
    runner: Runner,
    dialect: Dialect,
    manner: Manner,
    /// The test after which the new one goes, and whose form it takes.
    model: TestCall<'s>,
}

pub fn join(project: &Project<'_>, path: &str, test: &RegressionTest) -> Result<String> {
    join_text(project, path, &project.read(path).context("it cannot be read")?, test)
}

/// A test that is written for another runner than the project's is rewritten, by way of a file with one empty test.
pub fn new_file(project: &Project<'_>, test: &RegressionTest) -> Result<RegressionTest> {
    let test = &RegressionTest { path: new_path(project, test), code: test.code.clone() };
    let written_for = Runner::of_file(project, &test.code);
    let wanted = ProjectRunner::of(project).map_or(Runner::NodeTest, |own| own.runner);
    if written_for == wanted || Package::declared(project, written_for.program()).is_some() {
        return Ok(RegressionTest {
            code: with_own_imports(project, &test.code, folder_of(&test.path)),
            ..test.clone()
        });
    }

    let import = |module: &str, kind| vec![Import { module: module.into(), kind, local: "test".into() }];
    let (imports, empty_test) = match wanted {
        Runner::Mocha => (Vec::new(), "it(\"\", () => {});"),
        Runner::Jest => (Vec::new(), "test(\"\", () => {});"),
        Runner::Vitest => (import("vitest", Kind::Named("test".into())), "test(\"\", () => {});"),
        Runner::Tape | Runner::Ava => (import(wanted.program(), Kind::Default), "test(\"\", (t) => {});"),
        Runner::NodeTest | Runner::None => (import("node:test", Kind::Default), "test(\"\", () => {});"),
    };
    let manner = Manner::of(&Syntax::javascript(&test.code));
    let is_module = manner.is_module;
    let marker = if is_module { "export {};\n" } else { "" };
    let start = format!("{}\n\n{empty_test}\n{marker}", import_lines(&imports, is_module));
    let code = join_text(project, &test.path, &start, test)?
        .replace(&format!("{empty_test}\n\n"), "")
        .replace("export {};\n", "");
    Ok(RegressionTest { code: manner.apply(code.trim_start()) + "\n", ..test.clone() })
}

/// A derived test's file is named for the target's, as the test files beside it are for theirs.
fn new_path(project: &Project<'_>, test: &RegressionTest) -> String {
    let folder = folder_of(&test.path);
    let is_model = |path: &&str| {
        is_test_file(path) && folder_of(path) == folder && path.rsplit('.').next() == test.path.rsplit('.').next()
    };
    let named = project.paths().find(is_model).zip(project.target_file()).map(|(model, source)| {
        format!("{folder}{}{}", stem_of(&source), &model[folder.len() + stem_of(model).len()..])
    });
    named.filter(|path| project.tests.pinned.is_none() && !project.has(path)).unwrap_or(test.path.clone())
}

fn join_text(project: &Project<'_>, path: &str, text: &str, test: &RegressionTest) -> Result<String> {
    let syntax = Syntax::javascript(text);
    let runner = Runner::of_file(project, text);
    let model = model_test(project, &syntax).context("it has no test to follow")?;
    let (dialect, manner) = (Dialect::of(&syntax, runner), Manner::of(&syntax));
    let file = Destination { project, path, syntax: &syntax, runner, dialect, manner, model };

    let new = Syntax::javascript(&test.code);
    let mut new_tests = outermost_tests(&new);
    new_tests.retain(|test| !text.contains(new.of(test.call)));
    ensure!(!new_tests.is_empty(), "no new test is seen in its code");
    let is_same_dialect = Dialect::of(&new, Runner::of_file(project, &test.code)) == dialect;
    let calls = new_tests.iter().map(|test| file.rewritten(&new, test, is_same_dialect)).collect::<Result<Vec<_>>>()?;

    let mut edits = Edits::default();
    let home = home_folder(project, &test.code, Some(&test.path));
    let calls = file.add_imports(imports(&new), &home, paragraphs(calls), &mut edits)?;
    let (after, calls) = file.place_among_groups(calls);
    let calls = indented(&file.manner.apply(&calls), indent_at(text, after.start_byte()));
    edits.insert(after.end_byte(), format!("\n\n{calls}"));
    Ok(edits.apply(text))
}

fn outermost_tests<'s>(syntax: &'s Syntax<'_>) -> Vec<TestCall<'s>> {
    let mut outermost: Vec<TestCall<'s>> = Vec::new();
    for test in tests(syntax) {
        if outermost.last().is_none_or(|outer| outer.call.end_byte() <= test.call.start_byte()) {
            outermost.push(test);
        }
    }
    outermost
}

/// The last test of the group whose tests use the target most, or else of the largest group. None is in a loop.
fn model_test<'s>(project: &Project<'_>, syntax: &'s Syntax<'_>) -> Option<TestCall<'s>> {
    let target = project.claim().target_name().map_or("", |(name, _)| name);
    let group_of = |test: &TestCall<'s>| test.call.parent().and_then(|statement| statement.parent());
    let is_repeated = |test: &TestCall<'_>| {
        ancestors(test.call)
            .any(|above| above.kind().starts_with("for") || syntax.field(above, "function").ends_with("ach"))
    };

    let mut all = outermost_tests(syntax);
    all.retain(|test| !is_repeated(test));
    let weight = |test: &TestCall<'s>| {
        let group: Vec<&TestCall<'s>> = all.iter().filter(|other| group_of(other) == group_of(test)).collect();
        (group.iter().filter(|other| syntax.of(other.call).contains(target)).count(), group.len())
    };
    let best = (0..all.len()).max_by_key(|index| weight(&all[*index]))?;
    Some(all.swap_remove(best))
}

impl<'s> Destination<'s> {
    /// The statement after which the tests go. Beside groups that are about other things, they get one of their own.
    fn place_among_groups(&self, calls: String) -> (Node<'s>, String) {
        let mut statements = ancestors(self.model.call).filter(|above| above.kind() == "expression_statement");
        let model = statements.next().unwrap_or(self.model.call);
        let target = self.project.claim().target_name().map(|(name, _)| name);
        let is_about = |group: &str, target: &str| {
            group.contains(&format!("{target}(")) || group.lines().next().is_some_and(|title| title.contains(target))
        };
        match (statements.next(), target) {
            (Some(group), Some(target)) if !is_about(self.syntax.of(group), target) => {
                let callee = self.syntax.of(group).split('(').next().unwrap_or_default();
                let tests = indented(&calls, &self.manner.indent);
                (group, format!("{callee}({target:?}, {} {{\n{tests}\n}});", self.callback_head("")))
            }
            _ => (model, calls),
        }
    }

    /// The test in the form of the model, with its helpers inside it.
    fn rewritten(&self, new: &Syntax<'_>, test: &TestCall<'_>, is_same_dialect: bool) -> Result<String> {
        let body = test.callback.child_by_field_name("body").context("a test has no body")?;
        let mut used = new.names_in(body);
        let own_names: BTreeSet<String> =
            children(self.syntax.root()).into_iter().flat_map(|it| item(self.syntax, it).names).collect();
        let mut around = surroundings(new, test.call);
        around.retain(|helper| {
            !(helper.names.iter().all(|name| own_names.contains(name)) && self.syntax.text.contains(&helper.text))
        });
        let helpers = needed_items(around, &mut used);
        ensure!(
            helpers.iter().all(|helper| !helper.names.is_empty()),
            "the test has set-up that would reach that file's other tests"
        );

        let helpers = Vec::from_iter(helpers.into_iter().map(|helper| helper.text)).join("\n");
        let mut statements = paragraphs([helpers, body_text(new.of(body), body.kind() == "statement_block")]);
        let own_context = parameters(test.callback).pop().map(|parameter| new.of(parameter));
        let has_context = [Dialect::Tape, Dialect::Ava].contains(&self.dialect);
        let context = match own_context {
            Some(name) if is_same_dialect => name,
            _ if has_context => "t",
            _ => "",
        };
        let is_async = new.of(test.callback).starts_with("async");
        if !is_same_dialect {
            statements = self.dialect.translate(statements.trim_end_matches("t.end();").trim_end(), context);
            if self.dialect == Dialect::Tape && !is_async {
                statements += "\nt.end();";
            }
        }

        let callee = self.syntax.field(self.model.call, "function").split('.').next().unwrap_or_default();
        let statements = indented(&self.manner.apply(&statements), &self.manner.indent);
        let prefix = if is_async { "async " } else { "" };
        Ok(format!("{callee}({:?}, {prefix}{} {{\n{statements}\n}});", test.title, self.callback_head(context)))
    }

    /// Such as `function ()` or `t =>`.
    fn callback_head(&self, context: &str) -> String {
        let callback = self.model.callback;
        match callback.kind() {
            "arrow_function" if callback.child_by_field_name("parameter").is_some() && !context.is_empty() => {
                format!("{context} =>")
            }
            "arrow_function" => format!("({context}) =>"),
            _ if self.syntax.of(callback).contains("function (") => format!("function ({context})"),
            _ => format!("function({context})"),
        }
    }

    /// Adds those that the new tests need, and gives those tests with the names that this file has for its imports.
    fn add_imports(&self, mut wanted: Vec<Import>, home: &str, mut calls: String, edits: &mut Edits) -> Result<String> {
        let package = Package::of(self.project);
        let folder = folder_of(self.path);
        let known = imports(self.syntax);
        let names_here = self.syntax.names();
        let used = Syntax::javascript(&calls).names();
        wanted.splice(0..0, self.dialect.import(self.runner));

        let mut added: Vec<Import> = Vec::new();
        for mut import in wanted.into_iter().filter(|import| used.contains(&import.local)) {
            let is_global = Runner::of_module(&import.module).is_some() && names_here.contains(&import.local);
            if is_global || known.iter().chain(&added).any(|known| known.local == import.local) {
                continue;
            }
            let runner = Runner::of_module(&import.module).unwrap_or(self.runner);
            let is_built_in = import.local == "expect" && self.runner == Runner::Jest;
            ensure!(runner == self.runner || is_built_in, "the test needs `{}` from {}", import.local, import.module);
            if is_built_in {
                continue;
            }

            if let Some(file) = package.resolve(home, &import.module) {
                let of_same_file =
                    || known.iter().filter(|it| package.resolve(folder, &it.module).as_ref() == Some(&file));
                if let Some(same) = of_same_file().find(|known| known.kind == import.kind) {
                    calls = renamed(&calls, &import.local, &same.local);
                    continue;
                }
                let by_path = if package.can_import_itself() && !import.module.starts_with('.') {
                    import.module
                } else {
                    relative_path(folder, &file)
                };
                import.module = of_same_file().next().map_or(by_path, |same| same.module.clone());
            }
            added.push(import);
        }

        added.retain(|import| !self.add_to_braces(import, edits));
        let last = children(self.syntax.root()).into_iter().rfind(|it| !imports_of(self.syntax, *it).is_empty());
        let lines = self.manner.import_lines(&added);
        match last {
            _ if added.is_empty() => {}
            Some(last) => edits.insert(last.end_byte(), format!("\n{lines}")),
            None => edits.insert(0, format!("{lines}\n")),
        }
        Ok(calls)
    }

    /// False if the file takes no names from that module yet.
    fn add_to_braces(&self, import: &Import, edits: &mut Edits) -> bool {
        let is_of_module =
            |statement: &Node<'_>| imports_of(self.syntax, *statement).iter().any(|it| it.module == import.module);
        let parts = children(self.syntax.root()).into_iter().filter(is_of_module).flat_map(descendants);
        let mut braces = parts.filter(|part| ["named_imports", "object_pattern"].contains(&part.kind()));
        let place = braces.find_map(|braces| children(braces).pop()).zip(import.in_braces(self.manner.is_module));
        place.map(|(last, name)| edits.insert(last.end_byte(), format!(", {name}"))).is_some()
    }
}

fn renamed(code: &str, old: &str, new: &str) -> String {
    let syntax = Syntax::javascript(code);
    let mut edits = Edits::default();
    for name in syntax.all("identifier").into_iter().filter(|name| syntax.of(*name) == old) {
        edits.replace(name.byte_range(), new);
    }
    edits.apply(code)
}
