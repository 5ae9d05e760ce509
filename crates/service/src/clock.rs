//! The time, which tests can set.

use std::sync::Arc;

use casebook_model::Time;
use chrono::SubsecRound;

#[derive(Clone)]
pub(crate) struct Clock(Arc<dyn Fn() -> Time + Send + Sync>);

impl Clock {
    pub fn new(now: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    /// To the microsecond, which is what the store keeps.
    pub fn now(&self) -> Time {
        (self.0)().trunc_subsecs(6)
    }
}
