//! Where a repo is hosted. Secrets are taken in, and never shown.

use casebook_model::upstream::forge::{ForgeKind, ForgeSettings};

use crate::prelude::*;

pub fn read(form: &Typed) -> Result<ForgeSettings, Failure> {
    Ok(ForgeSettings {
        kind: form.parsed("kind")?,
        url: form.text("url"),
        repo: form.text("repo"),
        branch: form.text("branch"),
        shares_token: form.is_ticked("shares_token"),
        fork: form.is_ticked("fork"),
        author: form.text("author"),
        token: form.secret("token"),
        webhook_secret: form.secret("webhook_secret"),
        ..ForgeSettings::default()
    })
}

#[component]
fn SecretField(label: &'static str, name: &'static str, is_set: bool, #[prop(into)] hint: String) -> impl IntoView {
    let placeholder = if is_set { "Saved. Leave it empty to keep it." } else { "" };
    view! { <Field label name kind=Kind::Secret autocomplete="new-password" placeholder hint /> }
}

#[component]
pub fn ForgeFields(repo: String, saved: ForgeSettings) -> impl IntoView {
    let kinds = or_none("None: export patches", options(ForgeKind::ALL.iter().map(|it| (it, it.label()))));
    let webhook = format!("{}{}", viewer().guest.home(), to::forge_events(&repo));
    let hint = format!(
        "Optional. With this secret, a webhook to `{webhook}` tells Casebook of comments and merges at once. Without it, Casebook polls the forge."
    );
    view! {
        <Choice label="Forge" name="kind" options=kinds />
        <Field label="Address" name="url" hint="The forge's home page. For `github.com`, leave it empty." />
        <Field label="Repo" name="repo" hint="`OWNER/NAME`" />
        <Field label="Default branch" name="branch" hint="If empty, the one that the forge names." />
        <SecretField label="Token" name="token" is_set=saved.has_token hint="An access token of the account that opens pull requests and issues. It is stored encrypted." />
        <Tick label="Use it for every repo on this forge" name="shares_token" hint="The token is then shared: entering a new one replaces it for all of those repos." />
        <Tick label="Push to a fork" name="fork" hint="Otherwise the account needs the right to push to the repo." />
        <Field label="Commit author" name="author" hint="`Name <email>`. Also used for exported patches. If empty, the token's account is the author." />
        <SecretField label="Webhook secret" name="webhook_secret" is_set=saved.has_webhook_secret hint />
    }
}
