//! The part of a repo's grouping index that some findings touch, read in two queries however
//! large the repo is.

use std::collections::{BTreeSet, HashMap};

use casebook_model::{
    findings::grouping::{Exemplar, Fingerprint, Match, POSTINGS_PER_KEY, candidates},
    ids::{GroupId, RepoId},
};
use casebook_store::{Db, Tx};

use crate::Result;

pub(crate) struct Neighbours {
    repo: RepoId,
    clusters_by_key: HashMap<i64, Vec<GroupId>>,
    exemplars_by_cluster: HashMap<GroupId, Vec<Exemplar>>,
}

impl Neighbours {
    /// Only these fingerprints may be matched or added afterwards.
    pub async fn of(db: &mut Db, repo: RepoId, fingerprints: &[&Fingerprint]) -> Result<Self> {
        let mut index = Self { repo, clusters_by_key: HashMap::new(), exemplars_by_cluster: HashMap::new() };
        let keys: BTreeSet<i64> = fingerprints.iter().flat_map(|print| print.keys()).collect();
        if !keys.is_empty() {
            for (key, cluster) in db.postings(repo, &Vec::from_iter(keys)).await? {
                index.clusters_by_key.entry(key).or_default().push(cluster);
            }
        }
        let likely: BTreeSet<GroupId> = fingerprints.iter().flat_map(|print| index.candidates(print)).collect();
        index.load(db, Vec::from_iter(likely)).await?;
        Ok(index)
    }

    /// The groups that one stored or new finding resembles, the closest first.
    pub async fn closest(db: &mut Db, repo: RepoId, fingerprint: &Fingerprint) -> Result<Vec<Match>> {
        Self::of(db, repo, &[fingerprint]).await?.matches(db, fingerprint).await
    }

    pub async fn matches(&mut self, db: &mut Db, fingerprint: &Fingerprint) -> Result<Vec<Match>> {
        let clusters = self.candidates(fingerprint);
        self.load(db, clusters.clone()).await?;
        Ok(fingerprint.matches(clusters.iter().filter_map(|cluster| self.exemplars_by_cluster.get(cluster)).flatten()))
    }

    /// Points the exemplar's keys at its cluster, where they have room.
    pub fn add(&mut self, db: &mut Tx, exemplar: Exemplar) {
        let mut keys = exemplar.fingerprint.keys();
        keys.retain(|key| {
            let clusters = self.clusters_by_key.entry(*key).or_default();
            let has_room = clusters.len() < POSTINGS_PER_KEY && !clusters.contains(&exemplar.cluster);
            clusters.extend(has_room.then_some(exemplar.cluster));
            has_room
        });
        db.post_keys(self.repo, &keys, exemplar.cluster);
        self.exemplars_by_cluster.entry(exemplar.cluster).or_default().push(exemplar);
    }

    fn candidates(&self, fingerprint: &Fingerprint) -> Vec<GroupId> {
        candidates(fingerprint.keys().iter().filter_map(|key| self.clusters_by_key.get(key)).map(Vec::as_slice))
    }

    async fn load(&mut self, db: &mut Db, mut clusters: Vec<GroupId>) -> Result<()> {
        clusters.retain(|cluster| !self.exemplars_by_cluster.contains_key(cluster));
        if !clusters.is_empty() {
            self.exemplars_by_cluster.extend(clusters.iter().map(|cluster| (*cluster, Vec::new())));
            for exemplar in db.exemplars(self.repo, &clusters).await? {
                self.exemplars_by_cluster.entry(exemplar.cluster).or_default().push(exemplar);
            }
        }
        Ok(())
    }
}
