//! Finding where a hunk belongs in one file.
//!
//! A hunk that matches to the letter goes there. Otherwise each run of changed lines is placed alone: the
//! lines that it removes must all be there, apart from spacing and line breaks, and its context decides between places.

use casebook_model::{pattern, text::Pattern};

use super::parse::{Hunk, Mark};

/// The least evidence for a place, and the least lead over a rival, in characters other than spaces.
const LEAST_WEIGHT: usize = 8;
/// What removed lines must weigh if all of their context is wrong.
const WEIGHT_ALONE: usize = 20;
/// How many lines a piece of context may be from where the hunk has it.
const SLACK: usize = 8;
/// Beyond this many places, none is worth weighing.
const MOST_PLACES: usize = 2_000;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    Nowhere,
    Applied,
    /// The line numbers, in words.
    Ambiguous(String),
}

pub struct Placed {
    pub text: String,
    pub weight: usize,
    pub repairs: Vec<&'static str>,
}

pub fn is_clearly_better(weight: usize, rival: usize) -> bool {
    weight >= rival + LEAST_WEIGHT
}

/// A line without its spacing, its kind of quotes, or a comment at its end.
fn gist(line: &str) -> String {
    // Elsewhere `//` may be Python's division.
    let before_slashes = line.split_once(" // ").filter(|parts| parts.0.trim_end().ends_with([';', ',', '{', '}']));
    let code = line.split_once("  # ").or(before_slashes).map(|parts| parts.0);
    let code = code.filter(|code| !code.trim().is_empty()).unwrap_or(line);
    code.chars().filter(|c| !c.is_whitespace()).map(|c| if c == '\'' { '"' } else { c }).collect()
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// A line that is not blank.
struct Solid<'a> {
    index: usize,
    line: &'a str,
    gist: String,
}

fn solid<'a>(lines: impl IntoIterator<Item = &'a str>) -> Vec<Solid<'a>> {
    let all = lines.into_iter().enumerate().map(|(index, line)| Solid { index, line, gist: gist(line) });
    all.filter(|it| !it.gist.is_empty()).collect()
}

/// One run of removed and added lines, with all the hunk's old lines around it.
struct Change<'a> {
    above: &'a [Solid<'a>],
    removed: &'a [Solid<'a>],
    added: Vec<&'a str>,
    below: &'a [Solid<'a>],
    /// Blank lines of context between the last solid one and the change.
    gap: usize,
}

/// `old` is the hunk's solid old lines.
fn changes<'a>(hunk: &'a Hunk, old: &'a [Solid<'a>]) -> Vec<Change<'a>> {
    let mut found = Vec::new();
    let mut at = 0;
    let mut old_at = 0;
    let before = |index: usize| old.partition_point(|it| it.index < index);
    for run in hunk.lines.chunk_by(|a, b| (a.0 == Mark::Context) == (b.0 == Mark::Context)) {
        let above = &hunk.lines[..at];
        let start = before(old_at);
        at += run.len();
        old_at += run.iter().filter(|it| it.0 != Mark::Added).count();
        if run[0].0 != Mark::Context {
            let added = run.iter().filter(|it| it.0 == Mark::Added).map(|it| it.1.as_str()).collect();
            let gap = above.iter().rev().take_while(|it| it.1.trim().is_empty()).count();
            let end = before(old_at);
            found.push(Change { above: &old[..start], removed: &old[start..end], added, below: &old[end..], gap });
        }
    }
    found
}

/// The weight of the context that is found in order, going outwards, and whether its first line touches.
fn agreement<'a>(
    context: impl Iterator<Item = &'a Solid<'a>>,
    mut file: impl Iterator<Item = &'a Solid<'a>> + Clone,
) -> (usize, bool) {
    let mut weight = 0;
    let mut touches = false;
    for (nth, line) in context.take(30).enumerate() {
        if let Some(skipped) = file.clone().take(SLACK).position(|it| it.gist == line.gist) {
            touches |= nth == 0 && skipped == 0;
            weight += if skipped == 0 { line.gist.len() } else { line.gist.len() / 2 };
            file.nth(skipped);
        }
    }
    (weight, touches)
}

fn ambiguous(indexes: impl Iterator<Item = usize>) -> Miss {
    let lines: Vec<String> = indexes.take(4).map(|index| (index + 1).to_string()).collect();
    Miss::Ambiguous(lines.join(" and "))
}

/// A place among the solid lines.
#[derive(Clone, Copy)]
struct Spot {
    at: usize,
    /// How many lines of the file hold the removed ones.
    length: usize,
    weight: usize,
    touches_above: bool,
}

pub struct Text<'a> {
    lines: Vec<&'a str>,
    is_crlf: bool,
}

impl<'a> Text<'a> {
    pub fn new(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        Self { is_crlf: lines.first().is_some_and(|line| line.ends_with("\r\n")), lines }
    }

    pub fn apply(&self, hunk: &Hunk, stated: Option<usize>) -> Result<Placed, Miss> {
        self.exactly(hunk, stated).unwrap_or_else(|| self.by_content(&hunk.without_restated_lines()))
    }

    fn ended(&self, line: &str) -> String {
        if self.is_crlf { line.replace('\n', "\r\n") } else { line.to_owned() }
    }

    fn exactly(&self, hunk: &Hunk, stated: Option<usize>) -> Option<Result<Placed, Miss>> {
        let old: Vec<String> = hunk.old_lines().map(|line| self.ended(line)).collect();
        let fits = |at: &usize| self.lines.get(*at..at + old.len()).is_some_and(|lines| lines == old);
        let is_bare = old.iter().all(|line| line.trim().is_empty());
        let places: Vec<usize> = (0..=self.lines.len()).filter(fits).collect();
        // Only a line number that is exactly right settles a tie; one that is merely near is a guess.
        let at = match (stated.filter(|at| places.contains(at)), &places[..]) {
            _ if old.is_empty() && !self.lines.is_empty() => return Some(Err(Miss::Nowhere)),
            (Some(at), _) => at,
            (None, []) => return None,
            _ if is_bare => return Some(Err(Miss::Nowhere)),
            (None, [only]) => *only,
            _ => return Some(Err(ambiguous(places.into_iter()))),
        };
        let new: String = hunk.new_lines().map(|line| self.ended(line)).collect();
        let text = [self.lines[..at].concat(), new, self.lines[at + old.len()..].concat()].concat();
        let repairs = if stated == Some(at) { Vec::new() } else { vec!["its line numbers were wrong or missing"] };
        Some(Ok(Placed { text, weight: old.iter().map(|line| gist(line).len()).sum(), repairs }))
    }

    fn by_content(&self, hunk: &Hunk) -> Result<Placed, Miss> {
        let file = solid(self.lines.iter().copied());
        let mut placed =
            Placed { text: String::new(), weight: 0, repairs: vec!["its context or spacing differs from the code"] };
        let mut done = 0;
        let old = solid(hunk.old_lines());
        for change in
            changes(hunk, &old).iter().filter(|it| !it.removed.is_empty() || !solid(it.added.clone()).is_empty())
        {
            let Spot { at, length, weight, touches_above } = spot(&file, change)?;
            // The lines to replace, and a line that diff and file have in common.
            let (start, end, theirs, ours) = match (change.removed.first(), change.above.last(), change.below.first()) {
                (Some(first), ..) => (file[at].index, file[at + length - 1].index + 1, first, &file[at]),
                (None, Some(above), _) if touches_above => {
                    let next = file.get(at).map_or(self.lines.len(), |it| it.index);
                    let start = (file[at - 1].index + 1 + change.gap).min(next);
                    (start, start, above, &file[at - 1])
                }
                (None, _, Some(below)) => (file[at].index, file[at].index, below, &file[at]),
                _ => return Err(Miss::Nowhere),
            };
            if start < done {
                return Err(Miss::Nowhere);
            }
            placed.text += &self.lines[done..start].concat();
            if !placed.text.is_empty() && !placed.text.ends_with('\n') {
                placed.text += &self.ended("\n");
            }
            let added = indented(change, indent(theirs.line), indent(ours.line));
            placed.text.extend(added.iter().map(|line| self.ended(&format!("{}\n", line.trim_end()))));
            done = end;
            placed.weight = placed.weight.max(weight);
        }
        placed.text += &self.lines[done..].concat();
        if placed.weight == 0 { Err(Miss::Nowhere) } else { Ok(placed) }
    }
}

/// Whether the hunk names a function that the file has, and the place is outside it.
fn is_in_another(file: &[Solid<'_>], change: &Change<'_>, at: usize) -> bool {
    static FUNCTION: Pattern = pattern!(r"^\s*(?:\w+ )*(?:def|fn|func|function) (\w+)");
    fn name<'a>(it: &Solid<'a>) -> Option<&'a str> {
        Some(FUNCTION.captures(it.line)?.get(1)?.as_str())
    }
    let Some(named) = change.above.iter().rev().find_map(name) else { return false };
    let mut depth = file.get(at).map_or(0, |it| indent(it.line).len());
    let mut around = file[..at].iter().rev().filter(|it| {
        let is_outer = name(it).is_some() && indent(it.line).len() < depth;
        depth = if is_outer { indent(it.line).len() } else { depth };
        is_outer
    });
    file.iter().any(|it| name(it) == Some(named)) && !around.any(|it| name(it) == Some(named))
}

/// How many lines of the file, from `at`, say just what `lines` say. A formatter may have broken them elsewhere.
fn length_at(file: &[Solid<'_>], at: usize, lines: &[Solid<'_>]) -> Option<usize> {
    let wanted: String = lines.iter().map(|line| line.gist.as_str()).collect();
    let mut rest = wanted.as_str();
    let mut length = 0;
    while !rest.is_empty() {
        let gist = &file.get(at + length)?.gist;
        // A formatter puts a comma after the last item of a list that it breaks.
        let without_comma =
            || rest.strip_prefix(gist.strip_suffix(',')?).filter(|rest| rest.starts_with([')', ']', '}']));
        rest = rest.strip_prefix(gist).or_else(without_comma)?;
        length += 1;
    }
    Some(length)
}

fn spot(file: &[Solid<'_>], change: &Change<'_>) -> Result<Spot, Miss> {
    let holds = |at: usize, lines: &[Solid<'_>]| length_at(file, at, lines).is_some();
    let own: usize = change.removed.iter().map(|it| it.gist.len()).sum();
    let touches = |at: usize| {
        let same =
            |ours: Option<&Solid>, theirs: Option<&Solid>| ours.zip(theirs).is_some_and(|(a, b)| a.gist == b.gist);
        same(file[..at].last(), change.above.last()) || same(file.get(at), change.below.first())
    };
    let weigh = |at: usize| {
        let length = length_at(file, at, change.removed)?;
        let (above, touches_above) = agreement(change.above.iter().rev(), file[..at].iter().rev());
        let (below, _) = agreement(change.below.iter(), file[at + length..].iter());
        let is_unsupported = above + below == 0 && change.above.len() + change.below.len() > 0;
        let weight = own + above + below;
        let is_enough = if is_unsupported {
            weight >= WEIGHT_ALONE && !is_in_another(file, change, at)
        } else {
            weight >= LEAST_WEIGHT
        };
        is_enough.then_some(Spot { at, length, weight, touches_above })
    };
    let places = (0..=file.len()).filter(|at| if own > 0 { holds(*at, change.removed) } else { touches(*at) });
    let mut spots: Vec<Spot> = places.take(MOST_PLACES).filter_map(weigh).collect();
    spots.sort_by_key(|spot| (std::cmp::Reverse(spot.weight), spot.at));
    let added = solid(change.added.iter().copied());
    let is_telling = added.iter().map(|it| it.gist.len()).sum::<usize>() >= WEIGHT_ALONE;
    let Some(&best) = spots.first() else {
        return Err(if is_telling && (0..file.len()).any(|at| holds(at, &added)) {
            Miss::Applied
        } else {
            Miss::Nowhere
        });
    };
    if own == 0 && (holds(best.at, &added) || best.at.checked_sub(added.len()).is_some_and(|at| holds(at, &added))) {
        return Err(Miss::Applied);
    }
    spots.retain(|spot| !is_clearly_better(best.weight, spot.weight));
    match spots[..] {
        [only] => Ok(only),
        _ => Err(ambiguous(spots.iter().map(|spot| file.get(spot.at).or(file.last()).map_or(0, |it| it.index)))),
    }
}

/// The added lines, moved as far as a line that the diff indents by `theirs` and the file by `ours`.
fn indented(change: &Change<'_>, theirs: &str, ours: &str) -> Vec<String> {
    let is_even = |line: &&str| line.trim().is_empty() || indent(line).len().is_multiple_of(2);
    // Context without its marker seems one column short, though the added lines are not.
    let lacks_marker = change.removed.is_empty() && theirs.len() + 1 == ours.len() && change.added.iter().all(is_even);
    let columns = |indent: &str| indent.chars().map(|c| if c == '\t' { 4 } else { 1 }).sum::<usize>();
    let moved = |line: &&str| {
        if theirs == ours || lacks_marker {
            return (*line).to_owned();
        }
        let width = (columns(indent(line)) + columns(ours)).saturating_sub(columns(theirs));
        let spacing = if ours.contains('\t') { "\t".repeat((width + 1) / 4) } else { " ".repeat(width) };
        spacing + line.trim_start()
    };
    evened(change.added.iter().map(moved).collect(), ours)
}

/// In a diff whose context has no markers, a `+` may take a column or not, and so leave its lines one column off.
fn evened(lines: Vec<String>, ours: &str) -> Vec<String> {
    let code = lines.iter().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('*'));
    let least = code.map(|line| indent(line)).min_by_key(|it| it.len()).filter(|it| !it.contains('\t'));
    let known_indent = if ours.len().is_multiple_of(4) { least } else { None };
    let shift = match known_indent.map(|indent| indent.len() % 4) {
        Some(1) => |line: String| line.strip_prefix(' ').map_or(line.clone(), str::to_owned),
        Some(3) => |line: String| format!(" {line}"),
        _ => return lines,
    };
    lines.into_iter().map(shift).collect()
}
