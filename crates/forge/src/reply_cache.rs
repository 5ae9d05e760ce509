//! The last reply from each address that is polled. GitHub charges no quota for saying that it is unchanged.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use crate::api::Reply;

/// When more is kept, all is forgotten. That costs one full request for each address.
const MOST_BYTES: usize = 16 << 20;

/// A token and an address.
pub type Key = (String, String);

#[derive(Clone, Default)]
pub struct ReplyCache(Arc<Mutex<HashMap<Key, Reply>>>);

impl ReplyCache {
    pub(crate) fn get(&self, key: &Key) -> Option<Reply> {
        self.0.lock().ok()?.get(key).cloned()
    }

    pub(crate) fn put(&self, key: Key, reply: Reply) {
        let Ok(mut replies) = self.0.lock() else { return };
        if replies.values().map(Reply::size).sum::<usize>() > MOST_BYTES {
            replies.clear();
        }
        replies.insert(key, reply);
    }
}
