//! Reports against a naive recomputation, over random histories.

use std::collections::{BTreeMap, BTreeSet};

use casebook_api::text::report as report_text;
use casebook_model::{
    access::Role,
    campaigns::budget::BudgetState,
    ids::{ActionId, FindingId},
    reports::{Filter, Report},
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{Index, select},
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal, run, with};

type Test<'a> = &'a dyn Fn(&Shadow) -> bool;
type Admit = fn(&Import) -> bool;

const FUNCTIONS: &[&str] = &["first", "second", "third", "fourth", "fifth"];

#[derive(Debug, Clone)]
struct Import {
    campaign: &'static str,
    model: Option<&'static str>,
    day: u32,
    cents: Option<i64>,
    cases: Option<i64>,
    /// Each with its imported score, and its state upstream.
    bugs: BTreeMap<&'static str, (u8, Option<&'static str>)>,
}

#[derive(Debug, Clone)]
enum Step {
    Import(Import),
    Verdict(Index, &'static str),
    Accept(Index),
    Merge(Index, Index),
    Split(Index),
    Undo,
}

fn step() -> impl Strategy<Value = Step> {
    let upstream = option::weighted(0.15, select(&["open", "merged", "closed"][..]));
    let bugs = prop::collection::btree_map(select(FUNCTIONS), (1..4_u8, upstream), 0..4);
    let import = (
        select(&["x", "y"][..]),
        select(&[Some("m"), Some("n"), None][..]),
        1..4_u32,
        option::of(1..900_i64),
        option::of(1..500_i64),
        bugs,
    );
    prop_oneof![
        4 => import.prop_map(|(campaign, model, day, cents, cases, bugs)| Step::Import(Import { campaign, model, day, cents, cases, bugs })),
        4 => (any::<Index>(), select(&["confirmed", "discuss", "unreachable", "contrived_input"][..])).prop_map(|(at, it)| Step::Verdict(at, it)),
        1 => any::<Index>().prop_map(Step::Accept),
        1 => any::<(Index, Index)>().prop_map(|(a, b)| Step::Merge(a, b)),
        2 => any::<Index>().prop_map(Step::Split),
        2 => Just(Step::Undo),
    ]
}

/// What the test itself believes of a finding.
#[derive(Debug, Clone)]
struct Shadow {
    id: FindingId,
    run: usize,
    score: u8,
    upstream: Option<&'static str>,
    group: i64,
    verdict: Option<&'static str>,
    accepted: bool,
}

#[derive(Default)]
struct History {
    runs: Vec<Import>,
    findings: Vec<Shadow>,
    /// Each action, with the findings that it changed as they were before.
    undo: Vec<(ActionId, Vec<Shadow>)>,
}

impl History {
    async fn import(&mut self, world: &World, repo: &str, it: Import) {
        let finding = |(name, (score, upstream)): (&&str, &(u8, Option<&str>))| {
            with(
                bug(name),
                json!({ "imported_scores": [{ "name": "theirs", "value": score }], "submission": upstream.map(|state| json!({ "state": state })) }),
            )
        };
        let more = json!({
            "repo": repo, "campaign": it.campaign, "model": it.model, "started_at": format!("2026-01-0{}T23:59:59Z", it.day),
            "spend": Vec::from_iter(it.cents.map(|cents| json!({ "output_tokens": cents, "cost_usd": cents as f64 / 100.0 }))),
            "properties": Vec::from_iter(it.cases.map(|cases| json!({ "name": "p", "outcome": "passed", "cases": { "passed": cases } }))),
        });
        let receipt = world.upload(with(run(&self.runs.len().to_string(), it.bugs.iter().map(finding)), more)).await;
        for (id, &(score, upstream)) in receipt.finding_ids.into_iter().zip(it.bugs.values()) {
            // Where a new finding lands is the machine's choice; all after that is the test's own.
            let group = world.row(id).await.group.0;
            self.findings.push(Shadow {
                id,
                run: self.runs.len(),
                score,
                upstream,
                group,
                verdict: None,
                accepted: false,
            });
        }
        self.runs.push(it);
    }

    async fn act(&mut self, world: &World, step: Step) {
        let (service, admin, before) = (&world.service, &world.admin, self.findings.clone());
        let pick = |at: Index| at.get(&before).clone();
        let mut change = |group: i64, apply: &dyn Fn(&mut Shadow)| {
            self.findings.iter_mut().filter(|it| it.group == group).for_each(apply)
        };
        let done = match step {
            Step::Verdict(at, word) => {
                let (target, is_reason) = (pick(at), !["confirmed", "discuss"].contains(&word));
                change(target.group, &|it| it.verdict = (it.id == target.id || it.verdict.is_some()).then_some(word));
                let request = if is_reason {
                    json!({ "verdict": "rejected", "reason": word })
                } else {
                    json!({ "verdict": word })
                };
                service.review().give_verdict(admin, target.id, &from(request)).await
            }
            Step::Accept(at) => {
                change(pick(at).group, &|it| it.accepted = it.id == pick(at).id);
                service.review().decide(admin, pick(at).id, &from(json!({ "decision": "accepted" }))).await
            }
            Step::Merge(a, b) => {
                change(pick(b).group, &|it| it.group = pick(a).group);
                service.review().merge(admin, pick(a).id, pick(b).id).await
            }
            Step::Split(at) => {
                let done = service.review().split(admin, pick(at).id).await;
                let group = done.as_ref().map_or(0, |done| done.findings[0].group.0);
                change(pick(at).group, &|it| it.group = if it.id == pick(at).id { group } else { it.group });
                done
            }
            Step::Undo | Step::Import(_) => {
                if let Some((action, earlier)) = self.undo.pop() {
                    service.review().undo(admin, action).await.unwrap();
                    self.findings.splice(..earlier.len(), earlier);
                }
                return;
            }
        };
        match done {
            Ok(done) => self.undo.push((done.action.unwrap(), before)),
            Err(error) => {
                assert_eq!(error.status(), 409, "{error}");
                self.findings = before;
            }
        }
    }

    /// The figures of a report, each at its JSON pointer.
    fn naive(&self, admit: impl Fn(&Import) -> bool) -> Vec<(String, Option<f64>)> {
        let runs: Vec<(usize, &Import)> = self.runs.iter().enumerate().filter(|(_, it)| admit(it)).collect();
        let findings: Vec<&Shadow> = self.findings.iter().filter(|it| admit(&self.runs[it.run])).collect();
        let members = |of: &Shadow| self.findings.iter().filter(|it| it.group == of.group).collect::<Vec<_>>();
        let count = |test: &dyn Fn(&Shadow) -> bool| findings.iter().filter(|it| test(it)).count() as f64;
        let groups = |test: &dyn Fn(&Shadow) -> bool| {
            findings.iter().filter(|it| test(it)).map(|it| it.group).collect::<BTreeSet<_>>().len() as f64
        };
        let is_reviewed = |it: &Shadow| it.verdict.is_some_and(|word| word != "discuss");
        let is_valid = |it: &Shadow| matches!(it.verdict, Some("confirmed" | "contrived_input"));
        let upstream = |it: &Shadow| members(it).iter().rev().find_map(|it| it.upstream);
        let is_new =
            |it: &Shadow| members(it).iter().min_by_key(|it| (self.runs[it.run].day, it.id)).unwrap().id == it.id;
        let new_in = |run: usize| count(&|it| it.run == run && is_new(it));
        let dollars = |it: &Import| it.cents.map(|cents| cents as f64 / 100.0);
        let add = |of: &dyn Fn(usize, &Import) -> Option<f64>| {
            runs.iter().filter_map(|(at, it)| of(*at, it)).reduce(|a, b| a + b)
        };
        let over = |top: Option<f64>, bottom: f64| top.filter(|_| bottom > 0.0).map(|top| top / bottom);
        let runs_where = |test: &dyn Fn(&Import) -> bool| runs.iter().filter(|(_, it)| test(it)).count() as f64;

        let cost = add(&|_, it| dollars(it));
        let mut costs: Vec<f64> = runs.iter().filter_map(|(_, it)| dollars(it)).collect();
        costs.sort_by(f64::total_cmp);
        let median = cost.map(|_| (costs[(costs.len() - 1) / 2] + costs[costs.len() / 2]) / 2.0);
        let (reviewed, valid, merged) =
            (count(&is_reviewed), count(&is_valid), groups(&|it| upstream(it) == Some("merged")));
        let empty = runs_where(&|it| it.bugs.is_empty());
        let costed_cases = add(&|_, it| it.cents.and(it.cases).map(|cases| cases as f64)).unwrap_or(0.0);
        let totals = [
            ("runs", Some(runs.len() as f64)),
            ("findings", Some(findings.len() as f64)),
            ("groups", Some(groups(&|_| true))),
            ("reviewed", Some(reviewed)),
            ("valid", Some(valid)),
            ("cost_usd", cost),
            ("tokens", add(&|_, it| it.cents.map(|cents| cents as f64))),
            ("median_run_cost_usd", median),
            ("cases/passed", add(&|_, it| it.cases.map(|cases| cases as f64))),
            ("cases/failed", None),
            ("empty_runs", Some(empty)),
            ("runs_without_cost", Some(runs_where(&|it| it.cents.is_none()))),
            ("runs_without_cases", Some(runs_where(&|it| it.cases.is_none()))),
            ("funnel/distinct_bugs", Some(groups(&|_| true))),
            ("funnel/accepted", Some(groups(&|it| members(it).iter().any(|it| it.accepted)))),
            ("funnel/sent", Some(groups(&|it| upstream(it).is_some()))),
            ("funnel/merged", Some(merged)),
            ("unit_costs/per_run_mean_usd", over(cost, costs.len() as f64)),
            ("unit_costs/per_run_spread_usd/0", costs.first().copied()),
            ("unit_costs/per_run_spread_usd/4", costs.last().copied()),
            ("unit_costs/per_finding_usd", over(cost, findings.len() as f64)),
            ("unit_costs/per_distinct_bug_usd", over(cost, groups(&|_| true))),
            ("unit_costs/per_valid_bug_usd", over(cost, groups(&is_valid))),
            ("unit_costs/per_merged_fix_usd", over(cost, merged)),
            ("unit_costs/per_million_cases_usd", over(add(&|_, it| it.cases.and(dollars(it))), costed_cases / 1e6)),
            (
                "unit_costs/empty_runs_usd",
                if empty == 0.0 {
                    cost.and(Some(0.0))
                } else {
                    add(&|_, it| dollars(it).filter(|_| it.bugs.is_empty()))
                },
            ),
            (
                "unit_costs/duplicates_usd",
                add(&|at, it| Some(dollars(it)? * (it.bugs.len() as f64 - new_in(at)) / it.bugs.len().max(1) as f64)),
            ),
            ("precision/reportable", Some(count(&|it| it.verdict == Some("confirmed")))),
            ("precision/valid_share/share", over(Some(valid), reviewed)),
            ("precision/false_discovery_rate/share", over(Some(reviewed - valid), reviewed)),
            ("upstream/filed", Some(count(&|it| it.upstream.is_some()))),
            ("upstream/open", Some(count(&|it| it.upstream == Some("open")))),
            ("upstream/merged", Some(count(&|it| it.upstream == Some("merged")))),
            ("upstream/closed_unmerged", Some(count(&|it| it.upstream == Some("closed")))),
        ];
        let mut all: Vec<_> = totals.into_iter().map(|(name, value)| (format!("/totals/{name}"), value)).collect();

        for (band, score) in (1..4).rev().filter(|score| count(&|it| it.score == *score) > 0.0).enumerate() {
            let tests: [(&str, Test); 3] = [("findings", &|_| true), ("reviewed", &is_reviewed), ("valid", &is_valid)];
            all.extend(tests.map(|(name, test)| {
                (format!("/scores/1/bands/{band}/{name}"), Some(count(&|it| it.score == score && test(it))))
            }));
        }
        let is_rerun = |it: &Import| it.model.is_none() && it.cents.is_none() && it.cases.is_some();
        let first = (0..self.runs.len()).filter(|at| !is_rerun(&self.runs[*at])).min_by_key(|at| self.runs[*at].day);
        for phase in 0..3 {
            let is_in = |at: usize, it: &Import| phase == if is_rerun(it) { 2 } else { usize::from(Some(at) != first) };
            all.push((format!("/phases/{phase}/cost_usd"), add(&|at, it| dollars(it).filter(|_| is_in(at, it)))));
            all.push((
                format!("/phases/{phase}/new_bugs"),
                add(&|at, it| is_in(at, it).then(|| new_in(at))).or(Some(0.0)),
            ));
        }
        if let Some(last) = costs.len().checked_sub(1) {
            all.push((format!("/discovery/{last}/spend_usd"), cost));
            all.push((format!("/discovery/{last}/new_bugs"), add(&|at, it| it.cents.map(|_| new_in(at)))));
        }
        all
    }

    async fn check(&self, world: &World, repo: &str) {
        let filters: [(Value, Admit); 4] = [
            (json!({}), |_| true),
            (json!({ "campaign": "x" }), |it| it.campaign == "x"),
            (json!({ "model": "n", "to": "2026-01-02" }), |it| it.model == Some("n") && it.day <= 2),
            (json!({ "from": "2026-01-02", "to": "2026-01-02" }), |it| it.day == 2),
        ];
        for (filter, admit) in filters {
            let filter: Filter = from(with(filter, json!({ "repo": repo })));
            let report = world.service.reports().report(&world.admin, &filter).await.unwrap();
            let actual = json!(report);
            for (pointer, expected) in self.naive(admit) {
                let found = actual.pointer(&pointer).and_then(Value::as_f64);
                let agrees = found.zip(expected).map_or(found == expected, |(a, b)| (a - b).abs() < 1e-6);
                assert!(agrees, "{pointer} of {}: {found:?}, not {expected:?}", filter.describe());
            }
            check_links(world, &report).await;
            if filter.parts().len() == 1 {
                assert_eq!(
                    world.service.reports().overview(&world.admin, Some(repo)).await.unwrap().totals,
                    report.totals.figures
                );
            }
        }
    }
}

/// Each number of the funnel is the length of the list that it links to.
async fn check_links(world: &World, report: &Report) {
    assert_eq!(
        world.service.ingest().runs(&world.admin, &report.filter, None).await.unwrap().runs.len() as i64,
        report.totals.figures.runs
    );
    for step in &report_text::funnel(report)[1..] {
        let query = format!("{} {}", report.filter.query(), step.terms);
        let grouped = step.unit == report_text::Unit::Findings;
        assert_eq!(world.service.findings().count(&world.admin, &query, grouped).await.unwrap(), step.count, "{query}");
    }
}

fn costing(id: &str, dollars: f64, findings: impl IntoIterator<Item = Value>) -> Value {
    with(run(id, findings), json!({ "campaign": "spring", "spend": [{ "cost_usd": dollars }] }))
}

stories! {
    async fn every_aggregate_matches_a_naive_recomputation(world) {
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() });
        for repo in (0..12).map(|number| format!("repo{number}")) {
            let mut history = History::default();
            for (number, step) in vec(step(), 30).new_tree(&mut runner).unwrap().current().into_iter().enumerate() {
                match step {
                    Step::Import(it) => history.import(world, &repo, it).await,
                    _ if history.findings.is_empty() => {}
                    step => history.act(world, step).await,
                }
                if number % 10 == 9 && !history.runs.is_empty() {
                    history.check(world, &repo).await;
                }
            }
        }
    }

    async fn an_audit_of_28_valid_in_50_gives_the_studys_figures(world) {
        world.upload(costing("a", 5474.20, (0..984).map(|index| json!({ "title": "Fails", "target": format!("f{index}"), "signature": "s" })))).await;
        let start = async || world.service.reports().start_audit(&world.admin, from(json!({ "filter": { "campaign": "spring" }, "size": 50, "seed": 1 }))).await.unwrap();
        let (audit, again) = (start().await, start().await);
        let sample = world.search(&format!("audit:{}", audit.id)).await;
        assert!(sample == world.search(&format!("audit:{}", again.id)).await && !sample.is_sorted() && world.row(sample[0]).await.blind);
        world.service.reports().discard_audit(&world.admin, again.id).await.unwrap();

        for (ids, verdict) in [(&sample[..28], json!({ "verdict": "confirmed" })), (&sample[28..], json!({ "verdict": "rejected", "reason": "unreachable" }))] {
            world.service.review().give_verdicts(&world.admin, ids, &from(verdict)).await.unwrap();
        }
        let outside = world.search(&format!("-audit:{}", audit.id)).await[0];
        world.confirm(&world.admin, outside).await.unwrap();
        let report = world.service.reports().report(&world.admin, &Filter::default()).await.unwrap();
        let values: Vec<_> = report.audits.iter().flat_map(report_text::audit_lines).map(|line| line.value).collect();
        assert_eq!(values, ["28 valid of 50", "56% (42% to 69%)", "44% (31% to 58%)", "551 (416 to 677)", "$9.93 ($8.08 to $13.15)"]);
        assert!(!world.row(sample[0]).await.blind && report_text::precision_caveat(&report).is_some());
    }

    async fn budgets_warn_and_neither_they_nor_audits_leak_across_repos(world) {
        world.upload(costing("a", 70.0, [bug("first")])).await;
        world.service.campaigns().set_budget(&world.admin, from(json!({ "campaign": "spring", "budget_usd": 100 }))).await.unwrap();
        let local = world.actor("local", Role::Admin, Some("lib")).await;
        let report = async |actor| world.service.reports().report(actor, &Filter::default()).await.unwrap();
        assert_eq!(report(&local).await.budgets[0].state, BudgetState::Within);

        world.upload(with(costing("b", 10.0, [bug("second")]), json!({ "repo": "secret", "model": "secret" }))).await;
        let audit = world.service.reports().start_audit(&world.admin, from(json!({ "size": 5 }))).await.unwrap();
        assert_eq!((report(&world.admin).await.budgets[0].state, audit.size), (BudgetState::Warning, 2));
        let theirs = report(&local).await;
        assert!(theirs.budgets.is_empty() && theirs.audits.is_empty() && theirs.models.is_empty());
        assert_eq!(refusal(world.service.reports().discard_audit(&local, audit.id).await).0, 404);
    }

    async fn a_repos_report_is_its_part_of_the_whole_after_findings_move(world) {
        let in_repo = |repo: &str, run: Value| with(run, json!({ "repo": repo, "model": format!("of {repo}") }));
        let moved = world.upload(in_repo("one", costing("a", 6.0, ["first", "second", "second"].map(bug)))).await.finding_ids[1];
        world.upload(in_repo("two", costing("b", 2.0, [bug("third")]))).await;
        world.upload(in_repo("three", costing("c", 1.0, [bug("fourth")]))).await;
        world.service.review().move_to_repo(&world.admin, moved, "two").await.unwrap();
        let report = async |filter| world.service.reports().report(&world.admin, &from(filter)).await.unwrap();
        for model in [None, Some("of one")] {
            for part in report(json!({ "model": model })).await.repos {
                let alone = report(json!({ "model": model, "repo": part.name })).await;
                assert_eq!((alone.totals.figures, alone.totals.results), (part.figures, part.results), "{}", part.name);
            }
        }
        assert_eq!(report(json!({ "repo": "three" })).await.models, ["of three"]);
    }

    async fn upstream_has_waits_and_reasons_where_they_are_recorded(world) {
        let closed = json!({ "state": "closed", "reason": "too_many", "filed_at": "2026-01-01T00:00:00Z", "answered_at": "2026-01-01T02:00:00Z" });
        world.report([with(bug("first"), json!({ "submission": closed })), with(bug("second"), json!({ "submission": { "state": "closed" } }))]).await;
        let upstream = world.service.reports().report(&world.admin, &Filter::default()).await.unwrap().totals.results.upstream;
        assert_eq!((upstream.median_hours_to_first_answer, report_text::describe_refusals(&upstream).as_str()), (Some(2.0), "Too many at once (1), not recorded (1)"));
    }
}
