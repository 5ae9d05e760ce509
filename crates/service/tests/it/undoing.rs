//! Undoing an import also takes back what it added to earlier ones.

use casebook_model::findings::{property::Status, review::Stage};
use casebook_service::Removal;
use proptest::{
    collection::vec,
    sample::subsequence,
    strategy::{Strategy, ValueTree},
    test_runner::TestRunner,
};
use serde_json::json;

use crate::{
    merging::{files, sums},
    world::{bug, run, with},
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
