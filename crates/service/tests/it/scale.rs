//! What keeps a large install fast: few statements, and running sums.

use casebook_model::{access::Role, ids::RunId};
use casebook_service::PageRequest;
use serde_json::json;

use crate::world::{World, bug, from, refusal, run, with};

async fn statements<T>(world: &World, work: impl Future<Output = T>) -> u64 {
    let before = world.service.statements();
    work.await;
    world.service.statements() - before
}

stories! {
    async fn imports_and_lists_take_the_same_statements_however_large(world) {
        let (service, admin) = (&world.service, &world.admin);
        let twins = |id: &str, count| with(run(id, (0..count).map(|n| bug(&format!("{id}{}", n / 2)))), json!({ "revision": "1" }));
        world.upload(twins("first", 2)).await;
        let (small, large) = (statements(world, world.upload(twins("small", 8))).await, statements(world, world.upload(twins("large", 256))).await);
        assert!(small <= 40 && large <= small + 12, "{small} and {large}");
        for (query, grouped) in [("is:open", true), ("score:>=1 final", true), ("", false)] {
            for limit in [2, 100] {
                let request = PageRequest { query: query.into(), grouped, after: None, limit };
                let used = statements(world, service.findings().list(admin, &request)).await;
                assert!(used <= 8, "{query}: {used}");
            }
        }
        assert_eq!(statements(world, service.reports().overview(admin, None)).await, 5);
    }

    async fn a_page_of_the_outbox_weighs_only_its_own_cases(world) {
        let ids = world.upload(run("many", (0..30).map(|n| bug(&format!("function{n}"))))).await.finding_ids;
        let mut costs = Vec::new();
        for some in [&ids[..4], &ids[4..]] {
            for id in some {
                world.accept(*id).await;
            }
            costs.push(statements(world, world.service.upstream().outbox_page(&world.admin, None, None, 3)).await);
        }
        assert_eq!(costs[0], costs[1]);
        assert_eq!(refusal(world.service.upstream().outbox_page(&world.admin, None, Some("first"), 3).await).0, 422);
    }

    async fn a_search_for_held_bugs_takes_the_same_statements_however_many_wait(world) {
        let ids = world.upload(run("many", (0..30).map(|n| bug(&format!("function{n}"))))).await.finding_ids;
        let mut costs = Vec::new();
        for some in [&ids[..4], &ids[4..]] {
            for id in some {
                world.accept(*id).await;
            }
            costs.push(statements(world, world.search("is:held")).await);
        }
        assert_eq!((costs[0], world.search("is:held").await.len()), (costs[1], 30));
    }

    async fn merging_repos_takes_no_statement_for_each_finding(world) {
        let mut costs = Vec::new();
        for count in [4, 60] {
            let [repo, into] = ["from", "into"].map(|name| format!("{name}{count}"));
            for (name, first) in [(&repo, 0), (&into, count / 2)] {
                let findings = (first..first + count).map(|n| bug(&format!("function{n}")));
                world.upload(with(run(name, findings), json!({ "repo": name }))).await;
            }
            costs.push(statements(world, world.mend(casebook_service::Removal::Merge { repo, into })).await);
        }
        // Rows are sent in a few batches of fixed sizes, so their number shows a little.
        assert!(costs[1] <= costs[0] + 16, "{costs:?}");
        assert_eq!(world.totals().await.groups, 96);
    }

    async fn a_ci_upload_and_its_page_take_the_same_statements_however_long_the_history(world) {
        let results = Vec::from_iter((0..50).map(|n| json!({ "name": format!("test_{n}"), "outcome": "passed" })));
        let mut costs = Vec::new();
        for number in 1..=20 {
            let job = json!({ "version": 1, "repo": "lib", "branch": "main", "revision": number.to_string(), "properties": results });
            let upload = statements(world, world.upload(job)).await;
            costs.push((upload, statements(world, world.service.ingest().run(&world.admin, RunId(number))).await));
        }
        assert_eq!(costs[2], costs[19]);
    }

    async fn a_rerun_is_the_same_to_the_median_and_the_phases(world) {
        let results = json!([{ "name": "test_x", "outcome": "passed" }]);
        for (id, more) in [
            ("agent", json!({ "spend": [{ "cost_usd": 4 }] })),
            ("tokens unknown", json!({ "spend": [{ "cost_usd": 0 }], "properties": results, "duration_ms": 5 })),
            ("no results", json!({ "spend": [{ "cost_usd": 0, "input_tokens": 0 }], "duration_ms": 0 })),
        ] {
            world.upload(with(run(id, []), more)).await;
        }
        let (report, overview) = (world.service.reports().report(&world.admin, &Default::default()).await.unwrap(), world.service.reports().overview(&world.admin, None).await.unwrap());
        assert_eq!(Vec::from_iter(report.phases.iter().map(|it| it.runs)), [1, 0, 2, 0]);
        assert_eq!(json!([report.totals.figures.median_run_cost_usd, overview.totals.median_run_cost_usd]), json!([4.0, 4.0]));
    }

    async fn the_running_sums_follow_every_kind_of_change(world) {
        let (service, admin) = (&world.service, &world.admin);
        let agree = async || {
            let (overview, report) = (service.reports().overview(admin, None).await.unwrap(), service.reports().report(admin, &Default::default()).await.unwrap());
            assert_eq!(overview.totals, report.totals.figures);
            for repo in report.repos {
                assert_eq!(service.reports().overview(admin, Some(&repo.name)).await.unwrap().totals, repo.figures);
            }
        };
        service.ingest().load_sample(admin).await.unwrap();
        let [a, twin, b] = world.report(["head", "head", "tail"].map(bug)).await;
        world.upload(json!({ "version": 1, "repo": "other", "id": "x" })).await;
        agree().await;
        world.upload(json!({ "version": 1, "repo": "other", "id": "x", "campaign": "c", "spend": [{ "model": "m", "input_tokens": 1000 }] })).await;
        service.prices().set_price(admin, from(json!({ "model": "m", "input": 3, "output": 15 }))).await.unwrap();
        world.confirm(admin, a).await.unwrap();
        agree().await;
        service.review().merge(admin, a, b).await.unwrap();
        service.review().split(admin, twin).await.unwrap();
        let moved = service.review().move_to_repo(admin, a, "other").await.unwrap();
        agree().await;
        service.review().undo(admin, moved.action.unwrap()).await.unwrap();
        world.mend(casebook_service::Removal::Sample).await;
        agree().await;
    }

    async fn pages_of_properties_hold_each_once_and_only_those_in_reach(world) {
        let properties = Vec::from_iter((0..7).map(|n| json!({ "name": format!("test_{}", n * 5 % 7), "outcome": "passed" })));
        for repo in ["lib", "other", "first"] {
            world.upload(json!({ "version": 1, "repo": repo, "properties": properties })).await;
        }
        let viewer = world.actor("viewer", Role::Viewer, Some("lib")).await;
        for (actor, count) in [(&world.admin, 21), (&viewer, 7)] {
            let mut page = world.service.ingest().property_page(actor, None, None, None, 3).await.unwrap();
            let mut seen = page.rows;
            while page.next.is_some() {
                page = world.service.ingest().property_page(actor, None, None, page.next, 3).await.unwrap();
                assert!((1..=3).contains(&page.rows.len()));
                seen.extend(page.rows);
            }
            assert_eq!((seen.len(), seen), (count, world.service.ingest().properties(actor, None).await.unwrap()));
        }
    }
}
