//! Every route with every role. A route that is missing from `ROUTES` fails the first test.

use std::collections::BTreeSet;

use casebook_model::access::{Actor, Role};
use casebook_service::GrantRequest;

use self::Needs::*;
use crate::site::{Answer, Client, FILE, Site};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    /// Any token for the API, and any session for a page.
    Identity,
    Uploader,
    Worker,
    /// Anyone else is told that it does not exist.
    WorkerOrReader,
    AtLeast(Role),
}

const READ: Needs = AtLeast(Role::Viewer);
const REVIEW: Needs = AtLeast(Role::Reviewer);
const DECIDE: Needs = AtLeast(Role::Maintainer);
const MANAGE: Needs = AtLeast(Role::Admin);
const RUN: &str = r#"{"version": 1, "repo": "lib", "findings": []}"#;
const PITCH: &str = r#"{"summary": "x", "reproduction": "x", "expected": "x", "actual": "x"}"#;
const UNSEEN: &str = r#"{"confirm": "x"}"#;
const OFFER: &str = r#"{"findings": [1], "recipient": "x"}"#;

const ACT: &str = r#"{"caller": CALLER, "request": {
    "key": "k", "command": {"findings": [1], "action": "Comment", "note": "x"}, "seen": [], "form": []
}}"#;

const ROUTES: &[(&str, &str, Needs)] = &[
    ("GET /healthz", "", Nothing),
    ("GET /readyz", "", Nothing),
    ("GET /metrics", "", READ),
    ("GET /static/{digest}/{name}", "", Nothing),
    ("GET /login", "", Nothing),
    ("POST /login", "", Nothing),
    ("POST /logout", "", Nothing),
    ("GET /setup/{secret}", "", Nothing),
    ("POST /setup/{secret}", "", Nothing),
    ("GET /join/{secret}", "", Nothing),
    ("POST /join/{secret}", "", Nothing),
    ("GET /", "", Identity),
    ("GET /account", "", Identity),
    ("POST /account", "current=x&password=y", Identity),
    ("POST /account/mail", "digest=daily", Identity),
    ("GET /reset", "", Nothing),
    ("POST /reset", "name=nobody", Nothing),
    ("GET /reset/{secret}", "", Nothing),
    ("POST /reset/{secret}", "", Nothing),
    ("GET /confirm/{secret}", "", Nothing),
    ("POST /confirm/{secret}", "", Nothing),
    ("GET /mail/{secret}", "", Nothing),
    ("POST /mail/{secret}", "", Nothing),
    ("GET /mail/{secret}/unsubscribe", "", Nothing),
    ("POST /mail/{secret}/unsubscribe", "", Nothing),
    ("GET /mail", "", MANAGE),
    ("GET /api/v1/mail", "", MANAGE),
    ("GET /api/v1/members/{name}/mail", "", MANAGE),
    ("PUT /api/v1/members/{name}/mail", r#"{"digest": "daily", "questions": true}"#, MANAGE),
    ("POST /api/v1/password-resets", r#"{"name": "nobody"}"#, Nothing),
    ("POST /api/v1/password-resets/{secret}", r#"{"password": "x"}"#, Nothing),
    ("POST /api/v1/address-confirmations/{secret}", "", Nothing),
    ("GET /api/v1/subscriptions/{secret}", "", Nothing),
    ("PUT /api/v1/subscriptions/{secret}", r#"{"unsubscribed": true}"#, Nothing),
    ("POST /members/password", "member=nobody", MANAGE),
    ("GET /manage/{*name}", "", MANAGE),
    ("POST /manage/{*name}", "name=new", MANAGE),
    ("POST /manage/{*name}", "do=delete", MANAGE),
    ("POST /manage/{*name}", "do=merge&into=other", MANAGE),
    ("GET /imports/{id}/undo", "", MANAGE),
    ("POST /imports/{id}/undo", "", MANAGE),
    ("PUT /api/v1/repos/{repo}/name", r#"{"name": "new"}"#, MANAGE),
    ("GET /api/v1/repos/{repo}/deletion", "", MANAGE),
    ("POST /api/v1/repos/{repo}/deletion", UNSEEN, MANAGE),
    ("GET /api/v1/repos/{repo}/merge/{into}", "", MANAGE),
    ("POST /api/v1/repos/{repo}/merge/{into}", UNSEEN, MANAGE),
    ("GET /api/v1/imports", "", MANAGE),
    ("GET /api/v1/imports/{id}/undo", "", MANAGE),
    ("POST /api/v1/imports/{id}/undo", UNSEEN, MANAGE),
    ("GET /api/v1/inbox", "", READ),
    ("POST /api/v1/inbox/{id}/done", "", REVIEW),
    ("POST /inbox/{id}/done", "", REVIEW),
    ("POST /api/v1/repos/{repo}/lift-stop", r#"{"reason": "x"}"#, DECIDE),
    ("POST /stops/{*name}", "reason=x", DECIDE),
    ("GET /api/v1/imported-campaigns", "", READ),
    ("GET /api/v1/findings.sarif", "", READ),
    ("POST /settings/{*name}?section=ci", "default_branch=trunk", MANAGE),
    ("PUT /api/v1/repos/{repo}/settings/ci", "{}", MANAGE),
    ("GET /repos", "", READ),
    ("GET /repos/{*name}", "", READ),
    ("GET /report", "", READ),
    ("GET /report/sheet", "", READ),
    ("GET /report/export", "", READ),
    ("POST /audits", "size=1", REVIEW),
    ("POST /audits/{id}/discard", "", REVIEW),
    ("POST /budgets", "campaign=c&dollars=1", MANAGE),
    ("GET /api/v1/report.csv", "", READ),
    ("POST /api/v1/audits", r#"{"size": 1}"#, REVIEW),
    ("DELETE /api/v1/audits/{id}", "", REVIEW),
    ("POST /api/v1/budgets", r#"{"campaign": "c", "budget_usd": 1}"#, MANAGE),
    ("GET /runs", "", READ),
    ("GET /runs/{id}", "", READ),
    ("GET /runs/{id}/files/{sha256}", "", READ),
    ("GET /queue", "", READ),
    ("GET /queue/export", "", READ),
    ("GET /activity", "", READ),
    ("POST /views", "name=v&query=x", READ),
    ("POST /views/{id}/remove", "", READ),
    ("GET /findings/{id}", "", READ),
    ("GET /findings/{id}/pane", "", READ),
    ("GET /findings/{id}/source", "", READ),
    ("POST /findings/{id}", "do=confirm", REVIEW),
    ("POST /findings/{id}", "do=discuss", REVIEW),
    ("POST /findings/{id}", "do=reject:unreachable", REVIEW),
    ("POST /findings/{id}", "do=comment&note=x", REVIEW),
    ("POST /findings/{id}", "do=rate&dimension=impact&value=1&reason=x", REVIEW),
    ("POST /findings/{id}", "do=unrate&dimension=impact", REVIEW),
    ("POST /findings/{id}", "do=assign", REVIEW),
    ("POST /findings/{id}", "do=take", REVIEW),
    ("POST /findings/{id}", "do=reopen", REVIEW),
    ("POST /desk/pane", r#"{"caller": CALLER, "id": 1}"#, READ),
    ("POST /desk/list", r#"{"caller": CALLER, "request": {"limit": 5}}"#, READ),
    ("POST /desk/act", ACT, REVIEW),
    ("POST /findings/{id}", "do=merge&other=2", REVIEW),
    ("POST /findings/{id}", "do=split&other=1", REVIEW),
    ("POST /findings/{id}", "do=move&repo=other", REVIEW),
    ("POST /findings/{id}", "do=accept:send_pr", DECIDE),
    ("POST /findings/{id}", "do=decline:too_many", DECIDE),
    ("POST /queue/verdicts", "do=confirm&finding=1", REVIEW),
    ("POST /actions/{id}/undo", "", REVIEW),
    ("POST /findings/{id}", "do=job:replay", REVIEW),
    ("POST /findings/{id}", "do=check:repair", REVIEW),
    ("POST /queue/checks", "top=1&budget_usd=1", MANAGE),
    ("GET /queue/misplaced", "", REVIEW),
    ("POST /queue/misplaced", "", REVIEW),
    ("POST /api/v1/findings/{id}/checks", "{}", REVIEW),
    ("POST /api/v1/check-batches", r#"{"top": 1, "budget_usd": 1}"#, MANAGE),
    ("POST /api/v1/misplaced/move", "", REVIEW),
    ("GET /findings/{id}/fix", "", READ),
    ("POST /findings/{id}/fix", "patch=-a", REVIEW),
    ("GET /settings/{*name}", "", READ),
    ("POST /settings/{*name}", "package=lib", MANAGE),
    ("GET /api/v1/repos/{repo}/settings", "", READ),
    ("PUT /api/v1/repos/{repo}/settings/replay", "{}", MANAGE),
    ("GET /api/v1/findings/{id}/replay-order", "", REVIEW),
    ("GET /api/v1/findings/{id}/replays", "", READ),
    ("POST /api/v1/findings/{id}/replays", r#"{"error": "x"}"#, REVIEW),
    ("GET /api/v1/findings/{id}/fixes", "", READ),
    ("GET /api/v1/findings/{id}/files", "", REVIEW),
    ("POST /api/v1/findings/{id}/fixes", "{}", REVIEW),
    ("POST /api/v1/findings/{id}/jobs", r#"{"kind": "replay"}"#, REVIEW),
    ("GET /api/v1/jobs", "", READ),
    ("POST /api/v1/replay-leases", "", Worker),
    ("POST /api/v1/jobs/{id}/renew", r#"{"secret": "x"}"#, Worker),
    ("POST /api/v1/jobs/{id}/evidence", r#"{"secret": "x", "evidence": {}}"#, Worker),
    ("GET /replays", "", READ),
    ("POST /replays", "finding=1", REVIEW),
    ("POST /replays/{id}/stop", "", REVIEW),
    ("GET /replays/{id}/log", "", READ),
    ("GET /sources", "", READ),
    ("POST /sources", "do=approve&proposal=1", MANAGE),
    ("POST /sources", "do=dismiss&proposal=1", MANAGE),
    ("POST /sources", "do=search&repo=lib", REVIEW),
    ("GET /setup-checks/{*name}", "", READ),
    ("POST /setup-checks/{*name}", "", REVIEW),
    ("GET /api/v1/replays/{id}/log", "", READ),
    ("GET /api/v1/replay-batches", "", READ),
    ("POST /api/v1/replay-batches", "{}", REVIEW),
    ("GET /api/v1/replay-batches/{id}", "", READ),
    ("POST /api/v1/replay-batches/{id}/stop", "", REVIEW),
    ("GET /api/v1/sources", "", READ),
    ("POST /api/v1/sources/answers", r#"{"proposals": [1], "approve": true}"#, MANAGE),
    ("GET /api/v1/repos/{repo}/source-search", "", MANAGE),
    ("POST /api/v1/repos/{repo}/source-search", "[]", MANAGE),
    ("GET /api/v1/repos/{repo}/setup-order", "", REVIEW),
    ("GET /api/v1/repos/{repo}/setup-check", "", READ),
    (
        "POST /api/v1/repos/{repo}/setup-check",
        r#"{"steps": [{"step": "fetch", "passed": false, "detail": "x"}]}"#,
        REVIEW,
    ),
    ("GET /api/v1/repos/{repo}/setup-log", "", READ),
    ("POST /api/v1/repos/{repo}/jobs", r#"{"kind": "setup"}"#, REVIEW),
    ("POST /api/v1/setup-leases", "", Worker),
    ("POST /api/v1/jobs/{id}/setup-outcome", r#"{"secret": "x", "outcome": {"failed": "x"}}"#, Worker),
    ("GET /outbox", "", READ),
    ("GET /offers", "", READ),
    ("POST /offers", "finding=1&recipient=x", REVIEW),
    ("POST /offers/{id}/revoke", "", REVIEW),
    ("GET /offer/{secret}", "", Nothing),
    ("POST /offer/{secret}", "answer=stop", Nothing),
    ("GET /leads", "", READ),
    ("POST /leads", "repo=lib&text=x", REVIEW),
    ("POST /leads/{id}/close", "", REVIEW),
    ("GET /webhooks", "", MANAGE),
    ("POST /webhooks", "url=https://hooks.invalid/b&form=json", MANAGE),
    ("POST /webhooks/{id}/remove", "", MANAGE),
    ("GET /findings/{id}/upstream", "", READ),
    ("GET /findings/{id}/upstream/export", "", REVIEW),
    ("POST /findings/{id}/upstream", "form=pitch&summary=x&reproduction=x&expected=x&actual=x", REVIEW),
    ("POST /findings/{id}/upstream", "form=description&title=x&body=x&attested=true", REVIEW),
    ("POST /findings/{id}/upstream", "form=link", REVIEW),
    ("POST /findings/{id}/upstream", "form=reply&reply=x", REVIEW),
    ("POST /findings/{id}/upstream", "form=again", REVIEW),
    ("POST /findings/{id}/upstream", "form=replay", REVIEW),
    ("POST /findings/{id}/upstream", "form=offer&recipient=x&summary=x&reproduction=x&expected=x&actual=x", REVIEW),
    ("POST /settings/{*name}?section=policy", "", DECIDE),
    ("POST /settings/{*name}?section=forge", "", MANAGE),
    ("PUT /api/v1/repos/{repo}/settings/policy", "{}", DECIDE),
    ("PUT /api/v1/repos/{repo}/settings/forge", "{}", MANAGE),
    ("GET /api/v1/outbox", "", READ),
    ("PUT /api/v1/findings/{id}/pitch", PITCH, REVIEW),
    ("PUT /api/v1/findings/{id}/waivers/{challenge}", r#"{"reason": "x"}"#, REVIEW),
    ("DELETE /api/v1/findings/{id}/waivers/{challenge}", "", REVIEW),
    ("PUT /api/v1/findings/{id}/description", r#"{"title": "x", "body": "x", "attested": true}"#, REVIEW),
    ("POST /api/v1/findings/{id}/replies", r#"{"body": "x"}"#, REVIEW),
    ("GET /api/v1/findings/{id}/preview", "", READ),
    ("GET /api/v1/findings/{id}/issue", "", READ),
    ("POST /api/v1/findings/{id}/question", "", REVIEW),
    ("POST /api/v1/findings/{id}/follow-ups", r#"{"action": "reply", "text": "x"}"#, REVIEW),
    ("DELETE /api/v1/findings/{id}/submissions?url=x", "", REVIEW),
    ("GET /api/v1/repos/{repo}/settings/proposed", "", READ),
    ("GET /api/v1/findings/{id}/export", "", REVIEW),
    ("POST /api/v1/findings/{id}/submissions", r#"{"url": "x"}"#, REVIEW),
    ("GET /api/v1/offers", "", READ),
    ("POST /api/v1/offers", OFFER, REVIEW),
    ("DELETE /api/v1/offers/{id}", "", REVIEW),
    ("GET /api/v1/offer/{secret}", "", Nothing),
    ("POST /api/v1/offer/{secret}", r#"{"answer": "stop"}"#, Nothing),
    ("GET /api/v1/leads", "", READ),
    ("POST /api/v1/leads", r#"{"repo": "lib", "text": "x"}"#, REVIEW),
    ("POST /api/v1/leads/{id}/close", "", REVIEW),
    ("GET /api/v1/webhooks", "", MANAGE),
    ("POST /api/v1/webhooks", r#"{"url": "https://hooks.invalid/b", "form": "json"}"#, MANAGE),
    ("DELETE /api/v1/webhooks/{id}", "", MANAGE),
    ("POST /api/v1/forge-events/{repo}", "{}", Nothing),
    ("GET /campaigns", "", READ),
    ("POST /campaigns", "repo=lib&targets=x", MANAGE),
    ("GET /campaigns/{*campaign}", "", READ),
    ("POST /campaigns/{*campaign}", "do=pause", MANAGE),
    ("POST /campaigns/{*campaign}", "do=rerun", MANAGE),
    ("POST /campaigns/{*campaign}", "do=queue&target=1", MANAGE),
    ("GET /targets/{id}", "", READ),
    ("GET /api/v1/campaigns", "", READ),
    ("GET /api/v1/campaigns/{campaign}", "", READ),
    ("PUT /api/v1/campaigns/{campaign}/pause", r#"{"paused": true}"#, MANAGE),
    ("POST /api/v1/campaigns/{campaign}/reruns", "{}", MANAGE),
    ("PUT /api/v1/campaigns/{campaign}/schedule", r#"{"cron": "0 2 * * *"}"#, MANAGE),
    ("DELETE /api/v1/campaigns/{campaign}/schedule", "", MANAGE),
    ("POST /campaigns/{*campaign}", "do=schedule&cron=@daily", MANAGE),
    ("POST /api/v1/suites", r#"{"repo": "lib", "target": "t", "suite": {"command": "true"}}"#, REVIEW),
    ("GET /api/v1/repos/{repo}/brief", "", READ),
    ("POST /api/v1/repos/{repo}/alike", r#"{"title": "x"}"#, READ),
    ("PUT /api/v1/assignments/{id}/progress", r#"{"secret": "x", "progress": {}}"#, Worker),
    ("POST /api/v1/targets", r#"{"repos": []}"#, MANAGE),
    ("POST /api/v1/target-actions", r#"{"targets": [1], "action": "queue"}"#, MANAGE),
    ("GET /api/v1/targets/{id}", "", READ),
    ("GET /api/v1/targets/{id}/brief", "", WorkerOrReader),
    ("POST /api/v1/assignments", r#"{"worker": "w", "rerun": true}"#, Worker),
    ("POST /api/v1/assignments/{id}/pin", r#"{"secret": "x", "revision": "1"}"#, Worker),
    ("POST /api/v1/assignments/{id}/price", r#"{"secret": "x", "model": "m"}"#, Worker),
    ("POST /api/v1/assignments/{id}/results", r#"{"secret": "x", "ending": "failed"}"#, Worker),
    ("GET /import", "", Uploader),
    ("POST /import", FILE, Uploader),
    ("GET /properties", "", READ),
    ("GET /properties/{id}", "", READ),
    ("POST /properties/{id}", "status=risky", REVIEW),
    ("POST /properties/propcheck", FILE, READ),
    ("GET /prices", "", MANAGE),
    ("POST /prices", "model=m&input=1&output=1", MANAGE),
    ("POST /prices/file", FILE, MANAGE),
    ("POST /api/v1/imports", RUN, Uploader),
    ("GET /api/v1/properties/{id}", "", READ),
    ("POST /api/v1/properties/{id}", "{}", REVIEW),
    ("POST /api/v1/properties/propcheck?repo=lib", "{}", READ),
    ("GET /api/v1/prices", "", MANAGE),
    ("POST /api/v1/prices", r#"{"model": "m", "input": 1, "output": 1}"#, MANAGE),
    ("POST /api/v1/prices/litellm", "{}", MANAGE),
    ("DELETE /api/v1/prices/models/{model}", "", MANAGE),
    ("GET /prune", "", MANAGE),
    ("POST /prune", "", MANAGE),
    ("GET /api/v1/prune", "", MANAGE),
    ("POST /api/v1/prune", "{}", MANAGE),
    ("POST /sample", "", MANAGE),
    ("GET /sample/remove", "", MANAGE),
    ("POST /sample/remove", "", MANAGE),
    ("GET /api/v1/sample/deletion", "", MANAGE),
    ("POST /api/v1/sample/deletion", UNSEEN, MANAGE),
    ("GET /members", "", MANAGE),
    ("POST /members", "member=nobody&role=viewer", MANAGE),
    ("POST /members/invitations", "role=viewer", MANAGE),
    ("POST /members/invitations/{id}/revoke", "", MANAGE),
    ("GET /tokens", "", MANAGE),
    ("POST /tokens", "name=t&role=viewer", MANAGE),
    ("POST /tokens/{id}/revoke", "", MANAGE),
    ("GET /api/v1/openapi.json", "", Identity),
    ("POST /api/v1/runs", RUN, Uploader),
    ("POST /api/v1/findings", RUN, Uploader),
    ("GET /api/v1/runs", "", READ),
    ("GET /api/v1/runs/{id}", "", READ),
    ("GET /api/v1/runs/{id}/files/{sha256}", "", READ),
    ("GET /api/v1/findings", "", READ),
    ("GET /api/v1/findings/{id}", "", READ),
    ("GET /api/v1/findings/{id}/source", "", READ),
    ("GET /api/v1/report", "", READ),
    ("GET /api/v1/properties", "", READ),
    ("GET /api/v1/activity", "", READ),
    ("GET /api/v1/views", "", READ),
    ("POST /api/v1/views", r#"{"name": "v", "query": "x"}"#, READ),
    ("DELETE /api/v1/views/{id}", "", READ),
    ("POST /api/v1/findings/{id}/verdict", r#"{"verdict": "confirmed"}"#, REVIEW),
    ("DELETE /api/v1/findings/{id}/verdict", "", REVIEW),
    ("POST /api/v1/verdicts", r#"{"findings": [1], "verdict": "confirmed"}"#, REVIEW),
    ("POST /api/v1/findings/{id}/rating", r#"{"dimension": "impact"}"#, REVIEW),
    ("POST /api/v1/findings/{id}/comments", r#"{"body": "x"}"#, REVIEW),
    ("POST /api/v1/findings/{id}/assignee", "{}", REVIEW),
    ("POST /api/v1/findings/{id}/merge", r#"{"finding": 2}"#, REVIEW),
    ("POST /api/v1/findings/{id}/split", "", REVIEW),
    ("POST /api/v1/findings/{id}/move", r#"{"repo": "other"}"#, REVIEW),
    ("POST /api/v1/actions/{id}/undo", "", REVIEW),
    ("POST /api/v1/findings/{id}/decision", r#"{"decision": "accepted"}"#, DECIDE),
    ("GET /api/v1/members", "", MANAGE),
    ("PUT /api/v1/members/{name}/role", "{}", MANAGE),
    ("POST /api/v1/members/{name}/password", "", MANAGE),
    ("POST /api/v1/invitations", r#"{"role": "viewer"}"#, MANAGE),
    ("DELETE /api/v1/invitations/{id}", "", MANAGE),
    ("GET /api/v1/tokens", "", MANAGE),
    ("POST /api/v1/tokens", r#"{"name": "t", "role": "viewer"}"#, MANAGE),
    ("DELETE /api/v1/tokens/{id}", "", MANAGE),
    ("POST /api/v1/sample", "", MANAGE),
    ("DELETE /api/v1/sample", "", MANAGE),
];

/// A route and its body.
type Call = (&'static str, &'static str);

const CONFIRMED: Call = ("POST /api/v1/findings/1/verdict", r#"{"verdict": "confirmed"}"#);
const PITCHED: Call = ("PUT /api/v1/findings/1/pitch", PITCH);
const MERGED: Call = ("POST /api/v1/findings/1/merge", r#"{"finding": 2}"#);
const STRAY: Call =
    ("POST /api/v1/runs", r#"{"version": 1, "repo": "lib", "findings": [{"title": "x", "target": "other.f"}]}"#);

/// What a caller must have done for a route to succeed.
const BEFORE: &[(&str, &[Call])] = &[
    ("POST /views/{id}/remove", &[("POST /views", "name=v&query=x")]),
    ("DELETE /api/v1/views/{id}", &[("POST /api/v1/views", r#"{"name": "v", "query": "x"}"#)]),
    ("POST /actions/{id}/undo", &[("POST /findings/1", "do=confirm")]),
    ("POST /api/v1/actions/{id}/undo", &[CONFIRMED]),
    ("POST /api/v1/findings/{id}/split", &[MERGED]),
    ("DELETE /api/v1/findings/{id}/verdict", &[CONFIRMED]),
    ("POST /api/v1/misplaced/move", &[STRAY]),
    ("POST /offers", &[CONFIRMED, PITCHED]),
    ("POST /api/v1/offers", &[CONFIRMED, PITCHED]),
    ("POST /offers/{id}/revoke", &[CONFIRMED, PITCHED, ("POST /api/v1/offers", OFFER)]),
    ("DELETE /api/v1/offers/{id}", &[CONFIRMED, PITCHED, ("POST /api/v1/offers", OFFER)]),
];

/// Those who are allowed succeed, except on these routes. There they get this answer, which comes after the check.
/// Each names a route, the start of its body, a status and some of the words.
const OBSTACLES: &[(&str, &str, u16, &str)] = &[
    ("POST /api/v1/inbox/{id}/done", "", 404, "essage 1"),
    ("POST /inbox/{id}/done", "", 404, "essage 1"),
    ("POST /api/v1/repos/{repo}/lift-stop", r#"{"reason": "x"}"#, 409, "request to stop"),
    ("POST /stops/{*name}", "reason=x", 409, "request to stop"),
    ("POST /account", "", 422, "A password needs"),
    ("POST /manage/{*name}", "do=", 409, "has changed since"),
    ("POST /imports/{id}/undo", "", 409, "has changed since"),
    ("POST /api/v1/repos/{repo}/deletion", "", 409, "has changed since"),
    ("POST /api/v1/repos/{repo}/merge/{into}", "", 409, "has changed since"),
    ("POST /api/v1/imports/{id}/undo", "", 409, "has changed since"),
    ("POST /queue/misplaced", "", 409, "open finding of this search"),
    ("POST /sample/remove", "", 409, "has changed since"),
    ("POST /api/v1/sample/deletion", "", 409, "has changed since"),
    ("POST /findings/{id}", "do=split", 409, "is the only report of its finding"),
    ("POST /findings/{id}", "do=reopen", 409, "has no verdict"),
    ("POST /api/v1/jobs/{id}/renew", "", 409, "the lease has ended"),
    ("POST /api/v1/jobs/{id}/evidence", "", 409, "the lease has ended"),
    ("POST /api/v1/jobs/{id}/setup-outcome", "", 409, "the lease has ended"),
    ("POST /api/v1/assignments/{id}/pin", "", 404, "assignment 1 does not exist"),
    ("POST /api/v1/assignments/{id}/price", "", 404, "assignment 1 does not exist"),
    ("PUT /api/v1/assignments/{id}/progress", "", 404, "assignment 1 does not exist"),
    ("POST /api/v1/assignments/{id}/results", "", 404, "assignment 1 does not exist"),
    ("GET /findings/{id}/upstream/export", "", 409, "No maintainer has accepted this finding"),
    ("GET /api/v1/findings/{id}/export", "", 409, "No maintainer has accepted this finding"),
    ("POST /findings/{id}/upstream", "form=link", 422, "must be an address"),
    ("POST /findings/{id}/upstream", "form=again", 409, "This repo has no forge"),
    ("POST /api/v1/findings/{id}/submissions", "", 422, "must be an address"),
    ("DELETE /api/v1/findings/{id}/submissions?url=x", "", 404, "that link"),
    ("POST /api/v1/findings/{id}/question", "", 409, "has no forge"),
    ("PUT /api/v1/findings/{id}/waivers/{challenge}", "", 409, "no challenge has been run"),
    ("POST /api/v1/findings/{id}/follow-ups", "", 409, "no such pull request"),
    ("POST /campaigns", "", 422, "give its source"),
    ("POST /campaigns/{*campaign}", "do=rerun", 409, "no saved suite"),
    ("POST /api/v1/campaigns/{campaign}/reruns", "", 409, "no saved suite"),
    ("POST /api/v1/targets", "", 422, "give 1 to 5,000 targets"),
    ("POST /properties/propcheck", "", 422, "not propcheck's"),
    ("POST /api/v1/properties/propcheck?repo=lib", "", 422, "not propcheck's"),
    ("POST /prices/file", "", 422, "not LiteLLM's"),
    ("POST /api/v1/prices/litellm", "", 422, "not LiteLLM's"),
];

fn filled(route: &str) -> String {
    let name = if route.contains("/static/") { "boot.js" } else { "nobody" };
    let known = route
        .replace("{id}", "1")
        .replace("{*name}", "lib")
        .replace("{repo}", "lib")
        .replace("{challenge}", "more_inputs")
        .replace("{name}", name)
        .replace("{into}", "other");
    known.replace("{sha256}", &casebook_store::sha256(b"<script>")).replace(['{', '}', '*'], "")
}

/// The path of each route that a page's form posts to.
pub fn form_routes() -> BTreeSet<&'static str> {
    let posted = ROUTES.iter().filter_map(|route| route.0.strip_prefix("POST ")?.split('?').next());
    posted
        .filter(|path| {
            !path.starts_with("/api/") && !path.starts_with("/desk/") && ONE_CLICK.strip_prefix("POST ") != Some(path)
        })
        .collect()
}

/// Mail programs post this, so it is no form.
const ONE_CLICK: &str = "POST /mail/{secret}/unsubscribe";

fn is_refused(answer: &Answer) -> bool {
    matches!(answer.status, 401 | 403) || answer.header("location").starts_with("/login")
}

/// The router has no list of its routes, but its debug output names each path.
async fn routes_of(site: &Site) -> BTreeSet<String> {
    let debug = format!("{:?}", site.router);
    let paths: BTreeSet<&str> =
        debug.split('"').filter(|piece| piece.starts_with('/') && !piece.contains("__private__")).collect();
    let client = Client { cookie: None, ..site.client("prober", Role::Worker, None).await };
    let mut routes = BTreeSet::new();
    // `/mcp` calls the API's routes. `mcp.rs` tests that it does so as its caller.
    for path in paths.into_iter().filter(|path| !["/api/{*unknown}", "/mcp"].contains(path)) {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            let route = format!("{method} {path}");
            routes.extend((site.send(&client, &filled(&route), "", &[]).await.status != 405).then_some(route));
        }
    }
    routes
}

#[tokio::test(flavor = "multi_thread")]
async fn the_table_names_every_route() {
    let site = Site::new().await;
    let (listed, served): (BTreeSet<String>, _) =
        (ROUTES.iter().map(|route| route.0.split('?').next().unwrap().to_owned()).collect(), routes_of(&site).await);
    assert_eq!(served.symmetric_difference(&listed).collect::<Vec<_>>(), Vec::<&String>::new());
}

/// Gives each `{id}` and name in `ROUTES` something to stand for.
async fn furnish(site: &Site) {
    let viewer = GrantRequest { role: Some(Role::Viewer), repo: None };
    site.service.access().invite(&Actor::operator(), &viewer).await.unwrap();
    let admin = site.client("nobody", Role::Admin, None).await;
    let proposal = r#"[{"module": "a", "source": {"package": "a"}, "requirements": [], "why": "It fits."}]"#;
    for (route, body) in [
        ("POST /api/v1/findings/1/replays", r#"{"error": "x", "log": "x"}"#),
        ("POST /api/v1/audits", r#"{"size": 1}"#),
        ("POST /api/v1/repos/other/source-search", proposal),
        (
            "POST /api/v1/repos/lib/setup-check",
            r#"{"steps": [{"step": "fetch", "passed": false, "detail": "x"}], "log": "x"}"#,
        ),
        ("POST /api/v1/replay-batches", r#"{"again": true}"#),
        ("POST /api/v1/leads", r#"{"repo": "lib", "text": "x"}"#),
        ("POST /api/v1/webhooks", r#"{"url": "https://hooks.invalid/a", "form": "json"}"#),
        ("POST /api/v1/prices", r#"{"model": "model", "input": 1, "output": 1}"#),
    ] {
        let answer = site.send(&admin, route, body, &[]).await;
        assert!(answer.status < 300, "{route}: {}", answer.text);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn each_role_gets_exactly_its_routes() {
    let mut site = Site::new().await;
    // The first token is there for the revoking routes to revoke.
    site.client("spare", Role::Worker, None).await;
    furnish(&site).await;
    let guest = Client { token: Some("cbk_wrong".into()), cookie: Some("0".repeat(64)) };
    let mut clients = vec![(None, Client::default()), (None, guest)];
    for role in Role::ALL {
        clients.push((Some(*role), site.client(role.word(), *role, None).await));
    }
    let (saved, mut wrong) = (site.save().await, Vec::new());
    for &(route, body, needs) in ROUTES.iter().filter(|route| route.2 != Nothing) {
        let obstacle = OBSTACLES.iter().find(|it| it.0 == route && body.starts_with(it.1));
        for (role, client) in &clients {
            let role = role.filter(|role| role.is_for_people() || route.contains("/api/"));
            let allowed = role.is_some_and(|role| match needs {
                Nothing | Identity => true,
                Uploader => role != Role::Viewer,
                Worker => ![Role::Uploader, Role::Viewer].contains(&role),
                WorkerOrReader => role != Role::Uploader,
                AtLeast(least) => role >= least,
            });
            for (first, body) in BEFORE.iter().filter(|it| allowed && it.0 == route).flat_map(|it| it.1) {
                site.send(client, first, body, &[]).await;
            }
            let answer = site.send(client, &filled(route), body, &[]).await;
            let is_right = match obstacle {
                _ if !allowed && role.is_some() && needs == WorkerOrReader => answer.status == 404,
                _ if !allowed => is_refused(&answer),
                Some((_, _, status, words)) => answer.status == *status && answer.text.contains(words),
                None => answer.status < 400 && !is_refused(&answer),
            };
            if !is_right {
                let words = answer.text.rsplit(r#"role="alert""#).next().unwrap_or_default();
                let words = words.rsplit("<main").next().unwrap_or_default();
                wrong.push(format!("{route} {body} as {role:?}: {} {words:.200}", answer.status));
            }
            if allowed && !route.starts_with("GET") {
                site.go_back_to(&saved).await;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn open_routes_give_a_guest_no_data() {
    let site = Site::new().await;
    for &(route, body, _) in ROUTES.iter().filter(|route| route.2 == Nothing) {
        let answer = site.send(&Client { token: None, cookie: Some("0".repeat(64)) }, &filled(route), body, &[]).await;
        assert!(
            answer.status < 500 && answer.status != 404 && !answer.text.contains("First"),
            "{route}: {}",
            answer.status
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_of_another_repo_finds_nothing_of_this_one() {
    let site = Site::new().await;
    let outsider = site.client("outsider", Role::Admin, Some("other")).await;
    let is_about_lib = |route: &str| {
        [
            "/findings/{id}",
            "/runs/{id}",
            "/properties/{id}",
            "/repos/{",
            "/settings/{",
            "/setup-checks/{",
            "/stops/{",
            "/manage/{",
            "/imports/{id}",
            "/targets/{",
            "campaign}/",
            "verdicts",
            "/desk/pane",
            "/desk/act",
        ]
        .iter()
        .any(|part| route.contains(part))
    };
    for &(route, body, _) in ROUTES.iter().filter(|route| is_about_lib(route.0)) {
        assert_eq!(site.send(&outsider, &filled(route), body, &[]).await.status, 404, "{route} {body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_form_refuses_a_forgery() {
    let site = Site::new().await;
    let admin = site.client("admin", Role::Admin, None).await;
    for &(route, body, _) in
        ROUTES.iter().filter(|route| route.0.starts_with("POST") && !route.0.contains("/api/") && route.0 != ONE_CLICK)
    {
        let guessed = site.send(&admin, &filled(route), &format!("csrf=guess&{body}"), &[]).await;
        let foreign = site.send(&admin, &filled(route), body, &[("sec-fetch-site", "cross-site")]).await;
        assert!(
            [guessed, foreign].iter().all(|answer| answer.status == 403 && answer.text.contains("another site")),
            "{route}"
        );
    }
    let cookie_alone = Client { token: None, ..admin };
    assert_eq!(site.send(&cookie_alone, "GET /api/v1/findings", "", &[]).await.status, 401);
}
