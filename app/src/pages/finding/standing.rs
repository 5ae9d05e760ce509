//! What people have said about a finding: the answers that stand, and the history.

use casebook_model::{history::Event, review::Stamp};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    markdown::markdown,
    widgets::{link, sentence, time, upstream_link},
};

impl Pane<'_> {
    pub(super) fn standing(&self) -> AnyView {
        let row = &self.dossier.row;
        let line = |label: &'static str, what: AnyView, stamp: &Stamp| {
            let who = if stamp.identity.is_some() { format!(" By {}, ", stamp.by) } else { " Imported ".to_owned() };
            let note = self
                .dossier
                .history
                .iter()
                .find(|event| event.id == stamp.event)
                .and_then(|event| event.note.as_deref());
            let inherited = (stamp.finding != row.id).then(|| {
                (" Inherited from ", link(format!("/findings/{}", stamp.finding), format!("#{}", stamp.finding)), ".")
            });
            view! { <div><dt>{label}</dt><dd>{what}<span class="muted">{who}{time(stamp.at)}"."{inherited}</span>{note.map(markdown)}</dd></div> }.into_any()
        };
        let facts = &row.facts;
        let lines = [
            facts.regression.as_ref().map(|it| {
                line("Regression", format!("Back in {} after a fix.", it.value.revision).into_any(), &it.stamp)
            }),
            facts.fixed.as_ref().map(|it| {
                line(
                    if it.value.by_replay { "Replay" } else { "Re-run" },
                    format!("Fixed in {}.", it.value.revision).into_any(),
                    &it.stamp,
                )
            }),
            facts.verdict.as_ref().map(|it| line("Verdict", sentence(&it.value.describe()).into_any(), &it.stamp)),
            facts.decision.as_ref().map(|it| line("Decision", sentence(&it.value.describe()).into_any(), &it.stamp)),
            facts.submission.as_ref().map(|it| {
                let answer = it.value.answer.as_ref().map(|answer| format!(" “{answer}”")).unwrap_or_default();
                let answer = format!("{}.{answer}", it.value.state.label());
                let url = it.value.url.as_deref().map(|url| (" ", upstream_link(url)));
                line("Upstream", (answer, url).into_any(), &it.stamp)
            }),
        ];
        let lines: Vec<AnyView> = lines.into_iter().flatten().collect();
        ((!lines.is_empty()).then(|| view! { <dl class="standing">{lines}</dl> }), self.misplaced()).into_any()
    }

    pub(super) fn history(&self) -> AnyView {
        let entry = |event: &Event| {
            let other = event.finding.filter(|id| *id != self.dossier.row.id);
            view! {
                <li>
                    <p>
                        <b>{event.by.clone()}</b>
                        {format!(" {} ", event.change.describe())}
                        {other.map(|id| ("on ", link(format!("/findings/{id}"), format!("#{id}")), " "))}
                        <span class="muted">{time(event.at)}</span>
                    </p>
                    {event.note.as_deref().map(markdown)}
                </li>
            }
        };
        view! { <section><h3>"History"</h3><ol class="history">{self.dossier.history.iter().map(entry).collect_view()}</ol></section> }.into_any()
    }
}
