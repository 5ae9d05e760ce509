use casebook_forge::{Remark, signature::sign};
use casebook_model::{
    access::Role,
    replay::{Evidence, Placement},
    review::{Reason, Stage, SubmissionState},
    upstream::{OutboxState, ThreadKind},
};
use chrono::TimeDelta;
use serde_json::json;

use crate::{
    fake::Fake,
    forge::{Fault, Point, WEBHOOK_SECRET, fix, hosted, mendable, patch},
    replays::evidence,
    world::{World, bug, from, refusal, run, with},
};

async fn states(world: &World) -> [usize; 5] {
    let outbox = world.service.outbox(&world.admin, None).await.unwrap();
    std::array::from_fn(|index| outbox.iter().filter(|it| it.state == OutboxState::ALL[index]).count())
}

stories! {
    async fn of_25_accepted_three_are_open_and_the_next_leaves_when_one_closes(world) {
        let ids = world.upload(run("many", (0..25).map(|n| mendable(&format!("function{n}"))))).await.finding_ids;
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({})).await;
        for id in &ids {
            world.prove(*id, 0).await;
            world.accept(*id).await;
        }
        let (one, other) = tokio::join!(service.do_due_jobs(), service.do_due_jobs());
        one.and(other).unwrap();
        assert_eq!((forge.open_count(), states(world).await), (3, [22, 0, 3, 0, 0]));

        // The fourth and fifth follow. The sixth waits for the next day.
        for (closed, state, expected) in [
            (0, SubmissionState::Closed, [21, 0, 3, 0, 1]),
            (1, SubmissionState::Merged, [20, 0, 3, 1, 1]),
            (2, SubmissionState::Merged, [20, 0, 2, 2, 1]),
        ] {
            forge.state().opened[closed].thread.state = state;
            world.wait(TimeDelta::minutes(6));
            service.do_due_jobs().await.unwrap();
            assert_eq!(states(world).await, expected);
        }
        world.wait(TimeDelta::hours(24));
        service.do_due_jobs().await.unwrap();
        assert_eq!(forge.state().opened.iter().skip(3).map(|it| it.finding).collect::<Vec<_>>(), ids[3..6]);
        let upstream = service.report(&world.admin, &Default::default()).await.unwrap().totals.results.upstream;
        assert_eq!((upstream.filed, upstream.merged, upstream.closed_unmerged, upstream.open), (6, 2, 1, 3));
    }

    async fn each_hold_is_lifted_by_its_remedy(world) {
        let report = with(bug("head"), json!({ "patch": patch(0), "argument": "An attacker can empty any list that the program holds in memory." }));
        let ([id], service, admin) = (world.report([report]).await, &world.service, &world.admin);
        service.set_policy(admin, "lib", &from(json!({ "sign_off": true, "min_score": 0, "title_format": "fix({module}): {title}" }))).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted", "security", "test", "evidence", "description", "description"]);

        let pitch = json!({ "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]", "security": false });
        service.set_pitch(admin, id, from(pitch)).await.unwrap();
        let describe = async |body: &str, attested: bool| {
            let description = json!({ "title": "Keep every item", "body": body, "attested": attested, "signed_off_by": "Dev <dev@example.org>" });
            service.set_description(admin, id, from(description)).await
        };
        assert!(refusal(describe("Mine.", false).await).1.contains("attest"));
        let lifted = refusal(describe("Hello! I saw that an attacker CAN empty any list, that the program holds.", true).await);
        assert!(lifted.1.contains("an attacker can empty any list that the"), "{lifted:?}");
        describe("The slice ended one short.", true).await.unwrap();

        world.accept(id).await;
        let edited = service.edit_fix(admin, id, from(fix(1))).await.unwrap();
        assert_eq!((edited.notices.len(), world.stage(id).await), (1, Stage::Unreviewed));
        let stale = service.decide(admin, id, &from(json!({ "decision": "accepted", "fix_version": 0 }))).await;
        assert_eq!(refusal(stale).0, 409);
        world.accept(id).await;
        assert_eq!(world.holds(id).await, ["evidence"]);
        assert_eq!(refusal(service.export_submission(admin, id).await).0, 409);

        // A worker cannot pass off other lines as the repair of what was accepted.
        let swapped = Some(Placement::Applied { clean: patch(1).replace("new", "evil"), repairs: Vec::new() });
        service.add_replay(admin, id, Evidence { patch: swapped.clone(), ..evidence(1, "failed") }).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted"]);
        world.prove(id, 1).await;
        world.accept(id).await;
        service.add_replay(admin, id, Evidence { patch: swapped, ..evidence(1, "failed") }).await.unwrap();
        assert_eq!(world.holds(id).await, ["no_forge"]);

        let export = service.export_submission(admin, id).await.unwrap();
        let mail = export.patch.unwrap();
        assert_eq!(export.title, "fix(lib): Keep every item");
        assert!(mail.contains("short.\n\nAssisted-by: an AI agent\nSigned-off-by: Dev <dev@example.org>\n---\n") && mail.contains("+new 1"), "{mail}");

        world.set_policy(json!({ "min_score": 0 })).await;
        service.set_description(admin, id, from(json!({ "title": "Keep all", "body": "One short.", "attested": true }))).await.unwrap();
        service.set_forge(admin, "lib", from(json!({ "author": "Team <team@example.org>" }))).await.unwrap();
        assert!(service.export_submission(admin, id).await.unwrap().patch.unwrap().contains("From: Team <team@example.org>\n"));

        world.set_policy(json!({ "max_diff_lines": 1, "min_score": 15, "channel": "nothing" })).await;
        world.reject(admin, id, "contrived_input").await.unwrap();
        assert_eq!(world.holds(id).await, ["rejected", "policy", "policy", "policy"]);
    }

    async fn an_issue_goes_first_or_alone_where_the_policy_says_so(world) {
        let [first, alone] = world.report([mendable("head"), with(bug("tail"), json!({ "title": "@everyone fixes #1" }))]).await;
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({ "issue_first": true, "max_open": 1, "assisted_by": "forbidden" })).await;
        world.prove(first, 0).await;
        world.accept(first).await;
        service.do_due_jobs().await.unwrap();
        world.set_policy(json!({ "channel": "issues" })).await;
        world.accept(alone).await;
        service.do_due_jobs().await.unwrap();

        let parcels: Vec<_> = forge.state().opened.iter().map(|it| it.parcel.clone()).collect();
        assert_eq!(parcels.iter().map(|it| it.kind).collect::<Vec<_>>(), [ThreadKind::Issue, ThreadKind::PullRequest, ThreadKind::Issue]);
        assert!(parcels[1].body.contains("Fixes https://forge.invalid/org/lib/issues/1"));
        assert_eq!(parcels[1].commit.as_ref().unwrap().message, "head drops the last item\n");
        assert_eq!(parcels[2].title, "@ everyone fixes # 1");
        assert!(parcels.iter().all(|it| it.body.ends_with("the fix and the test.")));
    }

    async fn who_asks_for_an_issue_gets_no_pull_request_until_they_ask_for_that(world) {
        let [id] = world.report([mendable("head")]).await;
        let (service, forge) = hosted(world).await;
        world.prove(id, 0).await;
        for (channel, accepts, opened) in [("issues", true, 1), ("pull_requests", false, 1), ("pull_requests", true, 2)] {
            world.set_policy(json!({ "channel": channel })).await;
            if accepts {
                world.accept(id).await;
            }
            service.do_due_jobs().await.unwrap();
            assert_eq!(forge.open_count(), opened);
        }
    }

    async fn neither_a_sign_off_nor_evidence_passes_to_another_patch(world) {
        let ([id], service, admin) = (world.report([mendable("head")]).await, &world.service, &world.admin);
        world.set_policy(json!({ "sign_off": true })).await;
        let signed = json!({ "title": "Keep every item", "body": "One short.", "signed_off_by": "Dev <dev@example.org>" });
        service.set_description(&world.actor("dev", Role::Reviewer, None).await, id, from(signed)).await.unwrap();
        service.edit_fix(admin, id, from(fix(1))).await.unwrap();

        let misplaced = Some(Placement::Applied { clean: patch(1).replace("lib.py", "old.py"), repairs: Vec::new() });
        let failing = evidence(1, "failed");
        service.add_replay(admin, id, Evidence { patch: misplaced, after: failing.before.clone(), ..failing }).await.unwrap();
        world.accept(id).await;
        world.prove(id, 1).await;
        assert_eq!(world.holds(id).await, ["evidence", "description"]);
    }

    async fn linking_an_imported_outcome_keeps_it(world) {
        let submission = json!({ "state": "closed", "url": "https://elsewhere.invalid/lib/pull/7", "answer": "No.", "reason": "too_many" });
        let [id] = world.report([with(bug("head"), json!({ "submission": submission }))]).await;
        world.service.link_submission(&world.admin, id, &from(json!({ "url": submission["url"] }))).await.unwrap();
        assert_eq!((world.row(id).await.facts.submission.unwrap().value, states(world).await), (from(submission), [0, 0, 0, 0, 1]));
    }

    async fn the_forge_is_not_asked_about_a_security_problem(world) {
        let [id] = world.report([with(bug("head"), json!({ "title": "SQL injection" }))]).await;
        let (service, _) = hosted(world).await;
        world.confirm(&world.admin, id).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(service.dossier(&world.admin, id).await.unwrap().earlier_threads, None);
    }

    async fn a_rate_limit_quiets_every_job_of_the_forge(world) {
        let ids = world.report(["head", "tail"].map(mendable)).await;
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({})).await;
        for id in ids {
            world.prove(id, 0).await;
            world.accept(id).await;
        }
        forge.state().fault = Some((Point::Found, Fault::Limited));
        for (minutes, calls) in [(0, 1), (9, 1), (2, 3)] {
            world.wait(TimeDelta::minutes(minutes));
            service.do_due_jobs().await.unwrap();
            assert_eq!(forge.state().calls, calls);
        }
        assert_eq!(forge.open_count(), 2);
    }

    async fn a_closing_comes_home_with_its_reason_and_warns_the_next_reviewer(world) {
        let ([id], admin) = (world.report([mendable("head")]).await, &world.admin);
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({})).await;
        world.prove(id, 0).await;
        world.accept(id).await;
        service.do_due_jobs().await.unwrap();
        let at = "2026-06-01T03:00:00Z".parse().unwrap();
        forge.state().opened[0].remarks.push(Remark { key: "1".into(), by: "owner".into(), at, text: "Callers rely on it.".into() });
        forge.state().opened[0].thread.state = SubmissionState::Closed;

        let body = br#"{"action": "closed", "pull_request": {"number": 1, "merged": true}}"#;
        assert_eq!(refusal(service.take_forge_webhook("lib", body, &sign("guess", body)).await).0, 403);
        for _ in 0..2 {
            service.take_forge_webhook("lib", body, &sign(WEBHOOK_SECRET, body)).await.unwrap();
            service.do_due_jobs().await.unwrap();
        }
        let history = service.dossier(admin, id).await.unwrap().history;
        assert_eq!(history.iter().filter(|event| event.by == "owner (upstream)").count(), 1);
        let url = "https://forge.invalid/org/lib/pull/1/files";
        service.link_submission(admin, id, &from(json!({ "url": url, "reason": "breaks_compatibility" }))).await.unwrap();
        world.accept(id).await;
        service.do_due_jobs().await.unwrap();
        let upstream = service.report(admin, &Default::default()).await.unwrap().totals.results.upstream;
        assert_eq!((upstream.refusals[&Reason::BreaksCompatibility], upstream.median_hours_to_first_answer), (1, Some(3.0)));
        assert_eq!(states(world).await, [0, 0, 0, 0, 1]);

        let [other] = world.report([json!({ "title": "Unicode keys raise KeyError", "target": "lib.head", "failing_input": "key='é'" })]).await;
        world.confirm(admin, other).await.unwrap();
        service.do_due_jobs().await.unwrap();
        let dossier = service.dossier(admin, other).await.unwrap();
        assert_eq!(dossier.refused_alike.iter().map(|it| (it.finding.id, it.note.as_deref())).collect::<Vec<_>>(), [(id, Some("Callers rely on it."))]);
        assert_eq!(dossier.earlier_threads.unwrap().threads[0].number, 1);
    }

    async fn what_was_filed_elsewhere_is_not_sent_and_counts_as_open(world) {
        let ([linked, twin, other], admin) = (world.report(["head", "head", "tail"].map(mendable)).await, &world.admin);
        world.set_policy(json!({ "max_open": 1 })).await;
        let link = async |request| world.service.link_submission(admin, linked, &from(request)).await;
        assert_eq!(refusal(link(json!({ "url": "javascript:alert(1)" })).await).0, 422);
        link(json!({ "url": "https://elsewhere.invalid/lib/pull/7" })).await.unwrap();
        for id in [twin, other] {
            world.prove(id, 0).await;
            world.accept(id).await;
        }
        assert_eq!([world.holds(twin).await, world.holds(other).await], [["already_sent"], ["pace"]]);
        link(json!({ "url": "https://elsewhere.invalid/lib/pull/7", "state": "merged" })).await.unwrap();
        assert_eq!((world.stage(twin).await, world.holds(other).await), (Stage::Merged, vec!["no_forge".to_owned()]));
    }

    async fn a_token_is_never_given_back_and_never_follows_to_another_host(world) {
        world.report([bug("head")]).await;
        let (service, _) = hosted(world).await;
        let settings = service.settings(&world.admin, "lib").await.unwrap();
        assert!(settings.forge.has_token && !json!(settings).to_string().contains("forge-token"));
        assert!(service.set_forge(&world.admin, "lib", settings.forge.clone()).await.unwrap().forge.has_webhook_secret);
        let moved = with(json!(settings.forge), json!({ "url": "https://thief.invalid" }));
        assert_eq!(refusal(service.set_forge(&world.admin, "lib", from(moved)).await).0, 422);
    }

    async fn announcements_are_signed_and_retried_and_keep_security_titles_back(world) {
        let findings = [with(bug("head"), json!({ "title": "<!channel> & co" })), with(bug("tail"), json!({ "title": "SQL injection" }))];
        let ([plain, secret], service, admin) = (world.report(findings).await, &world.service, &world.admin);
        let (ours, slack) = (Fake::start().await, Fake::start().await);
        let hook = service.add_hook(admin, from(json!({ "url": format!("{}/hidden", ours.url), "form": "json" }))).await.unwrap();
        service.add_hook(admin, from(json!({ "url": slack.url, "form": "slack", "repo": "lib" }))).await.unwrap();
        ours.answer(500, &[], &json!({}));
        for id in [plain, secret] {
            world.accept(id).await;
        }
        service.do_due_jobs().await.unwrap();
        let listed = json!(service.hooks(admin).await.unwrap()).to_string();
        assert!(listed.contains("answered 500") && !listed.contains("hidden"), "{listed}");
        world.wait(TimeDelta::minutes(1));
        service.do_due_jobs().await.unwrap();

        let heard = ours.heard();
        assert!(heard.iter().all(|it| it.headers["x-casebook-signature-256"] == sign(&hook.secret.0, it.body.as_bytes())));
        assert_eq!((heard.len(), &heard[0].headers["x-casebook-delivery"]), (3, &heard[2].headers["x-casebook-delivery"]));
        assert!(heard[1].body.contains(r#""title":null"#));
        assert!(slack.heard()[0].body.contains("&lt;!channel&gt; &amp; co"));
    }
}
