//! What people have said about a finding: the answers that stand, and the history.

use casebook_api::history::{Change, Event};
use casebook_model::findings::review::Stamp;
use casebook_service::FindingDetail;

use super::FindingForm;
use crate::prelude::*;

#[component]
pub fn Standing(detail: Arc<FindingDetail>) -> impl IntoView {
    let facts = &detail.row.facts;
    let line = |label: &'static str, what: String, stamp: &Stamp, url: Option<String>| {
        view! { <StandingLine detail=detail.clone() label what stamp=stamp.clone() url /> }
    };
    let lines = [
        facts
            .regression
            .as_ref()
            .map(|it| line("Regression", format!("Back in {} after a fix.", it.value.revision), &it.stamp, None)),
        facts.fixed.as_ref().map(|it| {
            let label = if it.value.by_replay { "Replay" } else { "Test run" };
            line(label, format!("Fixed in {}.", it.value.revision), &it.stamp, None)
        }),
        facts.verdict.as_ref().map(|it| line("Verdict", sentence(&it.value.describe()), &it.stamp, None)),
        facts.decision.as_ref().map(|it| {
            let how = it.stamp.assurance().map(|how| format!(" {}.", how.label())).unwrap_or_default();
            let is_outdated = it.is_outdated(detail.row.id, detail.fix.version);
            let edit = if is_outdated { " The fix has been edited since." } else { "" };
            line("Decision", format!("{}{how}{edit}", sentence(&it.value.describe())), &it.stamp, None)
        }),
        facts.submission.as_ref().map(|it| {
            let answer = it.value.answer.as_ref().map(|answer| format!(" “{answer}”")).unwrap_or_default();
            let sent = detail.sent_fix_version.filter(|sent| *sent != detail.fix.version);
            let sent =
                sent.map(|sent| format!(", with version {sent} of the fix and not version {}", detail.fix.version));
            line(
                "Upstream",
                format!("{}{}.{answer}", it.value.state.label(), sent.unwrap_or_default()),
                &it.stamp,
                it.value.url.clone(),
            )
        }),
    ];
    lines.iter().any(Option::is_some).then(|| view! { <dl class="standing">{lines}</dl> })
}

#[component]
fn StandingLine(
    detail: Arc<FindingDetail>,
    label: &'static str,
    what: String,
    stamp: Stamp,
    url: Option<String>,
) -> impl IntoView {
    let who = if stamp.identity.is_some() { format!(" By {}, ", stamp.by) } else { " Imported ".to_owned() };
    let note = detail.history.iter().find(|event| event.id == stamp.event).and_then(|event| event.note.clone());
    let inherited =
        (stamp.finding != detail.row.id).then(|| view! { " Inherited from "<FindingLink id=stamp.finding />"." });
    view! {
        <Fact label>
            {what}
            {url.map(|url| view! { " "<OutsideLink url /> })}
            <span class="muted">{who}<Moment at=stamp.at />"."{inherited}</span>
            {note.map(|text| view! { <Markdown text /> })}
        </Fact>
    }
}

#[component]
pub fn History(detail: Arc<FindingDetail>) -> impl IntoView {
    let entry = |event: &Event| {
        let undo = match event.change {
            Change::Merged { action: Some(action), into: Some(into), .. } if detail.can_review => {
                let is_member = |id| detail.members.iter().any(|it| Some(it.finding.id) == id);
                (is_member(Some(into)) && is_member(event.finding)).then(|| view! {
                    <FindingForm name=format!("undo{action}")><button class="quiet" name="do" value=format!("undo:{action}")>"Undo this merge"</button></FindingForm>
                })
            }
            _ => None,
        };
        view! {
            <li>
                <p>
                    <b>{event.by.clone()}</b>
                    {format!(" {} ", event.change.describe())}
                    {event.finding.filter(|id| *id != detail.row.id).map(|id| view! { "on "<FindingLink id />" " })}
                    <span class="muted"><Moment at=event.at /></span>
                </p>
                {undo}
                {event.note.as_ref().map(|text| view! { <Markdown text /> })}
            </li>
        }
    };
    view! { <section><h3>"History"</h3><ol class="history">{detail.history.iter().map(entry).collect_view()}</ol></section> }
}
