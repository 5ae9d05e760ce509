//! Choosing and showing a role in a repo.

use casebook_model::{
    access::{Ability, Actor, Role},
    stored::Repo,
    team::NamedGrant,
};
use leptos::prelude::*;

use super::widgets::option;

pub fn describe(grant: &NamedGrant) -> String {
    format!("{} in {}", grant.role.label(), grant.repo.as_deref().unwrap_or("all repos"))
}

/// The fields `role` and `repo`, offering the repos that the actor manages.
pub fn fields(actor: &Actor, repos: &[Repo], roles: &[Role], chosen: Role) -> AnyView {
    let all = actor.can_everywhere(Ability::Manage).then(|| option("", "All repos", ""));
    let managed = repos.iter().filter(|repo| actor.can(Ability::Manage, repo.id));
    view! {
        <label>"Role" <select name="role">{roles.iter().map(|role| option(role, role.label(), chosen.word())).collect_view()}</select></label>
        <label>"In" <select name="repo">{all}{managed.map(|repo| option(&repo.name, &repo.name, "")).collect_view()}</select></label>
    }
    .into_any()
}
