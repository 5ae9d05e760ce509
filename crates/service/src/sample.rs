//! The sample campaign: real test output from the libraries in `examples/`. No agent ran, so it has no cost.

use casebook_model::{
    access::{Ability, Actor},
    history::Change,
    run::{Run, Upload},
};
use casebook_store::Subject;

use crate::{Error, Result, Service, guard, ingest::Mode};

const RUNS: &str = include_str!("../../../examples/sample.json");

impl Service {
    pub async fn load_sample(&self, actor: &Actor) -> Result<()> {
        guard::require(actor, Ability::Manage, None)?;
        let runs: Vec<Run> = casebook_formats::native::parse(RUNS).map_err(Error::Internal)?;
        for run in runs {
            self.check_and_store(actor, &mut [Upload::Run(Box::new(run))], Mode::Sample).await?;
        }
        Ok(())
    }

    pub async fn remove_sample(&self, actor: &Actor) -> Result<()> {
        guard::require(actor, Ability::Manage, None)?;
        let mut db = self.store.write().await?;
        if db.remove_sample().await? {
            self.record(&mut db, &actor.name, Subject::Team(None), Change::SampleRemoved);
        }
        Ok(db.commit().await?)
    }
}
