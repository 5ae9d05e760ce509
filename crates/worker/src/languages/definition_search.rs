//! Finding a target's definition and doc comment by its text, where it cannot be imported.

use casebook_formats::patch::Tree;
use casebook_model::{
    findings::claim::Claim,
    proof::{Contract, project::is_test_file},
    text::clipped,
};
use regex::Regex;

const MOST_LINES: usize = 80;
const SOURCE_ENDINGS: [&str; 5] = [".rs", ".js", ".mjs", ".ts", ".go"];
/// After a keyword, as a function that is assigned, and as a method of a class.
const FORMS: [&str; 3] = [
    r"(?:[\w()]+ )*(?:fn|function\*?|func(?: \([^)]*\))?|class|struct|enum|const) NAME\b",
    r"(?:[\w.]+\.)?NAME ?[=:] (?:async )?(?:function\b|\([^()]*\) =>)",
    r"(?:(?:static|async|public|private) )*NAME(?:<.*>)?\([^()]*\)(?:: [^=]*)? \{$",
];

pub fn search(claim: &Claim, tree: &impl Tree) -> Option<Contract> {
    let target = *claim.target_paths().first()?;
    let name = target.rsplit([':', '.', '/']).next()?;
    let forms = FORMS.join("|").replace("NAME", &regex::escape(name));
    let definition = Regex::new(&format!(r"^\s*(?:{forms})")).ok()?;
    let defined_in = |path: &String| {
        let text = tree.read(path)?;
        let lines: Vec<&str> = text.lines().collect();
        let start = lines.iter().position(|line| definition.is_match(line))?;
        Some(Contract {
            name: target.into(),
            path: path.clone(),
            line: start as u32 + 1,
            docstring: comment_above(&lines[..start]),
            source: clipped(&body(&lines[start..]), 8_000),
            is_exported: is_exported(path, lines[start].trim_start(), name),
        })
    };
    let sources = tree.paths().iter().filter(|path| SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending)));
    let sources = sources.filter(|path| !is_test_file(path) && !path.ends_with(".d.ts"));
    likeliest(sources.filter_map(defined_in).collect(), target)
}

/// The one whose path the target spells out most. In a tie there is none, since the wrong one would mislead.
fn likeliest(mut found: Vec<Contract>, target: &str) -> Option<Contract> {
    let shared_words = |contract: &Contract| {
        let is_in_path = |word: &&str| contract.path.split(['/', '.']).any(|part| part == *word);
        target.split([':', '.', '/']).filter(is_in_path).count()
    };
    found.sort_by_key(shared_words);
    let best = found.pop()?;
    let is_tie = found.last().is_some_and(|second| shared_words(second) == shared_words(&best));
    if is_tie { None } else { Some(best) }
}

/// By the language's own rule. A script may export a name far from its definition.
fn is_exported(path: &str, definition: &str, name: &str) -> Option<bool> {
    match path.rsplit('.').next()? {
        "rs" => Some(definition.starts_with("pub ")),
        "go" => Some(name.starts_with(char::is_uppercase)),
        _ => definition.starts_with("export ").then_some(true),
    }
}

fn comment_above(lines: &[&str]) -> Option<String> {
    let above = lines.iter().rev().map(|line| line.trim()).skip_while(|line| line.starts_with("#["));
    let comment = above.take_while(|line| line.starts_with("//") || line.starts_with("/*") || line.starts_with('*'));
    let mut words: Vec<&str> =
        comment.map(|line| line.trim_end_matches("*/").trim_start_matches(['/', '*']).trim()).collect();
    words.reverse();
    Some(clipped(words.join("\n").trim(), 4_000)).filter(|text| !text.is_empty())
}

/// Up to the brace that closes the first one.
fn body(lines: &[&str]) -> String {
    let mut depth = 0isize;
    let closes = |line: &&str| {
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
        depth <= 0 && line.trim_end().ends_with(['}', ';'])
    };
    let end = lines.iter().take(MOST_LINES).position(closes).map_or(MOST_LINES.min(lines.len()), |last| last + 1);
    lines[..end].join("\n")
}
