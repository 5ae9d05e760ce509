//! What is set for each repo.

use casebook_model::{
    ingest::ci::CiSettings,
    proof::Recipe,
    upstream::{forge::ForgeSettings, offer::Stop, policy::Policy},
    words,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    /// A part of a repo's settings, which is saved as a whole.
    Section {
        Replay "replay" "Replay",
        Policy "policy" "Policy",
        Forge "forge" "Forge",
        Ci "ci" "CI",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RepoSettings {
    pub replay: Recipe,
    pub policy: Policy,
    pub forge: ForgeSettings,
    #[serde(default)]
    pub ci: CiSettings,
    /// Set while a maintainer's request that nothing more be sent holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// Only in the reply to saving the forge: what trying it showed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
