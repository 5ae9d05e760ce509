use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use casebook_model::access::Role;
use serde_json::json;

use crate::site::{Client, PASSWORD, Site, run};

#[tokio::test(flavor = "multi_thread")]
async fn every_api_error_is_a_problem_document() {
    let site = Site::new().await;
    let admin = site.client("admin", Role::Admin, None).await;
    for (client, line, body, status, detail) in [
        (&Client::default(), "GET /api/v1/report", "", 401, "Bearer"),
        (&admin, "GET /api/v1/nothing", "", 404, "no such route"),
        (&admin, "GET /api/v1/findings/99", "", 404, "finding 99"),
        (&admin, "GET /api/v1/findings/abc", "", 400, "abc"),
        (&admin, "GET /api/v1/findings?q=colour:red", "", 400, "not a qualifier"),
        (&admin, "GET /api/v1/report?from=2026-01-01&campain=x", "", 400, "unknown field `campain`"),
        (&admin, "DELETE /api/v1/report", "", 405, "Method"),
        (&admin, "POST /api/v1/runs", "{", 422, "not valid JSON"),
        (&admin, "POST /api/v1/findings/1/verdict", r#"{"verdict": "maybe"}"#, 422, "verdict: unknown variant `maybe`"),
    ] {
        let answer = site.send(client, line, body, &[]).await;
        assert_eq!((answer.status, answer.header("content-type")), (status, "application/problem+json"), "{line}");
        assert!(
            answer.json()["status"] == status && answer.json()["detail"].as_str().unwrap().contains(detail),
            "{}",
            answer.text
        );
    }
    assert_eq!(site.send(&admin, "POST /api/v1/runs", "", &[("content-length", "999999999")]).await.status, 413);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_is_created_once_and_findings_come_in_linked_pages() {
    let site = Site::new().await;
    let admin = site.client("admin", Role::Admin, None).await;
    for status in [201, 200] {
        assert_eq!(site.send(&admin, "POST /api/v1/runs", &run("new").to_string(), &[]).await.status, status);
    }
    let first = site.send(&admin, "GET /api/v1/findings?q=repo:new&limit=1", "", &[]).await;
    let next = first.header("link").split(['<', '>']).nth(1).unwrap();
    let second = site.send(&admin, &format!("GET {next}"), "", &[]).await;
    assert_eq!([&first.json()[0]["title"], &second.json()[0]["title"]], ["First", "Second"]);
    assert_eq!(second.header("link"), "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_uploads_raw_output() {
    let site = Site::new().await;
    let worker = site.client("ci", Role::Worker, None).await;
    let junit = r#"<testsuite><testcase name="t"><failure message="no"/></testcase></testsuite>"#;
    assert_eq!(site.send(&worker, "POST /api/v1/imports?repo=lib", junit, &[]).await.json()["findings"]["new"], 1);
    for (query, body, cause) in
        [("", junit, "which repo"), ("?repo=lib", "hello", "recognised"), ("?name=../x", junit, "outside its folder")]
    {
        let answer = site.send(&worker, &format!("POST /api/v1/imports{query}"), body, &[]).await;
        assert!(
            answer.status == 422 && answer.text.contains(cause) && !answer.text.contains("/tmp"),
            "{}",
            answer.text
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pages_carry_a_strict_policy_and_sources_are_only_downloads() {
    let site = Site::new().await;
    let viewer = site.client("viewer", Role::Viewer, None).await;
    let page = site.send(&viewer, "GET /queue", "", &[]).await;
    let policy = page.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'")
            && !policy.contains("unsafe-inline")
            && !policy.contains("'unsafe-eval")
    );
    let source = site.send(&viewer, "GET /findings/1/source", "", &[]).await;
    assert_eq!(source.header("content-disposition"), "attachment; filename=\"a___b.html\"");
    assert_eq!((source.header("content-type"), source.text.as_str()), ("application/octet-stream", "<script>"));
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_in_gives_a_new_cookie_and_stays_on_this_site() {
    let site = Site::new().await;
    site.client("member", Role::Viewer, None).await;
    let guest = Client { token: None, cookie: Some("0".repeat(64)) };
    for (next, expected) in [("/runs", "/runs"), ("//elsewhere.example", "/"), ("/%5Celsewhere.example", "/")] {
        let answer =
            site.send(&guest, "POST /login", &format!("name=member&password={PASSWORD}&next={next}"), &[]).await;
        assert_eq!(answer.header("location"), expected);
        let cookie = answer.header("set-cookie");
        assert!(cookie.contains("HttpOnly; SameSite=Lax") && !cookie.contains(&"0".repeat(64)));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_secret_is_in_the_database_file() {
    let site = Site::new().await;
    let client = site.client("member", Role::Admin, None).await;
    site.service.close().await;
    let file = String::from_utf8_lossy(&std::fs::read(site.scratch.url.replace("sqlite://", "")).unwrap()).into_owned();
    assert!(file.contains("$argon2id$"));
    assert!([PASSWORD, &client.token.unwrap(), &client.cookie.unwrap()].iter().all(|secret| !file.contains(*secret)));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_server_is_not_ready_while_looking_for_jobs_panics() {
    let (mut site, is_broken) = (Site::new().await, Arc::new(AtomicBool::new(true)));
    let (flag, now) = (is_broken.clone(), site.service.now());
    let service =
        site.service.clone().with_clock(move || if flag.load(Ordering::SeqCst) { panic!("a bug") } else { now });
    site.router = casebook::router(service.clone(), Default::default());
    let becomes = async |status| {
        while site.send(&Client::default(), "GET /readyz", "", &[]).await.status != status {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    let watch = async {
        becomes(503).await;
        is_broken.store(false, Ordering::SeqCst);
        becomes(200).await;
        service.stop_working();
    };
    let both = async { tokio::join!(service.work(), watch) };
    tokio::time::timeout(std::time::Duration::from_secs(120), both).await.expect("readiness follows the supervisor");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_invitation_has_the_public_address() {
    let mut site = Site::new().await;
    site.router =
        casebook::router(site.service.clone().with_public_url(Some("https://bugs.example/")), Default::default());
    let admin = site.client("admin", Role::Admin, None).await;
    let answer = site.send(&admin, "POST /members/invitations", "role=viewer", &[("host", "10.0.0.1:3000")]).await;
    assert!(answer.text.contains("https://bugs.example/join/"));
}

#[tokio::test(flavor = "multi_thread")]
async fn properties_come_in_linked_pages() {
    let site = Site::new().await;
    let admin = site.client("admin", Role::Admin, None).await;
    let properties = Vec::from_iter((0..600).map(|n| json!({ "name": format!("test_{n:03}"), "outcome": "passed" })));
    site.send(
        &admin,
        "POST /api/v1/runs",
        &json!({ "version": 1, "repo": "big", "properties": properties }).to_string(),
        &[],
    )
    .await;
    let get = async |path: &str| site.send(&admin, &format!("GET {path}"), "", &[]).await;
    assert_eq!(get("/api/v1/properties?repo=big").await.json().as_array().unwrap().len(), 600);
    let first = get("/api/v1/properties?repo=big&limit=500").await;
    let next = first.header("link").split(['<', '>']).nth(1).unwrap();
    assert_eq!(get(next).await.json()[0]["name"], "test_500");

    let (page, after) = (get("/properties?repo=big").await.text, next.rsplit('&').next().unwrap());
    assert!(page.contains("test_499") && !page.contains("test_500") && page.contains(after));
    let page = get(&format!("/properties?repo=big&{after}")).await.text;
    assert!(page.contains("test_599") && !page.contains("test_499") && !page.contains("More properties"));
}
