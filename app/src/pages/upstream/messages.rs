//! What maintainers have said of the finding, and who has a private link to it.

use casebook_api::history::Event;
use casebook_model::upstream::offer::Offer;

use super::Case;
use crate::prelude::*;

/// What keeps this finding in the inbox.
#[component]
pub(super) fn OpenMessages(case: Arc<Case>) -> impl IntoView {
    let open = &case.preview.open_messages;
    let last = open.last()?.id;
    let line = |event: &Event| view! { <p><Spans text=event.as_message() /></p> };
    Some(view! {
        <section class="notice warn">
            <div class="stack">
                <h2>"Nobody has dealt with this yet"</h2>
                {open.iter().map(line).collect_view()}
                {case.detail.can_review.then(|| view! {
                    <div class="actions">
                        <button name="form" value=format!("done {last}")>"Done"</button>
                        <span class="muted small">"This takes it out of the inbox. So does a reply in the place where it was said."</span>
                    </div>
                })}
            </div>
        </section>
    })
}

#[component]
pub(super) fn Links(case: Arc<Case>) -> impl IntoView {
    let line = |link: &Offer| {
        view! {
            <li>
                <div>
                    {format!("{} has a private link from {}, which works until ", link.recipient, link.created_by)}
                    <Moment at=link.expires_at />". Once it is revoked, they cannot read your replies."
                </div>
                {case.detail.can_review.then(|| view! { <button class="quiet" name="form" value=format!("revoke {}", link.id)>"Revoke"</button> })}
            </li>
        }
    };
    let links = &case.preview.links;
    (!links.is_empty()).then(|| view! { <ul class="lines plain">{links.iter().map(line).collect_view()}</ul> })
}
