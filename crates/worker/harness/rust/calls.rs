//! What a watched function writes down. `languages/workbench/observing.rs` reads it, and describes the format.
//!
//! In a generic function, only specialization can tell whether a value has `Debug`. That is unstable, so this is a crate
//! of its own, and `RUSTC_BOOTSTRAP` names it alone.

#![allow(incomplete_features)]
#![feature(specialization)]

use std::{cell::Cell, env, fmt::Debug, fs, io::Write, panic, process, thread};

const LARGEST_TRACE: u64 = 3_000_000;
const LONGEST_VALUE: usize = 2_000;

thread_local! {
    /// While a value is being shown, since its `Debug` may call a watched function, and once the trace is full.
    static IS_PAUSED: Cell<bool> = const { Cell::new(false) };
}

trait MaybeDebug {
    fn debug_text(&self) -> Option<String>;
}

impl<T: ?Sized> MaybeDebug for T {
    default fn debug_text(&self) -> Option<String> {
        None
    }
}

impl<T: Debug + ?Sized> MaybeDebug for T {
    fn debug_text(&self) -> Option<String> {
        Some(format!("{self:?}").replace(['\n', '\t'], " "))
    }
}

/// `None` for a value that has no `Debug`, or is too long.
pub fn shown<T: ?Sized>(value: &T) -> Option<String> {
    if IS_PAUSED.replace(true) {
        return None;
    }
    let text = panic::catch_unwind(panic::AssertUnwindSafe(|| T::debug_text(value))).ok().flatten();
    IS_PAUSED.set(false);
    text.filter(|text| text.len() <= LONGEST_VALUE)
}

fn joined(values: &[Option<String>]) -> Option<String> {
    Some(values.iter().cloned().collect::<Option<Vec<String>>>()?.join(", "))
}

fn trace(line: &str) {
    let out = env::var("CASEBOOK_OUT").unwrap_or_default();
    let path = format!("{out}/trace-{}-{:?}", process::id(), thread::current().id());
    if let Ok(mut file) = fs::OpenOptions::new().create(true).append(true).open(path) {
        let _ = file.write_all(format!("{line}\n").as_bytes());
        IS_PAUSED.set(file.metadata().is_ok_and(|about| about.len() > LARGEST_TRACE));
    }
}

/// One call of a function. If it is dropped before its end, it has panicked.
pub struct Call {
    is_open: bool,
}

impl Call {
    pub fn begin(function: &str, arguments: &[Option<String>]) -> Self {
        let arguments = if IS_PAUSED.get() { None } else { joined(arguments) };
        if let Some(arguments) = &arguments {
            trace(&format!("call\t{function}\t{arguments}"));
        }
        Self { is_open: arguments.is_some() }
    }

    pub fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        body()
    }

    /// `results` are what it returns or, if that is nothing, what it may have changed.
    pub fn end(mut self, results: &[Option<String>]) {
        match joined(results) {
            _ if !self.is_open => {}
            Some(text) if text.starts_with("Err(") => trace("refused\tan error"),
            Some(text) if !text.is_empty() => trace(&format!("returned\t{text}")),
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
