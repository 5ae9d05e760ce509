//! Reading what an installer has recorded of the distributions that it installed.

use std::{collections::BTreeSet, path::Path};

use casebook_model::proof::modules::normalised;

use super::import_paths::is_module_file;
use crate::folder::{self, Files};

/// A distribution's `.dist-info`.
struct Metadata<'a> {
    folder: &'a str,
    version: &'a str,
}

fn metadata<'a>(paths: &'a [String], name: &str) -> Option<Metadata<'a>> {
    paths.iter().find_map(|path| {
        let folder = path.strip_suffix("/METADATA")?;
        let (found, version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
        (normalised(found) == normalised(name)).then_some(Metadata { folder, version })
    })
}

/// The paths in a distribution's `RECORD`.
pub fn recorded(record: &str) -> BTreeSet<&str> {
    record.lines().filter_map(|line| line.rsplitn(3, ',').nth(2)).map(|path| path.trim_matches('"')).collect()
}

/// Leaves out the dependencies' files, since a patch to those fixes another project. One with no code keeps them.
pub fn own_files(scratch: &Path, name: &str) -> Vec<String> {
    let mut paths = Files::list(scratch);
    let record =
        metadata(&paths, name).and_then(|found| folder::read(scratch, &format!("tree/{}/RECORD", found.folder)));
    let own = recorded(record.as_deref().unwrap_or_default());
    if own.iter().any(|path| is_module_file(path)) {
        paths.retain(|path| own.contains(path.as_str()));
    }
    paths
}

pub fn installed_version(scratch: &Path, name: &str) -> Option<String> {
    metadata(&Files::list(scratch), name).map(|found| found.version.to_owned())
}
