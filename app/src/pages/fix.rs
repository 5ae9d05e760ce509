//! Editing a finding's patch and regression test.

use casebook_api::versions;
use casebook_model::{
    findings::regression_test::RegressionTest,
    ids::FindingId,
    proof::{Fix, FixVersion},
};
use casebook_service::{FindingDetail, FixRequest};

use crate::prelude::*;

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let detail = visit.service().findings().detail(&visit.actor, id).await?;
    let versions = visit.service().proof().fixes(&visit.actor, id).await?;
    let title = format!("The fix of #{id}");
    let sent = detail.sent_fix_version;
    let detail = Arc::new(detail);
    Ok(visit.page(&title, || view! {
        <h1>{title.clone()}</h1>
        <p><a href=to::finding(id)><Spans text=&detail.row.title /></a></p>
        {detail.can_review.then(|| view! { <FixEditor detail /> })}
        <section><h2>"Versions"</h2>{versions.into_iter().map(|it| view! { <PastVersion it sent /> }).collect_view()}</section>
    }))
}

pub const FIELDS: &[&str] = &["patch", "code", "path"];

pub fn read(form: &Typed) -> FixRequest {
    let test =
        form.text("code").map(|_| RegressionTest { path: form.get("path").into(), code: form.get("code").into() });
    FixRequest { patch: Some(form.get("patch").into()), test, replaces: None }
}

pub async fn save(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let done = visit.service().proof().edit_fix(&visit.actor, id, read(&form)).await?;
    Ok(Outcome::telling(to::finding(id), &done.notices))
}

#[component]
fn PastVersion(it: FixVersion, sent: Option<u32>) -> impl IntoView {
    let by = it.by.map_or("the report's own".to_owned(), |name| format!("by {name}, "));
    view! {
        <details class="fold">
            <summary>{format!("Version {}: {by}", it.version)}{it.at.map(|at| view! { <Moment at /> })}<Badge label=(sent == Some(it.version)).then(|| Label::tag("in the pull request")) /></summary>
            {it.fix.patch.map(|code| view! { <CodeBlock title="Patch" code language="diff" /> })}
            {it.fix.test.map(|test| view! { <CodeBlock title=test.path code=test.code /> })}
        </details>
    }
}

#[component]
pub fn FixFields(detail: Arc<FindingDetail>) -> impl IntoView {
    let replayed = detail.current_replay().map(|it| &it.evidence);
    let Fix { patch, test } = detail.fix.fix.to_edit(&detail.claim, replayed);
    let about = match (&detail.fix.fix.test, replayed.and_then(|it| it.derived_test.as_ref()), &test) {
        (None, Some(_), _) => "Replay derived this one from the failure. Saving pins it as yours.",
        (None, None, Some(_)) => {
            "This is only a start, made from the report. Finish it as one plain test that fails without the patch, or clear it."
        }
        _ => "One plain test that fails without the patch, with no generators.",
    };
    let input =
        detail.claim.failing_input.as_ref().map(|input| format!(" The failing input was: {}", clipped(input, 200)));
    let (path, code) = test.map(|it| (it.path, it.code)).unwrap_or_default();
    view! {
        <TextArea label="Patch" name="patch" rows=16 is_code=true value=patch.unwrap_or_default()
            hint="A diff. It is placed by its content, so its line numbers need not be right." />
        <TextArea label="Regression test" name="code" rows=10 is_code=true value=code hint=format!("{about}{}", input.unwrap_or_default()) />
        <Field label="File for the test" name="path" value=path
            hint="A new file, such as `tests/test_split_remainder.py`. The test goes into one of the project's own files where it can; name one to choose." />
    }
}

#[component]
fn FixEditor(detail: Arc<FindingDetail>) -> impl IntoView {
    let id = detail.row.id;
    let version = detail.fix.version;
    view! {
        <Form action=to::fix(id) layout=Layout::Wide seen=vec![versions::fix(id, version)]>
            <FixFields detail />
            <div class="actions"><button class="primary">"Save and replay"</button><Link to=to::finding(id) text="Cancel" /></div>
        </Form>
    }
}
