//! Members, roles and invitations.

use casebook_api::{
    access::{Invite, Member, NamedGrant},
    inbox::mail::MailRow,
    versions,
};
use casebook_model::{access::Role, ids::InviteId, mistake::Mistake, repo::Repo};
use casebook_service::{GrantRequest, Team};

use crate::prelude::*;

const ROLES: &[Role] = &[Role::Viewer, Role::Reviewer, Role::Maintainer, Role::Admin];

pub async fn show(visit: Visit) -> Reply {
    let team = visit.service().access().team(&visit.actor).await?;
    let repos = visit.service().repos().list(&visit.actor).await?;
    Ok(visit.page("Members", || view! { <MembersPage team repos /> }))
}

fn grant(form: &Typed) -> Result<GrantRequest, Failure> {
    Ok(GrantRequest { role: form.parsed("role")?, repo: form.text("repo") })
}

pub async fn set_role(visit: Visit, form: Typed) -> Handled {
    visit.service().access().set_role(&visit.actor, form.get("member").trim(), &grant(&form)?).await?;
    Ok(Outcome::go(to::members()))
}

pub async fn invite(visit: Visit, form: Typed) -> Handled {
    let mail_to = form.text("mail_to");
    let invitation = visit.service().access().invite_by_mail(&visit.actor, &grant(&form)?, mail_to.as_deref()).await?;
    let mailed = mail_to.map(|to| format!(". The list of open invitations shows whether the mail to {to} was sent"));
    let title =
        format!("Invitation link: it works once, for 7 days, and is not shown again{}", mailed.unwrap_or_default());
    Ok(Outcome::show(
        to::members(),
        Receipt::Secret { title, value: format!("{}{}", visit.guest.home(), invitation.path) },
    ))
}

pub async fn reset_password(visit: Visit, form: Typed) -> Handled {
    let member = form.get("member").trim();
    if member.to_lowercase() == visit.actor.name.to_lowercase() {
        return Err(Mistake::new(
            "member",
            "resetting your own password would sign you out before you saw the new one; change it under Account",
        )
        .into());
    }
    let value = visit.service().access().reset_password(&visit.actor, member).await?;
    Ok(Outcome::show(
        to::members(),
        Receipt::Secret { title: format!("New password of {member}: it is not shown again"), value },
    ))
}

pub async fn revoke(visit: Visit, Path(id): Path<InviteId>) -> Handled {
    visit.service().access().revoke_invitation(&visit.actor, id).await?;
    Ok(Outcome::go(to::members()))
}

fn version(member: &Member, grant: &NamedGrant) -> Version {
    versions::role(&member.name, grant.repo.as_deref(), grant.role)
}

#[component]
fn MembersPage(team: Team, repos: Vec<Repo>) -> impl IntoView {
    let Team { members, invitations } = team;
    let columns = Columns::of(&members)
        .plain("Name", |it| it.name.clone())
        .plain("Roles", |it| view! { <HeldRoles member=it.clone() /> });
    let seen = members.iter().flat_map(|it| it.grants.iter().map(|grant| version(it, grant))).collect();
    let suggestions: Vec<String> = members.iter().map(|it| it.name.clone()).collect();
    let reset =
        viewer().can_everywhere(Ability::Manage).then(|| view! { <PasswordReset suggestions=suggestions.clone() /> });
    view! {
        <h1>"Members"</h1>
        <p class="muted">"Viewers read. Reviewers also give verdicts and import. Maintainers also accept or decline. Admins also manage members and tokens."</p>
        <Table name="Members" columns />
        <Invitations invitations repos=repos.clone() />
        <section>
            <h2>"Set a member's role"</h2>
            <Form action=to::members() seen>
                <Field label="Member" name="member" suggestions required=true />
                <GrantFields repos roles=ROLES usual=Role::Reviewer />
                <button>"Set role"</button>
            </Form>
        </section>
        {reset}
    }
}

#[component]
fn PasswordReset(suggestions: Vec<String>) -> impl IntoView {
    view! {
        <section>
            <h2>"Reset a password"</h2>
            <p class="muted">"The member is signed out everywhere, and you are shown a new password to give them."</p>
            <Form action=to::members_password()>
                <Field label="Whose password" name="member" suggestions required=true />
                <button>"Reset the password"</button>
            </Form>
        </section>
    }
}

#[component]
fn HeldRoles(member: Member) -> impl IntoView {
    let held = |grant: &NamedGrant| {
        let hidden = vec![("member", member.name.clone()), ("repo", grant.repo.clone().unwrap_or_default())];
        let words = describe_grant(grant);
        let name = format!("Remove from {}: {}", member.name, describe_grant(grant));
        view! {
            <Form action=to::members() layout=Layout::Row hidden seen=vec![version(&member, grant)]>
                <span class="chip">{words}<button class="quiet" aria-label=name>"Remove"</button></span>
            </Form>
        }
    };
    view! {
        <div class="actions">
            {member.grants.iter().map(held).collect_view()}
            {member.grants.is_empty().then(|| view! { <span class="muted">"No access"</span> })}
        </div>
    }
}

fn describe_mail(mail: &MailRow) -> String {
    let why = mail.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("{} ({}{why})", mail.recipient, mail.state.label().to_lowercase())
}

#[component]
fn Invitations(invitations: Vec<Invite>, repos: Vec<Repo>) -> impl IntoView {
    let columns = Columns::of(&invitations)
        .plain("Open invitation", |it| describe_grant(&it.grant))
        .plain("Mailed to", |it| it.mail.as_ref().map_or("Not mailed".into(), describe_mail))
        .plain("From", |it| it.created_by.clone())
        .plain("Expires", |it| view! { <Moment at=it.expires_at /> })
        .plain("Action", |it| view! { <PostButton action=to::revoke_invitation(it.id) label="Revoke" /> });
    view! {
        <section>
            <h2>"Invite someone"</h2>
            <Form action=to::invitations()>
                <GrantFields repos roles=ROLES usual=Role::Reviewer />
                <MailField />
                <button class="primary">"Create invitation link"</button>
            </Form>
            <Table name="Open invitations" columns />
        </section>
    }
}
