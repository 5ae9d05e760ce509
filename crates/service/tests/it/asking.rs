//! Asking on the forge, and whose answer counts.

use casebook_model::{
    findings::review::{AnswerCertainty, Stage},
    upstream::ThreadKind,
};
use serde_json::json;

use crate::{
    forge::{hosted, mendable},
    world::{from, refusal, with},
};

stories! {
    async fn only_a_plain_yes_by_one_who_may_write_accepts_the_version_that_was_shown(world) {
        let ([id], admin) = (world.report([mendable("head")]).await, &world.admin);
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({ "ask_on_forge": true, "accept_by_link": false })).await;
        world.write_up(id).await;
        world.prove(id, 0).await;
        service.upstream().ask_on_forge(admin, id).await.unwrap();
        assert_eq!(refusal(service.upstream().ask_on_forge(admin, id).await).0, 409);
        service.do_due_jobs().await.unwrap();
        assert!(forge.state().opened[0].parcel.body.contains("+new 0"));
        forge.remark(1, service.now(), "Send the PR", false);
        forge.remark(1, service.now(), "Yes, but not like this", true);
        world.poll(&service).await;
        assert_eq!(world.stage(id).await, Stage::Confirmed);

        world.revise(id, 1).await;
        forge.remark(1, service.now(), "Send the PR, please\nAnd thanks for the test.", true);
        world.poll(&service).await;
        let acceptance = service.upstream().outbox(admin, None).await.unwrap().remove(0).acceptance.unwrap();
        assert_eq!((acceptance.how, acceptance.fix_version, acceptance.note.as_deref()), (Some(AnswerCertainty::Forge), 0, Some("And thanks for the test.")));
        assert_eq!(world.holds(id).await, ["not_accepted"]);

        service.upstream().ask_on_forge(admin, id).await.unwrap();
        world.poll(&service).await;
        assert_eq!((forge.open_count(), forge.state().comments[0].3.contains("+new 1")), (1, true));
        forge.remark(1, service.now(), "yes", true);
        world.poll(&service).await;
        let pull = forge.state().opened[1].parcel.clone();
        assert_eq!((pull.kind, pull.body.contains("Fixes #1"), pull.commit.unwrap().patch.contains("+new 1")), (ThreadKind::PullRequest, true, true));
        assert_eq!(service.reports().report(admin, &Default::default()).await.unwrap().totals.results.upstream.filed, 1);
    }

    async fn a_question_needs_the_policys_leave_and_a_place_and_is_never_about_security(world) {
        let findings = [mendable("head"), mendable("tail"), with(mendable("middle"), json!({ "title": "SQL injection" }))];
        let (ids, admin) = (world.report(findings).await, &world.admin);
        let (service, _) = hosted(world).await;
        world.set_policy(json!({})).await;
        for id in ids {
            world.write_up(id).await;
            world.prove(id, 0).await;
        }
        assert!(refusal(service.upstream().ask_on_forge(admin, ids[0]).await).1.contains("does not allow asking"));
        world.set_policy(json!({ "ask_on_forge": true, "max_open": 1, "keep_security_private": false })).await;
        assert!(refusal(service.upstream().ask_on_forge(admin, ids[2]).await).1.contains("security problem"));
        service.upstream().ask_on_forge(admin, ids[0]).await.unwrap();
        assert!(refusal(service.upstream().ask_on_forge(admin, ids[1]).await).1.contains("limit on open pull requests and issues is 1"));
    }

    async fn a_policy_can_refuse_what_came_through_a_link(world) {
        let ([id], service) = (world.report([mendable("head")]).await, &world.service);
        world.set_policy(json!({ "accept_by_link": false })).await;
        world.write_up(id).await;
        world.prove(id, 0).await;
        let link = service.offers().create_offer(&world.admin, &from(json!({ "findings": [id], "recipient": "owner" }))).await.unwrap();
        let yes = from(json!({ "answer": "send_pr", "finding": id, "fix_version": 0 }));
        service.offers().answer_offer(link.path.trim_start_matches("/offer/"), None, &yes).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted"]);
        world.accept(id).await;
        assert_eq!(world.holds(id).await, ["no_forge"]);
    }
}
