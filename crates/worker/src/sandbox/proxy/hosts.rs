//! The hosts that a task asks for, and those that it may reach.

use std::{fmt, net::IpAddr, str::FromStr};

use axum::http::Uri;
use reqwest::Url;

const LONGEST_NAME: usize = 253;

/// What a task asks the proxy to connect it to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    /// In lower case. An IPv6 address is in brackets.
    pub host: String,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedHost {
    host: String,
    /// Without it, any.
    port: Option<u16>,
}

fn is_host_name(host: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-_:[]".contains(letter);
    (1..=LONGEST_NAME).contains(&host.len()) && host.chars().all(is_plain)
}

fn is_localhost(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].contains(&host)
}

impl Destination {
    /// Of the target of a proxy request: `host:port` after `CONNECT`, or else a whole `http` URL.
    pub fn of(target: &Uri) -> Option<Self> {
        let host = target.host().filter(|host| is_host_name(host))?.to_lowercase();
        let port = match target.scheme_str() {
            None => target.port_u16()?,
            Some("http") => target.port_u16().unwrap_or(80),
            Some(_) => return None,
        };
        Some(Self { host, port })
    }

    /// Whether it names the machine that it is asked on.
    pub fn is_loopback(&self) -> bool {
        is_localhost(&self.host) || self.host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }

    /// The value of `--allow-host` that would allow it.
    pub fn flag_value(&self) -> String {
        if [80, 443].contains(&self.port) && !self.is_loopback() { self.host.clone() } else { self.to_string() }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl AllowedHost {
    pub fn on_port(host: &str, port: u16) -> Self {
        Self { host: host.into(), port: Some(port) }
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        Some(Self::on_port(url.host_str()?, url.port_or_known_default()?))
    }

    pub fn allows(&self, destination: &Destination) -> bool {
        let is_host = self.host == destination.host || (is_localhost(&self.host) && is_localhost(&destination.host));
        is_host && self.port.is_none_or(|port| port == destination.port)
    }

    /// Itself, if it is one port of this machine.
    pub fn local_port(&self) -> Option<Destination> {
        let port = self.port?;
        is_localhost(&self.host).then(|| Destination { host: self.host.clone(), port })
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

impl FromStr for AllowedHost {
    type Err = &'static str;

    /// Takes `HOST`, `HOST:PORT`, or a URL.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const WRONG: &str = "give one host, such as github.com or 127.0.0.1:8080, with no wildcard";
        let text = text.trim();
        let allowed = if text.contains("://") {
            Url::parse(text).ok().and_then(|url| Self::of_url(&url))
        } else {
            // A scheme that has no usual port, so that `:80` is kept.
            let url = Url::parse(&format!("host://{}", text.to_lowercase())).ok().filter(|url| url.path().is_empty());
            url.and_then(|url| Some(Self { host: url.host_str()?.into(), port: url.port() }))
        };
        allowed.filter(|allowed| is_host_name(&allowed.host)).ok_or(WRONG)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(flag: &str, target: &str) -> bool {
        let destination = Destination::of(&target.parse().unwrap()).unwrap();
        flag.parse::<AllowedHost>().unwrap().allows(&destination)
    }

    #[test]
    fn a_flag_allows_its_own_host_and_port_alone() {
        assert!(allows("Git.Example", "git.example:22") && allows("git.example:80", "http://GIT.example/x"));
        assert!(allows("https://git.example/a", "git.example:443") && allows("localhost:81", "[::1]:81"));
        assert!(!allows("git.example:80", "git.example:443") && !allows("git.example", "a.git.example:443"));
        assert!(!allows("git.example", "http://git.example@other.example/") && !allows("localhost", "127.0.0.2:81"));
    }

    #[test]
    fn the_flag_that_is_offered_for_a_refusal_allows_it() {
        for target in ["a.example:443", "a.example:8443", "http://a.example/", "127.0.0.1:80", "[::1]:5432"] {
            let flag = Destination::of(&target.parse().unwrap()).unwrap().flag_value();
            assert!(allows(&flag, target), "{flag}");
        }
    }

    #[test]
    fn a_mistyped_flag_is_refused() {
        for flag in ["", "*.example", "a b", "a.example:port", "a.example:70000", "10.0.0.0/8"] {
            assert!(flag.parse::<AllowedHost>().is_err(), "{flag}");
        }
    }
}
