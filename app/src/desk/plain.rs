//! The desk's forms, when they are posted without the island.

use axum::extract::Path;
use casebook_islands::desk::{Action, Command, FixShown};
use casebook_model::{
    ids::{ActionId, FindingId},
    version::Version,
};

use super::perform::{made, next_page, perform};
use crate::{
    failure::Failure,
    form::{Handled, Outcome, Typed},
    to::{self, Href},
    visit::Visit,
};

fn command(form: &Typed, findings: Vec<i64>) -> Result<Command, Failure> {
    let action = Action::from_form(&form.0).ok_or_else(|| Failure::invalid("the form names no action"))?;
    let replay = form.number("replay")?;
    let fix = form.number("fix_version")?.map(|version| FixShown { version, replay });
    Ok(Command { findings, action, note: form.get("note").into(), fix })
}

pub async fn act(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let command = command(&form, vec![id.0])?;
    let done = perform(&visit, &command).await?;
    if let Some(page) = next_page(&command) {
        return Ok(Outcome::go(page));
    }
    let back = form.page().unwrap_or_else(|| to::finding(id));
    if command.action.is_answer() {
        return Ok(Outcome::go(Href::local(form.get("next")).unwrap_or(back).with_some("done", done.action)));
    }
    // The next page is loaded afresh, and must not pass off what others did meanwhile as seen.
    let mut unseen = Vec::new();
    for row in done.findings.iter().filter(|row| row.id == id) {
        let made = made(&visit.actor, &command.action, row);
        unseen.extend(row.versions().into_iter().filter(|it| !visit.actor.has_seen(it) && !made.contains(it)));
    }
    let outcome = Outcome::go(back.with_some("done", done.action).with("unseen", Version::join(&unseen)));
    Ok(if matches!(command.action, Action::Assign { .. } | Action::Reopen) {
        outcome.having_saved(&[])
    } else {
        outcome
    })
}

pub async fn give_verdicts(visit: Visit, form: Typed) -> Handled {
    let done = perform(&visit, &command(&form, form.ids("finding", |id| id)?)?).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::queue).with_some("done", done.action)))
}

pub async fn undo(visit: Visit, Path(id): Path<ActionId>, form: Typed) -> Handled {
    visit.service().review().undo(&visit.actor, id).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::queue).with("done", id)))
}
