//! The price table, from which spend with no reported cost is estimated.

use std::collections::BTreeSet;

use casebook_api::{history::Change, versions};
use casebook_formats::litellm::PriceFile;
use casebook_model::{
    access::{Ability, Actor},
    mistake::InField,
    money::Usd,
    reports::figures::RunFigures,
    spend::price::Price,
    text::check_name,
    version::Unseen,
};
use casebook_store::{Db, Store, Subject, Tx};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result, Service, guard, history::HistoryService, ingest::models_to_price};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PriceList {
    pub prices: Vec<Price>,
    /// Models of runs that reported no cost, and that have no price.
    pub unpriced: Vec<String>,
    /// The listed names that estimates rest on.
    pub in_use: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PricesLoaded {
    pub models: i64,
    /// The runs whose cost changed.
    pub runs_repriced: i64,
    /// The models in a price file whose rates cannot be used, each with the reason.
    #[serde(default)]
    pub left_out: Vec<String>,
}

async fn check_seen(db: &mut Db, actor: &Actor, model: &str, yours: String) -> Result<()> {
    let Some(saved) = db.prices_for(&[model]).await?.0.into_values().find(|it| it.model == model) else {
        return Ok(());
    };
    let unseen = Unseen::new(versions::price(&saved), format!("`{model}` has a price that the page did not show"));
    guard::seen(actor, unseen.between(saved.describe(), yours))
}

/// The price table.
#[derive(Clone)]
pub struct PriceService {
    store: Store,
    history: HistoryService,
}

impl Service {
    pub fn prices(&self) -> PriceService {
        PriceService { store: self.store.clone(), history: self.history() }
    }
}

impl PriceService {
    pub async fn list(&self, actor: &Actor) -> Result<PriceList> {
        guard::require(actor, Ability::Manage, None)?;
        let mut db = self.store.read().await?;
        let prices = db.prices().await?;
        let runs = db.runs_priced_by_us().await?;
        let models: BTreeSet<&str> = runs.iter().flat_map(|it| models_to_price(&it.run)).collect();
        Ok(PriceList {
            unpriced: models
                .iter()
                .filter(|model| prices.find(model).is_none())
                .map(|model| (*model).to_owned())
                .collect(),
            in_use: models.iter().filter_map(|model| prices.find(model)).map(|price| price.model.clone()).collect(),
            prices: prices.0.into_values().collect(),
        })
    }

    pub async fn set_price(&self, actor: &Actor, price: Price) -> Result<PricesLoaded> {
        let mut db = self.edit_prices(actor).await?;
        check_name("`model`", &price.model).in_field("model")?;
        let rates = [Some(price.input), Some(price.output), price.cache_write, price.cache_write_1h, price.cache_read];
        rates.into_iter().flatten().try_for_each(|rate| Usd::from_dollars(rate.dollars()).map(drop))?;
        check_seen(&mut db, actor, &price.model, price.describe()).await?;
        db.put_prices(&[Price { edited: true, ..price }]);
        self.reprice(db, actor, 1).await
    }

    pub async fn remove_price(&self, actor: &Actor, model: &str) -> Result<PricesLoaded> {
        let mut db = self.edit_prices(actor).await?;
        check_seen(&mut db, actor, model, "no price".into()).await?;
        if !db.remove_price(model).await? {
            return Err(Error::NotFound(format!("a price for `{model}`")));
        }
        self.reprice(db, actor, 1).await
    }

    /// Loads LiteLLM's price file. Prices that an admin has set stay.
    pub async fn load_prices(&self, actor: &Actor, file: &[u8]) -> Result<PricesLoaded> {
        guard::require(actor, Ability::Manage, None)?;
        let PriceFile { prices, left_out } = casebook_formats::litellm::prices(file)?;
        if prices.is_empty() {
            return Err(Error::Invalid(format!(
                "no rate in the file can be used: {}",
                left_out[..left_out.len().min(10)].join("; ")
            )));
        }
        let mut db = self.edit_prices(actor).await?;
        db.put_prices(&prices);
        Ok(PricesLoaded { left_out, ..self.reprice(db, actor, prices.len() as i64).await? })
    }

    async fn edit_prices(&self, actor: &Actor) -> Result<Tx> {
        guard::require(actor, Ability::Manage, None)?;
        let mut db = self.store.write().await?;
        db.lock_prices().await?;
        Ok(db)
    }

    async fn reprice(&self, mut db: Tx, actor: &Actor, models: i64) -> Result<PricesLoaded> {
        let prices = db.prices().await?;
        let mut runs_repriced = 0;
        for stored in db.runs_priced_by_us().await? {
            let before = stored.row.figures;
            let after = RunFigures::of(&stored.run, 0, &prices);
            if (before.cost_usd, before.unpriced) != (after.cost_usd, after.unpriced) {
                db.set_cost(stored.row.id, after).await?;
                runs_repriced += 1;
            }
        }
        self.history.record(&mut db, &actor.name, Subject::Team(None), Change::PricesChanged { models });
        db.commit().await?;
        Ok(PricesLoaded { models, runs_repriced, left_out: Vec::new() })
    }
}
