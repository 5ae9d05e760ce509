//! A desk whose requests wait until a test delivers them.

use std::{collections::BTreeMap, sync::Arc};

use casebook_islands::desk::*;

pub const ROWS: Id = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fate {
    Answered,
    RequestLost,
    ReplyLost,
}

#[derive(Default)]
pub struct Server {
    /// Each command that was carried out, and whether it still stands. Its place is its number for undo.
    pub log: Vec<(Command, bool)>,
    replies: BTreeMap<String, Saved>,
}

impl Server {
    pub fn standing(&self) -> Vec<(Vec<Id>, Action)> {
        self.log.iter().filter(|it| it.1).map(|(it, _)| (it.findings.clone(), it.action.clone())).collect()
    }

    fn row(&self, id: Id) -> Arc<Row> {
        let is_open = !self.standing().iter().any(|(ids, action)| action.is_answer() && ids.contains(&id));
        Arc::new(Row { id, group: id, is_open, can_review: true, ..Row::default() })
    }

    fn list(&self) -> List {
        List { rows: (1..=ROWS).map(|id| self.row(id)).filter(|row| row.is_open).collect(), ..List::default() }
    }

    pub fn pane(&self, id: Id) -> Arc<Pane> {
        Arc::new(Pane { row: self.row(id), ..Pane::default() })
    }

    fn act(&mut self, Request { key, command, .. }: Request) -> Saved {
        if !self.replies.contains_key(&key) {
            let (findings, mut action) = (command.findings.clone(), None);
            match command.action {
                Action::Undo { action } => assert!(std::mem::take(&mut self.log[action as usize].1), "undone twice"),
                _ => {
                    action = Some(self.log.len() as i64);
                    self.log.push((command, true));
                }
            }
            let rows = findings.iter().map(|id| self.row(*id)).collect();
            self.replies.insert(key.clone(), Saved { action, rows, ..Saved::default() });
        }
        self.replies[&key].clone()
    }
}

#[derive(Default)]
pub struct Bench {
    pub desk: State,
    pub server: Server,
    pub in_flight: Vec<Effect>,
    pub clock: f64,
    loads: u32,
}

impl Bench {
    pub fn new() -> Self {
        let mut bench = Self::default();
        bench.reload_as(1);
        bench
    }

    pub fn reload_as(&mut self, user: i64) {
        let (stored, list) = (serde_json::to_string(&self.desk.memory).unwrap(), self.server.list());
        self.loads += 1;
        let reason = Choice { word: "intended".into(), label: String::new(), key: '1' };
        self.desk = State::new(&Opening {
            caller: Caller { user, key: format!("page{}", self.loads), address: "/queue".into() },
            pane: list.rows.first().map(|row| self.server.pane(row.id)),
            list: Some(list),
            choices: Choices { reasons: vec![(String::new(), vec![reason])], plans: Vec::new() },
            ..Opening::default()
        });
        self.in_flight.clear();
        self.send(Input::Start(serde_json::from_str(&stored).unwrap()));
    }

    pub fn send(&mut self, input: Input) {
        let is_request =
            |it: &Effect| matches!(it, Effect::LoadPane { .. } | Effect::LoadList { .. } | Effect::Send(_));
        self.in_flight.extend(self.desk.update(input).into_iter().filter(is_request));
        assert!(self.in_flight.iter().filter(|it| matches!(it, Effect::Send(_))).count() <= 1, "answers can overtake");
    }

    pub fn press_after(&mut self, pause_ms: f64, key: char) {
        self.clock += pause_ms;
        self.send(Input::Key(Keystroke { key, at_ms: self.clock, is_held: false }));
    }

    /// Each key waits for all that the one before has started.
    pub fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            self.press_after(1_000.0, key);
            self.settle(Fate::Answered);
        }
    }

    /// Only a save meets with `fate`.
    pub fn deliver(&mut self, index: usize, fate: Fate) {
        let lost = Refusal { message: "The server cannot be reached.".into(), remedy: Remedy::Retry, pane: None };
        let input = match self.in_flight.remove(index) {
            Effect::LoadPane { id, ticket } => Input::PaneLoaded { id, ticket, reply: Ok(self.server.pane(id)) },
            Effect::LoadList { ticket, .. } => Input::ListLoaded { ticket, reply: Ok(self.server.list()) },
            Effect::Send(request) => {
                let saved = (fate != Fate::RequestLost).then(|| self.server.act(request));
                Input::Replied(saved.filter(|_| fate == Fate::Answered).ok_or(lost))
            }
            other => unreachable!("{other:?}"),
        };
        self.send(input);
    }

    pub fn settle(&mut self, fate: Fate) {
        self.send(Input::Idle);
        while !self.in_flight.is_empty() {
            self.deliver(0, fate);
        }
    }
}
