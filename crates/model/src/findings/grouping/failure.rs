//! Whether two failures that tools found are the same bug.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{features::quiet, hash};
use crate::{
    findings::{claim::Claim, property::plain_name},
    pattern,
    text::Pattern,
};

static POSITION: Pattern = pattern!(r"(:\d+)+$");
/// A linter's reader numbers the results of one file that have the same message.
static ORDINAL: Pattern = pattern!(r" \((\d+)(?: of (\d+))?\)$");

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Failure {
    /// A digest of the test's own name. `None` for what a linter found.
    test: Option<i64>,
    /// A digest of the test's name and how it failed, or of the linter's message.
    what: i64,
    /// What `what` would be if the output had not shown the cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    general: Option<i64>,
    /// The packages, folders, file and class that hold it, the outermost first.
    place: Vec<String>,
    /// Its run had the like in another place, so it cannot have moved from there.
    is_pinned: bool,
    /// Digests of the kind and the value of the tool's own fingerprint.
    print: Option<(i64, i64)>,
    /// A digest of the code that the linter points at.
    excerpt: Option<i64>,
    position: String,
    /// Which of the results with this message in its file it is, and of how many.
    nth: u32,
    of: Option<u32>,
}

/// A test's holder and its own name: `tests/a.py` and `Class::test`.
fn split_test(name: &str) -> (&str, &str) {
    name.split_once("::").filter(|(holder, _)| !holder.contains([' ', '['])).unwrap_or(("", name))
}

fn parts(path: &str) -> impl Iterator<Item = String> {
    let path = path.strip_suffix(".py").unwrap_or(path);
    path.split(['/', '\\', '.']).filter(|part| !part.is_empty()).map(str::to_lowercase)
}

/// The signature as its index key has it, which says which result it is and not of how many.
pub(super) fn indexed(signature: &str) -> String {
    quiet(&ORDINAL.replace(signature, " ($1)"))
}

/// A location ends in a line and a column, which move.
pub(super) fn without_position(target: &str) -> String {
    POSITION.replace(target, "").to_lowercase()
}

impl Failure {
    pub fn of(claim: &Claim, signature: &str) -> Self {
        let target = claim.target.as_deref().unwrap_or_default();
        let scope = claim.scope.as_deref().unwrap_or_default();
        let print = claim.fingerprint.as_deref().map(|it| it.split_once(':').unwrap_or(("", it)));
        let print = print.map(|(kind, value)| (hash(&[kind]), hash(&[value])));
        if claim.property.as_deref() == Some(target) {
            // A name that clashed has the end of its scope before it.
            let qualified = target.split_once(" > ").filter(|(end, _)| !scope.is_empty() && scope.ends_with(end));
            let (holder, name) = split_test(qualified.map_or(target, |it| it.1));
            let name = plain_name(name).to_lowercase();
            let test = Some(hash(&[&name]));
            let what = hash(&[&name, &quiet(signature)]);
            let place = parts(scope).chain(parts(holder)).collect();
            let general = claim.general_signature.as_deref().map(|it| hash(&[&name, &quiet(it)]));
            return Self { test, what, general, place, is_pinned: qualified.is_some(), print, ..Self::default() };
        }
        let ordinal = ORDINAL.captures(signature);
        let number = |group: usize| ordinal.as_ref()?.get(group)?.as_str().parse().ok();
        let excerpt = if ordinal.is_some() { claim.output.as_deref() } else { None };
        let place = format!("{scope}/{}", without_position(target));
        Self {
            what: hash(&[&quiet(&ORDINAL.replace(signature, ""))]),
            place: parts(&percent_encoding::percent_decode_str(&place).decode_utf8_lossy()).collect(),
            print,
            excerpt: excerpt.map(|code| hash(&Vec::from_iter(code.split_whitespace()))),
            position: POSITION.find(target).map(|it| it.as_str().into()).unwrap_or_default(),
            nth: number(1).unwrap_or_default(),
            of: number(2),
            ..Self::default()
        }
    }

    /// What does not tell the failures of one run apart must not join them to others. `tests` are all that it ran.
    pub fn set_apart<'a>(mut all: Vec<&mut Self>, tests: impl Iterator<Item = &'a str>) {
        if all.is_empty() {
            return;
        }
        let mut places = HashMap::<i64, Option<Vec<String>>>::new();
        let mut counts = HashMap::<_, u32>::new();
        let mut met = |name: i64, place: &[String]| {
            let only = places.entry(name).or_insert_with(|| Some(place.into()));
            only.take_if(|only| !only.ends_with(place) && !place.ends_with(only));
        };
        for (holder, name) in tests.map(split_test) {
            met(hash(&[&plain_name(name).to_lowercase()]), &Vec::from_iter(parts(holder)));
        }
        let signs = |it: &Self| [it.print.map(|print| print.1), it.excerpt.map(|code| code ^ it.what)];
        for it in &all {
            it.test.into_iter().chain(it.print.map(|print| print.1)).for_each(|name| met(name, &it.place));
            signs(it).into_iter().flatten().for_each(|sign| *counts.entry((sign, it.place.clone())).or_default() += 1);
        }
        for it in &mut all {
            it.is_pinned |=
                it.test.into_iter().chain(it.print.map(|print| print.1)).any(|name| places[&name].is_none());
            let [print, excerpt] = signs(it).map(|sign| sign.is_some_and(|sign| counts[&(sign, it.place.clone())] > 1));
            if print {
                it.print = None;
            }
            if excerpt {
                it.excerpt = None;
            }
        }
    }

    pub fn keys(&self) -> impl Iterator<Item = i64> {
        let within = |sign: i64| sign ^ self.what ^ hash(&[self.place.last().map_or("", String::as_str)]);
        let position = (self.of > Some(1)).then(|| hash(&[&self.position]));
        [
            self.test.map(|_| self.what),
            self.general,
            self.print.map(|it| it.1),
            self.excerpt.map(within),
            position.map(within),
        ]
        .into_iter()
        .flatten()
    }

    /// Whether its output showed more than some other output would.
    pub fn shows_cause(&self) -> bool {
        self.general.is_some()
    }

    /// One place is the other with folders put in or taken out. An unknown place may be any.
    fn may_have_moved(&self, other: &Self) -> bool {
        let a = &self.place;
        let b = &other.place;
        let (short, mut long) = if a.len() <= b.len() { (a, b.iter()) } else { (b, a.iter()) };
        let is_within = short.iter().all(|part| long.any(|it| it == part));
        !self.is_pinned && !other.is_pinned && (short.is_empty() || (is_within && a.last() == b.last()))
    }

    /// Why they are the same bug, or why not.
    pub fn compare(&self, other: &Self) -> (bool, &'static str) {
        let is_same_place = self.place == other.place;
        if let Some((ours, theirs)) = self.print.zip(other.print).filter(|(ours, theirs)| ours.0 == theirs.0) {
            let is_same = ours == theirs && (is_same_place || !(self.is_pinned || other.is_pinned));
            return (is_same, if is_same { "the tool's own fingerprint" } else { "the tool tells them apart" });
        }
        let has_moved = self.test.is_some() && self.may_have_moved(other);
        // A lone result is where it was. Among several, a number holds only while none has come or gone.
        let is_same_turn = self.nth == other.nth
            && (self.of == other.of || [(self.of, other.of), (other.of, self.of)].contains(&(None, Some(self.nth))));
        let is_same_spot = match self.excerpt.zip(other.excerpt) {
            Some((ours, theirs)) => ours == theirs,
            None => is_same_turn || (self.nth > 0 && !self.position.is_empty() && self.position == other.position),
        };
        let is_same_failure =
            self.what == other.what || self.general == Some(other.what) || other.general == Some(self.what);
        match (is_same_failure, is_same_place, has_moved) {
            (false, ..) => (false, "same target, another failure"),
            (true, true, _) if is_same_spot => (true, "same target, same failure"),
            (true, false, true) => (true, "same test, same failure"),
            _ => (false, "same failure, in another place"),
        }
    }
}
