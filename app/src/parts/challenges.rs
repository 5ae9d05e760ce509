//! How a fix fared in each challenge, for reviewers and for maintainers.

use casebook_model::{
    findings::challenge::{Challenge, ChallengeOutcome, ChallengeResult},
    proof::challenges::{
        ChallengeEvidence,
        comparison::{Comparison, Difference},
    },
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

fn purpose(challenge: Challenge) -> &'static str {
    match challenge {
        Challenge::MoreInputs => {
            "To pass, the property must hold with the patch on new seeds and ten times the test cases."
        }
        Challenge::SameElsewhere => "To pass, calls that worked before must give the same results with the patch.",
        Challenge::ProjectTests => {
            "To pass, the project's own tests must run on the exact change, and none may newly fail."
        }
        Challenge::NothingSpare => "To pass, every part of the patch must be needed by a test.",
        Challenge::RealTest => {
            "To pass, the regression test must assert a result, in the file where the project would put it."
        }
        Challenge::ProjectStyle => "To pass, the project's own formatter and linter must find nothing new.",
    }
}

/// One line for each, which is open unless it passed. Given `seen`, a failed one also shows that.
#[component]
pub fn Challenges(
    results: Vec<ChallengeResult>,
    #[prop(optional_no_strip)] seen: Option<ChallengeEvidence>,
    #[prop(optional)] waivers: Vec<Waiver>,
) -> impl IntoView {
    let line = |result: ChallengeResult| {
        let is_open = !result.has_passed();
        let waiver = waivers.iter().find(|waiver| waiver.result == result);
        let waiver = waiver
            .map(|it| view! { <p class="waiver"><Spans text=format!("Waived by {}: {}", it.by, it.reason) /></p> });
        let details = seen.as_ref().and_then(|seen| details(&result, seen));
        view! {
            <li>
                <details class="check-line" open=is_open>
                    <summary>
                        <b>{result.name.label()}</b>
                        <Badge label=outcome_label(result.outcome) />
                        <span class="said"><Spans text=result.why /></span>
                    </summary>
                    <div class="seen">{waiver}{details}<p class="muted small">{purpose(result.name)}</p></div>
                </details>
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
    let title = format!("Results that differ: {}. Results that are the same: {}", comparison.changed, comparison.same);
    let lines = others.iter().map(line).collect_view();
    Some(view! { <Fold title><ul>{lines}</ul></Fold> }.into_any())
}
