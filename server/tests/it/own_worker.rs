//! `casebook serve --worker`

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{
    cli::{Server, Shell},
    replay::equipped,
};

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(600), "it never came to this: {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn serve(shell: &Shell) -> Server {
    Server::of(&mut shell.command(&["serve", "--worker", "--listen", "127.0.0.1:0"]))
}

fn call(shell: &Shell, server: &Server) -> impl Fn(reqwest::Method, &str) -> Value + use<> {
    let (token, url) = (shell.run(&["token", "create", "tests", "--role", "admin"]), server.url.clone());
    move |method, path| {
        let client = casebook_http::client(&url.parse().unwrap()).build().unwrap();
        let request = client.request(method, format!("{url}/api/v1/{path}")).bearer_auth(token.trim());
        tokio::runtime::Runtime::new()
            .unwrap()
            .block_on(async { request.send().await.unwrap().json().await.unwrap_or_default() })
    }
}

/// The state and the parent of a process.
fn stat(pid: &str) -> Option<(String, String)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ').map(String::from);
    fields.next().zip(fields.next())
}

fn worker_of(server: &Server) -> Option<String> {
    let pids = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().into_string().ok());
    pids.into_iter()
        .find(|pid| stat(pid).is_some_and(|(state, parent)| state != "Z" && parent == server.child.id().to_string()))
}

fn signal(name: &str, pid: &str) {
    assert!(Command::new("sh").args(["-c", "kill -s \"$0\" \"$1\"", name, pid]).status().unwrap().success());
}

#[test]
fn the_sample_proves_itself_with_a_worker_that_is_restarted_and_ends_with_the_server() {
    let Some(shell) = equipped() else { return };
    let server = serve(&shell);
    let (call, first) = (call(&shell, &server), eventually("a worker", || worker_of(&server)));
    signal("KILL", &first);
    call(reqwest::Method::POST, "sample");
    let count = |query: &str| shell.json(&["findings", query, "--grouped"]).as_array().unwrap().len();
    eventually("every group is replayed", || (count("replay:reproduced") == count("")).then_some(()));
    assert_eq!((count("is:proved"), count("patch:none")), (7, 2));
    for repo in ["ledger", "varint", "numeral", "roman"] {
        assert!(count(&format!("is:ready repo:sample-{repo}")) > 0, "{repo}");
    }

    for (server, name) in [(server, "TERM"), (serve(&shell), "KILL")] {
        let worker = eventually("a worker", || worker_of(&server));
        let heard = || {
            fs::read(format!("/proc/{worker}/status")).is_ok_and(|it| !it.windows(11).any(|it| it == b"Threads:\t1\n"))
        };
        eventually("it is at work", || heard().then_some(()));
        signal(name, &server.child.id().to_string());
        eventually("the worker has ended", || stat(&worker).is_none_or(|it| it.0 == "Z").then_some(()));
    }
}

#[test]
fn without_bubblewrap_the_server_runs_and_says_what_is_missing() {
    let mut shell = Shell::new(None);
    shell.set("PATH", shell.folder.path().display().to_string());
    let server = serve(&shell);
    let call = call(&shell, &server);
    let trouble = eventually("trouble", || {
        call(reqwest::Method::GET, "replay-batches")["worker_trouble"].as_str().map(String::from)
    });
    assert_eq!(
        trouble,
        "The replay worker does not run: there is no sandbox; install bubblewrap (`sudo apt install bubblewrap`)."
    );
}
