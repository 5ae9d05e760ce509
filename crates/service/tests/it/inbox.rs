//! What waits for whom.

use casebook_api::inbox::TaskKind::{self, *};
use casebook_model::{
    access::{Actor, Role},
    ids::FindingId,
    upstream::follow_up::RemarkKind,
};
use chrono::TimeDelta;
use serde_json::json;

use crate::{
    forge::{Fault, Point, fix, hosted, mendable},
    proofs::proof,
    world::{World, bug, from, run, with},
};

pub async fn waiting(world: &World, actor: &Actor, kind: TaskKind) -> Vec<Option<FindingId>> {
    let sections = world.service.inbox().read(actor).await.unwrap().sections.into_iter();
    sections
        .filter(|it| it.kind == kind)
        .inspect(|it| assert_eq!(it.count, it.items.len() as i64))
        .flat_map(|it| it.items)
        .map(|it| it.finding)
        .collect()
}

async fn funnel(world: &World) -> Vec<(i64, i64)> {
    world.service.inbox().read(&world.admin).await.unwrap().funnel.iter().map(|it| (it.bugs, it.this_week)).collect()
}

stories! {
    async fn a_finding_waits_in_one_place_after_another(world) {
        let ([id, _], service, admin) = (world.report([mendable("head"), bug("tail")]).await, &world.service, &world.admin);
        world.upload(with(run("x", [bug("x")]), json!({ "repo": "other" }))).await;
        let reviewer = world.actor("bo", Role::Reviewer, Some("lib")).await;
        let others = [world.actor("viewer", Role::Viewer, None).await, world.actor("far", Role::Reviewer, Some("other")).await];
        let expect = async |kind: Option<TaskKind>| {
            let sections = service.inbox().read(&reviewer).await.unwrap().sections;
            assert_eq!(Vec::from_iter(sections.iter().map(|it| (it.kind, it.count, it.items[0].finding))), Vec::from_iter(kind.map(|it| (it, 1, Some(id)))));
            for other in &others {
                assert!(service.inbox().read(other).await.unwrap().sections.is_empty());
            }
        };
        expect(None).await;
        service.proof().add_replay(admin, id, proof()).await.unwrap();
        expect(Some(Ready)).await;
        world.write_up(id).await;
        expect(Some(ToOffer)).await;
        let link = service.offers().create_offer(&reviewer, &from(json!({ "findings": [id], "recipient": "Kim" }))).await.unwrap();
        expect(None).await;
        service.offers().answer_offer(&link.path[7..], None, &from(json!({ "answer": "question", "finding": id, "note": "Why?" }))).await.unwrap();
        expect(Some(Question)).await;
        service.write_ups().reply(&reviewer, id, "So.", None).await.unwrap();
        expect(None).await;
        world.wait(TimeDelta::days(15));
        expect(Some(ToOffer)).await;
    }

    async fn a_failed_send_and_a_review_wait_until_they_are_answered(world) {
        let ([id], admin) = (world.report([mendable("head")]).await, &world.admin);
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({})).await;
        world.accept(id).await;
        assert_eq!(world.search("is:held").await, [id]);
        world.prove(id, 0).await;
        assert_eq!((world.search("is:held").await, world.search("-is:held").await), (vec![], vec![id]));
        forge.state().fault = Some((Point::Pushed, Fault::Refused));
        service.do_due_jobs().await.unwrap();
        assert_eq!((waiting(world, admin, FailedSend).await, world.search("is:held").await), (vec![Some(id)], vec![id]));
        service.jobs().request_job(admin, id, from(json!("send"))).await.unwrap();
        world.poll(&service).await;
        assert_eq!(waiting(world, admin, FailedSend).await, []);

        forge.remark(1, service.now(), "Why is that?", true);
        world.poll(&service).await;
        assert_eq!(waiting(world, admin, Question).await, [Some(id)]);
        service.upstream().follow_up(admin, id, from(json!({ "action": "reply", "text": "So." }))).await.unwrap();
        world.poll(&service).await;
        assert_eq!(waiting(world, admin, Question).await, []);

        forge.remark(1, service.now(), "Keep the old name.", true);
        forge.state().opened[0].remarks[1].kind = RemarkKind::ChangesRequested;
        world.poll(&service).await;
        assert_eq!(waiting(world, admin, ChangesRequested).await, [Some(id)]);
        service.proof().edit_fix(admin, id, from(fix(1))).await.unwrap();
        world.prove(id, 1).await;
        service.upstream().follow_up(admin, id, from(json!({ "action": "push", "fix_version": 1 }))).await.unwrap();
        world.poll(&service).await;
        assert_eq!(waiting(world, admin, ChangesRequested).await, []);
    }

    async fn a_repos_admin_is_told_of_a_spent_budget_and_not_of_a_worker(world) {
        let (service, admin) = (&world.service, &world.admin);
        let plan = json!({ "repo": "lib", "source": { "package": "lib" }, "targets": [{ "target": "a" }] });
        service.campaigns().add_targets(admin, &from(json!({ "campaign": "spring", "repos": [plan], "budget_usd": 10 }))).await.unwrap();
        let owner = world.actor("owner", Role::Admin, Some("lib")).await;
        assert_eq!(waiting(world, &owner, StalledWorker).await.len(), 0);
        world.wait(TimeDelta::minutes(11));
        assert_eq!(waiting(world, &owner, StalledWorker).await.len(), 1);
        let raise = from(json!({ "campaign": "spring", "repos": [plan], "budget_usd": 99 }));
        assert_eq!(crate::world::refusal(service.campaigns().add_targets(&owner, &raise).await).0, 403);

        world.upload(json!({ "version": 1, "repo": "other", "campaign": "spring", "spend": [{ "cost_usd": 12.34 }] })).await;
        assert!(service.campaigns().lease_target(admin, &from(json!({ "worker": "w" }))).await.unwrap().is_none());
        let (inbox, campaign) = (service.inbox().read(&owner).await.unwrap(), service.campaigns().campaign(&owner, "spring").await.unwrap());
        assert_eq!((Vec::from_iter(inbox.sections.iter().map(|it| it.kind)), campaign.status()), (vec![SpentBudget], "Budget spent"));
        assert!(!json!([json!(inbox), json!(campaign)]).to_string().contains("12.34"));
    }

    async fn the_funnel_counts_what_came_further_in_seven_days(world) {
        let [old, proved] = world.report([bug("head"), mendable("tail")]).await;
        world.confirm(&world.admin, old).await.unwrap();
        world.wait(TimeDelta::days(8));
        assert_eq!(funnel(world).await, [(2, 0), (0, 0), (0, 0), (1, 0), (0, 0), (0, 0)]);
        world.report([bug("head"), bug("fresh")]).await;
        world.service.proof().add_replay(&world.admin, proved, proof()).await.unwrap();
        world.service.upstream().link_submission(&world.admin, old, &from(json!({ "url": "https://forge.invalid/lib/pull/4" }))).await.unwrap();
        assert_eq!(funnel(world).await, [(3, 1), (1, 1), (1, 1), (1, 0), (1, 1), (0, 0)]);
    }

    async fn a_relative_date_moves_with_the_day(world) {
        let ids = world.upload(with(run("a", [bug("head")]), json!({ "started_at": "2026-05-25T10:00:00Z" }))).await.finding_ids;
        assert_eq!([world.search("from:-7d").await, world.search("to:-1w").await, world.search("from:-6d").await], [ids.clone(), ids, vec![]]);
        world.wait(TimeDelta::days(1));
        assert_eq!(world.search("from:-7d").await, []);
    }
}
