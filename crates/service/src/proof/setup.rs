//! Setup checks, and the jobs through which workers get those and searches for sources.

use casebook_api::jobs::{LeasedSetup, SetupOutcome, SetupResult, SetupTask};
use casebook_model::{
    access::{Ability, Actor, Scope},
    findings::claim::Claim,
    ids::{JobId, RepoId},
    ingest::source::Source,
    jobs::{Job, JobKind, Lease},
    proof::{
        order::{ReplayOrder, RunContext},
        setup::{SetupCheck, SetupOrder, SetupReport},
    },
    repo::Repo,
};
use casebook_store::{Db, NewJob, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    SourceService,
    order::{order, repo_recipe},
    sources::{keep_guesses, search, typical_finding},
};
use crate::{
    Error, Result,
    access::secrets::{digest, new_secret},
    guard,
    jobs::{JobFailure, lost},
};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SetupStatus {
    /// The last one.
    pub check: Option<SetupCheck>,
    /// The next one, if it has been asked for.
    pub job: Option<Job>,
}

async fn repo_with_id(db: &mut Db, id: RepoId) -> Result<Repo> {
    db.repos(&Scope::Repos(vec![id])).await?.pop().ok_or(Error::NotFound("the repo".into()))
}

async fn setup_order(db: &mut Db, repo: Repo) -> Result<SetupOrder> {
    let typical = Vec::from_iter(typical_finding(db, repo.id).await?);
    let Some(state) = db.states(&typical).await?.pop() else {
        let recipe = repo_recipe(db, repo.id, None).await?;
        return Ok(SetupOrder {
            repo: repo.name,
            revision: None,
            claim: Claim::default(),
            recipe,
            context: RunContext::default(),
        });
    };
    let ReplayOrder { repo, revision, claim, recipe, context, .. } = order(db, &state, None).await?;
    Ok(SetupOrder { repo, revision, claim, recipe, context })
}

impl SourceService {
    pub async fn setup_status(&self, actor: &Actor, repo: &str) -> Result<SetupStatus> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Read, repo).await?.id;
        let job = db.repo_jobs(JobKind::Setup, &Scope::Repos(vec![repo]), self.clock.now()).await?.pop();
        Ok(SetupStatus { check: db.setup_check(repo).await?, job })
    }

    pub async fn setup_log(&self, actor: &Actor, repo: &str) -> Result<Source> {
        let mut db = self.store.read().await?;
        let id = guard::repo(&mut db, actor, Ability::Read, repo).await?.id;
        let log = db.setup_log(id).await?.ok_or_else(|| Error::NotFound(format!("a setup check of `{repo}`")))?;
        Ok(Source { name: "setup-check.log".into(), bytes: log.into() })
    }

    pub async fn setup_order(&self, actor: &Actor, repo: &str) -> Result<SetupOrder> {
        let mut db = self.store.read().await?;
        let repo = guard::repo(&mut db, actor, Ability::Review, repo).await?;
        setup_order(&mut db, repo).await
    }

    /// Stores a setup check that a reviewer ran.
    pub async fn add_setup_check(&self, actor: &Actor, repo: &str, report: SetupReport) -> Result<SetupCheck> {
        let (mut db, repo) = self.repos.edit_settings(actor, Ability::Review, repo).await?;
        let check = self.keep_setup_check(&mut db, actor, repo, report).await?;
        db.drop_job(JobKind::Setup, repo.0).await?;
        db.commit().await?;
        Ok(check)
    }

    async fn keep_setup_check(
        &self,
        db: &mut Tx,
        actor: &Actor,
        repo: RepoId,
        report: SetupReport,
    ) -> Result<SetupCheck> {
        report.validate()?;
        let check =
            SetupCheck { by: actor.name.clone(), at: self.clock.now(), steps: report.steps, is_outdated: false };
        db.put_setup_check(repo, &check, Some(&report.log)).await?;
        Ok(check)
    }

    /// Asks a worker to check a repo's setup, or to look for its sources again.
    pub async fn request_repo_job(&self, actor: &Actor, repo: &str, kind: JobKind) -> Result<()> {
        let (mut db, repo) = self.repos.edit_settings(actor, Ability::Review, repo).await?;
        if ![JobKind::Setup, JobKind::Sources].contains(&kind) {
            return Err(Error::Invalid("a job about a repo is of the kind `setup` or `sources`".into()));
        }
        db.queue_job(NewJob::of_repo(kind, repo), self.clock.now()).await?;
        Ok(db.commit().await?)
    }

    /// Queues a search for the first repo that has new findings in need of a source. False if there is none.
    async fn queue_search(&self, scope: &Scope) -> Result<bool> {
        let repos = self.store.read().await?.unsearched_repos(scope).await?;
        for (id, findings) in repos {
            let mut db = self.store.read().await?;
            let repo = repo_with_id(&mut db, id).await?;
            let is_needed = !search(&mut db, &repo, scope).await?.wanted.is_empty();
            drop(db);
            let mut db = self.store.write().await?;
            db.mark_searched(id, findings).await?;
            if is_needed {
                db.queue_job(NewJob::of_repo(JobKind::Sources, id), self.clock.now()).await?;
            }
            db.commit().await?;
            if is_needed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Gives a worker a setup check that someone asked for, or else a search for sources.
    pub async fn lease_setup(&self, actor: &Actor) -> Result<Option<LeasedSetup>> {
        let scope = guard::scope(actor, Ability::Work)?;
        let secret = new_secret();
        let now = self.clock.now();
        self.workers.heard_from(actor, now);
        let job = loop {
            let mut db = self.store.write().await?;
            let lease = digest(&secret);
            let until = now + self.lease;
            let mut job = db.take_job(JobKind::Setup, &scope, &lease, now, until).await?;
            if job.is_none() {
                job = db.take_job(JobKind::Sources, &scope, &lease, now, until).await?;
            }
            db.commit().await?;
            match job {
                Some(job) => break job,
                None if self.queue_search(&scope).await? => {}
                None => return Ok(None),
            }
        };
        let mut db = self.store.read().await?;
        let repo = repo_with_id(&mut db, RepoId(job.subject)).await?;
        let task = match job.kind {
            JobKind::Setup => SetupTask::Check(setup_order(&mut db, repo).await?.into()),
            _ => SetupTask::Search(search(&mut db, &repo, &scope).await?.into()),
        };
        Ok(Some(LeasedSetup { lease: Lease { job: job.id, secret, seconds: self.lease.num_seconds() as u32 }, task }))
    }

    pub async fn finish_setup(
        &self,
        actor: &Actor,
        id: JobId,
        SetupResult { secret, outcome }: SetupResult,
    ) -> Result<()> {
        let job = self.jobs.held(actor, id, &secret).await?;
        let mut db = self.store.write().await?;
        let repo = RepoId(job.subject);
        if ![JobKind::Setup, JobKind::Sources].contains(&job.kind) || !actor.can(Ability::Work, repo) {
            return Err(lost());
        }
        db.lock_repos(&[repo]).await?;
        match (job.kind, outcome) {
            (_, SetupOutcome::Failed(why)) => {
                self.jobs.record_failure(&mut db, job, JobFailure::Retry(why)).await?;
                return Ok(db.commit().await?);
            }
            (JobKind::Sources, SetupOutcome::Found(guesses)) => {
                keep_guesses(&mut db, repo, &actor.scope(Ability::Work), &guesses).await?;
            }
            (JobKind::Setup, SetupOutcome::Checked(report)) => {
                _ = self.keep_setup_check(&mut db, actor, repo, report).await?
            }
            (kind, _) => return Err(Error::Invalid(format!("that is no outcome of a job of the kind `{kind}`"))),
        }
        if !db.finish_job(&job).await? {
            return Err(lost());
        }
        Ok(db.commit().await?)
    }
}
