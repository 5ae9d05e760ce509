//! What people write on a finding's upstream page.

use casebook_model::{
    Time,
    findings::review::{Reason, SubmissionState},
    upstream::gate::HoldKind,
};

use super::{Case, forms::box_name};
use crate::prelude::*;

/// A page that answers the form shows every part, since any may hold what was typed.
pub(super) fn is_answer() -> bool {
    viewer().guest.feedback.is_some()
}

#[component]
fn Panel(
    id: &'static str,
    title: String,
    written: Option<(String, Time)>,
    is_open: bool,
    may_edit: bool,
    children: Children,
) -> impl IntoView {
    let by = written.map(|(by, at)| view! { <p class="muted small">{format!("By {by}, ")}<Moment at /></p> });
    view! {
        <details id=id class="panel" open=is_open || is_answer()>
            <summary><h2>{title}</h2>{by}</summary>
            <fieldset class="fields" disabled=!may_edit>{children()}</fieldset>
        </details>
    }
}

#[component]
pub(super) fn SummaryFields(case: Arc<Case>) -> impl IntoView {
    let written = case.detail.pitch.as_ref().map(|it| (it.by.clone(), it.at));
    let may_edit = case.detail.can_review;
    let is_open = case.preview.awaits_answer || case.is_held_by(&[HoldKind::Description, HoldKind::Security]);
    view! {
        <Panel id="pitch" title="Summary for the maintainer".into() written may_edit is_open>
            <Field label="Summary" name="summary" hint="One short sentence, in your own words. It becomes the title and the commit's subject. You vouch for the finding by writing it." />
            <Tick label="These are my own words" name="own_words" hint="Tick this if no model wrote the summary. Together with the facts below, it then serves as the description of the pull request." />
            <Facts case=case.clone() />
            <ProjectWishes case=case.clone() />
            <Asking case=case.clone() />
        </Panel>
    }
}

#[component]
fn Facts(case: Arc<Case>) -> impl IntoView {
    let has_facts = case.preview.draft.has_facts();
    let title =
        if has_facts && case.detail.pitch.is_none() { "The facts, filled in from its replay" } else { "The facts" };
    view! {
        <Fold title is_open=!has_facts || is_answer()>
            <div class="fields">
                <TextArea label="Reproduction" name="reproduction" rows=7 is_code=true hint="A few lines of code." />
                <Field label="Expected" name="expected" hint="Leave both empty if there are no values to show." />
                <Field label="Actual" name="actual" />
                <Field label="Seen on" name="versions" />
                <Field label="Contract" name="contract" hint="The promise that it breaks, and where it is made." />
                <Field label="Met in practice" name="in_practice"
                    hint="Where someone ran into it. If empty, the maintainer is told that nobody is known to have." />
            </div>
        </Fold>
        <Tick label="It is a security problem" name="security" />
    }
    .into_any()
}

#[component]
fn ProjectWishes(case: Arc<Case>) -> impl IntoView {
    let boxes = Vec::from_iter(case.preview.boxes.iter().map(|label| view! { <Tick label name=box_name(label) /> }));
    let changelog =
        case.preview.changelog.as_ref().map(|path| format!("Optional. One line, which goes into `{path}`."));
    view! {
        {changelog.map(|hint| view! { <Field label="Changelog entry" name="changelog" hint /> })}
        {(!boxes.is_empty()).then(|| view! {
            <Fold title="The tick boxes of the project's pull request template, which only a person may tick" is_open=true><div class="fields">{boxes}</div></Fold>
        })}
    }
    .into_any()
}

/// The ways in which a maintainer can be asked.
#[component]
fn Asking(case: Arc<Case>) -> impl IntoView {
    let facts = &case.detail.row.facts;
    let preview = &case.preview;
    let label = match (&facts.verdict, &facts.decision) {
        (None, _) => "Confirm, and make a private link",
        (_, Some(_)) => "Ask again, with a new link",
        _ => "Make a private link",
    };
    let offer = preview.awaits_answer.then(|| view! {
        <Notice tone=Tone::Warn text=preview.caution.clone() />
        <Field label="Maintainer's name" name="recipient" hint="The maintainer sees this name on the page that the link opens. A link that you gave them earlier also shows the current fix." />
        <MailField />
    });
    // Saving the summary cures what holds its words.
    let question = preview
        .question
        .as_ref()
        .map(|it| Vec::from_iter(it.holds.iter().filter(|it| it.kind != HoldKind::Description)));
    let obstacles = question.iter().flatten().map(
        |it| view! { <p class="muted small"><Spans text=format!("You cannot ask on the forge now. {}", it.why) /></p> },
    );
    view! {
        {offer}
        <div class="actions" hidden=!case.detail.can_review>
            {preview.awaits_answer.then(|| view! { <button class="primary" name="form" value="offer">{label}</button> })}
            {question.as_ref().is_some_and(Vec::is_empty).then(|| view! { <button name="form" value="ask">"Ask on the forge"</button> })}
            <button name="form" value="pitch">"Save the summary"</button>
        </div>
        {obstacles.collect_view()}
    }
    .into_any()
}

#[component]
pub(super) fn DescriptionFields(case: Arc<Case>) -> impl IntoView {
    let written = case.detail.description.as_ref().map(|it| (it.by.clone(), it.at));
    let may_edit = case.detail.can_review;
    let hint = match case.preview.policy.human_description {
        true => {
            "It takes the place of the summary and the facts. This project wants a person's words, so text from the agent's report is refused."
        }
        false => "Without one, Casebook writes it from the summary.",
    };
    let signing = "`Name <email>`. By signing off, you certify the Developer Certificate of Origin, and become the commit's author.";
    let title = format!("Description of the {}", case.preview.parcel.kind.label());
    let is_open = !case.is_sent() && (written.is_some() || case.preview.policy.sign_off);
    view! {
        <Panel id="description" title written may_edit is_open>
            <Field label="Title" name="title" />
            <TextArea label="Description" name="body" rows=7 hint />
            {case.preview.policy.sign_off.then(|| view! { <Field label="Signed off by" name="signed_off_by" hint=signing /> })}
            <Tick label="I wrote this myself, and no model did" name="attested" />
            <div class="actions" hidden=!may_edit><button name="form" value="description">"Save the description"</button></div>
        </Panel>
    }
}

#[component]
pub(super) fn ReplyFields(case: Arc<Case>) -> impl IntoView {
    let mut askers: Vec<&String> = Vec::new();
    for it in case.detail.messages.iter().rev().filter(|it| it.is_question) {
        askers.extend((!askers.contains(&&it.by)).then_some(&it.by));
    }
    let last = askers.first().map(|it| it.to_string()).unwrap_or_default();
    let options = options(askers.iter().map(|it| (it, it)));
    view! {
        <div class="fields">
            <Choice label="To" name="to" options value=last />
            <TextArea label="Reply" name="reply" rows=2 hint="Only that maintainer sees your reply, on their private link. Let them know that it is there." />
            <div class="actions"><button name="form" value="reply">"Reply"</button></div>
        </div>
    }
}

#[component]
pub(super) fn LinkFields(case: Arc<Case>) -> impl IntoView {
    let known = case.preview.submissions.iter().find_map(|it| it.url.clone());
    let title = if known.is_some() {
        "Record how it ended, or link another pull request or issue"
    } else {
        "Link a pull request or issue that was filed elsewhere"
    };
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
