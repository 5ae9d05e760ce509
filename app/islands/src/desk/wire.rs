//! What passes between the desk and the server.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Command;
use crate::kit::Label;

/// A finding's number.
pub type Id = i64;

/// Something about a finding that an answer could replace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fact {
    pub version: String,
    /// Such as "confirmed by ada", if a change of it is worth telling.
    pub words: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub id: Id,
    pub group: i64,
    /// The address of its own page.
    pub page: String,
    pub title: String,
    pub total: Label,
    /// `None` while it is unreviewed, as most rows of the queue are.
    pub stage: Option<Label>,
    pub notes: Vec<Label>,
    pub facts: Vec<Fact>,
    /// It waits for a verdict.
    pub is_open: bool,
    pub can_review: bool,
}

/// The version of a patch that a maintainer has before them, and the replay that placed it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixShown {
    pub version: u32,
    pub replay: Option<i64>,
}

/// One finding in full.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pane {
    pub row: Arc<Row>,
    /// What there is to read, rendered by the server, which has the Markdown and syntax libraries. Each is replaced
    /// only when it changes, so that what is typed or unfolded in the others stays.
    pub sections: Vec<String>,
    pub fix: FixShown,
    pub assignee: String,
    pub reviewers: Vec<String>,
    pub can_decide: bool,
    pub can_reopen: bool,
    pub awaits_decision: bool,
    /// The viewer answers for the project first, and only then as a reviewer.
    pub is_maintainer: bool,
    pub is_proved: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct List {
    pub rows: Vec<Arc<Row>>,
    /// Such as "745 findings".
    pub count: String,
    pub next: Option<NextRows>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct NextRows {
    pub after: String,
    /// Where they are without JavaScript.
    pub address: String,
}

/// Who asks, and from which page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    /// Another tab may have signed in as someone else since, so the server compares this with its session.
    pub user: i64,
    /// The page's one-time key.
    pub key: String,
    /// Without the finding that is shown.
    pub address: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListRequest {
    /// Without it, from where the page began.
    pub after: Option<String>,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The server acts once on each key, so a request whose reply was lost can be sent again.
    pub key: String,
    pub command: Command,
    /// The versions that the reviewer had seen.
    pub seen: Vec<String>,
    /// The fields of the form in the finding's text that it came from, so that a mistake can show there.
    pub form: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved {
    pub summary: String,
    /// What to undo it by.
    pub action: Option<i64>,
    pub rows: Vec<Arc<Row>>,
    /// The versions that the request itself made.
    pub made: Vec<String>,
    /// Where the reviewer goes on, if the action leaves the desk.
    pub next_page: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub message: String,
    pub remedy: Remedy,
    /// The finding, with the mistake shown beside its field.
    pub pane: Option<Arc<Pane>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    None,
    Retry,
    /// It goes through once the reviewer has seen this. `sides` are what is saved, and what they asked for.
    See {
        version: String,
        sides: Option<[String; 2]>,
    },
}

/// A reason or a plan, in its menu.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub word: String,
    pub label: String,
    pub key: char,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choices {
    /// By the name of their family.
    pub reasons: Vec<(String, Vec<Choice>)>,
    pub plans: Vec<Choice>,
}

/// Where a form posts without JavaScript, and its hidden fields.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlainForm {
    pub action: String,
    pub hidden: Vec<(String, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlainForms {
    pub answer: PlainForm,
    pub bulk: PlainForm,
    pub undo: PlainForm,
    /// Where the selection is sent for a replay.
    pub replays: String,
}

/// What a plain form did just before this page was loaded.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub summary: String,
    pub action: Option<i64>,
}

/// What stays in a plain form of the desk that was refused, or only used in part.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Leftover {
    pub refusal: Option<Refusal>,
    pub note: String,
    pub selection: Vec<Id>,
}

/// All that the desk starts with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    pub caller: Caller,
    /// `None` on a finding's own page.
    pub list: Option<List>,
    /// Shown in place of rows: a title, and a link's words and address.
    pub when_empty: Option<[String; 3]>,
    pub pane: Option<Arc<Pane>>,
    /// The address names a finding, so a narrow window shows that and not the list.
    pub is_reading: bool,
    /// Versions on this page that the reviewer has yet to take in.
    pub unseen: Vec<String>,
    pub choices: Choices,
    pub forms: PlainForms,
    pub receipt: Option<Receipt>,
    pub leftover: Option<Leftover>,
}
