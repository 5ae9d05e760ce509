//! Tool output, spend and properties, once stored.

use std::path::{Path, PathBuf};

use casebook_api::ingest::PropertyRow;
use casebook_formats::Options;
use casebook_model::{
    findings::property::{Assurance, Status},
    ingest::run::Upload,
};
use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::world::{World, from, run, with};

fn capture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/tests/captures").join(name)
}

/// Imports captures together, and gives whether that changed anything.
async fn import(world: &World, repo: &str, names: &[&str]) -> bool {
    let paths: Vec<_> = names.iter().map(|name| capture(name)).collect();
    let reading = casebook_formats::read(&paths, &Options { repo: Some(repo.into()), ..Options::default() });
    let uploads = reading.uploads.into_iter().map(|it| it.upload).collect();
    let receipts = world.service.ingest().upload_all(&world.admin, uploads, &Default::default(), false).await.unwrap();
    let tallies = receipts.into_iter().map(Result::unwrap).flat_map(|it| [it.runs, it.findings, it.inventory]);
    tallies.map(|tally| tally.new + tally.updated).sum::<i64>() > 0
}

async fn property(world: &World, name: &str) -> PropertyRow {
    world
        .service
        .ingest()
        .properties(&world.admin, None)
        .await
        .unwrap()
        .into_iter()
        .find(|it| it.name.ends_with(name))
        .unwrap()
}

fn spending(spend: Value) -> Value {
    with(run("", []), json!({ "id": null, "spend": spend }))
}

stories! {
    async fn imports_in_any_order_and_any_number_of_times_give_the_same(world) {
        let imports = [
            "hypothesis/cover", "hypothesis/cover/stdout.txt", "hypothesis/cover/junit.xml", "hypothesis/edge", "proptest/nextest.txt",
            "proptest/nextest-junit.xml", "fast-check/vitest.txt", "fast-check/vitest-junit.xml", "fast-check/vitest-report.json",
            "propcheck/properties.json", "propcheck/props.json", "propcheck/run-fail.json", "propcheck/infer.txt", "sarif/ruff.sarif",
        ];
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(7), ..Config::default() });
        let mut outcomes = Vec::new();
        for repo in ["a", "b", "c", "d"] {
            for name in Just(imports.to_vec()).prop_shuffle().new_tree(&mut runner).unwrap().current() {
                import(world, repo, &[name]).await;
            }
            for name in imports {
                assert!(!import(world, repo, &[name]).await, "{name} changed something the second time");
            }
            let properties = world.service.ingest().properties(&world.admin, Some(repo)).await.unwrap();
            let properties: Vec<_> = properties.into_iter().map(|it| (it.name, it.status, it.kind, it.cases, it.executions)).collect();
            outcomes.push((world.service.reports().report(&world.admin, &from(json!({ "repo": repo }))).await.unwrap().totals, properties));
        }
        let figures = &outcomes[0].0.figures;
        assert_eq!((figures.runs, figures.findings, figures.groups), (7, 13, 13));
        assert!(outcomes.iter().all(|outcome| json!(outcome) == json!(outcomes[0])));
    }

    async fn one_failure_is_one_group_across_seeds_and_two_in_one_test_are_two(world) {
        import(world, "lib", &["hypothesis"]).await;
        let groups = world.service.findings().list_all(&world.admin, "sort:reports", true).await.unwrap();
        assert_eq!(groups.iter().map(|row| row.group_size).collect::<Vec<_>>(), [7, 1, 1, 1]);
    }

    async fn a_session_that_grows_is_counted_once(world) {
        let session = |output: i64, dollars: f64| spending(json!([{ "session": "s", "model": "m", "output_tokens": output, "cost_usd": dollars }]));
        for upload in [session(10, 1.0), session(30, 3.0), session(10, 1.0)] {
            world.upload(upload).await;
        }
        let totals = world.totals().await;
        assert_eq!((totals.runs, totals.tokens, totals.cost_usd.unwrap().dollars()), (1, Some(30), 3.0));
    }

    async fn reported_cost_wins_then_the_table_estimates_and_an_unknown_model_is_unpriced(world) {
        let tokens = json!({ "model": "vendor/Big-20260101", "input_tokens": 1_000_000, "cache_read_tokens": 1_000_000, "output_tokens": 100_000 });
        world.upload(spending(json!([tokens]))).await;
        let cost = async || {
            let it = world.totals().await;
            (it.cost_usd.map(|cost| cost.dollars()), it.estimated_cost_usd.map(|cost| cost.dollars()), it.unpriced_runs)
        };
        assert_eq!(cost().await, (None, None, 1));
        let file = json!({ "big": { "input_cost_per_token": 2e-6, "cache_read_input_token_cost": 1e-7, "output_cost_per_token": 1e-5 } }).to_string();
        world.service.prices().load_prices(&world.admin, file.as_bytes()).await.unwrap();
        world.upload(spending(json!([with(tokens, json!({ "cost_usd": 50 }))]))).await;
        assert_eq!(cost().await, (Some(53.1), Some(3.1), 0));

        world.service.prices().set_price(&world.admin, from(json!({ "model": "big", "input": 1, "output": 0 }))).await.unwrap();
        world.service.prices().load_prices(&world.admin, file.as_bytes()).await.unwrap();
        assert_eq!(cost().await, (Some(52.0), Some(2.0), 0));
        world.service.prices().remove_price(&world.admin, "big").await.unwrap();
        assert_eq!(cost().await, (Some(50.0), None, 1));
    }

    async fn a_persons_status_outlasts_imports_and_goes_back_to_propcheck(world) {
        import(world, "lib", &["propcheck/props.json"]).await;
        assert_eq!(world.totals().await.runs, 0);
        let id = property(world, "math.ts::prop_001").await.id;
        world.service.ingest().change_property(&world.admin, id, from(json!({ "status": "quarantined", "risk_tags": ["slow"] }))).await.unwrap();
        import(world, "lib", &["propcheck/properties.json"]).await;
        let kept = property(world, "math.ts::prop_001").await;
        assert_eq!((kept.status, kept.human_verified, kept.risk_tags), (Status::Quarantined, true, vec!["slow".to_owned()]));

        let store = std::fs::read(capture("propcheck/properties.json")).unwrap();
        let exported: Value = serde_json::from_str(&world.service.ingest().export_to_propcheck(&world.admin, "lib", &store).await.unwrap()).unwrap();
        assert_eq!(exported["modules"]["math.ts"]["properties"][0]["status"], "quarantined");
    }

    async fn a_worker_cannot_claim_that_a_person_verified(world) {
        let worker = world.actor("ci", casebook_model::access::Role::Worker, None).await;
        let upload = with(run("a", []), json!({ "inventory": { "properties": [{ "name": "p", "status": "dropped", "human_verified": true }] } }));
        for (actor, verified) in [(&worker, false), (&world.admin, true)] {
            world.upload_as(actor, upload.clone()).await.unwrap();
            assert_eq!(property(world, "p").await.human_verified, verified);
        }
    }

    async fn only_a_calibrated_pass_gives_assurance(world) {
        import(world, "lib", &["hypothesis/plain", "propcheck/run-vacuous.json", "propcheck/quality-js.txt", "propcheck/run-skipped.json"]).await;
        let assurance = async |name| property(world, name).await.assurance;
        let names = ["test_vacuous", "test_pass", "fees.js::prop_001", "list.ts::prop_002"];
        for (name, expected) in names.into_iter().zip([Assurance::Vacuous, Assurance::Uncalibrated, Assurance::Blind, Assurance::NotRun]) {
            assert_eq!(assurance(name).await, expected, "{name}");
        }
        let calibrations = json!([{ "subject": "test_props.py", "planted": 3, "caught": 2 }]);
        let loose = json!({ "version": 1, "repo": "lib", "inventory": { "calibrations": calibrations } });
        world.service.ingest().upload(&world.admin, Upload::Loose(from(loose)), false).await.unwrap();
        assert_eq!([assurance("test_pass").await, assurance("test_vacuous").await], [Assurance::Calibrated, Assurance::Vacuous]);
        let id = property(world, "test_pass").await.id;
        let marked = world.service.ingest().change_property(&world.admin, id, from(json!({ "tautological": true }))).await.unwrap();
        assert_eq!(marked.assurance, Assurance::Tautological);
    }
}
