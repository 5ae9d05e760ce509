//! What maintainers have said. Each message is in the inbox until someone answers it, or marks it as done.

use std::collections::BTreeMap;

use casebook_api::{
    history::{Change, Event},
    inbox::{InboxItem, InboxSection, TaskKind},
    versions,
};
use casebook_model::{
    access::{Ability, Actor, Scope},
    ids::{EventId, FindingId},
    text::{clipped, counted},
    upstream::follow_up::RemarkKind,
};
use casebook_store::{Db, NewEvent, Subject, Tx};

use super::InboxService;
use crate::{Error, Result, guard};

/// Closes those of a finding's messages that an action answers. One that arrived after the actor's page was loaded stays.
pub(crate) async fn close_answered(
    db: &mut Tx,
    actor: &Actor,
    finding: FindingId,
    is_answered: impl Fn(&Event) -> bool,
) -> Result<()> {
    let mut open = db.open_messages_on(finding).await?;
    open.retain(|event| is_answered(event) && actor.has_seen(&versions::message(event.id)));
    Ok(db.close_messages(&Vec::from_iter(open.iter().map(|event| event.id))).await?)
}

/// Likewise, for messages about whole repos.
pub(crate) async fn close_in(db: &mut Tx, scope: &Scope, is_answered: impl Fn(&Event) -> bool) -> Result<()> {
    let open = db.open_messages(scope).await?;
    Ok(db.close_messages(&Vec::from_iter(open.iter().filter(|event| is_answered(event)).map(|event| event.id))).await?)
}

fn requests_changes(event: &Event) -> bool {
    matches!(event.change, Change::Remarked { remark: Some(RemarkKind::ChangesRequested), .. })
}

/// One line for the open messages of one finding, or for one message about a whole repo.
fn item(events: &[Event]) -> Option<InboxItem> {
    let last = events.last()?;
    // A closing says less than the comment that came with it.
    let shown = events.iter().rfind(|event| event.note.is_some()).unwrap_or(last);
    let mut detail = shown.as_message();
    if shown.id != last.id {
        detail += &format!(" {}", last.as_message());
    }
    let more = events.len() - 1 - usize::from(shown.id != last.id);
    if more > 0 {
        detail += &format!(" (and {})", counted(more as i64, "earlier message"));
    }

    let (title, detail) = match (&last.finding_title, &last.note) {
        (Some(title), _) => (title.clone(), Some(detail)),
        (None, note) => (format!("{} {}", last.by, last.change.describe()), note.as_deref().map(|it| clipped(it, 300))),
    };
    Some(InboxItem {
        target: None,
        title,
        detail,
        finding: last.finding,
        repo: last.repo.clone(),
        campaign: None,
        event: Some(last.id),
    })
}

/// The longest wait comes first.
pub(super) async fn sections(db: &mut Db, actor: &Actor, scope: &Scope) -> Result<[InboxSection; 2]> {
    let mut lines: Vec<Vec<Event>> = Vec::new();
    let mut line_of = BTreeMap::new();
    // A maintainer who is also a member does not wait for themselves.
    for event in db.open_messages(scope).await?.into_iter().filter(|event| event.by != actor.name) {
        let index = event.finding.map_or(lines.len(), |finding| *line_of.entry(finding).or_insert(lines.len()));
        match lines.get_mut(index) {
            Some(line) => line.push(event),
            None => lines.push(vec![event]),
        }
    }

    let (reviews, others): (Vec<_>, Vec<_>) = lines.into_iter().partition(|line| line.iter().any(requests_changes));
    // No other page lists them, so none is left out here.
    let section = |kind: TaskKind, lines: Vec<Vec<Event>>| InboxSection {
        kind,
        count: lines.len() as i64,
        items: lines.iter().filter_map(|line| item(line)).collect(),
    };
    Ok([section(TaskKind::Question, others), section(TaskKind::ChangesRequested, reviews)])
}

impl InboxService {
    /// Takes a message out of everyone's inbox, with the earlier ones on the same finding. Doing so twice does no harm.
    pub async fn mark_done(&self, actor: &Actor, id: EventId) -> Result<()> {
        let scope = guard::scope(actor, Ability::Review)?;
        let mut db = self.store.write().await?;
        let unknown = || Error::NotFound(format!("message {id}"));
        let message = db.message(id, &scope).await?.ok_or_else(unknown)?;
        let repo = guard::repo(&mut db, actor, Ability::Review, message.repo.as_deref().ok_or_else(unknown)?).await?.id;
        db.lock_repos(&[repo]).await?;

        let mut done = db.open_messages(&Scope::Repos(vec![repo])).await?;
        done.retain(|it| it.id == id || (it.id < id && it.finding.is_some() && it.finding == message.finding));
        if done.is_empty() {
            return Ok(());
        }
        db.close_messages(&Vec::from_iter(done.iter().map(|it| it.id))).await?;
        let subject = message.finding.map_or(Subject::Team(Some(repo)), |finding| Subject::Finding(repo, finding));
        db.add_event(NewEvent {
            at: self.clock.now(),
            by: &actor.name,
            subject,
            change: &Change::MarkedDone,
            note: None,
        });
        Ok(db.commit().await?)
    }
}
