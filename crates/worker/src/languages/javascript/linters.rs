//! A JavaScript project's own formatter and linter. Its own copies run, since its settings name their plugins.

use anyhow::{Result, bail};
use casebook_model::proof::language::KnownLanguage;
use serde::Deserialize;

use super::{node::with_programs, package::Package};
use crate::{
    languages::{
        source_text::quoted,
        workbench::{Formatter, Linter, Project},
    },
    process::Finished,
};

/// Each with the flags that make it print ESLint's JSON.
const ESLINTS: [(&str, &str); 2] = [("xo", "--reporter=json"), ("eslint", "--format=json")];
const NOT_RUN: [&str; 4] = ["standard", "jshint", "tslint", "oxlint"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LintedFile {
    file_path: String,
    messages: Vec<LintMessage>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LintMessage {
    message: String,
    /// Null where it only says that the file is ignored, or cannot be parsed.
    rule_id: Option<String>,
    #[serde(default)]
    fatal: bool,
}

fn is_code(path: &str) -> bool {
    KnownLanguage::of_path(path) == Some(KnownLanguage::JavaScript)
}

/// As the shell finds it.
fn full_path(path: &str) -> String {
    format!("\"$SCRATCH/tree/\"{}", quoted(path))
}

pub fn formatter(project: &Project<'_>, path: &str) -> Option<Formatter> {
    let declares = |name| Package::declared(project, name).is_some() && is_code(path);
    let (name, command) = if declares("@biomejs/biome") {
        ("biome", format!("biome format --stdin-file-path {}", full_path(path)))
    } else if declares("prettier") {
        ("prettier", format!("prettier --stdin-filepath {}", full_path(path)))
    } else {
        return None;
    };

    let is_settings =
        |file: &str| [".prettierrc", "prettier.config.", "biome.json"].iter().any(|name| file.contains(name));
    let is_set_up = project.paths().any(is_settings) || !Package::of(project).json["prettier"].is_null();
    Some(Formatter { name, command: with_programs(project, &command), is_set_up })
}

pub fn linters(project: &Project<'_>, changed: &[String]) -> Result<Vec<Linter>> {
    let declares = |name: &str| Package::declared(project, name).is_some();
    if let Some(name) = NOT_RUN.into_iter().find(|name| declares(name)) {
        bail!("the project lints with {name}, which Casebook does not run");
    }
    let files = Vec::from_iter(changed.iter().filter(|path| is_code(path)).map(|path| full_path(path))).join(" ");
    if files.is_empty() {
        return Ok(Vec::new());
    }

    let linter = |name, flags: &str, complaints| Linter {
        name,
        command: with_programs(project, &format!("{name} {flags} {files}")),
        complaints,
    };
    let mut linters = Vec::new();
    if let Some((name, flags)) = ESLINTS.into_iter().find(|(name, _)| declares(name)) {
        linters.push(linter(name, flags, eslint_complaints as fn(&Finished) -> _));
    }
    if declares("@biomejs/biome") {
        linters.push(linter("biome", "lint --reporter=github --no-errors-on-unmatched", biome_complaints));
    }
    Ok(linters)
}

fn in_repo(path: &str) -> &str {
    path.split_once("/tree/").map_or(path, |(_, rest)| rest)
}

fn eslint_complaints(finished: &Finished) -> Option<Vec<String>> {
    let files: Vec<LintedFile> = serde_json::from_str(finished.stdout.trim()).ok()?;
    let mut complaints = Vec::new();
    for LintedFile { file_path, messages } in files {
        let counted = messages.iter().filter(|message| message.rule_id.is_some() || message.fatal);
        complaints.extend(counted.map(|message| format!("{}: {}", in_repo(&file_path), message.message)));
    }
    Some(complaints)
}

fn biome_complaints(finished: &Finished) -> Option<Vec<String>> {
    static LINE: casebook_model::text::Pattern =
        casebook_model::pattern!(r"(?m)^::(?:error|warning) .*?file=([^,]+),.*?::(.*)");
    let found: Vec<String> =
        LINE.captures_iter(&finished.stdout).map(|it| format!("{}: {}", in_repo(&it[1]), &it[2])).collect();
    (finished.has_succeeded() || !found.is_empty()).then_some(found)
}
