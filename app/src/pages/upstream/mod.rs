//! A finding's way upstream: what people write for it, what would be sent, and what holds it.

pub mod forms;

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

use self::forms::{DescriptionFields, LinkFields, PitchFields, ReplyFields};
use super::{
    download::attachment,
    outbox::{Whereabouts, state_label},
};
use crate::prelude::*;

/// All that the page shows.
pub struct Case {
    dossier: Dossier,
    preview: Preview,
}

impl Case {
    fn is_sent(&self) -> bool {
        self.preview.holds.iter().any(|hold| hold.kind == HoldKind::AlreadySent)
    }

    fn remedy(&self, hold: &Hold) -> Option<(Href, &'static str)> {
        let row = &self.dossier.row;
        match hold.kind {
            HoldKind::NotAccepted if self.dossier.pitch.is_some() => Some((forms::offer_page(row), "Offer it")),
            HoldKind::Test | HoldKind::Evidence => Some((to::fix(row.id), "The fix")),
            HoldKind::Policy | HoldKind::Pace => Some((to::section(&row.repo, Section::Policy), "The policy")),
            HoldKind::NoForge => Some((to::section(&row.repo, Section::Forge), "The forge")),
            _ => None,
        }
    }
}

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let dossier = visit.service().dossier(&visit.actor, id).await?;
    let case = Arc::new(Case { dossier, preview: visit.service().preview(&visit.actor, id).await? });
    Ok(visit.page(&format!("Upstream: {}", case.dossier.row.title), || view! { <UpstreamPage case=case.clone() /> }))
}

pub async fn export(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let Export { title, body, patch } = visit.service().export_submission(&visit.actor, id).await?;
    let wants_text = visit.guest.here.get("part") == Some("text");
    let (ending, text) =
        patch.filter(|_| !wants_text).map_or(("md", format!("# {title}\n\n{body}\n")), |patch| ("patch", patch));
    Ok(attachment(Source { name: format!("finding-{id}.{ending}"), bytes: text.into() }))
}

/// It is one form, so that saving one part never drops what was typed in another.
#[component]
fn UpstreamPage(case: Arc<Case>) -> impl IntoView {
    let (row, values, seen) = (case.dossier.row.clone(), forms::saved(&case), forms::versions(&case));
    view! {
        <p class="meta"><Badge label=stage_label(row.stage) /><FindingLink id=row.id /><RepoLink name=row.repo /></p>
        <h1><Spans text=row.title /></h1>
        <Form action=to::upstream(row.id) layout=Layout::Stack values seen>
            <NoImplicitSubmit />
            <div class="halves">
                <div class="stack">
                    <Standing case=case.clone() />
                    <Conversation messages=case.dossier.messages.clone() />
                    {(case.dossier.can_review && !case.dossier.messages.is_empty()).then(ReplyFields)}
                    {(!case.is_sent()).then(|| view! { <ParcelPreview case=case.clone() /> })}
                    {case.dossier.can_review.then(|| view! { <LinkFields case=case.clone() /> })}
                </div>
                <div class="stack"><PitchFields case=case.clone() /><DescriptionFields case=case.clone() /></div>
            </div>
        </Form>
    }
}

#[component]
fn Standing(case: Arc<Case>) -> impl IntoView {
    let (dossier, Preview { holds, submissions, policy, parcel, .. }) = (&case.dossier, &case.preview);
    let title = match (case.is_sent(), holds.is_empty()) {
        (true, _) => "Upstream",
        (false, true) => "Nothing holds it: it is about to be sent",
        (false, false) => "Why it is held",
    };
    let sent =
        |it: &Outgoing| view! { <li><div><Whereabouts it=it.clone() /></div><Badge label=state_label(it) /></li> };
    let hold = |it: &Hold| {
        view! {
            <li><div><Spans text=&it.why /></div>{case.remedy(it).map(|(to, text)| view! { <Link look="button quiet" to text /> })}</li>
        }
    };
    let holds = holds.iter().filter(|_| !case.is_sent() || submissions.is_empty());
    let export = || to::upstream_export(dossier.row.id);
    let exports = (dossier.can_review && holds.clone().any(|hold| hold.kind == HoldKind::NoForge)).then(|| view! {
        <div class="actions">
            {parcel.commit.is_some().then(|| view! { <Link look="button primary" to=export() text="Download the patch for git am" /> })}
            <Link look="button" to=export().with("part", "text") text="Download its text" />
        </div>
    });
    let may_ask = dossier.can_review && dossier.has_forge && !submissions.is_empty();
    view! {
        <section>
            <h2>{title}</h2>
            <ul class="lines plain">{submissions.iter().map(sent).collect_view()}{holds.map(hold).collect_view()}</ul>
            {exports}
            {may_ask.then(|| view! { <div class="actions"><button name="form" value="again">"Ask the forge again"</button></div> })}
            {policy.source_url.as_ref().map(|url| view! { <p class="muted small">"The project's rules: "<OutsideLink url /></p> })}
        </section>
    }
}

#[component]
fn ParcelPreview(case: Arc<Case>) -> impl IntoView {
    let parcel = &case.preview.parcel;
    view! {
        <section>
            <h2>{format!("Preview of the {}", parcel.kind.label())}</h2>
            <CodeBlock title=&parcel.title code=&parcel.body />
            {parcel.commit.as_ref().map(|it| view! {
                <CodeBlock title="Commit message" code=&it.message />
                <CodeBlock title="The whole change" code=it.diff() language="diff" />
            })}
        </section>
    }
}
