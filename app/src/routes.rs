//! Every page and form.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    routing::{get, post},
};

use crate::{
    failure,
    pages::{
        account, activity, campaigns, download, finding, fix, import, members, offer, outbox, overview, prices,
        properties, queue, replays, repo, report, runs, settings, sign_in, tokens, upstream,
    },
    upload::{MAX_SIDE_FILE, MAX_UPLOAD},
    visit::Site,
};

pub fn router(site: Site) -> Router {
    let one_file = DefaultBodyLimit::max(MAX_SIDE_FILE);
    Router::new()
        .route("/login", get(sign_in::show).post(sign_in::submit))
        .route("/logout", post(sign_in::sign_out))
        .route("/setup/{secret}", get(sign_in::invitation).post(sign_in::join))
        .route("/join/{secret}", get(sign_in::invitation).post(sign_in::join))
        .route("/", get(overview::show))
        .route("/repos/{*name}", get(repo::show))
        .route("/settings/{*name}", get(settings::show).post(settings::save))
        .route("/setup-checks/{*name}", get(settings::setup::log).post(settings::setup::request))
        .route("/replays", get(replays::show).post(replays::start))
        .route("/replays/{id}/stop", post(replays::stop))
        .route("/replays/{id}/log", get(download::replay_log))
        .route("/sources", get(replays::sources::show).post(replays::sources::answer))
        .route("/report", get(report::show))
        .route("/report/sheet", get(report::sheet))
        .route("/report/export", get(report::download))
        .route("/audits", post(report::controls::start_audit))
        .route("/audits/{id}/discard", post(report::controls::discard_audit))
        .route("/budgets", post(report::controls::set_budget))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::show))
        .route("/runs/{id}/files/{sha256}", get(download::run_file))
        .route("/queue", get(queue::show))
        .route("/queue/export", get(download::findings))
        .route("/queue/verdicts", post(queue::bulk_verdict))
        .route("/views", post(queue::save_view))
        .route("/views/{id}/remove", post(queue::remove_view))
        .route("/findings/{id}", get(finding::show).post(finding::act))
        .route("/findings/{id}/fix", get(fix::show).post(fix::save))
        .route("/findings/{id}/pane", get(finding::fragment))
        .route("/findings/{id}/source", get(download::finding_source))
        .route("/findings/{id}/upstream", get(upstream::show).post(upstream::act))
        .route("/findings/{id}/upstream/export", get(upstream::export))
        .route("/campaigns", get(campaigns::show).post(campaigns::add))
        .route("/campaigns/{*campaign}", get(campaigns::one::show).post(campaigns::one::act))
        .route("/targets/{id}", get(campaigns::target::show))
        .route("/outbox", get(outbox::show))
        .route("/offers", get(outbox::offers::show).post(outbox::offers::create))
        .route("/offers/{id}/revoke", post(outbox::offers::revoke))
        .route("/offer/{secret}", get(offer::show).post(offer::answer))
        .route("/leads", get(outbox::leads::show).post(outbox::leads::add))
        .route("/leads/{id}/close", post(outbox::leads::close))
        .route("/webhooks", get(outbox::hooks::show).post(outbox::hooks::add))
        .route("/webhooks/{id}/remove", post(outbox::hooks::remove))
        .route("/actions/{id}/undo", post(finding::undo))
        .route("/activity", get(activity::show))
        .route("/properties", get(properties::list))
        .route("/properties/{id}", get(properties::show).post(properties::change))
        .route("/properties/propcheck", post(properties::export).layer(one_file))
        .route("/prices", get(prices::show).post(prices::set))
        .route("/prices/file", post(prices::load).layer(one_file))
        .route("/import", get(import::show).post(import::upload).layer(DefaultBodyLimit::max(MAX_UPLOAD)))
        .route("/sample", post(import::load_sample))
        .route("/sample/remove", post(import::remove_sample))
        .route("/members", get(members::show).post(members::set_role))
        .route("/members/invitations", post(members::invite))
        .route("/members/invitations/{id}/revoke", post(members::revoke))
        .route("/tokens", get(tokens::show).post(tokens::create))
        .route("/tokens/{id}/revoke", post(tokens::revoke))
        .route("/account", get(account::show).post(account::change_password))
        .fallback(failure::not_found)
        .layer(middleware::from_fn_with_state(site.clone(), failure::render))
        .with_state(site)
}
