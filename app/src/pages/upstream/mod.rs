//! A finding's way upstream: what people write for it, what would be sent, and what holds it.

mod fields;
pub mod forms;
mod holds;
mod messages;
mod threads;
mod waivers;

use axum::response::IntoResponse;
use casebook_api::upstream::OutboxState;
use casebook_islands::ReloadOnChange;
use casebook_model::{
    ids::FindingId,
    ingest::source::Source,
    jobs::JobKind,
    upstream::{
        gate::HoldKind,
        submission_draft::{Commit, SubmissionDraft},
    },
};
use casebook_service::{Export, FindingDetail, IssueText, Preview};

use self::{
    fields::{DescriptionFields, LinkFields, ReplyFields, SummaryFields, is_answer},
    holds::{Cures, Holds},
    messages::{Links, OpenMessages},
    threads::{Answer, Threads, Update},
    waivers::Waivers,
};
use super::download::attachment;
use crate::prelude::*;

/// All that the page shows.
pub struct Case {
    detail: Arc<FindingDetail>,
    preview: Preview,
}

impl Case {
    fn is_held_by(&self, kinds: &[HoldKind]) -> bool {
        let of_update = self.preview.update.iter().flat_map(|it| &it.holds);
        self.preview.holds.iter().chain(of_update).any(|hold| kinds.contains(&hold.kind))
    }

    fn is_sent(&self) -> bool {
        self.is_held_by(&[HoldKind::AlreadySent])
    }

    fn can_reply_on_link(&self) -> bool {
        self.detail.can_review && !self.preview.links.is_empty() && self.detail.messages.iter().any(|it| it.is_question)
    }

    /// What the server or a worker is about to do, after which the page is out of date. Empty if there is nothing.
    fn work_in_hand(&self) -> String {
        let is_replaying = self.detail.jobs.iter().any(|job| job.kind == JobKind::Replay && job.error.is_none());
        let is_sending = self.preview.holds.is_empty()
            || self.preview.submissions.iter().any(|line| {
                line.state == OutboxState::Sending || line.follow_ups.iter().any(|it| it.failure.is_none())
            });
        let work = [(is_replaying, "replay"), (is_sending, "send")];
        Vec::from_iter(work.into_iter().filter(|(is_in_hand, _)| *is_in_hand).map(|(_, name)| name)).join(" ")
    }
}

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let detail = Arc::new(visit.service().findings().detail(&visit.actor, id).await?);
    let case = Arc::new(Case { detail, preview: visit.service().upstream().preview(&visit.actor, id).await? });
    if visit.guest.wants_live_part {
        return Ok(case.work_in_hand().into_response());
    }
    Ok(visit.page(&format!("Upstream: {}", case.detail.row.title), || view! { <UpstreamPage case=case.clone() /> }))
}

pub async fn export(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let Export { title, body, patch } = visit.service().upstream().export_submission(&visit.actor, id).await?;
    let wants_text = visit.guest.here.get("part") == Some("text");
    let (ending, text) = match patch {
        Some(patch) if !wants_text => ("patch", patch),
        _ => ("md", format!("# {title}\n\n{body}\n")),
    };
    Ok(attachment(Source { name: format!("finding-{id}.{ending}"), bytes: text.into() }))
}

/// It is one form, so that saving one part never drops what was typed in another.
#[component]
fn UpstreamPage(case: Arc<Case>) -> impl IntoView {
    let row = case.detail.row.clone();
    let values = forms::saved(&case);
    let seen = forms::versions(&case);
    let work = case.work_in_hand();
    let url = to::upstream(row.id).with("live", true).to_string();
    // A reload would lose a link that is shown once, and what a refused form holds.
    let may_reload = !is_answer();
    view! {
        {(!work.is_empty()).then(|| view! { <ReloadOnChange url state=work may_reload /> })}
        <p class="meta"><Badge label=stage_label(row.stage) /><FindingLink id=row.id /><RepoLink name=row.repo /></p>
        <h1><Spans text=row.title /></h1>
        <Form action=to::upstream(row.id) layout=Layout::Stack values seen>
            <NoImplicitSubmit />
            <div class="halves">
                <div class="stack">
                    <OpenMessages case=case.clone() />
                    <Answer case=case.clone() />
                    <Conversation messages=case.detail.messages.clone() />
                    {case.can_reply_on_link().then(|| view! { <ReplyFields case=case.clone() /> })}
                    <Holds case=case.clone() />
                    <Links case=case.clone() />
                    <Waivers case=case.clone() />
                    <Threads case=case.clone() />
                    {(!case.is_sent()).then(|| view! { <DraftPreview case=case.clone() /> })}
                </div>
                <div class="stack">
                    <Update case=case.clone() />
                    <SummaryFields case=case.clone() />
                    <DescriptionFields case=case.clone() />
                    <div>
                        <Cures case=case.clone() />
                        <IssueCopy it=case.preview.issue.clone() />
                        {case.detail.can_review.then(|| view! { <LinkFields case=case.clone() /> })}
                    </div>
                    <Rules case=case.clone() />
                </div>
            </div>
            <Change case=case.clone() />
        </Form>
    }
}

#[component]
fn Rules(case: Arc<Case>) -> impl IntoView {
    let url = case.preview.policy.source_url.clone().or(case.preview.proposed.source_url.clone());
    url.map(|url| view! { <p class="muted small">"The project's rules: "<OutsideLink url /></p> })
}

/// The patch and the test that would be sent next, at the full width of the page.
#[component]
fn Change(case: Arc<Case>) -> impl IntoView {
    let evidence = case.detail.current_replay().map(|it| &it.evidence);
    let fitted = evidence.and_then(|it| it.fitting.as_ref()).map(|it| match &it.formatter {
        Some(name) => format!("This patch was applied to {}, and formatted with {name}", it.source),
        None => format!("This patch was applied to {}", it.source),
    });
    let notes = Vec::from_iter(fitted.iter().chain(evidence.iter().flat_map(|it| &it.notes)).map(|it| sentence(it)));
    let is_outdated = case.is_sent() && case.detail.sent_fix_version != Some(case.detail.fix.version);
    let title = if is_outdated { "The whole change, which has not been sent" } else { "The whole change" };
    let draft = case.preview.update.as_ref().map_or(&case.preview.parcel, |update| &update.parcel);
    let code = draft.commit.as_ref().map(Commit::diff).or(case.detail.fix.fix.patch.clone());
    let editor = to::fix(case.detail.row.id).with("from", "upstream");
    let edit = case
        .detail
        .can_review
        .then(|| view! { <Link look="button quiet" to=editor text="Edit the fix and its test" /> });
    let Some(code) = code else { return view! { <p>{edit}</p> }.into_any() };
    view! {
        <section id="change">
            <CodeBlock title code language="diff">{edit}</CodeBlock>
            <p class="muted small"><Spans text=notes.join(" ") /></p>
        </section>
    }
    .into_any()
}

#[component]
fn DraftPreview(case: Arc<Case>) -> impl IntoView {
    let SubmissionDraft { kind, title, body, commit } = case.preview.parcel.clone();
    let message = commit.as_ref().map(|it| it.message.clone());
    let question = case.preview.question.clone().map(|it| it.parcel);
    view! {
        <section class="stack">
            <h2>{format!("Preview of the {}", kind.label())}</h2>
            {message.is_some().then(|| view! { <p class="muted small"><a href="#change">"The change itself"</a>" is at the foot of this page."</p> })}
            <CodeBlock title code=body />
            {message.map(|code| view! { <CodeBlock title="Commit message" code /> })}
            {question.map(|it| view! { <Fold title="The issue that Ask on the forge would open"><CodeBlock title=it.title code=it.body /></Fold> })}
        </section>
    }
}

#[component]
fn IssueCopy(it: IssueText) -> impl IntoView {
    view! {
        <Fold title="Copy as issue">
            <div class="stack">
                {it.warnings.into_iter().map(|text| view! { <Notice tone=Tone::Warn text /> }).collect_view()}
                <CodeBlock title="Issue title" code=it.title />
                <CodeBlock title="Issue text" code=it.body />
            </div>
        </Fold>
    }
    .into_any()
}
