use casebook_model::{
    access::{Actor, Role},
    findings::review::{Reason, Stage},
    ids::FindingId,
};
use casebook_service::{NewOffer, Result};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    forge::{fix, mendable},
    proofs::proof,
    world::{World, bug, from, refusal, run, with},
};

async fn write_up(world: &World, actor: &Actor, id: FindingId) {
    world.confirm(actor, id).await.unwrap();
    let pitch =
        json!({ "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]" });
    world.service.write_ups().set_summary(actor, id, from(pitch)).await.unwrap();
}

async fn offer(world: &World, actor: &Actor, ids: &[FindingId]) -> Result<NewOffer> {
    world.service.offers().create_offer(actor, &from(json!({ "findings": ids, "recipient": "owner", "days": 2 }))).await
}

fn secret(offer: &NewOffer) -> &str {
    offer.path.trim_start_matches("/offer/")
}

async fn answer(world: &World, offer: &NewOffer, answer: Value) -> Result<()> {
    world.service.offers().answer_offer(secret(offer), None, &from(answer)).await
}

stories! {
    async fn a_link_reaches_its_own_findings_until_it_expires_or_is_revoked(world) {
        let ([shown, withdrawn, hidden], service) = (world.report(["head", "tail", "middle"].map(mendable)).await, &world.service);
        let reviewer = world.actor("reviewer", Role::Reviewer, Some("lib")).await;
        assert!(refusal(offer(world, &reviewer, &[shown]).await).1.contains("not confirmed"));
        world.confirm(&reviewer, shown).await.unwrap();
        assert!(refusal(offer(world, &reviewer, &[shown]).await).1.contains("needs a summary"));
        for id in [shown, withdrawn, hidden] {
            write_up(world, &reviewer, id).await;
        }
        let (link, spare) = (offer(world, &reviewer, &[shown, withdrawn]).await.unwrap(), offer(world, &reviewer, &[shown]).await.unwrap());
        service.review().comment(&reviewer, shown, "between us").await.unwrap();
        world.reject(&reviewer, withdrawn, "unreachable").await.unwrap();

        let events = service.history().activity(&world.admin, true, None).await.unwrap().events;
        let offered = service.offers().offered(secret(&link)).await.unwrap();
        assert_eq!(offered.findings.iter().map(|it| it.id).collect::<Vec<_>>(), [shown]);
        assert!(!json!(offered).to_string().contains("between us"));
        assert_eq!(service.history().activity(&world.admin, true, None).await.unwrap().events, events);
        for id in [withdrawn, hidden] {
            assert_eq!(refusal(answer(world, &link, json!({ "answer": "will_fix", "finding": id })).await).0, 404);
        }
        let own = service.offers().answer_offer(secret(&link), Some(&reviewer), &from(json!({ "answer": "stop" }))).await;
        assert_eq!(refusal(own).0, 403);

        service.offers().revoke_offer(&reviewer, spare.offer.id).await.unwrap();
        assert_eq!(refusal(service.offers().offered(secret(&spare)).await).0, 410);
        world.wait(TimeDelta::days(2));
        assert_eq!(refusal(answer(world, &link, json!({ "answer": "will_fix", "finding": shown })).await).0, 410);
        assert_eq!(world.stage(shown).await, Stage::Confirmed);
    }

    async fn an_open_issue_leaves_the_pull_request_to_be_decided(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        write_up(world, admin, id).await;
        world.set_policy(json!({ "issue_first": true })).await;
        service.upstream().link_submission(admin, id, &from(json!({ "url": "https://forge.invalid/lib/issues/3" }))).await.unwrap();
        let link = offer(world, admin, &[id]).await.unwrap();
        for version in [1, 2] {
            service.proof().edit_fix(admin, id, from(fix(version))).await.unwrap();
            world.prove(id, version).await;
            assert_eq!(service.offers().list(admin, None).await.unwrap().ready.len(), 1);
            answer(world, &link, json!({ "answer": "send_pr", "finding": id, "fix_version": version })).await.unwrap();
            assert_eq!(world.holds(id).await, ["no_forge"]);
        }
        service.upstream().link_submission(admin, id, &from(json!({ "url": "https://forge.invalid/lib/pull/4" }))).await.unwrap();
        assert_eq!(refusal(answer(world, &link, json!({ "answer": "will_fix", "finding": id })).await).0, 409);
    }

    async fn a_summary_that_comes_with_a_link_is_saved_only_with_it(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        write_up(world, admin, id).await;
        let pitch = json!({ "summary": "The first item is lost.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]" });
        for (findings, name, saved) in [(vec![id], "", "One item goes missing."), (vec![id, id], "owner", "One item goes missing."), (vec![id], "owner", "The first item is lost.")] {
            let request = json!({ "findings": findings, "recipient": name, "pitches": { id.to_string(): pitch } });
            let made = service.offers().create_offer(admin, &from(request)).await;
            assert_eq!(made.is_ok(), saved == pitch["summary"]);
            assert_eq!(service.upstream().preview(admin, id).await.unwrap().draft.summary, saved);
        }
    }

    async fn each_link_shows_only_its_own_conversation(world) {
        let ([id], service, admin) = (world.report([with(mendable("head"), json!({ "regression_test": null }))]).await, &world.service, &world.admin);
        write_up(world, admin, id).await;
        let mut links = Vec::new();
        for name in ["first", "second"] {
            links.push(service.offers().create_offer(admin, &from(json!({ "findings": [id], "recipient": name }))).await.unwrap());
            answer(world, &links[links.len() - 1], json!({ "answer": "question", "finding": id, "note": name })).await.unwrap();
        }
        assert!(links[0].notices[0].contains("no regression test"));
        assert_eq!(service.upstream().preview(admin, id).await.unwrap().caution.as_ref(), links[0].notices.first());
        service.write_ups().reply(admin, id, "reply", Some(&links[0].offer.speaker())).await.unwrap();
        for (link, expected) in links.iter().zip([&["first", "reply"][..], &["second"]]) {
            let messages = service.offers().offered(secret(link)).await.unwrap().findings.remove(0).messages;
            assert_eq!(Vec::from_iter(messages.iter().map(|it| &it.text)), expected);
        }
        assert_eq!(Vec::from_iter(service.offers().list(admin, None).await.unwrap().questions.into_iter().map(|it| it.text)), ["second"]);
    }

    async fn a_doubt_that_came_while_the_form_was_open_is_told_before_the_offer(world) {
        let [id] = world.report([bug("head")]).await;
        write_up(world, &world.admin, id).await;
        world.service.review().reopen(&world.admin, id).await.unwrap();
        let stale = Actor { seen: Some(world.service.findings().detail(&world.admin, id).await.unwrap().versions()), ..world.admin.clone() };
        let colleague = world.actor("bo", Role::Reviewer, None).await;
        world.service.review().give_verdict(&colleague, id, &from(json!({ "verdict": "discuss" }))).await.unwrap();

        let (offers, request) = (world.service.offers(), from(json!({ "findings": [id], "recipient": "owner", "confirm": true })));
        let (status, message) = refusal(offers.create_offer(&stale, &request).await);
        assert!(status == 409 && message.starts_with("bo (token) has marked #1 for discussion"), "{message}");
        let aware = Actor { seen: Some(world.service.findings().detail(&world.admin, id).await.unwrap().versions()), ..stale };
        offers.create_offer(&aware, &request).await.unwrap();
        assert_eq!(world.stage(id).await, Stage::Discuss);
    }

    async fn ten_proved_findings_go_into_one_offer_with_a_sentence_each(world) {
        let (service, admin) = (&world.service, &world.admin);
        let findings = (0..10).map(|n| with(bug(&format!("function{n}")), json!({ "patch": "-a\n+b\n" })));
        let ids = world.upload(run("many", findings)).await.finding_ids;
        for id in &ids {
            service.proof().add_replay(admin, *id, proof()).await.unwrap();
        }
        world.confirm(admin, ids[0]).await.unwrap();
        assert_eq!(service.offers().list(admin, Some("lib")).await.unwrap().unwritten.len(), 1);
        let request = |last: &str| {
            let summaries = serde_json::Map::from_iter(ids.iter().map(|id| (id.to_string(), json!(if *id == ids[9] { last } else { "It loses one." }))));
            from(json!({ "findings": ids, "recipient": "owner", "summaries": summaries, "attested": true, "confirm": true }))
        };
        let lifted = refusal(service.offers().create_offer(admin, &request("The final element is missing from the result.")).await).1;
        assert!(lifted.starts_with(&format!("#{}: the summary repeats", ids[9])), "{lifted}");
        assert_eq!(world.stage(ids[1]).await, Stage::Unreviewed);
        let link = service.offers().create_offer(admin, &request("So does this.")).await.unwrap();
        let offered = service.offers().offered(secret(&link)).await.unwrap().findings;
        assert!(offered.len() == 10 && offered.iter().all(|it| it.pitch.value.has_facts() && it.confirmed_by.is_some()));
        assert_eq!(link.notices, [""; 0]);
    }

    async fn every_answer_has_its_effect(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        write_up(world, admin, id).await;
        world.set_policy(json!({})).await;
        let link = offer(world, admin, &[id]).await.unwrap();
        for (word, stage, reason) in [
            ("not_a_bug", Stage::Declined, Some(Reason::NotABug)),
            ("wont_fix", Stage::Declined, Some(Reason::NotWanted)),
            ("known", Stage::Declined, Some(Reason::KnownUpstream)),
            ("docs_only", Stage::Accepted, None),
            ("will_fix", Stage::Accepted, None),
        ] {
            answer(world, &link, json!({ "answer": word, "finding": id })).await.unwrap();
            let row = world.row(id).await;
            assert_eq!((row.stage, row.reason, service.upstream().outbox(admin, None).await.unwrap().len()), (stage, reason, 0));
        }

        answer(world, &link, json!({ "answer": "not_a_bug", "finding": id })).await.unwrap();
        answer(world, &link, json!({ "answer": "question", "finding": id, "note": "Since when?" })).await.unwrap();
        assert_eq!(service.offers().list(admin, None).await.unwrap().questions[0].text, "Since when?");
        service.write_ups().reply(admin, id, "Since 1.0.", None).await.unwrap();
        assert_eq!(service.offers().list(admin, None).await.unwrap().questions, []);
        assert_eq!(service.offers().offered(secret(&link)).await.unwrap().findings[0].messages[1].text, "Since 1.0.");
        answer(world, &link, json!({ "answer": "lead", "note": "The date parser" })).await.unwrap();
        assert_eq!(service.offers().leads(admin, Some("lib")).await.unwrap()[0].by, "owner (by command line's link)");

        service.proof().edit_fix(admin, id, from(fix(1))).await.unwrap();
        world.prove(id, 1).await;
        assert_eq!(refusal(answer(world, &link, json!({ "answer": "send_pr", "finding": id, "fix_version": 0 })).await).0, 409);
        answer(world, &link, json!({ "answer": "send_pr", "finding": id, "fix_version": 1 })).await.unwrap();
        assert_eq!(world.holds(id).await, ["no_forge"]);
        answer(world, &link, json!({ "answer": "stop" })).await.unwrap();
        assert_eq!((world.holds(id).await, refusal(offer(world, admin, &[id]).await).0), (vec!["policy".to_owned()], 409));
    }
}
