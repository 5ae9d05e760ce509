//! Files kept byte for byte, each stored once under its digest.

use casebook_api::ingest::SourceRow;
use casebook_model::{
    ids::{FindingId, RunId},
    ingest::source::Source,
};
use sha2::{Digest, Sha256};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        deflate::{deflate, inflate},
        row::Row,
    },
};

/// Smaller files are mostly reports. Compressing those would slow their import by a third.
const WORTH_DEFLATING: usize = 8 << 10;

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

fn source(row: &Row) -> Result<Source> {
    let stored: Vec<u8> = row.get("bytes")?;
    let bytes = if row.get("is_deflated")? { inflate("bytes", &stored)? } else { stored };
    Ok(Source { name: row.get("name")?, bytes })
}

impl Db {
    pub async fn run_sources(&mut self, run: RunId) -> Result<Vec<SourceRow>> {
        let read =
            |row: &Row| Ok(SourceRow { name: row.get("name")?, sha256: row.get("sha256")?, bytes: row.get("size")? });
        let mut sources = self.all(sql!("SELECT * FROM run_sources WHERE run_id = ?", run), read).await?;
        sources.sort_by(|a, b| (&a.name, &a.sha256).cmp(&(&b.name, &b.sha256)));
        Ok(sources)
    }

    pub async fn run_source(&mut self, run: RunId, digest: &str) -> Result<Option<Source>> {
        let select = "SELECT s.name, b.bytes, b.is_deflated FROM run_sources s JOIN blobs b USING (sha256) WHERE s.run_id = ? AND s.sha256 = ?";
        self.first(sql!(select, run, digest), source).await
    }

    pub async fn finding_source(&mut self, finding: FindingId) -> Result<Option<Source>> {
        let select = "SELECT f.source_name AS name, b.bytes, b.is_deflated FROM findings f JOIN blobs b ON b.sha256 = f.source_sha256 WHERE f.id = ?";
        self.first(sql!(select, finding), source).await
    }
}

impl Tx {
    pub(crate) fn keep_bytes(&mut self, bytes: &[u8]) -> String {
        let digest = sha256(bytes);
        let deflated = (bytes.len() >= WORTH_DEFLATING).then(|| deflate(bytes));
        let row = sql!("(?, ?, ?)", digest.as_str(), deflated.as_deref().unwrap_or(bytes), deflated.is_some());
        self.defer(
            Order::Independent,
            "INSERT INTO blobs (sha256, bytes, is_deflated) VALUES ? ON CONFLICT DO NOTHING",
            [row],
        );
        digest
    }

    pub async fn remove_run_sources(&mut self, run: RunId, digests: &[String]) -> Result<()> {
        self.run(sql!("DELETE FROM run_sources WHERE run_id = ? AND sha256 IN (?)", run, digests)).await?;
        self.remove_unused_blobs(digests).await
    }

    pub(crate) async fn remove_unused_blobs(&mut self, digests: &[String]) -> Result<()> {
        let delete = "DELETE FROM blobs WHERE sha256 IN (?) AND NOT EXISTS (SELECT 1 FROM run_sources WHERE sha256 = blobs.sha256)
            AND NOT EXISTS (SELECT 1 FROM findings WHERE source_sha256 = blobs.sha256)";
        self.run(sql!(delete, digests)).await
    }

    pub fn add_run_sources(&mut self, run: RunId, sources: &[Source]) {
        for source in sources {
            let row =
                sql!("(?, ?, ?, ?)", run, source.name.as_str(), self.keep_bytes(&source.bytes), source.bytes.len());
            self.defer(
                Order::Details,
                "INSERT INTO run_sources (run_id, name, sha256, size) VALUES ? ON CONFLICT DO NOTHING",
                [row],
            );
        }
    }
}
