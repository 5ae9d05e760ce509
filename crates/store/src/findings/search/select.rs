//! The SQL of a query.

use casebook_model::{
    access::Scope,
    findings::{
        query::{Assignee, Flag, Sort, Term, Test},
        review::Stage,
        score::Dimension,
    },
    ids::GroupId,
};

use super::Search;
use crate::{
    campaigns::checks::latest_check,
    database::sql::{Dialect, Sql, maybe, within},
    findings::words::Lookup,
    repos::ids_named,
};

/// How a search is carried out.
#[derive(Clone)]
pub(super) struct Plan {
    pub dialect: Dialect,
    /// The search's scope, less the repos that its query leaves out.
    pub repos: Scope,
    pub lookup: Lookup,
    /// Only these are looked at.
    pub groups: Option<Vec<GroupId>>,
}

pub(super) const JOINED: &str = "findings f JOIN finding_groups g ON g.id = f.group_id";

impl Search<'_> {
    /// Whether the groups table alone can answer, which its indexes do without a scan.
    pub(super) fn needs_only_groups(&self) -> bool {
        let is_of_group = |test: &Test| {
            matches!(
                test,
                Test::Repo(_)
                    | Test::Stage(_)
                    | Test::Reason(_)
                    | Test::Assignee(_)
                    | Test::Group(_)
                    | Test::Flag(Flag::Open | Flag::Duplicate | Flag::Held)
            )
        };
        self.grouped && self.query.tests().all(is_of_group) && !matches!(self.query.sort, Some(Sort::Imported(_)))
    }

    /// [`JOINED`], in the order that suits the query. SQLite would read a repo's groups before a short list of findings.
    pub(super) fn joined(&self, dialect: Dialect) -> Sql {
        let is_short_list =
            |term: &Term| !term.negated && matches!(term.any[..], [Test::Flag(Flag::Misplaced | Flag::Rerun)]);
        match dialect {
            Dialect::Sqlite if self.query.terms.iter().any(is_short_list) => {
                sql!("findings f CROSS JOIN finding_groups g ON g.id = f.group_id")
            }
            _ => sql!(JOINED),
        }
    }

    pub(super) fn condition(&self, plan: &Plan) -> Sql {
        let terms = self.query.terms.iter().map(|term| self.term(term, plan));
        Sql::join([within("g.repo_id", &plan.repos)].into_iter().chain(terms), " AND ")
    }

    /// A SELECT of `id`, `group_id` and `place`. Results are ordered by `place` falling, then by `id` rising.
    pub(super) fn matches(&self, plan: &Plan) -> Sql {
        let condition = self.condition(plan);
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
                "SELECT g.best_id AS id, g.id AS group_id, ? AS place FROM finding_groups g WHERE g.best_id IS NOT NULL AND ?",
                place,
                condition
            );
        }
        let among = maybe(plan.groups.as_deref().map(|groups| sql!("g.id IN (?)", groups)));
        let all = "SELECT f.id, f.group_id, f.rank, g.best_id, ? AS place FROM ? WHERE ? AND ?";
        let all = sql!(all, place, self.joined(plan.dialect), among, condition);
        if !self.grouped {
            return all;
        }
        if !matches!(self.query.sort, Some(Sort::Imported(_))) {
            // A group's best report stands for it if that matches, and otherwise its highest match does.
            // Unlike numbering each group's matches, this lets a page end the scan. Each match looks only as far as the
            // next better one, so a large group is read once. COALESCE keeps the planner from starting each of these
            // looks at the list of all that match a word.
            let next_better = |is_better: &'static str| {
                let select = "(SELECT f.id FROM ? WHERE f.group_id = best.group_id AND ? AND COALESCE(?, FALSE) ORDER BY f.rank, f.id DESC LIMIT 1)";
                sql!(select, sql!(JOINED), sql!(is_better), self.condition(plan))
            };
            let shown = "(SELECT f.id FROM ? WHERE f.id = best.best_id AND COALESCE(?, FALSE))";
            return sql!(
                "SELECT id, group_id, place FROM (?) best WHERE (id = best_id OR COALESCE(?, ?, ?) IS NULL)",
                all,
                sql!(shown, sql!(JOINED), self.condition(plan)),
                next_better("f.rank = best.rank AND f.id < best.id"),
                next_better("f.rank > best.rank")
            );
        }
        let numbered = "SELECT id, group_id, place FROM (
            SELECT id, group_id, place, ROW_NUMBER() OVER (PARTITION BY group_id ORDER BY place DESC, id) AS nth FROM (?) matched
        ) numbered WHERE nth = 1";
        sql!(numbered, all)
    }

    fn term(&self, term: &Term, plan: &Plan) -> Sql {
        let any = Sql::join(term.any.iter().map(|test| self.test(test, plan)), " OR ");
        if term.negated { sql!("NOT COALESCE(?, FALSE)", any) } else { sql!("(?)", any) }
    }

    fn test(&self, test: &Test, plan: &Plan) -> Sql {
        match test {
            Test::Text { words, prefix } => plan.lookup.holds(words, *prefix, plan.dialect),
            Test::Repo(name) => sql!("g.repo_id IN (?)", ids_named(name)),
            Test::Campaign(name) => sql!("f.campaign_id = (SELECT id FROM campaigns WHERE name = ?)", name.as_str()),
            Test::Model(name) => sql!(
                "(f.run_id IN (SELECT id FROM runs WHERE model = ?) AND ?)",
                name.as_str(),
                within("f.origin_repo_id", self.scope)
            ),
            Test::From(when) => sql!("f.seen_at >= ?", when.start(self.searcher.today)),
            Test::To(when) => sql!("f.seen_at < ?", when.end(self.searcher.today)),
            Test::Audit(id) => sql!("f.id IN (SELECT finding_id FROM audit_findings WHERE audit_id = ?)", *id),
            Test::Flag(Flag::Approved) => sql!("g.accepted"),
            Test::Flag(Flag::Held) => {
                sql!("g.id IN (SELECT group_id FROM findings WHERE id IN (?))", self.searcher.held.as_slice())
            }
            Test::Flag(Flag::Filed) => at_stages(Stage::FILED),
            Test::Stage(Stage::Unreviewed) => sql!("g.stage = 'unreviewed'"),
            // The second half names the partial index.
            Test::Stage(stage) => sql!("(g.stage = ? AND g.stage <> 'unreviewed')", stage.word()),
            Test::Flag(Flag::Open) => at_stages(Stage::OPEN),
            Test::Flag(Flag::Reviewed) => sql!("f.valid IS NOT NULL"),
            Test::Flag(Flag::Valid) => sql!("f.valid"),
            Test::Flag(Flag::Duplicate) => sql!("g.size > 1"),
            Test::Flag(Flag::Misplaced) => is_misplaced(self.scope, plan),
            Test::Flag(Flag::Rerun) => {
                sql!(
                    "f.id IN (SELECT m.id FROM assignments a CROSS JOIN findings m WHERE a.is_rerun AND m.run_id = a.run_id)"
                )
            }
            Test::Flag(Flag::Provisional) => sql!("f.provisional"),
            Test::Flag(Flag::Proved) => sql!("f.proved"),
            Test::Flag(Flag::Ready) => sql!("f.ready"),
            Test::Flag(Flag::AnyReady) => sql!("g.id IN (SELECT group_id FROM findings WHERE ready)"),
            Test::Flag(Flag::FixedInLatest) => sql!("f.fixed_in_latest"),
            Test::Flag(Flag::BreaksTests) => sql!("f.breaks_tests"),
            Test::Replay(Some(outcome)) => sql!("f.replay_outcome = ?", outcome.word()),
            Test::Replay(None) => sql!("f.replay IS NULL"),
            Test::Patch(outcome) => sql!("f.patch_outcome = ?", outcome.word()),
            Test::Check(Some(conclusion)) => {
                sql!(
                    "(f.id IN (SELECT finding_id FROM checks) AND ? = ?)",
                    latest_check("conclusion"),
                    conclusion.word()
                )
            }
            Test::Check(None) => sql!("? IS NULL", latest_check("id")),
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
            Test::Assignee(Assignee::Me) => sql!("g.assignee_id = ?", self.searcher.me),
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

/// Whether the running sums can count its matches, and an index list their groups.
pub(super) fn is_tallied(test: &Test) -> bool {
    matches!(test, Test::Repo(_) | Test::Stage(_) | Test::Flag(Flag::Open | Flag::Filed))
}

pub(crate) fn at_stages(stages: &[Stage]) -> Sql {
    sql!("g.stage IN (?)", Sql::join(stages.iter().map(|it| sql!("?", it.word())), ", "))
}

/// The name of a repo that holds the target's package, if the finding's own repo does not.
pub(super) fn rightful_repo(scope: &Scope) -> Sql {
    let select = "(SELECT o.name FROM repo_packages p JOIN repos o ON o.id = p.repo_id
        WHERE p.package = f.package AND NOT o.is_sample AND ?
            AND NOT EXISTS (SELECT 1 FROM repo_packages WHERE package = f.package AND repo_id = f.repo_id)
        ORDER BY REPLACE(o.folded, '-', '_') = p.package DESC, o.id LIMIT 1)";
    sql!(select, within("o.id", scope))
}

/// Whether the finding has a [`rightful_repo`]. It starts from the packages, which are few.
fn is_misplaced(scope: &Scope, plan: &Plan) -> Sql {
    let packages = "SELECT DISTINCT r.id AS repo_id, p.package FROM repos r CROSS JOIN repo_packages p
        WHERE ? AND p.repo_id IN (SELECT id FROM repos o WHERE NOT o.is_sample AND ?)
            AND NOT EXISTS (SELECT 1 FROM repo_packages WHERE package = p.package AND repo_id = r.id)";
    let packages = sql!(packages, within("r.id", &plan.repos), within("o.id", scope));
    let ids = "SELECT m.id FROM (?) other CROSS JOIN findings m WHERE m.repo_id = other.repo_id AND m.package = other.package";
    let ids = sql!(ids, packages);
    match plan.dialect {
        Dialect::Sqlite => sql!("f.id IN (?)", ids),
        // With `IN`, PostgreSQL expects an early match, and reads all of the repo's findings to find none.
        Dialect::Postgres => sql!("f.id = ANY(ARRAY(?))", ids),
    }
}
