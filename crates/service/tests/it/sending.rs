//! No order of edits, undos, policy changes, crashes and retries sends anything unaccepted, or twice.
//!
//! The test keeps its own account of what is accepted, and checks each request to the forge against it.

use std::{collections::BTreeSet, sync::Arc};

use casebook_api::upstream::OutboxState;
use casebook_model::{
    findings::review::SubmissionState,
    ids::{ActionId, FindingId},
    upstream::ThreadKind,
};
use casebook_service::Service;
use casebook_store::scratch::Database;
use chrono::TimeDelta;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::json;
use tokio::{sync::oneshot, task::JoinHandle};

use crate::{
    forge::{Fault, Memory, Opened, Point, fix, hosted, mendable},
    world::{World, from},
};

const FINDINGS: usize = 3;

#[derive(Debug, Clone, Copy)]
enum Step {
    Accept(usize),
    Decline(usize),
    Undo(usize),
    Edit(usize),
    Replay(usize),
    Policy {
        channel: &'static str,
        issue_first: bool,
        max_open: usize,
        max_per_day: usize,
    },
    /// The token is replaced by one of another account.
    NewAccount,
    /// One more server does what is due, until it is done or stalls.
    Work(Option<(Point, Fault)>),
    Resume,
    Crash,
    Retry(usize),
    Wait(i64),
    Close(usize),
    Ask(usize),
    /// A yes on the issue that asks, by one who may write to the repo or by another.
    SayYes(usize, bool),
    /// A maintainer asks for a change on the pull request.
    Review(usize),
    Push(usize),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let points = select(vec![Point::Found, Point::Pushed, Point::BeforeOpening, Point::AfterOpening]);
    let faults = select(vec![Fault::Stall, Fault::Stall, Fault::Unsure, Fault::Unsure, Fault::Refused, Fault::Limited]);
    let channels = select(vec!["pull_requests", "pull_requests", "pull_requests", "issues", "nothing"]);
    let step = prop_oneof![
        5 => (0..FINDINGS).prop_map(Step::Accept),
        1 => (0..FINDINGS).prop_map(Step::Decline),
        2 => (0..FINDINGS).prop_map(Step::Undo),
        2 => (0..FINDINGS).prop_map(Step::Edit),
        3 => (0..FINDINGS).prop_map(Step::Replay),
        2 => (channels, any::<bool>(), 1..4usize, 1..6usize).prop_map(|(channel, issue_first, max_open, max_per_day)| Step::Policy { channel, issue_first, max_open, max_per_day }),
        2 => Just(Step::NewAccount),
        9 => proptest::option::weighted(0.7, (points, faults)).prop_map(Step::Work),
        2 => Just(Step::Resume),
        1 => Just(Step::Crash),
        2 => (0..FINDINGS).prop_map(Step::Retry),
        4 => select(vec![40, 100, 700]).prop_map(Step::Wait),
        2 => (0..FINDINGS).prop_map(Step::Close),
        3 => (0..FINDINGS).prop_map(Step::Ask),
        3 => (0..FINDINGS, proptest::bool::weighted(0.7)).prop_map(|(index, may_write)| Step::SayYes(index, may_write)),
        2 => (0..FINDINGS).prop_map(Step::Review),
        3 => (0..FINDINGS).prop_map(Step::Push),
    ];
    // Chance alone seldom gets as far as a push.
    let revision = (0..FINDINGS)
        .prop_map(|it| vec![Step::Review(it), Step::Work(None), Step::Edit(it), Step::Replay(it), Step::Push(it)]);
    proptest::collection::vec(prop_oneof![12 => step.prop_map(|it| vec![it]), 1 => revision], 20..50)
        .prop_map(|it| it.concat())
}

fn is_question(it: &Opened) -> bool {
    it.parcel.body.contains("Would you like a pull request")
}

/// The version, and the channel at that time.
type Acceptance = Option<(u32, &'static str)>;

#[derive(Default)]
struct Account {
    version: u32,
    accepted: Acceptance,
    undoable: Vec<(ActionId, Acceptance)>,
    /// The versions to which one who may write has said yes on the forge, and those that a person has asked about.
    verified: BTreeSet<u32>,
    asked: BTreeSet<u32>,
    is_reviewed: bool,
    released: BTreeSet<u32>,
}

struct Machine<'a> {
    world: &'a World,
    service: Service,
    forge: Arc<Memory>,
    ids: [FindingId; FINDINGS],
    accounts: [Account; FINDINGS],
    channel: &'static str,
    max_open: usize,
    max_per_day: usize,
    /// The version of the fix for each request to open, by its number less one. A walk takes under a day.
    versions: Vec<u32>,
    /// How many pushes of new versions have been checked.
    revisions: usize,
    /// Servers in the middle of a job. Those that are opening something come to an end before time passes.
    stalled: Vec<(Point, oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Machine<'_> {
    async fn decide(&mut self, index: usize, mut request: serde_json::Value, accepted: Acceptance) {
        request["replaces"] =
            json!(Vec::from_iter(self.world.row(self.ids[index]).await.facts.decision.map(|it| it.stamp.event)));
        let done = self.service.review().decide(&self.world.admin, self.ids[index], &from(request)).await.unwrap();
        let account = &mut self.accounts[index];
        account.undoable.push((done.action.unwrap(), std::mem::replace(&mut account.accepted, accepted)));
    }

    async fn take(&mut self, step: Step) {
        let admin = &self.world.admin;
        match step {
            Step::Accept(index) => {
                self.decide(
                    index,
                    json!({ "decision": "accepted" }),
                    Some((self.accounts[index].version, self.channel)),
                )
                .await
            }
            Step::Decline(index) => {
                self.decide(index, json!({ "decision": "declined", "reason": "wrong_fix" }), None).await
            }
            Step::Undo(index) => {
                if let Some((action, before)) = self.accounts[index].undoable.pop()
                    && self.service.review().undo(admin, action).await.is_ok()
                {
                    self.accounts[index].accepted = before;
                }
            }
            Step::Edit(index) => {
                self.accounts[index].version += 1;
                self.service
                    .proof()
                    .edit_fix(admin, self.ids[index], from(fix(self.accounts[index].version)))
                    .await
                    .unwrap();
            }
            Step::Replay(index) => self.world.prove(self.ids[index], self.accounts[index].version).await,
            Step::NewAccount => self.forge.state().account.push('x'),
            Step::Policy { channel, issue_first, max_open, max_per_day } => {
                (self.channel, self.max_open, self.max_per_day) = (channel, max_open, max_per_day);
                let policy = json!({ "channel": channel, "issue_first": issue_first, "max_open": max_open, "max_per_day": max_per_day, "ask_on_forge": true });
                self.world.set_policy(policy).await;
            }
            Step::Work(fault) => {
                self.forge.state().fault = fault;
                let service = self.service.clone();
                let mut server = tokio::spawn(async move { service.do_due_jobs().await.unwrap() });
                tokio::select! {
                    ended = &mut server => ended.unwrap(),
                    () = self.forge.stalled.notified() => {
                        self.stalled.push((fault.unwrap().0, self.forge.state().release.take().unwrap(), server));
                    }
                }
                self.forge.state().fault = None;
            }
            Step::Resume => {
                if let Some((_, release, server)) = self.stalled.pop() {
                    release.send(()).unwrap();
                    server.await.unwrap();
                }
            }
            Step::Crash => self.crash(|_| true).await,
            Step::Retry(index) => {
                drop(self.service.jobs().request_job(admin, self.ids[index], from(json!("send"))).await.unwrap())
            }
            Step::Wait(seconds) => {
                self.crash(|point| point == Point::BeforeOpening).await;
                let mut state = self.forge.state();
                let late = std::mem::take(&mut state.late);
                state.opened.extend(late);
                self.world.wait(TimeDelta::seconds(seconds));
            }
            Step::Ask(index) => {
                let account = &mut self.accounts[index];
                account.asked.extend(
                    self.service.upstream().ask_on_forge(admin, self.ids[index]).await.ok().map(|_| account.version),
                );
            }
            Step::SayYes(index, may_write) => {
                let issue = self
                    .forge
                    .state()
                    .opened
                    .iter()
                    .rfind(|it| it.finding == self.ids[index] && is_question(it))
                    .cloned();
                if let Some(Opened { thread, parcel, .. }) = issue {
                    let later =
                        self.forge.state().comments.iter().rfind(|it| it.0 == thread.number).map(|it| it.3.clone());
                    let shown = later
                        .unwrap_or(parcel.body)
                        .split("+new ")
                        .nth(1)
                        .unwrap()
                        .lines()
                        .next()
                        .unwrap()
                        .parse::<u32>()
                        .unwrap();
                    self.accounts[index].verified.extend(may_write.then_some(shown));
                    self.forge.remark(thread.number, self.service.now(), "Send the PR", may_write);
                }
            }
            Step::Review(index) => {
                let pull = self
                    .forge
                    .state()
                    .opened
                    .iter()
                    .rfind(|it| it.finding == self.ids[index] && it.parcel.commit.is_some())
                    .cloned();
                if let Some(it) = pull {
                    self.forge.remark(it.thread.number, self.service.now(), "Please rename it.", true);
                    self.accounts[index].is_reviewed = true;
                    Box::pin(self.take(Step::Retry(index))).await;
                }
            }
            Step::Push(index) => {
                let account = &mut self.accounts[index];
                let request = from(json!({ "action": "push", "fix_version": account.version }));
                if self.service.upstream().follow_up(admin, self.ids[index], request).await.is_ok() {
                    let is_accepted = account.accepted.is_some_and(|it| it.0 == account.version)
                        || account.verified.contains(&account.version);
                    assert!(account.is_reviewed || is_accepted, "no maintainer invited this push");
                    account.released.insert(account.version);
                }
            }
            Step::Close(index) => {
                let mut state = self.forge.state();
                let theirs = state.opened.iter_mut().filter(|it| it.finding == self.ids[index]);
                theirs.for_each(|it| it.thread.state = SubmissionState::Closed);
            }
        }
        self.check();
    }

    async fn crash(&mut self, applies: impl Fn(Point) -> bool) {
        for (_, _release, server) in self.stalled.extract_if(.., |it| applies(it.0)).collect::<Vec<_>>() {
            server.abort();
            assert!(server.await.unwrap_err().is_cancelled());
        }
    }

    fn check(&mut self) {
        let state = self.forge.state();
        let existing: Vec<_> = state.opened.iter().chain(&state.late).collect();
        let live = || existing.iter().filter(|it| it.thread.state == SubmissionState::Open);
        for it in &state.asked[self.versions.len()..] {
            let account = &self.accounts[self.ids.iter().position(|id| *id == it.finding).unwrap()];
            let version = account.version;
            let by_member = account.accepted.filter(|it| it.0 == version).map(|it| it.1);
            let otherwise = if is_question(it) { &account.asked } else { &account.verified };
            let channel = otherwise
                .contains(&version)
                .then_some("pull_requests")
                .or(by_member)
                .expect("this version was not accepted");
            self.versions.push(version);
            let fixes = existing.iter().filter(|other| other.thread.number < it.thread.number).copied().chain([it]);
            let fixes: BTreeSet<_> =
                fixes.map(|it| (it.finding, self.versions[it.thread.number as usize - 1])).collect();
            assert!(fixes.len() <= self.max_per_day, "too many in a day");
            let allowed = if it.parcel.kind == ThreadKind::Issue {
                self.channel != "nothing"
            } else {
                self.channel == "pull_requests" && channel != "issues"
            };
            assert!(allowed, "against the policy");
            if let Some(commit) = &it.parcel.commit {
                assert_eq!(json!({ "patch": commit.patch, "test": commit.test }), fix(account.version));
            }
            let earlier: BTreeSet<_> =
                live().filter(|other| other.thread.number < it.thread.number).map(|it| it.finding).collect();
            let follows_its_issue = it.parcel.body.contains("Fixes ");
            assert!(follows_its_issue || earlier.len() < self.max_open, "over the cap");
        }

        for (number, commit) in &state.revised[self.revisions..] {
            let finding = state.asked[*number as usize - 1].finding;
            let account = &self.accounts[self.ids.iter().position(|id| *id == finding).unwrap()];
            assert!(
                account.released.contains(&account.version) && self.channel == "pull_requests",
                "nobody released this push"
            );
            assert_eq!(json!({ "patch": commit.patch, "test": commit.test }), fix(account.version));
        }
        self.revisions = state.revised.len();
        assert_eq!(
            BTreeSet::from_iter(state.comments.iter().map(|it| (it.0, &it.3))).len(),
            state.comments.len(),
            "asked twice"
        );

        let kinds: BTreeSet<_> = live().map(|it| (it.finding, it.parcel.kind)).collect();
        assert_eq!(kinds.len(), live().count(), "two are open for one finding");
        let pulls: Vec<_> =
            existing.iter().filter_map(|it| Some((it.finding, &it.parcel.commit.as_ref()?.patch))).collect();
        assert_eq!(pulls.iter().collect::<BTreeSet<_>>().len(), pulls.len(), "one fix was sent twice");
        assert_eq!(existing.iter().map(|it| &it.mark).collect::<BTreeSet<_>>().len(), existing.len(), "opened twice");
    }

    /// Once the trouble is over, all that was opened is known, and nothing is left half sent.
    async fn settle(&mut self) {
        self.take(Step::Crash).await;
        for _ in 0..2 {
            for step in [Step::Wait(1_000), Step::Retry(0), Step::Retry(1), Step::Retry(2), Step::Work(None)] {
                self.take(step).await;
            }
        }
        let outbox = self.service.upstream().outbox(&self.world.admin, None).await.unwrap();
        assert!(outbox.iter().all(|it| it.state != OutboxState::Sending), "{outbox:#?}");
        let there: BTreeSet<_> = self.forge.state().opened.iter().map(|it| it.thread.url.clone()).collect();
        assert_eq!(outbox.into_iter().filter_map(|it| it.url).collect::<BTreeSet<_>>(), there);
    }
}

/// Gives how many were opened, how many of those asked, and how many new versions were pushed.
async fn walk(world: &World, steps: &[Step]) -> [usize; 3] {
    let ids = world.report(["head", "tail", "middle"].map(mendable)).await;
    let (service, forge) = hosted(world).await;
    world.set_policy(json!({ "max_open": 2, "ask_on_forge": true })).await;
    for id in ids {
        world.write_up(id).await;
        world.prove(id, 0).await;
    }
    let mut machine = Machine {
        world,
        service,
        forge,
        ids,
        accounts: Default::default(),
        channel: "pull_requests",
        max_open: 2,
        max_per_day: 5,
        versions: Vec::new(),
        revisions: 0,
        stalled: Vec::new(),
    };
    for step in steps {
        machine.take(*step).await;
    }
    machine.settle().await;
    let state = machine.forge.state();
    [state.opened.len(), state.opened.iter().filter(|it| is_question(it)).count(), state.revised.len()]
}

/// `PROPTEST_CASES` asks for a longer search.
fn explore(cases: u32, database: Database) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let (walks, opened) = (std::cell::Cell::new(0), std::cell::Cell::new([0; 3]));
    let outcome = TestRunner::new(config).run(&steps(), |steps| {
        runtime.block_on(async {
            let scratch = database.scratch().await;
            walks.update(|it| it + 1);
            World::tell(scratch, async |world| {
                let counts = walk(world, &steps).await;
                opened.update(|sums| std::array::from_fn(|at| sums[at] + counts[at]));
            })
            .await;
        });
        Ok(())
    });
    outcome.unwrap();
    let [opened, asked, pushed] = opened.get();
    assert!(
        opened >= walks.get() && asked > 0 && pushed > 0,
        "too little was sent for the walks to show anything: {opened}, {asked}, {pushed}"
    );
}

#[test]
fn sqlite() {
    explore(60, Database::Sqlite);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn postgres() {
    explore(12, Database::Postgres);
}
