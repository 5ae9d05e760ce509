mod agents;
mod archives;
mod bundles;
mod commits;
mod dialects;
mod markdown;
mod native;
mod patches;
mod projects;
mod runners;
mod scores;
mod study;
mod tools;

use std::{
    fs,
    path::{Path, PathBuf},
};

use casebook_formats::{Options, Reading};
use casebook_model::ingest::run::Run;
use tempfile::TempDir;

/// Seeded, so that a failure can be had again.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

/// The same text as Windows tools save it.
fn saved_variously(text: &str) -> [Vec<u8>; 3] {
    [
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(&text.replace('\n', "\r\n")),
    ]
}

fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

/// Real captures of the tools' output.
fn capture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures").join(name)
}

/// The one run in these files, which must be read without a fault.
fn run_in(paths: &[PathBuf]) -> Run {
    let reading = casebook_formats::read(paths, &Options::default());
    assert_eq!((reading.skipped, reading.uploads.len()), (vec![], 1), "{paths:?}");
    reading.uploads[0].upload.run().unwrap().clone()
}

fn run_of(text: &str) -> Run {
    run_in(&[folder_of(&[("output", text)]).path().into()])
}

fn read(path: &Path) -> Reading {
    casebook_formats::read(&[path.into()], &Options::default())
}
