//! Campaigns that re-run their suites by themselves.

use casebook_model::campaigns::{effort::Effort, work::Task};
use casebook_service::Service;
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    campaigns::{add, hand_in, lease},
    proofs::proof,
    world::{World, bug, from, refusal, with},
};

/// With a suite, and a first run of 100 cases for $2.
async fn schedule(world: &World, schedule: Value) {
    add(world, &["a"], json!({})).await;
    let first = json!({ "started_at": world.service.now(), "spend": [{ "cost_usd": 2 }], "properties": passed(100) });
    hand_in(
        world,
        &lease(world, &world.admin, false).await.unwrap(),
        first,
        json!({ "suite": { "files": { "t.py": "" } } }),
    )
    .await;
    world.service.campaigns().set_schedule(&world.admin, "spring", from(schedule)).await.unwrap();
}

fn passed(cases: i64) -> Value {
    json!([{ "name": "test_a", "outcome": "passed", "cases": { "passed": cases } }])
}

/// Does the re-runs that are due, and counts them.
async fn reruns(world: &World) -> usize {
    let mut count = 0;
    while let Some(order) = lease(world, &world.admin, true).await {
        hand_in(world, &order, json!({ "properties": passed(5) }), json!({})).await;
        count += 1;
    }
    count
}

stories! {
    async fn a_tick_fires_once_among_servers_and_missed_ones_are_caught_up_once(world) {
        schedule(world, json!({ "cron": "0 2 * * *" })).await;
        world.wait(TimeDelta::minutes(119));
        assert_eq!(reruns(world).await, 0);

        world.wait(TimeDelta::minutes(1));
        let now = world.service.now();
        let other = Service::open(&world.url).await.unwrap().with_clock(move || now);
        let (ours, theirs) = (world.service.campaigns(), other.campaigns());
        tokio::try_join!(ours.fire_due_ticks(), theirs.fire_due_ticks()).unwrap();
        assert_eq!(reruns(world).await, 1);
        theirs.fire_due_ticks().await.unwrap();
        assert_eq!(reruns(world).await, 0);
        other.close().await;

        world.wait(TimeDelta::days(9) + TimeDelta::hours(1));
        assert_eq!(reruns(world).await, 1);
        assert_eq!(json!(ours.campaign(&world.admin, "spring").await.unwrap().next_tick), "2026-06-11T02:00:00Z");

        ours.pause_campaign(&world.admin, "spring", true).await.unwrap();
        world.wait(TimeDelta::days(1));
        assert_eq!(reruns(world).await, 0);
        ours.pause_campaign(&world.admin, "spring", false).await.unwrap();
        ours.set_schedule(&world.admin, "spring", None).await.unwrap();
        world.wait(TimeDelta::days(1));
        assert_eq!(reruns(world).await, 0);
    }

    async fn a_schedule_that_cannot_be_kept_is_refused_with_the_cause(world) {
        add(world, &["a"], json!({})).await;
        for (schedule, cause) in [
            (json!({ "cron": "nightly" }), "is not a schedule"),
            (json!({ "cron": "* * * * * *" }), "is not a schedule"),
            (json!({ "cron": "0 25 * * *" }), "is not a schedule"),
            (json!({ "cron": "0 0 30 2 *" }), "never comes"),
            (json!({ "cron": "@daily", "cases": 0 }), "test cases"),
            (json!({ "cron": "@daily", "minutes": 1441 }), "minutes"),
        ] {
            let (status, said) = refusal(world.service.campaigns().set_schedule(&world.admin, "spring", from(schedule)).await);
            assert!(status == 422 && said.contains(cause), "{said}");
        }
    }

    async fn what_a_rerun_finds_is_told_apart_and_goes_to_repair_only_with_a_budget(world) {
        schedule(world, json!({ "cron": "@daily", "cases": 900 })).await;
        for (function, repairs) in [("head", 0), ("tail", 1)] {
            world.wait(TimeDelta::days(1));
            let order = lease(world, &world.admin, true).await.unwrap();
            assert!(matches!(&order.task, Task::Rerun(task) if task.effort == Effort { cases: Some(900), minutes: None }));
            let failure = with(bug(function), json!({ "property": function }));
            let run = json!({ "started_at": world.service.now(), "properties": passed(900), "findings": [failure] });
            let id = hand_in(world, &order, run, json!({})).await.finding_ids[0];
            let unpatched = casebook_model::proof::Evidence { patch: None, after: None, challenges: None, ..proof() };
            for _again in 0..2 {
                world.service.proof().add_replay(&world.admin, id, unpatched.clone()).await.unwrap();
            }
            assert_eq!(world.service.findings().detail(&world.admin, id).await.unwrap().errands.len(), repairs);
            world.service.campaigns().set_budget(&world.admin, from(json!({ "campaign": "spring", "budget_usd": 9 }))).await.unwrap();
        }

        let series = world.service.reports().report(&world.admin, &Default::default()).await.unwrap().over_time;
        let mut sums = series.undated;
        series.periods.iter().for_each(|period| sums.add(period.sums));
        assert_eq!((sums.cases, sums.rerun_cases, sums.rerun_new_groups), (Some(1_900), Some(1_800), 2));
    }
}
