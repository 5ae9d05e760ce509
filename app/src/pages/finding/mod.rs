//! One finding: the desk's right pane, and a page of its own.

mod answer_bar;
mod evidence;
mod group;
mod report;
mod score;
mod standing;
mod submit;
mod upstream;

use axum::{
    extract::Path,
    response::{Html, IntoResponse, Response},
};
use casebook_model::ids::FindingId;
use casebook_service::Dossier;
use leptos::prelude::*;

pub use self::{
    answer_bar::{reason_menu, verdict_button},
    submit::{act, receipt, respond, undo, verdict_request},
};
use crate::{
    failure::Reply,
    layout,
    ui::widgets::{csrf, hidden},
    visit::Visit,
};

pub struct Pane<'a> {
    pub visit: &'a Visit,
    pub dossier: &'a Dossier,
    /// Where a form leads without JavaScript: `next` after a verdict, and `back` otherwise.
    pub back: String,
    pub next: String,
    /// The note of a form that was refused.
    pub draft: String,
}

impl<'a> Pane<'a> {
    pub fn new(visit: &'a Visit, dossier: &'a Dossier) -> Self {
        let own = format!("/findings/{}", dossier.row.id);
        Self { visit, dossier, back: own.clone(), next: own, draft: String::new() }
    }

    /// What a reviewer needs first comes first; the agent's own argument comes last.
    pub fn view(&self) -> AnyView {
        let id = self.dossier.row.id;
        let sections = vec![
            self.header(),
            self.standing(),
            self.next_step(),
            self.refused_alike(),
            self.claim(),
            self.replay(),
            self.score(),
            self.triage(),
            self.tests(),
            self.fix(),
            self.group(),
            self.earlier_threads(),
            self.argument(),
            self.history(),
        ];
        view! {
            <article class="finding" data-finding=id.0>
                <div class="finding-body">{sections}</div>
                {self.answer_bar()}
            </article>
        }
        .into_any()
    }

    /// A form that acts on this finding.
    fn form(&self, id: Option<&'static str>, class: &'static str, fields: AnyView) -> AnyView {
        view! {
            <form id=id class=class method="post" action=format!("/findings/{}", self.dossier.row.id)>
                {csrf(&self.visit.guest)}
                {hidden("back", &self.back)}
                {fields}
            </form>
        }
        .into_any()
    }

    fn page(&self, above: AnyView) -> Response {
        let body = view! {
            <main id="main" class="desk single">
                <h1 class="unseen">{format!("Finding {}", self.dossier.row.id)}</h1>
                <button class="unseen" popovertarget="help" data-key="?" tabindex="-1">"Help"</button>
                <div class="detail">{above}<div id="pane" tabindex="-1">{self.view()}</div></div>
            </main>
        };
        self.visit.desk(&self.dossier.row.title, body.into_any())
    }
}

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let dossier = visit.service().dossier(&visit.actor, id).await?;
    let receipt = receipt(&visit).await?;
    Ok(Pane::new(&visit, &dossier).page(receipt))
}

/// The pane alone, which the desk fetches ahead of need.
pub async fn fragment(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let dossier = visit.service().dossier(&visit.actor, id).await?;
    Ok(Html(layout::to_html(|| Pane::new(&visit, &dossier).view())).into_response())
}
