//! What keeps reports quick and current: the table `report_blocks`.
//!
//! For each repo it holds the records of its groups and of its runs, packed by ranges of ids, and the rollup of them all.
//! A transaction empties the blocks that it has made untrue. A reader makes up for an empty block from the rows themselves, so
//! nothing is ever out of date. [`Store::fill_report_blocks`] fills them again.

use std::collections::{BTreeSet, HashMap};

use casebook_model::{
    access::Scope,
    ids::{FindingId, GroupId, RepoId, RunId},
    reports::{Filter, GroupRecord, Rollup, RunRecord, Tally},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Db, Result, Store, Tx,
    database::{
        row::{Row, corrupt},
        sql::{Sql, within},
    },
};

/// A block has the records whose ids, divided by this, give its number. The migration that made the table has it too.
const BLOCK: i64 = 1_024;
/// So many blocks are filled in one transaction.
const FILLED_AT_ONCE: usize = 64;

#[derive(Clone, Copy)]
enum Kind {
    Groups,
    Runs,
    Rollup,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Self::Groups => "groups",
            Self::Runs => "runs",
            Self::Rollup => "rollup",
        }
    }
}

/// What a transaction has changed that reports show, beyond the runs and groups that it has untallied.
#[derive(Default)]
pub(crate) struct Changed {
    pub runs: BTreeSet<RunId>,
    pub groups: BTreeSet<GroupId>,
    pub findings: BTreeSet<FindingId>,
}

struct EmptyBlock {
    repo: RepoId,
    kind: Kind,
    number: i64,
    /// It grows with each change, so a block that has changed again is not filled with what was read before.
    version: i64,
}

fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(value).map_err(|error| corrupt("records", error))
}

/// `None` if the block is empty.
fn unpack<T: DeserializeOwned>(row: &Row) -> Result<Option<T>> {
    let bytes: Option<Vec<u8>> = row.opt("records")?;
    bytes.map(|bytes| postcard::from_bytes(&bytes).map_err(|error| corrupt("records", error))).transpose()
}

/// `+ 0` keeps the planner to the range of ids.
fn in_block(table: &'static str, repo: RepoId, number: i64) -> Sql {
    let table = || sql!(table);
    sql!(
        "?.id >= ? AND ?.id < ? AND ?.repo_id + 0 = ?",
        table(),
        number * BLOCK,
        table(),
        (number + 1) * BLOCK,
        table(),
        repo
    )
}

/// A finding's model is that of its run, which may be in a repo that the reader cannot see.
fn as_seen_in(scope: &Scope, mut group: GroupRecord) -> GroupRecord {
    for member in group.members.iter_mut().filter(|member| !scope.covers(Some(member.origin))) {
        member.tags.model = None;
    }
    group
}

impl Db {
    /// One for each repo, in order, as a reader of `scope` sees them. Call it on a snapshot.
    pub async fn rollups(&mut self, repos: &[RepoId], scope: &Scope, filter: &Filter) -> Result<Vec<Rollup>> {
        let mut stored =
            if filter.takes_whole_repos() { self.stored_rollups(repos, scope).await? } else { HashMap::new() };
        let mut rollups = Vec::new();
        for repo in repos {
            rollups.push(match stored.remove(repo) {
                Some(rollup) => rollup,
                None => self.roll_up(*repo, scope, filter).await?,
            });
        }
        Ok(rollups)
    }

    /// A stored rollup knows what became of findings that were moved, so it serves only those who may see the other repo too.
    async fn stored_rollups(&mut self, repos: &[RepoId], scope: &Scope) -> Result<HashMap<RepoId, Rollup>> {
        let is_seen_whole = match scope {
            Scope::All => sql!("TRUE"),
            Scope::Repos(_) => sql!(
                "repo_id NOT IN (SELECT origin_repo_id FROM findings WHERE repo_id <> origin_repo_id AND NOT ?
                    UNION ALL SELECT repo_id FROM findings WHERE repo_id <> origin_repo_id AND NOT ?)",
                within("repo_id + 0", scope),
                within("origin_repo_id + 0", scope)
            ),
        };
        let select = "SELECT repo_id, records FROM report_blocks WHERE repo_id IN (?) AND kind = 'rollup' AND ?";
        let mut rollups = HashMap::new();
        self.each(sql!(select, repos, is_seen_whole), |row| {
            let repo = row.get("repo_id")?;
            rollups.extend(unpack(row)?.map(|rollup| (repo, rollup)));
            Ok(())
        })
        .await?;
        Ok(rollups)
    }

    /// Gives `take` each record of the filled blocks, and returns the numbers of the empty ones.
    async fn each_in_blocks<T: DeserializeOwned>(
        &mut self,
        repo: RepoId,
        kind: Kind,
        mut take: impl FnMut(T) + Send,
    ) -> Result<Vec<i64>> {
        let mut empty = Vec::new();
        let select = sql!("SELECT block, records FROM report_blocks WHERE repo_id = ? AND kind = ?", repo, kind.word());
        self.each(select, |row| {
            match unpack::<Vec<T>>(row)? {
                Some(records) => records.into_iter().for_each(&mut take),
                None => empty.push(row.get("block")?),
            }
            Ok(())
        })
        .await?;
        Ok(empty)
    }

    /// Each group that is in the repo, as a reader of `scope` sees it.
    pub async fn each_group_record(
        &mut self,
        repo: RepoId,
        scope: &Scope,
        mut take: impl FnMut(GroupRecord) + Send,
    ) -> Result<()> {
        let mut take = |group: GroupRecord| take(as_seen_in(scope, group));
        for number in self.each_in_blocks(repo, Kind::Groups, &mut take).await? {
            self.group_records_where(in_block("g", repo, number)).await?.into_iter().for_each(&mut take);
        }
        Ok(())
    }

    pub async fn each_run_record(&mut self, repo: RepoId, mut take: impl FnMut(RunRecord) + Send) -> Result<()> {
        for number in self.each_in_blocks(repo, Kind::Runs, &mut take).await? {
            self.run_records_where(in_block("u", repo, number)).await?.into_iter().for_each(&mut take);
        }
        Ok(())
    }

    async fn roll_up(&mut self, repo: RepoId, scope: &Scope, filter: &Filter) -> Result<Rollup> {
        let mut tally = Tally::new(repo, filter);
        self.each_group_record(repo, scope, |group| tally.add_group(&group)).await?;
        let moved_to = sql!(
            "g.id IN (SELECT group_id FROM findings WHERE repo_id <> origin_repo_id AND origin_repo_id + 0 = ?) AND ?",
            repo,
            within("g.repo_id + 0", scope)
        );
        for group in self.group_records_where(moved_to).await? {
            tally.add_group(&as_seen_in(scope, group));
        }
        self.each_run_record(repo, |run| tally.add_run(&run)).await?;
        Ok(tally.finish())
    }

    /// In the order in which a transaction locks them.
    async fn empty_blocks(&mut self, kind: Kind, after: (RepoId, i64)) -> Result<Vec<EmptyBlock>> {
        let select = "SELECT repo_id, block, version FROM report_blocks
            WHERE records IS NULL AND kind = ? AND (repo_id, block) > (?, ?) ORDER BY repo_id, block LIMIT ?";
        let read = |row: &Row| {
            Ok(EmptyBlock { repo: row.get("repo_id")?, kind, number: row.get("block")?, version: row.get("version")? })
        };
        self.all(sql!(select, kind.word(), after.0, after.1, FILLED_AT_ONCE), read).await
    }

    async fn contents_of(&mut self, block: &EmptyBlock) -> Result<Vec<u8>> {
        match block.kind {
            Kind::Groups => pack(&self.group_records_where(in_block("g", block.repo, block.number)).await?),
            Kind::Runs => pack(&self.run_records_where(in_block("u", block.repo, block.number)).await?),
            Kind::Rollup => pack(&self.roll_up(block.repo, &Scope::All, &Filter::default()).await?),
        }
    }
}

impl Store {
    /// Goes once through the empty blocks. Any number of servers may do so at once.
    pub async fn fill_report_blocks(&self) -> Result<()> {
        for kind in [Kind::Groups, Kind::Runs, Kind::Rollup] {
            let mut after = (RepoId(0), 0);
            while let Some(last) = self.fill_next_blocks(kind, after).await? {
                after = last;
            }
        }
        Ok(())
    }

    /// Gives the last that it has read.
    async fn fill_next_blocks(&self, kind: Kind, after: (RepoId, i64)) -> Result<Option<(RepoId, i64)>> {
        let mut db = self.snapshot().await?;
        let blocks = db.empty_blocks(kind, after).await?;
        let Some(last) = blocks.last() else { return Ok(None) };
        let mut contents = Vec::new();
        for block in &blocks {
            contents.push(db.contents_of(block).await?);
        }
        drop(db);

        let mut db = self.write().await?;
        let update =
            "UPDATE report_blocks SET records = ? WHERE repo_id = ? AND kind = ? AND block = ? AND version = ?";
        for (block, bytes) in blocks.iter().zip(contents) {
            db.run(sql!(update, bytes.as_slice(), block.repo, kind.word(), block.number, block.version)).await?;
        }
        db.commit().await?;
        Ok(Some((last.repo, last.number)))
    }
}

impl Tx {
    /// Empties the blocks that hold these, and the rollups that they are part of. A run's findings change with it.
    pub(crate) async fn empty_report_blocks(&mut self, Changed { runs, groups, findings }: Changed) -> Result<()> {
        if runs.is_empty() && groups.is_empty() && findings.is_empty() {
            return Ok(());
        }
        let runs = &Vec::from_iter(runs)[..];
        let changed_groups = sql!(
            "SELECT id FROM finding_groups WHERE id IN (?)
            UNION SELECT group_id FROM findings WHERE id IN (?) UNION SELECT group_id FROM findings WHERE run_id IN (?)",
            &Vec::from_iter(groups)[..],
            &Vec::from_iter(findings)[..],
            runs
        );
        self.empty_blocks_of(changed_groups, sql!("SELECT id FROM runs WHERE id IN (?)", runs)).await
    }

    /// For a restore, since a backup leaves the blocks out.
    pub(crate) async fn empty_all_report_blocks(&mut self) -> Result<()> {
        self.empty_blocks_of(sql!("SELECT id FROM finding_groups"), sql!("SELECT id FROM runs")).await
    }

    async fn empty_blocks_of(&mut self, groups: Sql, runs: Sql) -> Result<()> {
        let insert = "INSERT INTO report_blocks (repo_id, kind, block, version)
            WITH changed AS (?), blocks AS (
                SELECT repo_id, 'groups' AS kind, id / ? AS block FROM finding_groups WHERE id IN (SELECT id FROM changed)
                UNION SELECT repo_id, 'runs', id / ? FROM runs WHERE id IN (?)
            )
            SELECT repo_id, kind, block, 1 FROM (
                SELECT * FROM blocks UNION SELECT repo_id, 'rollup', 0 FROM blocks
                UNION SELECT origin_repo_id, 'rollup', 0 FROM findings
                    WHERE repo_id <> origin_repo_id AND group_id IN (SELECT id FROM changed)
            ) marked WHERE TRUE ORDER BY repo_id, kind, block
            ON CONFLICT (repo_id, kind, block) DO UPDATE SET version = report_blocks.version + 1, records = NULL";
        self.run(sql!(insert, groups, BLOCK, BLOCK, runs)).await
    }
}
