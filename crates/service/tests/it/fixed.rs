//! CI, re-runs and replays under one rule for "fixed".

use casebook_model::{findings::review::Stage, ids::FindingId};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    campaigns::{add, hand_in, lease},
    proofs::{fixed_upstream, proof},
    replays::patched,
    world::{World, bug, from, run, with},
};

async fn pass_on_main(world: &World, test: &str, revision: &str) -> i64 {
    world.wait(TimeDelta::minutes(1));
    let results = [json!({ "name": test, "outcome": "passed" })];
    let job = json!({ "version": 1, "repo": "lib", "branch": "main", "revision": revision, "properties": results });
    world.upload(job).await.failures.fixed
}

/// An agent's finding of the property `test_total`, which failed in its own file.
async fn reported(world: &World) -> FindingId {
    let results = json!({ "properties": [{ "name": "tests/test_props.py::test_total", "outcome": "failed" }] });
    world
        .upload(with(run("agent", [with(patched("head"), json!({ "property": "test_total" }))]), results))
        .await
        .finding_ids[0]
}

async fn rerun(world: &World, revision: &str, outcome: &str, more: Value) {
    world.wait(TimeDelta::minutes(1));
    world
        .service
        .campaigns()
        .rerun_campaign(&world.admin, "spring", &from(json!({ "revision": revision })))
        .await
        .unwrap();
    let failure = json!({ "title": "It fails", "property": "t.py::total", "signature": "AssertionError" });
    let findings = Vec::from_iter((outcome == "failed").then_some(failure));
    let run = json!({ "revision": revision, "properties": [{ "name": "t.py::total", "outcome": outcome }], "findings": findings });
    hand_in(world, &lease(world, &world.admin, true).await.unwrap(), run, more).await;
}

stories! {
    async fn a_test_of_the_same_name_elsewhere_closes_no_report(world) {
        let id = reported(world).await;
        let [without_run] = world.report([with(bug("tail"), json!({ "property": "test_total" }))]).await;
        for namesake in ["tests.test_cart::test_total", "tests/test_cart.py::test_total", "test_total"] {
            assert_eq!(pass_on_main(world, namesake, namesake).await, 0, "{namesake}");
        }
        assert_eq!(pass_on_main(world, "tests.test_props::test_total", "b2").await, 1);
        assert_eq!([world.stage(id).await, world.stage(without_run).await], [Stage::Fixed, Stage::Unreviewed]);
    }

    async fn a_bare_name_closes_a_failure_only_in_a_run_of_the_same_tests(world) {
        let job = |revision: &str, results: Value| json!({ "version": 1, "repo": "lib", "branch": "main", "revision": revision, "properties": results });
        let passed = |name: &str| json!({ "name": name, "outcome": "passed" });
        let failed = json!({ "name": "adds", "scope": "a.test.js", "outcome": "failed" });
        let failure = json!({ "title": "It fails", "target": "adds", "property": "adds", "scope": "a.test.js", "signature": "x" });
        world.upload(with(job("r1", json!([failed, passed("A > x")])), json!({ "findings": [failure] }))).await;
        world.wait(TimeDelta::minutes(1));
        assert_eq!(world.upload(job("r2", json!([passed("adds"), passed("B > x")]))).await.failures.fixed, 0);
        assert_eq!(world.upload(job("r3", json!([passed("adds"), passed("A > x"), passed("new")]))).await.failures.fixed, 1);
    }

    async fn the_failure_of_a_namesake_is_not_known_from_a_report(world) {
        reported(world).await;
        let test = "tests/test_cart.py::test_total";
        let failure = json!({ "title": "It fails", "target": test, "property": test, "signature": "x", "output": "assert total() == 1" });
        assert_eq!(world.upload(with(run("job", [failure]), json!({ "branch": "topic" }))).await.failures.new, 1);
    }

    async fn a_replay_that_fails_on_the_latest_version_reopens_what_ci_closed(world) {
        let id = reported(world).await;
        world.confirm(&world.admin, id).await.unwrap();
        pass_on_main(world, "tests/test_props.py::test_total", "b2").await;
        assert_eq!(world.stage(id).await, Stage::Fixed);
        world.wait(TimeDelta::minutes(1));
        world.service.proof().add_replay(&world.admin, id, proof()).await.unwrap();
        assert_eq!(world.stage(id).await, Stage::Confirmed);
        world.wait(TimeDelta::minutes(1));
        world.service.proof().add_replay(&world.admin, id, fixed_upstream()).await.unwrap();
        assert_eq!(world.stage(id).await, Stage::Fixed);
    }

    async fn a_rerun_marks_a_fix_only_on_the_default_branch_and_a_failure_at_its_tip_takes_that_back(world) {
        add(world, &["a"], json!({})).await;
        let found = json!({ "findings": [with(bug("head"), json!({ "property": "total" }))] });
        let order = lease(world, &world.admin, false).await.unwrap();
        let id = hand_in(world, &order, found, json!({ "suite": { "files": { "t.py": "…" } } })).await.finding_ids[0];

        rerun(world, "bbb2222", "passed", json!({ "cured": [id], "revision_place": "other_branch" })).await;
        assert_eq!(world.stage(id).await, Stage::Unreviewed);
        rerun(world, "ccc3333", "passed", json!({ "cured": [id] })).await;
        rerun(world, "ddd4444", "failed", json!({ "revision_place": "other_branch" })).await;
        assert_eq!(world.stage(id).await, Stage::Fixed);
        // The default branch is still where the bug was found.
        rerun(world, "aaa1111", "failed", json!({ "revision_place": "latest", "precedes": ["ccc3333"] })).await;
        assert_eq!(world.stage(id).await, Stage::Unreviewed);
    }
}
