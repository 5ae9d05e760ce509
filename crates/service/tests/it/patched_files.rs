use casebook_model::{
    access::Role,
    ids::{FindingId, ReplayId},
    jobs::JobKind,
    proof::Evidence,
};
use casebook_service::{Done, Result};
use serde_json::{Value, json};

use crate::{
    proofs::proof,
    replays::patched,
    world::{World, from, refusal},
};

/// A proof whose patch makes the first line of lib.py `new 0`.
pub fn proof_with(file: &str) -> Evidence {
    Evidence { files: from(json!([{ "path": "lib.py", "text": file }])), ..proof() }
}

async fn files(world: &World, id: FindingId) -> Value {
    json!(world.service.proof().patched_files(&world.admin, id, None).await.unwrap())
}

async fn edit(world: &World, id: FindingId, replay: ReplayId, path: &str, text: &str) -> Result<Done> {
    let edited = json!({ "replay": replay, "files": [{ "path": path, "text": text }] });
    world.service.proof().edit_fix(&world.admin, id, from(json!({ "edited": edited }))).await
}

async fn patch(world: &World, id: FindingId) -> String {
    world.service.proof().fixes(&world.admin, id).await.unwrap().remove(0).fix.patch.unwrap()
}

stories! {
    async fn an_edit_of_the_patched_file_becomes_the_patch(world) {
        let ([id, other], proofs) = (world.report(["head", "tail"].map(patched)).await, world.service.proof());
        assert_eq!(files(world, id).await, Value::Null);
        let replay = proofs.add_replay(&world.admin, id, proof_with("old\r\nkept\r\n")).await.unwrap();
        assert!(replay.evidence.files.is_empty(), "they are stored apart");
        let file = json!({ "path": "lib.py", "text": "new 0\nkept\n", "changed_lines": [1] });
        assert_eq!(files(world, id).await, json!({ "replay": replay.id, "files": [file], "lacks_patch": false }));

        // A newer version of the code comes while the reviewer types. Their edit must not take its changes back.
        proofs.add_replay(&world.admin, id, proof_with("old\nkept\nadded upstream\n")).await.unwrap();
        edit(world, id, replay.id, "lib.py", "new 0\r\nkept\r\nmine\r\n").await.unwrap();
        assert!(patch(world, id).await.ends_with("@@ -1,2 +1,3 @@\n-old\n+new 0\n kept\n+mine\n"));

        assert!(refusal(edit(world, id, replay.id, "setup.py", "x").await).1.contains("`setup.py` is not among"));
        assert!(refusal(edit(world, other, replay.id, "lib.py", "x").await).1.contains("kept no files"));
        let viewer = world.actor("v", Role::Viewer, None).await;
        assert_eq!(refusal(proofs.patched_files(&viewer, id, None).await).0, 403);
    }

    async fn a_patch_that_does_not_apply_is_kept_until_the_file_is_edited(world) {
        let [id] = world.report([patched("head")]).await;
        let replay = world.service.proof().add_replay(&world.admin, id, proof_with("something else\n")).await.unwrap().id;
        assert_eq!(files(world, id).await["lacks_patch"], true);
        edit(world, id, replay, "lib.py", "something else\r\n").await.unwrap();
        assert!(patch(world, id).await.contains("+new 0"));
        edit(world, id, replay, "lib.py", "mended\n").await.unwrap();
        assert!(patch(world, id).await.ends_with("-something else\n+mended\n"));
    }

    async fn a_replay_is_refused_at_once_while_its_code_is_unknown(world) {
        let ([id], service, admin) = (world.report([patched("head")]).await, &world.service, &world.admin);
        let guess = json!([{ "module": "lib", "source": { "package": "lib" }, "requirements": [], "why": "It fits." }]);
        service.sources().propose_sources(admin, "lib", &from::<Vec<_>>(guess)).await.unwrap();
        let (status, why) = refusal(service.jobs().request_job(admin, id, JobKind::Replay).await);
        assert_eq!((status, why.contains("approve a source")), (409, true), "{why}");
        assert!(service.findings().detail(admin, id).await.unwrap().jobs.is_empty());
    }
}
