//! Members, roles and invitations.

use axum::{
    extract::Path,
    response::{IntoResponse, Redirect},
};
use casebook_model::{
    access::Role,
    ids::InviteId,
    team::{Member, NamedGrant},
};
use casebook_service::GrantRequest;
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    failure::{Failure, Reply},
    form::{Empty, Posted, filled},
    ui::{
        grants,
        table::Table,
        widgets::{alert, code, csrf, hidden, post_button, time, with_status},
    },
    visit::Visit,
};

const ROLES: &[Role] = &[Role::Viewer, Role::Reviewer, Role::Maintainer, Role::Admin];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GrantForm {
    member: String,
    role: Option<Role>,
    repo: String,
}

impl GrantForm {
    fn request(&self) -> GrantRequest {
        GrantRequest { role: self.role, repo: filled(&self.repo) }
    }
}

pub async fn show(visit: Visit) -> Reply {
    page(&visit, None, None).await
}

pub async fn set_role(visit: Visit, Posted(form): Posted<GrantForm>) -> Reply {
    match visit.service().set_role(&visit.actor, &form.member, &form.request()).await {
        Ok(()) => Ok(Redirect::to("/members").into_response()),
        Err(error) => page(&visit, None, Some(&error.into())).await,
    }
}

pub async fn invite(visit: Visit, Posted(form): Posted<GrantForm>) -> Reply {
    match visit.service().invite(&visit.actor, &form.request()).await {
        Ok(invitation) => page(&visit, Some(format!("{}{}", visit.guest.origin, invitation.path)), None).await,
        Err(error) => page(&visit, None, Some(&error.into())).await,
    }
}

pub async fn revoke(visit: Visit, Path(id): Path<InviteId>, _: Posted<Empty>) -> Reply {
    visit.service().revoke_invitation(&visit.actor, id).await?;
    Ok(Redirect::to("/members").into_response())
}

fn roles(visit: &Visit, member: &Member) -> AnyView {
    let held = |grant: &NamedGrant| {
        view! {
            <form class="chip" method="post" action="/members">
                {csrf(&visit.guest)}
                {hidden("member", &member.name)}
                {hidden("repo", grant.repo.as_deref().unwrap_or_default())}
                {grants::describe(grant)}
                <button class="quiet" aria-label=format!("Remove from {}: {}", member.name, grants::describe(grant))>"Remove"</button>
            </form>
        }
    };
    if member.grants.is_empty() {
        return view! { <span class="muted">"No access"</span> }.into_any();
    }
    view! { <div class="actions">{member.grants.iter().map(held).collect_view()}</div> }.into_any()
}

async fn page(visit: &Visit, new_link: Option<String>, failure: Option<&Failure>) -> Reply {
    let team = visit.service().team(&visit.actor).await?;
    let repos = visit.service().repos(&visit.actor).await?;
    let members = Table::new("Members", &team.members)
        .plain("Name", |it| it.name.clone().into_any())
        .plain("Roles", |it| roles(visit, it));
    let invitations = Table::new("Open invitations", &team.invitations)
        .plain("Open invitation", |it| grants::describe(&it.grant).into_any())
        .plain("From", |it| it.created_by.clone().into_any())
        .plain("Expires", |it| time(it.expires_at))
        .plain("Action", |it| {
            post_button(&visit.guest, format!("/members/invitations/{}/revoke", it.id), "Revoke", "quiet")
        });
    let (members, invitations) = (members.view(), (!team.invitations.is_empty()).then(|| invitations.view()));
    let names = team.members.iter().map(|member| view! { <option value=member.name.clone()></option> }).collect_view();
    let body = view! {
        <h1>"Members"</h1>
        <p class="muted">"Viewers read. Reviewers also give verdicts and import. Maintainers also accept or decline. Admins also manage members and tokens."</p>
        {alert(failure)}
        {new_link.map(|link| code("Invitation link: it works once, for 7 days, and is not shown again", &link, ""))}
        {members}
        <section>
            <h2>"Invite someone"</h2>
            <form class="inline" method="post" action="/members/invitations">
                {csrf(&visit.guest)}
                {grants::fields(&visit.actor, &repos, ROLES, Role::Reviewer)}
                <button class="primary">"Create invitation link"</button>
            </form>
            {invitations}
        </section>
        <section>
            <h2>"Set a member's role"</h2>
            <form class="inline" method="post" action="/members">
                {csrf(&visit.guest)}
                <label>"Member" <input name="member" list="names" required /></label>
                <datalist id="names">{names}</datalist>
                {grants::fields(&visit.actor, &repos, ROLES, Role::Reviewer)}
                <button>"Set role"</button>
            </form>
        </section>
    };
    Ok(with_status(visit.page("Members", body.into_any()), failure))
}
