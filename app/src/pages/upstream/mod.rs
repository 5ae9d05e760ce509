//! A finding's way upstream: what people write for it, what would be sent, and what holds it.

mod forms;

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    ids::FindingId,
    settings::Section,
    source::Source,
    upstream::{
        Outgoing,
        gate::{Hold, HoldKind},
    },
};
use casebook_service::{Dossier, Export, Preview};
use leptos::prelude::*;
use serde::Deserialize;

use super::{
    download::attachment,
    outbox::{state, whereabouts},
};
use crate::{
    failure::{Failure, Reply},
    form::{Posted, Typed},
    ui::{
        links,
        widgets::{alert, code, conversation, link, spans, stage, upstream_link, with_status},
    },
    visit::Visit,
};

struct Sheet<'a> {
    visit: &'a Visit,
    dossier: Dossier,
    preview: Preview,
    /// The form that was refused, and why.
    refused: Option<(Typed, Failure)>,
}

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    page(&visit, id, None).await
}

pub async fn act(visit: Visit, Path(id): Path<FindingId>, Posted(form): Posted<Typed>) -> Reply {
    match forms::perform(&visit, id, &form).await {
        Ok(to) => Ok(Redirect::to(&to).into_response()),
        Err(failure) => page(&visit, id, Some((form, failure))).await,
    }
}

#[derive(Deserialize)]
pub struct Part {
    part: Option<String>,
}

pub async fn export(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let Export { title, body, patch } = visit.service().export_submission(&visit.actor, id).await?;
    let wants_text = visit.guest.query::<Part>()?.part.is_some_and(|part| part == "text");
    let (ending, text) =
        patch.filter(|_| !wants_text).map_or(("md", format!("# {title}\n\n{body}\n")), |patch| ("patch", patch));
    Ok(attachment(Source { name: format!("finding-{id}.{ending}"), bytes: text.into() }))
}

async fn page(visit: &Visit, id: FindingId, refused: Option<(Typed, Failure)>) -> Reply {
    let dossier = visit.service().dossier(&visit.actor, id).await?;
    let it = Sheet { visit, dossier, preview: visit.service().preview(&visit.actor, id).await?, refused };
    let (row, failure) = (&it.dossier.row, it.refused.as_ref().map(|refused| &refused.1));
    let body = view! {
        <p class="meta">{stage(row.stage)}{link(format!("/findings/{id}"), format!("#{id}"))}{link(links::repo(&row.repo), &row.repo)}</p>
        <h1>{spans(&row.title)}</h1>
        {alert(failure)}
        <div class="halves">
            <div class="stack">{vec![it.standing(), conversation(&it.dossier.messages), it.reply_form(), it.parcel(), it.link_form()]}</div>
            <div class="stack">{it.pitch_form()}{it.description_form()}</div>
        </div>
    };
    Ok(with_status(visit.page(&format!("Upstream: {}", row.title), body.into_any()), failure))
}

impl Sheet<'_> {
    fn is_sent(&self) -> bool {
        self.preview.holds.iter().any(|hold| hold.kind == HoldKind::AlreadySent)
    }

    fn hold(&self, hold: &Hold) -> AnyView {
        let row = &self.dossier.row;
        let remedy = match hold.kind {
            HoldKind::NotAccepted if self.dossier.pitch.is_some() => Some((forms::offer_page(row), "Offer it")),
            HoldKind::Test | HoldKind::Evidence => Some((format!("/findings/{}/fix", row.id), "The fix")),
            HoldKind::Policy | HoldKind::Pace => Some((links::settings(&row.repo, Section::Policy), "The policy")),
            HoldKind::NoForge => Some((links::settings(&row.repo, Section::Forge), "The forge")),
            _ => None,
        };
        view! { <li><div>{spans(&hold.why)}</div>{remedy.map(|(href, label)| view! { <a class="button quiet" href=href>{label}</a> })}</li> }.into_any()
    }

    fn standing(&self) -> AnyView {
        let Preview { holds, submissions, policy, parcel, .. } = &self.preview;
        let sent = |it: &Outgoing| view! { <li><div>{whereabouts(it)}</div>{state(it)}</li> };
        let title = match (self.is_sent(), holds.is_empty()) {
            (true, _) => "Upstream",
            (false, true) => "Nothing holds it: it is about to be sent",
            (false, false) => "Why it is held",
        };
        let holds = holds.iter().filter(|_| !self.is_sent() || submissions.is_empty());
        let export = format!("{}/export", links::upstream(self.dossier.row.id));
        let may_export = self.dossier.can_review && holds.clone().any(|hold| hold.kind == HoldKind::NoForge);
        let exports = may_export.then(|| view! {
            <div class="actions">
                {parcel.commit.is_some().then(|| view! { <a class="button primary" href=export.clone()>"Download the patch for git am"</a> })}
                <a class="button" href=format!("{export}?part=text")>"Download its text"</a>
            </div>
        });
        view! {
            <section>
                <h2>{title}</h2>
                <ul class="lines plain">{submissions.iter().map(sent).collect_view()}{holds.map(|hold| self.hold(hold)).collect_view()}</ul>
                {exports}
                {self.ask_again()}
                {policy.source_url.as_deref().map(|url| view! { <p class="muted small">"The project's rules: "{upstream_link(url)}</p> })}
            </section>
        }
        .into_any()
    }

    fn parcel(&self) -> AnyView {
        let parcel = &self.preview.parcel;
        let commit = parcel
            .commit
            .as_ref()
            .map(|it| (code("Commit message", &it.message, ""), code("The whole change", &it.diff(), "diff")));
        let preview = view! { <section><h2>{format!("Preview of the {}", parcel.kind.label())}</h2>{code(&parcel.title, &parcel.body, "")}{commit}</section> };
        (!self.is_sent()).then_some(preview).into_any()
    }
}
