//! Forms, and what holds them. `crate::form` is their way back.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use casebook_islands::kit::{HiddenFields, Menu};
use casebook_model::version::Version;
use leptos::{either::EitherOf3, prelude::*};

use super::{CodeBlock, NoImplicitSubmit, SideBySide, Spans, sentence};
use crate::{
    form::{Feedback, Receipt, SHOWN, Typed, hidden_fields, shown_entry},
    parts::ImportReceipt,
    to::Href,
    viewer::viewer,
};

#[derive(Clone, Copy, Default)]
pub enum Layout {
    /// Fields and a button, side by side.
    #[default]
    Inline,
    /// Buttons and words.
    Row,
    Stack,
    /// A long form.
    Fields,
    /// A long form that holds code.
    Wide,
}

/// What a form's controls take from context.
#[derive(Default)]
pub(super) struct Scope {
    pub name: String,
    values: Typed,
    pub feedback: Option<Arc<Feedback>>,
    told: Mutex<Told>,
    /// Each control's label, by the control's name.
    labels: Mutex<BTreeMap<String, String>>,
}

/// What the controls tell their form.
#[derive(Default)]
struct Told {
    shown: Vec<String>,
    has_mistake: bool,
    has_sides: bool,
}

impl Scope {
    fn tell<T>(&self, change: impl FnOnce(&mut Told) -> T) -> T {
        change(&mut self.told.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn add_label(&self, name: &str, label: &str) {
        let mut labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        labels.entry(name.to_owned()).or_insert_with(|| label.to_owned());
    }

    /// A message names a field as the API does, in a code span. This puts the field's label in its place.
    pub fn with_labels(&self, message: &str) -> String {
        let labels = self.labels.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = message.to_owned();
        for (name, label) in labels.iter() {
            text = text.replace(&format!("`{name}`"), &format!("“{label}”"));
        }
        text
    }

    pub fn mistake(&self, name: &str) -> Option<String> {
        let failure = self.feedback.as_ref()?.failure.as_ref().filter(|it| it.field() == Some(name))?;
        let is_first = self.tell(|told| !std::mem::replace(&mut told.has_mistake, true));
        is_first.then(|| sentence(&failure.message))
    }

    /// What a control holds: what was typed, if it was edited, and otherwise what is saved now. If that has changed
    /// since it was shown, this also gives both.
    pub fn value(&self, name: &str, saved: Option<String>) -> (String, Option<[String; 2]>) {
        let saved = saved.unwrap_or_else(|| self.values.get(name).to_owned());
        self.tell(|told| told.shown.push(shown_entry(name, &saved)));
        let Some(form) = self.feedback.as_ref().map(|it| &it.typed) else { return (saved, None) };
        let typed = form.get(name).to_owned();
        let has_moved =
            form.showed(name, &saved) == Some(false) && shown_entry(name, &saved) != shown_entry(name, &typed);
        self.tell(|told| told.has_sides |= has_moved);
        let sides = has_moved.then(|| [saved.clone(), typed.clone()]);
        (if form.showed(name, &typed) == Some(false) { typed } else { saved }, sides)
    }
}

#[component]
pub fn Form(
    action: Href,
    /// Tells it from the page's other forms, where its action and hidden fields do not, or can change.
    #[prop(optional, into)]
    name: Option<String>,
    #[prop(optional)] layout: Layout,
    /// What is saved now, for controls that are given no value.
    #[prop(optional)]
    values: Typed,
    /// The versions of all that it shows and can replace.
    #[prop(optional)]
    seen: Vec<Version>,
    #[prop(optional)] hidden: Vec<(&'static str, String)>,
    #[prop(optional)] has_files: bool,
    /// It is only to be read.
    #[prop(optional)]
    is_locked: bool,
    children: Children,
) -> impl IntoView {
    let guest = &viewer().guest;
    let name = name.unwrap_or_else(|| format!("f{}", Version::of("form", &(&action, &hidden)).0));
    let mut fields = hidden_fields(guest, &name, &seen);
    let feedback = guest.feedback.clone().filter(|it| it.take(&name));
    let scope = Arc::new(Scope { name, values, feedback, told: Mutex::default(), labels: Mutex::default() });
    let controls = Owner::new().with(|| {
        provide_context(scope.clone());
        children()
    });
    let told = scope.tell(std::mem::take);
    fields.push((SHOWN.into(), told.shown.join(" ")));
    fields.extend(hidden.into_iter().map(|(name, value)| (name.into(), value)));
    let class = match layout {
        Layout::Inline => "inline",
        Layout::Row => "actions",
        Layout::Stack => "stack",
        Layout::Fields => "fields",
        Layout::Wide => "fields wide",
    };
    let feedback = if told.has_mistake { None } else { scope.feedback.clone() };
    view! {
        <form method="post" action=action enctype=has_files.then_some("multipart/form-data")>
            <HiddenFields fields />
            {feedback.map(|feedback| view! { <FormAlert scope=scope.clone() feedback has_sides=told.has_sides /> })}
            <fieldset class=class disabled=is_locked>{controls}</fieldset>
        </form>
    }
}

/// It takes the focus, so that the page opens where the form is.
#[component]
fn FormAlert(scope: Arc<Scope>, feedback: Arc<Feedback>, has_sides: bool) -> impl IntoView {
    let Some(failure) = &feedback.failure else {
        let words = "That part is saved. The other fields keep what you typed, but are not saved yet.";
        return view! { <p class="notice warn" role="status" tabindex="-1" autofocus>{words}</p> }.into_any();
    };
    let message = scope.with_labels(&sentence(&failure.message));
    let advice = if has_sides {
        " Where your value and the saved one differ, both are shown below. Fields that you did not edit now show the saved value."
    } else {
        ""
    };
    let save_anyway = failure.unseen().map(|_| view! { <SaveAnyway pressed=feedback.typed.pressed_button() /> });
    let sides = if has_sides { None } else { failure.unseen().and_then(|unseen| unseen.sides.clone()) };
    view! {
        <div class="notice bad" role="alert" tabindex="-1" autofocus>
            <p><Spans text=message + advice /></p>
            {sides.map(|sides| view! { <SideBySide sides /> })}
            {save_anyway}
        </div>
    }
    .into_any()
}

/// Sends a stale form again, as the button that was pressed did. `pressed` is that button's name and value.
#[component]
fn SaveAnyway(pressed: Option<(String, String)>) -> impl IntoView {
    let (name, value) = pressed.unzip();
    view! { <NoImplicitSubmit /><button name=name value=value>"Save anyway"</button> }
}

/// A form that is one button.
#[component]
pub fn PostButton(action: Href, label: &'static str, #[prop(default = "quiet")] look: &'static str) -> impl IntoView {
    view! { <Form action layout=Layout::Row><button class=look>{label}</button></Form> }
}

/// Renders, and says whether the form that is being answered was among what it rendered.
fn holding_feedback(children: Children) -> (AnyView, bool) {
    let is_taken = || viewer().guest.feedback.as_ref().is_some_and(|it| it.is_taken());
    let was_taken = is_taken();
    let rendered = children();
    (rendered, is_taken() && !was_taken)
}

/// Folded away, unless a form in it has something to say.
#[component]
pub fn Fold(
    #[prop(into)] title: String,
    #[prop(optional)] is_open: bool,
    #[prop(default = "fold")] look: &'static str,
    children: Children,
) -> impl IntoView {
    let (content, holds_feedback) = holding_feedback(children);
    view! { <details class=look open=is_open || holds_feedback><summary>{title}</summary>{content}</details> }
}

/// A menu that opens if a form in it has something to say.
#[component]
pub fn FormMenu(label: &'static str, #[prop(optional)] name: Option<String>, children: Children) -> impl IntoView {
    let (content, starts_open) = holding_feedback(children);
    view! { <Menu label=label.to_owned() name=name.unwrap_or(label.into()) starts_open>{content}</Menu> }
}

/// What the form that led to this page has to show.
#[component]
pub fn PageReceipt() -> impl IntoView {
    let receipt = viewer().guest.feedback.as_ref().and_then(|it| it.receipt.clone());
    receipt.map(|receipt| match receipt {
        Receipt::Notice(text) => EitherOf3::A(view! { <p class="notice" role="status"><Spans text /></p> }),
        Receipt::Secret { title, value } => EitherOf3::B(view! { <CodeBlock title code=value /> }),
        Receipt::Import(summary) => EitherOf3::C(view! { <ImportReceipt summary=*summary /> }),
    })
}
