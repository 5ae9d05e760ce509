//! How a budget is shared among agents. A share is reserved when a target is leased, and settled when it is handed in.
//!
//! A share has a floor, so that many targets do not get a few cents each.

use super::budget::{Budget, BudgetState};
use crate::{
    ingest::run::Run,
    money::Usd,
    proof::checker::CHECKS_CAMPAIGN,
    spend::{
        Spend,
        price::{Price, Prices},
    },
    sums::sum_usd,
};

/// About what an agent needs for one target.
const TYPICAL_SHARE: Usd = Usd::from_cents(500);
/// Even a small budget is not cut finer than this.
const SMALL_SHARE: Usd = Usd::from_cents(100);
/// With less than this, an agent would be stopped before it had anything to show.
const LEAST_USEFUL: Usd = Usd::from_cents(50);
/// What single checks may spend in all, until an admin gives their campaign a budget.
pub const DEFAULT_CHECKS_BUDGET: Usd = Usd::from_cents(10_000);

/// Why a budget starts no agent now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BudgetWait {
    Spent,
    RunningAgents,
    LapsedLeases,
}

impl BudgetWait {
    /// It names no amount, so it is also for those who may not see the budget.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Spent => {
                "The campaign's budget is spent, or too little of it is left for an agent. An admin of all repos can raise it."
            }
            Self::RunningAgents => {
                "The rest of the campaign's budget is reserved for agents that are running. What they do not spend goes to the targets that wait."
            }
            Self::LapsedLeases => {
                "The rest of the campaign's budget is reserved for agents whose workers have not been heard from, and may have been spent. \
                 Start those workers again, so that they report what they spent, or have an admin of all repos raise the budget."
            }
        }
    }
}

impl Budget {
    /// What is neither spent, assumed to be spent, nor reserved.
    pub fn free(&self) -> Usd {
        self.budget_usd.saturating_sub(self.counted()).saturating_sub(self.reserved_usd)
    }

    fn tenth(&self) -> Usd {
        self.budget_usd.split(10)
    }

    /// What an agent gets at least, however many targets wait, until the budget is nearly used up.
    fn share_floor(&self) -> Usd {
        self.tenth().clamp(SMALL_SHARE, TYPICAL_SHARE)
    }

    /// Why no agent can start now, if none can.
    pub fn wait(&self) -> Option<BudgetWait> {
        let free = self.free();
        let least = self.tenth().clamp(Usd::from_cents(1), LEAST_USEFUL);
        let is_any_running = self.reserved_usd > self.lapsed_usd;

        if self.state == BudgetState::Spent || self.budget_usd.saturating_sub(self.counted()) < least {
            Some(BudgetWait::Spent)
        } else if free < self.share_floor() && is_any_running {
            // An agent that runs out of money ends its target, so it is better to wait for what comes back.
            Some(BudgetWait::RunningAgents)
        } else if free < least {
            Some(BudgetWait::LapsedLeases)
        } else {
            None
        }
    }

    /// The share of the next agent, in whole cents, if [`Self::wait`] lets one start. `waiting` counts its target too.
    pub fn next_share(&self, waiting: i64) -> Usd {
        let free = self.free();
        let share = free.split(waiting).max(self.share_floor()).min(free.split(1));

        // Single checks come one at a time, so the first must leave room for those that nobody has asked for yet.
        if self.campaign == CHECKS_CAMPAIGN { share.min(TYPICAL_SHARE) } else { share }
    }
}

/// What an agent that has started counts as against a budget, where its cost is not wholly known. Tokens with no price
/// count at the assumed one. If even the tokens are unknown, it counts as its whole share, or as a typical one.
pub fn charge(share: Option<Usd>, run: Option<&Run>, prices: &Prices) -> Usd {
    let whole_share = share.unwrap_or(TYPICAL_SHARE);
    let Some(run) = run else { return whole_share };

    let cost_of = |spend: &Spend| match prices.cost(spend, run.model.as_deref()).usd {
        None if spend.tokens().is_some() && spend.other_tokens.is_none() => Some(Price::assumed().of(spend)),
        cost => cost,
    };
    let costs: Vec<Option<Usd>> = run.spend.iter().map(cost_of).collect();
    let charge = match sum_usd(costs.iter().copied()) {
        Some(known) if costs.contains(&None) => known.max(whole_share),
        Some(known) => known,
        None => whole_share,
    };

    // The bound on a reported cost, which keeps sums of many from overflowing.
    charge.min(Usd::from_cents(Usd::MAX_DOLLARS as i64 * 100))
}
