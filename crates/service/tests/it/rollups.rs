//! Stored sums equal a recount, whatever has happened.

use casebook_model::{
    access::Actor,
    ids::{ActionId, FindingId, ImportId},
    reports::Filter,
};
use casebook_service::{Done, Removal, Result, Service};
use casebook_store::scratch::Scratch;
use chrono::TimeDelta;
use proptest::{prelude::*, sample::Index, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::{
    formats::backup_of,
    proofs::proof,
    replays::patched,
    world::{World, from, run, with},
};

const REPOS: [&str; 3] = ["lib", "other", "third"];

#[derive(Debug, Clone)]
enum Step {
    Import { repo: usize, functions: Vec<u8>, hours_ago: i64, fails: bool },
    Confirm(Index),
    Reject(Index),
    Accept(Index),
    Rate(Index),
    Replay(Index),
    Merge(Index, Index),
    Split(Index),
    Move(Index, usize),
    Undo(Index),
    UndoImport(Index),
    MergeRepos(usize, usize),
    SetPrice(u8),
}

fn step() -> impl Strategy<Value = Step> {
    let (one, repo) = (any::<Index>, || 0..REPOS.len());
    let import = (repo(), prop::collection::vec(0..6_u8, 0..4), 0..2_000_i64, any::<bool>());
    prop_oneof![
        8 => import.prop_map(|(repo, functions, hours_ago, fails)| Step::Import { repo, functions, hours_ago, fails }),
        2 => one().prop_map(Step::Confirm),
        2 => one().prop_map(Step::Reject),
        1 => one().prop_map(Step::Accept),
        1 => one().prop_map(Step::Rate),
        1 => one().prop_map(Step::Replay),
        3 => (one(), one()).prop_map(|(a, b)| Step::Merge(a, b)),
        1 => one().prop_map(Step::Split),
        2 => (one(), repo()).prop_map(|(finding, repo)| Step::Move(finding, repo)),
        2 => one().prop_map(Step::Undo),
        2 => one().prop_map(Step::UndoImport),
        1 => (repo(), repo()).prop_map(|(a, b)| Step::MergeRepos(a, b)),
        1 => (1..9_u8).prop_map(Step::SetPrice),
    ]
}

/// What later steps can refer to. Some of it may be gone by then.
#[derive(Default)]
struct Past {
    findings: Vec<FindingId>,
    imports: Vec<ImportId>,
    actions: Vec<ActionId>,
}

impl Past {
    async fn import(&mut self, world: &World, repo: usize, functions: &[u8], hours_ago: i64, fails: bool) {
        let number = self.imports.len();
        let finding = |(nth, name)| with(patched(&format!("f{name}")), json!({ "id": format!("{nth}") }));
        let more = json!({
            "repo": REPOS[repo], "campaign": format!("c{}", number % 2), "model": "m",
            "started_at": world.service.now() - TimeDelta::hours(hours_ago),
            "spend": [{ "model": "m", "input_tokens": 1_000 * hours_ago }],
            "properties": [{ "name": "p", "outcome": if fails { "failed" } else { "passed" }, "cases": { "passed": hours_ago % 3 } }],
        });
        let receipt =
            world.upload(with(run(&number.to_string(), functions.iter().enumerate().map(finding)), more)).await;
        self.findings.extend(receipt.finding_ids);
        self.imports.extend(receipt.import);
    }

    async fn take(&mut self, world: &World, step: &Step) -> Result<()> {
        let (service, admin, review) = (&world.service, &world.admin, world.service.review());
        let finding = |index: &Index| *index.get(&self.findings);
        let remove = async |removal: Removal| {
            let shown = service.repos().consequences(admin, &removal).await?;
            service.repos().remove(admin, &removal, &shown.version).await.map(drop)
        };
        let done: Done = match step {
            Step::Import { repo, functions, hours_ago, fails } => {
                self.import(world, *repo, functions, *hours_ago, *fails).await;
                return Ok(());
            }
            Step::Confirm(it) => world.confirm(admin, finding(it)).await?,
            Step::Reject(it) => world.reject(admin, finding(it), "unreachable").await?,
            Step::Accept(it) => review.decide(admin, finding(it), &from(json!({ "decision": "accepted" }))).await?,
            Step::Rate(it) => {
                review
                    .rate(admin, finding(it), &from(json!({ "dimension": "impact", "value": 5, "reason": "wide" })))
                    .await?
            }
            Step::Merge(a, b) => review.merge(admin, finding(a), finding(b)).await?,
            Step::Split(it) => review.split(admin, finding(it)).await?,
            Step::Move(it, repo) => review.move_to_repo(admin, finding(it), REPOS[*repo]).await?,
            Step::Undo(it) => review.undo(admin, *it.get(&self.actions)).await?,
            Step::Replay(it) => return service.proof().add_replay(admin, finding(it), proof()).await.map(drop),
            Step::UndoImport(it) => return remove(Removal::UndoImport(*it.get(&self.imports))).await,
            Step::MergeRepos(a, b) => {
                return remove(Removal::Merge { repo: REPOS[*a].into(), into: REPOS[*b].into() }).await;
            }
            Step::SetPrice(dollars) => {
                let price = from(json!({ "model": "m", "input": dollars, "output": dollars }));
                return service.prices().set_price(admin, price).await.map(drop);
            }
        };
        self.actions.extend(done.action);
        Ok(())
    }
}

async fn reports(service: &Service) -> Value {
    let mut reports = Vec::new();
    for filter in [json!({}), json!({ "campaign": "c1" }), json!({ "from": "2026-05-01" })] {
        reports.push(service.reports().report(&Actor::operator(), &from::<Filter>(filter)).await.unwrap());
    }
    json!(reports)
}

/// A backup holds no rollups, so a restored install counts from the rows.
async fn recount(world: &World) -> Value {
    let (scratch, now) = (Scratch::sqlite(), world.service.now());
    Service::restore(&scratch.url, &backup_of(&world.url).await[..]).await.unwrap();
    let restored = Service::open(&scratch.url).await.unwrap().with_clock(move || now);
    let counted = reports(&restored).await;
    restored.close().await;
    counted
}

/// The counters of the one property, against the results of the runs that are left.
async fn check_counters(world: &World) {
    for property in world.service.ingest().properties(&world.admin, None).await.unwrap() {
        let runs = world
            .service
            .ingest()
            .runs(&world.admin, &from(json!({ "repo": property.repo })), None)
            .await
            .unwrap()
            .runs;
        let mut results = Vec::new();
        for run in &runs {
            results.extend(
                world
                    .service
                    .ingest()
                    .run(&world.admin, run.id)
                    .await
                    .unwrap()
                    .properties
                    .into_iter()
                    .map(|it| (run.started_at, run.id, it.result)),
            );
        }
        results.sort_by_key(|it| (it.0, it.1));
        assert_eq!(property.executions, results.len() as i64);
        assert_eq!(property.cases.passed.unwrap_or(0), results.iter().filter_map(|it| it.2.cases.passed).sum::<i64>());
        assert_eq!(property.last_outcome, results.last().map(|it| it.2.outcome));
    }
}

stories! {
    async fn a_rollup_equals_a_recount_after_any_steps(world) {
        let mut past = Past::default();
        past.import(world, 0, &[0, 1], 5, false).await;
        past.take(world, &Step::Confirm(any::<Index>().new_tree(&mut TestRunner::deterministic()).unwrap().current())).await.unwrap();
        let steps = prop::collection::vec(step(), 90).new_tree(&mut TestRunner::deterministic()).unwrap().current();
        let mut taken = 0;
        for (number, step) in steps.iter().enumerate() {
            world.service.reports().store_rollups().await.unwrap();
            if let Err(refusal) = past.take(world, step).await {
                assert!(refusal.status() < 500, "step {number}, {step:?}: {refusal}");
                continue;
            }
            taken += 1;
            let expected = recount(world).await;
            assert_eq!(reports(&world.service).await, expected, "at once after step {number}, {step:?}");
            world.service.reports().store_rollups().await.unwrap();
            assert_eq!(reports(&world.service).await, expected, "stored after step {number}, {step:?}");
            check_counters(world).await;
        }
        assert!(taken > 50, "only {taken} steps were possible");
    }
}
