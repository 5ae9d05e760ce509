//! What follows from a challenge that a fix has not passed: its place in the queue, waivers, and repairs.

use casebook_api::inbox::TaskKind;
use casebook_model::{
    access::{Actor, Role},
    campaigns::work::Task,
    findings::challenge::Challenge,
    ids::FindingId,
    proof::{Evidence, challenges::Tried},
};
use casebook_service::{Done, Result};
use serde_json::json;

use crate::{
    checks::{answer, lease, opinion, sourced},
    forge::{fix, mendable, patch},
    proofs::proof,
    replays::{evidence, patched, ready},
    world::{World, from, refusal, with},
};

/// It is proved, but the property fails on this input.
pub fn failing_on(input: &str, fix_version: u32) -> Evidence {
    let placed = Some(from(json!({ "state": "applied", "clean": patch(fix_version), "repairs": [] })));
    let mut evidence = ready(Evidence { patch: placed, ..evidence(fix_version, "failed") });
    let seen = from(json!({ "seeds": 1, "cases": 9, "failure": format!("for {input}") }));
    evidence.challenges.as_mut().unwrap().more_inputs = Tried::Ran(seen);
    evidence
}

pub async fn waive(world: &World, actor: &Actor, id: FindingId, challenge: Challenge) -> Result<Done> {
    world.service.upstream().waive(actor, id, challenge, from(json!({ "reason": "That is another bug." }))).await
}

stories! {
    async fn ready_comes_before_proved_and_proved_before_the_rest(world) {
        let report = |(function, severity)| with(patched(function), json!({ "severity": severity }));
        let [rest, proved, ready] = world.report([("head", "high"), ("tail", "medium"), ("last", "low")].map(report)).await;
        for (id, evidence) in [(rest, evidence(0, "failed")), (proved, failing_on("0", 0)), (ready, proof())] {
            world.service.proof().add_replay(&world.admin, id, evidence).await.unwrap();
        }
        assert!(world.row(rest).await.score.total > world.row(ready).await.score.total);
        assert_eq!(world.search("").await, [ready, proved, rest]);
        assert_eq!((world.search("is:ready").await, world.search("is:proved").await), (vec![ready], vec![ready, proved]));

        let [twin] = world.report([report(("last", "medium"))]).await;
        world.service.proof().add_replay(&world.admin, twin, failing_on("0", 0)).await.unwrap();
        let sections = world.service.inbox().read(&world.admin).await.unwrap().sections;
        let count = |kind| sections.iter().find(|section| section.kind == kind).map(|section| section.count);
        assert_eq!([count(TaskKind::Ready), count(TaskKind::Proved)], [Some(1); 2]);
    }

    async fn a_waiver_lets_a_fix_go_and_the_maintainer_reads_its_reason(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        world.set_policy(json!({})).await;
        assert_eq!(refusal(waive(world, admin, id, Challenge::MoreInputs).await).0, 409);
        service.proof().add_replay(admin, id, failing_on("0", 0)).await.unwrap();
        world.accept(id).await;
        assert_eq!(world.holds(id).await, ["challenge"]);

        let viewer = world.actor("v", Role::Viewer, None).await;
        assert_eq!(refusal(waive(world, &viewer, id, Challenge::MoreInputs).await).0, 403);
        assert_eq!(refusal(waive(world, admin, id, Challenge::RealTest).await).0, 409);
        assert_eq!(refusal(service.upstream().waive(admin, id, Challenge::MoreInputs, from(json!({ "reason": " " }))).await).0, 422);
        waive(world, admin, id, Challenge::MoreInputs).await.unwrap();
        assert_eq!(world.holds(id).await, ["no_forge"]);
        assert!(service.upstream().preview(admin, id).await.unwrap().parcel.body.contains("That is another bug."));
        assert!(!world.row(id).await.replay.unwrap().ready);

        let stale = Actor { seen: Some(Vec::new()), ..admin.clone() };
        assert_eq!(refusal(service.upstream().withdraw_waiver(&stale, id, Challenge::MoreInputs).await).0, 409);
        service.upstream().withdraw_waiver(admin, id, Challenge::MoreInputs).await.unwrap();
        assert_eq!(world.holds(id).await, ["challenge"]);
    }

    async fn a_waiver_lapses_with_another_result_or_another_fix(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        let waivers_after = async |evidence| {
            service.proof().add_replay(admin, id, evidence).await.unwrap();
            service.findings().detail(admin, id).await.unwrap().waivers.len()
        };
        waivers_after(failing_on("0", 0)).await;
        waive(world, admin, id, Challenge::MoreInputs).await.unwrap();
        assert_eq!([waivers_after(failing_on("1", 0)).await, waivers_after(failing_on("0", 0)).await], [0, 1]);
        service.proof().edit_fix(admin, id, from(fix(1))).await.unwrap();
        assert_eq!(waivers_after(failing_on("0", 1)).await, 0);
    }

    async fn a_repair_goes_back_to_its_agent_until_it_is_ready_or_has_had_three_rounds(world) {
        let ([stubborn, mended, fine], service, admin) = (sourced(world, ["head", "tail", "last"]).await, &world.service, &world.admin);
        for (id, evidence) in [(stubborn, failing_on("input 0", 0)), (mended, failing_on("input 0", 0)), (fine, proof())] {
            service.proof().add_replay(admin, id, evidence).await.unwrap();
        }
        let request = from(json!({ "top": 10, "budget_usd": 100, "errand": "repair" }));
        assert_eq!(service.campaigns().start_checks(admin, &request).await.unwrap().queued.len(), 2);

        let mut rounds = Vec::new();
        while let Some(order) = lease(world).await {
            let Task::Agent(task) = &order.task else { panic!("a re-run") };
            let id = if task.brief.contains("lib.head") { stubborn } else { mended };
            let version = service.findings().detail(admin, id).await.unwrap().fix.version + 1;
            assert!(task.brief.contains(&format!("fails for input {}", version - 1)), "{}", task.brief);
            rounds.push(id);

            world.wait(chrono::TimeDelta::seconds(1));
            answer(world, &order, with(opinion("bug", 4), json!({ "fix": fix(version) }))).await;
            let replayed = failing_on(&format!("input {version}"), version);
            let job = service.proof().lease_replay(admin).await.unwrap().unwrap();
            let evidence = if id == mended { ready(replayed) } else { replayed };
            let result = from(json!({ "secret": job.lease.secret, "evidence": evidence }));
            service.proof().finish_replay(admin, job.lease.job, result).await.unwrap();
        }
        rounds.sort();
        assert_eq!(rounds, [stubborn, stubborn, stubborn, mended]);
        assert_eq!(world.search("is:ready").await, [mended, fine]);
        assert_eq!(refusal(service.campaigns().start_checks(admin, &request).await).0, 409);
    }
}
