//! What goes wrong around a server: it is killed or told to stop, and its disk or its database fails.

use std::{
    collections::{BTreeMap, HashMap},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use casebook_store::{
    on_each_database,
    scratch::{Database, Scratch},
};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    cli::{Server, Shell},
    replay::equipped,
    site::PASSWORD,
};

#[derive(Clone)]
pub struct Api {
    pub client: Client,
    pub url: String,
    token: String,
}

pub fn admin_token(shell: &Shell) -> String {
    shell.run(&["token", "create", "t", "--role", "admin"]).trim().into()
}

impl Api {
    pub fn new(server: &Server, token: &str) -> Self {
        let client = casebook_http::client(&server.url.parse().unwrap()).build().unwrap();
        Self { client, url: server.url.clone(), token: token.into() }
    }

    /// `None` if no whole answer came.
    pub async fn send(&self, request: RequestBuilder) -> Option<(u16, Value)> {
        let response = request.bearer_auth(&self.token).send().await.ok()?;
        Some((response.status().as_u16(), response.json().await.ok()?))
    }

    pub async fn post(&self, path: &str, body: &Value) -> Option<(u16, Value)> {
        self.send(self.client.post(format!("{}/api/v1/{path}", self.url)).json(body)).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.send(self.client.get(format!("{}/api/v1/{path}", self.url))).await.unwrap().1
    }

    /// The words of the 503 that an upload gets.
    async fn outage(&self, run: &Value) -> String {
        let (status, problem) = self.post("runs", run).await.unwrap();
        assert_eq!(status, 503, "{problem}");
        problem["detail"].as_str().unwrap().into()
    }
}

fn run(id: &str, findings: usize) -> Value {
    let finding = |index| json!({ "title": format!("{id} {index}"), "target": format!("lib.{id}_{index}") });
    json!({ "version": 1, "repo": "lib", "id": id, "spend": [{ "cost_usd": 1 }], "findings": Vec::from_iter((0..findings).map(finding)) })
}

on_each_database!(fifty_kills_lose_nothing_that_was_acknowledged_and_leave_no_half_run);
async fn fifty_kills_lose_nothing_that_was_acknowledged_and_leave_no_half_run(database: Database) {
    let scratch = database.scratch().await;
    let shell = Shell::new(Some(&scratch.url));
    let (token, mut runs, mut verdicts) = (admin_token(&shell), Vec::new(), Vec::new());
    for round in 0..50 {
        let server = shell.serve();
        let api = Api::new(&server, &token);
        // The first of each is waited for, so that the kill comes in the thick of it on any machine.
        let first = api.post("runs", &run(&format!("r{round}"), 20)).await.unwrap().1;
        runs.push(format!("r{round}"));
        let upload = async {
            for id in (0..).map(|number| format!("r{round}n{number}")) {
                let Some((status, _)) = api.post("runs", &run(&id, 20)).await else { break };
                assert_eq!(status, 201);
                runs.push(id);
            }
        };
        let review = async {
            for id in first["finding_ids"].as_array().unwrap() {
                let verdict = json!({ "verdict": "confirmed" });
                let Some((status, _)) = api.post(&format!("findings/{id}/verdict"), &verdict).await else { break };
                assert_eq!(status, 200);
                verdicts.push(id.clone());
            }
        };
        tokio::join!(upload, review, async {
            sleep(Duration::from_millis(round * 37 % 120)).await;
            drop(server);
        });
    }
    let findings = shell.json(&["findings"]);
    let mut sizes: BTreeMap<&str, usize> = BTreeMap::new();
    for finding in findings.as_array().unwrap() {
        *sizes.entry(finding["title"].as_str().unwrap().split(' ').next().unwrap()).or_default() += 1;
    }
    assert!(runs.iter().all(|id| sizes.contains_key(id.as_str())) && sizes.values().all(|size| *size == 20));
    let stages: HashMap<_, _> = findings.as_array().unwrap().iter().map(|it| (&it["id"], &it["stage"])).collect();
    assert!(!verdicts.is_empty() && verdicts.iter().all(|id| stages[id] == "confirmed"));
    let totals = &shell.json(&["report"])["totals"];
    assert_eq!((&totals["runs"], &totals["cost_usd"]), (&json!(sizes.len()), &json!(sizes.len() as f64)));
    scratch.remove().await;
}

/// The server runs on a small file system in memory, most of which a ballast takes until a line comes on stdin.
#[tokio::test(flavor = "multi_thread")]
async fn a_full_disk_is_named_and_work_goes_on_once_there_is_room() {
    let Some(shell) = equipped() else { return };
    let script = r#"head -c 12000000 /dev/zero > /mnt/ballast; export CASEBOOK_DATABASE=sqlite:///mnt/casebook.db
        "$0" token create t --role admin; exec 3<&0; (read -r _ <&3; rm /mnt/ballast; echo freed) & exec "$0" serve --listen 127.0.0.1:0"#;
    let mut child = (Command::new("bwrap").args([
        "--dev-bind",
        "/",
        "/",
        "--die-with-parent",
        "--size",
        "16000000",
        "--tmpfs",
        "/mnt",
    ]))
    .args(["sh", "-c", script, env!("CARGO_BIN_EXE_casebook")])
    .current_dir(shell.folder.path())
    .stdin(Stdio::piped())
    .stdout(Stdio::piped())
    .stderr(Stdio::null())
    .spawn()
    .unwrap();
    let (mut free, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap));
    let token = lines.next().unwrap();
    let server =
        Server { url: lines.find_map(|line| line.strip_prefix("Casebook is at ").map(String::from)).unwrap(), child };
    let (api, mut large) = (Api::new(&server, &token), run("large", 3));
    let noise: String = (0..600_000_u64)
        .map(|n| format!("{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(n as u32)))
        .collect();
    large["sources"] = json!([{ "name": "log", "text": noise }]);

    assert!(api.outage(&large).await.contains("disk is full"));
    assert_eq!(api.get("findings").await, json!([]));
    let readiness = api.client.get(format!("{}/readyz", api.url)).send().await.unwrap();
    assert!(readiness.status() == 503 && readiness.text().await.unwrap().contains("disk"));
    writeln!(free).unwrap();
    assert_eq!(lines.next().unwrap(), "freed");
    assert_eq!(api.post("runs", &large).await.unwrap().1["findings"]["new"], 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_locked_file_is_named_and_can_be_read_meanwhile() {
    let scratch = Scratch::sqlite();
    let shell = Shell::new(Some(&scratch.url));
    let server = shell.serve();
    let api = Api::new(&server, &admin_token(&shell));
    let other = casebook_store::Store::open(&scratch.url).await.unwrap();
    api.get("findings").await;
    let lock = other.write().await.unwrap();
    assert_eq!(api.get("findings").await, json!([]));
    assert!(api.outage(&run("a", 1)).await.contains("locked by another writer"));
    drop(lock);
    assert_eq!(api.post("runs", &run("a", 1)).await.unwrap().0, 201);
}

/// A PostgreSQL of the test's own, on a socket in a private folder.
struct Cluster {
    programs: PathBuf,
    folder: tempfile::TempDir,
}

impl Cluster {
    fn run(&self, program: &str, arguments: &str) -> bool {
        // PostgreSQL refuses to run as root.
        let script =
            r#"[ "$(id -u)" != 0 ] || { chown nobody .; set -- runuser -u nobody -- "$@"; }; exec "$@" >/dev/null"#;
        let mut command = Command::new("sh");
        command
            .args(["-c", script, "sh"])
            .arg(self.programs.join(program))
            .args(["-D", "data"])
            .args(arguments.split('|'));
        command.current_dir(self.folder.path()).status().unwrap().success()
    }

    fn start(&self) {
        assert!(self.run(
            "pg_ctl",
            &format!("-w|-l|log|-o|-c listen_addresses= -c fsync=off -k {}|start", self.folder.path().display())
        ));
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.run("pg_ctl", "-m|immediate|stop");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_restart_of_postgresql_is_named_and_outlived() {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let programs = versions.map(|it| it.path().join("bin")).find(|it| it.join("initdb").exists());
    let programs = programs.expect("PostgreSQL's programs, where Debian puts them");
    let cluster = Cluster { programs, folder: tempfile::tempdir_in("/tmp").unwrap() };
    assert!(cluster.run("initdb", "-U|casebook|-A|trust|-E|UTF8|--locale=C|--no-sync"));
    cluster.start();
    let shell =
        Shell::new(Some(&format!("postgres://casebook@localhost/postgres?host={}", cluster.folder.path().display())));
    let server = shell.serve();
    let api = Api::new(&server, &admin_token(&shell));
    assert_eq!(api.post("runs", &run("before", 1)).await.unwrap().0, 201);

    assert!(cluster.run("pg_ctl", "-m|fast|stop"));
    assert!(api.outage(&run("after", 1)).await.contains("cannot be reached"));
    assert_eq!(api.client.get(format!("{}/readyz", api.url)).send().await.unwrap().status(), 503);
    cluster.start();
    assert_eq!(api.post("runs", &run("after", 1)).await.unwrap().0, 201);
    assert_eq!(api.get("report").await["totals"]["runs"], 2);
}

/// Sends the head of an upload, and waits until the server asks for its body.
fn begin_upload(server: &Server, token: &str, length: usize) -> (TcpStream, String) {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "authorization: Bearer {token}\r\ncontent-length: {length}\r\nexpect: 100-continue\r\nconnection: close\r\n"
    );
    write!(stream, "POST /api/v1/runs HTTP/1.1\r\nhost: x\r\n{head}\r\n").unwrap();
    let mut first = [0; 25];
    stream.read_exact(&mut first).unwrap();
    (stream, String::from_utf8_lossy(&first).into())
}

fn rest_of(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn sigterm_lets_a_request_finish_and_takes_no_new_one() {
    let shell = Shell::new(None);
    let (mut server, body) = (shell.serve(), run("late", 1).to_string());
    let (mut stream, first) = begin_upload(&server, &admin_token(&shell), body.len());
    assert!(first.contains("100 Continue"));
    assert!(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.child.id())]).status().unwrap().success());
    while TcpStream::connect(server.url.trim_start_matches("http://")).is_ok() {
        std::thread::sleep(Duration::from_millis(20));
    }
    stream.write_all(body.as_bytes()).unwrap();
    assert!(rest_of(stream).starts_with("HTTP/1.1 201") && server.child.wait().unwrap().success());
    assert_eq!(shell.json(&["report"])["totals"]["runs"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn too_large_too_slow_and_too_often_are_refused() {
    let mut shell = Shell::new(None);
    for (name, value) in [("BEHIND_PROXY", "true"), ("RATE_LIMIT", "1"), ("REQUEST_SECONDS", "0.3")] {
        shell.set(&format!("CASEBOOK_{name}"), value);
    }
    let (server, token) = (shell.serve(), admin_token(&shell));
    // Both are answered though no byte of their bodies ever comes.
    for size in [65 << 20, 1 << 40] {
        assert!(begin_upload(&server, &token, size).1.starts_with("HTTP/1.1 413"));
    }
    assert!(rest_of(begin_upload(&server, &token, 10).0).starts_with("HTTP/1.1 408"));

    let api = Api::new(&server, &token);
    let from = async |client: &str| {
        api.client.get(format!("{}/api/v1/x", api.url)).header("x-forwarded-for", client).send().await.unwrap()
    };
    let mut answers = Vec::new();
    for forged in 0..40 {
        answers.push(from(&format!("192.0.2.{forged}, 198.51.100.1")).await);
    }
    assert!(answers[..10].iter().all(|it| it.status() == 401));
    assert!(answers.iter().any(|it| it.status() == 429 && it.headers()["retry-after"] == "1"));
    assert_eq!(from("198.51.100.2").await.status(), 401);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn two_servers_share_sign_ins_and_do_no_job_twice() {
    let scratch = Scratch::postgres().await;
    let shell = Shell::new(Some(&scratch.url));
    let (servers, token) = ([shell.serve(), shell.serve()], admin_token(&shell));
    let apis = servers.each_ref().map(|server| Api::new(server, &token));

    let invitation = apis[0].post("invitations", &json!({ "role": "viewer" })).await.unwrap().1;
    let (join, guest) = (format!("{}{}", apis[0].url, invitation["path"].as_str().unwrap()), "0".repeat(64));
    let form = [
        ("csrf", casebook_service::anti_forgery_token(&guest)),
        ("name", "member".into()),
        ("password", PASSWORD.into()),
    ];
    let joined = apis[0]
        .client
        .post(join)
        .header("cookie", format!("casebook_session={guest}"))
        .form(&form)
        .send()
        .await
        .unwrap();
    let cookie = joined.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    assert_eq!(
        apis[1].client.get(format!("{}/queue", apis[1].url)).header("cookie", cookie).send().await.unwrap().status(),
        200
    );

    let (heard, listener) =
        (Arc::new(Mutex::new(Vec::new())), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (hook, log) =
        (json!({ "url": format!("http://{}", listener.local_addr().unwrap()), "form": "json" }), heard.clone());
    let hear = async move |axum::Json(news): axum::Json<Value>| {
        log.lock().unwrap().push(news["finding"].as_i64().unwrap());
        sleep(Duration::from_millis(30)).await;
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hear)).into_future());
    apis[1].post("webhooks", &hook).await.unwrap();
    apis[0].post("runs", &run("a", 40)).await.unwrap();
    for id in 1..=40 {
        apis[id % 2].post(&format!("findings/{id}/decision"), &json!({ "decision": "accepted" })).await.unwrap();
    }
    while apis[0].get("jobs").await != json!([]) {
        sleep(Duration::from_millis(50)).await;
    }
    heard.lock().unwrap().sort_unstable();
    assert_eq!(*heard.lock().unwrap(), Vec::from_iter(1..=40));
    drop(servers);
    scratch.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn logs_and_metrics_name_the_route_and_the_request_but_no_secret() {
    let shell = Shell::new(None);
    let log = shell.folder.path().join("log");
    let mut command = shell.command(&["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]);
    let server = Server::of(command.stderr(std::fs::File::create(&log).unwrap()));
    let api = Api::new(&server, &admin_token(&shell));
    api.post("runs", &run("a", 2)).await.unwrap();
    let answer =
        api.client.get(format!("{}/offer/hush", api.url)).header("x-request-id", "abc-1").send().await.unwrap();
    assert_eq!(answer.headers()["x-request-id"], "abc-1");
    let metrics = api
        .client
        .get(format!("{}/metrics", api.url))
        .bearer_auth(&api.token)
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    for line in [
        r#"casebook_groups{stage="unreviewed"} 2.0"#,
        r#"casebook_requests_total{method="GET",route="/offer/{secret}",status="410"} 1"#,
    ] {
        assert!(metrics.contains(line), "{metrics}");
    }
    let log = std::fs::read_to_string(log).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines.iter().any(|it| it["span"]["request_id"] == "abc-1" && it["status"] == 410) && !log.contains("hush"),
        "{log}"
    );
}
