//! Readers that turn files into runs. No database.
//!
//! [`read`] walks the paths, recognises each file by its content, and bundles the files that
//! describe one run. Each format's own module goes from text to values.

mod agents;
mod archive;
mod bundle;
pub mod commits;
pub mod decode;
mod error;
mod files;
mod json;
pub mod litellm;
pub mod markdown;
mod merge;
pub mod native;
pub mod pasted;
pub mod patch;
pub mod project;
mod reading;
mod recognise;
mod run_file;
pub mod steps;
pub mod study;
pub mod suite_file;
pub mod targets;
pub mod tools;

pub use agents::reply_usage;
pub use archive::safe_path;
pub use error::{ReadError, XmlFault};
pub use files::size_under;
pub use reading::{Labelled, Note, Options, Reading, read, read_to, read_upload};
pub use recognise::IS_SOURCE_CODE;
