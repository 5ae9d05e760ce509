//! A file's imports, whether it has `import` or `require`.

use tree_sitter::Node;

use crate::languages::source_text::{Syntax, children, descendants};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    pub module: String,
    pub kind: Kind,
    /// The name that it brings. Empty for an import that is there for its effect.
    pub local: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    /// The default export, or all that `require` gives.
    Default,
    /// `* as name`
    Namespace,
    Named(String),
    Effect,
}

/// A string literal's text, where it has no escapes but of quotes and backslashes.
pub fn unquoted(literal: &str) -> String {
    let inner = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default();
    inner.replace("\\'", "'").replace("\\\"", "\"").replace("\\\\", "\\")
}

/// The string literals that name a module, anywhere in the file.
pub fn specifiers<'s>(syntax: &'s Syntax<'_>) -> Vec<Node<'s>> {
    let specifier = |node: Node<'s>| match node.kind() {
        "import_statement" => node.child_by_field_name("source"),
        "call_expression" if ["require", "import"].contains(&syntax.field(node, "function")) => {
            children(node.child_by_field_name("arguments")?).pop().filter(|it| it.kind() == "string")
        }
        _ => None,
    };
    descendants(syntax.root()).into_iter().filter_map(specifier).collect()
}

pub fn modules(syntax: &Syntax<'_>) -> Vec<String> {
    specifiers(syntax).into_iter().map(|literal| unquoted(syntax.of(literal))).collect()
}

/// `lodash` for `lodash/fp`, and `@a/b` for `@a/b/c`.
pub fn package_of(module: &str) -> &str {
    let end = module.match_indices('/').nth(usize::from(module.starts_with('@')));
    end.map_or(module, |(at, _)| &module[..at])
}

pub fn has_module_syntax(syntax: &Syntax<'_>) -> bool {
    children(syntax.root()).iter().any(|statement| ["import_statement", "export_statement"].contains(&statement.kind()))
}

pub fn imports(syntax: &Syntax<'_>) -> Vec<Import> {
    children(syntax.root()).into_iter().flat_map(|statement| imports_of(syntax, statement)).collect()
}

/// Empty if the statement is no import.
pub fn imports_of(syntax: &Syntax<'_>, statement: Node<'_>) -> Vec<Import> {
    match statement.kind() {
        "import_statement" => of_import(syntax, statement),
        "lexical_declaration" | "variable_declaration" => {
            let each = children(statement).into_iter().map(|declarator| of_require(syntax, declarator));
            each.collect::<Option<Vec<_>>>().unwrap_or_default().concat()
        }
        _ => Vec::new(),
    }
}

fn of_import(syntax: &Syntax<'_>, statement: Node<'_>) -> Vec<Import> {
    let module = unquoted(syntax.field(statement, "source"));
    let import = |kind, local: &str| Import { module: module.clone(), kind, local: local.into() };
    let Some(clause) = children(statement).into_iter().find(|part| part.kind() == "import_clause") else {
        return vec![import(Kind::Effect, "")];
    };

    let mut found = Vec::new();
    for part in children(clause) {
        match part.kind() {
            "identifier" => found.push(import(Kind::Default, syntax.of(part))),
            "namespace_import" => found.extend(children(part).pop().map(|it| import(Kind::Namespace, syntax.of(it)))),
            _ => {
                for specifier in children(part) {
                    let is_type = [statement, specifier]
                        .iter()
                        .any(|it| syntax.of(*it).trim_start_matches("import ").starts_with("type "));
                    let name = syntax.field(specifier, "name");
                    let local = specifier.child_by_field_name("alias").map_or(name, |alias| syntax.of(alias));
                    found.push(import(Kind::Named(format!("{}{name}", if is_type { "type " } else { "" })), local));
                }
            }
        }
    }
    found
}

fn of_require(syntax: &Syntax<'_>, declarator: Node<'_>) -> Option<Vec<Import>> {
    let value = declarator.child_by_field_name("value")?;
    let call = if value.kind() == "member_expression" { value.child_by_field_name("object")? } else { value };
    let literal = children(call.child_by_field_name("arguments")?).pop().filter(|it| it.kind() == "string")?;
    if syntax.field(call, "function") != "require" {
        return None;
    }
    let import = |kind, local: &str| Import { module: unquoted(syntax.of(literal)), kind, local: local.into() };

    let pattern = declarator.child_by_field_name("name")?;
    let named = |part: Node<'_>| match part.kind() {
        "pair_pattern" => import(Kind::Named(syntax.field(part, "key").into()), syntax.field(part, "value")),
        _ => import(Kind::Named(syntax.of(part).into()), syntax.of(part)),
    };
    match (pattern.kind(), call == value) {
        ("identifier", true) => Some(vec![import(Kind::Default, syntax.of(pattern))]),
        ("identifier", false) => {
            Some(vec![import(Kind::Named(syntax.field(value, "property").into()), syntax.of(pattern))])
        }
        ("object_pattern", true) => Some(children(pattern).into_iter().map(named).collect()),
        _ => None,
    }
}

impl Import {
    /// As it stands between braces.
    pub fn in_braces(&self, is_module: bool) -> Option<String> {
        let Kind::Named(name) = &self.kind else { return None };
        let is_renamed = name.trim_start_matches("type ") != self.local;
        Some(if is_renamed {
            format!("{name}{} {}", if is_module { " as" } else { ":" }, self.local)
        } else {
            name.clone()
        })
    }
}

/// One line for each, but that those in braces share their module's.
pub fn import_lines(imports: &[Import], is_module: bool) -> String {
    let mut lines: Vec<String> = Vec::new();
    for import in imports {
        let Import { module, kind, local } = import;
        let same_module = imports.iter().filter(|other| other.module == *module);
        let bound = match kind {
            Kind::Named(_) => {
                format!("{{ {} }}", Vec::from_iter(same_module.filter_map(|it| it.in_braces(is_module))).join(", "))
            }
            Kind::Namespace if is_module => format!("* as {local}"),
            _ => local.clone(),
        };
        let line = match (kind, is_module) {
            (Kind::Effect, true) => format!("import {module:?};"),
            (Kind::Effect, false) => format!("require({module:?});"),
            (_, true) => format!("import {bound} from {module:?};"),
            (_, false) => format!("const {bound} = require({module:?});"),
        };
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines.join("\n")
}
