//! Building URLs.

pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    match serde_html_form::to_string(pairs.iter().filter(|(_, value)| !value.is_empty()).collect::<Vec<_>>()) {
        Ok(query) if !query.is_empty() => format!("{path}?{query}"),
        _ => path.to_owned(),
    }
}

/// `url` with some parameters set or, where the value is empty, removed.
pub fn changed(url: &str, changes: &[(&str, &str)]) -> String {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let old: Vec<(String, String)> = serde_html_form::from_str(query).unwrap_or_default();
    let kept = old.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let kept = kept.filter(|(name, _)| changes.iter().all(|change| change.0 != *name));
    with_query(path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
}

pub fn segment(name: &str) -> String {
    let escape = |byte: u8| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(escape).collect()
}

pub fn repo(name: &str) -> String {
    format!("/repos/{}", segment(name))
}

pub fn settings(repo: &str, section: casebook_model::settings::Section) -> String {
    format!("/settings/{}?section={section}", segment(repo))
}

/// The queue at every stage, narrowed by a search.
pub fn search(query: &str) -> String {
    with_query("/queue", &[("stage", "any"), ("q", query)])
}

pub fn upstream(finding: casebook_model::ids::FindingId) -> String {
    format!("/findings/{finding}/upstream")
}

pub fn campaign(name: &str) -> String {
    format!("/campaigns/{}", segment(name))
}
