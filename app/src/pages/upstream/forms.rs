//! The parts of the form on a finding's upstream page. The button that is pressed says which to save.

use casebook_model::{
    Time,
    finding::FindingRow,
    ids::FindingId,
    job::JobKind,
    review::{Reason, SubmissionState},
    upstream::{
        OutboxState, Outgoing,
        writing::{Description, Pitch},
    },
};
use casebook_service::LinkRequest;

use super::Case;
use crate::prelude::*;

const PITCH: &[&str] = &["summary", "reproduction", "expected", "actual", "contract", "in_practice", "security"];
const DESCRIPTION: &[&str] = &["title", "body", "attested", "signed_off_by"];
const LINK: &[&str] = &["url", "state", "reason"];

pub fn offer_page(row: &FindingRow) -> Href {
    to::offers().with("repo", &row.repo).with("finding", row.id)
}

pub async fn act(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let (service, actor, text) = (visit.service(), &visit.actor, |name| form.get(name).to_owned());
    let (done, saved) = match form.get("form") {
        "pitch" | "offer" => {
            let pitch = Pitch {
                summary: text("summary"),
                reproduction: text("reproduction"),
                expected: text("expected"),
                actual: text("actual"),
                contract: form.text("contract"),
                in_practice: form.text("in_practice"),
                security: Some(form.is_ticked("security")),
            };
            (service.set_pitch(actor, id, pitch).await?, PITCH)
        }
        "description" => {
            let (attested, signed_off_by) = (form.is_ticked("attested"), form.text("signed_off_by"));
            let description = Description { title: text("title"), body: text("body"), attested, signed_off_by };
            (service.set_description(actor, id, description).await?, DESCRIPTION)
        }
        "link" => {
            let request =
                LinkRequest { url: text("url"), state: form.parsed("state")?, reason: form.parsed("reason")? };
            (service.link_submission(actor, id, &request).await?, LINK)
        }
        "reply" => (service.reply(actor, id, form.get("reply")).await?, &["reply"][..]),
        "again" => (service.request_job(actor, id, JobKind::Send).await?, &[][..]),
        _ => return Err(Failure::invalid("the form names no action")),
    };
    let offered = done.findings.first().filter(|_| form.get("form") == "offer");
    Ok(Outcome::go(offered.map_or(to::upstream(id), offer_page)).having_saved(saved))
}

/// What the summary and the description hold before anything is typed.
pub(super) fn saved(Case { dossier, preview }: &Case) -> Typed {
    let script = dossier.claim.script.clone().filter(|it| it.lines().count() <= 12);
    let blank = Pitch { reproduction: script.unwrap_or_default(), ..Pitch::default() };
    let pitch = Pitch { security: Some(preview.is_security), ..dossier.pitch.clone().map_or(blank, |it| it.value) };
    // Whoever saves it attests and signs for themselves.
    let description = dossier.description.clone().map(|it| {
        let signed_off_by = it.value.signed_off_by.filter(|_| it.by == viewer().name());
        Description { attested: false, signed_off_by, ..it.value }
    });
    Typed([Typed::of(&pitch).0, Typed::of(&description).0].concat())
}

pub(super) fn versions(Case { dossier, preview }: &Case) -> Vec<Version> {
    let version = |it: &Outgoing| {
        let state = match it.state {
            OutboxState::Open => SubmissionState::Open,
            OutboxState::Merged => SubmissionState::Merged,
            OutboxState::Closed => SubmissionState::Closed,
            OutboxState::Held | OutboxState::Sending => return None,
        };
        Some(Version::submission(it.url.as_deref()?, state))
    };
    dossier.versions().into_iter().chain(preview.submissions.iter().filter_map(version)).collect()
}

/// A page that answers the form shows every part, since any may hold what was typed.
fn is_answer() -> bool {
    viewer().guest.feedback.is_some()
}

#[component]
fn Panel(
    title: String,
    written: Option<(String, Time)>,
    is_open: bool,
    may_edit: bool,
    children: Children,
) -> impl IntoView {
    let by = written.map(|(by, at)| view! { <p class="muted small">{format!("By {by}, ")}<Moment at /></p> });
    view! {
        <details class="panel" open=is_open || is_answer()>
            <summary><h2>{title}</h2>{by}</summary>
            <fieldset class="fields" disabled=!may_edit>{children()}</fieldset>
        </details>
    }
}

#[component]
pub(super) fn PitchFields(case: Arc<Case>) -> impl IntoView {
    let (written, may_edit) = (case.dossier.pitch.as_ref().map(|it| (it.by.clone(), it.at)), case.dossier.can_review);
    let look = written.is_none().then_some("primary");
    view! {
        <Panel title="Summary for the maintainer".into() written may_edit is_open=case.dossier.row.facts.decision.is_none()>
            <Field label="Summary" name="summary" hint="One sentence, in your own words. You vouch for the finding by writing it." />
            <TextArea label="Reproduction" name="reproduction" rows=5 is_code=true hint="A few lines of code." />
            <Field label="Expected" name="expected" />
            <Field label="Actual" name="actual" />
            <Field label="Contract" name="contract" hint="The promise that it breaks, and where it is made. If empty, the docstring is shown." />
            <Field label="Met in practice" name="in_practice"
                hint="Where someone ran into it. If empty, the maintainer is told that nobody is known to have." />
            <Tick label="It is a security problem" name="security" />
            <div class="actions" hidden=!may_edit>
                <button class=look name="form" value="offer">"Save and offer"</button>
                <button name="form" value="pitch">"Save the summary"</button>
            </div>
        </Panel>
    }
}

#[component]
pub(super) fn DescriptionFields(case: Arc<Case>) -> impl IntoView {
    let (written, may_edit) =
        (case.dossier.description.as_ref().map(|it| (it.by.clone(), it.at)), case.dossier.can_review);
    let hint = match case.preview.policy.human_description {
        true => "This project wants a person's words. Text from the agent's report is refused.",
        false => "Without one, Casebook writes it from the summary.",
    };
    let signing =
        "`Name <email>`. By it you certify the Developer Certificate of Origin, and become the commit's author.";
    let (title, is_open) = (format!("Description of the {}", case.preview.parcel.kind.label()), !case.is_sent());
    view! {
        <Panel title written may_edit is_open>
            <Field label="Title" name="title" />
            <TextArea label="Description" name="body" rows=7 hint />
            {case.preview.policy.sign_off.then(|| view! { <Field label="Signed off by" name="signed_off_by" hint=signing /> })}
            <Tick label="I wrote this myself, and no model did" name="attested" />
            <div class="actions" hidden=!may_edit><button name="form" value="description">"Save the description"</button></div>
        </Panel>
    }
}

#[component]
pub(super) fn ReplyFields() -> impl IntoView {
    view! {
        <div class="fields">
            <TextArea label="Reply" name="reply" rows=2 hint="It shows on the maintainer's link. Let them know that it is there." />
            <div class="actions"><button name="form" value="reply">"Reply"</button></div>
        </div>
    }
}

#[component]
pub(super) fn LinkFields(case: Arc<Case>) -> impl IntoView {
    let known = case.preview.submissions.iter().find_map(|it| it.url.clone());
    let title =
        if known.is_some() { "Record its outcome, or link another" } else { "Link one that was filed elsewhere" };
    let states = or_none("As it is", options(SubmissionState::ALL.iter().map(|it| (it, it.label()))));
    let reasons = or_none("Not known", options(Reason::ALL.iter().map(|it| (it, it.label()))));
    view! {
        <Fold title is_open=is_answer()>
            <div class="fields">
                <Field label="Address" name="url" value=known.unwrap_or_default()
                    hint="Of a pull request or an issue. One on the repo's forge is followed from then on." />
                <Choice label="State" name="state" options=states />
                <Choice label="Why it was closed" name="reason" options=reasons />
                <div class="actions"><button name="form" value="link">"Save the link"</button></div>
            </div>
        </Fold>
    }
}
