//! The score with its reasons, the form that overrides it, and the questions that lead to a verdict.

use casebook_islands::kit::KeyHint;
use casebook_model::{
    findings::{
        review::Stage,
        score::{Dimension, MAX_RATING, Rater, Rating},
    },
    jobs::JobKind,
};
use casebook_service::FindingDetail;

use super::{FindingForm, JobControl};
use crate::prelude::*;

#[component]
pub fn ScoreCard(detail: Arc<FindingDetail>) -> impl IntoView {
    if detail.row.blind {
        let words = "This finding is in an audit, so its scores are hidden until it has a verdict of its own.";
        return Either::Left(view! { <p class="muted">{words}</p> });
    }
    let line = |rating: &Rating| {
        let outranked =
            detail.ratings.0.iter().filter(|it| it.dimension == rating.dimension && it.source < rating.source);
        view! { <RatingLine rating=rating.clone() outranked=outranked.cloned().collect() can_review=detail.can_review /> }
    };
    let ratings = Dimension::ALL.iter().filter_map(|dimension| detail.ratings.effective(*dimension));
    let score = detail.row.score;
    Either::Right(view! {
        <section class="score">
            <div class="heading">
                <h3>{format!("Score {} of 15", score.total)}</h3>
                {score.provisional.then(|| view! { <p class="muted">"Provisional: nobody has reproduced this yet"</p> })}
                {detail.has_judge.then(|| view! { <JobControl detail=detail.clone() kind=JobKind::Judge label="Ask the model judge" /> })}
            </div>
            <ul>{ratings.map(line).collect_view()}</ul>
            {(!detail.row.imported_scores.is_empty()).then(|| view! { <ImportedScores detail=detail.clone() /> })}
        </section>
    })
}

#[component]
fn RatingLine(rating: Rating, outranked: Vec<Rating>, can_review: bool) -> impl IntoView {
    let Rating { dimension, source, value, .. } = rating;
    let mut rater = rating.by.map_or(source.label().to_owned(), |name| format!("{name}, reviewer"));
    rater.extend(outranked.iter().map(|it| format!("; {} gave {}", it.source.label().to_lowercase(), it.value)));
    view! {
        <li>
            <span class="dimension">{dimension.label()}</span>
            <span class="with-bar">
                <b>{value}</b>
                <Bar parts=[("filled", f64::from(value) * 20.0)] label=format!("{value} of {MAX_RATING}") />
            </span>
            <span class="reason">{rating.reason}" "<Badge label=Label::tag(rater) /></span>
            {can_review.then(|| view! { <OverrideMenu dimension value is_overridden=source == Rater::Reviewer /> })}
        </li>
    }
}

#[component]
fn OverrideMenu(dimension: Dimension, value: u8, is_overridden: bool) -> impl IntoView {
    view! {
        <FormMenu label="Override" name=format!("Override {dimension}")>
            <FindingForm name=dimension.word() hidden=vec![("dimension", dimension.to_string())]>
                <Choice label="Value" name="value" value=value.to_string() options=options((0..=MAX_RATING).map(|it| (it, it))) />
                <Field label="Reason" name="reason" required=true />
                <button name="do" value="rate">"Save"</button>
                {is_overridden.then(|| view! { <button class="quiet" name="do" value="unrate" formnovalidate>"Remove override"</button> })}
            </FindingForm>
        </FormMenu>
    }
}

#[component]
fn ImportedScores(detail: Arc<FindingDetail>) -> impl IntoView {
    let scores = detail.row.imported_scores.iter();
    let scores = scores.map(|it| view! { <span>{format!("{} ", it.name.replace('_', " "))}<b>{it.value}</b></span> });
    let line = view! { <span class="meta"><span>"Imported, not part of ours:"</span>{scores.collect_view()}</span> };
    match &detail.imported_rationale {
        Some(text) => {
            Either::Left(view! { <details class="imported"><summary>{line}</summary><Markdown text /></details> })
        }
        None => Either::Right(view! { <p class="imported">{line}</p> }),
    }
}

/// The three questions that settle most findings, each with its answer. Its buttons belong to the desk's answer bar.
#[component]
pub fn Triage(detail: Arc<FindingDetail>) -> impl IntoView {
    let questions = [
        ["Does the failure break a documented guarantee?", "confirm", "It is a bug: confirm", "c"],
        ["Is the input outside a precondition?", "reject:outside_domain", "The generator is too broad: reject", "r 2"],
        ["Is the contract silent?", "discuss", "Ask the maintainers: discuss", "d"],
    ];
    let question = |[question, action, answer, keys]: [&'static str; 4]| {
        view! {
            <li>{question}<button class="quiet" form="answer" name="do" value=action>{answer}<KeyHint keys /></button></li>
        }
    };
    (detail.can_review && matches!(detail.row.stage, Stage::Unreviewed | Stage::Regressed | Stage::Discuss))
        .then(|| view! { <ol class="triage" aria-label="Triage questions">{questions.map(question)}</ol> })
}
