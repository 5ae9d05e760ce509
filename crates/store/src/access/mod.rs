//! Members, roles, sign-in and tokens.

pub(crate) mod accounts;
pub(crate) mod tokens;
