//! What people write about a finding for its maintainers.

use std::sync::Arc;

use casebook_api::{
    findings::FindingRow,
    history::{Change, Event},
    repos::settings::Section,
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::FindingId,
    upstream::{
        policy::Policy,
        writing::{Description, MaintainerSummary, Written, lifted},
    },
    version::{Unseen, Version},
};
use casebook_store::{Db, FindingState, Store};
use serde::Serialize;
use utoipa::ToSchema;

use super::Standing;
use crate::{
    Done, Error, Result, Service,
    clock::Clock,
    findings::edit::{Edit, not_found},
    guard,
    inbox::{mail::MailService, messages::close_answered},
    jobs::Supervisor,
};

/// How many reports of a group a text is compared with.
const REPORTS_COMPARED: usize = 20;

/// A finding that the maintainers turned down.
#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Refused {
    pub finding: FindingRow,
    /// What they wrote, in Markdown.
    pub note: Option<String>,
}

/// Refuses texts that were lifted from the finding's report, or from another of the same bug.
pub(super) async fn check_own_words(db: &mut Db, state: &FindingState, texts: &[(&'static str, &str)]) -> Result<()> {
    let others = db.states_in_group(state.group).await?.into_iter().map(|it| it.id).filter(|id| *id != state.id);
    let contract = db.replay(state.replay.as_ref().map(|it| it.id)).await?.and_then(|it| it.evidence.contract);
    let mut quotable: Vec<String> =
        contract.into_iter().flat_map(|it| [it.source, it.docstring.unwrap_or_default()]).collect();
    let mut prose = Vec::new();
    for id in [state.id].into_iter().chain(others).take(REPORTS_COMPARED) {
        let it = db.finding_text(id).await?.ok_or_else(|| not_found(id))?.claim;
        let source = db.finding_source(id).await?.map(|it| String::from_utf8_lossy(&it.bytes).into_owned());
        prose.extend([Some(it.title), it.summary, it.argument, it.fix, source].into_iter().flatten());
        quotable.extend(
            [it.target, it.failing_input, it.script, it.property_test, it.patch, it.output].into_iter().flatten(),
        );
    }
    let [prose, quotable] = [&prose, &quotable].map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
    match texts.iter().find_map(|(name, text)| Some((name, lifted(text, &prose, &quotable)?))) {
        Some((field, words)) => {
            let name = field.replace("body", "description").replace("text", "reply");
            Err(Error::in_field(
                field,
                format!("the {name} repeats the agent's report (“{words}”); say it in your own words"),
            ))
        }
        None => Ok(()),
    }
}

/// The summary becomes the title, so a maintainer who has accepted would get another title than the one they read.
async fn warn_if_accepted(edit: &mut Edit<'_>, actor: &Actor, state: &FindingState, accepted: &str) -> Result<()> {
    let standing = Standing::of(&mut edit.db, state).await?;
    let sending = standing.sending_state(state);
    let policy = edit.db.setting(state.repo, Section::Policy).await?;
    let (Ok(acceptance), Some(decision)) = (sending.acceptance(), &sending.facts.decision) else { return Ok(()) };
    if sending.is_sent(&policy) {
        return Ok(());
    }
    let warning = format!(
        "{} accepted this fix under the summary “{accepted}”. The new summary becomes the title of the pull request, and they have not seen it",
        decision.stamp.by
    );
    guard::seen(actor, Unseen::new(Version::of("retitling", &acceptance), warning.clone()))?;
    edit.notices.push(format!("{warning}."));
    Ok(())
}

/// The summary, description and replies that people write for maintainers.
#[derive(Clone)]
pub struct WriteUpService {
    store: Store,
    clock: Clock,
    supervisor: Arc<Supervisor>,
    mail: MailService,
}

impl Service {
    pub fn write_ups(&self) -> WriteUpService {
        WriteUpService {
            store: self.store.clone(),
            clock: self.clock.clone(),
            supervisor: self.supervisor.clone(),
            mail: self.mail(),
        }
    }
}

impl WriteUpService {
    fn written<T>(&self, actor: &Actor, value: T) -> Option<Written<T>> {
        Some(Written { by: actor.name.clone(), at: self.clock.now(), value })
    }

    /// Saves the summary that a maintainer will see. Its author vouches for the finding.
    pub async fn set_summary(&self, actor: &Actor, id: FindingId, pitch: MaintainerSummary) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        self.put_summary(&mut edit, actor, &state, pitch).await?;
        let done = edit.finish_for_good(format!("Saved the summary of #{id}")).await?;
        self.supervisor.wake();
        Ok(done)
    }

    pub(crate) async fn put_summary(
        &self,
        edit: &mut Edit<'_>,
        actor: &Actor,
        state: &FindingState,
        mut pitch: MaintainerSummary,
    ) -> Result<()> {
        pitch.validate()?;
        check_own_words(&mut edit.db, state, &[("summary", &pitch.summary)]).await?;
        edit.log(state, Change::Pitched, Some(&pitch.summary)).await?;
        let mut write_up = edit.db.write_up(state.id).await?;
        if let Some(saved) = &write_up.pitch {
            guard::seen(actor, Unseen::change(Version::of("pitch", &write_up.pitch), "the summary"))?;
            if saved.value.summary != pitch.summary && write_up.description.is_none() {
                warn_if_accepted(edit, actor, state, &saved.value.summary).await?;
            }
        }
        write_up.pitch = self.written(actor, pitch);
        Ok(edit.db.put_write_up(state.id, &write_up).await?)
    }

    pub async fn set_description(&self, actor: &Actor, id: FindingId, mut description: Description) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        description.validate()?;
        if description.attested {
            let texts = [("title", description.title.as_str()), ("body", &description.body)];
            check_own_words(&mut edit.db, &state, &texts).await?;
        } else if edit.db.setting::<Policy>(state.repo, Section::Policy).await?.human_description {
            return Err(Error::in_field(
                "attested",
                "in this repo, you must attest that you wrote the description yourself",
            ));
        }
        edit.log(&state, Change::Described { attested: description.attested }, Some(&description.body)).await?;
        let mut write_up = edit.db.write_up(id).await?;
        guard::seen(actor, Unseen::change(Version::of("description", &write_up.description), "the description"))?;
        write_up.description = self.written(actor, description);
        edit.db.put_write_up(id, &write_up).await?;
        let done = edit.finish_for_good(format!("Saved the description of #{id}")).await?;
        self.supervisor.wake();
        Ok(done)
    }

    /// Answers what a maintainer wrote on their link, where it then shows. Without `to`, it is for whoever wrote last.
    pub async fn reply(&self, actor: &Actor, id: FindingId, text: &str, to: Option<&str>) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        if text.trim().is_empty() {
            return Err(Error::in_field("reply", "the reply is empty"));
        }
        let messages = edit.db.messages(&[id]).await?;
        let question = messages.iter().rfind(|it| it.is_question && to.is_none_or(|to| it.by == to));
        if let (None, Some(to)) = (question, to) {
            return Err(Error::in_field("to", format!("`{to}` has asked nothing on #{id}")));
        }

        if let Some(question) = question {
            let links = edit.db.offers(&Scope::Repos(vec![state.repo])).await?;
            let link = links.iter().find(|link| Some(link.id) == question.offer && link.works_at(self.clock.now()));
            let link = link.ok_or_else(|| {
                Error::Conflict(format!(
                    "the link of {} was revoked or has expired, so they could not read a reply. Reach them in another way, and mark their message as done",
                    question.by
                ))
            })?;
            self.mail.mail_reply(&mut edit.db, actor, &state, link, text).await?;
            let is_on_link =
                |event: &Event| messages.iter().any(|it| it.event == event.id && it.offer == question.offer);
            close_answered(&mut edit.db, actor, id, is_on_link).await?;
        }
        let replied = edit.log(&state, Change::Replied { to: question.map(|it| it.by.clone()) }, Some(text)).await?;
        edit.db.add_reply(replied.event, question.and_then(|it| it.offer)).await?;
        edit.finish_for_good(format!("Replied on #{id}")).await
    }
}
