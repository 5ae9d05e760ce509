//! The words by which people head a report's parts, name its fields, and say how bad a bug is.

use casebook_model::{
    findings::claim::Severity,
    pattern,
    text::{Pattern, search_words},
};

static FIELD: Pattern = pattern!(
    r"^\s*(?:[-*+>|]\s+)?[^\w\s*_`|]{0,3}\s?[*_]{0,2}([A-Za-z][A-Za-z ()/]{1,30}?)[*_]{0,2}\s*(?::(?:\*\*|__)?|\|)"
);
/// Between fields that share a line.
static NEXT_FIELD: Pattern = pattern!(r"\s+(?:[|·•]\s+)?(\*\*[A-Z][A-Za-z ]{1,30}(?::\*\*|\*\*:))");
static NUMBER: Pattern = pattern!(r"^\W*\d{1,3}[.):]\s+");
/// `Bug 2:`, `BUG-007 —`, `[Bug]`, `Bug Report:`.
static BUG: Pattern = pattern!(
    r"(?i)^[^\w`]*(?:bug report|bug|finding|issue|defect|problem|vulnerability)(?:[ #_-]*((?:[a-z]{1,8}-)?[a-z]?\d[\d.-]*[a-z]?)\b\W*?(?:\s+|$)|\s*(?:[:\]–—]|- |$))(?:[:–—|-]+\s+)?\s*"
);
/// `SEC-12`, `[H-01]`.
static TICKET: Pattern = pattern!(r"^\W*[A-Z]{1,8}-?\d{1,4}\W*?\s+(?:[:–—|-]\s+)?");
/// `[High]` or `(P1)`, at either end of a title.
static TAG: Pattern = pattern!(r"^\W*?[\[(]([\w ]{2,16})[\])]|[\[(]([\w ]{2,16})[\])]\W*$");
/// One word that a colon or a dash sets apart, at either end of a title.
static GRADE: Pattern =
    pattern!(r"^\W*(\w{2,13})(?i: severity| priority)?[*_]*(?::| [–—|-])[*_]* | [–—|-] [*_]*(\w{2,13})\W*$");
static FAULT_LABEL: Pattern = pattern!(r"(?im)^\s*(?:[-*+]\s+)?[*_]{0,2}(?:issue|problem|bug|defect)[*_]{0,2}:");
static GENERIC: Pattern = pattern!(
    r"(?i)^\W*(?:report|findings|bugs|issues|bug reports|(?:bug|issue) (?:details|information|template|report template))?\W*$"
);
static CODE: Pattern = pattern!(
    r"^\s*(?:import \w|from [\w.]+ import |(?:def|fn|func|class|let|const|var|assert|return|print|use)\b.*[(=;:]|[$>]+ \S|[\w.\[\]]+ ?[-+]?= ?\S|[\w.]+\(.*\)[;:]?$|[-+@]{2,3} |.*[;{}]$|#!|//|Traceback )"
);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Opening,
    Summary,
    Test,
    Script,
    Input,
    /// What happened when the script was run.
    Actual,
    Expected,
    Argument,
    Fix,
    /// Versions and the like.
    Setting,
}

impl Section {
    pub fn of(heading: &str) -> Option<Self> {
        const CUES: &[(Section, &[&str])] = &[
            (Section::Argument, &["why", "analysis", "cause", "impact", "explanation"]),
            (Section::Fix, &["fix", "patch", "solution", "remediation"]),
            (
                Section::Script,
                &["repro", "poc ", "proof of concept", "minimal example", "code sample", "sample code", "example code"],
            ),
            (Section::Input, &["input", "counterexample", "falsifying"]),
            (Section::Actual, &["actual", "observed", "current behavio"]),
            (Section::Expected, &["expect"]),
            (Section::Setting, &["environment", "version", "platform", "system info"]),
            (Section::Test, &["property", "test", "hypothesis"]),
            (Section::Summary, &["summary", "descri", "overview", "problem", "what happen", "symptom"]),
            (Section::Actual, &["output", "traceback", "stack trace", "logs ", "log ", "error message", "result"]),
            (Section::Script, &["steps"]),
            (Section::Fix, &["recommend", "mitigation", "resolution"]),
        ];
        let words = search_words(heading).collect::<Vec<_>>().join(" ") + " ";
        let starts = Vec::from_iter([0].into_iter().chain(words.match_indices(' ').map(|(space, _)| space + 1)));
        let has_cue = |cue: &&str| starts.iter().any(|start| words[*start..].starts_with(cue));
        CUES.iter().find(|(_, cues)| cues.iter().any(has_cue)).map(|(section, _)| *section)
    }

    /// A line in bold is a heading only if it is short. Longer ones are emphasis.
    pub fn of_label(words: &str) -> Option<Self> {
        if words.split_whitespace().count() <= 4 { Self::of(words) } else { None }
    }

    /// Whether the heading is the section's name and little else, and so no title.
    pub fn is_named_by(heading: &str) -> bool {
        let is_filler = |word: &str| {
            "a and of the to is this bug what steps behavior behaviour root suggested proposed based failing report details did you".split(' ').any(|it| it == word)
        };
        let others = search_words(heading)
            .filter(|word| !is_filler(word) && Self::of(word).is_none() && word.parse::<u32>().is_err());
        Self::of(heading).is_some() && others.count() <= 1
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Title,
    /// The lower the number, the nearer it comes to naming the function at fault.
    Target(u8),
    /// The lower the number, the more it is about the harm done.
    Severity(u8),
    Type,
    Date,
    Seed,
    Input,
}

impl Field {
    pub fn of(name: &str) -> Option<Self> {
        let is_filler =
            |word: &String| ["affected", "bug", "issue", "minimal", "name", "level", "s"].contains(&word.as_str());
        let words: Vec<String> = search_words(name).filter(|word| !is_filler(word)).collect();
        Some(match words.join(" ").trim_end_matches('s') {
            "title" | "subject" => Self::Title,
            "target" => Self::Target(0),
            "function" | "method" | "api" | "symbol" => Self::Target(1),
            "component" | "module" => Self::Target(2),
            "location" | "file" | "path" | "where" | "code location" | "file path" => Self::Target(3),
            "severity" | "criticality" => Self::Severity(0),
            "priority" | "risk" | "urgency" => Self::Severity(1),
            "type" | "category" => Self::Type,
            "date" => Self::Date,
            "seed" => Self::Seed,
            "failing input" | "failing example" | "failing case" | "falsifying example" | "counterexample" => {
                Self::Input
            }
            _ => return None,
        })
    }
}

fn field(text: &str) -> Option<(Field, &str)> {
    let found = FIELD.captures(text)?;
    let value = Some(&text[found.get(0)?.end()..]).filter(|rest| !rest.contains('\n'))?;
    Some((
        Field::of(&found[1])?,
        if text.trim_start().starts_with('|') { value.trim_matches(['|', ' ']) } else { value.trim() },
    ))
}

/// The fields that a line gives, with their values.
pub fn fields(line: &str) -> Vec<(Field, &str)> {
    if !line.contains([':', '|']) {
        return Vec::new();
    }
    // A failing input may hold anything.
    if let Some(input @ (Field::Input, _)) = field(line) {
        return vec![input];
    }
    let mut parts = Vec::new();
    let mut start = 0;
    for next in NEXT_FIELD.captures_iter(line).filter_map(|it| it.get(0).zip(it.get(1))).filter(|it| it.0.start() > 3) {
        parts.push(&line[start..next.0.start()]);
        start = next.1.start();
    }
    parts.push(&line[start..]);
    let is_row_of_fields = line.trim_start().starts_with(['*', '-', '_']) || parts.len() == 1;
    if !is_row_of_fields {
        return Vec::new();
    }
    parts.into_iter().filter_map(field).collect()
}

/// By the first word that says.
pub fn severity(text: &str) -> Option<Severity> {
    const WORDS: [(Severity, &str); 4] = [
        (Severity::Critical, "critical blocker blocking showstopper urgent fatal highest p0 s0 s1 sev0 sev1"),
        (Severity::High, "high major severe serious important p1 s2 sev2"),
        (Severity::Medium, "medium med moderate normal average p2 s3 sev3"),
        (Severity::Low, "low minor trivial cosmetic negligible lowest info informational nit p3 p4 p5 s4 sev4"),
    ];
    let ticked = text
        .lines()
        .find(|line| line.to_lowercase().contains("[x]"))
        .unwrap_or(text.trim().lines().next().unwrap_or_default());
    let of = |word: String| WORDS.iter().find(|it| it.1.split(' ').any(|known| known == word)).map(|it| it.0);
    // A word outranks a code beside it, whose scale differs from team to team.
    let (codes, words): (Vec<String>, Vec<String>) =
        search_words(ticked).partition(|word| word.ends_with(|c: char| c.is_ascii_digit()));
    words.into_iter().chain(codes).find_map(of)
}

pub fn is_code(line: &str) -> bool {
    CODE.is_match(line)
}

/// The severity that a heading gives before or after its title, as in `Bug 1: CRITICAL - it overflows`.
pub fn severity_in(heading: &str) -> Option<Severity> {
    let title = title(heading)?;
    let tags = TAG.captures_iter(heading).chain(GRADE.captures_iter(&title));
    tags.filter_map(|it| it.get(1).or(it.get(2))).find_map(|tag| severity(tag.as_str()))
}

/// Whether the heading says that what follows is a bug.
pub fn says_bug(heading: &str) -> bool {
    BUG.is_match(heading)
}

/// Whether a line of the text starts with a label such as `**Issue**:`.
pub fn labels_fault(text: &str) -> bool {
    FAULT_LABEL.is_match(text)
}

/// Whether the heading counts its bug as one of several.
pub fn numbers_bug(heading: &str) -> bool {
    BUG.captures(heading).is_some_and(|it| it.get(1).is_some())
}

pub fn is_numbered(heading: &str) -> bool {
    NUMBER.is_match(heading) || TICKET.is_match(heading)
}

/// A heading without its number and its "Bug:". `None` if nothing is left that tells of the bug.
pub fn title(heading: &str) -> Option<String> {
    let heading = heading.trim();
    let heading = heading
        .strip_prefix("**")
        .and_then(|it| it.strip_suffix("**"))
        .filter(|it| !it.contains("**"))
        .unwrap_or(heading);
    let unnumbered = NUMBER.replace(heading, "");
    Some(BUG.replace(&unnumbered, "").trim().to_owned()).filter(|it| !GENERIC.is_match(it))
}
