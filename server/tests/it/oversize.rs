//! Input that is far larger than usual, given to the real binary under a cap on its memory and its processor time.

use std::{process::Command, time::Duration};

use casebook_store::{
    on_each_database,
    scratch::{Database, Scratch},
};
use serde_json::json;

use crate::{
    cli::{Server, Shell},
    faults::{Api, admin_token},
};

fn capped(shell: &Shell, megabytes: u32, arguments: &[&str]) -> Command {
    let script = format!(r#"ulimit -d {}; ulimit -t 30; exec "$0" "$@""#, megabytes << 10);
    let mut command =
        shell.command_of("/bin/sh", &[&["-c", &script, env!("CARGO_BIN_EXE_casebook")], arguments].concat());
    // Each thread's stack counts, so their number must not follow the machine's cores.
    command.envs([("TOKIO_WORKER_THREADS", "2"), ("RAYON_NUM_THREADS", "2")]);
    command
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_with_too_many_findings_is_refused_before_they_are_held() {
    let shell = Shell::new(None);
    let run =
        format!(r#"{{"version":1,"repo":"lib","findings":[{}]}}"#, [r#"{"title":"x"}"#].repeat(1_500_000).join(","));
    shell.write("run.json", &run);
    let said = String::from_utf8(capped(&shell, 400, &["import", "run.json"]).output().unwrap().stderr).unwrap();
    assert!(said.contains("findings") && said.contains("more than 50000 entries"), "{said}");

    let server = Server::of(&mut capped(&shell, 400, &["serve", "--listen", "127.0.0.1:0"]));
    let api = Api::new(&server, &admin_token(&shell));
    for path in ["runs", "findings", "imports"] {
        let (status, problem) =
            api.send(api.client.post(format!("{}/api/v1/{path}", api.url)).body(run.clone())).await.unwrap();
        assert!(status == 422 && problem.to_string().contains("more than 50000 entries"), "{path}: {problem}");
    }
}

#[test]
fn what_is_too_large_or_too_deep_is_named_and_the_rest_goes_in() {
    let shell = Shell::new(None);
    let findings = json!([{ "title": "Huge", "patch": "+\n".repeat(2_500_000) }, { "title": "Small" }]);
    let sources = json!([{ "name": "huge.log", "text": "x".repeat(17 << 20) }, { "name": "small.log", "text": "x" }]);
    shell.write("run.json", json!({ "version": 1, "repo": "lib", "findings": findings, "sources": sources }));
    shell.write(
        "deep.json",
        format!(r#"{{"version":1,"repo":"lib","findings":{}{}}}"#, "[".repeat(200), "]".repeat(200)),
    );
    let outcome = shell.try_run(&["import", "run.json", "deep.json"]);
    let said = outcome.out + &outcome.err;
    for cause in ["“Huge” is left out: `patch`", "`huge.log`: no copy is kept", "nested deeper than the limit"] {
        assert!(said.contains(cause), "{cause}: {said}");
    }
    assert_eq!(shell.json(&["findings"])[0]["title"], "Small");
}

#[test]
fn an_interrupted_backup_leaves_no_file() {
    let shell = Shell::new(None);
    let folder = tempfile::tempdir().unwrap();
    // A server that never answers holds the backup up once it has opened its file.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let database = format!("postgres://casebook@{}/casebook", silent.local_addr().unwrap());
    let file = folder.path().join("all.gz");
    let mut backup = shell.command(&["backup", file.to_str().unwrap(), "--database", &database]).spawn().unwrap();
    let _connection = silent.accept().unwrap();
    backup.kill().unwrap();
    backup.wait().unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

on_each_database!(a_backup_of_large_logs_is_restored_a_few_at_a_time);
async fn a_backup_of_large_logs_is_restored_a_few_at_a_time(database: Database) {
    let (shell, restored) = (Shell::new(None), database.scratch().await);
    for id in 0..24 {
        let log = json!({ "name": "log", "text": format!("{id}{}", "x".repeat(4 << 20)) });
        shell.write(
            &format!("{id}.json"),
            json!({ "version": 1, "repo": "lib", "id": id.to_string(), "sources": [log] }),
        );
        shell.run(&["import", &format!("{id}.json")]);
    }
    shell.run(&["backup", "all.gz"]);
    let done = capped(&shell, 200, &["restore", "all.gz", "--database", &restored.url]).output().unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    assert_eq!(shell.json(&["report", "--database", &restored.url])["totals"]["runs"], 24);
    restored.remove().await;
}

on_each_database!(a_search_reads_a_large_group_once);
async fn a_search_reads_a_large_group_once(database: Database) {
    let scratch = database.scratch().await;
    let shell = Shell::new(Some(&scratch.url));
    let twin = |id: u32| json!({ "id": id.to_string(), "title": "head drops an item", "target": "lib.head", "severity": "high" });
    shell.write("run.json", json!({ "version": 1, "repo": "lib", "findings": Vec::from_iter((0..12_000).map(twin)) }));
    shell.run(&["import", "run.json"]);
    let server = Server::of(&mut capped(&shell, 400, &["serve", "--listen", "127.0.0.1:0"]));
    let api = Api::new(&server, &admin_token(&shell));
    for query in ["drops", "dro*", "-absent", "severity:high"] {
        let rows = api.get(&format!("findings?grouped=true&limit=50&q={query}")).await;
        assert_eq!((&rows[0]["group_size"], rows.get(1)), (&json!(12_000), None), "{query}: {rows}");
    }
    drop(server);
    scratch.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn writers_that_wait_for_a_lock_leave_room_for_readers() {
    let scratch = Scratch::postgres().await;
    let shell = Shell::new(Some(&scratch.url));
    let server = shell.serve();
    let api = Api::new(&server, &admin_token(&shell));
    api.post("runs", &crate::site::run("lib")).await.unwrap();
    let store = casebook_store::Store::open(&scratch.url).await.unwrap();
    let mut lock = store.write().await.unwrap();
    let repo = lock.repo_named("lib").await.unwrap().unwrap();
    lock.lock_repos(&[repo.id]).await.unwrap();

    let comment = |api: Api| async move { api.post("findings/1/comments", &json!({ "body": "x" })).await.unwrap().0 };
    let mut writers = tokio::task::JoinSet::from_iter(vec![api.clone(); 40].into_iter().map(comment));
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(api.get("findings").await.as_array().map(Vec::len), Some(2));
    assert!(writers.try_join_next().is_none(), "the reader was answered while every writer still waited");
    drop(lock);
    assert_eq!(writers.join_all().await, [200; 40]);
    drop(server);
    scratch.remove().await;
}
