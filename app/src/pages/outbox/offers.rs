//! Making and revoking maintainers' links.

use casebook_model::{
    Time,
    finding::FindingRow,
    ids::{FindingId, OfferId},
    upstream::offer::{Message, Offer},
};
use casebook_service::{OfferRequest, Offers};
use serde::Deserialize;

use super::{Heading, narrowed};
use crate::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    /// Those that start out ticked.
    finding: Vec<FindingId>,
}

/// The names of the repos in which the visitor is a reviewer.
pub(super) async fn reviewed_repos(visit: &Visit) -> Result<Vec<String>, Failure> {
    let repos = visit.service().repos(&visit.actor).await?;
    Ok(repos.into_iter().filter(|it| visit.actor.can(Ability::Review, it.id)).map(|it| it.name).collect())
}

pub async fn show(visit: Visit) -> Reply {
    let all = visit.service().offers(&visit.actor, narrowed(&visit.guest)).await?;
    let (repos, ticked) = (reviewed_repos(&visit).await?, visit.guest.query::<Address>()?.finding);
    Ok(visit.page("Offers", || view! { <OffersPage all repos ticked now=visit.service().now() /> }))
}

pub async fn create(visit: Visit, form: Typed) -> Handled {
    let findings = form.ids("finding", FindingId)?;
    let request = OfferRequest { findings, recipient: form.get("recipient").into(), days: form.number("days")? };
    let new = visit.service().create_offer(&visit.actor, &request).await?;
    let title = format!("Send this link to {} yourself. It is not shown again.", new.offer.recipient);
    let value = format!("{}{}", visit.guest.home(), new.path);
    Ok(Outcome::show(visit.guest.here.without("finding"), Receipt::Secret { title, value }))
}

pub async fn revoke(visit: Visit, Path(id): Path<OfferId>, form: Typed) -> Handled {
    visit.service().revoke_offer(&visit.actor, id).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::offers)))
}

/// `repos` are those whose findings the viewer can offer.
#[component]
fn OffersPage(all: Offers, repos: Vec<String>, ticked: Vec<FindingId>, now: Time) -> impl IntoView {
    let Offers { offers, mut ready, questions } = all;
    let live: Vec<Offer> = offers.iter().filter(|it| !it.revoked && it.expires_at > now).cloned().collect();
    let revocable = live.iter().filter(|it| repos.contains(&it.repo)).map(|it| it.id).collect();
    ready.retain(|row| repos.contains(&row.repo));
    ready.sort_by(|a, b| a.repo.cmp(&b.repo));
    let form = |rows: &[FindingRow]| {
        let live = live.iter().filter(|it| it.repo == rows[0].repo).cloned().collect();
        view! { <NewOffer repo=rows[0].repo.clone() rows=rows.to_vec() live ticked=ticked.clone() /> }
    };
    view! {
        <Heading title="Offers" />
        {(!questions.is_empty()).then(|| view! { <Questions questions /> })}
        {ready.chunk_by(|a, b| a.repo == b.repo).map(form).collect_view()}
        {ready.is_empty().then(|| view! {
            <EmptyState title="Nothing is ready to offer">
                "Open a "<a href=to::search("is:confirmed")>"confirmed finding"</a>" and write its summary for maintainers. It then shows here."
            </EmptyState>
        })}
        {(!offers.is_empty()).then(|| view! { <Links offers revocable /> })}
    }
}

#[component]
fn Questions(questions: Vec<Message>) -> impl IntoView {
    let line = |it: Message| {
        view! {
            <li>
                <div><Link to=to::upstream(it.finding) text=format!("{} on #{}: {}", it.by, it.finding, it.text) /></div>
                <span class="muted"><Moment at=it.at /></span>
            </li>
        }
    };
    view! { <section><h2>"Questions that await a reply"</h2><ul class="lines">{questions.into_iter().map(line).collect_view()}</ul></section> }
}

#[component]
fn NewOffer(repo: String, rows: Vec<FindingRow>, live: Vec<Offer>, ticked: Vec<FindingId>) -> impl IntoView {
    let line = move |row: FindingRow| {
        let with =
            live.iter().find(|it| it.findings.contains(&row.id)).map(|it| Label::tag(format!("with {}", it.recipient)));
        view! {
            <li>
                <RowTick name="finding" id=row.id.0 label=format!("Offer #{}", row.id) is_ticked=ticked.contains(&row.id) />
                <Badge label=total_label(&row) />
                <div><a href=to::upstream(row.id)><Spans text=row.title /></a><Badge label=with /></div>
            </li>
        }
    };
    view! {
        <Form action=viewer().guest.here.clone() layout=Layout::Stack hidden=vec![("repo", repo.clone())]>
            <h2>{format!("Ready for the maintainers of {repo}")}</h2>
            <ul class="lines">{rows.into_iter().map(line).collect_view()}</ul>
            <div class="inline">
                <Field label="Maintainer's name" name="recipient" required=true />
                <Field label="Days it works" name="days" kind=Kind::Number value="14" />
                <button class="primary">"Make a private link"</button>
            </div>
        </Form>
    }
}

#[component]
fn Links(offers: Vec<Offer>, revocable: Vec<OfferId>) -> impl IntoView {
    let finding = |id: &FindingId| view! { <Link to=to::upstream(*id) text=format!("#{id}") />" " };
    let columns = Columns::of(&offers)
        .plain("For", |it| it.recipient.clone())
        .plain("Repo", |it| view! { <RepoLink name=&it.repo /> })
        .plain("Findings", |it| it.findings.iter().map(finding).collect_view())
        .plain("Made", |it| view! { <Moment at=it.created_at />{format!(" by {}", it.created_by)} })
        .plain("Works until", |it| view! { <Moment at=(!it.revoked).then_some(it.expires_at) absent="revoked" /> })
        .plain("Action", |it| {
            revocable.contains(&it.id).then(|| view! { <PostButton action=to::revoke_offer(it.id) label="Revoke" /> })
        });
    view! { <section><h2>"Links"</h2><Table name="Links" columns /></section> }
}
