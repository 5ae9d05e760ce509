//! `casebook worker --agent`, with shell commands in the agent's place.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use casebook_model::{access::Actor, ids::RunId, reports::Filter};
use casebook_service::Service;
use serde_json::{Value, json};

use crate::{
    cli::Shell,
    replay::{equipped, git},
};

const SPENT: &str = r#"echo '{"type": "result", "subtype": "success", "session_id": "s'$(date +%s%N)'", "num_turns": 2, "total_cost_usd": 1.5}'"#;

/// A shell with a git repo called `lib`, in which the target `lib.a` is queued.
pub fn queued() -> Option<Shell> {
    let mut shell = equipped()?;
    let repo = shell.folder.path().join("lib");
    fs::create_dir(&repo).unwrap();
    shell.write("lib/lib.py", "A = 1\n");
    for arguments in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        git(&repo, arguments);
    }
    shell.set("CASEBOOK_WORK_DIR", shell.folder.path().join("work").to_str().unwrap());
    shell.run(&["target", "add", "lib", "lib.a", "--source", "lib"]);
    Some(shell)
}

pub fn target(shell: &Shell) -> Value {
    shell.json(&["target", "list"])[0].take()
}

pub fn with_service<T>(shell: &Shell, work: impl AsyncFnOnce(Service) -> T) -> T {
    let url = format!("sqlite://{}", shell.folder.path().join("casebook.db").display());
    tokio::runtime::Runtime::new().unwrap().block_on(async { work(Service::open(&url).await.unwrap()).await })
}

/// What the agent of the latest run printed on stdout.
pub fn printed(shell: &Shell) -> String {
    with_service(shell, async |service| {
        let operator = Actor::operator();
        let runs = service.ingest().runs(&operator, &Filter::default(), None).await.unwrap().runs;
        let id = runs.iter().map(|run| run.id).max().unwrap();
        let sources = service.ingest().run(&operator, id).await.unwrap().sources;
        let log = sources.iter().find(|it| it.name == "stdout.log").unwrap_or_else(|| panic!("{}", target(shell)));
        String::from_utf8(service.ingest().run_source(&operator, id, &log.sha256).await.unwrap().bytes).unwrap()
    })
}

/// Whether any process was started with this argument.
fn is_running(argument: &str) -> bool {
    let commands =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read_to_string(it.path().join("cmdline")));
    commands.into_iter().any(|command| command.split('\0').any(|word| word == argument))
}

#[test]
fn an_agent_gets_a_fresh_checkout_and_a_brief_but_no_secret() {
    let Some(mut shell) = queued() else { return };
    let server = shell.serve();
    let token = shell.run(&["token", "create", "w", "--role", "worker"]).trim().to_owned();
    shell.set("CASEBOOK_TOKEN", &token);
    let agent = r#"env; cat /proc/$PPID/environ /proc/$PPID/cmdline "$CASEBOOK_BRIEF" lib.py; echo 'A = 2' > lib.py"#;
    for flags in [&[][..], &["--no-sandbox"]] {
        shell.run(&[&["worker", "--server", &server.url, "--once", "--agent", agent], flags].concat());
        let seen = printed(&shell);
        assert!(seen.contains("# Target: lib.a") && seen.ends_with("A = 1\n"), "{seen}");
        assert!(!seen.contains(&token) && !seen.contains("casebook.db"));
        shell.run(&["target", "add", "lib", "lib.a"]);
    }
    assert_eq!(fs::read_to_string(shell.folder.path().join("lib/lib.py")).unwrap(), "A = 1\n");
    assert_eq!(target(&shell)["runs"], 2);
}

#[test]
fn what_was_spent_is_kept_after_a_failure_or_a_time_out() {
    let Some(shell) = queued() else { return };
    shell.run(&["worker", "--once", "--agent", &format!("{SPENT}; echo 'not logged in' >&2; exit 3")]);
    let failed = target(&shell);
    assert!(failed["state"] == "queued" && failed["note"].as_str().unwrap().contains("3; not logged in"), "{failed}");

    shell.run(&["target", "approve", "1"]);
    let half = r#"echo '{"version": 1, "repo": "x", "findings": [{"title": "Half done"}]}' > "$CASEBOOK_OUT/run.json""#;
    let cut = r#"echo '{"repo": "x", "version": 1, "fin' > "$CASEBOOK_OUT/cut.json""#;
    let seconds = format!("600.{}", std::process::id());
    let hang = format!("{cut}; trap '' INT TERM; sleep {seconds} & wait");
    shell.run(&["worker", "--once", "--agent-timeout", "2", "--agent", &format!("{SPENT}; {half}; {hang}")]);
    let done = target(&shell);
    assert_eq!([&done["state"], &done["cost_usd"], &done["findings"]], [&json!("done"), &json!(3.0), &json!(1)]);
    assert!(done["note"].as_str().unwrap().contains("after 2 s; cut.json: ") && !is_running(&seconds), "{done}");
}

#[test]
fn an_agent_that_is_out_of_time_is_interrupted_and_heard_out() {
    // Its last words come well after its shell has gone.
    let agent = format!("spent() {{ {SPENT}; }}; trap '(sleep 2; spent) & exit' INT; sleep 600");
    for flags in [&[][..], &["--no-sandbox"]] {
        let Some(shell) = queued() else { return };
        shell.run(&[&["worker", "--once", "--agent-timeout", "3", "--agent", &agent], flags].concat());
        let done = target(&shell);
        assert_eq!([&done["state"], &done["cost_usd"]], [&json!("done"), &json!(1.5)], "{done}");
    }
}

#[test]
fn an_error_that_the_agent_prints_on_stdout_is_in_the_note() {
    let Some(shell) = queued() else { return };
    let result =
        json!({ "type": "result", "session_id": "s", "is_error": true, "result": "No credit", "total_cost_usd": 1 });
    shell.run(&["worker", "--once", "--agent", &format!("echo '{result}'; exit 1")]);
    let failed = target(&shell);
    assert!(failed["note"].as_str().unwrap().contains("the agent reports an error: No credit"), "{failed}");
}

/// The file of a Codex thread that made one request, of a million tokens, and was killed as it wrote.
fn rollout(id: &str, session: &str) -> String {
    let record = json!({ "thread_id": id, "response_id": id, "usage": { "input_tokens": 1_000_000 } });
    let meta = json!({ "type": "session_meta", "payload": { "id": id, "session_id": session } });
    let context = json!({ "type": "turn_context", "payload": { "model": "small" } });
    let usage = json!({ "type": "token_usage_record", "payload": record });
    format!("{meta}\n{context}\n{usage}\n{{\"type\": \"respon")
}

#[test]
fn codexs_spend_comes_from_its_rollouts_and_counts_once() {
    let completed = json!({ "type": "turn.completed", "usage": { "input_tokens": 1_000_000 } });
    for ending in [format!("echo '{completed}'"), "exit 1".into(), "kill -9 $PPID".into()] {
        let Some(mut shell) = queued() else { return };
        fs::create_dir_all(shell.folder.path().join("codex/sessions/2026")).unwrap();
        for (id, session) in [("main", "main"), ("subagent", "main"), ("unrelated", "unrelated")] {
            shell.write(&format!("codex/sessions/2026/rollout-{id}.jsonl"), rollout(id, session));
        }
        shell.set("CODEX_HOME", shell.folder.path().join("codex").display().to_string());
        shell.run(&["prices", "set", "small", "--input", "1", "--output", "1"]);
        let started = json!({ "type": "thread.started", "thread_id": "main" });
        shell.try_run(&["worker", "--once", "--no-sandbox", "--agent", &format!("echo '{started}'; {ending}")]);
        // This one hands in for a worker that died.
        shell.set("CODEX_HOME", "elsewhere");
        shell.run(&["worker", "--once", "--agent", "true"]);
        assert_eq!(target(&shell)["cost_usd"], json!(2.0), "{ending}");
    }
}

#[test]
fn a_sandboxed_codexs_rollouts_are_read_from_its_own_home() {
    let Some(shell) = queued() else { return };
    shell.run(&["prices", "set", "small", "--input", "1", "--output", "1"]);
    let started = json!({ "type": "thread.started", "thread_id": "main" });
    let write = format!("mkdir -p ~/.codex/sessions; echo '{}' > ~/.codex/sessions/a.jsonl", rollout("main", "main"));
    shell.run(&["worker", "--once", "--agent", &format!("echo '{started}'; {write}")]);
    assert_eq!(target(&shell)["cost_usd"], json!(1.0));
}

#[test]
fn a_mistyped_script_or_campaign_is_told() {
    let Some(shell) = queued() else { return };
    let worked = shell.try_run(&["worker", "--once", "--agent", "./agent.sh"]);
    assert!(!worked.succeeded && worked.err.contains("full path") && worked.err.contains("agent.sh"), "{}", worked.err);
    assert_eq!(target(&shell)["state"], "queued");

    assert!(shell.try_run(&["budget", "Defualt"]).err.contains("`Defualt` does not exist"));
    assert!(shell.try_run(&["budget", "Defualt", "5"]).err.contains("no campaign was named `Defualt`"));
    assert_eq!(shell.try_run(&["budget", "Default", "5"]).err, "");
}

#[test]
fn a_mistake_in_the_agents_file_loses_neither_its_findings_nor_the_file() {
    let Some(shell) = queued() else { return };
    let findings =
        json!([{ "title": "Kept", "severity": "dire", "confidence": 1, "target": "lib.a" }, { "target": "nameless" }]);
    let run = json!({ "version": 1, "repo": "x", "notes": "", "findings": findings });
    shell.run(&["worker", "--once", "--agent", &format!("echo '{run}' > $CASEBOOK_OUT/run.json")]);
    assert!(target(&shell)["note"].as_str().unwrap().contains("run.json: "));
    let found = shell.json(&["findings"]);
    assert_eq!(
        (found.as_array().unwrap().len(), &found[0]["title"], &found[0]["target"]),
        (1, &json!("Kept"), &json!("lib.a"))
    );
    let kept =
        with_service(&shell, async |service| service.ingest().run(&Actor::operator(), RunId(1)).await.unwrap().sources);
    assert!(kept.iter().any(|it| it.name == "run.json"));
}

#[test]
fn results_that_are_refused_stay_on_disk_and_their_spend_is_booked() {
    let Some(shell) = queued() else { return };
    let said = shell.try_run(&["worker", "--once", "--model", &"m".repeat(999), "--agent", SPENT]).err;
    let done = target(&shell);
    assert_eq!([&done["state"], &done["cost_usd"]], [&json!("done"), &json!(1.5)], "{said}");
    let folder = done["note"].as_str().unwrap().split(" are in ").nth(1).unwrap().split(" at ").next().unwrap();
    assert!(Path::new(folder).join("stdout.log").exists());
}

#[test]
fn a_worker_leaves_the_results_of_one_with_another_token() {
    let Some(mut shell) = queued() else { return };
    shell.run(&["target", "add", "other", "other.a", "--source", "lib"]);
    shell.run(&["target", "dismiss", "2"]);
    let server = shell.serve();
    for (repo, runs) in [("lib", 0), ("other", 0), ("lib", 1)] {
        shell.set("CASEBOOK_TOKEN", shell.run(&["token", "create", repo, "--role", "worker", "--repo", repo]));
        let agent = format!("{SPENT}; kill -9 $PPID");
        shell.try_run(&["worker", "--server", &server.url, "--once", "--no-sandbox", "--agent", &agent]);
        assert_eq!(target(&shell)["runs"], runs, "{repo}");
    }
}

#[test]
fn results_wait_on_disk_while_the_server_is_away() {
    let Some(mut shell) = queued() else { return };
    shell.set("CASEBOOK_TOKEN", shell.run(&["token", "create", "w", "--role", "worker"]));
    let server = shell.serve();
    let (url, agent) = (server.url.clone(), format!("kill -9 {}; sleep 1; {SPENT}", server.child.id()));
    let work = || shell.try_run(&["worker", "--server", &url, "--once", "--no-sandbox", "--agent", &agent]);
    let cut_off = work();
    assert!(!cut_off.succeeded && cut_off.err.contains("wait on disk"), "{}", cut_off.err);
    assert_eq!(target(&shell)["runs"], 0);

    drop(server);
    let _server = shell.serve_at(url.trim_start_matches("http://"));
    assert!(work().succeeded && work().succeeded);
    let done = target(&shell);
    assert_eq!([&done["state"], &done["runs"], &done["cost_usd"]], [&json!("done"), &json!(1), &json!(1.5)]);
}

#[test]
fn a_preset_gives_each_role_its_model_and_the_agent_its_instructions() {
    let Some(mut shell) = queued() else { return };
    for name in ["claude", "codex"] {
        shell.write(name, "#!/bin/sh\necho \"$@\"; cat\n");
        fs::set_permissions(shell.folder.path().join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    shell.set("PATH", format!("{}:{}", shell.folder.path().display(), std::env::var("PATH").unwrap()));
    for settings in ["CLAUDE_CONFIG_DIR", "CODEX_HOME"] {
        shell.set(settings, shell.folder.path().display().to_string());
    }
    shell.run(&["target", "plan", "lib"]);
    shell.run(&["budget", "Default", "7.5"]);
    let [tester, planner] = ["claude", "codex"].map(|preset| {
        shell.run(&["worker", "--once", "--preset", preset, "--model", "small", "--planner-model", "large"]);
        printed(&shell)
    });
    assert!(tester.contains("--model small --max-budget-usd 3.75\n# Target: lib.a"), "{tester}");
    assert!(planner.contains("--model large -\n# Plan: lib") && planner.ends_with(&shell.run(&["skill"])));
}

#[test]
fn the_skill_installs_and_its_example_is_a_run_that_casebook_takes() {
    let shell = Shell::new(None);
    let text =
        fs::read_to_string(shell.folder.path().join(Path::new(shell.run(&["skill", "--install", "skills"]).trim())))
            .unwrap();
    let example =
        text.split("```json").filter_map(|block| block.split("```").next()).find(|it| it.contains("\"findings\""));
    shell.write("run.json", example.unwrap());
    assert!(shell.run(&["import", "run.json"]).contains("Findings: 1 new"));
}

#[test]
fn the_studys_list_of_packages_is_a_campaign() {
    let shell = Shell::new(None);
    shell.write("list.json", json!({ "numpy": { "type": "pypi", "modules": ["numpy", "numpy.ma"] }, "json": { "type": "stdlib", "modules": ["json"] } }));
    let import = |file| shell.try_run(&["target", "import", file, "--campaign", "study"]);
    assert!(import("list.json").out.contains("Queued 3 targets") && import("list.json").out.contains("3 not queued"));
    shell.write("bad.json", json!({ "x": { "type": "pypi", "modules": "x" } }));
    assert!(import("bad.json").err.contains("x.modules"));
}
