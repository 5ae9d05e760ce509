//! The home page's figures.

use casebook_model::{campaigns::budget::Budget, reports::figures::Figures};

/// The figures that are cheap to have; [`casebook_model::reports::Report`] has the rest.
#[derive(Debug, Clone, PartialEq)]
pub struct Overview {
    pub totals: Figures,
    pub budgets: Vec<Budget>,
}
