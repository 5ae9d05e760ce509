//! Running the formatter that a Python project has set up.

use anyhow::Result;
use casebook_formats::patch::{FileChange, Tree};
use casebook_model::proof::attempt::TestKind;
use serde::Deserialize;
use serde_json::json;

use super::Python;
use crate::{
    folder::Files,
    languages::{FindingTests, ProjectSource},
};

const SETTINGS_FILES: [&str; 7] =
    [".pre-commit-config.yaml", "pyproject.toml", "ruff.toml", ".ruff.toml", "tox.ini", "noxfile.py", "Makefile"];
/// Each formatter, with the texts in those files that show it to be in use.
const FORMATTERS: [(&str, &[&str]); 2] = [
    ("ruff", &["ruff-format", "ruff format", "[tool.ruff.format]", "\n[format]"]),
    ("black", &["[tool.black]", "psf/black", "black --check"]),
];

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Formatting {
    Text(String),
    Refused(String),
}

pub fn formatter(source: &Files) -> Option<&'static str> {
    let settings = Vec::from_iter(SETTINGS_FILES.iter().filter_map(|path| source.read(path))).join("\n");
    let (name, _) = FORMATTERS.into_iter().find(|(_, texts)| texts.iter().any(|text| settings.contains(text)))?;
    Some(name)
}

pub fn format(
    python: &mut Python,
    tests: &FindingTests<'_>,
    project: &mut ProjectSource<'_>,
    change: FileChange,
) -> Result<FileChange> {
    let Some(formatter) = project.formatter else { return Ok(change) };
    if change.after.is_none() || !change.path.ends_with(".py") {
        return Ok(change);
    }

    let request = json!({
        "task": "format",
        "formatter": formatter,
        "source": python.tree_of(tests.builder, project.source, &[]),
        "path": change.path,
        "before": change.before.as_deref().unwrap_or_default(),
        "after": change.after,
    });
    let answer = python.ask(tests, project.patched, TestKind::Property, request)?;
    tests.builder.log(&format!("{formatter} on {}", change.path), &answer.finished.stderr);

    let why = match answer.result {
        Some(Formatting::Text(text)) => return Ok(FileChange { after: Some(text), ..change }),
        Some(Formatting::Refused(why)) => why,
        None => "it ended abruptly".into(),
    };
    project.notes.push(format!("The project's formatter, {formatter}, was not applied to `{}`: {why}", change.path));
    project.formatter = None;
    Ok(change)
}
