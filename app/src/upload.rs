//! Receiving files into a temporary folder, without holding them in memory.

use std::{collections::BTreeMap, future::poll_fn, path::Path, pin::Pin};

use axum::{
    body::{Body, HttpBody},
    extract::{Multipart, multipart::Field},
    http::StatusCode,
};
use casebook_formats::Options;
use casebook_model::mistake::Mistake;
use casebook_service::Error;
use casebook_temp::TempFolder;
use sha2::{Digest, Sha256};
use tokio::{fs, io::AsyncWriteExt};

use crate::{failure::Failure, form::filled};

/// The most that one request may bring. The command line has no such limit.
pub const MAX_UPLOAD: usize = 256 << 20;
/// The most that a price file or a propcheck store may be.
pub const MAX_SIDE_FILE: usize = 32 << 20;
const MAX_FILES: usize = 20_000;
const MAX_FIELD: usize = 4_000;

/// The files of a request, which are deleted with it, and its other fields.
pub struct Received {
    folder: TempFolder,
    pub fields: BTreeMap<String, String>,
    files: usize,
    hasher: Sha256,
}

fn internal(error: std::io::Error) -> Failure {
    Error::Internal(format!("cannot store an upload: {error}")).into()
}

fn unreadable(error: axum::extract::multipart::MultipartError) -> Failure {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => too_large(),
        status => Failure::new(status, error.body_text()),
    }
}

fn too_large() -> Failure {
    Failure::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!(
            "an import can be at most {} MiB, and any other upload {} MiB; use the command line for more",
            MAX_UPLOAD >> 20,
            MAX_SIDE_FILE >> 20
        ),
    )
}

impl Received {
    pub fn empty() -> Result<Self, Failure> {
        Ok(Self {
            folder: TempFolder::new().map_err(internal)?,
            fields: BTreeMap::new(),
            files: 0,
            hasher: Sha256::new(),
        })
    }

    /// `admit` sees the fields that come before each file, and can refuse it unread.
    pub async fn multipart(
        mut parts: Multipart,
        admit: impl Fn(&Self) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut received = Self::empty()?;
        while let Some(part) = parts.next_field().await.map_err(unreadable)? {
            if received.files + received.fields.len() >= MAX_FILES {
                return Err(Failure::new(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    "an upload can have at most 20,000 files; send an archive",
                ));
            }
            match part.file_name().map(str::to_owned) {
                // A file input that was left empty.
                Some(name) if name.is_empty() => {}
                Some(name) => {
                    admit(&received)?;
                    received.save(&name, part).await?;
                }
                None => received.field(part).await?,
            }
        }
        admit(&received).map(|()| received)
    }

    async fn field(&mut self, mut part: Field<'_>) -> Result<(), Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = part.chunk().await.map_err(unreadable)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_FIELD {
                return Err(Failure::invalid("a field is too long; send a file with a file name"));
            }
        }
        self.fields.insert(part.name().unwrap_or_default().into(), String::from_utf8_lossy(&bytes).into_owned());
        Ok(())
    }

    async fn save(&mut self, name: &str, mut part: Field<'_>) -> Result<(), Failure> {
        let mut file = self.create(name).await?;
        self.hasher.update(name);
        while let Some(chunk) = part.chunk().await.map_err(unreadable)? {
            self.hasher.update(&chunk);
            file.write_all(&chunk).await.map_err(internal)?;
        }
        file.flush().await.map_err(internal)
    }

    pub async fn save_body(&mut self, name: &str, mut body: Body) -> Result<(), Failure> {
        let mut file = self.create(name).await?;
        let mut size = 0;
        while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
            let chunk = frame.map_err(Failure::invalid)?.into_data().unwrap_or_default();
            size += chunk.len();
            if size + usize::try_from(body.size_hint().lower()).unwrap_or(MAX_UPLOAD) > MAX_UPLOAD {
                return Err(too_large());
            }
            file.write_all(&chunk).await.map_err(internal)?;
        }
        file.flush().await.map_err(internal)
    }

    /// Of a form's files, by which a repeat of it is known.
    pub fn digest(&self) -> String {
        hex::encode(self.hasher.clone().finalize())
    }

    /// One level down, so that a reader that looks above a package stays within the upload.
    pub fn root(&self) -> std::path::PathBuf {
        self.folder.path().join("upload")
    }

    async fn create(&mut self, name: &str) -> Result<fs::File, Failure> {
        let path = self.root().join(casebook_formats::safe_path(name).map_err(Failure::invalid)?);
        let refused = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::StorageFull => internal(error),
            _ => Failure::invalid(format!("`{name}` is sent twice, or cannot be a file's name")),
        };
        fs::create_dir_all(path.parent().unwrap_or(Path::new(""))).await.map_err(refused)?;
        self.files += 1;
        fs::File::create_new(path).await.map_err(refused)
    }

    /// The bytes of the upload's one file.
    pub async fn only_file(&self) -> Result<Vec<u8>, Failure> {
        let entry = async { fs::read_dir(self.root()).await.ok()?.next_entry().await.ok()? }.await;
        let (Some(entry), 1) = (entry, self.files) else { return Err(Mistake::new("file", "choose one file").into()) };
        fs::read(entry.path()).await.map_err(|_| Failure::from(Mistake::new("file", "choose one file")))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        filled(self.fields.get(name)?)
    }

    pub fn options(&self) -> Result<Options, Failure> {
        if self.files == 0 {
            return Err(Mistake::new("file", "no file was sent").into());
        }
        Ok(Options {
            checkout: None,
            repo: self.text("repo"),
            keeps_named_repos: false,
            revision: self.text("revision"),
            branch: self.text("branch"),
            campaign: self.text("campaign"),
            model: self.text("model"),
        })
    }
}
