use casebook_service::{PageRequest, export};
use serde_json::json;

use crate::world::{bug, refusal, run, with};

stories! {
    async fn both_databases_find_the_same(world) {
        let crash = json!({ "types": ["crash", "logic"], "severity": "high", "argument": "The round-trip of Größe_100% overflows at 1e5." });
        let [a, b] = world.report([with(bug("first"), crash), with(bug("second"), json!({ "argument": "A trip round the world." }))]).await;
        for (query, expected) in [
            ("\"round trip\"", vec![a]),
            ("round trip", vec![a, b]),
            ("-\"round trip\"", vec![b]),
            ("overfl*", vec![a]),
            ("overfl", vec![]),
            ("Overflows: at == 1e5", vec![a]),
            ("2", vec![b]),
            ("100", vec![a]),
            ("GRÖßE 1e5", vec![a]),
            ("type:crash severity:high,low repo:LIB is:unreviewed", vec![a]),
            ("-severity:high", vec![b]),
            ("target:SECOND", vec![b]),
            ("target:%", vec![]),
            ("impact:>=4 score:1..15", vec![a]),
            ("sort:newest", vec![b, a]),
            ("assignee:none -assignee:me", vec![a, b]),
            ("OR NEAR x';DROP", vec![]),
        ] {
            assert_eq!(world.search(query).await, expected, "{query}");
        }
        assert_eq!(refusal(world.service.findings().list_all(&world.admin, "colour:red", false).await).0, 400);
    }

    async fn a_group_is_shown_by_its_best_match(world) {
        let theirs = |value: f64| json!({ "imported_scores": [{ "name": "theirs", "value": value }] });
        let best = with(with(bug("first"), json!({ "script": "import lib" })), theirs(1.0));
        let [best, plain, other] = world.report([best, with(bug("first"), theirs(9.5)), bug("second")]).await;
        for (query, expected) in [("", [best, other]), ("-import", [plain, other]), ("sort:imported.theirs", [plain, other])] {
            let rows = world.service.findings().list_all(&world.admin, query, true).await.unwrap();
            assert_eq!(rows.iter().map(|row| row.id).collect::<Vec<_>>(), expected, "{query}");
            assert_eq!(world.service.findings().count(&world.admin, query, true).await.unwrap(), 2);
        }
    }

    async fn pages_skip_nothing_while_verdicts_shrink_the_list(world) {
        let all = world.upload(run("a", (0..7).map(|index| bug(&format!("function{index}"))))).await.finding_ids;
        let mut request = PageRequest { query: "is:open".into(), grouped: true, after: None, limit: 3 };
        let mut seen = Vec::new();
        for _ in 0..3 {
            let before = world.service.statements();
            let page = world.service.findings().list(&world.admin, &request).await.unwrap();
            assert!(world.service.statements() - before <= 3);
            for row in page.rows {
                world.confirm(&world.admin, row.id).await.unwrap();
                seen.push(row.id);
            }
            request.after = page.next;
        }
        assert_eq!((seen, request.after), (all, None));
    }

    async fn words_find_the_same_whether_common_or_rare(world) {
        // Three reports of each bug, whose scores and words vary.
        let report = |n: usize| {
            let words = [("always", 1), ("often", 2), ("some times", 5), ("seldom", 53)].map(|(word, step)| if n.is_multiple_of(step) { word } else { "" });
            let severity = ["low", "high", "medium", "low", "low", "high", "low"][n % 7];
            with(bug(&format!("function{}", n % 60)), json!({ "id": n.to_string(), "argument": words.join(" "), "severity": severity }))
        };
        let ids = world.upload(run("a", (0..180).map(report))).await.finding_ids;
        for id in world.search("").await.into_iter().step_by(9).take(6) {
            world.confirm(&world.admin, id).await.unwrap();
        }
        let store = casebook_store::Store::open(&world.url).await.unwrap();
        for (words, holds) in [
            ("always", (|_| true) as fn(usize) -> bool),
            ("often", |n| n % 2 == 0),
            ("oft* -seldom", |n| n % 2 == 0 && n % 53 != 0),
            ("-often", |n| n % 2 != 0),
            ("\"some times\"", |n| n % 5 == 0),
            ("seldom", |n| n % 53 == 0),
            ("-always", |_| false),
        ] {
            for (others, grouped) in [("", true), ("", false), ("is:open", true), ("is:confirmed", false), ("severity:low", true)] {
                let (mut expected, mut groups) = (world.service.findings().list_all(&world.admin, others, false).await.unwrap(), std::collections::HashSet::new());
                expected.retain(|row| holds(ids.iter().position(|id| *id == row.id).unwrap()) && (groups.insert(row.group) || !grouped));
                let (mut request, mut seen) = (PageRequest { query: format!("{words} {others}"), grouped, after: None, limit: 4 }, Vec::new());
                loop {
                    let page = world.service.findings().list(&world.admin, &request).await.unwrap();
                    seen.extend(page.rows.iter().map(|row| row.id));
                    request.after = page.next;
                    if request.after.is_none() { break }
                }
                assert_eq!(seen, Vec::from_iter(expected.iter().map(|row| row.id)), "{request:?}");
                let search = casebook_store::Search { query: &request.query.parse().unwrap(), scope: &casebook_model::access::Scope::All, searcher: &Default::default(), grouped };
                for enough in [3, 20, 1_000] {
                    assert_eq!(store.read().await.unwrap().count(search, enough).await.unwrap(), enough.min(seen.len() as i64), "{request:?}");
                }
            }
        }
        store.close().await;
    }

    async fn views_are_personal_and_checked(world) {
        let other = world.actor("other", casebook_model::access::Role::Viewer, None).await;
        assert_eq!(refusal(world.service.findings().save_view(&other, "Bad", "score:x", false).await).0, 400);
        let view = world.service.findings().save_view(&other, "Crashes", "type:crash", true).await.unwrap();
        assert_eq!(refusal(world.service.findings().remove_view(&world.admin, view.id).await).0, 404);
        assert_eq!((world.service.findings().views(&other).await.unwrap(), world.service.findings().views(&world.admin).await.unwrap()), (vec![view], vec![]));
    }

    async fn adding_a_view_replaces_none(world) {
        let (findings, admin) = (world.service.findings(), &world.admin);
        let view = findings.add_view(admin, "Mine", "type:crash", false).await.unwrap();
        assert_eq!(findings.add_view(admin, "Mine", "type:crash", false).await.unwrap(), view);
        for (query, each) in [("type:logic", false), ("type:crash", true)] {
            assert!(refusal(findings.add_view(admin, " Mine", query, each).await).1.contains("already"));
        }
        assert_eq!(findings.views(admin).await.unwrap(), [view]);
    }

    async fn a_formula_in_a_report_is_text_in_the_csv(world) {
        world.report([json!({ "title": "=HYPERLINK(\"x\")", "failing_input": "-1" })]).await;
        let csv = export::findings(&world.service.findings().list_all(&world.admin, "", false).await.unwrap()).to_csv();
        assert!(String::from_utf8(csv).unwrap().contains(r#"1,lib,"'=HYPERLINK(""x"")",,'-1,"#));
    }
}
