//! Putting a Go test into the `_test.go` file of the code that it tests.

use anyhow::{Context, Result, bail, ensure};
use casebook_model::findings::regression_test::RegressionTest;

use super::{
    test_file::{Import, import_block, imports, items, package_name},
    tools::module_path,
};
use crate::languages::{
    source_text::{Edits, Syntax, children, descendants, folder_of, paragraphs},
    workbench::Project,
};

fn own_test_file(source: &str) -> String {
    format!("{}_test.go", source.trim_end_matches(".go"))
}

/// Those of the target's and the changed files, then those beside them that use the target most.
pub fn test_files(project: &Project<'_>, changed: &[String]) -> Vec<String> {
    let sources: Vec<String> = project.target_file().into_iter().chain(changed.iter().cloned()).collect();
    let mut files: Vec<String> =
        sources.iter().map(|source| own_test_file(source)).filter(|path| project.has(path)).collect();
    let is_beside =
        |path: &&str| path.ends_with("_test.go") && sources.iter().any(|it| folder_of(it) == folder_of(path));
    files.extend(project.naming_target(project.paths().filter(is_beside)));

    // A test from inside the package may use what a file outside it cannot, and Go lets both kinds lie side by side.
    let is_outside = |text: &str| package_name(text).ends_with("_test");
    files.retain(|path| {
        is_outside(project.regression_test_code()) || !is_outside(&project.read(path).unwrap_or_default())
    });
    files
}

pub fn new_file(project: &Project<'_>, test: &RegressionTest) -> RegressionTest {
    let own = project.target_file().map(|source| own_test_file(&source));
    let is_free = |path: &String| {
        !project.has(path) && folder_of(path) == folder_of(&test.path) && project.tests.pinned.is_none()
    };
    RegressionTest { path: own.filter(is_free).unwrap_or(test.path.clone()), code: test.code.clone() }
}

pub fn join(project: &Project<'_>, path: &str, test: &RegressionTest) -> Result<String> {
    let text = project.read(path).context("it cannot be read")?;
    let code = match (package_name(&test.code), package_name(&text)) {
        (own, other) if own == other || own.is_empty() => test.code.clone(),
        (own, other) if own.strip_suffix("_test") == Some(other) => from_inside(project, path, &test.code),
        (own, other) => bail!("the test is in the package `{own}`, and that file in `{other}`"),
    };
    let (syntax, new) = (Syntax::go(&text), Syntax::go(&code));

    // A pinned test may be the whole file, with one test more.
    let known = items(&syntax);
    let mut added = items(&new);
    added.retain(|item| known.iter().all(|known| known.text != item.text));
    ensure!(!added.is_empty(), "that file has the test already");
    if let Some(name) =
        added.iter().flat_map(|item| &item.names).find(|name| known.iter().any(|it| it.names.contains(name)))
    {
        bail!("that file has another `{name}`");
    }

    let mut edits = Edits::default();
    let known_imports = imports(&syntax);
    add_imports(
        &syntax,
        imports(&new).into_iter().filter(|import| !known_imports.contains(import)).collect(),
        &mut edits,
    );
    edits.insert(text.trim_end().len(), format!("\n\n{}", paragraphs(added.into_iter().map(|item| item.text))));
    Ok(edits.apply(&text))
}

/// A test that imports the package of this file, as that package would write it.
fn from_inside(project: &Project<'_>, path: &str, code: &str) -> String {
    let module = module_path(&project.manifest()).unwrap_or_default();
    let own_path = format!("{module}/{}", project.relative(folder_of(path)));
    let syntax = Syntax::go(code);
    let mut edits = Edits::default();
    for (spec, import) in syntax.all("import_spec").into_iter().zip(imports(&syntax)) {
        if import.path() != own_path.trim_end_matches('/') {
            continue;
        }
        let whole = spec.parent().filter(|above| above.kind() == "import_declaration").unwrap_or(spec);
        edits.remove(code, whole.byte_range());
        for qualified in descendants(syntax.root())
            .into_iter()
            .filter(|it| ["selector_expression", "qualified_type"].contains(&it.kind()))
        {
            if let [package, name] = children(qualified)[..]
                && [import.name(), package_name(code).trim_end_matches("_test")].contains(&syntax.of(package))
            {
                edits.replace(package.start_byte()..name.start_byte(), "");
            }
        }
    }
    edits.apply(code)
}

/// gofmt then sorts each group.
fn add_imports(syntax: &Syntax<'_>, mut new: Vec<Import>, edits: &mut Edits) {
    let specs = syntax.all("import_spec");
    let known = imports(syntax);
    match (&syntax.all("import_declaration")[..], syntax.all("package_clause").pop()) {
        _ if new.is_empty() => {}
        ([], Some(clause)) => edits.insert(clause.end_byte(), format!("\n\n{}", import_block(&new))),
        ([only], _) if specs.len() == 1 => {
            new.extend(known);
            edits.replace(only.byte_range(), import_block(&new));
        }
        _ => {
            for import in new {
                let alike = specs.iter().zip(&known).rfind(|(_, known)| known.is_standard() == import.is_standard());
                let Some(spec) = alike.map(|(spec, _)| spec).or(specs.last()) else { continue };
                let is_listed = spec.parent().is_some_and(|above| above.kind() == "import_spec_list");
                let gap = if alike.is_some() { "\n" } else { "\n\n" };
                edits.insert(
                    spec.end_byte(),
                    format!("{gap}{}{}", if is_listed { "\t" } else { "import " }, import.text),
                );
            }
        }
    }
}
