//! Posting forms in the background, one at a time and in order, so that undo means the last one.

use std::collections::VecDeque;

use gloo_net::http::Request;
use leptos::{prelude::*, task::spawn_local};
use serde::Deserialize;
use web_sys::{Element, HtmlInputElement, HtmlTextAreaElement, UrlSearchParams};

use super::{drafts, panes};
use crate::{
    Saved,
    dom::{click, find, find_all, find_in, set_class},
    moves_on,
};

#[derive(Clone)]
pub struct Post {
    pub finding: i64,
    pub url: String,
    /// The form's fields, URL-encoded.
    pub body: String,
    pub action: String,
    /// The typed text that this post delivers.
    pub note: Option<String>,
}

#[derive(Clone)]
pub struct Failed {
    pub number: u32,
    pub post: Post,
    pub message: String,
    /// Someone else's answer that stood in the way.
    pub event: Option<i64>,
    pub can_retry: bool,
}

enum Job {
    Post(Post),
    Undo,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
    event: Option<i64>,
    #[serde(skip)]
    can_retry: bool,
}

#[derive(Clone, Copy)]
pub struct Saver {
    pub message: RwSignal<Option<String>>,
    pub failures: RwSignal<Vec<Failed>>,
    /// Each action that can be undone, with the finding that it was on. An answer that was not saved
    /// has no action, but holds its place, so that undoing it does not undo the one before.
    undoable: RwSignal<Vec<(Option<i64>, i64)>>,
    jobs: StoredValue<VecDeque<Job>>,
    busy: StoredValue<bool>,
    failed_so_far: StoredValue<u32>,
}

impl Saver {
    pub fn new() -> Self {
        Self {
            message: RwSignal::new(None),
            failures: RwSignal::new(Vec::new()),
            undoable: RwSignal::new(Vec::new()),
            jobs: StoredValue::new(VecDeque::new()),
            busy: StoredValue::new(false),
            failed_so_far: StoredValue::new(0),
        }
    }

    pub fn is_busy(self) -> bool {
        self.busy.get_value()
    }

    pub fn can_undo(self) -> bool {
        self.undoable.with(|actions| !actions.is_empty())
    }

    pub fn post(self, post: Post) {
        let is_replaced = |old: &Post| {
            old.finding == post.finding
                && (old.action == post.action || moves_on(&old.action) && moves_on(&post.action))
        };
        self.failures.update(|all| all.retain(|it| !is_replaced(&it.post)));
        if let Some(row) = panes::row(post.finding).filter(|_| moves_on(&post.action)) {
            set_class(&row, "answered", true);
            set_class(&row, "failed", false);
        }
        self.enqueue(Job::Post(post));
    }

    pub fn undo(self) {
        // With nothing done on this page, the page before may have left a receipt.
        if self.is_busy() || self.undoable.with_untracked(|actions| !actions.is_empty()) || !click("#receipt button") {
            self.enqueue(Job::Undo);
        }
    }

    pub fn dismiss(self, number: u32) -> Option<Failed> {
        let failed = self.failures.with_untracked(|all| all.iter().find(|it| it.number == number).cloned())?;
        self.failures.update(|all| all.retain(|it| it.number != number));
        if let Some(row) = panes::row(failed.post.finding) {
            set_class(&row, "failed", false);
        }
        Some(failed)
    }

    pub fn retry(self, number: u32) {
        let Some(Failed { mut post, event, .. }) = self.dismiss(number) else { return };
        post.body.extend(event.map(|event| format!("&seen={event}")));
        self.post(post);
    }

    fn enqueue(self, job: Job) {
        self.jobs.update_value(|jobs| jobs.push_back(job));
        if self.is_busy() {
            return;
        }
        self.busy.set_value(true);
        let work = async move {
            while let Some(job) = self.jobs.try_update_value(VecDeque::pop_front).flatten() {
                match job {
                    Job::Post(post) => self.deliver(post).await,
                    Job::Undo => self.take_back().await,
                }
            }
            self.busy.set_value(false);
        };
        set_timeout(|| spawn_local(work), panes::AFTER_PAINT);
    }

    async fn take_back(self) {
        let Some((action, finding)) = self.undoable.try_update(Vec::pop).flatten() else {
            return self.message.set(Some("Nothing to undo".into()));
        };
        let Some(action) = action else {
            self.failures.update(|all| all.retain(|it| it.post.finding != finding));
            self.message.set(Some(format!("That answer on #{finding} was never saved")));
            panes::row(finding).inspect(|row| set_class(row, "failed", false));
            return panes::go_to(finding);
        };
        self.deliver(Post {
            finding,
            url: format!("/actions/{action}/undo"),
            body: String::new(),
            action: "undo".into(),
            note: None,
        })
        .await;
    }

    async fn deliver(self, post: Post) {
        let mut answer = send(&post, find::<HtmlInputElement>("input[name=csrf]").map(|input| input.value())).await;
        if matches!(answer, Err((403, _))) {
            // Signing in again in another tab changes the token.
            answer = send(&post, fresh_token().await).await;
        }
        match answer {
            Ok(saved) => self.saved(&post, saved),
            Err((_, refusal)) => self.refused(post, refusal),
        }
    }

    fn saved(self, post: &Post, saved: Saved) {
        let is_undo = post.action == "undo";
        if post.note.is_some() && drafts::get(post.finding) == post.note {
            drafts::set(post.finding, "");
            if let Some(note) = find::<HtmlTextAreaElement>("#note").filter(|_| panes::current() == Some(post.finding))
            {
                note.set_value("");
            }
        }
        for it in &saved.rows {
            for row in
                find_all::<Element>(&format!("#rows > [data-finding='{}'], #rows > [data-group='{}']", it.id, it.group))
            {
                let replace = |selector, html| find_in::<Element>(&row, selector).map(|old| old.set_outer_html(html));
                replace(".stage", &it.stage_html);
                if panes::id_of(&row) == Some(it.id) {
                    replace(".total", &it.total_html);
                    find_in::<HtmlInputElement>(&row, "input").inspect(|check| check.set_value(&it.selection));
                }
                if is_undo && it.is_open {
                    set_class(&row, "answered", false);
                }
            }
        }
        find::<Element>("#receipt").inspect(|receipt| receipt.remove());
        self.undoable.update(|actions| actions.retain(|it| *it != (None, post.finding) || !moves_on(&post.action)));
        self.undoable.update(|actions| actions.extend(saved.action.map(|action| (Some(action), post.finding))));
        self.message.set(Some([saved.summary].into_iter().chain(saved.notices).collect::<Vec<_>>().join(". ")));
        // A merge, a move or an undo can change any finding that was loaded ahead.
        panes::refresh(|id| id == post.finding || !moves_on(&post.action));
        if is_undo {
            panes::go_to(post.finding);
        }
    }

    fn refused(self, post: Post, Refusal { message, event, can_retry }: Refusal) {
        if let Some(row) = panes::row(post.finding).filter(|_| moves_on(&post.action)) {
            set_class(&row, "answered", false);
            set_class(&row, "failed", true);
        }
        self.undoable.update(|actions| actions.extend(moves_on(&post.action).then_some((None, post.finding))));
        if event.is_some() {
            panes::refresh(|id| id == post.finding);
        }
        self.failed_so_far.update_value(|count| *count += 1);
        let failed = Failed {
            number: self.failed_so_far.get_value(),
            post,
            message,
            event,
            can_retry: can_retry || event.is_some(),
        };
        self.failures.update(|all| all.push(failed));
        self.message.set(None);
    }
}

async fn send(post: &Post, token: Option<String>) -> Result<Saved, (u16, Refusal)> {
    let refusal = |message: String| Refusal { message, event: None, can_retry: true };
    let request = UrlSearchParams::new_with_str(&post.body).ok().and_then(|fields| {
        fields.set("csrf", &token.unwrap_or_default());
        Request::post(&post.url).header("accept", "application/json").body(fields).ok()
    });
    let response = match request {
        Some(request) => request.send().await.ok(),
        None => None,
    };
    let response = response.ok_or_else(|| (0, refusal("The server cannot be reached.".into())))?;
    let status = response.status();
    let unreadable = |_| (status, refusal(format!("The server answered with status {status}.")));
    if response.ok() {
        return response.json().await.map_err(unreadable);
    }
    let refusal: Refusal = response.json().await.map_err(unreadable)?;
    Err((status, Refusal { can_retry: status == 401 || status >= 429, ..refusal }))
}

/// Takes the anti-forgery token from a fresh page, and puts it in every form.
async fn fresh_token() -> Option<String> {
    let page = document().create_element("div").ok()?;
    page.set_inner_html(&Request::get("/account").send().await.ok()?.text().await.ok()?);
    let token = find_in::<HtmlInputElement>(&page, "input[name=csrf]")?.value();
    find_all::<HtmlInputElement>("input[name=csrf]").iter().for_each(|input| input.set_value(&token));
    Some(token)
}
