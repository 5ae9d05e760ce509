//! Rewriting Go so that properties note their failing cases, and functions their calls. No line moves.

use std::collections::BTreeSet;

use casebook_formats::patch::FileChange;

use super::{
    properties::{Library, arguments, properties},
    test_file::{functions, parameter_names},
    tools::module_path,
};
use crate::languages::{
    source_text::{Edits, Syntax},
    workbench::{Project, written},
};

/// It becomes a package of the project's own module.
const FOLDER: &str = "casebookwatch";
const HARNESS: [(&str, &str); 3] = [
    ("watch.go", include_str!("../../../harness/go/watch.go")),
    ("source.go", include_str!("../../../harness/go/source.go")),
    ("quick.go", include_str!("../../../harness/go/quick.go")),
];

pub fn harness(project: &Project<'_>) -> Vec<FileChange> {
    HARNESS.iter().map(|(name, text)| written(project.path(&format!("{FOLDER}/{name}")), *text)).collect()
}

/// `None` if there are no edits, since Go refuses an import that is not used.
fn with_import(project: &Project<'_>, syntax: &Syntax<'_>, mut edits: Edits) -> Option<String> {
    if edits.is_empty() {
        return None;
    }
    let clause = syntax.all("package_clause").pop()?;
    let module = module_path(&project.manifest())?;
    edits.insert(clause.end_byte(), format!("; import casebook \"{module}/{FOLDER}\""));
    Some(edits.apply(syntax.text))
}

pub fn watch_properties(project: &Project<'_>, code: &str) -> Option<String> {
    let syntax = Syntax::go(code);
    let mut edits = Edits::default();
    for (number, property) in properties(&syntax).into_iter().enumerate() {
        let given = arguments(property.call);
        if property.library == Library::Quick {
            edits.insert(given[0].start_byte(), format!("casebook.Quick({number}, "));
            edits.insert(given[1].end_byte(), ")");
            continue;
        }

        let names = parameter_names(&syntax, property.function.child_by_field_name("parameters"));
        let Some((test, values)) = names.split_first().filter(|(test, _)| **test != "_") else { continue };
        let notes = values.iter().filter(|name| **name != "_").map(|name| format!(" casebook.Note({name:?}, {name});"));
        let notes: String = notes.collect();
        edits.insert(property.body.start_byte() + 1, format!(" casebook.Case({number}, {test}, func() {{{notes}"));
        edits.insert(property.body.end_byte(), ") }");

        if property.library == Library::Rapid {
            edits.replace(given[0].byte_range(), format!("casebook.Seeded({})", syntax.of(given[0])));
            for (index, draw) in property.draws(&syntax).into_iter().enumerate() {
                edits.insert(draw.start_byte(), format!("casebook.Note(\"{index}\", "));
                edits.insert(draw.end_byte(), ")");
            }
        }
    }
    with_import(project, &syntax, edits)
}

pub fn watch_calls(project: &Project<'_>, text: &str, names: &BTreeSet<String>) -> String {
    let syntax = Syntax::go(text);
    let mut edits = Edits::default();
    for function in functions(&syntax).into_iter().filter(|it| names.contains(syntax.field(*it, "name"))) {
        let Some(body) = function.child_by_field_name("body") else { continue };
        let lists = ["receiver", "parameters"].map(|part| parameter_names(&syntax, function.child_by_field_name(part)));
        let given = Vec::from_iter(lists.concat().into_iter().filter(|name| *name != "_")).join(", ");

        let count = match function.child_by_field_name("result") {
            Some(list) if list.kind() == "parameter_list" => parameter_names(&syntax, Some(list)).len(),
            result => usize::from(result.is_some()),
        };
        let results = Vec::from_iter((0..count).map(|index| format!("casebook{index}"))).join(", ");
        let (assignment, ending) = match count {
            0 => (String::new(), format!("casebookCall.End({given})")),
            _ => (format!("{results} := "), format!("casebookCall.End({results}); return {results}")),
        };

        let name = syntax.field(function, "name");
        let begin = format!("casebookCall := casebook.Begin({name:?}, {given}); defer casebookCall.Close()");
        edits
            .insert(body.start_byte(), format!("{{ {begin}; {assignment}func() {} ", syntax.field(function, "result")));
        edits.insert(body.end_byte(), format!("(); {ending} }}"));
    }
    with_import(project, &syntax, edits).unwrap_or(text.into())
}
