//! What the report itself says.

use casebook_model::text::counted;
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    links,
    markdown::markdown,
    replay::contract,
    widgets::{code, link, sample_tag, spans, stage},
};

/// Text with code spans in it as such, and anything else as one piece of code.
fn value(text: &str) -> AnyView {
    if text.matches('`').count() >= 2 { spans(text) } else { view! { <code>{text.to_owned()}</code> }.into_any() }
}

impl Pane<'_> {
    pub(super) fn header(&self) -> AnyView {
        let (row, claim) = (&self.dossier.row, &self.dossier.claim);
        let severity = row.severity.map(|severity| format!("{} severity", severity.label()));
        let tags = severity.into_iter().chain(row.types.iter().map(|kind| kind.label().to_owned()));
        let source = self.dossier.has_source.then(|| {
            view! { <a href=format!("/findings/{}/source", row.id) title=row.source_name.clone()>"Source file"</a> }
        });
        view! {
            <header>
                <p class="meta">
                    {stage(row.stage)}
                    <a href=format!("/findings/{}", row.id) data-key="o">{format!("#{}", row.id)}</a>
                    <span>{link(links::repo(&row.repo), &row.repo)}{sample_tag(row.sample)}</span>
                    {self.dossier.revision.as_ref().map(|revision| view! { <span>{format!("at {revision}")}</span> })}
                    {row.run.map(|run| link(format!("/runs/{run}"), format!("Run {run}")))}
                    {source}
                    {(row.group_size > 1).then(|| view! { <b>{counted(row.group_size, "report")}</b> })}
                    {tags.map(|tag| view! { <span>{tag}</span> }).collect_view()}
                </p>
                <h2>{spans(&row.title)}</h2>
                {claim.target.as_deref().map(|target| view! { <p class="target">{value(target)}</p> })}
            </header>
        }
        .into_any()
    }

    pub(super) fn claim(&self) -> AnyView {
        let claim = &self.dossier.claim;
        let input = claim
            .failing_input
            .as_deref()
            .map_or_else(|| view! { <span class="unknown">"not given"</span> }.into_any(), value);
        let found = self.dossier.last_replay.as_ref().and_then(|it| it.evidence.contract.as_ref());
        view! {
            <div class="claim">
                <div>
                    {claim.summary.as_deref().map(markdown)}
                    <dl class="input"><dt>"Failing input"</dt><dd>{input}</dd></dl>
                </div>
                {found.map(contract)}
            </div>
        }
        .into_any()
    }

    pub(super) fn tests(&self) -> AnyView {
        let claim = &self.dossier.claim;
        let language = claim.language.as_deref().unwrap_or_default();
        let test = claim.property.as_ref().map_or("Property test".to_owned(), |name| format!("Property test: {name}"));
        let blocks = [
            ("Script", &claim.script, language),
            (&test, &claim.property_test, language),
            ("Output", &claim.output, ""),
            ("Seed", &claim.seed, ""),
            ("Replay with", &claim.replay_command, ""),
        ];
        let blocks =
            blocks.into_iter().filter_map(|(title, text, language)| Some(code(title, text.as_deref()?, language)));
        blocks.collect::<Vec<_>>().into_any()
    }

    pub(super) fn argument(&self) -> AnyView {
        let claim = &self.dossier.claim;
        let section = |title: &'static str, text: &Option<String>| {
            text.as_deref().map(|text| view! { <section><h3>{title}</h3>{markdown(text)}</section> })
        };
        (section("The agent on the fix", &claim.fix), section("The agent's argument", &claim.argument)).into_any()
    }
}
