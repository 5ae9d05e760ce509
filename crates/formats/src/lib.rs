//! Readers that turn files into runs. Each format goes from bytes to values; only [`read`] and the
//! study layout touch the file system. No database.

pub mod decode;
mod files;
pub mod markdown;
pub mod native;
mod reading;
pub mod study;

pub use reading::{Labelled, Note, Options, Reading, read};
