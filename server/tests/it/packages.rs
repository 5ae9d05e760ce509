//! Replays of packages: from an index in a folder, and from the study's reports on PyPI.

use std::{fs, path::Path, process::Command};

use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::{cli::Shell, containment::Listener, replay::equipped};

const NAME: &str = "casebook-test-shares";
const WHEEL: &str = r#"import sys, zipfile
file, name, version, module, code = sys.argv[1:]
about = f"{name.replace('-', '_')}-{version}.dist-info"
files = {f"{module}.py": code, f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
    f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}
files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
with zipfile.ZipFile(file, "w") as wheel:
    for path, text in files.items():
        wheel.writestr(path, text)
"#;

fn days_ago(days: i64) -> String {
    (Utc::now() - TimeDelta::days(days)).to_rfc3339()
}

pub fn publish(shell: &Shell, name: &str, (version, age): (&str, i64), module: &str, code: &str) {
    let (folder, file) = (
        shell.folder.path().join("index").join(name),
        format!("{}-{version}-py3-none-any.whl", name.replace('-', "_")),
    );
    fs::create_dir_all(&folder).unwrap();
    assert!(
        Command::new("python3")
            .args(["-c", WHEEL])
            .arg(folder.join(&file))
            .args([name, version, module, code])
            .status()
            .unwrap()
            .success()
    );
    let links = fs::read_to_string(folder.join("index.html")).unwrap_or_default();
    fs::write(
        folder.join("index.html"),
        format!("{links}<a href=\"{file}\" data-upload-time=\"{}\">{file}</a>\n", days_ago(age)),
    )
    .unwrap();
}

/// `half` rounds wrongly until 1.3. `split` loses cents in every release, and has moved by 2.0.
fn indexed() -> Option<Shell> {
    let mut shell = equipped()?;
    for (version, age) in
        [("1.0", 400), ("1.1", 300), ("1.2", 200), ("1.3", 150), ("1.4", 100), ("2.0", 50), ("3.0rc1", 10)]
    {
        let half = if version < "1.3" { "cents // 2" } else { "-(-cents // 2)" };
        let heading = if version < "2" { "" } else { "VERSION = 2\n\n\n" };
        let code = format!(
            "{heading}def split(cents, people):\n    return [cents // people] * people\n\n\ndef half(cents):\n    return {half}\n"
        );
        publish(&shell, NAME, (version, age), "casebook_shares", &code);
    }
    shell.set("PIP_EXTRA_INDEX_URL", format!("file://{}/index", shell.folder.path().display()));
    Some(shell)
}

fn finding(function: &str, assertion: &str, patch: Option<&str>) -> Value {
    let test = format!(
        "from casebook_shares import {function}\n@given(st.integers(0, 99))\ndef test_{function}(cents):\n    assert {assertion}\n"
    );
    json!({ "title": format!("{function} is wrong"), "target": format!("casebook_shares.{function}"), "property_test": test, "patch": patch })
}

fn replay_of(shell: &Shell, query: &str) -> Value {
    shell.json(&["findings", query])[0]["replay"].take()
}

#[test]
fn a_bare_import_is_proved_or_found_fixed_on_the_releases_of_a_guessed_package() {
    let Some(shell) = indexed() else { return };
    let findings = [
        finding("split", "sum(split(cents, 2)) == cents", Some(crate::replay::MEND)),
        finding("half", "half(cents) * 2 >= cents", None),
    ];
    shell.write("run.json", json!({ "version": 1, "repo": NAME, "started_at": days_ago(250), "findings": findings }));
    shell.run(&["import", "run.json"]);
    let refused = shell.try_run(&["replay", "--top", "5"]);
    assert!(
        !refused.succeeded && refused.err.contains("the code of 2 findings is; give --guess-sources"),
        "{}",
        refused.err
    );
    assert!(replay_of(&shell, "split").is_null());

    let replays = shell.json(&["replay", "--top", "5", "--guess-sources", "--jobs", "2"]);
    let (proved, fixed) = (replay_of(&shell, "is:proved"), replay_of(&shell, "is:fixed"));
    assert_eq!(
        [&proved["version"], &proved["regression_test"]],
        [&json!(format!("{NAME} 1.1")), &json!("holds")],
        "{replays:#}"
    );
    assert_eq!([&fixed["outcome"], &fixed["fixed_in"]], ["reproduced", "1.3"]);
    assert_eq!(shell.json(&["findings", "is:open"]).as_array().unwrap().len(), 1);

    let evidence =
        &replays.as_array().unwrap().iter().find(|it| it["assessment"]["proved"] == true).unwrap()["evidence"];
    assert!(evidence["assumed"].as_str().unwrap().contains("so 1.1 was assumed"), "{evidence:#}");
    assert!(evidence["latest_patch"]["clean"].as_str().unwrap().contains("@@ -2,7"), "{evidence:#}");
    let test = "from casebook_shares import split\n\n\ndef test_split():\n    assert sum(split(1, 2)) == 1\n";
    assert_eq!(evidence["derived_test"], json!({ "path": "tests/test_split.py", "code": test }));
}

#[test]
fn a_report_with_no_date_that_passes_on_the_latest_is_tried_on_earlier_releases() {
    let Some(shell) = indexed() else { return };
    let findings =
        [finding("half", "half(cents) * 2 >= cents", None), finding("split", "len(split(cents, 2)) == 2", None)];
    shell.write("run.json", json!({ "version": 1, "repo": "shares", "findings": findings }));
    shell.run(&["import", "run.json"]);
    shell.run(&["replay", "1", "2", "--package", NAME]);
    assert_eq!(replay_of(&shell, "half")["fixed_in"], "1.3");
    let never = replay_of(&shell, "split");
    assert_eq!([&never["outcome"], &never["version"]], [&json!("not_reproduced"), &json!(format!("{NAME} 2.0"))]);
}

#[test]
fn nothing_is_proved_while_the_latest_release_cannot_be_tried() {
    let Some(shell) = indexed() else { return };
    publish(&shell, NAME, ("2.1", 5), "casebook_shares", "");
    let page = format!("index/{NAME}/index.html");
    let links = fs::read_to_string(shell.folder.path().join(&page)).unwrap();
    shell.write(
        &page,
        links.replace("-2.1-py3-none-any.whl\"", "-2.1-py3-none-any.whl\" data-requires-python=\"&gt;=4\""),
    );
    let findings = [finding("split", "sum(split(cents, 2)) == cents", Some(crate::replay::MEND))];
    shell.write("run.json", json!({ "version": 1, "repo": "shares", "findings": findings }));
    shell.run(&["import", "run.json"]);
    let replay = &shell.json(&["replay", "1", "--package", NAME])[0];
    assert!(replay["assessment"]["patch"] == "fixes" && replay["assessment"]["proved"] == false, "{replay:#}");
    assert!(replay["evidence"]["no_latest"].as_str().unwrap().contains("2.1 does not install on Python"));
}

#[test]
fn a_search_that_fails_holds_up_no_other_repo() {
    let Some(shell) = indexed() else { return };
    publish(&shell, "casebook-test-damaged", ("1.0", 10), "casebook_shares", "");
    shell.write("index/casebook-test-damaged/casebook_test_damaged-1.0-py3-none-any.whl", "no archive");
    for repo in ["casebook-test-damaged", NAME] {
        shell.write(
            "run.json",
            json!({ "version": 1, "repo": repo, "findings": [finding("split", "not cents", None)] }),
        );
        shell.run(&["import", "run.json"]);
    }
    let replays = shell.json(&["replay", "--guess-sources"]);
    assert!(replays[0]["assessment"]["why"].as_str().unwrap().contains("cannot look for the source"), "{replays:#}");
    assert_eq!(replays[1]["assessment"]["outcome"], "reproduced");
}

#[test]
fn a_namesake_that_lacks_the_module_is_not_proposed() {
    let Some(shell) = indexed() else { return };
    publish(&shell, "casebook-test-namesake", ("1.0", 10), "something_else", "");
    let finding = json!({ "title": "f is wrong", "target": "casebook_shares.f" });
    shell.write("run.json", json!({ "version": 1, "repo": "casebook-test-namesake", "findings": [finding] }));
    shell.run(&["import", "run.json"]);
    let proposal = &shell.json(&["sources", "--find"])["proposals"][0];
    assert_eq!(
        [&proposal["state"], &proposal["why"]],
        ["not_found", "`casebook-test-namesake` 1.0 on PyPI has no module `casebook_shares`."]
    );
}

/// Reads ../shared.
#[test]
fn the_studys_reports_that_were_misjudged_are_judged_rightly() {
    let study = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let Some(shell) = equipped().filter(|_| study.exists()) else {
        return eprintln!("skipped: it needs ../shared and a sandbox");
    };
    for repo in ["aiohttp-retry", "click", "dparse", "packaging", "requests", "tqdm"] {
        shell.run(&["import", study.join("data/study/results").join(repo).to_str().unwrap()]);
    }
    let row = |query: &str| shell.json(&["findings", query])[0].take();
    let replayed = |query: &str, flags: &[&str]| {
        shell.try_run(&[&["replay", &row(query)["id"].to_string()], flags].concat());
        row(query)
    };
    let score = row("gz84")["score"].take();
    let lacking = replayed("gz84", &["--package", "tqdm"]);
    assert_eq!([&lacking["replay"]["outcome"], &lacking["score"]], [&json!("error"), &score]);
    assert!(shell.run(&["sources", "--repo", "tqdm"]).contains("numpy from PyPI"));
    assert_eq!(replayed("clob", &["--package", "packaging==26.3"])["replay"]["outcome"], "needs_reading");

    for query in ["repo:aiohttp-retry l0hx", "repo:dparse x7k3"] {
        assert_eq!(replayed(query, &["--guess-sources"])["replay"]["outcome"], "reproduced", "{query}");
    }
    for (query, version) in [("clob", "26.3"), ("vke4", "2.34.0"), ("otmj", "8.4.0")] {
        let it = replayed(query, &["--guess-sources"]);
        assert_eq!(
            [&it["replay"]["outcome"], &it["replay"]["fixed_in"], &it["stage"]],
            ["reproduced", version, "fixed"],
            "{query}"
        );
    }
}

/// Serves the shell's index to `me:hidden`, with absolute links.
fn private_index(shell: &Shell) -> Listener {
    let folder = shell.folder.path().to_owned();
    Listener::start(move |request| {
        if request.headers().get("authorization").is_none_or(|given| given != "Basic bWU6aGlkZGVu") {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        let path = request.uri().path();
        let host = request.headers()["host"].to_str().unwrap();
        match fs::read_to_string(folder.join(&path[1..]).join("index.html")) {
            Ok(page) => {
                ([(CONTENT_TYPE, "text/html")], page.replace("href=\"", &format!("href=\"http://{host}{path}")))
                    .into_response()
            }
            Err(_) => fs::read(folder.join(&path[1..])).map_err(|_| StatusCode::NOT_FOUND).into_response(),
        }
    })
}

fn why_of_guessed_replay(shell: &Shell, flags: &[&str]) -> String {
    let findings = [finding("split", "not cents", None)];
    shell.write("run.json", json!({ "version": 1, "repo": NAME, "findings": findings }));
    shell.run(&["import", "run.json"]);
    let outcome = shell.try_run(&[&["replay", "1", "--guess-sources", "--format", "json"], flags].concat());
    let replays: Value = serde_json::from_str(&outcome.out).expect(&outcome.err);
    format!("{} {}", replays[0]["assessment"]["outcome"], replays[0]["assessment"]["why"])
}

#[test]
fn a_private_index_keeps_its_password_on_absolute_links_and_a_refusing_extra_index_is_passed_over() {
    for flags in [&[][..], &["--no-sandbox"]] {
        let Some(mut shell) = indexed() else { return };
        let refusing = Listener::start(|_| StatusCode::FORBIDDEN.into_response());
        let private = private_index(&shell);
        let indexes =
            format!("http://127.0.0.1:{}/simple http://me:hidden@127.0.0.1:{}/index", refusing.port, private.port);
        shell.set("PIP_EXTRA_INDEX_URL", indexes);
        let why = why_of_guessed_replay(&shell, flags);
        assert!(why.starts_with("\"reproduced"), "{flags:?}: {why}");
    }
}

#[test]
fn an_index_that_is_down_or_hangs_is_named() {
    for (seconds_of_silence, cause) in [(0, "503"), (8, "timed out")] {
        let Some(mut shell) = indexed() else { return };
        let index = Listener::start(move |request| {
            if !request.uri().path().contains(NAME) {
                return StatusCode::NOT_FOUND.into_response();
            }
            std::thread::sleep(std::time::Duration::from_secs(seconds_of_silence));
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        });
        let url = format!("http://127.0.0.1:{}/index", index.port);
        shell.set("PIP_EXTRA_INDEX_URL", &url);
        shell.set("PIP_TIMEOUT", "5");
        let why = why_of_guessed_replay(&shell, &[]);
        assert!(why.starts_with("\"error") && why.contains(&url) && why.contains(cause), "{why}");
    }
}
