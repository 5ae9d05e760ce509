//! Each reason to hold a fix, alone: one thing is changed in a case that may go.

use casebook_model::upstream::offer::Stop;
use casebook_model::{
    Time,
    access::Identity,
    findings::{
        challenge::{Challenge, ChallengeOutcome, ChallengeResult},
        regression_test::RegressionTest,
        replay_summary::{PatchOutcome, ReplayOutcome},
        review::{Decision, Fact, Facts, Fixed, Plan, Reason, Regression, Stamp, Submission, SubmissionState, Verdict},
    },
    ids::{EventId, FindingId, OfferId, ReplayId, RepoId, SubmissionId},
    proof::{Fix, FixVersion, assess::Assessment},
    upstream::{
        OurSubmission, Progress, StoredSubmission, ThreadKind,
        follow_up::{Question, Remark, RemarkKind},
        gate::{GateInput, Hold, Load, Outline, may_ask, may_send, may_update},
        policy::{Channel, Policy, TrailerRule},
        waiver::Waiver,
        writing::{Description, MaintainerSummary},
    },
};

const OURS: FindingId = FindingId(1);
const ACCEPTED_AT: i64 = 10;

struct Scene {
    case: GateInput,
    policy: Policy,
    load: Load,
}

fn fact<T>(event: i64, value: T) -> Option<Fact<T>> {
    let stamp = Stamp { event: EventId(event), finding: OURS, by: "owner".into(), identity: None, at: Time::default() };
    Some(Fact { stamp, value })
}

fn filed(state: SubmissionState) -> Submission {
    Submission { state, url: None, answer: None, reason: None, filed_at: None, answered_at: None }
}

impl Scene {
    /// It is at each of the policy's limits, and past none.
    fn clear() -> Self {
        let test = RegressionTest { path: "tests/test_pack.py".into(), code: "assert pack([1]) == [1]".into() };
        let passed = |&name| ChallengeResult { name, outcome: ChallengeOutcome::Passed, why: String::new() };
        let assessment = Assessment {
            outcome: ReplayOutcome::Reproduced,
            why: String::new(),
            reproducibility: Some(5),
            patch: PatchOutcome::Fixes,
            patch_why: String::new(),
            patch_on_latest: Some(PatchOutcome::Fixes),
            breaks_tests: Some(false),
            fixed_in_latest: Some(false),
            regression_test_holds: true,
            proved: true,
            ready: true,
            challenges: Challenge::ALL.iter().map(passed).collect(),
        };
        let case = GateInput {
            finding: OURS,
            stop: None,
            hides_maintainers: false,
            is_security: false,
            score: 10,
            facts: Facts::default(),
            fix: FixVersion { version: 1, fix: Fix { patch: Some("+x".into()), test: Some(test) }, by: None, at: None },
            is_test_unseen: false,
            is_finished_since: false,
            waivers: Vec::new(),
            assessment: Some(assessment),
            patch: Some("+x".into()),
            outline: Outline {
                changed_lines: 100,
                added: "x".into(),
                paths: vec!["tray.py".into()],
                is_as_written: true,
            },
            joined_test: None,
            is_test_path_taken: false,
            changelog: None,
            pitch: None,
            description: Some(Description { attested: true, ..Description::default() }),
            submissions: Vec::new(),
        };
        let mut scene = Self { case, policy: Policy::default(), load: Load { open: 2, today: 4 } };
        scene.accept(Plan::SendPr, None, false);
        scene
    }

    fn accept(&mut self, plan: Plan, replay: Option<ReplayId>, issue_only: bool) {
        self.case.facts.decision = fact(ACCEPTED_AT, Decision::Accepted { plan, fix_version: 1, replay, issue_only });
    }

    fn sent(&mut self, kind: ThreadKind, state: SubmissionState, fix_version: u32, ended: Option<i64>) {
        let ours = OurSubmission { fix_version, ..OurSubmission::default() };
        let ended = ended.map(|event| (EventId(event), Time::default()));
        let progress =
            Progress { filed: Some(filed(state)), ended, ..Progress::new(kind, Some(ours), Time::default()) };
        self.case.submissions.push(StoredSubmission { id: SubmissionId(1), finding: OURS, repo: RepoId(1), progress });
    }

    fn accept_by_link(&mut self) {
        self.case.facts.decision.as_mut().unwrap().stamp.identity = Some(Identity::Offer(OfferId(1)));
    }

    fn thread(&mut self) -> &mut Progress {
        &mut self.case.submissions[0].progress
    }

    fn ours(&mut self) -> &mut OurSubmission {
        self.thread().ours.as_mut().unwrap()
    }

    fn asked(&mut self, fix_version: u32) {
        self.sent(ThreadKind::Issue, SubmissionState::Open, fix_version, None);
        self.ours().questions.push(Question { fix_version, replay: None, comment: 0 });
    }

    fn replay(&mut self) -> &mut Assessment {
        self.case.assessment.as_mut().unwrap()
    }

    fn test(&mut self) -> &mut RegressionTest {
        self.case.fix.fix.test.as_mut().unwrap()
    }

    fn words(&mut self) -> &mut Description {
        self.case.description.as_mut().unwrap()
    }
}

type Change = fn(&mut Scene);

/// What goes, or the kinds of the holds.
fn answer(changes: &[Change]) -> String {
    let mut it = Scene::clear();
    changes.iter().for_each(|change| change(&mut it));
    match may_send(&it.case, &it.policy, it.load) {
        Ok(kind) => kind.to_string(),
        Err(holds) => kinds(&holds),
    }
}

fn refuse_the_link(it: &mut Scene) {
    it.accept_by_link();
    it.policy.accept_by_link = false;
}

fn kinds(holds: &[Hold]) -> String {
    Vec::from_iter(holds.iter().map(|it| it.kind.to_string())).join(" ")
}

#[test]
fn each_fault_alone_holds_a_fix() {
    let faults: &[(&str, Change)] = &[
        ("not_accepted", |it| it.case.facts.decision = None),
        ("not_accepted", |it| it.case.facts.decision = fact(1, Decision::Declined { reason: Reason::NotABug })),
        ("not_accepted", |it| it.case.finding = FindingId(2)),
        ("not_accepted", |it| it.case.fix.version = 2),
        ("not_accepted", |it| it.case.outline.is_as_written = false),
        ("not_accepted", |it| it.case.is_test_unseen = true),
        ("not_accepted", refuse_the_link),
        ("rejected", |it| it.case.facts.verdict = fact(1, Verdict::Rejected(Reason::NotABug))),
        ("policy", |it| it.case.stop = Some(Stop { by: "Kim".into(), at: Default::default(), note: None })),
        ("policy", |it| it.policy.channel = Channel::Nothing),
        ("policy", |it| it.case.score -= 1),
        ("policy", |it| it.case.outline.changed_lines += 1),
        ("policy", |it| it.case.outline.paths.push(".github/workflows/ci.yml".into())),
        ("policy", |it| it.test().path = "../test_pack.py".into()),
        ("security", |it| it.case.is_security = true),
        ("evidence", |it| it.case.facts.fixed = fact(1, Fixed { revision: "2.0".into(), by_replay: false })),
        ("evidence", |it| it.replay().fixed_in_latest = Some(true)),
        ("evidence", |it| it.case.fix.fix.patch = None),
        ("evidence", |it| it.case.assessment = None),
        ("evidence", |it| it.case.patch = None),
        ("evidence", |it| it.replay().patch = PatchOutcome::DoesNotFix),
        ("evidence", |it| it.replay().patch_on_latest = Some(PatchOutcome::DoesNotApply)),
        ("challenge", |it| it.replay().challenges[2].outcome = ChallengeOutcome::Failed),
        ("challenge", |it| it.replay().challenges[5].outcome = ChallengeOutcome::CouldNotRun),
        ("not_accepted", |it| it.case.is_finished_since = true),
        ("test", |it| it.case.fix.fix.test = None),
        ("test", |it| it.test().code = "from hypothesis import given".into()),
        ("test", |it| it.case.outline.added = "from hypothesis import given".into()),
        ("test", |it| it.replay().regression_test_holds = false),
        ("test", |it| it.case.is_test_path_taken = true),
        ("description", |it| it.case.description = None),
        ("description", |it| it.words().attested = false),
        ("description", |it| it.policy.sign_off = true),
        ("description", |it| {
            (it.policy.assisted_by, it.words().body) = (TrailerRule::Forbidden, "Assisted-By: x".into())
        }),
        ("pace", |it| it.load.open += 1),
        ("pace", |it| it.load.today += 1),
        ("already_sent", |it| it.case.facts.submission = fact(1, filed(SubmissionState::Open))),
        ("already_sent", |it| it.case.facts.submission = fact(ACCEPTED_AT + 1, filed(SubmissionState::Closed))),
        ("already_sent", |it| it.sent(ThreadKind::PullRequest, SubmissionState::Open, 0, None)),
        ("already_sent", |it| it.sent(ThreadKind::PullRequest, SubmissionState::Merged, 0, Some(1))),
        ("already_sent", |it| it.sent(ThreadKind::PullRequest, SubmissionState::Closed, 1, Some(1))),
        ("already_sent", |it| it.sent(ThreadKind::PullRequest, SubmissionState::Closed, 0, Some(ACCEPTED_AT + 1))),
    ];
    assert_eq!(answer(&[]), "pull_request");
    for (row, (hold, fault)) in faults.iter().enumerate() {
        assert_eq!(answer(&[*fault]), *hold, "row {row}");
    }
    for plan in Plan::ALL.iter().filter(|it| **it != Plan::SendPr) {
        let mut it = Scene::clear();
        it.accept(*plan, None, false);
        assert!(may_send(&it.case, &it.policy, it.load).is_err(), "{plan}");
    }
}

#[test]
fn what_only_looks_like_a_fault_holds_nothing() {
    let scenes: &[(&str, &[Change])] = &[
        ("pull_request", &[|it| it.case.is_security = true, |it| it.policy.keep_security_private = false]),
        (
            "pull_request",
            &[
                |it| it.case.fix.fix.test = None,
                |it| it.policy.regression_test = false,
                |it| it.replay().regression_test_holds = false,
            ],
        ),
        ("pull_request", &[|it| it.words().body = "Assisted-By: x".into()]),
        ("pull_request", &[|it| it.case.description = None, |it| it.policy.human_description = false]),
        (
            "pull_request",
            &[|it| it.case.outline.is_as_written = false, |it| it.accept(Plan::SendPr, Some(ReplayId(1)), false)],
        ),
        ("pull_request", &[|it| it.case.facts.submission = fact(1, filed(SubmissionState::Closed))]),
        ("pull_request", &[|it| it.sent(ThreadKind::PullRequest, SubmissionState::Closed, 0, Some(1))]),
        (
            "pull_request",
            &[
                |it| it.sent(ThreadKind::PullRequest, SubmissionState::Merged, 0, Some(1)),
                |it| it.case.facts.regression = fact(2, Regression { revision: "3.0".into() }),
            ],
        ),
        ("pull_request", &[|it| it.sent(ThreadKind::Issue, SubmissionState::Open, 1, None), |it| it.load.open += 1]),
        ("pull_request", &[Scene::accept_by_link]),
        ("pull_request", &[|it| it.policy.accept_by_link = false]),
        ("issue", &[|it| it.policy.issue_first = true]),
        (
            "issue",
            &[|it| it.policy.channel = Channel::Issues, |it| it.case.assessment = None, |it| it.policy.sign_off = true],
        ),
        ("issue", &[|it| it.accept(Plan::SendPr, None, true)]),
    ];
    for (row, (goes, changes)) in scenes.iter().enumerate() {
        assert_eq!(answer(changes), *goes, "row {row}");
    }
}

#[test]
fn a_waiver_lifts_the_hold_of_the_result_that_it_was_given_for() {
    let fail: Change = |it| it.replay().challenges[0].outcome = ChallengeOutcome::Failed;
    let waive: Change = |it| {
        let result = it.replay().challenges[0].clone();
        let (reason, by) = ("It is another bug".into(), "owner".into());
        it.case.waivers.push(Waiver { result, fix_version: 1, reason, by, at: Time::default() });
    };
    assert_eq!(answer(&[fail, waive]), "pull_request");
    assert_eq!(answer(&[fail, waive, |it| it.replay().challenges[0].why = "Another input".into()]), "challenge");
    assert_eq!(answer(&[fail, waive, |it| it.replay().challenges[1].outcome = ChallengeOutcome::Failed]), "challenge");
}

#[test]
fn each_fault_alone_holds_a_question() {
    let changes: &[(&str, Change)] = &[
        ("", |_| {}),
        ("", |it| it.asked(0)),
        ("policy", |it| it.policy.ask_on_forge = false),
        ("policy", |it| it.policy.channel = Channel::Issues),
        ("policy", |it| it.case.patch = Some("+x\n".repeat(20_000))),
        ("already_sent", |it| it.asked(1)),
        ("already_sent", |it| it.accept(Plan::SendPr, None, false)),
        ("already_sent", |it| it.sent(ThreadKind::Issue, SubmissionState::Open, 0, None)),
        ("already_sent", |it| it.case.facts.submission = fact(1, filed(SubmissionState::Open))),
        ("rejected", |it| it.case.facts.verdict = None),
        ("security", |it| (it.case.is_security, it.policy.keep_security_private) = (true, false)),
        ("evidence", |it| it.case.assessment = None),
        ("description", |it| it.case.pitch = None),
        ("description", |it| it.case.pitch = Some(MaintainerSummary::default())),
        ("pace", |it| it.load.open += 1),
    ];
    for (row, (holds, change)) in changes.iter().enumerate() {
        let mut it = Scene::clear();
        it.case.facts = Facts { verdict: fact(1, Verdict::Confirmed), ..Facts::default() };
        (it.case.pitch, it.policy.ask_on_forge) =
            (Some(MaintainerSummary { attested: true, ..MaintainerSummary::default() }), true);
        change(&mut it);
        assert_eq!(kinds(&may_ask(&it.case, &it.policy, it.load).err().unwrap_or_default()), *holds, "row {row}");
    }
}

#[test]
fn each_fault_alone_holds_an_update() {
    fn accept_the_edit(it: &mut Scene) {
        let decision = Decision::Accepted { plan: Plan::SendPr, fix_version: 2, replay: None, issue_only: false };
        it.case.facts.decision = fact(ACCEPTED_AT + 1, decision);
    }
    let scenes: &[(&str, &[Change])] = &[
        ("", &[]),
        ("", &[|it| it.thread().review.remarks.clear(), accept_the_edit]),
        ("not_accepted", &[|it| it.thread().review.remarks.clear()]),
        ("not_accepted", &[|it| it.thread().review.remarks[0].kind = RemarkKind::Approved]),
        ("not_accepted", &[|it| it.ours().answered_until = Some(Time::default())]),
        ("not_accepted", &[|it| it.case.facts.decision = fact(11, Decision::Declined { reason: Reason::NotABug })]),
        ("not_accepted", &[refuse_the_link]),
        ("not_accepted", &[accept_the_edit, refuse_the_link]),
        ("already_sent", &[|it| it.case.fix.version = 1]),
        ("already_sent", &[|it| it.thread().filed = Some(filed(SubmissionState::Merged))]),
        ("policy", &[|it| it.policy.channel = Channel::Issues]),
        ("security", &[|it| it.case.is_security = true]),
        ("evidence", &[|it| it.case.assessment = None]),
        ("description", &[|it| it.policy.sign_off = true]),
    ];
    for (row, (holds, changes)) in scenes.iter().enumerate() {
        let mut it = Scene::clear();
        it.sent(ThreadKind::PullRequest, SubmissionState::Open, 1, None);
        it.thread().review.remarks.push(Remark {
            key: "1".into(),
            id: 1,
            kind: RemarkKind::ChangesRequested,
            by: "owner".into(),
            may_write: true,
            at: Time::default(),
            place: None,
            text: "Shorter, please.".into(),
        });
        it.case.fix.version = 2;
        changes.iter().for_each(|change| change(&mut it));
        assert_eq!(kinds(&may_update(&it.case, &it.policy).err().unwrap_or_default()), *holds, "row {row}");
    }
}
