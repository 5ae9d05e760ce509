//! Handing a letter to the relay, at most once.

use std::{net::IpAddr, time::Duration};

use casebook_api::inbox::mail::MailState::{self, Failed, Sent, Unsure, Waiting};
use casebook_model::{
    ids::MailId,
    jobs::JobKind,
    text::{clipped, plain},
    upstream::forge::Secret,
};
use casebook_store::{LeasedJob, StoredMail};
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
    transport::smtp::{
        client::{Tls, TlsParameters},
        extension::ClientId,
    },
};
use reqwest::Url;

use super::Letter;
use crate::{
    Error, Service,
    access::vault::Purpose,
    jobs::{JobFailure, ServerJob},
    new_secret,
};

const TIME_LIMIT: Duration = Duration::from_secs(60);

pub struct Mailer {
    relay: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

fn is_this_machine(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback())
}

/// `url` may hold a password, so no message repeats it.
fn relay_at(url: &str, from: &Mailbox) -> crate::Result<AsyncSmtpTransport<Tokio1Executor>> {
    let malformed = || {
        let examples = "smtps://USER:PASSWORD@HOST, smtp://USER:PASSWORD@HOST:587 or smtp://localhost:25";
        Error::Invalid(format!("the relay's address must be like {examples}"))
    };
    let mut relay = AsyncSmtpTransport::<Tokio1Executor>::from_url(url).map_err(|_| malformed())?;
    let url = Url::parse(url).map_err(|_| malformed())?;
    let host = url.host_str().ok_or_else(malformed)?;

    // Mail holds links that set passwords, so this goes for a relay that takes no password too.
    if url.scheme() == "smtp" && !is_this_machine(host) {
        let tls = TlsParameters::new(host.into())
            .map_err(|error| Error::Invalid(format!("cannot set up TLS for the relay: {error}")))?;
        relay = relay.tls(Tls::Required(tls));
    }
    // Many relays refuse a client that greets them with a loopback address.
    let greeting = ClientId::Domain(from.email.domain().into());
    Ok(relay.hello_name(greeting).timeout(Some(TIME_LIMIT)).build())
}

impl Mailer {
    pub fn new(url: &str, from: &str) -> crate::Result<Self> {
        let from = from.parse().map_err(|_| {
            Error::Invalid(format!("`{from}` is not a sender such as `Casebook <casebook@example.org>`"))
        })?;
        Ok(Self { relay: relay_at(url, &from)?, from })
    }

    fn message(&self, to: &str, Letter { subject, body, unsubscribe }: Letter) -> Option<Message> {
        let header = |name: &'static str, value: String| HeaderValue::new(HeaderName::new_from_ascii_str(name), value);
        Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, to.parse().ok()?))
            // A mail program would decode `=?…?=`.
            .subject(clipped(&plain(&subject), 150).replace("=?", "= ?"))
            .message_id(Some(format!("<{}@{}>", &new_secret()[..32], self.from.email.domain())))
            .header(ContentType::TEXT_PLAIN)
            .raw_header(header("Auto-Submitted", "auto-generated".into()))
            .raw_header(header("List-Unsubscribe", format!("<{unsubscribe}/unsubscribe>")))
            .raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".into()))
            .body(format!("{body}\n\n-- \nNo more mail from this Casebook: {unsubscribe}\n"))
            .ok()
    }
}

pub(crate) struct MailJob {
    id: MailId,
    is_last_try: bool,
}

impl ServerJob for MailJob {
    const KIND: JobKind = JobKind::Mail;
    const AT_ONCE: usize = 2;

    fn from_row(row: &LeasedJob) -> Self {
        Self { id: MailId(row.subject), is_last_try: row.attempts >= Self::KIND.retry_rule().attempts }
    }

    fn is_enabled(service: &Service) -> bool {
        service.mail().has_mail()
    }

    async fn plan(service: &Service) -> crate::Result<bool> {
        service.mail().queue_digests().await
    }

    async fn run(self, service: &Service) -> Result<(), JobFailure> {
        let found = service.store.read().await?.mail(self.id).await?;
        let (Some(mailer), Some(StoredMail { row, letter: Some(letter), is_link_dead })) = (&service.mailer, found)
        else {
            return Ok(());
        };
        if row.state != Waiting {
            return self
                .end(service, (row.state, row.state), Some("the server stopped while this mail was being sent"))
                .await;
        }
        if is_link_dead {
            return self
                .end(service, (Waiting, Failed), Some("its link was revoked or used before it could be sent"))
                .await;
        }
        if !row.kind.is_essential() && service.store.read().await?.has_unsubscribed(&row.recipient).await? {
            return self.end(service, (Waiting, Failed), Some("its recipient has unsubscribed")).await;
        }
        let letter =
            service.vault.open(Purpose::Letter, Secret(letter)).ok().and_then(|it| serde_json::from_str(&it.0).ok());
        let Some(message) = letter.and_then(|it| mailer.message(&row.recipient, it)) else {
            return self
                .end(service, (Waiting, Failed), Some("this mail cannot be decrypted with this server's key file"))
                .await;
        };
        // Trouble up to here is safe to try again: the relay has been given nothing.
        match tokio::time::timeout(TIME_LIMIT, mailer.relay.test_connection()).await {
            Ok(Ok(true)) => {}
            Ok(Err(error)) => return self.postpone(service, Waiting, format!("cannot reach the relay: {error}")).await,
            _ => return self.postpone(service, Waiting, "the relay does not answer".into()).await,
        }
        if !self.record(service, (Waiting, Unsure), None, true).await? {
            return Ok(());
        }
        match tokio::time::timeout(TIME_LIMIT, mailer.relay.send(message)).await {
            Ok(Ok(_)) => self.end(service, (Unsure, Sent), None).await,
            Ok(Err(error)) if error.is_transient() => self.postpone(service, Unsure, error.to_string()).await,
            Ok(Err(error)) if error.is_permanent() || error.is_client() => {
                self.end(service, (Unsure, Failed), Some(&error.to_string())).await
            }
            _ => self.end(service, (Unsure, Unsure), Some("the relay did not say whether it accepted this mail")).await,
        }
    }
}

impl MailJob {
    async fn record(
        &self,
        service: &Service,
        step: (MailState, MailState),
        error: Option<&str>,
        keeps_letter: bool,
    ) -> Result<bool, JobFailure> {
        let mut db = service.store.write().await?;
        let has_moved = db.move_mail(self.id, step, error.map(|it| clipped(it, 500)).as_deref(), keeps_letter).await?;
        db.commit().await?;
        Ok(has_moved)
    }

    async fn end(
        &self,
        service: &Service,
        step: (MailState, MailState),
        error: Option<&str>,
    ) -> Result<(), JobFailure> {
        self.record(service, step, error, false).await.map(drop)
    }

    async fn postpone(&self, service: &Service, from: MailState, why: String) -> Result<(), JobFailure> {
        if self.is_last_try {
            return self.end(service, (from, Failed), Some(&why)).await;
        }
        self.record(service, (from, Waiting), Some(&why), true).await?;
        Err(JobFailure::Retry(why))
    }
}

#[cfg(test)]
mod tests {
    use super::is_this_machine;

    #[test]
    fn this_machine_is_localhost_or_a_loopback_address() {
        for host in ["localhost", "LocalHost", "127.0.0.1", "127.8.9.10", "[::1]"] {
            assert!(is_this_machine(host), "{host}");
        }
        for host in ["smtp.example.org", "localhost.example.org", "127.0.0.1.example.org", "192.0.2.1", "[2001:db8::1]"]
        {
            assert!(!is_this_machine(host), "{host}");
        }
    }
}
