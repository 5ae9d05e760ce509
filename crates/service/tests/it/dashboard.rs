use casebook_api::inbox::Milestone;
use casebook_model::{
    findings::score::Dimension,
    money::Usd,
    reports::{Filter, PeriodLength, PeriodSums, Report},
};
use chrono::TimeDelta;
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::{
    proofs::proof,
    replays::patched,
    world::{World, bug, from, run, with},
};

async fn report(world: &World, filter: Value) -> Report {
    world.service.reports().report(&world.admin, &from::<Filter>(filter)).await.unwrap()
}

async fn count(world: &World, query: &str, grouped: bool) -> i64 {
    world.service.findings().count(&world.admin, query, grouped).await.unwrap()
}

stories! {
    async fn a_period_is_as_short_as_the_range_allows_and_unknown_stays_unknown(world) {
        let dated = |id: &str, at: &str, more: Value| with(with(run(id, [bug("head")]), json!({ "started_at": at })), more);
        world.upload(dated("a", "2026-03-02T10:59:59Z", json!({ "spend": [{ "cost_usd": 1.5 }] }))).await;
        world.upload(dated("b", "2026-03-02T12:00:00Z", json!({}))).await;
        world.upload(run("undated", [bug("tail")])).await;

        let series = report(world, json!({})).await.over_time;
        let first = PeriodSums { runs: 1, cost_usd: Some(from(json!(1.5))), cases: None, findings: 1, new_groups: 1, ..PeriodSums::default() };
        let again = PeriodSums { cost_usd: None, new_groups: 0, ..first };
        assert_eq!(series.period_length, PeriodLength::Hour);
        assert_eq!(Vec::from_iter(series.periods.iter().map(|it| it.sums)), [first, PeriodSums::default(), again]);
        assert_eq!(series.undated, PeriodSums { cost_usd: None, ..first });
        assert_eq!(count(world, "from:2026-03-02T10 to:2026-03-02T10", false).await, 1);
        assert_eq!(count(world, "from:2026-03-02T11 to:2026-03-02T11", false).await, 0);

        for (first_day, length, periods) in [
            ("2026-03-01", PeriodLength::Day, 31),
            ("2025-12-01", PeriodLength::Week, 18),
            ("2023-01-15", PeriodLength::Month, 39),
            ("2001-01-01", PeriodLength::Year, 26),
            ("0001-01-01", PeriodLength::Year, 1),
        ] {
            let series = report(world, json!({ "from": first_day, "to": "2026-03-31" })).await.over_time;
            assert_eq!((series.period_length, series.periods.len()), (length, periods), "from {first_day}");
        }
    }

    async fn the_charts_add_up_to_the_totals_and_each_bar_to_its_search(world) {
        let runs = prop::collection::vec((0..3_000_i64, 0..3_u8, prop::option::of(1..900_u32), prop::collection::vec(0..12_u8, 0..3)), 60);
        let runs = runs.new_tree(&mut TestRunner::deterministic()).unwrap().current();
        for (id, (hours, place, cents, functions)) in runs.into_iter().enumerate() {
            let findings = functions.iter().enumerate().map(|(nth, name)| with(bug(&format!("f{name}")), json!({ "id": nth.to_string() })));
            let more = json!({
                "repo": format!("repo{place}"), "campaign": format!("c{}", id % 2),
                "started_at": (hours % 10 > 0).then(|| world.service.now() - TimeDelta::hours(hours)),
                "spend": Vec::from_iter(cents.map(|cents| json!({ "cost_usd": f64::from(cents) / 100.0 }))),
                "properties": [{ "name": "p", "outcome": "passed", "cases": { "passed": hours } }],
            });
            world.upload(with(run(&id.to_string(), findings), more)).await;
        }

        for filter in [json!({}), json!({ "campaign": "c1" }), json!({ "repo": "repo2", "from": "2026-03-01", "to": "2026-05-20" })] {
            let report = report(world, filter).await;
            let (series, totals, query) = (&report.over_time, &report.totals.figures, report.filter.query());
            let all = || series.periods.iter().map(|it| it.sums).chain([series.undated]);
            assert_eq!(all().map(|it| it.runs).sum::<i64>(), totals.runs);
            assert_eq!(all().filter_map(|it| it.cost_usd).map(Usd::nanos).sum::<i64>(), totals.cost_usd.map_or(0, Usd::nanos));
            assert_eq!(Some(all().filter_map(|it| it.cases).sum::<i64>()), totals.cases.total());
            for (index, period) in series.periods.iter().enumerate() {
                let last = series.period_length.after(period.start).unwrap() - TimeDelta::hours(1);
                let within = format!("{query} from:{} to:{}", period.start.format("%FT%H"), last.format("%FT%H"));
                assert_eq!(count(world, &within, false).await, period.sums.findings, "{within}");
                assert_eq!(report.repos.iter().map(|repo| repo.new_groups_over_time[index]).sum::<i64>(), period.sums.new_groups);
            }
            for &dimension in Dimension::ALL {
                for (rating, reports) in report.ratings.of(dimension).into_iter().enumerate() {
                    assert_eq!(count(world, &format!("{query} {dimension}:{rating}"), false).await, reports);
                }
            }
        }
        let whole = report(world, json!({})).await;
        let new_groups = whole.over_time.periods.iter().map(|it| it.sums.new_groups).sum::<i64>();
        assert_eq!(new_groups + whole.over_time.undated.new_groups, whole.totals.figures.groups);
    }

    async fn the_funnel_and_the_inbox_count_a_ready_finding_once(world) {
        let [ready, twin, proved, _] = world.report(["head", "head", "tail", "last"].map(patched)).await;
        for id in [ready, twin] {
            world.service.proof().add_replay(&world.admin, id, proof()).await.unwrap();
        }
        let unchallenged = casebook_model::proof::Evidence { challenges: None, ..proof() };
        world.service.proof().add_replay(&world.admin, proved, unchallenged).await.unwrap();

        let funnel = report(world, json!({})).await.totals.results.funnel;
        assert_eq!((funnel.distinct_bugs, funnel.proved, funnel.ready), (3, 2, 1));
        for step in world.service.inbox().read(&world.admin).await.unwrap().funnel {
            assert_eq!((step.bugs, step.this_week), (count(world, &step.milestone.query(), true).await, step.bugs));
            assert!(step.milestone != Milestone::Ready || step.bugs == 1);
        }
    }

    async fn an_import_is_listed_with_the_names_of_its_files(world) {
        let sources = ["a.log", "b.log", "c.log", "d.log"].map(|name| json!({ "name": name, "text": name }));
        world.upload(with(run("a", []), json!({ "sources": sources }))).await;
        let import = world.service.repos().imports(&world.admin, None).await.unwrap().imports.remove(0);
        assert_eq!((import.first_files.join(" "), import.file_count), ("a.log b.log c.log".into(), Some(4)));
    }
}
