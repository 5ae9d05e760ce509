use casebook_model::findings::review::Stage;
use serde_json::json;

use crate::world::{bug, refusal, run, with};

stories! {
    async fn a_verdict_covers_the_group_and_a_later_duplicate_inherits_it(world) {
        let better = with(bug("first"), json!({ "script": "import lib" }));
        let [first, best, other] = world.report([bug("first"), better, bug("second")]).await;
        let queue = world.service.findings().list_all(&world.admin, "", true).await.unwrap();
        assert_eq!(queue.iter().map(|row| (row.id, row.group_size)).collect::<Vec<_>>(), [(best, 2), (other, 1)]);

        world.confirm(&world.admin, first).await.unwrap();
        let [later] = world.report([bug("first")]).await;
        let row = world.row(later).await;
        assert_eq!((row.stage, row.inherited, row.facts.verdict.unwrap().stamp.finding), (Stage::Confirmed, true, first));
        assert!(!world.row(first).await.inherited);
        assert_eq!(world.totals().await.reviewed, 1);
    }

    async fn a_bug_that_returns_on_a_newer_revision_after_a_fix_is_regressed(world) {
        let seen_on = async |id: &str, revision: &str| world.upload(with(run(id, [bug("first")]), json!({ "revision": revision }))).await.finding_ids[0];
        let [other] = world.report([bug("second")]).await;
        world.confirm(&world.admin, other).await.unwrap();
        let first = seen_on("a", "1.1").await;
        assert_eq!(world.stage(seen_on("not fixed yet", "1.2").await).await, Stage::Unreviewed);
        world.reject(&world.admin, first, "already_fixed").await.unwrap();
        assert_eq!(world.stage(seen_on("late report", "1.2").await).await, Stage::Rejected);
        let back = seen_on("b", "1.3").await;
        assert_eq!((world.stage(back).await, world.search("is:open").await.len()), (Stage::Regressed, 4));
        assert_eq!(refusal(world.service.review().merge(&world.admin, back, other).await).0, 409);
        world.confirm(&world.admin, back).await.unwrap();
        assert_eq!(world.stage(first).await, Stage::Confirmed);
    }

    async fn the_machine_never_undoes_a_split_or_a_merge(world) {
        let [first, twin, other] = world.report([bug("first"), bug("first"), bug("second")]).await;
        world.service.review().split(&world.admin, twin).await.unwrap();
        let near = world.service.findings().detail(&world.admin, first).await.unwrap().near_misses;
        assert_eq!(near[0].finding.id, twin);
        world.service.review().merge(&world.admin, first, other).await.unwrap();

        world.upload(run("run-1", [bug("first")])).await;
        let [_, like_other] = world.report([bug("first"), bug("second")]).await;
        let group = async |id| world.row(id).await.group;
        assert_ne!(group(first).await, group(twin).await);
        assert_eq!([group(other).await, group(like_other).await], [group(first).await; 2]);
    }

    async fn a_merge_does_not_bury_a_verdict_and_can_be_undone(world) {
        let [yes, no, open] = world.report([bug("first"), bug("second"), bug("third")]).await;
        world.confirm(&world.admin, yes).await.unwrap();
        world.reject(&world.admin, no, "unreachable").await.unwrap();
        assert!(refusal(world.service.review().merge(&world.admin, yes, no).await).1.contains("different verdicts"));
        let before = world.totals().await;
        let merged = world.service.review().merge(&world.admin, open, yes).await.unwrap();
        assert_eq!((world.stage(open).await, world.totals().await.groups), (Stage::Confirmed, 2));
        world.service.review().undo(&world.admin, merged.action.unwrap()).await.unwrap();
        assert_eq!(world.totals().await, before);
    }

    async fn undoing_a_split_does_not_bury_a_later_verdict(world) {
        let [first, twin] = world.report([bug("first"), bug("first")]).await;
        world.confirm(&world.admin, twin).await.unwrap();
        let split = world.service.review().split(&world.admin, twin).await.unwrap();
        assert!(split.notices[0].contains("the finding that it left is unreviewed"));
        world.reject(&world.admin, first, "unreachable").await.unwrap();
        assert!(refusal(world.service.review().undo(&world.admin, split.action.unwrap()).await).1.contains("another answer"));
    }

    async fn a_misplaced_report_moves_to_its_twin_and_its_cost_stays(world) {
        let stray = with(run("a", [bug("first")]), json!({ "repo": "other", "spend": [{ "cost_usd": 4 }] }));
        let id = world.upload(stray.clone()).await.finding_ids[0];
        assert_eq!(world.row(id).await.belongs_to, None);
        let [twin] = world.report([bug("first")]).await;
        assert_eq!((world.row(id).await.belongs_to.as_deref(), world.search("is:misplaced").await), (Some("lib"), vec![id]));

        let moved = world.service.review().move_to_repo(&world.admin, id, "lib").await.unwrap();
        assert_eq!(world.upload(stray).await.findings.unchanged, 1);
        assert_eq!(world.row(id).await.group, world.row(twin).await.group);
        let report = world.service.reports().report(&world.admin, &Default::default()).await.unwrap();
        let repos: Vec<_> = report.repos.iter().map(|it| (it.name.as_str(), it.figures.findings, it.figures.cost_usd.is_some())).collect();
        assert_eq!(repos, [("other", 0, true), ("lib", 2, false)]);

        world.service.review().undo(&world.admin, moved.action.unwrap()).await.unwrap();
        assert_eq!(world.search("repo:other").await, [id]);
    }
}
