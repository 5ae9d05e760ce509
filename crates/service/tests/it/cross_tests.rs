use casebook_api::history::Change;
use casebook_model::{access::Role, ids::FindingId, proof::Evidence};
use serde_json::json;

use crate::{
    proofs::proof,
    world::{World, from, refusal},
};

/// Reports on one function that share no words. The first is proved.
pub async fn strangers<const N: usize>(world: &World, function: &str) -> [FindingId; N] {
    let titles = ["Overflow past byte", "Garbled output length", "Negative component"];
    let report = |at: usize| json!({ "title": titles[at], "target": format!("lib.{function}"), "patch": format!("-old\n+{}", titles[at]) });
    let ids = world.report(std::array::from_fn(report)).await;
    world.service.proof().add_replay(&world.admin, ids[0], proof()).await.unwrap();
    ids
}

pub async fn exchange(world: &World, id: FindingId, other: FindingId, overlap: &str) {
    let exchanges = from(json!([{ "finding": other, "fix_version": 0, "overlap": overlap }]));
    world.service.proof().add_replay(&world.admin, id, Evidence { exchanges, ..proof() }).await.unwrap();
}

async fn told(world: &World, id: FindingId) -> serde_json::Value {
    let near = world.service.findings().detail(&world.admin, id).await.unwrap().near_misses;
    json!(Vec::from_iter(near.iter().map(|it| (it.finding.id, it.overlap))))
}

stories! {
    async fn patches_that_fix_each_others_tests_merge_their_groups_until_someone_undoes_it(world) {
        let ([first, second], service) = (strangers(world, "pack").await, &world.service);
        let rivals = service.proof().replay_order(&world.admin, second).await.unwrap().rivals;
        assert_eq!(Vec::from_iter(rivals.iter().map(|it| (it.finding, it.test.path.as_str()))), [(first, "tests/test_derived.py")]);
        exchange(world, second, first, "mutual").await;
        assert_eq!((world.row(first).await.group_size, world.totals().await.groups), (2, 1));

        let history = service.findings().detail(&world.admin, first).await.unwrap().history;
        let Change::Merged { action: Some(action), .. } = history.last().unwrap().change else { panic!("{history:?}") };
        world.upload(json!({ "version": 1, "repo": "other" })).await;
        let stranger = world.actor("s", Role::Admin, Some("other")).await;
        assert_eq!((refusal(service.review().undo(&stranger, action).await).0, service.review().action_summary(&stranger, action).await.unwrap()), (404, None));
        service.review().undo(&world.actor("r", Role::Reviewer, Some("lib")).await, action).await.unwrap();
        assert!(world.row(second).await.replay.unwrap().proved);
        exchange(world, second, first, "mutual").await;
        assert_eq!((world.totals().await.groups, told(world, first).await), (2, json!([[second, "mutual"]])));
    }

    async fn a_group_that_a_person_has_touched_is_only_proposed(world) {
        let [first, second] = strangers(world, "pack").await;
        world.service.review().comment(&world.admin, first, "Looking at it.").await.unwrap();
        exchange(world, second, first, "mutual").await;
        assert_eq!((world.totals().await.groups, told(world, second).await), (2, json!([[first, "mutual"]])));
    }

    async fn one_patch_for_both_is_a_hint_that_lasts_until_a_fix_is_edited(world) {
        let [first, second, third] = strangers(world, "pack").await;
        exchange(world, second, first, "fixes_theirs").await;
        exchange(world, third, first, "apart").await;
        assert_eq!((world.totals().await.groups, told(world, first).await), (3, json!([[second, "fixed_by_theirs"], [third, "same_lines"]])));
        world.service.proof().edit_fix(&world.admin, first, from(json!({ "patch": "-old\n+other" }))).await.unwrap();
        exchange(world, third, first, "mutual").await;
        assert_eq!((world.totals().await.groups, told(world, first).await), (3, json!([])));
    }

    async fn no_evidence_merges_across_repos(world) {
        let [ours] = strangers(world, "pack").await;
        let theirs = world.upload(json!({ "version": 1, "repo": "other", "findings": [{ "title": "Secret" }] })).await.finding_ids[0];
        exchange(world, ours, theirs, "mutual").await;
        assert_eq!((world.totals().await.groups, told(world, ours).await), (2, json!([])));
    }
}
