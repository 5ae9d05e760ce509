//! Editing a finding's patch and regression test.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    ids::FindingId,
    replay::{FixVersion, RegressionTest, draft_test},
};
use casebook_service::FixRequest;
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::Posted,
    ui::{
        fields::{area, field},
        widgets::{alert, code, csrf, hidden, link, spans, time, with_status},
    },
    visit::Visit,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FixForm {
    patch: String,
    path: String,
    code: String,
    replaces: Option<u32>,
}

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    page(&visit, id, None).await
}

pub async fn save(visit: Visit, Path(id): Path<FindingId>, Posted(form): Posted<FixForm>) -> Reply {
    let test =
        (!form.code.trim().is_empty()).then(|| RegressionTest { path: form.path.clone(), code: form.code.clone() });
    let request = FixRequest { patch: Some(form.patch.clone()), test, replaces: form.replaces };
    match visit.service().edit_fix(&visit.actor, id, request).await {
        Ok(_) => Ok(Redirect::to(&format!("/findings/{id}")).into_response()),
        Err(error) => page(&visit, id, Some((form, error.into()))).await,
    }
}

fn version(it: &FixVersion) -> AnyView {
    let by = it.by.as_ref().map_or("the report's own".to_owned(), |name| format!("by {name}, "));
    view! {
        <details class="fold">
            <summary>{format!("Version {}: {by}", it.version)}{it.at.map(time)}</summary>
            {it.fix.patch.as_deref().map(|patch| code("Patch", patch, "diff"))}
            {it.fix.test.as_ref().map(|test| code(&test.path, &test.code, ""))}
        </details>
    }
    .into_any()
}

async fn page(visit: &Visit, id: FindingId, refused: Option<(FixForm, Failure)>) -> Reply {
    let dossier = visit.service().dossier(&visit.actor, id).await?;
    let versions = visit.service().fixes(&visit.actor, id).await?;
    let (form, failure) = refused.unzip();
    let derived = dossier.last_replay.as_ref().and_then(|it| it.test_of(dossier.fix.version));
    let offered = derived.cloned().or_else(|| draft_test(&dossier.claim)).filter(|_| dossier.fix.fix.test.is_none());
    let about = match (&offered, derived) {
        (Some(_), Some(_)) => "Replay derived this one from the failure. Saving pins it as yours.",
        (Some(_), None) => {
            "This is only a start, made from the report. Finish it as one plain test that fails without the patch, or clear it."
        }
        (None, _) => "One plain test that fails without the patch, with no generators.",
    };
    let form = form.unwrap_or_else(|| {
        let fix = &dossier.fix.fix;
        let replayed =
            dossier.last_replay.as_ref().map(|it| &it.evidence).filter(|it| it.fix_version == dossier.fix.version);
        let patch = replayed.and_then(|it| it.clean_patch()).or(fix.patch.as_deref()).unwrap_or_default().to_owned();
        let (path, code) = fix.test.clone().or(offered.clone()).map(|test| (test.path, test.code)).unwrap_or_default();
        FixForm { patch, path, code, replaces: None }
    });
    let input = dossier
        .claim
        .failing_input
        .as_deref()
        .map(|input| format!(" The failing input was: {}", casebook_model::text::clipped(input, 200)));
    let editor = dossier.can_review.then(|| view! {
        <form class="fields wide" method="post">
            {csrf(&visit.guest)}
            {hidden("replaces", dossier.fix.version)}
            {area("Patch", "patch", &form.patch, 16, "A diff. It is placed by its content, so its line numbers need not be right.")}
            {area("Regression test", "code", &form.code, 10, &format!("{about}{}", input.unwrap_or_default()))}
            {field("File for the test", "path", &form.path, "A new file, such as `tests/test_split_remainder.py`.")}
            <div class="actions"><button class="primary">"Save and replay"</button>{link(format!("/findings/{id}"), "Cancel")}</div>
        </form>
    });
    let body = view! {
        <h1>{format!("The fix of #{id}")}</h1>
        <p><a href=format!("/findings/{id}")>{spans(&dossier.row.title)}</a></p>
        {alert(failure.as_ref())}
        {editor}
        <section><h2>"Versions"</h2>{versions.iter().map(version).collect_view()}</section>
    };
    Ok(with_status(visit.page(&format!("The fix of #{id}"), body.into_any()), failure.as_ref()))
}
