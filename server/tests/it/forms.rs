//! Every form, sent stale and sent repeatedly. A form route that the walk does not reach fails it.

use std::collections::BTreeSet;

use casebook_model::access::{Actor, Role};
use casebook_service::Service;
use regex::Regex;
use serde_json::json;

use crate::{
    page_form::PageForm,
    permissions::form_routes,
    relay::{Relay, secret_in},
    site::{Answer, Client, PASSWORD, Site},
};

const PITCH: &str = "form=pitch&reproduction=one()&expected=1&actual=2";
const ANSWER: &str = "id=\"answer\"";

struct Walk {
    site: Site,
    actions: BTreeSet<String>,
}

impl Walk {
    async fn stored(&self) -> Vec<u8> {
        let mut backup = Vec::new();
        Service::back_up(&self.site.scratch.url, &mut backup).await.unwrap();
        // Its first line says when it was made.
        backup.split_off(backup.iter().position(|byte| *byte == b'\n').unwrap())
    }

    async fn open(&self, who: &Client, page: &str, marker: &str) -> PageForm {
        PageForm::on(&self.site.send(who, &format!("GET {page}"), "", &[]).await, marker)
    }

    /// A double tap, and then a reload, act once and are answered alike.
    async fn repeat(&mut self, who: &Client, form: PageForm) -> Answer {
        let (name, before) = (format!("{} {:?}", form.action, form.fields), self.stored().await);
        let (first, second) = tokio::join!(form.send(&self.site, who), form.send(&self.site, who));
        assert!(first.status < 400, "{name}: {} {}", first.status, first.text);
        let after = self.stored().await;
        assert!(before != after, "{name} did nothing");
        let third = form.send(&self.site, who).await;
        assert!(after == self.stored().await, "{name} acted again");
        for again in [second, third] {
            let outcome = |it: &Answer| (it.status, it.header("location").to_owned(), secret(it));
            assert_eq!(outcome(&again), outcome(&first), "{name}");
        }
        self.actions.insert(form.action);
        first
    }

    /// For a form that replaces nothing, and so cannot be stale.
    async fn add(&mut self, who: &Client, page: &str, marker: &str, typed: &str) -> Answer {
        let form = self.open(who, page, marker).await.with(typed);
        self.repeat(who, form).await
    }

    /// Two people have the form open. The second to send it is shown both values, and can then go ahead.
    async fn replace(&mut self, [us, them]: [&Client; 2], page: &str, marker: &str, [ours, theirs]: [&str; 2]) {
        let stale = self.open(us, page, marker).await.with(ours);
        self.add(them, page, marker, theirs).await;
        let (before, refusal) = (self.stored().await, stale.send(&self.site, us).await);
        assert_eq!(refusal.status, 409, "{page} {ours}");
        assert!(before == self.stored().await, "{page} {ours} was refused, and acted");
        assert!(
            refusal.text.contains("Saved now") && refusal.text.contains("Yours"),
            "{page} {ours}: {}",
            refusal.text
        );
        let again = PageForm::on(&refusal, marker);
        for (name, value) in ours.split('&').filter_map(|pair| pair.split_once('=')) {
            assert!(["do", "form", "answer"].contains(&name) || again.get(name) == value, "{page} lost {name}");
        }
        self.repeat(us, again.with(ours)).await;
    }
}

/// What a page shows once: a token, or a link.
fn secret(page: &Answer) -> Option<String> {
    let found = Regex::new("(?s)not shown again.*?<code>(?:http://)?([^<]+)").unwrap().captures(&page.text);
    found.map(|it| it[1].to_owned())
}

fn guest(digit: &str) -> Client {
    Client { token: None, cookie: Some(digit.repeat(64)) }
}

async fn review(walk: &mut Walk, both @ [ada, _]: [&Client; 2]) {
    walk.replace(both, "/findings/1", ANSWER, ["do=confirm&note=Mine", "do=reject:unreachable"]).await;
    let rating = ["do=rate&value=5&reason=Mine", "do=rate&value=0&reason=Theirs"];
    walk.replace(both, "/findings/1", "value=\"impact\"", rating).await;
    walk.add(ada, "/findings/2", ANSWER, "do=comment&note=Once").await;
    let done = walk.add(ada, "/findings/2", ANSWER, "do=confirm").await;
    walk.add(ada, done.header("location"), "/undo", "").await;
    walk.add(ada, "/queue", "id=\"bulk\"", "do=discuss&finding=2").await;
    walk.replace(both, "/findings/1/fix", "Save and replay", ["patch=-mine", "patch=-theirs"]).await;
    walk.replace(both, "/properties/1", ">Save<", ["status=risky", "status=quarantined"]).await;
    walk.add(ada, "/queue", "Save this view", "name=Mine").await;
    walk.add(ada, "/queue", "/remove", "").await;
    walk.add(ada, "/report?tab=quality", "Start an audit", "size=3").await;
    walk.add(ada, "/report?tab=quality", "Discard", "").await;
}

async fn upstream(walk: &mut Walk, both @ [ada, _]: [&Client; 2]) {
    let (page, marker) = ("/findings/1/upstream", "Save the summary");
    walk.replace(both, page, marker, [&format!("{PITCH}&summary=Mine"), &format!("{PITCH}&summary=Theirs")]).await;
    let description = |title: &str| format!("form=description&title={title}&body=Words&attested=true");
    walk.replace(both, page, marker, [&description("Mine"), &description("Theirs")]).await;
    let link = secret(&walk.add(ada, "/offers", "private link", "finding=1&recipient=Kim").await).unwrap();
    let (tabs, screen) = ([&guest("a"), &guest("b")], format!("{link}?finding=1"));
    walk.add(tabs[0], &screen, "Your answer", "answer=question&note=Why").await;
    walk.add(ada, page, marker, "form=reply&reply=Because").await;
    walk.replace(tabs, &screen, "Your answer", ["answer=will_fix&note=Mine", "answer=not_a_bug"]).await;
    walk.add(ada, page, marker, "form=link&url=https://forge.invalid/o/lib/pull/1").await;
    walk.replace(both, page, marker, ["form=link&state=merged", "form=link&state=closed"]).await;
    walk.add(ada, page, marker, "form=unlink https://forge.invalid/o/lib/pull/1").await;
    walk.add(ada, "/", ">Done<", "").await;
    walk.add(tabs[0], &screen, "Your answer", "answer=stop&why=Freeze").await;
    walk.add(ada, "/settings/lib?section=policy", "Lift the stop", "reason=Over").await;
    walk.add(ada, "/offers", "Revoke", "").await;
    walk.add(ada, "/leads", "Add the lead", "text=The parser").await;
    walk.add(ada, "/leads", "/close", "").await;
    walk.add(ada, "/webhooks", "Add the webhook", "url=https://hooks.invalid/x").await;
    walk.add(ada, "/webhooks", "/remove", "").await;
}

async fn property_library(walk: &mut Walk, both @ [ada, _]: [&Client; 2]) {
    let run = json!({ "version": 1, "repo": "stray", "findings": [{ "title": "T", "target": "stray.f", "script": "import stray" }] });
    walk.add(ada, "/import", ">Import<", &format!("file={run}")).await;
    let guess = json!({ "module": "stray", "source": { "package": "stray" }, "requirements": [], "why": "It fits." });
    walk.site
        .service
        .sources()
        .propose_sources(&Actor::operator(), "stray", &[serde_json::from_value(guess).unwrap()])
        .await
        .unwrap();
    walk.replace(both, "/sources", "Approve", ["do=approve", "do=dismiss"]).await;
    walk.replace(both, "/settings/lib", ">Save<", ["package=mine", "package=theirs"]).await;
    walk.replace(both, "/settings/lib?section=policy", ">Save<", ["max_open=7", "max_open=8"]).await;
    let authors = ["author=Ada <a@example.org>", "author=Bo <b@example.org>"];
    walk.replace(both, "/settings/lib?section=forge", ">Save<", authors).await;
    walk.add(ada, "/settings/lib", "Check the setup", "").await;
    walk.add(ada, "/replays", "whole queue", "").await;
    walk.add(ada, "/replays", "/stop", "").await;
    walk.add(ada, "/queue", "Get second opinions", "top=5&budget_usd=10").await;
    walk.add(ada, "/findings/1", "repair the fix", "do=check:repair").await;
    let stray = json!({ "version": 1, "repo": "lib", "findings": [{ "title": "x", "target": "other.f" }] });
    let stray = casebook_model::ingest::run::Upload::Run(serde_json::from_value(stray).unwrap());
    walk.site.service.ingest().upload(&Actor::operator(), stray, false).await.unwrap();
    walk.add(ada, "/queue/misplaced", "Move 1 finding", "").await;
    walk.add(ada, "/campaigns", "Queue the targets", "campaign=campaign&repo=lib&targets=b&budget_usd=$10").await;
    let schedules = ["do=schedule&cron=0 3 * * *", "do=schedule&cron=0 4 * * *"];
    walk.replace(both, "/campaigns/campaign", "Save the schedule", schedules).await;
    walk.add(ada, "/campaigns/campaign", "Pause", "do=pause").await;
    walk.add(ada, "/targets/1", "Dismiss", "do=dismiss").await;
    walk.replace(both, "/campaigns/campaign", "Set the budget", ["dollars=5", "dollars=6"]).await;
    walk.replace(
        both,
        "/report?tab=costs",
        "Set budget",
        ["campaign=campaign&dollars=7", "campaign=campaign&dollars=8"],
    )
    .await;
    walk.replace(both, "/prices", ">Save<", ["model=m&input=1&output=1", "model=m&input=2&output=2"]).await;
    let prices = json!({ "n": { "input_cost_per_token": 1e-6, "output_cost_per_token": 1e-6 } });
    walk.add(ada, "/prices", ">Load<", &format!("file={prices}")).await;
    walk.add(ada, "/import", "Load the sample", "").await;
    walk.add(ada, "/sample/remove", "Remove the sample", "").await;
}

async fn removal(walk: &mut Walk, ada: &Client) {
    walk.add(ada, "/settings/lib?section=ci", ">Save<", "default_branch=trunk").await;
    walk.add(ada, "/manage/stray", ">Rename<", "name=lost").await;
    walk.add(ada, "/imports/3/undo", "Undo import", "").await;
    let job = json!({ "version": 1, "repo": "lib", "started_at": "2020-01-01T00:00:00Z",
        "properties": [{ "name": "test_old", "outcome": "passed" }], "sources": [{ "name": "log", "text": "ok" }] });
    let upload = casebook_model::ingest::run::Upload::Run(serde_json::from_value(job).unwrap());
    walk.site.service.ingest().upload(&Actor::operator(), upload, false).await.unwrap();
    walk.add(ada, "/prune", "Drop these files", "").await;
    walk.add(ada, "/manage/other?do=merge&into=lib", "Merge other", "").await;
    walk.add(ada, "/manage/lib?do=delete", "Delete lib", "").await;
}

async fn mail(walk: &mut Walk, [ada, bo]: [&Client; 2]) {
    let (service, relay) = Relay::serve(&walk.site.service);
    walk.site.router = casebook::router(service.clone(), Default::default());
    let last_link =
        async |page: &str| format!("/{page}/{}", secret_in(relay.collect(&service).await.last().unwrap(), page));
    walk.replace([ada, ada], "/account", "Save your mail", ["digest=daily", "digest=off"]).await;
    let own = format!("address=bo@example.org&current={PASSWORD}");
    walk.add(bo, "/account", "Save your mail", &own).await;
    walk.add(&guest("f"), &last_link("confirm").await, "Confirm", "").await;
    walk.add(&guest("f"), "/reset", "Mail me", "name=bo").await;
    walk.add(&guest("f"), &last_link("mail").await, "Unsubscribe", "").await;
    walk.add(&guest("f"), "/reset", "Mail me", "name=bo").await;
    walk.add(&guest("f"), &last_link("reset").await, "Set the password", "password=another long one").await;
}

async fn team(walk: &mut Walk, both @ [ada, _]: [&Client; 2]) {
    let account = format!("name=cy&password={PASSWORD}");
    let link = secret(&walk.add(ada, "/members", "Create invitation", "").await).unwrap();
    walk.add(&guest("c"), &link, "Create account", &account).await;
    walk.add(&guest("d"), "/login", "Sign in", &account).await;
    walk.replace(both, "/members", "Set role", ["member=cy&role=viewer", "member=cy&role=maintainer"]).await;
    walk.add(ada, "/members", "Create invitation", "").await;
    walk.add(ada, "/members", "/revoke", "").await;
    walk.add(ada, "/tokens", "Create token", "name=ci").await;
    walk.add(ada, "/tokens", "/revoke", "").await;
    walk.add(ada, "/members", "Reset the password", "member=cy").await;
    mail(walk, both).await;
    walk.add(ada, "/account", "Change password", &format!("current={PASSWORD}&password=another long one")).await;
    let session = walk.site.service.access().sign_in("bo", "another long one", "test").await.unwrap();
    walk.add(&Client { cookie: Some(session), token: None }, "/", "Sign out", "").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn every_form_acts_once_and_replaces_nothing_unseen() {
    let mut walk = Walk { site: Site::new().await, actions: BTreeSet::new() };
    let setup = format!("/setup/{}", walk.site.service.access().setup_secret().await.unwrap().unwrap());
    walk.add(&guest("e"), &setup, "Create account", &format!("name=root&password={PASSWORD}")).await;
    let (ada, bo) = (walk.site.client("ada", Role::Admin, None).await, walk.site.client("bo", Role::Admin, None).await);
    review(&mut walk, [&ada, &bo]).await;
    upstream(&mut walk, [&ada, &bo]).await;
    property_library(&mut walk, [&ada, &bo]).await;
    removal(&mut walk, &ada).await;
    team(&mut walk, [&ada, &bo]).await;

    let is_walked = |route: &&str| {
        let pattern = Regex::new(r"\{[^}]+\}").unwrap().replace_all(route, "[^/]+");
        let pattern = Regex::new(&format!(r"^{pattern}(\?|$)")).unwrap();
        walk.actions.iter().any(|action| pattern.is_match(action) && action != "/properties/propcheck")
    };
    // That one only answers with a download.
    assert_eq!(form_routes().into_iter().filter(|it| !is_walked(it)).collect::<Vec<_>>(), ["/properties/propcheck"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mistake_shows_beside_its_field_with_all_that_was_typed() {
    let walk = Walk { site: Site::new().await, actions: BTreeSet::new() };
    let ada = walk.site.client("ada", Role::Admin, None).await;
    let budget = casebook_service::BudgetRequest { campaign: "campaign".into(), budget_usd: "5".parse().ok() };
    walk.site.service.campaigns().set_budget(&casebook_model::access::Actor::operator(), budget).await.unwrap();
    for (page, marker, typed, field) in [
        ("/settings/lib?section=policy", ">Save<", "max_open=many&title_format=fix: {title}", "max_open"),
        ("/settings/lib", ">Save<", "package=lib&timeout_seconds=0", "timeout_seconds"),
        ("/report?tab=quality", "Start an audit", "size=5&seed=-1", "seed"),
        ("/report?tab=costs", "Set budget", "campaign=campaign&dollars=0", "dollars"),
        ("/prices", ">Save<", "model=m&input=1&output=cheap", "output"),
        ("/campaigns", "Queue the targets", "repo=lib&targets=x&revision=a b", "revision"),
        ("/findings/1/fix", "Save and replay", "patch=-a&code=assert 1", "path"),
        ("/findings/1/upstream", "Save the summary", "form=pitch&body=Kept too", "summary"),
        ("/findings/1", "Same bug as finding", "do=merge&other=the next one", "other"),
        ("/queue", "Replay these findings", "top=ten&again=true", "top"),
    ] {
        let form = walk.open(&ada, page, marker).await.with(typed);
        let refusal = form.send(&walk.site, &ada).await;
        assert_eq!(refusal.status, 422, "{page} {typed}");
        let beside = Regex::new(&format!(r#"-{field}-notes"[^>]*><p[^>]*class="mistake""#)).unwrap();
        assert!(beside.is_match(&refusal.text), "{page} {typed}: {}", refusal.text);
        let again = PageForm::on(&refusal, marker);
        for (name, value) in form.fields.iter().filter(|it| !it.0.starts_with('_') && !["do", "form"].contains(&&*it.0))
        {
            assert_eq!(again.get(name), value, "{page} {name}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_javascript_a_comment_does_not_pass_off_a_verdict_as_seen() {
    let mut walk = Walk { site: Site::new().await, actions: BTreeSet::new() };
    let (ada, bo) = (walk.site.client("ada", Role::Admin, None).await, walk.site.client("bo", Role::Admin, None).await);
    let form = walk.open(&ada, "/findings/1", ANSWER).await;
    walk.add(&bo, "/findings/1", ANSWER, "do=confirm").await;
    let commented = walk.repeat(&ada, form.with("do=comment&note=Hm")).await;
    let form = walk.open(&ada, commented.header("location"), ANSWER).await.with("do=reject:unreachable");
    let refusal = form.send(&walk.site, &ada).await;
    assert!(refusal.status == 409 && refusal.text.contains("already confirmed by bo"), "{}", refusal.status);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_api_has_the_same_safeguards() {
    let site = Site::new().await;
    let ada = site.client("ada", Role::Admin, None).await;
    let token = async |key| {
        site.send(&ada, "POST /api/v1/tokens", r#"{"name": "t", "role": "viewer"}"#, &[("idempotency-key", key)])
            .await
            .text
    };
    assert_eq!(token("a").await, token("a").await);
    assert_ne!(token("a").await, token("b").await);

    let read = site.send(&ada, "GET /api/v1/repos/lib/settings", "", &[]).await;
    let put = async |body, seen: &str| {
        site.send(&ada, "PUT /api/v1/repos/lib/settings/policy", body, &[("casebook-seen", seen)]).await
    };
    assert_eq!(put(r#"{"max_open": 7}"#, read.header("casebook-versions")).await.status, 200);
    let refusal = put(r#"{"max_open": 8}"#, read.header("casebook-versions")).await;
    assert_eq!(refusal.status, 409);
    assert_eq!(put(r#"{"max_open": 0}"#, "").await.json()["field"], "max_open");
    assert_eq!(put(r#"{"max_open": 8}"#, refusal.json()["version"].as_str().unwrap()).await.status, 200);
}
