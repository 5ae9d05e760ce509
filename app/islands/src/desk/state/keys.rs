//! What each key does.

use super::{Effect, Notice, Overlay, State, Target};
use crate::desk::{Action, Id};

const COMMANDS: &str = "jksuzxnoicrda/?";
/// These take the focus out of the queue, so the rest of a word would go unnoticed.
const LEAVING: &str = "on/";
/// Keys that follow each other without such a pause are one burst.
const PAUSE_MS: f64 = 400.0;
/// How long the start of a word can pass for commands.
const WORD_MS: f64 = 2_500.0;
/// Nobody has read a finding this soon after answering the one before.
const GLANCE_MS: f64 = 150.0;

/// Keys in quick succession. They are commands, until one shows that they are text that missed its field.
#[derive(Debug, Clone, Default)]
pub(super) struct Burst {
    ends_at_ms: f64,
    is_text: bool,
    /// What its keys did, and when.
    deeds: Vec<(f64, Deed)>,
    answered_at_ms: Option<f64>,
    /// What to tell of its first keys, if they acted before it was known to be text.
    effect: Option<&'static str>,
}

#[derive(Debug, Clone)]
enum Deed {
    /// By its key.
    Step(String),
    Skip(Id),
    Tick {
        id: Id,
        was_ticked: bool,
    },
}

/// A key that was pressed outside any text field.
#[derive(Debug, Clone, Copy)]
pub struct Keystroke {
    pub key: char,
    pub at_ms: f64,
    pub is_held: bool,
}

impl State {
    pub(super) fn press(&mut self, Keystroke { key, at_ms, is_held }: Keystroke) {
        // A key that is held down may move, but must not answer findings unseen.
        if is_held && !"jk".contains(key) {
            return;
        }
        if at_ms >= self.burst.ends_at_ms {
            self.burst = Burst::default();
        }
        self.burst.ends_at_ms = at_ms + PAUSE_MS;
        match self.overlay.clone() {
            Some(Overlay::Help) if key == '?' => return self.overlay = None,
            Some(Overlay::Help | Overlay::WhichOne(_)) => return,
            Some(menu) => {
                if let Some((target, action)) = self.chosen(&menu, key) {
                    return self.press_answer(target, action, at_ms);
                }
            }
            None => {}
        }
        let is_early = self.pane().is_none() && !"jkuzn/?".contains(key);
        let leaves_after_answer = LEAVING.contains(key) && self.burst.answered_at_ms.is_some();
        if self.burst.is_text || !COMMANDS.contains(key) || leaves_after_answer {
            return self.take_for_text(at_ms);
        }
        if is_early {
            self.burst.is_text = true;
            return self.tell_of_keys("The finding has not loaded, so the keys did nothing");
        }
        let open = self.overlay.take();
        self.command(key, at_ms);
        // A menu's key also closes it.
        self.overlay.take_if(|overlay| Some(&*overlay) == open.as_ref());
    }

    /// Undoes what the start of the word did. A single wrong key is not worth a notice.
    fn take_for_text(&mut self, at_ms: f64) {
        let was_text = std::mem::replace(&mut self.burst.is_text, true);
        for (done_at_ms, deed) in std::mem::take(&mut self.burst.deeds).into_iter().rev() {
            if at_ms - done_at_ms < WORD_MS {
                self.take_back(deed);
                self.burst.effect.get_or_insert("what its first keys did was undone");
            }
        }
        if was_text || self.burst.effect.is_some() {
            self.overlay = None;
            self.tell_of_keys(&format!(
                "That looks like text, so {}",
                self.burst.effect.unwrap_or("the keys did nothing")
            ));
        }
    }

    fn take_back(&mut self, deed: Deed) {
        match deed {
            Deed::Step(key) => self.undo(&key),
            Deed::Skip(id) => {
                self.passed.remove(&id);
                self.go_to(id);
            }
            Deed::Tick { id, was_ticked } => self.tick(id, was_ticked),
        }
    }

    fn tell_of_keys(&mut self, text: &str) {
        self.notice = Some(Notice::plain(format!("{text}. Press n to write a note.")));
    }

    /// Acts, and remembers the step in case the key was part of a word.
    fn act_by_key(&mut self, target: Target, action: Action, at_ms: f64) {
        let latest = |state: &Self| state.memory.steps.last().map(|step| step.key.clone());
        let before = latest(self);
        self.act(target, action, Vec::new());
        let step = latest(self).filter(|key| Some(key) != before.as_ref());
        self.burst.deeds.extend(step.map(|key| (at_ms, Deed::Step(key))));
    }

    fn command(&mut self, key: char, at_ms: f64) {
        let (before, after) = self.around_cursor();
        let previous = before.last().copied();
        let next = after.first().copied();
        let target = if self.memory.selection.is_empty() { Target::Cursor } else { Target::Selection };
        let may_answer = target == Target::Selection || self.row().is_some_and(|row| row.can_review);
        match key {
            'j' => next.into_iter().for_each(|id| self.go_to(id)),
            'k' => previous.into_iter().for_each(|id| self.go_to(id)),
            's' => {
                self.burst.deeds.extend(self.cursor.map(|id| (at_ms, Deed::Skip(id))));
                self.passed.extend(self.cursor);
                self.advance();
            }
            'u' | 'z' => {
                if !self.memory.steps.is_empty() {
                    self.burst.effect = Some("the keys are ignored, but one of them undid your last step");
                }
                self.undo_latest();
            }
            'x' => {
                let was_ticked = self.is_cursor_selected();
                self.burst.deeds.extend(self.cursor.map(|id| (at_ms, Deed::Tick { id, was_ticked })));
                self.cursor.into_iter().for_each(|id| self.tick(id, !was_ticked));
            }
            'n' => {
                self.effects.push(Effect::FocusNote(if self.is_cursor_selected() { target } else { Target::Cursor }))
            }
            'o' => {
                let page = self.row().map(|row| row.page.clone());
                self.effects.extend(page.map(Effect::Leave));
            }
            '/' => self.effects.push(Effect::FocusSearch),
            '?' => self.overlay = Some(Overlay::Help),
            'i' => self.act_by_key(Target::Cursor, Action::Take, at_ms),
            'c' => self.press_answer(target, Action::Confirm, at_ms),
            'd' => self.press_answer(target, Action::Discuss, at_ms),
            'r' if may_answer => self.overlay = Some(Overlay::Reject(target)),
            'a' if self.pane().is_some_and(|pane| pane.can_decide) => self.overlay = Some(Overlay::Accept),
            _ => {}
        }
    }

    fn chosen(&self, menu: &Overlay, key: char) -> Option<(Target, Action)> {
        let reason =
            || self.choices.reasons.iter().flat_map(|it| &it.1).find(|it| it.key == key).map(|it| it.word.clone());
        let plan = || self.choices.plans.iter().find(|it| it.key == key).map(|it| it.word.clone());
        match menu {
            Overlay::Reject(target) => Some((*target, Action::Reject { reason: reason()? })),
            Overlay::Decline => Some((Target::Cursor, Action::Decline { reason: reason()? })),
            Overlay::Accept => Some((Target::Cursor, Action::Accept { plan: plan()? })),
            _ => None,
        }
    }

    /// A key answers the selection only while the reviewer is looking at a part of it.
    fn press_answer(&mut self, target: Target, action: Action, at_ms: f64) {
        if self.burst.answered_at_ms.is_some_and(|answered| at_ms - answered < GLANCE_MS) {
            self.notice =
                Some(Notice::plain("This finding had only just appeared, so the key did not answer it.".into()));
        } else if target == Target::Selection && !self.is_cursor_selected() {
            self.overlay = Some(Overlay::WhichOne(action));
        } else {
            self.burst.answered_at_ms = Some(at_ms);
            self.act_by_key(target, action, at_ms);
        }
    }
}
