//! Any diff on a small file. One that applies must change only that file, or add others inside the repo.
#![no_main]

use casebook_formats::patch::{Tree, apply, outline};

struct OneFile([String; 1]);

impl Tree for OneFile {
    fn paths(&self) -> &[String] {
        &self.0
    }

    fn read(&self, path: &str) -> Option<String> {
        (path == self.0[0]).then(|| "a\nif b:\n    é\r\n\n\tc\na\nd".into())
    }
}

libfuzzer_sys::fuzz_target!(|diff: &str| {
    outline(diff, diff);
    if let Ok(applied) = apply(diff, &OneFile(["x.py".into()]), None) {
        for change in &applied.changes {
            assert!(change.path.split('/').all(|part| !["", "..", ".git"].contains(&part)), "{}", change.path);
        }
        outline(&applied.git_patch(), diff);
    }
});
