//! Which of a Python project's test files a new test belongs in.

use std::cmp::Reverse;

/// Where projects test what their top-level module holds.
const GENERAL: [&str; 6] = ["test_basic.py", "test_basics.py", "test_core.py", "test_init.py", "tests.py", "test.py"];

/// A new file among the project's tests.
pub fn new_file(name: &str, paths: &[String]) -> String {
    let has = |folder: &str| paths.iter().any(|path| path.starts_with(&format!("{folder}/")));
    let folder = if has("test") && !has("tests") { "test" } else { "tests" };
    let name: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(80).collect();
    let path = format!("{folder}/{name}.py");
    if paths.contains(&path) { format!("{folder}/{name}_regression.py") } else { path }
}

/// The likeliest first. `names` are the target's and that of what holds it, and `naming` gives the test files that have
/// a name. If the module has a file of its own that knows of it, no other is given.
pub fn for_module<'a>(
    paths: &'a [String],
    file: &str,
    names: &[&str],
    naming: impl Fn(&str) -> Vec<&'a str>,
) -> Vec<&'a str> {
    let parts = Vec::from_iter(
        file.trim_start_matches("src/").trim_end_matches(".py").trim_end_matches("/__init__").split('/'),
    );
    let module = parts.last().unwrap_or(&"").trim_start_matches('_').to_lowercase();
    let called = |names: &[&str]| {
        let has_name =
            |path: &&str| path.rsplit('/').next().is_some_and(|name| names.contains(&name.to_lowercase().as_str()));
        Vec::from_iter(paths.iter().map(String::as_str).filter(has_name))
    };
    let mut own = called(&[&format!("test_{module}.py"), &format!("{module}_test.py"), &format!("test{module}.py")]);
    own.sort_by_key(|path| {
        Reverse(path.split('/').filter(|it| parts.contains(&it.trim_start_matches("test_"))).count())
    });

    let importing = naming(&parts.join("."));
    let using = names
        .iter()
        .filter(|name| **name != parts[0])
        .map(|name| naming(name))
        .find(|found| !found.is_empty())
        .unwrap_or_default();
    let sure = Vec::from_iter(own.iter().copied().filter(|path| using.contains(path) || importing.contains(path)));
    if !sure.is_empty() {
        return sure;
    }

    let general = if parts.len() == 1 { called(&GENERAL) } else { Vec::new() };
    let mut found = Vec::new();
    for path in using.into_iter().take(2).chain(general).chain(importing.into_iter().take(1)).chain(own) {
        if !found.contains(&path) {
            found.push(path);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(file: &str, texts: [&str; 3]) -> String {
        let paths = ["io/test_util.py", "net/test_util.py", "test_basic.py"].map(String::from);
        let naming =
            |name: &str| paths.iter().zip(texts).filter(|it| it.1.contains(name)).map(|it| it.0.as_str()).collect();
        for_module(&paths, file, &["cut"], naming).join(" ")
    }

    #[test]
    fn the_modules_own_file_is_the_only_one_if_it_knows_the_module() {
        assert_eq!(found("pkg/net/_util.py", ["", "", ""]), "net/test_util.py io/test_util.py");
        assert_eq!(found("pkg/net/_util.py", ["", "", "cut"]), "test_basic.py net/test_util.py io/test_util.py");
        assert_eq!(found("src/pkg/net/_util.py", ["", "pkg.net._util", "cut"]), "net/test_util.py");
        assert_eq!(found("pkg/__init__.py", ["pkg", "pkg", "pkg"]), "test_basic.py io/test_util.py");
    }
}
