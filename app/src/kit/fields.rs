//! Labelled controls. In a [`super::Form`], each keeps what was typed, and shows its own mistake.

use std::{collections::BTreeSet, sync::Arc};

use casebook_islands::{CodeEditor, kit::escape};
use leptos::prelude::*;

use super::{SideBySide, Spans, form::Scope};

/// Values with their labels.
pub type Options = Vec<(String, String)>;

pub fn options<V: ToString, L: ToString>(pairs: impl IntoIterator<Item = (V, L)>) -> Options {
    pairs.into_iter().map(|(value, label)| (value.to_string(), label.to_string())).collect()
}

/// The options, after one with an empty value.
pub fn or_none(label: &str, rest: Options) -> Options {
    [(String::new(), label.to_owned())].into_iter().chain(rest).collect()
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Text,
    /// It takes the rest of its line.
    Long,
    Number,
    Date,
    File,
    Files,
    Folder,
    /// Never sent back, so it is empty again after a refusal.
    Secret,
}

#[derive(Clone)]
struct Control {
    scope: Arc<Scope>,
    id: String,
    value: String,
    mistake: Option<String>,
    sides: Option<[String; 2]>,
}

impl Control {
    fn new(name: &str, label: &str, saved: Option<String>, is_kept: bool) -> Self {
        let scope = use_context::<Arc<Scope>>().unwrap_or_default();
        scope.add_label(name, label);
        let (value, sides) = if is_kept { scope.value(name, saved) } else { Default::default() };
        let id = format!("{}-{name}", scope.name);
        let mistake = scope.mistake(name);
        Self { scope, id, value, mistake, sides }
    }

    fn notes_id(&self) -> String {
        format!("{}-notes", self.id)
    }

    fn invalid(&self) -> Option<&'static str> {
        self.mistake.is_some().then_some("true")
    }
}

#[component]
fn Notes(control: Control, hint: String) -> impl IntoView {
    let id = control.notes_id();
    let Control { scope, mistake, sides, .. } = control;
    let mistake = mistake.map(|message| {
        // Worded as the page is written out, since it may name a control that comes after this one.
        let words = move || view! { <Spans text=scope.with_labels(&message) /> }.into_any();
        view! { <p class="mistake" role="alert">{words}</p> }
    });
    view! {
        <div id=id class="notes">
            {mistake}
            {sides.map(|sides| view! { <SideBySide sides /> })}
            {(!hint.is_empty()).then(|| view! { <p class="muted small"><Spans text=hint /></p> })}
        </div>
    }
}

#[component]
pub fn Field(
    #[prop(into)] label: String,
    #[prop(into)] name: String,
    #[prop(optional)] kind: Kind,
    #[prop(optional, into)] value: Option<String>,
    /// It may hold `code spans`.
    #[prop(optional, into)]
    hint: String,
    #[prop(optional)] placeholder: &'static str,
    #[prop(optional)] autocomplete: Option<&'static str>,
    #[prop(optional)] suggestions: Vec<String>,
    #[prop(optional)] required: bool,
    #[prop(optional)] autofocus: bool,
) -> impl IntoView {
    let is_file = matches!(kind, Kind::File | Kind::Files | Kind::Folder);
    let control = Control::new(&name, &label, value, !is_file && kind != Kind::Secret);
    let input_type = match kind {
        Kind::Text | Kind::Long | Kind::Number => "text",
        Kind::Date => "date",
        Kind::File | Kind::Files | Kind::Folder => "file",
        Kind::Secret => "password",
    };
    let id = format!("{}{}", control.id, if kind == Kind::Folder { "-folder" } else { "" });
    let control = Control { id: id.clone(), ..control };
    let list = (!suggestions.is_empty()).then(|| format!("{id}-list"));
    let suggestions = suggestions.into_iter().map(|it| view! { <option value=it></option> }).collect_view();
    let input = view! {
        <input
            id=id.clone()
            name=name
            type=input_type
            value=Some(control.value.clone()).filter(|it| !it.is_empty())
            inputmode=(kind == Kind::Number).then_some("decimal")
            placeholder=Some(placeholder).filter(|it| !it.is_empty())
            autocomplete=autocomplete
            list=list.clone()
            multiple=kind == Kind::Files
            required=required
            autofocus=autofocus || control.mistake.is_some()
            aria-invalid=control.invalid()
            aria-describedby=control.notes_id()
        />
    };
    let class = match kind {
        Kind::Number => "field short",
        Kind::Long => "field grow",
        _ => "field",
    };
    view! {
        <div class=class>
            <label for=id>{label}</label>
            {input.attr("webkitdirectory", kind == Kind::Folder)}
            {list.map(|id| view! { <datalist id=id>{suggestions}</datalist> })}
            <Notes control hint />
        </div>
    }
    .into_any()
}

#[component]
pub fn TextArea(
    label: &'static str,
    name: &'static str,
    rows: u8,
    #[prop(optional, into)] value: Option<String>,
    #[prop(optional, into)] hint: String,
    #[prop(optional)] is_code: bool,
) -> impl IntoView {
    let control = Control::new(name, label, value, true);
    view! {
        <div class="field">
            <label for=control.id.clone()>{label}</label>
            <textarea
                id=control.id.clone()
                name=name
                rows=rows
                class=is_code.then_some("source")
                autofocus=control.mistake.is_some()
                aria-invalid=control.invalid()
                aria-describedby=control.notes_id()
                // Browsers drop one line feed at the start.
                inner_html=format!("\n{}", escape(&control.value))
            ></textarea>
            <Notes control hint />
        </div>
    }
    .into_any()
}

/// How many lines can be added to a box of code before its line numbers run out.
const SPARE_LINES: usize = 300;

/// A box of code with line numbers. It opens at the first of the `marked` lines, and has a link to each run of them.
#[component]
pub fn CodeArea(
    #[prop(into)] label: String,
    #[prop(into)] name: String,
    #[prop(into)] value: String,
    #[prop(optional)] marked: Vec<usize>,
    #[prop(optional, into)] hint: String,
) -> impl IntoView {
    let control = Control::new(&name, &label, Some(value), true);
    let id = control.id.clone();
    let lines = control.value.lines().count();
    let marked = BTreeSet::from_iter(marked);
    let number = |line: usize| match marked.contains(&line) {
        true => format!("<mark id=\"{id}-{line}\">{line}</mark>"),
        false => format!("<div>{line}</div>"),
    };
    let numbers: String = (1..=lines + SPARE_LINES).map(number).collect();
    let starts = marked.iter().filter(|line| !marked.contains(&(**line - 1)));
    let links =
        Vec::from_iter(starts.map(|line| view! { <a href=format!("#{id}-{line}")>{format!("line {line}")}</a> }));
    let editor = view! {
        <div class="gutter" aria-hidden="true" inner_html=numbers></div>
        <textarea
            id=id.clone()
            name=name
            rows=lines + 1
            wrap="off"
            spellcheck="false"
            autocapitalize="off"
            autofocus=control.mistake.is_some()
            aria-invalid=control.invalid()
            aria-describedby=control.notes_id()
            inner_html=format!("\n{}", escape(&control.value))
        ></textarea>
    };
    view! {
        <div class="field">
            <div class="heading">
                <label for=id.clone()>{label}</label>
                {(!links.is_empty()).then(|| view! { <p class="meta">"The patch changes:"{links}</p> })}
            </div>
            <CodeEditor>{editor}</CodeEditor>
            <Notes control hint />
        </div>
    }
    .into_any()
}

/// A chosen value that is not among the options is added to them.
#[component]
pub fn OptionList(mut options: Options, chosen: String) -> impl IntoView {
    if !chosen.is_empty() && options.iter().all(|it| it.0 != chosen) {
        options.push((chosen.clone(), chosen.clone()));
    }
    let option = |(value, label): (String, String)| {
        let is_chosen = value == chosen;
        view! { <option value=value selected=is_chosen>{label}</option> }
    };
    options.into_iter().map(option).collect_view()
}

#[component]
pub fn Choice(
    label: &'static str,
    name: &'static str,
    options: Options,
    #[prop(optional, into)] value: Option<String>,
    #[prop(optional, into)] hint: String,
) -> impl IntoView {
    let mut control = Control::new(name, label, value, true);
    let label_of = |value: String| options.iter().find(|it| it.0 == value).map_or(value, |it| it.1.clone());
    control.sides = control.sides.map(|sides| sides.map(label_of));
    view! {
        <div class="field">
            <label for=control.id.clone()>{label}</label>
            <select id=control.id.clone() name=name autofocus=control.mistake.is_some() aria-invalid=control.invalid() aria-describedby=control.notes_id()>
                <OptionList options chosen=control.value.clone() />
            </select>
            <Notes control hint />
        </div>
    }
    .into_any()
}

#[component]
pub fn Tick(
    #[prop(into)] label: String,
    #[prop(into)] name: String,
    #[prop(optional)] value: Option<bool>,
    #[prop(optional, into)] hint: String,
) -> impl IntoView {
    let mut control =
        Control::new(&name, &label, value.map(|is_ticked| if is_ticked { "true" } else { "" }.into()), true);
    control.sides =
        control.sides.map(|sides| sides.map(|it| if it == "true" { "Ticked" } else { "Not ticked" }.into()));
    view! {
        <div class="field">
            <label class="tick">
                <input type="checkbox" name=name value="true" checked=control.value == "true" autofocus=control.mistake.is_some() aria-describedby=control.notes_id() />
                {label}
            </label>
            <Notes control hint />
        </div>
    }
    .into_any()
}

/// One of many boxes of the same name, each for a row of a list.
#[component]
pub fn RowTick(name: &'static str, id: i64, label: String, #[prop(optional)] is_ticked: bool) -> impl IntoView {
    let id = id.to_string();
    let feedback = use_context::<Arc<Scope>>().and_then(|scope| scope.feedback.clone());
    let is_ticked = feedback.map_or(is_ticked, |it| it.typed.all(name).any(|ticked| ticked == id));
    // Browsers restore ticks by their place in the page, where other rows may be now.
    view! { <input type="checkbox" name=name value=id checked=is_ticked aria-label=label autocomplete="off" /> }
}
