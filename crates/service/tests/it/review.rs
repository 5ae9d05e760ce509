use casebook_model::{
    access::{Actor, Role},
    findings::review::Stage,
};
use casebook_service::{Error, RequestKey};
use serde_json::json;

use crate::world::{bug, from, refusal};

stories! {
    async fn a_reviewer_confirms_and_only_a_maintainer_accepts(world) {
        let [id] = world.report([bug("first")]).await;
        let reviewer = world.actor("rev", Role::Reviewer, None).await;
        let maintainer = world.actor("keeper", Role::Maintainer, Some("lib")).await;
        let accept = from(json!({ "decision": "accepted", "note": "Thanks" }));
        world.confirm(&reviewer, id).await.unwrap();
        assert_eq!(refusal(world.service.review().decide(&reviewer, id, &accept).await).0, 403);
        world.service.review().decide(&maintainer, id, &accept).await.unwrap();

        let detail = world.service.findings().detail(&reviewer, id).await.unwrap();
        let history: Vec<_> = detail.history.iter().map(|event| format!("{} {}", event.by, event.change.describe())).collect();
        assert_eq!(history, ["command line imported the report", "rev (token) confirmed", "keeper (token) accepted (send the PR)"]);
        assert_eq!(detail.row.stage, Stage::Accepted);
    }

    async fn a_rejection_needs_a_reason_and_its_family_decides_validity(world) {
        let [wrong, unwanted, unclear] = world.report([bug("first"), bug("second"), bug("third")]).await;
        let bare = world.service.review().give_verdict(&world.admin, wrong, &from(json!({ "verdict": "rejected" }))).await;
        assert!(refusal(bare).1.contains("needs a `reason`"));
        world.reject(&world.admin, wrong, "outside_domain").await.unwrap();
        world.reject(&world.admin, unwanted, "contrived_input").await.unwrap();
        world.service.review().give_verdict(&world.admin, unclear, &from(json!({ "verdict": "discuss" }))).await.unwrap();
        let totals = world.totals().await;
        assert_eq!((totals.reviewed, totals.valid), (2, 1));
    }

    async fn the_second_reviewer_is_told_and_must_overrule_on_purpose(world) {
        let [first, twin] = world.report([bug("first"), bug("first")]).await;
        let other = world.actor("other", Role::Reviewer, None).await;
        world.confirm(&world.admin, first).await.unwrap();
        let Err(Error::Unseen(unseen)) = world.reject(&other, twin, "unreachable").await else { panic!("overwritten") };
        let (message, event) = (unseen.message, unseen.event);
        assert!(message.contains("already confirmed by command line"), "{message}");
        assert_eq!(world.stage(twin).await, Stage::Confirmed);

        let overrule = from(json!({ "verdict": "rejected", "reason": "unreachable", "replaces": [event] }));
        world.service.review().give_verdict(&other, twin, &overrule).await.unwrap();
        assert_eq!((world.stage(first).await, world.totals().await.valid), (Stage::Rejected, 0));
        assert!(world.reject(&world.admin, first, "unreachable").await.unwrap().notices[0].contains("by other"));
    }

    async fn anyone_can_take_a_verdict_back_until_a_maintainer_has_answered(world) {
        let [first, twin] = world.report([bug("first"), bug("first")]).await;
        let other = world.actor("other", Role::Reviewer, None).await;
        world.confirm(&world.admin, first).await.unwrap();
        let unaware = Actor { seen: Some(Vec::new()), ..other.clone() };
        assert_eq!(refusal(world.service.review().reopen(&unaware, twin).await).0, 409);

        let action = world.service.review().reopen(&other, twin).await.unwrap().action.unwrap();
        assert_eq!((world.stage(first).await, world.totals().await.reviewed), (Stage::Unreviewed, 0));
        world.service.review().undo(&other, action).await.unwrap();
        assert_eq!(world.stage(twin).await, Stage::Confirmed);

        world.service.review().decide(&world.admin, first, &from(json!({ "decision": "accepted" }))).await.unwrap();
        assert!(refusal(world.service.review().reopen(&other, first).await).1.contains("reached its maintainers"));
        let reader = Actor { seen: Some(world.row(first).await.versions()), ..other.clone() };
        assert!(refusal(world.reject(&reader, first, "unreachable").await).1.contains("accepted (send the PR) by"));
    }

    async fn a_request_is_done_once_unless_it_failed(world) {
        let [id] = world.report([bug("first")]).await;
        let comment = async |key: &str, text: &'static str| {
            let (service, admin) = (world.service.clone(), world.admin.clone());
            let work = async move { service.review().comment(&admin, id, text).await.map(|done| done.summary) };
            world.service.once(RequestKey::new(&key), work).await
        };
        assert_eq!(refusal(comment("a", "").await).0, 422);
        let (first, second) = tokio::join!(comment("a", "Once"), comment("a", "Once"));
        assert_eq!(first.unwrap(), second.unwrap());
        comment("b", "Twice").await.unwrap();
        let history = world.service.findings().detail(&world.admin, id).await.unwrap().history;
        assert_eq!(history.into_iter().filter_map(|it| it.note).collect::<Vec<_>>(), ["Once", "Twice"]);
    }

    async fn of_two_verdicts_at_once_exactly_one_stands(world) {
        let [id] = world.report([bug("first")]).await;
        let other = world.actor("other", Role::Reviewer, None).await;
        let (yes, no) = tokio::join!(world.confirm(&world.admin, id), world.reject(&other, id, "unreachable"));
        assert_ne!(yes.is_ok(), no.is_ok());
        assert_eq!(world.stage(id).await, if yes.is_ok() { Stage::Confirmed } else { Stage::Rejected });
    }

    async fn undo_is_ones_own_once_and_never_over_a_later_change(world) {
        let [id] = world.report([bug("first")]).await;
        let other = world.actor("other", Role::Reviewer, None).await;
        let confirmed = world.confirm(&world.admin, id).await.unwrap().action.unwrap();
        let rejected = world.reject(&world.admin, id, "unreachable").await.unwrap().action.unwrap();
        assert_eq!(refusal(world.service.review().undo(&other, rejected).await).0, 404);
        assert!(refusal(world.service.review().undo(&world.admin, confirmed).await).1.contains("changed since"));
        for (action, stage) in [(rejected, Stage::Confirmed), (confirmed, Stage::Unreviewed)] {
            assert_eq!(world.service.review().undo(&world.admin, action).await.unwrap().findings[0].stage, stage);
        }
        assert!(refusal(world.service.review().undo(&world.admin, confirmed).await).1.contains("undone already"));
        assert_eq!(world.service.findings().detail(&other, id).await.unwrap().history.len(), 5);
    }

    async fn a_bulk_verdict_leaves_what_others_answered_and_is_undone_as_one(world) {
        let ids = world.report([bug("first"), bug("first"), bug("second"), bug("third")]).await;
        let other = world.actor("other", Role::Reviewer, None).await;
        world.reject(&other, ids[3], "unreachable").await.unwrap();
        let done = world.service.review().give_verdicts(&world.admin, &ids, &from(json!({ "verdict": "confirmed" }))).await.unwrap();
        assert_eq!(done.summary, "2 findings confirmed; 1 left, because someone else had changed it");
        assert_eq!(world.search("is:confirmed").await, ids[..3]);
        world.service.review().undo(&world.admin, done.action.unwrap()).await.unwrap();
        assert_eq!(world.search("is:unreviewed").await, ids[..3]);
    }

    async fn an_override_reorders_the_queue_and_names_its_source(world) {
        let [first, second] = world.report([bug("first"), bug("second")]).await;
        let rate = async |body| world.service.review().rate(&world.admin, second, &from(body)).await;
        assert_eq!(refusal(rate(json!({ "dimension": "impact", "value": 6, "reason": "x" })).await).0, 422);
        assert_eq!(refusal(rate(json!({ "dimension": "impact", "value": 5 })).await).0, 422);
        let done = rate(json!({ "dimension": "reproducibility", "value": 5, "reason": "I ran it" })).await.unwrap();
        assert!(!done.findings[0].score.provisional);
        assert_eq!(world.search("").await, [second, first]);
        rate(json!({ "dimension": "reproducibility" })).await.unwrap();
        assert_eq!(world.search("is:provisional").await, [first, second]);
    }
}
