//! Gathering all that is known of where a finding's code is, and of the run that found it.

use casebook_api::repos::settings::Section;
use casebook_model::{
    access::{Ability, Actor, Scope},
    findings::claim::Claim,
    ids::{FindingId, RepoId},
    proof::{
        Recipe,
        code_source::CodeSource,
        modules,
        order::{ReplayOrder, RunContext},
        sources::ProposalState,
    },
};
use casebook_store::{Db, FindingState, FindingText};

use super::cross_tests::rivals;
use crate::{Result, findings::edit::not_found, ingest::sample};

/// The repos whose settings say where their code is.
pub(crate) async fn replayable(db: &mut Db, scope: &Scope) -> Result<Vec<RepoId>> {
    let recipes = db.settings_of_all::<Recipe>(Section::Replay).await?;
    Ok(recipes.into_iter().filter(|(repo, it)| it.has_source() && scope.covers(Some(*repo))).map(|it| it.0).collect())
}

/// The repos whose code is known by any means.
pub(super) async fn sourced(db: &mut Db) -> Result<Vec<RepoId>> {
    Ok([replayable(db, &Scope::All).await?, db.repos_with_code().await?].concat())
}

/// The repo's settings, with a campaign's source where they have none. That of the finding's own campaign comes first.
pub(super) async fn repo_recipe(db: &mut Db, repo: RepoId, finding: Option<FindingId>) -> Result<Recipe> {
    let mut recipe: Recipe = db.setting(repo, Section::Replay).await?;
    if !recipe.has_source()
        && let Some(source) = db.campaign_source(repo, finding).await?
    {
        recipe.set_source(&source);
    }
    Ok(recipe)
}

/// For a misfiled report, the package of the repo that it belongs to, if that is among `lenders`. Its script can print
/// that code for this repo's readers, so this takes an admin, and is never done with a git source.
async fn borrowed(db: &mut Db, id: FindingId, claim: &Claim, lenders: &Scope) -> Result<Option<Recipe>> {
    let Some(name) = db.finding_rows(&[id], &Scope::All).await?.pop().and_then(|row| row.belongs_to) else {
        return Ok(None);
    };
    if modules::targets_standard_library(claim) {
        return Ok(Some(Recipe::default()));
    }
    let Some(home) = db.repo_named(&name).await?.filter(|it| lenders.covers(Some(it.id))) else { return Ok(None) };
    let Recipe { package, requirements, .. } = repo_recipe(db, home.id, None).await?;
    Ok(package.is_some().then(|| Recipe { package, requirements, ..Recipe::default() }))
}

pub(super) async fn context(db: &mut Db, state: &FindingState, text: &FindingText) -> Result<RunContext> {
    let mut python = text.claim.texts().into_iter().flatten().find_map(|it| modules::python_named(it));
    if python.is_none() {
        python = db.python_clues(text.run, state.repo).await?.iter().find_map(|it| modules::python_named(it));
    }
    let mut ran_at = text.seen_at;
    if ran_at.is_none() {
        // A report is no younger than its check, which as a rule comes soon after.
        let checks = db.checks_of_group(state.group, state.id, usize::MAX).await?;
        ran_at = checks.iter().filter(|it| it.is_imported && it.finding == state.id).filter_map(|it| it.at).min();
    }
    Ok(RunContext { ran_at, python, ..RunContext::default() })
}

/// `asker` is whoever will run it by their own wish, which a worker does not.
pub(crate) async fn order(db: &mut Db, state: &FindingState, asker: Option<&Actor>) -> Result<ReplayOrder> {
    let id = state.id;
    let scope = Scope::Repos(vec![state.repo]);
    let text = db.finding_text(id).await?.ok_or_else(|| not_found(id))?;
    let repo = db.repos(&scope).await?.pop().ok_or_else(|| not_found(id))?;
    let module = text.claim.package().unwrap_or_default();
    let proposals = db.proposals(&scope).await?.into_iter().map(|it| it.1);
    let approved: Vec<_> = proposals
        .filter(|it| it.state == ProposalState::Approved && it.guess.module == module)
        .map(|it| it.guess)
        .collect();

    let own = repo_recipe(db, state.repo, Some(id)).await?;
    let other = match approved.iter().find_map(|it| it.source.as_ref()) {
        Some(CodeSource::Package(name)) => Some(Recipe { package: Some(name.clone()), ..Recipe::default() }),
        Some(_) => own.has_source().then(Recipe::default),
        None => {
            borrowed(db, id, &text.claim, &asker.map_or(Scope::Repos(Vec::new()), |it| it.scope(Ability::Manage)))
                .await?
        }
    };
    let mut context = context(db, state, &text).await?;
    // The revision, the suite and the commands are the repo's, and say nothing of another package.
    let is_own = other.is_none();
    if is_own {
        context.suite = db.suite_of_finding(id).await?.map(|it| it.suite);
        context.files = if repo.sample { sample::code_of(&repo.name) } else { context.files };
    }
    let mut recipe = other.map_or(own.clone(), |other| Recipe { timeout_seconds: own.timeout_seconds, ..other });
    approved.iter().for_each(|it| recipe.require(&it.requirements));
    Ok(ReplayOrder {
        finding: id,
        repo: repo.name,
        revision: if is_own { text.revision } else { None },
        fix_version: state.fix_version,
        fix: db.fix(id, state.fix_version, &text.claim).await?.fix,
        rivals: if state.has_patch { rivals(db, state, &text.fingerprint).await? } else { Vec::new() },
        claim: text.claim,
        recipe,
        context,
    })
}
