//! The model's folders point one way.

use std::{fs, path::Path};

const FOLDERS: [&str; 8] = ["access", "spend", "findings", "proof", "ingest", "upstream", "campaigns", "reports"];

/// The folders from `FOLDERS[first..]` that the files in `folder` name, each with the file that names it.
fn uses_of_later_folders(folder: &Path, first: usize) -> Vec<String> {
    let mut uses = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            if !FOLDERS.iter().any(|name| path.ends_with(name)) {
                uses.extend(uses_of_later_folders(&path, first));
            }
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
            for later in &FOLDERS[first..] {
                if line
                    .split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':')
                    .any(|path| path.trim_start_matches("crate::").starts_with(&format!("{later}::")))
                {
                    uses.push(format!("{} uses {later}", path.display()));
                }
            }
        }
    }
    uses
}

#[test]
fn no_folder_uses_a_later_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut uses = uses_of_later_folders(&source, 0);
    for (position, folder) in FOLDERS.iter().enumerate() {
        uses.extend(uses_of_later_folders(&source.join(folder), position + 1));
    }
    assert_eq!(uses, Vec::<String>::new());
}
