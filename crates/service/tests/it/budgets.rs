//! Sharing a budget among agents.

use casebook_api::{campaigns::Campaign, inbox::TaskKind};
use casebook_model::{
    access::Role,
    campaigns::{
        TargetState,
        budget::Budget,
        work::{Task, WorkOrder},
    },
    money::Usd,
    proof::checker::CheckerTask,
};
use casebook_store::scratch::Database;
use chrono::TimeDelta;
use futures_util::future::join_all;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::{
    checks::{answer, lease, opinion, sourced},
    world::{World, from},
};

async fn add_targets(world: &World, names: std::ops::Range<usize>, dollars: Option<f64>) {
    let targets: Vec<Value> = names.map(|number| json!({ "target": format!("t{number}") })).collect();
    let plan = json!({ "repo": "lib", "source": { "package": "lib" }, "targets": targets });
    let request = json!({ "campaign": "spring", "repos": [plan], "budget_usd": dollars });
    world.service.campaigns().add_targets(&world.admin, &from(request)).await.unwrap();
}

async fn set_budget(world: &World, campaign: &str, dollars: Option<f64>) {
    world
        .service
        .campaigns()
        .set_budget(&world.admin, from(json!({ "campaign": campaign, "budget_usd": dollars })))
        .await
        .unwrap();
}

/// So many workers ask at the same time.
async fn lease_at_once(world: &World, workers: usize) -> Vec<WorkOrder> {
    join_all((0..workers).map(|_| lease(world))).await.into_iter().flatten().collect()
}

fn share(order: &WorkOrder) -> Usd {
    let Task::Agent(task) = &order.task else { panic!("a re-run") };
    task.budget_usd.expect("a share")
}

fn shares(orders: &[WorkOrder]) -> Vec<f64> {
    orders.iter().map(|order| share(order).dollars()).collect()
}

/// With no `spend`, there is no run either.
async fn hand_in(world: &World, order: &WorkOrder, ending: &str, spend: Option<Value>) {
    let run = spend.map(|spend| json!({ "version": 1, "repo": "lib", "spend": spend }));
    let work = json!({ "secret": order.lease.secret, "ending": ending, "run": run });
    world.service.campaigns().take_result(&world.admin, order.assignment, from(work)).await.unwrap();
}

async fn finish(world: &World, order: &WorkOrder, dollars: f64) {
    hand_in(world, order, "finished", Some(json!([{ "cost_usd": dollars }]))).await;
}

async fn campaign(world: &World) -> Campaign {
    world.service.campaigns().campaign(&world.admin, "spring").await.unwrap()
}

async fn budget(world: &World) -> Budget {
    campaign(world).await.budget.unwrap()
}

stories! {
    async fn three_agents_on_nine_dollars_get_three_each(world) {
        add_targets(world, 0..3, Some(9.0)).await;
        let orders = lease_at_once(world, 6).await;
        assert_eq!(shares(&orders), [3.0; 3]);
        assert_eq!(budget(world).await.reserved_usd.dollars(), 9.0);

        add_targets(world, 3..4, None).await;
        assert_eq!(lease(world).await, None);
        assert!(campaign(world).await.budget_wait().unwrap().contains("reserved for agents that are running"));

        // The only target that waits gets all that came back.
        finish(world, &orders[0], 1.0).await;
        hand_in(world, &orders[1], "over_budget", Some(json!([{ "cost_usd": 3 }]))).await;
        assert_eq!(shares(&lease_at_once(world, 2).await), [2.0]);
        assert_eq!(campaign(world).await.count(TargetState::Done), 2);
    }

    async fn many_targets_get_useful_shares_and_go_on_until_the_money_is_gone(world) {
        add_targets(world, 0..100, Some(50.0)).await;
        let orders = lease_at_once(world, 12).await;
        assert_eq!(shares(&orders), [5.0; 10]);

        // What one agent gives back is too little while more may come.
        finish(world, &orders[0], 4.0).await;
        assert_eq!(lease(world).await, None);
        for order in &orders[1..] {
            finish(world, order, 4.0).await;
        }
        let mut later = Vec::new();
        while let Some(order) = lease(world).await {
            finish(world, &order, share(&order).dollars().min(3.25)).await;
            later.push(order);
        }
        assert_eq!(shares(&later), [5.0, 5.0, 3.5]);

        let ended = campaign(world).await;
        assert_eq!((ended.status(), ended.budget.unwrap().free().dollars()), ("Budget spent", 0.25));
        world.wait(TimeDelta::minutes(11));
        let inbox = world.service.inbox().read(&world.admin).await.unwrap();
        assert_eq!(Vec::from_iter(inbox.sections.iter().map(|it| it.kind)), [TaskKind::SpentBudget]);
    }

    async fn a_lapsed_lease_keeps_its_share_until_it_is_handed_in(world) {
        add_targets(world, 0..1, Some(9.0)).await;
        let lapsed = lease(world).await.unwrap();
        world.wait(TimeDelta::minutes(5));
        assert_eq!(lease(world).await, None);
        let waiting = campaign(world).await;
        assert_eq!((waiting.status(), budget(world).await.lapsed_usd.dollars()), ("Waits for budget", 9.0));
        assert!(waiting.budget_wait().unwrap().contains("have not been heard from"));

        hand_in(world, &lapsed, "interrupted", Some(json!([{ "cost_usd": 2 }]))).await;
        assert_eq!(shares(&lease_at_once(world, 1).await), [7.0]);
    }

    async fn an_unknown_cost_counts_against_the_budget_and_is_still_shown_as_unknown(world) {
        add_targets(world, 0..4, Some(20.0)).await;
        let orders = lease_at_once(world, 4).await;
        hand_in(world, &orders[0], "finished", Some(json!([]))).await;
        hand_in(world, &orders[1], "timed_out", None).await;
        hand_in(world, &orders[2], "not_started", None).await;
        hand_in(world, &orders[3], "finished", Some(json!([{ "model": "new", "output_tokens": 20_000 }]))).await;
        let unknown = budget(world).await;
        assert_eq!((unknown.spent_usd, unknown.assumed_usd.dollars(), unknown.free().dollars()), (None, 11.5, 8.5));
        assert_eq!(world.totals().await.cost_usd, None);

        world.service.prices().set_price(&world.admin, from(json!({ "model": "new", "input": 1, "output": 5 }))).await.unwrap();
        let priced = budget(world).await;
        assert_eq!((priced.spent_usd, priced.assumed_usd.dollars()), (Some(Usd::from_cents(10)), 10.0));
    }

    async fn without_a_budget_an_agent_has_no_share(world) {
        add_targets(world, 0..2, None).await;
        let order = lease(world).await.unwrap();
        assert_eq!(json!(order.task)["agent"]["budget_usd"], Value::Null);

        hand_in(world, &order, "finished", Some(json!([]))).await;
        set_budget(world, "spring", Some(8.0)).await;
        assert_eq!(shares(&lease_at_once(world, 1).await), [3.0]);
    }

    async fn single_checks_are_bounded_until_an_admin_raises_the_bound(world) {
        let [id] = sourced(world, ["head"]).await;
        let service = &world.service;
        let reviewer = world.actor("r", Role::Reviewer, Some("lib")).await;
        let ask = async || service.campaigns().request_check(&reviewer, id, CheckerTask::Check).await.unwrap().summary;
        for _ in 0..20 {
            assert!(ask().await.contains("waits for a worker"));
            let order = lease(world).await.unwrap();
            assert_eq!(share(&order).dollars(), 5.0);
            hand_in(world, &order, "finished", Some(json!([]))).await;
        }

        assert!(ask().await.contains("budget is spent"));
        assert_eq!(lease(world).await, None);
        let errands = service.findings().detail(&reviewer, id).await.unwrap().errands;
        assert!(errands[0].budget_wait.as_ref().unwrap().contains("An admin of all repos can raise it"));
        assert!(service.reports().overview(&world.admin, None).await.unwrap().budgets[0].is_default);

        set_budget(world, "Checks", Some(200.0)).await;
        let order = lease(world).await.unwrap();
        assert_eq!(share(&order).dollars(), 5.0);
        answer(world, &order, opinion("bug", 4)).await;
        set_budget(world, "Checks", None).await;
        assert!(ask().await.contains("budget is spent"));
    }

    async fn a_share_in_another_repo_hides_the_budget_but_not_why_targets_wait(world) {
        let plan = json!({ "repo": "other", "source": { "package": "other" }, "targets": [{ "target": "a" }] });
        let request = json!({ "campaign": "spring", "repos": [plan], "budget_usd": 10 });
        world.upload(json!({ "version": 1, "repo": "lib", "campaign": "spring", "spend": [{ "cost_usd": 1 }] })).await;
        world.service.campaigns().add_targets(&world.admin, &from(request)).await.unwrap();
        lease(world).await.unwrap();
        add_targets(world, 0..1, None).await;

        let viewer = world.actor("v", Role::Viewer, Some("lib")).await;
        let seen = world.service.campaigns().campaign(&viewer, "spring").await.unwrap();
        assert_eq!((seen.status(), seen.budget_in_force()), ("Waits for budget", None));
    }
}

#[derive(Debug, Clone, Copy)]
enum Outcome {
    /// It spends so many percent of its share, and has to be tried again unless it `finishes`.
    Spends {
        percent: i64,
        finishes: bool,
    },
    UnknownCost,
    NotStarted,
}

#[derive(Debug, Clone, Copy)]
enum Step {
    Lease {
        workers: usize,
    },
    /// Another worker asks for a target at the same time.
    WorkResult {
        which: usize,
        outcome: Outcome,
    },
    Lapse,
    AddTarget,
    Raise {
        cents: i64,
    },
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let outcome = prop_oneof![
        4 => (0..=100_i64, any::<bool>()).prop_map(|(percent, finishes)| Outcome::Spends { percent, finishes }),
        1 => Just(Outcome::UnknownCost),
        1 => Just(Outcome::NotStarted),
    ];
    let step = prop_oneof![
        3 => (1..5_usize).prop_map(|workers| Step::Lease { workers }),
        5 => (0..100_usize, outcome).prop_map(|(which, outcome)| Step::WorkResult { which, outcome }),
        1 => Just(Step::Lapse),
        2 => Just(Step::AddTarget),
        1 => (1..900_i64).prop_map(|cents| Step::Raise { cents }),
    ];
    proptest::collection::vec(step, 10..30)
}

/// The test's own books, in billionths of a dollar.
#[derive(Default)]
struct Books {
    budget: i64,
    spent: i64,
    assumed: i64,
    targets: usize,
    open: Vec<WorkOrder>,
    /// How many of `open`, from its start, have lapsed.
    lapsed: usize,
    leases: usize,
}

impl Books {
    fn add_leases(&mut self, orders: impl IntoIterator<Item = WorkOrder>) {
        for order in orders {
            assert!(
                share(&order) >= Usd::from_cents(1) && share(&order) == share(&order).split(1),
                "{:?}",
                share(&order)
            );
            self.open.push(order);
            self.leases += 1;
        }
    }

    /// Books the outcome of an open assignment, and gives what its worker hands in.
    fn settle(&mut self, index: usize, outcome: Outcome) -> (WorkOrder, &'static str, Option<Value>) {
        let order = self.open.remove(index);
        self.lapsed -= usize::from(index < self.lapsed);
        match outcome {
            Outcome::Spends { percent, finishes } => {
                let cost = share(&order).scaled(percent, 100).unwrap();
                self.spent += cost.nanos();
                (order, if finishes { "finished" } else { "interrupted" }, Some(json!([{ "cost_usd": cost }])))
            }
            Outcome::UnknownCost => {
                self.assumed += share(&order).nanos();
                (order, "finished", Some(json!([])))
            }
            Outcome::NotStarted => (order, "not_started", None),
        }
    }

    async fn take(&mut self, world: &World, step: Step) {
        match step {
            Step::Lease { workers } => self.add_leases(lease_at_once(world, workers).await),
            Step::WorkResult { .. } if self.open.is_empty() => {}
            Step::WorkResult { which, outcome } => {
                let (order, ending, spend) = self.settle(which % self.open.len(), outcome);
                let ((), next) = tokio::join!(hand_in(world, &order, ending, spend), lease(world));
                self.add_leases(next);
            }
            Step::Lapse => {
                world.wait(TimeDelta::minutes(5));
                self.lapsed = self.open.len();
            }
            Step::AddTarget => {
                add_targets(world, self.targets..self.targets + 1, None).await;
                self.targets += 1;
            }
            Step::Raise { cents } => {
                self.budget += Usd::from_cents(cents).nanos();
                set_budget(world, "spring", Some(Usd::from_nanos(self.budget).dollars())).await;
            }
        }
    }

    async fn check(&self, world: &World) {
        let sum_of = |orders: &[WorkOrder]| orders.iter().map(|order| share(order).nanos()).sum::<i64>();
        let reserved = sum_of(&self.open);
        assert!(self.spent + self.assumed + reserved <= self.budget);

        let shown = budget(world).await;
        let shown_sums = [shown.spent_usd.unwrap_or_default(), shown.assumed_usd, shown.reserved_usd].map(Usd::nanos);
        assert_eq!(shown_sums, [self.spent, self.assumed, reserved]);
        // A late result also ends the lease of a second try.
        assert!((sum_of(&self.open[..self.lapsed])..=reserved).contains(&shown.lapsed_usd.nanos()));
    }

    /// Hands all in, and goes on as a worker with `--drain` does.
    async fn drain(&mut self, world: &World) {
        loop {
            world.wait(TimeDelta::hours(1));
            self.take(world, Step::Lease { workers: 1 }).await;
            if self.open.is_empty() {
                break;
            }
            while !self.open.is_empty() {
                let outcome = Outcome::Spends { percent: 60, finishes: true };
                self.take(world, Step::WorkResult { which: 0, outcome }).await;
            }
        }

        let left = Usd::from_nanos(self.budget - self.spent - self.assumed);
        assert!(campaign(world).await.count(TargetState::Queued) == 0 || left < Usd::from_cents(50), "{left} is left");
    }
}

fn explore(cases: u32, database: Database) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 50,
        ..Config::default()
    };
    let leases = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&(20..4_000_i64, 1..12_usize, steps()), |(cents, targets, steps)| {
        let walk = async |world: &World| {
            let mut books = Books { budget: Usd::from_cents(cents).nanos(), targets, ..Books::default() };
            add_targets(world, 0..targets, Some(Usd::from_cents(cents).dollars())).await;
            for step in steps {
                books.take(world, step).await;
                books.check(world).await;
            }
            books.drain(world).await;
            books.check(world).await;
            leases.update(|count| count + books.leases);
        };
        runtime.block_on(async { World::tell(database.scratch().await, walk).await });
        Ok(())
    });
    outcome.unwrap();
    assert!(leases.get() > 5 * cases as usize, "only {} leases were given", leases.get());
}

#[test]
fn spend_and_open_shares_never_pass_the_budget_on_sqlite() {
    explore(16, Database::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn spend_and_open_shares_never_pass_the_budget_on_postgres() {
    explore(8, Database::Postgres);
}
