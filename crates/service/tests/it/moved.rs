//! Work on a finding that is moved to another repo meanwhile.

use casebook_api::jobs::ReplayResult;
use casebook_model::{
    access::{Actor, Role},
    ids::FindingId,
    proof::checker::CheckerTask,
};
use serde_json::json;

use crate::{
    checks::{opinion, sourced},
    forge::fix,
    proofs::proof,
    world::{World, from, refusal, with},
};

/// A finding in `lib`, and a worker with a role there alone. The repo `private` has other code.
async fn set_up(world: &World) -> (FindingId, Actor) {
    let [id] = sourced(world, ["head"]).await;
    world.upload(json!({ "version": 1, "repo": "private" })).await;
    let recipe = from(json!({ "git": "https://git.invalid/private" }));
    world.service.sources().set_recipe(&world.admin, "private", &recipe).await.unwrap();
    (id, world.actor("w", Role::Worker, Some("lib")).await)
}

stories! {
    async fn a_check_of_a_moved_finding_books_its_spend_and_changes_nothing(world) {
        let (id, worker) = set_up(world).await;
        let (service, admin) = (&world.service, &world.admin);
        service.campaigns().request_check(admin, id, CheckerTask::Repair).await.unwrap();
        let order = service.campaigns().lease_target(&worker, &from(json!({ "worker": "w", "checks": true }))).await.unwrap().unwrap();
        service.review().move_to_repo(admin, id, "private").await.unwrap();
        let before = json!(service.findings().detail(admin, id).await.unwrap());

        let run = json!({ "version": 1, "repo": "lib", "spend": [{ "cost_usd": 2 }] });
        let check = with(opinion("intended", 0), json!({ "fix": fix(1) }));
        let work = json!({ "secret": order.lease.secret, "ending": "finished", "run": run, "check": check });
        let receipt = service.campaigns().take_result(&worker, order.assignment, from(work)).await.unwrap();
        assert!(json!(service.findings().detail(admin, id).await.unwrap()) == before, "the check has changed the finding");

        let target = service.campaigns().campaign(admin, "Checks").await.unwrap().targets.remove(0);
        assert_eq!(json!(target.cost_usd), 2.0);
        for words in [&target.note.unwrap(), &receipt.warnings[0]] {
            assert!(words.contains("has moved to another repo") && !words.contains("private"), "{words}");
        }
    }

    async fn a_check_that_waits_gives_out_nothing_after_a_move_and_holds_no_other_back(world) {
        let (id, worker) = set_up(world).await;
        let (service, admin) = (&world.service, &world.admin);
        service.campaigns().request_check(admin, id, CheckerTask::Check).await.unwrap();
        service.review().move_to_repo(admin, id, "private").await.unwrap();
        let target = service.campaigns().campaign(admin, "Checks").await.unwrap().targets[0].id;
        assert!(service.campaigns().brief(&worker, target).await.unwrap().starts_with("No agent would get it now"));

        let batch = service.campaigns().start_checks(admin, &from(json!({ "top": 1, "budget_usd": 5 }))).await.unwrap();
        service.proof().add_replay(admin, id, proof()).await.unwrap();
        let request = from(json!({ "worker": "w", "checks": true }));
        assert_eq!(service.campaigns().lease_target(&worker, &request).await.unwrap(), None);
        let order = service.campaigns().lease_target(admin, &request).await.unwrap().unwrap();
        assert_eq!((order.campaign, order.repo.as_str()), (batch.campaign, "private"));
    }

    async fn a_replay_on_the_old_repos_code_is_refused_and_done_again_on_the_new(world) {
        let (id, worker) = set_up(world).await;
        let (service, admin) = (&world.service, &world.admin);
        let lease = service.proof().lease_replay(&worker).await.unwrap().unwrap().lease;
        service.review().move_to_repo(admin, id, "private").await.unwrap();

        // Not even a worker with a role in both repos has tested the right code.
        for actor in [admin, &worker] {
            let result = ReplayResult { secret: lease.secret.clone(), evidence: proof() };
            assert_eq!(refusal(service.proof().finish_replay(actor, lease.job, result).await).0, 409);
        }
        assert_eq!(world.row(id).await.replay, None);
        assert!(service.proof().lease_replay(&worker).await.unwrap().is_none());
        assert_eq!(service.proof().lease_replay(admin).await.unwrap().unwrap().order.repo, "private");
    }
}
