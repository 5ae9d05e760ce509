//! Neither the database nor a backup gives away a webhook's address or secret.

use std::fs;

use casebook_forge::signature::sign;
use casebook_model::{access::Actor, ids::FindingId};
use casebook_service::Service;
use casebook_store::{on_each_database, scratch::Database};
use chrono::TimeDelta;
use serde_json::json;

use crate::{
    fake::Fake,
    forge::{WEBHOOK_SECRET, hosted},
    formats::{backup_of, fixtures, holds, unpacked, with_column},
    world::{bug, from, refusal, run},
};

const HOOK_PATH: &str = "/hidden-path";
const HOOK_SECRET: &str = "key-of-the-hook";

/// Gives the webhooks something to hear.
async fn decline(service: &Service, id: FindingId) {
    let decision = from(json!({ "decision": "declined", "reason": "not_a_bug" }));
    service.review().decide(&Actor::operator(), id, &decision).await.unwrap();
    service.do_due_jobs().await.unwrap();
}

async fn take_event(service: &Service) -> casebook_service::Result<()> {
    service.upstream().take_forge_webhook("lib", b"{}", &sign(WEBHOOK_SECRET, b"{}")).await
}

stories! {
    async fn webhooks_are_stored_sealed_and_need_the_key(world) {
        let [id] = world.report([bug("head")]).await;
        let (service, _) = hosted(world).await;
        let listener = Fake::start().await;
        let request = from(json!({ "url": format!("{}{HOOK_PATH}", listener.url), "form": "json" }));
        let hook = service.hooks().add_hook(&world.admin, request).await.unwrap();

        let backup = backup_of(&world.url).await;
        assert_eq!([HOOK_PATH, &hook.secret.0, WEBHOOK_SECRET].map(|secret| holds(&backup, secret)), [false; 3]);

        let key = fs::read(&world.key_file).unwrap();
        fs::remove_file(&world.key_file).unwrap();
        decline(&service, id).await;
        let trouble = service.hooks().list(&world.admin).await.unwrap().remove(0).trouble.unwrap();
        assert!(trouble.contains("webhook") && trouble.contains("is missing"), "{trouble}");
        assert!(!take_event(&service).await.unwrap_err().public_message().contains("casebook.key"));

        fs::write(&world.key_file, key).unwrap();
        world.wait(TimeDelta::minutes(5));
        service.do_due_jobs().await.unwrap();
        assert_eq!(listener.heard()[0].path, HOOK_PATH);
        take_event(&service).await.unwrap();
    }
}

on_each_database!(the_plain_secrets_of_format_1_are_sealed_in_place_and_still_work);
async fn the_plain_secrets_of_format_1_are_sealed_in_place_and_still_work(database: Database) {
    let scratch = database.scratch().await;
    let folder = tempfile::tempdir().unwrap();
    let listener = Fake::start().await;
    let admin = &Actor::operator();
    let backup = unpacked(fixtures().join("1/backup.gz"));
    let backup = with_column(&backup, "hooks", "url", &format!("{}{HOOK_PATH}", listener.url));
    Service::restore(&scratch.url, &with_column(&backup, "hooks", "secret", HOOK_SECRET)[..]).await.unwrap();
    let shown_by = |bytes: &[u8]| ["forge-token", WEBHOOK_SECRET, HOOK_PATH, HOOK_SECRET].map(|it| holds(bytes, it));
    assert_eq!(shown_by(&backup_of(&scratch.url).await), [true; 4]);
    let service = Service::open(&scratch.url).await.unwrap().with_key_file(folder.path().join("key"));
    let settings = service.repos().settings(admin, "lib").await.unwrap();

    for _ in 0..2 {
        service.seal_secrets().await.unwrap();
    }

    assert_eq!(service.repos().settings(admin, "lib").await.unwrap(), settings);
    assert_eq!(shown_by(&backup_of(&scratch.url).await), [false; 4]);
    if let Some(file) = service.database_file() {
        assert_eq!(shown_by(&fs::read(file).unwrap()), [false; 4]);
    }
    take_event(&service).await.unwrap();

    // Without a forge, the webhook is all that the due jobs call.
    service.upstream().set_forge(admin, "lib", Default::default()).await.unwrap();
    let upload = casebook_model::ingest::run::Upload::Run(from(run("later", [bug("other")])));
    decline(&service, service.ingest().upload(admin, upload, false).await.unwrap().finding_ids[0]).await;
    let heard = listener.heard().pop().unwrap();
    assert_eq!(heard.path, HOOK_PATH);
    assert_eq!(heard.headers["x-casebook-signature-256"], sign(HOOK_SECRET, heard.body.as_bytes()));

    service.close().await;
    scratch.remove().await;
}

on_each_database!(nothing_is_sealed_with_a_second_key_while_the_first_is_missing);
async fn nothing_is_sealed_with_a_second_key_while_the_first_is_missing(database: Database) {
    let scratch = database.scratch().await;
    let folder = tempfile::tempdir().unwrap();
    let key_file = folder.path().join("key");
    Service::restore(&scratch.url, &unpacked(fixtures().join("9/backup.gz"))[..]).await.unwrap();
    let service = Service::open(&scratch.url).await.unwrap().with_key_file(key_file.clone());

    assert!(refusal(service.seal_secrets().await).1.contains("is missing"));
    assert!(!key_file.exists());

    let admin = &Actor::operator();
    let mut forge = service.repos().settings(admin, "lib").await.unwrap().forge;
    forge.token = from(json!("a-new-token"));
    service.upstream().set_forge(admin, "lib", forge).await.unwrap();
    service.seal_secrets().await.unwrap();
    let backup = backup_of(&scratch.url).await;
    assert!(!holds(&backup, WEBHOOK_SECRET) && !holds(&backup, "hooks.invalid/x"));
    take_event(&service).await.unwrap();

    service.close().await;
    scratch.remove().await;
}
