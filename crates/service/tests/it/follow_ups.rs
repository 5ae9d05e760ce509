//! An open pull request: its review, replies, new versions and withdrawal.

use std::sync::Arc;

use casebook_api::upstream::Outgoing;
use casebook_model::{
    findings::review::{Stage, SubmissionState},
    ids::FindingId,
};
use casebook_service::{Done, Result, Service};
use serde_json::{Value, json};

use crate::{
    forge::{Fault, Memory, Point, fix, hosted, mendable, patch},
    world::{World, from, refusal},
};

async fn opened(world: &World) -> (FindingId, Service, Arc<Memory>) {
    let [id] = world.report([mendable("head")]).await;
    let (service, forge) = hosted(world).await;
    world.set_policy(json!({})).await;
    world.prove(id, 0).await;
    world.accept(id).await;
    service.do_due_jobs().await.unwrap();
    (id, service, forge)
}

async fn ask(world: &World, id: FindingId, request: Value) -> Result<Done> {
    world.service.upstream().follow_up(&world.admin, id, from(request)).await
}

async fn line(world: &World) -> Outgoing {
    world.service.upstream().outbox(&world.admin, None).await.unwrap().remove(0)
}

stories! {
    async fn a_new_version_is_pushed_once_it_is_proved_and_a_maintainer_has_invited_it(world) {
        let (id, service, forge) = opened(world).await;
        let push = async |version: u32| ask(world, id, json!({ "action": "push", "fix_version": version })).await;
        service.proof().edit_fix(&world.admin, id, from(fix(1))).await.unwrap();
        let why = refusal(push(1).await).1;
        assert!(why.contains("No maintainer has asked") && why.contains("has not been replayed"), "{why}");
        world.prove(id, 1).await;
        forge.remark(1, service.now(), "Please keep the old name.", true);
        forge.state().readiness = from(json!({ "mergeable": true, "checks": [{ "name": "lint", "state": "failed" }] }));
        world.poll(&service).await;
        assert_eq!(line(world).await.review.readiness.as_ref(), Some(&forge.state().readiness));
        assert_eq!(forge.state().revised, []);

        push(1).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(Vec::from_iter(forge.state().revised.iter().map(|it| (it.0, it.1.patch.clone()))), [(1, patch(1))]);

        // That remark has had its answer.
        world.revise(id, 2).await;
        assert!(refusal(push(2).await).1.contains("No maintainer has asked"));
        forge.state().opened[0].thread.state = SubmissionState::Merged;
        world.poll(&service).await;
        let detail = service.findings().detail(&world.admin, id).await.unwrap();
        assert_eq!((detail.row.stage, detail.sent_fix_version, line(world).await.fix_version), (Stage::Merged, Some(1), Some(1)));
    }

    async fn what_is_edited_after_its_release_is_not_pushed(world) {
        let (id, service, forge) = opened(world).await;
        forge.remark(1, service.now(), "Please keep the old name.", true);
        world.poll(&service).await;
        world.revise(id, 1).await;
        ask(world, id, json!({ "action": "push", "fix_version": 1 })).await.unwrap();
        world.revise(id, 2).await;
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.state().revised, []);
        assert!(line(world).await.follow_ups[0].describe().contains("failed: the commit has changed"));
    }

    async fn a_reply_whose_answer_is_lost_is_posted_once_and_a_withdrawal_follows_it(world) {
        let (id, service, forge) = opened(world).await;
        assert_eq!(refusal(ask(world, id, json!({ "action": "reply", "text": " " })).await).0, 422);
        assert_eq!(refusal(service.upstream().unlink_submission(&world.admin, id, &line(world).await.url.unwrap()).await).0, 409);
        forge.state().fault = Some((Point::AfterCommenting, Fault::Unsure));
        ask(world, id, json!({ "action": "withdraw", "text": "We misread the docs." })).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!((forge.open_count(), line(world).await.follow_ups.len()), (1, 2));
        world.poll(&service).await;
        assert_eq!((line(world).await.follow_ups.len(), forge.state().comments.len()), (0, 1));
        assert_eq!(world.stage(id).await, Stage::Closed);
        assert_eq!(refusal(ask(world, id, json!({ "action": "withdraw" })).await).0, 409);
    }
}
