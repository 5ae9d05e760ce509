//! Storing what an upload says of a repo's properties.

use casebook_model::{access::Ability, ingest::run::Inventory};
use casebook_store::Addition;

use super::{Intake, key_of};
use crate::Result;

impl Intake<'_> {
    pub(super) async fn inventory(&mut self, inventory: &Inventory) -> Result<()> {
        let mut inventory = inventory.clone();
        if !self.actor.can(Ability::Review, self.repo) && inventory.properties.iter().any(|it| it.human_verified) {
            self.warn(
                "properties were not marked as human-verified, because that needs the reviewer role or higher".into(),
            );
            inventory.properties.iter_mut().for_each(|it| it.human_verified = false);
        }
        let Inventory { properties, calibrations } = &inventory;
        let entries = (properties.len() + calibrations.len()) as i64;
        if entries == 0 || !self.db.take_once(self.repo, &key_of(&inventory)).await? {
            self.receipt.inventory.unchanged = entries;
            return Ok(());
        }
        self.added.additions.push(Addition::TakenOnce(key_of(&inventory)));

        let names = Vec::from_iter(properties.iter().map(|it| it.name.clone()));
        let mut profiles = self.db.profiles(self.repo, &names).await?;
        for said in properties {
            let before = profiles.get(&said.name).cloned();
            let profile = profiles.entry(said.name.clone()).or_default();
            profile.take(said);
            match &before {
                None => self.receipt.inventory.new += 1,
                Some(before) if before != profile => self.receipt.inventory.updated += 1,
                Some(_) => self.receipt.inventory.unchanged += 1,
            }
            self.added.additions.push(Addition::Profile { name: said.name.clone(), before, after: profile.clone() });
        }
        self.db.put_profiles(self.repo, &profiles);

        let mut known = self.db.calibrations(self.repo).await?;
        for after in calibrations {
            let before = known.insert(after.subject.clone(), after.clone());
            self.added.additions.push(Addition::Calibration { before, after: after.clone() });
        }
        self.db.put_calibrations(self.repo, calibrations);
        self.receipt.inventory.new += calibrations.len() as i64;
        Ok(())
    }
}
