//! How a fix fared in each challenge, for reviewers and for maintainers.

use casebook_model::{
    findings::challenge::{Challenge, ChallengeOutcome, ChallengeResult},
    proof::challenges::{
        ChallengeEvidence,
        comparison::{Comparison, Difference},
    },
    text::counted,
    upstream::waiver::Waiver,
};
use leptos::prelude::*;

use crate::kit::{Badge, CodeBlock, Fold, Label, Spans, Tone};

fn outcome_label(outcome: ChallengeOutcome) -> Label {
    let tone = match outcome {
        ChallengeOutcome::Passed => Tone::Good,
        ChallengeOutcome::Failed => Tone::Bad,
        ChallengeOutcome::CouldNotRun => Tone::Warn,
    };
    Label::mark(tone, outcome.label())
}

/// One line for each. Given `seen`, a failed one also shows that.
#[component]
pub fn Challenges(
    results: Vec<ChallengeResult>,
    #[prop(optional_no_strip)] seen: Option<ChallengeEvidence>,
    #[prop(optional)] waivers: Vec<Waiver>,
) -> impl IntoView {
    let line = |result: ChallengeResult| {
        let waiver = waivers.iter().find(|waiver| waiver.result == result);
        let waiver = waiver.map(
            |it| view! { <p class="said waiver"><Spans text=format!("Waived by {}: {}", it.by, it.reason) /></p> },
        );
        let details = seen.as_ref().and_then(|seen| details(&result, seen));
        view! {
            <li>
                <b>{result.name.label()}</b>
                <span><Badge label=outcome_label(result.outcome) /></span>
                <p class="said"><Spans text=result.why /></p>
                {waiver}
                {details.map(|details| view! { <div class="said seen">{details}</div> })}
            </li>
        }
    };
    view! { <ul class="challenges">{results.into_iter().map(line).collect_view()}</ul> }.into_any()
}

/// What a sentence has no room for.
fn details(result: &ChallengeResult, seen: &ChallengeEvidence) -> Option<AnyView> {
    match result.name {
        _ if !result.has_failed() => None,
        Challenge::SameElsewhere => other_differences(seen.same_elsewhere.ran()?),
        Challenge::NothingSpare => {
            let hunks = seen.nothing_spare.ran()?.spare.iter().cloned();
            Some(
                hunks
                    .map(|it| view! { <CodeBlock title=it.place code=it.diff language="diff" /> })
                    .collect_view()
                    .into_any(),
            )
        }
        _ => None,
    }
}

/// The sentence has told of the first.
fn other_differences(comparison: &Comparison) -> Option<AnyView> {
    let others = comparison.differences.get(1..).filter(|others| !others.is_empty())?;
    let line = |it: &Difference| {
        let Difference { call, before, after, origin } = it.clone();
        view! { <li><code>{call}</code>": "<code>{before}</code>" becomes "<code>{after}</code>" "<span class="muted">{origin.label()}</span></li> }
    };
    let title = format!("{} differ, and {} do not", counted(comparison.changed.into(), "call"), comparison.same);
    let lines = others.iter().map(line).collect_view();
    Some(view! { <Fold title><ul>{lines}</ul></Fold> }.into_any())
}
