//! API tokens.

use casebook_model::{access::Role, ids::TokenId, stored::Repo, team::Token};
use casebook_service::TokenRequest;

use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let (tokens, repos) = (visit.service().tokens(&visit.actor).await?, visit.service().repos(&visit.actor).await?);
    Ok(visit.page("Tokens", || view! { <TokensPage tokens repos /> }))
}

pub async fn create(visit: Visit, form: Typed) -> Handled {
    let request = TokenRequest { name: form.get("name").into(), role: form.required("role")?, repo: form.text("repo") };
    let value = visit.service().create_token(&visit.actor, &request).await?.token;
    Ok(Outcome::show(to::tokens(), Receipt::Secret { title: "New token: it is not shown again".into(), value }))
}

pub async fn revoke(visit: Visit, Path(id): Path<TokenId>) -> Handled {
    visit.service().revoke_token(&visit.actor, id).await?;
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
        <p class="muted">"A token opens the API and the command line. A worker token can upload runs, and nothing else."</p>
        <Form action=to::tokens()>
            <Field label="Name" name="name" required=true />
            <GrantFields repos roles=Role::ALL usual=Role::Worker />
            <button class="primary">"Create token"</button>
        </Form>
        <Table name="Tokens" columns />
        {tokens.is_empty().then(|| view! {
            <EmptyState title="No tokens yet">"Create one above for each worker or script, so that each can be revoked alone."</EmptyState>
        })}
    }
}
