//! Judging stored replays again, after an upgrade has changed the rules. Their evidence stays as it is.

use casebook_model::{
    access::Actor,
    ids::{FindingId, ReplayId},
    proof::assess::Assessment,
};

use super::ProofService;
use crate::{Result, findings::edit::Edit};

impl ProofService {
    pub(crate) async fn judge_marked_replays(&self) -> Result<()> {
        let marked = self.store.read().await?.replays_to_judge().await?;
        for (finding, replay) in marked {
            self.judge_again(finding, replay).await?;
        }
        Ok(())
    }

    async fn judge_again(&self, finding: FindingId, id: ReplayId) -> Result<()> {
        let operator = Actor::operator();
        let (mut edit, state) = Edit::of_job(&self.store, &self.clock, &operator, finding).await?;
        let Some(replay) = edit.db.replay(Some(id)).await? else { return Ok(()) };

        // Unless a proof is lost, the words that people have read are kept.
        let by_new_rules = Assessment::of(&replay.evidence, true);
        let assessment = if replay.assessment.proved && !by_new_rules.proved {
            by_new_rules
        } else if replay.assessment.challenges.is_empty() {
            Assessment { challenges: by_new_rules.challenges, ..replay.assessment.clone() }
        } else {
            replay.assessment.clone()
        };
        edit.db.put_assessment(id, &assessment).await?;

        if replay.is_of(state.fix_version) && state.replay.as_ref().is_some_and(|shown| shown.id == id) {
            edit.change(&state, |state| state.replay = Some(assessment.summary(id, &replay.evidence))).await?;
            edit.db.settle_group(state.group).await?;
        }
        edit.finish_for_good(String::new()).await?;
        Ok(())
    }
}
