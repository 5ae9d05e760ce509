//! What the holder of a maintainer's link may see and do. They see nothing but what is listed here.

use casebook_api::{history::Change, upstream::hook::NewsKind};
use casebook_model::upstream::waiver::Waiver;
use casebook_model::{
    Time,
    access::{Ability, Actor, Grant, Identity, Role},
    findings::{
        regression_test::RegressionTest,
        review::{Decision, Fact, Submission, Verdict},
    },
    ids::{EventId, FindingId, ReplayId},
    proof::{Evidence, assess::Assessment},
    upstream::{
        offer::{Answer, Message, Offer},
        policy::Policy,
        writing::{MaintainerSummary, Written},
    },
};
use casebook_store::Db;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    OfferService,
    gate_input::{Destination, FixToSend},
    offers::may_be_offered,
};
use crate::{
    DecisionRequest, Error, Result,
    access::secrets::digest,
    findings::edit::{Edit, not_found},
};

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Offered {
    pub repo: String,
    pub recipient: String,
    pub from: String,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Time,
    pub policy: Policy,
    /// The repo is part of the sample, so an accepted fix ends as a patch to download.
    pub is_sample: bool,
    /// Those that the team has since rejected or moved are left out.
    pub findings: Vec<OfferedFinding>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct OfferedFinding {
    pub id: FindingId,
    pub target: Option<String>,
    pub language: Option<String>,
    pub pitch: Written<MaintainerSummary>,
    /// Null if the team could not tell from the contract whether it is a bug.
    pub confirmed_by: Option<String>,
    /// The agent and its model, where they are known.
    pub found_by: Option<String>,
    /// The agent's own words, in Markdown.
    pub agent_report: String,
    pub is_security: bool,
    pub fix_version: u32,
    /// The replay that `patch` is from. Null if `patch` is as it was written.
    pub replay: Option<ReplayId>,
    pub patch: Option<String>,
    pub test: Option<RegressionTest>,
    /// Set where the test goes into one of the project's own test files: the change to that file.
    pub test_patch: Option<String>,
    /// This version has gone upstream and was closed there, so `send_pr` sends nothing.
    pub is_spent: bool,
    pub assessment: Option<Assessment>,
    pub evidence: Option<Evidence>,
    /// The challenges that a reviewer has waived, and why.
    pub waivers: Vec<Waiver>,
    pub decision: Option<Fact<Decision>>,
    pub submission: Option<Submission>,
    /// False once it is open or merged upstream, unless as an issue that a pull request could follow.
    pub can_answer: bool,
    /// The questions asked through this link, and the replies to them.
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AnswerRequest {
    pub answer: Answer,
    /// Needed for all but `stop` and `lead`.
    pub finding: Option<FindingId>,
    /// The question, the lead, or a word on the decision.
    pub note: Option<String>,
    /// As you saw them. `send_pr` needs `fix_version`; if the fix has changed since, the answer is 409.
    pub fix_version: Option<u32>,
    pub replay: Option<ReplayId>,
    /// The event of another's decision that you have seen and mean to overrule.
    #[serde(default)]
    pub replaces: Vec<EventId>,
    /// What the link's page showed. A link's holder has no actor to carry it.
    #[serde(skip)]
    pub seen: Option<Vec<casebook_model::version::Version>>,
}

async fn offered_finding(
    db: &mut Db,
    to: &Destination,
    offer: &Offer,
    id: FindingId,
) -> Result<Option<OfferedFinding>> {
    let Some(state) = db.states(&[id]).await?.pop().filter(|it| it.repo == to.repo.id) else { return Ok(None) };
    let it = FixToSend::to_show(db, &state, to, None).await?;
    let seen = it.shown_replay();
    let FixToSend { gate_input, claim, write_up, replay, finder } = it;
    if !may_be_offered(&gate_input.facts) {
        return Ok(None);
    }
    let Some(pitch) = write_up.pitch else { return Ok(None) };
    let (assessment, evidence) = replay.map(|it| (it.assessment, it.evidence)).unzip();
    let can_answer = !gate_input.sending_state().has_gone(&to.policy);
    let is_spent = gate_input.sending_state().is_spent();
    let mut messages = db.messages(&[id]).await?;
    messages.retain(|message| message.shows_on(offer.id));
    Ok(Some(OfferedFinding {
        id,
        pitch,
        confirmed_by: gate_input.facts.verdict.filter(|it| it.value == Verdict::Confirmed).map(|it| it.stamp.by),
        found_by: finder,
        agent_report: [Some(claim.title), claim.summary, claim.argument]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n"),
        target: claim.target,
        language: claim.language,
        is_security: gate_input.is_security,
        fix_version: gate_input.fix.version,
        replay: seen,
        patch: gate_input.patch.or(gate_input.fix.fix.patch),
        test: gate_input.fix.fix.test,
        test_patch: gate_input.joined_test.map(|it| it.patch),
        is_spent,
        assessment,
        evidence,
        waivers: gate_input.waivers,
        decision: gate_input.facts.decision.filter(|it| !can_answer || !it.is_outdated(id, state.fix_version)),
        can_answer,
        submission: gate_input.facts.submission.map(|it| it.value),
        messages,
    }))
}

impl OfferService {
    async fn live_offer(&self, db: &mut Db, secret: &str) -> Result<Offer> {
        let offer = db.offer_with_hash(&digest(secret)).await?.filter(|offer| offer.works_at(self.clock.now()));
        offer.ok_or(Error::Gone("this link has expired, was withdrawn, or is incomplete; ask its sender for a new one"))
    }

    /// Changes nothing, so that a mail scanner may open the link.
    pub async fn offered(&self, secret: &str) -> Result<Offered> {
        let mut db = self.store.snapshot().await?;
        let offer = self.live_offer(&mut db, secret).await?;
        let to = Destination::of(&mut db, offer.repo_id, self.clock.now()).await?;
        let mut findings = Vec::new();
        for id in &offer.findings {
            findings.extend(offered_finding(&mut db, &to, &offer, *id).await?);
        }
        let Offer { repo, recipient, created_by, expires_at, .. } = offer;
        Ok(Offered {
            repo,
            recipient,
            from: created_by,
            expires_at,
            policy: to.policy,
            is_sample: to.repo.sample,
            findings,
        })
    }

    /// `member` is whoever is signed in, in the browser that holds the link.
    pub async fn answer_offer(&self, secret: &str, member: Option<&Actor>, request: &AnswerRequest) -> Result<()> {
        let offer = self.live_offer(&mut self.store.read().await?, secret).await?;
        if member.is_some_and(|it| it.name == offer.created_by && !it.can(Ability::Decide, offer.repo_id)) {
            return Err(Error::Forbidden(format!(
                "you made this link, so you can look at it, but only {} can answer",
                offer.recipient
            )));
        }
        let actor = Actor {
            seen: request.seen.clone(),
            identity: Identity::Offer(offer.id),
            name: offer.speaker(),
            grants: vec![Grant { role: Role::Maintainer, repo: Some(offer.repo_id) }],
        };
        let mut edit = Edit::new(&self.store, &self.clock, &actor, Ability::Decide).await?;
        edit.db.lock_repos(&[offer.repo_id]).await?;
        self.live_offer(&mut edit.db, secret).await?;
        let note = request.note.as_deref().map(str::trim).filter(|it| !it.is_empty());
        if note.is_some_and(|note| note.chars().count() > 2_000) {
            return Err(Error::in_field("note", "a note can have at most 2,000 characters"));
        }
        match request.answer {
            Answer::Lead => drop(self.keep_lead(&mut edit.db, &actor, offer.repo_id, note.unwrap_or_default()).await?),
            Answer::Stop => self.stop_sending(&mut edit.db, &actor, &offer, note).await?,
            _ => self.answer_finding(&mut edit, &actor, &offer, request, note).await?,
        }
        edit.finish_for_good(String::new()).await?;
        self.supervisor.wake();
        Ok(())
    }

    async fn answer_finding(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        offer: &Offer,
        request: &AnswerRequest,
        note: Option<&str>,
    ) -> Result<()> {
        let id = request.finding.ok_or(Error::Invalid("this answer needs a `finding`".into()))?;
        let to = Destination::of(&mut edit.db, offer.repo_id, self.clock.now()).await?;
        let shown =
            if offer.findings.contains(&id) { offered_finding(&mut edit.db, &to, offer, id).await? } else { None };
        let shown = shown.ok_or_else(|| not_found(id))?;
        let state = edit.take(Ability::Decide, &[id], None).await?.pop().ok_or_else(|| not_found(id))?;
        let Some((decision, plan, reason)) = request.answer.decision() else {
            let question = note.ok_or(Error::in_field("note", "write your question first"))?;
            let asked = edit.log(&state, Change::Asked, Some(question)).await?;
            edit.db.open_message(asked.event, Some(offer.id)).await?;
            self.mail.mail_question(&mut edit.db, offer, &state, question).await?;
            let text = format!("{} asked a question on #{id}", actor.name);
            return self.hooks.announce(&mut edit.db, NewsKind::Question, (state.repo, Some(id)), text, None).await;
        };
        if !shown.can_answer {
            return Err(Error::Conflict(
                "this has been sent already; please answer on the pull request or issue itself".into(),
            ));
        }
        if request.answer == Answer::SendPr && request.fix_version.is_none() {
            return Err(Error::Invalid("`send_pr` needs the `fix_version` that you saw".into()));
        }
        let AnswerRequest { fix_version, replay, replaces, .. } = request.clone();
        let request =
            DecisionRequest { decision, plan, reason, note: note.map(Into::into), replaces, fix_version, replay };
        self.review.record_decision(edit, actor, &state, &request).await?;
        if let Some(note) = note {
            self.mail.mail_question(&mut edit.db, offer, &state, note).await?;
        }
        Ok(())
    }
}
