//! One finding: what the desk's right pane shows of it, and a page of its own.

mod check;
mod evidence;
mod fix;
mod group;
mod report;
mod score;
mod standing;
mod upstream;

use casebook_islands::desk::Desk;
use casebook_model::ids::FindingId;
use casebook_service::FindingDetail;

use self::{check::*, evidence::*, fix::*, group::*, report::*, score::*, standing::*, upstream::*};
use crate::{
    desk::{Listing, opening},
    prelude::*,
};

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let detail = visit.service().findings().detail(&visit.actor, id).await?;
    let title = detail.row.title.clone();
    let opening = opening(&Listing::of(&visit)?, None, Some(detail)).await?;
    Ok(visit.desk(
        &title,
        || view! { <h1 class="unseen">{format!("Finding {id}")}</h1><Desk opening>{None::<String>}</Desk> },
    ))
}

/// Its text alone, with no document around it.
pub async fn fragment(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let detail = visit.service().findings().detail(&visit.actor, id).await?;
    let seen = detail.row.versions();
    Ok(visit.at(to::finding(id)).fragment(|| {
        view! {
            <article class="finding" data-finding=id.0 inner_html=sections(detail, seen).concat()></article>
        }
    }))
}

/// The finding that is being rendered, and the versions of it that its reader has seen.
#[derive(Clone)]
struct Shown {
    id: FindingId,
    seen: Vec<Version>,
}

/// As HTML, and always as many. What a reviewer needs first comes first; the agent's own argument comes last.
pub fn sections(detail: FindingDetail, seen: Vec<Version>) -> Vec<String> {
    provide_context(Shown { id: detail.row.id, seen });
    let detail = Arc::new(detail);
    let it = || detail.clone();
    vec![
        view! { <Heading detail=it() /> }.to_html(),
        view! { <Standing detail=it() /> }.to_html(),
        view! { <Misplaced detail=it() /><ProposedMerges detail=it() /><NextStep detail=it() /><RefusedAlike detail=it() /> }.to_html(),
        view! { <ScoreCard detail=it() /> }.to_html(),
        view! { <Summary detail=it() /> }.to_html(),
        view! { <CurrentPatch detail=it() /> }.to_html(),
        view! { <LastReplay detail=it() /> }.to_html(),
        view! { <Checks detail=it() /> }.to_html(),
        view! { <RegressionTestBlock detail=it() /> }.to_html(),
        view! { <Tests detail=it() /> }.to_html(),
        view! { <Group detail=it() /> }.to_html(),
        view! { <Threads detail=it() /> }.to_html(),
        view! { <Argument detail=it() /> }.to_html(),
        view! { <History detail=it() /> }.to_html(),
    ]
}

/// A form that acts on the finding. Its buttons are named `do`, and have a `casebook_islands::desk::Action` as value.
#[component]
fn FindingForm(
    #[prop(into)] name: String,
    #[prop(optional)] hidden: Vec<(&'static str, String)>,
    children: Children,
) -> impl IntoView {
    let Shown { id, seen } = expect_context();
    view! { <Form action=to::finding(id) name seen hidden>{children()}</Form> }.into_any()
}
