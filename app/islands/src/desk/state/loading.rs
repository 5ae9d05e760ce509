//! Having the next findings at hand, and keeping the list true.

use std::sync::Arc;

use super::{Effect, Notice, State};
use crate::desk::{Id, List, ListRequest, Pane, Refusal, Row};

const AHEAD: usize = 5;
const PAGE: usize = 50;
/// More rows are fetched when the cursor is this near the end.
const MARGIN: usize = 15;

#[derive(Debug, Clone, Default)]
pub struct Slot {
    pub pane: Option<Arc<Pane>>,
    pub error: Option<String>,
    /// The request that counts. A reply with another ticket was overtaken by a change.
    ticket: Option<u32>,
    is_current: bool,
}

/// Each covers those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListNeed {
    Count,
    More,
    Again,
}

impl State {
    pub(super) fn take_row(&mut self, row: Arc<Row>) {
        if !self.rows.contains_key(&row.id) {
            self.seen.extend(row.facts.iter().map(|fact| fact.version.clone()));
        }
        self.rows.insert(row.id, row);
    }

    pub(super) fn take_pane(&mut self, pane: Arc<Pane>) {
        self.take_row(pane.row.clone());
        self.panes.insert(pane.row.id, Slot { pane: Some(pane), is_current: true, ..Slot::default() });
    }

    pub(super) fn take_list(&mut self, need: ListNeed, List { rows, count, next }: List) {
        self.count = count;
        if need == ListNeed::Count {
            return;
        }
        let mut order = if need == ListNeed::More { self.listed().to_vec() } else { Vec::new() };
        for row in rows {
            // A changed score can bring a row round again.
            if !order.contains(&row.id) {
                order.push(row.id);
                self.take_row(row);
            }
        }
        self.memory.selection.retain(|id| order.contains(id));
        self.memory.rows_listed = order.len();
        self.order = Some(order);
        self.next = next;
    }

    pub(super) fn load_pane(&mut self, id: Id) {
        if self.panes.get(&id).is_none_or(|slot| !slot.is_current && slot.ticket.is_none()) {
            let ticket = self.next_number();
            self.panes.entry(id).or_default().ticket = Some(ticket);
            self.effects.push(Effect::LoadPane { id, ticket });
        }
    }

    /// Has findings loaded again. Until then, they show as they were.
    pub(super) fn outdate(&mut self, is_changed: impl Fn(&Row) -> bool) {
        for (id, slot) in &mut self.panes {
            if self.rows.get(id).is_none_or(|row| is_changed(row)) {
                slot.is_current = false;
                slot.ticket = None;
            }
        }
    }

    pub(super) fn pane_loaded(&mut self, id: Id, ticket: u32, reply: Result<Arc<Pane>, Refusal>) {
        let Some(slot) = self.panes.get_mut(&id).filter(|slot| slot.ticket == Some(ticket)) else { return };
        match reply {
            Ok(pane) => self.take_pane(pane),
            Err(refusal) => (slot.error, slot.ticket, slot.is_current) = (Some(refusal.message), None, true),
        }
    }

    /// Loads the cursor's neighbours, and forgets the rest so that they are fresh when next shown.
    pub(super) fn look_ahead(&mut self) {
        let (before, after) = self.around_cursor();
        let is_near_end = after.len() < MARGIN;
        let beside = [self.cursor, after.first().copied(), before.last().copied()];
        let wanted: Vec<Id> = beside.into_iter().flatten().chain(self.waiting().take(AHEAD)).collect();
        self.panes.retain(|id, _| wanted.contains(id));
        wanted.into_iter().for_each(|id| self.load_pane(id));
        if is_near_end && self.list_in_flight.is_none() {
            self.need_list(ListNeed::More);
        }
        self.load_list();
    }

    pub(super) fn need_list(&mut self, need: ListNeed) {
        if self.order.is_some() && (need != ListNeed::More || self.next.is_some()) {
            self.list_need = self.list_need.max(Some(need));
        }
    }

    /// A list that was asked for before a change would show the rows as they were, so it is asked for again.
    pub(super) fn outdate_list(&mut self, need: ListNeed) {
        let overtaken = self.list_in_flight.take().map(|it| it.1);
        self.need_list(overtaken.map_or(need, |overtaken| need.max(overtaken)));
    }

    fn load_list(&mut self) {
        let Some(need) = self.list_need.take_if(|_| self.list_in_flight.is_none()) else { return };
        let request = match need {
            ListNeed::Count => ListRequest { after: None, limit: 0 },
            ListNeed::More => ListRequest { after: self.next.as_ref().map(|it| it.after.clone()), limit: PAGE },
            ListNeed::Again => ListRequest { after: None, limit: self.memory.rows_listed.max(PAGE) },
        };
        let ticket = self.next_number();
        self.list_in_flight = Some((ticket, need));
        self.effects.push(Effect::LoadList { ticket, request });
    }

    pub(super) fn list_loaded(&mut self, ticket: u32, reply: Result<List, Refusal>) {
        let Some((_, need)) = self.list_in_flight.take_if(|it| it.0 == ticket) else { return };
        match reply {
            Ok(list) => {
                self.take_list(need, list);
                self.look_ahead();
            }
            Err(_) if need == ListNeed::Count => {}
            Err(it) => self.notice = Some(Notice::plain(format!("The list could not be loaded. {}", it.message))),
        }
    }
}
