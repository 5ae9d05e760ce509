//! Runs and findings as they are read back.

use serde::Serialize;
use utoipa::ToSchema;

use crate::ids::RepoId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
pub struct Repo {
    pub id: RepoId,
    pub name: String,
    pub sample: bool,
}

impl Repo {
    /// Case does not matter, except to choose between repos that version 1 let differ in nothing else.
    pub fn named(name: &str, among: Vec<Self>) -> Option<Self> {
        let folded = name.to_lowercase();
        among.into_iter().filter(|it| it.name.to_lowercase() == folded).min_by_key(|it| (it.name != name, it.id))
    }
}
