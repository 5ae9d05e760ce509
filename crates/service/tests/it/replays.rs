use casebook_api::jobs::{LeasedReplay, ReplayResult};
use casebook_model::{
    access::Role,
    findings::replay_summary::{PatchOutcome, ReplayOutcome},
    jobs::{JobKind, JobState},
    proof::Evidence,
};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::world::{World, bug, from, refusal, with};

pub const PATCH: &str = "-old\n+new\n";

pub fn patched(function: &str) -> Value {
    with(bug(function), json!({ "patch": PATCH }))
}

/// A replay in which the property and regression tests ended so before the patch, and pass after it.
pub fn evidence(fix_version: u32, before: &str) -> Evidence {
    let side = |ending: &str| {
        let attempt = |check| json!({ "check": check, "ending": ending, "duration_ms": 1, "output": "" });
        json!({ "version": "1.0", "attempts": [attempt("property"), attempt("regression")] })
    };
    let patch = json!({ "state": "applied", "clean": PATCH, "repairs": [] });
    from(
        json!({ "fix_version": fix_version, "sandboxed": true, "before": side(before), "after": side("passed"), "patch": patch }),
    )
}

/// The same on the latest version, with every challenge passed.
pub fn ready(evidence: Evidence) -> Evidence {
    let challenges = json!({
        "more_inputs": { "ran": { "seeds": 2, "cases": 1000, "failure": null } },
        "same_elsewhere": { "ran": { "same": 40, "mended": 3, "changed": 0, "differences": [] } },
        "project_tests": { "ran": { "is_whole_suite": true, "passed": 12, "broken": [] } },
        "nothing_spare": { "ran": { "count": 1, "spare": [] } },
        "real_test": { "ran": { "path": "tests/test_lib.py", "asserts_result": true } },
        "project_style": { "ran": { "tools": [], "complaints": [] } },
    });
    Evidence { latest: evidence.latest.or(evidence.before.clone()), challenges: Some(from(challenges)), ..evidence }
}

fn result(job: &LeasedReplay, evidence: Evidence) -> ReplayResult {
    ReplayResult { secret: job.lease.secret.clone(), evidence }
}

async fn set_source(world: &World) {
    world.service.sources().set_recipe(&world.admin, "lib", &from(json!({ "package": "lib" }))).await.unwrap();
}

stories! {
    async fn replay_outranks_the_rules_and_a_reviewer_outranks_replay(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        let verdict = world.confirm(admin, id).await.unwrap();
        service.proof().add_replay(admin, id, evidence(0, "failed")).await.unwrap();
        let score = world.row(id).await.score;
        assert_eq!((score.reproducibility, score.provisional), (5, false));

        // Neither an undo nor a replay that could not run takes the evidence away.
        service.review().undo(admin, verdict.action.unwrap()).await.unwrap();
        service.proof().add_replay(admin, id, Evidence::failed(0, "no network")).await.unwrap();
        assert_eq!(world.search("is:unreviewed replay:reproduced patch:fixes reproducibility:5").await, [id]);

        service.review().rate(admin, id, &from(json!({ "dimension": "reproducibility", "value": 2, "reason": "Luck" }))).await.unwrap();
        service.proof().add_replay(admin, id, evidence(0, "passed")).await.unwrap();
        assert_eq!(world.search("replay:not_reproduced reproducibility:2").await, [id]);
        assert_eq!(service.proof().replays(admin, id).await.unwrap().len(), 3);
        assert_eq!(refusal(service.proof().add_replay(admin, id, Evidence::default()).await).0, 422);
    }

    async fn ties_go_to_evidence_and_then_to_bugs_found_more_often(world) {
        let [once, twice, again, replayed] = world.report(["head", "tail", "tail", "middle"].map(patched)).await;
        assert_eq!(world.search("").await, [twice, again, once, replayed]);
        let rating = json!({ "dimension": "reproducibility", "value": world.row(once).await.score.reproducibility, "reason": "Level" });
        world.service.proof().add_replay(&world.admin, replayed, evidence(0, "failed")).await.unwrap();
        world.service.review().rate(&world.admin, replayed, &from(rating)).await.unwrap();
        assert_eq!(world.search("").await, [replayed, twice, again, once]);
        world.service.review().split(&world.admin, again).await.unwrap();
        assert_eq!(world.search("replay:none").await, [once, twice, again]);
    }

    async fn each_edit_is_a_version_and_is_replayed(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        let edit = async |request: Value| service.proof().edit_fix(admin, id, from(request)).await;
        service.proof().add_replay(admin, id, evidence(0, "failed")).await.unwrap();
        edit(json!({ "patch": PATCH.replace('\n', "\r\n") })).await.unwrap();
        assert!(service.proof().lease_replay(admin).await.unwrap().is_none(), "the same text is no new version");
        let generated = json!({ "test": { "path": "t.py", "code": "from hypothesis import given" } });
        assert!(refusal(edit(generated).await).1.contains("uses hypothesis"));
        assert_eq!(refusal(edit(json!({ "test": { "path": "../t.py", "code": "x" } })).await).0, 422);

        edit(json!({ "patch": "-old\n+newer", "replaces": 0 })).await.unwrap();
        assert_eq!(refusal(edit(json!({ "patch": "-old\n+mine", "replaces": 0 })).await).0, 409);
        assert_eq!(world.row(id).await.replay.unwrap().patch, PatchOutcome::Untested);

        // An edit while the worker is at it: its evidence is of the wrong version, so the job comes again.
        let first = service.proof().lease_replay(admin).await.unwrap().unwrap();
        edit(json!({ "patch": "-old\n+newest" })).await.unwrap();
        service.proof().finish_replay(admin, first.lease.job, result(&first, evidence(1, "failed"))).await.unwrap();
        assert_eq!(world.search("patch:untested").await, [id]);
        let second = service.proof().lease_replay(admin).await.unwrap().unwrap();
        assert_eq!(second.order.fix.patch.as_deref(), Some("-old\n+newest\n"));
        service.proof().finish_replay(admin, second.lease.job, result(&second, evidence(2, "failed"))).await.unwrap();
        assert_eq!(world.search("patch:fixes").await, [id]);
        assert_eq!(service.proof().fixes(admin, id).await.unwrap().iter().map(|it| it.version).collect::<Vec<_>>(), [2, 1, 0]);
        assert!(service.jobs().list(admin, None).await.unwrap().is_empty());
    }

    async fn workers_share_the_findings_and_a_dead_ones_job_comes_back(world) {
        let ([first, second, rejected], service) = (world.report(["head", "tail", "middle"].map(patched)).await, &world.service);
        world.upload(json!({ "version": 1, "repo": "other", "findings": [] })).await;
        world.reject(&world.admin, rejected, "unreachable").await.unwrap();
        let (worker, stranger) = (world.actor("w", Role::Worker, None).await, world.actor("s", Role::Worker, Some("other")).await);
        assert!(service.proof().lease_replay(&worker).await.unwrap().is_none(), "nobody has said where the code is");
        set_source(world).await;
        assert!(service.proof().lease_replay(&stranger).await.unwrap().is_none());

let proof = service.proof();
        let (a, b, c) = tokio::join!(proof.lease_replay(&worker), proof.lease_replay(&worker), proof.lease_replay(&worker));
        let mut jobs: Vec<_> = [a, b, c].into_iter().filter_map(Result::unwrap).collect();
        jobs.sort_by_key(|job| job.order.finding);
        assert_eq!(jobs.iter().map(|job| job.order.finding).collect::<Vec<_>>(), [first, second]);
        let (alive, dead) = (&jobs[0], &jobs[1]);
        world.wait(TimeDelta::seconds(60));
        service.jobs().renew_lease(&worker, alive.lease.job, &alive.lease.secret).await.unwrap();
        world.wait(TimeDelta::seconds(60));
        assert_eq!(service.proof().lease_replay(&worker).await.unwrap().unwrap().order.finding, second);
        assert_eq!(refusal(service.proof().finish_replay(&worker, dead.lease.job, result(dead, evidence(0, "failed"))).await).0, 409);
        assert_eq!(refusal(service.proof().finish_replay(&stranger, alive.lease.job, result(alive, evidence(0, "failed"))).await).0, 404);
        assert_eq!(refusal(service.proof().add_replay(&worker, first, evidence(0, "failed")).await).0, 403);
        service.proof().finish_replay(&worker, alive.lease.job, result(alive, evidence(0, "failed"))).await.unwrap();

        let mut begun = 2;
        while { world.wait(TimeDelta::minutes(2)); service.proof().lease_replay(&worker).await.unwrap().is_some() } {
            begun += 1;
        }
        assert_eq!((begun, service.jobs().list(&world.admin, None).await.unwrap()[0].state), (5, JobState::Failed));
        service.jobs().request_job(&world.admin, second, JobKind::Replay).await.unwrap();
        assert!(service.proof().lease_replay(&worker).await.unwrap().is_some());
    }

    async fn a_replay_that_cannot_run_says_nothing_of_the_finding_and_is_tried_again(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        let score = world.row(id).await.score;
        set_source(world).await;
        let job = service.proof().lease_replay(admin).await.unwrap().unwrap();
        service.proof().finish_replay(admin, job.lease.job, result(&job, Evidence::failed(0, "cannot install lib"))).await.unwrap();
        let row = world.row(id).await;
        assert_eq!((row.replay.unwrap().outcome, row.score), (ReplayOutcome::Error, score));
        assert!(service.proof().lease_replay(admin).await.unwrap().is_none());
        world.wait(TimeDelta::minutes(1));
        assert!(service.proof().lease_replay(admin).await.unwrap().is_some());
    }
}
