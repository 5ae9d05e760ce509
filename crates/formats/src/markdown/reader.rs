//! Making one claim of a row of blocks. Prose that fits nowhere goes to the argument, so that nothing is hidden from
//! a reviewer.

use casebook_model::{
    findings::claim::{BugType, Claim, Severity},
    pattern,
    text::{Pattern, clipped, code_spans, search_words},
};

use super::{
    Report,
    blocks::{Block, Code, Kind, LABEL_LEVEL, after_label},
    table,
    words::{self, Field, Section},
};
use crate::ReadError;

static ALTERNATIVE: Pattern = pattern!(r"(?im)\balternativ|\boption \w\b|^\W*or\b");
static BULLET: Pattern = pattern!(r"^\s*(?:[-*+>]|\d+[.)])\s+");
/// An entry of a list that explains the names in a formula, such as "`w`: the weight".
static LEGEND: Pattern = pattern!(r"^\s*(?:[-*+]\s+)?`?\w+`?(?::| =| is| [–—-]) [a-z]+ ");
const SHELLS: [&str; 5] = ["sh", "bash", "shell", "zsh", "powershell"];
const OUTPUTS: [&str; 8] = ["", "text", "txt", "console", "output", "json", "log", "pytb"];

pub struct Reader {
    claim: Claim,
    section: Section,
    /// The level of the heading that opened the section, and whether that named it.
    opened: Option<(usize, bool)>,
    /// What a lower heading within the section announced.
    aside: Option<Section>,
    /// A field that was announced, and whose value is the next block.
    awaited: Option<Field>,
    target: Option<(u8, String)>,
    severity: Option<(u8, Severity)>,
    /// The first heading has been met.
    has_heading: bool,
    /// That heading, where it is no title.
    label: String,
    says_bug: bool,
    has_labelled_fault: bool,
    /// The sections that it has.
    met: Vec<Section>,
    /// The languages of the script and of the test.
    languages: [String; 2],
}

fn append(field: &mut Option<String>, text: &str) {
    match field {
        _ if text.trim().is_empty() => {}
        Some(existing) => existing.extend(["\n\n", text]),
        None => *field = Some(text.to_owned()),
    }
}

/// A value that is one code span and nothing else, without its backticks.
fn bare(value: String) -> String {
    let inside = value.trim().strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inside.filter(|it| !it.contains('`')).map_or_else(|| value.clone(), str::to_owned)
}

/// The first line that is neither code nor layout, up to the end of its first sentence.
fn first_sentence(prose: &str) -> Option<String> {
    let outside = prose.split("```").step_by(2).flat_map(str::lines).filter(|line| !line.starts_with("    "));
    let is_words = |line: &str| {
        !line.starts_with(['#', '|', '<', '!']) && !line.ends_with(':') && !line.starts_with("**") && line.contains(' ')
    };
    let is_prose = |line: &String| {
        is_words(line) && !words::is_code(line) && code_spans(line).all(|span| span.len() + 2 < line.len())
    };
    let line = outside.map(|line| BULLET.replace(line, "").trim().to_owned()).find(is_prose)?;
    let title = match line.find(". ") {
        Some(end) if line.len() > 120 => &line[..=end],
        _ => &line,
    };
    Some(clipped(title, 120))
}

impl Reader {
    pub fn of(front_matter: &[(String, String)], blocks: &[Block]) -> Self {
        let mut reader = Self::new();
        for (name, value) in front_matter {
            Field::of(name).map(|field| reader.field(field, value));
        }
        blocks.iter().for_each(|block| reader.block(block));
        reader
    }

    /// The first block is its heading.
    pub fn of_part(blocks: &[Block]) -> Self {
        let mut reader = Self::new();
        blocks.iter().take(1).filter_map(Block::heading).for_each(|(_, words)| reader.title(words));
        blocks.iter().skip(1).for_each(|block| reader.block(block));
        reader
    }

    fn new() -> Self {
        let (claim, opened, aside, awaited, target, severity, has_heading, label, says_bug, met, languages) =
            Default::default();
        Self {
            claim,
            section: Section::Opening,
            opened,
            aside,
            awaited,
            target,
            severity,
            has_heading,
            label,
            says_bug,
            has_labelled_fault: false,
            met,
            languages,
        }
    }

    pub fn target(&self) -> Option<String> {
        self.target.clone().map(|it| bare(it.1))
    }

    fn has_way_to_reproduce(&self) -> bool {
        self.met.contains(&Section::Script) || self.claim.property_test.is_some() || self.claim.failing_input.is_some()
    }

    /// How many things it has that reports have and other documents seldom do.
    pub fn signs(&self) -> usize {
        let contrasts = [Section::Expected, Section::Actual].iter().all(|it| self.met.contains(it));
        let has_patch = self.claim.patch.is_some() || self.met.contains(&Section::Fix);
        let signs = [
            self.target.is_some(),
            self.severity.is_some(),
            self.met.contains(&Section::Script),
            self.claim.failing_input.is_some(),
            contrasts,
        ];
        signs.into_iter().filter(|it| *it).count() + usize::from(has_patch && self.met.len() > 1)
    }

    /// Whether it says what is wrong under a label, as in "**Issue**: …".
    pub fn has_labelled_fault(&self) -> bool {
        self.has_labelled_fault
    }

    pub fn is_whole_report(&self) -> bool {
        self.has_way_to_reproduce() || (self.target.is_some() && self.severity.is_some())
    }

    /// Whatever it has or lacks.
    pub fn finish_as_bug(self) -> Report {
        let is_plainly_one =
            self.signs() + usize::from(self.says_bug) >= 2 || (self.target.is_some() && self.claim.script.is_some());
        let target = self.target();
        let mut claim = Claim { target, severity: self.severity.map(|it| it.1), ..self.claim };
        let [script, test] = self.languages;
        claim.language = [test, script].into_iter().find(|it| !OUTPUTS.contains(&it.as_str()));
        claim.failing_input = claim.failing_input.map(bare);
        if claim.title.is_empty() {
            let told = [&claim.summary, &claim.argument].into_iter().flatten().find_map(|it| first_sentence(it));
            claim.title = told.or_else(|| claim.target.as_deref().map(|it| clipped(it, 120))).unwrap_or(self.label);
        }
        claim.tidy();
        Report { claim, is_plainly_one }
    }

    pub fn finish(self) -> Result<Report, ReadError> {
        let is_told = self.says_bug && !self.met.is_empty();
        let has_evidence = self.signs() > 0 || self.claim.script.is_some() || self.claim.property_test.is_some();
        let report = self.finish_as_bug();
        match (has_evidence || is_told, report.claim.title.is_empty()) {
            (false, _) => Err(ReadError::NotAReport),
            (true, true) => Err(ReadError::Untitled),
            (true, false) => Ok(report),
        }
    }

    fn block(&mut self, block: &Block) {
        self.has_labelled_fault |= !matches!(block.kind, Kind::Code(_)) && words::labels_fault(&block.raw);
        match &block.kind {
            Kind::Heading { level, words } => self.heading(*level, words, &block.raw),
            Kind::Code(code) => {
                if !self.code(code) {
                    self.keep_prose(&block.raw);
                }
            }
            Kind::Prose(held) => {
                self.prose(&block.raw);
                // Steps to reproduce, or to fix, often hold their code.
                let is_wanted =
                    matches!(self.section, Section::Script | Section::Test | Section::Fix | Section::Actual);
                if is_wanted {
                    for code in held {
                        self.code(code);
                    }
                }
            }
        }
    }

    fn title(&mut self, heading: &str) {
        self.has_heading = true;
        self.says_bug = words::says_bug(heading);
        self.label = clipped(heading, 300);
        self.severity = self.severity.or(words::severity_in(heading).map(|it| (2, it)));
        if self.claim.title.is_empty()
            && let Some(title) = words::title(heading)
        {
            self.claim.title = clipped(&title, 300);
        }
    }

    fn heading(&mut self, level: usize, words: &str, raw: &str) {
        self.awaited = None;
        if let Some((field, value)) =
            words::fields(words).into_iter().next().filter(|it| !it.1.is_empty() && it.0 != Field::Input)
            && self.field(field, value)
        {
            return;
        }
        let named = Section::of(words);
        let field = Field::of(words).filter(|it| *it != Field::Input);
        let is_plain = level < LABEL_LEVEL && field.is_none() && !Section::is_named_by(words);
        // Code that is not in a fence has comments that look like headings.
        let is_comment = self.claim.summary.as_deref().and_then(|it| it.lines().last()).is_some_and(words::is_code)
            || (words::is_code(words) && !words.contains(' '));
        let is_first = !self.has_heading || self.claim.title.is_empty();
        if self.opened.is_none()
            && is_first
            && !is_comment
            && (is_plain || words::says_bug(words) && level < LABEL_LEVEL)
            && (!self.has_heading || named.is_none() || words::says_bug(words))
        {
            return self.title(words);
        }
        self.met.extend(named.filter(|it| !self.met.contains(it)));
        self.awaited = field;
        // A section that has a name holds all that is under it. A summary, or a heading with no known name, may hold others.
        let is_holder = |is_named: bool| {
            !is_named || (self.section == Section::Summary && named != Some(Section::Argument) && level < LABEL_LEVEL)
        };
        let is_within =
            self.opened.is_some_and(|(open, is_named)| level > open && !(is_holder(is_named) && named.is_some()));
        if is_within && !(named == Some(Section::Input) && level < LABEL_LEVEL) {
            self.aside = named;
            return self.keep_prose(raw);
        }
        self.section = named.unwrap_or(Section::Argument);
        self.opened = Some((level, named.is_some()));
        self.aside = None;
        let is_own_field =
            matches!(self.section, Section::Summary | Section::Test | Section::Script | Section::Input | Section::Fix);
        if is_own_field || (self.section == Section::Argument && named.is_some() && self.claim.argument.is_none()) {
            if level == LABEL_LEVEL {
                self.prose(&after_label(raw));
            }
        } else if field.is_none() {
            self.keep_prose(raw);
        }
    }

    /// False if it belongs with the prose.
    fn code(&mut self, Code { language, text }: &Code) -> bool {
        let claim = &mut self.claim;
        let code = text.trim_end_matches('\n');
        let is_diff = ["diff", "patch"].contains(&language.as_str())
            || code.starts_with("--- ")
            || code.starts_with("diff --git");
        let is_output = OUTPUTS.contains(&language.as_str());
        let is_shell = SHELLS.contains(&language.as_str());
        let [script, test] = &mut self.languages;
        let program = match self.section {
            Section::Test => Some((&mut claim.property_test, test)),
            Section::Script | Section::Opening => Some((&mut claim.script, script)),
            _ => None,
        };
        let tells_outcome = matches!(self.aside, Some(Section::Actual | Section::Expected | Section::Setting));
        if self.awaited.take() == Some(Field::Input) || self.section == Section::Input {
            append(&mut claim.failing_input, code);
        } else if is_diff && (claim.patch.is_none() || !claim.fix.as_deref().is_some_and(|it| ALTERNATIVE.is_match(it)))
        {
            // Several diffs are one patch, unless the prose offers them as alternatives.
            claim.patch.get_or_insert_default().extend([code, "\n"]);
        } else if let Some((program, written_in)) = program {
            let was_shell = SHELLS.contains(&written_in.as_str());
            match program {
                Some(_) if is_output => append(&mut claim.output, code),
                Some(_) if tells_outcome || (is_shell && !was_shell) => return false,
                // The commands before a program only set it up.
                Some(commands) if was_shell && !is_shell => {
                    append(&mut claim.argument, &format!("```{written_in}\n{commands}\n```"));
                    *commands = code.into();
                    *written_in = language.clone();
                }
                _ => {
                    append(program, code);
                    *written_in = Some(std::mem::take(written_in))
                        .filter(|it| !OUTPUTS.contains(&it.as_str()))
                        .unwrap_or(language.clone());
                }
            }
        } else if self.section == Section::Actual && is_output {
            append(&mut claim.output, code);
        } else {
            return false;
        }
        true
    }

    fn prose(&mut self, raw: &str) {
        let first = raw.lines().next().unwrap_or_default();
        let awaited = self.awaited.take();
        let answered = if words::fields(first).is_empty() { awaited } else { None };
        match answered {
            Some(Field::Input) => return append(&mut self.claim.failing_input, raw),
            Some(field @ Field::Severity(_)) if self.field(field, raw) && raw.len() < 20 => return,
            // "Where:" also leads to the legend of a formula.
            Some(Field::Target(_)) if LEGEND.is_match(first) => {}
            Some(field) if self.take(field, &BULLET.replace(first, "")) && raw == first => return,
            _ => {}
        }
        self.table(raw);
        let mut rest = Vec::new();
        let mut in_input = false;
        for line in raw.lines() {
            let fields = words::fields(line);
            let taken = fields.iter().filter(|(field, value)| self.field(*field, value)).count();
            match &fields[..] {
                [(field, _), ..] if taken > 0 => in_input = *field == Field::Input,
                _ if in_input => {
                    let input = self.claim.failing_input.get_or_insert_default();
                    input.extend([if input.is_empty() { "" } else { "\n" }, line]);
                    self.awaited = None;
                }
                _ if line.chars().all(|c| "-|: ".contains(c)) && self.section == Section::Opening => {}
                _ => rest.push(line),
            }
        }
        self.keep_prose(&rest.join("\n"));
    }

    /// A table with the fields' names as its header, and one row.
    fn table(&mut self, raw: &str) {
        if let [row] = &table::rows(raw)[..]
            && row.iter().filter_map(|it| Field::of(&it.0)).count() > 1
        {
            row.iter().for_each(|(name, value)| _ = Field::of(name).map(|field| self.field(field, value)));
        }
    }

    /// Takes a field, unless it stands where it is more likely prose.
    fn field(&mut self, field: Field, value: &str) -> bool {
        let in_front =
            matches!(self.section, Section::Opening | Section::Summary) || self.opened.is_some_and(|it| !it.1);
        (in_front || matches!(field, Field::Severity(_) | Field::Seed | Field::Input)) && self.take(field, value)
    }

    /// False if it has a better value, or this is none.
    fn take(&mut self, field: Field, value: &str) -> bool {
        let claim = &mut self.claim;
        let given = Some(value.to_owned()).filter(|it| !it.is_empty());
        match field {
            Field::Input if claim.failing_input.is_none() => {
                self.awaited = (given.is_none() || value.ends_with(':')).then_some(field);
                claim.failing_input = given;
            }
            Field::Title | Field::Target(_) | Field::Severity(_) if given.is_none() => self.awaited = Some(field),
            Field::Title => {
                claim.title = words::title(value).map_or(std::mem::take(&mut claim.title), |it| clipped(&it, 300))
            }
            Field::Target(rank) if self.target.as_ref().is_none_or(|it| rank < it.0) => {
                // What it replaces still says where to look.
                let old = self.target.replace((rank, value.into()));
                old.into_iter().for_each(|it| append(&mut claim.argument, &format!("In {}.", it.1)));
            }
            Field::Severity(rank) if self.severity.is_none_or(|it| rank < it.0) => {
                let Some(severity) = words::severity(value) else { return false };
                self.severity = Some((rank, severity));
            }
            Field::Type if claim.types.is_empty() && given.is_some() => {
                claim.types = search_words(value).filter_map(|word| word.parse().ok()).collect();
                claim.types.extend(claim.types.is_empty().then_some(BugType::Other));
            }
            Field::Seed if claim.seed.is_none() => claim.seed = given.map(|it| it.replace('`', "")),
            // Agents invent dates; the run has the real time.
            Field::Date => {}
            _ => return false,
        }
        true
    }

    fn keep_prose(&mut self, text: &str) {
        let claim = &mut self.claim;
        let field = match self.section {
            Section::Opening | Section::Summary => &mut claim.summary,
            Section::Input => &mut claim.failing_input,
            Section::Fix => &mut claim.fix,
            // "Output:" and the like only announce the block that follows.
            Section::Test | Section::Script if text.len() < 40 && text.trim_end_matches('*').ends_with(':') => return,
            _ => &mut claim.argument,
        };
        append(field, text);
    }
}
