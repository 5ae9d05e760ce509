//! Putting a Rust test into a file's module of tests, or into a file in `tests/`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use casebook_model::{findings::regression_test::RegressionTest, pattern, text::Pattern};
use tree_sitter::Node;

use super::{
    functions::functions,
    manifest::Manifest,
    plain_test::INDENT,
    test_file::{
        SUPER, TestFile, declared_name, imported_name, imports, is_inside_crate, use_lines, with_crate_keyword,
    },
};
use crate::languages::{
    source_text::{Edits, Item, Role, Syntax, children, folder_of, indented, line_start, paragraphs, stem_of},
    workbench::Project,
};

static IN_CORE: Pattern = pattern!(r"\bstd::(cell|cmp|convert|fmt|iter|marker|mem|num|ops|slice|str)\b");

/// A changed file's own tests come first, then the tests that use the target most. A changed file with no tests gets
/// a module of them only if that is the crate's habit.
pub fn test_files(project: &Project<'_>, changed: &[String]) -> Vec<String> {
    let manifest = Manifest::of(project);
    let has_tests =
        |path: &&str| path.ends_with(".rs") && project.read(path).is_some_and(|text| text.contains("#[test]"));
    let with_tests: Vec<&str> = project.paths_in_package().into_iter().filter(has_tests).collect();
    let sources = changed
        .iter()
        .filter(|path| path.ends_with(".rs") && project.has(path) && manifest.test_target(path).is_none());

    let mut files = Vec::new();
    for source in sources.clone() {
        let own = [
            source.clone(),
            format!("{}/tests.rs", source.trim_end_matches(".rs")),
            format!("{}tests.rs", folder_of(source)),
        ];
        let named = project.path(&format!("tests/{}.rs", stem_of(source)));
        files.extend(own.into_iter().chain([named]).filter(|path| with_tests.contains(&path.as_str())));
    }
    files.extend(project.naming_target(with_tests.iter().copied()));

    if with_tests.is_empty() || with_tests.iter().any(|path| manifest.test_target(path).is_none()) {
        files.extend(sources.cloned());
    }
    files
}

pub fn join(project: &Project<'_>, path: &str, test: &RegressionTest) -> Result<String> {
    let manifest = Manifest::of(project);
    let library = manifest.library_name();
    let text = project.read(path).context("it cannot be read")?;
    let is_in_crate = manifest.test_target(path).is_none();
    let reaches_in = is_inside_crate(&test.code, &library);
    ensure!(is_in_crate || !reaches_in, "the test is written for the inside of the crate");

    let code = if is_in_crate { with_crate_keyword(&test.code, &library) } else { test.code.clone() };
    let root = project.read(&manifest.root()).unwrap_or_default();
    let lacks_std = is_in_crate && root.contains("#![no_std]");
    let code = if lacks_std { IN_CORE.replace_all(&code, "core::$1").into_owned() } else { code };
    let mut new = TestFile::parse(&code, &library);
    if !reaches_in {
        new.imports.retain(|import| !import.starts_with("super::"));
    }
    if lacks_std {
        add_what_no_std_lacks(&mut new, &code, &root, &text);
    }
    let syntax = Syntax::rust(&text);
    let scope =
        if is_in_crate { scope_of_tests(&syntax) } else { Some(scope_of_tests(&syntax).unwrap_or(syntax.root())) };

    let Some(scope) = scope else {
        let visible = names_in_scope(&syntax, syntax.root());
        new.imports
            .retain(|import| import != SUPER && imported_name(import).is_none_or(|name| !visible.contains(name)));
        new.imports.insert(0, SUPER.into());
        let body = paragraphs([use_lines(&new.imports)].into_iter().chain(new.items.into_iter().map(|item| item.text)));
        return Ok(format!("{}\n\n#[cfg(test)]\nmod tests {{\n{}\n}}\n", text.trim_end(), indented(&body, INDENT)));
    };
    add_to_scope(&syntax, scope, new)
}

/// A test that was written for `tests/` counts on the usual prelude. `root` and `file` are texts of the crate.
fn add_what_no_std_lacks(test: &mut TestFile, code: &str, root: &str, file: &str) {
    const PRELUDE: [(&str, &str); 7] = [
        ("vec!", "vec"),
        ("format!", "format"),
        ("Vec", "vec::Vec"),
        ("String", "string::String"),
        ("Box", "boxed::Box"),
        (".to_string(", "string::ToString"),
        (".to_owned(", "borrow::ToOwned"),
    ];
    static WITH_MACROS: Pattern = pattern!(r"#\[macro_use\]\s*(#\[.*\s*)*extern crate (std|alloc)");
    let library = if root.contains("extern crate alloc") { "alloc" } else { "std" };
    let lacking =
        PRELUDE.iter().filter(|(sign, _)| code.contains(sign) && !(sign.ends_with('!') && WITH_MACROS.is_match(root)));
    test.imports.extend(lacking.map(|(_, path)| format!("{library}::{path}")));

    let declaration = "extern crate std;";
    let uses_std = code.contains("std::") || test.imports.iter().any(|import| import.starts_with("std::"));
    if uses_std && !root.contains(declaration) && !file.contains(declaration) {
        test.items
            .insert(0, Item { role: Role::Helper, names: Vec::new(), uses: BTreeSet::new(), text: declaration.into() });
    }
}

/// The file's last module that holds tests, or else the file itself, if it holds some.
fn scope_of_tests<'s>(syntax: &'s Syntax<'_>) -> Option<Node<'s>> {
    let tests = Vec::from_iter(functions(syntax).into_iter().filter(|it| it.is_test()).map(|it| it.body.start));
    let has_test = |item: &Node<'_>| tests.iter().any(|at| item.byte_range().contains(at));
    let items = children(syntax.root());
    let modules = items.iter().filter(|item| item.kind() == "mod_item" && has_test(item));
    let module = modules.max_by_key(|module| ["tests", "test"].contains(&syntax.field(**module, "name")));

    let has_own_tests = items.iter().any(|item| item.kind() == "function_item" && has_test(item));
    module.and_then(|module| module.child_by_field_name("body")).or(has_own_tests.then(|| syntax.root()))
}

fn use_declarations(scope: Node<'_>) -> Vec<Node<'_>> {
    children(scope).into_iter().filter(|item| item.kind() == "use_declaration").collect()
}

fn imports_in(syntax: &Syntax<'_>, scope: Node<'_>) -> Vec<String> {
    use_declarations(scope).into_iter().flat_map(|declaration| imports(syntax, declaration)).collect()
}

/// Those that it declares or imports.
fn names_in_scope(syntax: &Syntax<'_>, scope: Node<'_>) -> BTreeSet<String> {
    let imports = imports_in(syntax, scope);
    let mut names: BTreeSet<String> = imports.iter().filter_map(|it| imported_name(it)).map(str::to_owned).collect();
    names.extend(children(scope).into_iter().filter_map(|item| declared_name(syntax, item)));
    if scope != syntax.root() && imports.iter().any(|import| import == SUPER) {
        names.extend(names_in_scope(syntax, syntax.root()));
    }
    names
}

fn add_to_scope(syntax: &Syntax<'_>, scope: Node<'_>, mut new: TestFile) -> Result<String> {
    let text = syntax.text;
    let is_module = scope != syntax.root();
    let indent = if is_module { INDENT } else { "" };

    // A pinned test may be the whole file, with one test more.
    let known: Vec<String> =
        children(scope).into_iter().chain(children(syntax.root())).map(|it| syntax.extract(it)).collect();
    new.items.retain(|item| !known.contains(&item.text));
    ensure!(!new.items.is_empty(), "that file has the test already");
    let declared: BTreeSet<String> =
        children(scope).into_iter().filter_map(|item| declared_name(syntax, item)).collect();
    if let Some(name) = new.items.iter().flat_map(|item| &item.names).find(|name| declared.contains(*name)) {
        anyhow::bail!("that file has another `{name}`");
    }

    let visible = names_in_scope(syntax, scope);
    let own_imports = imports_in(syntax, scope);
    new.imports.retain(|import| match imported_name(import) {
        Some(name) => !visible.contains(name),
        None => !own_imports.contains(import) && (is_module || import != SUPER),
    });

    let mut edits = Edits::default();
    let mut additions = Vec::new();
    match use_declarations(scope).last() {
        _ if new.imports.is_empty() => {}
        Some(last) => edits.insert(last.end_byte(), format!("\n{}", indented(&use_lines(&new.imports), indent))),
        None => additions.push(use_lines(&new.imports)),
    }
    additions.extend(new.items.into_iter().map(|item| item.text));

    let end = if is_module { line_start(text, scope.end_byte() - 1) } else { text.len() };
    edits.insert(text[..end].trim_end().len(), format!("\n\n{}", indented(&paragraphs(additions), indent)));
    Ok(edits.apply(text))
}

pub fn new_file(project: &Project<'_>, test: &RegressionTest) -> RegressionTest {
    let manifest = Manifest::of(project);
    let declaration = format!("extern crate {};", manifest.library_name());
    if manifest.edition() == "2015" && !test.code.contains(&declaration) {
        return RegressionTest { code: format!("{declaration}\n\n{}", test.code), ..test.clone() };
    }
    test.clone()
}
