//! Proposing where repos' code is, and an admin's answers.

use std::collections::BTreeSet;

use casebook_api::{
    history::Change,
    repos::settings::{RepoSettings, Section},
    versions,
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{FindingId, ProposalId, RepoId},
    jobs::{Job, JobKind},
    proof::{
        Evidence, Recipe,
        code_source::CodeSource,
        modules::{distribution_of, normalised},
        sources::{Guess, Proposal, ProposalState, SourceSearch, Wanted},
    },
    repo::Repo,
    version::Unseen,
};
use casebook_store::{Db, FindingState, ModuleShare, NewJob, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    SourceService,
    order::{context, order, sourced},
};
use crate::{Result, guard};

const MOST_MODULES: usize = 20;
const CLAIMS_READ: usize = 40;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Sources {
    /// One that became a repo's own source is in that repo's settings instead.
    pub proposals: Vec<Proposal>,
    /// The repos with no source for which a worker has yet to look.
    pub unsearched: Vec<String>,
    /// The searches that are under way, or have failed.
    pub searches: Vec<Job>,
    /// The repos with no source, and nothing from which to guess one.
    pub unknown: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProposalAnswer {
    pub proposals: Vec<ProposalId>,
    /// False dismisses them.
    pub approve: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Answered {
    /// Without those that had been answered so, or withdrawn, before.
    pub proposals: Vec<Proposal>,
}

/// One of a repo's modules, with its best findings.
struct Module {
    share: ModuleShare,
    best: Vec<FindingId>,
    /// The repo that it belongs to, if that is another.
    home: Option<String>,
}

async fn modules(db: &mut Db, repo: RepoId, scope: &Scope) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for share in db.module_shares(repo, MOST_MODULES).await? {
        let best = db.findings_of_module(repo, &share.module, CLAIMS_READ).await?;
        let home = db.finding_rows(&best[..best.len().min(1)], scope).await?.pop().and_then(|row| row.belongs_to);
        modules.push(Module { share, best, home });
    }
    Ok(modules)
}

async fn proposals_of(db: &mut Db, repo: RepoId) -> Result<Vec<Proposal>> {
    Ok(db.proposals(&Scope::Repos(vec![repo])).await?.into_iter().map(|it| it.1).collect())
}

/// The repo's modules for which nobody has named or proposed a source.
async fn open_modules(db: &mut Db, repo: RepoId, scope: &Scope) -> Result<Vec<Module>> {
    let has_source = sourced(db).await?.contains(&repo);
    let known = proposals_of(db, repo).await?;
    let is_known = |module: &str| known.iter().any(|it| it.guess.module == module && it.guess.source.is_some());
    let mut all = modules(db, repo, scope).await?;
    all.retain(|it| (!has_source || it.home.is_some()) && !is_known(&it.share.module));
    Ok(all)
}

/// The best finding of the repo's own main module.
pub(super) async fn typical_finding(db: &mut Db, repo: RepoId) -> Result<Option<FindingId>> {
    Ok(modules(db, repo, &Scope::All)
        .await?
        .into_iter()
        .find(|it| it.home.is_none())
        .and_then(|it| it.best.first().copied()))
}

pub(super) async fn search(db: &mut Db, repo: &Repo, scope: &Scope) -> Result<SourceSearch> {
    let mut search =
        SourceSearch { repo: repo.name.clone(), context: Default::default(), revision: None, wanted: Vec::new() };
    for Module { share, best, home } in open_modules(db, repo.id, scope).await? {
        let mut claims = Vec::new();
        let tested = if home.is_none() { db.repo_packages(repo.id).await? } else { Vec::new() };
        for state in db.states(&best).await? {
            let Some(text) = db.finding_text(state.id).await? else { continue };
            if search.wanted.is_empty() && claims.is_empty() {
                search.context = context(db, &state, &text).await?;
                search.revision.clone_from(&text.revision);
            }
            claims.push(text.claim);
        }
        search.wanted.extend(Wanted::of(home.as_ref().unwrap_or(&repo.name), &tested, &share.module, &claims));
    }
    Ok(search)
}

/// Python's own library is no stranger's code, and needs no approval. The repo must be locked.
pub(super) async fn keep_guesses(db: &mut Tx, repo: RepoId, scope: &Scope, guesses: &[Guess]) -> Result<()> {
    guesses.iter().try_for_each(Guess::validate)?;
    let open = open_modules(db, repo, scope).await?;
    let known = proposals_of(db, repo).await?;
    let answered: Vec<(&Module, &Guess)> = open
        .iter()
        .filter_map(|module| Some((module, guesses.iter().find(|it| it.module == module.share.module)?)))
        .collect();
    let earlier = known.iter().find(|it| it.is_main).and_then(|it| it.guess.source.as_ref());
    let main = earlier.or(answered.iter().filter(|it| it.0.home.is_none()).find_map(|it| it.1.source.as_ref()));
    for (module, guess) in &answered {
        for old in known.iter().filter(|it| it.state == ProposalState::NotFound && it.guess.module == guess.module) {
            db.remove_proposal(old.id).await?;
        }
        let (state, is_main) = match guess.source {
            Some(CodeSource::Standard(_)) => (ProposalState::Approved, false),
            Some(_) => (ProposalState::Proposed, guess.source.as_ref() == main),
            None => (ProposalState::NotFound, false),
        };
        db.add_proposal(repo, guess, state, is_main, module.share.findings).await?;
    }
    Ok(())
}

/// Proposes the widely used packages that a replay lacked.
pub(super) async fn propose_requirements(db: &mut Tx, state: &FindingState, evidence: &Evidence) -> Result<()> {
    let order = order(db, state, None).await?;
    let known = proposals_of(db, state.repo).await?;
    let module = order.claim.package().unwrap_or_default();
    let is_proposed =
        |name: &String| known.iter().any(|it| it.guess.module == module && it.guess.requirements.contains(name));
    let foreign = evidence.lacking().filter(|it| it.to_lowercase() != module);
    let names: BTreeSet<String> = foreign.filter_map(distribution_of).map(normalised).collect();
    let requirements: Vec<String> =
        names.into_iter().filter(|it| !order.recipe.requires(it) && !is_proposed(it)).collect();
    if !requirements.is_empty() {
        let guess = Guess {
            module,
            source: None,
            requirements,
            why: format!("The replay of #{} needed this, and it was not installed.", state.id),
            builds: false,
        };
        db.add_proposal(state.repo, &guess, ProposalState::Proposed, false, 1).await?;
    }
    Ok(())
}

/// Moves what is the whole repo's into its settings. Anything else stays, for the findings of its module.
async fn approve(db: &mut Tx, repo: RepoId, it: &Proposal) -> Result<()> {
    let mut recipe: Recipe = db.setting(repo, Section::Replay).await?;
    let is_apart = |other: &Proposal| other.guess.module == it.guess.module && other.guess.source.is_some();
    let is_the_repos = match &it.guess.source {
        Some(source) if it.is_main && !recipe.has_source() => {
            recipe.set_source(source);
            true
        }
        Some(source) => recipe.package.clone().map(CodeSource::Package).as_ref() == Some(source),
        None => recipe.has_source() && !proposals_of(db, repo).await?.iter().any(is_apart),
    };
    if !is_the_repos {
        return Ok(db.set_proposal_state(it.id, ProposalState::Approved).await?);
    }
    recipe.require(&it.guess.requirements);
    db.put_setting(repo, Section::Replay, &recipe).await?;
    Ok(db.remove_proposal(it.id).await?)
}

impl SourceService {
    /// For admins alone, since workers fetch and run what it names. Replays that failed are queued again.
    pub async fn set_recipe(&self, actor: &Actor, repo: &str, recipe: &Recipe) -> Result<RepoSettings> {
        let (mut db, repo) = self.repos.edit_settings(actor, Ability::Manage, repo).await?;
        recipe.validate()?;
        self.withdraw_proposals(&mut db, repo, recipe).await?;
        self.after_new_setup(&mut db, repo).await?;
        self.repos.save_settings((db, repo), actor, Section::Replay, recipe).await
    }

    pub async fn list(&self, actor: &Actor, repo: Option<&str>) -> Result<Sources> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let proposals = db.proposals(&scope).await?;
        let sourced = sourced(&mut db).await?;
        let waiting = db.unsearched_repos(&scope).await?;
        let searches = db.repo_jobs(JobKind::Sources, &scope, self.clock.now()).await?;
        let with_findings: BTreeSet<RepoId> = db.stage_figures(&scope).await?.into_iter().map(|it| it.0).collect();
        let mut open = db.repos(&scope).await?;
        open.retain(|repo| {
            let is_in_hand =
                proposals.iter().any(|it| it.0 == repo.id) || searches.iter().any(|it| it.repo == repo.name);
            with_findings.contains(&repo.id) && !sourced.contains(&repo.id) && !is_in_hand
        });
        let (unsearched, unknown): (Vec<Repo>, Vec<Repo>) =
            open.into_iter().partition(|repo| waiting.iter().any(|it| it.0 == repo.id));
        let [unsearched, unknown] = [unsearched, unknown].map(|repos| repos.into_iter().map(|it| it.name).collect());
        Ok(Sources { proposals: proposals.into_iter().map(|it| it.1).collect(), unsearched, searches, unknown })
    }

    /// What to look for in the package registries, for an admin who looks without a worker.
    pub async fn source_search(&self, actor: &Actor, repo: &str) -> Result<SourceSearch> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Manage, repo).await?;
        search(&mut db, &repo, &actor.scope(Ability::Read)).await
    }

    pub async fn propose_sources(&self, actor: &Actor, repo: &str, guesses: &[Guess]) -> Result<Sources> {
        let (mut db, id) = self.repos.edit_settings(actor, Ability::Manage, repo).await?;
        let scope = actor.scope(Ability::Read);
        keep_guesses(&mut db, id, &scope, guesses).await?;

        let searched = guard::repo(&mut db, actor, Ability::Manage, repo).await?;
        if search(&mut db, &searched, &scope).await?.wanted.is_empty() {
            for (id, findings) in db.unsearched_repos(&Scope::Repos(vec![id])).await? {
                db.mark_searched(id, findings).await?;
            }
        }
        db.commit().await?;
        self.list(actor, Some(repo)).await
    }

    /// For admins alone, since workers install and run what is approved.
    pub async fn answer_proposals(&self, actor: &Actor, answer: &ProposalAnswer) -> Result<Answered> {
        guard::scope(actor, Ability::Manage)?;
        let mut db = self.store.write().await?;
        let scope = actor.scope(Ability::Read);
        let is_named = |it: &(RepoId, Proposal)| answer.proposals.contains(&it.1.id);
        let repos: Vec<RepoId> = db.proposals(&scope).await?.into_iter().filter(is_named).map(|it| it.0).collect();
        repos.iter().try_for_each(|repo| guard::require(actor, Ability::Manage, Some(*repo)))?;
        db.lock_repos(&repos).await?;
        let wanted = if answer.approve { ProposalState::Approved } else { ProposalState::Dismissed };
        let mut named = db.proposals(&Scope::Repos(repos)).await?;
        named.retain(|it| is_named(it) && ![wanted, ProposalState::NotFound].contains(&it.1.state));
        for (repo, it) in &named {
            let unseen = Unseen::change(versions::proposal(it.id, it.state), &format!("the proposal for {}", it.repo));
            guard::seen(actor, unseen.between(it.state.label(), wanted.label()))?;
            match answer.approve {
                true => approve(&mut db, *repo, it).await?,
                false => db.set_proposal_state(it.id, wanted).await?,
            }
            let change = Change::SourceAnswered { what: it.guess.describe(), approved: answer.approve };
            self.history.record(&mut db, &actor.name, Subject::Team(Some(*repo)), change);
        }
        let approved_repos: BTreeSet<_> =
            if answer.approve { named.iter().map(|it| it.0).collect() } else { BTreeSet::new() };
        for repo in approved_repos {
            self.after_new_setup(&mut db, repo).await?;
        }
        db.commit().await?;
        Ok(Answered { proposals: named.into_iter().map(|it| Proposal { state: wanted, ..it.1 }).collect() })
    }

    /// A source that an admin types outranks the guesses at it. Without one, the guessing starts again.
    pub(crate) async fn withdraw_proposals(&self, db: &mut Tx, repo: RepoId, recipe: &Recipe) -> Result<()> {
        // Those for misfiled reports come back with the next search.
        let is_unasked = |it: &Proposal| {
            it.state == ProposalState::NotFound || matches!(it.guess.source, Some(CodeSource::Standard(_)))
        };
        let is_answered = |it: &Proposal| recipe.has_source() && (it.is_main || is_unasked(it));
        for proposal in proposals_of(db, repo).await?.into_iter().filter(is_answered) {
            db.remove_proposal(proposal.id).await?;
        }
        Ok(db.mark_searched(repo, 0).await?)
    }

    /// Replays that failed are queued again, and the last setup check no longer speaks for the repo.
    pub(crate) async fn after_new_setup(&self, db: &mut Tx, repo: RepoId) -> Result<()> {
        for finding in db.failed_replays(repo).await? {
            db.queue_job(NewJob::about(JobKind::Replay, repo, finding), self.clock.now()).await?;
        }
        if let Some(mut check) = db.setup_check(repo).await? {
            check.is_outdated = true;
            db.put_setup_check(repo, &check, None).await?;
        }
        Ok(())
    }
}
