//! The score with its reasons, and the form that overrides it.

use casebook_model::{
    findings::score::{Dimension, MAX_RATING, Rater, Rating},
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
    let part = |rating: &Rating| {
        view! { <span class="with-bar">{rating.dimension.label()}<RatingBar value=rating.value /></span> }
    };
    let parts = ratings.clone().map(part).collect_view();
    let lines = ratings.map(line).collect_view();
    let score = detail.row.score;
    let kind = if score.provisional { "Provisional score" } else { "Score" };
    let judge = detail
        .has_judge
        .then(|| view! { <JobControl detail=detail.clone() kind=JobKind::Judge label="Ask the model judge" /> });
    let imported = (!detail.row.imported_scores.is_empty()).then(|| view! { <ImportedScores detail=detail.clone() /> });
    Either::Right(view! {
        <section class="score">
            <h3>{format!("{kind} {} of 15", score.total)}</h3>
            {parts}
            <Fold title="Why this score">
                <ul>{lines}</ul>
                {score.provisional.then(|| view! { <p class="muted small">"It is provisional until a replay shows whether the failure is real."</p> })}
                {imported}
                {judge}
            </Fold>
        </section>
    })
}

#[component]
fn RatingBar(value: u8) -> impl IntoView {
    view! { <b>{value}</b><Bar parts=[("filled", f64::from(value) * 20.0)] label=format!("{value} of {MAX_RATING}") /> }
}

/// Who gave the rating, and which one it replaced.
fn origin(rating: &Rating, outranked: &[Rating]) -> String {
    let rater = match rating.source {
        Rater::Rules => "rules that read the report",
        Rater::Judge => "the model judge",
        Rater::Replay => "the replay",
        Rater::Checker => "a second opinion",
        Rater::Reviewer => rating.by.as_deref().unwrap_or("a reviewer"),
    };
    match outranked.iter().max_by_key(|it| it.source).map(|it| it.value) {
        Some(earlier) if earlier < rating.value => format!("Raised from {earlier} by {rater}"),
        Some(earlier) if earlier > rating.value => format!("Lowered from {earlier} by {rater}"),
        _ => format!("Rated by {rater}"),
    }
}

#[component]
fn RatingLine(rating: Rating, outranked: Vec<Rating>, can_review: bool) -> impl IntoView {
    let rater = origin(&rating, &outranked);
    let Rating { dimension, source, value, .. } = rating;
    view! {
        <li>
            <span class="dimension">{dimension.label()}</span>
            <span class="with-bar"><RatingBar value /></span>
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
    let line = view! { <span class="meta"><span>"Scores that came with the import, and do not count here:"</span>{scores.collect_view()}</span> };
    match &detail.imported_rationale {
        Some(text) => {
            Either::Left(view! { <details class="imported"><summary>{line}</summary><Markdown text /></details> })
        }
        None => Either::Right(view! { <p class="imported">{line}</p> }),
    }
}
