//! A reviewer's word that a fix may go out although it has not passed a challenge.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Time, findings::challenge::ChallengeResult, proof::Replay, version::Version};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Waiver {
    /// As the reviewer saw it.
    pub result: ChallengeResult,
    pub fix_version: u32,
    /// The maintainer reads it.
    pub reason: String,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
}

impl Waiver {
    pub fn version(&self) -> Version {
        Version::of("waiver", self)
    }
}

/// A waiver lapses when the fix is edited, or when a new replay sees something else.
pub fn standing(waivers: &[Waiver], fix_version: u32, replay: Option<&Replay>) -> Vec<Waiver> {
    let is_result_unchanged =
        |waiver: &Waiver| replay.is_some_and(|it| it.assessment.challenges.contains(&waiver.result));
    waivers.iter().filter(|waiver| waiver.fix_version == fix_version && is_result_unchanged(waiver)).cloned().collect()
}
