//! Having a link mailed.

use leptos::prelude::*;

use crate::{kit::Field, viewer::viewer};

/// The field `mail_to`, if this server sends mail.
#[component]
pub fn MailField() -> impl IntoView {
    let has_mail = viewer().guest.site.service.mail().has_mail();
    has_mail.then(|| view! { <Field label="Mail it to, if you like" name="mail_to" placeholder="name@example.org" autocomplete="off" /> })
}
