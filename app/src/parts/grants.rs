//! Choosing and showing a role in a repo.

use casebook_api::access::NamedGrant;
use casebook_model::{
    access::{Ability, Role},
    repo::Repo,
};
use leptos::prelude::*;

use crate::{
    kit::{Choice, options},
    viewer::viewer,
};

pub fn describe_grant(grant: &NamedGrant) -> String {
    format!("{} in {}", grant.role.label(), grant.repo.as_deref().unwrap_or("all repos"))
}

/// The fields `role` and `repo`, offering the repos that the viewer manages.
#[component]
pub fn GrantFields(repos: Vec<Repo>, roles: &'static [Role], usual: Role) -> impl IntoView {
    let viewer = viewer();
    let all = viewer.can_everywhere(Ability::Manage).then_some(("", "All repos"));
    let managed = repos.iter().filter(|repo| viewer.can(Ability::Manage, repo.id)).map(|it| (&*it.name, &*it.name));
    view! {
        <Choice label="Role" name="role" value=usual.word() options=options(roles.iter().map(|it| (it, it.label()))) />
        <Choice label="In" name="repo" options=options(all.into_iter().chain(managed)) />
    }
}
