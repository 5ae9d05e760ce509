//! Reading files within limits.

use std::{fs::File, io::Read, path::Path};

use casebook_model::source::Source;

/// The largest file that is read whole.
pub const MAX_FILE: u64 = 64 << 20;

pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

pub fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|found| wanted.iter().any(|it| found.eq_ignore_ascii_case(it)))
}

pub fn load(path: &Path) -> Result<Source, String> {
    let cause = |error: std::io::Error| format!("cannot read it: {error}");
    let about = path.metadata().map_err(cause)?;
    if !about.is_file() {
        return Err("it is not a regular file".into());
    }
    if about.len() > MAX_FILE {
        return Err(format!("it is larger than the limit of {} MiB", MAX_FILE >> 20));
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_FILE).read_to_end(&mut bytes)).map_err(cause)?;
    Ok(Source { name: name_of(path), bytes })
}
