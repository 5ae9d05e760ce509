//! What speaks for or against a finding beside its failure: the code's own words, its tests, and a check.

use casebook_api::findings::FindingRow;
use casebook_model::{
    findings::check_summary::Conclusion,
    proof::{
        Contract,
        code_context::{CallSite, CodeContext, Passage, Quote},
    },
    text::counted,
};
use leptos::{either::Either, prelude::*};

use crate::kit::{Badge, Badges, CodeBlock, Excerpt, Fold, Label, Tone};

/// In the colour of the conclusion.
pub fn conclusion_label(conclusion: Conclusion, text: impl ToString) -> Label {
    let tone = match conclusion {
        Conclusion::Bug => Tone::Good,
        Conclusion::Intended | Conclusion::OutsideDomain => Tone::Bad,
        Conclusion::DocsOnly => Tone::Warn,
        Conclusion::CannotTell => Tone::Plain,
    };
    Label::mark(tone, text)
}

/// Its latest second opinion, unless an audit hides that.
pub fn opinion_label(row: &FindingRow) -> Option<Label> {
    let check = if row.blind { None } else { row.check }?;
    let by = if check.is_imported { "Imported opinion" } else { "Second opinion" };
    Some(conclusion_label(check.conclusion, format!("{by}: {}", check.conclusion.label().to_lowercase())))
}

/// The passage in which a quote was found, or else the quote.
#[component]
pub fn Quoted(quote: Quote) -> impl IntoView {
    let (label, place, text) = match quote.passage {
        Some(it) => (Label::mark(Tone::Good, format!("Found in the {}", it.kind.label())), Some(it.place()), it.text),
        None => (Label::mark(Tone::Warn, "This quote is not in the code or its docs"), None, quote.text),
    };
    view! {
        <figure class="quote">
            <blockquote>{text}</blockquote>
            <figcaption><Badge label />{place.map(|it| view! { <code>{it}</code> })}</figcaption>
        </figure>
    }
    .into_any()
}

#[component]
pub fn PassageBlock(passage: Passage) -> impl IntoView {
    view! { <CodeBlock title=passage.place() code=passage.text language=passage.path /> }
}

fn surface(contract: &Contract, signs: Option<&CodeContext>) -> Vec<Label> {
    let exported = contract.is_exported.map(|it| if it { "Public" } else { "Private" });
    let documented = signs.and_then(|it| match &it.mention {
        Some(passage) => Some(Label::tag("In the docs").with_hint(passage.place())),
        None => it.has_docs.then(|| Label::tag("Not in the docs")),
    });
    exported.map(Label::tag).into_iter().chain(documented).collect()
}

/// The lines outside tests that call something of the target's name. Each opens to show its place in the file.
#[component]
fn Callers(count: u32, sites: Vec<CallSite>) -> impl IntoView {
    let title = format!("{} in the project", counted(count.into(), "caller"));
    if count == 0 {
        return view! { <p class="muted small">"No callers in the project"</p> }.into_any();
    }
    let note = match sites.len() {
        0 => Some("Replay this finding again to see where they are.".to_owned()),
        shown => (shown < count as usize).then(|| format!("These are the first {shown}.")),
    };
    let site = |CallSite { path, line, first_line, text }| {
        view! {
            <details class="caller" open=count == 1>
                <summary>{format!("{path}:{line}")}</summary>
                <Excerpt path code=text first_line=first_line as usize marked_line=line as usize />
            </details>
        }
    };
    let sites = sites.into_iter().map(site).collect_view();
    view! { <Fold title>{sites}{note.map(|note| view! { <p class="muted small">{note}</p> })}</Fold> }.into_any()
}

/// The code's own words: those that the report quotes, and the target's docstring.
#[component]
pub fn TargetContract(contract: Option<Contract>, signs: Option<CodeContext>) -> impl IntoView {
    let labels = contract.as_ref().map(|it| surface(it, signs.as_ref())).unwrap_or_default();
    let callers = signs.clone().and_then(|it| it.callers.map(|count| view! { <Callers count sites=it.call_sites /> }));
    let (mut quotes, mention) = signs.map(|it| (it.quotes, it.mention)).unwrap_or_default();
    quotes.sort_by_key(|it| it.promise().is_none());
    let name = contract.as_ref().map(|it| it.name.clone());
    let is_quoted = quotes.iter().any(|it| it.promise().is_some());
    let more = quotes.split_off(quotes.len().min(1));
    let list = |quotes: Vec<Quote>| quotes.into_iter().map(|quote| view! { <Quoted quote /> }).collect_view();
    let own_words = |Contract { docstring, path, line, source, .. }| {
        let docstring = (!is_quoted).then(|| match docstring {
            Some(text) => Either::Left(view! { <pre tabindex="0">{text}</pre> }),
            None => Either::Right(view! { <p class="muted">"It has no docstring."</p> }),
        });
        view! {
            {docstring}
            <div class="folds">
                <Fold title="Source">
                    <CodeBlock title=format!("{path}:{line}") code=source language=path />
                    {mention.map(|passage| view! { <PassageBlock passage /> })}
                </Fold>
                {callers}
            </div>
        }
    };
    (contract.is_some() || !quotes.is_empty()).then(|| {
        view! {
            <div class="contract">
                <p class="meta"><b>"What the code promises"</b>{name.map(|it| view! { <code>{it}</code> })}<Badges labels /></p>
                {list(quotes)}
                {(!more.is_empty()).then(|| view! { <Fold title=counted(more.len() as i64, "more quote")>{list(more)}</Fold> })}
                {contract.map(own_words)}
            </div>
        }
        .into_any()
    })
}
