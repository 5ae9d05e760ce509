//! Between the state and the browser: events become inputs, and effects are carried out.

use std::time::Duration;

use leptos::{ev, html, prelude::*, task::spawn_local};
use wasm_bindgen::JsCast;
use web_sys::{Element, FormData, HtmlElement, KeyboardEvent, MouseEvent, Storage, SubmitEvent, UrlSearchParams};

use super::{Action, Caller, Effect as Task, Input, Keystroke, SEARCH_BOX, State, Target, api};
use crate::dom::closest;

/// Work that the reader does not wait for starts this long after an input, once the frame is drawn.
const AFTER_PAINT: Duration = Duration::from_millis(40);
const MEMORY: &str = "casebook-desk";

/// The desk's components take this from context.
#[derive(Clone, Copy)]
pub struct Handle {
    state: RwSignal<State>,
    caller: StoredValue<Caller>,
    pub pane: NodeRef<html::Div>,
    pub article: NodeRef<html::Article>,
    pub note: NodeRef<html::Textarea>,
    pub bulk_note: NodeRef<html::Textarea>,
}

fn storage() -> Option<Storage> {
    window().session_storage().ok().flatten()
}

impl Handle {
    pub fn new(state: State, caller: Caller) -> Self {
        Self {
            state: RwSignal::new(state),
            caller: StoredValue::new(caller),
            pane: NodeRef::new(),
            article: NodeRef::new(),
            note: NodeRef::new(),
            bulk_note: NodeRef::new(),
        }
    }

    /// A part of the state. What is drawn from it is redrawn only when that part changes.
    pub fn watch<T: PartialEq + Send + Sync + 'static>(
        self,
        part: impl Fn(&State) -> T + Send + Sync + 'static,
    ) -> Memo<T> {
        Memo::new(move |_| self.state.with(&part))
    }

    /// A part of the state as it is now.
    pub fn peek<T>(self, part: impl FnOnce(&State) -> T) -> T {
        self.state.with_untracked(part)
    }

    pub fn send(self, input: Input) {
        let is_by_hand =
            !matches!(input, Input::Idle | Input::PaneLoaded { .. } | Input::ListLoaded { .. } | Input::Replied(_));
        let tasks = self.state.try_update(|state| state.update(input)).unwrap_or_default();
        let memory = self.state.with_untracked(|state| serde_json::to_string(&state.memory));
        let _ = storage().zip(memory.ok()).map(|(storage, memory)| storage.set_item(MEMORY, &memory));
        tasks.into_iter().for_each(|task| self.run(task));
        if is_by_hand {
            set_timeout(move || self.send(Input::Idle), AFTER_PAINT);
        }
    }

    fn run(self, task: Task) {
        let caller = self.caller.get_value();
        let focus = |element: Option<HtmlElement>| drop(element.map(|it| it.focus()));
        match task {
            Task::LoadPane { id, ticket } => spawn_local(async move {
                self.send(Input::PaneLoaded { id, ticket, reply: api::load_pane(caller, id).await });
            }),
            Task::LoadList { ticket, request } => spawn_local(async move {
                self.send(Input::ListLoaded { ticket, reply: api::load_list(caller, request).await });
            }),
            Task::Send(request) => {
                spawn_local(async move { self.send(Input::Replied(api::act(caller, request).await)) })
            }
            Task::PushAddress(address) => {
                let _ = window().history().and_then(|it| it.push_state_with_url(&0.into(), "", Some(&address)));
            }
            Task::Leave(address) => drop(window().location().set_href(&address)),
            Task::FocusNote(Target::Cursor) => focus(self.note.get_untracked().map(Into::into)),
            Task::FocusNote(Target::Selection) => focus(self.bulk_note.get_untracked().map(Into::into)),
            Task::FocusSearch => focus(document().get_element_by_id(SEARCH_BOX).map(JsCast::unchecked_into)),
            // Off a button, so that Enter does not press it again for the next finding.
            Task::FocusPane if document().active_element().is_some_and(|it| it.tag_name() != "BODY") => {
                focus(self.pane.get_untracked().map(Into::into));
            }
            Task::FocusPane => {}
        }
    }

    /// `typed` is what was put in the note before the island came to life.
    pub fn start(self, typed: String) {
        let memory = storage().and_then(|it| it.get_item(MEMORY).ok()?).and_then(|it| serde_json::from_str(&it).ok());
        self.send(Input::Start(memory));
        if !typed.is_empty() {
            self.send(Input::Type(Target::Cursor, typed));
        }
        window_event_listener(ev::keydown, move |event| self.on_key(&event));
        window_event_listener(ev::click, on_click);
        window_event_listener(ev::popstate, move |_| {
            let query = UrlSearchParams::new_with_str(&window().location().search().unwrap_or_default());
            self.send(Input::Arrive(query.ok().and_then(|it| it.get("finding")?.parse().ok())));
        });
        window_event_listener(ev::beforeunload, move |event| {
            if self.state.with_untracked(|state| !state.memory.outbox.is_empty()) {
                event.prevent_default();
            }
        });
        // A page that Back brings out of the browser's cache knows nothing of what was done since.
        window_event_listener(ev::pageshow, |event| drop(event.persisted().then(|| window().location().reload())));
    }

    fn on_key(self, event: &KeyboardEvent) {
        let field = closest::<HtmlElement>(event, "input:not([type=checkbox]), textarea, select");
        let name = event.key();
        if name == "Escape" {
            close_menus(None);
            let _ = field.map(|field| field.blur());
            return self.send(Input::Escape);
        }
        let is_plain = field.is_none() && !(event.ctrl_key() || event.meta_key() || event.alt_key());
        if !is_plain {
            return;
        }
        let Ok(key) = name.parse::<char>() else { return };
        if key != ' ' {
            event.prevent_default();
            self.send(Input::Key(Keystroke { key, at_ms: event.time_stamp(), is_held: event.repeat() }));
        } else if closest::<Element>(event, "button, summary, input").is_none()
            && let Some(text) = self.article.get_untracked()
        {
            event.prevent_default();
            text.set_scroll_top(text.scroll_top() + text.client_height() * if event.shift_key() { -3 } else { 3 } / 4);
        }
    }

    /// Takes over a form whose pressed button names an action.
    pub fn submit(self, target: Target, event: &SubmitEvent) -> Option<()> {
        let form = closest(event, "form")?;
        let data = FormData::new_with_form(&form).ok()?;
        let pair = |name: String| Some((name.clone(), data.get(&name).as_string()?));
        let mut fields: Vec<_> = data.keys().into_iter().filter_map(|name| pair(name.ok()?.as_string()?)).collect();
        fields.push(("do".into(), event.submitter()?.get_attribute("value")?));
        let action = Action::from_form(&fields)?;
        event.prevent_default();
        fields.retain(|_| closest::<Element>(event, "article").is_some());
        self.send(Input::Act(target, action, fields));
        Some(())
    }
}

fn on_click(event: MouseEvent) {
    // The second half of a double click would land on whatever the first has brought up.
    if event.detail() > 1 && closest::<Element>(&event, "button, a").is_some() {
        event.prevent_default();
    }
    close_menus(closest(&event, "details.menu").as_ref());
}

/// The server renders menus too, so the state does not know them all.
fn close_menus(except: Option<&Element>) {
    let Ok(menus) = document().query_selector_all("details.menu[open]") else { return };
    let menus = (0..menus.length()).filter_map(|index| menus.get(index)?.dyn_into::<Element>().ok());
    menus.filter(|menu| Some(menu) != except).for_each(|menu| drop(menu.remove_attribute("open")));
}
