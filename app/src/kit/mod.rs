//! The components that pages are made of. They know nothing of findings or runs: those that do are in `parts`.

mod blocks;
mod code;
mod column_chart;
mod diff;
mod fields;
mod figure;
mod form;
mod highlight;
mod markdown;
mod table;

pub use casebook_islands::kit::{
    Badge, Badges, EmptyState, Label, NoImplicitSubmit, SideBySide, Spans, Tone, sentence,
};

pub use self::{
    blocks::*, code::*, column_chart::*, fields::*, figure::*, form::*, highlight::warm_up, markdown::Markdown,
    table::*,
};
