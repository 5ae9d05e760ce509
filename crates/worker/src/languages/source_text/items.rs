//! The declarations of a test file, and which of them one test needs.

use std::collections::BTreeSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Test,
    /// Anything else.
    Helper,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub role: Role,
    /// What it declares. One that declares nothing is there for its effect.
    pub names: Vec<String>,
    pub uses: BTreeSet<String>,
    /// At the left margin, with its comments.
    pub text: String,
}

/// The helpers that are needed by code which uses the names in `used`, in their order. Their names join `used`.
pub fn needed_items(items: Vec<Item>, used: &mut BTreeSet<String>) -> Vec<Item> {
    let is_needed = |item: &Item, used: &BTreeSet<String>| {
        item.role == Role::Helper && (item.names.is_empty() || item.names.iter().any(|name| used.contains(name)))
    };
    loop {
        let more: Vec<String> =
            items.iter().filter(|item| is_needed(item, used)).flat_map(|it| it.uses.clone()).collect();
        let known = used.len();
        used.extend(more);
        if used.len() == known {
            return items.into_iter().filter(|item| is_needed(item, used)).collect();
        }
    }
}
