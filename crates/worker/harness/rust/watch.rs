// What a watched property or function writes down. `languages/workbench/` reads it, and describes the formats.
// It is included in other people's crates, so it keeps to what every edition has, and brings its own `std`.

extern crate std;

use self::std::fmt::Debug;
use self::std::io::Write;
use self::std::ops::Deref;
use self::std::prelude::v1::*;
use self::std::sync::atomic::{AtomicBool, Ordering};
use self::std::{any, env, format, fs, panic, process, thread};

const LARGEST_TRACE: u64 = 3_000_000;
const LONGEST_VALUE: usize = 2_000;

static IS_FULL: AtomicBool = AtomicBool::new(false);

fn out(name: &str) -> String {
    format!("{}/{}", env::var("CASEBOOK_OUT").unwrap_or_default(), name)
}

fn is_observing() -> bool {
    env::var_os("CASEBOOK_OBSERVING").is_some()
}

fn trace(line: &str) {
    let path = out(&format!("trace-{}-{:?}", process::id(), thread::current().id()));
    if let Ok(mut file) = fs::OpenOptions::new().create(true).append(true).open(path) {
        let _ = file.write_all(format!("{}\n", line).as_bytes());
        IS_FULL.store(file.metadata().is_ok_and(|about| about.len() > LARGEST_TRACE), Ordering::Relaxed);
    }
}

fn debug_text<T: Debug + ?Sized>(value: &T) -> String {
    format!("{:?}", value).replace(['\n', '\t'], " ")
}

/// A line of the file `case`.
pub fn typed<T: Debug>(value: &T) -> String {
    format!("{}\t{}\n", any::type_name::<T>(), debug_text(value))
}

/// Runs one case of a property. `passing` is what a case that passes gives.
pub fn property<R: Debug, F: FnOnce() -> R>(number: usize, values: &[String], passing: R, body: F) -> R {
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(body));
    let verdict = match outcome.as_ref().map(debug_text) {
        Ok(ref text) if *text == debug_text(&passing) => "passed",
        Ok(ref text) if text.starts_with("Err(Reject") || text.contains("status: Discard") => "discarded",
        _ => "failed",
    };
    if is_observing() {
        trace(verdict);
        return if verdict == "discarded" { outcome.unwrap_or(passing) } else { passing };
    }
    if verdict == "failed" {
        let _ = fs::write(out("case"), format!("{}\n{}", number, values.concat()));
    }
    outcome.unwrap_or_else(|error| panic::resume_unwind(error))
}

/// `Value(&x).text()` is its own where the type of `x` is known to have `Debug`, and else that of `Opaque`.
pub struct Value<'a, T: ?Sized + 'a>(pub &'a T);

pub struct Opaque;

impl<T: Debug + ?Sized> Value<'_, T> {
    pub fn text(&self) -> Option<String> {
        if IS_FULL.load(Ordering::Relaxed) {
            return None;
        }
        Some(debug_text(self.0)).filter(|text| text.len() <= LONGEST_VALUE)
    }
}

impl<T: ?Sized> Deref for Value<'_, T> {
    type Target = Opaque;

    fn deref(&self) -> &Opaque {
        &Opaque
    }
}

impl Opaque {
    pub fn text(&self) -> Option<String> {
        None
    }
}

fn joined(values: &[Option<String>]) -> Option<String> {
    Some(values.iter().cloned().collect::<Option<Vec<String>>>()?.join(", "))
}

/// One call of a function. If it is dropped before its end, it has panicked.
pub struct Call {
    is_open: bool,
}

impl Call {
    pub fn begin(function: &str, arguments: &[Option<String>]) -> Call {
        let arguments = joined(arguments).filter(|_| !IS_FULL.load(Ordering::Relaxed));
        if let Some(ref arguments) = arguments {
            trace(&format!("call\t{}\t{}", function, arguments));
        }
        Call { is_open: arguments.is_some() }
    }

    pub fn run<R, F: FnOnce() -> R>(&self, body: F) -> R {
        body()
    }

    /// `results` are what it returns or, if that is nothing, what it may have changed.
    pub fn end(mut self, results: &[Option<String>]) {
        match joined(results) {
            _ if !self.is_open => {}
            Some(ref text) if text.starts_with("Err(") => trace("refused\tan error"),
            Some(ref text) if !text.is_empty() => trace(&format!("returned\t{}", text)),
            _ => trace("opaque"),
        }
        self.is_open = false;
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.is_open {
            trace("crashed\ta panic");
        }
    }
}
