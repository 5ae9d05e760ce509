//! `casebook prices`

use std::path::PathBuf;

use anyhow::Result;
use casebook_model::{money::Usd, spend::price::Price, text::counted};
use casebook_service::export::{Table, number, text};

use super::{
    calls::Api,
    output::{Format, aligned, emit, plain, print},
    read_file,
};

#[derive(clap::Subcommand)]
pub enum Prices {
    /// List prices, in dollars per million tokens
    List {
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Load LiteLLM's model_prices_and_context_window.json; prices that were set here stay
    Load { file: PathBuf },
    /// Set one model's price, in dollars per million tokens
    Set {
        model: String,
        #[arg(long)]
        input: Usd,
        #[arg(long)]
        output: Usd,
        #[arg(long)]
        cache_write: Option<Usd>,
        #[arg(long)]
        cache_write_1h: Option<Usd>,
        #[arg(long)]
        cache_read: Option<Usd>,
    },
}

impl Prices {
    pub async fn run(self, api: &Api) -> Result<()> {
        let done = match self {
            Self::List { format } => return list(api, format).await,
            Self::Load { file } => api.load_prices(read_file(&file)?).await?,
            Self::Set { model, input, output, cache_write, cache_write_1h, cache_read } => {
                api.set_price(Price {
                    model,
                    input,
                    output,
                    cache_write,
                    cache_write_1h,
                    cache_read,
                    tiers: Vec::new(),
                    service_tiers: Vec::new(),
                    edited: true,
                })
                .await?
            }
        };
        done.left_out.iter().for_each(|why| eprintln!("warning: left out {}", plain(why)));
        print(format!(
            "Saved the prices of {}; the cost of {} changed.\n",
            counted(done.models, "model"),
            counted(done.runs_repriced, "run")
        ))
    }
}

async fn list(api: &Api, format: Format) -> Result<()> {
    let list = api.prices().await?;
    list.unpriced.iter().for_each(|model| eprintln!("warning: runs use `{}`, which has no price", plain(model)));
    let cells = |it: &Price| {
        let rates = [Some(it.input), Some(it.output), it.cache_write, it.cache_write_1h, it.cache_read];
        [text(Some(&it.model))].into_iter().chain(rates.map(|rate| number(rate.map(Usd::dollars)))).collect()
    };
    let table =
        || Table::new("model input output cache_write cache_write_1h cache_read", list.prices.iter().map(cells));
    emit(format, &list.prices, table, || aligned(&table()))
}
