//! Gathering a target's brief.

use casebook_api::{findings::FindingRow, ingest::PropertyRow, repos::settings::Section};
use casebook_model::{
    Time,
    access::{Ability, Actor, Scope},
    campaigns::{AgentRole, brief::Brief},
    findings::{
        property::{Assurance, Status},
        review::Stage,
    },
    ids::{RepoId, TargetId},
    text::clipped,
};
use casebook_store::{Among, Db, StoredTarget};

use super::{CampaignService, checker::assign, code_of, no_target};
use crate::{Result, guard};

/// More than ever fit.
const LISTED: usize = 300;
const REFUSED: [Stage; 3] = [Stage::Rejected, Stage::Declined, Stage::Closed];
/// No agent is told to keep clear of these, since they may come back.
const GONE: [Stage; 2] = [Stage::Merged, Stage::Fixed];

fn named(row: &FindingRow) -> String {
    let target = row.target.as_deref().map(|it| format!(" (`{}`)", clipped(it, 80))).unwrap_or_default();
    format!("{}{target}", clipped(&row.title, 140))
}

async fn refusal(db: &mut Db, row: &FindingRow) -> Result<String> {
    let facts = &row.facts;
    let upstream = row.facts.submission.as_ref().map(|it| &it.value);
    let event = facts.decision.as_ref().map(|it| it.stamp.event).or(facts.verdict.as_ref().map(|it| it.stamp.event));
    let note = match (upstream, event) {
        (Some(it), _) => it.answer.clone(),
        (None, Some(event)) => db.event_note(event).await?,
        (None, None) => None,
    };
    let who = if row.stage == Stage::Rejected { "A reviewer rejected it" } else { "The maintainers turned it down" };
    let reason = upstream.and_then(|it| it.reason).or(row.reason).map(|it| format!(": {} (`{it}`)", it.label()));
    Ok(format!(
        "{}. {who}{}.{}",
        named(row),
        reason.unwrap_or_default(),
        note.map(|it| format!(" “{it}”")).unwrap_or_default()
    ))
}

fn weakness(it: &PropertyRow) -> Option<String> {
    let why = match (it.status, it.assurance) {
        (Status::Quarantined | Status::Dropped, _) => it.status.label(),
        _ if it.vacuous => Assurance::Vacuous.label(),
        (_, Assurance::Tautological | Assurance::Blind) => it.assurance.label(),
        _ => return None,
    };
    Some(format!("`{}`: {}", it.name, why.to_lowercase()))
}

/// What is known of the repo. Findings near the target `name` come first.
async fn of_repo(db: &mut Db, repo: RepoId, repo_name: &str, name: &str) -> Result<Brief> {
    let scope = Scope::Repos(vec![repo]);
    let refused = db.best_near(repo, &REFUSED, name, LISTED).await?;
    let mut rejected = Vec::new();
    for row in db.finding_rows(&refused, &scope).await? {
        rejected.push(refusal(db, &row).await?);
    }
    let is_open = |stage: &Stage| !REFUSED.contains(stage) && !GONE.contains(stage);
    let open: Vec<Stage> = Stage::ALL.iter().copied().filter(is_open).collect();
    let known = db.best_near(repo, &open, name, LISTED).await?;
    let known_bug = |row: &FindingRow| {
        let input = row.failing_input.as_deref().map(|it| format!(", on {}", clipped(it, 80))).unwrap_or_default();
        format!("{}{input}: {}", named(row), row.stage)
    };
    Ok(Brief {
        repo: repo_name.into(),
        assigned: None,
        policy: db.setting(repo, Section::Policy).await?,
        leads: db.leads(&scope).await?.into_iter().filter(|it| !it.closed).map(|it| it.text).collect(),
        rejected,
        known: db.finding_rows(&known, &scope).await?.iter().map(known_bug).collect(),
        weak_properties: db.properties(&scope, Among::All).await?.iter().filter_map(weakness).collect(),
        other_targets: Vec::new(),
    })
}

pub(super) async fn write(db: &mut Db, target: &StoredTarget, now: Time) -> Result<String> {
    let mut brief = of_repo(db, target.repo, &target.row.repo, &target.row.name).await?;
    brief.assigned = Some((target.row.clone(), code_of(db, target).await?));
    if target.row.role == AgentRole::Planner {
        let others = db.targets(target.campaign, &Scope::Repos(vec![target.repo]), now).await?;
        let testers = others.iter().map(|it| &it.row).filter(|it| it.role == AgentRole::Tester);
        brief.other_targets = testers.map(|it| format!("`{}`: {}", it.name, it.state)).collect();
    }
    Ok(brief.render())
}

impl CampaignService {
    /// For an agent that a person drives.
    pub async fn repo_brief(&self, actor: &Actor, repo: &str, target: Option<&str>) -> Result<String> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?;
        Ok(of_repo(&mut db, repo.id, &repo.name, target.unwrap_or_default()).await?.render())
    }

    /// As it would be if the target were leased now. Workers may read it, since a lease would give it to them.
    pub async fn brief(&self, actor: &Actor, id: TargetId) -> Result<String> {
        let mut db = self.store.read().await?;
        let may_read = |it: &StoredTarget| actor.can(Ability::Read, it.repo) || actor.can(Ability::Work, it.repo);
        let target = db.target(id, self.clock.now()).await?.filter(may_read).ok_or_else(|| no_target(id))?;
        if target.row.role != AgentRole::Checker {
            return write(&mut db, &target, self.clock.now()).await;
        }
        let assigned = assign(&mut db, &target).await?;
        Ok(assigned.map_or_else(|why| format!("No agent would get it now, since {why}.\n"), |it| it.brief))
    }
}
