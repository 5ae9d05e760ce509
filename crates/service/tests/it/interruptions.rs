//! One thing goes wrong at one point of sending. `sending.rs` mixes them at random, and meets these too seldom.

use std::sync::Arc;

use casebook_model::{ids::FindingId, jobs::JobKind, upstream::gate::HoldKind};
use casebook_service::Service;
use chrono::TimeDelta;
use serde_json::json;
use tokio::{sync::oneshot, task::JoinHandle};

use crate::{
    forge::{Fault, Memory, Point, hosted, mendable},
    world::{World, from},
};

async fn accepted(world: &World, function: &str) -> (FindingId, Service, Arc<Memory>) {
    let [id] = world.report([mendable(function)]).await;
    let (service, forge) = hosted(world).await;
    world.set_policy(json!({})).await;
    world.prove(id, 0).await;
    world.accept(id).await;
    (id, service, forge)
}

/// A server that has come as far as `point`, and what lets it go on.
async fn stalled(service: &Service, forge: &Memory, point: Point) -> (oneshot::Sender<()>, JoinHandle<()>) {
    forge.state().fault = Some((point, Fault::Stall));
    let service = service.clone();
    let server = tokio::spawn(async move { service.do_due_jobs().await.unwrap() });
    forge.stalled.notified().await;
    (forge.state().release.take().unwrap(), server)
}

async fn resume((release, server): (oneshot::Sender<()>, JoinHandle<()>)) {
    release.send(()).unwrap();
    server.await.unwrap();
}

fn forge_at(repo: &str) -> serde_json::Value {
    json!({ "kind": "gitea", "url": "https://forge.invalid", "repo": repo, "token": "forge-token" })
}

stories! {
    async fn a_request_that_may_still_take_effect_is_not_made_again(world) {
        let (id, service, forge) = accepted(world, "head").await;
        forge.state().fault = Some((Point::BeforeOpening, Fault::Unsure));
        service.do_due_jobs().await.unwrap();
        service.jobs().request_job(&world.admin, id, JobKind::Send).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.state().asked.len(), 1);
    }

    async fn a_request_that_was_refused_may_be_made_again_at_once(world) {
        let (id, service, forge) = accepted(world, "head").await;
        forge.state().fault = Some((Point::BeforeOpening, Fault::Refused));
        service.do_due_jobs().await.unwrap();
        service.jobs().request_job(&world.admin, id, JobKind::Send).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.open_count(), 1);
    }

    async fn a_server_that_has_lost_its_lease_opens_nothing(world) {
        let (_, service, forge) = accepted(world, "head").await;
        let slow = stalled(&service, &forge, Point::Pushed).await;
        world.wait(TimeDelta::seconds(100));
        let other = stalled(&service, &forge, Point::BeforeOpening).await;
        resume(slow).await;
        resume(other).await;
        assert_eq!(forge.state().asked.len(), 1);
    }

    async fn what_was_pushed_before_a_change_is_not_opened_after_it(world) {
        let (id, service, forge) = accepted(world, "head").await;
        let server = stalled(&service, &forge, Point::Pushed).await;
        service.write_ups().set_description(&world.admin, id, from(json!({ "title": "Keep all", "body": "One short." }))).await.unwrap();
        resume(server).await;
        world.wait(TimeDelta::seconds(2));
        service.do_due_jobs().await.unwrap();
        assert_eq!(Vec::from_iter(forge.state().asked.iter().map(|it| it.parcel.title.clone())), ["Keep all"]);
    }

    async fn nothing_is_opened_on_a_forge_that_was_replaced_meanwhile(world) {
        let (_, service, forge) = accepted(world, "head").await;
        let server = stalled(&service, &forge, Point::Pushed).await;
        service.upstream().set_forge(&world.admin, "lib", from(forge_at("org/moved"))).await.unwrap();
        // Only a try that starts afresh, on the new forge, meets this.
        forge.state().fault = Some((Point::Found, Fault::Refused));
        resume(server).await;
        assert_eq!(forge.state().asked.len(), 0);
    }

    async fn one_that_failed_and_is_no_longer_wanted_gives_up_its_place(world) {
        let admin = &world.admin;
        world.upload(json!({ "version": 1, "repo": "other" })).await;
        for change in ["declined", "unhosted", "moved"] {
            let (id, service, forge) = accepted(world, change).await;
            let has_failed = async || service.upstream().outbox(admin, Some("lib")).await.unwrap().iter().any(|it| it.holds.iter().any(|hold| hold.kind == HoldKind::Failed));
            forge.state().fault = Some((Point::Found, Fault::Refused));
            service.do_due_jobs().await.unwrap();
            assert!(has_failed().await, "{change}");
            match change {
                "declined" => drop(service.review().decide(admin, id, &from(json!({ "decision": "declined", "reason": "wrong_fix" }))).await.unwrap()),
                "moved" => {
                    service.upstream().set_forge(admin, "other", from(forge_at("org/other"))).await.unwrap();
                    service.repos().set_policy(admin, "other", &service.repos().settings(admin, "lib").await.unwrap().policy).await.unwrap();
                    service.review().move_to_repo(admin, id, "other").await.unwrap();
                }
                _ => drop(service.upstream().set_forge(admin, "lib", from(json!({}))).await.unwrap()),
            }
            service.do_due_jobs().await.unwrap();
            world.wait(TimeDelta::minutes(1));
            service.do_due_jobs().await.unwrap();
            assert_eq!((has_failed().await, forge.open_count()), (false, usize::from(change == "moved")), "{change}");
            // So that it does not go out in the next round.
            world.reject(admin, id, "unreachable").await.unwrap();
        }
    }

    async fn what_is_still_open_from_yesterday_does_not_count_for_today(world) {
        let (_, service, forge) = accepted(world, "head").await;
        let [next] = world.report([mendable("tail")]).await;
        world.set_policy(json!({ "max_per_day": 1 })).await;
        world.prove(next, 0).await;
        world.accept(next).await;
        for open in [1, 2] {
            service.do_due_jobs().await.unwrap();
            assert_eq!(forge.open_count(), open);
            world.wait(TimeDelta::hours(25));
        }
    }
}
