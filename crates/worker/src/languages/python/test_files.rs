//! Which of a Python project's test files a new test belongs in.

use std::{cmp::Reverse, collections::BTreeSet};

use crate::{
    corpus::Corpus,
    languages::{Change, FindingTests},
};

/// Where projects test what their top-level module holds.
const GENERAL: [&str; 6] = ["basic", "basics", "core", "init", "all", ""];

/// What a test is of.
pub struct Subject<'a> {
    /// The files that the patch changes, and then the target's.
    files: Vec<&'a str>,
    /// The target's name, and that of its class.
    names: Vec<&'a str>,
}

impl<'a> Subject<'a> {
    pub fn of(tests: &'a FindingTests<'_>, change: &'a Change) -> Self {
        let patched = change.patched.changes.iter().map(|file| file.path.as_str());
        let files = patched.chain(tests.target_file.as_deref()).filter(|path| path.ends_with(".py")).collect();
        let (target, holder) = tests.subject.claim.target_name().unwrap_or_default();
        let class = holder.filter(|name| name.starts_with(char::is_uppercase));
        Self { files, names: [target].into_iter().chain(class).filter(|name| !name.is_empty()).collect() }
    }

    /// The class's, if it is a method.
    pub fn name(&self) -> &str {
        self.names.last().unwrap_or(&"")
    }
}

/// Such as `["pkg", "net", "util"]` for `src/pkg/net/util.py`.
fn module_parts(file: &str) -> Vec<&str> {
    file.trim_start_matches("src/").trim_end_matches(".py").trim_end_matches("/__init__").split('/').collect()
}

/// What a test file's name says that it tests, in lower case and with no underscores.
fn topic(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or_default().trim_end_matches(".py").to_lowercase();
    let words = name.split('_').filter(|word| !["test", "tests"].contains(word));
    words.collect::<String>().trim_start_matches("test").to_owned()
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// How many of the module's packages the test file's folders are named for.
fn kinship(test: &str, module: &[&str]) -> usize {
    folder_of(test).split('/').filter(|folder| module.contains(&folder.trim_start_matches("test_"))).count()
}

/// Whether the test file lies within another of the project's packages, and so is for that one.
fn is_foreign(test: &str, module: &[&str]) -> bool {
    let mut packages = folder_of(test).split('/').take_while(|folder| !folder.contains("test"));
    packages.any(|package| !["", "src"].contains(&package) && !module.contains(&package))
}

/// The test files that are named for one of the subject's modules or for its class, and that know of it.
pub fn named_for(corpus: &Corpus, subject: &Subject<'_>) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for parts in subject.files.iter().map(|file| module_parts(file)) {
        let module = parts.last().copied().unwrap_or_default();
        let with_package = parts[parts.len().saturating_sub(2)..].concat();
        let topics: Vec<String> =
            [module, &with_package].into_iter().chain(subject.names.iter().copied()).map(topic).collect();

        let knows_it = |text: &str| subject.names.iter().chain([&module]).any(|name| text.contains(name));
        let mut named: Vec<(&str, &str)> =
            corpus.python_tests().filter(|(path, text)| topics.contains(&topic(path)) && knows_it(text)).collect();
        named.sort_by_key(|(path, text)| (!text.contains(subject.name()), Reverse(kinship(path, &parts))));
        for (path, _) in named {
            if !found.iter().any(|known| known == path) {
                found.push(path.to_owned());
            }
        }
    }
    found
}

/// The likeliest first, and none if the project would make a new file. `reaching` has the file of each test that calls a
/// changed function.
pub fn candidates(corpus: &Corpus, subject: &Subject<'_>, reaching: &[&str]) -> Vec<String> {
    let mut named = named_for(corpus, subject);
    if !named.is_empty() {
        named.sort_by_key(|path| !reaching.contains(&path.as_str()));
        return named;
    }

    let mut by_reach = Vec::from_iter(BTreeSet::from_iter(reaching.iter().copied()));
    by_reach.sort_by_key(|file| Reverse(reaching.iter().filter(|other| *other == file).count()));
    let naming = corpus.tests_naming(subject.name());
    let module = subject.files.first().map(|file| module_parts(file)).unwrap_or_default();
    let is_general = |file: &&str| module.len() == 1 && GENERAL.contains(&topic(file).as_str());
    let mut files: Vec<&str> =
        by_reach.iter().copied().filter(|file| is_general(file) || naming.contains(file)).collect();

    if files.is_empty() && (module.len() == 1 || !has_file_for_each_module(corpus)) {
        let importing = corpus.tests_naming(&module.join("."));
        files.extend(naming.iter().filter(|file| importing.contains(file)));
        files.extend(by_reach);
        files.extend(importing.iter().copied().filter(is_general));
    }
    files.into_iter().filter(|file| !is_foreign(file, &module)).map(str::to_owned).collect()
}

/// Whether most of the project's test files are named for one of its modules.
fn has_file_for_each_module(corpus: &Corpus) -> bool {
    let tests: BTreeSet<&str> = corpus.python_tests().map(|(path, _)| path).collect();
    let sources = corpus.paths().filter(|path| path.ends_with(".py") && !tests.contains(path));
    let modules: BTreeSet<String> =
        sources.filter_map(|path| module_parts(path).last().map(|name| topic(name))).collect();
    tests.iter().filter(|path| modules.contains(&topic(path))).count() * 2 > tests.len()
}

/// A file that is named for the target's module, in the folder that has most of the tests nearest to that.
pub fn new_file_for(corpus: &Corpus, paths: &[String], subject: &Subject<'_>) -> String {
    let module = subject.files.last().map(|file| module_parts(file)).unwrap_or_default();
    let tests: Vec<&str> = corpus.python_tests().map(|(path, _)| path).collect();
    let size = |folder: &str| tests.iter().filter(|path| folder_of(path) == folder).count();
    let nearest =
        tests.iter().max_by_key(|path| (!is_foreign(path, &module), kinship(path, &module), size(folder_of(path))));
    let folder = nearest.map_or("tests", |path| folder_of(path));

    // Where no folder is named for the module's package, the file is.
    let is_mirrored = module.len() < 3 || folder.contains(module[module.len() - 2]);
    let name = module[module.len().saturating_sub(if is_mirrored { 1 } else { 2 })..].join("_");
    free_path(folder, &format!("test_{}", name.trim_start_matches('_')), paths)
}

/// A new file in the usual folder, for when the project's source is not at hand.
pub fn new_file(name: &str, paths: &[String]) -> String {
    let has = |folder: &str| paths.iter().any(|path| path.starts_with(&format!("{folder}/")));
    free_path(if has("test") && !has("tests") { "test" } else { "tests" }, name, paths)
}

fn free_path(folder: &str, name: &str, paths: &[String]) -> String {
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
    let [plain, other] = ["", "_regression"].map(|ending| format!("{folder}/{name}{ending}.py"));
    let path = if paths.iter().any(|path| *path == plain.trim_start_matches('/')) { other } else { plain };
    path.trim_start_matches('/').to_owned()
}

/// The text of a typical test file beside a new one: one that uses unittest if most of them do.
pub fn model_for<'a>(corpus: &'a Corpus, new_file: &str) -> Option<&'a str> {
    let beside = corpus.python_tests().filter(|(path, _)| folder_of(path) == folder_of(new_file));
    let mut texts: Vec<&str> = beside.map(|(_, text)| text).collect();
    texts.sort_by_key(|text| (text.matches("self.assert").count() > text.matches("assert ").count(), text.len()));
    texts.get(texts.len() / 2).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn corpus(files: &[(&str, &str)]) -> Corpus {
        Corpus::of_texts(files.iter().map(|(path, text)| (path.to_string(), format!("{text}\ndef test_it(): pass"))))
    }

    fn cut_in(file: &'static str) -> Subject<'static> {
        Subject { files: vec![file], names: vec!["cut"] }
    }

    #[test]
    fn a_file_that_is_named_for_the_module_comes_first() {
        let corpus = corpus(&[
            ("tests/io/test_util.py", "util"),
            ("tests/net/test_util.py", "util"),
            ("tests/test_a.py", "cut"),
        ]);
        let files = candidates(&corpus, &cut_in("src/pkg/net/util.py"), &["tests/test_a.py"]);
        assert_eq!(files, ["tests/net/test_util.py", "tests/io/test_util.py"]);
    }

    #[test]
    fn where_files_are_named_for_topics_it_is_the_one_that_covers_the_change_most() {
        let corpus = corpus(&[
            ("tests/test_old.py", "import pkg.core"),
            ("tests/test_options.py", ""),
            ("tests/test_args.py", ""),
        ]);
        let reaching = ["tests/test_options.py", "tests/test_args.py", "tests/test_options.py"];
        assert_eq!(
            candidates(&corpus, &cut_in("pkg/core.py"), &reaching),
            ["tests/test_options.py", "tests/test_args.py"]
        );
    }

    #[test]
    fn a_packages_core_is_tested_in_its_general_file_and_not_where_it_is_merely_named() {
        let corpus = corpus(&[("tests/test_basic.py", "import pkg"), ("tests/test_maps.py", "cut")]);
        let reaching = ["tests/test_maps.py", "tests/test_basic.py", "tests/test_basic.py"];
        assert_eq!(candidates(&corpus, &cut_in("pkg/__init__.py"), &reaching)[0], "tests/test_basic.py");
    }

    #[test]
    fn the_tests_of_another_package_are_left_alone() {
        let corpus = corpus(&[("pkg/io/test_a.py", "cut"), ("pkg/io/test_b.py", ""), ("pkg/tests/test_c.py", "")]);
        let subject = cut_in("pkg/text.py");
        assert!(candidates(&corpus, &subject, &["pkg/io/test_a.py"]).is_empty());
        assert_eq!(new_file_for(&corpus, &[], &subject), "pkg/tests/test_text.py");
    }

    #[test]
    fn where_each_module_has_its_file_another_module_gets_a_new_one() {
        let files = [
            ("pkg/a.py", ""),
            ("pkg/b.py", ""),
            ("tests/test_a.py", "cut"),
            ("tests/test_b.py", ""),
            ("tests/test_examples.py", ""),
        ];
        let (corpus, subject) = (corpus(&files), cut_in("pkg/cloud/nova.py"));
        assert!(candidates(&corpus, &subject, &["tests/test_examples.py"]).is_empty());
        assert_eq!(new_file_for(&corpus, &[], &subject), "tests/test_cloud_nova.py");
    }
}
