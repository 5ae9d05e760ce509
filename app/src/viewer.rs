//! What every component can take from context: who is looking, what they may do, and what guards their forms.

use std::sync::Arc;

use casebook_model::{
    access::{Ability, Actor},
    ids::RepoId,
};
use hydration_context::SsrSharedContext;
use leptos::prelude::*;

use crate::visit::{Guest, Visit};

pub struct Viewer {
    pub guest: Guest,
    /// `None` on the pages that need no account.
    pub actor: Option<Actor>,
}

pub fn viewer() -> Arc<Viewer> {
    expect_context()
}

impl Viewer {
    pub fn can(&self, ability: Ability, repo: RepoId) -> bool {
        self.actor.as_ref().is_some_and(|it| it.can(ability, repo))
    }

    pub fn can_somewhere(&self, ability: Ability) -> bool {
        self.actor.as_ref().is_some_and(|it| it.can_somewhere(ability))
    }

    pub fn can_everywhere(&self, ability: Ability) -> bool {
        self.actor.as_ref().is_some_and(|it| it.can_everywhere(ability))
    }

    pub fn name(&self) -> &str {
        self.actor.as_ref().map_or("", |it| &it.name)
    }

    /// Runs `render` with this viewer in context, and with the shared context that islands need. Untrusted text
    /// can take long, so the thread's other tasks are handed on first.
    pub fn render<T>(self, render: impl FnOnce() -> T) -> T {
        let owner = Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands())));
        let rendered = tokio::task::block_in_place(|| {
            owner.with(|| {
                provide_context(Arc::new(self));
                render()
            })
        });
        owner.unset();
        rendered
    }
}

impl Guest {
    pub fn viewer(&self) -> Viewer {
        Viewer { guest: self.clone(), actor: None }
    }
}

impl Visit {
    pub fn viewer(&self) -> Viewer {
        Viewer { guest: self.guest.clone(), actor: Some(self.actor.clone()) }
    }
}
