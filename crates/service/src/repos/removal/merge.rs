//! Merging one repo into another. What was imported into both is kept once, and no person's work is lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use casebook_api::{
    history::{Change, Event},
    repos::removal::Consequences,
};
use casebook_model::{
    access::{Actor, Scope},
    findings::property::Profile,
    ids::FindingId,
    repo::Repo,
    text::counted,
    version::Version,
};
use casebook_store::{Contents, Db, StoredCopy, Subject, Tx};

use super::{
    Losses, confirmed, listed, managed, remove,
    shared_runs::{SharedRun, join_all, shared_runs},
    summed_up,
    twins::Twins,
};
use crate::{Error, Result, ingest::settle_again, repos::RepoService};

/// The profile of each property that both repos describe, and the statuses that people gave and that give way.
async fn join_profiles(db: &mut Db, from: &Repo, into: &Repo) -> Result<(BTreeMap<String, Profile>, Vec<String>)> {
    let mut theirs = db.all_profiles(into.id).await?;
    let mut joined = BTreeMap::new();
    let mut lost = Vec::new();
    for (name, ours) in db.all_profiles(from.id).await? {
        let Some(other) = theirs.remove(&name) else { continue };
        let kept = other.clone().joined(ours.clone());
        let given_up = [ours, other].into_iter().filter(|it| it.human_verified && it.describe() != kept.describe());
        lost.extend(given_up.map(|it| format!("{name}: {}, which is replaced by {}", it.describe(), kept.describe())));
        joined.insert(name, kept);
    }
    Ok((joined, lost))
}

/// Whether a copy with the events `ours` holds nothing that its team sees, but what the copy with `theirs` has too.
fn adds_nothing(ours: &[&Event], theirs: &[&Event]) -> bool {
    let is_repeated = |change: &Change| {
        (change.is_imported() || !change.is_a_persons()) && theirs.iter().any(|it| it.change == *change)
    };
    ours.iter().all(|it| is_repeated(&it.change))
}

/// Gives each finding that goes, with the copy that stays, and how many stay twice.
async fn choose_copies(db: &mut Db, pairs: &[[StoredCopy; 2]]) -> Result<(Vec<[StoredCopy; 2]>, i64)> {
    let ids = Vec::from_iter(pairs.iter().flatten().map(|it| it.id));
    let events = db.team_events(&ids).await?;
    let mut of_finding = HashMap::<_, Vec<&Event>>::new();
    events.iter().for_each(|it| of_finding.entry(it.finding).or_default().push(it));
    let evidence = HashMap::<_, _>::from_iter(
        db.states(&ids).await?.into_iter().map(|it| (it.id, it.replay.map(|it| it.strength()))),
    );
    let mut chosen = Vec::new();
    let mut paired = BTreeSet::new();
    let mut twice = 0;
    for &[ours, theirs] in pairs {
        if paired.contains(&ours.id) || paired.contains(&theirs.id) {
            continue;
        }
        paired.extend([ours.id, theirs.id]);
        let [a, b] = [ours, theirs].map(|it| of_finding.get(&Some(it.id)).map_or(&[][..], Vec::as_slice));
        match (adds_nothing(a, b), adds_nothing(b, a)) {
            (false, false) => twice += 1,
            (true, is_even) if !is_even || evidence.get(&ours.id) <= evidence.get(&theirs.id) => {
                chosen.push([ours, theirs])
            }
            _ => chosen.push([theirs, ours]),
        }
    }
    Ok((chosen, twice))
}

pub(super) struct Plan {
    from: Repo,
    into: Repo,
    going: Contents,
    runs: Vec<SharedRun>,
    profiles: BTreeMap<String, Profile>,
    /// The findings that both have, that of `from` first.
    pairs: Vec<[StoredCopy; 2]>,
    /// Each finding that goes, with the copy that stays.
    chosen: Vec<[StoredCopy; 2]>,
    pub consequences: Consequences,
}

impl Plan {
    pub async fn of(db: &mut Db, actor: &Actor, from: &str, into: &str) -> Result<Self> {
        let from = managed(db, actor, from).await?;
        let into = managed(db, actor, into).await?;
        if from.id == into.id {
            return Err(Error::in_field("into", "a repo cannot be merged into itself"));
        }
        if from.sample || into.sample {
            return Err(Error::in_field("into", "the sample's repos cannot be merged"));
        }
        let runs = shared_runs(db, &from, &into).await?;
        let mut pairs = Vec::from_iter(runs.iter().flat_map(|run| run.findings.clone()));
        pairs.extend(db.shared_loose_findings(from.id, into.id).await?);
        let (profiles, property_statuses) = join_profiles(db, &from, &into).await?;
        let leaving_campaign = runs.iter().filter(|run| run.leaves_campaign).count() as i64;
        let (chosen, both) = choose_copies(db, &pairs).await?;
        let going = Contents {
            runs: runs.iter().filter(|run| run.home.is_some()).map(|run| run.id).collect(),
            findings: chosen.iter().map(|it| it[0].id).collect(),
        };
        let all = db.contents(from.id).await?;
        let lost = db
            .shared_settings(from.id, into.id)
            .await?
            .iter()
            .map(|it| it.label().to_owned())
            .reduce(|a, b| format!("{a}, {b}"));
        let members = db
            .members(&Scope::Repos(vec![from.id]))
            .await?
            .into_iter()
            .map(|it| it.name)
            .reduce(|a, b| format!("{a}, {b}"));
        let a = &from.name;
        let b = &into.name;
        let notes = [
            Some(format!(
                "{a} has {} and {}. They move to {b}, and any that {b} already has are not duplicated.",
                counted(all.runs.len() as i64, "run"),
                counted(all.findings.len() as i64, "report")
            )),
            Some(format!("Uploads and links that use the name {a} will lead to {b}.")),
            (both > 0)
                .then(|| format!("Kept twice, as people have worked on both copies: {}.", counted(both, "report"))),
            (leaving_campaign > 0).then(|| {
                format!("Runs that the two repos list under different campaigns keep the campaign that they have in {b}: {}.", counted(leaving_campaign, "run"))
            }),
            listed(&db.holdings(from.id).await?)
                .map(|it| format!("These move to {b} and will apply to all of it, unless {b} has its own: {it}.")),
            members.map(|names| {
                format!("The members with a role in {a} are {names}. One who has a role in both keeps the higher.")
            }),
            lost.map(|sections| format!("These settings of {a} differ, and are replaced by those of {b}: {sections}.")),
        ];
        let consequences = summed_up(
            db,
            &going,
            notes.into_iter().flatten().collect(),
            Losses { property_statuses, ..Losses::default() },
        )
        .await?;
        Ok(Self { from, into, going, runs, profiles, pairs, chosen, consequences })
    }

    /// Leaves one of all that both have, knowing what either knew. It counts as brought by the import into `into`.
    async fn remove_copies(&self, db: &mut Tx) -> Result<()> {
        db.hand_over_findings(&self.chosen).await?;
        join_all(db, &self.runs, &self.from).await?;
        let strays = BTreeSet::from_iter(self.pairs.iter().map(|it| it[0].id));
        let heirs =
            HashMap::<FindingId, FindingId>::from_iter(self.chosen.iter().map(|[gone, kept]| (gone.id, kept.id)));
        db.edit_import_parts(self.from.id, |added| added.findings.retain(|id| !strays.contains(id))).await?;
        db.edit_import_parts(self.into.id, |added| {
            added.findings.iter_mut().for_each(|id| *id = *heirs.get(id).unwrap_or(id))
        })
        .await?;
        remove(db, &self.going).await
    }
}

impl RepoService {
    pub(super) async fn merge_repo(
        &self,
        actor: &Actor,
        [from, into]: [&str; 2],
        version: &Version,
    ) -> Result<Consequences> {
        let mut twins = Twins::default();
        let mut db = self.store.snapshot().await?;
        let repos = [managed(&mut db, actor, from).await?.id, managed(&mut db, actor, into).await?.id];
        twins.look(&mut db, repos[0], repos[1]).await?;
        drop(db);

        let mut db = self.store.write().await?;
        let around = [db.repos_around(repos[0]).await?, db.repos_around(repos[1]).await?].concat();
        db.lock_repos(&around).await?;
        let plan = Plan::of(&mut db, actor, from, into).await?;
        let it = confirmed(plan.consequences.clone(), version)?;
        let links = db.shared_links(plan.from.id, plan.into.id).await?;
        plan.remove_copies(&mut db).await?;

        let Plan { from, into, profiles, .. } = plan;
        db.put_profiles(into.id, &profiles);
        twins.move_groups(&mut db, from.id, into.id, self.clock.now()).await?;
        db.merge_repo(&from, &into).await?;
        settle_again(&mut db, into.id, links.into_iter().collect()).await?;
        let change = Change::RepoMerged { from: from.name, into: into.name };
        self.history.record(&mut db, &actor.name, Subject::Team(Some(into.id)), change);
        db.commit().await?;
        self.supervisor.wake();
        Ok(it)
    }
}
