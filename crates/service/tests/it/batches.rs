use casebook_api::jobs::ReplayResult;
use casebook_model::{access::Role, ids::FindingId, proof::Evidence};
use chrono::TimeDelta;
use serde_json::json;

use crate::{
    proofs::{fixed_upstream, proof},
    replays::{evidence, patched},
    world::{World, from, refusal},
};

/// A worker does the next replay, if there is one.
async fn work(world: &World, evidence: Evidence) -> Option<FindingId> {
    let job = world.service.proof().lease_replay(&world.admin).await.unwrap()?;
    world
        .service
        .proof()
        .finish_replay(&world.admin, job.lease.job, ReplayResult { secret: job.lease.secret, evidence })
        .await
        .unwrap();
    Some(job.order.finding)
}

stories! {
    async fn a_batch_tries_a_groups_others_only_while_none_is_ready_and_resumes(world) {
        let names = ["head", "head", "head", "tail", "tail", "middle", "middle", "left", "out"];
        let [head, head2, _, tail, _, middle, _, left, _] = world.report(names.map(patched)).await;
        let (service, admin, request) = (&world.service, &world.admin, from(json!({ "top": 4, "is_own": true })));
        let batch = service.proof().start_batch(admin, &request).await.unwrap();
        assert_eq!((&batch.next, batch.seconds_left), (&vec![head, tail, middle, left], None));

        for (id, evidence) in [(head, evidence(0, "passed")), (tail, proof()), (middle, fixed_upstream()), (left, Evidence::failed(0, "no"))] {
            service.proof().add_replay(admin, id, evidence).await.unwrap();
            world.wait(TimeDelta::seconds(10));
        }
        // The queue's top four are others by now.
        let resumed = service.proof().start_batch(admin, &request).await.unwrap();
        assert_eq!((resumed.id, &resumed.next), (batch.id, &vec![head2]));
        assert_eq!(resumed.standing(), "3 of 4 findings done, 1 proved, 1 ready; less than a minute left");
        assert_eq!(resumed.seconds_left, Some(15));

        service.proof().add_replay(admin, head2, proof()).await.unwrap();
        let progress = json!({
            "groups": 4, "done": 4, "known": 0, "without_source": 0, "reproduced": 3, "patch_fixes": 3, "proved": 2, "ready": 2, "fixed_upstream": 1, "errors": 1,
        });
        assert_eq!(json!(service.proof().batch(admin, batch.id).await.unwrap().progress), progress);
        let again = service.proof().start_batch(admin, &request).await.unwrap();
        assert_eq!((again.progress.known, again.next.len(), again.next.contains(&left)), (2, 2, true));
    }

    async fn the_top_of_the_queue_begins_with_confirmed_groups(world) {
        let [head, _, last] = world.report(["head", "tail", "last"].map(patched)).await;
        world.confirm(&world.admin, last).await.unwrap();
        let batch = world.service.proof().start_batch(&world.admin, &from(json!({ "top": 2, "is_own": true }))).await.unwrap();
        assert_eq!(batch.next, [last, head]);
    }

    async fn a_worker_takes_a_batch_then_each_groups_best_and_then_the_others(world) {
        let [head, head2, tail, _, last] = world.report(["head", "head", "tail", "tail", "last"].map(patched)).await;
        let (service, admin, request) = (&world.service, &world.admin, from(json!({ "findings": [last], "again": true })));
let proofs = service.proof();
        let (first, second) = tokio::join!(proofs.start_batch(admin, &request), proofs.start_batch(admin, &request));
        let batch = first.unwrap();
        assert_eq!((second.unwrap().id, batch.progress.without_source, work(world, proof()).await), (batch.id, 1, None));

        service.sources().set_recipe(admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
        let mut order = Vec::new();
        for evidence in [proof(), evidence(0, "failed"), proof(), proof(), proof()] {
            order.extend(work(world, evidence).await);
        }
        assert_eq!(order, [last, head, tail, head2]);

        world.wait(TimeDelta::minutes(1));
        let stopped = service.proof().start_batch(admin, &request).await.unwrap();
        service.proof().stop_batch(admin, stopped.id).await.unwrap();
        assert_eq!(work(world, proof()).await, None);
    }

    async fn a_finding_that_kills_its_workers_does_not_keep_a_batch_from_ending(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        service.sources().set_recipe(admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
        let batch = service.proof().start_batch(admin, &from(json!({}))).await.unwrap();
        while service.proof().lease_replay(admin).await.unwrap().is_some() {
            world.wait(TimeDelta::minutes(2));
        }
        let ended = service.proof().batch(admin, batch.id).await.unwrap();
        assert!(ended.is_over() && ended.progress.errors == 1);
        service.proof().start_batch(admin, &from(json!({}))).await.unwrap();
        assert_eq!(work(world, proof()).await, Some(id));
    }

    async fn a_batch_is_of_what_its_author_may_review_and_is_hidden_from_other_repos(world) {
        let ([id], service) = (world.report([patched("head")]).await, &world.service);
        world.upload(json!({ "version": 1, "repo": "other" })).await;
        let stranger = world.actor("s", Role::Admin, Some("other")).await;
        let batch = service.proof().start_batch(&world.admin, &from(json!({}))).await.unwrap();
        assert_eq!(refusal(service.proof().start_batch(&stranger, &from(json!({ "findings": [id] }))).await).0, 404);
        assert_eq!(refusal(service.proof().start_batch(&stranger, &from(json!({}))).await).0, 422);
        assert_eq!(refusal(service.proof().stop_batch(&stranger, batch.id).await).0, 404);
        assert!(service.proof().replay_status(&stranger).await.unwrap().batches.is_empty());
        assert_eq!(refusal(service.proof().start_batch(&world.admin, &from(json!({ "query": "is:nonsense" }))).await).0, 400);
    }
}
