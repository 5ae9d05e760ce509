//! The groups of one repo that are the same bug as groups of the repo that it is merged into.

use std::collections::{HashMap, HashSet};

use casebook_api::findings::Joined;
use casebook_model::{
    Time,
    findings::grouping::{Match, SAME},
    ids::{GroupId, RepoId},
};
use casebook_store::{Db, Joining, Tx};

use crate::{Result, ingest::Neighbours};

/// So many groups' fingerprints are in memory at once.
const AT_ONCE: usize = 1_024;

/// For each group that has been looked at, its twin if it has one. Looking takes long, so most of it is done before the lock.
#[derive(Default)]
pub(super) struct Twins(HashMap<GroupId, Option<Match>>);

impl Twins {
    /// Looks at the groups of `from` that it has not looked at yet. Gives them all.
    pub async fn look(&mut self, db: &mut Db, from: RepoId, into: RepoId) -> Result<Vec<GroupId>> {
        let groups = db.groups_in(from).await?;
        let unseen = Vec::from_iter(groups.iter().copied().filter(|group| !self.0.contains_key(group)));
        for some in unseen.chunks(AT_ONCE) {
            self.0.extend(some.iter().map(|group| (*group, None)));
            let fingerprints = db.fingerprints_of_best(some).await?;
            let mut neighbours =
                Neighbours::of(db, into, &Vec::from_iter(fingerprints.iter().map(|(_, print)| print))).await?;
            for (group, fingerprint) in &fingerprints {
                let twin =
                    neighbours.matches(db, fingerprint).await?.into_iter().find(|it| it.likeness.percent >= SAME);
                self.0.insert(*group, twin);
            }
        }
        Ok(groups)
    }

    /// Moves every group. One joins its twin if that is still there, and their answers agree.
    pub async fn move_groups(mut self, db: &mut Tx, from: RepoId, into: RepoId, now: Time) -> Result<()> {
        let moving = self.look(db, from, into).await?;
        let pairs = Vec::from_iter(moving.into_iter().filter_map(|group| Some((group, self.0.remove(&group)??))));
        let nearest = db.states(&Vec::from_iter(pairs.iter().map(|(_, twin)| twin.nearest))).await?;
        let group_now = HashMap::<_, _>::from_iter(nearest.into_iter().map(|state| (state.id, state.group)));
        let theirs = HashSet::<_>::from_iter(db.groups_in(into).await?);
        let twin_now =
            |twin: &Match| Some(*group_now.get(&twin.nearest).unwrap_or(&twin.group)).filter(|it| theirs.contains(it));
        let involved = pairs.iter().flat_map(|(group, twin)| [Some(*group), twin_now(twin)]).flatten();
        let mut groups = db.groups(&Vec::from_iter(involved)).await?;

        let mut joinings = Vec::new();
        for (group, twin) in pairs {
            let Some(ours) = groups.remove(&group) else { continue };
            let Some(home) = twin_now(&twin).and_then(|id| groups.get_mut(&id)) else { continue };
            let Some((best, home_best)) = ours.best.zip(home.best) else { continue };
            if !home.facts.can_join(&ours.facts) {
                continue;
            }
            if ours.facts != Default::default() {
                home.facts.absorb(&ours.facts);
                db.put_group_facts(home.id, &home.facts).await?;
            }
            // The report that it resembled most may have gone, as a copy.
            let nearest = if group_now.contains_key(&twin.nearest) { twin.nearest } else { home_best };
            joinings.push(Joining {
                group,
                into: home.id,
                best,
                joined: Joined::Matched { nearest, likeness: twin.likeness },
            });
        }
        Ok(db.move_groups(from, into, &joinings, now).await?)
    }
}
