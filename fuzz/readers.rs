//! Any bytes, as a report, as a tool's output, and as a list of targets.
#![no_main]

use casebook_formats::{Options, read, targets};
use casebook_model::{findings::grouping::Fingerprint, proof::rubric};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = targets::read(bytes, Default::default());
    let folder = tempfile::tempdir().expect("a temporary folder");
    let paths = ["bug.md", "output"].map(|name| folder.path().join(name));
    paths.iter().for_each(|path| std::fs::write(path, bytes).expect("room for a file"));
    for it in read(&paths, &Options { repo: Some("lib".into()), ..Options::default() }).uploads {
        for finding in it.upload.findings() {
            let _ = (Fingerprint::of(&finding.claim, None).keys(), rubric::rate(&finding.claim));
        }
    }
});
