//! Storing findings, and reading them one by one. Lists are in `search`.

pub(crate) mod actions;
pub(crate) mod groups;
pub(crate) mod judgements;
pub(crate) mod search;
pub(crate) mod state;
pub(crate) mod views;
pub(crate) mod words;

use std::collections::HashMap;

use casebook_model::{
    Time,
    findings::{
        claim::Claim,
        grouping::Fingerprint,
        replay_summary::PatchOutcome,
        review::{Facts, Submission},
        score::ImportedScore,
    },
    ids::{CampaignId, FindingId, GroupId, RepoId, RunId},
    ingest::run::Finding,
};

use self::state::FindingState;
use crate::{
    Db, Result, Tx,
    database::{
        deferred::Order,
        row::Row,
        sql::{Sql, json, json_or_null, maybe},
    },
};

/// What the findings of one upload have in common.
#[derive(Debug, Clone)]
pub struct Origin {
    pub repo: RepoId,
    pub run: Option<RunId>,
    pub campaign: Option<CampaignId>,
    pub revision: Option<String>,
    pub seen_at: Option<Time>,
    /// The file to name for findings that have no source of their own.
    pub source_name: Option<String>,
}

pub struct NewFinding<'a> {
    pub key: &'a str,
    pub finding: &'a Finding,
    pub fingerprint: &'a Fingerprint,
    pub state: &'a FindingState,
}

/// What an import needs to know of a finding that is stored already.
#[derive(Debug, Clone)]
pub struct KnownFinding {
    pub id: FindingId,
    pub key: String,
    pub run: Option<RunId>,
    pub revision: Option<String>,
    pub imported_scores: Vec<ImportedScore>,
    pub verdict_offered: bool,
    pub submission: Option<Submission>,
}

pub struct FindingText {
    pub claim: Claim,
    pub fingerprint: Fingerprint,
    pub imported_rationale: Option<String>,
    pub revision: Option<String>,
    /// When its run began.
    pub seen_at: Option<Time>,
    pub run: Option<RunId>,
    pub has_source: bool,
}

const STATES: &str = "SELECT id, repo_id, group_id, cluster_id, joined, facts, ratings, has_patch, fix_version, replay FROM findings WHERE ? ORDER BY id";

macro_rules! state_columns {
    () => {
        "repo_id, group_id, cluster_id, joined, facts, valid, ratings, has_patch, rank, total, reproducibility,
         legitimacy, impact, provisional, fix_version, replay, replay_outcome, patch_outcome, breaks_tests, fixed_in_latest,
         proved, ready"
    };
}

fn state_values(state: &FindingState) -> Sql {
    let score = state.ratings.score();
    let replay = state.replay.as_ref();
    let untried = if state.has_patch { PatchOutcome::Untested } else { PatchOutcome::None };
    sql!(
        "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?",
        state.repo,
        state.group,
        state.cluster,
        json(&state.joined),
        json_or_null(&state.facts),
        state.facts.verdict.as_ref().and_then(|fact| fact.value.is_valid()),
        json(&state.ratings),
        state.has_patch,
        state.rank(),
        score.total,
        score.reproducibility,
        score.legitimacy,
        score.impact,
        score.provisional,
        state.fix_version,
        json_or_null(&state.replay),
        replay.map(|it| it.outcome.word()),
        replay.map_or(untried, |it| it.patch).word(),
        replay.and_then(|it| it.breaks_tests),
        replay.and_then(|it| it.fixed_in_latest),
        replay.is_some_and(|it| it.proved),
        replay.is_some_and(|it| it.ready)
    )
}

/// From the columns `fingerprint` and, for a tool's failure, `claim`.
pub(crate) fn fingerprint(row: &Row) -> Result<Fingerprint> {
    let stored: Fingerprint = row.json("fingerprint")?;
    Ok(if stored.is_whole() { stored } else { Fingerprint::of(&row.json("claim")?, None) })
}

fn state(row: &Row) -> Result<FindingState> {
    Ok(FindingState {
        id: row.get("id")?,
        repo: row.get("repo_id")?,
        group: row.get("group_id")?,
        cluster: row.opt("cluster_id")?,
        joined: row.json("joined")?,
        facts: row.json_or_default("facts")?,
        ratings: row.json("ratings")?,
        has_patch: row.get("has_patch")?,
        fix_version: row.get("fix_version")?,
        replay: row.opt_json("replay")?,
    })
}

impl Db {
    /// The findings that arrived in `repo` with one of these keys: those of `runs` and loose ones,
    /// or all if `runs` is `None`.
    pub async fn known_findings(
        &mut self,
        repo: RepoId,
        runs: Option<&[RunId]>,
        keys: &[String],
    ) -> Result<Vec<KnownFinding>> {
        let select = "SELECT id, key, run_id, revision, imported_scores, verdict_offered, facts FROM findings
            WHERE origin_repo_id = ? AND key IN (?) AND ? ORDER BY id";
        let of_run = maybe(runs.map(|runs| sql!("(run_id IS NULL OR run_id IN (?))", runs)));
        let read = |row: &Row| {
            Ok(KnownFinding {
                id: row.get("id")?,
                key: row.get("key")?,
                run: row.opt("run_id")?,
                revision: row.opt("revision")?,
                imported_scores: row.json_or_default("imported_scores")?,
                verdict_offered: row.get("verdict_offered")?,
                submission: row.json_or_default::<Facts>("facts")?.submission.map(|fact| fact.value),
            })
        };
        self.all(sql!(select, repo, keys, of_run), read).await
    }

    pub async fn finding_text(&mut self, id: FindingId) -> Result<Option<FindingText>> {
        let select = "SELECT t.*, f.revision, f.seen_at, f.run_id, f.source_sha256 IS NOT NULL AS has_source
            FROM finding_texts t JOIN findings f ON f.id = t.finding_id WHERE f.id = ?";
        let read = |row: &Row| {
            Ok(FindingText {
                claim: row.json("claim")?,
                fingerprint: fingerprint(row)?,
                imported_rationale: row.opt("imported_rationale")?,
                revision: row.opt("revision")?,
                seen_at: row.opt("seen_at")?,
                run: row.opt("run_id")?,
                has_source: row.get("has_source")?,
            })
        };
        self.first(sql!(select, id), read).await
    }

    pub async fn claims(&mut self, ids: &[FindingId]) -> Result<HashMap<FindingId, Claim>> {
        let select = sql!("SELECT finding_id, claim FROM finding_texts WHERE finding_id IN (?)", ids);
        Ok(self.all(select, |row| Ok((row.get("finding_id")?, row.json("claim")?))).await?.into_iter().collect())
    }

    pub async fn imported_scores(&mut self, id: FindingId) -> Result<Vec<ImportedScore>> {
        let select = sql!("SELECT imported_scores FROM findings WHERE id = ?", id);
        Ok(self.first(select, |row| row.json_or_default("imported_scores")).await?.unwrap_or_default())
    }

    pub async fn states(&mut self, ids: &[FindingId]) -> Result<Vec<FindingState>> {
        self.all(sql!(STATES, sql!("id IN (?)", ids)), state).await
    }

    pub async fn states_in_group(&mut self, group: GroupId) -> Result<Vec<FindingState>> {
        self.all(sql!(STATES, sql!("group_id = ?", group)), state).await
    }

    /// Those of `ids` that have facts of their own.
    pub async fn states_with_facts_among(&mut self, ids: &[FindingId]) -> Result<Vec<FindingState>> {
        self.all(sql!(STATES, sql!("id IN (?) AND facts IS NOT NULL", ids)), state).await
    }

    /// The members of a group that have facts of their own.
    pub async fn states_with_facts(&mut self, group: GroupId) -> Result<Vec<FindingState>> {
        self.all(sql!(STATES, sql!("group_id = ? AND facts IS NOT NULL", group)), state).await
    }
}

impl Tx {
    /// Follow it with [`Db::recount_groups`].
    pub fn add_finding(&mut self, origin: &Origin, NewFinding { key, finding, fingerprint, state }: NewFinding<'_>) {
        let Finding { claim, source, .. } = finding;
        let target = claim.target.as_ref().map(|target| target.replace('`', ""));
        let row = sql!(
            "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            state.id,
            origin.repo,
            key,
            origin.run,
            origin.campaign,
            origin.revision.as_deref(),
            origin.seen_at,
            claim.title.as_str(),
            target.as_deref().map(str::to_lowercase),
            target,
            claim.package(),
            claim.failing_input.as_deref(),
            claim.severity.map(|severity| severity.word()),
            json(&claim.types),
            source.as_ref().map(|source| source.name.as_str()).or(origin.source_name.as_deref()),
            source.as_ref().map(|source| self.keep_bytes(&source.bytes)),
            json_or_null(&finding.imported_scores),
            state_values(state)
        );
        let insert = concat!(
            "INSERT INTO findings (id, origin_repo_id, key, run_id, campaign_id, revision, seen_at, title, target_folded,
                target, package, failing_input, severity, types, source_name, source_sha256, imported_scores, ",
            state_columns!(),
            ") VALUES ?"
        );
        self.defer(Order::Findings, insert, [row]);
        let texts =
            sql!("(?, ?, ?, ?)", state.id, json(fingerprint), json(claim), finding.imported_rationale.as_deref());
        self.defer(
            Order::Details,
            "INSERT INTO finding_texts (finding_id, fingerprint, claim, imported_rationale) VALUES ?",
            [texts],
        );
        self.index_words(state.id, claim, source.as_ref().map(|it| &it.name));
        self.index_scores(state.id, &finding.imported_scores);
    }

    fn index_scores(&mut self, id: FindingId, scores: &[ImportedScore]) {
        let rows = scores
            .iter()
            .map(|score| sql!("(?, ?, ?)", id, score.name.as_str(), (score.value * 1000.0).round() as i64));
        let insert = "INSERT INTO imported_scores (finding_id, name, thousandths) VALUES ?
            ON CONFLICT (finding_id, name) DO UPDATE SET thousandths = excluded.thousandths";
        self.defer(Order::Details, insert, rows);
    }

    /// Gives a loose finding what was not known of its origin.
    pub async fn adopt_finding(&mut self, id: FindingId, origin: &Origin) -> Result<()> {
        self.changed.findings.insert(id);
        self.changed.runs.extend(origin.run);
        let update = "UPDATE findings SET run_id = ?, campaign_id = COALESCE(?, campaign_id),
            revision = COALESCE(?, revision), seen_at = ? WHERE id = ?";
        self.run(sql!(update, origin.run, origin.campaign, origin.revision.as_deref(), origin.seen_at, id)).await
    }

    pub async fn set_revision(&mut self, id: FindingId, revision: Option<&str>) -> Result<()> {
        self.run(sql!("UPDATE findings SET revision = ? WHERE id = ?", revision, id)).await
    }

    pub async fn put_imported_scores(
        &mut self,
        id: FindingId,
        scores: &[ImportedScore],
        rationale: Option<&str>,
    ) -> Result<()> {
        self.changed.findings.insert(id);
        self.run(sql!("UPDATE findings SET imported_scores = ? WHERE id = ?", json(&scores), id)).await?;
        self.run(sql!("DELETE FROM imported_scores WHERE finding_id = ?", id)).await?;
        if rationale.is_some() {
            self.run(sql!("UPDATE finding_texts SET imported_rationale = ? WHERE finding_id = ?", rationale, id))
                .await?;
        }
        self.index_scores(id, scores);
        Ok(())
    }

    /// An imported verdict is taken once.
    pub async fn set_verdict_offered(&mut self, id: FindingId, is_offered: bool) -> Result<()> {
        self.run(sql!("UPDATE findings SET verdict_offered = ? WHERE id = ?", is_offered, id)).await
    }

    /// Writes a state. Follow it with [`Db::settle_group`] for each group that it touches.
    pub async fn put_state(&mut self, state: &FindingState) -> Result<()> {
        self.changed.groups.insert(state.group);
        self.has_verdicts |= state.facts.verdict.is_some();
        self.run(sql!(
            "UPDATE findings SET (?) = (?) WHERE id = ?",
            sql!(state_columns!()),
            state_values(state),
            state.id
        ))
        .await
    }
}
