//! Looking for earlier threads on a finding.

use std::collections::HashSet;

use casebook_api::repos::settings::Section;
use casebook_model::{
    access::Ability,
    findings::claim::Claim,
    ids::FindingId,
    jobs::JobKind,
    text::search_words,
    upstream::{EarlierThreads, Thread, policy::Policy},
};
use casebook_store::LeasedJob;

use super::{Connection, UpstreamService, casebook, gate_input::is_security};
use crate::{
    Service,
    findings::edit::{Edit, not_found},
    jobs::{JobFailure, ServerJob},
};

const THREADS_KEPT: usize = 5;

/// The name of the function at fault. It is all that the forge learns of the finding.
fn keyword(claim: &Claim) -> Option<String> {
    let path = *claim.target_paths().first()?;
    path.rsplit(['.', ':', '/']).find(|part| part.len() > 2 && !part.starts_with("__")).map(Into::into)
}

/// Searches the forge for a finding's target.
pub(crate) struct SearchJob(FindingId);

impl ServerJob for SearchJob {
    const KIND: JobKind = JobKind::Search;
    const AT_ONCE: usize = 1;

    fn from_row(row: &LeasedJob) -> Self {
        Self(FindingId(row.subject))
    }

    async fn run(self, service: &Service) -> Result<(), JobFailure> {
        service.upstream().search_upstream(self.0).await
    }
}

impl UpstreamService {
    async fn search_upstream(&self, id: FindingId) -> Result<(), JobFailure> {
        let mut db = self.store.read().await?;
        let state = db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?;
        let claim = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let policy: Policy = db.setting(state.repo, Section::Policy).await?;
        if policy.keep_security_private && is_security(&db.write_up(id).await?, &claim) {
            return Err(JobFailure::Fail(
                "this finding counts as a security problem, and a search would reveal its target to the forge".into(),
            ));
        }
        let ours = db.submissions_of_group(state.group).await?;
        drop(db);
        let query = keyword(&claim).ok_or(JobFailure::Fail("the report names no target to search for".into()))?;
        let Connection { forge, settings } = self.connect(state.repo).await?;
        let mut threads = self.or_job_failure(&settings, forge.search(&query).await).await?;
        threads.retain(|thread| ours.iter().all(|it| it.progress.url() != Some(&thread.url)));
        let words: HashSet<String> = search_words(&claim.headline()).filter(|word| word.len() > 3).collect();
        let shared = |thread: &Thread| search_words(&thread.title).filter(|word| words.contains(word)).count();
        threads.sort_by_cached_key(|thread| std::cmp::Reverse(shared(thread)));
        threads.truncate(THREADS_KEPT);

        let actor = casebook();
        let (mut edit, _) = Edit::of(&self.store, &self.clock, &actor, Ability::Review, id).await?;
        let mut write_up = edit.db.write_up(id).await?;
        write_up.earlier = Some(EarlierThreads { query, at: self.clock.now(), threads });
        edit.db.put_write_up(id, &write_up).await?;
        Ok(edit.finish_for_good(String::new()).await.map(drop)?)
    }
}
