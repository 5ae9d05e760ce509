//! `casebook backup` and `casebook restore`

use std::{
    fs::File,
    io::{BufReader, BufWriter},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use casebook_model::{access::Actor, text::counted};
use casebook_service::Service;
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};

/// The file gets its name only once it is whole, and only its owner may read it.
pub async fn back_up(url: &str, path: &Path) -> Result<()> {
    let file = url.strip_prefix("sqlite://").map(|it| it.trim_end_matches("?mode=rwc"));
    ensure!(file.is_none_or(|file| Path::new(file).exists()), "there is no database at {}", file.unwrap_or_default());
    ensure!(!path.exists(), "{} exists already; choose another name", path.display());
    let cannot = || format!("cannot write {}", path.display());
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot)?;
    let (service, mut packed) =
        (Service::open(url).await?, BufWriter::new(GzEncoder::new(draft.as_file(), Compression::fast())));
    let rows = service.back_up(&Actor::operator(), &mut packed).await?;
    service.close().await;
    packed
        .into_inner()
        .map_err(|error| error.into_error())
        .and_then(GzEncoder::finish)
        .and_then(File::sync_all)
        .with_context(cannot)?;
    draft.persist_noclobber(path).with_context(cannot)?;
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
