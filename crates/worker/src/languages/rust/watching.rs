//! Rewriting Rust so that properties note their failing cases or count them all, and functions note their calls.
//! No line moves.

use std::collections::BTreeSet;

use casebook_formats::patch::FileChange;

use super::{
    functions::{Function, bindings, functions},
    manifest::{MANIFEST, Manifest},
    properties::{Answer, properties},
};
use crate::languages::{
    source_text::{Edits, Syntax},
    workbench::{Project, written},
};

const FOR_PROPERTIES: &str = include_str!("../../../harness/rust/property.rs");
/// A module within the property itself needs no path that depends on where that is.
const INCLUDE: &str = r#"mod casebook { include!(concat!(env!("SCRATCH"), "/tree/.casebook/property.rs")); }"#;

const FOR_CALLS: &str = include_str!("../../../harness/rust/calls.rs");
pub const CALLS_CRATE: &str = "casebook_calls";

pub fn property_harness() -> FileChange {
    written(".casebook/property.rs", FOR_PROPERTIES)
}

/// The harness as a crate, and the package's manifest with that among its dependencies.
pub fn calls_harness(project: &Project<'_>) -> Vec<FileChange> {
    let folder = format!(".casebook/{CALLS_CRATE}");
    let manifest = format!("package = {{ name = \"{CALLS_CRATE}\", edition = \"2021\" }}\nlib.path = \"calls.rs\"\n");
    vec![
        written(project.path(&format!("{folder}/{MANIFEST}")), manifest),
        written(project.path(&format!("{folder}/calls.rs")), FOR_CALLS),
        written(project.path(MANIFEST), Manifest::of(project).with_dependency(CALLS_CRATE, &folder)),
    ]
}

pub fn watch_properties(code: &str) -> Option<String> {
    let mut edits = Edits::default();
    for (number, property) in properties(&Syntax::rust(code)).into_iter().enumerate() {
        let values = property.bindings.iter().map(|binding| format!("casebook::typed(&{}),", binding.name));
        let (passing, after_body, after_call) = match &property.answer {
            Answer::Proptest => ("Ok::<(), proptest::test_runner::TestCaseError>(())".into(), "; Ok(())", "?;"),
            Answer::Nothing => ("()".into(), "", ""),
            Answer::Bool => ("true".into(), "", ""),
            Answer::TestResult(name) => (format!("{name}::passed()"), "", ""),
        };
        let values: String = values.collect();
        edits.insert(
            property.body.start,
            format!("{{ {INCLUDE} casebook::property({number}, &[{values}], {passing}, || {{ "),
        );
        edits.insert(property.body.end, format!("{after_body} }}){after_call} }}"));
    }
    (!edits.is_empty()).then(|| edits.apply(code))
}

/// For proptest, which says nothing of the cases of a property that passes. `count.rs` must be in `$CASEBOOK_HARNESS`.
pub fn count_cases(code: &str) -> Option<String> {
    const INCLUDE: &str = r#"mod casebook { include!(concat!(env!("CASEBOOK_HARNESS"), "/count.rs")); }"#;
    const RESULT: &str = "::std::result::Result<(), proptest::test_runner::TestCaseError>";
    let mut edits = Edits::default();
    for property in properties(&Syntax::rust(code)).into_iter().filter(|it| it.answer == Answer::Proptest) {
        let name = format!(r#"concat!(module_path!(), "::{}")"#, property.name);
        edits.insert(property.body.start, format!("{{ {INCLUDE} let casebook_result: {RESULT} = (|| {{ "));
        edits.insert(
            property.body.end,
            format!("; Ok(()) }})(); casebook::count({name}, casebook_result.is_ok()); casebook_result?; }}"),
        );
    }
    (!edits.is_empty()).then(|| edits.apply(code))
}

pub fn watch_calls(text: &str, names: &BTreeSet<String>) -> String {
    let mut edits = Edits::default();
    let can_watch = |function: &Function| !function.head.split_whitespace().any(|it| ["const", "async"].contains(&it));
    for function in functions(&Syntax::rust(text)).iter().filter(|it| names.contains(&it.span.name) && can_watch(it)) {
        let Function { span, parameters, returns, body, .. } = function;
        let arguments = shown(parameters.iter());
        let results = match returns.as_str() {
            "!" => continue,
            "" => shown(parameters.iter().filter(|parameter| parameter.contains("&mut "))),
            _ => format!("{CALLS_CRATE}::shown(&casebook_result)"),
        };
        let annotation =
            if returns.is_empty() || returns.contains("impl ") { String::new() } else { format!("-> {returns} ") };

        edits.insert(
            body.start,
            format!(
                "{{ let casebook_call = {CALLS_CRATE}::Call::begin({:?}, &[{arguments}]); \
                 let casebook_result = casebook_call.run(|| {annotation}",
                span.name
            ),
        );
        edits.insert(body.end, format!("); casebook_call.end(&[{results}]); casebook_result }}"));
    }
    edits.apply(text)
}

fn shown<'a>(parameters: impl Iterator<Item = &'a String>) -> String {
    let names = parameters.flat_map(|parameter| bindings(parameter));
    names.map(|binding| format!("{CALLS_CRATE}::shown(&{}),", binding.name)).collect()
}
