//! The price table.

use casebook_model::{
    money::Usd,
    spend::Price,
    text::{counted, thousands},
};
use casebook_service::PricesLoaded;
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Posted, PostedFiles, filled},
    ui::{
        table::Table,
        widgets::{alert, csrf, empty, hidden, with_status},
    },
    visit::Visit,
};

const SHOWN: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PriceForm {
    model: String,
    input: String,
    output: String,
    cache_write: String,
    cache_write_1h: String,
    cache_read: String,
    remove: bool,
}

impl PriceForm {
    fn price(&self) -> Result<Price, Failure> {
        let rate = |text: &str| {
            let dollars = filled(text).map(|text| text.parse::<Usd>());
            dollars.transpose().map_err(Failure::malformed)
        };
        let needed =
            |text: &str| rate(text)?.ok_or_else(|| Failure::malformed("a price needs an input and an output rate"));
        Ok(Price {
            model: self.model.trim().into(),
            input: needed(&self.input)?,
            output: needed(&self.output)?,
            cache_write: rate(&self.cache_write)?,
            cache_write_1h: rate(&self.cache_write_1h)?,
            cache_read: rate(&self.cache_read)?,
            edited: true,
        })
    }
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, None).await
}

pub async fn set(visit: Visit, Posted(form): Posted<PriceForm>) -> Reply {
    let outcome = match form.price() {
        _ if form.remove => visit.service().remove_price(&visit.actor, &form.model).await.map_err(Failure::from),
        Ok(price) => visit.service().set_price(&visit.actor, price).await.map_err(Failure::from),
        Err(failure) => Err(failure),
    };
    page(&visit, Some(outcome)).await
}

pub async fn load(visit: Visit, PostedFiles(files): PostedFiles) -> Reply {
    let outcome = async { Ok(visit.service().load_prices(&visit.actor, &files.only_file().await?).await?) }.await;
    page(&visit, Some(outcome)).await
}

async fn page(visit: &Visit, outcome: Option<Result<PricesLoaded, Failure>>) -> Reply {
    let mut list = visit.service().prices(&visit.actor).await?;
    let (all, wanted) = (list.prices.len() as i64, visit.guest.query::<PriceForm>()?.model);
    list.prices.retain(|price| price.model.to_lowercase().contains(&wanted.to_lowercase()));
    list.prices.sort_by_key(|price| (!list.in_use.contains(&price.model), !price.edited));
    list.prices.truncate(SHOWN);
    let (done, failure) = outcome.map_or((None, None), |outcome| {
        outcome.map_or_else(|failure| (None, Some(failure)), |done| (Some(done), None))
    });
    let done = done.map(|it| {
        format!("Saved for {}; the cost of {} changed.", counted(it.models, "model"), counted(it.runs_repriced, "run"))
    });
    let field = |label: &'static str, name: &'static str, required: bool| {
        view! { <label>{label}<input class="short" name=name type="number" min="0" step="any" required=required /></label> }
    };
    let body = view! {
        <h1>"Prices"</h1>
        <p class="muted">"Dollars per million tokens. They apply only where an agent reports no cost, and the result is marked as an estimate."</p>
        {alert(failure.as_ref())}
        {done.map(|text| view! { <p class="notice" role="status">{text}</p> })}
        {(!list.unpriced.is_empty()).then(|| view! { <p class="notice warn">{format!("Used by runs, and unpriced: {}", list.unpriced.join(", "))}</p> })}
        <section>
            <h2>"Set a price"</h2>
            <form class="inline" method="post" action="/prices">
                {csrf(&visit.guest)}
                <label>"Model" <input name="model" value=list.unpriced.first().cloned() required /></label>
                {field("Input", "input", true)}
                {field("Output", "output", true)}
                {field("Cache write", "cache_write", false)}
                {field("Write, 1 hour", "cache_write_1h", false)}
                {field("Cache read", "cache_read", false)}
                <button class="primary">"Save"</button>
            </form>
        </section>
        <form class="inline" method="post" action="/prices/file" enctype="multipart/form-data">
            {csrf(&visit.guest)}
            <label>"Or load LiteLLM's model_prices_and_context_window.json" <input type="file" name="file" required /></label>
            <button>"Load"</button>
        </form>
        <section>
            <div class="heading">
                <h2>{format!("{} of {} prices, those in use first", list.prices.len(), thousands(all))}</h2>
                <form class="inline" action="/prices"><input type="search" name="model" value=wanted aria-label="Find a model" placeholder="Find a model" /><button>"Find"</button></form>
            </div>
            {table(visit, &list.prices)}
        </section>
    };
    Ok(with_status(visit.page("Prices", body.into_any()), failure.as_ref()))
}

fn table(visit: &Visit, prices: &[Price]) -> AnyView {
    if prices.is_empty() {
        return empty("No prices here", view! { <p>"Set one above, or load a price file."</p> }.into_any());
    }
    let rate = |rate: Option<Usd>| rate.map_or("as input".into(), |rate| format!("${}", rate.dollars())).into_any();
    let remove = |it: &Price| {
        view! { <form method="post" action="/prices">{csrf(&visit.guest)}{hidden("model", &it.model)}<button class="quiet" name="remove" value="true">"Remove"</button></form> }
    };
    Table::new("Prices", prices)
        .plain("Model", |it| {
            (it.model.clone(), it.edited.then(|| view! { <span class="tag">"set here"</span> })).into_any()
        })
        .number("Input", |_| None, move |it| rate(Some(it.input)))
        .number("Output", |_| None, move |it| rate(Some(it.output)))
        .number("Cache write", |_| None, move |it| rate(it.cache_write))
        .number("Write, 1 hour", |_| None, move |it| rate(it.cache_write_1h.or(it.cache_write)))
        .number("Cache read", |_| None, move |it| rate(it.cache_read))
        .plain("Action", move |it| remove(it).into_any())
        .view()
}
