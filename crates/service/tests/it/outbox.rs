use casebook_api::{upstream::OutboxState, versions};
use casebook_forge::signature::sign;
use casebook_model::{
    access::{Actor, Role},
    findings::review::{Reason, Stage, SubmissionState},
    proof::{Evidence, Placement},
    upstream::ThreadKind,
};
use casebook_service::Error;
use chrono::TimeDelta;
use serde_json::json;

use crate::{
    fake::Fake,
    forge::{Fault, Point, WEBHOOK_SECRET, fix, hosted, mendable, patch},
    replays::{evidence, ready},
    world::{World, bug, from, refusal, run, with},
};

async fn states(world: &World) -> [usize; 5] {
    let outbox = world.service.upstream().outbox(&world.admin, None).await.unwrap();
    let (mut paged, mut after) = (Vec::new(), None);
    while paged.len() < outbox.len() {
        let page = world.service.upstream().outbox_page(&world.admin, None, after.as_deref(), 2).await.unwrap();
        paged.extend(page.lines);
        after = page.next;
    }
    paged.sort_by_key(|it| it.state);
    assert_eq!((&paged, after), (&outbox, None));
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
        let upstream = service.reports().report(&world.admin, &Default::default()).await.unwrap().totals.results.upstream;
        assert_eq!((upstream.filed, upstream.merged, upstream.closed_unmerged, upstream.open), (6, 2, 1, 3));
    }

    async fn each_hold_is_lifted_by_its_remedy(world) {
        let report = with(bug("head"), json!({ "patch": patch(0), "argument": "An attacker can empty any list that the program holds in memory." }));
        let ([id], service, admin) = (world.report([report]).await, &world.service, &world.admin);
        service.repos().set_policy(admin, "lib", &from(json!({ "sign_off": true, "min_score": 0, "title_format": "fix({module}): {title}" }))).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted", "security", "test", "evidence", "description", "description"]);

        let pitch = json!({ "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]", "security": false });
        service.write_ups().set_summary(admin, id, from(pitch)).await.unwrap();
        let describe = async |body: &str, attested: bool| {
            let description = json!({ "title": "Keep every item", "body": body, "attested": attested, "signed_off_by": "Dev <dev@example.org>" });
            service.write_ups().set_description(admin, id, from(description)).await
        };
        assert!(refusal(describe("Mine.", false).await).1.contains("attest"));
        let lifted = refusal(describe("Hello! I saw that an attacker CAN empty any list, that the program holds.", true).await);
        assert!(lifted.1.contains("an attacker can empty any list that the"), "{lifted:?}");
        describe("The slice ended one short.", true).await.unwrap();

        world.accept(id).await;
        let edited = service.proof().edit_fix(admin, id, from(fix(1))).await.unwrap();
        assert_eq!((edited.notices.len(), world.stage(id).await), (1, Stage::Accepted));
        let stale = service.review().decide(admin, id, &from(json!({ "decision": "accepted", "fix_version": 0 }))).await;
        assert_eq!(refusal(stale).0, 409);
        world.accept(id).await;
        assert_eq!(world.holds(id).await, ["evidence"]);
        assert_eq!(refusal(service.upstream().export_submission(admin, id).await).0, 409);

        // A worker cannot pass off other lines as the repair of what was accepted.
        let swapped = Some(Placement::Applied { clean: patch(1).replace("new", "evil"), repairs: Vec::new() });
        service.proof().add_replay(admin, id, ready(Evidence { patch: swapped.clone(), ..evidence(1, "failed") })).await.unwrap();
        assert_eq!(world.holds(id).await, ["not_accepted"]);
        world.prove(id, 1).await;
        world.accept(id).await;
        service.proof().add_replay(admin, id, ready(Evidence { patch: swapped, ..evidence(1, "failed") })).await.unwrap();
        assert_eq!(world.holds(id).await, ["no_forge"]);

        let export = service.upstream().export_submission(admin, id).await.unwrap();
        let mail = export.patch.unwrap();
        assert_eq!(export.title, "fix(lib): Keep every item");
        assert!(mail.contains("short.\n\nAssisted-by: an AI agent\nSigned-off-by: Dev <dev@example.org>\n---\n") && mail.contains("+new 1"), "{mail}");

        world.set_policy(json!({ "min_score": 0 })).await;
        service.write_ups().set_description(admin, id, from(json!({ "title": "Keep all", "body": "One short.", "attested": true }))).await.unwrap();
        service.upstream().set_forge(admin, "lib", from(json!({ "author": "Team <team@example.org>" }))).await.unwrap();
        assert!(service.upstream().export_submission(admin, id).await.unwrap().patch.unwrap().contains("From: Team <team@example.org>\n"));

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
        assert!(parcels[1].body.contains("Fixes #1"));
        assert_eq!(parcels[1].commit.as_ref().unwrap().message, "Fix: head drops the last item\n\nThe final element is missing from the result.\n");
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
        service.write_ups().set_description(&world.actor("dev", Role::Reviewer, None).await, id, from(signed)).await.unwrap();
        service.proof().edit_fix(admin, id, from(fix(1))).await.unwrap();

        let misplaced = Some(Placement::Applied { clean: patch(1).replace("lib.py", "old.py"), repairs: Vec::new() });
        let failing = evidence(1, "failed");
        service.proof().add_replay(admin, id, Evidence { patch: misplaced, after: failing.before.clone(), ..failing }).await.unwrap();
        world.accept(id).await;
        world.prove(id, 1).await;
        assert_eq!(world.holds(id).await, ["not_accepted", "description"]);
    }

    async fn linking_an_imported_outcome_keeps_it(world) {
        let submission = json!({ "state": "closed", "url": "https://elsewhere.invalid/lib/pull/7", "answer": "No.", "reason": "too_many" });
        let [id] = world.report([with(bug("head"), json!({ "submission": submission }))]).await;
        world.service.upstream().link_submission(&world.admin, id, &from(json!({ "url": submission["url"] }))).await.unwrap();
        assert_eq!((world.row(id).await.facts.submission.unwrap().value, states(world).await), (from(submission), [0, 0, 0, 0, 1]));
    }

    async fn unlinking_brings_back_what_was_there_before(world) {
        let submission = json!({ "state": "closed", "url": "https://elsewhere.invalid/lib/pull/7" });
        let ([id], service, admin) = (world.report([with(bug("head"), json!({ "submission": submission }))]).await, &world.service, &world.admin);
        let url = |number: i64| format!("https://elsewhere.invalid/lib/pull/{number}");
        for number in [8, 9, 10] {
            service.upstream().link_submission(admin, id, &from(json!({ "url": url(number) }))).await.unwrap();
        }
        for (gone, speaks) in [(10, 9), (8, 9), (9, 7)] {
            service.upstream().unlink_submission(admin, id, &url(gone)).await.unwrap();
            assert_eq!(world.row(id).await.facts.submission.unwrap().value.url, Some(url(speaks)));
        }
        assert_eq!((world.stage(id).await, states(world).await), (Stage::Closed, [0; 5]));
        assert_eq!(refusal(service.upstream().unlink_submission(admin, id, &url(9)).await).0, 404);
    }

    async fn an_edit_after_acceptance_is_announced_and_then_held_in_the_outbox(world) {
        let ([id], service) = (world.report([with(bug("head"), json!({ "patch": "-old\n+new 0\n", "regression_test": fix(0)["test"] }))]).await, &world.service);
        world.set_policy(json!({})).await;
        world.write_up(id).await;
        world.prove(id, 0).await;
        world.accept(id).await;
        let mut reader = Actor { seen: Some(vec![versions::fix(id, 0)]), ..world.admin.clone() };
        // The editor shows the patch as replay placed it.
        assert!(service.proof().edit_fix(&reader, id, from(fix(0))).await.unwrap().summary.contains("unchanged"));
        assert_eq!(world.holds(id).await, ["no_forge"]);

        let Err(Error::Unseen(warning)) = service.proof().edit_fix(&reader, id, from(fix(1))).await else { panic!("no warning") };
        assert!(warning.message.contains("accepted version 0"), "{warning}");
        reader.seen.as_mut().unwrap().push(warning.version);
        service.proof().edit_fix(&reader, id, from(fix(1))).await.unwrap();
        let held = service.upstream().outbox(&world.admin, None).await.unwrap().remove(0);
        assert!(held.holds[0].why.contains("edited since, to version 1"), "{held:?}");
        assert_eq!(service.offers().list(&world.admin, None).await.unwrap().ready.len(), 1);
    }

    async fn a_send_that_fails_is_held_and_gives_up_its_place(world) {
        let ids = world.report(["head", "tail"].map(mendable)).await;
        let (service, forge) = hosted(world).await;
        world.set_policy(json!({ "max_open": 1 })).await;
        for id in ids {
            world.prove(id, 0).await;
            world.accept(id).await;
        }
        forge.state().fault = Some((Point::Pushed, Fault::Refused));
        service.do_due_jobs().await.unwrap();
        world.poll(&service).await;
        assert_eq!((states(world).await, world.holds(ids[0]).await), ([1, 0, 1, 0, 0], vec!["failed".to_owned()]));
        service.jobs().request_job(&world.admin, ids[0], from(json!("send"))).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!((forge.open_count(), world.holds(ids[0]).await), (1, vec!["pace".to_owned()]));
    }

    async fn the_pull_request_takes_the_projects_template_changelog_and_test_file(world) {
        let ([id], admin) = (world.report([mendable("head")]).await, &world.admin);
        let (service, forge) = hosted(world).await;
        forge.state().project = from(json!({
            "template": "## Summary\n<!-- Say why -->\n\n- [x] I signed the CLA\n- [ ] Tests pass\n",
            "changelog": { "kind": "file", "path": "CHANGES.md", "head": "# Unreleased\n\n- Older\n\n# 1.0\n" },
            "test_paths": ["tests/test_new.py", "tests/lib.js"],
        }));
        service.upstream().set_forge(admin, "lib", service.repos().settings(admin, "lib").await.unwrap().forge).await.unwrap();
        service.do_due_jobs().await.unwrap();
        world.set_policy(json!({ "human_description": true })).await;
        world.prove(id, 0).await;
        assert_eq!(world.holds(id).await, ["not_accepted", "test", "description"]);

        let joined = "diff --git a/tests/test_new.py b/tests/test_new.py\n--- a/tests/test_new.py\n+++ b/tests/test_new.py\n@@ -1 +1,2 @@\n a\n+b\n";
        let fitted = patch(0).replace("/lib.py", "/src/lib.py");
        let fitting = from(json!({ "source": "1.0", "patch": fitted, "test": { "place": "joined", "path": "tests/test_new.py", "patch": joined } }));
        let placed = Some(Placement::Applied { clean: patch(0), repairs: Vec::new() });
        service.proof().add_replay(admin, id, ready(Evidence { patch: placed, fitting, ..evidence(0, "failed") })).await.unwrap();
        let pitch = json!({
            "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]",
            "attested": true, "changelog": "Keep the last item.", "ticked": ["Tests pass"],
        });
        service.write_ups().set_summary(admin, id, from(pitch)).await.unwrap();
        world.accept(id).await;
        service.do_due_jobs().await.unwrap();
        let parcel = forge.state().opened[0].parcel.clone();
        assert!(parcel.body.starts_with("## Summary\n\nOne item goes missing.") && parcel.body.contains("- [ ] I signed the CLA\n- [x] Tests pass"), "{}", parcel.body);
        let commit = parcel.commit.unwrap();
        assert!(commit.test.is_none() && commit.patch.starts_with(&(fitted + joined)) && commit.patch.contains("+- Keep the last item.\n - Older"), "{commit:?}");

        let named = json!({ "patch": patch(1), "test": { "path": "tests/lib.js", "code": "1" } });
        let saved = service.proof().edit_fix(admin, id, from(named)).await.unwrap();
        assert!(saved.notices.contains(&"`tests/lib.js` exists in the project, so replay will try to add the test to it.".into()));
    }

    async fn an_issue_to_copy_needs_no_acceptance_and_warns_of_a_security_problem(world) {
        let [plain, secret] = world.report([bug("head"), with(bug("tail"), json!({ "title": "SQL injection, @all" }))]).await;
        world.write_up(plain).await;
        let [plain, secret] = [world.service.upstream().issue_text(&world.admin, plain).await.unwrap(), world.service.upstream().issue_text(&world.admin, secret).await.unwrap()];
        assert_eq!((plain.title.as_str(), plain.warnings.len(), plain.body.contains("head([1])")), ("One item goes missing", 0, true));
        assert_eq!((secret.title.as_str(), secret.warnings[0].contains("security")), ("SQL injection, @ all", true));
    }

    async fn the_forge_is_not_asked_about_a_security_problem(world) {
        let [id] = world.report([with(bug("head"), json!({ "title": "SQL injection" }))]).await;
        let (service, _) = hosted(world).await;
        world.confirm(&world.admin, id).await.unwrap();
        service.do_due_jobs().await.unwrap();
        assert_eq!(service.findings().detail(&world.admin, id).await.unwrap().earlier_threads, None);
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
        forge.remark(1, at, "Callers rely on it.", true);
        forge.state().opened[0].thread.state = SubmissionState::Closed;

        let body = br#"{"action": "closed", "pull_request": {"number": 1, "merged": true}}"#;
        assert_eq!(refusal(service.upstream().take_forge_webhook("lib", body, &sign("guess", body)).await).0, 403);
        for _ in 0..2 {
            service.upstream().take_forge_webhook("lib", body, &sign(WEBHOOK_SECRET, body)).await.unwrap();
            service.do_due_jobs().await.unwrap();
        }
        let history = service.findings().detail(admin, id).await.unwrap().history;
        assert_eq!(history.iter().filter(|event| event.by == "owner (upstream)").count(), 1);
        let url = "https://forge.invalid/org/lib/pull/1/files";
        service.upstream().link_submission(admin, id, &from(json!({ "url": url, "reason": "breaks_compatibility" }))).await.unwrap();
        assert!(world.accept(id).await.notices[0].contains("nothing is sent twice"));
        service.do_due_jobs().await.unwrap();
        let upstream = service.reports().report(admin, &Default::default()).await.unwrap().totals.results.upstream;
        assert_eq!((upstream.refusals[&Reason::BreaksCompatibility], upstream.median_hours_to_first_answer), (1, Some(3.0)));
        assert_eq!(states(world).await, [0, 0, 0, 0, 1]);

        let [other] = world.report([json!({ "title": "Unicode keys raise KeyError", "target": "lib.head", "failing_input": "key='é'" })]).await;
        world.confirm(admin, other).await.unwrap();
        service.do_due_jobs().await.unwrap();
        let detail = service.findings().detail(admin, other).await.unwrap();
        assert_eq!(detail.refused_alike.iter().map(|it| (it.finding.id, it.note.as_deref())).collect::<Vec<_>>(), [(id, Some("Callers rely on it."))]);
        assert_eq!(detail.earlier_threads.unwrap().threads[0].number, 1);
    }

    async fn what_was_filed_elsewhere_is_not_sent_and_counts_as_open(world) {
        let ([linked, twin, other], admin) = (world.report(["head", "head", "tail"].map(mendable)).await, &world.admin);
        world.set_policy(json!({ "max_open": 1 })).await;
        let link = async |request| world.service.upstream().link_submission(admin, linked, &from(request)).await;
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

    async fn announcements_are_signed_and_retried_and_keep_security_titles_back(world) {
        let findings = [with(bug("head"), json!({ "title": "<!channel> & co" })), with(bug("tail"), json!({ "title": "SQL injection" }))];
        let ([plain, secret], service, admin) = (world.report(findings).await, &world.service, &world.admin);
        let (ours, slack) = (Fake::start().await, Fake::start().await);
        let hook = service.hooks().add_hook(admin, from(json!({ "url": format!("{}/hidden", ours.url), "form": "json" }))).await.unwrap();
        service.hooks().add_hook(admin, from(json!({ "url": slack.url, "form": "slack", "repo": "lib" }))).await.unwrap();
        ours.answer(500, &[], &json!({}));
        for id in [plain, secret] {
            world.accept(id).await;
        }
        service.do_due_jobs().await.unwrap();
        let listed = json!(service.hooks().list(admin).await.unwrap()).to_string();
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
