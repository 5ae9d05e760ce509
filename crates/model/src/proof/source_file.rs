//! The source files that a fix changes, kept so that a reviewer can edit them as code.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// In bytes, for all the files of one replay. A form must be able to carry them.
pub const MOST_SOURCE: usize = 500_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceFile {
    pub path: String,
    pub text: String,
}

impl SourceFile {
    /// Whether the files are small enough to keep, and are text that a database and a text box can hold.
    pub fn can_keep(files: &[Self]) -> bool {
        let size: usize = files.iter().map(|file| file.path.len() + file.text.len()).sum();
        size <= MOST_SOURCE && files.iter().all(|file| !file.text.contains('\0'))
    }
}
