//! A form's fields, as they were typed.

use std::{fmt::Display, str::FromStr};

use axum::{extract::FromRequestParts, http::request::Parts};
use casebook_model::{
    mistake::{InField, Mistake},
    upstream::forge::Secret,
    version::Version,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{failure::Failure, to::Href};

pub(super) const TOKEN: &str = "csrf";
pub(super) const KEY: &str = "_key";
pub(super) const FORM: &str = "_form";
pub(super) const PAGE: &str = "_page";
pub(super) const SEEN: &str = "_seen";
/// A digest of what each control held when it was shown, which tells what was edited.
pub const SHOWN: &str = "_shown";
/// The names of the buttons that choose between a form's actions.
const BUTTONS: [&str; 5] = ["do", "form", "answer", "errand", "remove"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Typed(pub Vec<(String, String)>);

/// A text field, or `None` if it was left empty.
pub fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|it| !it.is_empty())
}

/// One control's part of [`SHOWN`]. Browsers change line ends, so those do not count.
pub fn shown_entry(name: &str, value: &str) -> String {
    format!("{name}:{}", Version::of(name, &value.replace('\r', "").trim()).0)
}

impl Typed {
    /// The fields of a value, under their names in the API.
    pub fn of(value: &impl Serialize) -> Self {
        let text = |value: &Value| match value {
            Value::Null | Value::Bool(false) => String::new(),
            Value::Array(words) => words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            other => other.as_str().map_or_else(|| other.to_string(), str::to_owned),
        };
        let fields = serde_json::to_value(value).unwrap_or_default();
        Self(fields.as_object().into_iter().flatten().map(|(name, value)| (name.clone(), text(value))).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |it| it.0 == name).map(|it| it.1.as_str())
    }

    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        filled(self.get(name))
    }

    pub fn secret(&self, name: &str) -> Option<Secret> {
        self.text(name).map(Secret)
    }

    pub fn is_ticked(&self, name: &str) -> bool {
        self.get(name) == "true"
    }

    pub fn parsed<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Option<T>, Mistake> {
        self.text(name).map(|text| text.parse()).transpose().in_field(name)
    }

    pub fn required<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<T, Mistake> {
        self.parsed(name)?.ok_or_else(|| Mistake::new(name, format!("`{name}` is needed")))
    }

    pub fn number<T: TryFrom<u64>>(&self, name: &'static str) -> Result<Option<T>, Mistake> {
        let parse = |text: String| match text.parse::<u64>() {
            Ok(number) => T::try_from(number).map_err(|_| format!("`{text}` is too large")),
            Err(_) => Err(format!("`{text}` is not a whole number such as 12")),
        };
        self.text(name).map(parse).transpose().in_field(name)
    }

    pub fn ids<T>(&self, name: &'static str, id: fn(i64) -> T) -> Result<Vec<T>, Mistake> {
        self.all(name)
            .map(|text| text.parse().map(id).map_err(|_| format!("`{text}` is not a number")).in_field(name))
            .collect()
    }

    /// The name and value of the button that sent the form, if it has a name.
    pub fn pressed_button(&self) -> Option<(String, String)> {
        self.0.iter().find(|field| BUTTONS.contains(&field.0.as_str())).cloned()
    }

    /// The page that the form was on.
    pub fn page(&self) -> Option<Href> {
        Href::local(self.get(PAGE))
    }

    /// `None` for a post that is not from one of our forms, and so does not say.
    pub fn seen(&self) -> Option<Vec<Version>> {
        self.all(SEEN).next().map(Version::split)
    }

    /// Whether the control held this value when it was shown. `None` if the form had no such control.
    pub fn showed(&self, name: &str, value: &str) -> Option<bool> {
        self.shown().find(|it| it.0 == name).map(|it| it.1 == shown_entry(name, value))
    }

    pub fn is_edited(&self, name: &str) -> bool {
        self.showed(name, self.get(name)) != Some(true)
    }

    fn shown(&self) -> impl Iterator<Item = (&str, &str)> {
        self.get(SHOWN).split(' ').filter_map(|entry| Some((entry.split_once(':')?.0, entry)))
    }

    /// The controls that hold something else than they were shown with. Passwords are never among them.
    pub(super) fn edits(&self) -> Vec<(String, String)> {
        let edited = self.shown().filter(|(name, entry)| *entry != shown_entry(name, self.get(name)));
        edited.map(|(name, _)| (name.to_owned(), self.get(name).to_owned())).collect()
    }

    /// The form as if it had had no such controls.
    pub(super) fn without(&self, names: &[String]) -> Self {
        let shown: Vec<&str> = self.shown().filter(|it| names.iter().all(|name| name != it.0)).map(|it| it.1).collect();
        let rest = self.0.iter().filter(|it| it.0 != SHOWN && !names.contains(&it.0)).cloned();
        Self(rest.chain([(SHOWN.into(), shown.join(" "))]).collect())
    }
}

/// Only [`super::handle`] puts it there, after its checks.
impl<S: Sync> FromRequestParts<S> for Typed {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failure> {
        let unrouted = || casebook_service::Error::Internal("a form is routed past `form::handle`".into()).into();
        parts.extensions.get().cloned().ok_or_else(unrouted)
    }
}
