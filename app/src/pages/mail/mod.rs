//! What a member wants mailed, and the log of what was.

pub mod links;

use casebook_api::inbox::mail::{Digest, MailRow, MailState, Mailbox};
use casebook_service::{MailLog, MailboxRequest};

use crate::prelude::*;

pub async fn choose(visit: Visit, form: Typed) -> Handled {
    let request = MailboxRequest {
        address: form.text("address"),
        digest: form.required("digest")?,
        questions: form.is_ticked("questions"),
    };
    let proof = (form.get("current"), visit.guest.client.as_str());
    let saved = visit.service().access().set_mailbox(&visit.actor, &visit.actor.name, &request, proof).await?;
    let words = saved.unconfirmed.map_or("Saved.".into(), |to| {
        format!("Saved. To confirm the address, open the link that is on its way to {to}.")
    });
    Ok(Outcome::show(to::account(), Receipt::Notice(words)))
}

#[component]
pub fn MailboxForm(mailbox: Mailbox) -> impl IntoView {
    let advice = "This address came from your invitation, so a link for a lost password is not sent to it yet. Check that it is yours, and save it with your password to confirm it.";
    let advice = mailbox.needs_confirmation.then(|| advice.to_owned());
    view! {
        <section class="narrow">
            <h2>"Your mail"</h2>
            <Notice text=advice />
            <Form action=to::own_mail() layout=Layout::Stack values=Typed::of(&mailbox) seen=vec![Version::of("mailbox", &mailbox)]>
                <Field label="Address" name="address" autocomplete="email" hint="If it is empty, you get no mail." />
                <Field label="Your password, to confirm an address" name="current" kind=Kind::Secret autocomplete="current-password" />
                <Choice label="A digest of your inbox" name="digest" options=options(Digest::ALL.iter().map(|it| (it, it.label()))) />
                <Tick label="Maintainers' questions, as they come" name="questions" />
                <button>"Save your mail settings"</button>
            </Form>
        </section>
    }
}

pub async fn log(visit: Visit) -> Reply {
    let MailLog { is_on, mails } = visit.service().mail().mail_log(&visit.actor).await?;
    Ok(visit.page("Mail", || view! { <LogPage is_on mails /> }))
}

#[component]
fn LogPage(is_on: bool, mails: Vec<MailRow>) -> impl IntoView {
    let state = |it: &MailRow| {
        let tone = match it.state {
            MailState::Waiting => "unreviewed",
            MailState::Unsure => "discuss",
            MailState::Sent => "merged",
            MailState::Failed => "rejected",
        };
        view! { <Badge label=Label::stage(tone, it.state.label()) />{it.error.as_deref().map(|why| view! { <div class="muted">{sentence(why)}</div> })} }
    };
    let columns = Columns::of(&mails)
        .plain("Written", |it| view! { <Moment at=it.created_at /> })
        .plain("To", |it| it.recipient.clone())
        .plain("What", |it| it.kind.label())
        .plain("State", state);
    let off = "Mail is off. To turn it on, start the server with `--smtp-url`, `--mail-from` and `--public-url`.";
    view! {
        <h1>"Mail"</h1>
        <Notice text=(!is_on).then(|| off.to_owned()) />
        <Table name="The latest mail" columns />
        {(is_on && mails.is_empty()).then(|| view! {
            <EmptyState title="Nothing has been mailed">"To try out mail, enter your address under "<a href=to::account()>"Account"</a>"."</EmptyState>
        })}
    }
}
