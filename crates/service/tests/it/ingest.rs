use casebook_model::{
    access::Role,
    findings::{cases::Cases, review::Stage},
    ingest::run::{Tally, Upload},
    limits::MAX_COUNT,
};
use serde_json::{Value, json};

use crate::world::{bug, from, refusal, run, with};

fn costing(dollars: f64) -> Value {
    json!({ "spend": [{ "model": "m", "input_tokens": 10, "output_tokens": 5, "cost_usd": dollars }] })
}

stories! {
    async fn uploading_again_changes_nothing_and_keeps_the_verdict(world) {
        let properties = json!({ "properties": [{ "name": "p", "outcome": "passed", "cases": { "passed": 100 } }], "id": null });
        let upload = with(with(run("", [bug("first")]), costing(1.25)), properties);
        let id = world.upload(upload.clone()).await.finding_ids[0];
        world.confirm(&world.admin, id).await.unwrap();
        let before = world.totals().await;

        let again = world.upload(upload).await;
        assert_eq!([again.runs, again.findings], [Tally { unchanged: 1, ..Tally::default() }; 2]);
        assert_eq!((world.totals().await, world.stage(id).await), (before.clone(), Stage::Confirmed));
        assert_eq!((before.tokens, before.cases), (Some(15), Cases { passed: Some(100), failed: None, discarded: None }));
    }

    async fn a_second_upload_completes_a_run_but_cannot_contradict_it(world) {
        world.upload(run("a", [bug("first")])).await;
        assert_eq!(world.totals().await.cost_usd, None);
        let completed = world.upload(with(run("a", [bug("first"), bug("second")]), costing(2.0))).await;
        assert_eq!((completed.runs.updated, completed.findings.new, completed.findings.unchanged), (1, 1, 1));

        let (status, message) = refusal(world.upload_as(&world.admin, with(run("a", [bug("third")]), costing(3.0))).await);
        assert!(status == 409 && message.contains("`spend`"), "{message}");
        let totals = world.totals().await;
        assert_eq!((totals.runs, totals.findings, totals.cost_usd.unwrap().dollars()), (1, 2, 2.0));
    }

    async fn a_refused_run_and_a_dry_run_leave_nothing(world) {
        assert_eq!(refusal(world.upload_as(&world.admin, run("a", [bug("first"), json!({ "title": " " })])).await).0, 422);
        let dry = world.service.ingest().upload(&world.admin, Upload::Run(from(run("a", [bug("first")]))), true).await.unwrap();
        assert_eq!(dry.findings.new, 1);
        assert_eq!(world.service.repos().list(&world.admin).await.unwrap(), []);
    }

    async fn a_run_adopts_its_loose_report_which_is_kept_byte_for_byte(world) {
        let report = |text: &str| with(bug("first"), json!({ "source": { "name": "a.md", "text": text } }));
        let loose = || Upload::Loose(from(json!({ "version": 1, "repo": "lib", "findings": [report("\u{feff}one\r\ntwo\0")] })));
        let id = world.service.ingest().upload(&world.admin, loose(), false).await.unwrap().finding_ids[0];
        assert_eq!((world.totals().await.runs, world.row(id).await.run), (0, None));

        let receipt = world.upload(run("a", [report("one\ntwo\0")])).await;
        assert_eq!((receipt.finding_ids, world.row(id).await.run), (vec![id], receipt.run));
        assert_eq!(world.service.ingest().upload(&world.admin, loose(), false).await.unwrap().findings.unchanged, 1);
        assert_eq!(world.service.findings().finding_source(&world.admin, id).await.unwrap().bytes, "\u{feff}one\r\ntwo\0".as_bytes());
        assert_eq!(world.totals().await.empty_runs, 0);
    }

    async fn a_worker_uploads_but_cannot_review_even_by_upload(world) {
        let worker = world.actor("ci", Role::Worker, None).await;
        let upload = run("a", [with(bug("first"), json!({ "verdict": { "verdict": "confirmed" } }))]);
        let receipt = world.upload_as(&worker, upload.clone()).await.unwrap();
        let id = receipt.finding_ids[0];
        assert!(receipt.warnings[0].contains("reviewer role"));
        assert_eq!((refusal(world.confirm(&worker, id).await).0, world.stage(id).await), (403, Stage::Unreviewed));

        world.upload(upload).await;
        assert_eq!(world.stage(id).await, Stage::Confirmed);
    }

    async fn an_imported_verdict_never_replaces_a_persons(world) {
        let id = world.upload(run("a", [bug("first")])).await.finding_ids[0];
        world.reject(&world.admin, id, "unreachable").await.unwrap();
        let more = json!({ "verdict": { "verdict": "confirmed" }, "imported_scores": [{ "name": "theirs", "value": 15 }] });
        let before = world.row(id).await.score;
        world.upload(run("a", [with(bug("first"), more)])).await;
        let after = world.row(id).await;
        assert_eq!((after.stage, after.score, after.imported_scores.len()), (Stage::Rejected, before, 1));
    }

    async fn one_refusal_in_a_batch_does_not_hold_up_the_rest(world) {
        let batch = [with(run("a", [bug("first")]), costing(1.0)), with(run("a", []), costing(2.0)), run("b", [bug("first")]), run("b", [bug("second")])];
        for (size, expected) in [(1, vec![true]), (4, vec![true, false, true, true])] {
            let uploads = batch[..size].iter().map(|run| Upload::Run(from(run.clone()))).collect();
            let outcomes = world.service.ingest().upload_all(&world.admin, uploads, &Default::default(), false).await.unwrap();
            assert_eq!(outcomes.iter().map(Result::is_ok).collect::<Vec<_>>(), expected);
        }
        let twice = [run("c", [bug("third")]), run("c", [bug("third"), bug("first")])].map(|run| Upload::Run(from(run)));
        world.service.ingest().upload_all(&world.admin, twice.into(), &Default::default(), false).await.unwrap();
        let totals = world.totals().await;
        assert_eq!((totals.runs, totals.findings, totals.groups), (3, 5, 3));
    }

    async fn findings_that_only_share_an_id_are_different(world) {
        for name in ["first", "second"] {
            world.upload(with(run("", [with(bug(name), json!({ "id": "1" }))]), json!({ "id": null }))).await;
        }
        let loose = json!({ "version": 1, "repo": "lib", "findings": [with(bug("third"), json!({ "id": "1" }))] });
        world.service.ingest().upload(&world.admin, Upload::Loose(from(loose)), false).await.unwrap();
        assert_eq!(world.totals().await.findings, 3);
    }

    async fn an_older_file_does_not_revert_an_outcome_or_a_score(world) {
        let said = |state: &str, value: u8| run("a", [with(bug("first"), json!({ "submission": { "state": state }, "imported_scores": [{ "name": "theirs", "value": value }] }))]);
        let id = world.upload(said("open", 1)).await.finding_ids[0];
        world.upload(said("merged", 2)).await;
        assert_eq!(world.upload(said("open", 1)).await.findings.unchanged, 1);
        let row = world.row(id).await;
        assert_eq!((row.stage, row.imported_scores[0].value), (Stage::Merged, 2.0));
    }

    async fn concurrent_uploads_of_one_run_store_it_once(world) {
        let upload = || world.upload(run("a", [bug("first"), bug("second")]));
        let receipts = tokio::join!(upload(), upload(), upload());
        assert_eq!(receipts.0.runs.new + receipts.1.runs.new + receipts.2.runs.new, 1);
        assert_eq!(world.totals().await.findings, 2);
    }

    async fn a_finding_takes_as_many_statements_in_a_full_repo_as_in_a_new_one(world) {
        let statements = async |name: &str| {
            let before = world.service.statements();
            world.upload(run(name, [bug(name)])).await;
            world.service.statements() - before
        };
        statements("first").await;
        let early = statements("second").await;
        world.upload(run("many", (0..300).map(|index| bug(&format!("function{index}"))))).await;
        assert_eq!(statements("last").await, early);
        assert!(early <= 24, "{early} statements");
    }

    async fn the_sample_has_cases_but_no_cost_and_leaves_without_trace(world) {
        world.report([bug("ours")]).await;
        let before = world.totals().await;
        world.service.ingest().load_sample(&world.admin).await.unwrap();
        let totals = world.totals().await;
        assert!(totals.cost_usd.is_none() && totals.cases.passed > Some(100) && totals.groups < totals.findings);
        assert_eq!(refusal(world.upload_as(&world.admin, with(run("a", []), json!({ "repo": "sample-ledger" }))).await).0, 409);

        world.mend(casebook_service::Removal::Sample).await;
        assert_eq!((world.totals().await, world.search("remainder").await), (before, vec![]));
    }

    async fn a_repos_name_is_the_same_in_any_case(world) {
        let upload = |repo: &str, id: &str| world.upload(with(run(id, [bug("first")]), json!({ "repo": repo })));
        tokio::join!(upload("NumPy", "a"), upload("numpy", "b"));
        assert_eq!(upload("NUMPY", "a").await.runs.unchanged, 1);
        assert_eq!(world.service.repos().list(&world.admin).await.unwrap().len(), 1);
        let report = world.service.reports().report(&world.admin, &from(json!({ "repo": "Numpy" }))).await.unwrap();
        assert_eq!((report.totals.figures.runs, report.totals.figures.groups), (2, 1));
    }

    async fn counts_that_would_overflow_a_sum_are_refused(world) {
        let spend = Vec::from_iter((0..1_000).map(|n| json!({ "model": format!("m{n}"), "input_tokens": MAX_COUNT })));
        let (status, message) = refusal(world.upload_as(&world.admin, with(run("a", []), json!({ "spend": spend }))).await);
        assert!(status == 422 && message.contains("the sum of its tokens"), "{message}");

        world.service.prices().set_price(&world.admin, from(json!({ "model": "m0", "input": 900, "output": 900 }))).await.unwrap();
        for id in 0..12 {
            world.upload(with(run(&id.to_string(), []), json!({ "spend": spend[..1] }))).await;
        }
        let totals = world.totals().await;
        assert_eq!((totals.tokens, totals.cost_usd), (Some(12 * MAX_COUNT), None));
    }

    async fn a_run_that_began_in_a_leap_second_is_unchanged_the_second_time(world) {
        let leap = with(run("a", []), json!({ "started_at": "2016-12-31T23:59:60.5Z" }));
        world.upload(leap.clone()).await;
        assert_eq!(world.upload(leap).await.runs.unchanged, 1);
    }
}
