//! An agent's files give the same totals in any order, and however they are cut and bundled.

use std::{fs, path::PathBuf};

use proptest::{collection::vec, prelude::*, sample::Index, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};

use crate::world::{World, from};

/// Input and output tokens.
type Request = (i64, i64);

#[derive(Debug)]
struct Session {
    /// An earlier session, and how many of its requests this one repeats.
    fork_of: Option<(Index, Index)>,
    requests: Vec<Request>,
    /// How many of the requests a shorter copy has, or a subagent made.
    cut: Index,
}

fn sessions() -> impl Strategy<Value = Vec<Session>> {
    let session = (any::<Option<(Index, Index)>>(), vec((1..300_000_i64, 1..900_i64), 1..4), any::<Index>());
    vec(session.prop_map(|(fork_of, requests, cut)| Session { fork_of, requests, cut }), 1..5)
}

/// A session's parent, and all its requests with their ids, the repeated ones first.
type History = (Option<usize>, Vec<(String, Request)>);

fn histories(sessions: &[Session]) -> Vec<History> {
    let mut all: Vec<History> = Vec::new();
    for (at, it) in sessions.iter().enumerate() {
        let fork = it.fork_of.filter(|_| at > 0).map(|(parent, length)| (parent.index(at), length));
        let mut history =
            fork.map_or(Vec::new(), |(parent, length)| all[parent].1[..=length.index(all[parent].1.len())].to_vec());
        history.extend(it.requests.iter().enumerate().map(|(nth, request)| (format!("r{at}-{nth}"), *request)));
        all.push((fork.map(|it| it.0), history));
    }
    all
}

fn claude(at: usize, requests: &[(String, Request)]) -> Vec<Value> {
    let message = |(id, (input, output)): &(String, Request)| {
        let usage = json!({ "input_tokens": input, "output_tokens": output });
        json!({ "type": "assistant", "sessionId": format!("s{at}"), "message": { "id": id, "model": "m", "usage": usage } })
    };
    requests.iter().map(message).collect()
}

fn codex(at: usize, parent: Option<usize>, requests: &[(String, Request)]) -> Vec<Value> {
    let meta = json!({ "id": format!("s{at}"), "forked_from_id": parent.map(|it| format!("s{it}")) });
    let mut lines = vec![
        json!({ "type": "session_meta", "payload": meta }),
        json!({ "type": "turn_context", "payload": { "model": "m" } }),
    ];
    let (mut total, usage) =
        ((0, 0), |(input, output): Request| json!({ "input_tokens": input, "output_tokens": output }));
    for (_, request) in requests {
        total = (total.0 + request.0, total.1 + request.1);
        let info = json!({ "total_token_usage": usage(total), "last_token_usage": usage(*request) });
        lines.push(json!({ "type": "event_msg", "payload": { "type": "token_count", "info": info } }));
    }
    lines
}

/// Two files for each session: Claude Code's own and a subagent's, or Codex's whole and as it was earlier.
fn files(sessions: &[Session], is_claude: bool) -> Vec<Vec<Value>> {
    let pair = |(at, ((parent, history), session)): (usize, ((Option<usize>, Vec<_>), &Session))| {
        let (early, late) = history.split_at(session.cut.index(history.len()) + 1);
        if is_claude {
            [claude(at, early), claude(at, late)]
        } else {
            [codex(at, parent, early), codex(at, parent, &history)]
        }
    };
    histories(sessions).into_iter().zip(sessions).enumerate().flat_map(pair).filter(|it| !it.is_empty()).collect()
}

async fn set_tiered_price(world: &World) {
    let tiers = [json!({ "above_tokens": 200_000, "input": 6, "output": 20 })];
    world
        .service
        .prices()
        .set_price(&world.admin, from(json!({ "model": "m", "input": 3, "output": 15, "tiers": tiers })))
        .await
        .unwrap();
}

stories! {
    async fn order_and_splitting_change_no_total(world) {
        set_tiered_price(world).await;
        let mut runner = TestRunner::deterministic();
        for case in 0..40 {
            let sessions = sessions().new_tree(&mut runner).unwrap().current();
            let shuffled = Just(files(&sessions, case % 2 == 0)).prop_shuffle().new_tree(&mut runner).unwrap().current();
            let (folder, repo) = (tempfile::tempdir().unwrap(), format!("case{case}"));
            let write = |(at, lines): (usize, &Vec<Value>)| {
                let path = folder.path().join(format!("{at}.jsonl"));
                fs::write(&path, String::from_iter(lines.iter().map(|line| format!("{line}\n")))).unwrap();
                path
            };
            let paths: Vec<PathBuf> = shuffled.iter().enumerate().map(write).collect();
            for together in paths.chunks(case % 5 + 1) {
                assert_eq!(world.import(&repo, together).await.skipped, []);
            }
            let requests = || sessions.iter().flat_map(|it| &it.requests);
            let micros = |&(input, output): &Request| if input > 200_000 { input * 6 + output * 20 } else { input * 3 + output * 15 };
            let expected = (Some(requests().map(|it| it.0 + it.1).sum()), Some(requests().map(micros).sum::<i64>() * 1_000));
            for _ in 0..2 {
                let totals = world.service.reports().overview(&world.admin, Some(&repo)).await.unwrap().totals;
                assert_eq!((totals.tokens, totals.cost_usd.map(|it| it.nanos())), expected, "case {case}: {sessions:?}");
                assert_eq!(world.import(&repo, &paths).await.runs.new, 0, "case {case}");
            }
        }
    }
}
