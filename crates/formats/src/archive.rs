//! Unpacking zip, tar and gzip into a temporary folder, within limits.
//!
//! Only regular files are written, and only under that folder: no links, devices or permissions.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use casebook_temp::TempFolder;
use flate2::read::MultiGzDecoder;

use crate::{
    ReadError,
    files::{has_extension, name_of},
};

const MAX_ENTRIES: usize = 100_000;
const MAX_UNPACKED: u64 = 4 << 30;
const MAX_DEPTH: usize = 32;
/// Real output packs to no less than a fiftieth or so; a bomb packs to a thousandth.
const MAX_RATIO: u64 = 500;
const ALWAYS_ALLOWED: u64 = 64 << 20;

pub struct Unpacked {
    /// Named as the archive is, less its extensions.
    pub root: PathBuf,
    /// It was one gzipped file, not a collection.
    pub is_one_file: bool,
    _space: TempFolder,
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(512).read_to_end(&mut head));
    head
}

fn is_tar(head: &[u8]) -> bool {
    head.get(257..262) == Some(b"ustar")
}

/// In a folder the extension must agree, because wheels, jars and documents are zip files too.
pub fn is_archive(path: &Path, named: bool) -> bool {
    if !path.is_file() || !(named || has_extension(path, &["zip", "gz", "tgz", "tar"])) {
        return false;
    }
    let head = head(path);
    head.starts_with(b"PK\x03\x04") || head.starts_with(&[0x1f, 0x8b]) || is_tar(&head)
}

pub fn unpack(path: &Path) -> Result<Unpacked, ReadError> {
    let attempt = || -> io::Result<Unpacked> {
        let space = TempFolder::new()?;
        let name = name_of(path);
        let stem = [".gz", ".tgz", ".tar", ".zip"]
            .iter()
            .fold(name.as_str(), |name, ending| name.strip_suffix(ending).unwrap_or(name));
        let stem = if stem.chars().all(|c| c == '.') { "archive" } else { stem };
        let root = space.path().canonicalize()?.join("unpacked").join(stem);
        fs::create_dir_all(&root)?;
        let file = File::open(path)?;
        let head = head(path);
        let limit = file.metadata()?.len().saturating_mul(MAX_RATIO).clamp(ALWAYS_ALLOWED, MAX_UNPACKED);
        let mut out = Output { root: &root, limit, bytes: 0, entries: 0 };
        let mut is_one_file = false;
        if head.starts_with(b"PK") {
            out.zip(file)?;
        } else if is_tar(&head) {
            out.tar(file)?;
        } else {
            let mut inner = BufReader::new(MultiGzDecoder::new(file));
            is_one_file = !is_tar(inner.fill_buf()?);
            if is_one_file { out.write(stem, &mut inner)? } else { out.tar(inner)? }
        }
        Ok(Unpacked { root, is_one_file, _space: space })
    };
    attempt().map_err(|error| ReadError::Archive { error })
}

struct Output<'a> {
    root: &'a Path,
    limit: u64,
    bytes: u64,
    entries: usize,
}

impl Output<'_> {
    fn check(&self, entries: usize, bytes: u64) -> io::Result<()> {
        if entries > MAX_ENTRIES {
            Err(io::Error::other("it has more than the limit of 100,000 entries"))
        } else if bytes > self.limit {
            let limit = self.limit >> 20;
            Err(io::Error::other(format!(
                "it unpacks to more than the limit of {limit} MiB ({MAX_RATIO} times its size, and 4 GiB at most)"
            )))
        } else {
            Ok(())
        }
    }

    fn zip(&mut self, file: File) -> io::Result<()> {
        let mut archive = zip::ZipArchive::new(BufReader::new(file))?;
        self.check(archive.len(), archive.decompressed_size().unwrap_or(0).try_into().unwrap_or(u64::MAX))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            if entry.is_file() {
                let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
                self.write(&name, &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, reader: impl Read) -> io::Result<()> {
        // The cap also covers headers, whose long names are read into memory.
        let mut archive = tar::Archive::new(reader.take(self.limit + (MAX_ENTRIES as u64) * 1024));
        for entry in archive.entries()? {
            let mut entry = entry?;
            self.entries += 1;
            self.check(self.entries, self.bytes.saturating_add(entry.size()))?;
            if entry.header().entry_type().is_file() {
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                self.write(&name, &mut entry)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, name: &str, content: &mut impl Read) -> io::Result<()> {
        let path = self.root.join(safe_path(name).map_err(io::Error::other)?);
        path.parent().map(fs::create_dir_all).transpose()?;
        // Declared sizes can lie, so what is written is counted.
        self.bytes += io::copy(&mut content.take(self.limit - self.bytes + 1), &mut File::create(path)?)?;
        self.check(self.entries, self.bytes)
    }
}

/// An untrusted name as a path that stays below the folder that it is joined to.
pub fn safe_path(name: &str) -> Result<PathBuf, ReadError> {
    let path = PathBuf::from(name.replace('\\', "/"));
    let shown = casebook_model::text::clipped(name, 100);
    if path.file_name().is_none()
        || !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        Err(ReadError::NameLeadsOut { shown })
    } else if path.components().count() > MAX_DEPTH {
        Err(ReadError::NameTooDeep { shown, limit: MAX_DEPTH })
    } else {
        Ok(path)
    }
}
