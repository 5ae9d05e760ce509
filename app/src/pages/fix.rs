//! Editing a finding's patch and regression test.

use casebook_model::{
    ids::FindingId,
    replay::{FixVersion, RegressionTest, draft_test},
};
use casebook_service::{Dossier, FixRequest};

use crate::prelude::*;

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let (dossier, versions) =
        (visit.service().dossier(&visit.actor, id).await?, visit.service().fixes(&visit.actor, id).await?);
    let title = format!("The fix of #{id}");
    Ok(visit.page(&title, || view! {
        <h1>{title.clone()}</h1>
        <p><a href=to::finding(id)><Spans text=&dossier.row.title /></a></p>
        {dossier.can_review.then(|| view! { <FixEditor dossier /> })}
        <section><h2>"Versions"</h2>{versions.into_iter().map(|it| view! { <PastVersion it /> }).collect_view()}</section>
    }))
}

pub async fn save(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let test =
        form.text("code").map(|_| RegressionTest { path: form.get("path").into(), code: form.get("code").into() });
    let request = FixRequest { patch: Some(form.get("patch").into()), test, replaces: None };
    visit.service().edit_fix(&visit.actor, id, request).await?;
    Ok(Outcome::go(to::finding(id)))
}

#[component]
fn PastVersion(it: FixVersion) -> impl IntoView {
    let by = it.by.map_or("the report's own".to_owned(), |name| format!("by {name}, "));
    view! {
        <details class="fold">
            <summary>{format!("Version {}: {by}", it.version)}{it.at.map(|at| view! { <Moment at /> })}</summary>
            {it.fix.patch.map(|code| view! { <CodeBlock title="Patch" code language="diff" /> })}
            {it.fix.test.map(|test| view! { <CodeBlock title=test.path code=test.code /> })}
        </details>
    }
}

#[component]
fn FixEditor(dossier: Dossier) -> impl IntoView {
    let (id, FixVersion { version, fix, .. }) = (dossier.row.id, dossier.fix.clone());
    let replayed = dossier.current_replay().map(|it| &it.evidence);
    let derived = replayed.and_then(|it| it.derived_test.clone());
    let (test, about) = match (fix.test, derived, draft_test(&dossier.claim)) {
        (None, test @ Some(_), _) => (test, "Replay derived this one from the failure. Saving pins it as yours."),
        (None, None, test @ Some(_)) => (
            test,
            "This is only a start, made from the report. Finish it as one plain test that fails without the patch, or clear it.",
        ),
        (test, ..) => (test, "One plain test that fails without the patch, with no generators."),
    };
    let patch = replayed.and_then(|it| it.clean_patch()).map(str::to_owned).or(fix.patch).unwrap_or_default();
    let input =
        dossier.claim.failing_input.as_ref().map(|input| format!(" The failing input was: {}", clipped(input, 200)));
    view! {
        <Form action=to::fix(id) layout=Layout::Wide values=Typed::of(&test) seen=vec![Version::fix(id, version)]>
            <TextArea label="Patch" name="patch" rows=16 is_code=true value=patch
                hint="A diff. It is placed by its content, so its line numbers need not be right." />
            <TextArea label="Regression test" name="code" rows=10 is_code=true hint=format!("{about}{}", input.unwrap_or_default()) />
            <Field label="File for the test" name="path" hint="A new file, such as `tests/test_split_remainder.py`." />
            <div class="actions"><button class="primary">"Save and replay"</button><Link to=to::finding(id) text="Cancel" /></div>
        </Form>
    }
}
