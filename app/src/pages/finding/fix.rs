//! The finding's fix: its patch, and its regression test.

use casebook_model::proof::{FittedTest, Placement};
use casebook_service::FindingDetail;

use crate::prelude::*;

#[component]
pub fn CurrentPatch(detail: Arc<FindingDetail>) -> impl IntoView {
    let version = &detail.fix;
    let page = to::fix(detail.row.id);
    let Some(written) = version.fix.patch.clone() else {
        let write = detail.can_review.then(|| view! { " "<Link to=page text="Write a fix" /> });
        return Either::Left(view! { <p class="muted">"This report has no patch."{write}</p> });
    };
    let evidence = detail.current_replay().map(|replay| &replay.evidence);
    let code = evidence.and_then(|it| it.outgoing_patch()).unwrap_or(&written).to_owned();
    let repaired = match evidence.and_then(|it| it.placement()) {
        Some(Placement::Applied { repairs, .. }) if !repairs.is_empty() => {
            let repairs = sentence(&repairs.join("; "));
            Some(view! {
                <Fold title="Casebook repaired this patch so that it applies">
                    <p class="muted small">{repairs}</p>
                    <CodeBlock title="The patch as it was written" code=written language="diff" />
                </Fold>
            })
        }
        _ => None,
    };
    let title = match &version.by {
        Some(by) => format!("The fix: version {}, by {by}", version.version),
        None => "The proposed fix".to_owned(),
    };
    let text = if detail.can_review { "Edit the fix" } else { "Earlier versions" };
    Either::Right(view! {
        <section class="patch">
            <CodeBlock title code language="diff"><Link look="button quiet" to=page text /></CodeBlock>
            {repaired}
        </section>
    })
}

#[component]
pub fn RegressionTestBlock(detail: Arc<FindingDetail>) -> impl IntoView {
    let pinned = detail.fix.fix.test.as_ref();
    let test = match detail.current_replay() {
        Some(replay) => replay.evidence.outgoing_test(pinned),
        None => pinned.cloned().map(FittedTest::as_written),
    };
    let page = to::fix(detail.row.id);
    let Some(test) = test else {
        let is_due = detail.can_review && detail.fix.fix.patch.is_some();
        let write =
            view! { <p class="muted">"The fix has no regression test yet. "<Link to=page text="Write one" /></p> };
        return Either::Left(is_due.then_some(write));
    };
    let author = if pinned.is_none() { ", written by Casebook from the failure" } else { "" };
    let (title, code, language) = match test {
        FittedTest::NewFile { test } => (format!("Regression test{author}: {}", test.path), test.code, test.path),
        FittedTest::Joined { patch, .. } => (format!("Regression test{author}"), patch, "diff".into()),
    };
    let edit = detail.can_review.then(|| view! { <Link look="button quiet" to=page text="Edit the test" /> });
    Either::Right(view! { <CodeBlock title code language>{edit}</CodeBlock> })
}
