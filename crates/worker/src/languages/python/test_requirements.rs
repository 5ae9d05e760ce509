//! What a project's tests need installed. Nothing is taken that the project does not itself declare.
//!
//! Projects list these among their tools for docs, releases and much else. So a package is taken if the tests import it,
//! if it is a plugin of pytest, or if it stands in a list that is named for the tests.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use casebook_model::{
    pattern,
    proof::modules::{distribution_of, is_standard, normalised},
    proof::project::is_test_file,
    text::Pattern,
};

use super::index::Installation;
use crate::{environment::Builder, folder};

pub const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
const MOST_REQUIREMENTS: usize = 25;
const MOST_TEST_FILES: usize = 2_000;
/// Earlier releases of pytest do not run on the later ones of Python.
const OLDEST_PYTEST: u32 = 8;

static MANIFEST: Pattern =
    pattern!(r"^(pyproject\.toml|setup\.(py|cfg)|tox\.ini|Pipfile|([\w-]+/)?[\w.-]*requirements[\w./-]*\.(txt|in))$");
/// A name at the start of a line, of a string or of a setting's value, and its versions.
static REQUIREMENT: Pattern = pattern!(
    r#"(?m)(?:^[ \t]*|["']|^(?:deps|tests_require|\w*test\w*) *= *)([A-Za-z][\w.-]*)(?:\[[\w, -]*\])? *((?:[<>=!~]=|[<>]) *\d[\w.*]*(?: *, *(?:[<>=!~]=|[<>]) *\d[\w.*]*)*)? *(?:$|["';#\r]|= *["'{])"#
);
static IN_TEST_EXTRA: Pattern = pattern!(r#"(?m)^Requires-Dist: ([\w.-]+).*extra == ["']test(?:s|ing)?["']"#);
static IMPORT: Pattern = pattern!(r#"(?m)^[ \t]*(?:from|import) +(\w+)|importorskip\(["'](\w+)"#);
static LOCKED_PYTEST: Pattern = pattern!(r#"name = "pytest"\r?\nversion = "([\d.]+)""#);
static HIGHEST_MAJOR: Pattern = pattern!(r"(?:==|~=|<=?)(\d+)");
/// The harness brings the first, the next only change how tests are run or shown, and the last take gigabytes.
static UNWANTED: Pattern = pattern!(
    r"^(hypothesis|pytest-(cov|xdist|random.*|sugar|benchmark|codspeed|mypy.*|flake8|flakes|black|ruff|pylint|pep8|runner|checkdocs|enabler|pretty|memray|github.*)|cov(erage|eralls).*|codecov|tox.*|nox|pre-commit|mypy|ruff|pip|(torch|tensorflow|jax|pyspark|ray|transformers|nvidia|paddle|mxnet).*)$"
);

/// A failure shows later, as a test file that does not load.
pub fn install(builder: &Builder<'_>, scratch: &Path, paths: &[String]) {
    let wanted = wanted(paths, |path| folder::read(scratch, &format!("tree/{path}")));
    let run = |what: &[String]| Installation { into: "deps", what, day: None, variables: &[] }.run(builder, scratch);
    let with_versions: Vec<String> = wanted.iter().map(|(name, versions)| format!("{name}{versions}")).collect();
    if wanted.is_empty() || run(&with_versions).is_ok() {
        return;
    }
    // One that does not install must not keep the others out.
    for name in wanted.into_keys() {
        let _ = run(&[name]);
    }
}

/// Each name, with the versions that the project allows.
fn wanted(paths: &[String], read: impl Fn(&str) -> Option<String>) -> BTreeMap<String, String> {
    let mut declared: BTreeMap<String, String> = BTreeMap::new();
    for text in paths.iter().filter(|path| MANIFEST.is_match(path)).filter_map(|path| read(path)) {
        for found in REQUIREMENT.captures_iter(&text) {
            let versions = declared.entry(normalised(&found[1])).or_default();
            if versions.is_empty() {
                *versions = found.get(2).map_or("", |it| it.as_str()).replace(' ', "");
            }
        }
    }

    let mut names = listed_for_tests(&read);
    names.extend(declared.keys().filter(|name| name.starts_with("pytest-")).cloned());
    for module in imported_by_tests(paths, &read) {
        let guesses =
            [distribution_of(&module).unwrap_or(&module), &format!("python-{module}"), &format!("py{module}")]
                .map(normalised);
        names.extend(guesses.into_iter().find(|name| declared.contains_key(name)));
    }

    names.retain(|name| name != "pytest" && !UNWANTED.is_match(name));
    let with_versions = |name: String| (name.clone(), declared.get(&name).cloned().unwrap_or_default());
    let mut wanted: BTreeMap<String, String> = names.into_iter().take(MOST_REQUIREMENTS).map(with_versions).collect();
    wanted.extend(own_pytest(declared.get("pytest"), &read).map(|versions| ("pytest".into(), versions)));
    wanted
}

/// The versions of pytest that the project keeps to, if it does. Its tests may use what later ones have dropped.
fn own_pytest(declared: Option<&String>, read: &impl Fn(&str) -> Option<String>) -> Option<String> {
    let lock = read("uv.lock").or_else(|| read("poetry.lock")).unwrap_or_default();
    let locked = LOCKED_PYTEST.captures_iter(&lock).last().map(|found| format!("=={}", &found[1]));
    let versions = locked.or(declared.cloned())?;
    let major: u32 = HIGHEST_MAJOR.captures(&versions)?[1].parse().ok()?;
    (major >= OLDEST_PYTEST).then_some(versions)
}

fn listed_for_tests(read: &impl Fn(&str) -> Option<String>) -> BTreeSet<String> {
    let metadata = read("PKG-INFO").unwrap_or_default();
    let mut names: BTreeSet<String> =
        IN_TEST_EXTRA.captures_iter(&metadata).map(|found| normalised(&found[1])).collect();

    let manifest = read("pyproject.toml").and_then(|text| text.parse::<toml::Table>().ok()).unwrap_or_default();
    let groups = TEST_NAMES.iter().filter_map(|name| manifest.get("dependency-groups")?.get(name)?.as_array());
    let entries = groups.flatten().filter_map(|entry| REQUIREMENT.captures(entry.as_str()?));
    names.extend(entries.map(|found| normalised(&found[1])));
    names
}

/// Without the standard library, and the project's own modules.
fn imported_by_tests(paths: &[String], read: &impl Fn(&str) -> Option<String>) -> BTreeSet<String> {
    let files = paths.iter().filter(|path| path.ends_with(".py") && is_test_file(path));
    let mut modules = BTreeSet::new();
    for text in files.take(MOST_TEST_FILES).filter_map(|path| read(path)) {
        let imports = IMPORT.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
        modules.extend(imports.map(|name| name.as_str().to_owned()));
    }

    let below_roots = paths.iter().map(|path| path.trim_start_matches("src/").trim_start_matches("tests/"));
    let own: BTreeSet<&str> = below_roots.filter_map(|path| path.split(['/', '.']).next()).collect();
    modules.retain(|module| !is_standard(module) && !own.contains(module.as_str()));
    modules
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted_by(files: &[(&str, &str)]) -> String {
        let paths: Vec<String> = files.iter().map(|(path, _)| path.to_string()).collect();
        let read = |wanted: &str| files.iter().find(|(path, _)| *path == wanted).map(|(_, text)| text.to_string());
        Vec::from_iter(wanted(&paths, read).into_iter().map(|(name, versions)| name + &versions)).join(" ")
    }

    #[test]
    fn of_what_is_declared_only_what_the_tests_need_is_taken() {
        let manifest = "[dependency-groups]\ndev = ['colorama >= 0.4, <1', 'sphinx', 'PyYAML', 'pytest-cov', 'pytest-mock', 'torch']\ntests = ['asgiref']";
        let test = "import colorama, os\nfrom yaml import load\nimport torch\nimport undeclared\nimport helper\n";
        let files = [
            ("pyproject.toml", manifest),
            ("tox.ini", "[testenv]\ndeps =\n    helper\n"),
            ("tests/test_a.py", test),
            ("tests/helper.py", ""),
        ];
        assert_eq!(wanted_by(&files), "asgiref colorama>=0.4,<1 pytest-mock pyyaml");
    }

    #[test]
    fn the_projects_own_pytest_is_taken_unless_it_is_too_old() {
        let lock = "name = \"pytest\"\nversion = \"8.4.2\"\n";
        assert_eq!(wanted_by(&[("uv.lock", lock)]), "pytest==8.4.2");
        assert_eq!(wanted_by(&[("requirements-dev.txt", "pytest>=2.8,<9\r\n")]), "pytest>=2.8,<9");
        assert_eq!(wanted_by(&[("requirements-dev.txt", "pytest==4.6\n")]), "");
        assert_eq!(wanted_by(&[("requirements-dev.txt", "pytest>=7\n")]), "");
    }
}
