//! What each key does.

use super::{Effect, Notice, Overlay, State, Target};
use crate::desk::Action;

const COMMANDS: &str = "jksuzxnoicrda/?";
/// After a key that was not taken, those that follow without such a pause are text that missed its field.
const PAUSE_MS: f64 = 400.0;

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
        match self.overlay.clone() {
            Some(Overlay::Help) if key == '?' => return self.overlay = None,
            Some(Overlay::Help | Overlay::WhichOne(_)) => return,
            Some(menu) => {
                if let Some((target, action)) = self.chosen(&menu, key) {
                    return self.press_answer(target, action);
                }
            }
            None => {}
        }
        let is_typing = at_ms < self.typing_until;
        let is_early = self.pane().is_none() && !"jkuzn/?".contains(key);
        if is_typing || is_early || !COMMANDS.contains(key) {
            self.typing_until = at_ms + PAUSE_MS;
            if is_typing || (is_early && COMMANDS.contains(key)) {
                let why = if is_early { "The finding has not loaded" } else { "That looks like text" };
                self.notice = Some(Notice::plain(format!("{why}, so the keys did nothing. Press n to write a note.")));
            }
            return;
        }
        let open = self.overlay.take();
        self.command(key);
        // A menu's key also closes it.
        self.overlay.take_if(|overlay| Some(&*overlay) == open.as_ref());
    }

    fn command(&mut self, key: char) {
        let (before, after) = self.around_cursor();
        let previous = before.last().copied();
        let next = after.first().copied();
        let target = if self.memory.selection.is_empty() { Target::Cursor } else { Target::Selection };
        let may_answer = target == Target::Selection || self.row().is_some_and(|row| row.can_review);
        match key {
            'j' => next.into_iter().for_each(|id| self.go_to(id)),
            'k' => previous.into_iter().for_each(|id| self.go_to(id)),
            's' => {
                self.passed.extend(self.cursor);
                self.advance();
            }
            'u' | 'z' => self.undo_latest(),
            'x' => self.cursor.into_iter().for_each(|id| self.tick(id, !self.is_cursor_selected())),
            'n' => {
                self.effects.push(Effect::FocusNote(if self.is_cursor_selected() { target } else { Target::Cursor }))
            }
            'o' => {
                let page = self.row().map(|row| row.page.clone());
                self.effects.extend(page.map(Effect::Leave));
            }
            '/' => self.effects.push(Effect::FocusSearch),
            '?' => self.overlay = Some(Overlay::Help),
            'i' => self.act(Target::Cursor, Action::Take, Vec::new()),
            'c' => self.press_answer(target, Action::Confirm),
            'd' => self.press_answer(target, Action::Discuss),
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
    fn press_answer(&mut self, target: Target, action: Action) {
        if target == Target::Selection && !self.is_cursor_selected() {
            self.overlay = Some(Overlay::WhichOne(action));
        } else {
            self.act(target, action, Vec::new());
        }
    }
}
