//! Pages and counts of the findings that a query matches.
//!
//! The index lists the findings that hold a rare word quickly. For a common word that list is long, so a page looks
//! at the best groups first, and a count at the latest findings. If those do not settle it, the whole list does.

pub(crate) mod rows;
mod select;

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::Scope,
    findings::query::{Cursor, Query, Sort, Test},
    ids::{FindingId, GroupId, UserId},
};
use chrono::NaiveDate;

pub(crate) use self::select::at_stages;
use self::select::{JOINED, Plan, is_tallied};
use super::words::Lookup;
use crate::{
    Db, Result,
    database::{
        row::Row,
        sql::{Dialect, maybe, within},
    },
    repos::ids_named,
};

/// How many entries of a word's list cost as much as asking about one group.
const COST_OF_ASKING: usize = 4;

/// What a query's words mean for who asks, and when.
#[derive(Default)]
pub struct Searcher {
    /// Who `assignee:me` is.
    pub me: Option<UserId>,
    pub today: NaiveDate,
    /// What `is:held` stands for, which only the gate can tell.
    pub held: Vec<FindingId>,
}

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub query: &'a Query,
    pub scope: &'a Scope,
    pub searcher: &'a Searcher,
    /// One row per group, its best match, instead of every finding.
    pub grouped: bool,
}

pub struct Listing {
    pub rows: Vec<FindingRow>,
    pub next: Option<Cursor>,
}

/// Where a match stands in the order.
#[derive(Clone, Copy)]
struct Place {
    at: Cursor,
    group: GroupId,
}

fn is_before(a: Cursor, b: Cursor) -> bool {
    (b.key, a.id) < (a.key, b.id)
}

impl Search<'_> {
    /// Whether it has words, and looking them up in a few findings is cheap. SQLite reads all of a prefix's list anyway.
    fn may_look_at_some(&self, dialect: Dialect) -> bool {
        let is_prefix = |test: &Test| matches!(test, Test::Text { prefix: true, .. });
        self.query.tests().any(|test| matches!(test, Test::Text { .. }))
            && (dialect == Dialect::Postgres || !self.query.tests().any(is_prefix))
    }

    fn is_best_first(&self) -> bool {
        matches!(self.query.sort, None | Some(Sort::Best)) && !self.query.tests().any(|it| matches!(it, Test::Audit(_)))
    }
}

impl Db {
    /// The search's scope, less the repos that its query leaves out.
    async fn narrowed(&mut self, search: Search<'_>) -> Result<Scope> {
        let mut terms = search.query.terms.iter().filter(|term| !term.negated);
        let Some(name) = terms.find_map(|term| if let [Test::Repo(name)] = &term.any[..] { Some(name) } else { None })
        else {
            return Ok(search.scope.clone());
        };
        let select = sql!("SELECT id FROM repos WHERE id IN (?) AND ?", ids_named(name), within("id", search.scope));
        Ok(Scope::Repos(self.all(select, |row| row.get("id")).await?))
    }

    async fn plan(&mut self, search: Search<'_>) -> Result<Plan> {
        Ok(Plan { dialect: self.dialect(), repos: self.narrowed(search).await?, lookup: Lookup::ALL, groups: None })
    }

    /// About how many findings there are.
    async fn last_finding(&mut self) -> Result<i64> {
        self.value(sql!("SELECT COALESCE(MAX(id), 0) AS id FROM findings"), "id").await
    }

    async fn places(
        &mut self,
        search: Search<'_>,
        plan: &Plan,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Vec<Place>> {
        // Many rows share a place. Asking for the cursor's own apart lets an index start right at it.
        let ranges = match after {
            Some(at) => vec![sql!("place = ? AND id > ?", at.key, at.id), sql!("place < ?", at.key)],
            None => vec![sql!("TRUE")],
        };
        let select = "SELECT id, group_id, place FROM (?) found WHERE ? ORDER BY place DESC, id LIMIT ?";
        let read = |row: &Row| {
            Ok(Place { at: Cursor { key: row.get("place")?, id: row.get("id")? }, group: row.get("group_id")? })
        };
        let mut places = Vec::new();
        for range in ranges {
            if let room @ 1.. = count - places.len() {
                places.extend(self.all(sql!(select, search.matches(plan), range, room), read).await?);
            }
        }
        Ok(places)
    }

    /// The same as [`Db::places`], or `None` if too few of the best groups match for this way to be the cheaper.
    async fn places_among_best(
        &mut self,
        search: Search<'_>,
        plan: &Plan,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Option<Vec<Place>>> {
        // If a share s of n findings match, a page asks about count / s groups, and the list has s * n entries.
        let most = (count.saturating_mul(self.last_finding().await? as usize) / COST_OF_ASKING).isqrt();
        let terms = search.query.terms.iter().filter(|term| term.any.iter().all(is_tallied)).cloned().collect();
        let groups = Search { query: &Query { terms, sort: None }, grouped: true, ..search };
        let mut size = count.saturating_mul(2);
        while size <= most {
            let best = self.places(groups, plan, None, size).await?;
            // A match that comes after the last of these may be outranked by one in another group.
            let end = best.get(size - 1).map(|it| it.at);
            if end.zip(after).is_some_and(|(end, after)| !is_before(after, end)) {
                size *= 4;
                continue;
            }
            let topped = sql!(
                "SELECT id FROM finding_groups WHERE top_rank IS NOT NULL AND top_rank >= ?",
                end.map(|it| it.key)
            );
            let mut looked_at: Vec<GroupId> = self.all(topped, |row| row.get("id")).await?;
            looked_at.extend(best.iter().map(|it| it.group));
            let among = Plan { lookup: Lookup::Each, groups: Some(looked_at), ..plan.clone() };
            let mut found = self.places(search, &among, after, count).await?;
            found.retain(|it| end.is_none_or(|end| !is_before(end, it.at)));
            if found.len() == count || end.is_none() {
                return Ok(Some(found));
            }
            let passed = best.partition_point(|it| after.is_some_and(|after| !is_before(after, it.at)));
            let Some(needed) = ((size - passed) * count * 3 / 2).checked_div(found.len()) else { break };
            size = passed + needed.max(2 * (size - passed));
        }
        Ok(None)
    }

    pub async fn search(&mut self, search: Search<'_>, after: Option<Cursor>, limit: usize) -> Result<Listing> {
        let plan = self.plan(search).await?;
        let count = limit.saturating_add(1);
        let among_best = match search.may_look_at_some(plan.dialect) && search.is_best_first() {
            true => self.places_among_best(search, &plan, after, count).await?,
            false => None,
        };
        let mut places = match among_best {
            Some(places) => places,
            None => self.places(search, &plan, after, count).await?,
        };
        let more = places.len() > limit;
        places.truncate(limit);
        let ids: Vec<FindingId> = places.iter().map(|it| FindingId(it.at.id)).collect();
        let last = places.pop();
        let next = if more { last.map(|last| last.at) } else { None };
        Ok(Listing { rows: self.finding_rows(&ids, search.scope).await?, next })
    }

    /// Where counting means reading, it stops at `enough`.
    pub async fn count(&mut self, search: Search<'_>, enough: i64) -> Result<i64> {
        if search.query.tests().all(is_tallied) {
            let plan = Plan { dialect: self.dialect(), repos: search.scope.clone(), lookup: Lookup::ALL, groups: None };
            let select = "SELECT CAST(COALESCE(SUM(?), 0) AS BIGINT) AS count FROM stage_tallies g WHERE ?";
            let column = sql!(if search.grouped { "group_count" } else { "findings" });
            return self.value(sql!(select, column, search.condition(&plan)), "count").await;
        }
        let plan = self.plan(search).await?;
        if search.may_look_at_some(plan.dialect) {
            let last = self.last_finding().await?;
            let mut span = 2 * enough;
            while span < last / 2 {
                match self.count_after(search, &plan, Some(last - span), enough).await? {
                    0 => break,
                    count if count < enough => span = span.saturating_mul(2 * enough) / count,
                    count => return Ok(count),
                }
            }
        }
        self.count_after(search, &plan, None, enough).await
    }

    /// Among the findings with a higher id.
    async fn count_after(&mut self, search: Search<'_>, plan: &Plan, after: Option<i64>, enough: i64) -> Result<i64> {
        let matches = if search.needs_only_groups() {
            search.matches(plan)
        } else {
            // Without `+ 0`, SQLite reads all findings by group, rather than the few of a flag's own index.
            let what = sql!(if search.grouped { "DISTINCT f.group_id + 0" } else { "f.id" });
            let condition = search.condition(&Plan { lookup: Lookup::List { after }, ..plan.clone() });
            sql!(
                "SELECT ? FROM ? WHERE ? AND ?",
                what,
                sql!(JOINED),
                maybe(after.map(|id| sql!("f.id > ?", id))),
                condition
            )
        };
        self.value(sql!("SELECT COUNT(*) AS count FROM (? LIMIT ?) found", matches, enough), "count").await
    }
}
