//! Where a repo is hosted. Secrets are taken in, and never shown.

use casebook_model::upstream::forge::{ForgeKind, ForgeSettings};
use leptos::prelude::*;

use crate::{
    failure::Failure,
    form::Typed,
    ui::fields::{choice, field, secret, tick},
};

pub fn read(form: &Typed) -> Result<ForgeSettings, Failure> {
    Ok(ForgeSettings {
        kind: form.parsed("kind")?,
        url: form.text("url"),
        repo: form.text("repo"),
        fork: form.is_ticked("fork"),
        author: form.text("author"),
        token: form.secret("token"),
        webhook_secret: form.secret("webhook_secret"),
        ..ForgeSettings::default()
    })
}

pub fn fields(form: &Typed, saved: &ForgeSettings, webhook: &str) -> AnyView {
    let field = |label, name, hint| field(label, name, form.get(name), hint);
    let kinds =
        [("", "None: export patches")].into_iter().chain(ForgeKind::ALL.iter().map(|it| (it.word(), it.label())));
    let hint =
        format!("Optional. With it, a JSON webhook to `{webhook}` brings news at once. Without it, Casebook polls.");
    vec![
        choice("Forge", "kind", form.get("kind"), kinds, ""),
        field("Address", "url", "Its home page. For `github.com`, leave it empty."),
        field("Repo", "repo", "`OWNER/NAME`"),
        secret("Token", "token", saved.has_token, "Of the account that opens pull requests and issues."),
        tick(
            "Push to a fork",
            "fork",
            form.is_ticked("fork"),
            "Otherwise the account needs the right to push to the repo.",
        ),
        field("Commit author", "author", "`Name <email>`. Also of exported patches. If empty, the token's account."),
        secret("Webhook secret", "webhook_secret", saved.has_webhook_secret, &hint),
    ]
    .into_any()
}
