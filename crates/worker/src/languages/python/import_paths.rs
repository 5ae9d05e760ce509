//! Where in a tree Python finds a project's modules.

use std::collections::BTreeSet;

use casebook_model::{findings::claim::Claim, proof::modules};

use crate::environment::Environment;

/// The folder of the tree in which a top-level module lies, with `/` at its end unless it is the tree itself.
pub fn home_of<'a>(paths: &'a [String], module: &str) -> Option<&'a str> {
    let endings = [format!("{module}/__init__.py"), format!("{module}.py")];
    let homes = paths.iter().filter_map(|path| endings.iter().find_map(|ending| path.strip_suffix(ending)));
    // Inside another package, a module of that name is part of that one.
    let is_root =
        |home: &&str| home.is_empty() || (home.ends_with('/') && !paths.contains(&format!("{home}__init__.py")));
    homes.filter(is_root).min_by_key(|home| home.len())
}

/// The folders of the tree from which Python imports.
fn roots<'a>(environment: &'a Environment, claim: &Claim) -> Vec<&'a str> {
    let paths = &environment.files.paths;
    // A namespace package has no `__init__.py`, so it is found by the package within it.
    let home_of_target = |target: &&str| {
        let parts: Vec<&str> = target.split('.').take(2).collect();
        home_of(paths, modules::top(target)).or_else(|| home_of(paths, &parts.join("/")))
    };
    let mut roots = Vec::from_iter(claim.target_paths().first().and_then(home_of_target));
    if paths.iter().any(|path| path.starts_with("src/")) {
        roots.push("src/");
    }
    roots.push("");
    roots.dedup();
    roots
}

/// Python's path, given where a test sees the tree, and where it sees the whole environment.
pub fn import_path(environment: &Environment, claim: &Claim, tree: &str, place: &str) -> Vec<String> {
    let roots = roots(environment, claim).into_iter();
    let in_tree = roots.map(|root| format!("{tree}/{root}").trim_end_matches('/').to_owned());
    in_tree.chain([format!("{place}/deps")]).collect()
}

/// The top-level modules of the code under test.
pub fn own_modules(environment: &Environment, claim: &Claim) -> Vec<String> {
    let roots = roots(environment, claim);
    let sources = environment.files.paths.iter().filter(|path| is_module_file(path));
    let below_roots = sources.flat_map(|path| roots.iter().filter_map(|root| path.strip_prefix(root)));
    let names: BTreeSet<&str> = below_roots.filter_map(|path| path.split(['/', '.']).next()).collect();

    let mut own: Vec<String> = names.into_iter().map(str::to_owned).collect();
    // A standard module that is written in C has no file in the tree.
    if environment.version.starts_with("CPython ") {
        own.extend(claim.package().filter(|package| modules::is_standard(package)));
    }
    own
}

pub fn is_module_file(path: &str) -> bool {
    path.ends_with(".py") || path.ends_with(".so")
}
