use casebook_model::{
    access::Role,
    campaigns::{
        AgentRole, TargetState,
        work::{Task, WorkOrder},
    },
    findings::{
        review::Stage,
        score::{Dimension, Rater},
    },
    ids::FindingId,
    proof::{checker::CheckerTask, code_source::CodeSource},
};
use serde_json::{Value, json};

use crate::{
    forge::fix,
    proofs::{fixed_upstream, proof},
    replays::{evidence, patched},
    world::{World, bug, from, refusal, run, with},
};

pub async fn sourced<const N: usize>(world: &World, functions: [&str; N]) -> [FindingId; N] {
    let ids = world.report(functions.map(patched)).await;
    world.service.sources().set_recipe(&world.admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
    ids
}

pub async fn lease(world: &World) -> Option<WorkOrder> {
    world.service.campaigns().lease_target(&world.admin, &from(json!({ "worker": "w", "checks": true }))).await.unwrap()
}

pub fn opinion(conclusion: &str, rating: u8) -> Value {
    let mark = json!({ "rating": rating, "reason": "So it seems." });
    let passage = json!({ "kind": "docstring", "path": "lib.py", "line": 2, "text": "All but the last." });
    json!({ "conclusion": conclusion, "reason": "See the docs.", "legitimacy": mark, "impact": mark, "quotes": [{ "text": "all but the last", "passage": passage }] })
}

/// Each costs two dollars.
pub async fn answer(world: &World, order: &WorkOrder, check: Value) {
    let run = json!({ "version": 1, "repo": "lib", "spend": [{ "model": "m", "cost_usd": 2 }] });
    let work = json!({ "secret": order.lease.secret, "ending": "finished", "run": run, "check": check });
    world.service.campaigns().take_result(&world.admin, order.assignment, from(work)).await.unwrap();
}

async fn check(world: &World, id: FindingId, check: Value) {
    world.service.campaigns().request_check(&world.admin, id, CheckerTask::Check).await.unwrap();
    answer(world, &lease(world).await.unwrap(), check).await;
}

async fn legitimacy(world: &World, id: FindingId) -> (Rater, u8) {
    let ratings = world.service.findings().detail(&world.admin, id).await.unwrap().ratings;
    ratings.effective(Dimension::Legitimacy).map(|it| (it.source, it.value)).unwrap()
}

stories! {
    async fn a_check_moves_the_whole_groups_score_and_gives_no_verdict(world) {
        let ([id, twin], service) = (sourced(world, ["head", "head"]).await, &world.service);
        service.proof().add_replay(&world.admin, id, proof()).await.unwrap();
        let reviewer = world.actor("r", Role::Reviewer, Some("lib")).await;
        for asked in [id, id, twin] {
            service.campaigns().request_check(&reviewer, asked, CheckerTask::Check).await.unwrap();
        }
        assert_eq!(service.campaigns().lease_target(&world.admin, &from(json!({ "worker": "old" }))).await.unwrap(), None);
        let order = lease(world).await.unwrap();
        let Task::Agent(task) = &order.task else { panic!("a re-run") };
        assert_eq!((task.role, &order.source, order.revision.as_deref()), (AgentRole::Checker, &CodeSource::Package("lib".into()), Some("1.0")));
        assert!(task.brief.contains("head drops the last item") && task.brief.contains("tests/test_derived.py"), "{}", task.brief);
        assert_eq!(lease(world).await, None);

        for _ in 0..2 {
            answer(world, &order, opinion("intended", 4)).await;
        }
        assert_eq!([legitimacy(world, id).await, legitimacy(world, twin).await], [(Rater::Checker, 1); 2]);
        assert_eq!((world.stage(id).await, world.search("check:intended").await, world.search("check:none").await), (Stage::Unreviewed, vec![id], vec![twin]));
        let detail = service.findings().detail(&reviewer, twin).await.unwrap();
        assert_eq!((detail.checks.len(), detail.checks[0].by.as_str(), detail.errands.len()), (1, "m, as checker", 0));
        assert_eq!(json!(world.totals().await.cost_usd), json!(2.0));

        // Neither a replay nor another check takes a person's rating away.
        service.review().rate(&reviewer, id, &from(json!({ "dimension": "legitimacy", "value": 3, "reason": "Unclear" }))).await.unwrap();
        service.proof().add_replay(&world.admin, twin, proof()).await.unwrap();
        assert_eq!(legitimacy(world, twin).await, (Rater::Checker, 1));
        check(world, id, opinion("bug", 5)).await;
        assert_eq!([legitimacy(world, id).await, legitimacy(world, twin).await], [(Rater::Reviewer, 3), (Rater::Checker, 5)]);
    }

    async fn a_check_that_misquotes_is_shown_and_rates_nothing(world) {
        let [id] = sourced(world, ["head"]).await;
        check(world, id, opinion("bug", 5)).await;
        check(world, id, with(opinion("intended", 0), json!({ "quotes": [{ "text": "made up", "passage": null }] }))).await;
        assert_eq!((legitimacy(world, id).await.0, world.search("check:intended").await), (Rater::Rules, vec![id]));

        world.service.campaigns().request_check(&world.admin, id, CheckerTask::Check).await.unwrap();
        let order = lease(world).await.unwrap();
        let work = json!({ "secret": order.lease.secret, "ending": "finished", "check": opinion("bug", 6) });
        assert!(refusal(world.service.campaigns().take_result(&world.admin, order.assignment, from(work)).await).1.contains("from 0 to 5"));
    }

    async fn its_fix_is_a_new_version_unless_a_person_has_had_a_say(world) {
        let ([free, edited, accepted], service, admin) = (sourced(world, ["head", "tail", "middle"]).await, &world.service, &world.admin);
        for id in [free, edited, accepted] {
            service.campaigns().request_check(admin, id, CheckerTask::Repair).await.unwrap();
            let order = lease(world).await.unwrap();
            world.wait(chrono::TimeDelta::seconds(1));
            if id == edited {
                service.proof().edit_fix(admin, id, from(fix(7))).await.unwrap();
            } else if id == accepted {
                world.accept(id).await;
            }
            answer(world, &order, with(opinion("bug", 4), json!({ "fix": fix(1) }))).await;
        }
        let mut outcomes = Vec::new();
        for id in [free, edited, accepted] {
            let it = service.findings().detail(admin, id).await.unwrap();
            outcomes.push((json!(it.fix.fix) == fix(1), it.checks[0].fix_version, it.jobs.len()));
        }
        assert_eq!(outcomes, [(true, Some(1), 1), (false, None, 1), (false, None, 0)]);
        assert_eq!(world.stage(accepted).await, Stage::Accepted);
    }

    async fn the_top_is_checked_within_a_budget_and_what_replay_settles_costs_nothing(world) {
        let ids = sourced(world, ["refuted", "fixed", "late", "one", "two", "three"]).await;
        let (service, admin) = (&world.service, &world.admin);
        service.proof().add_replay(admin, ids[0], evidence(0, "passed")).await.unwrap();
        service.proof().add_replay(admin, ids[1], fixed_upstream()).await.unwrap();
        assert_eq!(refusal(service.campaigns().request_check(admin, ids[0], CheckerTask::Check).await).0, 409);
        let request = from(json!({ "top": 10, "budget_usd": 3 }));
        assert_eq!(refusal(service.campaigns().start_checks(&world.actor("r", Role::Maintainer, None).await, &request).await).0, 403);
        let batch = service.campaigns().start_checks(admin, &request).await.unwrap();
        assert_eq!((batch.queued.len(), refusal(service.campaigns().start_checks(admin, &request).await).0), (4, 409));
        assert_eq!(lease(world).await, None);

        service.proof().add_replay(admin, ids[2], evidence(0, "passed")).await.unwrap();
        for id in &ids[3..] {
            service.proof().add_replay(admin, *id, proof()).await.unwrap();
        }
        while let Some(order) = lease(world).await {
            answer(world, &order, opinion("bug", 4)).await;
        }
        let campaign = service.campaigns().campaign(admin, &batch.campaign).await.unwrap();
        assert_eq!((campaign.status(), json!(campaign.spent_usd), campaign.count(TargetState::Queued)), ("Budget spent", json!(4.0), 1));
        assert!(campaign.targets[0].note.as_ref().unwrap().contains("could not make it fail"));

        world.confirm(admin, ids[3]).await.unwrap();
        world.reject(admin, ids[4], "intended_behaviour").await.unwrap();
        let report = service.reports().report(admin, &Default::default()).await.unwrap();
        assert_eq!(json!(report.checks.ours), json!({ "checked": 2, "answered": 2, "agreed": 1 }));

        // The checks' campaign has not given the repo a source.
        service.sources().set_recipe(admin, "lib", &Default::default()).await.unwrap();
        assert!(refusal(service.campaigns().request_check(admin, ids[3], CheckerTask::Check).await).1.contains("not known where the code"));
    }

    async fn an_imported_check_is_taken_once_and_is_no_part_of_the_score(world) {
        let checked = run("a", [with(bug("head"), json!({ "check": { "conclusion": "intended", "label": "INVALID", "at": "2025-09-25T10:00:00Z" } }))]);
        let receipt = world.upload_as(&world.actor("w", Role::Worker, None).await, checked.clone()).await.unwrap();
        let (id, before) = (receipt.finding_ids[0], world.row(receipt.finding_ids[0]).await);
        assert!(before.check.is_none() && receipt.warnings[0].contains("checks were left out"));
        for taken in [1, 0] {
            let receipt = world.upload(checked.clone()).await;
            assert_eq!((receipt.checks, receipt.findings.unchanged), (taken, 1));
        }
        let row = world.row(id).await;
        assert_eq!((row.score, json!(row.check)), (before.score, json!({ "conclusion": "intended", "is_imported": true })));
        let ran_at = world.service.proof().replay_order(&world.admin, id).await.unwrap().context.ran_at;
        assert_eq!(json!(ran_at), "2025-09-25T10:00:00Z");
    }
}
