//! The figures that a lead decides by, and that must stay as they were.

use casebook_api::text::answers;
use casebook_model::reports::{Advice, ComparedBy, Direction, Report};
use casebook_service::export;
use serde_json::{Value, json};

use crate::{
    campaigns::{add, hand_in, lease},
    world::{World, bug, from, run, with},
};

async fn report(world: &World, filter: Value) -> Report {
    world.service.reports().report(&world.admin, &from(filter)).await.unwrap()
}

/// Twenty runs of $5 with the model `model`. Each finds the bug that `found` names.
async fn campaign(world: &World, repo: &str, model: &str, found: fn(usize) -> usize) {
    for turn in 0..20 {
        let about = json!({ "repo": repo, "campaign": repo, "model": model, "started_at": format!("2026-05-{:02}T00:00:00Z", turn + 1), "spend": [{ "cost_usd": 5 }] });
        world.upload(with(run(&turn.to_string(), [bug(&format!("function{}", found(turn)))]), about)).await;
    }
}

stories! {
    async fn a_dry_repo_is_stopped_and_a_rich_one_funded_once_it_has_verdicts(world) {
        campaign(world, "dry", "small", |turn| turn % 10).await;
        campaign(world, "rich", "large", |turn| turn).await;
        let advice = async || {
            let it = report(world, json!({})).await;
            let of = |name: &str| it.repos.iter().find(|repo| repo.name == name).unwrap().outlook.as_ref().unwrap().advice;
            ([of("dry"), of("rich")], Vec::from_iter(it.next_spend.iter().map(|it| (it.repo.clone(), it.usd.dollars()))))
        };
        assert_eq!(advice().await, ([Advice::Stop, Advice::AuditFirst], vec![]));
        assert!(answers::for_lead(&report(world, json!({})).await)[2].1.starts_with("Too early to tell"));
        let rich = world.search("repo:rich sort:oldest").await;
        for id in &rich[14..] {
            world.confirm(&world.admin, *id).await.unwrap();
        }
        assert_eq!(advice().await, ([Advice::Stop, Advice::Fund], vec![("rich".into(), 50.0)]));
        assert!(answers::for_lead(&report(world, json!({})).await)[2].1.contains("cheapest: $50.00 on rich ($8.33 each)."));
        assert!(answers::for_lead(&report(world, json!({ "repo": "dry" })).await)[2].1.starts_with("Stop. Its last 10 runs cost $50.00, and found nothing new."));
        let trend = async |repo: &str| report(world, json!({ "repo": repo })).await.trend.unwrap().direction;
        assert_eq!([trend("dry").await, trend("rich").await], [Direction::Worse, Direction::Steady]);

        world.upload(with(run("free", [bug("unpaid")]), json!({ "repo": "rich", "model": "large" }))).await;
        let all = report(world, json!({})).await;
        let models = all.contenders.iter().filter(|it| it.kind == ComparedBy::Model);
        let lines = Vec::from_iter(models.map(|it| format!("{} {}: {}; {}", it.name.as_ref().unwrap(), it.runs_without_cost, it.distinct, it.valid)));
        assert_eq!(lines, ["large 1: $5.00 ($3.24 to $8.19); at most $16.67 (14 not reviewed)", "small 0: $10.00 ($5.44 to $20.89); too few to tell (0)"]);
        let imported = world.service.campaigns().imported_campaigns(&world.admin).await.unwrap();
        assert_eq!(Vec::from_iter(imported.iter().map(|it| (it.name.as_deref(), it.runs))), [(Some("rich"), 20), (Some("dry"), 20), (None, 1)]);
    }

    async fn a_move_to_a_richer_repo_is_no_improvement(world) {
        for (repo, month, findings) in [("poor", 4, 1), ("rich", 5, 4)] {
            for day in 1..=10 {
                let found = (0..findings).map(|nth| bug(&format!("function{day}x{nth}")));
                let about = json!({ "repo": repo, "started_at": format!("2026-0{month}-{day:02}T00:00:00Z"), "spend": [{ "cost_usd": 5 }] });
                world.upload(with(run(&day.to_string(), found), about)).await;
            }
        }
        assert_eq!(report(world, json!({})).await.trend.unwrap().direction, Direction::Steady);
    }

    async fn an_audit_says_nothing_of_later_findings(world) {
        let got = async || answers::for_lead(&report(world, json!({})).await)[0].1.clone();
        let first = world.report(["head", "tail"].map(bug)).await;
        world.service.reports().start_audit(&world.admin, from(json!({ "size": 2 }))).await.unwrap();
        for id in first {
            world.confirm(&world.admin, id).await.unwrap();
        }
        assert!(got().await.contains("suggests that 100% of the reports"));
        let [later] = world.report([bug("middle")]).await;
        world.reject(&world.admin, later, "unreachable").await.unwrap();
        assert!(got().await.contains("3 reports, which describe 3 distinct findings.") && got().await.contains("judged 2 of 3 reviewed reports"));
    }

    async fn an_agents_run_of_unknown_cost_is_no_rerun_and_a_plan_has_not_found_nothing(world) {
        let results = json!({ "properties": [{ "name": "p", "outcome": "passed" }] });
        for (id, about) in [("a", json!({ "agent": "codex" })), ("b", json!({ "model": "m" })), ("suite", json!({}))] {
            world.upload(with(with(run(id, []), about), results.clone())).await;
        }
        add(world, &["a"], json!({ "plan": true })).await;
        while let Some(order) = lease(world, &world.admin, false).await {
            hand_in(world, &order, results.clone(), json!({})).await;
        }
        let it = report(world, json!({})).await;
        assert_eq!(Vec::from_iter(it.phases.iter().map(|phase| phase.runs)), [2, 1, 1, 1]);
        assert_eq!((it.totals.figures.runs, it.totals.figures.empty_runs), (5, 4));
        assert_eq!(world.service.reports().overview(&world.admin, None).await.unwrap().totals, it.totals.figures);
    }

    async fn bugs_are_counted_by_how_many_runs_found_them(world) {
        campaign(world, "lib", "small", |turn| *[0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3].get(turn).unwrap_or(&turn)).await;
        let it = report(world, json!({})).await.repos[0].outlook.as_ref().unwrap().repeats;
        assert_eq!([it.runs, it.bugs, it.once, it.twice], [20, 13, 9, 2]);
    }

    async fn a_finished_audit_stays_as_it_ended(world) {
        let (service, admin) = (&world.service, &world.admin);
        let ids = world.report(["head", "tail", "middle"].map(bug)).await;
        let other = world.upload(with(run("x", [bug("x")]), json!({ "repo": "other" }))).await.finding_ids[0];
        service.ingest().load_sample(admin).await.unwrap();
        assert_eq!(service.reports().start_audit(admin, from(json!({ "size": 50 }))).await.unwrap().population, 4);
        let counts = async || report(world, json!({})).await.audit_of(&Default::default()).map(|it| [it.size, it.reviewed, it.valid]);
        for id in ids {
            world.confirm(admin, id).await.unwrap();
        }
        let slip = world.reject(admin, other, "unreachable").await.unwrap();
        service.review().undo(admin, slip.action.unwrap()).await.unwrap();
        assert_eq!(counts().await, Some([4, 3, 3]));
        world.confirm(admin, other).await.unwrap();

        world.reject(admin, ids[0], "unreachable").await.unwrap();
        world.mend(casebook_service::Removal::Sample).await;
        world.mend(casebook_service::Removal::Delete { repo: "other".into() }).await;
        world.report([bug("later")]).await;
        for filter in [json!({}), json!({ "repo": "lib" })] {
            service.reports().start_audit(admin, from(json!({ "size": 50, "filter": filter }))).await.unwrap();
        }
        let first = report(world, json!({})).await.audits.pop().unwrap();
        assert_eq!(([first.size, first.reviewed, first.valid], first.is_current), ([4, 4, 4], false));
        assert_eq!(counts().await, Some([4, 3, 2]));
        let csv = String::from_utf8(export::report(&report(world, json!({})).await).to_csv()).unwrap();
        assert!(csv.contains(",audit,audit_of,audit_size,audit_reviewed,audit_valid,") && csv.contains(",3,repo lib,4,3,2,"), "{csv}");
    }

    async fn a_loaded_price_does_not_displace_one_that_was_set_under_a_shorter_name(world) {
        let (service, admin) = (&world.service, &world.admin);
        world.upload(with(run("a", []), json!({ "spend": [{ "model": "some-model-20260131", "input_tokens": 1_000_000 }] }))).await;
        service.prices().set_price(admin, from(json!({ "model": "some-model", "input": 2, "output": 2 }))).await.unwrap();
        let file = json!({ "some-model-20260131": { "input_cost_per_token": 9e-6, "output_cost_per_token": 9e-6 } });
        assert_eq!(service.prices().load_prices(admin, file.to_string().as_bytes()).await.unwrap().runs_repriced, 0);
        assert_eq!(world.totals().await.cost_usd.unwrap().dollars(), 2.0);
    }
}
