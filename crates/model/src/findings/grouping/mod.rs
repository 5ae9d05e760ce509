//! Deciding whether two findings are the same bug. `docs/grouping.md` explains the method.
//!
//! A [`Fingerprint`] depends on its own report alone, so a comparison never changes as a repo
//! grows. Its [`Fingerprint::keys`] find the few candidates that are worth comparing.

mod failure;
mod features;
mod regression;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::regression::{Sighting, is_newer, is_older_version, is_regression};
use crate::ids::{FindingId, GroupId};

/// The likeness, in percent, from which a finding joins a group.
pub const SAME: u8 = 45;
/// The likeness from which a group is offered as a near miss.
pub const NEAR: u8 = 28;
/// How many members of a cluster a newcomer is compared with.
pub const EXEMPLARS: usize = 5;
/// How many clusters a newcomer is compared with.
pub const CANDIDATES: usize = 8;
/// How many clusters one key may point to. A key that common says nothing.
pub const POSTINGS_PER_KEY: usize = 24;

type Set = BTreeSet<String>;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    /// Names of the functions that the target names or the patch changes.
    functions: Set,
    /// Lines that the patch removes.
    removed: Set,
    title: Set,
    summary: Set,
    /// Digests of the words of title, summary and argument. Empty without an argument.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    prose: BTreeSet<u16>,
    /// The exceptions that title and summary name.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    exceptions: Set,
    /// Kinds of value in the failing input.
    input: Set,
    /// Words in the lines that the patch adds.
    added: Set,
    /// A digest of target and signature, for findings that a tool made.
    signature: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<failure::Failure>,
}

/// How alike two findings are, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Likeness {
    pub percent: u8,
    pub reasons: Vec<String>,
}

/// A finding that stands for the cluster in which the machine, or a split, first put it.
#[derive(Debug, Clone)]
pub struct Exemplar {
    pub finding: FindingId,
    pub cluster: GroupId,
    /// The group that it is in now. After a merge, one group holds several clusters.
    pub group: GroupId,
    pub fingerprint: Fingerprint,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Match {
    pub group: GroupId,
    pub cluster: GroupId,
    pub exemplars: usize,
    pub nearest: FindingId,
    /// Halfway between the nearest exemplar's and the mean of all, with the reasons of the nearest.
    pub likeness: Likeness,
}

fn cosine<T: Ord>(a: &BTreeSet<T>, b: &BTreeSet<T>) -> Option<f64> {
    let size = (a.len() * b.len()) as f64;
    (size > 0.0).then(|| a.intersection(b).count() as f64 / size.sqrt())
}

/// FNV-1a. Keys are stored, so the hash must never change.
fn hash(parts: &[&str]) -> i64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    bytes
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
        .cast_signed()
}

impl Fingerprint {
    /// Index keys, from broad (a function) to narrow (the whole fingerprint).
    pub fn keys(&self) -> Vec<i64> {
        if let Some(signature) = self.signature {
            return [signature]
                .into_iter()
                .chain(self.functions.first().map(|function| hash(&["function", function])))
                .chain(self.failure.iter().flat_map(failure::Failure::keys))
                .collect();
        }
        // Two titles that share most words also share most of those that hash lowest.
        let mut title: Vec<&str> = self.title.iter().map(String::as_str).collect();
        title.sort_by_cached_key(|word| hash(&[word]));
        // A named function finds its own twins, so the title only has to find near misses.
        title.truncate(if self.functions.is_empty() { 6 } else { 3 });
        let all = [&self.functions, &self.title, &self.summary, &self.input];
        let mut keys = BTreeSet::from([hash(&all.into_iter().flatten().map(String::as_str).collect::<Vec<_>>())]);
        keys.extend(self.removed.iter().take(3).map(|line| hash(&["line", line])));
        for function in self.functions.iter().take(3) {
            keys.insert(hash(&["function", function]));
            keys.extend(title.iter().map(|word| hash(&["function", function, word])));
        }
        for (index, first) in title.iter().enumerate() {
            keys.extend(title[index + 1..].iter().map(|second| hash(&["title", first, second])));
        }
        keys.into_iter().collect()
    }

    fn patch(&self) -> BTreeSet<&String> {
        self.added.union(&self.removed).collect()
    }

    /// How alike their texts are, from 0 to 1, and the parts that are much alike.
    fn weigh(&self, other: &Self) -> (f64, Vec<&'static str>) {
        let prose = cosine(&self.prose, &other.prose);
        let title = cosine(&self.title, &other.title);
        let input = cosine(&self.input, &other.input);
        let patch = cosine(&self.patch(), &other.patch());
        // Long texts share fewer of their words than short ones do, so their mean is raised.
        let (weights, words, gain) = match prose {
            Some(_) => ([0.1, 0.65, 0.1, 0.15], ("similar summary and argument", prose), 1.06),
            None => ([0.3, 0.3, 0.2, 0.2], ("similar summary", cosine(&self.summary, &other.summary)), 1.0),
        };
        let parts = [("similar title", title), words, ("same kind of failing input", input), ("similar patch", patch)];
        let known = parts.into_iter().zip(weights).filter_map(|((name, value), weight)| Some((name, weight, value?)));
        let (total, weights) =
            known.clone().fold((0.0, 0.0), |(total, weights), it| (total + it.1 * it.2, weights + it.1));
        let crash_differs = cosine(&self.exceptions, &other.exceptions) == Some(0.0);
        // Dividing by at least 0.6 keeps one thin signal from deciding alone.
        let mean = total / f64::max(weights, 0.6) * gain * if crash_differs { 0.6 } else { 1.0 };
        (mean.min(1.0), known.filter(|it| it.2 >= 0.4).map(|it| it.0).collect())
    }

    pub fn compare(&self, other: &Self) -> Likeness {
        if let Some((ours, theirs)) = self.failure.as_ref().zip(other.failure.as_ref()) {
            let (is_same, reason) = ours.compare(theirs);
            return Likeness { percent: if is_same { 100 } else { NEAR }, reasons: vec![reason.into()] };
        }
        let (text, alike) = self.weigh(other);
        let function = self.functions.intersection(&other.functions).next();
        let same_lines = !self.removed.is_disjoint(&other.removed);
        let mut reasons: Vec<String> = function.map(|name| format!("same function ({name})")).into_iter().collect();
        reasons.extend(same_lines.then(|| "patches the same lines".to_owned()));
        let likeness = if !reasons.is_empty() {
            text
        } else if self.functions.is_empty() || other.functions.is_empty() {
            text * 0.7
        } else {
            // A wrong merge hides a bug behind another's verdict, so this is a near miss at most.
            f64::min(text * 0.6, f64::from(SAME - 1) / 100.0)
        };
        reasons.extend(alike.into_iter().map(str::to_owned));
        Likeness { percent: (likeness * 100.0).round() as u8, reasons }
    }

    fn shows_cause(&self) -> bool {
        self.failure.as_ref().is_some_and(failure::Failure::shows_cause)
    }

    /// A failure of unknown cause is like any of its test, so it stands for its cluster only while no cause is known there.
    fn compare_with_each(&self, mut cluster: Vec<&Exemplar>) -> Vec<(Likeness, FindingId)> {
        if self.shows_cause() && cluster.iter().any(|it| it.fingerprint.shows_cause()) {
            cluster.retain(|it| it.fingerprint.shows_cause());
        }
        cluster.iter().map(|it| (self.compare(&it.fingerprint), it.finding)).collect()
    }

    /// Each cluster's likeness, the closest first.
    pub fn matches<'a>(&self, exemplars: impl IntoIterator<Item = &'a Exemplar>) -> Vec<Match> {
        let mut clusters: BTreeMap<(GroupId, GroupId), Vec<&Exemplar>> = BTreeMap::new();
        for it in exemplars {
            clusters.entry((it.group, it.cluster)).or_default().push(it);
        }
        let mut matches: Vec<Match> = clusters
            .into_iter()
            .filter_map(|((group, cluster), members)| {
                let exemplars = members.len();
                let members = self.compare_with_each(members);
                let mean = members.iter().map(|it| usize::from(it.0.percent)).sum::<usize>() / members.len();
                let (nearest, finding) = members.into_iter().max_by_key(|it| it.0.percent)?;
                // A copy of one member belongs with it, however varied the others are.
                let percent =
                    if nearest.percent >= 90 { nearest.percent } else { nearest.percent.midpoint(mean as u8) };
                Some(Match { group, cluster, exemplars, nearest: finding, likeness: Likeness { percent, ..nearest } })
            })
            .collect();
        matches.sort_by_key(|it| std::cmp::Reverse(it.likeness.percent));
        matches
    }
}

/// The clusters that share the most keys with a newcomer, given the clusters of each of its keys.
pub fn candidates<'a>(postings: impl Iterator<Item = &'a [GroupId]>) -> Vec<GroupId> {
    let mut votes: BTreeMap<GroupId, usize> = BTreeMap::new();
    for clusters in postings {
        for cluster in clusters {
            // A key that few clusters share is the better clue.
            *votes.entry(*cluster).or_default() += 1_000 / clusters.len();
        }
    }
    let mut clusters: Vec<_> = votes.into_iter().collect();
    clusters.sort_by_key(|&(_, votes)| std::cmp::Reverse(votes));
    clusters.into_iter().take(CANDIDATES).map(|(cluster, _)| cluster).collect()
}
