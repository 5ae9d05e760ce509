//! What the desk starts with.

use casebook_api::findings::FindingRow;
use casebook_islands::desk::{Caller, Choice, Choices, Leftover, List, Opening, PlainForm, PlainForms, Receipt};
use casebook_model::{
    findings::review::{Family, Plan, Reason},
    ids::{ActionId, FindingId},
    version::Version,
};
use casebook_service::FindingDetail;
use serde::Deserialize;

use super::{Listing, backend::refusal};
use crate::{
    failure::Failure,
    form::{SHOWN, hidden_fields, shown_entry},
    to::{self, Href},
    visit::Visit,
};

#[derive(Deserialize)]
struct Address {
    finding: Option<FindingId>,
    done: Option<ActionId>,
}

/// `list` is `None` on a finding's own page.
pub async fn opening(
    listing: &Listing,
    list: Option<(List, Vec<FindingRow>)>,
    detail: Option<FindingDetail>,
) -> Result<Opening, Failure> {
    let Visit { guest, actor } = &listing.visit;
    let address = guest.query::<Address>()?;
    let (list, rows) = list.unzip();
    let rows = rows.unwrap_or_default();
    let receipt = match address.done {
        Some(id) => {
            listing.visit.service().review().action_summary(actor, id).await?.map(
                |(summary, is_undone)| match is_undone {
                    true => Receipt { summary: format!("Undone: {summary}"), action: None },
                    false => Receipt { summary, action: Some(id.0) },
                },
            )
        }
        None => None,
    };
    let seen: Vec<Version> = rows.iter().flat_map(|row| listing.seen(row)).collect();
    let forms = PlainForms {
        answer: detail.as_ref().map(|it| answer_form(listing, it, &rows)).unwrap_or_default(),
        bulk: plain_form(&listing.visit.at(listing.address.clone()), "bulk", to::verdicts(), &seen),
        undo: address.done.map(|id| plain_form(&listing.visit, "undo", to::undo(id), &[])).unwrap_or_default(),
        replays: to::replays().to_string(),
    };
    let feedback = guest.feedback.as_ref().filter(|it| ["answer", "bulk", "undo"].iter().any(|form| it.take(form)));
    Ok(Opening {
        caller: Caller {
            user: actor.user().map_or(0, |it| it.0),
            key: guest.key.clone(),
            address: listing.address.to_string(),
        },
        list,
        when_empty: None,
        pane: detail.map(|it| listing.pane(it)),
        is_reading: address.finding.is_some(),
        unseen: listing.unseen().into_iter().map(|it| it.0).collect(),
        choices: choices(),
        forms,
        receipt,
        leftover: feedback.map(|it| Leftover {
            refusal: it.failure.as_ref().map(refusal),
            note: it.typed.get("note").into(),
            selection: it.typed.ids("finding", |id| id).unwrap_or_default(),
        }),
    })
}

fn plain_form(visit: &Visit, name: &str, action: Href, seen: &[Version]) -> PlainForm {
    let mut hidden = hidden_fields(&visit.guest, name, seen);
    hidden.push((SHOWN.into(), shown_entry("note", "")));
    PlainForm { action: action.to_string(), hidden }
}

fn answer_form(listing: &Listing, detail: &FindingDetail, rows: &[FindingRow]) -> PlainForm {
    let FindingDetail { row, fix, .. } = detail;
    let mut form =
        plain_form(&listing.visit.at(listing.page_of(row)), "answer", to::finding(row.id), &listing.seen(row));
    let next =
        rows.iter().skip_while(|it| it.id != row.id).nth(1).map_or(listing.address.clone(), |it| listing.page_of(it));
    form.hidden.extend([("next".into(), next.to_string()), ("fix_version".into(), fix.version.to_string())]);
    form.hidden.extend(detail.replay_with_patch().map(|it| ("replay".into(), it.id.to_string())));
    form
}

fn choices() -> Choices {
    let choice = |key: char, word: &str, label: &str| Choice { word: word.into(), label: label.into(), key };
    let family = |family: &Family| {
        let reasons = Reason::offered().filter(|(_, reason)| reason.family() == *family);
        (family.label().to_owned(), reasons.map(|(key, it)| choice(key, it.word(), it.label())).collect())
    };
    Choices {
        reasons: Family::ALL.iter().map(family).collect(),
        plans: Plan::ALL.iter().zip('1'..).map(|(it, key)| choice(key, it.word(), it.label())).collect(),
    }
}
