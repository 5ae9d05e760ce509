//! Undoing an import also takes back what it added to earlier ones.

use casebook_model::{
    access::Role,
    findings::{property::Status, review::Stage},
    ingest::run::Upload,
};
use casebook_service::{ImportKey, Removal};
use proptest::{
    collection::vec,
    sample::subsequence,
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};
use serde_json::json;

use crate::{
    merging::{files, sums},
    world::{bug, from, run, with},
};

stories! {
    async fn undoing_the_last_import_gives_the_sums_from_before_it(world) {
        world.load_ordinary_prices().await;
        let (imports, mut runner) = (vec(subsequence(files(), 1..5), 2..4), TestRunner::deterministic());
        for case in 0..30 {
            let (mut imports, repo) = (imports.new_tree(&mut runner).unwrap().current(), format!("case{case}"));
            let last = imports.pop().unwrap();
            for paths in &imports {
                world.import(&repo, paths).await;
            }
            let before = sums(world, &repo).await;
            let Some(import) = world.import(&repo, &last).await.import else { continue };
            let after = sums(world, &repo).await;
            world.mend(Removal::UndoImport(import)).await;
            assert_eq!(sums(world, &repo).await, before, "case {case}: {imports:#?}, then {last:#?}");
            world.import(&repo, &last).await;
            assert_eq!(sums(world, &repo).await, after, "case {case}, imported again: {imports:#?}, then {last:#?}");
        }
    }

    async fn a_moved_branch_is_a_new_version_for_a_reviewer_and_undoing_that_brings_the_earlier_back(world) {
        let branch = |revision: &str, line: &str| {
            let finding = json!({ "title": "Mend it", "fix_branch": "fix/it", "patch": format!("-old\n+{line}\n") });
            let loose = json!({ "version": 1, "repo": "lib", "revision": revision, "findings": [finding] });
            Upload::Loose(from(loose))
        };
        let ingest = world.service.ingest();
        let upload = async |actor, upload| ingest.upload_all(actor, vec![upload], &ImportKey::default(), false).await.unwrap().remove(0).unwrap();
        let id = upload(&world.admin, branch("a1", "first")).await.finding_ids[0];
        let now = async || {
            let order = world.service.proof().replay_order(&world.admin, id).await.unwrap();
            format!("{} {} {}", order.fix_version, order.revision.unwrap(), order.fix.patch.unwrap().lines().last().unwrap())
        };

        let uploader = world.actor("ci", Role::Uploader, None).await;
        assert!(upload(&uploader, branch("b2", "second")).await.warnings[0].contains("needs the reviewer role"));
        assert_eq!(now().await, "0 a1 +first");

        let moved = upload(&world.admin, branch("b2", "second")).await;
        assert_eq!((moved.findings.updated, moved.finding_ids, now().await.as_str()), (1, vec![id], "1 b2 +second"));
        world.mend(Removal::UndoImport(moved.import.unwrap())).await;
        assert_eq!(now().await, "2 a1 +first");

        // A reviewer's edit stays for as long as the branch does.
        upload(&world.admin, branch("b2", "second")).await;
        world.service.proof().edit_fix(&world.admin, id, from(json!({ "patch": "-old\n+edited\n" }))).await.unwrap();
        assert_eq!(upload(&world.admin, branch("b2", "second")).await.findings.unchanged, 1);
        assert_eq!(now().await, "4 b2 +edited");
    }

    async fn money_verdicts_and_statuses_go_with_their_import_and_a_persons_verdict_stays(world) {
        let described = |status| json!({ "inventory": { "properties": [{ "name": "p", "status": status }] } });
        let ids = world.upload(with(run("a", ["head", "tail"].map(bug)), described("risky"))).await.finding_ids;
        let judged = ["head", "tail"].map(|name| with(bug(name), json!({ "verdict": { "verdict": "confirmed" } })));
        let paid = json!({ "campaign": "spring", "spend": [{ "cost_usd": 5 }] });
        let fuller = with(with(run("a", judged), paid), described("dropped"));
        let import = world.upload(fuller.clone()).await.import.unwrap();
        world.reject(&world.admin, ids[1], "unreachable").await.unwrap();

        let shown = world.mend(Removal::UndoImport(import)).await;
        assert_eq!((shown.runs, shown.cost_usd.unwrap().dollars()), (0, 5.0));
        assert_eq!((world.totals().await.cost_usd, world.search("campaign:spring").await), (None, vec![]));
        assert_eq!([world.stage(ids[0]).await, world.stage(ids[1]).await], [Stage::Unreviewed, Stage::Rejected]);
        let status = async || world.service.ingest().properties(&world.admin, None).await.unwrap()[0].status;
        assert_eq!(status().await, Status::Risky);

        world.upload(fuller).await;
        assert_eq!((world.stage(ids[0]).await, status().await), (Stage::Confirmed, Status::Dropped));
    }
}
