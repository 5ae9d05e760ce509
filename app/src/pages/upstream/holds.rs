//! What holds a finding back, each with its cure.

use casebook_api::repos::settings::Section;
use casebook_model::{
    findings::review::Stage,
    jobs::JobKind,
    upstream::gate::{Hold, HoldKind},
};

use super::{Case, fields::is_answer};
use crate::{pages::settings::policy::PolicyFields, prelude::*};

fn cure(case: &Case, hold: &Hold) -> Option<AnyView> {
    let detail = &case.detail;
    let repo = &case.detail.row.repo;
    let button = |value: &'static str, label: &'static str| {
        detail.can_review.then(|| view! { <button class="quiet" name="form" value=value>{label}</button> }.into_any())
    };
    let link = |to: Href, text: &'static str| Some(view! { <Link look="button quiet" to text /> }.into_any());
    let jump =
        |to: &'static str, text: &'static str| Some(view! { <a class="button quiet" href=to>{text}</a> }.into_any());
    let is_waiting = detail.jobs.iter().any(|job| job.kind == JobKind::Replay && job.error.is_none());
    let needs_edit = detail.current_replay().is_some_and(|replay| {
        [&replay.evidence.patch, &replay.evidence.latest_patch].into_iter().flatten().any(|it| it.clean().is_none())
    });
    match hold.kind {
        HoldKind::Evidence if is_waiting => {
            let text = detail.worker_trouble.clone().unwrap_or("A replay of this fix is queued or running.".into());
            Some(view! { <div class="muted"><Spans text /></div> }.into_any())
        }
        HoldKind::Evidence if needs_edit && detail.can_review => {
            link(to::fix(detail.row.id).with("from", "upstream"), "Edit the fix")
        }
        HoldKind::Evidence if detail.fix.fix.patch.is_some() => button("replay", "Replay"),
        HoldKind::NotAccepted if case.preview.awaits_answer => jump("#pitch", "Ask the maintainer"),
        HoldKind::Description if case.preview.policy.sign_off || detail.description.is_some() => {
            jump("#description", "Write the description")
        }
        HoldKind::Description | HoldKind::Security => jump("#pitch", "Go to the summary"),
        HoldKind::Test if detail.can_review => link(to::fix(detail.row.id).with("from", "upstream"), "Write the test"),
        HoldKind::Failed => button("again", "Try again"),
        HoldKind::Challenge => link(to::finding(detail.row.id), "See the evidence"),
        HoldKind::Rejected => link(to::finding(detail.row.id), "See the verdict"),
        HoldKind::Policy if case.preview.stop.is_some() => link(to::section(repo, Section::Policy), "See the stop"),
        HoldKind::Policy | HoldKind::Pace if !detail.can_decide => {
            link(to::section(repo, Section::Policy), "See the policy")
        }
        _ => None,
    }
}

#[component]
pub(super) fn HoldLines(case: Arc<Case>, holds: Vec<Hold>) -> impl IntoView {
    let line = |it: &Hold| view! { <li><div><Spans text=&it.why /></div>{cure(&case, it)}</li> };
    view! { <ul class="lines plain">{holds.iter().map(line).collect_view()}</ul> }.into_any()
}

#[component]
pub(super) fn Holds(case: Arc<Case>) -> impl IntoView {
    let detail = &case.detail;
    let preview = &case.preview;
    let is_declined = detail.row.stage == Stage::Declined;
    let title = match (case.is_sent(), preview.holds.is_empty()) {
        (true, _) => "This fix was sent, and is not sent again",
        (false, true) => "This finding is about to be sent",
        (false, false) if is_declined => "Why this is not sent",
        (false, false) => "Why this has not been sent yet",
    };
    let export = || to::upstream_export(detail.row.id);
    let exports = (detail.can_review && case.is_held_by(&[HoldKind::NoForge])).then(|| view! {
        <div class="actions">
            {preview.parcel.commit.is_some().then(|| view! { <Link look="button primary" to=export() text="Download the patch for git am" /> })}
            <Link look="button" to=export().with("part", "text") text="Download the title and description" />
        </div>
    });
    let is_plain = case.is_sent()
        && preview.submissions.first().is_some_and(|it| it.state != casebook_api::upstream::OutboxState::Closed);
    (!is_plain).then(|| view! { <section><h2>{title}</h2><HoldLines case=case.clone() holds=preview.holds.clone() />{exports}</section> }).into_any()
}

/// Each is open if it is what a hold calls for.
#[component]
pub(super) fn Cures(case: Arc<Case>) -> impl IntoView {
    let may_change_policy = case.detail.can_decide && case.preview.stop.is_none();
    let policy = (may_change_policy && case.is_held_by(&[HoldKind::Policy, HoldKind::Pace])).then(|| view! {
        <Fold title="Change this repo's policy" is_open=is_answer()>
            <div class="fields"><PolicyFields /><div class="actions"><button name="form" value="policy">"Save the policy"</button></div></div>
        </Fold>
    });
    view! { {policy}{(!case.detail.has_forge && !case.preview.is_sample).then(|| view! { <ForgeCure case /> })} }
        .into_any()
}

#[component]
fn ForgeCure(case: Arc<Case>) -> impl IntoView {
    let to = to::section(&case.detail.row.repo, Section::Forge);
    let is_open = case.is_held_by(&[HoldKind::NoForge]) || is_answer();
    let proposed = if viewer().can_everywhere(Ability::Manage) { case.preview.proposed.forge.clone() } else { None };
    let proposed = proposed.map(|forge| {
        let token = view! { <Field label="Token" name="token" kind=Kind::Secret autocomplete="new-password" hint="This token will be used for every repo on this forge, and is stored encrypted." /> };
        view! {
            <p>"According to its own files, this repo is hosted at "<OutsideLink url=forge.place().unwrap_or_default() />"."</p>
            {(!forge.has_token).then_some(token)}
            <div class="actions"><button name="form" value="forge">"Use this forge"</button></div>
        }
    });
    view! {
        <Fold title="No forge is set up, so you download the patch and send it yourself" is_open>
            <div class="fields">{proposed}<p><Link to text="The forge's settings" /></p></div>
        </Fold>
    }
}
