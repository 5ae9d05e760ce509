//! The results of tests. A test mostly has the same result as last time, so each different result is stored once, with how
//! often it has occurred. A run has only a list of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use casebook_model::{
    Time,
    findings::property::{Outcome, PropertyResult},
    ids::{PropertyId, RepoId, RunId},
};
use sha2::{Digest, Sha256};

use super::result_list::ResultList;
use crate::{
    Db, Result, Store, Tx,
    database::{
        deferred::Order,
        row::{Row, corrupt},
        sql::{json, maybe},
    },
};

/// So many runs' lists are read at once.
const PAGE: usize = 128;

struct RunList {
    run: RunId,
    at: Time,
    revision: Option<String>,
    branch: Option<String>,
    list: ResultList,
}

/// One execution of a test.
pub(super) struct Execution {
    pub run: RunId,
    pub at: Time,
    pub revision: Option<String>,
    pub branch: Option<String>,
    pub result: PropertyResult,
}

/// A result without its marks, which name the execution and so differ each time.
struct Unmarked<'a> {
    result: &'a PropertyResult,
    text: String,
    digest: i64,
}

impl<'a> Unmarked<'a> {
    fn of(result: &'a PropertyResult) -> Self {
        let text = json(&PropertyResult { marks: Vec::new(), ..result.clone() });
        let digest = Sha256::digest(&text).iter().take(8).fold(0, |number, byte| number << 8 | i64::from(*byte));
        Self { result, text, digest }
    }
}

impl Db {
    async fn results_with_ids(&mut self, ids: &[i64]) -> Result<HashMap<i64, PropertyResult>> {
        let read = |row: &Row| Ok((row.get("id")?, row.json("result")?));
        Ok(self.all(sql!("SELECT id, result FROM results WHERE id IN (?)", ids), read).await?.into_iter().collect())
    }

    pub async fn run_results(&mut self, run: RunId) -> Result<Vec<PropertyResult>> {
        Ok(self.results_by_run(&[run]).await?.remove(&run).unwrap_or_default())
    }

    /// Runs that have none are left out.
    pub async fn results_by_run(&mut self, runs: &[RunId]) -> Result<HashMap<RunId, Vec<PropertyResult>>> {
        let select = sql!("SELECT run_id, list FROM run_results WHERE run_id IN (?)", runs);
        let lists = self.all(select, |row| Ok((row.get::<RunId>("run_id")?, ResultList::read(row)?))).await?;
        if lists.is_empty() {
            return Ok(HashMap::new());
        }
        let known = self.results_with_ids(&Vec::from_iter(lists.iter().flat_map(|(_, list)| list.ids()))).await?;
        let results_of = |list: &ResultList| {
            let result = |(position, id)| {
                let result = known.get(&id).ok_or_else(|| corrupt("list", format!("there is no result {id}")))?;
                Ok(PropertyResult { marks: list.marks_at(position), ..result.clone() })
            };
            list.ids().into_iter().enumerate().map(result).collect::<Result<Vec<_>>>()
        };
        lists.iter().map(|(run, list)| Ok((*run, results_of(list)?))).collect()
    }

    pub async fn properties_of_run(&mut self, run: RunId) -> Result<Vec<PropertyId>> {
        let list = self.first(sql!("SELECT list FROM run_results WHERE run_id = ?", run), ResultList::read).await?;
        self.column(sql!("SELECT property_id AS id FROM results WHERE id IN (?)", &list.unwrap_or_default().ids()[..]))
            .await
    }

    /// The latest first, from the time and run `until` back.
    async fn run_lists(&mut self, repo: RepoId, until: Option<(Time, RunId)>) -> Result<Vec<RunList>> {
        let select =
            "SELECT s.run_id, s.at, s.list, u.revision, u.branch FROM run_results s JOIN runs u ON u.id = s.run_id
            WHERE s.repo_id = ? AND ? ORDER BY s.at DESC, s.run_id DESC LIMIT ?";
        let read = |row: &Row| {
            Ok(RunList {
                run: row.get("run_id")?,
                at: row.get("at")?,
                revision: row.opt("revision")?,
                branch: row.opt("branch")?,
                list: ResultList::read(row)?,
            })
        };
        let earlier = maybe(until.map(|(at, run)| sql!("(s.at, s.run_id) <= (?, ?)", at, run)));
        self.all(sql!(select, repo, earlier, PAGE), read).await
    }

    /// Shows `visit` the repo's runs from `until` back, for as long as it returns true.
    async fn walk_back(
        &mut self,
        repo: RepoId,
        mut until: Option<(Time, RunId)>,
        mut visit: impl FnMut(&RunList) -> bool + Send,
    ) -> Result<()> {
        loop {
            let page = self.run_lists(repo, until).await?;
            let Some(last) = page.last() else { return Ok(()) };
            if !page.iter().all(&mut visit) {
                return Ok(());
            }
            until = Some((last.at, RunId(last.run.0 - 1)));
        }
    }

    /// The latest first.
    pub(super) async fn executions(&mut self, repo: RepoId, name: &str, limit: usize) -> Result<Vec<Execution>> {
        let select = "SELECT id, times, last_at, last_run, result FROM results
            WHERE property_id = (SELECT id FROM properties WHERE repo_id = ? AND name = ?)";
        let mut known: HashMap<i64, PropertyResult> = HashMap::new();
        let mut latest = None;
        let mut times = 0;
        self.each(sql!(select, repo, name), |row| {
            known.insert(row.get("id")?, row.json("result")?);
            latest = latest.max(Some((row.get("last_at")?, row.get("last_run")?)));
            times += row.get::<i64>("times")? as usize;
            Ok(())
        })
        .await?;

        let wanted = limit.min(times);
        let mut found = Vec::new();
        let visit = |RunList { run, at, revision, branch, list }: &RunList| {
            for (position, id) in list.ids().iter().enumerate().rev() {
                let Some(result) = known.get(id) else { continue };
                let result = PropertyResult { marks: list.marks_at(position), ..result.clone() };
                found.push(Execution {
                    run: *run,
                    at: *at,
                    revision: revision.clone(),
                    branch: branch.clone(),
                    result,
                });
            }
            found.len() < wanted
        };
        self.walk_back(repo, latest, visit).await?;
        found.truncate(limit);
        Ok(found)
    }

    async fn ids_by_digest(&mut self, repo: RepoId, results: &[Unmarked<'_>]) -> Result<HashMap<i64, i64>> {
        let select = "SELECT s.digest, s.id FROM results s CROSS JOIN properties p
            WHERE s.digest IN (?) AND p.id = s.property_id AND p.repo_id + 0 = ?";
        let digests = Vec::from_iter(results.iter().map(|it| it.digest));
        let mut ids = HashMap::new();
        self.each_packed(&["digest", "id"], sql!(select, &digests[..], repo), |row| {
            ids.insert(row.get("digest")?, row.get("id")?);
            Ok(())
        })
        .await?;
        Ok(ids)
    }
}

impl Tx {
    fn add_unseen_result(&mut self, repo: RepoId, Unmarked { result, text, digest }: &Unmarked<'_>) {
        let name = result.name.as_str();
        let insert = match result.is_plain() {
            true => "INSERT INTO properties (repo_id, name, is_plain) VALUES ? ON CONFLICT DO NOTHING",
            false => {
                "INSERT INTO properties (repo_id, name, is_plain) SELECT DISTINCT * FROM (VALUES ?) named WHERE TRUE
                ON CONFLICT (repo_id, name) DO UPDATE SET is_plain = FALSE WHERE properties.is_plain"
            }
        };
        self.defer(Order::Independent, insert, [sql!("(?, ?, ?)", repo, name, result.is_plain())]);

        let property = sql!("(SELECT id FROM properties WHERE repo_id = ? AND name = ?)", repo, name);
        let [passed, failed, discarded] = result.cases.each();
        let is_skipped = result.outcome == Outcome::Skipped;
        let row =
            sql!("(?, ?, ?, ?, ?, ?, ?)", property, *digest, is_skipped, passed, failed, discarded, text.as_str());
        let insert = "INSERT INTO results (property_id, digest, skipped, passed, failed, discarded, result) VALUES ?";
        self.defer(Order::Details, insert, [row]);
    }

    /// For a run that has none. `at` orders them among those of other runs.
    pub async fn add_results(&mut self, repo: RepoId, run: RunId, at: Time, results: &[PropertyResult]) -> Result<()> {
        if results.is_empty() {
            return Ok(());
        }
        let unmarked = Vec::from_iter(results.iter().map(Unmarked::of));
        let mut ids = self.ids_by_digest(repo, &unmarked).await?;
        let mut met: HashSet<i64> = ids.keys().copied().collect();
        let unseen = Vec::from_iter(unmarked.iter().filter(|result| met.insert(result.digest)));
        if !unseen.is_empty() {
            unseen.into_iter().for_each(|result| self.add_unseen_result(repo, result));
            ids = self.ids_by_digest(repo, &unmarked).await?;
        }

        let list = ResultList::of(unmarked.iter().map(|it| (ids[&it.digest], &it.result.marks)));
        let is_passing = !results.iter().any(|result| result.outcome.is_unsuccessful());
        let row = sql!("(?, ?, ?, ?, ?)", run, repo, at, is_passing, list.to_bytes()?.as_slice());
        self.defer(Order::Details, "INSERT INTO run_results (run_id, repo_id, at, is_passing, list) VALUES ?", [row]);
        self.count_occurrences(run, at, &list.ids()).await
    }

    async fn count_occurrences(&mut self, run: RunId, at: Time, ids: &[i64]) -> Result<()> {
        let mut occurrences: BTreeMap<i64, (i64, usize)> = BTreeMap::new();
        for (position, id) in ids.iter().enumerate() {
            let (times, last_position) = occurrences.entry(*id).or_default();
            *times += 1;
            *last_position = position;
        }
        let if_latest = |new, old: &'static str| {
            sql!("CASE WHEN times = 0 OR (last_at, last_run) < (?, ?) THEN ? ELSE ? END", at, run, new, sql!(old))
        };
        let update = |rows| {
            sql!(
                "UPDATE results SET times = times + seen.column2, last_at = ?, last_run = ?, last_position = ?
                FROM (VALUES ?) AS seen WHERE results.id = seen.column1",
                if_latest(sql!("?", at), "last_at"),
                if_latest(sql!("?", run), "last_run"),
                if_latest(sql!("seen.column3"), "last_position"),
                rows
            )
        };
        let rows = occurrences.into_iter().map(|(id, (times, position))| sql!("(?, ?, ?)", id, times, position));
        self.for_rows(update, rows.collect()).await
    }

    pub async fn remove_results(&mut self, runs: &[RunId]) -> Result<()> {
        let mut removed: BTreeMap<i64, i64> = BTreeMap::new();
        self.each(sql!("DELETE FROM run_results WHERE run_id IN (?) RETURNING list", runs), |row| {
            ResultList::read(row)?.ids().into_iter().for_each(|id| *removed.entry(id).or_default() += 1);
            Ok(())
        })
        .await?;
        if removed.is_empty() {
            return Ok(());
        }
        let ids = &Vec::from_iter(removed.keys().copied())[..];
        let update =
            "UPDATE results SET times = times - gone.column2 FROM (VALUES ?) AS gone WHERE results.id = gone.column1";
        self.for_rows(
            |rows| sql!(update, rows),
            removed.iter().map(|(id, times)| sql!("(?, ?)", *id, *times)).collect(),
        )
        .await?;
        self.run(sql!("DELETE FROM results WHERE id IN (?) AND times = 0", ids)).await?;

        let select = "SELECT s.id, p.repo_id FROM results s JOIN properties p ON p.id = s.property_id
            WHERE s.id IN (?) AND s.last_run IN (?) ORDER BY p.repo_id";
        let lost: Vec<(RepoId, i64)> =
            self.all(sql!(select, ids, runs), |row| Ok((row.get("repo_id")?, row.get("id")?))).await?;
        for of_repo in lost.chunk_by(|a, b| a.0 == b.0) {
            self.find_last_occurrences(of_repo[0].0, of_repo.iter().map(|(_, id)| *id).collect()).await?;
        }
        Ok(())
    }

    async fn find_last_occurrences(&mut self, repo: RepoId, mut sought: HashSet<i64>) -> Result<()> {
        let mut rows = Vec::new();
        let visit = |RunList { run, at, list, .. }: &RunList| {
            let found = list.ids().into_iter().enumerate().rev().filter(|(_, id)| sought.remove(id));
            rows.extend(found.map(|(position, id)| sql!("(?, ?, ?, ?)", id, *at, *run, position)));
            !sought.is_empty()
        };
        self.walk_back(repo, None, visit).await?;
        let update = "UPDATE results SET last_at = seen.column2, last_run = seen.column3, last_position = seen.column4
            FROM (VALUES ?) AS seen WHERE results.id = seen.column1";
        self.for_rows(|rows| sql!(update, rows), rows).await
    }
}

impl Store {
    /// The second half of migration 16, which SQL cannot do: until then, each execution was a row of `property_results`.
    pub(crate) async fn move_result_rows(&self) -> Result<()> {
        while self.read().await?.any(sql!("SELECT 1 FROM property_results LIMIT 1")).await? {
            let mut db = self.write().await?;
            db.lock(sql!("LOCK TABLE property_results IN EXCLUSIVE MODE")).await?;
            let select = "SELECT s.run_id, u.repo_id, s.at FROM property_results s JOIN runs u ON u.id = s.run_id
                WHERE s.run_id IN (SELECT DISTINCT run_id FROM property_results ORDER BY run_id LIMIT 64) GROUP BY s.run_id, u.repo_id, s.at";
            let read = |row: &Row| Ok((row.get::<RunId>("run_id")?, row.get("repo_id")?, row.get("at")?));
            for (run, repo, at) in db.all(sql!(select), read).await? {
                let select = sql!("SELECT result FROM property_results WHERE run_id = ? ORDER BY position", run);
                let results = db.all(select, |row| row.json("result")).await?;
                db.add_results(repo, run, at, &results).await?;
                db.run(sql!("DELETE FROM property_results WHERE run_id = ?", run)).await?;
            }
            db.commit().await?;
        }
        Ok(())
    }
}
