//! One's own password and mail.

use casebook_api::inbox::mail::Mailbox;

use super::{mail::MailboxForm, sign_in::NewPasswordField};
use crate::prelude::*;

pub async fn show(visit: Visit) -> Reply {
    let mailbox = visit.service().access().mailbox(&visit.actor, &visit.actor.name).await?;
    Ok(visit.page("Account", || view! { <AccountPage mailbox /> }))
}

pub async fn change_password(visit: Visit, form: Typed) -> Handled {
    let current = form.get("current");
    let new = form.get("password");
    let session = visit.service().access().change_password(&visit.actor, current, new, &visit.guest.client).await?;
    Ok(Outcome::go(to::account().with("changed", true)).with_session(session))
}

#[component]
fn AccountPage(mailbox: Mailbox) -> impl IntoView {
    let changed =
        viewer().guest.here.get("changed").map(|_| "Your password is changed. You are signed out everywhere else.");
    view! {
        <h1>{viewer().name().to_owned()}</h1>
        <section class="narrow">
            <h2>"Change your password"</h2>
            {changed.map(|text| view! { <p class="notice" role="status">{text}</p> })}
            <Form action=to::account() layout=Layout::Stack>
                <Field label="Current password" name="current" kind=Kind::Secret autocomplete="current-password" required=true />
                <NewPasswordField label="New password" />
                <button class="primary">"Change password"</button>
            </Form>
        </section>
        {viewer().guest.site.service.mail().has_mail().then(|| view! { <MailboxForm mailbox /> })}
    }
}
