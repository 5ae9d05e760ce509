//! Webhook signatures, incoming and outgoing: `sha256=` and the HMAC of the body, in hex.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

fn mac(secret: &str, body: &[u8]) -> Hmac<Sha256> {
    Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length").chain_update(body)
}

pub fn sign(secret: &str, body: &[u8]) -> String {
    format!("sha256={}", hex::encode(mac(secret, body).finalize().into_bytes()))
}

/// Compares in constant time.
pub fn verify(secret: &str, body: &[u8], signature: &str) -> bool {
    let given = signature.strip_prefix("sha256=").and_then(|digits| hex::decode(digits).ok());
    given.is_some_and(|given| mac(secret, body).verify_slice(&given).is_ok())
}

/// The JSON of a forge's webhook, if it is signed. It is the body, or else the field `payload` of a form. GitHub signs
/// the whole form, and Gitea that field.
pub fn signed_event(secret: &str, body: &[u8], signature: &str) -> Option<Vec<u8>> {
    let form: Option<Vec<(String, String)>> =
        if body.starts_with(b"payload=") { serde_urlencoded::from_bytes(body).ok() } else { None };
    let event = form.and_then(|fields| fields.into_iter().next()).map_or_else(|| body.to_vec(), |it| it.1.into_bytes());
    (verify(secret, body, signature) || verify(secret, &event, signature)).then_some(event)
}

/// The number of the issue or pull request that an event is about.
pub fn subject(event: &[u8]) -> Option<i64> {
    let event: serde_json::Value = serde_json::from_slice(event).ok()?;
    event["pull_request"]["number"].as_i64().or(event["issue"]["number"].as_i64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_vector_in_githubs_documentation() {
        let secret = "It's a Secret to Everybody";
        let body = b"Hello, World!";
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert_eq!(sign(secret, body), signature);
        assert!(verify(secret, body, signature));
        assert!(!verify(secret, b"Hello, World?", signature) && !verify(secret, body, "sha256="));
    }

    #[test]
    fn a_form_is_read_whichever_part_is_signed() {
        let form = b"payload=%7B%22issue%22%3A+%7B%22number%22%3A7%7D%7D";
        let json = br#"{"issue": {"number":7}}"#;
        let read = |body: &[u8], signed: &[u8]| subject(&signed_event("secret", body, &sign("secret", signed))?);
        assert_eq!(
            [read(json, json), read(form, form), read(form, json), read(form, b"{}")],
            [Some(7), Some(7), Some(7), None]
        );
    }
}
