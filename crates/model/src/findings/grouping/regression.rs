//! Telling a bug that came back from a late report of the old one.

use std::cmp::Ordering;

use crate::Time;

/// Where and when a bug was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sighting {
    pub revision: String,
    pub at: Option<Time>,
}

/// Whether `new` is on a later revision than every earlier sighting.
///
/// Version numbers are compared. Commit hashes have no order, so the runs' times stand in for it,
/// and failing those, the order of import.
pub fn is_newer(new: &Sighting, earlier: &[Sighting]) -> bool {
    earlier.iter().all(|old| match compare_versions(&new.revision, &old.revision) {
        Some(order) => order.is_gt(),
        None => !is_same_commit(&new.revision, &old.revision) && new.at.zip(old.at).is_none_or(|(new, old)| new >= old),
    })
}

/// Whether a bug that was fixed has come back, given its `earlier` sightings and the revision that it was fixed in.
pub fn is_regression(new: &Sighting, earlier: &[Sighting], fixed_in: Option<&str>) -> bool {
    is_newer(new, earlier) && fixed_in.is_none_or(|fixed| !is_older_version(&new.revision, fixed))
}

/// False unless both are version numbers.
pub fn is_older_version(a: &str, b: &str) -> bool {
    compare_versions(a, b).is_some_and(Ordering::is_lt)
}

fn is_same_commit(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= 7 && (a.starts_with(b) || b.starts_with(a)))
}

/// By semver if both follow it, since `1.0.0-1` is before `1.0.0` there and after it in PEP 440.
fn compare_versions(a: &str, b: &str) -> Option<Ordering> {
    // A short hash can be all digits, or look like `123a456`.
    if [a, b].iter().any(|it| it.len() >= 7 && !it.contains('.')) {
        return None;
    }
    let semver = |text: &str| semver::Version::parse(text.trim_start_matches('v')).ok();
    let pep440 = |text: &str| text.parse::<pep440_rs::Version>().ok();
    semver(a).zip(semver(b)).map(|(a, b)| a.cmp_precedence(&b)).or_else(|| Some(pep440(a)?.cmp(&pep440(b)?)))
}
