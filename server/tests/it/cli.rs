//! The real binary, run from a folder of its own.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::site::run;

pub struct Shell {
    pub folder: TempDir,
    pub variables: Vec<(String, String)>,
}

pub struct Outcome {
    pub succeeded: bool,
    pub out: String,
    pub err: String,
}

pub struct Server {
    pub child: Child,
    pub url: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Shell {
    pub fn new(database: Option<&str>) -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: database.map(|url| ("CASEBOOK_DATABASE".into(), url.to_owned())).into_iter().collect(),
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.variables.push((name.into(), value.into()));
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_of(env!("CARGO_BIN_EXE_casebook"), arguments)
    }

    pub fn command_of(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(self.variables.clone());
        command
    }

    pub fn try_run(&self, arguments: &[&str]) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome { succeeded: output.status.success(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let outcome = self.try_run(arguments);
        assert!(outcome.succeeded, "{arguments:?}: {}", outcome.err);
        outcome.out
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--format", "json"]].concat())).unwrap()
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::write(self.folder.path().join(name), text.to_string()).unwrap();
    }

    pub fn serve(&self) -> Server {
        self.serve_at("127.0.0.1:0")
    }

    pub fn serve_at(&self, address: &str) -> Server {
        Server::of(&mut self.command(&["serve", "--listen", address]))
    }
}

impl Server {
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let url = lines.find_map(|line| line.unwrap().strip_prefix("Casebook is at ").map(String::from));
        Server { child, url: url.unwrap_or_default() }
    }
}

#[test]
fn a_bad_file_is_named_the_rest_go_in_and_the_exit_code_says_so() {
    let shell = Shell::new(None);
    shell.write("good.json", run("lib"));
    shell.write("bad.json", r#"{"version": 1, "repo": "lib", "spend": 3}"#);
    assert!(shell.run(&["import", "good.json", "--dry-run"]).contains("Findings: 2 new"));
    assert_eq!(shell.json(&["report"])["totals"]["runs"], 0);

    let outcome = shell.try_run(&["import", "good.json", "bad.json"]);
    assert!(!outcome.succeeded && outcome.err.contains("skipped: bad.json: spend: invalid type"), "{}", outcome.err);
    assert_eq!(outcome.out, "Runs:     1 new, 0 unchanged\nFindings: 2 new, 0 unchanged\nFiles:    1 skipped\n");
    let totals = &shell.json(&["report"])["totals"];
    assert!(totals["findings"] == 2 && totals["cost_usd"].is_null() && totals["cases"]["passed"].is_null());
    assert!(shell.run(&["report"]).contains("unknown"));
}

#[test]
fn commands_give_the_same_through_a_server() {
    let mut shell = Shell::new(None);
    shell.write("run.json", run("lib"));
    let [worker, admin] = ["worker", "admin"].map(|role| shell.run(&["token", "create", role, "--role", role]));
    let server = shell.serve();
    let remote = ["--server", server.url.as_str()];
    assert!(shell.try_run(&[&remote[..], &["report"]].concat()).err.contains("CASEBOOK_TOKEN"));

    shell.set("CASEBOOK_TOKEN", worker);
    assert!(shell.run(&[&["import", "run.json"], &remote[..]].concat()).contains("2 new"));
    assert!(shell.run(&["import", "run.json"]).contains("0 new, 2 unchanged"));
    assert!(shell.try_run(&[&remote[..], &["findings"]].concat()).err.contains("viewer role"));

    shell.set("CASEBOOK_TOKEN", admin);
    for command in [&["findings", "-second"][..], &["report"], &["properties"]] {
        assert_eq!(shell.json(&[command, &remote[..]].concat()), shell.json(command));
    }
    assert!(
        shell.try_run(&[&remote[..], &["findings", "score:x"]].concat()).err.contains("cannot search for `score:x`")
    );
    shell.run(&[&remote[..], &["token", "revoke", "admin"]].concat());
    assert!(shell.try_run(&[&remote[..], &["report"]].concat()).err.contains("revoked"));
}

#[test]
fn verdicts_and_decisions_are_given_by_those_who_may() {
    let mut shell = Shell::new(None);
    shell.write("run.json", run("lib"));
    shell.run(&["import", "run.json"]);
    assert!(shell.try_run(&["verdict", "1", "rejected"]).err.contains("outside_domain"));
    assert!(shell.try_run(&["verdict", "9", "confirmed"]).err.contains("does not exist"));
    shell.run(&["verdict", "1", "rejected", "--reason", "outside_domain", "--note", "Too broad."]);
    assert_eq!(shell.json(&["findings", "is:rejected reason:outside_domain"])[0]["id"], 1);

    let reviewer = shell.run(&["token", "create", "bot", "--role", "reviewer"]);
    let server = shell.serve();
    shell.set("CASEBOOK_TOKEN", reviewer);
    let remotely = |arguments: &[&str]| shell.try_run(&[arguments, &["--server", server.url.as_str()]].concat());
    assert!(remotely(&["verdict", "2", "confirmed"]).succeeded);
    assert!(remotely(&["verdict", "1", "confirmed"]).err.contains("#1 was already rejected"));
    assert!(remotely(&["decision", "2", "accepted"]).err.contains("maintainer or admin role"));

    shell.run(&["decision", "2", "accepted", "--plan", "will_fix"]);
    assert_eq!(shell.json(&["findings", "is:approved"])[0]["id"], 2);
    shell.run(&["decision", "2", "declined", "--reason", "not_worth_it"]);
    assert_eq!(shell.json(&["findings", "is:declined"])[0]["id"], 2);
}

#[test]
fn a_report_cannot_drive_the_terminal() {
    let shell = Shell::new(None);
    shell.write(
        "run.json",
        r#"{"version": 1, "repo": "lib", "properties": [{"name": "\u001b[2Jp", "outcome": "passed"}]}"#,
    );
    shell.run(&["import", "run.json"]);
    for format in ["table", "csv"] {
        let listed = shell.run(&["properties", "--format", format]);
        assert!(listed.contains("[2Jp") && !listed.contains('\x1b'), "{format}");
    }
}
