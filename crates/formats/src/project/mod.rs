//! Reading from a project's source where it is hosted, and how it wants to be contributed to.

pub mod changelog;

use casebook_model::{
    pattern,
    proof::project::{MOST_TEST_PATHS, MOST_TEXT, Project},
    text::Pattern,
    upstream::proposed_settings::home_at,
};

use crate::patch::Tree;

const MANIFESTS: [&str; 6] = ["PKG-INFO", "pyproject.toml", "setup.cfg", "setup.py", "Cargo.toml", "package.json"];
static GUIDE: Pattern =
    pattern!(r"(?i)^((\.git(hub|ea)|\.forgejo|docs?|doc/source|docs/source)/)?contributing(\.\w+)?$");
static TEMPLATE: Pattern =
    pattern!(r"(?i)^((\.git(hub|ea)|\.forgejo|docs)/)?pull_request_template(\.md|\.txt|/[^/]*(bug|fix)[^/]*\.md)?$");

/// A manifest names many addresses. That of its source comes before that of its tracker, and that before its home page.
fn home(tree: &impl Tree) -> Option<String> {
    static LABELLED: Pattern =
        pattern!(r#"(?im)^(?:project-url: )?[\s"']*([\w -]{1,30}?)["']?\s*[:=,]\s*["']?((?:git\+)?https?://[^\s"']+)"#);
    let ranks = [&["source", "repository", "code", "github"][..], &["issue", "tracker", "bug"], &["home", "url"]];
    let text: String = MANIFESTS.iter().filter_map(|name| Some(tree.read(name)? + "\n")).collect();
    let found = LABELLED.captures_iter(&text).filter_map(|it| {
        let rank = ranks.iter().position(|words| words.iter().any(|word| it[1].to_lowercase().contains(word)))?;
        Some((rank, home_at(&it[2])?))
    });
    found.min_by_key(|it| it.0).map(|it| it.1)
}

/// All but the default branch, which is no part of the files.
pub fn read(tree: &impl Tree) -> Project {
    let first = |pattern: &Pattern| tree.paths().iter().filter(|path| pattern.is_match(path)).min_by_key(|it| it.len());
    let is_test = |path: &&String| {
        ["test", "spec"].iter().any(|word| path.to_lowercase().contains(word))
            && casebook_model::findings::regression_test::check_path(path).is_ok()
    };
    Project {
        home: home(tree),
        default_branch: None,
        hides_maintainers: false,
        guide: first(&GUIDE).cloned(),
        template: first(&TEMPLATE)
            .and_then(|path| tree.read(path))
            .filter(|it| it.len() <= MOST_TEXT && !it.contains('\0')),
        changelog: changelog::find(tree),
        test_paths: tree.paths().iter().filter(is_test).take(MOST_TEST_PATHS).cloned().collect(),
    }
}
