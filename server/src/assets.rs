//! The static files, embedded and compressed by `build.rs`.

use axum::{
    extract::Path,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use fly_accept_encoding::{Encoding, encodings_iter};

/// It holds a digest of the files, so that browsers may cache them for ever.
pub const PREFIX: &str = env!("CASEBOOK_ASSETS");

struct Asset {
    name: &'static str,
    content_type: &'static str,
    plain: &'static [u8],
    brotli: &'static [u8],
    gzip: &'static [u8],
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset {
            name: $name,
            content_type: $content_type,
            plain: include_bytes!(concat!(env!("OUT_DIR"), "/", $name)),
            brotli: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".br")),
            gzip: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".gz")),
        }
    };
}

static ASSETS: &[Asset] = &[
    asset!("boot.js", "text/javascript"),
    asset!("casebook.js", "text/javascript"),
    asset!("casebook_bg.wasm", "application/wasm"),
    asset!("casebook.css", "text/css"),
    asset!("icon.svg", "image/svg+xml"),
];

pub async fn serve(Path((digest, name)): Path<(String, String)>, headers: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let accepted: Vec<_> = encodings_iter(&headers).flatten().filter(|(_, quality)| *quality > 0.0).collect();
    let (coding, bytes) = [(Encoding::Brotli, asset.brotli), (Encoding::Gzip, asset.gzip)]
        .into_iter()
        .find(|(coding, _)| accepted.iter().any(|it| it.0 == Some(*coding)))
        .unzip();
    // During an upgrade, one server can be asked for another's files.
    let cache =
        if PREFIX.rsplit('/').next() == Some(&digest) { "public, max-age=31536000, immutable" } else { "no-store" };
    let headers =
        [(header::CONTENT_TYPE, asset.content_type), (header::CACHE_CONTROL, cache), (header::VARY, "accept-encoding")];
    (headers, coding.map(|coding| [(header::CONTENT_ENCODING, coding.to_header_value())]), bytes.unwrap_or(asset.plain))
        .into_response()
}
