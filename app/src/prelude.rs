//! What nearly every page needs.

pub use std::sync::Arc;

pub use axum::extract::Path;
pub use casebook_model::{
    access::Ability,
    text::{clipped, counted, thousands},
    version::Version,
};
pub use leptos::{either::Either, prelude::*};

pub(crate) use crate::{
    failure::{Failure, Reply},
    form::{Files, Handled, Outcome, Receipt, Typed},
    kit::*,
    parts::*,
    to::{self, Href},
    viewer::viewer,
    visit::{Guest, Visit},
};
