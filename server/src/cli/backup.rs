//! `casebook backup` and `casebook restore`

use std::{
    fs::File,
    io::{BufReader, BufWriter},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use casebook_model::text::counted;
use casebook_service::Service;
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

/// The file gets its name only once it is whole, so an interrupted backup leaves nothing. Only its owner may read it.
pub async fn back_up(url: &str, path: &Path) -> Result<()> {
    ensure!(!path.exists(), "{} exists already; choose another name", path.display());
    let cannot = || format!("cannot write {}", path.display());
    let draft = AtomicWriteFile::options().mode(0o600).open(path).with_context(cannot)?;
    let mut packed = BufWriter::new(GzEncoder::new(draft, Compression::fast()));
    let rows = Service::back_up(url, &mut packed).await?;
    packed
        .into_inner()
        .map_err(|error| error.into_error())
        .and_then(GzEncoder::finish)
        .and_then(AtomicWriteFile::commit)
        .with_context(cannot)?;
    eprintln!("Wrote {} to {}.", counted(rows as i64, "row"), path.display());
    Ok(())
}

pub async fn restore(url: &str, path: &Path) -> Result<()> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let rows = Service::restore(url, BufReader::new(MultiGzDecoder::new(file))).await;
    eprintln!(
        "Restored {}.",
        counted(rows.with_context(|| format!("cannot restore {}", path.display()))? as i64, "row")
    );
    Ok(())
}
