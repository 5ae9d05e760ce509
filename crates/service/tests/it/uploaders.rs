//! What an uploader's token cannot get in through its uploads.

use casebook_model::{access::Role, findings::review::Stage, ingest::run::Upload};
use serde_json::json;

use crate::world::{bug, from, refusal, run, with};

stories! {
    async fn an_uploader_gives_no_verdict_and_verifies_nothing(world) {
        let uploader = world.actor("ci", Role::Uploader, Some("lib")).await;
        let judged = with(bug("head"), json!({ "verdict": { "verdict": "confirmed" } }));
        let inventory = json!({ "inventory": { "properties": [{ "name": "p", "human_verified": true }] } });

        let receipt = world.upload_as(&uploader, with(run("job", [judged]), inventory)).await.unwrap();

        assert_eq!(world.stage(receipt.finding_ids[0]).await, Stage::Unreviewed);
        assert!(receipt.warnings[0].contains("verdicts") && receipt.warnings[1].contains("human-verified"), "{receipt:?}");
    }

    async fn an_uploader_spends_no_campaigns_budget(world) {
        let uploader = world.actor("ci", Role::Uploader, Some("lib")).await;
        let costly = json!({ "campaign": "spring", "spend": [{ "model": "m", "cost_usd": 1000 }] });
        let loose = json!({ "version": 1, "repo": "lib", "campaign": "spring", "findings": [bug("tail")] });

        let of_run = world.upload_as(&uploader, with(run("job", [bug("head")]), costly)).await.unwrap();
        let of_loose = world.service.ingest().upload(&uploader, Upload::Loose(from(loose)), false).await.unwrap();

        assert_eq!(world.search("").await.len(), 2);
        assert_eq!(world.search("campaign:spring").await, []);
        for receipt in [of_run, of_loose] {
            assert!(receipt.warnings[0].contains("campaign was left out"), "{receipt:?}");
        }
    }

    async fn an_uploader_adds_nothing_to_a_workers_run(world) {
        let (service, admin) = (&world.service, &world.admin);
        let uploader = world.actor("ci", Role::Uploader, Some("lib")).await;
        let plan = json!({ "repo": "lib", "source": { "package": "lib" }, "targets": [{ "target": "a" }] });
        service.campaigns().add_targets(admin, &from(json!({ "campaign": "spring", "repos": [plan] }))).await.unwrap();
        let order = service.campaigns().lease_target(admin, &from(json!({ "worker": "w" }))).await.unwrap().unwrap();
        let spent = |tokens: i64| json!({ "version": 1, "repo": "lib", "spend": [{ "model": "m", "session": "s", "input_tokens": tokens }] });
        let work = json!({ "secret": order.lease.secret, "ending": "finished", "run": spent(10) });
        let stored = service.campaigns().take_result(admin, order.assignment, from(work)).await.unwrap().run.unwrap();
        let id = format!("assignment-{}-{}", order.assignment, &casebook_store::sha256(order.lease.secret.as_bytes())[..8]);

        for upload in [run(&id, [bug("head")]), spent(1_000_000)] {
            let (status, why) = refusal(world.upload_as(&uploader, upload).await);
            assert!(status == 403 && why.contains("campaign"), "{status} {why}");
        }

        let repeated = world.upload_as(&uploader, spent(10)).await.unwrap();
        assert_eq!((repeated.run, repeated.runs.unchanged), (Some(stored), 1));
        assert_eq!(world.totals().await.findings, 0);
    }

    async fn no_person_is_an_uploader(world) {
        let invited = world.service.access().invite(&world.admin, &from(json!({ "role": "uploader" }))).await;
        assert!(refusal(invited).1.contains("for tokens"));
    }
}
