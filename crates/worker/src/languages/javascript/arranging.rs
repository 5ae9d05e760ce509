//! Where a JavaScript test can be put to run, and how it reaches the package from there.

use std::collections::BTreeSet;

use casebook_model::{pattern, proof::project::is_test_file, text::Pattern};

use super::{
    imports::{has_module_syntax, modules, package_of, specifiers, unquoted},
    installing::is_tool,
    package::{Package, relative_path},
    runners::{Runner, VITEST_SETTINGS},
};
use crate::languages::{
    source_text::{Edits, Syntax, folder_of},
    workbench::{Arrangement, Needs, Project, TestCode, written},
};

pub const TEST_NAME: &str = "casebook.test";

pub fn is_typed(project: &Project<'_>, code: &str) -> bool {
    static TYPE_IMPORT: Pattern = pattern!(r"import (type |\{[^}]*\btype \w)");
    let syntax = Syntax::javascript(code);
    let kinds =
        ["type_annotation", "interface_declaration", "type_alias_declaration", "as_expression", "non_null_expression"];
    project.claim().language.as_deref().is_some_and(|name| name.starts_with(['t', 'T']))
        || TYPE_IMPORT.is_match(code)
        || kinds.iter().any(|kind| !syntax.all(kind).is_empty())
}

/// The folder from which all the code's relative imports lead to files. `path` is where its author had it.
pub fn home_folder(project: &Project<'_>, code: &str, path: Option<&str>) -> String {
    let package = Package::of(project);
    let relative: Vec<String> =
        modules(&Syntax::javascript(code)).into_iter().filter(|it| it.starts_with('.')).collect();
    let fits = |folder: &String| relative.iter().all(|specifier| package.resolve(folder, specifier).is_some());

    let mut folders =
        Vec::from_iter(path.map(|path| folder_of(path).to_owned()).filter(|it| it.starts_with(&project.package)));
    let tests = project.paths_in_package().into_iter().filter(|path| is_test_file(path));
    folders.extend(tests.map(|path| folder_of(path).to_owned()).min_by_key(String::len));
    folders.extend([project.path("test/"), project.package.clone()]);
    if let Some(target) = project.target_file() {
        folders.extend([folder_of(&target).to_owned(), format!("{}__tests__/", folder_of(&target))]);
    }
    folders.push(project.path("test/properties/"));
    folders.iter().find(|folder| fits(folder)).unwrap_or(&folders[0]).clone()
}

/// Imports of the package by its name become paths, since a dependency may bring another version of it along.
pub fn with_own_imports(project: &Project<'_>, code: &str, folder: &str) -> String {
    let package = Package::of(project);
    let syntax = Syntax::javascript(code);
    let mut edits = Edits::default();
    for literal in specifiers(&syntax) {
        let specifier = unquoted(syntax.of(literal));
        if specifier.starts_with('.') {
            continue;
        }
        let Some(file) = package.resolve(folder, &specifier) else { continue };
        if !package.can_import_itself() {
            edits.replace(literal.start_byte() + 1..literal.end_byte() - 1, relative_path(folder, &file));
        }
    }
    edits.apply(code)
}

/// A later version may have become an ES module. What `require` gave before is then its default export.
fn with_default_export(project: &Project<'_>, code: &str, folder: &str) -> String {
    let package = Package::of(project);
    let syntax = Syntax::javascript(code);
    let mut edits = Edits::default();
    let literals = if package.is_module() { specifiers(&syntax) } else { Vec::new() };
    for literal in literals {
        let is_entry = package.resolve(folder, &unquoted(syntax.of(literal))) == Some(package.entry());
        if let Some(call) = literal.parent().and_then(|list| list.parent())
            && syntax.field(call, "function") == "require"
            && is_entry
        {
            edits.insert(call.start_byte(), "((all) => (all.default ? Object.assign(all.default, { ...all }) : all))(");
            edits.insert(call.end_byte(), ")");
        }
    }
    edits.apply(code)
}

pub fn needs(project: &Project<'_>, wants_whole: bool) -> Needs {
    let package = Package::of(project);
    let is_whole = wants_whole || package.is_generated() || Package::installing(project).is_workspace();
    let imported = modules(&Syntax::javascript(&project.all_test_code()));
    let names = imported.iter().map(|module| package_of(module).to_owned());
    let declared = names.filter(|name| !is_tool(name) && !package.json["devDependencies"][name].is_null());
    let libraries = if is_whole { BTreeSet::new() } else { declared.collect() };
    Needs { package: project.package.clone(), is_whole, libraries, ..Needs::default() }
}

/// First with few packages and our own settings. It may also need the project's, such as its plugins and aliases.
pub fn arrangements(project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
    let folder = home_folder(project, test.code, test.path);
    let runner = Runner::of_file(project, test.code);
    let is_module = has_module_syntax(&Syntax::javascript(test.code));
    let ending = match (is_typed(project, test.code), is_module) {
        (true, _) => "ts",
        _ if runner == Runner::Jest => "js",
        (false, true) => "mjs",
        (false, false) => "cjs",
    };
    let test_file = format!("{folder}{TEST_NAME}.{ending}");
    let code = with_own_imports(project, &with_default_export(project, test.code, &folder), &folder);

    let arrangement = |wants_whole: bool| {
        let mut files = vec![written(&test_file, &code)];
        if !wants_whole {
            files.push(written(project.path(VITEST_SETTINGS), "export default { css: { postcss: {} } };\n"));
        }
        let is_script = test.is_script && runner == Runner::None;
        Arrangement {
            needs: needs(project, wants_whole),
            files,
            test_file: test_file.clone(),
            names: Vec::new(),
            is_script,
        }
    };
    let mut all = vec![arrangement(false)];
    if !project.variant.environment.is_release {
        all.push(arrangement(true));
    }
    all
}
