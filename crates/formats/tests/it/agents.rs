//! Transcripts. Tokens are written input/cache write/cache read/output.

use std::path::Path;

use casebook_formats::litellm;
use casebook_model::{ingest::run::Run, spend::Spend};
use serde_json::{Value, json};

use crate::{folder_of, read, run_in, run_of};

fn tokens(run: &Run) -> String {
    let mut all = Spend::default();
    run.spend.iter().for_each(|spend| all.add(spend));
    let counts: Vec<String> =
        all.counts()[..4].iter().map(|count| count.map_or("?".into(), |count| count.to_string())).collect();
    format!("{} {:?}", counts.join("/"), all.cost_usd.map(|cost| cost.dollars()))
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

pub fn result(session: &str, cost: f64, output: i64) -> Value {
    json!({ "type": "result", "session_id": session, "total_cost_usd": cost, "modelUsage": { "big": { "outputTokens": output, "costUSD": cost } } })
}

fn message(session: &str, id: &str, output: i64) -> Value {
    json!({ "type": "assistant", "sessionId": session, "message": { "id": id, "model": "big", "usage": { "output_tokens": output } } })
}

fn rollout(meta: Value, totals: &[(i64, i64)]) -> Vec<Value> {
    let usage = |output: i64| json!({ "input_tokens": 0, "output_tokens": output });
    let count = |&(total, last): &(i64, i64)| json!({ "type": "event_msg", "payload": { "type": "token_count", "info": { "total_token_usage": usage(total), "last_token_usage": usage(last) } } });
    [json!({ "type": "session_meta", "payload": meta })].into_iter().chain(totals.iter().map(count)).collect()
}

fn openhands(kind: &str) -> String {
    let metrics = |cost: f64| {
        json!({ "model_name": "big", "accumulated_cost": cost, "costs": [{ "cost": cost }],
        "accumulated_token_usage": { "prompt_tokens": 100, "cache_read_tokens": 60, "cache_write_tokens": 5, "completion_tokens": 7 } })
    };
    json!({ "id": "c", "agent": { "kind": kind }, "stats": { "usage_to_metrics": { "agent": metrics(0.5), "condenser": metrics(0.25) } } }).to_string()
}

pub fn transcripts() -> Vec<String> {
    vec![
        lines(&[message("s", "m", 1), result("s", 1.0, 5)]),
        lines(&rollout(json!({ "id": "t" }), &[(5, 5), (9, 4)])),
        openhands("Agent"),
    ]
}

/// Reads `../shared`: without it this skips.
#[test]
fn real_transcripts() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    let folder = shared.join("data/agents");
    if !shared.exists() {
        return eprintln!("skipped: ../shared is absent");
    }
    for (file, expected, model) in [
        (
            "rust-code-agent-sdks/claude-explore_count_files",
            "577/15105/48317/710 Some(0.0763163)",
            Some("claude-sonnet-4-6"),
        ),
        ("rust-code-agent-sdks/codex-failed_command", "1006/?/14080/114 None", None),
        ("rust-code-agent-sdks/codex-multi_command", "2381/?/28288/205 None", None),
        (
            "localpush/rollout-2026-02-23T12-41-04-019c8a4d-8f45-7010-8b5d-7fad920aa6f9",
            "99460/?/1651968/14600 None",
            Some("gpt-5.3-codex"),
        ),
        (
            "localpush/rollout-2026-02-23T13-19-38-019c8a70-dda7-7f33-98ea-f30553347322",
            "31013/?/3456/431 None",
            Some("gpt-5.3-codex"),
        ),
        ("agtrace/claude_session", "74/5158/93553/844 None", Some("claude-sonnet-4-5-20250929")),
    ] {
        let run = run_in(&[folder.join(format!("{file}.jsonl"))]);
        assert_eq!((tokens(&run).as_str(), run.model.as_deref()), (expected, model), "{file}");
    }
    assert_eq!(tokens(&run_in(&[folder.join("agtrace/codex_session.jsonl")])), "3828/?/22912/408 None");
    assert_eq!(read(&folder).uploads.len(), 7);
}

#[test]
fn claude_totals_run_on_until_they_start_over() {
    let results = [result("s", 1.0, 10), result("s", 3.0, 30), result("s", 0.5, 5), result("s", 0.0, 0)];
    assert_eq!(tokens(&run_of(&lines(&results))), "?/?/?/35 Some(3.5)");
    assert_eq!(tokens(&run_of(&json!([message("s", "m", 1), results[0]]).to_string())), "?/?/?/10 Some(1.0)");
    assert_eq!(
        tokens(&run_of(&lines(&[message("s", "m", 4), result("s", 0.0, 0)]))),
        "?/?/?/4 None",
        "a crash is not free"
    );
}

#[test]
fn claude_messages_count_once_across_files() {
    let folder = folder_of(&[
        ("s.jsonl", &lines(&[message("s", "a", 1), message("s", "a", 10)])),
        ("s/subagents/x.jsonl", &lines(&[message("s", "a", 10), message("s", "b", 200)])),
        ("t.jsonl", &lines(&[message("t", "a", 10), message("t", "c", 3000)])),
    ]);
    let runs: Vec<_> = read(folder.path()).uploads.iter().map(|it| tokens(it.upload.run().unwrap())).collect();
    assert_eq!(runs, ["?/?/?/210 None", "?/?/?/3000 None"]);
}

#[test]
fn codex_repeats_resets_forks_and_records() {
    let turn = |input: i64| json!({ "type": "turn.completed", "usage": { "input_tokens": input, "cached_input_tokens": 5, "cache_write_input_tokens": 2, "output_tokens": 1 } });
    assert_eq!(
        tokens(&run_of(&lines(&[json!({ "type": "thread.started", "thread_id": "t" }), turn(10), turn(30)]))),
        "23/2/5/1 None"
    );
    assert_eq!(
        tokens(&run_of(&lines(&rollout(json!({ "id": "t" }), &[(5, 5), (5, 5), (9, 4), (0, 0), (5, 5)])))),
        "0/?/?/14 None"
    );

    let (parent, fork) = (
        rollout(json!({ "id": "p" }), &[(5, 5), (9, 4)]),
        rollout(json!({ "id": "f", "forked_from_id": "p" }), &[(5, 5), (9, 4), (109, 100)]),
    );
    let folder = folder_of(&[("fork.jsonl", &lines(&fork)), ("parent.jsonl", &lines(&parent))]);
    let runs: Vec<_> = read(folder.path()).uploads.iter().map(|it| tokens(it.upload.run().unwrap())).collect();
    assert_eq!(runs, ["0/?/?/9 None", "0/?/?/100 None"]);

    let record = |id: &str, output: i64| json!({ "type": "token_usage_record", "payload": { "response_id": id, "thread_id": "p", "usage": { "input_tokens": 0, "output_tokens": output } } });
    let mixed = [
        parent[0].clone(),
        parent[1].clone(),
        record("a", 5),
        parent[2].clone(),
        record("b", 4),
        record("compaction", 50),
    ];
    assert_eq!(tokens(&run_of(&lines(&mixed))), "0/?/?/59 None");
}

#[test]
fn openhands_roles_add_up() {
    assert_eq!(tokens(&run_of(&openhands("Agent"))), "70/10/120/14 Some(0.75)");
    assert_eq!(tokens(&run_of(&openhands("ACPAgent"))), "200/10/120/14 Some(0.75)");
}

#[test]
fn litellm_prices_are_per_token_and_may_be_aliases() {
    let rates =
        json!({ "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5, "cache_read_input_token_cost": 1e-7 });
    let file =
        json!({ "sample_spec": rates, "big": rates, "alias": { "alias_of": "big" }, "no-price": { "mode": "chat" } });
    let prices = litellm::prices(file.to_string().as_bytes()).unwrap().prices;
    let read: Vec<_> =
        prices.iter().map(|it| (it.model.as_str(), it.input.dollars(), it.cache_read.unwrap().dollars())).collect();
    assert_eq!(read, [("alias", 2.0, 0.1), ("big", 2.0, 0.1)]);
    assert!(litellm::prices(b"{}").unwrap_err().to_string().contains("not LiteLLM's"));
}

#[test]
fn a_model_with_a_bad_rate_is_named() {
    let with_input = |rate| json!({ "input_cost_per_token": rate, "output_cost_per_token": 1e-5 });
    let file = json!({
        "good": with_input(json!("2e-6")), "negative": with_input(json!(-1)), "words": with_input(json!("free")),
        "half": { "input_cost_per_token": 1e-6 }, "embedding": { "mode": "embedding", "input_cost_per_token": 1e-6 },
    });
    let read = litellm::prices(file.to_string().as_bytes()).unwrap();
    let named = Vec::from_iter(read.left_out.iter().map(|why| why.split(':').next().unwrap()));
    assert_eq!((read.prices.len(), named), (1, vec!["half", "negative", "words"]));
}

#[test]
fn fast_mode_and_the_priority_tier_cost_their_own_rates() {
    let price = |more: serde_json::Value| {
        let mut entry = json!({ "input_cost_per_token": 2e-6, "output_cost_per_token": 1e-5 });
        entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        litellm::prices(json!({ "m": entry }).to_string().as_bytes()).unwrap().prices.remove(0)
    };
    let listed = price(json!({ "input_cost_per_token_priority": 5e-6, "provider_specific_entry": { "fast": 6 } }));
    let million = json!({ "input_tokens": 1_000_000, "output_tokens": 0 });

    let message = |id, speed| {
        let usage = json!({ "input_tokens": 1_000_000, "speed": speed, "service_tier": "standard" });
        json!({ "type": "assistant", "sessionId": "s", "message": { "id": id, "model": "m", "usage": usage } })
    };
    let claude = vec![message("a", "standard"), message("b", "fast")];
    let record = |id| json!({ "type": "token_usage_record", "payload": { "response_id": id, "usage": million } });
    let settings = json!({ "type": "thread_settings_applied", "thread_settings": { "service_tier": "priority" } });
    let codex = vec![
        json!({ "type": "session_meta", "payload": { "id": "s" } }),
        record("a"),
        json!({ "type": "event_msg", "payload": settings }),
        record("b"),
    ];
    for (lines, with_listed_rates) in [(claude, 14.0), (codex, 7.0)] {
        let spend = run_of(&String::from_iter(lines.iter().map(|line| format!("{line}\n")))).spend;
        let costs =
            [&listed, &price(json!({}))].map(|price| spend.iter().map(|it| price.of(it).dollars()).sum::<f64>());
        assert_eq!(costs, [with_listed_rates, 6.0]);
    }
}

#[test]
fn a_resumed_session_is_added_only_where_it_cannot_hold_the_first() {
    let result = |uuid, own: i64, all: i64| {
        let totals = json!({ "m": { "inputTokens": all, "costUSD": all } });
        json!({ "type": "result", "session_id": "s", "uuid": uuid, "usage": { "input_tokens": own }, "modelUsage": totals }).to_string()
    };
    for (own, all, cost) in [(3, 3, 4.0), (3, 4, 4.0), (1, 2, 2.0)] {
        let [first, second] = [result("a", 1, 1), result("b", own, all)];
        let apart = crate::folder_of(&[("1.json", &first), ("2.json", &second)]);
        for run in [run_of(&format!("{first}\n{second}")), crate::run_in(&[apart.path().into()])] {
            assert_eq!(run.spend[0].cost_usd.unwrap().dollars(), cost, "{own} of {all}");
        }
    }
}

#[test]
fn openais_cache_writes_are_read() {
    let details = json!({ "cached_tokens": 30, "cache_write_tokens": 20 });
    let reply = json!({ "usage": { "prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": details } });
    assert_eq!(casebook_formats::reply_usage(&reply).unwrap().counts()[..4], [50, 20, 30, 5].map(Some));
}
