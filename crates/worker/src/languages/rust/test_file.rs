//! A Rust test as its imports and its other items, whether or not it stands in a module.

use casebook_model::{pattern, text::Pattern};
use tree_sitter::Node;

use super::functions::functions;
use crate::languages::source_text::{Edits, Item, Role, Syntax, children, descendants};

pub const SUPER: &str = "super::*";

#[derive(Default)]
pub struct TestFile {
    /// Each is one path, such as `a::b`, `a::*` or `a::b as c`.
    pub imports: Vec<String>,
    /// Such as `#[macro_use] extern crate a;`.
    pub extern_crates: Vec<String>,
    pub items: Vec<Item>,
}

/// The name that an import brings. `None` for `a::*`.
pub fn imported_name(import: &str) -> Option<&str> {
    import.rsplit([':', ' ']).next().filter(|name| !["*", "_"].contains(name))
}

/// Whether the code is written as a part of the crate, and not as one of its users.
pub fn is_inside_crate(code: &str, library: &str) -> bool {
    let syntax = Syntax::rust(code);
    let has = |keyword| !syntax.all(keyword).is_empty();
    syntax.all("crate").iter().any(|keyword| code[keyword.end_byte()..].starts_with("::"))
        || (has("super") && !syntax.names().contains(library))
}

/// Without the one module around it, if it has nothing else.
pub fn as_module_body(code: &str) -> String {
    let syntax = Syntax::rust(code);
    let is_set_up =
        |item: &Node<'_>| item.kind().ends_with("attribute_item") || item.kind() == "extern_crate_declaration";
    let items: Vec<Node<'_>> = children(syntax.root()).into_iter().filter(|item| !is_set_up(item)).collect();
    match items[..] {
        [module] if module.kind() == "mod_item" => super::functions::inside(syntax.field(module, "body")).to_owned(),
        _ => code.to_owned(),
    }
}

/// As the crate itself would write the paths that start with its name.
pub fn with_crate_keyword(code: &str, library: &str) -> String {
    let syntax = Syntax::rust(code);
    let mut edits = Edits::default();
    for name in syntax.all("identifier").into_iter().filter(|name| syntax.of(*name) == library) {
        if code[name.end_byte()..].starts_with("::") && !code[..name.start_byte()].ends_with("::") {
            edits.replace(name.byte_range(), "crate");
        }
    }
    for item in syntax.all("extern_crate_declaration").into_iter().filter(|it| syntax.field(*it, "name") == library) {
        edits.remove(code, syntax.start_with_comments(item)..item.end_byte());
    }
    edits.apply(code)
}

impl TestFile {
    pub fn parse(code: &str, library: &str) -> Self {
        let syntax = Syntax::rust(code);
        let mut file = Self::default();
        file.read(&syntax, syntax.root());
        if !is_inside_crate(code, library) {
            file.imports.retain(|import| !import.starts_with("super::"));
        }
        file
    }

    /// The items of a file or of a module's body, with those of any module of tests in it.
    pub fn read(&mut self, syntax: &Syntax<'_>, scope: Node<'_>) {
        let tests: Vec<_> = functions(syntax).into_iter().filter(|function| function.is_test()).collect();
        for item in children(scope) {
            let has_test = tests.iter().any(|test| item.byte_range().contains(&test.body.start));
            match item.kind() {
                "attribute_item" | "inner_attribute_item" | "empty_statement" => {}
                "use_declaration" => self.imports.extend(imports(syntax, item)),
                "extern_crate_declaration" => self.extern_crates.push(syntax.extract(item)),
                "mod_item" if has_test => {
                    item.child_by_field_name("body").into_iter().for_each(|it| self.read(syntax, it))
                }
                _ => self.items.push(Item {
                    role: if has_test { Role::Test } else { Role::Helper },
                    names: Vec::from_iter(declared_name(syntax, item)),
                    uses: syntax.names_in(item),
                    text: syntax.extract(item),
                }),
            }
        }
    }
}

/// An `impl` goes with its type.
pub fn declared_name(syntax: &Syntax<'_>, item: Node<'_>) -> Option<String> {
    let part = item.child_by_field_name(if item.kind() == "impl_item" { "type" } else { "name" })?;
    descendants(part).into_iter().find(|node| node.kind().ends_with("identifier")).map(|name| syntax.of(name).into())
}

pub fn imports(syntax: &Syntax<'_>, declaration: Node<'_>) -> Vec<String> {
    fn flatten(syntax: &Syntax<'_>, tree: Node<'_>, prefix: &str) -> Vec<String> {
        match (tree.kind(), tree.child_by_field_name("list")) {
            ("scoped_use_list", Some(list)) => {
                flatten(syntax, list, &format!("{prefix}{}::", syntax.field(tree, "path")))
            }
            ("use_list", _) => children(tree).into_iter().flat_map(|part| flatten(syntax, part, prefix)).collect(),
            ("self", _) => vec![prefix.trim_end_matches("::").to_owned()],
            _ => vec![format!("{prefix}{}", syntax.of(tree))],
        }
    }
    declaration.child_by_field_name("argument").map(|tree| flatten(syntax, tree, "")).unwrap_or_default()
}

/// Those from the same module share a line.
pub fn use_lines(imports: &[String]) -> String {
    static PARTS: Pattern = pattern!(r"^(.*::)?(.*)$");
    let mut modules: Vec<(&str, Vec<&str>)> = Vec::new();
    for found in imports.iter().filter_map(|import| PARTS.captures(import)) {
        let [module, name] = [1, 2].map(|part| found.get(part).map_or("", |part| part.as_str()));
        match modules
            .iter_mut()
            .find(|(known, names)| *known == module && !module.is_empty() && name != "*" && names[0] != "*")
        {
            Some((_, names)) => names.push(name),
            None => modules.push((module, vec![name])),
        }
    }
    let line = |(module, names): &(&str, Vec<&str>)| match names[..] {
        [name] => format!("use {module}{name};"),
        _ => format!("use {module}{{{}}};", names.join(", ")),
    };
    Vec::from_iter(modules.iter().map(line)).join("\n")
}
