//! A campaign that runs by itself, with real git, sandbox and pytest. Only the server's clock and the agent are not real.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use casebook_model::{
    Time,
    access::Actor,
    ids::{FindingId, TargetId},
};
use casebook_service::Service;
use chrono::TimeDelta;
use serde_json::{Value, json};
use tokio::{net::TcpListener, runtime::Runtime};

use crate::{
    agents::{queued, target, with_service},
    cli::Shell,
    projects::{commit, repo},
    replay::{equipped, git},
};

const HEAD: &str = "def split(cents, people):\n    \"\"\"The shares add up to the amount.\"\"\"\n";
const FAIR: &str = "    return [(cents + it) // people for it in range(people)]\n";
const LOSSY: &str = "    return [cents // people] * people\n";
const OWN_TEST: &str = "from shares import split\n\n\ndef test_even():\n    assert split(4, 2) == [2, 2]\n";
const PROPERTY: &str = "from hypothesis import given, strategies as st\nfrom shares import split\n\n\n\
    @given(st.integers(0, 999), st.integers(1, 9))\ndef test_total(cents, people):\n    assert sum(split(cents, people)) == cents\n";

/// A server in this process, whose clock moves only when it is told to.
struct Nights {
    shell: Shell,
    runtime: Runtime,
    service: Service,
    clock: Arc<Mutex<Time>>,
    url: String,
}

impl Nights {
    /// With a suite that an agent has left, and that is to run each night.
    fn begin() -> Option<Self> {
        let mut shell = equipped()?;
        shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
        shell.set("CASEBOOK_TOKEN", shell.run(&["token", "create", "lead", "--role", "admin"]).trim());
        let (runtime, clock) = (Runtime::new().unwrap(), Arc::new(Mutex::new(chrono::Utc::now())));
        let (database, hands) = (format!("sqlite://{}/casebook.db", shell.folder.path().display()), clock.clone());
        let service = runtime.block_on(Service::open(&database)).unwrap().with_clock(move || *hands.lock().unwrap());
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, casebook::router(service.clone(), Default::default())).into_future());
        let nights = Self { shell, runtime, service, clock, url };

        commit(&nights.shell, &[("shares.py", &[HEAD, FAIR].concat()), ("tests/test_shares.py", OWN_TEST)]);
        nights.run(&[
            "target",
            "add",
            "shares",
            "shares.split",
            "--source",
            "repo",
            "--campaign",
            "c",
            "--budget",
            "20",
        ]);
        nights.shell.write("for_agent", PROPERTY);
        nights.work("cp $HERE/for_agent test_properties.py");
        nights.run(&["campaign", "schedule", "c", "0 2 * * *"]);
        Some(nights)
    }

    fn run(&self, arguments: &[&str]) -> String {
        self.shell.run(&[arguments, &["--server", &self.url]].concat())
    }

    fn json(&self, arguments: &[&str]) -> Value {
        self.shell.json(&[arguments, &["--server", &self.url]].concat())
    }

    /// Does all that is due, with this script as the agent.
    fn work(&self, script: &str) {
        let spent = r#"echo '{"type": "result", "session_id": "s'$(date +%s%N)'", "total_cost_usd": 1.5}'"#;
        let agent = format!("HERE={}; {spent}; {script}", self.shell.folder.path().display());
        self.run(&["worker", "--drain", "--replays", "--allow-path", "for_agent", "--agent", &agent]);
    }

    fn next_night(&self) {
        *self.clock.lock().unwrap() += TimeDelta::days(1);
        self.runtime.block_on(self.service.do_due_jobs()).unwrap();
        self.run(&["worker", "--drain", "--replays"]);
    }

    /// Each item's section and detail.
    fn inbox(&self) -> Vec<String> {
        let inbox = self.json(&["inbox"]);
        let of_section = |section: &Value| {
            let line = |item: &Value| {
                format!("{}: {}", section["kind"].as_str().unwrap(), item["detail"].as_str().unwrap_or(""))
            };
            Vec::from_iter(section["items"].as_array().unwrap().iter().map(line))
        };
        Vec::from_iter(inbox["sections"].as_array().unwrap().iter().flat_map(of_section))
    }
}

#[test]
fn a_commit_breaks_a_property_and_by_morning_its_repair_is_ready_and_once_merged_closes_it() {
    let Some(nights) = Nights::begin() else { return };
    nights.next_night();
    assert_eq!((nights.inbox(), nights.json(&["report"])["totals"]["cases"]["passed"].as_i64()), (vec![], Some(100)));

    commit(&nights.shell, &[("README.md", "Shares.\n")]);
    let culprit = commit(&nights.shell, &[("shares.py", &[HEAD, LOSSY].concat())]);
    commit(&nights.shell, &[("README.md", "Fair shares.\n")]);
    let failure = format!("new_failure: It came with commit {culprit} Next");
    nights.next_night();
    assert_eq!(nights.inbox(), [failure.as_str()]);
    // A day later it is still listed once, and its repair has waited long for an agent.
    nights.next_night();
    assert_eq!(nights.inbox(), ["stalled_worker: Queued: 1 target.", failure.as_str()]);

    let failure = nights.json(&["findings"])[0].take();
    let repo_name = failure["repo"].as_str().unwrap();
    let is_same = |claim: Value| {
        let (findings, claim) = (nights.service.findings(), serde_json::from_value(claim).unwrap());
        let alike = nights.runtime.block_on(findings.alike(&Actor::operator(), repo_name, claim)).unwrap();
        Vec::from_iter(alike.iter().map(|it| it.is_same))
    };
    assert_eq!(is_same(json!({ "title": failure["title"] })), [true]);
    assert_eq!(is_same(json!({ "title": "Cents vanish", "property": failure["target"] })), [false]);
    let input = &failure["failing_input"];
    assert_eq!(
        is_same(json!({ "title": "Cents vanish", "property": failure["target"], "failing_input": input })),
        [true]
    );
    assert_eq!(
        is_same(json!({ "title": "Cents vanish", "property": "test_other", "failing_input": input })),
        [false; 0]
    );
    assert!(nights.run(&["target", "brief", "1"]).contains("Known bugs"));

    let mark = json!({ "rating": 5, "reason": "It breaks the docstring." });
    let patch = format!("--- a/shares.py\n+++ b/shares.py\n@@ -3 +3 @@\n-{LOSSY}+{FAIR}");
    let check =
        json!({ "conclusion": "bug", "reason": "Cents vanish.", "legitimacy": mark, "impact": mark, "patch": patch });
    nights.shell.write("for_agent", check);
    nights.work("cp $HERE/for_agent $CASEBOOK_OUT/check.json");
    let detail = nights.runtime.block_on(nights.service.findings().detail(&Actor::operator(), FindingId(1))).unwrap();
    assert_eq!(nights.inbox(), ["ready: "], "{:#}", json!(detail.last_replay));

    nights.shell.write("fix.patch", detail.last_replay.unwrap().evidence.clean_patch().unwrap());
    git(&repo(&nights.shell), &["apply", "../fix.patch"]);
    commit(&nights.shell, &[]);
    nights.next_night();
    assert_eq!((nights.json(&["findings"])[0]["stage"].as_str(), nights.inbox()), (Some("fixed"), vec![]));
    assert_eq!(nights.json(&["findings"]).as_array().unwrap().len(), 1);
    assert!(!nights.run(&["target", "brief", "1"]).contains("Known bugs"));
    assert_eq!(nights.json(&["report"])["totals"]["cost_usd"], json!(3.0));
}

#[test]
fn a_suite_that_no_longer_builds_says_so_once_and_an_agent_mends_it_for_the_latest_code() {
    let Some(nights) = Nights::begin() else { return };
    commit(&nights.shell, &[("shares.py", &[HEAD, FAIR].concat().replace("split", "divide"))]);
    for _night in 0..2 {
        nights.next_night();
        let [told] = &nights.inbox()[..] else { panic!("{:?}", nights.inbox()) };
        assert!(
            told.starts_with("broken_suite: the suite no longer builds") && told.contains("cannot import name 'split'"),
            "{told}"
        );
        assert_eq!(nights.json(&["target", "list"])[0]["runs"], 2);
    }

    nights.run(&["target", "mend", "1"]);
    assert_eq!(nights.inbox(), [""; 0]);
    nights.work(r#"grep -q "cannot import" $CASEBOOK_BRIEF && grep -q divide shares.py && sed -i s/split/divide/ test_properties.py"#);
    nights.next_night();
    let target = nights.json(&["target", "list"])[0].take();
    assert_eq!(json!([target["state"], target["is_broken"], target["note"]]), json!(["done", false, null]));
    assert_eq!(nights.json(&["report"])["totals"]["cases"]["passed"], 100);
}

#[test]
fn an_agents_steps_and_spend_show_as_they_come_and_a_stop_keeps_what_it_found() {
    let Some(shell) = queued() else { return };
    let finding = r#"echo '{"version": 1, "repo": "lib", "findings": [{"title": "Found"}]}' > $CASEBOOK_OUT/run.json"#;
    let spent = r#"echo '{"type": "result", "session_id": "s", "total_cost_usd": 1.5}'"#;
    let agent = format!("{finding}; {spent}; echo 'Reading lib.py'; sleep 600");
    let mut worker = shell.command(&["worker", "--once", "--agent", &agent]).spawn().unwrap();
    let progress = with_service(&shell, async |service| {
        loop {
            let assignments = service.campaigns().target(&Actor::operator(), TargetId(1)).await.unwrap().assignments;
            match assignments.into_iter().find(|it| !it.progress.steps.is_empty() || it.ending.is_some()) {
                Some(assignment) => break json!(assignment.progress),
                None => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    });
    assert_eq!(progress["spent_usd"], json!(1.5));
    assert_eq!(progress["steps"], json!(["Reading lib.py"]));

    shell.run(&["target", "stop", "1"]);
    assert!(worker.wait().unwrap().success());
    let stopped = target(&shell);
    assert_eq!(json!([stopped["state"], stopped["findings"], stopped["cost_usd"]]), json!(["done", 1, 1.5]));
    assert!(shell.try_run(&["target", "stop", "1"]).err.contains("is not running"));
}
