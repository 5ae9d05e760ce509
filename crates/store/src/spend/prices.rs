//! The price table.

use casebook_model::spend::price::{Price, Prices, price_names};

use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        sql::{Dialect, json},
    },
};

impl Db {
    /// The prices that could apply to these models.
    pub async fn prices_for(&mut self, models: &[&str]) -> Result<Prices> {
        let names: Vec<String> = models.iter().flat_map(|model| price_names(model)).collect();
        // On PostgreSQL, reading also waits for a repricing, which even an upload with nothing to price must do.
        if names.is_empty() && self.dialect() == Dialect::Sqlite {
            return Ok(Prices::default());
        }
        let select = sql!("SELECT * FROM prices WHERE model IN (?)", names.as_slice());
        Ok(Prices(self.all(select, |row| Ok((row.get("model")?, row.json("price")?))).await?.into_iter().collect()))
    }

    pub async fn prices(&mut self) -> Result<Prices> {
        Ok(Prices(
            self.all(sql!("SELECT * FROM prices"), |row| Ok((row.get("model")?, row.json("price")?)))
                .await?
                .into_iter()
                .collect(),
        ))
    }
}

impl Tx {
    /// Waits for uploads in flight and holds off new ones, so that none is priced from the old table.
    pub async fn lock_prices(&mut self) -> Result<()> {
        self.lock(sql!("LOCK TABLE prices IN ACCESS EXCLUSIVE MODE")).await
    }

    /// A price that is not `edited` never replaces one that is. No two may have the same model.
    pub fn put_prices(&mut self, prices: &[Price]) {
        let insert = "INSERT INTO prices (model, edited, price) VALUES ? ON CONFLICT (model)
            DO UPDATE SET edited = excluded.edited, price = excluded.price WHERE excluded.edited OR NOT prices.edited";
        self.defer(
            Order::Independent,
            insert,
            prices.iter().map(|it| sql!("(?, ?, ?)", it.model.to_lowercase(), it.edited, json(it))),
        );
    }

    pub async fn remove_price(&mut self, model: &str) -> Result<bool> {
        self.any(sql!("DELETE FROM prices WHERE model = ? RETURNING model", model.to_lowercase())).await
    }
}
