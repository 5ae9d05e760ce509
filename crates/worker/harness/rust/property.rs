// What a watched property writes down. `languages/workbench/` reads it, and describes the formats.
// It is included in other people's crates, so it keeps to what every edition has, and brings its own `std`.

extern crate std;

use self::std::fmt::Debug;
use self::std::io::Write;
use self::std::prelude::v1::*;
use self::std::{any, env, format, fs, panic, process, thread};

fn out(name: &str) -> String {
    format!("{}/{}", env::var("CASEBOOK_OUT").unwrap_or_default(), name)
}

/// To the file in which `calls.rs` notes this thread's calls.
fn trace(verdict: &str) {
    let path = out(&format!("trace-{}-{:?}", process::id(), thread::current().id()));
    if let Ok(mut file) = fs::OpenOptions::new().create(true).append(true).open(path) {
        let _ = file.write_all(format!("{}\n", verdict).as_bytes());
    }
}

fn debug_text<T: Debug>(value: &T) -> String {
    format!("{:?}", value).replace(['\n', '\t'], " ")
}

/// A line of the file `case`.
pub fn typed<T: Debug>(value: &T) -> String {
    format!("{}\t{}\n", any::type_name::<T>(), debug_text(value))
}

/// Runs one case. `passing` is what a case that passes gives.
pub fn property<R: Debug, F: FnOnce() -> R>(number: usize, values: &[String], passing: R, body: F) -> R {
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(body));
    let verdict = match outcome.as_ref().map(debug_text) {
        Ok(ref text) if *text == debug_text(&passing) => "passed",
        Ok(ref text) if text.starts_with("Err(Reject") || text.contains("status: Discard") => "discarded",
        _ => "failed",
    };
    if env::var_os("CASEBOOK_OBSERVING").is_some() {
        trace(verdict);
        return if verdict == "discarded" { outcome.unwrap_or(passing) } else { passing };
    }
    if verdict == "failed" {
        let _ = fs::write(out("case"), format!("{}\n{}", number, values.concat()));
    }
    outcome.unwrap_or_else(|error| panic::resume_unwind(error))
}
