//! Dropping the files of old passing runs.

use casebook_model::{access::Role, ids::RunId};
use casebook_service::PruneRequest;
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::world::{World, bug, refusal, run, with};

/// Its log is too varied to compress well.
fn job(id: &str, outcome: &str) -> Value {
    let log: String = (0..100_000_u64).map(|n| format!("{id}{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15))).collect();
    let results = json!([{ "name": "test_head", "outcome": outcome, "cases": { "passed": 7 } }]);
    with(run(id, []), json!({ "branch": "main", "properties": results, "sources": [{ "name": "log", "text": log }] }))
}

async fn files_by_run(world: &World) -> Vec<usize> {
    let mut files = Vec::new();
    for id in 1..=world.totals().await.runs {
        files.push(world.service.ingest().run(&world.admin, RunId(id)).await.unwrap().sources.len());
    }
    files
}

async fn sums(world: &World) -> Value {
    let report = world.service.reports().report(&world.admin, &Default::default()).await.unwrap();
    json!([report, world.service.ingest().properties(&world.admin, None).await.unwrap()])
}

stories! {
    async fn only_the_files_of_old_passing_runs_go_and_every_sum_stays(world) {
        let (ingest, admin, request) = (world.service.ingest(), &world.admin, PruneRequest::default());
        world.upload(job("old", "passed")).await;
        world.upload(job("failed", "failed")).await;
        world.upload(with(job("found", "passed"), json!({ "findings": [bug("head")] }))).await;
        world.upload(with(job("agent", "passed"), json!({ "spend": [{ "cost_usd": 1 }] }))).await;
        world.wait(TimeDelta::days(31));
        world.upload(job("recent", "passed")).await;
        let before = sums(world).await;

        let plan = ingest.plan_pruning(admin, &request).await.unwrap();
        assert_eq!((plan.runs, plan.files, files_by_run(world).await), (1, 1, vec![1; 5]));
        assert_eq!(ingest.prune(admin, &request).await.unwrap(), plan);
        assert_eq!((files_by_run(world).await, sums(world).await), (vec![0, 1, 1, 1, 1], before));
        assert_eq!(ingest.plan_pruning(admin, &request).await.unwrap().runs, 0);

        world.upload(job("old", "passed")).await;
        assert_eq!(world.totals().await.runs, 5);
    }

    async fn the_space_is_given_back(world) {
        for id in ["a", "b", "c"] {
            world.upload(job(id, "passed")).await;
        }
        world.wait(TimeDelta::days(31));
        world.service.ingest().prune(&world.admin, &PruneRequest::default()).await.unwrap();
        assert_eq!(files_by_run(world).await, [0; 3]);
        if let Some(file) = world.url.strip_prefix("sqlite://") {
            assert!(std::fs::metadata(file).unwrap().len() < 1_500_000);
        }
    }

    async fn an_admin_of_one_repo_may_not_prune(world) {
        world.upload(job("old", "passed")).await;
        let (actor, request) = (world.actor("own", Role::Admin, Some("lib")).await, PruneRequest { days: 0, repo: Some("lib".into()) });
        assert_eq!(refusal(world.service.ingest().prune(&actor, &request).await).0, 403);
    }
}
