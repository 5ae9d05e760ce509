//! What the form on a finding's upstream page holds, and what its buttons do. The one that is pressed says which part
//! to save.

use casebook_api::{
    upstream::{OutboxState, Outgoing},
    versions,
};
use casebook_model::{
    findings::review::SubmissionState,
    ids::{EventId, FindingId, OfferId},
    jobs::JobKind,
    upstream::{
        forge::ForgeSettings,
        policy::Policy,
        submission_draft::Commit,
        waiver::Waiver,
        writing::{Description, MaintainerSummary},
    },
};
use casebook_service::{Done, FollowUpRequest, LinkRequest, OfferRequest};

use super::{Case, waivers};
use crate::{
    pages::{outbox::offers::receipt, settings::policy},
    prelude::*,
};

const PITCH: &[&str] = &[
    "summary",
    "reproduction",
    "expected",
    "actual",
    "contract",
    "in_practice",
    "security",
    "versions",
    "changelog",
    "own_words",
];
const DESCRIPTION: &[&str] = &["title", "body", "attested", "signed_off_by"];
const LINK: &[&str] = &["url", "state", "reason"];

/// The name of the control for one of the template's boxes.
pub(super) fn box_name(label: &str) -> String {
    format!("box{}", Version::of("box", &label).0)
}

/// Saves the summary, and goes on to whatever else the button says.
async fn pitch(visit: &Visit, id: FindingId, form: &Typed, action: &str) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let text = |name| form.get(name).to_owned();
    let mut ticked = service.upstream().preview(actor, id).await?.boxes;
    let boxes = Vec::from_iter(ticked.iter().map(|label| box_name(label)));
    ticked.retain(|label| form.is_ticked(&box_name(label)));
    let mut fields = Vec::from_iter(PITCH.iter().copied().chain(boxes.iter().map(String::as_str)));
    let pitch = MaintainerSummary {
        summary: text("summary"),
        reproduction: text("reproduction"),
        expected: text("expected"),
        actual: text("actual"),
        contract: form.text("contract"),
        in_practice: form.text("in_practice"),
        security: Some(form.is_ticked("security")),
        versions: form.text("versions"),
        attested: form.is_ticked("own_words"),
        changelog: form.text("changelog"),
        ticked,
    };
    // One that is only passed on stays its author's.
    let is_new = action == "pitch" || pitch.summary.is_empty() || fields.iter().any(|name| form.is_edited(name));
    let pitch = is_new.then_some(pitch);
    let outcome = if action == "offer" {
        fields.extend(["recipient", "mail_to"]);
        let request = OfferRequest {
            findings: vec![id],
            recipient: text("recipient"),
            pitches: pitch.map(|it| (id, it)).into_iter().collect(),
            confirm: true,
            mail_to: form.text("mail_to"),
            ..OfferRequest::default()
        };
        Outcome::show(to::upstream(id), receipt(&visit.guest, &service.offers().create_offer(actor, &request).await?))
    } else {
        if let Some(pitch) = pitch {
            service.write_ups().set_summary(actor, id, pitch).await?;
        }
        if action == "ask" {
            service.upstream().ask_on_forge(actor, id).await?;
        }
        Outcome::go(to::upstream(id))
    };
    Ok(outcome.having_saved(&fields))
}

async fn settings(visit: &Visit, id: FindingId, form: &Typed, action: &str) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let repo = service.findings().detail(actor, id).await?.row.repo;
    if action == "policy" {
        service.repos().set_policy(actor, &repo, &policy::read(form)?).await?;
        let fields = Typed::of(&Policy::default());
        return Ok(Outcome::go(to::upstream(id)).having_saved(&Vec::from_iter(fields.0.iter().map(|it| it.0.as_str()))));
    }
    let proposed = service.upstream().proposed_settings(actor, &repo).await?.forge;
    let proposed = proposed.filter(|it| form.seen().is_none_or(|seen| seen.contains(&Version::of("proposal", it))));
    let proposed = proposed
        .ok_or_else(|| Failure::invalid("the repo's forge, or what is proposed for it, has changed; look again"))?;
    let actor = casebook_model::access::Actor { seen: None, ..actor.clone() };
    let saved =
        service.upstream().set_forge(&actor, &repo, ForgeSettings { token: form.secret("token"), ..proposed }).await?;
    Ok(Outcome::telling(to::upstream(id), &saved.warnings).having_saved(&[]))
}

pub async fn act(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let service = visit.service();
    let actor = &visit.actor;
    let text = |name| form.get(name).to_owned();
    let (action, subject) = form.get("form").split_once(' ').unwrap_or((form.get("form"), ""));
    let follow_up = async |request| service.upstream().follow_up(actor, id, request).await;
    let (done, saved): (Done, &[&str]) = match action {
        "pitch" | "offer" | "ask" => return pitch(&visit, id, &form, action).await,
        "policy" | "forge" => return settings(&visit, id, &form, action).await,
        "description" => {
            let attested = form.is_ticked("attested");
            let signed_off_by = form.text("signed_off_by");
            let description = Description { title: text("title"), body: text("body"), attested, signed_off_by };
            (service.write_ups().set_description(actor, id, description).await?, DESCRIPTION)
        }
        "link" => {
            let request =
                LinkRequest { url: text("url"), state: form.parsed("state")?, reason: form.parsed("reason")? };
            (service.upstream().link_submission(actor, id, &request).await?, LINK)
        }
        "unlink" => (service.upstream().unlink_submission(actor, id, subject).await?, &[]),
        "waive" => (waivers::waive(&visit, id, &form).await?, waivers::FIELDS),
        "unwaive" => {
            let challenge = subject.parse().map_err(Failure::invalid)?;
            (service.upstream().withdraw_waiver(actor, id, challenge).await?, &[])
        }
        "reply" => (
            service.write_ups().reply(actor, id, form.get("reply"), form.text("to").as_deref()).await?,
            &["reply", "to"],
        ),
        "comment" => {
            (follow_up(FollowUpRequest::Reply { text: text("text"), url: Some(subject.into()) }).await?, &["text"])
        }
        "withdraw" => (
            follow_up(FollowUpRequest::Withdraw { text: form.text("text"), url: Some(subject.into()) }).await?,
            &["text"],
        ),
        "push" => {
            (follow_up(FollowUpRequest::Push { fix_version: subject.parse().map_err(Failure::invalid)? }).await?, &[])
        }
        "rebase" => (follow_up(FollowUpRequest::Rebase).await?, &[]),
        "done" => {
            service.inbox().mark_done(actor, EventId(subject.parse().map_err(Failure::invalid)?)).await?;
            return Ok(Outcome::go(to::upstream(id)).having_saved(&[]));
        }
        "revoke" => {
            service.offers().revoke_offer(actor, OfferId(subject.parse().map_err(Failure::invalid)?)).await?;
            return Ok(Outcome::go(to::upstream(id)).having_saved(&[]));
        }
        "again" => (service.jobs().request_job(actor, id, JobKind::Send).await?, &[]),
        "replay" => (service.jobs().request_job(actor, id, JobKind::Replay).await?, &[]),
        _ => return Err(Failure::invalid("the form names no action")),
    };
    Ok(Outcome::telling(to::upstream(id), &done.notices).having_saved(saved))
}

/// What the controls hold before anything is typed. Whoever saves a text attests and signs for themselves.
pub(super) fn saved(Case { detail, preview }: &Case) -> Typed {
    let is_mine = |by: &str| by == viewer().name();
    let mut pitch = Typed::of(&MaintainerSummary { security: Some(preview.is_security), ..preview.draft.clone() });
    pitch.0.retain(|it| it.0 != "attested");
    let own_words =
        detail.pitch.as_ref().filter(|it| it.value.attested && is_mine(&it.by)).map(|_| "own_words".to_owned());
    pitch.0.extend(
        preview.draft.ticked.iter().map(|label| box_name(label)).chain(own_words).map(|name| (name, "true".into())),
    );
    let description = detail.description.clone().map(|it| {
        let signed_off_by = if is_mine(&it.by) { it.value.signed_off_by } else { None };
        Description { attested: false, signed_off_by, ..it.value }
    });
    let challenge = preview.open_challenges.first().map(|result| ("challenge".to_owned(), result.name.to_string()));
    Typed([pitch.0, Vec::from_iter(challenge), Typed::of(&description).0, Typed::of(&preview.policy).0].concat())
}

pub(super) fn versions(Case { detail, preview }: &Case) -> Vec<Version> {
    let version = |it: &Outgoing| {
        let state = match it.state {
            OutboxState::Open => SubmissionState::Open,
            OutboxState::Merged => SubmissionState::Merged,
            OutboxState::Closed => SubmissionState::Closed,
            OutboxState::Held | OutboxState::Sending => return None,
        };
        Some(versions::submission(it.url.as_deref()?, state))
    };
    let others = [
        Some(Version::of("policy", &preview.policy)),
        preview.proposed.forge.as_ref().map(|it| Version::of("proposal", it)),
        preview.update.as_ref().and_then(|it| it.parcel.commit.as_ref()).map(Commit::version),
    ];
    detail
        .versions()
        .into_iter()
        .chain(others.into_iter().flatten())
        .chain(preview.open_challenges.iter().map(|result| Version::of("challenge", result)))
        .chain(preview.open_messages.iter().map(|event| versions::message(event.id)))
        .chain(preview.waivers.iter().map(Waiver::version))
        .chain(preview.submissions.iter().filter_map(version))
        .collect()
}
