//! Telling a bug that came back from a late report of the old one.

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
    earlier.iter().all(|old| match (version(&new.revision), version(&old.revision)) {
        (Some(new), Some(old)) => new > old,
        _ => !is_same_commit(&new.revision, &old.revision) && new.at.zip(old.at).is_none_or(|(new, old)| new >= old),
    })
}

/// False unless both are version numbers.
pub fn is_older_version(a: &str, b: &str) -> bool {
    version(a).zip(version(b)).is_some_and(|(a, b)| a < b)
}

fn is_same_commit(a: &str, b: &str) -> bool {
    a == b || (a.len().min(b.len()) >= 7 && (a.starts_with(b) || b.starts_with(a)))
}

fn version(revision: &str) -> Option<Vec<u64>> {
    // A short hash can be all digits.
    if revision.len() >= 7 && !revision.contains('.') {
        return None;
    }
    let mut parts =
        revision.trim_start_matches('v').split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u64>>>()?;
    while parts.last() == Some(&0) {
        parts.pop();
    }
    Some(parts)
}
