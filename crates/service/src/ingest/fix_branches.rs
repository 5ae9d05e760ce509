//! A fix branch that is imported again, and has moved.

use casebook_api::history::Change;
use casebook_model::{
    access::Ability,
    findings::claim::Claim,
    proof::{Fix, FixVersion},
};
use casebook_store::{Addition, KnownFinding, Origin, Subject};

use super::Intake;
use crate::{Result, findings::edit::not_found, proof::fixes::store_version};

/// Line numbers are left out, since they change whenever the branch is rebased.
fn substance(fix: &Fix) -> Vec<&str> {
    let texts = fix.patch.iter().chain(fix.test.iter().flat_map(|test| [&test.path, &test.code]));
    texts.flat_map(|text| text.lines()).filter(|line| !line.starts_with("@@ ")).collect()
}

impl Intake<'_> {
    /// Makes its patch and test the next version of the fix. True if they differ from what the branch had when it was
    /// last imported, so an edit that a reviewer has made since stays for as long as the branch does.
    pub(super) async fn follow_branch(
        &mut self,
        origin: &Origin,
        known: &mut KnownFinding,
        branch: &str,
        claim: &Claim,
    ) -> Result<bool> {
        let id = known.id;
        let by = format!("the branch {branch}");
        let first_claim = self.db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let imported = self.db.fixes(id).await?.into_iter().find(|version| version.by.as_ref() == Some(&by));
        let fix = FixVersion::reported(claim).fix;
        let is_same = substance(&imported.unwrap_or(FixVersion::reported(&first_claim)).fix) == substance(&fix);
        if is_same && known.revision == origin.revision {
            return Ok(false);
        }

        // It may have been moved to a repo that this upload has not locked.
        let repo = self.db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?.repo;
        if !self.actor.can(Ability::Review, repo) {
            self.warn(format!("`{branch}` has moved, but a new version of its fix needs the reviewer role or higher"));
            return Ok(false);
        }
        self.db.lock_repos(&[repo]).await?;
        let mut state = self.db.states(&[id]).await?.pop().ok_or_else(|| not_found(id))?;

        let revision = std::mem::replace(&mut known.revision, origin.revision.clone());
        self.db.set_revision(id, known.revision.as_deref()).await?;
        let earlier = FixVersion {
            by: Some(by.clone()),
            at: Some(self.now),
            ..self.db.fix(id, state.fix_version, &first_claim).await?
        };
        if let Some(notice) = store_version(self.db, &mut state, fix, &by, self.now).await? {
            self.warn(format!("#{id}: {notice}"));
        }
        if state.facts.decision.is_some() {
            self.warn(format!(
                "the maintainer has answered an earlier version of #{id}, and must be asked about this one"
            ));
        }
        if (&first_claim.title, &first_claim.summary) != (&claim.title, &claim.summary) {
            self.warn(format!(
                "the commit message of `{branch}` has changed, but #{id} keeps its first title and summary"
            ));
        }

        self.log(Subject::Finding(repo, id), Change::FixEdited { version: state.fix_version });
        self.note_addition(id, Addition::Fix { finding: id, earlier: Box::new(earlier), revision });
        self.put(&state).await.map(|()| true)
    }
}
