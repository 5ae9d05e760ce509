//! A Go file as its package, its imports and its declarations.

use casebook_model::{pattern, text::Pattern};
use tree_sitter::Node;

use crate::languages::source_text::{Item, Role, Syntax, children, descendants};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// With its quotes and any name before it.
    pub text: String,
}

impl Import {
    pub fn of(path: &str) -> Self {
        Self { text: format!("\"{path}\"") }
    }

    pub fn path(&self) -> &str {
        self.text.split('"').nth(1).unwrap_or_default()
    }

    /// As code refers to it, going by its path.
    pub fn name(&self) -> &str {
        static VERSION: Pattern = pattern!(r"[./]v\d+$");
        let unversioned = VERSION.find(self.path()).map_or(self.path(), |version| &self.path()[..version.start()]);
        let given = self.text.split('"').next().map(str::trim).filter(|name| !name.is_empty());
        given.or(unversioned.rsplit(['/', '-']).next()).unwrap_or_default()
    }

    pub fn is_standard(&self) -> bool {
        !self.path().split('/').next().unwrap_or_default().contains('.')
    }
}

pub fn package_name(text: &str) -> &str {
    static CLAUSE: Pattern = pattern!(r"(?m)^package (\w+)");
    CLAUSE.captures(text).and_then(|found| found.get(1)).map_or("", |name| name.as_str())
}

pub fn is_test_name(name: &str) -> bool {
    name != "TestMain" && ["Test", "Fuzz", "Example"].iter().any(|start| name.starts_with(start))
}

pub fn imports(syntax: &Syntax<'_>) -> Vec<Import> {
    syntax.all("import_spec").into_iter().map(|spec| Import { text: syntax.of(spec).into() }).collect()
}

/// As gofmt has them, the standard library first.
pub fn import_block(imports: &[Import]) -> String {
    let group = |is_standard: bool| {
        let mut members: Vec<&Import> = imports.iter().filter(|it| it.is_standard() == is_standard).collect();
        members.sort_by_key(|import| import.path());
        members.iter().map(|import| format!("\t{}\n", import.text)).collect::<String>()
    };
    match imports {
        [] => String::new(),
        [only] => format!("import {}", only.text),
        _ => format!(
            "import (\n{})",
            Vec::from_iter([group(true), group(false)].into_iter().filter(|it| !it.is_empty())).join("\n")
        ),
    }
}

/// With methods.
pub fn functions<'s>(syntax: &'s Syntax<'_>) -> Vec<Node<'s>> {
    let declarations = children(syntax.root()).into_iter();
    declarations.filter(|it| ["function_declaration", "method_declaration"].contains(&it.kind())).collect()
}

pub fn statements(block: Node<'_>) -> Vec<Node<'_>> {
    children(block)
        .into_iter()
        .flat_map(|it| if it.kind() == "statement_list" { children(it) } else { vec![it] })
        .collect()
}

/// Of a list of parameters. One with no name has `_`.
pub fn parameter_names<'a>(syntax: &Syntax<'a>, list: Option<Node<'_>>) -> Vec<&'a str> {
    let names = |declaration: Node<'_>| {
        let names: Vec<&str> =
            declaration.children_by_field_name("name", &mut declaration.walk()).map(|it| syntax.of(it)).collect();
        if names.is_empty() { vec!["_"] } else { names }
    };
    list.map(children).unwrap_or_default().into_iter().flat_map(names).collect()
}

/// All but its package clause and its imports.
pub fn items(syntax: &Syntax<'_>) -> Vec<Item> {
    let declarations = children(syntax.root()).into_iter();
    declarations
        .filter(|it| !["package_clause", "import_declaration"].contains(&it.kind()))
        .map(|it| item(syntax, it))
        .collect()
}

/// A declaration or a statement. A method goes with its type.
pub fn item(syntax: &Syntax<'_>, node: Node<'_>) -> Item {
    let texts = |nodes: Vec<Node<'_>>| nodes.into_iter().map(|name| syntax.of(name).to_owned()).collect();
    let names: Vec<String> = match node.kind() {
        "function_declaration" => texts(Vec::from_iter(node.child_by_field_name("name"))),
        "method_declaration" => {
            let receiver = node.child_by_field_name("receiver").map(descendants).unwrap_or_default();
            texts(Vec::from_iter(receiver.into_iter().find(|part| part.kind() == "type_identifier")))
        }
        "short_var_declaration" => texts(node.child_by_field_name("left").map(children).unwrap_or_default()),
        "var_declaration" | "const_declaration" | "type_declaration" => {
            let specs = descendants(node)
                .into_iter()
                .filter(|part| part.kind().ends_with("_spec") || part.kind() == "type_alias");
            texts(
                specs.flat_map(|spec| Vec::from_iter(spec.children_by_field_name("name", &mut spec.walk()))).collect(),
            )
        }
        _ => Vec::new(),
    };
    let is_test = node.kind() == "function_declaration" && names.iter().any(|name| is_test_name(name));
    Item {
        role: if is_test { Role::Test } else { Role::Helper },
        names,
        uses: syntax.names_in(node),
        text: syntax.extract(node),
    }
}
