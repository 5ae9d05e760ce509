//! Properties, each with what its results come to.

use std::collections::{BTreeMap, BTreeSet};

use casebook_api::ingest::{PastResult, PropertyRow};
use casebook_model::{
    access::Scope,
    findings::property::{Assurance, Calibration, Profile, PropertyKind, PropertyResult, Status},
    ids::{PropertyId, RepoId},
};

use super::results::Execution;
use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Sql, json, maybe, within},
    },
};

/// Which of a scope's properties to read.
#[derive(Clone, Copy)]
pub enum Among<'a> {
    All,
    These(&'a [PropertyId]),
}

/// The latest result of property `p` that meets a condition.
fn latest(condition: &'static str) -> Sql {
    sql!(
        "(SELECT result FROM results WHERE property_id = p.id AND ? ORDER BY last_at DESC, last_run DESC, last_position DESC LIMIT 1)",
        sql!(condition)
    )
}

fn property_row(row: &Row, calibrations: &BTreeMap<(RepoId, String), Calibration>) -> Result<PropertyRow> {
    let (repo, name, profile): (RepoId, String, Profile) =
        (row.get("repo_id")?, row.get("name")?, row.json_or_default("profile")?);
    let (last, last_ran): (Option<PropertyResult>, Option<PropertyResult>) =
        (row.opt_json("last")?, row.opt_json("last_ran")?);
    let subjects = [Some(name.as_str()), name.split("::").next()];
    let calibration =
        subjects.into_iter().flatten().find_map(|subject| calibrations.get(&(repo, subject.to_owned()))).cloned();
    let kind = profile.kind.or_else(|| PropertyKind::guess(name.rsplit("::").next().unwrap_or_default()));
    Ok(PropertyRow {
        id: row.get("id")?,
        repo: row.get("repo")?,
        kind,
        kind_guessed: kind != profile.kind,
        strength: kind.map(PropertyKind::strength),
        status: profile.status.unwrap_or(Status::Accepted),
        human_verified: profile.human_verified,
        tautological: profile.tautological,
        plain: row.get("is_plain")?,
        vacuous: last_ran.is_some_and(|result| result.is_vacuous()),
        assurance: Assurance::of(last.as_ref(), profile.tautological, calibration.as_ref()),
        last_outcome: last.map(|result| result.outcome),
        executions: row.get("executions")?,
        skipped: row.get("skipped")?,
        cases: row.cases()?,
        name,
        description: profile.description,
        risk_tags: profile.risk_tags,
        calibration,
    })
}

impl Db {
    /// The latest first.
    pub async fn past_results(&mut self, property: PropertyId, limit: usize) -> Result<Vec<PastResult>> {
        let select = sql!("SELECT repo_id, name FROM properties WHERE id = ?", property);
        let Some((repo, name)) =
            self.first(select, |row| Ok((row.get("repo_id")?, row.get::<String>("name")?))).await?
        else {
            return Ok(Vec::new());
        };
        let past = |it: Execution| PastResult { run: it.run, revision: it.revision, at: it.at, result: it.result };
        Ok(self.executions(repo, &name, limit).await?.into_iter().map(past).collect())
    }

    /// By repo and name, in the database's collation. `plain` takes only the plain tests, or only the others.
    pub async fn property_ids(
        &mut self,
        scope: &Scope,
        plain: Option<bool>,
        after: Option<PropertyId>,
        limit: usize,
    ) -> Result<Vec<PropertyId>> {
        let joined = || sql!("repos r CROSS JOIN properties p WHERE p.repo_id = r.id AND ?", within("r.id", scope));
        let later =
            after.map(|id| sql!("(r.name, p.name) > (SELECT r.name, p.name FROM ? AND p.id = ?)", joined(), id));
        let select = sql!(
            "SELECT p.id FROM ? AND ? AND ? ORDER BY r.name, p.name LIMIT ?",
            joined(),
            maybe(plain.map(|it| sql!("p.is_plain = ?", it))),
            maybe(later),
            limit
        );
        self.all(select, |row| row.get("id")).await
    }

    /// By repo and name.
    pub async fn properties(&mut self, scope: &Scope, among: Among<'_>) -> Result<Vec<PropertyRow>> {
        let read = |row: &Row| Ok(((row.get("repo_id")?, row.get("subject")?), row.json("calibration")?));
        let calibrations = self
            .all(sql!("SELECT * FROM calibrations WHERE ?", within("repo_id", scope)), read)
            .await?
            .into_iter()
            .collect();
        let select = sql!(
            "SELECT p.id, p.repo_id, p.name, p.profile, p.is_plain, r.name AS repo, ? AS last, ? AS last_ran,
                CAST(COALESCE(SUM(CASE WHEN NOT s.skipped THEN s.times END), 0) AS BIGINT) AS executions,
                CAST(COALESCE(SUM(CASE WHEN s.skipped THEN s.times END), 0) AS BIGINT) AS skipped,
                CAST(SUM(s.passed * s.times) AS BIGINT) AS passed, CAST(SUM(s.failed * s.times) AS BIGINT) AS failed,
                CAST(SUM(s.discarded * s.times) AS BIGINT) AS discarded
             FROM properties p JOIN repos r ON r.id = p.repo_id LEFT JOIN results s ON s.property_id = p.id
             WHERE ? AND ? GROUP BY p.id, r.name",
            latest("TRUE"),
            latest("NOT skipped"),
            within("p.repo_id", scope),
            match among {
                Among::All => sql!("TRUE"),
                Among::These(ids) => sql!("p.id IN (?)", ids),
            }
        );
        let mut rows = self.all(select, |row| property_row(row, &calibrations)).await?;
        rows.sort_by(|a, b| (&a.repo, &a.name).cmp(&(&b.repo, &b.name)));
        Ok(rows)
    }

    pub async fn profiles(&mut self, repo: RepoId, names: &[String]) -> Result<BTreeMap<String, Profile>> {
        let select = sql!("SELECT name, profile FROM properties WHERE repo_id = ? AND name IN (?)", repo, names);
        Ok(self.all(select, |row| Ok((row.get("name")?, row.json_or_default("profile")?))).await?.into_iter().collect())
    }

    /// Of every property of the repo that has one.
    pub async fn all_profiles(&mut self, repo: RepoId) -> Result<BTreeMap<String, Profile>> {
        let select = sql!("SELECT name, profile FROM properties WHERE repo_id = ? AND profile IS NOT NULL", repo);
        Ok(self.all(select, |row| Ok((row.get("name")?, row.json("profile")?))).await?.into_iter().collect())
    }

    pub async fn calibrations(&mut self, repo: RepoId) -> Result<BTreeMap<String, Calibration>> {
        let select = sql!("SELECT subject, calibration FROM calibrations WHERE repo_id = ?", repo);
        Ok(self.all(select, |row| Ok((row.get("subject")?, row.json("calibration")?))).await?.into_iter().collect())
    }
}

impl Tx {
    pub async fn remove_profile(&mut self, repo: RepoId, name: &str) -> Result<()> {
        self.run(sql!("UPDATE properties SET profile = NULL WHERE repo_id = ? AND name = ?", repo, name)).await
    }

    pub async fn remove_calibration(&mut self, repo: RepoId, subject: &str) -> Result<()> {
        self.run(sql!("DELETE FROM calibrations WHERE repo_id = ? AND subject = ?", repo, subject)).await
    }

    /// Those that have neither a result nor a profile.
    pub async fn remove_bare_properties(&mut self, repos: &[RepoId]) -> Result<()> {
        let delete = "DELETE FROM properties WHERE repo_id IN (?) AND profile IS NULL
            AND NOT EXISTS (SELECT 1 FROM results WHERE property_id = properties.id)";
        self.run(sql!(delete, repos)).await
    }

    pub fn put_profiles(&mut self, repo: RepoId, profiles: &BTreeMap<String, Profile>) {
        let insert = "INSERT INTO properties (repo_id, name, profile) VALUES ? ON CONFLICT (repo_id, name) DO UPDATE SET profile = excluded.profile, is_plain = FALSE";
        self.defer(
            Order::Independent,
            insert,
            profiles.iter().map(|(name, profile)| sql!("(?, ?, ?)", repo, name.as_str(), json(profile))),
        );
    }

    /// Of several for one subject, the last stays.
    pub fn put_calibrations(&mut self, repo: RepoId, calibrations: &[Calibration]) {
        let mut seen = BTreeSet::new();
        let last = calibrations.iter().rev().filter(|it| seen.insert(&it.subject));
        let insert = "INSERT INTO calibrations (repo_id, subject, calibration) VALUES ?
            ON CONFLICT (repo_id, subject) DO UPDATE SET calibration = excluded.calibration";
        self.defer(Order::Independent, insert, last.map(|it| sql!("(?, ?, ?)", repo, it.subject.as_str(), json(it))));
    }
}
