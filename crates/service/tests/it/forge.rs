//! A forge in memory that can be made to fail, and to stall. It opens whatever it is asked to, however often.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use casebook_forge::{Checked, Error, Followed, Forge, Pushed, Result, Update, async_trait};
use casebook_model::{
    Time,
    findings::review::SubmissionState,
    ids::FindingId,
    proof::{Evidence, Placement, project::Project},
    upstream::{
        Thread, ThreadKind,
        follow_up::{Readiness, Remark, RemarkKind},
        submission_draft::{Commit, SubmissionDraft},
    },
};
use casebook_service::{Done, Service};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot};

use crate::{
    replays::{evidence, ready},
    world::{World, bug, from, with},
};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Point {
    Found,
    Pushed,
    BeforeOpening,
    AfterOpening,
    AfterCommenting,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Stall,
    Panic,
    Unsure,
    Refused,
    Limited,
}

#[derive(Clone)]
pub struct Opened {
    pub finding: FindingId,
    pub mark: String,
    pub by: String,
    pub parcel: SubmissionDraft,
    pub thread: Thread,
    pub remarks: Vec<Remark>,
}

#[derive(Default)]
pub struct State {
    /// Each request to open, at the moment that it was made.
    pub asked: Vec<Opened>,
    pub opened: Vec<Opened>,
    /// Requests that were answered with an error, and will take effect all the same.
    pub late: Vec<Opened>,
    /// The number of the thread, the comment's id, its mark and its text.
    pub comments: Vec<(i64, i64, String, String)>,
    /// Each commit that has replaced another, with the number of its pull request.
    pub revised: Vec<(i64, Commit)>,
    last_comment: i64,
    pub readiness: Readiness,
    pub project: Project,
    pub calls: usize,
    /// Whose token it is.
    pub account: String,
    pub fault: Option<(Point, Fault)>,
    pub release: Option<oneshot::Sender<()>>,
}

#[derive(Default)]
pub struct Memory {
    state: Mutex<State>,
    pub stalled: Notify,
}

impl Memory {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn open_count(&self) -> usize {
        self.state().opened.iter().filter(|it| it.thread.state == SubmissionState::Open).count()
    }

    /// A maintainer comments on a thread.
    pub fn remark(&self, number: i64, at: Time, text: &str, may_write: bool) {
        let mut state = self.state();
        state.last_comment += 1;
        let (id, kind) = (state.last_comment, RemarkKind::Comment);
        let remark =
            Remark { key: id.to_string(), id, kind, by: "owner".into(), may_write, at, place: None, text: text.into() };
        state.opened.iter_mut().find(|it| it.thread.number == number).unwrap().remarks.push(remark);
    }

    async fn pass(&self, point: Point) -> Result<()> {
        let fault = self.state().fault.take_if(|it| it.0 == point);
        match fault.map(|it| it.1) {
            None => Ok(()),
            Some(Fault::Stall) => {
                let (release, released) = oneshot::channel();
                self.state().release = Some(release);
                self.stalled.notify_one();
                released.await.map_err(|_| Error::Unsure("cut off".into()))
            }
            Some(Fault::Panic) => panic!("a bug in the forge's client"),
            Some(Fault::Refused) if point != Point::AfterOpening => Err(Error::Refused("no".into())),
            Some(Fault::Limited) if point != Point::AfterOpening => Err(Error::Limited(Duration::from_secs(600))),
            Some(_) => Err(Error::Unsure("timed out".into())),
        }
    }
}

#[async_trait]
impl Forge for Memory {
    async fn check(&self) -> Result<Checked> {
        Ok(Checked::Works { warnings: Vec::new() })
    }

    async fn push(&self, mark: &str, _: &Commit, _: Time) -> Result<Pushed> {
        self.pass(Point::Pushed).await.map(|()| Pushed { head: mark.into(), base: "main".into() })
    }

    async fn open(&self, mark: &str, parcel: &SubmissionDraft, _: Option<&Pushed>) -> Result<Thread> {
        let number = self.state().asked.len() as i64 + 1;
        let path = if parcel.kind == ThreadKind::Issue { "issues" } else { "pull" };
        let thread: Thread = from(json!({
            "kind": parcel.kind, "number": number, "url": format!("https://forge.invalid/org/lib/{path}/{number}"),
            "title": parcel.title, "state": "open", "opened_at": "2026-06-01T00:00:00Z",
        }));
        let finding = FindingId(mark.split('-').next().unwrap().parse().unwrap());
        let by = self.account().await?;
        let it = Opened {
            finding,
            mark: mark.into(),
            by,
            parcel: parcel.clone(),
            thread: thread.clone(),
            remarks: Vec::new(),
        };
        self.state().asked.push(it.clone());
        if let Err(error) = self.pass(Point::BeforeOpening).await {
            self.state().late.extend(matches!(error, Error::Unsure(_)).then_some(it));
            return Err(error);
        }
        self.state().opened.push(it);
        self.pass(Point::AfterOpening).await.map(|()| thread)
    }

    async fn account(&self) -> Result<String> {
        Ok(self.state().account.clone())
    }

    async fn find(&self, mark: &str, _: ThreadKind, by: Option<&str>) -> Result<Option<Thread>> {
        let by = by.map_or(self.account().await?, Into::into);
        self.state().calls += 1;
        let found = self.state().opened.iter().find(|it| it.mark == mark && it.by == by).map(|it| it.thread.clone());
        self.pass(Point::Found).await.map(|()| found)
    }

    async fn follow(&self, number: i64, _: Option<&str>) -> Result<Followed> {
        let mut state = self.state();
        state.calls += 1;
        let Some(it) = state.opened.iter().find(|it| it.thread.number == number) else { return Ok(Followed::Deleted) };
        Ok(Followed::Changed(Update {
            thread: it.thread.clone(),
            remarks: it.remarks.clone(),
            etag: None,
            is_moved: false,
        }))
    }

    async fn readiness(&self, _: i64) -> Result<Readiness> {
        Ok(self.state().readiness.clone())
    }

    async fn revise(&self, number: i64, commit: &Commit, _: Time) -> Result<()> {
        self.state().revised.push((number, commit.clone()));
        self.pass(Point::Pushed).await
    }

    async fn comment(&self, number: i64, mark: &str, text: &str) -> Result<i64> {
        self.state().last_comment += 1;
        let id = self.state().last_comment;
        self.state().comments.push((number, id, mark.into(), text.into()));
        self.pass(Point::AfterCommenting).await.map(|()| id)
    }

    async fn find_comment(&self, _: i64, mark: &str) -> Result<Option<i64>> {
        Ok(self.state().comments.iter().find(|it| it.2 == mark).map(|it| it.1))
    }

    async fn close(&self, number: i64) -> Result<()> {
        self.state()
            .opened
            .iter_mut()
            .filter(|it| it.thread.number == number)
            .for_each(|it| it.thread.state = SubmissionState::Closed);
        Ok(())
    }

    async fn survey(&self) -> Result<Project> {
        Ok(self.state().project.clone())
    }

    async fn search(&self, word: &str) -> Result<Vec<Thread>> {
        Ok(self.state().opened.iter().map(|it| it.thread.clone()).filter(|it| it.title.contains(word)).collect())
    }
}

pub const WEBHOOK_SECRET: &str = "webhook-secret";

/// A service that sends `lib`'s findings to a forge in memory.
pub async fn hosted(world: &World) -> (Service, Arc<Memory>) {
    let forge = Arc::new(Memory::default());
    let settings = json!({
        "kind": "gitea", "url": "https://forge.invalid", "repo": "org/lib", "token": "forge-token", "webhook_secret": WEBHOOK_SECRET,
    });
    let service = world.service.clone().with_forge(forge.clone());
    service.upstream().set_forge(&world.admin, "lib", from(settings)).await.unwrap();
    service.do_due_jobs().await.unwrap();
    (service, forge)
}

pub fn patch(version: u32) -> String {
    format!("diff --git a/lib.py b/lib.py\n--- a/lib.py\n+++ b/lib.py\n@@ -1 +1 @@\n-old\n+new {version}\n")
}

pub fn fix(version: u32) -> Value {
    json!({ "patch": patch(version), "test": { "path": "tests/test_new.py", "code": format!("assert {version} >= 0\n") } })
}

/// A finding with a patch and a regression test.
pub fn mendable(function: &str) -> Value {
    with(bug(function), json!({ "patch": patch(0), "regression_test": fix(0)["test"] }))
}

impl World {
    /// The default policy, but for these fields, and with no need for a score or a person's description.
    pub async fn set_policy(&self, fields: Value) {
        let policy = with(json!({ "human_description": false, "min_score": 0 }), fields);
        self.service.repos().set_policy(&self.admin, "lib", &from(policy)).await.unwrap();
    }

    pub async fn prove(&self, id: FindingId, version: u32) {
        let patch = Some(Placement::Applied { clean: patch(version), repairs: Vec::new() });
        self.service
            .proof()
            .add_replay(&self.admin, id, ready(Evidence { patch, ..evidence(version, "failed") }))
            .await
            .unwrap();
    }

    /// Edits the fix into this version, and proves that.
    pub async fn revise(&self, id: FindingId, version: u32) {
        self.service.proof().edit_fix(&self.admin, id, from(fix(version))).await.unwrap();
        self.prove(id, version).await;
    }

    /// Confirms it, and gives it a summary.
    pub async fn write_up(&self, id: FindingId) {
        self.confirm(&self.admin, id).await.unwrap();
        let pitch = json!({ "summary": "One item goes missing.", "reproduction": "head([1])", "expected": "[1]", "actual": "[]" });
        self.service.write_ups().set_summary(&self.admin, id, from(pitch)).await.unwrap();
    }

    /// Lets the time of a poll pass, and does what is due.
    pub async fn poll(&self, service: &Service) {
        self.wait(chrono::TimeDelta::minutes(20));
        service.do_due_jobs().await.unwrap();
    }

    pub async fn accept(&self, id: FindingId) -> Done {
        self.service.review().decide(&self.admin, id, &from(json!({ "decision": "accepted" }))).await.unwrap()
    }

    pub async fn holds(&self, id: FindingId) -> Vec<String> {
        let holds = self.service.upstream().preview(&self.admin, id).await.unwrap().holds;
        holds.into_iter().map(|hold| hold.kind.to_string()).collect()
    }
}
