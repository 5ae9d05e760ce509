//! Backups, and the promise that stored data opens in every later version.
//!
//! `tests/fixtures/N` holds an install of format N as a SQLite file and as a backup, with all that could be
//! read from it then. Once released, these files never change. `cargo test write_fixture -- --ignored` writes them.

use std::{
    fs,
    io::{BufReader, Read},
    path::{Path, PathBuf},
};

use casebook_model::{
    access::{Actor, Role},
    findings::challenge::Challenge,
    ids::{ReplayId, TargetId},
    proof::{Evidence, checker::CheckerTask},
};
use casebook_service::Service;
use casebook_store::{
    on_each_database,
    scratch::{Database, Scratch},
};
use flate2::{
    Compression,
    bufread::{GzDecoder, GzEncoder},
};
use serde_json::{Value, json};

use crate::{
    challenges::{failing_on, waive},
    checks::{answer, opinion},
    cross_tests::{exchange, strangers},
    forge::{fix, hosted, mendable},
    patched_files::proof_with,
    proofs::proof,
    world::{World, bug, from, run, with},
};

const PASSWORD: &str = "correct horse battery";

/// Uses every feature. Its parts are boxed, since together they overflow the stack of a debug build.
pub async fn populate(world: &World) {
    Box::pin(populate_lib(world)).await;
    Box::pin(populate_stopped_repo(world)).await;
}

async fn populate_stopped_repo(world: &World) {
    let (service, admin) = (&world.service, &world.admin);
    let stopped =
        world.upload(json!({ "version": 1, "repo": "frozen", "findings": [mendable("cold")] })).await.finding_ids[0];
    world.write_up(stopped).await;
    let link = service
        .offers()
        .create_offer(admin, &from(json!({ "findings": [stopped], "recipient": "owner" })))
        .await
        .unwrap();
    let stop = from(json!({ "answer": "stop", "note": "Not before March" }));
    service.offers().answer_offer(link.path.trim_start_matches("/offer/"), None, &stop).await.unwrap();
}

async fn populate_lib(world: &World) {
    let (service, admin) = (&world.service, &world.admin);
    service.ingest().load_sample(admin).await.unwrap();
    let source = json!({ "name": "bug_größe.md", "base64": "/wABAg==" });
    let scored =
        with(bug("tail"), json!({ "source": source, "imported_scores": [{ "name": "grader", "value": 7.5 }] }));
    let spend = json!({ "campaign": "spring", "spend": [{ "model": "m", "session": "s", "input_tokens": 1000 }], "sources": [source] });
    let ids = world.upload(with(run("first", [mendable("head"), bug("head"), scored]), spend)).await.finding_ids;
    service.prices().set_price(admin, from(json!({ "model": "m", "input": 3, "output": 15 }))).await.unwrap();
    service.campaigns().set_budget(admin, from(json!({ "campaign": "spring", "budget_usd": 50 }))).await.unwrap();
    let setup = service.access().setup_secret().await.unwrap().unwrap();
    service.access().join(&setup, "member", PASSWORD).await.unwrap();
    service.access().invite(admin, &from(json!({ "role": "viewer", "repo": "lib" }))).await.unwrap();
    let reviewer = world.actor("reviewer", Role::Reviewer, Some("lib")).await;
    service.findings().save_view(admin, "Mine", "repo:lib", true).await.unwrap();
    service
        .reports()
        .start_audit(admin, from(json!({ "filter": { "repo": "lib" }, "size": 2, "seed": 1 })))
        .await
        .unwrap();
    world.confirm(&reviewer, ids[0]).await.unwrap();
    world.reject(&reviewer, ids[2], "unreachable").await.unwrap();
    service.review().assign(admin, ids[0], Some("member")).await.unwrap();

    let (sender, _) = hosted(world).await;
    world.set_policy(json!({ "max_open": 2 })).await;
    service.proof().edit_fix(admin, ids[0], from(fix(1))).await.unwrap();
    service.proof().add_replay(admin, ids[0], failing_on("0", 1)).await.unwrap();
    waive(world, &reviewer, ids[0], Challenge::MoreInputs).await.unwrap();
    let pitch =
        json!({ "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]" });
    service.write_ups().set_summary(&reviewer, ids[0], from(pitch)).await.unwrap();
    let offer = service
        .offers()
        .create_offer(&reviewer, &from(json!({ "findings": [ids[0]], "recipient": "owner" })))
        .await
        .unwrap();
    for answer in ["lead", "question", "send_pr"] {
        let answer = json!({ "answer": answer, "finding": ids[0], "note": "The parser?", "fix_version": 1 });
        service.offers().answer_offer(offer.path.trim_start_matches("/offer/"), None, &from(answer)).await.unwrap();
    }
    sender.do_due_jobs().await.unwrap();
    service
        .upstream()
        .follow_up(&reviewer, ids[0], from(json!({ "action": "reply", "text": "Thanks." })))
        .await
        .unwrap();
    let shared =
        with(json!(service.repos().settings(admin, "lib").await.unwrap().forge), json!({ "shares_token": true }));
    service.upstream().set_forge(admin, "lib", from(shared)).await.unwrap();
    service.hooks().add_hook(admin, from(json!({ "url": "https://hooks.invalid/x", "form": "slack" }))).await.unwrap();
    service
        .review()
        .decide(admin, ids[2], &from(json!({ "decision": "declined", "reason": "not_a_bug" })))
        .await
        .unwrap();

    let plan =
        json!({ "repo": "lib", "source": { "package": "lib" }, "targets": [{ "target": "a" }, { "target": "b" }] });
    service.campaigns().add_targets(admin, &from(json!({ "campaign": "spring", "repos": [plan] }))).await.unwrap();
    let order = service.campaigns().lease_target(admin, &from(json!({ "worker": "w" }))).await.unwrap().unwrap();
    let work = json!({ "secret": order.lease.secret, "ending": "finished", "run": run("x", [bug("middle")]), "suite": { "files": { "t.py": "…" } } });
    service.campaigns().take_result(admin, order.assignment, from(work)).await.unwrap();

    let script = json!({ "script": "import stray", "target": "stray.f" });
    world.upload(json!({ "version": 1, "repo": "stray", "findings": [with(bug("f"), script)] })).await;
    let guess =
        json!([{ "module": "stray", "source": { "package": "stray" }, "requirements": ["numpy"], "why": "It fits." }]);
    service.sources().propose_sources(admin, "stray", &from::<Vec<_>>(guess)).await.unwrap();
    let steps = json!({ "steps": [{ "step": "fetch", "passed": false, "detail": "No route" }], "log": "größe" });
    service.sources().add_setup_check(admin, "lib", from(steps)).await.unwrap();
    service.proof().start_batch(admin, &from(json!({ "query": "repo:lib", "again": true }))).await.unwrap();
    world.import("lib", &[crate::ordinary::ordinary("codex-fork/one-by-one")]).await;
    service
        .proof()
        .add_replay(admin, ids[1], Evidence { log: "All of it".into(), ..proof_with("old\n") })
        .await
        .unwrap();

    let [first, second, third] = strangers(world, "pack").await;
    exchange(world, second, first, "mutual").await;
    exchange(world, third, first, "fixes_theirs").await;
    service.campaigns().request_check(admin, third, CheckerTask::Repair).await.unwrap();
    let request = from(json!({ "worker": "w", "checks": true, "campaign": "Checks" }));
    answer(world, &service.campaigns().lease_target(admin, &request).await.unwrap().unwrap(), opinion("bug", 4)).await;
    let job = json!({ "version": 1, "repo": "lbi", "branch": "main", "properties": [{ "name": "plain", "outcome": "passed" }] });
    world.upload(job).await;
    service.repos().rename_repo(admin, "lbi", "tested").await.unwrap();
    let (mailing, _) = crate::relay::Relay::serve(service);
    let mailbox = from(json!({ "address": "member@example.org", "digest": "daily", "questions": false }));
    mailing.access().set_mailbox(admin, "member", &mailbox, ("", "")).await.unwrap();
}

async fn everything(url: &str) -> Value {
    let service = Service::open(url).await.unwrap().with_clock(|| "2026-06-01T00:00:00Z".parse().unwrap());
    let (admin, mut findings, mut runs) = (&Actor::operator(), Vec::new(), Vec::new());
    let mut files = Vec::new();
    for row in service.findings().list_all(admin, "sort:oldest", false).await.unwrap() {
        let source = service.findings().finding_source(admin, row.id).await.ok();
        findings.push(json!([
            service.findings().detail(admin, row.id).await.unwrap(),
            service.proof().fixes(admin, row.id).await.unwrap(),
            source
        ]));
        files.extend(service.proof().patched_files(admin, row.id, None).await.unwrap());
    }
    for row in service.ingest().runs(admin, &Default::default(), None).await.unwrap().runs {
        runs.push(service.ingest().run(admin, row.id).await.unwrap());
    }
    let found = async |query| {
        service.findings().list_all(admin, query, false).await.unwrap().iter().map(|it| it.id).collect::<Vec<_>>()
    };
    let all = json!({
        "findings": findings,
        "files": files,
        "runs": runs,
        "search": [found("größe").await, found("\"final element\"").await],
        "report": service.reports().report(admin, &Default::default()).await.unwrap(),
        "overview": service.reports().overview(admin, None).await.unwrap().totals,
        "properties": service.ingest().properties(admin, None).await.unwrap(),
        "activity": service.history().activity(admin, true, None).await.unwrap(),
        "team": [json!(service.access().team(admin).await.unwrap()), json!(service.access().tokens(admin).await.unwrap()), json!(service.findings().views(admin).await.unwrap())],
        "settings": service.repos().settings(admin, "lib").await.unwrap(),
        "upstream": [json!(service.upstream().outbox(admin, None).await.unwrap()), json!(service.offers().list(admin, None).await.unwrap())],
        "stop": service.repos().settings(admin, "frozen").await.ok().map(|settings| settings.stop),
        "leads": service.offers().leads(admin, None).await.unwrap(),
        "hooks": service.hooks().list(admin).await.unwrap(),
        "replays": [json!(service.proof().replay_status(admin).await.unwrap().batches), json!(service.proof().replay_log(admin, ReplayId(2)).await.ok())],
        "setup": [json!(service.sources().list(admin, None).await.unwrap()), json!(service.sources().setup_status(admin, "lib").await.unwrap())],
        "jobs": service.jobs().list(admin, None).await.unwrap(),
        "imports": service.repos().imports(admin, None).await.unwrap(),
        "mail": [json!(service.mail().mail_log(admin).await.unwrap()), json!(service.access().mailbox(admin, "member").await.unwrap())],
        "campaigns": [json!(service.campaigns().list(admin, None).await.unwrap()), json!(service.campaigns().target(admin, TargetId(1)).await.unwrap())],
    });
    service.close().await;
    all
}

/// These are worked out from what is stored, and their definitions changed in format 12.
const REDEFINED: [&str; 9] = [
    "outlook",
    "next_spend",
    "phases",
    "contenders",
    "empty_runs",
    "empty_runs_usd",
    "per_run_mean_usd",
    "per_run_spread_usd",
    "median_run_cost_usd",
];

fn without_redefined(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !REDEFINED.contains(&name.as_str()));
            fields.values_mut().for_each(without_redefined);
        }
        Value::Array(items) => items.iter_mut().for_each(without_redefined),
        _ => {}
    }
}

/// A later version may add fields.
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().for_each(|(key, it)| assert_holds(&now[key], it, &format!("{path}.{key}")))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, path))
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

/// It can be signed in to, and new rows get new ids.
async fn assert_works(url: &str) {
    let service = Service::open(url).await.unwrap();
    service.access().sign_in("member", PASSWORD, "test").await.unwrap();
    let before = service.findings().list_all(&Actor::operator(), "", false).await.unwrap();
    let upload = casebook_model::ingest::run::Upload::Run(from(run("later", [bug("head")])));
    let id = service.ingest().upload(&Actor::operator(), upload, false).await.unwrap().finding_ids[0];
    assert!(before.iter().all(|it| it.id < id));
    assert_eq!(service.findings().detail(&Actor::operator(), id).await.unwrap().row.group_size, 3);
    service.close().await;
}

pub async fn backup_of(url: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    Service::back_up(url, &mut bytes).await.unwrap();
    bytes
}

pub fn holds(bytes: &[u8], text: &str) -> bool {
    String::from_utf8_lossy(bytes).contains(text)
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

pub fn unpacked(path: PathBuf) -> Vec<u8> {
    let mut bytes = Vec::new();
    GzDecoder::new(BufReader::new(fs::File::open(path).unwrap())).read_to_end(&mut bytes).unwrap();
    bytes
}

/// The backup, with `value` in this column of each row of the table.
pub fn with_column(backup: &[u8], table: &str, column: &str, value: &str) -> Vec<u8> {
    let mut edited = String::new();
    let mut place = None;
    for line in serde_json::Deserializer::from_slice(backup).into_iter::<Value>() {
        let mut line = line.unwrap();
        if line["table"]["name"] == table {
            place = line["table"]["columns"].as_array().unwrap().iter().position(|name| name == column);
        } else if line.is_object() {
            place = None;
        } else if let Some(place) = place {
            line[place] = value.into();
        }
        edited += &format!("{line}\n");
    }
    edited.into_bytes()
}

on_each_database!(every_earlier_format_opens_whole);
async fn every_earlier_format_opens_whole(database: Database) {
    let folders: Vec<_> =
        fs::read_dir(fixtures()).unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_dir()).collect();
    assert!(!folders.is_empty());
    for folder in folders {
        let (file, restored) = (Scratch::sqlite(), database.scratch().await);
        fs::write(file.url.trim_start_matches("sqlite://"), unpacked(folder.join("casebook.db.gz"))).unwrap();
        Service::restore(&restored.url, &unpacked(folder.join("backup.gz"))[..]).await.unwrap();
        let format: u32 = folder.file_name().unwrap().to_str().unwrap().parse().unwrap();
        let mut expected = String::from_utf8(unpacked(folder.join("expected.json.gz"))).unwrap();
        if format < 13 {
            // Format 1 said `false` where no suite had run, as none did in these.
            expected = expected.replace(r#""breaks_tests":false"#, r#""breaks_tests":null"#);
        }
        let mut expected = serde_json::from_str(&expected).unwrap();
        if format < 12 {
            without_redefined(&mut expected);
        }
        for scratch in [restored, file] {
            let now = everything(&scratch.url).await;
            assert_holds(&now, &expected, "");
            assert_eq!(now["overview"]["empty_runs"], now["report"]["totals"]["empty_runs"]);
            let mut replays = now["findings"].as_array().unwrap().iter().map(|it| &it[0]["replay"]);
            let first = replays.find(|it| it.is_object()).unwrap();
            assert_holds(
                first,
                &json!({ "version": "1.0", "regression_test": "holds", "proved": format >= 13, "ready": false }),
                "replay",
            );
            assert_works(&scratch.url).await;
            scratch.remove().await;
        }
    }
}

on_each_database!(stored_proofs_are_judged_by_todays_rules);
async fn stored_proofs_are_judged_by_todays_rules(database: Database) {
    let mut property_still_fails = json!(proof());
    property_still_fails["after"]["attempts"][0]["ending"] = json!("failed");
    let mut test_was_moved = json!(proof());
    test_was_moved["fitting"] = json!({ "source": "lib 1.0", "patch": "", "test": null, "formatter": null });
    test_was_moved["notes"] = json!(["The test could not go into `t.py`: it does not pass there with the patch"]);

    for (evidence, stays_proved) in [(json!(proof()), true), (property_still_fails, false), (test_was_moved, false)] {
        let backup =
            with_column(&unpacked(fixtures().join("9/backup.gz")), "replays", "evidence", &evidence.to_string());
        let scratch = database.scratch().await;
        Service::restore(&scratch.url, &backup[..]).await.unwrap();
        let service = Service::open(&scratch.url).await.unwrap();
        let proved = service.findings().list_all(&Actor::operator(), "is:proved", false).await.unwrap();
        assert_eq!(!proved.is_empty(), stays_proved, "{evidence}");
        service.close().await;
        scratch.remove().await;
    }
}

#[tokio::test]
#[ignore = "writes the fixture of a format that has none yet"]
async fn write_fixture() {
    let scratch = Scratch::sqlite();
    let url = scratch.url.clone();
    World::tell(scratch, async |world| {
        populate(world).await;
        world.service.close().await;
        let (backup, expected) = (backup_of(&url).await, everything(&url).await.to_string().into_bytes());
        let header: Value = serde_json::from_slice(backup.split(|byte| *byte == b'\n').next().unwrap()).unwrap();
        let (folder, file) = (
            fixtures().join(header["header"]["migration"].to_string()),
            fs::read(url.trim_start_matches("sqlite://")).unwrap(),
        );
        fs::create_dir_all(fixtures()).and_then(|()| fs::create_dir(&folder)).expect("a format with no fixture");
        for (name, bytes) in [("casebook.db.gz", file), ("backup.gz", backup), ("expected.json.gz", expected)] {
            std::io::copy(
                &mut GzEncoder::new(&bytes[..], Compression::best()),
                &mut fs::File::create(folder.join(name)).unwrap(),
            )
            .unwrap();
        }
    })
    .await;
}

on_each_database!(a_backup_moves_an_install_between_the_databases_and_back);
async fn a_backup_moves_an_install_between_the_databases_and_back(database: Database) {
    let scratch = Scratch::sqlite();
    let url = scratch.url.clone();
    World::tell(scratch, async |world| {
        populate(world).await;
        let (mut backup, expected) = (backup_of(&url).await, everything(&url).await);
        for scratch in [database.scratch().await, Scratch::sqlite()] {
            let cut = Service::restore(&scratch.url, &backup[..backup.len() - 30]).await;
            assert!(cut.unwrap_err().to_string().contains("damaged"));
            Service::restore(&scratch.url, &backup[..]).await.unwrap();
            assert!(Service::restore(&scratch.url, &backup[..]).await.unwrap_err().to_string().contains("not empty"));
            assert_holds(&everything(&scratch.url).await, &expected, "");
            backup = backup_of(&scratch.url).await;
            assert_works(&scratch.url).await;
            scratch.remove().await;
        }
        let newer = String::from_utf8(backup).unwrap().replacen(r#""migration":"#, r#""migration":99"#, 1);
        assert!(
            Service::restore(&Scratch::sqlite().url, newer.as_bytes())
                .await
                .unwrap_err()
                .to_string()
                .contains("newer Casebook")
        );
    })
    .await;
}

on_each_database!(a_database_that_holds_no_casebook_is_neither_backed_up_nor_changed);
async fn a_database_that_holds_no_casebook_is_neither_backed_up_nor_changed(database: Database) {
    let scratch = database.scratch().await;
    for _ in 0..2 {
        let refusal = Service::back_up(&scratch.url, Vec::new()).await.unwrap_err().to_string();
        assert!(refusal.contains("there is no database") || refusal.contains("holds no Casebook"), "{refusal}");
    }
    scratch.remove().await;
}

#[test]
fn a_backup_leaves_out_no_table_but_those_that_are_made_anew() {
    let migrations = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../migrations/sqlite")).unwrap();
    let schema: String = migrations.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    let mut tables: Vec<&str> =
        schema.lines().filter_map(|line| line.strip_prefix("CREATE TABLE ")?.split(' ').next()).collect();
    let mut listed: Vec<&str> = casebook_store::TABLES.split_whitespace().chain(["report_blocks"]).collect();
    tables.sort_unstable();
    listed.sort_unstable();
    assert_eq!(tables, listed);
}
