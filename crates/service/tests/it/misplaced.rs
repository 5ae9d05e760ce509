use casebook_model::access::Role;
use serde_json::json;

use crate::world::{bug, refusal};

stories! {
    async fn all_that_is_misplaced_moves_in_one_action_and_is_listed_once(world) {
        let (service, admin) = (&world.service, &world.admin);
        let [at_home] = world.report([bug("head")]).await;
        let mut strays = Vec::new();
        for repo in ["app", "tool"] {
            strays.extend(world.upload(json!({ "version": 1, "repo": repo, "findings": [bug("head"), bug("tail")] })).await.finding_ids);
        }
        let rows = service.findings().list_all(admin, "is:open", true).await.unwrap();
        assert_eq!((rows.len(), service.review().repeats_among(admin, &rows).await.unwrap()), (5, vec![strays[0], strays[2]]));
        assert_eq!(refusal(service.review().move_misplaced(&world.actor("r", Role::Reviewer, Some("app")).await, "", None).await).0, 409);

        let done = service.review().move_misplaced(admin, "", None).await.unwrap();
        assert_eq!((done.summary.as_str(), world.search("repo:lib").await.len()), ("Moved 4 findings to the right repo", 5));
        assert_eq!((world.totals().await.groups, world.row(at_home).await.group_size), (2, 3));
        service.review().undo(admin, done.action.unwrap()).await.unwrap();
        assert_eq!((world.totals().await.groups, world.search("is:misplaced").await), (5, strays));
    }

    async fn only_what_was_searched_for_and_shown_moves(world) {
        let (review, admin) = (world.service.review(), &world.admin);
        let stray = async |repo: &str, name: &str| world.upload(json!({ "version": 1, "repo": repo, "findings": [bug(name)] })).await.finding_ids[0];
        world.report([bug("head")]).await;
        let (shown, elsewhere) = (stray("app", "tail").await, stray("tool", "last").await);
        assert_eq!(Vec::from_iter(review.misplaced(admin, "repo:app").await.unwrap().iter().map(|it| it.id)), [shown]);

        let later = stray("app", "middle").await;
        review.move_misplaced(admin, "repo:app", Some(&[shown])).await.unwrap();
        assert_eq!(world.search("is:misplaced").await, [elsewhere, later]);
        review.move_misplaced(admin, "repo:app", None).await.unwrap();
        assert_eq!(world.search("is:misplaced").await, [elsewhere]);
    }
}
