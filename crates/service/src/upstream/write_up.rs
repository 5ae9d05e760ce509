//! What people write about a finding for its maintainers.

use std::sync::Arc;

use casebook_api::{findings::FindingRow, history::Change, repos::settings::Section};
use casebook_model::{
    access::{Ability, Actor},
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

use crate::{
    Done, Error, Result, Service,
    clock::Clock,
    findings::edit::{Edit, not_found},
    guard,
    inbox::mail::MailService,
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
        guard::seen(actor, Unseen::change(Version::of("pitch", &write_up.pitch), "the summary"))?;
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

    /// Answers a maintainer's question. Unlike a comment, it shows on their link. Without `to`, it is for whoever asked last.
    pub async fn reply(&self, actor: &Actor, id: FindingId, text: &str, to: Option<&str>) -> Result<Done> {
        let (mut edit, state) = Edit::of(&self.store, &self.clock, actor, Ability::Review, id).await?;
        if text.trim().is_empty() {
            return Err(Error::in_field("reply", "the reply is empty"));
        }
        let messages = edit.db.messages(&[id]).await?;
        let asker = messages.into_iter().rfind(|it| it.is_question && to.is_none_or(|to| it.by == to)).map(|it| it.by);
        if asker.is_none()
            && let Some(to) = to
        {
            return Err(Error::in_field("to", format!("`{to}` has asked nothing on #{id}")));
        }
        if let Some(asker) = &asker {
            self.mail.mail_reply(&mut edit.db, actor, &state, asker, text).await?;
        }
        edit.log(&state, Change::Replied { to: asker }, Some(text)).await?;
        edit.finish_for_good(format!("Replied on #{id}")).await
    }
}
