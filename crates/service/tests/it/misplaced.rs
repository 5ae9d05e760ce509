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
        assert_eq!(refusal(service.review().move_misplaced(&world.actor("r", Role::Reviewer, Some("app")).await).await).0, 409);

        let done = service.review().move_misplaced(admin).await.unwrap();
        assert_eq!((done.summary.as_str(), world.search("repo:lib").await.len()), ("Moved 4 groups to the right repo", 5));
        assert_eq!((world.totals().await.groups, world.row(at_home).await.group_size), (2, 3));
        service.review().undo(admin, done.action.unwrap()).await.unwrap();
        assert_eq!((world.totals().await.groups, world.search("is:misplaced").await), (5, strays));
    }
}
