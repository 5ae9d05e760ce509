//! How a fix fared in each challenge, for reviewers and for maintainers.

use casebook_model::{
    findings::challenge::{Challenge, ChallengeOutcome, ChallengeResult},
    proof::challenges::{ChallengeEvidence, comparison::Comparison},
    text::counted,
    upstream::waiver::Waiver,
};
use leptos::prelude::*;

use crate::kit::{Badge, CodeBlock, Columns, Label, Spans, Table, Tone};

fn outcome_label(outcome: ChallengeOutcome) -> Label {
    let tone = match outcome {
        ChallengeOutcome::Passed => Tone::Good,
        ChallengeOutcome::Failed => Tone::Bad,
        ChallengeOutcome::CouldNotRun => Tone::Warn,
    };
    Label::mark(tone, outcome.label())
}

/// One line for each. A failed one also shows what was seen.
#[component]
pub fn Challenges(
    results: Vec<ChallengeResult>,
    seen: Option<ChallengeEvidence>,
    #[prop(optional)] waivers: Vec<Waiver>,
) -> impl IntoView {
    let line = |result: ChallengeResult| {
        let waiver = waivers.iter().find(|waiver| waiver.result == result);
        let waiver = waiver.map(|it| view! { <p class="seen">{format!("Waived by {}: {}", it.by, it.reason)}</p> });
        let details = seen.as_ref().and_then(|seen| details(&result, seen));
        view! {
            <li>
                <b>{result.name.label()}</b>
                <span><Badge label=outcome_label(result.outcome) /></span>
                <span class="why"><Spans text=result.why /></span>
                {details.map(|details| view! { <div class="seen">{details}</div> })}
                {waiver}
            </li>
        }
    };
    view! { <ul class="challenges">{results.into_iter().map(line).collect_view()}</ul> }.into_any()
}

/// What a sentence has no room for.
fn details(result: &ChallengeResult, seen: &ChallengeEvidence) -> Option<AnyView> {
    match result.name {
        _ if !result.has_failed() => None,
        Challenge::SameElsewhere => {
            Some(view! { <Differences comparison=seen.same_elsewhere.ran()?.clone() /> }.into_any())
        }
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

#[component]
fn Differences(comparison: Comparison) -> impl IntoView {
    let Comparison { differences, changed, same, .. } = comparison;
    let code = |text: &String| view! { <code>{text.clone()}</code> };
    let columns = Columns::of(&differences)
        .plain("Call", |it| code(&it.call))
        .plain("Without the patch", |it| code(&it.before))
        .plain("With the patch", |it| code(&it.after))
        .plain("Comes from", |it| it.origin.label());
    view! {
        <Table name="Results that differ" columns />
        <p class="muted small">{format!("The result differs for {}, and is the same for {same}.", counted(changed.into(), "call"))}</p>
    }
}
