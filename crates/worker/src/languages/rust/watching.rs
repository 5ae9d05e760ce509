//! Rewriting Rust so that properties note their failing cases, and functions their calls. No line moves.

use std::collections::BTreeSet;

use casebook_formats::patch::FileChange;

use super::{
    functions::{Function, bindings, functions},
    properties::{Answer, properties},
};
use crate::languages::{
    source_text::{Edits, Syntax},
    workbench::written,
};

const HARNESS: &str = include_str!("../../../harness/rust/watch.rs");
/// A module within the function itself needs no path that depends on where the function is.
const INCLUDE: &str = r#"mod casebook { include!(concat!(env!("SCRATCH"), "/tree/.casebook/watch.rs")); }"#;

pub fn harness() -> FileChange {
    written(".casebook/watch.rs", HARNESS)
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

pub fn watch_calls(text: &str, names: &BTreeSet<String>) -> String {
    let mut edits = Edits::default();
    let can_watch = |function: &Function| !function.head.split_whitespace().any(|it| ["const", "async"].contains(&it));
    for function in functions(&Syntax::rust(text)).iter().filter(|it| names.contains(&it.span.name) && can_watch(it)) {
        let Function { span, parameters, returns, body, .. } = function;
        let arguments = shown(parameters.iter());
        let results = match returns.as_str() {
            "!" => continue,
            "" => shown(parameters.iter().filter(|parameter| parameter.contains("&mut "))),
            _ => "casebook::Value(&casebook_result).text()".into(),
        };
        let annotation =
            if returns.is_empty() || returns.contains("impl ") { String::new() } else { format!("-> {returns} ") };

        edits.insert(
            body.start,
            format!(
                "{{ {INCLUDE} let casebook_call = casebook::Call::begin({:?}, &[{arguments}]); \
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
    names.map(|binding| format!("casebook::Value(&{}).text(),", binding.name)).collect()
}
