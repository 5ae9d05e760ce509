//! From bytes to text, however an editor or a shell saved them.

use std::borrow::Cow;

use casebook_model::{pattern, text::Pattern};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::ReadError;

static ANSI: Pattern = pattern!(r"\x1b(\[[0-9;?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|\([A-Z])");

/// Text without a terminal's colour and cursor codes.
pub fn without_ansi(text: &str) -> Cow<'_, str> {
    ANSI.replace_all(text, "")
}

/// The encoding that a file's first bytes point to, if it is not plain UTF-8.
pub fn wide_encoding(head: &[u8]) -> Option<&'static Encoding> {
    match head {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(UTF_16BE),
        _ => None,
    }
}

/// Decodes UTF-8, UTF-16 or Windows-1252, drops a byte order mark, and ends every line with `\n`.
pub fn text(bytes: &[u8]) -> Result<String, ReadError> {
    let (mut text, _, malformed) = wide_encoding(bytes).unwrap_or(UTF_8).decode(bytes);
    // One damaged character, or a cut inside one, must not turn a UTF-8 file into another encoding.
    if malformed && wide_encoding(bytes).is_none() && text.chars().all(|c| c.is_ascii() || c == '\u{fffd}') {
        text = WINDOWS_1252.decode(bytes).0;
    }
    let strange = text.chars().filter(|&c| c == '\u{fffd}' || (c.is_control() && !"\n\r\t\x1b".contains(c))).count();
    if strange > 2 && strange * 20 > text.len() {
        return Err(ReadError::Binary);
    }
    if text.trim().is_empty() {
        return Err(ReadError::Empty);
    }
    // Pasting through a web page can turn every space into a no-break space. A few of them are content.
    if text.contains('\u{a0}') && text.matches('\u{a0}').count() > text.matches(' ').count() {
        text = text.replace('\u{a0}', " ").into();
    }
    Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}
