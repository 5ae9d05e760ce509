//! Which handler serves each address.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware::from_fn_with_state,
    routing::{MethodRouter, get, post},
};
use casebook_islands::desk::api::{Act, LoadList, LoadPane};
use leptos::server_fn::ServerFn;

use crate::{
    desk, failure, form,
    pages::{
        account, activity, campaigns, download, finding, fix, import, inbox, mail, members, offer, outbox, overview,
        prices, properties, prune, queue, removal, replays, repo, report, repos, runs, settings, sign_in, tokens,
        upstream,
    },
    to,
    upload::{MAX_SIDE_FILE, MAX_UPLOAD},
    visit::Site,
};

pub fn router(site: Site) -> Router {
    pages()
        .merge(forms(&site))
        // A mail program posts this by itself, so it is no form of ours. The secret is all the right that it needs.
        .route(to::UNSUBSCRIBE, get(mail::links::subscription).post(mail::links::unsubscribe))
        .route(LoadPane::PATH, post(desk::serve::<LoadPane>))
        .route(LoadList::PATH, post(desk::serve::<LoadList>))
        .route(Act::PATH, post(desk::serve::<Act>))
        .fallback(failure::not_found)
        .layer(from_fn_with_state(site.clone(), failure::render))
        .with_state(site)
}

fn pages() -> Router<Site> {
    Router::new()
        .route(to::LOGIN, get(sign_in::show))
        .route(to::SETUP, get(sign_in::invitation))
        .route(to::JOIN, get(sign_in::invitation))
        .route(to::OVERVIEW, get(overview::show))
        .route(to::REPOS, get(repos::show))
        .route(to::REPO, get(repo::show))
        .route(to::SETTINGS, get(settings::show))
        .route(to::SETUP_CHECK, get(settings::setup::log))
        .route(to::REPLAYS, get(replays::show))
        .route(to::REPLAY_LOG, get(download::replay_log))
        .route(to::SOURCES, get(replays::sources::show))
        .route(to::REPORT, get(report::show))
        .route(to::REPORT_SHEET, get(report::sheet))
        .route(to::REPORT_EXPORT, get(report::download))
        .route(to::RUNS, get(runs::list))
        .route(to::PRUNE, get(prune::show))
        .route(to::RUN, get(runs::show))
        .route(to::RUN_FILE, get(download::run_file))
        .route(to::QUEUE, get(queue::show))
        .route(to::MOVE_MISPLACED, get(queue::misplaced::show))
        .route(to::QUEUE_EXPORT, get(download::findings))
        .route(to::FINDING, get(finding::show))
        .route(to::FIX, get(fix::show))
        .route(to::PANE, get(finding::fragment))
        .route(to::FINDING_SOURCE, get(download::finding_source))
        .route(to::UPSTREAM, get(upstream::show))
        .route(to::UPSTREAM_EXPORT, get(upstream::export))
        .route(to::CAMPAIGNS, get(campaigns::show))
        .route(to::CAMPAIGN, get(campaigns::one::show))
        .route(to::TARGET, get(campaigns::target::show))
        .route(to::OUTBOX, get(outbox::show))
        .route(to::OFFERS, get(outbox::offers::show))
        .route(to::OFFER, get(offer::show))
        .route(to::LEADS, get(outbox::leads::show))
        .route(to::WEBHOOKS, get(outbox::hooks::show))
        .route(to::ACTIVITY, get(activity::show))
        .route(to::PROPERTIES, get(properties::list))
        .route(to::PROPERTY, get(properties::one::show))
        .route(to::PRICES, get(prices::show))
        .route(to::IMPORT, get(import::show))
        .route(to::MEMBERS, get(members::show))
        .route(to::TOKENS, get(tokens::show))
        .route(to::ACCOUNT, get(account::show))
        .route(to::FORGOT, get(mail::links::forgot))
        .route(to::RESET, get(mail::links::reset))
        .route(to::CONFIRM, get(mail::links::confirmation))
        .route(to::SUBSCRIPTION, get(mail::links::subscription))
        .route(to::MAIL_LOG, get(mail::log))
        .route(to::MANAGE, get(removal::show))
        .route(to::UNDO_IMPORT, get(removal::show_import))
        .route(to::REMOVE_SAMPLE, get(removal::show_sample))
}

fn forms(site: &Site) -> Router<Site> {
    let pipeline = form::Pipeline { site: site.clone(), pages: pages().with_state(site.clone()) };
    let form = |handler: MethodRouter<Site>| handler.route_layer(from_fn_with_state(pipeline.clone(), form::handle));
    let with_files = |handler, limit: usize| form(handler).route_layer(DefaultBodyLimit::max(limit));
    let upload =
        with_files(post(import::upload), MAX_UPLOAD).route_layer(from_fn_with_state(site.clone(), import::admit));
    Router::new()
        .route(to::LOGIN, form(post(sign_in::submit)))
        .route(to::LOGOUT, form(post(sign_in::sign_out)))
        .route(to::SETUP, form(post(sign_in::join)))
        .route(to::JOIN, form(post(sign_in::join)))
        .route(to::ACCOUNT, form(post(account::change_password)))
        .route(to::OWN_MAIL, form(post(mail::choose)))
        .route(to::FORGOT, form(post(mail::links::ask_for_reset)))
        .route(to::RESET, form(post(mail::links::choose_password)))
        .route(to::CONFIRM, form(post(mail::links::confirm)))
        .route(to::SUBSCRIPTION, form(post(mail::links::subscribe)))
        .route(to::MANAGE, form(post(removal::act)))
        .route(to::UNDO_IMPORT, form(post(removal::undo_import)))
        .route(to::MEMBERS_PASSWORD, form(post(members::reset_password)))
        .route(to::SETTINGS, form(post(settings::save)))
        .route(to::LIFT_STOP, form(post(settings::stop::lift)))
        .route(to::PRUNE, form(post(prune::prune)))
        .route(to::MARK_DONE, form(post(inbox::mark_done)))
        .route(to::SETUP_CHECK, form(post(settings::setup::request)))
        .route(to::REPLAYS, form(post(replays::start)))
        .route(to::STOP_BATCH, form(post(replays::stop)))
        .route(to::SOURCES, form(post(replays::sources::answer)))
        .route(to::AUDITS, form(post(report::audits::start)))
        .route(to::DISCARD_AUDIT, form(post(report::audits::discard)))
        .route(to::BUDGETS, form(post(report::budgets::set)))
        .route(to::VERDICTS, form(post(desk::plain::give_verdicts)))
        .route(to::FINDING, form(post(desk::plain::act)))
        .route(to::UNDO, form(post(desk::plain::undo)))
        .route(to::CHECKS, form(post(queue::menus::start_checks)))
        .route(to::MOVE_MISPLACED, form(post(queue::misplaced::move_them)))
        .route(to::VIEWS, form(post(queue::menus::save_view)))
        .route(to::REMOVE_VIEW, form(post(queue::menus::remove_view)))
        .route(to::FIX, form(post(fix::save)))
        .route(to::UPSTREAM, form(post(upstream::forms::act)))
        .route(to::CAMPAIGNS, form(post(campaigns::add)))
        .route(to::CAMPAIGN, form(post(campaigns::controls::act)))
        .route(to::OFFERS, form(post(outbox::offers::create)))
        .route(to::REVOKE_OFFER, form(post(outbox::offers::revoke)))
        .route(to::OFFER, form(post(offer::answers::answer)))
        .route(to::LEADS, form(post(outbox::leads::add)))
        .route(to::CLOSE_LEAD, form(post(outbox::leads::close)))
        .route(to::WEBHOOKS, form(post(outbox::hooks::add)))
        .route(to::REMOVE_WEBHOOK, form(post(outbox::hooks::remove)))
        .route(to::PROPERTY, form(post(properties::one::change)))
        .route(to::PROPCHECK, with_files(post(properties::export), MAX_SIDE_FILE))
        .route(to::PRICES, form(post(prices::set)))
        .route(to::PRICE_FILE, with_files(post(prices::load), MAX_SIDE_FILE))
        .route(to::IMPORT, upload)
        .route(to::SAMPLE, form(post(import::load_sample)))
        .route(to::REMOVE_SAMPLE, form(post(removal::remove_sample)))
        .route(to::MEMBERS, form(post(members::set_role)))
        .route(to::INVITATIONS, form(post(members::invite)))
        .route(to::REVOKE_INVITATION, form(post(members::revoke)))
        .route(to::TOKENS, form(post(tokens::create)))
        .route(to::REVOKE_TOKEN, form(post(tokens::revoke)))
}
