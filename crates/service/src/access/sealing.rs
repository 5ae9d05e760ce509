//! Sealing the secrets that earlier versions stored in the clear. A migration cannot, since it has no key.

use casebook_api::repos::settings::Section;
use casebook_model::upstream::forge::ForgeSettings;

use super::vault::Purpose;
use crate::{Result, Service};

impl Service {
    /// Fails, and seals nothing, if a stored secret does not open with this key: the right key may yet be put back,
    /// and what was sealed with another would then be lost.
    pub async fn seal_secrets(&self) -> Result<()> {
        self.check_key().await?;

        let mut db = self.store.write().await?;
        let forges = db.settings_of_all::<ForgeSettings>(Section::Forge).await?;
        let repos = Vec::from_iter(forges.into_iter().map(|(repo, _)| repo));
        db.lock_repos(&repos).await?;
        db.set_erasing(true).await?;
        let mut has_sealed = false;

        for repo in repos {
            let stored: ForgeSettings = db.setting(repo, Section::Forge).await?;
            let sealed = self.vault.seal_forge(stored.clone())?;
            if sealed != stored {
                db.put_setting(repo, Section::Forge, &sealed).await?;
                has_sealed = true;
            }
        }
        for (hook, stored) in db.endpoints().await? {
            let sealed = self.vault.seal_endpoint(&stored)?;
            if sealed != stored {
                db.put_endpoint(hook, &sealed).await?;
                has_sealed = true;
            }
        }

        db.set_erasing(false).await?;
        if has_sealed {
            db.commit().await?;
            self.store.checkpoint().await?;
        }
        Ok(())
    }

    async fn check_key(&self) -> Result<()> {
        let mut db = self.store.read().await?;
        for (repo, forge) in db.settings_of_all::<ForgeSettings>(Section::Forge).await? {
            self.upstream().forge_with_token(&mut db, repo).await?;
            if let Some(secret) = forge.webhook_secret {
                self.vault.open(Purpose::ForgeWebhookSecret, secret)?;
            }
        }
        for (_, endpoint) in db.endpoints().await? {
            self.vault.open_endpoint(endpoint)?;
        }
        Ok(())
    }
}
