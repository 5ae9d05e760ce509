//! What the report itself says.

use casebook_model::{findings::replay_summary::Doubt, upstream::writing::MaintainerSummary};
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
    let mut standing = row.replay.iter().flat_map(replay_labels).chain(opinion_label(row)).collect::<Vec<_>>();
    standing.extend(reports);
    view! {
        <header>
            <p class="meta">
                <Badge label=stage_label(row.stage) />
                <Badges labels=standing />
                <FindingLink id=row.id />
                <span><RepoLink name=&row.repo is_sample=row.sample /></span>
                <Badge label=detail.revision.as_ref().map(|revision| Label::plain(format!("at {revision}"))) />
                <Badge label=detail.claim.introduced_by.as_ref().map(|commit| Label::plain(format!("came with commit {commit}"))) />
                {row.run.map(|run| view! { <Link to=to::run(run) text=format!("Run {run}") /> })}
                {detail.has_source.then(|| view! { <a href=to::finding_source(row.id) title=row.source_name.clone()>"Original report"</a> })}
                <Badges labels=tags.collect() />
            </p>
            <h2><Spans text=&row.title /></h2>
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
    let test = detail.fix.fix.test.as_ref().or(evidence.and_then(|it| it.derived_test.as_ref()));
    let MaintainerSummary { expected, actual, .. } = MaintainerSummary::draft(&detail.claim, evidence, test);
    let source_note = (!actual.is_empty()).then(|| {
        view! { <div><dt class="unseen">"Note"</dt><dd class="aside">"As seen in the replay, perhaps on a simpler input"</dd></div> }
    });
    let observed = [("Expected", expected), ("Actual", actual)]
        .map(|(label, text)| (!text.is_empty()).then(|| view! { <Fact label><code>{text}</code></Fact> }));
    let (contract, signs) = evidence.map(|it| (it.contract.clone(), it.signs.clone())).unwrap_or_default();
    let stand_in = detail.claim.stand_in().map(|it| Label::mark(Tone::Warn, it.label()));
    // The report's own text says more of its mocks than the doubt does. A proved finding has its doubts in its heading.
    let is_proved = detail.row.replay.as_ref().is_some_and(|replay| replay.proved);
    let doubts = signs.iter().flat_map(|it| &it.doubts).filter(|doubt| **doubt != Doubt::Mocks && !is_proved);
    let labels = Vec::from_iter(stand_in.into_iter().chain(doubts.map(|doubt| doubt_label(*doubt))));
    let target = detail.claim.target.clone();
    let target_label = if target == detail.claim.property { "Failing test" } else { "Code under test" };
    view! {
        {detail.claim.summary.as_ref().map(|text| view! { <Markdown text /> })}
        <div class="claim">
            <div>
                <dl class="input">
                    {target.map(|text| view! { <Fact label=target_label><Literal text /></Fact> })}
                    <Fact label="Failing input">{input}</Fact>
                    {observed}
                    {source_note}
                </dl>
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
    let test = claim
        .property
        .as_ref()
        .map_or("The report's property test".to_owned(), |name| format!("The report's property test: {name}"));
    let blocks = [
        ("The report's script", &claim.script, language),
        (&test, &claim.property_test, language),
        ("The report's output", &claim.output, ""),
        ("Seed", &claim.seed, ""),
        ("Command that repeats the failure", &claim.replay_command, ""),
    ];
    blocks.map(|(title, code, language)| code.as_ref().map(|code| view! { <CodeBlock title code language /> }))
}

#[component]
pub fn Argument(detail: Arc<FindingDetail>) -> impl IntoView {
    let sections = [
        ("What the report says of the fix", &detail.claim.fix),
        ("Why the report calls it a bug", &detail.claim.argument),
    ];
    sections
        .map(|(title, text)| text.as_ref().map(|text| view! { <section><h3>{title}</h3><Markdown text /></section> }))
}
