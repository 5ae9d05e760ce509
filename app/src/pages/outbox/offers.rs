//! Making and revoking maintainers' links.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    access::Ability,
    finding::FindingRow,
    ids::{FindingId, OfferId},
    upstream::offer::{Message, Offer},
};
use casebook_service::OfferRequest;
use leptos::prelude::*;
use serde::Deserialize;

use super::{frame, narrowed};
use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted},
    ui::{
        links,
        table::Table,
        widgets::{code, csrf, empty, link, post_button, spans, time, total},
    },
    visit::Visit,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OfferForm {
    finding: Vec<FindingId>,
    recipient: String,
    days: Option<u16>,
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, &visit.guest.query()?, None, None).await
}

pub async fn create(visit: Visit, Posted(form): Posted<OfferForm>) -> Reply {
    let request = OfferRequest { findings: form.finding.clone(), recipient: form.recipient.clone(), days: form.days };
    match visit.service().create_offer(&visit.actor, &request).await {
        Ok(new) => {
            let address = format!("{}{}", visit.service().public_url().unwrap_or(&visit.guest.origin), new.path);
            let title = format!("Send this link to {} yourself. It is not shown again.", new.offer.recipient);
            page(&visit, &OfferForm::default(), Some(code(&title, &address, "")), None).await
        }
        Err(error) => page(&visit, &form, None, Some(&error.into())).await,
    }
}

pub async fn revoke(visit: Visit, Path(id): Path<OfferId>, _: Posted<Empty>) -> Reply {
    visit.service().revoke_offer(&visit.actor, id).await?;
    Ok(Redirect::to("/offers").into_response())
}

fn new_offer(visit: &Visit, rows: &[FindingRow], live: &[&Offer], form: &OfferForm) -> AnyView {
    let line = |row: &FindingRow| {
        let with = live.iter().find(|it| it.findings.contains(&row.id)).map(|it| format!("with {}", it.recipient));
        view! {
            <li>
                <input type="checkbox" name="finding" value=row.id.0 checked=form.finding.contains(&row.id) aria-label=format!("Offer #{}", row.id) />
                {total(row)}
                <div><a href=links::upstream(row.id)>{spans(&row.title)}</a>{with.map(|text| view! { <span class="tag">{text}</span> })}</div>
            </li>
        }
    };
    let repo = rows.first().map(|row| row.repo.clone()).unwrap_or_default();
    let is_ours = rows.iter().any(|row| form.finding.contains(&row.id)) || form.finding.is_empty();
    view! {
        <form class="stack" method="post" action=visit.guest.here().to_owned()>
            {csrf(&visit.guest)}
            <h2>{format!("Ready for the maintainers of {repo}")}</h2>
            <ul class="lines">{rows.iter().map(line).collect_view()}</ul>
            <div class="inline">
                <label>"Maintainer's name" <input name="recipient" required maxlength="200" value=is_ours.then(|| form.recipient.clone()) /></label>
                <label>"Days it works" <input class="short" type="number" name="days" min="1" max="90" value=form.days.unwrap_or(14) /></label>
                <button class="primary">"Make a private link"</button>
            </div>
        </form>
    }
    .into_any()
}

async fn page(visit: &Visit, form: &OfferForm, made: Option<AnyView>, failure: Option<&Failure>) -> Reply {
    let mut all = visit.service().offers(&visit.actor, narrowed(visit)?.as_deref()).await?;
    let repos = visit.service().repos(&visit.actor).await?;
    let may_offer =
        |name: &str| repos.iter().any(|repo| repo.name == name && visit.actor.can(Ability::Review, repo.id));
    let is_live = |it: &Offer| !it.revoked && it.expires_at > visit.service().now();
    let live: Vec<&Offer> = all.offers.iter().filter(|it| is_live(it)).collect();
    all.ready.retain(|row| may_offer(&row.repo));
    all.ready.sort_by(|a, b| a.repo.cmp(&b.repo));
    let forms =
        all.ready.chunk_by(|a, b| a.repo == b.repo).map(|rows| new_offer(visit, rows, &live, form)).collect_view();
    let question = |it: &Message| view! { <li><div><a href=links::upstream(it.finding)>{format!("{} on #{}: {}", it.by, it.finding, it.text)}</a></div><span class="muted">{time(it.at)}</span></li> };
    let questions = (!all.questions.is_empty())
        .then(|| view! { <section><h2>"Questions that await a reply"</h2><ul class="lines">{all.questions.iter().map(question).collect_view()}</ul></section> });
    let table = Table::new("Links", &all.offers)
        .plain("For", |it| it.recipient.clone().into_any())
        .plain("Repo", |it| link(links::repo(&it.repo), &it.repo))
        .plain("Findings", |it| {
            it.findings.iter().map(|id| (link(links::upstream(*id), format!("#{id}")), " ")).collect_view().into_any()
        })
        .plain("Made", |it| (time(it.created_at), format!(" by {}", it.created_by)).into_any())
        .plain("Works until", |it| if it.revoked { "revoked".into_any() } else { time(it.expires_at) })
        .plain("Action", |it| {
            (is_live(it) && may_offer(&it.repo))
                .then(|| post_button(&visit.guest, format!("/offers/{}/revoke", it.id), "Revoke", "quiet"))
                .into_any()
        });
    let advice = view! { <p>"Open a "{link(links::search("is:confirmed"), "confirmed finding")}" and write its summary for maintainers. It then shows here."</p> };
    let body = view! {
        {made}
        {questions}
        {if all.ready.is_empty() { empty("Nothing is ready to offer", advice.into_any()) } else { forms.into_any() }}
        {(!all.offers.is_empty()).then(|| view! { <section><h2>"Links"</h2>{table.view()}</section> })}
    };
    Ok(frame(visit, "Offers", failure, body.into_any()))
}
