//! Uploads that name their branch.

use casebook_model::{access::Role, findings::review::Stage, ids::FindingId, ingest::run::Receipt};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal, with};

const TEST: &str = "tests/test_lib.py::test_head_keeps_all";

fn job(branch: &str, revision: &str, fails: bool) -> Value {
    let failure = json!({ "title": "It fails", "target": TEST, "property": TEST, "signature": "failure", "output": "assert head([1]) == [1]" });
    let results = [
        json!({ "name": TEST, "outcome": if fails { "failed" } else { "passed" } }),
        json!({ "name": "test_plain", "outcome": "passed" }),
    ];
    json!({ "version": 1, "repo": "lib", "branch": branch, "revision": revision, "properties": results, "findings": Vec::from_iter(fails.then_some(failure)) })
}

async fn push(world: &World, branch: &str, revision: &str, fails: bool) -> Receipt {
    world.wait(TimeDelta::minutes(1));
    world.upload(job(branch, revision, fails)).await
}

async fn told(world: &World, branch: &str, revision: &str, fails: bool) -> [i64; 3] {
    let it = push(world, branch, revision, fails).await.failures;
    [it.new, it.known, it.fixed]
}

stories! {
async fn a_failure_is_new_until_the_default_branch_has_it_and_only_a_pass_there_closes_it(world) {
    for (branch, revision, fails, expected, stage) in [
        ("topic", "a", true, [1, 0, 0], Stage::Unreviewed),
        ("topic", "b", true, [1, 0, 0], Stage::Unreviewed),
        ("refs/heads/main", "b", true, [1, 0, 0], Stage::Unreviewed),
        ("main", "c", true, [0, 1, 0], Stage::Unreviewed),
        ("other", "d", true, [0, 1, 0], Stage::Unreviewed),
        ("cure", "e", false, [0, 0, 0], Stage::Unreviewed),
        ("main", "e", false, [0, 0, 1], Stage::Fixed),
        ("main", "f", false, [0, 0, 0], Stage::Fixed),
        ("topic", "g", true, [1, 0, 0], Stage::Fixed),
        ("main", "g", true, [1, 0, 0], Stage::Regressed),
        ("main", "h", true, [0, 1, 0], Stage::Regressed),
    ] {
        assert_eq!((told(world, branch, revision, fails).await, world.stage(FindingId(1)).await), (expected, stage), "{branch} {revision}");
    }
    assert_eq!(world.totals().await.groups, 1);
}

async fn a_flaky_test_needs_eight_passes_on_later_revisions(world) {
    push(world, "main", "a", true).await;
    assert_eq!(told(world, "main", "a", false).await, [0, 0, 0]);
    for pass in 1..=8 {
        assert_eq!(told(world, "main", &format!("later{pass}"), false).await, [0, 0, i64::from(pass == 8)]);
    }
}

async fn an_old_job_that_is_run_again_closes_nothing(world) {
    push(world, "main", "a", false).await;
    push(world, "main", "b", true).await;
    assert_eq!(told(world, "main", "a", false).await, [0, 0, 0]);
    world.upload(with(job("main", "a", false), json!({ "id": "again" }))).await;
    assert_eq!(told(world, "topic", "c", true).await, [0, 1, 0]);
    world.reject(&world.admin, FindingId(1), "already_fixed").await.unwrap();
    assert_eq!(told(world, "topic", "d", true).await, [1, 0, 0]);
}

async fn undoing_one_of_several_failures_leaves_the_bug_where_it_stands(world) {
    let mut imports = Vec::new();
    for (revision, fails) in [("a", true), ("b", true), ("c", false)] {
        imports.extend(push(world, "main", revision, fails).await.import);
    }
    world.mend(casebook_service::Removal::UndoImport(imports[1])).await;
    assert_eq!(world.stage(FindingId(1)).await, Stage::Fixed);
    for revision in ["d", "e"] {
        imports.extend(push(world, "main", revision, true).await.import);
    }
    for (import, stage) in [(3, Stage::Regressed), (4, Stage::Fixed), (2, Stage::Unreviewed)] {
        world.mend(casebook_service::Removal::UndoImport(imports[import])).await;
        assert_eq!(world.stage(FindingId(1)).await, stage);
    }
}

async fn the_default_branch_is_a_setting(world) {
    push(world, "trunk", "a", true).await;
    world.service.repos().set_ci(&world.admin, "lib", &from(json!({ "default_branch": "trunk" }))).await.unwrap();
    assert_eq!(told(world, "main", "b", false).await, [0, 0, 0]);
    assert_eq!(told(world, "trunk", "b", false).await, [0, 0, 1]);
}

async fn the_failure_of_a_reports_own_test_joins_that_report(world) {
    let test = |function: &str| json!({ "property_test": format!("def test_head_keeps_all(items):\n    assert {function}(items) == items") });
    let [report, namesake] = world.report([with(bug("head"), test("head")), with(bug("tail"), test("tail"))]).await;
    for revision in ["a", "b"] {
        let receipt = push(world, "topic", revision, true).await;
        assert_eq!((receipt.failures.known, world.row(receipt.finding_ids[0]).await.group), (1, world.row(report).await.group));
    }
    push(world, "main", "c", false).await;
    assert_eq!([world.stage(report).await, world.stage(namesake).await], [Stage::Fixed, Stage::Unreviewed]);
}

async fn a_token_is_made_for_a_repo_before_its_first_upload(world) {
    let uploader = world.actor("ci", Role::Uploader, Some("lib")).await;
    assert_eq!(world.upload_as(&uploader, job("main", "a", true)).await.unwrap().failures.new, 1);
    let owner = world.actor("owner", Role::Admin, Some("lib")).await;
    let request = from(json!({ "name": "t", "role": "worker", "repo": "other" }));
    assert_eq!(refusal(world.service.access().create_token(&owner, &request).await).0, 404);
}

async fn plain_tests_are_listed_apart_until_they_show_their_cases(world) {
    let names = async |plain| Vec::from_iter(world.service.ingest().property_page(&world.admin, None, Some(plain), None, 9).await.unwrap().rows.into_iter().map(|it| it.name));
    push(world, "main", "a", true).await;
    push(world, "main", "b", false).await;
    assert_eq!([names(false).await, names(true).await], [[TEST], ["test_plain"]]);
    let counted = json!({ "name": "test_plain", "outcome": "passed", "cases": { "passed": 100 } });
    world.upload(json!({ "version": 1, "repo": "lib", "properties": [counted, counted] })).await;
    assert!(names(true).await.is_empty());
}

}
