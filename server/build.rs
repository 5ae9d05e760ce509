//! Builds the browser's half (wasm, its JavaScript glue, the style sheet), for the binary to embed.
//!
//! This replaces cargo-leptos, so that `cargo install` alone gives a whole Casebook.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    for watched in ["../app/islands", "../style", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={watched}");
    }
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    ensure_target()?;
    let wasm = build_islands(&root, &out)?;
    let mut glue = wasm_bindgen_cli_support::Bindgen::new();
    glue.input_path(wasm).web(true)?.typescript(false).out_name("casebook").remove_name_section(true).generate(&out)?;
    fs::copy(root.join("app/islands/boot.js"), out.join("boot.js"))?;
    fs::copy(root.join("style/icon.svg"), out.join("icon.svg"))?;
    fs::write(out.join("casebook.css"), style_sheet(&root.join("style"))?)?;

    let mut digest = Sha256::new();
    for name in ["boot.js", "casebook.js", "casebook_bg.wasm", "casebook.css", "icon.svg"] {
        let bytes = fs::read(out.join(name))?;
        digest.update(&bytes);
        compress(&bytes, &out.join(name))?;
    }
    println!("cargo::rustc-env=CASEBOOK_ASSETS=/static/{}", hex::encode(&digest.finalize()[..8]));
    Ok(())
}

fn ensure_target() -> Result<()> {
    let answer = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let folder = PathBuf::from(String::from_utf8(answer.stdout)?.trim());
    if !folder.exists() {
        println!("cargo::warning=adding Rust's {TARGET} target with rustup");
        // If this fails, the check below says what to do.
        let _ = Command::new("rustup").args(["target", "add", TARGET]).status();
    }
    ensure!(
        folder.exists(),
        "Rust's wasm target is missing. Add it with `rustup target add {TARGET}`, then build again."
    );
    Ok(())
}

fn build_islands(root: &Path, out: &Path) -> Result<PathBuf> {
    // The outer build holds the lock on its target directory, so this needs another. OUT_DIR is
    // TARGET/PROFILE/build/PACKAGE/out; all profiles share TARGET/islands.
    let target_dir = out.ancestors().nth(4).unwrap_or(out).join("islands");
    // Both halves must lay a view out alike, even where a user's `RUSTFLAGS` have replaced those in `.cargo/config.toml`.
    let flags = if env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some() { "--cfg erase_components" } else { "" };
    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["rustc", "--locked", "--package", "casebook-islands", "--features", "hydrate", "--profile", "wasm"])
        // Named here and not in its manifest, since cargo leaves out LTO for a crate that is also an rlib.
        .args(["--crate-type", "cdylib", "--target", TARGET, "--target-dir"])
        .arg(&target_dir)
        // These are meant for the outer build: native flags, and clippy.
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env("RUSTFLAGS", flags)
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .context("cannot start cargo")?;
    ensure!(status.success(), "the wasm build of app/islands failed");
    Ok(target_dir.join(TARGET).join("wasm/casebook_islands.wasm"))
}

/// Every `.css` file, in the order of their names.
fn style_sheet(folder: &Path) -> Result<String> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "css"));
    files.sort();
    files.iter().map(|path| Ok(fs::read_to_string(path)?)).collect()
}

fn compress(bytes: &[u8], path: &Path) -> Result<()> {
    let quality = if env::var("PROFILE")? == "release" { 11 } else { 5 };
    let mut brotli = brotli::CompressorWriter::new(Vec::new(), 4096, quality, 22);
    brotli.write_all(bytes)?;
    fs::write(path.with_added_extension("br"), brotli.into_inner())?;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(bytes)?;
    Ok(fs::write(path.with_added_extension("gz"), gzip.finish()?)?)
}
