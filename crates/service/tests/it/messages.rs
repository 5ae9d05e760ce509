//! Nothing that a maintainer says is lost, and no accepted fix waits unseen.

use casebook_api::inbox::{
    InboxItem,
    TaskKind::{self, *},
};
use casebook_model::{
    access::{Actor, Role},
    findings::review::{Stage, SubmissionState},
    ids::FindingId,
    upstream::follow_up::RemarkKind,
};
use casebook_service::{NewOffer, Result};
use chrono::TimeDelta;
use serde_json::{Value, json};

use crate::{
    forge::{hosted, mendable},
    inbox::waiting,
    world::{World, from, refusal, with},
};

async fn items(world: &World, kind: TaskKind) -> Vec<InboxItem> {
    let sections = world.service.inbox().read(&world.admin).await.unwrap().sections;
    sections.into_iter().filter(|section| section.kind == kind).flat_map(|section| section.items).collect()
}

async fn lines(world: &World, kind: TaskKind) -> Vec<String> {
    items(world, kind).await.into_iter().map(|item| item.detail.unwrap_or_default()).collect()
}

async fn link(world: &World, id: FindingId) -> NewOffer {
    let request = from(json!({ "findings": [id], "recipient": "Kim" }));
    world.service.offers().create_offer(&world.admin, &request).await.unwrap()
}

async fn say(world: &World, link: &NewOffer, answer: Value) -> Result<()> {
    let answer = with(json!({ "finding": link.offer.findings[0], "fix_version": 0 }), answer);
    world.service.offers().answer_offer(&link.path[7..], None, &from(answer)).await
}

async fn shown_on(world: &World, link: &NewOffer) -> Vec<String> {
    let offered = world.service.offers().offered(&link.path[7..]).await.unwrap();
    offered.findings[0].messages.iter().map(|message| message.text.clone()).collect()
}

async fn proved(world: &World) -> FindingId {
    let [id] = world.report([mendable("head")]).await;
    world.set_policy(json!({ "ask_on_forge": true })).await;
    world.write_up(id).await;
    world.prove(id, 0).await;
    id
}

stories! {
    async fn a_lead_and_a_question_beside_an_answer_wait_until_they_are_dealt_with(world) {
        let (id, service, admin) = (proved(world).await, &world.service, &world.admin);
        let link = link(world, id).await;
        say(world, &link, json!({ "answer": "lead", "note": "The parser" })).await.unwrap();
        say(world, &link, json!({ "answer": "will_fix", "note": "Since when?" })).await.unwrap();
        let [lead, question] = &lines(world, Question).await[..] else { panic!() };
        assert!(lead == "The parser" && question.contains("Since when?"), "{lead} {question}");

        service.write_ups().reply(admin, id, "Since 1.0.", None).await.unwrap();
        assert_eq!(shown_on(world, &link).await, ["Since when?", "Since 1.0."]);
        let [lead] = &items(world, Question).await[..] else { panic!() };
        let viewer = world.actor("viewer", Role::Viewer, None).await;
        assert_eq!(refusal(service.inbox().mark_done(&viewer, lead.event.unwrap()).await).0, 403);
        for _ in 0..2 {
            service.inbox().mark_done(admin, lead.event.unwrap()).await.unwrap();
        }
        assert_eq!(items(world, Question).await, []);
    }

    async fn an_answer_closes_only_what_its_author_had_seen(world) {
        let (id, service) = (proved(world).await, &world.service);
        let link = link(world, id).await;
        say(world, &link, json!({ "answer": "question", "note": "First?" })).await.unwrap();
        let first = items(world, Question).await[0].event.unwrap();
        say(world, &link, json!({ "answer": "question", "note": "Second?" })).await.unwrap();

        let reader = Actor { seen: Some(vec![casebook_api::versions::message(first)]), ..world.admin.clone() };
        service.write_ups().reply(&reader, id, "To the first.", None).await.unwrap();
        service.inbox().mark_done(&world.admin, first).await.unwrap();
        assert!(lines(world, Question).await[0].ends_with("“Second?”"));
    }

    async fn a_link_shows_its_own_conversation_and_a_revoked_one_takes_no_reply(world) {
        let (id, service, admin) = (proved(world).await, &world.service, &world.admin);
        let old = link(world, id).await;
        let new = link(world, id).await;
        say(world, &old, json!({ "answer": "question", "note": "Private?" })).await.unwrap();
        service.offers().revoke_offer(admin, old.offer.id).await.unwrap();
        assert!(refusal(service.write_ups().reply(admin, id, "Yes.", None).await).1.contains("revoked"));
        assert_eq!((shown_on(world, &new).await.len(), waiting(world, admin, Question).await), (0, vec![Some(id)]));
    }

    async fn a_stop_names_who_asked_and_holds_until_it_is_lifted_with_a_reason(world) {
        let (id, admin) = (proved(world).await, &world.admin);
        let (service, forge) = hosted(world).await;
        let link = link(world, id).await;
        say(world, &link, json!({ "answer": "stop", "note": "Freeze until March" })).await.unwrap();
        world.accept(id).await;
        let open = from(json!({ "human_description": false, "min_score": 0 }));
        let refusals = [
            service.upstream().outbox(admin, None).await.unwrap().remove(0).holds.remove(0).why,
            refusal(service.repos().set_policy(admin, "lib", &open).await).1,
            refusal(service.offers().create_offer(admin, &from(json!({ "findings": [id], "recipient": "Jo" }))).await).1,
        ];
        assert!(refusals.iter().all(|why| why.starts_with("Kim") && why.contains("Freeze until March")), "{refusals:?}");
        assert_eq!(lines(world, Question).await, ["Freeze until March"]);

        assert_eq!(refusal(service.offers().lift_stop(admin, "lib", " ").await).0, 422);
        service.offers().lift_stop(admin, "lib", "It is March.").await.unwrap();
        world.poll(&service).await;
        assert_eq!((forge.open_count(), lines(world, Question).await.len()), (0, 0));
        service.repos().set_policy(admin, "lib", &open).await.unwrap();
        world.poll(&service).await;
        assert_eq!(forge.open_count(), 1);
    }

    async fn an_accepted_fix_is_listed_while_it_waits_for_us_and_not_while_it_waits_for_them(world) {
        let id = proved(world).await;
        let (service, _) = hosted(world).await;
        world.set_policy(json!({ "sign_off": true })).await;
        world.accept(id).await;
        assert_eq!(lines(world, Held).await, ["A person must sign off the commit."]);
        world.revise(id, 1).await;
        world.set_policy(json!({})).await;
        assert!(lines(world, Held).await[0].contains("edited since"));
        world.wait(TimeDelta::minutes(1));
        link(world, id).await;
        assert_eq!(items(world, Held).await, []);
        world.accept(id).await;
        world.poll(&service).await;
        assert_eq!((items(world, Held).await, world.stage(id).await), (vec![], Stage::Sent));
    }

    async fn what_is_said_on_a_question_is_listed_and_a_declined_question_is_closed(world) {
        let (id, admin) = (proved(world).await, &world.admin);
        let (service, forge) = hosted(world).await;
        service.upstream().ask_on_forge(admin, id).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(waiting(world, admin, ToOffer).await, []);
        forge.remark(1, service.now(), "Yes, go ahead.", true);
        world.poll(&service).await;
        assert!(lines(world, Question).await[0].contains("Yes, go ahead."));

        forge.remark(1, service.now(), "Not a bug", true);
        world.poll(&service).await;
        world.poll(&service).await;
        assert_eq!((forge.open_count(), world.stage(id).await), (0, Stage::Declined));
        let line = lines(world, Question).await.remove(0);
        assert!(line.contains("declined") && !line.contains("closed upstream"), "{line}");
    }

    async fn a_conflict_is_rebased_proved_and_pushed_with_no_edit(world) {
        let (id, admin) = (proved(world).await, &world.admin);
        let (service, forge) = hosted(world).await;
        let ask = async |request| service.upstream().follow_up(admin, id, from(request)).await;
        assert_eq!(refusal(ask(json!({ "action": "rebase" })).await).0, 409);
        world.accept(id).await;
        service.do_due_jobs().await.unwrap();
        forge.state().readiness.mergeable = Some(false);
        world.poll(&service).await;
        assert!(lines(world, Held).await[0].contains("needs a rebase"));

        ask(json!({ "action": "rebase" })).await.unwrap();
        assert!(refusal(ask(json!({ "action": "push", "fix_version": 1 })).await).1.contains("not been replayed"));
        world.prove(id, 1).await;
        assert!(lines(world, Held).await[0].contains("Check version 1, and then push it"));
        ask(json!({ "action": "push", "fix_version": 1 })).await.unwrap();
        forge.state().readiness.mergeable = Some(true);
        world.poll(&service).await;
        assert_eq!(items(world, Held).await, []);
        assert_eq!(forge.state().revised.len(), 1);
    }

    async fn a_closing_is_listed_unless_it_was_ours_and_an_approval_ends_a_request(world) {
        let (ids, admin) = (world.report([mendable("head"), mendable("tail"), mendable("middle")]).await, &world.admin);
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({ "max_open": 3, "max_per_day": 3 })).await;
        for id in ids {
            world.prove(id, 0).await;
            world.accept(id).await;
            service.do_due_jobs().await.unwrap();
        }
        for (text, kind, listed) in [("Rename it.", RemarkKind::ChangesRequested, 1), ("Approved.", RemarkKind::Approved, 0)] {
            forge.remark(1, service.now(), text, true);
            forge.state().opened[0].remarks.last_mut().unwrap().kind = kind;
            world.poll(&service).await;
            assert_eq!(items(world, ChangesRequested).await.len() + items(world, Question).await.len(), listed);
        }

        forge.state().opened[0].thread.state = SubmissionState::Closed;
        service.upstream().follow_up(admin, ids[1], from(json!({ "action": "withdraw" }))).await.unwrap();
        forge.state().opened.pop();
        world.poll(&service).await;
        let mut listed = waiting(world, admin, Question).await;
        listed.sort();
        assert_eq!((listed, world.stage(ids[2]).await), (vec![Some(ids[0]), Some(ids[2])], Stage::Closed));
    }

    async fn a_summary_that_is_rewritten_after_acceptance_needs_a_second_look(world) {
        let (id, service) = (proved(world).await, &world.service);
        world.accept(id).await;
        let seen = service.findings().detail(&world.admin, id).await.unwrap().versions();
        let on_page = Actor { seen: Some(seen), ..world.admin.clone() };
        let pitch = json!({ "summary": "Something else.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]" });
        assert!(refusal(service.write_ups().set_summary(&on_page, id, from(pitch.clone())).await).1.contains("have not seen it"));
        assert!(service.write_ups().set_summary(&world.admin, id, from(pitch)).await.unwrap().notices[0].contains("One item goes missing."));
    }

    async fn no_question_is_opened_where_its_answer_could_not_be_verified(world) {
        let id = proved(world).await;
        let (service, forge) = hosted(world).await;
        service.upstream().ask_on_forge(&world.admin, id).await.unwrap();
        forge.state().project.hides_maintainers = true;
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.open_count(), 0);
        assert!(refusal(service.upstream().ask_on_forge(&world.admin, id).await).1.contains("could not be verified"));
    }

    async fn the_sample_ends_in_a_patch_and_never_on_a_forge(world) {
        let (service, admin) = (&world.service, &world.admin);
        service.ingest().load_sample(admin).await.unwrap();
        let row = service.findings().list_all(admin, "patch:untested", true).await.unwrap().remove(0);
        world.revise(row.id, 1).await;
        let forge = from(json!({ "kind": "github", "repo": "org/lib", "token": "forge-token" }));
        service.upstream().set_forge(admin, &row.repo, forge).await.unwrap();
        service.repos().set_policy(admin, &row.repo, &from(json!({ "human_description": false, "min_score": 0 }))).await.unwrap();
        world.accept(row.id).await;
        service.do_due_jobs().await.unwrap();
        assert_eq!(world.holds(row.id).await, ["no_forge"]);
        assert!(service.upstream().export_submission(admin, row.id).await.unwrap().patch.unwrap().contains("diff --git"));
    }
}
