//! The time range and the campaign that a page's figures cover. They live in its address.

use axum::http::StatusCode;
use casebook_islands::SubmitOnChoice;
use casebook_model::reports::{Filter, Report};
use chrono::{Days, NaiveDate};

use crate::{form::filled, prelude::*};

/// Each with how many days it covers, today included.
const RANGES: [(&str, Option<u64>); 4] =
    [("All time", None), ("90 days", Some(90)), ("30 days", Some(30)), ("7 days", Some(7))];

/// The filter in the visit's address.
pub fn filter(visit: &Visit) -> Result<Filter, Failure> {
    let text = |name: &str| visit.guest.here.get(name).and_then(filled);
    let malformed = |text| Failure::new(StatusCode::BAD_REQUEST, format!("`{text}` is not a date such as 2026-01-31"));
    let day = |name: &str| text(name).map(|text| text.parse().map_err(|_| malformed(text))).transpose();
    Ok(Filter {
        repo: text("repo"),
        campaign: text("campaign"),
        model: text("model"),
        from: day("from")?,
        to: day("to")?,
    })
}

pub fn filtered(page: Href, filter: &Filter) -> Href {
    filter.parts().into_iter().fold(page, |page, (name, value)| page.with(name, value))
}

pub async fn load(visit: &Visit, filter: &Filter) -> Result<Arc<Report>, Failure> {
    Ok(Arc::new(visit.service().reports().report(&visit.actor, filter).await?))
}

/// Its children are further fields of the same form.
#[component]
pub fn RangeFilter(
    report: Arc<Report>,
    today: NaiveDate,
    /// The page is a campaign's own, so there is none to choose.
    #[prop(optional)]
    has_one_campaign: bool,
    #[prop(optional)] children: Option<Children>,
) -> impl IntoView {
    let here = viewer().guest.here.clone();
    let Filter { campaign, model, from, to, .. } = report.filter.clone();
    let range = |(label, days): (&'static str, Option<u64>)| {
        let first = days.map(|days| today - Days::new(days - 1));
        let last = days.and(Some(today));
        let is_current = (from, to) == (first, last);
        let href = here.clone().with_some("from", first).with_some("to", last);
        view! { <a href=href aria-current=is_current.then_some("true")>{label}</a> }
    };
    let day = |label: &'static str, name: &'static str, value: Option<NaiveDate>| {
        view! { <label>{label}<input type="date" name=name value=value.map(|day| day.to_string()) /></label> }
    };
    let campaigns = (!has_one_campaign).then(|| {
        let options = or_none("All campaigns", options(report.campaigns.iter().map(|name| (name, name))));
        view! { <select name="campaign" aria-label="Campaign"><OptionList options chosen=campaign.unwrap_or_default() /></select> }
    });
    let form = view! {
        <form class="range" action=here.path().to_owned()>
            <nav class="segments" aria-label="Time range">{RANGES.map(range)}</nav>
            {day("From", "from", from)}
            {day("To", "to", to)}
            {campaigns}
            {model.map(|model| view! { <label class="tick"><input type="checkbox" name="model" value=model.clone() checked />{format!("Only {model}")}</label> })}
            {children.map(|fields| fields())}
            <button>"Apply"</button>
        </form>
    };
    view! { <SubmitOnChoice>{form}</SubmitOnChoice> }.into_any()
}
