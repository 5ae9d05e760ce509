//! What the desk knows, and how each input changes it. Nothing here touches a browser.

mod keys;
mod loading;
mod outbox;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

pub use self::{
    keys::Keystroke,
    loading::{ListNeed, Slot},
    outbox::{Failed, Job, Notice, Step},
};
use super::{Action, Choices, Id, List, ListRequest, NextRows, Opening, Pane, Refusal, Remedy, Request, Row, Saved};

/// What an answer is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Cursor,
    Selection,
}

/// Whose note a text is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Draft {
    Finding(Id),
    Selection,
}

/// The one menu or dialog that is open.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Overlay {
    Help,
    Reject(Target),
    Accept,
    Decline,
    Assign,
    /// A verdict's key was pressed on a finding outside the selection, so it could mean either.
    WhichOne(Action),
}

#[derive(Debug, Clone)]
pub enum Input {
    /// The island has come to life, with what this tab remembers.
    Start(Option<Memory>),
    Key(Keystroke),
    Escape,
    /// A row was clicked.
    Open(Id),
    /// Back or Forward led to an address with this finding.
    Arrive(Option<Id>),
    Tick(Id, bool),
    TickAll(bool),
    Type(Target, String),
    Show(Overlay, bool),
    /// With the fields of its form, if that is in the finding's text.
    Act(Target, Action, Vec<(String, String)>),
    /// Each of these names a request by its key.
    Undo(String),
    Retry(String),
    Dismiss(String),
    More,
    /// The frame is drawn, so work that the reader does not wait for can start.
    Idle,
    PaneLoaded {
        id: Id,
        ticket: u32,
        reply: Result<Arc<Pane>, Refusal>,
    },
    ListLoaded {
        ticket: u32,
        reply: Result<List, Refusal>,
    },
    Replied(Result<Saved, Refusal>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Effect {
    LoadPane {
        id: Id,
        ticket: u32,
    },
    LoadList {
        ticket: u32,
        request: ListRequest,
    },
    /// There is at most one on its way, so answers arrive in the order in which they were given.
    Send(Request),
    PushAddress(String),
    Leave(String),
    FocusNote(Target),
    FocusSearch,
    FocusPane,
}

/// What outlasts a reload.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    user: i64,
    /// The list that the selection is of.
    address: String,
    pub selection: BTreeSet<Id>,
    /// How many rows that list had. A page brings only the first of them.
    #[serde(default)]
    rows_listed: usize,
    drafts: Vec<(Draft, String)>,
    /// The answers in flight. The first is on its way.
    pub outbox: VecDeque<Job>,
    pub failures: Vec<Failed>,
    /// What `u` takes back, the latest last.
    steps: Vec<Step>,
    /// The latest versions that the reviewer made or has acknowledged. They go with every request.
    own: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct State {
    /// `None` on a finding's own page.
    pub order: Option<Vec<Id>>,
    pub rows: BTreeMap<Id, Arc<Row>>,
    pub count: String,
    pub next: Option<NextRows>,
    pub cursor: Option<Id>,
    pub is_reading: bool,
    pub panes: BTreeMap<Id, Slot>,
    /// The rows that were answered or skipped here.
    pub passed: BTreeSet<Id>,
    pub overlay: Option<Overlay>,
    pub notice: Option<Notice>,
    /// Why a plain form was refused just before this page.
    pub alert: Option<Refusal>,
    pub memory: Memory,
    pub is_started: bool,
    /// The versions that each row had when it first came, whatever has been loaded since.
    seen: BTreeSet<String>,
    choices: Choices,
    page_key: String,
    /// The last number that was given to a ticket or a request.
    counter: u32,
    list_need: Option<ListNeed>,
    list_in_flight: Option<(u32, ListNeed)>,
    is_sending: bool,
    burst: keys::Burst,
    effects: Vec<Effect>,
}

impl State {
    pub fn new(opening: &Opening) -> Self {
        let mut state = Self {
            is_reading: opening.is_reading,
            choices: opening.choices.clone(),
            page_key: opening.caller.key.clone(),
            memory: Memory { user: opening.caller.user, address: opening.caller.address.clone(), ..Memory::default() },
            ..Self::default()
        };
        if let Some(list) = opening.list.clone() {
            state.order = Some(Vec::new());
            state.take_list(ListNeed::Again, list);
        }
        if let Some(pane) = opening.pane.clone() {
            state.cursor = Some(pane.row.id);
            state.take_pane(pane);
        }
        state.seen.retain(|version| !opening.unseen.contains(version));
        if let Some(receipt) = &opening.receipt {
            state.take_receipt(receipt);
        }
        if let Some(leftover) = opening.leftover.clone() {
            state.memory.selection = leftover.selection.into_iter().filter(|id| state.is_listed(*id)).collect();
            let target = if state.memory.selection.is_empty() { Target::Cursor } else { Target::Selection };
            state.type_note(target, leftover.note);
            if let Some(Refusal { remedy: Remedy::See { version, .. }, .. }) = &leftover.refusal {
                state.acknowledge(vec![version.clone()]);
            }
            state.alert = leftover.refusal;
        }
        state
    }

    pub fn update(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Start(memory) => self.start(memory),
            Input::Key(key) => self.press(key),
            Input::Escape => self.overlay = None,
            Input::Open(id) => self.go_to(id),
            Input::Arrive(id) => self.arrive(id),
            Input::Tick(id, is_ticked) => self.tick(id, is_ticked),
            Input::TickAll(is_ticked) => self.listed().to_vec().into_iter().for_each(|id| self.tick(id, is_ticked)),
            Input::Type(target, text) => self.type_note(target, text),
            Input::Show(overlay, true) => self.overlay = Some(overlay),
            Input::Show(overlay, false) => drop(self.overlay.take_if(|open| *open == overlay)),
            Input::Act(target, action, form) => self.act(target, action, form),
            Input::Undo(key) => self.undo(&key),
            Input::Retry(key) => self.retry(&key),
            Input::Dismiss(key) => drop(self.dismiss(&key)),
            Input::More => self.need_list(ListNeed::More),
            Input::Idle => {
                self.send_next();
                self.look_ahead();
            }
            Input::PaneLoaded { id, ticket, reply } => self.pane_loaded(id, ticket, reply),
            Input::ListLoaded { ticket, reply } => self.list_loaded(ticket, reply),
            Input::Replied(reply) => self.replied(reply),
        }
        self.cursor.into_iter().for_each(|id| self.load_pane(id));
        std::mem::take(&mut self.effects)
    }

    /// What someone else left in this tab is dropped unread.
    fn start(&mut self, memory: Option<Memory>) {
        self.is_started = true;
        let Some(mut old) = memory.filter(|it| it.user == self.memory.user) else { return };
        let new = std::mem::take(&mut self.memory);
        if old.address != new.address {
            old.selection.clear();
        }
        if old.selection.iter().all(|id| self.is_listed(*id)) {
            old.rows_listed = new.rows_listed;
        } else {
            self.need_list(ListNeed::Again);
        }
        old.selection.extend(new.selection);
        old.steps.extend(
            new.steps.into_iter().filter(|step| old.steps.iter().all(|it| it.key != step.key)).collect::<Vec<_>>(),
        );
        old.own.extend(new.own);
        self.passed.extend(old.outbox.iter().flat_map(Job::answered));
        self.memory = Memory { address: new.address, ..old };
        new.drafts.into_iter().for_each(|(draft, text)| self.set_draft(draft, text));
    }

    pub fn listed(&self) -> &[Id] {
        self.order.as_deref().unwrap_or_default()
    }

    fn is_listed(&self, id: Id) -> bool {
        self.listed().contains(&id)
    }

    /// The rows before the cursor, and those after it. If it is not listed, all are after it.
    fn around_cursor(&self) -> (&[Id], &[Id]) {
        let listed = self.listed();
        listed
            .iter()
            .position(|id| Some(*id) == self.cursor)
            .map_or((&[], listed), |at| (&listed[..at], &listed[at + 1..]))
    }

    /// The rows that still wait for an answer, starting again from the top at the end.
    fn waiting(&self) -> impl Iterator<Item = Id> {
        let (before, after) = self.around_cursor();
        after.iter().chain(before).copied().filter(|id| !self.passed.contains(id))
    }

    /// `None` while the finding at the cursor loads.
    pub fn pane(&self) -> Option<&Arc<Pane>> {
        self.panes.get(&self.cursor?)?.pane.as_ref()
    }

    pub fn row(&self) -> Option<&Arc<Row>> {
        self.rows.get(&self.cursor?)
    }

    /// What others have done to the finding at the cursor since the reviewer first saw it.
    pub fn news(&self) -> Vec<String> {
        let facts = self.row().into_iter().flat_map(|row| &row.facts);
        facts.filter(|fact| !self.seen.contains(&fact.version)).filter_map(|fact| fact.words.clone()).collect()
    }

    pub fn address_of(&self, id: Id) -> String {
        let address = &self.memory.address;
        format!("{address}{}finding={id}", if address.contains('?') { '&' } else { '?' })
    }

    fn go_to(&mut self, id: Id) {
        if self.order.is_some() && (self.cursor, self.is_reading) != (Some(id), true) {
            self.effects.push(Effect::PushAddress(self.address_of(id)));
            self.arrive(Some(id));
        }
    }

    fn arrive(&mut self, id: Option<Id>) {
        if self.order.is_some() {
            self.cursor = id.or(self.listed().first().copied());
            self.is_reading = id.is_some();
            self.overlay = None;
            self.alert = None;
            self.panes.retain(|_, slot| slot.error.is_none());
        }
    }

    fn advance(&mut self) {
        let next = self.waiting().next();
        next.into_iter().for_each(|id| self.go_to(id));
    }

    fn tick(&mut self, id: Id, is_ticked: bool) {
        if is_ticked && self.is_listed(id) && self.rows.get(&id).is_some_and(|row| row.can_review) {
            self.memory.selection.insert(id);
        } else {
            self.memory.selection.remove(&id);
        }
    }

    fn is_cursor_selected(&self) -> bool {
        self.cursor.is_some_and(|id| self.memory.selection.contains(&id))
    }

    /// The selection has no note of its own until one is typed for it. Till then it has the one that is in sight.
    fn draft_for(&self, target: Target) -> Option<Draft> {
        let at_cursor = self.cursor.map(Draft::Finding);
        let borrows = self.draft(Some(Draft::Selection)).is_empty() && self.is_cursor_selected();
        match target {
            Target::Selection if !borrows || self.draft(at_cursor).is_empty() => Some(Draft::Selection),
            _ => at_cursor,
        }
    }

    fn draft(&self, draft: Option<Draft>) -> &str {
        self.memory.drafts.iter().find(|it| Some(it.0) == draft).map_or("", |it| &it.1)
    }

    pub fn note(&self, target: Target) -> &str {
        self.draft(self.draft_for(target))
    }

    fn type_note(&mut self, target: Target, text: String) {
        if let Some(draft) = self.draft_for(target) {
            self.set_draft(draft, text);
        }
    }

    fn set_draft(&mut self, draft: Draft, text: String) {
        self.memory.drafts.retain(|it| it.0 != draft);
        self.memory.drafts.extend((!text.is_empty()).then_some((draft, text)));
    }

    fn next_number(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }
}
