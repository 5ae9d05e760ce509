//! The components that both the desk and the server's pages use. Those that only pages need are in `app/src/kit`.

mod badge;
mod controls;
mod overlay;
mod text;

pub use self::{badge::*, controls::*, overlay::*, text::*};
