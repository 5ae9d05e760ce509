//! Making and revoking maintainers' links.

use std::collections::BTreeMap;

use casebook_api::findings::FindingRow;
use casebook_model::{
    Time,
    findings::replay_summary::TestOutcome,
    ids::{FindingId, OfferId},
    upstream::offer::{Message, Offer},
};
use casebook_service::{NewOffer, OfferRequest, Offers};
use serde::Deserialize;

use super::{Heading, narrowed};
use crate::{form::filled, prelude::*};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    /// Those that start out ticked.
    finding: Vec<FindingId>,
}

/// The names of the repos in which the visitor is a reviewer.
pub(super) async fn reviewed_repos(visit: &Visit) -> Result<Vec<String>, Failure> {
    let repos = visit.service().repos().list(&visit.actor).await?;
    Ok(repos.into_iter().filter(|it| visit.actor.can(Ability::Review, it.id)).map(|it| it.name).collect())
}

pub async fn show(visit: Visit) -> Reply {
    let all = visit.service().offers().list(&visit.actor, narrowed(&visit.guest)).await?;
    let repos = reviewed_repos(&visit).await?;
    let ticked = visit.guest.query::<Address>()?.finding;
    Ok(visit.page("Ask maintainers", || view! { <OffersPage all repos ticked now=visit.service().now() /> }))
}

const SUMMARY: &str = "summary-";

pub fn receipt(guest: &Guest, new: &NewOffer) -> Receipt {
    let title = match &new.mailed_to {
        Some(address) => format!("This link is being mailed to {address}. It is not shown again."),
        None => format!("Send this link to {} yourself. It is not shown again.", new.offer.recipient),
    };
    let title = [&[title], &new.notices[..]].concat().join(" ");
    Receipt::Secret { title, value: format!("{}{}", guest.home(), new.path) }
}

/// A finding whose summary was typed is offered, ticked or not.
pub async fn create(visit: Visit, form: Typed) -> Handled {
    let typed =
        |(name, text): &(String, String)| Some((FindingId(name.strip_prefix(SUMMARY)?.parse().ok()?), filled(text)?));
    let (summaries, mut findings): (BTreeMap<_, _>, _) =
        (form.0.iter().filter_map(typed).collect(), form.ids("finding", FindingId)?);
    let unticked = Vec::from_iter(summaries.keys().filter(|id| !findings.contains(id)).copied());
    findings.extend(unticked);
    let recipient = form.get("recipient").into();
    let days = form.number("days")?;
    let attested = form.is_ticked("attested");
    let request = OfferRequest {
        findings,
        recipient,
        days,
        summaries,
        attested,
        mail_to: form.text("mail_to"),
        ..OfferRequest::default()
    };
    let new = visit.service().offers().create_offer(&visit.actor, &request).await?;
    Ok(Outcome::show(visit.guest.here.clone().without("finding"), receipt(&visit.guest, &new)))
}

pub async fn revoke(visit: Visit, Path(id): Path<OfferId>, form: Typed) -> Handled {
    visit.service().offers().revoke_offer(&visit.actor, id).await?;
    Ok(Outcome::go(form.page().unwrap_or_else(to::offers)))
}

/// `repos` are those whose findings the viewer can offer.
#[component]
fn OffersPage(all: Offers, repos: Vec<String>, ticked: Vec<FindingId>, now: Time) -> impl IntoView {
    let Offers { offers, mut ready, unwritten, questions } = all;
    let blank = Vec::from_iter(unwritten.iter().map(|row| row.id));
    ready.extend(unwritten);
    let live: Vec<Offer> = offers.iter().filter(|offer| offer.works_at(now)).cloned().collect();
    let revocable = live.iter().filter(|it| repos.contains(&it.repo)).map(|it| it.id).collect();
    ready.retain(|row| repos.contains(&row.repo));
    ready.sort_by(|a, b| a.repo.cmp(&b.repo));
    let form = |rows: &[FindingRow]| {
        let live = live.iter().filter(|it| it.repo == rows[0].repo).cloned().collect();
        view! { <OfferForm repo=rows[0].repo.clone() rows=rows.to_vec() blank=blank.clone() live ticked=ticked.clone() /> }
    };
    view! {
        <Heading title="Ask maintainers" />
        {(!questions.is_empty()).then(|| view! { <Questions questions /> })}
        {ready.chunk_by(|a, b| a.repo == b.repo).map(form).collect_view()}
        {ready.is_empty().then(|| view! {
            <EmptyState title="No finding is ready to show to a maintainer">
                "A "<a href=to::search("is:confirmed")>"confirmed finding"</a>" shows here once it is proved, or has a summary for maintainers."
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

/// Those in `blank` have no summary yet.
#[component]
fn OfferForm(
    repo: String,
    rows: Vec<FindingRow>,
    blank: Vec<FindingId>,
    live: Vec<Offer>,
    ticked: Vec<FindingId>,
) -> impl IntoView {
    let has_blank = rows.iter().any(|row| blank.contains(&row.id));
    let line = move |row: FindingRow| {
        let with = live
            .iter()
            .find(|it| it.findings.contains(&row.id))
            .map(|it| Label::tag(format!("{} has a link", it.recipient)));
        let has_test = row.replay.as_ref().is_some_and(|it| it.regression_test == TestOutcome::Holds);
        let untested = (!has_test).then(|| Label::mark(Tone::Warn, "No working regression test"));
        let edited = row.facts.decision.is_some().then(|| Label::tag("edited since it was accepted"));
        let summary = blank.contains(&row.id).then(|| view! {
            <Field label=format!("Summary of #{}", row.id) name=format!("{SUMMARY}{}", row.id) placeholder="One sentence, in your own words" />
        });
        view! {
            <li>
                <RowTick name="finding" id=row.id.0 label=format!("Ask about #{}", row.id) is_ticked=ticked.contains(&row.id) />
                <Badge label=total_label(&row) />
                <div><a href=to::upstream(row.id)><Spans text=row.title /></a><Badge label=with /><Badge label=edited />" "<Badge label=untested />{summary}</div>
            </li>
        }
    };
    view! {
        <Form action=viewer().guest.here.clone() layout=Layout::Stack hidden=vec![("repo", repo.clone())]>
            <h2>{format!("Ready for the maintainers of {repo}")}</h2>
            <ul class="lines">{rows.into_iter().map(line).collect_view()}</ul>
            {has_blank.then(|| view! {
                <Tick label="I wrote these summaries myself, and no model did" name="attested"
                    hint="Each summary, with the facts from the finding's replay, then becomes the description of the pull request." />
            })}
            <div class="inline">
                <Field label="Maintainer's name" name="recipient" required=true />
                <MailField />
                <Field label="Days until the link expires" name="days" kind=Kind::Number value="14" />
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
