//! Forge tokens, and what is proposed for a repo's settings.

use std::fs;

use casebook_model::proof::Evidence;
use serde_json::json;

use crate::{
    forge::{hosted, mendable},
    formats::{backup_of, holds},
    replays::evidence,
    world::{bug, from, refusal, with},
};

stories! {
    async fn a_token_is_never_given_back_and_never_follows_to_another_host(world) {
        world.report([bug("head")]).await;
        let (service, _) = hosted(world).await;
        let settings = service.repos().settings(&world.admin, "lib").await.unwrap();
        assert!(settings.forge.has_token && !json!(settings).to_string().contains("forge-token"));
        assert!(service.upstream().set_forge(&world.admin, "lib", settings.forge.clone()).await.unwrap().forge.has_webhook_secret);
        let moved = with(json!(settings.forge), json!({ "url": "https://thief.invalid" }));
        assert_eq!(refusal(service.upstream().set_forge(&world.admin, "lib", from(moved)).await).0, 422);
    }

    async fn without_its_key_a_token_is_of_no_use_and_the_outbox_says_so(world) {
        let [id] = world.report([mendable("head")]).await;
        let (service, forge) = hosted(world).await;
        assert!(!holds(&backup_of(&world.url).await, "forge-token"));
        world.set_policy(json!({})).await;
        world.prove(id, 0).await;
        world.accept(id).await;
        let key = fs::read(&world.key_file).unwrap();
        fs::remove_file(&world.key_file).unwrap();
        for (content, words) in [("0".repeat(64).into_bytes(), "is missing"), (b"short".to_vec(), "was not encrypted with the key"), (key, "64 hexadecimal")] {
            service.do_due_jobs().await.unwrap();
            let why = service.upstream().outbox(&world.admin, None).await.unwrap().remove(0).holds.remove(0).why;
            assert!(why.contains(words) && refusal(service.seal_secrets().await).1.contains(words), "{why}");
            fs::write(&world.key_file, content).unwrap();
            service.jobs().request_job(&world.admin, id, from(json!("send"))).await.unwrap();
        }
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.open_count(), 1);
    }

    async fn one_token_serves_the_repos_of_one_forge(world) {
        let (service, admin) = (&world.service, &world.admin);
        for repo in ["one", "two"] {
            let id = world.upload(json!({ "version": 1, "repo": repo, "findings": [bug("head")] })).await.finding_ids[0];
            let project = from(json!({ "home": format!("https://github.com/org/{repo}"), "default_branch": "trunk", "guide": "CONTRIBUTING.md" }));
            service.proof().add_replay(admin, id, Evidence { project, ..evidence(0, "failed") }).await.unwrap();
        }
        let first = service.upstream().proposed_settings(admin, "one").await.unwrap();
        assert_eq!(first.source_url.unwrap(), "https://github.com/org/one/blob/trunk/CONTRIBUTING.md");
        let first = first.forge.unwrap();
        assert!(refusal(service.upstream().set_forge(admin, "one", first.clone()).await).1.contains("needs a `token`"));
        service.upstream().set_forge(admin, "one", from(with(json!(first), json!({ "token": "shared-token" })))).await.unwrap();

        let second = service.upstream().proposed_settings(admin, "two").await.unwrap().forge.unwrap();
        assert_eq!((second.repo.as_deref(), second.has_token), (Some("org/two"), true));
        service.upstream().set_forge(admin, "two", second.clone()).await.unwrap();
        let elsewhere = with(json!(second), json!({ "url": "https://thief.invalid" }));
        assert_eq!(refusal(service.upstream().set_forge(admin, "two", from(elsewhere)).await).0, 422);
        for (repo, is_kept) in [("one", true), ("two", false)] {
            service.upstream().set_forge(admin, repo, Default::default()).await.unwrap();
            assert_eq!(holds(&backup_of(&world.url).await, "sealed:"), is_kept);
        }
    }
}
