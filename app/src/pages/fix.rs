//! Editing a finding's patch and regression test.

use casebook_api::versions;
use casebook_model::{
    findings::regression_test::RegressionTest,
    ids::{FindingId, ReplayId},
    proof::{Fix, FixVersion, source_file::SourceFile},
};
use casebook_service::{EditedFiles, FindingDetail, FixRequest, PatchedFile, PatchedFiles};

use crate::prelude::*;

pub async fn show(visit: Visit, Path(id): Path<FindingId>) -> Reply {
    let service = visit.service();
    let detail = Arc::new(service.findings().detail(&visit.actor, id).await?);
    let versions = service.proof().fixes(&visit.actor, id).await?;
    // What was typed is an edit of the files that were shown then, even if a replay has fetched newer ones since.
    let edited = visit.guest.feedback.as_ref().and_then(|feedback| feedback.typed.number("replay").ok()?).map(ReplayId);
    let files = match detail.can_review {
        true => service.proof().patched_files(&visit.actor, id, edited).await?,
        false => None,
    };
    let title = format!("The fix of #{id}");
    let sent = detail.sent_fix_version;
    Ok(visit.page(&title, || view! {
        <h1>{title.clone()}</h1>
        <p class="muted"><a href=to::finding(id)><Spans text=&detail.row.title /></a></p>
        {detail.can_review.then(|| view! { <FixEditor detail files /> })}
        <section><h2>"Versions"</h2>{versions.into_iter().map(|it| view! { <PastVersion it sent /> }).collect_view()}</section>
    }))
}

/// The name of the field for a file's text.
fn file_field(path: &str) -> String {
    format!("file{}", Version::of("file", &path).0)
}

fn read(form: &Typed) -> Result<FixRequest, Failure> {
    let test =
        form.text("code").map(|_| RegressionTest { path: form.get("path").into(), code: form.get("code").into() });
    let Some(replay) = form.number("replay")?.map(ReplayId) else {
        return Ok(FixRequest { patch: Some(form.get("patch").into()), edited: None, test, replaces: None });
    };
    let file = |path: &str| SourceFile { path: path.into(), text: form.get(&file_field(path)).into() };
    let edited = EditedFiles { replay, files: form.all("file").map(file).collect() };
    Ok(FixRequest { patch: None, edited: Some(edited), test, replaces: None })
}

/// The page that the editor was opened from.
fn way_back(here: &Href, id: FindingId) -> Href {
    if here.get("from") == Some("upstream") { to::upstream(id) } else { to::finding(id) }
}

pub async fn save(visit: Visit, Path(id): Path<FindingId>, form: Typed) -> Handled {
    let done = visit.service().proof().edit_fix(&visit.actor, id, read(&form)?).await?;
    Ok(Outcome::telling(way_back(&visit.guest.here, id), &done.notices))
}

#[component]
fn PastVersion(it: FixVersion, sent: Option<u32>) -> impl IntoView {
    let by = it.by.map_or("the report's own".to_owned(), |name| format!("by {name}, "));
    view! {
        <details class="fold">
            <summary>{format!("Version {}: {by}", it.version)}{it.at.map(|at| view! { <Moment at /> })}<Badge label=(sent == Some(it.version)).then(|| Label::tag("in the pull request")) /></summary>
            {it.fix.patch.map(|code| view! { <CodeBlock title="Patch" code language="diff" /> })}
            {it.fix.test.map(|test| view! { <CodeBlock title=test.path.clone() code=test.code language=test.path /> })}
        </details>
    }
}

#[component]
fn TestFields(detail: Arc<FindingDetail>, test: Option<RegressionTest>) -> impl IntoView {
    let derived = detail.current_replay().and_then(|replay| replay.evidence.derived_test.as_ref());
    let about = match (&detail.fix.fix.test, derived, &test) {
        (None, Some(_), _) => "Casebook wrote this test from the failure. Once you save it, no replay rewrites it.",
        (None, None, Some(_)) => {
            "This is only a start, made from the report. Finish it as one plain test that fails without the patch, or clear it."
        }
        _ => "One plain test that fails without the patch, with no generated inputs.",
    };
    let input =
        detail.claim.failing_input.as_ref().map(|input| format!(" The failing input was: {}", clipped(input, 200)));
    let (path, code) = test.map(|it| (it.path, it.code)).unwrap_or_default();
    view! {
        <CodeArea label="Regression test" name="code" value=code hint=format!("{about}{}", input.unwrap_or_default()) />
        <Field label="File for the test" name="path" value=path
            hint="Casebook puts the test into one of the project's own test files where it can. Name such a file to choose it, or a new one such as `tests/test_split.py`." />
    }
}

#[component]
fn FileFields(files: PatchedFiles, patch: Option<String>) -> impl IntoView {
    let unplaced = if files.lacks_patch { patch } else { None };
    let unplaced = unplaced.map(|code| {
        view! {
            <p class="notice warn">"This patch does not apply, so the code below is without it. If you edit that code, your edit replaces the patch."</p>
            <CodeBlock title="The patch that does not apply" code language="diff" />
        }
    });
    let field = |PatchedFile { path, text, changed_lines }| {
        view! { <CodeArea name=file_field(&path) label=path value=text marked=changed_lines /> }
    };
    view! { {unplaced}{files.files.into_iter().map(field).collect_view()} }
}

/// Without `files`, the patch can be edited only as a diff.
#[component]
fn FixEditor(detail: Arc<FindingDetail>, files: Option<PatchedFiles>) -> impl IntoView {
    let id = detail.row.id;
    let here = viewer().guest.here.clone();
    let Fix { patch, test } = detail.fix.fix.to_edit(&detail.claim, detail.current_replay().map(|it| &it.evidence));
    let wants_diff = here.get("as") == Some("diff");
    let tabs = files.is_some().then(|| {
        let tabs =
            vec![("Edit the code", here.clone().without("as")), ("Edit the diff", here.clone().with("as", "diff"))];
        view! { <Tabs name="Ways to edit" current=tabs[usize::from(wants_diff)].0 tabs /> }
    });
    let diff_hint = match files {
        Some(_) => "Casebook finds the place of each change by its text, so the line numbers need not be right.",
        None => {
            "Casebook finds the place of each change by its text, so the line numbers need not be right. After a replay has fetched the code, you can edit the file itself here."
        }
    };

    let files = if wants_diff { None } else { files };
    let mut hidden = Vec::new();
    if let Some(PatchedFiles { replay, files, .. }) = &files {
        hidden.push(("replay", replay.to_string()));
        hidden.extend(files.iter().map(|file| ("file", file.path.clone())));
    }
    let back = way_back(&here, id);
    let action = to::fix(id).with_some("from", here.get("from"));
    view! {
        {tabs}
        <Form action name="fix" layout=Layout::Wide seen=vec![versions::fix(id, detail.fix.version)] hidden>
            {match files {
                Some(files) => Either::Left(view! { <FileFields files patch /> }),
                None => Either::Right(view! { <CodeArea label="Patch" name="patch" value=patch.unwrap_or_default() hint=diff_hint /> }),
            }}
            <TestFields detail test />
            <div class="actions pinned"><button class="primary">"Save and replay"</button><Link to=back text="Cancel" /></div>
        </Form>
    }
}
