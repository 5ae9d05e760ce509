//! Where a Rust test can be put to run, and which features and crates it needs there.

use std::collections::BTreeSet;

use casebook_formats::patch::FileChange;
use casebook_model::{pattern, text::Pattern};
use regex::Regex;

use super::{
    manifest::{MANIFEST, Manifest, WIDELY_USED, identifier},
    test_file::{as_module_body, is_inside_crate, with_crate_keyword},
};
use crate::languages::{
    source_text::Syntax,
    workbench::{Arrangement, Needs, Project, TestCode, written},
};

pub const TEST_FILE: &str = "tests/casebook_test.rs";
const MODULE: &str = "casebook_test";

/// Whether the code names a crate of this name.
pub fn uses_crate(code: &str, name: &str) -> bool {
    // Their macros expand to code that names the library.
    const COMPANIONS: [(&str, &str); 3] =
        [("quickcheck_macros", "quickcheck"), ("proptest_derive", "proptest"), ("test_strategy", "proptest")];
    if COMPANIONS.iter().any(|(companion, library)| *library == name && code.contains(companion)) {
        return true;
    }
    let name = regex::escape(&identifier(name));
    Regex::new(&format!(r"(?:^|[^:\w]|\W::|self::){name}(?:::|!)|\b(?:extern crate|use) {name}\b"))
        .is_ok_and(|pattern| pattern.is_match(code))
}

/// Those that the report names, and those that gate what its tests use.
pub fn features(project: &Project<'_>) -> BTreeSet<String> {
    static ABOUT_FEATURES: Pattern = pattern!(r"(?i)[^.\n]*\bfeatures?\b[^.\n]*");
    static NAMED: Pattern = pattern!(r#"[`"']([\w-]+)[`"']|([\w-]+) feature|features[ =]([\w,-]+)"#);
    static GATED: Pattern = pattern!(
        r#"#\[cfg\((?:all\(|any\()?feature = "([\w-]+)".*\]\s*(?:(?:#\[|//).*\s*)*pub (?:mod|fn|struct|enum|trait|use [\w:]*::) ?(\w+)"#
    );
    let manifest = Manifest::of(project);
    let code = project.all_test_code();
    let claim = project.claim();

    let mut wanted = BTreeSet::new();
    let texts =
        [&claim.summary, &claim.argument, &claim.fix, &claim.replay_command].into_iter().flatten().chain([&code]);
    for sentence in texts.flat_map(|text| ABOUT_FEATURES.find_iter(text)) {
        let names = NAMED.captures_iter(sentence.as_str()).filter_map(|found| found.iter().skip(1).flatten().next());
        wanted.extend(names.flat_map(|names| names.as_str().split(',')).map(str::to_owned));
    }

    let used = Syntax::rust(&code).names();
    let root = project.read(&manifest.root()).unwrap_or_default();
    wanted.extend(GATED.captures_iter(&root).filter(|gate| used.contains(&gate[2])).map(|gate| gate[1].to_owned()));
    if uses_crate(&code, "serde_json") {
        wanted.insert("serde".into());
    }

    let is_wanted = |feature: &String| {
        wanted.contains(feature) || (uses_crate(&code, feature) && !manifest.provides(feature, &BTreeSet::new()))
    };
    manifest.optional_features().into_iter().filter(is_wanted).collect()
}

fn needs(project: &Project<'_>, is_whole: bool) -> Needs {
    let code = project.all_test_code();
    let known = Manifest::of(project).dev_dependencies().into_iter().chain(WIDELY_USED.map(str::to_owned));
    let libraries = if is_whole { BTreeSet::new() } else { known.filter(|name| uses_crate(&code, name)).collect() };
    Needs { package: project.package.clone(), is_whole, libraries, features: features(project) }
}

pub fn in_place(project: &Project<'_>, file: &str) -> Arrangement {
    let manifest = Manifest::of(project);
    let mut needs = needs(project, true);
    needs.features.extend(manifest.features_of_test_file(file));
    let is_new = !project.has(file) && project.read(file).is_some() && manifest.test_target(file).is_some();
    let edition = manifest.edition();
    let text = manifest.for_test(&needs, is_new.then_some((file, &edition)));
    Arrangement {
        needs,
        files: vec![written(project.path(MANIFEST), text)],
        test_file: file.into(),
        ..Arrangement::default()
    }
}

/// A test runs outside the crate unless it reaches into it, or unless that fails.
pub fn arrangements(project: &Project<'_>, test: &TestCode<'_>) -> Vec<Arrangement> {
    let manifest = Manifest::of(project);
    let code = if test.is_script { as_test(test.code) } else { test.code.to_owned() };
    let mut arrangements = Vec::new();

    let is_inside = is_inside_crate(&code, &manifest.library_name());
    if !is_inside && manifest.library_root().is_some() {
        arrangements.push(outside_crate(project, &code));
    }

    let is_source = |path: &String| project.has(path) && path.ends_with(".rs") && manifest.test_target(path).is_none();
    let homes = [test.path.map(str::to_owned), project.target_file(), Some(manifest.root())];
    let mut homes: Vec<String> = homes
        .into_iter()
        .flatten()
        .filter(|it| is_source(it) && project.around(it).package == project.package)
        .collect();
    homes.dedup();
    arrangements.extend(homes.iter().map(|home| inside_crate(project, &code, home, false)));
    // It may need the helpers of the crate's own tests.
    if is_inside && let Some(home) = homes.first() {
        arrangements.push(inside_crate(project, &code, home, true));
    }
    arrangements
}

fn as_test(script: &str) -> String {
    if script.contains("#[test]") {
        script.into()
    } else if script.contains("fn main(") {
        script.replacen("fn main(", "#[test] fn script(", 1)
    } else {
        format!("#[test] fn script() {{ {script}\n}}\n")
    }
}

fn outside_crate(project: &Project<'_>, code: &str) -> Arrangement {
    let manifest = Manifest::of(project);
    let needs = needs(project, false);
    let test_file = project.path(TEST_FILE);
    // Agents write today's Rust, whatever the crate's edition is, and 2021 still takes `extern crate`.
    let edition = manifest.edition().max("2021".into());
    let text = manifest.for_test(&needs, Some((&test_file, &edition)));
    let files = vec![written(project.path(MANIFEST), text), written(&test_file, code)];
    Arrangement { needs, files, test_file, ..Arrangement::default() }
}

/// As a module at the end of the file `home`.
fn inside_crate(project: &Project<'_>, code: &str, home: &str, with_own_tests: bool) -> Arrangement {
    let manifest = Manifest::of(project);
    let needs = needs(project, with_own_tests);
    let mut files = if with_own_tests { Vec::new() } else { without_own_tests(project) };
    files.push(written(project.path(MANIFEST), manifest.for_test(&needs, None)));

    let mut append = |path: &str, more: &str| {
        let so_far = files.iter().rfind(|file| file.path == path).and_then(|file| file.after.clone());
        files.push(written(path, format!("{}\n{more}\n", so_far.or(project.read(path)).unwrap_or_default())));
    };
    let body = with_crate_keyword(&as_module_body(code), &manifest.library_name());
    append(home, &format!("#[cfg(test)]\nmod {MODULE} {{\n{body}\nuse super::*;\n}}"));

    if manifest.edition() == "2015" {
        let unnamed =
            ["proptest", "quickcheck"].into_iter().filter(|name| !code.contains(&format!("extern crate {name}")));
        for name in unnamed.filter(|name| uses_crate(code, name) && !with_own_tests) {
            append(&manifest.root(), &format!("#[macro_use]\nextern crate {name};"));
        }
    }
    Arrangement { needs, files, test_file: home.into(), ..Arrangement::default() }
}

/// The crate's own tests may need many more crates, or no longer compile.
fn without_own_tests(project: &Project<'_>) -> Vec<FileChange> {
    static FOR_TESTS: Pattern = pattern!(r"#\[(cfg\(test\)|test|bench)\]|#\[cfg\(all\(test,.*\)\]");
    let manifest = Manifest::of(project);
    let sources =
        project.paths_in_package().into_iter().filter(|it| it.ends_with(".rs") && manifest.test_target(it).is_none());
    let switched_off = |path: &str| {
        let text = project.read(path).filter(|text| FOR_TESTS.is_match(text))?;
        Some(written(path, FOR_TESTS.replace_all(&text, "#[cfg(any())]")))
    };
    sources.filter_map(switched_off).collect()
}
