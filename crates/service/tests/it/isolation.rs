use casebook_model::{access::Role, ids::FindingId};
use serde_json::json;

use crate::world::{bug, from, refusal, run, with};

stories! {
    async fn someone_without_access_learns_nothing_of_a_repo(world) {
        let (service, admin) = (&world.service, &world.admin);
        let about_secret = with(bug("first"), json!({ "title": "A stray", "target": "hush.open" }));
        let [ours] = world.report([about_secret]).await;
        let results = json!([{ "name": "classified_property", "outcome": "passed" }]);
        let theirs = with(run("a", [bug("classified"), bug("moved")]), json!({ "repo": "top-secret", "target": "hush", "spend": [{ "cost_usd": 9 }], "properties": results }));
        let theirs = world.upload(theirs).await;
        let (hidden, hidden_run) = (theirs.finding_ids[0], theirs.run.unwrap());
        world.confirm(admin, hidden).await.unwrap();
        service.review().move_to_repo(admin, theirs.finding_ids[1], "lib").await.unwrap();
        world.actor("classified token", Role::Worker, Some("top-secret")).await;
        assert_eq!(world.row(ours).await.belongs_to.as_deref(), Some("top-secret"));

        let outsider = &world.actor("outsider", Role::Admin, Some("lib")).await;
        let report = service.reports().report(outsider, &Default::default()).await.unwrap();
        assert_eq!((report.totals.repos, report.totals.figures.findings, report.totals.figures.cost_usd), (1, 2, None));
        let everything = json!([
            report,
            service.findings().list_all(outsider, "", false).await.unwrap(),
            service.findings().detail(outsider, ours).await.unwrap(),
            service.findings().detail(outsider, theirs.finding_ids[1]).await.unwrap(),
            service.ingest().runs(outsider, &Default::default(), None).await.unwrap(),
            service.ingest().properties(outsider, None).await.unwrap(),
            service.history().activity(outsider, true, None).await.unwrap(),
            service.access().tokens(outsider).await.unwrap(),
            service.access().team(outsider).await.unwrap(),
            service.repos().list(outsider).await.unwrap(),
        ])
        .to_string();
        assert!(!everything.contains("top-secret") && !everything.contains("classified"), "{everything}");
        for query in ["classified", "repo:top-secret", "is:misplaced", "is:confirmed", &format!("run:{hidden_run}")] {
            assert_eq!(service.findings().count(outsider, query, true).await.unwrap(), 0, "{query}");
        }

        let absent = refusal(service.findings().detail(outsider, FindingId(999)).await);
        assert_eq!(refusal(service.findings().detail(outsider, hidden).await), (404, absent.1.replace("999", &hidden.to_string())));
        let statuses = [
            refusal(world.confirm(outsider, hidden).await).0,
            refusal(service.review().merge(outsider, ours, hidden).await).0,
            refusal(service.review().move_to_repo(outsider, ours, "top-secret").await).0,
            refusal(service.ingest().run(outsider, hidden_run).await).0,
            refusal(service.reports().report(outsider, &from(json!({ "repo": "top-secret" }))).await).0,
            refusal(service.access().invite(outsider, &from(json!({ "role": "viewer", "repo": "top-secret" }))).await).0,
        ];
        assert_eq!(statuses, [404; 6]);
        for repo in ["top-secret", "no-such-repo"] {
            assert_eq!(refusal(world.upload_as(outsider, with(run("b", []), json!({ "repo": repo }))).await).0, 403);
        }
    }

    async fn the_admin_of_one_repo_cannot_reach_beyond_it(world) {
        world.report([bug("first")]).await;
        let local = &world.actor("local", Role::Admin, Some("lib")).await;
        let everywhere = json!({ "role": "admin" });
        assert_eq!(refusal(world.service.access().invite(local, &from(everywhere.clone())).await).0, 403);
        assert_eq!(refusal(world.service.access().create_token(local, &from(with(everywhere, json!({ "name": "x" })))).await).0, 403);
        assert_eq!(refusal(world.service.access().reset_password(local, "anyone").await).0, 403);
        let global = world.service.access().create_token(&world.admin, &from(json!({ "name": "x", "role": "viewer" }))).await.unwrap();
        assert_eq!(refusal(world.service.access().revoke_token(local, global.id).await).0, 404);
        assert!(world.service.access().invite(local, &from(json!({ "role": "admin", "repo": "lib" }))).await.is_ok());
    }
}
