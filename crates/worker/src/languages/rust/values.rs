//! Writing a value as Rust source, from the name of its type and its `Debug` text.

use std::collections::{BTreeMap, BTreeSet};

use casebook_model::{pattern, text::Pattern};
use regex::Captures;
use tree_sitter::Node;

use super::functions::{inside, split_list, split_pair};
use crate::languages::source_text::{FILL_IN, Syntax, children};

const PRELUDE: [&str; 5] = ["String", "Vec", "Option", "Result", "Box"];
const DEEPEST: usize = 64;

static NUMBER: Pattern = pattern!(r"^-?\d[\d.e-]*$");
static NUMBER_TYPE: Pattern = pattern!(r"^([iuf]\d+|[iu]size)$");

/// The types of a struct's or a variant's fields, each with its name unless it has none.
type Fields = Vec<(String, String)>;

/// The structs and enums of the test and the crate.
#[derive(Default)]
pub struct Definitions {
    /// By `Struct` or `Enum::Variant`.
    fields: BTreeMap<String, Fields>,
    aliases: BTreeMap<String, String>,
}

impl Definitions {
    /// Those that are read first win.
    pub fn read(&mut self, syntax: &Syntax<'_>) {
        for item in syntax.all("struct_item") {
            self.fields.entry(syntax.field(item, "name").into()).or_insert(fields_of(syntax, item));
        }
        for item in syntax.all("enum_item") {
            let variants = item.child_by_field_name("body").map(children).unwrap_or_default();
            for variant in variants.into_iter().filter(|variant| variant.kind() == "enum_variant") {
                let name = format!("{}::{}", syntax.field(item, "name"), syntax.field(variant, "name"));
                self.fields.entry(name).or_insert(fields_of(syntax, variant));
            }
        }
        for item in children(syntax.root()).into_iter().filter(|item| item.kind() == "type_item") {
            self.aliases.entry(syntax.field(item, "name").into()).or_insert(syntax.field(item, "type").into());
        }
    }
}

fn fields_of(syntax: &Syntax<'_>, item: Node<'_>) -> Fields {
    let Some(body) = item.child_by_field_name("body") else { return Vec::new() };
    if body.kind() == "ordered_field_declaration_list" {
        let mut cursor = body.walk();
        return body
            .children_by_field_name("type", &mut cursor)
            .map(|it| (String::new(), syntax.of(it).into()))
            .collect();
    }
    let named = children(body).into_iter().filter(|field| field.kind() == "field_declaration");
    named.map(|field| (syntax.field(field, "name").into(), syntax.field(field, "type").into())).collect()
}

pub struct ValueWriter<'a> {
    pub definitions: &'a Definitions,
    /// The names that the test can use as they are.
    pub in_scope: &'a BTreeSet<String>,
    /// What stands before any other of the crate's types, such as `bytesize`.
    pub root: &'a str,
    /// A type is named by the module that defines it, and not as if the crate's root had it.
    pub uses_full_paths: bool,
}

impl ValueWriter<'_> {
    /// Such as `let mut raw: Vec<u8> = vec![0, 0];`. `name` has its `mut`.
    pub fn binding(&self, name: &str, type_name: &str, debug: &str) -> String {
        static PATH: Pattern = pattern!(r"\w+(::\w+)+");
        // `Debug` leaves some letters as they are that no editor shows.
        let escaped = |letter: char| match letter.is_ascii() || letter.is_alphanumeric() {
            true => letter.to_string(),
            false => letter.escape_unicode().to_string(),
        };
        let value = self.value(type_name, &debug.chars().map(escaped).collect::<String>(), 0);
        let written_type = PATH.replace_all(type_name, |path: &Captures<'_>| self.path(&path[0]));
        let is_plain = !written_type.contains(['<', '(', '[']) && !NUMBER_TYPE.is_match(&written_type);
        if is_plain { format!("let {name} = {value};") } else { format!("let {name}: {written_type} = {value};") }
    }

    fn path(&self, path: &str) -> String {
        let name = path.rsplit("::").next().unwrap_or(path);
        let is_standard = ["std::", "core::", "alloc::"].iter().any(|library| path.starts_with(library));
        if PRELUDE.contains(&name) || self.in_scope.contains(name) {
            name.into()
        } else if is_standard {
            format!("std::{}::{name}", path.split("::").nth(1).unwrap_or_default())
        } else if self.uses_full_paths
            && let Some((_, rest)) = path.split_once("::")
        {
            format!("{}::{rest}", self.root)
        } else if name.ends_with("Map") || name.ends_with("Set") || name == "VecDeque" {
            format!("std::collections::{name}")
        } else {
            format!("{}::{name}", self.root)
        }
    }

    fn value(&self, type_name: &str, debug: &str, depth: usize) -> String {
        let written = if depth < DEEPEST { self.try_value(type_name.trim(), debug.trim(), depth + 1) } else { None };
        written.unwrap_or_else(|| format!("{FILL_IN}!({debug:?})"))
    }

    fn list(&self, item_type: &str, debug: &str, depth: usize) -> String {
        Vec::from_iter(split_list(inside(debug)).iter().map(|item| self.value(item_type, item, depth))).join(", ")
    }

    fn try_value(&self, type_name: &str, debug: &str, depth: usize) -> Option<String> {
        static REFERENCE: Pattern = pattern!(r"^&('\w+ )?");
        if let Some(mark) = REFERENCE.find(type_name) {
            let referred = &type_name[mark.end()..];
            return Some(if referred == "str" {
                debug.into()
            } else {
                format!("&{}", self.value(referred, debug, depth))
            });
        }
        if type_name.starts_with('[') {
            let item_type = inside(type_name).rsplit_once(';').map_or(inside(type_name), |(item, _)| item);
            return Some(format!("[{}]", self.list(item_type, debug, depth)));
        }
        if type_name.starts_with('(') {
            let parts = split_list(inside(type_name)).into_iter().zip(split_list(inside(debug)));
            let parts = Vec::from_iter(parts.map(|(part_type, part)| self.value(part_type, part, depth)));
            return Some(format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" }));
        }

        let (path, arguments) =
            type_name.find('<').map_or((type_name, ""), |at| (&type_name[..at], inside(&type_name[at..])));
        let name = path.rsplit("::").next().unwrap_or(path);
        let written_path = || self.path(path);
        let wrapped = |variant: &str, inner_type: &str| {
            Some(format!("{variant}({})", self.value(inner_type, inside(debug.strip_prefix(variant)?), depth)))
        };
        match (name, &split_list(arguments)[..]) {
            ("f32" | "f64", _) if debug == "NaN" => Some(format!("{name}::NAN")),
            ("f32" | "f64", _) if debug == "inf" => Some(format!("{name}::INFINITY")),
            ("f32" | "f64", _) if debug == "-inf" => Some(format!("{name}::NEG_INFINITY")),
            ("bool" | "char" | "Range" | "RangeInclusive", _) if !self.definitions.fields.contains_key(name) => {
                Some(debug.into())
            }
            _ if NUMBER_TYPE.is_match(name) => Some(debug.into()),
            ("String" | "PathBuf" | "OsString", []) => Some(format!("{}::from({debug})", written_path())),
            ("Vec", [item]) => Some(format!("vec![{}]", self.list(item, debug, depth))),
            ("VecDeque" | "LinkedList" | "BinaryHeap" | "HashSet" | "BTreeSet", [item, ..]) => {
                Some(format!("{}::from([{}])", written_path(), self.list(item, debug, depth)))
            }
            ("HashMap" | "BTreeMap", [key_type, value_type, ..]) => {
                let pairs = split_list(inside(debug)).into_iter().map(split_pair).collect::<Option<Vec<_>>>()?;
                let pair = |(key, value): &(&str, &str)| {
                    format!("({}, {})", self.value(key_type, key, depth), self.value(value_type, value, depth))
                };
                Some(format!("{}::from([{}])", written_path(), Vec::from_iter(pairs.iter().map(pair)).join(", ")))
            }
            ("Option", _) if debug == "None" => Some(debug.into()),
            ("Option", [some]) => wrapped("Some", some),
            ("Result", [ok, error]) => wrapped("Ok", ok).or_else(|| wrapped("Err", error)),
            ("Box" | "Rc" | "Arc", [inner]) => {
                Some(format!("{}::new({})", written_path(), self.value(inner, debug, depth)))
            }
            _ => match self.definitions.aliases.get(name) {
                Some(meant) => Some(self.value(meant, debug, depth)),
                None => {
                    self.defined_value(name, &written_path(), debug, depth).or_else(|| of_unknown_type(name, debug))
                }
            },
        }
    }

    /// A struct or a variant, as a derived `Debug` shows it.
    fn defined_value(&self, name: &str, path: &str, debug: &str, depth: usize) -> Option<String> {
        let (shown_name, parts) = debug.split_at(debug.find(['(', '{']).unwrap_or(debug.len()));
        let shown_name = shown_name.trim();
        let (fields, path) = match self.definitions.fields.get(&format!("{name}::{shown_name}")) {
            Some(fields) => (fields, format!("{path}::{shown_name}")),
            None if shown_name == name => (self.definitions.fields.get(name)?, path.to_owned()),
            None => return None,
        };
        let parts = split_list(inside(parts));
        if parts.len() != fields.len() {
            return None;
        }

        let mut written = Vec::new();
        for ((field, field_type), part) in fields.iter().zip(parts) {
            let field_type = field_type.replace("Self", name);
            written.push(match field.is_empty() {
                true => self.value(&field_type, part, depth),
                false => format!("{field}: {}", self.value(&field_type, split_pair(part)?.1, depth)),
            });
        }
        Some(match fields.first() {
            None => path,
            Some((field, _)) if field.is_empty() => format!("{path}({})", written.join(", ")),
            Some(_) => format!("{path} {{ {} }}", written.join(", ")),
        })
    }
}

/// A generic field, such as one of type `T`, can be written if it is a number or a truth value.
fn of_unknown_type(name: &str, debug: &str) -> Option<String> {
    let is_literal = NUMBER.is_match(debug) || ["true", "false"].contains(&debug);
    (name.len() == 1 && is_literal).then(|| debug.into())
}
