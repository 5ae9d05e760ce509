use casebook_model::{
    access::{Actor, Role},
    campaigns::{
        TargetState::{self, *},
        work::{Task, WorkOrder, WorkResult},
    },
    findings::review::Stage,
    ids::TargetId,
    ingest::run::Receipt,
    spend::price::Price,
};
use casebook_service::{Queued, TargetAction};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal, with};

pub async fn add(world: &World, targets: &[&str], more: Value) -> Queued {
    let targets: Vec<_> = targets.iter().map(|name| json!({ "target": name })).collect();
    let plan = with(json!({ "repo": "lib", "source": { "git": "https://git.invalid/lib" }, "targets": targets }), more);
    world
        .service
        .campaigns()
        .add_targets(&world.admin, &from(json!({ "campaign": "spring", "repos": [plan] })))
        .await
        .unwrap()
}

pub async fn lease(world: &World, actor: &Actor, rerun: bool) -> Option<WorkOrder> {
    world.service.campaigns().lease_target(actor, &from(json!({ "worker": "w", "rerun": rerun }))).await.unwrap()
}

pub async fn hand_in(world: &World, order: &WorkOrder, run: Value, more: Value) -> Receipt {
    let run = with(json!({ "version": 1, "repo": "elsewhere", "revision": "aaa1111" }), run);
    let work = with(json!({ "secret": order.lease.secret, "ending": "finished", "run": run }), more);
    world.service.campaigns().take_result(&world.admin, order.assignment, from(work)).await.unwrap()
}

async fn states(world: &World) -> Vec<TargetState> {
    world
        .service
        .campaigns()
        .campaign(&world.admin, "spring")
        .await
        .unwrap()
        .targets
        .iter()
        .map(|it| it.state)
        .collect()
}

fn costing(dollars: f64) -> Value {
    json!({ "spend": [{ "model": "m", "cost_usd": dollars }] })
}

fn brief(order: &WorkOrder) -> &str {
    let Task::Agent(task) = &order.task else { panic!("a re-run") };
    &task.brief
}

stories! {
    async fn no_two_workers_get_one_target_and_the_first_pins_the_revision(world) {
        add(world, &["a", "b"], json!({ "revision": "main" })).await;
        let (service, worker) = (&world.service, world.actor("w", Role::Worker, Some("lib")).await);
        let leased = tokio::join!(lease(world, &worker, false), lease(world, &worker, false), lease(world, &worker, false));
        let orders: Vec<_> = <[_; 3]>::from(leased).into_iter().flatten().collect();
        assert!(orders.len() == 2 && orders[0].target != orders[1].target);
        for (order, commit) in orders.iter().zip(["aaa1111", "bbb2222"]) {
            let pin = json!({ "secret": order.lease.secret, "revision": commit });
            assert_eq!(service.campaigns().pin_revision(&worker, order.assignment, from(pin)).await.unwrap(), "aaa1111");
        }
        let forged = json!({ "secret": orders[1].lease.secret, "ending": "finished" });
        assert_eq!(refusal(service.campaigns().take_result(&worker, orders[0].assignment, from(forged)).await).0, 404);
        let moved = json!({ "campaign": "spring", "repos": [{ "repo": "lib", "revision": "v2", "targets": [{ "target": "c" }] }] });
        assert!(refusal(service.campaigns().add_targets(&world.admin, &from(moved)).await).1.contains("pinned at aaa1111"));
    }

    async fn a_dead_workers_target_comes_back_three_times_and_late_results_are_kept_once(world) {
        add(world, &["a"], json!({})).await;
        let (admin, mut orders) = (&world.admin, Vec::new());
        while let Some(order) = lease(world, admin, false).await {
            world.wait(TimeDelta::seconds(60));
            world.service.jobs().renew_lease(admin, order.lease.job, &order.lease.secret).await.unwrap();
            world.wait(TimeDelta::seconds(60));
            assert_eq!((states(world).await, lease(world, admin, false).await), (vec![Running], None));
            world.wait(TimeDelta::seconds(31));
            orders.push(order);
        }
        assert_eq!((orders.len(), states(world).await), (3, vec![Failed]));

        hand_in(world, &orders[1], costing(1.0), json!({ "ending": "interrupted" })).await;
        assert_eq!(states(world).await, [Failed]);
        let boast = with(costing(2.0), json!({ "findings": [with(bug("head"), json!({ "verdict": { "verdict": "confirmed" } }))] }));
        let first = hand_in(world, &orders[0], boast.clone(), json!({})).await;
        assert_eq!(hand_in(world, &orders[0], boast, json!({})).await.run, first.run);
        let totals = world.totals().await;
        assert_eq!((states(world).await, totals.runs, totals.cost_usd.unwrap().dollars()), (vec![Done], 2, 3.0));
        assert_eq!(world.search("repo:lib campaign:spring is:unreviewed").await, first.finding_ids);
    }

    async fn a_late_result_leaves_a_target_that_was_queued_anew(world) {
        let id = add(world, &["a"], json!({})).await.queued[0];
        let (service, admin) = (&world.service, &world.admin);
        let suite = |text| json!({ "suite": { "files": { "t.py": text } } });
        let late = lease(world, admin, false).await.unwrap();
        world.wait(TimeDelta::minutes(5));
        hand_in(world, &lease(world, admin, false).await.unwrap(), costing(1.0), suite("in time")).await;
        service.campaigns().steer_targets(admin, &[id], TargetAction::Queue).await.unwrap();
        hand_in(world, &late, costing(2.0), suite("late")).await;
        let target = service.campaigns().target(admin, id).await.unwrap();
        assert_eq!((target.row.state, target.row.runs, target.suite.unwrap().files["t.py"].as_str()), (Queued, 2, "in time"));
    }

    async fn only_an_admin_of_all_its_repos_adds_to_a_campaign(world) {
        add(world, &["a"], json!({})).await;
        world.upload(json!({ "version": 1, "repo": "other" })).await;
        let outsider = world.actor("outsider", Role::Admin, Some("other")).await;
        let plan = json!({ "repo": "other", "source": { "package": "other" }, "targets": [{ "target": "b" }] });
        let join = async |actor, name| world.service.campaigns().add_targets(actor, &from(json!({ "campaign": name, "repos": [plan] }))).await;
        assert_eq!(refusal(join(&outsider, "spring").await).0, 403);
        join(&outsider, "theirs").await.unwrap();
        join(&world.admin, "spring").await.unwrap();
        let seen = world.service.campaigns().list(&outsider, None).await.unwrap();
        assert_eq!(Vec::from_iter(seen.iter().map(|it| (it.name.as_str(), it.can_pause))), [("theirs", true), ("spring", false)]);
    }

    async fn a_waiting_target_keeps_its_revision_and_takes_a_new_check(world) {
        let add = async |plan| {
            let plan = with(json!({ "repo": "lib", "source": { "package": "lib" } }), plan);
            world.service.campaigns().add_targets(&world.admin, &from(json!({ "repos": [plan] }))).await.unwrap()
        };
        add(json!({ "revision": "1.0", "targets": [{ "target": "a" }] })).await;
        add(json!({ "targets": [{ "target": "a", "check": "Compare with a table" }] })).await;
        let order = lease(world, &world.admin, false).await.unwrap();
        assert!(order.revision.as_deref() == Some("1.0") && brief(&order).contains("Compare with a table"));
        add(json!({ "targets": [{ "target": "b" }] })).await;
        assert_eq!(lease(world, &world.admin, false).await.unwrap().revision, None);
    }

    async fn a_pause_or_a_spent_budget_stops_leases_and_resuming_skips_what_is_done(world) {
        add(world, &["a", "b", "c"], json!({})).await;
        let (service, admin) = (&world.service, &world.admin);
        let budget = async |dollars| service.campaigns().set_budget(admin, from(json!({ "campaign": "spring", "budget_usd": dollars }))).await.unwrap();
        budget(5).await;
        let first = lease(world, admin, false).await.unwrap();
        service.campaigns().pause_campaign(admin, "spring", true).await.unwrap();
        hand_in(world, &first, costing(3.0), json!({})).await;
        assert_eq!(lease(world, admin, false).await, None);
        service.campaigns().pause_campaign(admin, "spring", false).await.unwrap();
        let second = lease(world, admin, false).await.unwrap();
        assert_eq!(json!(second.task)["agent"]["budget_usd"], 1.0);
        hand_in(world, &second, costing(2.0), json!({ "ending": "timed_out" })).await;
        assert_eq!((lease(world, admin, false).await, service.campaigns().campaign(admin, "spring").await.unwrap().status()), (None, "Budget spent"));

        budget(9).await;
        assert_eq!(add(world, &["a", "b", "c", "d"], json!({})).await.queued, [TargetId(4)]);
        assert_eq!(lease(world, admin, false).await.unwrap().target, "c");
        assert_eq!(states(world).await, [Done, Done, Running, Queued]);
    }

    async fn a_worker_is_given_its_models_price_or_the_assumed_one(world) {
        add(world, &["a"], json!({})).await;
        let (service, admin) = (&world.service, &world.admin);
        service.prices().set_price(admin, from(json!({ "model": "small", "input": 1, "output": 5 }))).await.unwrap();
        let order = lease(world, admin, false).await.unwrap();
        let price_for = async |secret: &str, model: Option<&str>| {
            service.campaigns().price_for(admin, order.assignment, &from(json!({ "secret": secret, "model": model }))).await
        };

        let secret = &order.lease.secret;
        assert_eq!(price_for(secret, Some("maker/Small-20260101")).await.unwrap().output.dollars(), 5.0);
        assert_eq!(price_for(secret, Some("unheard-of")).await.unwrap(), Price::assumed());
        assert_eq!(price_for(secret, None).await.unwrap(), Price::assumed());
        assert_eq!(refusal(price_for("guessed", Some("small")).await).0, 404);
    }

    async fn what_a_worker_says_of_its_sandbox_is_kept_with_the_target_and_the_run(world) {
        let id = add(world, &["a"], json!({})).await.queued[0];
        let (service, admin) = (&world.service, &world.admin);
        let order = lease(world, admin, false).await.unwrap();
        let good = json!({ "host": "[::1]:80", "requests": 2 });
        let run = json!({ "version": 1, "repo": "lib" });
        let work = |refused: Value| -> WorkResult {
            from(json!({ "secret": order.lease.secret, "ending": "finished", "run": run, "sandboxed": false, "refused": refused }))
        };

        let odd_hosts = [String::new(), "a b".into(), "a;b".into(), "a\n".into(), "ä".into(), "a".repeat(261)];
        for host in odd_hosts {
            let odd = work(json!([{ "host": host, "requests": 1 }]));
            assert!(refusal(service.campaigns().take_result(admin, order.assignment, odd).await).1.contains("is not a host"));
        }
        let too_many = work(json!(vec![&good; 51]));
        assert!(refusal(service.campaigns().take_result(admin, order.assignment, too_many).await).1.contains("more than 50 hosts"));

        let bare = work(json!([good, { "host": "a b", "requests": 1 }])).spend_alone("refused".into());
        let run = service.campaigns().take_result(admin, order.assignment, bare).await.unwrap().run.unwrap();
        let assignment = service.campaigns().target(admin, id).await.unwrap().assignments.remove(0);
        assert_eq!((assignment.sandboxed, json!(assignment.refused)), (Some(false), json!([good])));
        assert_eq!(service.ingest().run(admin, run).await.unwrap().assignment, Some(assignment));
    }

    async fn a_planner_reads_the_leads_and_a_person_approves(world) {
        add(world, &["known"], json!({ "plan": true })).await;
        let (service, admin) = (&world.service, &world.admin);
        service.offers().add_lead(admin, "lib", "The date\n# parser").await.unwrap();
        let order = lease(world, admin, false).await.unwrap();
        assert!(brief(&order).contains("- The date # parser\n") && brief(&order).contains("- `known`: queued"), "{}", brief(&order));
        let proposals = json!([{ "target": "dates", "check": "Compare with a table" }, { "target": "known" }, { "target": "io" }]);
        hand_in(world, &order, costing(1.0), json!({ "proposals": proposals })).await;
        assert_eq!(states(world).await, [Done, Queued, Proposed, Proposed]);

        let ids: Vec<_> = service.campaigns().campaign(admin, "spring").await.unwrap().targets.iter().map(|it| it.id).collect();
        service.campaigns().steer_targets(admin, &[ids[1], ids[3]], TargetAction::Dismiss).await.unwrap();
        assert_eq!(lease(world, admin, false).await, None);
        service.campaigns().steer_targets(admin, &[ids[2]], TargetAction::Queue).await.unwrap();
        assert!(brief(&lease(world, admin, false).await.unwrap()).contains("checking it: Compare with a table"));

        world.upload(json!({ "version": 1, "repo": "other" })).await;
        let outsider = world.actor("outsider", Role::Admin, Some("other")).await;
        assert_eq!((service.campaigns().list(&outsider, None).await.unwrap(), lease(world, &outsider, false).await), (vec![], None));
        assert_eq!(refusal(service.campaigns().brief(&outsider, ids[2]).await).0, 404);
    }

    async fn reruns_mark_findings_fixed_and_regressed_at_no_cost(world) {
        add(world, &["a", "b"], json!({})).await;
        let (service, admin) = (&world.service, &world.admin);
        let inventory = json!({ "properties": [{ "name": "t.py::shaky", "status": "quarantined" }] });
        let run = with(costing(4.0), json!({ "findings": (["head", "tail"].map(|name| with(bug(name), json!({ "property": "total" })))), "inventory": inventory }));
        let order = lease(world, admin, false).await.unwrap();
        let ids = hand_in(world, &order, run, json!({ "suite": { "files": { "t.py": "…" } } })).await.finding_ids;
        let next = lease(world, admin, false).await.unwrap();
        assert!(brief(&next).contains("head drops the last item") && brief(&next).contains("`t.py::shaky`: quarantined"));

        for (revision, outcome, cured, stage) in [
            ("bbb2222", "failed", true, Stage::Unreviewed),
            ("ccc3333", "passed", false, Stage::Unreviewed),
            ("ddd4444", "passed", true, Stage::Fixed),
            ("aaa1111", "failed", false, Stage::Fixed),
            ("ccc3333", "failed", false, Stage::Fixed),
            ("eee5555", "failed", false, Stage::Regressed),
        ] {
            let queued = service.campaigns().rerun_campaign(admin, "spring", &from(json!({ "revision": revision }))).await.unwrap();
            assert_eq!((queued.queued.len(), queued.left.len()), (1, 1));
            let order = lease(world, admin, true).await.unwrap();
            assert_eq!(json!(order.task)["rerun"]["skip"], json!(["t.py::shaky"]));
            let results = ["t.py::total", "t.py::shaky"].map(|name| json!({ "name": name, "outcome": outcome, "cases": { "passed": 10 } }));
            let failures = ["t.py::total", "t.py::shaky"].map(|name| json!({ "title": name, "property": name, "signature": "AssertionError" }));
            let run = json!({ "revision": revision, "properties": results, "findings": if outcome == "failed" { &failures[..] } else { &[] } });
            let Task::Rerun(task) = &order.task else { panic!("not a re-run") };
            let precedes = Vec::from_iter(task.landmarks.iter().filter(|it| revision < it.as_str()));
            hand_in(world, &order, run, json!({ "cured": if cured { &ids[..] } else { &[] }, "precedes": precedes })).await;
            assert_eq!([world.stage(ids[0]).await, world.stage(ids[1]).await], [stage; 2], "{revision}");
        }
        let totals = world.totals().await;
        assert_eq!((totals.runs, totals.findings, totals.cases.passed), (7, 2, Some(60)));
        assert_eq!([totals.cost_usd, totals.median_run_cost_usd].map(|it| it.unwrap().dollars()), [4.0, 4.0]);
    }
}
