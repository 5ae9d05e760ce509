//! Letting a fix go out although it has not passed a challenge.

use casebook_api::history::Change;
use casebook_model::{
    access::{Ability, Actor},
    findings::challenge::Challenge,
    ids::FindingId,
    upstream::{waiver::Waiver, writing::check_line},
    version::{Unseen, Version},
};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    UpstreamService,
    gate_input::{Destination, FixToSend},
};
use crate::{Done, Error, Result, findings::edit::Edit, guard};

const LONGEST_REASON: usize = 500;

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WaiverRequest {
    /// Why the fix may go all the same. The maintainer reads it.
    pub reason: String,
}

impl UpstreamService {
    /// The waiver is of the result as it stands, and lapses if that changes.
    pub async fn waive(
        &self,
        actor: &Actor,
        id: FindingId,
        challenge: Challenge,
        request: WaiverRequest,
    ) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let mut reason = request.reason;
        check_line("reason", &mut reason, LONGEST_REASON)?;

        let to = Destination::of(&mut edit.db, state.repo, self.clock.now()).await?;
        let FixToSend { gate_input, mut write_up, .. } = FixToSend::of(&mut edit.db, &state, &to, None).await?;
        let mut results = gate_input.assessment.into_iter().flat_map(|replay| replay.challenges);
        let Some(result) = results.find(|result| result.name == challenge) else {
            return Err(Error::Conflict(format!(
                "no challenge has been run on #{id}, since no replay shows that its fix works"
            )));
        };
        if result.has_passed() {
            return Err(Error::Conflict(format!("#{id} has passed “{}”, so it needs no waiver", challenge.label())));
        }
        guard::seen(actor, Unseen::change(Version::of("challenge", &result), "the challenge's result"))?;
        if let Some(saved) = gate_input.waivers.iter().find(|waiver| waiver.result == result && waiver.reason != reason)
        {
            guard::seen(actor, Unseen::change(saved.version(), "the waiver").between(&saved.reason, &reason))?;
        }

        edit.log(&state, Change::Waived { challenge }, Some(&reason)).await?;
        write_up.waivers.retain(|waiver| waiver.result.name != challenge);
        let (by, at) = (actor.name.clone(), self.clock.now());
        write_up.waivers.push(Waiver { result, fix_version: state.fix_version, reason, by, at });
        edit.db.put_write_up(id, &write_up).await?;

        let done = edit.finish_for_good(format!("Waived “{}” for #{id}", challenge.label())).await?;
        self.supervisor.wake();
        Ok(done)
    }

    pub async fn withdraw_waiver(&self, actor: &Actor, id: FindingId, challenge: Challenge) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        let mut write_up = edit.db.write_up(id).await?;
        let withdrawn = write_up.waivers.extract_if(.., |waiver| waiver.result.name == challenge).last();
        if let Some(waiver) = withdrawn {
            guard::seen(actor, Unseen::change(waiver.version(), "the waiver"))?;
            edit.log(&state, Change::WaiverWithdrawn { challenge }, None).await?;
            edit.db.put_write_up(id, &write_up).await?;
        }
        edit.finish_for_good(format!("“{}” is not waived for #{id}", challenge.label())).await
    }
}
