//! An admin's corrections: renaming, merging and deleting repos, undoing imports, and removing the sample.
//!
//! All but a rename are first shown as their [`Consequences`], and done only for someone who names the version of those.

mod additions;
mod import;
mod merge;
mod sample;
mod shared_runs;
mod twins;

use casebook_api::{
    history::Change,
    repos::removal::{Consequences, PersonsWork},
};
use casebook_model::{
    access::{Ability, Actor},
    findings::review::{Fact, Facts, Stamp},
    ids::{FindingId, ImportId, RepoId},
    mistake::InField,
    money::Usd,
    repo::Repo,
    sums::sum_usd,
    text::{check_name, counted},
    version::Version,
};
use casebook_store::{Contents, Db, FindingState, Holdings, Subject, Tx};

pub use self::import::ImportPage;
use super::RepoService;
use crate::{Error, Result, findings::regroup::publish, guard};

#[derive(Debug, Clone)]
pub enum Removal {
    Delete { repo: String },
    Merge { repo: String, into: String },
    UndoImport(ImportId),
    Sample,
}

/// Names and their history are the whole install's, so a repo's own admin may not.
async fn managed(db: &mut Db, actor: &Actor, name: &str) -> Result<Repo> {
    let repo = guard::repo(db, actor, Ability::Manage, name).await?;
    guard::require(actor, Ability::Manage, None).map(|()| repo)
}

fn listed(holdings: &Holdings) -> Option<String> {
    holdings.iter().map(|(noun, count)| counted(*count, noun)).reduce(|a, b| format!("{a}, {b}"))
}

/// All of people's work on these findings, the oldest first.
async fn work_on(db: &mut Db, findings: &[FindingId]) -> Result<Vec<PersonsWork>> {
    let events = db.team_events(findings).await?.into_iter().rev().filter(|it| it.change.is_a_persons());
    Ok(events
        .filter_map(|it| {
            Some(PersonsWork { finding: it.finding?, title: it.finding_title?, by: it.by, what: it.change.describe() })
        })
        .collect())
}

/// The statuses that people have given to the repo's properties in Casebook.
async fn property_statuses(db: &mut Db, repo: RepoId) -> Result<Vec<String>> {
    let given = db.all_profiles(repo).await?.into_iter().filter(|(_, profile)| profile.changed_here);
    Ok(given.map(|(name, profile)| format!("{name}: {}", profile.describe())).collect())
}

/// What is lost beside the runs and findings that go.
#[derive(Default)]
struct Losses {
    work: Vec<PersonsWork>,
    property_statuses: Vec<String>,
    /// Of runs that stay.
    cost: Option<Usd>,
}

async fn summed_up(db: &mut Db, going: &Contents, notes: Vec<String>, losses: Losses) -> Result<Consequences> {
    let Losses { work, property_statuses, cost } = losses;
    Ok(Consequences {
        runs: going.runs.len() as i64,
        findings: going.findings.len() as i64,
        cost_usd: sum_usd([db.cost_of(&going.runs).await?, cost]),
        version: Version::of("consequences", &(&going.runs, &going.findings, &notes, &work, &property_statuses)),
        notes,
        work,
        property_statuses,
    })
}

/// Of removing what has no copy.
async fn consequences(
    db: &mut Db,
    going: &Contents,
    mut notes: Vec<String>,
    mut losses: Losses,
) -> Result<Consequences> {
    for (audit, is_whole) in db.audits_of(&going.findings).await? {
        notes.push(match is_whole {
            true => format!("Audit {audit} is removed too, because all of its findings are."),
            false => {
                format!("Audit {audit} stays. If it is finished, it is unchanged; otherwise it loses these findings.")
            }
        });
    }
    if let open @ 1.. = db.live_submissions_of(&going.findings).await? {
        notes.push(format!(
            "Pull requests and issues that stay open on the forge, and that Casebook stops following: {open}."
        ));
    }
    losses.work.extend(work_on(db, &going.findings).await?);
    summed_up(db, going, notes, losses).await
}

async fn spared(db: &mut Db, going: &Contents) -> Result<Option<String>> {
    let count = db.findings_spared(going).await?;
    Ok((count > 0).then(|| {
        format!(
            "Kept, but no longer part of a run: {} that came from elsewhere, or moved to another repo.",
            counted(count, "report")
        )
    }))
}

fn confirmed(it: Consequences, version: &Version) -> Result<Consequences> {
    let changed =
        "something has changed since you were shown what would be removed. Read the new list, and confirm again";
    if it.version == *version { Ok(it) } else { Err(Error::Conflict(changed.into())) }
}

/// That a bug is fixed, or back, was learnt of the whole group. It is back only while a later report shows so.
async fn pass_on_sightings(db: &mut Tx, gone: FindingState) -> Result<()> {
    fn on<T>(fact: Fact<T>, finding: FindingId) -> Fact<T> {
        Fact { stamp: Stamp { finding, ..fact.stamp }, ..fact }
    }
    let members = db.states_in_group(gone.group).await?;
    let Some(mut heir) = members.iter().find(|it| it.id > gone.id).or(members.last()).cloned() else { return Ok(()) };
    let regression = if heir.id > gone.id { gone.facts.regression.map(|it| on(it, heir.id)) } else { None };
    heir.facts.absorb(&Facts { fixed: gone.facts.fixed.map(|it| on(it, heir.id)), regression, ..Facts::default() });
    db.put_state(&heir).await?;
    Ok(db.settle_group(heir.group).await?)
}

/// A group that is left must still be found by later reports of its bug.
async fn remove(db: &mut Tx, going: &Contents) -> Result<()> {
    let answered = db.states_with_facts_among(&going.findings).await?;
    let heirs = db.remove(going).await?;
    for gone in answered.into_iter().filter(|it| it.facts.fixed.is_some() || it.facts.regression.is_some()) {
        pass_on_sightings(db, gone).await?;
    }
    for mut heir in db.states(&heirs).await? {
        heir.cluster = Some(heir.group);
        db.put_state(&heir).await?;
        publish(db, &heir).await?;
        db.settle_group(heir.group).await?;
    }
    Ok(())
}

async fn plan_deletion(db: &mut Db, repo: &Repo) -> Result<(Contents, Consequences)> {
    let going = db.contents(repo.id).await?;
    let holdings = listed(&db.holdings(repo.id).await?).map(|it| format!("These are removed too: {it}."));
    let notes = holdings.into_iter().chain(spared(db, &going).await?).collect();
    let losses = Losses { property_statuses: property_statuses(db, repo.id).await?, ..Losses::default() };
    let consequences = consequences(db, &going, notes, losses).await?;
    Ok((going, consequences))
}

impl RepoService {
    pub async fn repo_to_manage(&self, actor: &Actor, name: &str) -> Result<Repo> {
        managed(&mut self.store.read().await?, actor, name).await
    }

    /// Its old name goes on leading to it, so that uploads and links need not change at once.
    pub async fn rename_repo(&self, actor: &Actor, repo: &str, name: &str) -> Result<Repo> {
        let mut db = self.store.write().await?;
        let repo = managed(&mut db, actor, repo).await?;
        let name = name.trim();
        check_name("the repo's name", name).in_field("name")?;
        if repo.sample {
            return Err(Error::Conflict("the sample's repos keep their names".into()));
        }
        if repo.name == name {
            return Ok(repo);
        }
        db.lock_repos(&[repo.id]).await?;
        if !db.rename_repo(&repo, name).await? {
            return Err(Error::in_field("name", format!("there is a repo `{name}` already; merge into it instead")));
        }
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(Some(repo.id)),
            Change::RepoRenamed { from: repo.name.clone(), to: name.into() },
        );
        db.commit().await?;
        Ok(Repo { name: name.into(), ..repo })
    }

    /// Changes nothing.
    pub async fn consequences(&self, actor: &Actor, removal: &Removal) -> Result<Consequences> {
        let mut db = self.store.snapshot().await?;
        Ok(match removal {
            Removal::Delete { repo } => {
                let repo = managed(&mut db, actor, repo).await?;
                plan_deletion(&mut db, &repo).await?.1
            }
            Removal::Merge { repo, into } => merge::Plan::of(&mut db, actor, repo, into).await?.consequences,
            Removal::UndoImport(id) => import::Plan::of(&mut db, actor, *id).await?.consequences,
            Removal::Sample => sample::Plan::of(&mut db, actor).await?.consequences,
        })
    }

    /// `version` is that of the consequences which the actor was shown.
    pub async fn remove(&self, actor: &Actor, removal: &Removal, version: &Version) -> Result<Consequences> {
        guard::scope(actor, Ability::Manage)?;
        let write = async || self.store.write().await;
        match removal {
            Removal::Delete { repo } => self.delete_repo(write().await?, actor, repo, version).await,
            Removal::Merge { repo, into } => self.merge_repo(actor, [repo, into], version).await,
            Removal::UndoImport(id) => self.undo_import(write().await?, actor, *id, version).await,
            Removal::Sample => self.remove_sample(write().await?, actor, version).await,
        }
    }

    async fn delete_repo(&self, mut db: Tx, actor: &Actor, name: &str, version: &Version) -> Result<Consequences> {
        let repo = managed(&mut db, actor, name).await?;
        let around = db.repos_around(repo.id).await?;
        db.lock_repos(&around).await?;
        let (going, shown) = plan_deletion(&mut db, &repo).await?;
        let it = confirmed(shown, version)?;
        remove(&mut db, &going).await?;
        db.remove_repo(&repo).await?;
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(None),
            Change::RepoDeleted { name: repo.name, runs: it.runs, findings: it.findings },
        );
        db.commit().await?;
        Ok(it)
    }
}
