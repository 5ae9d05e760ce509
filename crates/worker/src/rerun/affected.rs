//! Whether a change to a repo may affect a suite. When in doubt, it may.
//!
//! Only prose, and Python modules that the suite cannot come to import, are known to be harmless. A module counts as
//! imported if its name is a word in a file that is. That takes in too many, and so skips too little.

use std::collections::{BTreeSet, HashSet};

use casebook_model::{pattern, proof::suite::Suite, text::Pattern};

/// Code that can import a module without naming it.
static UNNAMED_IMPORT: Pattern =
    pattern!(r"\b(?:import_module|__import__|pkgutil|runpy|entry_points|spec_from_file_location)\b");
static PROSE: Pattern = pattern!(r"\.(?:md|rst|adoc)$|(?:^|/)(?:LICENSE|AUTHORS|CODEOWNERS|README)(?:\.txt)?$");
/// Python or pytest runs these though nothing imports them.
const RUN_UNASKED: [&str; 4] = ["conftest.py", "setup.py", "sitecustomize.py", "usercustomize.py"];

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The word by which other code imports the module.
fn module_name(path: &str) -> &str {
    let without_ending = path.trim_end_matches(".py");
    file_name(without_ending.trim_end_matches("/__init__").trim_end_matches("/__main__"))
}

/// `tracked` are the repo's files after the change, and `read` gives the text of one.
pub fn is_affected(
    suite: &Suite,
    changed: &[String],
    tracked: &[String],
    read: impl Fn(&str) -> Option<String>,
) -> bool {
    let is_covered = |path: &str| suite.covers.iter().any(|it| std::path::Path::new(path).starts_with(it));
    let is_plain_python = suite.command.is_none() && suite.files.keys().any(|path| path.ends_with(".py"));
    if changed
        .iter()
        .any(|path| is_covered(path) || !(PROSE.is_match(path) || is_plain_python && path.ends_with(".py")))
    {
        return true;
    }

    let mut unreached = BTreeSet::from_iter(tracked.iter().chain(changed).filter(|path| path.ends_with(".py")));
    let mut reached = BTreeSet::from_iter(
        unreached.extract_if(.., |path| is_covered(path) || RUN_UNASKED.contains(&file_name(path))),
    );
    let mut texts = Vec::from_iter(suite.files.values().cloned().chain(reached.iter().filter_map(|path| read(path))));
    while let Some(text) = texts.pop() {
        let names_changed_file = changed.iter().any(|path| !path.ends_with(".py") && text.contains(file_name(path)));
        let may_import_changed = UNNAMED_IMPORT.is_match(&text) && changed.iter().any(|path| path.ends_with(".py"));
        if names_changed_file || may_import_changed {
            return true;
        }
        let words = HashSet::<&str>::from_iter(text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        for path in Vec::from_iter(unreached.extract_if(.., |path| words.contains(module_name(path)))) {
            texts.extend(read(path));
            reached.insert(path);
        }
    }
    changed.iter().any(|path| reached.contains(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPO: [(&str, &str); 7] = [
        ("src/shelf/__init__.py", ""),
        ("src/shelf/boxes.py", "from .units import centimetres"),
        ("src/shelf/units.py", "import shelf.rounding\nHELP = open('units.md')"),
        ("src/shelf/rounding.py", ""),
        ("src/shelf/paint.py", "from shelf import boxes"),
        ("tests/conftest.py", ""),
        ("README.md", ""),
    ];

    fn is_affected_by(test: &str, changed: &str) -> bool {
        let suite = Suite {
            files: [("test_boxes.py".into(), test.into())].into(),
            covers: vec!["src/shelf/boxes.py".into()],
            ..Suite::default()
        };
        let read = |path: &str| REPO.iter().find(|it| it.0 == path).map(|it| it.1.to_owned());
        is_affected(&suite, &[changed.into()], &REPO.map(|it| it.0.to_owned()), read)
    }

    #[test]
    fn only_what_the_suite_cannot_reach_is_harmless() {
        let test = "from shelf.boxes import fit";
        for module in ["boxes", "units", "rounding", "__init__"] {
            assert!(is_affected_by(test, &format!("src/shelf/{module}.py")), "{module}");
        }
        for other in ["tests/conftest.py", "pyproject.toml", "src/shelf/sizes.json", "src/shelf/units.md", "src/fast.c"]
        {
            assert!(is_affected_by(test, other), "{other}");
        }
        for harmless in ["src/shelf/paint.py", "README.md"] {
            assert!(!is_affected_by(test, harmless), "{harmless}");
        }
        assert!(is_affected_by("import_module(name)", "src/shelf/paint.py"));
    }
}
