//! The price table.

use casebook_api::versions;
use casebook_model::{money::Usd, spend::price::Price};
use casebook_service::{PriceList, PricesLoaded};

use crate::prelude::*;

const SHOWN: usize = 100;

pub async fn show(visit: Visit) -> Reply {
    let PriceList { mut prices, unpriced, in_use } = visit.service().prices().list(&visit.actor).await?;
    let all = prices.len() as i64;
    let wanted = visit.guest.here.get("model").unwrap_or_default().to_owned();
    prices.retain(|price| price.model.to_lowercase().contains(&wanted.to_lowercase()));
    prices.sort_by_key(|price| (!in_use.contains(&price.model), !price.edited));
    prices.truncate(SHOWN);
    Ok(visit.page("Prices", || view! { <PricesPage prices all unpriced wanted /> }))
}

fn saved(PricesLoaded { models, runs_repriced, left_out }: PricesLoaded) -> Outcome {
    let mut words = format!(
        "Saved the prices of {}; the cost of {} changed.",
        counted(models, "model"),
        counted(runs_repriced, "run")
    );
    if !left_out.is_empty() {
        words += &format!(" Left out, {}: {}.", counted(left_out.len() as i64, "model"), left_out.join("; "));
    }
    Outcome::show(to::prices(), Receipt::Notice(words))
}

pub async fn set(visit: Visit, form: Typed) -> Handled {
    if form.is_ticked("remove") {
        return Ok(saved(visit.service().prices().remove_price(&visit.actor, form.get("model")).await?));
    }
    let price = Price {
        tiers: Vec::new(),
        service_tiers: Vec::new(),
        model: form.get("model").trim().into(),
        input: form.required("input")?,
        output: form.required("output")?,
        cache_write: form.parsed("cache_write")?,
        cache_write_1h: form.parsed("cache_write_1h")?,
        cache_read: form.parsed("cache_read")?,
        edited: true,
    };
    Ok(saved(visit.service().prices().set_price(&visit.actor, price).await?))
}

pub async fn load(visit: Visit, files: Files) -> Handled {
    Ok(saved(visit.service().prices().load_prices(&visit.actor, &files.only_file().await?).await?))
}

/// `prices` are those of `all` that are shown, for the search `wanted`.
#[component]
fn PricesPage(prices: Vec<Price>, all: i64, unpriced: Vec<String>, wanted: String) -> impl IntoView {
    let warning =
        (!unpriced.is_empty()).then(|| format!("Runs use these models, which have no price: {}", unpriced.join(", ")));
    view! {
        <h1>"Prices"</h1>
        <p class="muted">"Dollars per million tokens. They apply only where an agent reports no cost, and the result is marked as an estimate."</p>
        <Notice tone=Tone::Warn text=warning />
        <section>
            <h2>"Set a price"</h2>
            <Form action=to::prices() seen=prices.iter().map(versions::price).collect()>
                <Field label="Model" name="model" value=unpriced.first().cloned().unwrap_or_default() required=true />
                <Field label="Input" name="input" kind=Kind::Number required=true />
                <Field label="Output" name="output" kind=Kind::Number required=true />
                <Field label="Cache write" name="cache_write" kind=Kind::Number />
                <Field label="1-hour cache write" name="cache_write_1h" kind=Kind::Number />
                <Field label="Cache read" name="cache_read" kind=Kind::Number />
                <button class="primary">"Save"</button>
            </Form>
        </section>
        <Form action=to::price_file() has_files=true>
            <Field label="Or load LiteLLM's model_prices_and_context_window.json" name="file" kind=Kind::File required=true />
            <button>"Load"</button>
        </Form>
        <section>
            <div class="heading">
                <h2>{format!("{} of {} prices, those in use first", prices.len(), thousands(all))}</h2>
                <form class="inline" action=to::prices()>
                    <input type="search" name="model" value=wanted aria-label="Find a model" placeholder="Find a model" />
                    <button>"Find"</button>
                </form>
            </div>
            <PriceTable prices />
        </section>
    }
}

#[component]
fn PriceTable(prices: Vec<Price>) -> impl IntoView {
    let rate = |rate: Option<Usd>| Figure::text(rate.map(|it| format!("${}", it.dollars()))).or("same as input");
    let remove = |it: &Price| {
        view! {
            <Form action=to::prices() layout=Layout::Row hidden=vec![("model", it.model.clone())] seen=vec![versions::price(it)]>
                <button class="quiet" name="remove" value="true">"Remove"</button>
            </Form>
        }
    };
    let columns = Columns::of(&prices)
        .plain("Model", |it| view! { {it.model.clone()}<Badge label=it.edited.then(|| Label::tag("set by hand")) /> })
        .figure("Input", |it| rate(Some(it.input)))
        .figure("Output", |it| rate(Some(it.output)))
        .figure("Cache write", |it| rate(it.cache_write))
        .figure("1-hour cache write", |it| rate(it.cache_write_1h.or(it.cache_write)))
        .figure("Cache read", |it| rate(it.cache_read))
        .plain("Action", remove);
    view! {
        <Table name="Prices" columns />
        {prices.is_empty().then(|| view! { <EmptyState title="No prices here">"Set one above, or load a price file."</EmptyState> })}
    }
}
