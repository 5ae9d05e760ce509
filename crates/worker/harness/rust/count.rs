// Counts one property's cases in a kept suite. `languages/commands/counting.rs` reads what it writes.
// It is included in other people's crates, so it keeps to what every edition has, and brings its own `std`.

extern crate std;

use self::std::cell::Cell;
use self::std::io::Write;
use self::std::prelude::v1::*;
use self::std::{env, format, fs, thread_local};

#[derive(Default)]
struct Counts {
    name: Cell<&'static str>,
    passed: Cell<u64>,
    discarded: Cell<u64>,
}

/// Each test has a thread of its own, so this runs when the test ends.
impl Drop for Counts {
    fn drop(&mut self) {
        let line = format!("{}\t{}\t{}\n", self.passed.get(), self.discarded.get(), self.name.get());
        let path = env::var("CASEBOOK_COUNTS").unwrap_or_default();
        if let Ok(mut file) = fs::OpenOptions::new().create(true).append(true).open(path) {
            let _ = file.write_all(line.as_bytes());
        }
    }
}

thread_local!(static COUNTS: Counts = Counts::default());

/// A case that does not pass counts as discarded. The counts of a property that fails are not used.
pub fn count(name: &'static str, has_passed: bool) {
    COUNTS.with(|counts| {
        let counter = if has_passed { &counts.passed } else { &counts.discarded };
        counter.set(counter.get() + 1);
        counts.name.set(name);
    });
}
