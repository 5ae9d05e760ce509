//! Looking things up in the text of one version of a project: quotes, mentions, callers and tests. Nothing is executed.

use casebook_formats::patch::Tree;
use casebook_model::{
    pattern,
    proof::{
        code_context::{CallSite, Passage, PassageKind, Quote},
        project::is_test_file,
    },
    text::{Pattern, clipped},
};
use regex::{Regex, RegexBuilder};

/// In bytes. The files that come after it are not read.
const MOST_TEXT: usize = 96 << 20;
const MOST_LINES: usize = 40;
const LINES_AROUND_CALL: usize = 4;

static DOC_FILE: Pattern = pattern!(r"(?i)\.(md|rst|adoc)$|(^|/)docs?/.*\.txt$|(^|/)(readme(\.txt)?|metadata)$");
static CODE_FILE: Pattern = pattern!(r"\.(pyi?|pyx|pxd|pxi|rs|[cm]?[jt]sx?|go|java|kt|rb|[ch](pp)?)$");
/// These tell of the past, and promise nothing.
static NEWS_FILE: Pattern = pattern!(r"(?i)(^|/)(change|news|history|release|whats.?new)[^/]*(/|$)");
/// What is left out of a quote.
static ELLIPSIS: Pattern = pattern!(r"\.\.\.|…|\[[^\]]*\]");
static WORD: Pattern = pattern!(r"[A-Za-z0-9]+|[\p{L}&&\P{ASCII}]+");
static DEFINITION: Pattern = pattern!(r"\b(def|cdef|cpdef|class|fn|func|function|struct)\s");

pub fn is_prose_file(path: &str) -> bool {
    DOC_FILE.is_match(path) || (NEWS_FILE.is_match(path) && !CODE_FILE.is_match(path))
}

/// Each file's path and text.
pub struct Corpus(Vec<(String, String)>);

/// The whole lines that hold `range` and, in prose, up to two on each side that its sentences run on to.
fn passage(kind: PassageKind, path: &str, text: &str, range: std::ops::Range<usize>) -> Passage {
    let all = Vec::from_iter(text.split('\n'));
    let [first, last] = [range.start, range.end].map(|at| text[..at].matches('\n').count());
    let is_prose = |line: &str| kind <= PassageKind::Docs && line.contains(char::is_alphabetic);
    let runs_on = |at: &usize| {
        is_prose(all[*at])
            && !all[*at].trim_end().ends_with(['.', ':', '"'])
            && all.get(at + 1).is_some_and(|next| is_prose(next))
    };
    let start = (first.saturating_sub(2)..first).rev().take_while(runs_on).last().unwrap_or(first);
    let end = last + (last..last + 2).take_while(runs_on).count();
    let lines = Vec::from_iter(all[start..=end].iter().copied().take(MOST_LINES));
    let indent = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = lines.iter().filter(|it| !it.trim().is_empty()).map(indent).min().unwrap_or(0);
    let shown = Vec::from_iter(lines.iter().map(|line| line.get(margin..).unwrap_or_default())).join("\n");
    Passage {
        kind, path: clipped(path, 300), line: first as u32 + 1, text: clipped(&shown.replace('\0', "␀"), 1_500)
    }
}

fn call_site(path: &str, lines: &[&str], at: usize) -> CallSite {
    let first = at.saturating_sub(LINES_AROUND_CALL);
    let shown = lines[first..].iter().take(at - first + 1 + LINES_AROUND_CALL);
    let text = Vec::from_iter(shown.map(|line| clipped(&line.replace('\0', "␀"), 160))).join("\n");
    CallSite { path: clipped(path, 300), line: at as u32 + 1, first_line: first as u32 + 1, text }
}

/// How a source file marks its comments and docstrings.
enum CommentStyle {
    /// `#`, and triple quotes.
    Hash,
    /// `//`, and `///` or `/**`.
    Slashes,
}

impl CommentStyle {
    fn of(path: &str) -> Self {
        match path.rsplit('.').next() {
            Some("py" | "pyi" | "pyx" | "pxd" | "pxi") => Self::Hash,
            _ => Self::Slashes,
        }
    }
}

/// What stands at this place of a file.
fn kind_at(path: &str, text: &str, at: usize) -> PassageKind {
    if DOC_FILE.is_match(path) {
        return PassageKind::Docs;
    }
    if is_test_file(path) {
        return PassageKind::Test;
    }

    let before = &text[..at];
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
    let is_in_triple_quotes = || ["\"\"\"", "'''"].iter().any(|quotes| before.matches(quotes).count() % 2 == 1);
    match CommentStyle::of(path) {
        CommentStyle::Hash if is_in_triple_quotes() => PassageKind::Docstring,
        _ if ["///", "//!", "/**", "* "].iter().any(|mark| line.starts_with(mark)) => PassageKind::Docstring,
        CommentStyle::Hash if line.contains("# ") => PassageKind::Comment,
        CommentStyle::Slashes if line.contains("// ") => PassageKind::Comment,
        _ => PassageKind::Code,
    }
}

/// The same words in the same order. Case, line breaks, punctuation and markup may differ.
fn wording(quote: &str) -> Option<Regex> {
    const BETWEEN: &str = r"(?:[^A-Za-z0-9]|:[a-z]+:)*";
    let part = |part: &str| Vec::from_iter(WORD.find_iter(part).map(|it| it.as_str().to_owned())).join(BETWEEN);
    let parts: Vec<String> = ELLIPSIS.split(quote).map(part).filter(|it| !it.is_empty()).collect();
    let pattern = Some(parts.join(r"(?:[^\n]*\n){0,20}?[^\n]*?")).filter(|it| !it.is_empty())?;
    RegexBuilder::new(&format!(r"(?-u:\b){pattern}")).case_insensitive(true).build().ok()
}

fn word(name: &str, then: &str) -> Option<Regex> {
    Regex::new(&format!(r"(?-u:\b){}(?-u:\b){then}", regex::escape(name))).ok()
}

impl Corpus {
    pub fn of<'a, T: Tree + 'a>(trees: impl IntoIterator<Item = &'a T>) -> Self {
        let texts = |tree: &'a T| {
            let paths = tree.paths().iter().filter(|path| DOC_FILE.is_match(path) || CODE_FILE.is_match(path));
            paths.filter_map(|path| Some((path.clone(), tree.read(path)?)))
        };
        let mut room = MOST_TEXT;
        let fits = |it: &(String, String)| room.checked_sub(it.1.len()).inspect(|left| room = *left).is_some();
        Self::of_texts(trees.into_iter().flat_map(texts).take_while(fits))
    }

    /// Each with its path.
    pub fn of_texts(files: impl Iterator<Item = (String, String)>) -> Self {
        Self(files.collect())
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    fn manual(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter().filter(|(path, _)| DOC_FILE.is_match(path) && !NEWS_FILE.is_match(path) && !is_test_file(path))
    }

    /// More than a README.
    pub fn has_manual(&self) -> bool {
        self.manual().any(|(path, _)| path.to_lowercase().split('/').any(|it| it == "doc" || it == "docs"))
    }

    /// Of several passages it gives the one that promises most, and of those the one in the file `near`.
    pub fn look_up(&self, quote: &str, near: Option<&str>) -> Quote {
        let found = wording(quote).into_iter().flat_map(|pattern| {
            let places = self.0.iter().filter_map(|(path, text)| Some((path, text, pattern.find(text)?.range())));
            let kinds =
                places.take(50).map(|(path, text, range)| (kind_at(path, text, range.start), path, text, range));
            kinds.min_by_key(|(kind, path, ..)| (*kind >= PassageKind::Code, Some(path.as_str()) != near, *kind))
        });
        let passage = found.map(|(kind, path, text, range)| passage(kind, path, text, range)).next();
        Quote { text: clipped(&quote.replace('\0', "␀"), 1_500), passage }
    }

    /// A hint is matched sign for sign, and only in the target's own file.
    pub fn look_up_hint(&self, hint: &str, file: Option<&str>) -> Quote {
        let signs = hint.trim_end_matches(':').chars().filter(|c| !c.is_whitespace());
        let pattern = Regex::new(&Vec::from_iter(signs.map(|c| regex::escape(&c.to_string()))).join(r"\s*")).ok();
        let own = self.0.iter().find(|it| Some(it.0.as_str()) == file).zip(pattern);
        let found =
            own.and_then(|((path, text), it)| Some(passage(PassageKind::TypeHint, path, text, it.find(text)?.range())));
        Quote { text: clipped(&hint.replace('\0', "␀"), 1_500), passage: found }
    }

    /// Where the manual has the name as code, on a page that also names what holds it.
    pub fn mention(&self, name: &str, holder: Option<&str>) -> Option<Passage> {
        let as_code =
            Regex::new(&format!(r"(?m)(?:[`.~]|:: +|import +|^ {{3,}}){}(?:[`(]|$)", regex::escape(name))).ok()?;
        let holder = holder.and_then(|it| word(it, ""));
        let mut pages = self.manual().filter(|(_, text)| holder.as_ref().is_none_or(|it| it.is_match(text)));
        pages.find_map(|(path, text)| Some(passage(PassageKind::Docs, path, text, as_code.find(text)?.range())))
    }

    /// Whether the name is a word of the code.
    pub fn has_in_code(&self, name: &str) -> bool {
        word(name, "")
            .is_some_and(|name| self.0.iter().any(|(path, text)| CODE_FILE.is_match(path) && name.is_match(text)))
    }

    /// The lines outside tests that call something of this name.
    pub fn callers(&self, name: &str) -> Option<Vec<CallSite>> {
        let call = word(name, r"\(")?;
        let sources =
            self.0.iter().filter(|(path, text)| CODE_FILE.is_match(path) && !is_test_file(path) && call.is_match(text));
        let is_call = |line: &str| {
            call.is_match(line) && !DEFINITION.is_match(line) && !line.trim_start().starts_with(['#', '>', '/'])
        };
        let mut sites = Vec::new();
        for (path, text) in sources {
            let lines = Vec::from_iter(text.lines());
            sites.extend((0..lines.len()).filter(|at| is_call(lines[*at])).map(|at| call_site(path, &lines, at)));
        }
        Some(sites)
    }

    /// The Python files that hold tests, each with its text.
    pub fn python_tests(&self) -> impl Iterator<Item = (&str, &str)> {
        static HAS_TESTS: Pattern = pattern!(r"(?m)^\s*(async )?def test");
        let is_test = |path: &str| path.ends_with(".py") && is_test_file(path);
        let files = self.0.iter().filter(move |(path, text)| is_test(path) && HAS_TESTS.is_match(text));
        files.map(|(path, text)| (path.as_str(), text.as_str()))
    }

    /// The Python test files that have this name, the one that has it most often first.
    pub fn tests_naming(&self, name: &str) -> Vec<&str> {
        let Some(name) = word(name, "") else { return Vec::new() };
        let counted = self.python_tests().map(|(path, text)| (name.find_iter(text).count(), path));
        let mut found: Vec<_> = counted.filter(|(count, _)| *count > 0).collect();
        found.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
        found.into_iter().map(|(_, path)| path).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "def split(cents: int, people: int) -> list[int]:\n    \"\"\"Share it out.\n\n    The shares always add up to\n    ``cents``, and never differ by more than one.\n    \"\"\"\n    # Rounding favours the first person.\n    raise ValueError(\"nobody to pay it\")\n";

    fn corpus() -> Corpus {
        let files = [
            ("ledger/money.py", CODE),
            ("ledger/bill.py", "from .money import split\nshares = split(total, 2)\n# split(1, 1) is not called\n"),
            ("docs/money.rst", "The money module\n\nUse :func:`split` to divide a bill fairly.\n"),
            ("docs/changes.rst", "money: `join` was added.\n"),
            ("tests/test_money.py", "def test_split():\n    assert split(4, 2) == [2, 2]\n"),
        ];
        Corpus(files.map(|(path, text)| (path.into(), text.into())).into())
    }

    fn place(quote: &str) -> Option<String> {
        corpus().look_up(quote, None).passage.map(|it| format!("{} {}", it.kind, it.place()))
    }

    #[test]
    fn a_quote_is_found_through_line_breaks_markup_and_ellipses() {
        assert_eq!(place("the shares always add up to cents").unwrap(), "docstring ledger/money.py:4");
        assert_eq!(place("The shares … never differ by more than one.").unwrap(), "docstring ledger/money.py:4");
        assert_eq!(place("Use split() to divide a bill").unwrap(), "docs docs/money.rst:3");
        assert_eq!(place("rounding favours the first person").unwrap(), "comment ledger/money.py:7");
        assert!(corpus().look_up("always add up", None).passage.unwrap().text.ends_with("more than one."));
        assert_eq!(place("nobody to pay it").unwrap(), "code ledger/money.py:8");
    }

    #[test]
    fn a_quote_with_a_word_changed_or_dropped_is_not() {
        for quote in ["The shares never add up to cents", "and differ by more than one", "…"] {
            assert_eq!(place(quote), None, "{quote}");
        }
        assert!(corpus().look_up_hint("-> list[int]", Some("ledger/money.py")).passage.is_some());
        assert!(corpus().look_up_hint("-> list[str]", Some("ledger/money.py")).passage.is_none());
    }

    #[test]
    fn news_is_no_manual_and_a_test_is_no_caller() {
        let corpus = corpus();
        assert_eq!(corpus.mention("split", Some("money")).unwrap().place(), "docs/money.rst:3");
        assert_eq!((corpus.mention("join", Some("money")), corpus.mention("split", Some("text"))), (None, None));
        assert_eq!(corpus.tests_naming("split"), ["tests/test_money.py"]);
        let [caller] = &corpus.callers("split").unwrap()[..] else { panic!("one line calls it") };
        assert!(caller.text.lines().nth((caller.line - caller.first_line) as usize).unwrap().contains("split("));
    }
}
