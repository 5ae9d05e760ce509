//! The score with its reasons, and the form that overrides it.

use casebook_model::{
    job::JobKind,
    score::{Dimension, MAX_RATING, Rater, Rating},
};
use leptos::prelude::*;

use super::Pane;
use crate::ui::{
    figures::bar,
    markdown::markdown,
    widgets::{hidden, option},
};

impl Pane<'_> {
    pub(super) fn score(&self) -> AnyView {
        if self.dossier.row.blind {
            return view! { <p class="muted">"This finding is in an audit, so its scores are hidden until it has a verdict of its own."</p> }.into_any();
        }
        let score = self.dossier.row.score;
        let ratings = Dimension::ALL.iter().filter_map(|dimension| self.dossier.ratings.effective(*dimension));
        view! {
            <section class="score">
                <div class="heading">
                    <h3>{format!("Score {} of 15", score.total)}</h3>
                    {score.provisional.then(|| view! { <p class="muted">"Provisional: nobody has reproduced this yet"</p> })}
                    {self.dossier.has_judge.then(|| self.job_control(JobKind::Judge, "Ask the model judge"))}
                </div>
                <ul>{ratings.map(|rating| self.rating(rating)).collect_view()}</ul>
                {self.imported_scores()}
            </section>
        }
        .into_any()
    }

    fn rating(&self, rating: &Rating) -> AnyView {
        let Rating { dimension, source, value, .. } = *rating;
        let outranked = self.dossier.ratings.0.iter().filter(|it| it.dimension == dimension && it.source < source);
        let outranked: String =
            outranked.map(|it| format!("; {} gave {}", it.source.label().to_lowercase(), it.value)).collect();
        let rater = format!(
            "{}{outranked}",
            rating.by.as_ref().map_or(source.label().to_owned(), |name| format!("{name}, reviewer"))
        );
        view! {
            <li>
                <span class="dimension">{dimension.label()}</span>
                <span class="with-bar"><b>{value}</b>{bar(&[("filled", f64::from(value) * 20.0)], format!("{value} of {MAX_RATING}"))}</span>
                <span class="reason">{rating.reason.clone()}" "<span class="tag">{rater}</span></span>
                {self.dossier.can_review.then(|| self.override_form(rating))}
            </li>
        }
        .into_any()
    }

    fn override_form(&self, rating: &Rating) -> AnyView {
        let values = (0..=MAX_RATING).map(|value| option(value, value, &rating.value.to_string())).collect_view();
        let is_override = rating.source == Rater::Reviewer;
        let fields = view! {
            {hidden("dimension", rating.dimension)}
            <label>"Value" <select name="value">{values}</select></label>
            <label>"Reason" <input name="reason" required maxlength="500" /></label>
            <button name="do" value="rate">"Save"</button>
            {is_override.then(|| view! { <button class="quiet" name="do" value="unrate" formnovalidate>"Remove override"</button> })}
        };
        view! {
            <details class="menu down">
                <summary class="button quiet" aria-label=format!("Override {}", rating.dimension)>"Override"</summary>
                <div>{self.form(None, "inline", fields.into_any())}</div>
            </details>
        }
        .into_any()
    }

    fn imported_scores(&self) -> AnyView {
        let scores = &self.dossier.row.imported_scores;
        if scores.is_empty() {
            return ().into_any();
        }
        let values = scores
            .iter()
            .map(|score| view! { <span>{format!("{} ", score.name.replace('_', " "))}<b>{score.value}</b></span> });
        let line =
            view! { <span class="meta"><span>"Imported, not part of ours:"</span>{values.collect_view()}</span> };
        match self.dossier.imported_rationale.as_deref() {
            Some(rationale) => {
                view! { <details class="imported"><summary>{line}</summary>{markdown(rationale)}</details> }.into_any()
            }
            None => view! { <p class="imported">{line}</p> }.into_any(),
        }
    }
}
