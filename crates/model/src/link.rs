//! Checking an address that pages will link to.

use crate::invalid::Invalid;

/// Checks a link that pages will show.
pub fn check_link(what: &str, url: &str) -> Result<(), Invalid> {
    static LINK: crate::text::Pattern = crate::pattern!(r"^https?://[^\s/@\p{C}]+(/[^\s\p{C}]*)?$");
    if LINK.is_match(url) && url.len() <= 1_000 {
        return Ok(());
    }
    Err(Invalid::Link { what: what.into() })
}
