//! Compressing what is stored as bytes.

use std::io::{Read, Write};

use flate2::{Compression, read::DeflateDecoder, write::DeflateEncoder};

use super::row::corrupt;
use crate::Result;

/// Higher levels take twice as long, for a tenth less.
const LEVEL: Compression = Compression::new(3);

pub(crate) fn deflate(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = DeflateEncoder::new(Vec::new(), LEVEL);
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("writing to memory does not fail")
}

pub(crate) fn inflate(column: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    DeflateDecoder::new(bytes).read_to_end(&mut plain).map_err(|error| corrupt(column, error))?;
    Ok(plain)
}
