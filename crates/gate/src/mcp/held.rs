//! What a hold needs to know of MCP: which calls are the same one, and when a client has called one off.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::json::{self, Object};
use super::memory::{self, Key, Memory};
use super::message::{Head, Id};
use super::peer::Peer;
use crate::sessions::News;

/// The members of `_meta` that name one try at a call, or its trace. Folded.
const PER_CALL: &[&str] = &["progresstoken", "traceparent", "tracestate", "claudecode/tooluseid", "callid"];

/// The values in a request that differ when its client makes it again.
pub(crate) fn per_call_values(message: &str) -> Vec<&str> {
    let message = Some(message).filter(|message| json::is_valid(message)).and_then(Object::parse);
    let message = message.filter(|message| message.get("method").is_some()).unwrap_or_default();
    let meta = message.object("params").object("_meta");
    message.get("id").into_iter().chain(PER_CALL.iter().filter_map(|name| meta.get(name))).collect()
}

/// The calls that wait for a person.
#[derive(Default)]
pub struct Waiting(Mutex<HashMap<Key, Weak<CancellationToken>>>);

impl Memory {
    pub fn call_off(&self, key: Key) {
        let call = self.waiting.0.lock().remove(&key);
        call.and_then(|call| call.upgrade()).inspect(|call| call.cancel());
    }
}

impl Peer {
    /// What a person is told that a message is.
    pub fn title(&self, head: &Head) -> String {
        let what = head.tool.as_ref().or(head.method.as_ref()).map_or("an answer", String::as_str);
        format!("{what} at {}", self.server)
    }

    /// Is cancelled when the client calls off any of these requests.
    pub fn watch<'a>(&self, ids: impl Iterator<Item = &'a Id>) -> Arc<CancellationToken> {
        let mut waiting = self.caller.session.mcp.waiting.0.lock();
        waiting.retain(|_, call| call.strong_count() > 0);
        let keys: Vec<_> = ids.map(|id| self.call_key(id)).collect();
        // Clients that share a session may use one id, and then nothing tells whose call is meant.
        let token = keys.iter().find_map(|key| waiting.get(key)?.upgrade()).unwrap_or_default();
        waiting.extend(keys.into_iter().map(|key| (key, Arc::downgrade(&token))));
        token
    }

    pub fn call_off(&self, id: &Id) {
        let (session, key) = (&self.caller.session, self.call_key(id));
        session.tidings.tell(|| News::CalledOff(key));
        session.mcp.call_off(key);
    }

    fn call_key(&self, id: &Id) -> Key {
        memory::key(&[self.server.as_bytes(), id.key.as_bytes()])
    }
}
