//! Looking up the groups that a finding resembles, in two queries however large the repo.

use casebook_model::{
    grouping::{Fingerprint, Match, POSTINGS_PER_KEY, candidates},
    ids::{GroupId, RepoId},
};
use casebook_store::Db;

use crate::Result;

pub(crate) struct Neighbours {
    /// The closest first.
    pub matches: Vec<Match>,
    /// The fingerprint's keys that have room for one more cluster.
    open_keys: Vec<i64>,
}

impl Neighbours {
    pub async fn find(db: &mut Db, repo: RepoId, fingerprint: &Fingerprint) -> Result<Self> {
        let mut keys = fingerprint.keys();
        let postings = db.postings(repo, &keys).await?;
        keys.retain(|key| postings.iter().filter(|posting| posting.0 == *key).count() < POSTINGS_PER_KEY);
        let exemplars =
            if postings.is_empty() { Vec::new() } else { db.exemplars(repo, &candidates(&postings)).await? };
        Ok(Self { matches: fingerprint.matches(&exemplars), open_keys: keys })
    }

    /// Points the fingerprint's keys at a cluster.
    pub async fn post(&self, db: &mut Db, repo: RepoId, cluster: GroupId) -> Result<()> {
        Ok(db.post_keys(repo, &self.open_keys, cluster).await?)
    }
}
