//! Pages and counts of the findings that a query matches.
//!
//! Sorting all the findings that hold a word is quick only if they are few. Otherwise a page looks at the best groups
//! first, and a count at the latest findings. If those do not settle it, the whole list does.

pub(crate) mod rows;
mod select;

use std::{cmp::Reverse, ops::RangeInclusive, sync::Arc};

use casebook_api::findings::FindingRow;
use casebook_model::{
    access::Scope,
    findings::query::{Cursor, Query, Sort, Test},
    ids::{FindingId, GroupId, UserId},
};
use chrono::NaiveDate;

pub(crate) use self::select::at_stages;
use self::select::{Plan, is_tallied};
use super::words::{Holders, Lookup, Phrase};
use crate::{
    Db, Result,
    database::{
        row::Row,
        sql::{Dialect, maybe, within},
    },
    repos::ids_named,
};

/// How many entries of a word's list cost as much as reading the texts of one group.
const COST_OF_READING: usize = 4;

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
    fn phrases(&self) -> Vec<Phrase> {
        let phrase =
            |test: &Test| if let Test::Text { words, prefix } = test { Some((words.clone(), *prefix)) } else { None };
        self.query.tests().filter_map(phrase).collect()
    }

    /// Of the phrases that each match must hold, the list of the rarest.
    fn shortest_list<'l>(&self, lists: &'l Holders) -> Option<&'l Vec<i64>> {
        let required = self.query.terms.iter().filter(|term| !term.negated).filter_map(|term| match &term.any[..] {
            [Test::Text { words, prefix }] => lists.get(&(words.clone(), *prefix)),
            _ => None,
        });
        required.min_by_key(|list| list.len())
    }

    fn is_best_first(&self) -> bool {
        matches!(self.query.sort, None | Some(Sort::Best)) && !self.query.tests().any(|it| matches!(it, Test::Audit(_)))
    }
}

impl Db {
    /// The scope, less the repos that the query leaves out.
    pub async fn narrowed(&mut self, query: &Query, scope: &Scope) -> Result<Scope> {
        let mut terms = query.terms.iter().filter(|term| !term.negated);
        let Some(name) = terms.find_map(|term| if let [Test::Repo(name)] = &term.any[..] { Some(name) } else { None })
        else {
            return Ok(scope.clone());
        };
        let select = sql!("SELECT id FROM repos WHERE id IN (?) AND ?", ids_named(name), within("id", scope));
        Ok(Scope::Repos(self.all(select, |row| row.get("id")).await?))
    }

    async fn plan(&mut self, search: Search<'_>) -> Result<Plan> {
        Ok(Plan {
            dialect: self.dialect(),
            repos: self.narrowed(search.query, search.scope).await?,
            lookup: Lookup::ALL,
            groups: None,
        })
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
        let mut places = Vec::new();
        for range in ranges {
            if let room @ 1.. = count - places.len() {
                let read = |row: &Row| {
                    places.push(Place {
                        at: Cursor { key: row.get("place")?, id: row.get("id")? },
                        group: row.get("group_id")?,
                    });
                    Ok(())
                };
                self.each_packed(&["id", "group_id", "place"], sql!(select, search.matches(plan), range, room), read)
                    .await?;
            }
        }
        places.sort_by_key(|place| (Reverse(place.at.key), place.at.id));
        Ok(places)
    }

    /// A plan for those of `groups` that can match. A phrase that has no list is looked for in their texts.
    async fn plan_among(
        &mut self,
        search: Search<'_>,
        plan: &Plan,
        groups: Vec<GroupId>,
        lists: &Holders,
    ) -> Result<Plan> {
        let mut members: Vec<(i64, GroupId)> = Vec::new();
        let select = sql!("SELECT id, group_id FROM findings WHERE group_id IN (?)", &groups[..]);
        self.each_packed(&["id", "group_id"], select, |row| {
            members.push((row.get("id")?, row.get("group_id")?));
            Ok(())
        })
        .await?;
        if let Some(required) = search.shortest_list(lists) {
            members.retain(|(id, _)| required.binary_search(id).is_ok());
        }

        let ids = Vec::from_iter(members.iter().map(|(id, _)| *id));
        let unlisted = search.phrases().into_iter().filter(|phrase| !lists.contains_key(phrase)).collect();
        let mut holders = self.holders_among(&ids, unlisted).await?;
        for (phrase, list) in lists {
            holders.insert(phrase.clone(), ids.iter().copied().filter(|id| list.binary_search(id).is_ok()).collect());
        }
        let groups = members.into_iter().map(|(_, group)| group).collect();
        Ok(Plan { lookup: Lookup::Among(Arc::new(holders)), groups: Some(groups), ..plan.clone() })
    }

    /// The same as [`Db::places`], or `None` if too few of the best groups match for this way to be the cheaper.
    async fn places_among_best(
        &mut self,
        search: Search<'_>,
        plan: &Plan,
        after: Option<Cursor>,
        count: usize,
    ) -> Result<Option<Vec<Place>>> {
        let findings = self.last_finding().await?;
        // If a share s of n findings match, a page looks at count / s groups, and the list has s * n entries.
        let count_times_findings = count.saturating_mul(findings as usize);
        let first_look = count.saturating_mul(2);
        let worth_reading = (count_times_findings / COST_OF_READING).isqrt();
        let no_lists = &Holders::new();
        let sizes = first_look..=worth_reading.min(first_look.saturating_mul(4));
        if let Some(found) = self.look_at_best(search, plan, no_lists, sizes, (after, count)).await? {
            return Ok(Some(found));
        }

        let lists = self.list_holders(search.phrases(), findings).await?;
        let sizes = match search.shortest_list(&lists).map(Vec::len) {
            Some(matches) => (count_times_findings / matches.max(1)).saturating_add(count)..=matches * 2,
            None => first_look.saturating_mul(4)..=worth_reading,
        };
        self.look_at_best(search, plan, &lists, sizes, (after, count)).await
    }

    /// Looks at more and more of the best groups, within `sizes`, until they fill the page.
    async fn look_at_best(
        &mut self,
        search: Search<'_>,
        plan: &Plan,
        lists: &Holders,
        sizes: RangeInclusive<usize>,
        (after, count): (Option<Cursor>, usize),
    ) -> Result<Option<Vec<Place>>> {
        let (mut size, most) = sizes.into_inner();
        let terms = search.query.terms.iter().filter(|term| term.any.iter().all(is_tallied)).cloned().collect();
        let groups = Search { query: &Query { terms, sort: None }, grouped: true, ..search };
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
            let among = self.plan_among(search, plan, looked_at, lists).await?;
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
        let among_best = match !search.phrases().is_empty() && search.is_best_first() {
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
        if !search.phrases().is_empty() {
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
            // `+ 0` keeps a database from reading all findings by group, rather than the few that another index lists.
            // PostgreSQL needs that only for words. For other tests, it would make it sort every match.
            let avoids_group_index = plan.dialect == Dialect::Sqlite || !search.phrases().is_empty();
            let groups = if avoids_group_index { "DISTINCT f.group_id + 0" } else { "DISTINCT f.group_id" };
            let what = sql!(if search.grouped { groups } else { "f.id" });
            let condition = search.condition(&Plan { lookup: Lookup::List { after }, ..plan.clone() });
            sql!(
                "SELECT ? FROM ? WHERE ? AND ?",
                what,
                search.joined(plan.dialect),
                maybe(after.map(|id| sql!("f.id > ?", id))),
                condition
            )
        };
        self.value(sql!("SELECT COUNT(*) AS count FROM (? LIMIT ?) found", matches, enough), "count").await
    }
}
