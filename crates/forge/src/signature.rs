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

/// The number of the issue or pull request that a forge's webhook is about.
pub fn subject(body: &[u8]) -> Option<i64> {
    let event: serde_json::Value = serde_json::from_slice(body).ok()?;
    event["pull_request"]["number"].as_i64().or(event["issue"]["number"].as_i64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_vector_in_githubs_documentation() {
        let (secret, body) = ("It's a Secret to Everybody", b"Hello, World!");
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert_eq!(sign(secret, body), signature);
        assert!(verify(secret, body, signature));
        assert!(!verify(secret, b"Hello, World?", signature) && !verify(secret, body, "sha256="));
    }
}
