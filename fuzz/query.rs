//! Any text, as a search and as a cursor.
#![no_main]

use casebook_model::findings::query::{Cursor, Query};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = (text.parse::<Query>().map_err(|error| error.to_string()), text.parse::<Cursor>());
});
