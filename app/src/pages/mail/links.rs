//! The pages that links in mail lead to. They need no account, and opening one changes nothing.

use casebook_service::Subscription;

use crate::{pages::sign_in::NewPasswordField, prelude::*};

pub async fn forgot(guest: Guest) -> Reply {
    let sent = guest.here.get("sent").map(|_| {
        "If that member has confirmed a mail address, a link is on its way there. The link works for an hour."
            .to_owned()
    });
    Ok(guest.card("Lost password", || {
        view! {
            <h1>"Lost password"</h1>
            <Notice text=sent />
            <Form action=to::forgot() layout=Layout::Stack>
                <Field label="Name or mail address" name="name" autocomplete="username" required=true autofocus=true />
                <button class="primary">"Mail me a link"</button>
            </Form>
            <Link to=to::login() text="Back to signing in" />
        }
    }))
}

pub async fn ask_for_reset(guest: Guest, form: Typed) -> Handled {
    guest.site.service.access().request_password_reset(form.get("name")).await?;
    Ok(Outcome::go(to::forgot().with("sent", true)))
}

pub async fn reset(guest: Guest, Path(secret): Path<String>) -> Reply {
    let title = format!("A new password for {}", guest.site.service.access().member_to_reset(&secret).await?);
    Ok(guest.card("New password", || {
        view! {
            <h1>{title}</h1>
            <Form action=to::reset(&secret) layout=Layout::Stack>
                <NewPasswordField label="New password" />
                <button class="primary">"Set the password and sign in"</button>
            </Form>
        }
    }))
}

pub async fn choose_password(guest: Guest, Path(secret): Path<String>, form: Typed) -> Handled {
    let session = guest.site.service.access().choose_password(&secret, form.get("password")).await?;
    Ok(Outcome::go(to::overview()).with_session(session))
}

pub async fn confirmation(guest: Guest, Path(secret): Path<String>) -> Reply {
    let address = guest.site.service.access().address_to_confirm(&secret).await?;
    Ok(guest.card("Confirm your address", || {
        view! {
            <h1>"Confirm your address"</h1>
            <p>{format!("Your mail from Casebook will go to {address}.")}</p>
            <PostButton action=to::confirm(&secret) label="Confirm" look="primary" />
        }
    }))
}

pub async fn confirm(guest: Guest, Path(secret): Path<String>) -> Handled {
    guest.site.service.access().confirm_address(&secret).await?;
    Ok(Outcome::show(to::account(), Receipt::Notice("Your address is confirmed.".into())))
}

pub async fn subscription(guest: Guest, Path(key): Path<String>) -> Reply {
    let Subscription { address, unsubscribed } = guest.site.service.access().subscription(&key).await?;
    let (words, button) = match unsubscribed {
        true => (
            format!(
                "{address} gets no mail from this Casebook, except for links to set a password or confirm an address."
            ),
            "Subscribe again",
        ),
        false => (format!("{address} can get mail from this Casebook."), "Unsubscribe"),
    };
    Ok(guest.card("Mail", || {
        view! {
            <h1>{if unsubscribed { "You are unsubscribed" } else { "Unsubscribe" }}</h1>
            <p>{words}</p>
            <Form action=to::subscription(&key) layout=Layout::Row hidden=vec![("unsubscribed", (!unsubscribed).to_string())]>
                <button class="primary">{button}</button>
            </Form>
        }
    }))
}

pub async fn subscribe(guest: Guest, Path(key): Path<String>, form: Typed) -> Handled {
    guest.site.service.access().set_subscription(&key, form.is_ticked("unsubscribed")).await?;
    Ok(Outcome::go(to::subscription(&key)))
}

/// A mail program's own button for it, as RFC 8058 describes.
pub async fn unsubscribe(guest: Guest, Path(key): Path<String>) -> Result<&'static str, Failure> {
    guest.site.service.access().set_subscription(&key, true).await?;
    Ok("You are unsubscribed.")
}
