//! What is gathered about a finding on its way upstream.

use std::collections::HashMap;

use casebook_model::upstream::waiver::Waiver;
use casebook_model::{
    ids::FindingId,
    upstream::{
        EarlierThreads,
        writing::{Description, MaintainerSummary, Written},
    },
};

use crate::{
    Db, Result, Tx,
    database::{row::Row, sql::json_or_null},
};

#[derive(Debug, Clone, Default)]
pub struct WriteUp {
    pub pitch: Option<Written<MaintainerSummary>>,
    pub description: Option<Written<Description>>,
    pub earlier: Option<EarlierThreads>,
    /// At most one for each challenge. Some may have lapsed.
    pub waivers: Vec<Waiver>,
}

impl Db {
    pub async fn write_up(&mut self, finding: FindingId) -> Result<WriteUp> {
        Ok(self.write_ups(&[finding]).await?.remove(&finding).unwrap_or_default())
    }

    /// Findings of which nothing has been written are left out.
    pub async fn write_ups(&mut self, findings: &[FindingId]) -> Result<HashMap<FindingId, WriteUp>> {
        let read = |row: &Row| {
            let write_up = WriteUp {
                pitch: row.opt_json("pitch")?,
                description: row.opt_json("description")?,
                earlier: row.opt_json("earlier")?,
                waivers: row.json_or_default("waivers")?,
            };
            Ok((row.get("finding_id")?, write_up))
        };
        Ok(self
            .all(sql!("SELECT * FROM write_ups WHERE finding_id IN (?)", findings), read)
            .await?
            .into_iter()
            .collect())
    }

    /// The findings that have a summary for maintainers.
    pub async fn pitched(&mut self, scope: &casebook_model::access::Scope) -> Result<Vec<FindingId>> {
        let select = "SELECT f.id FROM write_ups w CROSS JOIN findings f
            WHERE f.id = w.finding_id AND w.pitch IS NOT NULL AND ? ORDER BY f.rank DESC, f.id";
        self.all(sql!(select, crate::database::sql::within("f.repo_id", scope)), |row| row.get("id")).await
    }

    /// The agent and the model of the run that reported the finding.
    pub async fn finders(&mut self, findings: &[FindingId]) -> Result<HashMap<FindingId, String>> {
        let select = "SELECT f.id, u.agent, u.model FROM runs u JOIN findings f ON f.run_id = u.id WHERE f.id IN (?)";
        let read = |row: &Row| {
            let names = Vec::from_iter([row.opt::<String>("agent")?, row.opt("model")?].into_iter().flatten());
            Ok((row.get("id")?, names.join(":")))
        };
        Ok(self.all(sql!(select, findings), read).await?.into_iter().filter(|(_, name)| !name.is_empty()).collect())
    }
}

impl Tx {
    pub async fn put_write_up(&mut self, finding: FindingId, it: &WriteUp) -> Result<()> {
        let insert = "INSERT INTO write_ups (finding_id, pitch, description, earlier, waivers) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (finding_id) DO UPDATE SET pitch = excluded.pitch, description = excluded.description,
                earlier = excluded.earlier, waivers = excluded.waivers";
        self.run(sql!(
            insert,
            finding,
            json_or_null(&it.pitch),
            json_or_null(&it.description),
            json_or_null(&it.earlier),
            json_or_null(&it.waivers)
        ))
        .await
    }
}
