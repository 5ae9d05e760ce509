//! A campaign's budget, and how much of it is spent or reserved.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{money::Usd, sums::sum_usd};

words! {
    BudgetState {
        Within "within" "Within budget",
        /// 80% or more is spent, or assumed to be.
        Warning "warning" "Nearly spent",
        Spent "spent" "Spent",
    }
}

/// A campaign's budget against all its spend, whatever the report's filter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub campaign: String,
    pub budget_usd: Usd,
    /// No admin has set it: it is the bound that single checks have until one does.
    #[serde(default)]
    pub is_default: bool,
    pub spent_usd: Option<Usd>,
    /// If any, more has been spent than is shown.
    pub runs_without_cost: i64,
    /// What agents of unknown cost count as, on top of `spent_usd`. It is in no cost figure.
    #[serde(default)]
    pub assumed_usd: Usd,
    /// The shares of the agents that have not been handed in.
    #[serde(default)]
    pub reserved_usd: Usd,
    /// The part of `reserved_usd` whose workers have not been heard from.
    #[serde(default)]
    pub lapsed_usd: Usd,
    /// By what is spent and assumed. What is reserved plays no part.
    pub state: BudgetState,
}

/// What a campaign's assignments hold of its budget beyond their known cost. See the like fields of [`Budget`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Commitments {
    pub assumed: Usd,
    pub reserved: Usd,
    pub lapsed: Usd,
}

impl Budget {
    pub fn new(
        campaign: String,
        budget_usd: Usd,
        spent_usd: Option<Usd>,
        runs_without_cost: i64,
        commitments: Commitments,
    ) -> Self {
        let mut budget = Self {
            campaign,
            budget_usd,
            is_default: false,
            spent_usd,
            runs_without_cost,
            assumed_usd: commitments.assumed,
            reserved_usd: commitments.reserved,
            lapsed_usd: commitments.lapsed,
            state: BudgetState::Within,
        };
        if budget.counted() >= budget_usd {
            budget.state = BudgetState::Spent;
        } else if Some(budget.counted()) >= budget_usd.scaled(4, 5) {
            budget.state = BudgetState::Warning;
        }
        budget
    }

    /// What is spent, or assumed to be.
    pub fn counted(&self) -> Usd {
        sum_usd([self.spent_usd, Some(self.assumed_usd)]).unwrap_or_default()
    }

    pub fn describe(&self) -> String {
        let spent = match self.spent_usd {
            Some(spent) => format!("{spent} ({:.0}%)", spent.dollars() * 100.0 / self.budget_usd.dollars()),
            None => "an unknown part".into(),
        };
        let mut text = format!("Campaign {} has spent {spent} of its {} budget", self.campaign, self.budget_usd);
        if self.runs_without_cost > 0 {
            text += &format!(", and {} recorded no cost", crate::text::counted(self.runs_without_cost, "run"));
        }
        text += ".";

        if self.assumed_usd > Usd::default() {
            text += &format!(" Agents whose cost is unknown are counted as having spent {}.", self.assumed_usd);
        }
        if self.reserved_usd > Usd::default() {
            text += &format!(" {} is reserved for agents that have not reported their results yet.", self.reserved_usd);
        }
        text
    }
}
