//! The home page's figures.

use casebook_model::reports::figures::Figures;

/// The figures that are cheap to have; [`casebook_model::reports::Report`] has the rest.
#[derive(Debug, Clone, PartialEq)]
pub struct Overview {
    pub totals: Figures,
    /// The costliest first.
    pub repos: Vec<RepoFigures>,
    pub budgets: Vec<casebook_model::campaigns::budget::Budget>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RepoFigures {
    pub name: String,
    pub sample: bool,
    pub figures: Figures,
}
