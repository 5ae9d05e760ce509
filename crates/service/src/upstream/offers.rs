//! Making and revoking maintainers' links.

use std::collections::{BTreeMap, BTreeSet};

use casebook_api::{findings::FindingRow, history::Change, upstream::hook::NewsKind, versions};
use casebook_model::{
    access::{Ability, Actor},
    findings::{
        query::qualified,
        review::{Fact, Facts, Stage, SubmissionState, Verdict, VerdictKind},
    },
    ids::{FindingId, OfferId},
    mistake::InField,
    text::{check_name, counted},
    upstream::{
        ThreadKind,
        forge::thread_at,
        offer::{MAX_OFFERED, Message, Offer},
        policy::Channel,
        writing::MaintainerSummary,
    },
    version::Unseen,
};
use casebook_store::{FindingState, Subject};
use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    OfferService,
    gate_input::{Destination, FixToSend},
};
use crate::{
    Error, PageRequest, Result, VerdictRequest,
    access::secrets::{digest, new_secret},
    findings::{edit::Edit, review::judge},
    guard,
};

const UNWRITTEN_LISTED: usize = 50;

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferRequest {
    /// 1 to 10 of one repo, each confirmed and with a summary.
    pub findings: Vec<FindingId>,
    /// The maintainer's name.
    pub recipient: String,
    /// How long the link works: 1 to 90 days, and 14 by default.
    pub days: Option<u16>,
    /// One sentence for each that has no summary yet, by its id. The facts are taken from its proof.
    #[serde(default)]
    #[schema(value_type = HashMap<String, String>)]
    pub summaries: BTreeMap<FindingId, String>,
    /// Whole summaries, by id. They replace any that are saved, and are saved only if the link is made.
    #[serde(default)]
    #[schema(value_type = HashMap<String, MaintainerSummary>)]
    pub pitches: BTreeMap<FindingId, MaintainerSummary>,
    /// "I wrote these summaries myself, and no model did."
    #[serde(default)]
    pub attested: bool,
    /// Confirms those that wait for a verdict.
    #[serde(default)]
    pub confirm: bool,
    /// Mails the link to this address. Without it, no mail is sent.
    pub mail_to: Option<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct NewOffer {
    #[serde(flatten)]
    pub offer: Offer,
    /// The link, without the server's address. It is not shown again.
    pub path: String,
    pub mailed_to: Option<String>,
    /// What to know before sending it.
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Offers {
    pub offers: Vec<Offer>,
    /// Confirmed findings that have a summary, and await a decision.
    pub ready: Vec<FindingRow>,
    /// The best 50 confirmed, proved findings that lack only a summary.
    pub unwritten: Vec<FindingRow>,
    /// What maintainers wrote on their links, and nobody has dealt with.
    pub questions: Vec<Message>,
}

/// One that is marked for discussion may be offered too: its question is for the maintainers.
pub(super) fn may_be_offered(facts: &Facts) -> bool {
    facts.verdict.as_ref().is_some_and(|it| matches!(it.value, Verdict::Confirmed | Verdict::Discuss))
}

fn is_in_review(facts: &Facts) -> bool {
    let open = facts.submission.as_ref().map(|it| &it.value).filter(|it| it.state == SubmissionState::Open);
    open.and_then(|it| thread_at(it.url.as_deref()?)).is_some_and(|it| it.1 == ThreadKind::PullRequest)
}

impl OfferService {
    pub async fn list(&self, actor: &Actor, repo: Option<&str>) -> Result<Offers> {
        let mut db = self.store.read().await?;
        let scope = guard::readable(&mut db, actor, repo).await?;
        let offers = db.offers(&scope).await?;
        let pitched = db.pitched(&scope).await?;
        let mut ready = db.finding_rows(&pitched, &scope).await?;
        let mut questions = db.messages(&pitched).await?;
        questions.retain(|message| message.is_open);
        let decided =
            ready.iter().filter(|row| row.facts.decision.is_some() && !is_in_review(&row.facts)).map(|row| row.id);
        let versions: BTreeMap<_, _> =
            db.states(&Vec::from_iter(decided)).await?.into_iter().map(|it| (it.id, it.fix_version)).collect();
        drop(db);
        let written: BTreeSet<_> = ready.iter().map(|row| row.group).collect();
        ready.retain(|row| {
            let awaits = row
                .facts
                .decision
                .as_ref()
                .is_none_or(|it| versions.get(&row.id).is_some_and(|now| it.is_outdated(row.id, *now)));
            may_be_offered(&row.facts) && awaits && row.stage != Stage::Merged
        });
        let query = format!("is:confirmed is:proved {}", repo.map(|name| qualified("repo", name)).unwrap_or_default());
        let request = PageRequest { query, grouped: true, after: None, limit: UNWRITTEN_LISTED + written.len() };
        let mut unwritten = self.findings.list(actor, &request).await?.rows;
        unwritten.retain(|row| !written.contains(&row.group));
        unwritten.truncate(UNWRITTEN_LISTED);
        Ok(Offers { offers, ready, unwritten, questions })
    }

    pub async fn create_offer(&self, actor: &Actor, request: &OfferRequest) -> Result<NewOffer> {
        let mut edit = Edit::new(&self.store, &self.clock, actor, Ability::Review).await?;
        if !(1..=MAX_OFFERED).contains(&request.findings.len()) {
            return Err(Error::in_field("findings", format!("choose 1 to {MAX_OFFERED} findings for a link")));
        }
        let states = edit.take(Ability::Review, &request.findings, None).await?;
        let recipient = request.recipient.trim();
        let days = request.days.unwrap_or(14);
        let repo = states[0].repo;
        check_name("the maintainer's name", recipient).in_field("recipient")?;
        if !(1..=90).contains(&days) {
            return Err(Error::in_field("days", "a link works for 1 to 90 days"));
        }
        if let Some(id) =
            request.summaries.keys().chain(request.pitches.keys()).find(|id| !request.findings.contains(id))
        {
            return Err(Error::in_field(
                "findings",
                format!("#{id} has a summary here, but is not among the findings"),
            ));
        }
        let to = Destination::of(&mut edit.db, repo, self.clock.now()).await?;
        if let Some(stop) = &to.stop {
            return Err(Error::Conflict(stop.describe()));
        }
        if to.policy.channel == Channel::Nothing {
            return Err(Error::Conflict("this repo's policy is to send nothing, links included".into()));
        }
        let mut groups = BTreeSet::new();
        for state in &states {
            if state.repo != repo {
                return Err(Error::Invalid(format!(
                    "#{} is in another repo than the first; a link is for one repo",
                    state.id
                )));
            }
            if !groups.insert(state.group) {
                return Err(Error::Invalid(format!("#{} is the same bug as another of these", state.id)));
            }
            self.make_ready(&mut edit, actor, (state, &to), request).await?;
            edit.log(state, Change::Offered { to: recipient.into() }, None).await?;
        }
        let secret = new_secret();
        let now = self.clock.now();
        let mut offer = Offer {
            id: OfferId(0),
            repo_id: repo,
            repo: to.repo.name,
            recipient: recipient.into(),
            findings: request.findings.clone(),
            created_by: actor.name.clone(),
            created_at: now,
            expires_at: now + TimeDelta::days(days.into()),
            revoked: false,
        };
        offer.id = edit.db.add_offer(&offer, &digest(&secret)).await?;
        let text = format!("{} asked {recipient} about {}", actor.name, counted(states.len() as i64, "finding"));
        self.hooks.announce(&mut edit.db, NewsKind::Offer, (repo, None), text, None).await?;
        let path = format!("/offer/{secret}");
        let mailed_to = match &request.mail_to {
            Some(to) => Some(self.mail.mail_offer(&mut edit.db, &offer, &path, to).await?),
            None => None,
        };
        let notices = edit.finish_for_good(String::new()).await?.notices;
        self.supervisor.wake();
        Ok(NewOffer { offer, path, mailed_to, notices })
    }

    /// Gives a finding the verdict and the summary that the request has for it, and checks that it has both then.
    async fn make_ready(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        (state, to): (&FindingState, &Destination),
        request: &OfferRequest,
    ) -> Result<()> {
        if let Some(pitch) = request.pitches.get(&state.id) {
            self.write_ups.put_summary(edit, actor, state, pitch.clone()).await?;
        }
        let id = state.id;
        let it = FixToSend::to_show(&mut edit.db, state, to, None).await?;
        let fault = |what: &str| Error::Invalid(format!("#{id} {what}"));
        // A maintainer is told of any doubt, so whoever offers must know of it.
        if let Some(Fact { stamp, value: Verdict::Discuss }) = &it.gate_input.facts.verdict
            && request.confirm
        {
            let message = format!(
                "{} has marked #{id} for discussion, so it was not confirmed. If you ask the maintainer now, they will read that the team could not tell whether it is a bug",
                stamp.by
            );
            guard::seen(actor, Unseen::new(versions::answer(stamp.event), message))?;
        }
        if request.confirm && it.gate_input.facts.verdict.is_none() {
            let verdict =
                VerdictRequest { verdict: VerdictKind::Confirmed, reason: None, note: None, replaces: Vec::new() };
            judge(edit, actor, state, Verdict::Confirmed, &verdict).await?;
        } else if !may_be_offered(&it.gate_input.facts) {
            return Err(fault("is not confirmed"));
        }
        match (request.summaries.get(&id), &it.write_up.pitch) {
            (None, None) => return Err(fault("needs a summary in a person's words first")),
            (None, Some(_)) => {}
            (Some(_), Some(saved)) => {
                return Err(Error::Conflict(format!("#{id} has a summary already, by {}", saved.by)));
            }
            (Some(_), None) if !it.draft().has_facts() => {
                return Err(fault(
                    "has no replay to take the example and results from; write its full summary on the finding's own page",
                ));
            }
            (Some(summary), None) => {
                let pitch = MaintainerSummary { summary: summary.clone(), attested: request.attested, ..it.draft() };
                self.write_ups.put_summary(edit, actor, state, pitch).await.map_err(|error| match error {
                    Error::Mistake(mistake) => Error::Invalid(format!("#{id}: {mistake}")),
                    other => other,
                })?;
            }
        }
        edit.notices.extend(it.caution(state, &to.policy));
        Ok(())
    }

    /// Answers that were given through it stand.
    pub async fn revoke_offer(&self, actor: &Actor, id: OfferId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let offer = db.offers(&scope).await?.into_iter().find(|it| it.id == id);
        let offer = offer.ok_or_else(|| Error::NotFound(format!("offer {id}")))?;
        db.lock_repos(&[offer.repo_id]).await?;
        db.revoke_offer(id).await?;
        self.history.record(
            &mut db,
            &actor.name,
            Subject::Team(Some(offer.repo_id)),
            Change::OfferRevoked { to: offer.recipient },
        );
        Ok(db.commit().await?)
    }
}
