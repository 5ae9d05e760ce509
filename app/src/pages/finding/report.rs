//! What the report itself says.

use casebook_model::findings::replay_summary::Doubt;
use casebook_service::FindingDetail;

use crate::prelude::*;

/// Text with code spans in it as such, and anything else as one piece of code.
#[component]
fn Literal(text: String) -> impl IntoView {
    match text.matches('`').count() {
        2.. => Either::Left(view! { <Spans text /> }),
        _ => Either::Right(view! { <code>{text}</code> }),
    }
}

#[component]
pub fn Heading(detail: Arc<FindingDetail>) -> impl IntoView {
    let row = &detail.row;
    let severity = row.severity.map(|severity| format!("{} severity", severity.label()));
    let reports = (row.group_size > 1).then(|| Label::strong(counted(row.group_size, "report")));
    let tags = severity.into_iter().chain(row.types.iter().map(|kind| kind.label().to_owned())).map(Label::plain);
    view! {
        <header>
            <p class="meta">
                <Badge label=stage_label(row.stage) />
                <FindingLink id=row.id />
                <span><RepoLink name=&row.repo is_sample=row.sample /></span>
                <Badge label=detail.revision.as_ref().map(|revision| Label::plain(format!("at {revision}"))) />
                {row.run.map(|run| view! { <Link to=to::run(run) text=format!("Run {run}") /> })}
                {detail.has_source.then(|| view! { <a href=to::finding_source(row.id) title=row.source_name.clone()>"Source file"</a> })}
                <Badges labels=reports.into_iter().chain(tags).collect() />
            </p>
            <h2><Spans text=&row.title /></h2>
            {detail.claim.target.clone().map(|text| view! { <p class="target"><Literal text /></p> })}
        </header>
    }
}

#[component]
pub fn Summary(detail: Arc<FindingDetail>) -> impl IntoView {
    let input = match detail.claim.failing_input.clone() {
        Some(text) => Either::Left(view! { <Literal text /> }),
        None => Either::Right(view! { <span class="unknown">"not given"</span> }),
    };
    let evidence = detail.last_replay.as_ref().map(|it| &it.evidence);
    let (contract, signs) = evidence.map(|it| (it.contract.clone(), it.signs.clone())).unwrap_or_default();
    // The report's own text says more of its mocks than the doubt does.
    let stand_in = detail.claim.stand_in().map(|it| Label::mark(Tone::Warn, it.label()));
    let doubts = signs.iter().flat_map(|it| &it.doubts).filter(|doubt| **doubt != Doubt::Mocks);
    let labels = Vec::from_iter(stand_in.into_iter().chain(doubts.map(|doubt| doubt_label(*doubt))));
    view! {
        <div class="claim">
            <div>
                {detail.claim.summary.as_ref().map(|text| view! { <Markdown text /> })}
                <dl class="input"><dt>"Failing input"</dt><dd>{input}</dd></dl>
                {(!labels.is_empty()).then(|| view! { <p class="actions"><Badges labels /></p> })}
            </div>
            <TargetContract contract signs />
        </div>
    }
}

#[component]
pub fn Tests(detail: Arc<FindingDetail>) -> impl IntoView {
    let claim = &detail.claim;
    let language = claim.language.as_deref().unwrap_or_default();
    let test = claim.property.as_ref().map_or("Property test".to_owned(), |name| format!("Property test: {name}"));
    let blocks = [
        ("Script", &claim.script, language),
        (&test, &claim.property_test, language),
        ("Output", &claim.output, ""),
        ("Seed", &claim.seed, ""),
        ("Replay with", &claim.replay_command, ""),
    ];
    blocks.map(|(title, code, language)| code.as_ref().map(|code| view! { <CodeBlock title code language /> }))
}

#[component]
pub fn Argument(detail: Arc<FindingDetail>) -> impl IntoView {
    let sections = [("The agent on the fix", &detail.claim.fix), ("The agent's argument", &detail.claim.argument)];
    sections
        .map(|(title, text)| text.as_ref().map(|text| view! { <section><h3>{title}</h3><Markdown text /></section> }))
}
