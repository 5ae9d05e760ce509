//! Components that show Casebook's own things, on more than one page.

mod challenges;
mod charts;
mod code_context;
mod figures;
mod findings;
mod grants;
mod imports;
mod mail;
mod replay;

pub use self::{
    challenges::*, charts::*, code_context::*, figures::*, findings::*, grants::*, imports::*, mail::*, replay::*,
};
