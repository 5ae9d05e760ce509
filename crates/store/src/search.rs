//! Turning a query into lists of findings.

use std::collections::HashMap;

use casebook_model::{
    access::Scope,
    finding::FindingRow,
    ids::{FindingId, UserId},
    query::{Assignee, Cursor, Flag, Query, Sort, Term, Test},
    report::Filter,
    review::{Facts, Stage},
    score::{Dimension, Score},
};

use crate::{
    Db, Result,
    row::Row,
    sql::{Dialect, Sql, within},
};

#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub query: &'a Query,
    pub scope: &'a Scope,
    /// Who `assignee:me` is.
    pub me: Option<UserId>,
    /// One row per group, its best match, instead of every finding.
    pub grouped: bool,
}

pub struct Listing {
    pub rows: Vec<FindingRow>,
    pub next: Option<Cursor>,
}

const JOINED: &str = "findings f JOIN finding_groups g ON g.id = f.group_id";

impl Search<'_> {
    /// Whether the groups table alone can answer, which its indexes do without a scan.
    fn needs_only_groups(&self) -> bool {
        let is_of_group = |test: &Test| {
            matches!(
                test,
                Test::Repo(_)
                    | Test::Stage(_)
                    | Test::Reason(_)
                    | Test::Assignee(_)
                    | Test::Group(_)
                    | Test::Flag(Flag::Open | Flag::Duplicate)
            )
        };
        self.grouped && self.query.tests().all(is_of_group) && !matches!(self.query.sort, Some(Sort::Imported(_)))
    }

    /// Whether the running sums can count its matches.
    fn is_tallied(&self) -> bool {
        self.query
            .tests()
            .all(|test| matches!(test, Test::Repo(_) | Test::Stage(_) | Test::Flag(Flag::Open | Flag::Filed)))
    }

    fn condition(&self, dialect: Dialect, repos: &Scope) -> Sql {
        let terms = self.query.terms.iter().map(|term| self.term(term, dialect));
        Sql::join([within("g.repo_id", repos)].into_iter().chain(terms), " AND ")
    }

    /// A SELECT of `id` and `place`. Results are ordered by `place` falling, then by `id` rising.
    fn matches(&self, dialect: Dialect, repos: &Scope) -> Sql {
        let condition = self.condition(dialect, repos);
        let of_groups = self.needs_only_groups();
        let (id, rank) = if of_groups { ("g.best_id", "g.best_rank") } else { ("f.id", "f.rank") };
        let audit = self
            .query
            .terms
            .iter()
            .filter(|term| !term.negated)
            .find_map(|term| if let [Test::Audit(id)] = term.any[..] { Some(id) } else { None });
        let place = match self.query.sort.as_ref().unwrap_or(&Sort::Best) {
            // In the order of the draw, which gives no score away, and keeps a half-done audit random.
            _ if audit.is_some() => {
                sql!("-(SELECT position FROM audit_findings WHERE finding_id = f.id AND audit_id = ?)", audit)
            }
            Sort::Best => sql!(rank),
            Sort::Worst => sql!("-?", sql!(rank)),
            Sort::Newest => sql!(id),
            Sort::Oldest => sql!("-?", sql!(id)),
            Sort::Reports => sql!("g.size * 1000000 + ?", sql!(rank)),
            // Findings without the score come last; ours breaks ties.
            Sort::Imported(name) => sql!(
                "COALESCE((SELECT thousandths FROM imported_scores WHERE finding_id = f.id AND name = ?), -2000000000000) * 1000000 + f.rank",
                name.as_str()
            ),
        };
        if of_groups {
            return sql!(
                "SELECT g.best_id AS id, ? AS place FROM finding_groups g WHERE g.best_id IS NOT NULL AND ?",
                place,
                condition
            );
        }
        let all = sql!("SELECT f.id, f.group_id, f.rank, ? AS place FROM ? WHERE ?", place, sql!(JOINED), condition);
        if !self.grouped {
            return all;
        }
        if !matches!(self.query.sort, Some(Sort::Imported(_))) {
            // Unlike numbering each group's matches, this lets a page end the scan. Each match looks only as far as the
            // next better one, so a large group is read once. COALESCE keeps the planner from starting each of these
            // looks at the list of all that match a word.
            let next_better = |is_better: &'static str| {
                let select = "(SELECT f.id FROM ? WHERE f.group_id = best.group_id AND ? AND COALESCE(?, FALSE) ORDER BY f.rank, f.id DESC LIMIT 1)";
                sql!(select, sql!(JOINED), sql!(is_better), self.condition(dialect, repos))
            };
            return sql!(
                "SELECT id, place FROM (?) best WHERE COALESCE(?, ?) IS NULL",
                all,
                next_better("f.rank = best.rank AND f.id < best.id"),
                next_better("f.rank > best.rank")
            );
        }
        let numbered = "SELECT id, place FROM (
            SELECT id, place, ROW_NUMBER() OVER (PARTITION BY group_id ORDER BY place DESC, id) AS nth FROM (?) matched
        ) numbered WHERE nth = 1";
        sql!(numbered, all)
    }

    fn term(&self, term: &Term, dialect: Dialect) -> Sql {
        let any = Sql::join(term.any.iter().map(|test| self.test(test, dialect)), " OR ");
        if term.negated { sql!("NOT COALESCE(?, FALSE)", any) } else { sql!("(?)", any) }
    }

    fn test(&self, test: &Test, dialect: Dialect) -> Sql {
        match test {
            Test::Text { words, prefix } => text(words, *prefix, dialect),
            Test::Repo(name) => sql!("g.repo_id IN (SELECT id FROM repos WHERE folded = ?)", name.to_lowercase()),
            Test::Campaign(name) => sql!("f.campaign_id = (SELECT id FROM campaigns WHERE name = ?)", name.as_str()),
            Test::Model(name) => sql!(
                "(f.run_id IN (SELECT id FROM runs WHERE model = ?) AND ?)",
                name.as_str(),
                within("f.origin_repo_id", self.scope)
            ),
            Test::From(day) => sql!("f.seen_at >= ?", Filter { from: Some(*day), ..Filter::default() }.span().0),
            Test::To(day) => sql!("f.seen_at < ?", Filter { to: Some(*day), ..Filter::default() }.span().1),
            Test::Audit(id) => sql!("f.id IN (SELECT finding_id FROM audit_findings WHERE audit_id = ?)", *id),
            Test::Flag(Flag::Approved) => sql!("g.accepted"),
            Test::Flag(Flag::Filed) => at_stages(Stage::FILED),
            Test::Stage(Stage::Unreviewed) => sql!("g.stage = 'unreviewed'"),
            // The second half names the partial index.
            Test::Stage(stage) => sql!("(g.stage = ? AND g.stage <> 'unreviewed')", stage.word()),
            Test::Flag(Flag::Open) => at_stages(Stage::OPEN),
            Test::Flag(Flag::Reviewed) => sql!("f.valid IS NOT NULL"),
            Test::Flag(Flag::Valid) => sql!("f.valid"),
            Test::Flag(Flag::Duplicate) => sql!("g.size > 1"),
            Test::Flag(Flag::Misplaced) => sql!("? IS NOT NULL", rightful_repo(self.scope)),
            Test::Flag(Flag::Provisional) => sql!("f.provisional"),
            Test::Flag(Flag::Proved) => sql!("f.proved"),
            Test::Flag(Flag::FixedInLatest) => sql!("f.fixed_in_latest"),
            Test::Flag(Flag::BreaksTests) => sql!("f.breaks_tests"),
            Test::Replay(Some(outcome)) => sql!("f.replay_outcome = ?", outcome.word()),
            Test::Replay(None) => sql!("f.replay IS NULL"),
            Test::Patch(outcome) => sql!("f.patch_outcome = ?", outcome.word()),
            Test::Reason(reason) => sql!("g.reason = ?", reason.word()),
            Test::Score(dimension, low, high) => {
                sql!("f.? BETWEEN ? AND ?", sql!(dimension.map_or("total", Dimension::word)), *low, *high)
            }
            Test::Severity(severity) => sql!("f.severity = ?", severity.word()),
            Test::Type(kind) => sql!("f.types LIKE ?", format!("%\"{kind}\"%")),
            Test::Target(part) => {
                let literal = part.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
                sql!("f.target_folded LIKE ? ESCAPE '!'", format!("%{literal}%"))
            }
            Test::Assignee(Assignee::Me) => sql!("g.assignee_id = ?", self.me),
            Test::Assignee(Assignee::Nobody) => sql!("g.assignee_id IS NULL"),
            Test::Assignee(Assignee::Named(name)) => {
                sql!("g.assignee_id = (SELECT id FROM users WHERE folded = ?)", name.to_lowercase())
            }
            Test::Finding(id) => sql!("f.id = ?", *id),
            Test::Group(id) => sql!("g.id = ?", *id),
            Test::Run(id) => sql!("(f.run_id = ? AND ?)", *id, within("f.origin_repo_id", self.scope)),
        }
    }
}

pub(crate) fn at_stages(stages: &[Stage]) -> Sql {
    sql!("g.stage IN (?)", Sql::join(stages.iter().map(|it| sql!("?", it.word())), ", "))
}

/// The words hold only letters and digits, so they need no escaping in either query language.
fn text(words: &[String], prefix: bool, dialect: Dialect) -> Sql {
    match dialect {
        Dialect::Sqlite => {
            let phrase = format!("\"{}\"{}", words.join(" "), if prefix { "*" } else { "" });
            sql!("f.id IN (SELECT rowid FROM finding_words WHERE finding_words MATCH ?)", phrase)
        }
        Dialect::Postgres => {
            let phrase = format!("'{}'{}", words.join("' <-> '"), if prefix { ":*" } else { "" });
            sql!("f.id IN (SELECT finding_id FROM finding_words WHERE words @@ CAST(? AS TSQUERY))", phrase)
        }
    }
}

/// The name of a repo that holds the target's package, if the finding's own repo does not.
fn rightful_repo(scope: &Scope) -> Sql {
    let select = "(SELECT o.name FROM repo_packages p JOIN repos o ON o.id = p.repo_id
        WHERE p.package = f.package AND NOT o.is_sample AND ?
            AND NOT EXISTS (SELECT 1 FROM repo_packages WHERE package = f.package AND repo_id = f.repo_id)
        ORDER BY REPLACE(o.folded, '-', '_') = p.package DESC, o.id LIMIT 1)";
    sql!(select, within("o.id", scope))
}

fn finding_row(row: &Row) -> Result<FindingRow> {
    let id = row.get("id")?;
    let facts = row.json_or_default::<Facts>("facts")?.standing();
    Ok(FindingRow {
        id,
        repo: row.get("repo")?,
        sample: row.get("is_sample")?,
        title: row.get("title")?,
        target: row.opt("target")?,
        failing_input: row.opt("failing_input")?,
        source_name: row.opt("source_name")?,
        severity: row.opt_word("severity")?,
        types: row.json("types")?,
        group: row.get("group_id")?,
        group_size: row.get("size")?,
        stage: facts.stage(),
        reason: facts.reason(),
        inherited: facts.verdict.is_some()
            && row.json_or_default::<Facts>("own_facts")?.verdict.map(|it| it.value)
                != facts.verdict.as_ref().map(|it| it.value),
        facts,
        assignee: row.opt("assignee")?,
        score: Score {
            total: row.get("total")?,
            reproducibility: row.get("reproducibility")?,
            legitimacy: row.get("legitimacy")?,
            impact: row.get("impact")?,
            provisional: row.get("provisional")?,
        },
        imported_scores: row.json_or_default("imported_scores")?,
        blind: row.get("blind")?,
        replay: row.opt_json("replay")?,
        run: row.opt("run_id")?,
        belongs_to: row.opt("belongs_to")?,
    })
}

impl Db {
    /// The search's scope, less the repos that its query leaves out.
    async fn narrowed(&mut self, search: Search<'_>) -> Result<Scope> {
        let mut terms = search.query.terms.iter().filter(|term| !term.negated);
        let Some(name) = terms.find_map(|term| if let [Test::Repo(name)] = &term.any[..] { Some(name) } else { None })
        else {
            return Ok(search.scope.clone());
        };
        let select =
            sql!("SELECT id FROM repos WHERE folded = ? AND ?", name.to_lowercase(), within("id", search.scope));
        Ok(Scope::Repos(self.all(select, |row| row.get("id")).await?))
    }

    pub async fn search(&mut self, search: Search<'_>, after: Option<Cursor>, limit: usize) -> Result<Listing> {
        // Many rows share a place. Asking for the cursor's own apart lets an index start right at it.
        let ranges = match after {
            Some(at) => vec![sql!("place = ? AND id > ?", at.key, at.id), sql!("place < ?", at.key)],
            None => vec![sql!("TRUE")],
        };
        let (matches, mut places) = (search.matches(self.dialect(), &self.narrowed(search).await?), Vec::new());
        for range in ranges {
            if let room @ 1.. = limit.saturating_add(1) - places.len() {
                let page = sql!(
                    "SELECT id, place FROM (?) found WHERE ? ORDER BY place DESC, id LIMIT ?",
                    matches.clone(),
                    range,
                    room
                );
                places.extend(self.all(page, |row| Ok(Cursor { key: row.get("place")?, id: row.get("id")? })).await?);
            }
        }
        let more = places.len() > limit;
        places.truncate(limit);
        let ids: Vec<FindingId> = places.iter().map(|place| FindingId(place.id)).collect();
        Ok(Listing { rows: self.finding_rows(&ids, search.scope).await?, next: places.pop().filter(|_| more) })
    }

    /// Where counting means reading, it stops at `enough`.
    pub async fn count(&mut self, search: Search<'_>, enough: usize) -> Result<i64> {
        let select = if search.is_tallied() {
            let column = sql!(if search.grouped { "group_count" } else { "findings" });
            sql!(
                "SELECT CAST(COALESCE(SUM(?), 0) AS BIGINT) AS count FROM stage_tallies g WHERE ?",
                column,
                search.condition(self.dialect(), search.scope)
            )
        } else {
            sql!(
                "SELECT COUNT(*) AS count FROM (? LIMIT ?) found",
                search.matches(self.dialect(), &self.narrowed(search).await?),
                enough
            )
        };
        self.value(select, "count").await
    }

    /// The findings among `ids` that are within the scope, in the order given.
    pub async fn finding_rows(&mut self, ids: &[FindingId], scope: &Scope) -> Result<Vec<FindingRow>> {
        let select = sql!(
            "SELECT f.id, f.title, f.target, f.failing_input, f.source_name, f.severity, f.types, f.group_id, f.total,
                f.reproducibility, f.legitimacy, f.impact, f.provisional, f.replay, f.imported_scores, f.facts AS own_facts,
                f.valid IS NULL AND EXISTS (SELECT 1 FROM audit_findings WHERE finding_id = f.id) AS blind,
                g.size, g.facts, r.name AS repo, r.is_sample, u.name AS assignee,
                CASE WHEN ? THEN f.run_id END AS run_id, CASE WHEN NOT r.is_sample THEN ? END AS belongs_to
             FROM ? JOIN repos r ON r.id = f.repo_id LEFT JOIN users u ON u.id = g.assignee_id
             WHERE f.id IN (?) AND ?",
            within("f.origin_repo_id", scope),
            rightful_repo(scope),
            sql!(JOINED),
            ids,
            within("f.repo_id", scope)
        );
        let mut rows: HashMap<_, _> =
            self.all(select, finding_row).await?.into_iter().map(|row| (row.id, row)).collect();
        Ok(ids.iter().filter_map(|id| rows.remove(id)).collect())
    }
}
