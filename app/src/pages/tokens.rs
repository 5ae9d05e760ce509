//! API tokens.

use casebook_api::access::Token;
use casebook_model::{access::Role, ids::TokenId, repo::Repo};
use casebook_service::TokenRequest;

use crate::prelude::*;

pub const UPLOADER_RIGHTS: &str = "An uploader token can upload results and nothing else, so it is the one for CI.";
const WORKER_RIGHTS: &str = "A worker token can upload runs and take jobs for its repos: targets to test, and replays. So it can read those jobs' instructions and reports, and spend their budgets. It cannot browse, or give a verdict.";

pub async fn show(visit: Visit) -> Reply {
    let tokens = visit.service().access().tokens(&visit.actor).await?;
    let repos = visit.service().repos().list(&visit.actor).await?;
    Ok(visit.page("Tokens", || view! { <TokensPage tokens repos /> }))
}

pub async fn create(visit: Visit, form: Typed) -> Handled {
    let request = TokenRequest {
        name: form.get("name").into(),
        role: form.required("role")?,
        repo: form.text("new_repo").or(form.text("repo")),
    };
    let new = visit
        .service()
        .access()
        .create_token(&visit.actor, &request)
        .await
        .map_err(|error| Failure::from(error).renamed("repo", "new_repo"))?;
    let repo = match request.repo {
        Some(name) if new.is_new_repo => format!(", for the new repo {name}"),
        _ => String::new(),
    };
    Ok(Outcome::show(
        to::tokens(),
        Receipt::Secret { title: format!("New token{repo}: it is not shown again"), value: new.token },
    ))
}

pub async fn revoke(visit: Visit, Path(id): Path<TokenId>) -> Handled {
    visit.service().access().revoke_token(&visit.actor, id).await?;
    Ok(Outcome::go(to::tokens()))
}

#[component]
fn TokensPage(tokens: Vec<Token>, repos: Vec<Repo>) -> impl IntoView {
    let columns = Columns::of(&tokens)
        .plain("Name", |it| it.name.clone())
        .plain("Role", |it| describe_grant(&it.grant))
        .plain("Created", |it| view! { <Moment at=it.created_at />{format!(" by {}", it.created_by)} })
        .plain("Last used", |it| view! { <Moment at=it.last_used_at absent="never" /> })
        .plain("Action", |it| match it.revoked {
            true => Either::Left(view! { <span class="muted">"Revoked"</span> }),
            false => Either::Right(view! { <PostButton action=to::revoke_token(it.id) label="Revoke" /> }),
        });
    view! {
        <h1>"Tokens"</h1>
        <p class="muted">"A token gives access to the API and the command line. "{UPLOADER_RIGHTS}" "{WORKER_RIGHTS}</p>
        <Form action=to::tokens()>
            <Field label="Name" name="name" required=true />
            <GrantFields repos roles=Role::ALL usual=Role::Uploader />
            {viewer().can_everywhere(Ability::Manage).then(|| view! { <Field label="Or in a repo with no upload yet" name="new_repo" /> })}
            <button class="primary">"Create token"</button>
        </Form>
        <Table name="Tokens" columns />
        {tokens.is_empty().then(|| view! {
            <EmptyState title="No tokens yet">"Create one above for each worker or script, so that each can be revoked alone."</EmptyState>
        })}
    }
}
