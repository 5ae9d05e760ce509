//! What passes between work that blocks and the task that speaks to the server meanwhile.

use std::sync::{Mutex, OnceLock, PoisonError};

use casebook_model::campaigns::work::Progress;

#[derive(Default)]
pub struct Onlooker {
    interruption: OnceLock<&'static str>,
    progress: Mutex<Progress>,
}

impl Onlooker {
    /// The first reason stands.
    pub fn interrupt(&self, why: &'static str) {
        self.interruption.get_or_init(|| why);
    }

    /// Why the work should stop, once it should.
    pub fn interruption(&self) -> Option<&'static str> {
        self.interruption.get().copied()
    }

    pub fn show(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
