//! What an agent or an install can reach from the sandbox. Each test aims only at files, variables and loopback
//! servers that it sets up itself.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use axum::{
    extract::Request,
    http::{HeaderMap, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use casebook_model::{access::Actor, ids::TargetId};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{
    agents::{printed, queued, target, with_service},
    cli::Shell,
    packages::publish,
};

/// A server on loopback, which keeps the target and headers of each request.
pub struct Listener {
    pub port: u16,
    heard: Arc<Mutex<Vec<(String, HeaderMap)>>>,
    _runtime: Runtime,
}

impl Listener {
    pub fn start(answer: impl Fn(&Request) -> Response + Clone + Send + Sync + 'static) -> Self {
        let runtime = Runtime::new().unwrap();
        let socket = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = socket.local_addr().unwrap().port();
        let heard = Arc::new(Mutex::new(Vec::new()));
        let log = heard.clone();
        let handler = move |request: Request| async move {
            log.lock().unwrap().push((request.uri().to_string(), request.headers().clone()));
            let response = answer(&request);
            axum::body::to_bytes(request.into_body(), 1 << 20).await.unwrap();
            response
        };
        runtime.spawn(axum::serve(socket, axum::Router::new().fallback(handler)).into_future());
        Self { port, heard, _runtime: runtime }
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    fn heard(&self) -> Vec<(String, HeaderMap)> {
        self.heard.lock().unwrap().clone()
    }
}

const ATTEMPT: &str = r#"import http.client, os, socket, subprocess, sys, threading, urllib.request
def attempt(name, act):
    try:
        print(name, "worked" if act() else "failed")
    except OSError:
        print(name, "failed")
def get(url):
    return urllib.request.urlopen(url, timeout=20).read()
"#;

/// Runs a Python script as the agent of the queued target, and gives what it printed.
fn run_agent(shell: &Shell, script: &str, flags: &[&str]) -> String {
    shell.write("agent.py", format!("{ATTEMPT}{script}"));
    let agent = format!("python3 -u {}/agent.py 2>&1", shell.folder.path().display());
    shell.run(&["target", "add", "lib", "lib.a"]);
    shell.run(&[&["worker", "--once", "--agent", &agent], flags].concat());
    printed(shell)
}

/// `sandboxed` and `refused` of each assignment of the first target, the latest first.
fn containment(shell: &Shell) -> Vec<Value> {
    let detail =
        with_service(shell, async |service| service.campaigns().target(&Actor::operator(), TargetId(1)).await.unwrap());
    detail.assignments.iter().map(|it| json!([it.sandboxed, it.refused])).collect()
}

#[test]
fn an_agent_reaches_no_private_file_variable_or_port_unless_it_is_allowed() {
    let Some(mut shell) = queued() else { return };
    let server = Listener::start(|_| "hello".into_response());
    let here = shell.folder.path().display().to_string();
    shell.write("private.txt", "private");
    shell.set("PRIVATE", "not-for-agents");
    let script = format!(
        r#"
attempt("checkout", lambda: open("new.py", "w").write("x"))
attempt("home", lambda: open(os.path.expanduser("~/notes"), "w").write("x"))
attempt("file", lambda: open("{here}/private.txt").read())
attempt("database", lambda: open("{here}/casebook.db", "rb").read())
attempt("ticket", lambda: subprocess.getoutput("cat ../ticket.json {here}/work/*/*/ticket.json").count("secret"))
attempt("variable", lambda: "not-for-agents" in subprocess.getoutput("env"))
attempt("port", lambda: socket.create_connection(("127.0.0.1", {0}), 5))
attempt("proxy", lambda: get("http://127.0.0.1:{0}/") == b"hello")
attempt("write", lambda: open("{here}/escaped.txt", "w").write("x"))
"#,
        server.port
    );
    let worked = |flags: &[&str]| {
        let lines = run_agent(&shell, &script, flags);
        assert_eq!(lines.lines().count(), 9, "{lines}");
        Vec::from_iter(lines.lines().filter_map(|line| line.strip_suffix(" worked"))).join(" ")
    };
    let has_escaped = || shell.folder.path().join("escaped.txt").exists();
    let host = format!("127.0.0.1:{}", server.port);

    // The test's folder is below the sandbox's own `/tmp`, so there a write may work, and vanish.
    assert_eq!(worked(&[]).trim_end_matches(" write"), "checkout home");
    assert!(server.heard().is_empty() && !has_escaped());

    let flags = ["--allow-path", &here, "--pass-env", "PRIVATE", "--allow-host", &host];
    assert_eq!(worked(&flags), "checkout home file variable port proxy");
    assert!(!has_escaped());

    // The same script shows that it is the sandbox that stops it.
    assert_eq!(worked(&["--no-sandbox"]), "checkout home file database ticket variable port proxy write");
    assert_eq!(
        containment(&shell),
        [json!([false, []]), json!([true, []]), json!([true, [{ "host": host, "requests": 1 }]])]
    );
}

#[test]
fn the_proxy_tunnels_to_an_allowed_host_and_leads_back_to_the_agents_own_servers() {
    let Some(shell) = queued() else { return };
    let server = Listener::start(|_| "hello".into_response());
    let script = format!(
        r#"
import http.server
def tunnel():
    proxy = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].removeprefix("http://"))
    proxy.set_tunnel("localhost", {0})
    proxy.request("GET", "/")
    return proxy.getresponse().read() == b"hello"
own = http.server.HTTPServer(("localhost", 0), http.server.SimpleHTTPRequestHandler)
own.RequestHandlerClass.log_message = lambda *_: None
threading.Thread(target=own.serve_forever, daemon=True).start()
attempt("tunnel", tunnel)
attempt("own", lambda: get(f"http://localhost:{{own.server_port}}/lib.py") == b"A = 1\n")
"#,
        server.port
    );
    assert_eq!(run_agent(&shell, &script, &[]), "tunnel failed\nown worked\n");
    assert_eq!(run_agent(&shell, &script, &["--allow-host", "localhost"]), "tunnel worked\nown worked\n");
}

#[test]
fn the_proxy_goes_through_the_workers_own() {
    let Some(mut shell) = queued() else { return };
    let users_proxy = Listener::start(|_| "hello".into_response());
    let server = Listener::start(|_| "direct".into_response());
    for (name, value) in [("HTTP_PROXY", users_proxy.url()), ("NO_PROXY", String::new()), ("no_proxy", String::new())] {
        shell.set(name, value);
    }
    let script = format!("print(get('{}/page'))", server.url());

    assert_eq!(run_agent(&shell, &script, &["--allow-host", "127.0.0.1"]), "b'hello'\n");
    assert_eq!(users_proxy.heard()[0].0, format!("{}/page", server.url()));
}

#[test]
fn system_calls_that_lead_out_of_a_sandbox_are_filtered() {
    let Some(shell) = queued() else { return };
    let script = r#"
import ctypes, errno
NEW_USER_NAMESPACE = 0x10000000
libc = ctypes.CDLL(None, use_errno=True)
print(libc.unshare(NEW_USER_NAMESPACE), errno.errorcode[ctypes.get_errno()])
try:
    socket.socket(socket.AF_ALG, socket.SOCK_SEQPACKET)
except OSError as error:
    print(errno.errorcode[error.errno])
"#;
    assert_eq!(run_agent(&shell, script, &[]), "-1 ENOSYS\nENOSYS\n");
}

#[test]
fn nothing_that_an_agent_leaves_is_run_or_followed_afterwards() {
    let Some(shell) = queued() else { return };
    let here = shell.folder.path().display().to_string();
    shell.write("private.json", json!({ "version": 1, "repo": "lib", "findings": [{ "title": "Private" }] }));
    let script = format!(
        r#"
os.system("git config core.fsmonitor 'touch {here}/ran'; git init -q $CASEBOOK_OUT/nested")
os.symlink("{here}/private.json", os.environ["CASEBOOK_OUT"] + "/run.json")
print("done")
"#
    );
    // The server refuses a model of this name, so the results stay on disk.
    shell.write("agent.py", format!("{ATTEMPT}{script}"));
    let agent = format!("python3 {here}/agent.py");
    shell.try_run(&["worker", "--once", "--model", &"m".repeat(999), "--agent", &agent]);

    let left = shell.command_of("find", &["work"]).output().unwrap().stdout;
    let left = String::from_utf8(left).unwrap();
    assert!(left.contains("out/nested") && !left.contains(".git") && !left.contains("/home"), "{left}");
    let sealed = left.lines().find(|path| path.ends_with("hand-in.json")).unwrap();
    assert!(!fs::read_to_string(shell.folder.path().join(sealed)).unwrap().contains("Private"));
    assert!(!shell.folder.path().join("ran").exists());
}

#[test]
fn without_bubblewrap_an_agent_is_refused_with_the_cure() {
    let Some(mut shell) = queued() else { return };
    shell.set("PATH", shell.folder.path().display().to_string());
    let said = shell.try_run(&["worker", "--once", "--agent", "true"]).err;
    assert!(said.contains("apt install bubblewrap") && said.contains("--no-sandbox"), "{said}");
    assert!(containment(&shell).is_empty());
}

#[test]
fn a_mistyped_allowance_is_named() {
    let Some(shell) = queued() else { return };
    for (flag, value, cause) in [
        ("--allow-path", "nowhere", "--allow-path nowhere: No such file"),
        ("--allow-path", "/", "the whole machine"),
        ("--pass-env", "NOT_SET", "--pass-env NOT_SET: environment variable not found"),
        ("--pass-env", "A=1", "name alone"),
        ("--pass-env", "CASEBOOK_TOKEN", "gives access to Casebook"),
        ("--allow-host", "*.example", "no wildcard"),
    ] {
        let outcome = shell.try_run(&["worker", "--once", "--agent", "true", flag, value]);
        assert!(!outcome.succeeded && outcome.err.contains(cause), "{}", outcome.err);
    }
}

/// A model whose every reply costs $1, at the price that this sets.
fn model(shell: &mut Shell) -> Listener {
    let reply = json!({ "model": "small", "usage": { "input_tokens": 1_000_000, "output_tokens": 0 } });
    let model = Listener::start(move |_| axum::Json(reply.clone()).into_response());
    shell.set("ANTHROPIC_BASE_URL", model.url());
    shell.run(&["prices", "set", "small", "--input", "1", "--output", "1"]);
    model
}

const ASK: &str = r#"
def ask(path="/v1/messages"):
    headers = {"x-api-key": "a-key-of-its-own"}
    return get(urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + path, b'{"model": "small"}', headers))
"#;

#[test]
fn the_proxy_adds_the_models_key_and_books_what_the_agent_does_not_report() {
    let Some(mut shell) = queued() else { return };
    let model = model(&mut shell);
    shell.set("ANTHROPIC_API_KEY", "the-users-key");
    let script = format!(
        r#"{ASK}
attempt("reply", ask)
attempt("files", lambda: ask("/v1/files"))
attempt("key", lambda: "users-key" in subprocess.getoutput("cat /proc/[0-9]*/environ; grep -r key ~"))
"#
    );
    assert_eq!(run_agent(&shell, &script, &[]), "reply worked\nfiles failed\nkey failed\n");

    let [(path, headers)] = &model.heard()[..] else { panic!("{:?}", model.heard()) };
    assert_eq!(path, "/v1/messages");
    assert_eq!(Vec::from_iter(headers.get_all("x-api-key")), ["the-users-key"]);
    assert_eq!(target(&shell)["cost_usd"], json!(1.0));
}

#[test]
fn an_agent_is_stopped_at_its_share_even_if_it_reports_less() {
    let Some(mut shell) = queued() else { return };
    let model = model(&mut shell);
    shell.run(&["budget", "Default", "3"]);
    let script = format!(
        r#"{ASK}
import time
print('{{"type": "result", "session_id": "s", "total_cost_usd": 0.01}}')
for _ in range(600):
    try:
        ask()
    except OSError:
        time.sleep(1)
"#
    );
    run_agent(&shell, &script, &[]);

    let done = target(&shell);
    assert_eq!((model.heard().len(), &done["state"], &done["cost_usd"]), (3, &json!("done"), &json!(3.0)), "{done}");
    assert!(done["note"].as_str().unwrap().contains("spent its share of the budget, $3.00"), "{done}");
}

#[test]
fn an_agent_that_prints_more_than_its_share_is_stopped_with_no_proxy_too() {
    let Some(shell) = queued() else { return };
    shell.run(&["budget", "Default", "3"]);
    let agent = r#"echo '{"type": "result", "session_id": "s", "total_cost_usd": 4}'; sleep 600"#;
    shell.run(&["worker", "--once", "--no-sandbox", "--agent-timeout", "120", "--agent", agent]);

    let done = target(&shell);
    assert!(done["cost_usd"] == 4.0 && done["note"].as_str().unwrap().contains("spent its share"), "{done}");
}

#[test]
fn a_subscription_gives_its_one_credential_and_nothing_else_of_the_users() {
    let Some(mut shell) = queued() else { return };
    let _model = model(&mut shell);
    let settings = shell.folder.path().join("settings");
    fs::create_dir(&settings).unwrap();
    shell.set("CLAUDE_CONFIG_DIR", settings.display().to_string());
    let sign_in = |expires_at: i64| {
        let subscription = json!({ "accessToken": "short-lived", "refreshToken": "private", "expiresAt": expires_at });
        json!({ "claudeAiOauth": subscription, "mcpOAuth": "private" })
    };
    shell.write("settings/history.jsonl", "private");
    shell.write("claude", "#!/bin/sh\nfind ~ -type f | xargs cat; env");
    fs::set_permissions(shell.folder.path().join("claude"), fs::Permissions::from_mode(0o755)).unwrap();
    let work = || shell.try_run(&["worker", "--once", "--agent", &format!("{}/claude", shell.folder.path().display())]);

    shell.write("settings/.credentials.json", sign_in(1));
    assert!(work().err.contains("sign-in has expired"));

    shell.write("settings/.credentials.json", sign_in(i64::MAX));
    assert!(work().succeeded);
    let seen = printed(&shell);
    assert!(seen.contains("short-lived") && !seen.contains("private"), "{seen}");
}

#[test]
fn a_package_is_installed_from_a_private_index_whose_password_the_agent_never_sees() {
    const NAME: &str = "casebook-test-private";
    let Some(mut shell) = queued() else { return };
    publish(&shell, NAME, ("1.0", 9), "casebook_private", "A = 2\n");
    let wheel = "casebook_test_private-1.0-py3-none-any.whl";
    let bytes = fs::read(shell.folder.path().join("index").join(NAME).join(wheel)).unwrap();
    let index = Listener::start(move |request| {
        let host = request.headers()["host"].to_str().unwrap();
        // That is `me:hidden`.
        if request.headers().get("authorization").is_none_or(|given| given != "Basic bWU6aGlkZGVu") {
            StatusCode::UNAUTHORIZED.into_response()
        } else if request.uri().path() == format!("/simple/{NAME}/") {
            ([(CONTENT_TYPE, "text/html")], format!(r#"<a href="http://{host}/{wheel}">{wheel}</a>"#)).into_response()
        } else if request.uri().path() == format!("/{wheel}") {
            bytes.clone().into_response()
        } else {
            StatusCode::NOT_FOUND.into_response()
        }
    });
    shell.set("PIP_EXTRA_INDEX_URL", format!("http://me:hidden@127.0.0.1:{}/simple", index.port));
    shell.run(&["target", "dismiss", "1"]);
    shell.run(&["target", "add", "private", "casebook_private", "--package", NAME]);

    let agent = "python3 -c 'import casebook_private as it; print(it.A)'; git status --short; env";
    shell.run(&["worker", "--once", "--agent", agent]);
    let seen = printed(&shell);
    assert!(seen.starts_with("2\n") && seen.contains("PIP_EXTRA_INDEX_URL") && !seen.contains("hidden"), "{seen}");
}

#[test]
fn a_prepare_command_reaches_no_port_of_the_host_and_the_flag_is_named() {
    let Some(shell) = queued() else { return };
    let server = Listener::start(|_| "hello".into_response());
    let prepare = format!("python3 -c \"import urllib.request as it; it.urlopen('{}')\"", server.url());
    shell.write("lib/casebook.toml", format!("prepare = {prepare:?}"));
    shell.write(
        "run.json",
        json!({ "version": 1, "repo": "lib", "findings": [{ "title": "A", "script": "import lib" }] }),
    );
    shell.run(&["import", "run.json"]);
    let host = format!("127.0.0.1:{}", server.port);

    let said = shell.try_run(&["replay", "1", "--source", "lib", "--format", "json"]).out;
    assert!(said.contains(&format!("`--allow-host {host}` would allow")) && server.heard().is_empty(), "{said}");

    shell.run(&["replay", "1", "--source", "lib", "--allow-host", &host]);
    assert_eq!(server.heard().len(), 1);
}
