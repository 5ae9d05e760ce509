//! The forms on a finding's upstream page.

use casebook_model::{
    finding::FindingRow,
    ids::FindingId,
    job::JobKind,
    review::{Reason, SubmissionState},
    upstream::writing::{Description, Pitch},
};
use casebook_service::LinkRequest;
use leptos::prelude::*;

use super::Sheet;
use crate::{
    failure::Failure,
    form::Typed,
    ui::{
        fields::{area, choice, field, tick},
        links,
        widgets::{csrf, hidden, time},
    },
    visit::Visit,
};

pub fn offer_page(row: &FindingRow) -> String {
    links::with_query("/offers", &[("repo", &row.repo), ("finding", &row.id.to_string())])
}

/// Gives the page to go on to.
pub async fn perform(visit: &Visit, id: FindingId, form: &Typed) -> Result<String, Failure> {
    let (service, actor, text) = (visit.service(), &visit.actor, |name| form.get(name).to_owned());
    let done = match form.get("form") {
        "pitch" => {
            let pitch = Pitch {
                summary: text("summary"),
                reproduction: text("reproduction"),
                expected: text("expected"),
                actual: text("actual"),
                contract: form.text("contract"),
                in_practice: form.text("in_practice"),
                security: Some(form.is_ticked("security")),
            };
            service.set_pitch(actor, id, pitch).await?
        }
        "description" => {
            let (attested, signed_off_by) = (form.is_ticked("attested"), form.text("signed_off_by"));
            service
                .set_description(
                    actor,
                    id,
                    Description { title: text("title"), body: text("body"), attested, signed_off_by },
                )
                .await?
        }
        "link" => {
            let request =
                LinkRequest { url: text("url"), state: form.parsed("state")?, reason: form.parsed("reason")? };
            service.link_submission(actor, id, &request).await?
        }
        "reply" => service.reply(actor, id, form.get("reply")).await?,
        "again" => service.request_job(actor, id, JobKind::Send).await?,
        _ => return Err(Failure::malformed("it names no action")),
    };
    Ok(done.findings.first().filter(|_| form.is_ticked("offer")).map_or(links::upstream(id), offer_page))
}

impl Sheet<'_> {
    /// What was typed, if this is the form that was refused.
    fn typed(&self, name: &str) -> Option<Typed> {
        self.refused.as_ref().map(|it| &it.0).filter(|form| form.get("form") == name).cloned()
    }

    fn form(&self, name: &'static str, fields: Vec<AnyView>, buttons: AnyView) -> AnyView {
        let may = self.dossier.can_review;
        view! {
            <form method="post" action=links::upstream(self.dossier.row.id)>
                {csrf(&self.visit.guest)}
                {hidden("form", name)}
                <fieldset class="fields" disabled=!may>{fields}{may.then(|| view! { <div class="actions">{buttons}</div> })}</fieldset>
            </form>
        }
        .into_any()
    }

    pub(super) fn pitch_form(&self) -> AnyView {
        let saved = self.dossier.pitch.as_ref();
        let script = self.dossier.claim.script.clone().filter(|it| it.lines().count() <= 12);
        let blank = Pitch { reproduction: script.unwrap_or_default(), ..Pitch::default() };
        let pitch = Pitch { security: Some(self.preview.is_security), ..saved.map_or(blank, |it| it.value.clone()) };
        let form = self.typed("pitch").unwrap_or_else(|| Typed::of(&pitch));
        let line = |label, name, hint| field(label, name, form.get(name), hint);
        let fields = vec![
            line("Summary", "summary", "One sentence, in your own words. You vouch for the finding by writing it."),
            area("Reproduction", "reproduction", form.get("reproduction"), 5, "A few lines of code."),
            line("Expected", "expected", ""),
            line("Actual", "actual", ""),
            line(
                "Contract",
                "contract",
                "The promise that it breaks, and where it is made. If empty, the docstring is shown.",
            ),
            line(
                "Met in practice",
                "in_practice",
                "Where someone ran into it. If empty, the maintainer is told that nobody is known to have.",
            ),
            tick("It is a security problem", "security", form.is_ticked("security"), ""),
        ];
        let buttons = view! { <button class=saved.is_none().then_some("primary") name="offer" value="true">"Save and offer"</button><button>"Save the summary"</button> };
        let by = saved.map(|it| view! { <p class="muted small">{format!("By {}, ", it.by)}{time(it.at)}</p> });
        let is_open = self.typed("pitch").is_some() || self.dossier.row.facts.decision.is_none();
        view! { <details class="panel" open=is_open><summary><h2>"Summary for the maintainer"</h2>{by}</summary>{self.form("pitch", fields, buttons.into_any())}</details> }.into_any()
    }

    pub(super) fn description_form(&self) -> AnyView {
        let (saved, policy) = (self.dossier.description.as_ref(), &self.preview.policy);
        // Whoever saves it attests and signs for themselves.
        let is_own = saved.is_some_and(|it| it.by == self.visit.actor.name);
        let description = saved.map(|it| it.value.clone()).unwrap_or_default();
        let description = Description {
            attested: false,
            signed_off_by: description.signed_off_by.clone().filter(|_| is_own),
            ..description
        };
        let form = self.typed("description").unwrap_or_else(|| Typed::of(&description));
        let hint = match policy.human_description {
            true => "This project wants a person's words. Text from the agent's report is refused.",
            false => "Without one, Casebook writes it from the summary.",
        };
        let signing =
            "`Name <email>`. By it you certify the Developer Certificate of Origin, and become the commit's author.";
        let fields = vec![
            field("Title", "title", form.get("title"), ""),
            area("Description", "body", form.get("body"), 7, hint),
            policy
                .sign_off
                .then(|| field("Signed off by", "signed_off_by", form.get("signed_off_by"), signing))
                .into_any(),
            tick("I wrote this myself, and no model did", "attested", form.is_ticked("attested"), ""),
        ];
        let by = saved.map(|it| view! { <p class="muted small">{format!("By {}, ", it.by)}{time(it.at)}</p> });
        let form = self.form("description", fields, view! { <button>"Save the description"</button> }.into_any());
        let title = format!("Description of the {}", self.preview.parcel.kind.label());
        view! { <details class="panel" open=!self.is_sent()><summary><h2>{title}</h2>{by}</summary>{form}</details> }
            .into_any()
    }

    pub(super) fn reply_form(&self) -> AnyView {
        let form = self.typed("reply").unwrap_or_default();
        let fields = vec![area(
            "Reply",
            "reply",
            form.get("reply"),
            2,
            "It shows on the maintainer's link. Let them know that it is there.",
        )];
        let is_apt = self.dossier.can_review && !self.dossier.messages.is_empty();
        is_apt.then(|| self.form("reply", fields, view! { <button>"Reply"</button> }.into_any())).into_any()
    }

    pub(super) fn ask_again(&self) -> AnyView {
        let is_apt = self.dossier.can_review && self.dossier.has_forge && !self.preview.submissions.is_empty();
        is_apt
            .then(|| self.form("again", Vec::new(), view! { <button>"Ask the forge again"</button> }.into_any()))
            .into_any()
    }

    pub(super) fn link_form(&self) -> AnyView {
        let (typed, known) = (self.typed("link"), self.preview.submissions.iter().find_map(|it| it.url.as_deref()));
        let form = typed.clone().unwrap_or_else(|| Typed::of(&serde_json::json!({ "url": known })));
        let states = SubmissionState::ALL.iter().map(|it| (it.word(), it.label()));
        let reasons = Reason::ALL.iter().map(|it| (it.word(), it.label()));
        let fields = vec![
            field(
                "Address",
                "url",
                form.get("url"),
                "Of a pull request or an issue. One on the repo's forge is followed from then on.",
            ),
            choice("State", "state", form.get("state"), [("", "As it is")].into_iter().chain(states), ""),
            choice(
                "Why it was closed",
                "reason",
                form.get("reason"),
                [("", "Not known")].into_iter().chain(reasons),
                "",
            ),
        ];
        let title =
            if known.is_some() { "Record its outcome, or link another" } else { "Link one that was filed elsewhere" };
        let form = self.form("link", fields, view! { <button>"Save the link"</button> }.into_any());
        self.dossier
            .can_review
            .then(|| view! { <details class="fold" open=typed.is_some()><summary>{title}</summary>{form}</details> })
            .into_any()
    }
}
