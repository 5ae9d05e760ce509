//! Every address of the site. The router takes its patterns from here, and pages their links: `href=to::finding(id)`.

use casebook_api::repos::settings::Section;
use casebook_model::ids::*;
use leptos::prelude::IntoAttributeValue;
use serde::{Deserialize, Serialize};

/// Declares each address as a pattern, and as a function that fills it in.
macro_rules! addresses {
    ($($pattern:ident = $text:literal, $name:ident($($part:ident: $type:ty),*);)*) => {$(
        pub const $pattern: &str = $text;

        #[allow(dead_code, reason = "some addresses are only ever typed or sent")]
        pub fn $name($($part: $type),*) -> Href {
            Href::fill($pattern, &[$($part.to_string()),*])
        }
    )*};
}

addresses! {
    OVERVIEW = "/", overview();
    LOGIN = "/login", login();
    LOGOUT = "/logout", logout();
    SETUP = "/setup/{secret}", setup(secret: &str);
    JOIN = "/join/{secret}", join(secret: &str);
    ACCOUNT = "/account", account();
    OWN_MAIL = "/account/mail", own_mail();
    FORGOT = "/reset", forgot();
    RESET = "/reset/{secret}", reset(secret: &str);
    CONFIRM = "/confirm/{secret}", confirm(secret: &str);
    MAIL_LOG = "/mail", mail_log();
    SUBSCRIPTION = "/mail/{secret}", subscription(key: &str);
    MANAGE = "/manage/{*name}", manage(repo: &str);

    REPOS = "/repos", repos();
    REPO = "/repos/{*name}", repo(name: &str);
    SETTINGS = "/settings/{*name}", settings(repo: &str);
    UNSUBSCRIBE = "/mail/{secret}/unsubscribe", unsubscribe(key: &str);
    PRUNE = "/prune", prune();
    MARK_DONE = "/inbox/{id}/done", mark_done(id: EventId);
    LIFT_STOP = "/stops/{*name}", lift_stop(repo: &str);
    SETUP_CHECK = "/setup-checks/{*name}", setup_check(repo: &str);

    REPLAYS = "/replays", replays();
    STOP_BATCH = "/replays/{id}/stop", stop_batch(id: BatchId);
    REPLAY_LOG = "/replays/{id}/log", replay_log(id: ReplayId);
    SOURCES = "/sources", sources();

    REPORT = "/report", report();
    REPORT_SHEET = "/report/sheet", report_sheet();
    REPORT_EXPORT = "/report/export", report_export();
    AUDITS = "/audits", audits();
    DISCARD_AUDIT = "/audits/{id}/discard", discard_audit(id: AuditId);
    BUDGETS = "/budgets", budgets();

    RUNS = "/runs", runs();
    RUN = "/runs/{id}", run(id: RunId);
    RUN_FILE = "/runs/{id}/files/{sha256}", run_file(id: RunId, sha256: &str);

    QUEUE = "/queue", queue();
    QUEUE_EXPORT = "/queue/export", queue_export();
    VERDICTS = "/queue/verdicts", verdicts();
    CHECKS = "/queue/checks", checks();
    MOVE_MISPLACED = "/queue/misplaced", move_misplaced();
    VIEWS = "/views", views();
    REMOVE_VIEW = "/views/{id}/remove", remove_view(id: ViewId);

    FINDING = "/findings/{id}", finding(id: FindingId);
    FIX = "/findings/{id}/fix", fix(id: FindingId);
    PANE = "/findings/{id}/pane", pane(id: FindingId);
    FINDING_SOURCE = "/findings/{id}/source", finding_source(id: FindingId);
    UPSTREAM = "/findings/{id}/upstream", upstream(id: FindingId);
    UPSTREAM_EXPORT = "/findings/{id}/upstream/export", upstream_export(id: FindingId);
    UNDO = "/actions/{id}/undo", undo(id: ActionId);

    CAMPAIGNS = "/campaigns", campaigns();
    CAMPAIGN = "/campaigns/{*campaign}", campaign(name: &str);
    TARGET = "/targets/{id}", target(id: TargetId);

    OUTBOX = "/outbox", outbox();
    OFFERS = "/offers", offers();
    REVOKE_OFFER = "/offers/{id}/revoke", revoke_offer(id: OfferId);
    OFFER = "/offer/{secret}", offer(secret: &str);
    LEADS = "/leads", leads();
    CLOSE_LEAD = "/leads/{id}/close", close_lead(id: LeadId);
    WEBHOOKS = "/webhooks", webhooks();
    REMOVE_WEBHOOK = "/webhooks/{id}/remove", remove_webhook(id: HookId);
    FORGE_EVENTS = "/api/v1/forge-events/{repo}", forge_events(repo: &str);

    ACTIVITY = "/activity", activity();
    PROPERTIES = "/properties", properties();
    PROPERTY = "/properties/{id}", property(id: PropertyId);
    PROPCHECK = "/properties/propcheck", propcheck();

    PRICES = "/prices", prices();
    PRICE_FILE = "/prices/file", price_file();
    IMPORT = "/import", import();
    UNDO_IMPORT = "/imports/{id}/undo", undo_import(id: ImportId);
    SAMPLE = "/sample", sample();
    REMOVE_SAMPLE = "/sample/remove", remove_sample();

    MEMBERS = "/members", members();
    MEMBERS_PASSWORD = "/members/password", members_password();
    INVITATIONS = "/members/invitations", invitations();
    REVOKE_INVITATION = "/members/invitations/{id}/revoke", revoke_invitation(id: InviteId);
    TOKENS = "/tokens", tokens();
    REVOKE_TOKEN = "/tokens/{id}/revoke", revoke_token(id: TokenId);
}

pub fn section(repo: &str, section: Section) -> Href {
    settings(repo).with("section", section)
}

/// The queue at every stage, narrowed by a search.
pub fn search(query: &str) -> Href {
    queue().with("stage", "any").with("q", query)
}

/// An address on this site.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Href {
    path: String,
    query: Vec<(String, String)>,
}

impl Href {
    fn fill(pattern: &str, parts: &[String]) -> Self {
        let mut parts = parts.iter().map(|part| percent_encoding::utf8_percent_encode(part, SEGMENT).to_string());
        let segment = |it: &str| if it.starts_with('{') { parts.next().unwrap_or_default() } else { it.to_owned() };
        Self { path: pattern.split('/').map(segment).collect::<Vec<_>>().join("/"), query: Vec::new() }
    }

    /// Reads an address that a request gave. One that could lead to another site is refused.
    pub fn local(given: &str) -> Option<Self> {
        let (path, query) = given.split_once('?').unwrap_or((given, ""));
        let is_local =
            path.starts_with('/') && !path.starts_with("//") && path.chars().all(|c| c.is_ascii_graphic() && c != '\\');
        is_local.then(|| Self { path: path.into(), query: serde_html_form::from_str(query).unwrap_or_default() })
    }

    /// Sets a parameter or, given an empty value, removes it.
    pub fn with(self, name: &str, value: impl ToString) -> Self {
        let mut it = self.without(name);
        let value = value.to_string();
        it.query.extend((!value.is_empty()).then(|| (name.into(), value)));
        it
    }

    pub fn with_some(self, name: &str, value: Option<impl ToString>) -> Self {
        self.with(name, value.map(|it| it.to_string()).unwrap_or_default())
    }

    pub fn without(mut self, name: &str) -> Self {
        self.query.retain(|it| it.0 != name);
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|it| it.0 == name).map(|it| it.1.as_str())
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn query(&self) -> String {
        serde_html_form::to_string(&self.query).unwrap_or_default()
    }
}

const SEGMENT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

impl std::fmt::Display for Href {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.path, if self.query.is_empty() { "" } else { "?" }, self.query())
    }
}

impl IntoAttributeValue for Href {
    type Output = String;

    fn into_attribute_value(self) -> String {
        self.to_string()
    }
}
