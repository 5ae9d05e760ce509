use casebook_model::{access::Role, findings::review::Stage, proof::Evidence};
use serde_json::{Value, json};

use crate::{
    forge::patch,
    replays::{patched, ready},
    world::{from, refusal, run, with},
};

fn side(version: &str, ending: &str) -> Value {
    let attempt = |check| json!({ "check": check, "ending": ending, "duration_ms": 1, "output": "" });
    json!({ "version": version, "attempts": [attempt("property"), attempt("derived")] })
}

/// It fails on 1.0, which is the latest, and its patch and a derived test hold. It is ready.
pub fn proof() -> Evidence {
    ready(from(json!({
        "before": side("lib 1.0", "failed"), "after": side("lib 1.0 + patch", "passed"), "latest": side("lib 1.0", "failed"),
        "patch": { "state": "applied", "clean": patch(0), "repairs": [] },
        "derived_test": { "path": "tests/test_derived.py", "code": "assert head([1]) == [1]\n" },
    })))
}

fn on_latest(version: &str, ending: &str) -> Evidence {
    Evidence { latest: Some(from(side(version, ending))), ..proof() }
}

pub fn fixed_upstream() -> Evidence {
    Evidence { fixed_in: Some("1.2".into()), ..on_latest("lib 2.0", "passed") }
}

stories! {
    async fn a_proof_lasts_until_its_fix_is_edited(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        let replay = service.proof().add_replay(admin, id, Evidence { log: "Every line".into(), ..proof() }).await.unwrap();
        let summary = json!({
            "id": replay.id, "outcome": "reproduced", "patch": "fixes", "breaks_tests": false, "fixed_in_latest": false,
            "version": "lib 1.0", "fixed_in": null, "regression_test": "holds", "proved": true,
            "ready": true, "challenges": replay.assessment.challenges, "doubts": [], "place": { "path": "lib.py", "line": 1 },
        });
        assert_eq!((json!(world.row(id).await.replay), world.search("is:proved").await), (summary, vec![id]));

        assert_eq!(service.proof().replay_log(admin, replay.id).await.unwrap().bytes, b"Every line");
        world.upload(json!({ "version": 1, "repo": "other" })).await;
        assert_eq!(refusal(service.proof().replay_log(&world.actor("s", Role::Admin, Some("other")).await, replay.id).await).0, 404);
        let generated = Some(from(json!({ "path": "t.py", "code": "import hypothesis" })));
        assert_eq!(refusal(service.proof().add_replay(admin, id, Evidence { derived_test: generated, ..proof() }).await).0, 422);

        service.proof().edit_fix(admin, id, from(json!({ "patch": "-old\n+other" }))).await.unwrap();
        assert_eq!(json!(world.row(id).await.replay)["regression_test"], "none");
        assert_eq!(world.search("is:proved").await, []);
    }

    async fn what_is_fixed_upstream_is_true_and_leaves_the_queue_until_it_fails_again(world) {
        let ([id, twin], service, admin) = (world.report(["head", "head"].map(patched)).await, &world.service, &world.admin);
        let note = service.review().rate(admin, id, &from(json!({ "dimension": "impact", "value": 1, "reason": "Small" }))).await.unwrap();
        service.proof().add_replay(admin, id, fixed_upstream()).await.unwrap();
        service.review().undo(admin, note.action.unwrap()).await.unwrap();
        let row = world.row(id).await;
        assert_eq!((row.stage, row.score.reproducibility, row.replay.unwrap().fixed_in.as_deref()), (Stage::Fixed, 5, Some("1.2")));
        assert_eq!((world.search("is:open").await, world.totals().await.open_groups()), (vec![], 0));

        // Another report of the group still fails there, so its word stands against the first one's.
        service.proof().add_replay(admin, twin, on_latest("lib 2.0", "failed")).await.unwrap();
        service.proof().add_replay(admin, id, fixed_upstream()).await.unwrap();
        assert_eq!(world.stage(id).await, Stage::Unreviewed);
        service.proof().add_replay(admin, id, Evidence { fixed_in: Some("2.1".into()), ..on_latest("lib 3.0", "passed") }).await.unwrap();
        assert_eq!(world.row(twin).await.facts.fixed.unwrap().value.revision, "2.1");
    }

    async fn a_derived_test_goes_upstream_only_as_the_maintainer_saw_it(world) {
        let ([id], service, admin) = (world.report([with(patched("head"), json!({ "patch": patch(0) }))]).await, &world.service, &world.admin);
        let sent_test = async || service.upstream().preview(admin, id).await.unwrap().parcel.commit.unwrap().test.unwrap().code;
        world.set_policy(json!({})).await;
        world.accept(id).await;
        service.proof().add_replay(admin, id, proof()).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted"]);
        world.accept(id).await;
        assert_eq!(world.holds(id).await, ["no_forge"]);

        let other = Some(from(json!({ "path": "tests/test_other.py", "code": "assert other()\n" })));
        service.proof().add_replay(admin, id, Evidence { derived_test: other, ..proof() }).await.unwrap();
        assert_eq!(sent_test().await, "assert head([1]) == [1]\n");

        let pinned = json!({ "patch": patch(0), "test": { "path": "tests/test_mine.py", "code": "assert mine()\n" } });
        service.proof().edit_fix(admin, id, from(pinned)).await.unwrap();
        service.proof().add_replay(admin, id, Evidence { fix_version: 1, ..proof() }).await.unwrap();
        assert_eq!(sent_test().await, "assert mine()\n");
    }

    async fn a_derived_test_that_nobody_saw_or_needs_stays_behind(world) {
        let [id] = world.report([with(patched("head"), json!({ "patch": patch(0) }))]).await;
        world.set_policy(json!({ "regression_test": false })).await;
        world.accept(id).await;
        world.service.proof().add_replay(&world.admin, id, proof()).await.unwrap();
        let sent = world.service.upstream().preview(&world.admin, id).await.unwrap().parcel.commit.unwrap();
        assert_eq!((world.holds(id).await, sent.test), (vec!["no_forge".to_owned()], None));
    }

    async fn a_group_shows_its_best_proved_report_in_every_list(world) {
        let [loud, quiet] = ["high", "low"].map(|severity| with(patched("head"), json!({ "severity": severity, "script": "import lib" })));
        let others = (0..40).map(|n| with(patched(&format!("function{n}")), json!({ "severity": "high" })));
        let ids = world.upload(run("a", [loud, quiet].into_iter().chain(others))).await.finding_ids;
        world.service.proof().add_replay(&world.admin, ids[1], proof()).await.unwrap();
        world.service.review().rate(&world.admin, ids[1], &from(json!({ "dimension": "legitimacy", "value": 0, "reason": "Low" }))).await.unwrap();
        let first = async |query: &str, grouped| {
            let request = casebook_service::PageRequest { query: query.into(), grouped, after: None, limit: 1 };
            world.service.findings().list(&world.admin, &request).await.unwrap().rows[0].id
        };
        assert_eq!([first("head", true).await, first("target:head", true).await, first("is:duplicate", true).await], [ids[1]; 3]);
        assert_eq!([first("drops", false).await, first("drops severity:high", true).await], [ids[1], ids[0]]);
    }

    async fn a_patch_that_fails_on_the_latest_version_is_held(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        world.set_policy(json!({})).await;
        let refused = Some(from(json!({ "state": "refused", "why": "its lines are gone" })));
        service.proof().add_replay(admin, id, Evidence { latest_patch: refused, ..on_latest("lib 2.0", "failed") }).await.unwrap();
        world.accept(id).await;
        assert_eq!((world.holds(id).await, world.search("is:proved").await), (vec!["evidence".to_owned()], vec![]));
    }

    async fn an_order_says_when_the_run_was_made_and_with_which_python(world) {
        let told = with(patched("head"), json!({ "script": "sys.path.append('/env/lib/python3.12/site-packages')" }));
        let ids = world.upload(with(run("a", [told, patched("tail")]), json!({ "started_at": "2025-08-18T10:00:00Z" }))).await.finding_ids;
        for id in ids {
            let context = world.service.proof().replay_order(&world.admin, id).await.unwrap().context;
            assert_eq!((json!(context.ran_at), context.python.as_deref()), (json!("2025-08-18T10:00:00Z"), Some("3.12")));
        }
    }
}
