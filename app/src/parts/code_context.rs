//! What speaks for or against a finding beside its failure: the code's own words, its tests, and a check.

use casebook_model::{
    findings::check_summary::Conclusion,
    proof::{
        Contract,
        code_context::{CodeContext, Passage, Quote},
    },
    text::counted,
};
use leptos::{either::Either, prelude::*};

use crate::kit::{Badge, Badges, CodeBlock, Fold, Label, Tone};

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

/// The passage in which a quote was found, or else the quote.
#[component]
pub fn Quoted(quote: Quote) -> impl IntoView {
    let (label, place, text) = match quote.passage {
        Some(it) => (Label::mark(Tone::Good, format!("Found in the {}", it.kind.label())), Some(it.place()), it.text),
        None => (Label::mark(Tone::Warn, "Quote not found"), None, quote.text),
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
    let exported = contract.is_exported.map(|it| if it { "Exported" } else { "Not exported" });
    let documented = signs.and_then(|it| match &it.mention {
        Some(passage) => Some(Label::tag("In the manual").with_hint(passage.place())),
        None => it.has_docs.then(|| Label::tag("Not in the manual")),
    });
    let callers = signs.and_then(|it| it.callers).map(|count| {
        Label::tag(counted(count.into(), "caller")).with_hint("Lines outside tests that call something of this name")
    });
    exported.map(Label::tag).into_iter().chain(documented).chain(callers).collect()
}

/// The code's own words: those that the report quotes, and the target's docstring.
#[component]
pub fn TargetContract(contract: Option<Contract>, signs: Option<CodeContext>) -> impl IntoView {
    let labels = contract.as_ref().map(|it| surface(it, signs.as_ref())).unwrap_or_default();
    let (mut quotes, mention) = signs.map(|it| (it.quotes, it.mention)).unwrap_or_default();
    quotes.sort_by_key(|it| it.promise().is_none());
    let name = contract.as_ref().map(|it| it.name.clone());
    let is_quoted = quotes.iter().any(|it| it.promise().is_some());
    let more = quotes.split_off(quotes.len().min(2));
    let list = |quotes: Vec<Quote>| quotes.into_iter().map(|quote| view! { <Quoted quote /> }).collect_view();
    let own_words = |Contract { docstring, path, line, source, .. }| {
        let docstring = (!is_quoted).then(|| match docstring {
            Some(text) => Either::Left(view! { <pre tabindex="0">{text}</pre> }),
            None => Either::Right(view! { <p class="muted">"It has no docstring."</p> }),
        });
        view! {
            {docstring}
            <Fold title="Source">
                <CodeBlock title=format!("{path}:{line}") code=source language=path />
                {mention.map(|passage| view! { <PassageBlock passage /> })}
            </Fold>
        }
    };
    (contract.is_some() || !quotes.is_empty()).then(|| {
        view! {
            <div class="contract">
                <p class="meta"><b>"The contract"</b>{name.map(|it| view! { <code>{it}</code> })}<Badges labels /></p>
                {list(quotes)}
                {(!more.is_empty()).then(|| view! { <Fold title=counted(more.len() as i64, "more quote")>{list(more)}</Fold> })}
                {contract.map(own_words)}
            </div>
        }
        .into_any()
    })
}
