//! What is mailed, to whom, and how often.

use casebook_api::inbox::mail::MailState;
use casebook_model::{access::Actor, ids::FindingId};
use casebook_service::{NewOffer, Result, Service};
use casebook_store::{on_each_database, scratch::Database};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    forge::mendable,
    formats::{backup_of, fixtures, unpacked, with_column},
    relay::{Relay, secret_in},
    world::{World, bug, from, refusal, with},
};

const PASSWORD: &str = "correct horse battery";

/// A reviewer who has joined through a mailed invitation, and has confirmed her address.
async fn ada(world: &World) -> (Service, Relay, Actor) {
    let (service, relay) = Relay::serve(&world.service);
    service
        .access()
        .invite_by_mail(&world.admin, &from(json!({ "role": "reviewer" })), Some(" ada@example.org "))
        .await
        .unwrap();
    let session =
        service.access().join(&secret_in(&relay.collect(&service).await[0], "join"), "ada", PASSWORD).await.unwrap();
    let ada = service.access().session_actor(&session).await.unwrap().unwrap();
    confirm(&service, &relay, &ada, "ada@example.org").await;
    (service, relay, ada)
}

async fn confirm(service: &Service, relay: &Relay, member: &Actor, address: &str) {
    let request = from(json!({ "address": address, "digest": "weekly", "questions": true }));
    service.access().set_mailbox(member, &member.name, &request, (PASSWORD, "test")).await.unwrap();
    for message in relay.collect(service).await {
        let secret = secret_in(&message, "confirm");
        service.access().confirm_address(&secret).await.unwrap();
        assert_eq!(refusal(service.access().confirm_address(&secret).await).0, 410);
    }
}

async fn offer(service: &Service, by: &Actor, id: FindingId, more: Value) -> Result<NewOffer> {
    service.offers().create_offer(by, &from(with(json!({ "findings": [id], "recipient": "Kim" }), more))).await
}

async fn states(world: &World) -> Vec<MailState> {
    world.service.mail().mail_log(&world.admin).await.unwrap().mails.iter().rev().map(|it| it.state).collect()
}

stories! {
    async fn an_invitation_shows_its_mail_and_a_revoked_one_is_not_mailed(world) {
        let ((service, relay), admin) = (Relay::serve(&world.service), &world.admin);
        let invite = async |to| service.access().invite_by_mail(admin, &from(json!({ "role": "viewer" })), Some(to)).await.unwrap();
        invite("kept@example.org").await;
        service.access().revoke_invitation(admin, invite("revoked@example.org").await.id).await.unwrap();
        assert_eq!(relay.collect(&service).await.len(), 1);
        assert_eq!(states(world).await, [MailState::Sent, MailState::Failed]);
        let mail = service.access().team(admin).await.unwrap().invitations.remove(0).mail.unwrap();
        assert_eq!((mail.recipient.as_str(), mail.state), ("kept@example.org", MailState::Sent));
    }

    async fn a_password_is_reset_by_address_too(world) {
        let (service, relay, _) = ada(world).await;
        service.access().request_password_reset(" Ada@Example.org").await.unwrap();
        let secret = secret_in(&relay.collect(&service).await[0], "reset");
        assert_eq!(service.access().member_to_reset(&secret).await.unwrap(), "ada");
    }

    async fn nothing_is_mailed_until_it_is_set_up_and_a_person_asks(world) {
        let [id] = world.report([mendable("head")]).await;
        world.write_up(id).await;
        let mailed = json!({ "mail_to": "kim@example.org" });
        assert!(refusal(offer(&world.service, &world.admin, id, mailed.clone()).await).1.contains("sends no mail"));
        let (service, relay) = Relay::serve(&world.service);
        for bad in ["kim", "a@example.org, b@example.org", "kim@example.org\r\nBcc: x@example.org", "Kim <kim@example.org>"] {
            assert_eq!(refusal(offer(&service, &world.admin, id, json!({ "mail_to": bad })).await).0, 422, "{bad}");
        }
        assert!(service.offers().list(&world.admin, None).await.unwrap().offers.is_empty());
        offer(&service, &world.admin, id, json!({})).await.unwrap();
        assert!(relay.collect(&service).await.is_empty());

        let link = offer(&service, &world.admin, id, mailed).await.unwrap();
        assert!(!String::from_utf8(backup_of(&world.url).await).unwrap().contains(&link.path[7..]), "the link is stored in the clear");
        let [message] = &relay.collect(&service).await[..] else { panic!() };
        assert!(message.contains("To: kim@example.org") && message.contains(&link.path), "{message}");
    }

    async fn only_a_relay_on_this_machine_is_told_anything_without_tls(world) {
        // 127.1 leads to the test's own relay too, but counts as a name like any other.
        for (url, is_told) in [
            ("smtp://user:password@127.1:PORT", false),
            ("smtp://user:password@127.1:PORT?tls=opportunistic", false),
            ("smtp://127.1:PORT", false),
            ("smtp://user:password@127.0.0.1:PORT?tls=required", false),
            ("smtp://user:password@127.0.0.1:PORT", true),
        ] {
            let (service, relay) = Relay::serve_as(&world.service, url);
            service.access().invite_by_mail(&world.admin, &from(json!({ "role": "viewer" })), Some("kim@example.org")).await.unwrap();

            let messages = relay.collect(&service).await;

            let has_password = relay.commands.lock().unwrap().iter().any(|command| command.starts_with("AUTH"));
            assert_eq!((has_password, !messages.is_empty()), (is_told, is_told), "{url}");
            let error = service.mail().mail_log(&world.admin).await.unwrap().mails.remove(0).error;
            assert_eq!(error.is_some_and(|why| why.contains("STARTTLS")), !is_told, "{url}");
        }
    }

    async fn a_letter_is_tried_again_only_if_it_surely_did_not_go(world) {
        let (service, relay) = Relay::serve(&world.service);
        relay.answers.lock().unwrap().extend(["451 later", "250 taken", "", "550 no such user"]);
        let mut tries = Vec::new();
        for to in ["late@example.org", "cut@example.org", "nobody@example.org"] {
            service.access().invite_by_mail(&world.admin, &from(json!({ "role": "viewer" })), Some(to)).await.unwrap();
            let mut count = 0;
            for _ in 0..3 {
                count += relay.collect(&service).await.len();
                world.wait(TimeDelta::hours(1));
            }
            tries.push(count);
        }
        assert_eq!((tries, states(world).await), (vec![2, 1, 1], vec![MailState::Sent, MailState::Unsure, MailState::Failed]));
    }

    async fn questions_and_answers_are_mailed_but_not_those_on_security(world) {
        let (service, relay, ada) = ada(world).await;
        let [plain, secret] = world.report([mendable("head"), with(bug("load"), json!({ "title": "Remote code execution in load" }))]).await;
        for (id, is_quoted) in [(plain, true), (secret, false)] {
            world.write_up(id).await;
            let link = offer(&service, &ada, id, json!({ "mail_to": "kim@example.org", "recipient": "Kim =?utf-8?q?=0D?=" })).await.unwrap();
            let question = json!({ "answer": "question", "finding": id, "note": "Which version?\nBcc: x@example.org" });
            service.offers().answer_offer(&link.path[7..], None, &from(question)).await.unwrap();
            service.write_ups().reply(&ada, id, "The latest one.", None).await.unwrap();
            let [offered, asked, replied] = &relay.collect(&service).await[..] else { panic!() };
            assert!(asked.contains("To: ada@example.org") && replied.contains("To: kim@example.org"));
            assert_eq!([asked.contains("> Which version?"), replied.contains("> The latest one.")], [is_quoted; 2]);
            let headers = asked.split_once("\n\n").unwrap().0;
            assert!(!headers.contains("=?") && !asked.contains("\nBcc"), "{asked}");
            assert!([offered, asked, replied].iter().all(|it| !it.contains("execution")));
        }
    }

    async fn a_digest_comes_once_in_its_time_until_its_reader_unsubscribes(world) {
        let (service, relay, _) = ada(world).await;
        world.wait(TimeDelta::days(8));
        assert!(relay.collect(&service).await.is_empty(), "an empty inbox was mailed");
        for id in world.report([bug("head"), with(bug("load"), json!({ "title": "Remote code execution in load" }))]).await {
            service.review().assign(&world.admin, id, Some("ada")).await.unwrap();
        }
        world.wait(TimeDelta::days(6));
        assert!(relay.collect(&service).await.is_empty());
        world.wait(TimeDelta::days(1));
        let (first, second) = tokio::join!(relay.collect(&service), relay.collect(&service));
        let [digest] = &[first, second].concat()[..] else { panic!() };
        assert!(digest.contains("head drops") && digest.contains("a security finding") && !digest.contains("execution"), "{digest}");

        assert!(service.access().set_subscription(&secret_in(digest, "mail"), true).await.unwrap().unsubscribed);
        world.wait(TimeDelta::days(8));
        assert!(relay.collect(&service).await.is_empty());
        let again = service.access().invite_by_mail(&world.admin, &from(json!({ "role": "viewer" })), Some("Ada@example.org")).await;
        assert!(refusal(again).1.contains("no more mail"));
    }

    async fn a_password_is_reset_once_through_a_confirmed_address(world) {
        let (service, relay, ada) = ada(world).await;
        let moving = from(json!({ "address": "new@example.org", "digest": "off", "questions": true }));
        assert_eq!(refusal(service.access().set_mailbox(&ada, "ada", &moving, ("a guess", "test")).await).0, 422);
        service.access().set_mailbox(&ada, "ada", &moving, (PASSWORD, "test")).await.unwrap();
        for name in ["ada", "nobody", "ADA", "ada", "ada"] {
            service.access().request_password_reset(name).await.unwrap();
        }
        let [confirmation, early, _] = &relay.collect(&service).await[..] else { panic!() };
        assert!(early.contains("To: ada@example.org"));
        assert_eq!(refusal(service.access().choose_password(&secret_in(confirmation, "confirm"), "another long one").await).0, 410);
        service.access().confirm_address(&secret_in(confirmation, "confirm")).await.unwrap();
        assert_eq!(refusal(service.access().member_to_reset(&secret_in(early, "reset")).await).0, 410);

        for (minutes, works) in [(61, false), (59, true)] {
            service.access().request_password_reset("ada").await.unwrap();
            let message = relay.collect(&service).await.remove(0);
            assert!(message.contains("To: new@example.org"));
            world.wait(TimeDelta::minutes(minutes));
            assert_eq!(service.access().choose_password(&secret_in(&message, "reset"), "another long one").await.is_ok(), works);
            assert!(service.access().choose_password(&secret_in(&message, "reset"), "a third long one").await.is_err());
        }
        service.access().sign_in("ada", "another long one", "test").await.unwrap();
    }

    async fn whoever_invites_a_member_gets_none_of_their_mail(world) {
        let (service, relay) = Relay::serve(&world.service);
        let grant = from(json!({ "role": "reviewer" }));
        let link = service.access().invite_by_mail(&world.admin, &grant, Some("inviter@example.org")).await.unwrap();
        relay.collect(&service).await;

        service.access().join(&link.path.replace("/join/", ""), "ada", PASSWORD).await.unwrap();
        service.access().request_password_reset("ada").await.unwrap();

        assert_eq!(relay.collect(&service).await, [""; 0]);
        assert_eq!(service.access().mailbox(&world.admin, "ada").await.unwrap().address, None);
    }
}

on_each_database!(an_address_that_format_9_took_from_an_invitation_resets_no_password_until_it_is_confirmed);
async fn an_address_that_format_9_took_from_an_invitation_resets_no_password_until_it_is_confirmed(database: Database) {
    const ADDRESS: &str = "member@example.org";
    let backup = with_column(&unpacked(fixtures().join("9/backup.gz")), "mailboxes", "address", ADDRESS);

    for (kind_of_mail, resets_at_first) in [("confirmation", 1), ("invitation", 0)] {
        let scratch = database.scratch().await;
        let folder = tempfile::tempdir().unwrap();
        Service::restore(&scratch.url, &with_column(&backup, "mails", "kind", kind_of_mail)[..]).await.unwrap();
        let service = Service::open(&scratch.url).await.unwrap().with_key_file(folder.path().join("key"));
        let (service, relay) = Relay::serve(&service.with_clock(|| "2026-06-01T00:00:00Z".parse().unwrap()));
        let session = service.access().sign_in("member", PASSWORD, "test").await.unwrap();
        let member = service.access().session_actor(&session).await.unwrap().unwrap();
        // This keeps the fixture's webhook from being called.
        for hook in service.hooks().list(&member).await.unwrap() {
            service.hooks().remove_hook(&member, hook.id).await.unwrap();
        }
        let resets_mailed = async || {
            service.access().request_password_reset("member").await.unwrap();
            relay.collect(&service).await.iter().filter(|message| message.contains("/reset/")).count()
        };

        let other_choices = from(json!({ "address": ADDRESS, "digest": "off", "questions": true }));
        let saved = service.access().set_mailbox(&member, "member", &other_choices, ("", "test")).await.unwrap();
        assert_eq!(saved.mailbox.address.as_deref(), Some(ADDRESS));
        assert_eq!(resets_mailed().await, resets_at_first, "{kind_of_mail}");

        confirm(&service, &relay, &member, ADDRESS).await;
        assert_eq!(resets_mailed().await, 1, "{kind_of_mail}");

        service.close().await;
        scratch.remove().await;
    }
}
