//! How a JavaScript file is laid out, for projects with no formatter.

use super::imports::{Import, Kind, has_module_syntax, import_lines};
use crate::languages::source_text::{Edits, Syntax, descendants, indent_at};

pub struct Manner {
    /// One step of it.
    pub indent: String,
    pub is_module: bool,
    quote: char,
    has_semicolons: bool,
    /// As in `{ a }`.
    pads_braces: bool,
    /// It is written for engines that have no `const` and no destructuring.
    uses_var: bool,
}

fn indent_of(text: &str) -> &str {
    let indents = text.lines().filter(|line| !line.trim_start().starts_with('*')).map(|line| indent_at(line, 0));
    indents.filter(|indent| !indent.is_empty()).min_by_key(|indent| indent.len()).unwrap_or("  ")
}

impl Manner {
    pub fn of(syntax: &Syntax<'_>) -> Self {
        let most = |kind: &str, is_so: &dyn Fn(&str) -> bool| {
            let texts: Vec<&str> = syntax.all(kind).into_iter().map(|it| syntax.of(it)).collect();
            texts.iter().filter(|text| is_so(text)).count() * 2 > texts.len()
        };
        Self {
            indent: indent_of(syntax.text).into(),
            is_module: has_module_syntax(syntax),
            quote: if most("string", &|text| text.starts_with('\'')) { '\'' } else { '"' },
            has_semicolons: !most("expression_statement", &|text| !text.ends_with(';')),
            uses_var: syntax.all("lexical_declaration").is_empty() && !syntax.all("variable_declaration").is_empty(),
            pads_braces: !most("object", &|text| !text[1..].starts_with([' ', '\n', '}'])),
        }
    }

    pub fn import_lines(&self, imports: &[Import]) -> String {
        let line = |import: &Import| match &import.kind {
            Kind::Named(name) => format!("var {} = require({:?}).{name};", import.local, import.module),
            _ => import_lines(std::slice::from_ref(import), false),
        };
        if self.uses_var && !self.is_module {
            return self.apply(&Vec::from_iter(imports.iter().map(line)).join("\n"));
        }
        self.apply(&import_lines(imports, self.is_module))
    }

    /// The code, which starts at the left margin, in this manner.
    pub fn apply(&self, code: &str) -> String {
        let syntax = Syntax::javascript(code);
        let mut edits = Edits::default();
        for node in descendants(syntax.root()) {
            let text = syntax.of(node);
            let inner = text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
            let has_braces =
                ["object", "object_pattern", "named_imports"].contains(&node.kind()) && !text.contains('\n');
            match node.kind() {
                "string" if node.is_named() && !inner.contains(['"', '\'']) => {
                    edits.replace(node.byte_range(), format!("{0}{inner}{0}", self.quote));
                }
                ";" if !self.has_semicolons
                    && code[node.end_byte()..].chars().next().is_none_or(|next| next == '\n') =>
                {
                    edits.replace(node.byte_range(), "");
                }
                "const" | "let" if self.uses_var => edits.replace(node.byte_range(), "var"),
                _ if has_braces && !inner.trim().is_empty() => {
                    let padding = if self.pads_braces { " " } else { "" };
                    let start = node.start_byte() + 1;
                    edits.replace(start..start + inner.len() - inner.trim_start().len(), padding);
                    edits.replace(start + inner.trim_end().len()..start + inner.len(), padding);
                }
                _ => {}
            }
        }

        let old_step = indent_of(code).len();
        let reindented = |line: &str| {
            let steps = indent_at(line, 0).len() / old_step;
            format!("{}{}", self.indent.repeat(steps), &line[steps * old_step..])
        };
        Vec::from_iter(edits.apply(code).lines().map(reindented)).join("\n")
    }
}
